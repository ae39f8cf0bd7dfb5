// A mechanism's place on a scheduler's path from registers to units and back.
#ifndef CORE_SEAMS_OPERANDS_H
#define CORE_SEAMS_OPERANDS_H

#include "core/pipeline.h"

// An instruction that was still waiting for an operand after the cycle of its issue.
typedef struct {
    SimtlabPart part;
    const SimtlabInstruction *instruction;
    uint64_t until;
} LateRead;

// What a scheduler's stages share.
typedef struct {
    bool hears_writes, hears_progress, hears_suspensions;
    bool counts_overtaking;
    SimtlabStage *orders_writes; // the stage that sim.check holds to that, if any
    ARRAY(LateRead) late_reads;
    Pool notices;
    uint64_t active_warps;

    // The registers that the latest group to write back has written to the main file.
    const SimtlabInstruction *writer;
    uint64_t written_at;
    RegisterSet written;
} OperandPath;

struct SimtlabStage {
    SimtlabStage *next;
    Scheduler *scheduler;
    OperandPath *path;
    const SimtlabMechanism *mechanism;
    const SimtlabOperandHooks *hooks;
    void *state;
    Stall stall; // that a group waits for while this stage holds it
    uint64_t timer;
};

#define EACH_STAGE_WITH(hook, scheduler)                                              \
    for (const SimtlabStage *stage = (scheduler)->stages; stage; stage = stage->next) \
        if (stage->hooks->hook)

// In progress.c. The group's last operand is read at `ready`.
void follow_reads(const Group *group, uint64_t ready);
// These results are being written.
void check_overtaking(const Event *event);
void forget_reads(const WarpSlot *warp);

// In values.c: the stage that regfile.statistics adds, or NULL.
const SimtlabMechanism *value_watcher(const Config *config);

// In stages.c.
void stages_drop_timers(Scheduler *scheduler);

#endif
