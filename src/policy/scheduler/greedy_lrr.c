// Stay with a group for as long as it can issue in every cycle, and then take turns. It has two
// things that measurements of recent GPUs show: a warp's runs are unbroken, which the reuse cache
// needs, and warps that share a slow unit finish together.
#include "simtlab/mechanism.h"

typedef struct {
    const SimtlabGroups *groups;
    uint64_t interval, next_cycle;
    unsigned slot;
} Turns;

static void *create(const SimtlabSite *site)
{
    Turns *turns = simtlab_allocate(site->arena, 1, sizeof *turns);
    *turns = (Turns){site->groups, simtlab_setting(site->config, "issue.interval"), UINT64_MAX,
                     SIMTLAB_MAX_SLOTS - 1};
    return turns;
}

static unsigned pick(void *self, SimtlabSlots ready)
{
    Turns *turns = self;
    uint64_t now = *turns->groups->now;
    turns->slot = simtlab_first_from(ready, turns->slot + (now != turns->next_cycle));
    turns->next_cycle = now + turns->interval;
    return turns->slot;
}

SIMTLAB_MECHANISM(greedy_lrr, .seam = "warp.scheduler", .name = "greedy-lrr",
                  .summary = "One warp while it can issue in every cycle, then round-robin",
                  .create = create, .scheduler.pick = pick);
