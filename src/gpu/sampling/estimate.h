// The arithmetic of estimates: stretches of a run that were timed, and what follows from them for
// those that were not.
#ifndef GPU_SAMPLING_ESTIMATE_H
#define GPU_SAMPLING_ESTIMATE_H

#include "base/registry.h"

// What was counted between two moments; or, as a reading, up to one.
typedef struct {
    uint64_t cycles, instructions, blocks;
    uint64_t counts[SIMTLAB_MAX_COUNTERS];
} Stretch;

void stretch_between(Stretch *stretch, const Stretch *start, const Stretch *end);
uint64_t count_in(const Stretch *stretch, const char *counter);
double cycles_per_instruction(const Stretch *stretch);
// Whether cores and memory count it, so that what runs untimed leaves it short.
bool is_extrapolated(const SimtlabCounter *counter);
// Adds what would be counted over so many instructions and cycles, at the sample's rates.
void add_extrapolated(double *counts, const Stretch *sample, double instructions, double cycles);

// Observed errors of estimates, each relative to its estimate.
typedef struct {
    unsigned count;
    double weight, sum, sum_of_squares;
} Spread;

void spread_add(Spread *spread, double error, double weight);
double spread_mean(const Spread *spread);
// The size that another such error stays within 95 times in 100. With none observed, it is one.
double spread_bound(const Spread *spread);

// A launch's gaps: the stretches between its samples, which ran untimed.
typedef struct {
    double cycles, squared_cycles;
    Spread spread;
} Gaps;

// `before` and `after` are the gap's cycles at the rate of the sample on that side, or zero if
// there is none. Returns its estimated cycles.
double gaps_add(Gaps *gaps, double before, double after);
double gaps_margin(const Gaps *gaps);

#endif
