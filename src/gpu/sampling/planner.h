// Decides how much of a GPU's work to time, and keeps the margin of error of all of it.
#ifndef GPU_SAMPLING_PLANNER_H
#define GPU_SAMPLING_PLANNER_H

#include "base/config.h"
#include "base/names.h"
#include "gpu/sampling/history.h"
#include "ir/program.h"

typedef struct {
    LaunchHistory history;
    uint64_t address;      // of its code, which names it
    const char *must_time; // why, or NULL
    double since_example;  // estimated cycles
    bool was_unlike;       // its latest launch, to any example
} KernelRecord;

// Costs are in warp instructions.
typedef struct Planner {
    Arena *arena;
    uint64_t sample_cost, exact_cost, ratio;
    Names *by_address;
    ARRAY(KernelRecord *) records;
    uint64_t latest;     // the address of the latest kernel
    uint64_t cost;       // of all that was timed
    double instructions; // of the launches that have ended, timed or not
    double cycles, untimed_cycles;
    double margin;      // of launches that were timed in part
    uint64_t staleness; // instructions that must keep the L2 in step before it can be trusted
    const KernelRecord *awaited; // whose example is being prepared for, or NULL
    uint64_t lead_in;     // the cost of the launches that have come since, with the L2 in step
    double awaited_until; // in `instructions`
    bool latest_was_untimed;
} Planner;

// NULL without sim.sample.
Planner *planner_create(Arena *arena, const Config *config);
KernelRecord *planner_record(Planner *planner, const Program *program);
// False until a program has shown itself to be long.
bool planner_may_skip(const Planner *planner);

typedef enum {
    ROLE_EXAMPLE,
    ROLE_LEAD_IN, // timed, but only so that the next finds the memory system as it would have
    ROLE_UNTIMED,
} Role;

// For a launch that could run with no timing at all.
Role planner_choose(Planner *planner, const KernelRecord *record, const Traits *traits);
void planner_add_example(Planner *planner, KernelRecord *record, const Example *example);
// The instructions to run untimed after a sample of this cost, so far into a launch.
uint64_t planner_gap(const Planner *planner, uint64_t cost, uint64_t instructions_so_far);
// The last so many instructions before a sample keep the L2 in step.
uint64_t planner_warming(const Planner *planner);
// These instructions have run, and either kept the L2 in step or did not.
void planner_note_run(Planner *planner, uint64_t instructions, bool warmed);
// What is allowed on so many untimed cycles for errors that all samples share.
double allowance_for_bias(double cycles);
// In cycles, on the GPU's total.
double planner_margin(const Planner *planner);

#endif
