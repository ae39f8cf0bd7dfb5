// Reads the parts of a sweep's description: lists of values, commands and variants.
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cli/sweep/sweep.h"

Axis *find_axis(Axes axes, const char *key)
{
    EACH (axis, axes)
        if (strcasecmp(axis->key, key) == 0)
            return axis;
    return NULL;
}

// Such as "1,024", which was not meant as a list.
static bool is_split_number(const char *head, const char *tail)
{
    static const char DIGITS[] = "0123456789";
    return *head != '0' && !head[strspn(head, DIGITS)] && *tail == '0' && strspn(tail, DIGITS) == 3;
}

void add_axis(Arena *arena, Axes *axes, const char *assignment, const char *origin)
{
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        refuse("%sexpected KEY=VALUE or KEY=VALUE,VALUE,..., not '%s'", origin, assignment);
    Axis axis = {trim_text(arena, assignment, equals), split_list(arena, equals + 1), origin};
    if (find_axis(*axes, axis.key))
        refuse("%s%s is given twice; list its values once, as %s=A,B", origin, axis.key, axis.key);
    EACH (value, axis.values) {
        if (!**value)
            refuse("%s%s has an empty value", origin, axis.key);
        if (value > axis.values.items && is_split_number(value[-1], *value))
            refuse("%s%s has '%s,%s'; commas part values, so write a number without them", origin,
                   axis.key, value[-1], *value);
    }
    PUSH(arena, *axes, axis);
}

Words split_command(Arena *arena, const char *text, const char *origin)
{
    Words words = {0};
    for (const char *c = text; *(c += strspn(c, " \t\n"));) {
        char *word = NEW_ARRAY(arena, char, strlen(c) + 1);
        char *end = word;
        char quote = 0;
        for (; *c && (quote || !strchr(" \t\n", *c)); c++) {
            if (*c == '\\' && quote != '\'' && c[1] && (!quote || strchr("\"\\", c[1])))
                *end++ = *++c;
            else if (quote ? *c == quote : *c == '"' || *c == '\'')
                quote = (char)(quote ? 0 : *c);
            else
                *end++ = *c;
        }
        if (quote)
            refuse("%sa quotation mark is never closed in: %s", origin, text);
        PUSH(arena, words, word);
    }
    return words;
}

bool is_kernel_file(const char *name)
{
    return has_suffix(name, ".cu") || has_suffix(name, ".ptx") || has_suffix(name, ".cl") ||
           has_suffix(name, ".o");
}

// "bench/spmv.cu 2" is called "spmv 2". Lists of kernels all have one name, so their folders serve.
static const char *name_of_command(Arena *arena, Words command)
{
    const char *slash = strrchr(command.items[0], '/');
    const char *name = slash ? slash + 1 : command.items[0];
    if (is_kernel_file(name))
        name = trim_text(arena, name, strrchr(name, '.'));
    if (slash && slash > command.items[0] && has_suffix(name, ".g"))
        name = trim_text(arena, command.items[0], slash);
    for (unsigned i = 1; i < command.count; i++)
        name = arena_format(arena, "%s %s", name, command.items[i]);
    return name;
}

void add_program(Sweep *sweep, const char *name, Words command, const char *folder,
                 const char *origin)
{
    if (!command.count || !*command.items[0])
        refuse("%sa program's command is empty", origin);
    name = name && *name ? name : name_of_command(sweep->arena, command);
    EACH (other, sweep->programs)
        if (strcmp(other->name, name) == 0)
            refuse("%stwo programs are called '%s'; name each, as in --program 'NAME: PROGRAM "
                   "ARGS' or under [programs]",
                   origin, name);
    PUSH(sweep->arena, sweep->programs, (SweptProgram){name, command, folder, origin});
}

// Where the setting after this one starts: at the next word that is followed by "=" and could be a
// key. A value may have an "=" of its own, as in "clock.schedule=0:core=50".
static const char *next_setting(const char *text)
{
    const char *equals = strchr(text, '=');
    while (equals && (equals = strchr(equals + 1, '='))) {
        const char *end = equals;
        while (strchr(" \t", end[-1]))
            end--;
        const char *start = end;
        while (!strchr(" \t,=", start[-1]))
            start--;
        if (start[-1] != '=' && !memchr(start, ':', (size_t)(end - start)))
            return start;
    }
    return text + strlen(text);
}

void add_variant(Sweep *sweep, const char *name, const char *settings, const char *origin)
{
    Arena *arena = sweep->arena;
    if (!name || !*name)
        refuse("%sa variant is 'NAME: KEY=VALUE KEY=VALUE ...', not '%s'", origin, settings);
    EACH (other, sweep->variants)
        if (strcmp(other->name, name) == 0)
            refuse("%stwo variants are called '%s'", origin, name);
    Variant variant = {.name = name};
    for (const char *rest = settings + strspn(settings, " \t"), *end; *rest; rest = end) {
        end = next_setting(rest);
        const char *one = trim_text(arena, rest, end);
        if (*end && has_suffix(one, ","))
            one = arena_text(arena, one, strlen(one) - 1);
        add_axis(arena, &variant.settings, one, origin);
    }
    PUSH(arena, sweep->variants, variant);
}

const char *replace_all(Arena *arena, const char *text, const char *old, const char *with)
{
    const char *at = strstr(text, old);
    if (!at)
        return text;
    return arena_format(arena, "%.*s%s%s", (int)(at - text), text, with,
                        replace_all(arena, at + strlen(old), old, with));
}
