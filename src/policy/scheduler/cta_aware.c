// OWL's CTA-aware scheduling (Jog and others, ASPLOS 2013). A fetch group is the fewest whole
// blocks that have enough warps to fill the pipeline. Its three stages are values of
// cta_aware.order:
//   rotate    the priority passes on when a group stalls, as in any two-level scheduler;
//   locality  the first group gets it back as soon as it can issue, so fewer blocks share the L1;
//   blp       as locality, but neighbouring cores favour different groups, and so other DRAM banks.
// The fourth stage, prefetching from open rows, is l2.prefetch=open-row.
//
// Departure: groups are formed from the places that blocks occupy, and again as those change.
#include "simtlab/mechanism.h"
#include "simtlab/two_level.h"

enum { ROTATE, LOCALITY, BANK_PARALLELISM };

SIMTLAB_NUMBER(least, "cta_aware.warps", "8", 1, 1024, "warps",
               "The fewest, over a core's schedulers, in a group of blocks");
SIMTLAB_CHOICE(order, "cta_aware.order", "blp", "rotate|locality|blp",
               "Which group of blocks has the highest priority");

typedef struct {
    SimtlabTwoLevel levels;
    const SimtlabCore *core;
    const uint64_t *arrivals; // of warps at the core
    uint64_t formed_after;    // that many
    unsigned scheduler, least, order;
} Owl;

static void *create_arrivals(const SimtlabSite *site)
{
    return simtlab_allocate(site->arena, 1, sizeof(uint64_t));
}

static void warp_changed(void *arrivals, unsigned warp, SimtlabWarpState before)
{
    (void)warp;
    *(uint64_t *)arrivals += before == SIMTLAB_WARP_ABSENT;
}

static void *create(const SimtlabSite *site)
{
    Owl *owl = simtlab_allocate(site->arena, 1, sizeof *owl);
    *owl = (Owl){
        .levels.groups = site->groups,
        .core = site->core,
        .arrivals = site->core_state,
        .scheduler = site->scheduler,
        .least = (unsigned)simtlab_number(site->config, &least),
        .order = (unsigned)simtlab_number(site->config, &order),
    };
    return owl;
}

// Blocks that are left over join the last group.
static void form_groups(Owl *owl)
{
    const SimtlabCore *core = owl->core;
    SimtlabTwoLevel *levels = &owl->levels;
    unsigned blocks = 0;
    for (unsigned i = 0; i < core->resident; i++)
        if (core->warps[core->by_age[i]].block >= blocks)
            blocks = core->warps[core->by_age[i]].block + 1;
    unsigned block_warps = core->warps[core->by_age[core->resident - 1]].block_warps;
    unsigned each = (owl->least + block_warps - 1) / block_warps;
    unsigned whole_groups = simtlab_fewer(blocks / each, SIMTLAB_MAX_SLOTS);
    levels->count = whole_groups ? whole_groups : 1;
    for (unsigned warp = owl->scheduler; warp < core->warp_count; warp += core->schedulers)
        levels->fetch_group[warp / core->schedulers] =
            (uint8_t)simtlab_fewer(core->warps[warp].block / each, levels->count - 1);
    levels->first = (owl->order == BANK_PARALLELISM ? core->number : levels->first) % levels->count;
}

static unsigned pick(void *self, SimtlabSlots ready)
{
    Owl *owl = self;
    if (owl->formed_after != *owl->arrivals)
        form_groups(owl);
    owl->formed_after = *owl->arrivals;
    if (owl->order == ROTATE)
        simtlab_switch_if_stalled(&owl->levels);
    return simtlab_two_level_pick(&owl->levels, ready);
}

SIMTLAB_MECHANISM(cta_aware, .seam = "warp.scheduler", .name = "cta-aware",
                  .summary = "Two-level, by groups of whole blocks in a fixed order (OWL)",
                  .create = create, .scheduler.pick = pick,
                  .core = {create_arrivals, .warp_changed = warp_changed});
