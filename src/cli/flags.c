#include "cli/flags.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { FIRST_CODE = 256, MOST_FLAGS = 48 };

static _Noreturn void print_help(const Options *options, const CommandFlag *flags)
{
    printf("usage: simtlab %s\n\n", options->usage);
    for (const CommandFlag *flag = flags; flag->name; flag++)
        printf("  --%s %-*s%s\n", flag->name, 24 - (int)strlen(flag->name),
               flag->value ? flag->value : "", flag->help);
    printf("  --%-25sShow this\n", "help");
    exit_once_printed(0);
}

int next_flag(Options *options, const CommandFlag *flags, const char **value)
{
    const char *given = *options->rest;
    if (!given)
        return NOT_A_FLAG;
    struct option table[MOST_FLAGS] = {{"help", no_argument, NULL, 'h'}};
    Nearest nearest = {.word = given + strspn(given, "-")};
    for (int i = 0; flags[i].name; i++) {
        table[i + 1] = (struct option){flags[i].name, flags[i].value != NULL, NULL, FIRST_CODE + i};
        nearest_consider(&nearest, flags[i].name);
    }
    char **words = options->rest - 1; // getopt skips the first
    optind = 0;
    int code = getopt_long(words[2] ? 3 : 2, words, "+:h", table, NULL);
    if (code == 'h')
        print_help(options, flags);
    if (code == ':')
        refuse("%s needs a value", given);
    if (code == '?')
        refuse("unknown option '%s'; did you mean '--%s'?", given, nearest.best);
    options->rest = words + optind;
    *value = optarg ? optarg : "true";
    return code < 0 ? NOT_A_FLAG : code - FIRST_CODE;
}

const char *trim_text(Arena *arena, const char *start, const char *end)
{
    while (start < end && strchr(" \t\r\n", *start))
        start++;
    while (end > start && strchr(" \t\r\n", end[-1]))
        end--;
    return arena_text(arena, start, (size_t)(end - start));
}

Words split_list(Arena *arena, const char *text)
{
    Words items = {0};
    for (const char *rest = text, *end; rest; rest = *end ? end + 1 : NULL) {
        end = strchrnul(rest, ',');
        PUSH(arena, items, trim_text(arena, rest, end));
    }
    return items;
}

void parse_extent(Arena *arena, const char *option, const char *text, unsigned extent[3])
{
    char *rest = text ? arena_format(arena, "%s", text) : NULL;
    for (unsigned axis = 0; axis < 3; axis++) {
        const char *word = strsep(&rest, ",");
        uint64_t size = 1;
        if ((word && !parse_quantity(word + strspn(word, " "), &size)) || size > UINT32_MAX ||
            (axis == 2 && rest))
            refuse("--%s takes one to three whole numbers, such as 16,16; not '%s'", option, text);
        extent[axis] = (unsigned)size;
    }
}

int word_index(Words words, const char *word)
{
    for (unsigned i = 0; i < words.count; i++)
        if (strcmp(words.items[i], word) == 0)
            return (int)i;
    return -1;
}

void warn_user(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("warning", format, arguments);
    va_end(arguments);
}
