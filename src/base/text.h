// Text and files as people give them to us.
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/arena.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// In read_file.c. The whole file, with a zero byte after it. NULL on failure.
char *read_file(Arena *arena, const char *path, size_t *length, Error *error);
// The same without a byte-order mark. UTF-16 and binary files are refused.
char *read_text_file(Arena *arena, const char *path, Error *error);
// What that does to the bytes of read_file, in place.
char *clean_text(char *text, size_t length, const char *path, Error *error);
// Text that people type, which is small, and may have been pasted from a document.
char *read_settings_file(Arena *arena, const char *path, Error *error);

bool has_prefix(const char *text, const char *prefix);
// This one ignores letter case.
bool has_suffix(const char *text, const char *suffix);

// Reads "4096", "0x1000" or "4 KiB". False if the text is anything else, or too large.
bool parse_quantity(const char *text, uint64_t *value);
// Writes the shortest exact form, such as "48KiB".
void format_bytes(uint64_t bytes, char *text, size_t capacity);

// As in "1,024".
const char *with_commas(Arena *arena, uint64_t number);

// Finds what a mistyped word was meant to be. Start from {.word = typed}, and offer each candidate.
typedef struct {
    const char *word, *best;
    size_t distance;
} Nearest;

void nearest_consider(Nearest *nearest, const char *candidate);

// The C++ spelling of a mangled name, or else the name itself.
const char *demangle(Arena *arena, const char *name, bool with_parameters);

// A path under the prefix that this copy of simtlab was built or installed in.
char *installed_path(Arena *arena, const char *relative);

#endif
