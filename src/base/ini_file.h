// Reads INI files, for configurations and for sweeps.
#ifndef BASE_INI_FILE_H
#define BASE_INI_FILE_H

#include "base/arena.h"

typedef struct {
    const char *section, *name, *value;
    unsigned line;
} IniEntry;

typedef ARRAY(IniEntry) IniEntries;

typedef enum {
    INI_SETTINGS, // ; or # starts a comment anywhere
    INI_COMMANDS, // only at the start of a word, outside quotes; and a value may have any length
} IniDialect;

bool ini_read(Arena *arena, const char *path, IniDialect dialect, IniEntries *entries,
              Error *error);
// The same, once the file has been read.
bool ini_read_text(Arena *arena, const char *path, const char *text, IniDialect dialect,
                   IniEntries *entries, Error *error);
// The value without any quotation marks around the whole of it.
const char *ini_unquoted(Arena *arena, const char *value);

#endif
