// The mechanisms that watch or steer a core, through the hooks of simtlab/core.h.
#ifndef CORE_SEAMS_POLICIES_H
#define CORE_SEAMS_POLICIES_H

#include "core/pipeline.h"

typedef struct {
    SimtlabCore public; // first, so that a mechanism's calls find the rest
    Core *core;
    const SimtlabMechanism *mechanism;
    void *state;
    uint64_t timer;
    uint8_t *barred; // kinds of instruction, for each warp

    // Its deferred loads, and how many in a row it has deferred again.
    unsigned deferred, fruitless;
    uint64_t resume_at;
} Policy;

struct Policies {
    Policy *all;
    unsigned count;
    SimtlabWarp *warps;
    unsigned *by_age, resident;
    bool dormant; // so that no timer rings
    bool ranks;   // some mechanism ranks ready warps

    // For overruling throttles.
    uint64_t next_audit, last_issue, last_poll, last_plain_load, last_finish;
    bool overruled;
};

// Calls a hook of each mechanism that has it.
#define TELL_POLICIES(core_, hook, ...)                                    \
    for (Policy *told = (core_)->policies->all;                            \
         told < (core_)->policies->all + (core_)->policies->count; told++) \
        if (told->mechanism->core.hook)                                    \
    told->mechanism->core.hook(told->state, __VA_ARGS__)

// policies.c. All but the first two are for a core that has some.
void policies_create(Core *core, unsigned warps);
// Adds to a scheduler's site what its mechanism has in the core, if anything.
void policies_describe(const Core *core, const SimtlabMechanism *mechanism, SimtlabSite *site);
void policies_update_warp(Core *core, WarpSlot *warp);
// It has been preempted, which they see as its finishing.
void policies_stop_warp(Core *core, const WarpSlot *warp);
void policies_forget_warp(Core *core, WarpSlot *warp);
void policies_before_issue(Core *core, const WarpSlot *warp, const Instruction *instruction,
                           SimtlabLanes lanes);
void policies_after_issue(Core *core, WarpSlot *warp, const Instruction *instruction,
                          SimtlabLanes lanes, const Outcome *outcome);
void policies_tick(Core *core);
void policies_set_wake(Core *core);
// Restarts their timers, which stop while nothing in the core can happen.
void policies_rouse(Core *core);

// throttle.c
void audit_throttles(Core *core);
// Those of the candidates that no mechanism ranks last, or else all of them.
SimtlabSlots preferred_groups(const Scheduler *scheduler, SimtlabSlots candidates);

// l1_policies.c: something has happened that may let a held or deferred load go.
void l1_reconsider(Core *core);

#endif
