// Making a machine, and what is done to it between windows.
#include <string.h>

#include "core/lending.h"
#include "core/measures/probe.h"
#include "core/shares.h"
#include "gpu/shards.h"
#include "memory/cpu/cpus.h"

SIMTLAB_NUMBER(core_count, "core.count", "80", 1, 4096, "cores", "Streaming multiprocessors");
SIMTLAB_SWITCH(step, "sim.step", "false",
               "Visit every component on every cycle, as a check on sleeping; changes no result");
SIMTLAB_SWITCH(flushes, "launch.flush", "false",
               "A kernel that finds the GPU idle starts with empty caches, as under a profiler");
SIMTLAB_COUNTER(slots, "issue.slots", "slots",
                "Chances that all schedulers had to issue; issue.used plus every stall.*");

// The slots that there were are counted apart from the cores' accounts of how they were spent.
static uint64_t slots_unaccounted(const Machine *machine)
{
    return machine->chip->counts[slots.index] - slots_accounted(machine->chip->counts);
}

static Shard *create_shard(const Machine *machine, const Chip *model, unsigned number)
{
    Arena *arena = number ? arena_make_busy(arena_create_in(model->arena)) : model->arena;
    Shard *shard = NEW(arena, Shard);
    shard->chip = *model;
    shard->chip.arena = arena;
    shard->chip.effects += number;
    shard->chip.outbox = &shard->outbox;
    if (number)
        shard->chip.counts = NEW_ARRAY(arena, uint64_t, SIMTLAB_MAX_COUNTERS);
    shard->outbox.arena = arena;
    shard->outbox.shard = number;
    shard->outbox.shards = machine->shard_count;
    uint64_t parts = divide_up(machine->part_count, machine->shard_count);
    shard->alarms = NEW_ARRAY(arena, Time, parts);
    for (unsigned i = 0; i < parts; i++)
        shard->alarms[i] = NEVER;
    return shard;
}

static void create_parts(Machine *machine, const SimtlabSink *sink)
{
    Chip *chip = machine->chip;
    for (unsigned i = 0; i < chip->core_count; i++) {
        machine->cores[i] = core_create(&shard_of(machine, i)->chip, i, sink, alarm_of(machine, i));
        core_resume(machine->cores[i], NEVER, 0);
    }
    for (unsigned i = 0, part = chip->core_count; i < machine->partition_count; i++, part++)
        machine->partitions[i] =
            partition_create(&shard_of(machine, part)->chip, i, alarm_of(machine, part));
    machine->bridge_alarm = NEVER;
    port_open(chip->crossbar->bridge, chip->outbox, chip->counts, &machine->bridge_alarm);
}

Machine *machine_create(const MachinePlace *place)
{
    const Config *config = place->config;
    Arena *arena = arena_make_busy(arena_create());
    Machine *machine = NEW(arena, Machine);
    Chip model = {
        .arena = arena,
        .config = config,
        .counts = place->counts,
        .crossbar = crossbar_create(arena, config, place->mapper, place->counts),
        .effects = place->effects->shards,
        .periods = clock_periods(config),
        .core_count = (unsigned)simtlab_number(config, &core_count),
        .steps_every_cycle = simtlab_number(config, &step),
        .gpu = place->gpu,
        .probe = place->probe,
        .pressure = NEW(arena, Pressure),
    };
    machine->partition_count = model.crossbar->partitions;
    machine->part_count = model.core_count + machine->partition_count;
    machine->cores = simtlab_allocate(arena, model.core_count, sizeof(void *));
    machine->partitions = simtlab_allocate(arena, machine->partition_count, sizeof(void *));
    dispatcher_init(&machine->dispatcher, &model, machine->cores, place->clocks);
    machine->shard_count = (unsigned)larger(place->effects->shard_count, 1);
    machine->shards = simtlab_allocate(arena, machine->shard_count, sizeof(void *));
    for (unsigned i = 0; i < machine->shard_count; i++)
        machine->shards[i] = create_shard(machine, &model, i);
    machine->chip = &machine->shards[0]->chip;
    create_parts(machine, place->sink);
    Cpus *cpus = cpus_create(machine->chip, machine->partitions, place->memory);
    for (unsigned i = 0; i < machine->shard_count; i++)
        machine->shards[i]->chip.cpus = cpus;
    machine->reviews = reviews_plan(machine->chip);
    machine->link = place->link;
    machine->issued = counter_named("issue.used");
    machine->slots_miscounted = slots_unaccounted(machine); // by a machine that failed
    machine_retime(machine);
    return machine;
}

void machine_destroy(Machine *machine)
{
    if (!machine)
        return;
    machine_gather(machine);
    for (unsigned i = 0; i < machine->shard_count; i++)
        if (machine->shards[i]->chip.probed)
            probe_release(machine->chip->probe, machine->counted_until);
    if (machine->chip->cpus)
        cpus_close(machine->chip->cpus);
    arena_destroy(machine->chip->arena);
}

void machine_gather(Machine *machine)
{
    unsigned counters = registry()->counter_count;
    for (unsigned shard = 1; shard < machine->shard_count; shard++) {
        uint64_t *counts = machine->shards[shard]->chip.counts;
        for (unsigned i = 0; i < counters; i++)
            machine->chip->counts[i] += counts[i];
        memset(counts, 0, counters * sizeof *counts);
    }
}

void machine_retime(Machine *machine)
{
    Chip *chip = machine->chip;
    const Clocks *clocks = machine->dispatcher.clocks;
    for (unsigned i = 0; i < machine->shard_count; i++)
        machine->shards[i]->chip.periods = clocks->periods;
    crossbar_set_periods(chip->crossbar, chip->config, &chip->periods);
    Time now = clocks_spell(clocks)->first_cycle * chip->periods.core;
    for (unsigned i = 0; i < machine->partition_count; i++)
        partition_retime(machine->partitions[i], now);
    if (chip->cpus)
        cpus_retime(chip->cpus, clocks->speeds.core, now);
}

static void settle(Machine *machine, uint64_t now, const Kernel *ended)
{
    const Chip *chip = machine->chip;
    for (unsigned i = 0; i < machine->partition_count; i++)
        partition_settle(machine->partitions[i], now * chip->periods.core);
    for (unsigned i = 0; i < chip->core_count; i++)
        core_settle(machine->cores[i], now, ended);
    if (chip->cpus)
        cpus_settle(chip->cpus, now * chip->periods.core);
    uint64_t interval = simtlab_setting(chip->config, "issue.interval");
    uint64_t each = divide_up(now, interval) - divide_up(machine->counted_until, interval);
    simtlab_count(chip->counts, &slots,
                  each * chip->core_count * simtlab_setting(chip->config, "core.schedulers"));
    machine->counted_until = now;
    machine_gather(machine);
}

void machine_settle(Machine *machine, uint64_t now)
{
    if (machine->kernels.count)
        settle(machine, now, NULL);
}

static void flush(const Machine *machine)
{
    for (unsigned i = 0; i < machine->chip->core_count; i++) {
        core_flush(machine->cores[i]);
        machine->dispatcher.loaded[i] = 0;
    }
    for (unsigned i = 0; i < machine->partition_count; i++)
        partition_flush(machine->partitions[i]);
}

static void set_cpus_running(const Machine *machine, bool is_running, uint64_t now)
{
    if (machine->chip->cpus)
        cpus_set_running(machine->chip->cpus, is_running, now * machine->chip->periods.core);
}

void machine_add(Machine *machine, Kernel *kernel, const Occupancy *occupancy, uint64_t now,
                 uint64_t first_dispatch)
{
    if (!machine->kernels.count && simtlab_number(machine->chip->config, &flushes))
        flush(machine);
    if (machine->kernels.count)
        settle(machine, now, NULL);
    else
        for (unsigned i = 0; i < machine->chip->core_count; i++)
            core_resume(machine->cores[i], now, first_dispatch);
    machine->counted_until = now;
    set_cpus_running(machine, true, now);
    PUSH(machine->chip->arena, machine->kernels, kernel);
    shares_open(kernel, machine->shard_count);
    dispatcher_add(&machine->dispatcher, kernel, occupancy, first_dispatch);
}

bool machine_remove(Machine *machine, Kernel *kernel, uint64_t now)
{
    settle(machine, now, kernel);
    shares_close(kernel, machine->shard_count);
    Kernel **place = machine->kernels.items;
    while (*place != kernel)
        place++;
    *place = machine->kernels.items[--machine->kernels.count];
    set_cpus_running(machine, machine->kernels.count > 0, now);
    // A scheduler may not yet have noticed that its last warp has gone.
    if (machine->kernels.count == 0)
        for (unsigned i = 0; i < machine->chip->core_count; i++)
            core_resume(machine->cores[i], NEVER, 0);
    return slots_unaccounted(machine) == machine->slots_miscounted;
}

void machine_note_copy(Machine *machine, uint64_t address, uint64_t size)
{
    partitions_note_copy(machine->chip, machine->partitions, address, size);
}

void machine_note_free(Machine *machine, uint64_t address, uint64_t size)
{
    crossbar_note_free(machine->chip->crossbar, address, size);
}

void machine_warm(Machine *machine, UntimedAccess touch, bool with_l1)
{
    if (with_l1 && !touch.writes)
        core_warm(machine->cores[touch.core], touch);
    partitions_warm(machine->chip, machine->partitions, touch);
}

void machine_retry_faults(Machine *machine, uint64_t now)
{
    for (unsigned i = 0; i < machine->chip->core_count; i++)
        core_retry_fault(machine->cores[i], now);
}

static bool cores_are_at_rest(const Machine *machine)
{
    for (unsigned i = 0; i < machine->chip->core_count; i++)
        if (*alarm_of(machine, i) != NEVER || core_awaits_replies(machine->cores[i]))
            return false;
    return machine->dispatcher.alarm == NEVER;
}

uint64_t machine_review(Machine *machine, uint64_t now, bool has_timers)
{
    Reviews *reviews = &machine->reviews;
    if (!reviews->period || !machine->kernels.count)
        return NEVER;
    if (now % reviews->period == 0 && now != reviews->last) {
        reviews->last = now;
        for (unsigned i = 0; i < machine->partition_count; i++)
            partition_settle(machine->partitions[i], now * machine->chip->periods.core);
        machine_gather(machine);
        review_pressure(reviews, machine->chip);
        bool has_issued = machine_instructions(machine) != reviews->instructions;
        reviews->instructions = machine_instructions(machine);
        set_cpus_running(machine, has_issued || has_timers || !cores_are_at_rest(machine), now);
    }
    return round_up(now + 1, reviews->period);
}

const Error *machine_problem(const Machine *machine)
{
    return machine->chip->cpus ? cpus_problem(machine->chip->cpus) : NULL;
}

static bool memory_is_quiet(const Machine *machine, uint64_t *last_activity)
{
    const Chip *chip = machine->chip;
    for (const Hub *hub = chip->crossbar->hubs; hub; hub = hub->next)
        if (hub->is_quiet && !hub->is_quiet(hub))
            return false;
    for (unsigned i = 0; i < machine->partition_count; i++) {
        if (*alarm_of(machine, chip->core_count + i) != NEVER)
            return false;
        *last_activity = larger(*last_activity, partition_last_activity(machine->partitions[i]) /
                                                    chip->periods.core);
    }
    return true;
}

// Memory that CPUs share is never quiet, so then it is enough that every core has had its replies.
bool machine_is_quiet(const Machine *machine, uint64_t *last_activity)
{
    const Chip *chip = machine->chip;
    if (!chip->cpus && !memory_is_quiet(machine, last_activity))
        return false;
    for (unsigned i = 0; i < chip->core_count; i++) {
        if (!core_is_empty(machine->cores[i]))
            return false;
        *last_activity = larger(*last_activity, core_last_activity(machine->cores[i]));
    }
    return true;
}

bool machine_blocks_settled(const Machine *machine)
{
    return dispatcher_is_settled(&machine->dispatcher);
}

PartLoad *machine_loads(const Machine *machine, Arena *arena, const PartLoad *since)
{
    unsigned cores = machine->chip->core_count;
    PartLoad *loads = NEW_ARRAY(arena, PartLoad, cores + machine->partition_count);
    for (unsigned i = 0; i < cores + machine->partition_count; i++) {
        loads[i] = i < cores ? core_load(machine->cores[i])
                             : partition_load(machine->partitions[i - cores]);
        loads[i].work -= since ? since[i].work : 0;
        loads[i].bulk -= since ? since[i].bulk : 0;
    }
    return loads;
}

Dispatcher *machine_dispatcher(Machine *machine)
{
    return &machine->dispatcher;
}

uint64_t machine_instructions(const Machine *machine)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < machine->shard_count; i++)
        sum += machine->shards[i]->chip.counts[machine->issued->index];
    return sum;
}
