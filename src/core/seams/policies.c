// What a core tells its mechanisms about its warps, and their timers.
#include "core/seams/policies.h"

#include <string.h>

#include "core/lsu/lsu.h"

SIMTLAB_FILTERS(throttles, "warp.throttle", "warp.throttle",
                "What holds back warps that are ready; several can be joined by +");

static bool has_core_hooks(const SimtlabMechanism *mechanism)
{
    static const SimtlabCoreHooks NONE;
    return memcmp(&mechanism->core, &NONE, sizeof NONE) != 0;
}

static void attach(Core *core, const SimtlabMechanism *mechanism, unsigned warps)
{
    const Chip *chip = core->chip;
    Policies *policies = core->policies;
    CacheShape l1 = cache_shape(core->lsu->l1);
    Policy *policy = &policies->all[policies->count++];
    *policy = (Policy){
        .public = {.now = &core->now,
                   .number = core->number,
                   .schedulers = (unsigned)simtlab_setting(chip->config, "core.schedulers"),
                   .warp_count = warps,
                   .block_count = (unsigned)simtlab_setting(chip->config, "core.blocks"),
                   .warps = policies->warps,
                   .by_age = policies->by_age,
                   .l1_sets = l1.sets,
                   .l1_ways = l1.ways},
        .core = core,
        .mechanism = mechanism,
        .timer = NEVER,
        .barred = NEW_ARRAY(chip->arena, uint8_t, warps),
    };
    policies->ranks |= mechanism->core.ranks_last != NULL;
    SimtlabSite site = {chip->config, chip->arena, chip->counts, .cores = chip->core_count,
                        .core = &policy->public};
    policy->state = mechanism->core.create ? mechanism->core.create(&site) : NULL;
}

void policies_create(Core *core, unsigned warps)
{
    Arena *arena = core->chip->arena;
    Mechanisms selected = config_selected(arena, core->chip->config);
    core->policy_wake = core->stage_wake = core->probe_wake = core->timer_wake = NEVER;
    EACH (mechanism, selected) {
        if (!has_core_hooks(*mechanism))
            continue;
        if (!core->policies) {
            core->policies = NEW(arena, Policies);
            *core->policies = (Policies){
                .all = NEW_ARRAY(arena, Policy, selected.count),
                .warps = NEW_ARRAY(arena, SimtlabWarp, warps),
                .by_age = NEW_ARRAY(arena, unsigned, warps),
                .dormant = true,
                .next_audit = NEVER,
            };
        }
        attach(core, *mechanism, warps);
    }
    if (core->policies)
        l1_adopt_policies(core->lsu);
}

void policies_describe(const Core *core, const SimtlabMechanism *mechanism, SimtlabSite *site)
{
    for (unsigned i = 0; core->policies && i < core->policies->count; i++)
        if (core->policies->all[i].mechanism == mechanism) {
            site->core = &core->policies->all[i].public;
            site->core_state = core->policies->all[i].state;
        }
}

void policies_set_wake(Core *core)
{
    const Policies *policies = core->policies;
    uint64_t wake = policies->next_audit;
    for (unsigned i = 0; i < policies->count; i++)
        wake = smaller(wake, policies->all[i].timer);
    core->policy_wake = policies->dormant ? NEVER : wake;
    set_timer(core);
}

static void set_dormant(Core *core, bool dormant)
{
    core->policies->dormant = dormant;
    policies_set_wake(core);
}

void policies_rouse(Core *core)
{
    if (core->policies->dormant)
        set_dormant(core, false);
}

void simtlab_wake_at(SimtlabCore *core, uint64_t cycle)
{
    Policy *policy = (Policy *)core;
    policy->timer = larger(cycle, *core->now + 1);
    policies_set_wake(policy->core);
}

static void announce(Core *core, unsigned warp, SimtlabWarpState state)
{
    Policies *policies = core->policies;
    SimtlabWarpState before = policies->warps[warp].state;
    policies->warps[warp].state = state;
    for (unsigned i = 0; i < policies->count; i++)
        policies->all[i].public.resident = policies->resident;
    if (state == SIMTLAB_WARP_FINISHED)
        policies->last_finish = core->now;
    set_dormant(core, policies->resident == 0);
    TELL_POLICIES(core, warp_changed, warp, before);
    l1_reconsider(core);
}

static void admit_warp(Core *core, WarpSlot *warp)
{
    Policies *policies = core->policies;
    const Warp *values = warp->warp;
    policies->warps[warp->index] = (SimtlabWarp){
        .age = warp->age,
        .block = (unsigned)(warp->home - core->blocks),
        .in_block = values->index,
        .block_warps = values->grid->block_warps,
    };
    if (policies->resident == 0)
        policies->last_finish = core->now;
    policies->by_age[policies->resident++] = warp->index;
    for (unsigned i = 0; i < policies->count; i++)
        policies->all[i].barred[warp->index] = 0;
    warp->barred = 0;
}

void policies_update_warp(Core *core, WarpSlot *warp)
{
    SimtlabWarp *seen = &core->policies->warps[warp->index];
    const Warp *values = warp->warp;
    SimtlabWarpState state = !values->live        ? SIMTLAB_WARP_FINISHED
                             : values->at_barrier ? SIMTLAB_WARP_AT_BARRIER
                                                  : SIMTLAB_WARP_RUNNING;
    if (seen->state == SIMTLAB_WARP_ABSENT)
        admit_warp(core, warp);
    seen->lanes = values->live;
    if (state != seen->state)
        announce(core, warp->index, state);
}

void policies_stop_warp(Core *core, const WarpSlot *warp)
{
    SimtlabWarp *seen = &core->policies->warps[warp->index];
    seen->lanes = 0;
    if (seen->state != SIMTLAB_WARP_FINISHED)
        announce(core, warp->index, SIMTLAB_WARP_FINISHED);
}

void policies_forget_warp(Core *core, WarpSlot *warp)
{
    Policies *policies = core->policies;
    unsigned *place = policies->by_age;
    while (*place != warp->index)
        place++;
    memmove(place, place + 1,
            (size_t)(policies->by_age + --policies->resident - place) * sizeof *place);
    announce(core, warp->index, SIMTLAB_WARP_ABSENT);
}

void policies_before_issue(Core *core, const WarpSlot *warp, const Instruction *instruction,
                           SimtlabLanes lanes)
{
    core->policies->last_issue = core->now;
    policies_rouse(core);
    TELL_POLICIES(core, issue, warp->index, &instruction->timing, lanes);
    if (core->lsu->blocked)
        core->lsu_wake = 0;
}

void policies_after_issue(Core *core, WarpSlot *warp, const Instruction *instruction,
                          SimtlabLanes lanes, const Outcome *outcome)
{
    if (instruction->timing.kind == SIMTLAB_LOADS && !is_strong(instruction))
        core->policies->last_plain_load = core->now;
    if (instruction->timing.kind == SIMTLAB_JUMPS) {
        if (instruction->timing.polls && outcome->active)
            core->policies->last_poll = core->now;
        TELL_POLICIES(core, jumped, warp->index, &instruction->timing, lanes, outcome->active);
    }
    policies_update_warp(core, warp);
}

// Timers would otherwise keep a deadlocked core awake for ever.
static bool is_inert(const Core *core)
{
    for (unsigned i = 0; i < core->scheduler_count; i++)
        if (core->schedulers[i].ready || core->schedulers[i].in_state[STALL_THROTTLE])
            return false;
    return !core->requests.in_use && !core->wheel.events.in_use && !core->lsu->deferred &&
           lsu_is_empty(core->lsu);
}

void policies_tick(Core *core)
{
    Policies *policies = core->policies;
    for (Policy *policy = policies->all; policy < policies->all + policies->count; policy++)
        if (policy->timer <= core->now) {
            policy->timer = NEVER;
            if (policy->mechanism->core.timer)
                policy->mechanism->core.timer(policy->state);
            l1_reconsider(core);
        }
    if (policies->next_audit <= core->now)
        audit_throttles(core);
    set_dormant(core, is_inert(core));
}

uint32_t simtlab_register(const SimtlabCore *core, unsigned warp, unsigned reg, unsigned lane)
{
    const Warp *values = warp_values(warp_slot(((const Policy *)core)->core, warp)->warp);
    return reg < SIMTLAB_PREDICATES ? values->predicates[reg] >> lane & 1
                                    : register_row(values, reg - SIMTLAB_PREDICATES)[lane];
}

const SimtlabInstruction *simtlab_next_instruction(const SimtlabCore *core, unsigned warp)
{
    const WarpSlot *slot = warp_slot(((const Policy *)core)->core, warp);
    return slot->groups ? &slot->scheduler->groups[simtlab_first(slot->groups)].instruction->timing
                        : NULL;
}

unsigned simtlab_usable_ways(const SimtlabCore *core)
{
    return cache_shape(((const Policy *)core)->core->lsu->l1).usable_ways;
}

SimtlabActivity simtlab_activity(const SimtlabCore *view)
{
    const Core *core = ((const Policy *)view)->core;
    const Crossbar *crossbar = core->chip->crossbar;
    CacheShape l1 = cache_shape(core->lsu->l1);
    SimtlabActivity activity = {
        .lsu_blocked = core->lsu->blocked != NOT_BLOCKED,
        .pending = l1.pending,
        .most_pending = l1.most_pending,
        .requests = (unsigned)core->requests.in_use,
        .most_requests = crossbar->credits,
        .port_full = port_has_room(core->port) > core->now * core->chip->periods.core,
    };
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        const Scheduler *scheduler = &core->schedulers[i];
        activity.ready += count_bits(scheduler->ready);
        activity.ready_for_memory +=
            count_bits(scheduler->in_state[GROUP_READY + SIMTLAB_UNIT_MEMORY]);
        activity.on_memory += count_bits(scheduler->in_state[STALL_MEMORY]);
        activity.at_barrier += count_bits(scheduler->in_state[STALL_BARRIER]);
        activity.throttled += count_bits(scheduler->in_state[STALL_THROTTLE]);
        activity.otherwise += count_bits(~scheduler->in_state[GROUP_EMPTY]);
    }
    activity.otherwise -=
        activity.ready + activity.on_memory + activity.at_barrier + activity.throttled;
    return activity;
}
