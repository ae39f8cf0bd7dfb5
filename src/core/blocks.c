// Blocks arriving, passing barriers and leaving.
#include "core/preemption/eviction.h"
#include "core/seams/policies.h"
#include "core/shares.h"

SIMTLAB_NUMBER(barrier_latency, "core.barrier_latency", "16", 1, 10000, "core cycles",
               "From the last warp reaching a barrier until the others can issue");
SIMTLAB_NUMBER(start_latency, "block.start_latency", "0", 0, 10000, "core cycles",
               "From a block reaching its core until its warps can issue");
SIMTLAB_NUMBER(warp_interval, "block.warp_interval", "0", 0, 10000, "core cycles",
               "Between one warp starting in a core and the next");

SIMTLAB_COUNTER(busy_cycles, "core.busy_cycles", "core cycles",
                "Summed over cores, for which each held a block");
SIMTLAB_COUNTER(warp_cycles, "core.warp_cycles", "core cycles",
                "Summed over warps, for which each was resident");
SIMTLAB_COUNTER(exited_cycles, "core.exited_warp_cycles", "core cycles",
                "Of those, from the end of the warp's last instruction to its block's");

void blocks_create(Core *core)
{
    const Config *config = core->chip->config;
    core->barrier_latency = (unsigned)simtlab_number(config, &barrier_latency);
    core->start_latency = (unsigned)simtlab_number(config, &start_latency);
    core->warp_interval = (unsigned)simtlab_number(config, &warp_interval);
    core->blocks = NEW_ARRAY(core->chip->arena, BlockSlot, simtlab_setting(config, "core.blocks"));
    core->warp_slots_taken = NEW_ARRAY(
        core->chip->arena, bool, simtlab_setting(config, "core.threads") / warp_width(config));
}

void blocks_settle(Core *core, uint64_t now)
{
    uint64_t cycles = core->resident_blocks ? now - core->residents_counted : 0;
    simtlab_count(core->counts, &busy_cycles, cycles);
    simtlab_count(core->counts, &warp_cycles, cycles * core->resident_warps);
    simtlab_count(core->counts, &exited_cycles, cycles * core->exited_warps);
    core->residents_counted = now;
}

static void start_warp(Core *core, BlockSlot *home, Warp *values, bool resumes)
{
    WarpSlot *warp = warp_slot(core, values->slot);
    Scheduler *scheduler = warp->scheduler;
    warp->warp = values;
    warp->home = home;
    warp->has_left = false;
    warp->fence_awaits = warp->held_until = 0;
    uint64_t start = larger(core->now + core->start_latency, core->next_warp_start);
    core->next_warp_start = start + core->warp_interval;
    hold_warp(warp, start, STALL_FETCH);
    warp->age = ++core->warps_started;
    warp->owner = owner_of(warp);
    scheduler->resident_warps++;
    if (scheduler->stages)
        operands_start(warp);
    values->steering = (Steering){scheduler->divergence, scheduler->divergence_state, warp->number,
                                  &scheduler->public};
    if (!resumes)
        warp_start(values, values->steering);
    if (core->policies)
        policies_update_warp(core, warp);
}

// Every core shares the list of resident blocks.
static void note_residence(void *block, SimtlabLanes arrives)
{
    (arrives ? block_arrive : block_leave)(block);
}

static void note_preemption(void *subject, SimtlabLanes unused)
{
    (void)unused;
    Block *block = subject;
    block_leave(block);
    block->grid->blocks_started--;
}

void place_block(Core *core, Block *block, bool resumes)
{
    const Grid *grid = block->grid;
    // A kernel must not find in the caches what earlier ones have since overwritten.
    if (grid->launch.number > core->latest_launch)
        lsu_invalidate(core->lsu, core->resident_blocks > 0);
    core->latest_launch = larger(core->latest_launch, grid->launch.number);
    core->has_tenants |= grid->launch.tenant > 0;

    BlockSlot *slot = core->blocks;
    while (slot->block)
        slot++;
    slot->block = block;
    slot->kernel = share_of(grid->runner, core->chip);
    lsu_carve_out(core->lsu, slot->kernel->core_shared_bytes);
    slot->started = core->now;
    slot->exited_warps = 0;
    blocks_settle(core, core->now);
    core->resident_blocks++;
    core->resident_warps += grid->block_warps;
    block_place(block, core->number, &core->now);
    effects_add(core->chip->effects, core->now, (Effect){note_residence, block, true},
                TOUCHES_NOTHING);
    for (unsigned i = 0, free = 0; i < grid->block_warps; i++) {
        while (core->warp_slots_taken[free])
            free++;
        core->warp_slots_taken[free] = true;
        block->warps[i].slot = free;
        start_warp(core, slot, &block->warps[i], resumes);
    }
    if (grid->worklist)
        worklist_note_block(core, block);
}

void start_block(Core *core, Block *block)
{
    if (core->evictor)
        eviction_take_block(core, block->context);
    else
        place_block(core, block, false);
}

static void report_stay(const Core *core, const BlockSlot *slot, uint64_t now, bool finished)
{
    core->sink->stay(core->sink->self, &(SimtlabStay){slot->started, now, core->number,
                                                      (unsigned)(slot - core->blocks),
                                                      slot->block->number, finished, slot->kernel});
}

void blocks_abandon(const Core *core, uint64_t now, const Kernel *kernel)
{
    const BlockSlot *slot = core->blocks;
    for (unsigned seen = 0; seen < core->resident_blocks; slot++) {
        seen += slot->block != NULL;
        if (slot->block && slot->kernel == kernel)
            report_stay(core, slot, now, false);
    }
}

void vacate_block(Core *core, BlockSlot *slot)
{
    Block *block = slot->block;
    unsigned warps = block->grid->block_warps;
    for (unsigned i = 0; i < warps; i++) {
        WarpSlot *warp = warp_slot(core, block->warps[i].slot);
        Scheduler *scheduler = warp->scheduler;
        if (core->policies)
            policies_forget_warp(core, warp);
        if (scheduler->stages)
            operands_leave(warp);
        warp->warp = NULL;
        scheduler->resident_warps--;
        scheduler->wake = 0;
        core->warp_slots_taken[block->warps[i].slot] = false;
    }
    if (core->sink->stay)
        report_stay(core, slot, core->now, !block->live_warps);
    effects_add(core->chip->effects, core->now,
                (Effect){block->live_warps ? note_preemption : note_residence, block, false},
                TOUCHES_NOTHING);
    slot->block = NULL;
    core->last_activity = core->now;
    blocks_settle(core, core->now);
    core->resident_blocks--;
    core->resident_warps -= warps;
    core->exited_warps -= slot->exited_warps;
}

void return_block(Core *core, Block *block)
{
    const Kernel *kernel = share_of(block->grid->runner, core->chip);
    Time arrival = (core->now + kernel->dispatch_latency) * core->chip->periods.core;
    uint64_t source = block->number * core->chip->core_count + core->number;
    outbox_post(core->chip->outbox, 0, kernel->dispatcher, (Message){arrival, source, {block}});
}

// Its registers and shared memory are not given to another block while anything may write them.
void finish_block_if_done(Core *core, BlockSlot *slot)
{
    Block *block = slot->block;
    if (block->live_warps || slot->in_flight)
        return;
    Kernel *kernel = slot->kernel;
    vacate_block(core, slot);
    kernel->blocks_ended++;
    core->load.bulk++;
    kernel->last_end = larger(kernel->last_end, core->now);
    return_block(core, block);
}

// As on hardware, a warp has not left until its last instructions have.
void note_exit(Core *core, WarpSlot *warp)
{
    if (!warp->has_left && !warp->scheduler->public.in_flight[warp->number]) {
        blocks_settle(core, core->now);
        warp->has_left = true;
        warp->home->exited_warps++;
        core->exited_warps++;
        if (warp->warp->grid->worklist)
            worklist_note_exit(core, warp->warp);
    }
    finish_block_if_done(core, warp->home);
}

void release_from_barrier(Core *core, Block *block)
{
    WarpSet warps = block->released;
    block->released = 0;
    EACH_WARP (values, block, warps) {
        WarpSlot *warp = warp_slot(core, values->slot);
        hold_warp(warp, core->now + core->barrier_latency, STALL_BARRIER);
        if (core->policies && block->live_warps)
            policies_update_warp(core, warp);
    }
    EACH_WARP (values, block, core->schedulers->divergence->released ? warps : 0) {
        const WarpSlot *warp = warp_slot(core, values->slot);
        warp->scheduler->divergence->released(warp->scheduler->divergence_state, warp->number);
        warp->scheduler->wake = 0;
    }
}
