// Multi-path execution (ElTantawy, Ma, O'Connor and Aamodt, HPCA 2014). A table of splits, which
// can all run, and a table of the points at which they reconverge replace the stack. With early
// reconvergence, a split that finds another in its basic block is waited for, and they go on as
// one.
//
// Departures: both tables are one list. The reconvergence table has no fixed size, and splits
// beyond the split table's wait for a place in it.
#include "simtlab/splits.h"

SIMTLAB_NUMBER(table_size, "multi_path.splits", "32", 1, SIMTLAB_MAX_LANES, "entries",
               "In a warp's split table, under divergence.model=multi-path");
SIMTLAB_SWITCH(early, "multi_path.early", "true",
               "Splits that meet in a basic block merge, before their post-dominator");
SIMTLAB_COUNTER(early_merges, "multi_path.early_merges", "paths",
                "That merged before their post-dominator");

enum { FREE, AWAITS_FOLLOWER }; // an entry's tag

typedef struct {
    SimtlabSplits splits;
    unsigned table_size;
    bool early;
} Model;

static const char *has_slots(const SimtlabConfig *config)
{
    return !simtlab_selected(config, "divergence.model", "multi-path") ||
                   simtlab_spare_slots(config) > 0
               ? NULL
               : "divergence.model=multi-path needs fewer warps than a scheduler's 64 slots: "
                 "lower core.threads, or raise core.schedulers or warp.width";
}
SIMTLAB_RULE(has_slots);

static void *create(const SimtlabSite *site)
{
    Model *model = simtlab_allocate(site->arena, 1, sizeof *model);
    *model = (Model){simtlab_splits(site), (unsigned)simtlab_number(site->config, &table_size),
                     simtlab_number(site->config, &early)};
    return model;
}

// A split that was offered at this PC, and has gone further into its block, stops for the new one.
static void stop_leader(Model *model, SimtlabStack *stack, const SimtlabEntry *follower)
{
    for (SimtlabEntry *entry = stack->entries; entry < stack->entries + stack->depth; entry++)
        if (entry->running && simtlab_are_together(entry, follower)) {
            simtlab_suspend_split(&model->splits, entry);
            entry->tag = AWAITS_FOLLOWER;
            return;
        }
}

static void run_splits(Model *model, unsigned warp)
{
    SimtlabStack *stack = &model->splits.stacks[warp];
    for (unsigned at = stack->depth; at-- > 0;) {
        SimtlabEntry *entry = &stack->entries[at];
        if (entry->running || entry->tag == AWAITS_FOLLOWER || !simtlab_can_run(stack, at))
            continue;
        if (model->early)
            stop_leader(model, stack, entry);
        unsigned running = 0;
        for (unsigned i = 0; i < stack->depth; i++)
            running += stack->entries[i].running;
        if (running < model->table_size)
            simtlab_run_split(&model->splits, warp, entry);
    }
}

static void advance(void *self, const SimtlabStep *step)
{
    Model *model = self;
    SimtlabStack *stack = &model->splits.stacks[step->warp];
    unsigned at = simtlab_take_step(stack, step);
    // The follower may have parked or left, so no leader waits beyond a step.
    for (unsigned i = 0; i < stack->depth; i++)
        stack->entries[i].tag = FREE;
    if (step->target_count > 1 || step->calls)
        simtlab_diverge(stack, at, step);
    simtlab_settle(&model->splits, step);
    if (model->early)
        simtlab_count(model->splits.counts, &early_merges,
                      simtlab_merge_twins(&model->splits, step->warp));
    run_splits(model, step->warp);
}

static void issued(void *self, unsigned slot)
{
    Model *model = self;
    if (model->early && simtlab_merge_in_slot(&model->splits, slot))
        simtlab_count(model->splits.counts, &early_merges, 1);
}

static void resume(void *self, unsigned warp)
{
    run_splits(self, warp);
}

SIMTLAB_MECHANISM(multi_path, .seam = "divergence.model", .name = "multi-path",
                  .summary = "Split and reconvergence tables: all of a warp's paths interleave",
                  .create = create,
                  .divergence = {.start = simtlab_start_splits,
                                 .advance = advance,
                                 .describe = simtlab_describe_splits,
                                 .issued = issued,
                                 .save = simtlab_save_splits,
                                 .restore = simtlab_restore_splits,
                                 .resume = resume});
