// Moves a launch on with no timing while its blocks stay on their cores, for blocks that are too
// long to time from start to end.
#ifndef GPU_SAMPLING_LEAP_H
#define GPU_SAMPLING_LEAP_H

#include "gpu/gpu.h"

typedef struct Leap Leap;

// Cycles are at the rates that the cores had before the leap.
typedef struct {
    double steady;     // cycles for which the cores stayed as full
    double thinning;   // and then, for which they were emptying
    double final_rate; // instructions a cycle, of the cores that still have warps
    double chance;     // cycles that depend on which cores got the last blocks
    uint64_t drain;    // cycles that it took for all that was in flight to land
} LeapReport;

// It lasts as long as the launch.
Leap *leap_create(KernelWork *kernel);
// The cores' rates are measured from the latest call of this.
void leap_mark(Leap *leap);

typedef struct {
    uint64_t instructions; // about so many; it stops early if many warps leave for good
    uint64_t warmed;       // the last so many keep the caches in step
    double negligible;     // cycles for which it may go on while the cores are emptying
    double block_length;   // in instructions; the least, if none has ended yet
} LeapPlan;

void leap_begin(Leap *leap, LeapPlan plan);
// Just after that, gives blocks head starts that go evenly up to a whole block's length.
void leap_stagger(Leap *leap);
// Between windows, at the cycle `now`. False once it is over.
bool leap_go_on(Leap *leap);
// Gives the cores their warps back.
LeapReport leap_end(Leap *leap);

#endif
