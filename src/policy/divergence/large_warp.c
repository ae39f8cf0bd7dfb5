// The large-warp microarchitecture (Narasiman and others, MICRO 2011). Several warps are the rows
// of one large warp, with one PC and one stack. Each instruction issues as a run of sub-warps,
// packed from the active threads of each lane. Loads and stores go a row at a time, to stay
// coalesced.
//
// Departures: a large warp lies within one block and one scheduler. An unconditional jump issues
// every sub-warp, where the paper needs one. A sub-warp that is not ready lets others go by.
#include "simtlab/wide_stack.h"

SIMTLAB_NUMBER(threads, "large_warp.threads", "256", 8, 4096, "threads",
               "In a large warp, rounded up to whole warps");
SIMTLAB_SWITCH(packs_accesses, "large_warp.pack_accesses", "false",
               "Global and local accesses are packed too, at some cost in coalescing");
SIMTLAB_COUNTER(waits, "large_warp.wait_cycles", "core cycles",
                "Summed over sub-warps, from issuing until the last of their large warp did");

typedef struct {
    SimtlabWideStack wide;
    SimtlabSlots issuing; // those of a large warp that is in the middle of an instruction
} Model;

static void *create(const SimtlabSite *site)
{
    Model *model = simtlab_allocate(site->arena, 1, sizeof *model);
    uint64_t width = simtlab_setting(site->config, "warp.width");
    model->wide = simtlab_wide_stack(site, &waits);
    model->wide.most_warps =
        (unsigned)((simtlab_number(site->config, &threads) + width - 1) / width);
    model->wide.unpacked = simtlab_number(site->config, &packs_accesses) ? 0 : SIMTLAB_ACCESSES;
    model->wide.lock_step = true;
    return model;
}

static void advance(void *self, const SimtlabStep *step)
{
    Model *model = self;
    const SimtlabTeam *team = model->wide.members[step->warp].team;
    model->issuing = team->running > 1 ? team->warps : 0;
    simtlab_advance_wide(self, step);
}

static SimtlabSlots prefer(void *self, SimtlabSlots ready)
{
    const Model *model = self;
    return ready & model->issuing ? ready & model->issuing : ready;
}

SIMTLAB_MECHANISM(
    large_warp, .seam = "divergence.model", .name = "large-warp",
    .summary = "Large warps, which issue as sub-warps packed from their active threads",
    .create = create,
    .divergence = {.start = simtlab_start_wide,
                   .advance = advance,
                   .describe = simtlab_describe_wide,
                   .scatters = true,
                   .lock_step = true,
                   .prefer = prefer,
                   .released = simtlab_carry_on,
                   .save = simtlab_save_wide,
                   .restore = simtlab_restore_wide,
                   .resume = simtlab_resume_wide});
