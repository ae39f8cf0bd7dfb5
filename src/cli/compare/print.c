// Prints a comparison, for a person or as JSON.
#include <math.h>
#include <string.h>

#include "cli/compare/compare.h"

enum { COMPARISON_FORMAT = 1, WIDE = 100 };

typedef struct {
    const char **cells;
    unsigned rows, columns;
    bool transposed;
} TextGrid;

static const char *cell_at(const TextGrid *grid, unsigned line, unsigned place)
{
    return grid->transposed ? grid->cells[place * grid->columns + line]
                            : grid->cells[line * grid->columns + place];
}

// In characters, not bytes.
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

// Returns the width of the whole. It only measures, unless `print` is set.
static int lay_out(Arena *arena, const TextGrid *grid, bool print)
{
    unsigned lines = grid->transposed ? grid->columns : grid->rows;
    unsigned places = grid->transposed ? grid->rows : grid->columns;
    int *widths = NEW_ARRAY(arena, int, places);
    int total = 0;
    for (unsigned place = 0; place < places; place++) {
        for (unsigned line = 0; line < lines; line++)
            widths[place] = (int)larger(widths[place], width_of(cell_at(grid, line, place)));
        total += widths[place] + 2;
    }
    for (unsigned line = 0; print && line < lines; line++) {
        for (unsigned place = 0; place < places; place++) {
            const char *text = cell_at(grid, line, place);
            int padding = widths[place] - width_of(text);
            printf("  %*s%s%*s", place ? padding : 0, "", text, place ? 0 : padding, "");
        }
        putchar('\n');
    }
    return total;
}

static const char *amount_text(Arena *arena, double amount)
{
    return arena_format(arena, amount == floor(amount) || amount >= 1e4 ? "%.0f" : "%.4g", amount);
}

static const char *figure_text(const Comparison *comparison, double figure)
{
    if (isnan(figure))
        return "-";
    return comparison->question.absolute ? amount_text(comparison->arena, figure)
                                         : arena_format(comparison->arena, "%.3f", figure);
}

enum { LABELS = -1, GEOMETRIC_MEAN = -2, HARMONIC_MEAN = -3 };

// A mean's is the mean of its figures'.
static double margin_in(const Comparison *comparison, const Series *series, int row)
{
    double sum = 0;
    for (unsigned i = 0; row < 0 && i < comparison->programs.count; i++)
        sum += comparison->in_means[i] ? series->margins[i] / comparison->mean_count : 0;
    return row < 0 ? sum : series->margins[row];
}

static const char *cell_text(const Comparison *comparison, const Series *series, int row)
{
    if (row == LABELS)
        return series->label;
    const char *text = figure_text(comparison, row == GEOMETRIC_MEAN  ? series->geometric_mean
                                               : row == HARMONIC_MEAN ? series->harmonic_mean
                                                                      : series->figures[row]);
    double margin = margin_in(comparison, series, row);
    if (margin == 0)
        return text;
    return isnan(margin) ? arena_format(comparison->arena, "~%s", text)
                         : arena_format(comparison->arena, "~%s +/-%.1f%%", text, 100 * margin);
}

// A row is a program's number, or one of the kinds above.
static void add_row(const Comparison *comparison, TextGrid *grid, const char *name, int row)
{
    const char **cell = &grid->cells[grid->rows++ * grid->columns];
    *cell++ = name;
    EACH (series, comparison->series)
        *cell++ = cell_text(comparison, series, row);
}

static void print_table(const Comparison *comparison)
{
    Arena *arena = comparison->arena;
    Words programs = comparison->programs;
    TextGrid grid = {.columns = comparison->series.count + 1};
    grid.cells = NEW_ARRAY(arena, const char *, (programs.count + 3) * grid.columns);
    add_row(comparison, &grid, "", LABELS);
    for (unsigned i = 0; i < programs.count; i++) {
        add_row(comparison, &grid, programs.items[i], (int)i);
        if (i + 1 == comparison->apart_from && i > 0) {
            add_row(comparison, &grid, "geometric mean", GEOMETRIC_MEAN);
            add_row(comparison, &grid, "harmonic mean", HARMONIC_MEAN);
        }
    }
    TextGrid turned = grid;
    turned.transposed = true;
    int width = lay_out(arena, &grid, false);
    lay_out(arena, width > WIDE && lay_out(arena, &turned, false) < width ? &turned : &grid, true);
    for (unsigned i = 0; comparison->apart_from > 1 && i < comparison->apart_from; i++)
        if (!comparison->in_means[i])
            printf("The means leave out %s, which lacks a result.\n", programs.items[i]);
    if (has_estimates(comparison))
        puts("~ marks an estimate from --sample. Counters of those runs are estimates too.");
}

static const char *change_text(Arena *arena, double ratio)
{
    return isfinite(ratio) ? arena_format(arena, "%+.1f%%", 100 * (ratio - 1)) : "new";
}

// One long program can hide another in the totals, so the largest change is given too.
static void print_movers(const Comparison *comparison, const Series *series)
{
    Arena *arena = comparison->arena;
    bool several = comparison->apart_from > 1;
    printf("\nMoved most, from %s to %s:\n", series->baseline->label, series->label);
    TextGrid grid = {.rows = series->movers.count, .columns = 4 + several};
    const char **cell = grid.cells = NEW_ARRAY(arena, const char *, grid.rows *grid.columns);
    EACH (mover, series->movers) {
        *cell++ = mover->name;
        *cell++ = amount_text(arena, mover->before);
        *cell++ = amount_text(arena, mover->after);
        *cell++ = change_text(arena, mover->before > 0 ? mover->after / mover->before : INFINITY);
        if (several)
            *cell++ =
                arena_format(arena, "(%s in %s)", change_text(arena, mover->ratio), mover->program);
    }
    lay_out(arena, &grid, true);
}

const char *describe_figures(const Comparison *comparison)
{
    const Question *question = &comparison->question;
    if (question->absolute)
        return question->metric;
    const Series *first = comparison->series.items[0].baseline;
    const char *baseline = first->label;
    EACH (series, comparison->series)
        if (series->baseline != first)
            baseline = question->baseline;
    if (strcmp(question->metric, "speed") == 0)
        return arena_format(comparison->arena, "Speed-up over %s", baseline);
    return arena_format(comparison->arena, "%s, relative to %s", question->metric, baseline);
}

void print_comparison(const Comparison *comparison)
{
    printf("%s\n", describe_figures(comparison));
    print_table(comparison);
    EACH (series, comparison->series)
        if (series->movers.count)
            print_movers(comparison, series);
}

static json_t *number_json(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *by_program(const Comparison *comparison, const double *numbers)
{
    json_t *object = json_object();
    for (unsigned i = 0; i < comparison->programs.count; i++)
        json_object_set_new(object, comparison->programs.items[i], number_json(numbers[i]));
    return object;
}

// By program, for those figures that are estimates; or NULL.
static json_t *margins_json(const Comparison *comparison, const Series *series)
{
    json_t *object = NULL;
    for (unsigned i = 0; i < comparison->programs.count; i++)
        if (series->margins[i] != 0) {
            object = object ? object : json_object();
            json_object_set_new(object, comparison->programs.items[i],
                                number_json(series->margins[i]));
        }
    return object;
}

static json_t *series_json(const Comparison *comparison, const Series *series)
{
    json_t *settings = json_object();
    for (unsigned i = 0; i < comparison->columns.count; i++)
        json_object_set_new(settings, comparison->columns.items[i],
                            json_string(series->values.items[i]));
    json_t *movers = json_array();
    EACH (mover, series->movers)
        json_array_append_new(movers, json_pack("{s:s, s:o, s:o}", "counter", mover->name,
                                                "baseline", number_json(mover->before), "value",
                                                number_json(mover->after)));
    bool absolute = comparison->question.absolute;
    return json_pack("{s:s, s:o, s:s*, s:o, s:o*, s:o*, s:o, s:o, s:o}", "label", series->label,
                     "settings", settings, "baseline", absolute ? NULL : series->baseline->label,
                     "values", by_program(comparison, series->measures), "ratios",
                     absolute ? NULL : by_program(comparison, series->figures), "estimated_within",
                     margins_json(comparison, series), "geometric_mean",
                     number_json(series->geometric_mean), "harmonic_mean",
                     number_json(series->harmonic_mean), "moved_most", movers);
}

void print_comparison_json(const Comparison *comparison)
{
    json_t *in_means = json_array();
    for (unsigned i = 0; i < comparison->programs.count; i++)
        if (comparison->in_means[i])
            json_array_append_new(in_means, json_string(comparison->programs.items[i]));
    json_t *all = json_array();
    EACH (series, comparison->series)
        json_array_append_new(all, series_json(comparison, series));
    json_t *whole = json_pack("{s:i, s:s, s:o, s:o}", "format", COMPARISON_FORMAT, "metric",
                              comparison->question.metric, "in_means", in_means, "series", all);
    json_dumpf(whole, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(whole);
}
