// Prefetch-aware scheduling (Jog and others, ISCA 2013). Consecutive warps use neighbouring lines,
// so they are put in different fetch groups. One group's misses can then prefetch for the next, a
// good while before it runs, and each group's requests spread over more DRAM banks.
//
// Departures: those of fetch_group.c, whose fetch_group.warps this shares.
#include "simtlab/mechanism.h"
#include "simtlab/two_level.h"

// Runs of consecutive warps are dealt out to the groups in turn.
static void *create(const SimtlabSite *site)
{
    unsigned each = (unsigned)simtlab_setting(site->config, "fetch_group.warps");
    SimtlabTwoLevel *levels = simtlab_two_level(site, each);
    unsigned run = each > levels->count ? each / levels->count : 1;
    for (unsigned warp = 0; warp < site->warps; warp++)
        levels->fetch_group[warp] = (uint8_t)(warp / run % levels->count);
    return levels;
}

SIMTLAB_MECHANISM(prefetch_aware, .seam = "warp.scheduler", .name = "prefetch-aware",
                  .summary = "Two-level, with neighbouring warps in different groups",
                  .create = create, .scheduler.pick = simtlab_rotating_pick);
