// The timed launches of one kernel, and what they predict for its others.
#ifndef GPU_SAMPLING_HISTORY_H
#define GPU_SAMPLING_HISTORY_H

#include "gpu/sampling/estimate.h"

// What can be known of a launch with no timing. The first three are known before it runs.
typedef struct {
    double blocks, block_warps;
    uint64_t follows; // names the kernel that ran before it
    double instructions, thread_instructions;
    double sectors, sector_error; // asked of global memory; the second is relative
} Traits;

typedef struct {
    Traits traits;
    Stretch whole;
    double fixed;  // cycles before its first block
    double idle;   // the share of the rest for which schedulers had no warps
    double margin; // in cycles, if it was itself timed only in part
    uint64_t cost; // in the instructions that were timed
    double lent;   // cycles that have been estimated from it
} Example;

enum { MOST_EXAMPLES = 48 };

typedef struct {
    Arena *arena;
    Example *examples[MOST_EXAMPLES]; // a ring
    unsigned count;                   // ever added
    Spread errors;                    // of predictions for launches that were then timed
    double lent, squared_lent;        // over its examples
    double unexplained;               // cycles of margin that `errors` does not cover
} LaunchHistory;

typedef struct {
    Example *example; // the nearest
    double cycles, margin;
    bool is_alike;
} Prediction;

void history_add(LaunchHistory *history, const Example *example);
// The example whose grid is most like this one's, or NULL if none is near enough.
const Example *history_like_grid(const LaunchHistory *history, const Traits *traits);
// The most instructions in an example with a grid like this one's.
double history_most_instructions(const LaunchHistory *history, const Traits *traits);
// For a launch that was not timed. There must be an example.
Prediction history_estimate(LaunchHistory *history, const Traits *traits);
// In cycles, on the sum of those estimates.
double history_margin(const LaunchHistory *history);

#endif
