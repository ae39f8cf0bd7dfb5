// Accounts for every issue slot: it was used, or it has one reason and one instruction to blame.
#include "core/pipeline.h"

SIMTLAB_COUNTER(used, "issue.used", "slots", "Issue slots that issued an instruction");

#define DECLARE(id, name, help) SIMTLAB_COUNTER(stall_##id, "stall." name, "slots", help);
#define COUNTER(id, name, help) &stall_##id,
#define NAME(id, name, help) name,
STALL_LIST(DECLARE)
static const SimtlabCounter *const STALL_COUNTERS[STALL_COUNT] = {STALL_LIST(COUNTER)};
const char *const STALL_NAMES[STALL_COUNT] = {STALL_LIST(NAME)};

static void charge_until(Scheduler *scheduler, uint64_t until, Stall stall)
{
    const Core *core = scheduler->core;
    if (until <= scheduler->accounted)
        return;
    uint64_t round = low_bits(core->slot_shift);
    uint64_t slots = ((until + round) >> core->slot_shift) -
                     ((scheduler->accounted + round) >> core->slot_shift);
    simtlab_count(core->counts, STALL_COUNTERS[stall], slots);
    if (scheduler->stalled)
        scheduler->stalled->stalls[stall] += slots;
    if (scheduler->awaited)
        scheduler->awaited->waited_for += slots;
    scheduler->accounted = until;
}

void settle_slots(Scheduler *scheduler, uint64_t until)
{
    charge_until(scheduler, smaller(until, scheduler->core->first_dispatch), STALL_LAUNCH);
    charge_until(scheduler, until, scheduler->stall);
}

bool charge_slots(Scheduler *scheduler, Stall stall, Profile *blamed)
{
    if (stall == scheduler->stall && blamed == scheduler->stalled)
        return false;
    settle_slots(scheduler, scheduler->core->now);
    scheduler->stall = stall;
    scheduler->stalled = blamed;
    scheduler->awaited = NULL;
    return true;
}

void use_slot(Scheduler *scheduler)
{
    Core *core = scheduler->core;
    if (scheduler->accounted < core->now)
        settle_slots(scheduler, core->now);
    scheduler->accounted = core->now + 1;
    simtlab_count(core->counts, &used, 1);
}

uint64_t slots_accounted(const uint64_t *counts)
{
    uint64_t sum = counts[used.index];
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        sum += counts[STALL_COUNTERS[stall]->index];
    return sum;
}
