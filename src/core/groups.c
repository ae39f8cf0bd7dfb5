// A scheduler's table of groups, and whether each can issue. A group's state is worked out again
// only when something that it waits for has happened, so issuing never searches the warps.
#include <string.h>

#include "core/pipeline.h"

static void set_state(Group *group, unsigned state)
{
    Scheduler *scheduler = group->scheduler;
    SimtlabSlots bit = simtlab_bit(group->slot);
    if (state == group->state)
        return;
    scheduler->in_state[group->state] &= ~bit;
    scheduler->in_state[state] |= bit;
    bool ready = state >= GROUP_READY && state != GROUP_EMPTY;
    scheduler->ready = ready ? scheduler->ready | bit : scheduler->ready & ~bit;
    if (!ready) {
        scheduler->passed_over &= ~bit;
        scheduler->starving &= ~bit;
    }
    group->state = state;
    scheduler->wake = 0;
}

static Stall reason_to_wait_for(const SimtlabInstruction *writer)
{
    if (writer->leaves_core)
        return STALL_MEMORY;
    if (writer->unit != SIMTLAB_UNIT_MEMORY)
        return STALL_DEPENDENCY;
    Opcode op = ((const Instruction *)writer)->op; // its timing comes first
    return op == OP_MBARRIER_TEST || op == OP_MBARRIER_TRY ? STALL_ASYNC : STALL_SHARED;
}

// A fence waits for all its warp's accesses, so the warp's other groups must not keep making more.
static bool gives_way_to_fence(const Group *group, const WarpSlot *warp)
{
    SimtlabSlots others = warp->groups & ~simtlab_bit(group->slot);
    if (!others || !warp->warp->grid->launch.program->has_fences)
        return false;
    EACH_BIT (slot, others)
        if (group->scheduler->groups[slot].instruction->timing.fence)
            return true;
    return false;
}

static inline unsigned find_state(const Group *group, unsigned part_count)
{
    const Scheduler *scheduler = group->scheduler;
    const SimtlabInstruction *next = &group->instruction->timing;
    uint64_t now = scheduler->core->now;
    for (unsigned i = 0; i < part_count; i++) {
        const WarpSlot *warp = &scheduler->warps[group->parts[i].warp];
        if (warp->warp->at_barrier)
            return STALL_BARRIER;
        if (warp->held_until > now)
            return warp->held_for;
        if ((next->fence && warp->memory_ops > warp->copies) ||
            (warp->fence_awaits && warp->fence_awaits > warp->home->strong.done))
            return STALL_FENCE;
        if (next->unit == SIMTLAB_UNIT_MEMORY && gives_way_to_fence(group, warp))
            return STALL_FENCE;
    }
    if (group->not_before > now)
        return STALL_BRANCH;
    if (!group->buffered)
        return STALL_FETCH;
    for (unsigned i = 0; i < part_count; i++) {
        const SimtlabInstruction *writer =
            scheduler->dependencies->blocker(scheduler->dependency_state, group->parts[i], next);
        if (writer)
            return reason_to_wait_for(writer);
    }
    for (unsigned i = 0; scheduler->core->policies && i < part_count; i++)
        if (scheduler->warps[group->parts[i].warp].barred & next->kind)
            return STALL_THROTTLE;
    if (scheduler->stages)
        return operands_state(group);
    return GROUP_READY + next->unit;
}

// One function that holds both its halves costs less than a copy of set_state in each caller. The
// usual group has one part, and gets code without loops.
__attribute__((noinline, flatten)) void refresh_group(Group *group)
{
    set_state(group,
              group->part_count == 1 ? find_state(group, 1) : find_state(group, group->part_count));
}

void refresh_warp(const WarpSlot *warp)
{
    EACH_BIT (slot, warp->groups)
        refresh_group(&warp->scheduler->groups[slot]);
}

void refresh_parts(Scheduler *scheduler, const SimtlabPart *parts, unsigned count)
{
    SimtlabSlots groups = 0;
    for (unsigned i = 0; i < count; i++)
        groups |= scheduler->warps[parts[i].warp].groups;
    EACH_BIT (slot, groups)
        refresh_group(&scheduler->groups[slot]);
}

void hold_warp(WarpSlot *warp, uint64_t until, Stall reason)
{
    Core *core = warp->scheduler->core;
    if (until <= larger(warp->held_until, core->now))
        return;
    warp->held_until = until;
    warp->held_for = reason;
    wheel_add(&core->wheel, (Event){.cycle = until, .warp = warp});
}

static void drop_parts(const Group *group)
{
    for (unsigned i = 0; i < group->part_count; i++)
        group->scheduler->warps[group->parts[i].warp].groups &= ~simtlab_bit(group->slot);
}

// The slot keeps its buffer, in case the next group offered there carries straight on.
void vacate_group(Group *group)
{
    drop_parts(group);
    set_state(group, GROUP_EMPTY);
}

static void store_parts(Group *group, const SimtlabPart *parts, unsigned count)
{
    Scheduler *scheduler = group->scheduler;
    if (count > 1 && !group->more_parts)
        group->more_parts = NEW_ARRAY(scheduler->core->chip->arena, SimtlabPart, SIMTLAB_MAX_LANES);
    group->parts = count > 1 ? group->more_parts : &group->only_part;
    group->part_count = count;
    group->lanes = 0;
    for (unsigned i = 0; i < count; i++) {
        WarpSlot *warp = &scheduler->warps[parts[i].warp];
        SimtlabLanes lanes = parts[i].lanes;
        if (!lanes || lanes & (group->lanes | ~warp->warp->live))
            panic("the divergence model offered an empty part, a lane twice or one that exited");
        group->lanes |= lanes;
        group->parts[i] = parts[i];
        warp->groups |= simtlab_bit(group->slot);
        count_regrouping(warp, lanes);
    }
    const WarpSlot *first = &scheduler->warps[parts[0].warp];
    group->threads = count_bits(group->lanes);
    group->kernel = first->home->kernel;
    scheduler->public.age[group->slot] = first->age;
    scheduler->public.warp[group->slot] = (uint8_t)first->number;
}

static void wake_after_jump(Group *group)
{
    Scheduler *scheduler = group->scheduler;
    if (group->not_before > scheduler->core->now)
        wheel_add(
            &scheduler->core->wheel,
            (Event){.cycle = group->not_before, .warp = &scheduler->warps[group->parts[0].warp]});
}

static void offer(SimtlabGroups *groups, unsigned slot, uint32_t pc, const SimtlabPart *parts,
                  unsigned part_count)
{
    Scheduler *scheduler = (Scheduler *)groups;
    if (slot >= SIMTLAB_MAX_SLOTS || !part_count || scheduler->groups[slot].state != GROUP_EMPTY)
        panic("the divergence model offered nothing, or into slot %u, which is not free", slot);
    Group *group = &scheduler->groups[slot];
    store_parts(group, parts, part_count);
    const Instruction *instruction = &group->kernel->grid->code[pc];

    bool carries_on = instruction == scheduler->falls_to && scheduler->jump_ends;
    group->not_before = carries_on ? 0 : scheduler->jump_ends;
    group->buffered = carries_on && group->instruction == instruction ? group->buffered : 0;
    group->instruction = instruction;
    wake_after_jump(group);
    if (!group->buffered)
        scheduler->hungry |= simtlab_bit(slot);
    if (instruction->timing.fence)
        refresh_parts(scheduler, parts, part_count);
    else
        refresh_group(group);
}

void simtlab_regroup(SimtlabGroups *groups, unsigned slot, const SimtlabPart *parts,
                     unsigned part_count)
{
    Scheduler *scheduler = (Scheduler *)groups;
    if (slot >= SIMTLAB_MAX_SLOTS || scheduler->groups[slot].state == GROUP_EMPTY)
        panic("the divergence model regrouped slot %u, which is empty", slot);
    Group *group = &scheduler->groups[slot];
    SimtlabPart before[SIMTLAB_MAX_LANES];
    unsigned count = group->part_count;
    memcpy(before, group->parts, count * sizeof *before);
    if (part_count) {
        drop_parts(group);
        store_parts(group, parts, part_count);
        // Lanes that have just jumped bring their wait with them.
        if (group->instruction != scheduler->falls_to)
            group->not_before = larger(group->not_before, scheduler->jump_ends);
        wake_after_jump(group);
        refresh_group(group);
    } else {
        vacate_group(group);
        scheduler->hungry &= ~simtlab_bit(slot);
        scheduler->fetch_stalled &= ~simtlab_bit(slot);
        group->awaited = NEVER;
    }
    if (group->instruction->timing.fence) {
        refresh_parts(scheduler, before, count);
        refresh_parts(scheduler, parts, part_count);
    }
}

void groups_create(Scheduler *scheduler)
{
    scheduler->public.offer = offer;
    scheduler->public.now = &scheduler->core->now;
    scheduler->in_state[GROUP_EMPTY] = ~(SimtlabSlots)0;
    for (unsigned slot = 0; slot < SIMTLAB_MAX_SLOTS; slot++)
        scheduler->groups[slot] =
            (Group){.scheduler = scheduler, .slot = slot, .state = GROUP_EMPTY};
}
