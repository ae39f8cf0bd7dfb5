// A core's side of preemption: it plans how to give blocks up, stops them, and moves their contexts
// to memory and back.
#ifndef CORE_PREEMPTION_EVICTION_H
#define CORE_PREEMPTION_EVICTION_H

#include "core/errands.h"
#include "core/preemption/context.h"

// Whom a core is wanted for: another program, or else a more urgent kernel.
typedef struct {
    bool is_for_program;
    unsigned tenant;
    int priority;
} Demand;

static inline bool gives_way(const Grid *grid, Demand demand)
{
    return demand.is_for_program ? grid->launch.tenant != demand.tenant
                                 : grid->launch.priority > demand.priority;
}

typedef struct {
    const Grid *grid;
    uint64_t instructions; // the mean of its finished blocks
} UsualLength;

typedef struct {
    Errand errand;
    Demand demand;
    bool only_asks;
    uint64_t deadline; // a cycle
    ARRAY(UsualLength) lengths;
    SimtlabCost cost; // the answer
} Order;

// An Order's `wake` hook.
void eviction_take_order(Client *client);
// Whether any block is on its way out of the core, or back into it.
bool eviction_is_under_way(const Core *core);

// The rest are for the core itself. It has no Evictor unless the policy preempts.
void eviction_create(Core *core);
void eviction_take_block(Core *core, Context *context);
void eviction_note_issue(Core *core, Event result);

#endif
