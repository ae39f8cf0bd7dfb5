// Two-level scheduling for energy (Gebhart and others, ISCA 2011). Each cycle's choice is among a
// small pool of active warps, which is enough to hide arithmetic and shared memory. A warp that
// comes to need a slow result leaves the pool, and a pending warp that is able to run takes its
// place.
//
// Departures: a warp leaves when it really has to wait for a slow result, not whenever the compiler
// says that it might; barriers, fences and throttles send it out too. Changing places takes no
// time.
#include "simtlab/mechanism.h"

SIMTLAB_NUMBER(size, "active_pool.warps", "6", 1, SIMTLAB_MAX_SLOTS, "warps",
               "Of each scheduler, that are active under warp.scheduler=active-pool");
SIMTLAB_COUNTER(promotions, "active_pool.promotions", "warps", "That joined an active pool");

typedef struct {
    const SimtlabGroups *groups;
    uint64_t *counts;
    unsigned size;
    SimtlabSlots active;
    unsigned next_pending, favourite;
} Pool;

static void *create(const SimtlabSite *site)
{
    Pool *pool = simtlab_allocate(site->arena, 1, sizeof *pool);
    *pool =
        (Pool){site->groups, site->counts, .size = (unsigned)simtlab_number(site->config, &size)};
    return pool;
}

// The outer level is round-robin.
static SimtlabSlots admit(void *self)
{
    Pool *pool = self;
    SimtlabSlots able = simtlab_busy_groups(pool->groups);
    pool->active &= able;
    while (able & ~pool->active && simtlab_count_bits(pool->active) < pool->size) {
        unsigned slot = simtlab_first_from(able & ~pool->active, pool->next_pending);
        pool->active |= simtlab_bit(slot);
        pool->next_pending = slot + 1;
        simtlab_count(pool->counts, &promotions, 1);
    }
    return pool->active;
}

// The inner level is greedy.
static unsigned pick(void *self, SimtlabSlots ready)
{
    Pool *pool = self;
    return pool->favourite = simtlab_first_from(ready, pool->favourite);
}

SIMTLAB_MECHANISM(active_pool, .seam = "warp.scheduler", .name = "active-pool",
                  .summary = "Two-level: choose only among a few warps that wait for nothing slow",
                  .create = create, .scheduler = {pick, admit});
