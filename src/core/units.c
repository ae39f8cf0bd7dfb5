// The arithmetic units. Each is pipelined, and takes a warp in as many cycles as its width needs.
#include "core/seams/operands.h"
#include "exec/gcn/gcn.h"

typedef struct {
    const SimtlabParameter *count, *lanes, *latency;
} UnitSettings;

#define UNIT_SETTINGS(name, title, count, fewest, lanes, latency, note)                \
    SIMTLAB_NUMBER(name##_count, #name ".units", count, fewest, 16, "units",           \
                   title " units in a core, at most one for each scheduler" note);     \
    SIMTLAB_NUMBER(name##_lanes, #name ".lanes", lanes, 1, SIMTLAB_MAX_LANES, "lanes", \
                   "Width of each");                                                   \
    SIMTLAB_NUMBER(name##_latency, #name ".latency", latency, 1, 10000, "core cycles", \
                   "From issuing an instruction to issuing one that depends on it");   \
    static const UnitSettings name##_settings = {&name##_count, &name##_lanes, &name##_latency}

UNIT_SETTINGS(int, "Integer", "4", 0, "16", "4", "; with none, the float units do their work");
UNIT_SETTINGS(float, "Single-precision", "4", 1, "16", "4", "");
UNIT_SETTINGS(double, "Double-precision", "4", 1, "8", "8", "");
UNIT_SETTINGS(uniform, "Uniform", "0", 0, "16", "4",
              "; the compiler gives them integer work that is the same for a whole warp");
UNIT_SETTINGS(sfu, "Special-function", "4", 1, "4", "21", "");
SIMTLAB_NUMBER(multiply_passes, "int.multiply_passes", "1", 1, 64, "passes",
               "That a 32-bit multiplication makes through its unit");
SIMTLAB_NUMBER(simd_width, "simd.width", "0", 0, SIMTLAB_MAX_LANES, "lanes",
               "Of each integer and float unit, and the most for double-precision and "
               "special-function units; 0 leaves each its own");
SIMTLAB_SWITCH(
    unified, "simd.unified", "false",
    "The float units do all vector arithmetic, each kind at the rate that its own lanes give");
SIMTLAB_POLICY(lane_model, "core.lanes", "spatial", "core.lanes",
               "How a warp's threads are spread over a unit's lanes and over time");

SIMTLAB_NUMBER(scalar_count, "scalar.units", "4", 1, 16, "units",
               "Scalar units in a core, at most one for each scheduler, under any scalar.model");
SIMTLAB_NUMBER(scalar_interval, "scalar.interval", "1", 1, 64, "core cycles",
               "For which each pass of an instruction holds one");
SIMTLAB_NUMBER(scalar_latency, "scalar.latency", "0", 0, 10000, "core cycles",
               "Of a scalar unit; 0 gives each instruction that of its vector unit");

SIMTLAB_COUNTER(scalar_instructions, "scalar.instructions", "instructions",
                "Executed once for all their lanes");

#define OPERATIONS(name, help) \
    SIMTLAB_COUNTER(name##_operations, #name ".operations", "lanes", help)
OPERATIONS(int, "Active in integer instructions, once for each step");
OPERATIONS(float, "The same for single and half precision");
OPERATIONS(double, "The same for double precision");
SIMTLAB_COUNTER(uniform_instructions, "uniform.instructions", "instructions", "On uniform units");
OPERATIONS(sfu, "The same for special functions");
OPERATIONS(lsu, "The same for loads, stores, atomics and shuffles");

static const SimtlabCounter *const UNIT_OPERATIONS[SIMTLAB_UNITS] = {
    [SIMTLAB_UNIT_INT] = &int_operations,       [SIMTLAB_UNIT_FLOAT] = &float_operations,
    [SIMTLAB_UNIT_DOUBLE] = &double_operations, [SIMTLAB_UNIT_SFU] = &sfu_operations,
    [SIMTLAB_UNIT_MEMORY] = &lsu_operations,
};

// A scheduler feeds one unit of each kind, so any more would never be used.
static Unit *create_units(const Core *core, const SimtlabParameter *wanted, Unit model)
{
    model.peers =
        (unsigned)smaller(simtlab_number(core->chip->config, wanted), core->scheduler_count);
    model.shared = model.peers < core->scheduler_count;
    Unit *units = model.peers ? NEW_ARRAY(core->chip->arena, Unit, model.peers) : NULL;
    for (unsigned i = 0; i < model.peers; i++) {
        units[i] = model;
        units[i].sharers = (unsigned)divide_up(core->scheduler_count - i, model.peers);
    }
    return units;
}

static unsigned width_of(const Config *config, SimtlabUnit kind, const UnitSettings *settings)
{
    uint64_t own = simtlab_number(config, settings->lanes);
    uint64_t width = simtlab_number(config, &simd_width);
    return (unsigned)(!width ? own : kind <= SIMTLAB_UNIT_FLOAT ? width : smaller(own, width));
}

static void create_kind(Core *core, SimtlabUnit kind, const UnitSettings *settings)
{
    const Config *config = core->chip->config;
    SimtlabSite site = {config, core->chip->arena, core->counts,
                        .lanes = width_of(config, kind, settings)};
    core->unit_passes[kind] = 1;
    if (simtlab_number(config, &unified) && kind != SIMTLAB_UNIT_FLOAT &&
        kind != SIMTLAB_UNIT_UNIFORM) {
        core->unit_passes[kind] =
            (uint8_t)divide_up(width_of(config, SIMTLAB_UNIT_FLOAT, &float_settings), site.lanes);
        for (unsigned i = 0; i < core->scheduler_count; i++)
            core->schedulers[i].units[kind] = core->schedulers[i].units[SIMTLAB_UNIT_FLOAT];
        return;
    }
    Unit model = {
        .interval = (unsigned)divide_up(simtlab_setting(config, "warp.width"), site.lanes),
        .latency = (unsigned)simtlab_number(config, settings->latency),
    };
    model.surplus_lanes = site.lanes - (unsigned)smaller(site.lanes, warp_width(config));
    Unit *units = create_units(core, settings->count, model);
    unsigned count = units ? units->peers : 0;
    for (unsigned i = 0; i < count; i++)
        units[i].lane_state = create_in_scheduler(core, &lane_model, site);
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        Unit **own = core->schedulers[i].units;
        own[kind] = count ? &units[i % count] : own[SIMTLAB_UNIT_FLOAT];
    }
}

void units_create(Core *core)
{
    const Config *config = core->chip->config;
    create_kind(core, SIMTLAB_UNIT_FLOAT, &float_settings);
    create_kind(core, SIMTLAB_UNIT_INT, &int_settings);
    create_kind(core, SIMTLAB_UNIT_DOUBLE, &double_settings);
    create_kind(core, SIMTLAB_UNIT_UNIFORM, &uniform_settings);
    create_kind(core, SIMTLAB_UNIT_SFU, &sfu_settings);
    core->warp_width = warp_width(config);
    core->multiply_passes = (unsigned)simtlab_number(config, &multiply_passes);

    const SimtlabLaneHooks *hooks = &config_mechanism(config, &lane_model)->lanes;
    Unit *scalars =
        create_units(core, &scalar_count,
                     (Unit){.interval = (unsigned)simtlab_number(config, &scalar_interval),
                            .latency = (unsigned)simtlab_number(config, &scalar_latency)});
    for (unsigned i = 0; scalars && i < core->scheduler_count; i++) {
        core->schedulers[i].lanes = hooks->occupy ? hooks : NULL;
        core->schedulers[i].scalar_unit = &scalars[i % scalars->peers];
    }
}

void choose_unit(const Group *group)
{
    Scheduler *scheduler = group->scheduler;
    const SimtlabInstruction *next = &group->instruction->timing;
    if (scheduler->lanes)
        return;
    bool scalar = false;
    if (group->part_count == 1 && next->unit <= SIMTLAB_UNIT_SFU)
        EACH_STAGE_WITH (is_scalar, scheduler)
            scalar |= stage->hooks->is_scalar(stage->state, group->parts[0], next);
    if (scalar != (scheduler->scalar_groups >> group->slot & 1)) {
        scheduler->scalar_groups ^= simtlab_bit(group->slot);
        scheduler->wake = 0;
    }
}

// The number of a group's first warp, among all that use a unit.
static unsigned user_of(const Unit *unit, const Group *group)
{
    return group->parts[0].warp * unit->sharers + group->scheduler->number / unit->peers;
}

static SimtlabSlots waiting_until(Scheduler *scheduler, SimtlabSlots wanting, uint64_t free)
{
    if (free <= scheduler->core->now)
        return 0;
    scheduler->wake = smaller(scheduler->wake, free);
    return wanting;
}

static inline uint64_t unit_free(const Scheduler *scheduler, unsigned slot, unsigned kind)
{
    const Unit *unit = scheduler->scalar_groups & simtlab_bit(slot) ? scheduler->scalar_unit
                                                                    : scheduler->units[kind];
    return scheduler->lanes && kind <= SIMTLAB_UNIT_SFU
               ? scheduler->lanes->free_at(unit->lane_state,
                                           user_of(unit, &scheduler->groups[slot]))
               : unit->free;
}

uint64_t unit_free_for(const Group *group)
{
    return unit_free(group->scheduler, group->slot, group->instruction->timing.unit);
}

// Groups that want one kind of unit may still wait for different things.
__attribute__((noinline)) static SimtlabSlots lacking_one_by_one(Scheduler *scheduler)
{
    SimtlabSlots lacking = 0;
    for (unsigned kind = 0; kind < SIMTLAB_UNIT_MEMORY; kind++)
        EACH_BIT (slot, scheduler->in_state[GROUP_READY + kind])
            lacking |=
                waiting_until(scheduler, simtlab_bit(slot), unit_free(scheduler, slot, kind));
    return lacking;
}

SimtlabSlots lacking_units(Scheduler *scheduler)
{
    if (scheduler->lanes || scheduler->scalar_groups)
        return lacking_one_by_one(scheduler);
    SimtlabSlots lacking = 0;
    for (unsigned kind = 0; kind < SIMTLAB_UNIT_MEMORY; kind++) {
        SimtlabSlots wanting = scheduler->in_state[GROUP_READY + kind];
        if (wanting)
            lacking |= waiting_until(scheduler, wanting, scheduler->units[kind]->free);
    }
    return lacking;
}

// Whoever takes something that schedulers share has the last choice in the next cycle.
static void go_last(const Scheduler *scheduler)
{
    scheduler->core->first_scheduler = (scheduler->number + 1) % scheduler->core->scheduler_count;
}

// In some cycles it takes a second instruction.
static uint64_t share_out_lanes(const Core *core, Unit *unit, unsigned passes)
{
    uint64_t lanes = core->warp_width + unit->surplus_lanes;
    unit->lanes_taken =
        larger(unit->lanes_taken, core->now * lanes) + (uint64_t)passes * core->warp_width;
    return unit->lanes_taken / lanes;
}

static unsigned occupy(const Scheduler *scheduler, Unit *unit, unsigned passes, unsigned latency)
{
    uint64_t now = scheduler->core->now;
    unsigned queued = (unsigned)(larger(unit->free, now) - now);
    if (unit->shared)
        go_last(scheduler);
    unit->free = unit->surplus_lanes ? share_out_lanes(scheduler->core, unit, passes)
                                     : now + queued + (uint64_t)passes * unit->interval;
    return queued + latency + (passes - 1) * unit->interval;
}

// GCN's scalar instructions, and vector ones with no lane on, take one lane's time.
static SimtlabLanes working_lanes(const Group *group)
{
    if (!group->instruction->gcn)
        return group->lanes;
    SimtlabLanes exec = gcn_exec_mask(group->scheduler->warps[group->parts[0].warp].warp);
    return exec && is_guarded(group->instruction) ? exec : 1;
}

// For an instruction that is scalar, or whose unit's lanes have a mechanism.
__attribute__((noinline)) static unsigned occupy_in_part(const Group *group, const Unit *unit,
                                                         unsigned passes, bool scalar)
{
    const Scheduler *scheduler = group->scheduler;
    simtlab_count(scheduler->core->counts, &scalar_instructions, scalar);
    if (!scheduler->lanes) {
        Unit *single = scheduler->scalar_unit;
        return occupy(scheduler, single, passes, single->latency ? single->latency : unit->latency);
    }
    if (unit->shared)
        go_last(scheduler);
    SimtlabLaneWork work = {user_of(unit, group), working_lanes(group), scalar, passes,
                            unit->latency,        scheduler->core->now};
    unsigned latency = scheduler->lanes->occupy(unit->lane_state, &work);
    if (!latency)
        panic("core.lanes gave a result in no time");
    return latency;
}

unsigned use_unit(const Group *group, bool scalar)
{
    const Scheduler *scheduler = group->scheduler;
    const SimtlabInstruction *instruction = &group->instruction->timing;
    const Core *core = scheduler->core;
    if (UNIT_OPERATIONS[instruction->unit])
        simtlab_count(core->counts, UNIT_OPERATIONS[instruction->unit],
                      (uint64_t)(scalar ? 1 : group->threads) * instruction->steps);
    else if (instruction->unit == SIMTLAB_UNIT_UNIFORM)
        simtlab_count(core->counts, &uniform_instructions, 1);
    Unit *unit = scheduler->units[instruction->unit];
    if (instruction->unit > SIMTLAB_UNIT_SFU) {
        if (unit ? unit->shared : instruction->unit == SIMTLAB_UNIT_MEMORY)
            go_last(scheduler);
        return !unit; // any that it has keeps its own time
    }
    unsigned passes =
        instruction->steps *
        (instruction->multiplies ? core->multiply_passes : core->unit_passes[instruction->unit]);
    return instruction->delay + (scalar || scheduler->lanes
                                     ? occupy_in_part(group, unit, passes, scalar)
                                     : occupy(scheduler, unit, passes, unit->latency));
}
