#include "base/ini_file.h"

#include <ini.h>
#include <string.h>

#include "base/text.h"

enum { MOST_ENTRIES = 4096 };

typedef struct {
    Arena *arena;
    IniDialect dialect;
    const char *rest;  // the text that inih has not seen
    const char *value; // of this line, if it was kept from inih
    unsigned line, overlong_line;
    IniEntries *entries;
} Reader;

// Up to the comment, less the spaces around it.
static const char *command_value(Arena *arena, const char *start, const char *end)
{
    start += strspn(start, " \t");
    const char *c = start;
    for (char quote = 0; c < end; c++) {
        if (!quote && strchr(";#", *c) && (c == start || strchr(" \t", c[-1])))
            break;
        if (*c == '\\' && quote != '\'' && c + 1 < end)
            c++;
        else if (quote ? *c == quote : *c == '"' || *c == '\'')
            quote = (char)(quote ? 0 : *c);
    }
    while (c > start && strchr(" \t\r", c[-1]))
        c--;
    return arena_text(arena, start, (size_t)(c - start));
}

// Such a value may be of any length, and may hold what would start a comment.
static bool is_quoted(const char *value)
{
    value += strspn(value, " \t");
    return *value == '"' && value[1 + strcspn(value + 1, "\"\n")] == '"';
}

// Hands inih a line without its indent or comment, so that neither can change its meaning.
static char *next_line(char *buffer, int capacity, void *stream)
{
    Reader *reader = stream;
    if (!*reader->rest || reader->entries->count > MOST_ENTRIES)
        return NULL;
    reader->line++;
    const char *start = reader->rest + strspn(reader->rest, " \t");
    const char *end = strchrnul(start, '\n');
    reader->rest = *end ? end + 1 : end;

    size_t length = strcspn(start, ";#\n");
    size_t name_length = strcspn(start, "=:");
    reader->value = NULL;
    if (*start != '[' && name_length < length &&
        (reader->dialect == INI_COMMANDS || is_quoted(start + name_length + 1))) {
        length = name_length + 1;
        reader->value = command_value(reader->arena, start + length, end);
    }
    if (length + 2 > (size_t)capacity) {
        reader->overlong_line = reader->line;
        return NULL;
    }
    snprintf(buffer, (size_t)capacity, "%.*s\n", (int)length, start);
    return buffer;
}

static int keep_entry(void *user, const char *section, const char *name, const char *value)
{
    Reader *reader = user;
    if (!name || !value)
        return !name;
    section += strspn(section, " \t");
    IniEntry entry = {
        arena_text(reader->arena, section, strcspn(section, " \t")),
        arena_format(reader->arena, "%s", name),
        reader->value ? reader->value : arena_format(reader->arena, "%s", value),
        reader->line,
    };
    PUSH(reader->arena, *reader->entries, entry);
    return 1;
}

bool ini_read_text(Arena *arena, const char *path, const char *text, IniDialect dialect,
                   IniEntries *entries, Error *error)
{
    Reader reader = {arena, dialect, text, .entries = entries};
    int bad_line = ini_parse_stream(next_line, &reader, keep_entry, &reader);
    if (reader.overlong_line)
        return REFUSE(error, "%s:%u: the line is too long", path, reader.overlong_line);
    if (entries->count > MOST_ENTRIES)
        return REFUSE(error, "%s has over %d settings, which is the limit", path, MOST_ENTRIES);
    if (bad_line)
        return REFUSE(error, "%s:%d: expected [section] or key = value", path, bad_line);
    return true;
}

bool ini_read(Arena *arena, const char *path, IniDialect dialect, IniEntries *entries, Error *error)
{
    const char *text = read_settings_file(arena, path, error);
    return text && ini_read_text(arena, path, text, dialect, entries, error);
}

const char *ini_unquoted(Arena *arena, const char *value)
{
    size_t length = strlen(value);
    bool quoted = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
    return quoted ? arena_text(arena, value + 1, length - 2) : value;
}
