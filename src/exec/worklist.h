// What pushes and pulls mean. On cores, the items are kept by core/worklist/worklist.c; with no
// timing, in one queue for the launch.
#ifndef EXEC_WORKLIST_H
#define EXEC_WORKLIST_H

#include "exec/exec.h"

// As in simtlab/device/worklist.cuh.
#define ITEM_WAIT 0xfffffffeU
#define ITEM_DONE 0xffffffffU

// First in, first out. All zeros is an empty one.
typedef struct {
    ARRAY(uint32_t) all;
    unsigned first;
} Items;

static inline unsigned items_count(const Items *items)
{
    return items->all.count - items->first;
}

void items_put(Items *items, Arena *arena, uint32_t item);
uint32_t items_take(Items *items);

// Whether what is pushed waits until all that was pushed before it has been finished with.
bool worklist_has_rounds(const Config *config);
// That have to have started before the list is done. A cooperative launch's may wait for each
// other.
uint64_t worklist_fewest_blocks(const Grid *grid);

// False after a fault. On a core, it leaves the items for the core to move, and gives each lane of
// a pull ITEM_WAIT meanwhile. A pull that leaves its warp unjoined is only told of ITEM_DONE.
bool worklist_execute(Warp *warp, const Instruction *instruction, Outcome *outcome);
// For when the lanes that they stood aside for have pulled, exited or begun to wait.
static inline void recall_lanes_aside(Warp *warp, Outcome *outcome)
{
    outcome->resumed |= warp->aside;
    warp->aside = 0;
}

// False, after a fault, if these are the last lanes of a warp that has joined.
bool worklist_lets_go(Warp *warp, const Instruction *exit, SimtlabLanes lanes);

void worker_give(Warp *warp, const Instruction *pull, unsigned lane, uint32_t item);
// Its lanes hear at their next pull, or at once if they are among `waiting`.
void worker_dismiss(Warp *warp, const Instruction *pull, SimtlabLanes waiting);

#endif
