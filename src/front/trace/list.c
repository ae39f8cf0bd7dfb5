#include "front/trace/list.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "front/trace/syntax.h"

#define LARGEST_COPY ((uint64_t)1 << 40)
enum { MOST_ENTRIES = 1 << 20 };

// Some forks of the tracer add fields.
static bool read_copy(const Lines *lines, char *fields, Listed *copy)
{
    for (char *comma = fields; (comma = strchr(comma, ','));)
        *comma = ' ';
    return (take_number(&fields, 16, UINT64_MAX - LARGEST_COPY, &copy->address) &&
            take_number(&fields, 10, LARGEST_COPY, &copy->bytes)) ||
           MALFORMED(lines,
                     "a copy needs an address and a size, as in MemcpyHtoD,0x7f0000000000,512");
}

// People edit a list by hand, so an entry may have a comment after it, or be in quotes.
static char *bare_entry(char *line)
{
    char *end = *line == '"' ? strchr(line + 1, '"') : NULL;
    if (end) {
        *end = '\0';
        return line + 1;
    }
    for (end = line; *end && !(isblank((unsigned char)*end) && end[strspn(end, " \t")] == '#');)
        end++;
    *end = '\0';
    return line;
}

static bool read_entry(Arena *arena, TraceFiles *files, const Lines *lines, char *line,
                       Listed *entry)
{
    if (strlen(line) >= PATH_MAX)
        return MALFORMED(lines, "this is too long for a file's name");
    line = bare_entry(line);
    size_t length = strcspn(line, ", \t");
    bool uploads = strncasecmp(line, "MemcpyHtoD", 10) == 0;
    if (uploads || strncasecmp(line, "MemcpyDtoH", 10) == 0) {
        entry->kind = uploads ? LISTED_UPLOAD : LISTED_DOWNLOAD;
        return read_copy(lines, line + length, entry);
    }
    if ((entry->text = files_find(files, line)))
        return true;
    if (!has_prefix(line, "cu") && !has_prefix(line, "nccl"))
        return MALFORMED(
            lines, "'%.200s' is not a copy, and there is no kernel's file of that name", line);
    entry->kind = LISTED_OTHER;
    entry->text = arena_format(arena, "%s:%" PRIu64 ": %.*s", lines->name, lines->number,
                               (int)smaller(length, 80), line);
    return true;
}

static bool read_entries(Arena *arena, TraceFiles *files, Lines *lines, TraceList *list)
{
    bool has_kernel = false;
    for (char *line; (line = lines_next(lines));) {
        Listed entry = {.kind = LISTED_KERNEL};
        if (*line == '#')
            continue;
        if (list->count == MOST_ENTRIES)
            return MALFORMED(lines, "a list can have at most %d entries", MOST_ENTRIES);
        if (!read_entry(arena, files, lines, line, &entry))
            return false;
        has_kernel |= entry.kind == LISTED_KERNEL;
        PUSH(arena, *list, entry);
    }
    return !lines->failed &&
           (has_kernel || MALFORMED(lines, "the list ends without naming a kernel"));
}

bool read_list(Arena *arena, TraceFiles *files, TraceList *list, Error *error)
{
    *list = (TraceList){0};
    if (!files_list(files)) {
        PUSH(arena, *list, (Listed){.kind = LISTED_KERNEL, .text = files_find(files, "")});
        return true;
    }
    Lines lines;
    bool read = lines_open(&lines, files, files_list(files), error) &&
                read_entries(arena, files, &lines, list);
    lines_close(&lines);
    return read;
}
