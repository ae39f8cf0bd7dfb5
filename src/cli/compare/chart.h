// Bar and line charts as SVG, for print: they can be read in grey, and with any colour vision.
#ifndef CLI_COMPARE_CHART_H
#define CLI_COMPARE_CHART_H

#include "cli/cli.h"

typedef struct {
    const char *name;
    double *values; // one for each place; NAN where there is none
} Curve;

typedef struct {
    const char *name;
    double x;      // for lines
    bool is_apart; // for bars: a rule parts it from the place before
} ChartPlace;

typedef struct {
    const char *x_label, *y_label; // with the first, it has lines, and its places rise in x
    bool marks_one;                // the values are ratios
    ARRAY(ChartPlace) places;
    ARRAY(Curve) curves;
} Chart;

void write_chart(const Chart *chart, FILE *file);

#endif
