// Dynamic warp subdivision (Meng, Tarjan and Skadron, ISCA 2010). The top entry of a warp's stack
// is divided into splits that are scheduled apart: at a branch, or when some lanes of a load hit
// and others miss, so that those that hit run ahead. Splits ignore inner post-dominators. They
// merge when they find themselves at one PC, and at the latest where the entry reconverges.
//
// Departures: PCs are compared after every instruction, not only at loads. A load divides its warp
// where its result is first needed, since warps here run on past a load. When the table is full, a
// split's branch uses the stack.
#include "simtlab/splits.h"

enum { AGGRESSIVE, LAZY, REVIVE, NEVER_ON_LOADS };

SIMTLAB_NUMBER(table_size, "dws.splits", "16", 1, SIMTLAB_MAX_SLOTS, "entries",
               "In a scheduler's table of splits, beyond one for each warp");
SIMTLAB_CHOICE(policy, "dws.loads", "revive", "aggressive|lazy|revive|never",
               "When a load that hits in part divides its warp: whenever the warp stalls on it, if "
               "no other group can run just then, or as soon as none can");
SIMTLAB_NUMBER(short_block, "dws.short_block", "50", 0, 1 << 20, "instructions",
               "A branch divides a whole warp only if the block where its paths meet is no longer");
SIMTLAB_COUNTER(branch_splits, "dws.branch_splits", "paths", "That branches made");
SIMTLAB_COUNTER(load_splits, "dws.load_splits", "paths", "That ran ahead of lanes that missed");
SIMTLAB_COUNTER(pc_merges, "dws.pc_merges", "paths", "That merged on meeting at one PC");

// The splits of one stack entry have the same tag.
typedef struct {
    SimtlabSplits splits;
    unsigned policy, short_block;
    SimtlabSlots diverged; // warps with a load that has hit in part
} Model;

static const char *has_slots(const SimtlabConfig *config)
{
    return !simtlab_selected(config, "divergence.model", "dws") ||
                   simtlab_spare_slots(config) >= simtlab_number(config, &table_size)
               ? NULL
               : "dws.splits and a scheduler's warps must fit in its 64 slots: lower that or "
                 "core.threads, or raise core.schedulers or warp.width";
}
SIMTLAB_RULE(has_slots);

static void *create(const SimtlabSite *site)
{
    Model *model = simtlab_allocate(site->arena, 1, sizeof *model);
    *model = (Model){simtlab_splits(site), (unsigned)simtlab_number(site->config, &policy),
                     (unsigned)simtlab_number(site->config, &short_block), 0};
    model->splits.by_tag = true;
    model->splits.spare &= ~(model->splits.spare << simtlab_number(site->config, &table_size));
    return model;
}

static unsigned room_in_table(const Model *model)
{
    return simtlab_count_bits(simtlab_empty_slots(model->splits.groups) & model->splits.spare);
}

static bool meets_in_short_block(const Model *model, const SimtlabStep *step)
{
    const SimtlabKernel *kernel = simtlab_kernel_of(model->splits.groups, step->warp);
    uint32_t length = simtlab_kernel_length(kernel);
    uint32_t end = step->reconverge;
    while (end < length && end - step->reconverge < model->short_block) {
        bool jumps = simtlab_instruction_at(kernel, end++)->kind == SIMTLAB_JUMPS;
        if (jumps || end == length || simtlab_instruction_at(kernel, end)->joins)
            return true;
    }
    return step->reconverge == SIMTLAB_NO_PC && model->short_block;
}

static bool is_divided(const SimtlabStack *stack, unsigned at)
{
    for (unsigned other = 0; other < stack->depth; other++)
        if (other != at && stack->entries[other].running &&
            stack->entries[other].tag == stack->entries[at].tag)
            return true;
    return false;
}

static void branch(Model *model, SimtlabStack *stack, unsigned at, const SimtlabStep *step)
{
    if (room_in_table(model) + 1 >= step->target_count &&
        (is_divided(stack, at) || meets_in_short_block(model, step))) {
        SimtlabStep unjoined = *step;
        unjoined.reconverge = SIMTLAB_NO_PC;
        simtlab_diverge(stack, at, &unjoined);
        simtlab_count(model->splits.counts, &branch_splits, step->target_count - 1);
        return;
    }
    SimtlabLanes lanes = stack->entries[at].lanes;
    simtlab_diverge(stack, at, step);
    for (unsigned i = at; i < stack->depth; i++)
        if (stack->entries[i].lanes != lanes && stack->entries[i].lanes & lanes)
            stack->entries[i].tag = stack->entries[i].lanes;
}

static void run_top_splits(Model *model, unsigned warp)
{
    SimtlabStack *stack = &model->splits.stacks[warp];
    const SimtlabEntry *top = NULL;
    for (unsigned at = stack->depth; at-- > 0;) {
        SimtlabEntry *entry = &stack->entries[at];
        if ((top && entry->tag != top->tag) || !simtlab_can_run(stack, at))
            continue;
        top = entry;
        simtlab_run_split(&model->splits, warp, entry);
    }
}

// The lanes that have their data become a split of their own.
static bool run_ahead(Model *model, unsigned warp)
{
    SimtlabStack *stack = &model->splits.stacks[warp];
    SimtlabGroups *groups = model->splits.groups;
    for (unsigned at = 0; at < stack->depth && room_in_table(model); at++) {
        SimtlabEntry *behind = &stack->entries[at];
        SimtlabLanes waiting = behind->running ? simtlab_lanes_on_memory(groups, behind->slot) : 0;
        if (!waiting || waiting == behind->lanes)
            continue;
        SimtlabEntry ahead = *behind;
        ahead.pc = simtlab_pc_now(&model->splits, behind);
        ahead.lanes &= ~waiting;
        ahead.running = false;
        behind->lanes = waiting;
        simtlab_regroup(groups, behind->slot, &(SimtlabPart){warp, waiting}, 1);
        simtlab_run_split(&model->splits, warp, simtlab_push(stack, ahead));
        simtlab_count(model->splits.counts, &load_splits, 1);
        return true;
    }
    return false;
}

static void advance(void *self, const SimtlabStep *step)
{
    Model *model = self;
    SimtlabStack *stack = &model->splits.stacks[step->warp];
    unsigned at = simtlab_take_step(stack, step);
    if (step->calls)
        simtlab_diverge(stack, at, step);
    else if (step->target_count > 1)
        branch(model, stack, at, step);
    simtlab_settle(&model->splits, step);
    simtlab_count(model->splits.counts, &pc_merges,
                  simtlab_merge_twins(&model->splits, step->warp));
    run_top_splits(model, step->warp);
}

static void issued(void *self, unsigned slot)
{
    Model *model = self;
    if (simtlab_merge_in_slot(&model->splits, slot))
        simtlab_count(model->splits.counts, &pc_merges, 1);
}

static void load_diverged(void *self, unsigned warp)
{
    Model *model = self;
    if (model->policy == REVIVE)
        model->diverged |= simtlab_bit(warp);
    else if (model->policy == AGGRESSIVE ||
             (model->policy == LAZY && !simtlab_busy_groups(model->splits.groups)))
        run_ahead(model, warp);
}

static void idle(void *self)
{
    Model *model = self;
    while (model->diverged && !simtlab_busy_groups(model->splits.groups) && room_in_table(model)) {
        unsigned warp = simtlab_first(model->diverged);
        if (!run_ahead(model, warp))
            model->diverged &= ~simtlab_bit(warp);
    }
}

static void resume(void *self, unsigned warp)
{
    run_top_splits(self, warp);
}

SIMTLAB_MECHANISM(
    dws, .seam = "divergence.model", .name = "dws",
    .summary = "Dynamic warp subdivision: lanes that hit run ahead of those that miss",
    .create = create,
    .divergence = {.start = simtlab_start_splits,
                   .advance = advance,
                   .describe = simtlab_describe_splits,
                   .scatters = true,
                   .issued = issued,
                   .load_diverged = load_diverged,
                   .idle = idle,
                   .save = simtlab_save_splits,
                   .restore = simtlab_restore_splits,
                   .resume = resume});
