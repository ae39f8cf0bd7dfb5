// Groups are looked at before and after each cycle's issue. Nothing changes in a cycle that the
// core sleeps through, so the last reason stands until it wakes.
#include "core/measures/waits.h"

#include "core/pipeline.h"

// What a group's slot has been waiting to issue.
typedef struct {
    const Instruction *instruction;
    uint64_t age;   // of its warp
    uint64_t since; // the cycles before this are in `waits`
    unsigned state, reason;
    Waits waits;
} Candidate;

// When a warp's lanes last issued. They may be in no group for some time after that.
typedef struct {
    uint64_t age;
    SimtlabLanes at_barrier;
    uint64_t free_from[SIMTLAB_MAX_LANES];
} LastIssues;

typedef struct {
    SimtlabSlots known, issued, lacking_units;
    bool queue_full;
    Candidate candidates[SIMTLAB_MAX_SLOTS];
    LastIssues warps[SIMTLAB_MAX_SLOTS];
} SchedulerWatch;

struct WaitWatch {
    Core *core;
    SchedulerWatch *schedulers;
};

const char *wait_name(unsigned reason)
{
    return reason == WAIT_FOR_SCHEDULER    ? "scheduler"
           : reason == WAIT_FOR_DIVERGENCE ? "divergence"
                                           : STALL_NAMES[reason];
}

uint64_t waits_total(const Waits *waits)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < waits->count; i++)
        total += waits->cycles[i];
    return total;
}

WaitWatch *waits_create(Arena *arena, unsigned schedulers)
{
    WaitWatch *watch = NEW(arena, WaitWatch);
    watch->schedulers = NEW_ARRAY(arena, SchedulerWatch, schedulers);
    return watch;
}

void waits_watch(WaitWatch *watch, Core *core)
{
    watch->core = core;
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        watch->schedulers[i].known = 0;
        for (unsigned warp = 0; warp < core->schedulers[i].warp_count; warp++)
            watch->schedulers[i].warps[warp].age = 0;
    }
}

static void add_wait(Waits *waits, unsigned reason, uint64_t cycles)
{
    unsigned at = 0;
    while (at < waits->count && waits->reasons[at] != reason)
        at++;
    if (at == waits->count && cycles) {
        waits->reasons[waits->count++] = (uint8_t)reason;
        waits->cycles[at] = 0;
    }
    if (cycles)
        waits->cycles[at] += cycles;
}

static void wait_from(Candidate *candidate, uint64_t cycle, unsigned reason)
{
    add_wait(&candidate->waits, candidate->reason, cycle - candidate->since);
    candidate->since = cycle;
    candidate->reason = reason;
}

// Whatever has changed holds from this cycle.
static void look(SchedulerWatch *watch, const Scheduler *scheduler, uint64_t cycle)
{
    SimtlabSlots known = watch->known & ~watch->issued;
    watch->known = ~scheduler->in_state[GROUP_EMPTY];
    watch->issued = 0;
    EACH_BIT (slot, watch->known) {
        const Group *group = &scheduler->groups[slot];
        Candidate *candidate = &watch->candidates[slot];
        uint64_t age = scheduler->public.age[slot];
        if (!(known & simtlab_bit(slot)) || candidate->instruction != group->instruction ||
            candidate->age != age)
            *candidate = (Candidate){group->instruction, age, cycle, .state = GROUP_EMPTY};
        if (candidate->state != group->state)
            wait_from(candidate, cycle,
                      group->state < GROUP_READY ? group->state : WAIT_FOR_SCHEDULER);
        candidate->state = group->state;
    }
}

void waits_before_issue(WaitWatch *watch)
{
    Core *core = watch->core;
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        Scheduler *scheduler = &core->schedulers[i];
        uint64_t wake = scheduler->wake; // which asking about units would bring forward
        look(&watch->schedulers[i], scheduler, core->now);
        watch->schedulers[i].lacking_units = lacking_units(scheduler);
        watch->schedulers[i].queue_full =
            core->lsu_full || core->schedulers[i].address_free > core->now + core->address_backlog;
        scheduler->wake = wake;
    }
}

// Why a group that was ready did not have this slot.
static unsigned reason_passed_over(const SchedulerWatch *watch, const Scheduler *scheduler,
                                   unsigned slot)
{
    bool for_memory = watch->candidates[slot].state == GROUP_READY + SIMTLAB_UNIT_MEMORY;
    if (!watch->issued)
        return scheduler->stall == STALL_LSU && !for_memory ? STALL_UNIT : scheduler->stall;
    if (for_memory && watch->queue_full)
        return STALL_LSU;
    return watch->lacking_units & simtlab_bit(slot) ? STALL_UNIT : WAIT_FOR_SCHEDULER;
}

void waits_after_cycle(WaitWatch *watch)
{
    const Core *core = watch->core;
    bool had_slots = !(core->now & low_bits(core->slot_shift));
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        SchedulerWatch *own = &watch->schedulers[i];
        const Scheduler *scheduler = &core->schedulers[i];
        EACH_BIT (slot, had_slots ? own->known & ~own->issued : 0)
            if (own->candidates[slot].state >= GROUP_READY)
                wait_from(&own->candidates[slot], core->now,
                          reason_passed_over(own, scheduler, slot));
        look(own, scheduler, core->now + 1);
    }
}

static Waits waits_of_group(SchedulerWatch *watch, const WarpSlot *warp, SimtlabLanes lanes)
{
    const Scheduler *scheduler = warp->scheduler;
    EACH_BIT (slot, warp->groups) {
        const Group *group = &scheduler->groups[slot];
        Candidate *candidate = &watch->candidates[slot];
        for (unsigned i = 0; i < group->part_count; i++) {
            if (group->parts[i].warp != warp->number || !(group->parts[i].lanes & lanes))
                continue;
            watch->issued |= simtlab_bit(slot);
            if (!(watch->known & simtlab_bit(slot)))
                break;
            wait_from(candidate, scheduler->core->now, candidate->reason);
            return candidate->waits;
        }
    }
    return (Waits){0};
}

// Lanes may have been left out of any group for a while, or have joined one that was already
// waiting. Their wait is to last exactly `length`.
static Waits fit_waits(const Waits *offered, uint64_t length, unsigned left_out_for)
{
    Waits waits = {0};
    uint64_t total = waits_total(offered);
    uint64_t excess = total - smaller(total, length);
    add_wait(&waits, left_out_for, length - smaller(total, length));
    for (unsigned i = 0; i < offered->count; i++) {
        uint64_t dropped = smaller(excess, offered->cycles[i]);
        add_wait(&waits, offered->reasons[i], offered->cycles[i] - dropped);
        excess -= dropped;
    }
    return waits;
}

Waits waits_of_issued(WaitWatch *watch, unsigned warp, SimtlabLanes lanes)
{
    uint64_t now = watch->core->now;
    const WarpSlot *slot = warp_slot(watch->core, warp);
    SchedulerWatch *own = &watch->schedulers[slot->scheduler->number];
    LastIssues *history = &own->warps[slot->number];
    if (history->age != slot->age)
        *history = (LastIssues){.age = slot->age};
    uint64_t free_from = 0;
    EACH_BIT (lane, lanes) {
        free_from = larger(free_from, history->free_from[lane]);
        history->free_from[lane] = now + 1;
    }
    Waits waits = waits_of_group(own, slot, lanes);
    if (free_from)
        waits = fit_waits(&waits, now - free_from,
                          history->at_barrier & lanes ? STALL_BARRIER : WAIT_FOR_DIVERGENCE);
    history->at_barrier &= ~lanes;
    if (slot->warp->at_barrier)
        history->at_barrier = slot->warp->barrier_lanes;
    return waits;
}
