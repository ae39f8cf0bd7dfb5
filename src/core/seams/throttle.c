// Barring and ranking warps, and overruling the bars. A throttle cannot know that the warps it
// favours are waiting for one that it holds back, so the core checks now and then.
#include "core/seams/policies.h"

// In multiples of issue.patience with no warp finishing. Warps that poll and load nothing else are
// probably waiting; any others are probably working, but cannot be trusted for ever.
enum { SPINNING_AUDITS = 8, WORKING_AUDITS = 128 };

SIMTLAB_COUNTER(overruled, "warp.throttle_overruled", "events",
                "A core lifted its throttles, in case its other warps were waiting for those held");

static void apply_bars(Core *core, unsigned index)
{
    const Policies *policies = core->policies;
    WarpSlot *warp = warp_slot(core, index);
    uint8_t barred = 0;
    for (unsigned i = 0; !policies->overruled && i < policies->count; i++)
        barred |= policies->all[i].barred[index];
    if (barred == warp->barred)
        return;
    warp->barred = barred;
    refresh_warp(warp);
}

void simtlab_bar(SimtlabCore *view, unsigned warp, unsigned kinds)
{
    Policy *policy = (Policy *)view;
    Core *core = policy->core;
    if (warp >= view->warp_count)
        panic("%s barred warp %u, which a core does not have", policy->mechanism->name, warp);
    if (policy->barred[warp] == kinds)
        return;
    policy->barred[warp] = (uint8_t)kinds;
    apply_bars(core, warp);
    if (core->policies->next_audit == NEVER) {
        core->policies->next_audit = core->now + core->patience;
        policies_set_wake(core);
    }
}

void simtlab_run_oldest_warps(SimtlabCore *core, unsigned count)
{
    unsigned running = 0;
    for (unsigned i = 0; i < core->resident; i++) {
        unsigned warp = core->by_age[i];
        if (core->warps[warp].state == SIMTLAB_WARP_RUNNING)
            simtlab_bar(core, warp, running++ < count ? 0 : SIMTLAB_EVERYTHING);
    }
}

SimtlabSlots preferred_groups(const Scheduler *scheduler, SimtlabSlots candidates)
{
    const Policies *policies = scheduler->core->policies;
    SimtlabSlots preferred = candidates;
    for (const Policy *each = policies->all; each < policies->all + policies->count; each++) {
        const SimtlabCoreHooks *hooks = &each->mechanism->core;
        EACH_BIT (slot, hooks->ranks_last ? preferred : 0) {
            const Group *group = &scheduler->groups[slot];
            unsigned warp = scheduler->warps[group->parts[0].warp].index;
            if (hooks->ranks_last(each->state, warp, &group->instruction->timing))
                preferred &= ~simtlab_bit(slot);
        }
    }
    return preferred ? preferred : candidates;
}

static bool must_overrule(const Core *core)
{
    const Policies *policies = core->policies;
    bool any_throttled = false;
    for (unsigned i = 0; i < core->scheduler_count; i++)
        any_throttled |= core->schedulers[i].in_state[STALL_THROTTLE] != 0;
    bool stopped = core->now - policies->last_issue >= core->patience && !core->requests.in_use;
    bool spins = core->now - policies->last_poll < core->patience &&
                 core->now - policies->last_plain_load >= core->patience;
    uint64_t audits = (core->now - policies->last_finish) / core->patience;
    return any_throttled && (stopped || audits >= (spins ? SPINNING_AUDITS : WORKING_AUDITS));
}

void audit_throttles(Core *core)
{
    Policies *policies = core->policies;
    bool was_overruled = policies->overruled;
    policies->overruled = !was_overruled && must_overrule(core);
    policies->next_audit = core->now + core->patience;
    if (policies->overruled) {
        simtlab_count(core->counts, &overruled, 1);
        policies->last_finish = core->now;
    }
    for (unsigned i = 0; policies->overruled != was_overruled && i < policies->resident; i++)
        apply_bars(core, policies->by_age[i]);
}
