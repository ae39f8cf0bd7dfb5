// Temporal SIMT (Keckler and others, IEEE Micro 2011; Krashinsky 2011), and its hybrid with spatial
// SIMT (Lucas, Andersch, Alvarez-Mesa and Juurlink, TACO 2015). A unit's lanes are separate
// pipelines. A warp is bound to one, and goes through it a few neighbouring threads a cycle,
// skipping any few that are all inactive. A scalar instruction takes one cycle there.
//
// Departures: the register file and the load/store unit still serve a whole warp at once. A result
// is ready once its first thread has come out and its last has gone in, which is exact only for a
// reader in the same pipeline. A thread whose guard is false still takes its turn. A group drawn
// from several warps uses its first warp's pipeline.
#include "simtlab/mechanism.h"

SIMTLAB_POWER_OF_TWO(width, "temporal.width", "1", 1, SIMTLAB_MAX_LANES, "lanes",
                     "Of each pipeline, up to the whole unit. Lanes left over go unused");

SIMTLAB_COUNTER(busy, "temporal.busy_cycles", "lane cycles",
                "In pipelines that held an instruction");
SIMTLAB_COUNTER(opened, "temporal.open_cycles", "lane cycles",
                "In units of which any pipeline did; the excess idled beside a busy one");
SIMTLAB_COUNTER(skipped, "temporal.skipped_cycles", "lane cycles",
                "Saved by skipping inactive threads, or by executing once");

typedef struct {
    uint64_t *counts;
    unsigned width, warp_width, count;
    uint64_t all_free;
    uint64_t free[SIMTLAB_MAX_LANES];
} Pipelines;

static void *create(const SimtlabSite *site)
{
    Pipelines *unit = simtlab_allocate(site->arena, 1, sizeof *unit);
    unsigned wanted = (unsigned)simtlab_number(site->config, &width);
    unit->counts = site->counts;
    unit->width = wanted < site->lanes ? wanted : site->lanes;
    unit->warp_width = (unsigned)simtlab_setting(site->config, "warp.width");
    unit->count = site->lanes / unit->width;
    return unit;
}

static uint64_t free_at(const void *self, unsigned warp)
{
    const Pipelines *unit = self;
    return unit->free[warp % unit->count];
}

static unsigned cycles_for(const Pipelines *unit, SimtlabLanes lanes)
{
    if (unit->width == 1)
        return simtlab_count_bits(lanes);
    SimtlabLanes few = ~(SimtlabLanes)0 >> (SIMTLAB_MAX_LANES - unit->width);
    unsigned cycles = 0;
    for (unsigned first = 0; first < unit->warp_width; first += unit->width)
        cycles += (lanes >> first & few) != 0;
    return cycles;
}

static unsigned occupy(void *self, const SimtlabLaneWork *work)
{
    Pipelines *unit = self;
    uint64_t *free = &unit->free[work->warp % unit->count];
    uint64_t pass = work->scalar ? 1 : cycles_for(unit, work->lanes);
    uint64_t whole_pass = (unit->warp_width + unit->width - 1) / unit->width;
    uint64_t start = simtlab_later(*free, work->now);
    *free = start + work->passes * pass;

    simtlab_count(unit->counts, &busy, work->passes * pass * unit->width);
    simtlab_count(unit->counts, &skipped, work->passes * (whole_pass - pass) * unit->width);
    uint64_t was_open_until = simtlab_later(unit->all_free, start);
    unit->all_free = simtlab_later(unit->all_free, *free);
    simtlab_count(unit->counts, &opened,
                  (unit->all_free - was_open_until) * unit->count * unit->width);
    return (unsigned)(simtlab_later(*free, *free - pass + work->latency) - work->now);
}

SIMTLAB_MECHANISM(temporal, .seam = "core.lanes", .name = "temporal",
                  .summary = "Temporal SIMT: a warp goes through one lane, active threads only",
                  .create = create, .lanes = {free_at, occupy});
