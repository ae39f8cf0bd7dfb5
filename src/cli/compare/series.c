// Sorts runs into series by their settings, names each series, and finds its baseline.
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cli/compare/compare.h"

enum { MOST_SERIES = 2000, MOST_LISTED = 12 };

// Its values speak for themselves in a label, and they decide the values of other columns.
static bool is_name_column(const char *column)
{
    return strcmp(column, "gpu") == 0 || strcmp(column, "variant") == 0 ||
           strcmp(column, "file") == 0;
}

const char *value_text(Arena *arena, const char *column, const char *value)
{
    const SimtlabParameter *parameter = find_parameter(column);
    uint64_t number;
    if (!parameter || strcmp(parameter->unit, "bytes") != 0 || !parse_quantity(value, &number))
        return value;
    char text[32];
    format_bytes(number, text, sizeof text);
    return arena_format(arena, "%s", text);
}

static bool differ(Words a, Words b, unsigned column)
{
    return strcmp(a.items[column], b.items[column]) != 0;
}

static unsigned count_differences(Words a, Words b)
{
    unsigned count = 0;
    for (unsigned i = 0; i < a.count; i++)
        count += differ(a, b, i);
    return count;
}

static void list_programs(Comparison *comparison, const Results *results)
{
    Words apart = comparison->question.apart;
    for (int pass = 0; pass < 2; pass++) {
        comparison->apart_from = comparison->programs.count;
        EACH (run, results->runs)
            if ((word_index(apart, run->program) >= 0) == pass &&
                word_index(comparison->programs, run->program) < 0)
                PUSH(comparison->arena, comparison->programs, run->program);
    }
    EACH (name, apart) {
        Nearest nearest = {.word = *name};
        EACH (program, comparison->programs)
            nearest_consider(&nearest, *program);
        if (word_index(comparison->programs, *name) < 0)
            refuse("no program is called '%s'; did you mean '%s'?", *name, nearest.best);
    }
}

static Series *series_of(Comparison *comparison, const Result *run)
{
    EACH (series, comparison->series)
        if (count_differences(series->values, run->values) == 0)
            return series;
    if (comparison->series.count == MOST_SERIES)
        refuse("there are over %d settings to compare; keep fewer of the rows", MOST_SERIES);
    Series series = {
        .values = run->values,
        .runs = NEW_ARRAY(comparison->arena, const Result *, comparison->programs.count),
        .shown = NEW_ARRAY(comparison->arena, bool, comparison->columns.count),
    };
    PUSH(comparison->arena, comparison->series, series);
    return &comparison->series.items[comparison->series.count - 1];
}

// A name is shown if there are others. A parameter is, if it varies under the same names.
static void choose_shown(const Comparison *comparison, Series *series)
{
    Words columns = comparison->columns;
    EACH (other, comparison->series) {
        bool same_names = true;
        for (unsigned i = 0; i < columns.count; i++)
            if (is_name_column(columns.items[i]) && differ(series->values, other->values, i)) {
                series->shown[i] = true;
                same_names = false;
            }
        for (unsigned i = 0; same_names && i < columns.count; i++)
            series->shown[i] |= differ(series->values, other->values, i);
    }
}

const char *label_without(const Comparison *comparison, const Series *series, int column)
{
    const char *label = "";
    for (int i = 0; i < (int)comparison->columns.count; i++) {
        const char *name = comparison->columns.items[i];
        const char *value = value_text(comparison->arena, name, series->values.items[i]);
        bool is_bare = is_name_column(name);
        if (series->shown[i] && i != column && *value)
            label = arena_format(comparison->arena, "%s%s%s%s%s", label, *label ? " " : "",
                                 is_bare ? "" : name, is_bare ? "" : "=", value);
    }
    return label;
}

static bool same_value(const char *a, const char *b)
{
    uint64_t first;
    uint64_t second;
    return strcasecmp(a, b) == 0 ||
           (parse_quantity(a, &first) && parse_quantity(b, &second) && first == second);
}

// A term is KEY=VALUE, or a value of any column.
static bool has_term(const Comparison *comparison, const Series *series, const char *term)
{
    const char *equals = strchr(term, '=');
    const char *key = equals ? trim_text(comparison->arena, term, equals) : NULL;
    const char *value = equals ? equals + 1 + strspn(equals + 1, " ") : term;
    for (unsigned i = 0; i < comparison->columns.count; i++)
        if ((!key || strcasecmp(key, comparison->columns.items[i]) == 0) &&
            same_value(series->values.items[i], value))
            return true;
    return false;
}

static bool is_named(const Comparison *comparison, const Series *series, const char *wanted)
{
    for (unsigned i = 0; i < comparison->programs.count; i++)
        if (series->runs[i] && strcmp(series->runs[i]->source, wanted) == 0)
            return true;
    return strcmp(series->label, wanted) == 0;
}

static bool has_terms(const Comparison *comparison, const Series *series, const char *wanted)
{
    Words terms = split_list(comparison->arena, wanted);
    EACH (term, terms)
        if (!has_term(comparison, series, *term))
            return false;
    return true;
}

// A variant called "gto" is meant, rather than every variant whose scheduler is gto.
static bool has_name(const Comparison *comparison, const Series *series, const char *wanted)
{
    for (unsigned i = 0; i < comparison->columns.count; i++)
        if (is_name_column(comparison->columns.items[i]) &&
            strcmp(series->values.items[i], wanted) == 0)
            return true;
    return false;
}

static _Noreturn void refuse_baseline(const Comparison *comparison)
{
    Error error;
    error_set(&error, ERROR_REFUSED,
              "no run matches the baseline '%s'. There are:", comparison->question.baseline);
    for (unsigned i = 0; i < smaller(comparison->series.count, MOST_LISTED); i++)
        error_append(&error, "\n  %s", comparison->series.items[i].label);
    refuse("%s%s", error.message, comparison->series.count > MOST_LISTED ? "\n  ..." : "");
}

// Where several series match, as when GPUs are swept too, each takes the one most like itself.
static void choose_baselines(Comparison *comparison)
{
    static bool (*const MATCHES[])(const Comparison *, const Series *,
                                   const char *) = {is_named, has_name, has_terms};
    const char *wanted = comparison->question.baseline;
    ARRAY(const Series *) candidates = {0};
    if (!wanted)
        PUSH(comparison->arena, candidates, comparison->series.items);
    for (unsigned i = 0; i < COUNT_OF(MATCHES) && !candidates.count; i++)
        EACH (series, comparison->series)
            if (MATCHES[i](comparison, series, wanted))
                PUSH(comparison->arena, candidates, series);
    if (!candidates.count)
        refuse_baseline(comparison);

    int gpu = word_index(comparison->columns, "gpu");
    EACH (series, comparison->series) {
        unsigned least = UINT32_MAX;
        EACH (candidate, candidates) {
            Words values = (*candidate)->values;
            unsigned distance = count_differences(series->values, values);
            if (gpu >= 0 && differ(series->values, values, (unsigned)gpu))
                distance += values.count;
            if (distance < least) {
                least = distance;
                series->baseline = *candidate;
            }
        }
    }
}

Comparison arrange_series(Arena *arena, const Results *results, Question question)
{
    Comparison comparison = {arena, question, results->columns, .mean_count = 0};
    list_programs(&comparison, results);
    EACH (run, results->runs) {
        const Result **place =
            &series_of(&comparison, run)->runs[word_index(comparison.programs, run->program)];
        if (*place)
            refuse("%s and %s both run %s with the same settings", (*place)->source, run->source,
                   run->program);
        *place = run;
    }
    if (comparison.series.count < 2 && !question.absolute)
        refuse("every run has the same settings, so there is nothing to compare; --absolute shows "
               "a metric as it is");
    EACH (series, comparison.series) {
        choose_shown(&comparison, series);
        const char *label = label_without(&comparison, series, -1);
        series->label = *label ? label : "default";
    }
    choose_baselines(&comparison);
    return comparison;
}
