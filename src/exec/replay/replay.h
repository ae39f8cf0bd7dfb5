// A launch's trace, as its source of instructions.
#ifndef EXEC_REPLAY_REPLAY_H
#define EXEC_REPLAY_REPLAY_H

#include "exec/exec.h"
#include "front/trace/kernel.h"

typedef struct {
    InstructionSource source; // first, so that a warp finds its trace
    const TraceHeader *header;
    const TracedCode *code;
    const Spool *spool;
    uint64_t local_start; // the offset that a thread's local memory begins at
    // Each warp issues the trace's lines one by one, and the divergence model hears nothing.
    bool keeps_order;
} Replay;

extern const InstructionSource REPLAY_SOURCE;

// addresses.c
// Where the simulated GPU has an address of the traced one's global memory.
uint64_t replayed_address(uint64_t address);
// `record` is that of some of the access's lanes.
void add_recorded_lanes(const Replay *replay, Access *access, const Record *record,
                        SimtlabLanes lanes);

#endif
