// The skeleton of a scheduler that divides its warps into fetch groups. One fetch group has the
// highest priority and the others follow it in turn; within each, warps take turns.
#ifndef SIMTLAB_TWO_LEVEL_H
#define SIMTLAB_TWO_LEVEL_H

#include "simtlab/mechanism.h"

typedef struct {
    const SimtlabGroups *groups;
    uint8_t fetch_group[SIMTLAB_MAX_SLOTS]; // of each warp
    unsigned count, first;                  // fetch groups, and the one with the highest priority
    uint8_t next_slot[SIMTLAB_MAX_SLOTS];   // in each
} SimtlabTwoLevel;

// With enough fetch groups for `each` warps in one. The caller deals the warps out.
static inline SimtlabTwoLevel *simtlab_two_level(const SimtlabSite *site, unsigned each)
{
    SimtlabTwoLevel *levels = simtlab_allocate(site->arena, 1, sizeof *levels);
    levels->groups = site->groups;
    levels->count = (site->warps + each - 1) / each;
    return levels;
}

// The fetch group of highest priority that has any of these slots. There is at least one.
static inline unsigned simtlab_best_fetch_group(const SimtlabTwoLevel *levels, SimtlabSlots slots,
                                                SimtlabSlots *members)
{
    unsigned best = 0;
    unsigned best_rank = UINT32_MAX;
    for (; slots; slots &= slots - 1) {
        unsigned group = levels->fetch_group[levels->groups->warp[simtlab_first(slots)]];
        unsigned rank =
            group >= levels->first ? group - levels->first : group + levels->count - levels->first;
        if (rank < best_rank) {
            best = group;
            best_rank = rank;
            *members = 0;
        }
        if (rank == best_rank)
            *members |= simtlab_bit(simtlab_first(slots));
    }
    return best;
}

// Passes the highest priority on, if every warp that has it waits for something slow.
static inline void simtlab_switch_if_stalled(SimtlabTwoLevel *levels)
{
    SimtlabSlots members = 0;
    levels->first = simtlab_best_fetch_group(levels, simtlab_busy_groups(levels->groups), &members);
}

static inline unsigned simtlab_two_level_pick(SimtlabTwoLevel *levels, SimtlabSlots ready)
{
    SimtlabSlots members = 0;
    unsigned group = simtlab_best_fetch_group(levels, ready, &members);
    unsigned slot = simtlab_first_from(members, levels->next_slot[group]);
    levels->next_slot[group] = (uint8_t)(slot + 1);
    return slot;
}

// The `pick` hook of one whose priority passes on whenever a fetch group stalls.
static inline unsigned simtlab_rotating_pick(void *levels, SimtlabSlots ready)
{
    simtlab_switch_if_stalled(levels);
    return simtlab_two_level_pick(levels, ready);
}

#endif
