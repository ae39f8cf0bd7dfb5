// The seams that choose a warp, a register bank or a core.
#ifndef SIMTLAB_SCHEDULING_H
#define SIMTLAB_SCHEDULING_H

#include "simtlab/arena.h"
#include "simtlab/core.h"
#include "simtlab/divergence.h"

// Seam "warp.scheduler": one instance for each scheduler.
typedef struct {
    // Chooses among the groups that can issue now. There is at least one.
    unsigned (*pick)(void *self, SimtlabSlots ready);
    // Optional. The groups that `pick` may choose among at all, as in a two-level scheduler. Asking
    // again before any group's state has changed must change nothing.
    SimtlabSlots (*admit)(void *self);
} SimtlabSchedulerHooks;

// Seam "issue.dependencies": one instance for each scheduler.
typedef struct {
    // An instruction in flight that `next` must wait for, or NULL. Asked again after each release.
    const SimtlabInstruction *(*blocker)(void *self, SimtlabPart part,
                                         const SimtlabInstruction *next);
    // An instruction that writes registers has issued; later, it has written them.
    void (*reserve)(void *self, SimtlabPart part, const SimtlabInstruction *instruction);
    void (*release)(void *self, SimtlabPart part, const SimtlabInstruction *instruction);

    // The rest are optional. Any instruction has issued, after `reserve` if it has results. Returns
    // the cycles until its warp may issue again: none lets issue.width pair it with the next.
    unsigned (*issued)(void *self, SimtlabPart part, const SimtlabInstruction *instruction);
    // An instruction that has a read barrier, or raises SIMTLAB_EXPCNT, has read its sources.
    void (*sources_read)(void *self, SimtlabPart part, const SimtlabInstruction *instruction);
    // For the debugger, if `blocker` does not go by registers: what is yet to write this one.
    const SimtlabInstruction *(*writer)(void *self, SimtlabPart part, unsigned reg);
    // An instruction that raises a wait counter is complete, whether or not it has results.
    void (*completed)(void *self, SimtlabPart part, const SimtlabInstruction *instruction);
} SimtlabDependencyHooks;

// Seam "regfile.layout". It has no instance, and is asked about each general register at the start.
typedef struct {
    unsigned (*bank)(unsigned warp, unsigned reg, unsigned banks);
} SimtlabLayoutHooks;

// Percentages of the configured clocks: the cores', and those of the crossbar, the L2 and DRAM.
typedef struct {
    unsigned core, memory;
} SimtlabSpeeds;

enum { SIMTLAB_SLOWEST = 25, SIMTLAB_FASTEST = 400 };

// For a block scheduler's core hooks. Its `hear` gets the word dispatch.latency later.
void simtlab_tell_dispatcher(SimtlabCore *core, uint64_t word);
// The number of the latest kernel to send the core a block. Kernels count from 1.
uint64_t simtlab_latest_launch(const SimtlabCore *core);
unsigned simtlab_resident_blocks(const SimtlabCore *core);
// Bars all the warps of the other blocks. Call it again whenever a block comes or goes.
void simtlab_run_oldest_blocks(SimtlabCore *core, unsigned count);

// For `warp_changed`: whether this warp is the last of a block that has just arrived or left.
static inline bool simtlab_block_came_or_went(const SimtlabCore *core, unsigned warp,
                                              SimtlabWarpState before)
{
    const SimtlabWarp *own = &core->warps[warp];
    return (before == SIMTLAB_WARP_ABSENT || own->state == SIMTLAB_WARP_ABSENT) &&
           own->in_block + 1 == own->block_warps;
}

// For `pick`: the cores take turns, and `turn` is the next one's.
static inline unsigned simtlab_next_with_room(const unsigned *room, unsigned cores, unsigned *turn)
{
    unsigned core = *turn;
    while (room[core] == 0)
        core = (core + 1) % cores;
    *turn = (core + 1) % cores;
    return core;
}

// Seam "block.scheduler": one instance for the GPU.
typedef struct {
    // Chooses the next block's core. `room` counts each core's free block slots; some core has one.
    unsigned (*pick)(void *self, const unsigned *room);

    // The rest are optional. A kernel is about to send its first block.
    void (*begin)(void *self);
    void (*hear)(void *self, unsigned core, uint64_t word, uint64_t cycle);
    // A question, asked again after each word from the core: how many of the kernel's blocks it may
    // hold, of the `most` that fit. It always gets one. Blocks that may wait for one another are
    // not limited: those of clusters, and those of a grid that fits on the GPU all at once.
    unsigned (*limit)(void *self, unsigned core, unsigned most);
    // A question, asked after a cycle's words. A new answer takes effect dispatch.latency later.
    SimtlabSpeeds (*speeds)(void *self);

    // These three say which block a core gets. Without them, and in a launch with clusters, blocks
    // go in order. `plan` returns a kernel's own state, which it allocates from `arena`.
    void *(*plan)(void *self, SimtlabArena *arena, uint64_t blocks);
    // A question: whether any block is left for this core. Each must be left for some core.
    bool (*has_block)(const void *plan, unsigned core);
    // The number of one that has not been taken before, for a core that has some left.
    uint64_t (*take_block)(void *plan, unsigned core);
} SimtlabBlockHooks;

#endif
