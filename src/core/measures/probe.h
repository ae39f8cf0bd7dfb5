// Follows each instruction of one core through the pipeline, for a range of cycles.
#ifndef CORE_MEASURES_PROBE_H
#define CORE_MEASURES_PROBE_H

#include "core/measures/waits.h"

typedef enum {
    STAGE_WAIT,    // it is its lanes' next instruction
    STAGE_COLLECT, // from its issue until its operands have been read
    STAGE_QUEUE,   // until the load/store unit has made its last pass
    STAGE_EXECUTE,
    STAGE_WRITE_BACK,
    STAGE_COUNT
} Stage;

extern const char *const STAGE_NAMES[STAGE_COUNT];

// One warp's instruction, on its way through.
typedef struct {
    unsigned gpu, core, warp; // the last is its place in the core
    uint32_t pc;
    uint64_t launch, block;
    SimtlabLanes lanes;
    const char *text, *location;      // they last only for the call that hands it over
    uint64_t cycles[STAGE_COUNT + 1]; // when each stage starts, and the last ends
    Waits waits;
    bool unfinished;
} Passage;

typedef struct {
    bool anywhere; // on whichever core is next sent a block
    unsigned gpu, core;
    // Instructions that issue in these cycles. With a `length`, the first of them sets both.
    uint64_t first, last, length;
    void (*passed)(void *self, const Passage *passage); // in order of issue
    void *self;
} ProbePlan;

// The plan must outlive it. Its `last` may be brought forward at any time.
Probe *probe_create(Arena *arena, const Config *config, ProbePlan *plan);
// In place of core_run, for its chip's `probed` core.
void probe_run(Core *core, uint64_t from, uint64_t until);
// Between windows. It hands over what is in the pipeline as unfinished, and leaves its core until
// another block is sent that the plan wants.
void probe_release(Probe *probe, uint64_t now);

#endif
