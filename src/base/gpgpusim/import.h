// What the parts of the importer share. Each part takes the options that it understands, and
// whatever is left is reported. After the first error the helpers still return harmless values, so
// a part need not check for one.
#ifndef BASE_GPGPUSIM_IMPORT_H
#define BASE_GPGPUSIM_IMPORT_H

#include "base/bits.h"
#include "base/config.h"

typedef struct {
    // Without the dash or "gpgpu_", which versions differ over. A network file's start "icnt:".
    const char *name;
    const char *spelling, *value, *file;
    unsigned line;
    bool taken;
    const char *shortfall; // how simtlab departs from it, if it does
} Option;

typedef struct {
    Arena *arena;
    Config *config;
    Error *error;
    bool failed;
    unsigned included;       // files
    ARRAY(Option *) options; // in the order read
    Words known;             // every name that has been asked for
} Import;

enum { LINE_BYTES = 128, SECTOR_BYTES = 32 }; // in all of simtlab's caches
enum { MOST_FIELDS = 24 };

typedef struct {
    unsigned count;
    const char *text[MOST_FIELDS];
} Fields;

// The two syntaxes, in syntax.c. `text` may be NULL, to have the file read.
void read_gpgpusim_file(Import *import, const char *path, const char *text);
void read_booksim_file(Import *import, const char *path);
const char *path_beside(Import *import, const char *file, const char *name);

// Values, in import.c. An option that was not given is NULL, for which the readers return their
// fallback and the rest do nothing.
Option *option_take(Import *import, const char *name);
uint64_t option_number(Import *import, Option *option, uint64_t least, uint64_t fallback);
bool option_switch(Import *import, Option *option, bool fallback);
// Divides text from an option at any of the separators. Missing fields are empty.
Fields option_split(Import *import, const char *text, const char *separators);
uint64_t option_field(Import *import, Option *option, const char *text, uint64_t least);
PRINTF_LIKE(3, 4) void option_refuse(Import *import, const Option *option, const char *format, ...);
PRINTF_LIKE(3, 4) void option_falls_short(Import *import, Option *option, const char *format, ...);
// Gives a parameter the nearest value that it can have, and returns that.
uint64_t option_sets(Import *import, Option *option, const char *key, uint64_t value);
void option_selects(Import *import, const Option *option, const char *key, const char *word);
// For an option that is simply a parameter.
void option_copy(Import *import, const char *name, uint64_t least, const char *key);
uint64_t import_setting(const Import *import, const char *key);
void import_select(Import *import, const char *key, const char *word);

// The parts, in the order that they run: each may read what those before it have set.
void import_core(Import *import);
void import_units(Import *import);
void import_dram(Import *import);
void import_caches(Import *import);
void import_network(Import *import);
void import_report(Import *import);

#endif
