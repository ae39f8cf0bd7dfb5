// Each part has an alarm, and is not visited in a window that ends before it.
#include "gpu/machine.h"

#include "core/probe.h"
#include "gpu/dispatch.h"

SIMTLAB_NUMBER(core_count, "core.count", "80", 1, 4096, "cores", "Streaming multiprocessors");
SIMTLAB_NUMBER(
    window, "sim.window", "0", 0, LONGEST_WINDOW, "core cycles",
    "For which each component runs alone, or zero for the longest legal; changes no result");
SIMTLAB_SWITCH(step, "sim.step", "false",
               "Visit every component on every cycle, as a check on sleeping; changes no result");
SIMTLAB_SWITCH(flushes, "launch.flush", "false",
               "A kernel that finds the GPU idle starts with empty caches, as under a profiler");
SIMTLAB_COUNTER(slots, "issue.slots", "slots",
                "Chances that all schedulers had to issue; issue.used plus every stall.*");

struct Machine {
    Chip chip;
    Core **cores;
    Partition **partitions;
    unsigned partition_count;
    Time *alarms; // the cores', the partitions', then the bridge's
    Dispatcher dispatcher;
    Link *link;
    unsigned kernels;
    uint64_t counted_until, slots_miscounted;
    const uint64_t *issued;
};

static uint64_t longest_window(const Config *config, const Periods *periods)
{
    uint64_t crossing =
        simtlab_setting(config, "crossbar.latency") * periods->crossbar / periods->core;
    return smaller(smaller(crossing, simtlab_setting(config, "dispatch.latency")),
                   smaller(shortest_load_latency(config), LONGEST_WINDOW));
}

static const char *window_is_legal(const Config *config)
{
    Periods periods = clock_periods(config);
    uint64_t longest = longest_window(config, &periods);
    if (longest == 0)
        return "crossbar.latency at clock.crossbar must be at least one cycle of clock.core";
    if (simtlab_number(config, &window) > longest)
        return "sim.window may not exceed dispatch.latency, crossbar.latency in core cycles, or a "
               "load's shortest latency (l1.latency, or memory.latency where that is fixed)";
    return NULL;
}
SIMTLAB_RULE(window_is_legal);

uint64_t machine_window(const Config *config, const Periods *periods)
{
    uint64_t chosen = simtlab_number(config, &window);
    return smaller(chosen ? chosen : NEVER, larger(longest_window(config, periods), 1));
}

static unsigned alarm_count(const Machine *machine)
{
    return machine->chip.core_count + machine->partition_count + 1;
}

// The slots that there were are counted apart from the cores' accounts of how they were spent.
static uint64_t slots_unaccounted(const Machine *machine)
{
    return machine->chip.counts[slots.index] - slots_accounted(machine->chip.counts);
}

Machine *machine_create(const MachinePlace *place)
{
    const Config *config = place->config;
    Arena *arena = arena_create();
    Machine *machine = NEW(arena, Machine);
    Chip *chip = &machine->chip;
    *chip = (Chip){
        .arena = arena,
        .config = config,
        .counts = place->counts,
        .crossbar = crossbar_create(arena, config, place->mapper, place->counts),
        .effects = place->effects,
        .periods = clock_periods(config),
        .core_count = (unsigned)simtlab_number(config, &core_count),
        .steps_every_cycle = simtlab_number(config, &step),
        .gpu = place->gpu,
        .probe = place->probe,
    };
    unsigned cores = chip->core_count;
    unsigned partitions = machine->partition_count = chip->crossbar->partitions;
    machine->alarms = NEW_ARRAY(arena, Time, alarm_count(machine));
    for (unsigned i = 0; i < alarm_count(machine); i++)
        machine->alarms[i] = NEVER;
    machine->cores = simtlab_allocate(arena, cores, sizeof(void *));
    machine->partitions = simtlab_allocate(arena, partitions, sizeof(void *));
    for (unsigned i = 0; i < cores; i++) {
        machine->cores[i] = core_create(chip, i, place->sink, &machine->alarms[i]);
        core_resume(machine->cores[i], NEVER, 0);
    }
    for (unsigned i = 0; i < partitions; i++)
        machine->partitions[i] = partition_create(chip, i, &machine->alarms[cores + i]);
    chip->crossbar->bridge->arriving.alarm = &machine->alarms[cores + partitions];
    dispatcher_init(&machine->dispatcher, chip, machine->cores, place->clocks);
    machine->link = place->link;
    machine->issued = &place->counts[counter_named("issue.used")->index];
    machine->slots_miscounted = slots_unaccounted(machine); // by a machine that failed
    machine_retime(machine);
    return machine;
}

void machine_destroy(Machine *machine)
{
    if (machine && machine->chip.probed)
        probe_release(machine->chip.probe, machine->counted_until);
    if (machine)
        arena_destroy(machine->chip.arena);
}

void machine_retime(Machine *machine)
{
    Chip *chip = &machine->chip;
    const Clocks *clocks = machine->dispatcher.clocks;
    chip->periods = clocks->periods;
    crossbar_set_periods(chip->crossbar, chip->config, &chip->periods);
    for (unsigned i = 0; i < machine->partition_count; i++)
        partition_retime(machine->partitions[i],
                         clocks_spell(clocks)->first_cycle * chip->periods.core);
}

static void settle(Machine *machine, uint64_t now, const Kernel *ended)
{
    const Chip *chip = &machine->chip;
    for (unsigned i = 0; i < machine->partition_count; i++)
        partition_settle(machine->partitions[i], now * chip->periods.core);
    for (unsigned i = 0; i < chip->core_count; i++)
        core_settle(machine->cores[i], now, ended);
    uint64_t interval = simtlab_setting(chip->config, "issue.interval");
    uint64_t each = divide_up(now, interval) - divide_up(machine->counted_until, interval);
    simtlab_count(chip->counts, &slots,
                  each * chip->core_count * simtlab_setting(chip->config, "core.schedulers"));
    machine->counted_until = now;
}

void machine_settle(Machine *machine, uint64_t now)
{
    if (machine->kernels)
        settle(machine, now, NULL);
}

static void flush(const Machine *machine)
{
    for (unsigned i = 0; i < machine->chip.core_count; i++) {
        core_flush(machine->cores[i]);
        machine->dispatcher.loaded[i] = 0;
    }
    for (unsigned i = 0; i < machine->partition_count; i++)
        partition_flush(machine->partitions[i]);
}

void machine_add(Machine *machine, Kernel *kernel, const Occupancy *occupancy, uint64_t now,
                 uint64_t first_dispatch)
{
    if (!machine->kernels && simtlab_number(machine->chip.config, &flushes))
        flush(machine);
    if (machine->kernels++)
        settle(machine, now, NULL);
    else
        for (unsigned i = 0; i < machine->chip.core_count; i++)
            core_resume(machine->cores[i], now, first_dispatch);
    machine->counted_until = now;
    dispatcher_add(&machine->dispatcher, kernel, occupancy, first_dispatch);
}

bool machine_remove(Machine *machine, const Kernel *kernel, uint64_t now)
{
    settle(machine, now, kernel);
    // A scheduler may not yet have noticed that its last warp has gone.
    if (--machine->kernels == 0)
        for (unsigned i = 0; i < machine->chip.core_count; i++)
            core_resume(machine->cores[i], NEVER, 0);
    return slots_unaccounted(machine) == machine->slots_miscounted;
}

void machine_note_copy(Machine *machine, uint64_t address, uint64_t size)
{
    partitions_note_copy(&machine->chip, machine->partitions, address, size);
}

void machine_retry_faults(Machine *machine, uint64_t now)
{
    for (unsigned i = 0; i < machine->chip.core_count; i++)
        core_retry_fault(machine->cores[i], now);
}

Time machine_alarm(const Machine *machine)
{
    Time earliest = machine->dispatcher.alarm;
    for (unsigned i = 0; i < alarm_count(machine); i++)
        earliest = smaller(earliest, machine->alarms[i]);
    return earliest;
}

void machine_run(Machine *machine, uint64_t from, uint64_t until)
{
    Chip *chip = &machine->chip;
    Time period = chip->periods.core;
    Time due = chip->steps_every_cycle ? NEVER : until * period - 1;
    for (unsigned i = 0; i < chip->core_count; i++)
        if (machine->alarms[i] <= due)
            (machine->cores[i] == chip->probed ? probe_run : core_run)(machine->cores[i], from,
                                                                       until);
    for (unsigned i = 0; i < machine->partition_count; i++)
        if (machine->alarms[chip->core_count + i] <= due)
            partition_run(machine->partitions[i], from * period, until * period);
    machine->alarms[alarm_count(machine) - 1] =
        link_run_bridge(machine->link, chip, until * period);
    dispatcher_run(&machine->dispatcher, until);
}

bool machine_is_quiet(const Machine *machine, uint64_t *last_activity)
{
    const Chip *chip = &machine->chip;
    for (unsigned i = 0; i < machine->partition_count; i++) {
        if (machine->alarms[chip->core_count + i] != NEVER)
            return false;
        *last_activity = larger(*last_activity, partition_last_activity(machine->partitions[i]) /
                                                    chip->periods.core);
    }
    for (unsigned i = 0; i < chip->core_count; i++) {
        if (!core_is_empty(machine->cores[i]))
            return false;
        *last_activity = larger(*last_activity, core_last_activity(machine->cores[i]));
    }
    return true;
}

bool machine_blocks_settled(const Machine *machine)
{
    return machine->dispatcher.alarm == NEVER &&
           machine->dispatcher.last_arrival < machine->dispatcher.now;
}

PartLoad *machine_loads(const Machine *machine, Arena *arena, const PartLoad *since)
{
    unsigned cores = machine->chip.core_count;
    PartLoad *loads = NEW_ARRAY(arena, PartLoad, cores + machine->partition_count);
    for (unsigned i = 0; i < cores + machine->partition_count; i++) {
        loads[i] = i < cores ? core_load(machine->cores[i])
                             : partition_load(machine->partitions[i - cores]);
        loads[i].work -= since ? since[i].work : 0;
        loads[i].bulk -= since ? since[i].bulk : 0;
    }
    return loads;
}

uint64_t machine_instructions(const Machine *machine)
{
    return *machine->issued;
}
