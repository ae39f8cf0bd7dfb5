// simtlab compare: read results, work out ratios to a baseline, then print or draw them.
#ifndef CLI_COMPARE_COMPARE_H
#define CLI_COMPARE_COMPARE_H

#include "cli/flags.h"

// Simulated time, which speed is the inverse of. Cycles will not do where clocks differ.
#define TIME_COUNTER "time_ns"

// One run: a row of a sweep's table, or a statistics file.
typedef struct {
    const char *program, *source;
    const char *status, *message;
    const char *launches; // the kernels' shapes, if they are known
    Words values;         // one for each column
    json_t *counters;
} Result;

typedef struct {
    Words columns; // what tells one run of a program from another
    ARRAY(Result) runs;
    json_t *owned;
} Results;

// read.c
Results read_results(Arena *arena, Words paths);

typedef struct {
    const char *metric, *baseline;
    Words apart; // programs that the means leave out
    bool absolute;
    unsigned top;
} Question;

typedef struct {
    const char *name;
    double before, after; // summed over programs
    double score;
    const char *program; // in which it moved most
    double ratio;        // in that program
} Mover;

// The runs that share their settings: at most one for each program.
typedef struct Series {
    const char *label;
    Words values;
    bool *shown; // for each column, whether the label needs it
    const struct Series *baseline;
    const Result **runs;
    double *measures, *figures; // a figure is the ratio, or else the measure. NAN if there is none
    // For figures from --sample, their relative bounds, or NAN where none is known; else zeros.
    double *margins;
    double geometric_mean, harmonic_mean;
    ARRAY(Mover) movers;
} Series;

typedef struct {
    Arena *arena;
    Question question;
    Words columns, programs; // those that are apart come last
    bool *in_means;          // for each program
    unsigned mean_count, apart_from;
    ARRAY(Series) series;
} Comparison;

// series.c: sorts runs into series, and gives each its label and its baseline.
Comparison arrange_series(Arena *arena, const Results *results, Question question);
// A column's value as a user would write it.
const char *value_text(Arena *arena, const char *column, const char *value);
// A series' label without one column, which may be -1.
const char *label_without(const Comparison *comparison, const Series *series, int column);

// ratios.c
void work_out_figures(Comparison *comparison);
bool has_estimates(const Comparison *comparison);

// print.c
const char *describe_figures(const Comparison *comparison);
void print_comparison(const Comparison *comparison);
void print_comparison_json(const Comparison *comparison);

// draw.c
void draw_comparison(const Comparison *comparison, const char *path, const char *label, bool bars);

#endif
