// RegLess (Kloosterman and others, MICRO 2017). There is no register file. The compiler cuts code
// into regions, and this capacity manager lets a warp into its next one when a small operand
// staging unit (staging.c) has room for it and has preloaded its inputs. Values that outlive a
// region stay until their room is wanted, and then go to the compressor or the L1 (backing.c).
//
// Departures: a region reserves an entry for each register that it names, not for the most that are
// live at once. A warp drains while its next region runs, unless that names a register which is
// still being loaded. Erasing and invalidating follow each register's live lanes, so need no soft
// definitions. Marks cost no instructions, and invalidations no time. The stack of warps gives way
// to one that has waited long. A region that can never get its room runs with some operands in
// memory.
#include "policy/regfile/regless/staging.h"

SIMTLAB_NUMBER(region_registers, "regless.region_registers", "32", 1, 256, "registers",
               "The most that a region names");
SIMTLAB_NUMBER(shortest, "regless.shortest_region", "6", 1, 1024, "instructions",
               "That a region has, unless something forces an earlier end");
SIMTLAB_NUMBER(patience, "regless.patience", "2048", 16, 1 << 30, "core cycles",
               "A warp that has waited this long for room goes first");

SIMTLAB_COUNTER(regions, "regless.regions", "regions", "That warps were admitted to");
SIMTLAB_COUNTER(overflows, "regless.overflows", "regions",
                "That had to run without all their room");

typedef struct {
    const SimtlabRegion *const *regions;
    SimtlabLanes admitted, preloading;
    // Lanes whose region lacks entries, and those whose next sources are in the collector anyway.
    SimtlabLanes overflowing, collected;
    uint64_t last_issue;
} Warp;

typedef struct {
    Staging *staging;
    SimtlabLifetimes *lifetimes;
    SimtlabStage *stage;
    const SimtlabGroups *groups;
    uint64_t *counts;
    SimtlabRegionLimits limits;
    unsigned resident;
    uint64_t patience, due, last_activity;
    uint64_t asking, preloading; // a bit for each warp
    SimtlabSlots queued;
    uint64_t queued_since[SIMTLAB_MAX_SLOTS];
    Warp warps[SIMTLAB_MAX_SLOTS];
} Manager;

static void wake_by(Manager *manager, uint64_t cycle)
{
    if (cycle < manager->due)
        simtlab_stage_wake_at(manager->stage, manager->due = cycle);
}

static void ask(Manager *manager, unsigned warp)
{
    manager->asking |= simtlab_bit(warp);
    wake_by(manager, *manager->groups->now + 1);
}

static void eased(void *self)
{
    Manager *manager = self;
    manager->last_activity = *manager->groups->now;
    if (manager->queued || manager->preloading)
        wake_by(manager, *manager->groups->now + 1);
}

static SimtlabPart newcomers(const Manager *manager, SimtlabPart part)
{
    return (SimtlabPart){part.warp, part.lanes & ~manager->warps[part.warp].admitted};
}

static SimtlabPart uncollected(const Manager *manager, SimtlabPart part)
{
    const Warp *warp = &manager->warps[part.warp];
    return (SimtlabPart){part.warp, part.lanes & warp->overflowing & ~warp->collected};
}

// It would only hold its room while it waited.
static bool awaits_load(const Manager *manager, SimtlabPart part, const SimtlabInstruction *next)
{
    const SimtlabRegion *region = manager->warps[part.warp].regions[next->pc];
    for (unsigned i = 0; part.lanes && i < region->count; i++)
        if (simtlab_value(manager->lifetimes, part.warp, region->values[i].reg)->loading &
            part.lanes)
            return true;
    return false;
}

// Being asked is how the manager learns that a warp wants something.
static bool holds(void *self, SimtlabPart part, const SimtlabInstruction *next)
{
    Manager *manager = self;
    SimtlabPart entering = newcomers(manager, part);
    SimtlabPart lacking = uncollected(manager, part);
    if (part.lanes & manager->warps[part.warp].preloading || awaits_load(manager, entering, next))
        return true;
    if (!entering.lanes &&
        !(lacking.lanes && simtlab_missing_source(manager->lifetimes, lacking, next)))
        return false;
    ask(manager, part.warp);
    return true;
}

static void await_preloads(Manager *manager, SimtlabPart part)
{
    manager->warps[part.warp].preloading |= part.lanes;
    manager->preloading |= simtlab_bit(part.warp);
    manager->last_activity = *manager->groups->now;
}

// Fetches the sources that have no entries straight into the collector.
static void collect(Manager *manager, SimtlabPart part, const SimtlabInstruction *next)
{
    if (!part.lanes || !simtlab_missing_source(manager->lifetimes, part, next) ||
        simtlab_awaits_result(manager->lifetimes, part, next))
        return;
    for (unsigned i = 0; i < next->read_count; i++)
        if (simtlab_value(manager->lifetimes, part.warp, next->reads[i])->missing & part.lanes)
            staging_preload(manager->staging, part.warp, next->reads[i]);
    manager->warps[part.warp].collected |= part.lanes;
    await_preloads(manager, part);
}

// Whether a group that has asked is ready for a new region.
static bool hear_request(Manager *manager, SimtlabGroup group)
{
    bool enters = false;
    bool waits = false;
    for (const SimtlabPart *part = group.parts; part < group.parts + group.part_count; part++) {
        collect(manager, uncollected(manager, *part), group.next);
        enters |= newcomers(manager, *part).lanes != 0;
        waits |= simtlab_at_barrier(manager->groups, part->warp) ||
                 awaits_load(manager, newcomers(manager, *part), group.next);
    }
    return enters && !waits;
}

static void update_queue(Manager *manager)
{
    SimtlabSlots before = manager->queued;
    manager->queued = 0;
    SIMTLAB_EACH_BIT (slot, ~simtlab_empty_slots(manager->groups)) {
        SimtlabGroup group = simtlab_group(manager->groups, slot);
        bool was_queued = before & simtlab_bit(slot);
        bool asks = was_queued;
        for (unsigned i = 0; i < group.part_count; i++)
            asks |= manager->asking >> group.parts[i].warp & 1;
        if (!asks || !hear_request(manager, group))
            continue;
        if (!was_queued)
            manager->queued_since[slot] = *manager->groups->now;
        manager->queued |= simtlab_bit(slot);
    }
    manager->asking = 0;
}

// The warp that ran last is on top, since its values are the likeliest to be staged still.
static unsigned top_of_stack(const Manager *manager)
{
    const uint8_t *warp_in = manager->groups->warp;
    unsigned top = simtlab_first(manager->queued);
    unsigned longest = top;
    SIMTLAB_EACH_BIT (slot, manager->queued) {
        if (manager->warps[warp_in[slot]].last_issue > manager->warps[warp_in[top]].last_issue)
            top = slot;
        if (manager->queued_since[slot] < manager->queued_since[longest])
            longest = slot;
    }
    uint64_t waited = *manager->groups->now - manager->queued_since[longest];
    return waited >= manager->patience ? longest : top;
}

// Whether waiting will bring no more room: none is reserved, or its holders are waiting too.
static bool is_hopeless(const Manager *manager)
{
    bool is_still =
        *manager->groups->now - manager->last_activity >= manager->patience && !manager->preloading;
    for (unsigned i = 0; is_still && i < manager->lifetimes->warps; i++)
        is_still = !manager->groups->in_flight[i];
    return is_still || staging_is_idle(manager->staging);
}

static bool try_to_admit(Manager *manager, SimtlabGroup group)
{
    Entrants entrants;
    entrants.region = manager->warps[group.parts[0].warp].regions[group.next->pc];
    entrants.pc = group.next->pc;
    entrants.count = 0;
    for (unsigned i = 0; i < group.part_count; i++)
        if (newcomers(manager, group.parts[i]).lanes)
            entrants.parts[entrants.count++] = newcomers(manager, group.parts[i]);
    if (!staging_has_room(manager->staging, &entrants) && !is_hopeless(manager))
        return false;
    uint64_t lacking = staging_admit(manager->staging, &entrants);
    for (const SimtlabPart *part = entrants.parts; part < entrants.parts + entrants.count; part++) {
        await_preloads(manager, *part);
        manager->warps[part->warp].admitted |= part->lanes;
        manager->warps[part->warp].overflowing |= lacking >> part->warp & 1 ? part->lanes : 0;
    }
    simtlab_count(manager->counts, &regions, entrants.count);
    simtlab_count(manager->counts, &overflows, simtlab_count_bits(lacking));
    return true;
}

static void activate_preloaded(Manager *manager)
{
    SIMTLAB_EACH_BIT (warp, manager->preloading) {
        uint64_t ready = staging_ready_at(manager->staging, warp);
        if (ready > *manager->groups->now) {
            wake_by(manager, ready);
            continue;
        }
        manager->warps[warp].preloading = 0;
        manager->preloading &= ~simtlab_bit(warp);
        simtlab_recheck(manager->stage, warp);
    }
}

static void manage(void *self)
{
    Manager *manager = self;
    manager->due = UINT64_MAX;
    if (manager->asking || manager->queued)
        update_queue(manager);
    while (manager->queued) {
        unsigned slot = top_of_stack(manager);
        if (!try_to_admit(manager, simtlab_group(manager->groups, slot))) {
            wake_by(manager, *manager->groups->now + manager->patience);
            break;
        }
        manager->queued &= ~simtlab_bit(slot);
    }
    activate_preloaded(manager);
}

static void read_operands(void *self, SimtlabOperands *operands)
{
    Manager *manager = self;
    const SimtlabInstruction *instruction = operands->instruction;
    SimtlabPart part = operands->part;
    Warp *warp = &manager->warps[part.warp];
    SimtlabPart staged = {part.warp, part.lanes & ~warp->collected};
    unsigned absent = simtlab_missing_source(manager->lifetimes, staged, instruction);
    if (absent && simtlab_stage_checks(manager->stage))
        simtlab_violation(manager->stage, part, instruction, absent,
                          "read a value that is not staged");
    warp->collected &= ~part.lanes;
    warp->last_issue = manager->last_activity = *manager->groups->now;

    const SimtlabRegion *region = warp->regions[instruction->pc];
    staging_read(manager->staging, operands, region);
    if (instruction->pc == region->last) {
        warp->admitted &= ~part.lanes;
        warp->overflowing &= ~part.lanes;
        ask(manager, part.warp); // before another warp can take the room that it has just left
    }
}

static void write_results(void *self, SimtlabOperands *results)
{
    staging_write(((Manager *)self)->staging, results);
}

static void start(void *self, unsigned warp, const SimtlabKernel *kernel)
{
    Manager *manager = self;
    if (manager->resident++ == 0)
        manager->due = UINT64_MAX; // any timer was dropped
    simtlab_note_start(manager->lifetimes, warp, kernel);
    manager->warps[warp] = (Warp){.regions = simtlab_regions(kernel, manager->limits)};
}

static void leave(void *self, unsigned warp)
{
    (void)warp;
    ((Manager *)self)->resident--;
}

static void save(void *self, unsigned warp, SimtlabLanes live, SimtlabContext *context)
{
    (void)live;
    Manager *manager = self;
    manager->preloading &= ~simtlab_bit(warp);
    staging_save(manager->staging, warp, context);
}

static void restore(void *self, unsigned warp, SimtlabLanes live, SimtlabContext *context)
{
    (void)live;
    simtlab_restore_lifetimes(((Manager *)self)->lifetimes, warp, context);
}

static void *create(const SimtlabSite *site)
{
    Manager *manager = simtlab_allocate(site->arena, 1, sizeof *manager);
    Staging *staging = staging_create(site, eased, manager);
    *manager = (Manager){staging,
                         staging_lifetimes(staging),
                         site->stage,
                         site->groups,
                         site->counts,
                         staging_limits(site->config),
                         .patience = simtlab_number(site->config, &patience)};
    manager->limits.registers = (uint16_t)simtlab_number(site->config, &region_registers);
    manager->limits.shortest = (uint16_t)simtlab_number(site->config, &shortest);
    return manager;
}

static const char *needs_values(const SimtlabConfig *config)
{
    return simtlab_setting(config, "regless.compressor_lines")
               ? "to compress them, unless regless.compressor_lines is 0"
               : NULL;
}

SIMTLAB_MECHANISM(
    mechanism, .seam = "regfile.model", .name = "regless",
    .summary = "No register file: stage each region's operands just in time (RegLess)",
    .needs_values = needs_values, .create = create,
    .operands = {.start = start,
                 .leave = leave,
                 .holds = holds,
                 .read = read_operands,
                 .write = write_results,
                 .timer = manage,
                 .describe = staging_describe,
                 .save = save,
                 .restore = restore});
