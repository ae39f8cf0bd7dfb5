// The schedulers: in each slot, one chooses a group to issue, or finds why none can.
#include "core/seams/policies.h"

SIMTLAB_NUMBER(scheduler_count, "core.schedulers", "4", 1, 16, "schedulers",
               "In a core; each has its own warps and registers");
SIMTLAB_POWER_OF_TWO(interval, "issue.interval", "1", 1, 64, "core cycles",
                     "Between one scheduler's issue slots");
SIMTLAB_NUMBER(issue_width, "issue.width", "1", 1, 2, "instructions",
               "That one warp can issue in a slot, if they are independent");
SIMTLAB_NUMBER(branch_latency, "core.branch_latency", "10", 1, 10000, "core cycles",
               "From issuing a jump to issuing its target");
SIMTLAB_POWER_OF_TWO(
    patience, "issue.patience", "16384", 1, (uint64_t)1 << 62, "core cycles",
    "A warp that stays ready for this long goes next, so that spinning warps cannot starve it");
SIMTLAB_POLICY(picker, "warp.scheduler", "gto", "warp.scheduler", "Which ready warp issues");
SIMTLAB_POLICY(dependencies, "issue.dependencies", "scoreboard", "issue.dependencies",
               "How an instruction is kept waiting for its operands");
SIMTLAB_POLICY(divergence, "divergence.model", "barriers", "divergence.model",
               "How a warp's lanes part and meet again");

SIMTLAB_COUNTER(choices, "issue.choices", "warps",
                "Summed over issues, that the scheduler had to choose among");

SIMTLAB_COUNTER(pairs, "issue.paired", "instructions",
                "Issued second in a slot, under issue.width");

static uint64_t warps_per_scheduler(const Config *config)
{
    return divide_up(simtlab_setting(config, "core.threads") / warp_width(config),
                     simtlab_number(config, &scheduler_count));
}

static const char *warps_fit_slots(const Config *config)
{
    return warps_per_scheduler(config) <= SIMTLAB_MAX_SLOTS
               ? NULL
               : "a scheduler holds 64 warps, so core.threads must be at most 64 x warp.width x "
                 "core.schedulers";
}
SIMTLAB_RULE(warps_fit_slots);

void *create_in_scheduler(const Core *core, const SimtlabParameter *seam, SimtlabSite site)
{
    const SimtlabMechanism *mechanism = config_mechanism(site.config, seam);
    policies_describe(core, mechanism, &site);
    return mechanism_create(mechanism, &site);
}

static void create_scheduler(Core *core, Scheduler *scheduler, unsigned warps)
{
    const Config *config = core->chip->config;
    Arena *arena = core->chip->arena;
    scheduler->core = core;
    scheduler->registers = regfile_create(core->chip, warps);
    scheduler->warp_count = warps;
    scheduler->warps = NEW_ARRAY(arena, WarpSlot, warps);
    for (unsigned i = 0; i < warps; i++) {
        scheduler->warps[i] = (WarpSlot){.scheduler = scheduler,
                                         .number = i,
                                         .index = i * core->scheduler_count + scheduler->number};
        if (core->checks)
            scheduler->warps[i].unready = NEW_ARRAY(arena, SimtlabLanes, SIMTLAB_REGISTERS);
    }
    groups_create(scheduler);

    SimtlabSite site = {config,         arena,
                        core->counts,   .groups = &scheduler->public,
                        .warps = warps, .scheduler = scheduler->number};
    scheduler->picker = &config_mechanism(config, &picker)->scheduler;
    scheduler->picker_state = create_in_scheduler(core, &picker, site);
    scheduler->dependencies = &config_mechanism(config, &dependencies)->dependencies;
    scheduler->dependency_state = create_in_scheduler(core, &dependencies, site);
    scheduler->divergence = &config_mechanism(config, &divergence)->divergence;
    scheduler->divergence_state = create_in_scheduler(core, &divergence, site);
    operands_create(scheduler, site);
}

void schedulers_create(Core *core)
{
    const Config *config = core->chip->config;
    core->scheduler_count = (unsigned)simtlab_number(config, &scheduler_count);
    core->slot_shift = simtlab_first(simtlab_number(config, &interval));
    core->branch_latency = (unsigned)simtlab_number(config, &branch_latency);
    core->issue_width = (unsigned)simtlab_number(config, &issue_width);
    core->patience = simtlab_number(config, &patience);
    core->schedulers = NEW_ARRAY(core->chip->arena, Scheduler, core->scheduler_count);
    unsigned warps = (unsigned)warps_per_scheduler(config);
    policies_create(core, warps * core->scheduler_count);
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        core->schedulers[i].number = i;
        core->schedulers[i].next = &core->schedulers[(i + 1) % core->scheduler_count];
        create_scheduler(core, &core->schedulers[i], warps);
    }
}

// The groups that are ready for the load/store unit, if it has no room for this scheduler's.
static SimtlabSlots lacking_lsu(Scheduler *scheduler)
{
    const Core *core = scheduler->core;
    SimtlabSlots wanting = scheduler->in_state[GROUP_READY + SIMTLAB_UNIT_MEMORY];
    if (!wanting || scheduler->address_free <= core->now + core->address_backlog)
        return core->lsu_full ? wanting : 0;
    scheduler->wake = smaller(scheduler->wake, scheduler->address_free - core->address_backlog);
    return wanting;
}

static void issue_second(Group *group, const Instruction *first)
{
    Scheduler *scheduler = group->scheduler;
    if (scheduler->hungry & simtlab_bit(group->slot)) // fetch is as wide as issue
        fetch(scheduler);
    SimtlabSlots able = scheduler->ready & ~lacking_lsu(scheduler) & ~lacking_units(scheduler);
    if (!(able & simtlab_bit(group->slot)) || group->instruction != first + 1 ||
        regfile_collector_free(scheduler->registers) > scheduler->core->now ||
        (first->timing.unit == SIMTLAB_UNIT_MEMORY && first[1].timing.unit == SIMTLAB_UNIT_MEMORY))
        return;
    simtlab_count(scheduler->core->counts, &pairs, 1);
    issue_group(group);
}

static void stall_on(Scheduler *scheduler, Stall stall, SimtlabSlots groups)
{
    const Group *group = &scheduler->groups[simtlab_first(groups)];
    if (charge_slots(scheduler, stall, profile_of(group->kernel, group->instruction)) &&
        scheduler->core->sink->profiles && (stall == STALL_MEMORY || stall == STALL_SHARED))
        scheduler->awaited = awaited_by(group);
}

// A model that hears of barriers offers no lanes that wait at one.
static bool stall_at_barrier(Scheduler *scheduler)
{
    for (unsigned i = 0; scheduler->divergence->released && i < scheduler->warp_count; i++) {
        const WarpSlot *warp = &scheduler->warps[i];
        if (!warp->warp || !warp->warp->at_barrier)
            continue;
        const Instruction *barrier = warp->warp->waits_at[simtlab_first(warp->warp->barrier_lanes)];
        charge_slots(scheduler, STALL_BARRIER, profile_of(warp->home->kernel, barrier + 1));
        return true;
    }
    return false;
}

// With no group ready, the slot goes to the reason that holds the most of them.
static void stall_waiting(Scheduler *scheduler)
{
    Stall commonest = STALL_FETCH;
    unsigned most = 0;
    for (SimtlabSlots rest = ~scheduler->in_state[GROUP_EMPTY]; rest;) {
        Stall stall = scheduler->groups[simtlab_first(rest)].state;
        unsigned count = count_bits(scheduler->in_state[stall]);
        if (count > most || (count == most && stall > commonest)) {
            commonest = stall;
            most = count;
        }
        rest &= ~scheduler->in_state[stall];
    }
    if (most)
        stall_on(scheduler, commonest, scheduler->in_state[commonest]);
    else if (!stall_at_barrier(scheduler))
        charge_slots(scheduler, scheduler->resident_warps ? STALL_DRAIN : STALL_IDLE, NULL);
}

// The scheduler is awake for each audit while any group is ready.
static void find_starving(Scheduler *scheduler)
{
    const Core *core = scheduler->core;
    if (core->now >= scheduler->next_audit) {
        scheduler->starving = scheduler->passed_over;
        scheduler->passed_over = scheduler->ready;
        scheduler->next_audit = (core->now | (core->patience - 1)) + 1;
    }
    scheduler->wake = scheduler->next_audit;
}

void issue_or_stall(Scheduler *scheduler)
{
    Core *core = scheduler->core;
    scheduler->wake = NEVER;
    if (scheduler->replays) {
        charge_slots(scheduler, STALL_REPLAY, scheduler->replayed);
        scheduler->replays--;
        scheduler->wake = 0;
        core->last_activity = core->now;
        return;
    }
    if (!scheduler->ready) {
        if (scheduler->divergence->idle)
            scheduler->divergence->idle(scheduler->divergence_state);
        if (scheduler->stages)
            operands_admit(scheduler, ~(SimtlabSlots)0);
        stall_waiting(scheduler);
        return;
    }
    find_starving(scheduler);
    const SimtlabSchedulerHooks *hooks = scheduler->picker;
    SimtlabSlots admitted = hooks->admit ? hooks->admit(scheduler->picker_state) : ~(SimtlabSlots)0;
    if (scheduler->stages)
        operands_admit(scheduler, admitted);
    if (!(scheduler->ready & (admitted | scheduler->starving))) {
        stall_on(scheduler, STALL_THROTTLE, scheduler->ready);
        return;
    }
    if (regfile_collector_free(scheduler->registers) > core->now) {
        stall_on(scheduler, STALL_COLLECTOR, scheduler->ready);
        scheduler->wake = smaller(scheduler->wake, regfile_collector_free(scheduler->registers));
        return;
    }

    SimtlabSlots queued = lacking_lsu(scheduler) & admitted;
    SimtlabSlots candidates = scheduler->ready & admitted & ~queued & ~lacking_units(scheduler);
    if (scheduler->starving)
        candidates = scheduler->starving; // it queues for its unit, rather than lose it again
    if (!candidates) {
        stall_on(scheduler, queued ? STALL_LSU : STALL_UNIT,
                 queued ? queued : scheduler->ready & admitted);
        return;
    }
    if (core->policies && core->policies->ranks && candidates & (candidates - 1))
        candidates = preferred_groups(scheduler, candidates);
    if (scheduler->divergence->prefer)
        candidates = scheduler->divergence->prefer(scheduler->divergence_state, candidates);
    unsigned slot = hooks->pick(scheduler->picker_state, candidates);
    if (slot >= SIMTLAB_MAX_SLOTS || !(candidates & simtlab_bit(slot)))
        panic("warp.scheduler picked slot %u, which is not ready", slot);
    simtlab_count(core->counts, &choices,
                  hooks->admit ? count_bits(admitted) : scheduler->resident_warps);
    scheduler->passed_over &= ~simtlab_bit(slot);
    scheduler->starving &= ~simtlab_bit(slot);
    Group *group = &scheduler->groups[slot];
    const Instruction *first = group->instruction;
    use_slot(scheduler);
    if (issue_group(group) && core->issue_width > 1)
        issue_second(group, first);
    scheduler->wake = 0;
    core->follow_up = core->now + simtlab_bit(core->slot_shift);
}
