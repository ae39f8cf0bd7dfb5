#include "gpu/launch_list.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static int nesting_of(char c)
{
    return (c == '(' || c == '<' || c == '[') - (c == ')' || c == '>' || c == ']');
}

// The first such character outside all brackets, or the text's end.
static const char *find_outermost(const char *text, char wanted)
{
    for (int depth = 0; *text && (*text != wanted || depth > 0); text++)
        depth += nesting_of(*text);
    return text;
}

// A bracket left open would take the items after it for part of a name.
static bool swallows_items(const char *text)
{
    int depth = 0;
    for (const char *c = text; *c; c++)
        depth += nesting_of(*c);
    return depth > 0 && strchr(text, ',');
}

static bool parse_range(LaunchChoice *choice, Error *error)
{
    const char *text = choice->text;
    char *end;
    errno = 0;
    choice->first = choice->last = strtoull(text, &end, 10);
    if (*end == '-')
        choice->last = isdigit((unsigned char)*++end) ? strtoull(end, &end, 10) : UINT64_MAX;
    if (*text == '-' || *end || errno)
        return REFUSE(error, "'%s' is no name, launch number or range, such as 3, 10-20 or 90-",
                      text);
    if (choice->first == 0)
        return REFUSE(error, "launches are numbered from 1, so '%s' cannot be chosen", text);
    return choice->first <= choice->last || REFUSE(error, "the range '%s' runs backwards", text);
}

bool launch_list_parse(Arena *arena, const char *text, LaunchList *list, Error *error)
{
    *list = (LaunchList){0};
    for (const char *end; text; text = *end ? end + 1 : NULL) {
        text += strspn(text, " ");
        end = find_outermost(text, ',');
        size_t length = (size_t)(end - text);
        while (length && text[length - 1] == ' ')
            length--;
        LaunchChoice choice = {.text = arena_text(arena, text, length)};
        if (!length)
            return REFUSE(error, "an item is empty; give names or launch numbers, with commas "
                                 "between them, such as 'gemm*,3,10-20'");
        if (swallows_items(choice.text))
            return REFUSE(error, "'%s' opens a bracket that it does not close", choice.text);
        if ((isdigit((unsigned char)*text) || *text == '-') && !parse_range(&choice, error))
            return false;
        PUSH(arena, *list, choice);
    }
    return true;
}

static bool fits(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool fits_in_any_scope(Arena *arena, const char *pattern, const char *name)
{
    for (; *name; name += strspn(name, ":")) {
        size_t untemplated = (size_t)(find_outermost(name, '<') - name);
        if (fits(pattern, name) || fits(pattern, arena_text(arena, name, untemplated)))
            return true;
        name = find_outermost(name, ':');
    }
    return false;
}

bool launch_is_chosen(const LaunchChoice *choice, const char *symbol, uint64_t number)
{
    if (choice->first)
        return number >= choice->first && number <= choice->last;
    if (fits(choice->text, symbol))
        return true;
    Arena *arena = arena_create();
    bool chosen = fits(choice->text, demangle(arena, symbol, true)) ||
                  fits_in_any_scope(arena, choice->text, demangle(arena, symbol, false));
    arena_destroy(arena);
    return chosen;
}

bool launch_is_listed(LaunchList list, const char *symbol, uint64_t number)
{
    EACH (choice, list)
        if (launch_is_chosen(choice, symbol, number))
            return true;
    return false;
}
