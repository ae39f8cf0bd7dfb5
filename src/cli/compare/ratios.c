// The arithmetic of a comparison: ratios to the baseline, their means, and what moved most.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/compare/compare.h"

// A count that is small beside the run's length explains nothing, however much it changes.
static const double NEGLIGIBLE_PER_CYCLE = 0.01;

typedef struct {
    const char *numerator, *denominator; // the second may be NULL
    bool is_speed;
} Metric;

static double counter(const Result *run, const char *name)
{
    json_t *value = json_object_get(run->counters, name);
    return value ? json_number_value(value) : NAN;
}

static bool has_counts(const Result *run)
{
    return run && (strcmp(run->status, "ok") == 0 || strcmp(run->status, "stopped") == 0);
}

static void check_counter(const Comparison *comparison, const char *name)
{
    Nearest nearest = {.word = name};
    EACH (series, comparison->series)
        for (unsigned i = 0; i < comparison->programs.count; i++) {
            const char *known;
            json_t *value;
            if (!has_counts(series->runs[i]))
                continue;
            if (json_object_get(series->runs[i]->counters, name))
                return;
            json_object_foreach (series->runs[i]->counters, known, value)
                nearest_consider(&nearest, known);
        }
    if (nearest.best)
        refuse("no run has a counter called '%s'; did you mean '%s'?", name, nearest.best);
}

// By time if every timed run gives it, and otherwise by cycles.
static const char *duration_counter(const Comparison *comparison)
{
    EACH (series, comparison->series)
        for (unsigned i = 0; i < comparison->programs.count; i++)
            if (series->runs[i] && counter(series->runs[i], "cycles") > 0 &&
                isnan(counter(series->runs[i], TIME_COUNTER)))
                return "cycles";
    return TIME_COUNTER;
}

static Metric read_metric(const Comparison *comparison)
{
    const char *text = comparison->question.metric;
    if (strcmp(text, "speed") == 0 && comparison->question.absolute)
        refuse("--absolute needs a --metric, such as " TIME_COUNTER " or warp_instructions/cycles");
    if (strcmp(text, "speed") == 0)
        return (Metric){duration_counter(comparison), NULL, true};
    const char *slash = strchrnul(text, '/');
    Metric metric = {trim_text(comparison->arena, text, slash),
                     *slash ? trim_text(comparison->arena, slash + 1, slash + strlen(slash)) : NULL,
                     false};
    check_counter(comparison, metric.numerator);
    if (metric.denominator)
        check_counter(comparison, metric.denominator);
    return metric;
}

// Why a run cannot be measured, or NULL.
static const char *objection(Arena *arena, const Result *run, Metric metric)
{
    if (!has_counts(run))
        return arena_format(arena, "its status is %s%s%s", run->status, *run->message ? ": " : "",
                            run->message);
    if (strcmp(run->status, "stopped") == 0 && !metric.denominator)
        return "it stopped at the cycle limit, so only a rate means anything, such as --metric "
               "thread_instructions/cycles";
    if (metric.is_speed && !(counter(run, metric.numerator) > 0))
        return "it has no cycles, as a functional run has none; try --metric warp_instructions";
    if (isnan(counter(run, metric.numerator)))
        return arena_format(arena, "it has no %s", metric.numerator);
    if (metric.denominator && !(fabs(counter(run, metric.denominator)) > 0))
        return arena_format(arena, "it has no %s to divide by", metric.denominator);
    return NULL;
}

static void measure(const Comparison *comparison, Series *series, Metric metric)
{
    series->measures = NEW_ARRAY(comparison->arena, double, comparison->programs.count);
    for (unsigned i = 0; i < comparison->programs.count; i++) {
        const Result *run = series->runs[i];
        const char *problem = run ? objection(comparison->arena, run, metric) : NULL;
        if (problem)
            warn_user("%s (%s, %s) is left out: %s", run->source, run->program, series->label,
                      problem);
        series->measures[i] = !run || problem
                                  ? NAN
                                  : counter(run, metric.numerator) /
                                        (metric.denominator ? counter(run, metric.denominator) : 1);
    }
}

static double figure_of(const Comparison *comparison, const Series *series, unsigned program,
                        Metric metric)
{
    double own = series->measures[program];
    double base = series->baseline->measures[program];
    const Result *run = series->runs[program];
    const Result *other = series->baseline->runs[program];
    if (isnan(own) || comparison->question.absolute)
        return own;
    if (!other)
        warn_user("%s (%s, %s) is left out: the baseline, %s, has no run of that program",
                  run->source, run->program, series->label, series->baseline->label);
    else if (run->launches && strcmp(run->launches, other->launches) != 0)
        warn_user("%s and %s launch different grids, so may not do the same work", run->source,
                  other->source);
    if (other && series != series->baseline &&
        (counter(run, "untimed.warp_instructions") > 0) !=
            (counter(other, "untimed.warp_instructions") > 0))
        warn_user("only one of %s and %s timed all its launches", run->source, other->source);
    if (base == 0 && own != 0) {
        warn_user("%s (%s, %s) is left out: the baseline's %s is 0", run->source, run->program,
                  series->label, metric.numerator);
        return NAN;
    }
    if (base == own)
        return 1;
    return metric.is_speed ? base / own : own / base;
}

// Sampling counts instructions and blocks exactly, and bounds only time.
static double margin_of_counter(const Result *run, const char *name)
{
    if (!name || !(counter(run, "estimate.warp_instructions") > 0) ||
        has_suffix(name, "_instructions") || strcmp(name, "blocks") == 0)
        return 0;
    return strcmp(name, "cycles") == 0 || strcmp(name, TIME_COUNTER) == 0
               ? counter(run, "estimate.margin") / counter(run, "cycles")
               : NAN;
}

static double margin_of_run(const Result *run, Metric metric)
{
    return margin_of_counter(run, metric.numerator) + margin_of_counter(run, metric.denominator);
}

static double margin_of(const Comparison *comparison, const Series *series, unsigned program,
                        Metric metric)
{
    if (isnan(series->figures[program]))
        return 0;
    double own = margin_of_run(series->runs[program], metric);
    if (comparison->question.absolute)
        return own;
    return series == series->baseline
               ? 0
               : own + margin_of_run(series->baseline->runs[program], metric);
}

bool has_estimates(const Comparison *comparison)
{
    EACH (series, comparison->series)
        for (unsigned i = 0; i < comparison->programs.count; i++)
            if (series->margins[i] != 0)
                return true;
    return false;
}

static bool has_figures(const Comparison *comparison, const Series *series)
{
    for (unsigned i = 0; i < comparison->programs.count; i++)
        if (!isnan(series->figures[i]))
            return true;
    return false;
}

// Means over different programs could not be compared, so all are over the same ones.
static void choose_programs_for_means(Comparison *comparison)
{
    comparison->in_means = NEW_ARRAY(comparison->arena, bool, comparison->programs.count);
    for (unsigned i = 0; i < comparison->apart_from; i++) {
        comparison->in_means[i] = true;
        EACH (series, comparison->series)
            if (isnan(series->figures[i]) && has_figures(comparison, series))
                comparison->in_means[i] = false;
        comparison->mean_count += comparison->in_means[i];
    }
}

static void take_means(const Comparison *comparison, Series *series)
{
    double logarithms = 0;
    double inverses = 0;
    for (unsigned i = 0; i < comparison->programs.count; i++)
        if (comparison->in_means[i]) {
            logarithms += log(series->figures[i]);
            inverses += 1 / series->figures[i];
        }
    unsigned count = comparison->mean_count;
    series->geometric_mean = count ? exp(logarithms / count) : NAN;
    series->harmonic_mean = count ? count / inverses : NAN;
}

// The score is the size of the summed logarithms of its ratios, so that each program counts alike.
static Mover movement_of(const Comparison *comparison, const Series *series, const char *name)
{
    Mover mover = {.name = name};
    double largest = 0;
    for (unsigned i = 0; i < comparison->apart_from; i++) {
        if (isnan(series->figures[i]))
            continue;
        const Result *base = series->baseline->runs[i];
        double before = fmax(counter(base, name), 0);
        double after = fmax(counter(series->runs[i], name), 0);
        bool is_count = before == floor(before) && after == floor(after);
        double negligible = is_count ? fmax(NEGLIGIBLE_PER_CYCLE * counter(base, "cycles"), 1)
                                     : NEGLIGIBLE_PER_CYCLE * fmax(before, after);
        mover.before += before;
        mover.after += after;
        double movement = log((after + negligible) / (before + negligible));
        mover.score += movement;
        if (fabs(movement) > largest) {
            largest = fabs(movement);
            mover.program = comparison->programs.items[i];
            mover.ratio = before > 0 ? after / before : INFINITY;
        }
    }
    mover.score = fabs(mover.score);
    return mover;
}

static int by_score(const void *first, const void *second)
{
    const Mover *a = first;
    const Mover *b = second;
    return a->score == b->score ? strcmp(a->name, b->name) : a->score < b->score ? 1 : -1;
}

static void find_movers(const Comparison *comparison, Series *series)
{
    json_t *names = json_object();
    for (unsigned i = 0; i < comparison->apart_from; i++)
        if (!isnan(series->figures[i])) {
            json_object_update(names, series->runs[i]->counters);
            json_object_update(names, series->baseline->runs[i]->counters);
        }
    json_object_del(names, TIME_COUNTER);
    const char *name;
    json_t *value;
    json_object_foreach (names, name, value) {
        Mover mover = movement_of(comparison, series, arena_format(comparison->arena, "%s", name));
        if (mover.score > 0 && strncmp(name, "estimate.", strlen("estimate.")) != 0)
            PUSH(comparison->arena, series->movers, mover);
    }
    json_decref(names);
    if (series->movers.count)
        qsort(series->movers.items, series->movers.count, sizeof(Mover), by_score);
    series->movers.count = smaller(series->movers.count, comparison->question.top);
}

void work_out_figures(Comparison *comparison)
{
    Metric metric = read_metric(comparison);
    bool absolute = comparison->question.absolute;
    EACH (series, comparison->series)
        measure(comparison, series, metric);
    bool any = false;
    EACH (series, comparison->series) {
        series->figures = NEW_ARRAY(comparison->arena, double, comparison->programs.count);
        series->margins = NEW_ARRAY(comparison->arena, double, comparison->programs.count);
        for (unsigned i = 0; i < comparison->programs.count; i++) {
            series->figures[i] = figure_of(comparison, series, i, metric);
            series->margins[i] = margin_of(comparison, series, i, metric);
        }
        any |= (absolute || series != series->baseline) && has_figures(comparison, series);
    }
    if (!any)
        refuse("nothing to compare: no program has a usable run%s",
               absolute ? "" : " under both the baseline and another setting");
    choose_programs_for_means(comparison);
    EACH (series, comparison->series) {
        take_means(comparison, series);
        if (!absolute)
            find_movers(comparison, series);
    }
}
