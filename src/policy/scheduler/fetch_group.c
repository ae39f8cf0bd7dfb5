// Two-level warp scheduling (Narasiman and others, MICRO 2011). Consecutive warps form fetch
// groups, and one group keeps the highest priority until all its warps wait for memory. The groups
// then reach their loads at different times, and one's arithmetic hides another's misses.
//
// Departures: a fetch group lies within one of a core's schedulers. Waiting at a barrier also gives
// up the priority. The paper's timeout is here the core's issue.patience.
#include "simtlab/mechanism.h"
#include "simtlab/two_level.h"

SIMTLAB_NUMBER(size, "fetch_group.warps", "8", 1, SIMTLAB_MAX_SLOTS, "warps",
               "In a fetch group, under warp.scheduler=fetch-group or prefetch-aware");

static void *create(const SimtlabSite *site)
{
    unsigned each = (unsigned)simtlab_number(site->config, &size);
    SimtlabTwoLevel *levels = simtlab_two_level(site, each);
    for (unsigned warp = 0; warp < site->warps; warp++)
        levels->fetch_group[warp] = (uint8_t)(warp / each);
    return levels;
}

SIMTLAB_MECHANISM(fetch_group, .seam = "warp.scheduler", .name = "fetch-group",
                  .summary = "Two-level: one group of consecutive warps, until all of it stalls",
                  .create = create, .scheduler.pick = simtlab_rotating_pick);
