#include "base/text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define HAVE_DECL_BASENAME 1 // keeps libiberty from declaring its own
#include <libiberty/demangle.h>

#include "base/bits.h"

enum { LONGEST_WORD = 127 };

bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcasecmp(text + length - strlen(suffix), suffix) == 0;
}

static const char *const BYTE_UNITS[] = {"", "KiB", "MiB", "GiB"};

bool parse_quantity(const char *text, uint64_t *value)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (errno)
        return false;
    end += strspn(end, " \t");
    for (unsigned unit = 0; unit < COUNT_OF(BYTE_UNITS); unit++)
        if (strcasecmp(end, BYTE_UNITS[unit]) == 0)
            return !__builtin_mul_overflow(number, simtlab_bit(10 * unit), value);
    return false;
}

void format_bytes(uint64_t bytes, char *text, size_t capacity)
{
    unsigned unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit + 1 < COUNT_OF(BYTE_UNITS); unit++)
        bytes /= 1024;
    snprintf(text, capacity, "%" PRIu64 "%s", bytes, BYTE_UNITS[unit]);
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strnlen(b, LONGEST_WORD);
    size_t row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (const char *end = a + strnlen(a, LONGEST_WORD); a < end; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (tolower((unsigned char)*a) != b[j - 1]);
            diagonal = row[j];
            row[j] = smaller(replace, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void nearest_consider(Nearest *nearest, const char *candidate)
{
    size_t distance = edit_distance(nearest->word, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

const char *demangle(Arena *arena, const char *name, bool with_parameters)
{
    errno = 0;
    char *plain = cplus_demangle_v3(name, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));
    if (!plain && errno == ENOMEM)
        out_of_memory();
    const char *kept = arena_format(arena, "%s", plain ? plain : name);
    free(plain);
    return kept;
}

static const char *own_prefix;

// This is done on loading, since the library's path may be relative to a working folder that then
// changes, and an upgrade may replace the file. A program has no name in the loader's list.
__attribute__((constructor(101))) static void find_own_prefix(void)
{
    static char path[PATH_MAX];
    Dl_info info;
    struct link_map *object;
    if (!dladdr1(path, &info, (void **)&object, RTLD_DL_LINKMAP) ||
        !realpath(*object->l_name ? object->l_name : "/proc/self/exe", path))
        return;
    char *folder = dirname(path); // bin, lib or lib/simtlab
    own_prefix = dirname(has_suffix(folder, "/lib/simtlab") ? dirname(folder) : folder);
}

char *installed_path(Arena *arena, const char *relative)
{
    if (!own_prefix)
        panic("cannot find where simtlab is installed");
    return arena_format(arena, "%s/%s", own_prefix, relative);
}

const char *with_commas(Arena *arena, uint64_t number)
{
    unsigned last = (unsigned)(number % 1000);
    return number < 1000 ? arena_format(arena, "%u", last)
                         : arena_format(arena, "%s,%03u", with_commas(arena, number / 1000), last);
}
