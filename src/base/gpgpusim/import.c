// Reads options' values, and gives them to parameters.
#include "base/gpgpusim/import.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// The last of a name counts, which is how Accel-Sim's scripts override a file.
Option *option_take(Import *import, const char *name)
{
    PUSH(import->arena, import->known, name);
    Option *last = NULL;
    EACH (option, import->options)
        if (strcasecmp((*option)->name, name) == 0) {
            last = *option;
            last->taken = true;
        }
    return last;
}

void option_refuse(Import *import, const Option *option, const char *format, ...)
{
    if (!option || import->failed)
        return;
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    error_set(import->error, ERROR_REFUSED, "%s:%u: %.100s %s", option->file, option->line,
              option->spelling, reason);
    import->failed = true;
}

void option_falls_short(Import *import, Option *option, const char *format, ...)
{
    if (!option)
        return;
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    const char *before = option->shortfall;
    option->shortfall =
        arena_format(import->arena, "%s%s%s", before ? before : "", before ? "; " : "", reason);
}

static uint64_t number_in(Import *import, Option *option, const char *text, int base,
                          uint64_t least)
{
    char *end;
    uint64_t number = strtoull(text, &end, base);
    if (!*text)
        option_refuse(import, option, "lacks a number");
    else if (!isdigit((unsigned char)*text) || *end)
        option_refuse(import, option, "has '%s' where a whole number should be", text);
    else if (number < least)
        option_refuse(import, option, "has %s where the least is %" PRIu64, text, least);
    else if (number > INT32_MAX)
        option_refuse(import, option, "has %s, which is too large", text);
    else
        return number;
    return larger(least, 1);
}

// As in C, a leading 0x or 0 changes the base of a lone number, though not of a field.
uint64_t option_number(Import *import, Option *option, uint64_t least, uint64_t fallback)
{
    return option ? number_in(import, option, option->value, 0, least) : fallback;
}

uint64_t option_field(Import *import, Option *option, const char *text, uint64_t least)
{
    return number_in(import, option, text, 10, least);
}

bool option_switch(Import *import, Option *option, bool fallback)
{
    if (!option)
        return fallback;
    if (strcmp(option->value, "0") == 0)
        return false;
    if (*option->value && strcmp(option->value, "1") != 0)
        option_refuse(import, option, "takes 0 or 1, not '%s'", option->value);
    return true;
}

Fields option_split(Import *import, const char *text, const char *separators)
{
    Fields fields = {0};
    char *rest = arena_format(import->arena, "%s", text);
    for (unsigned i = 0; i < MOST_FIELDS; i++) {
        const char *field = strtok_r(rest, separators, &rest);
        fields.text[i] = field ? field : "";
        fields.count += field != NULL;
    }
    return fields;
}

uint64_t import_setting(const Import *import, const char *key)
{
    return simtlab_setting(import->config, key);
}

void import_select(Import *import, const char *key, const char *word)
{
    Error error;
    if (!config_set(import->config, key, word, &error))
        panic("%s", error.message);
}

void option_selects(Import *import, const Option *option, const char *key, const char *word)
{
    if (option)
        import_select(import, key, word);
}

uint64_t option_sets(Import *import, Option *option, const char *key, uint64_t value)
{
    if (!option)
        return import_setting(import, key);
    const SimtlabParameter *parameter = parameter_named(key);
    uint64_t nearest = larger(smaller(value, parameter->most), parameter->least);
    while (parameter->power_of_two && count_bits(nearest) > 1)
        nearest &= nearest - 1;
    if (nearest != value)
        option_falls_short(import, option, "%s is %" PRIu64 ", as it cannot be %" PRIu64, key,
                           nearest, value);
    import_select(import, key, arena_format(import->arena, "%" PRIu64, nearest));
    return nearest;
}

void option_copy(Import *import, const char *name, uint64_t least, const char *key)
{
    Option *option = option_take(import, name);
    option_sets(import, option, key, option_number(import, option, least, 0));
}
