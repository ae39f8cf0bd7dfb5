// The skeleton of a block scheduler whose cores each decide how many blocks to run. A core pauses
// the blocks beyond its number, and tells the dispatcher, which then does not replace them.
#ifndef SIMTLAB_BLOCK_LIMITS_H
#define SIMTLAB_BLOCK_LIMITS_H

#include "simtlab/mechanism.h"

#define SIMTLAB_UNDECIDED UINT32_MAX

// A core's side. Each kernel starts undecided, with no block paused.
typedef struct {
    SimtlabCore *core;
    uint64_t launch;
    unsigned blocks; // that may run
    unsigned most;   // that it has held at once in this kernel
} SimtlabBlockLimit;

// For the `warp_changed` hook. True if the first block of a new kernel has just arrived.
static inline bool simtlab_track_blocks(SimtlabBlockLimit *limit, unsigned warp,
                                        SimtlabWarpState before)
{
    SimtlabCore *core = limit->core;
    if (!simtlab_block_came_or_went(core, warp, before))
        return false;
    bool is_new = limit->launch != simtlab_latest_launch(core);
    if (is_new)
        *limit = (SimtlabBlockLimit){core, simtlab_latest_launch(core), SIMTLAB_UNDECIDED, 0};
    if (limit->most < simtlab_resident_blocks(core))
        limit->most = simtlab_resident_blocks(core);
    simtlab_run_oldest_blocks(core, limit->blocks);
    return is_new;
}

// The number to step from: a limit above what the core has ever held has had no effect.
static inline unsigned simtlab_blocks_reached(const SimtlabBlockLimit *limit)
{
    return simtlab_fewer(limit->blocks, limit->most);
}

static inline unsigned simtlab_unpaused_blocks(const SimtlabBlockLimit *limit)
{
    return simtlab_fewer(limit->blocks, simtlab_resident_blocks(limit->core));
}

// One block always runs.
static inline void simtlab_limit_blocks(SimtlabBlockLimit *limit, unsigned blocks)
{
    limit->blocks = blocks ? blocks : 1;
    simtlab_run_oldest_blocks(limit->core, limit->blocks);
}

// The dispatcher's side, which goes first in the mechanism's state.
typedef struct {
    unsigned cores, turn;
    unsigned *wanted; // the latest limit that each core has told of
} SimtlabCoreLimits;

static inline SimtlabCoreLimits simtlab_core_limits(const SimtlabSite *site)
{
    return (SimtlabCoreLimits){site->cores, 0,
                               simtlab_allocate(site->arena, site->cores, sizeof(unsigned))};
}

// These two serve as the hooks `pick` and `begin`.
static inline unsigned simtlab_pick_in_turn(void *self, const unsigned *room)
{
    SimtlabCoreLimits *limits = self;
    return simtlab_next_with_room(room, limits->cores, &limits->turn);
}

static inline void simtlab_forget_limits(void *self)
{
    SimtlabCoreLimits *limits = self;
    for (unsigned core = 0; core < limits->cores; core++)
        limits->wanted[core] = SIMTLAB_UNDECIDED;
}

#endif
