// Turns a comparison into a chart: lines along a swept number if there is one, or else bars.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/compare/chart.h"
#include "cli/compare/compare.h"
#include "cli/csv.h"
#include "cli/draft.h"

enum { THE_MEAN = -1 };

typedef ARRAY(int) Rows;

// The programs, with the mean after those that it covers.
static Rows list_rows(const Comparison *comparison)
{
    Rows rows = {0};
    for (unsigned i = 0; i < comparison->programs.count; i++) {
        PUSH(comparison->arena, rows, (int)i);
        if (i + 1 == comparison->apart_from && comparison->mean_count > 1)
            PUSH(comparison->arena, rows, THE_MEAN);
    }
    return rows;
}

static const char *row_name(const Comparison *comparison, int row)
{
    return row == THE_MEAN ? "geomean" : comparison->programs.items[row];
}

static double figure_in(const Series *series, int row)
{
    return row == THE_MEAN ? series->geometric_mean : series->figures[row];
}

static void make_bars(const Comparison *comparison, Chart *chart)
{
    Rows rows = list_rows(comparison);
    EACH (row, rows) {
        bool is_apart = *row == THE_MEAN || (*row && *row == (int)comparison->apart_from);
        PUSH(comparison->arena, chart->places,
             (ChartPlace){row_name(comparison, *row), 0, is_apart});
    }
    EACH (series, comparison->series) {
        Curve curve = {series->label, NEW_ARRAY(comparison->arena, double, rows.count)};
        for (unsigned i = 0; i < rows.count; i++)
            curve.values[i] = figure_in(series, rows.items[i]);
        PUSH(comparison->arena, chart->curves, curve);
    }
}

static int by_x(const void *first, const void *second)
{
    double a = ((const ChartPlace *)first)->x;
    double b = ((const ChartPlace *)second)->x;
    return (a > b) - (a < b);
}

static int place_of(const Chart *chart, const char *value)
{
    for (unsigned i = 0; i < chart->places.count; i++)
        if (chart->places.items[i].x == strtod(value, NULL))
            return (int)i;
    return -1;
}

// A place for each of the column's values; or none, unless it is a number that every series sweeps.
static Chart places_along(const Comparison *comparison, unsigned column)
{
    Chart chart = {.x_label = comparison->columns.items[column]};
    EACH (series, comparison->series) {
        const char *value = series->values.items[column];
        if (!series->shown[column] || !is_plain_number(value))
            return (Chart){0};
        if (place_of(&chart, value) < 0)
            PUSH(comparison->arena, chart.places,
                 (ChartPlace){value_text(comparison->arena, chart.x_label, value),
                              strtod(value, NULL), false});
    }
    if (chart.places.count)
        qsort(chart.places.items, chart.places.count, sizeof(ChartPlace), by_x);
    return chart;
}

static Curve *curve_called(Arena *arena, Chart *chart, const char *name)
{
    EACH (curve, chart->curves)
        if (strcmp(curve->name, name) == 0)
            return curve;
    Curve curve = {name, NEW_ARRAY(arena, double, chart->places.count)};
    for (unsigned i = 0; i < chart->places.count; i++)
        curve.values[i] = NAN;
    PUSH(arena, chart->curves, curve);
    return &chart->curves.items[chart->curves.count - 1];
}

// Whether its line would be all baselines, which the rule at 1 already shows.
static bool is_on_flat_line(const Comparison *comparison, const Series *series, int column)
{
    if (comparison->question.absolute || series->baseline != series)
        return false;
    const char *line = label_without(comparison, series, column);
    EACH (other, comparison->series)
        if (other->baseline != other && strcmp(label_without(comparison, other, column), line) == 0)
            return false;
    return true;
}

static void make_lines(const Comparison *comparison, Chart *chart)
{
    Arena *arena = comparison->arena;
    int column = word_index(comparison->columns, chart->x_label);
    Rows rows = list_rows(comparison);
    ARRAY(const Series *) drawn = {0};
    EACH (series, comparison->series)
        if (!is_on_flat_line(comparison, series, column))
            PUSH(arena, drawn, series);
    EACH (row, rows)
        EACH (each, drawn) {
            const Series *series = *each;
            const char *name = label_without(comparison, series, column);
            if (rows.count > 1 || !*name)
                name = arena_format(arena, "%s%s%s", row_name(comparison, *row), *name ? ", " : "",
                                    name);
            curve_called(arena, chart, name)
                ->values[place_of(chart, series->values.items[column])] = figure_in(series, *row);
        }
}

void draw_comparison(const Comparison *comparison, const char *path, const char *label, bool bars)
{
    Chart chart = {0};
    for (unsigned i = 0; !bars && i < comparison->columns.count; i++) {
        Chart along = places_along(comparison, i);
        if (along.places.count > larger(chart.places.count, 1))
            chart = along;
    }
    (chart.x_label ? make_lines : make_bars)(comparison, &chart);
    chart.y_label = label ? as_utf8(comparison->arena, label) : describe_figures(comparison);
    if (has_estimates(comparison))
        chart.y_label = arena_format(comparison->arena, "%s (estimated)", chart.y_label);
    chart.marks_one = !comparison->question.absolute;
    Draft *draft = draft_open(comparison->arena, path);
    write_chart(&chart, draft->file);
    draft_commit(draft);
}
