// Why each instruction of one core waited to issue. An issue slot has one reason for its whole
// scheduler; here every group has its own.
#ifndef CORE_MEASURES_WAITS_H
#define CORE_MEASURES_WAITS_H

#include "core/core.h"

// A reason is a Stall, or one of these.
enum {
    WAIT_FOR_SCHEDULER = STALL_COUNT, // it could have issued, had it been chosen
    WAIT_FOR_DIVERGENCE,              // the divergence model was not offering its lanes
    WAIT_REASONS
};

const char *wait_name(unsigned reason);

// In the order that the reasons first arose. One that recurs has all its cycles in one spell.
typedef struct {
    unsigned count;
    uint8_t reasons[WAIT_REASONS];
    uint64_t cycles[WAIT_REASONS];
} Waits;

uint64_t waits_total(const Waits *waits);

typedef struct WaitWatch WaitWatch;

WaitWatch *waits_create(Arena *arena, unsigned schedulers);
// Forgets everything, and turns to this core.
void waits_watch(WaitWatch *watch, Core *core);
// Both are called in each cycle that the core is awake for.
void waits_before_issue(WaitWatch *watch);
void waits_after_cycle(WaitWatch *watch);
// For each part of a group, once it has executed.
Waits waits_of_issued(WaitWatch *watch, unsigned warp, SimtlabLanes lanes);

#endif
