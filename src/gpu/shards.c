// Running a window. Each part has an alarm, and is not visited in a window that ends before it.
#include "gpu/shards.h"

#include "core/measures/probe.h"
#include "core/shares.h"

SIMTLAB_NUMBER(
    window, "sim.window", "0", 0, LONGEST_WINDOW, "core cycles",
    "For which each component runs alone, or zero for the longest legal; changes no result");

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
        return "sim.window may not exceed dispatch.latency, crossbar.latency at clock.crossbar in "
               "cycles of clock.core, or a load's shortest latency (l1.latency, or memory.latency "
               "where that is fixed)";
    return NULL;
}
SIMTLAB_RULE(window_is_legal);

uint64_t machine_window(const Config *config, const Periods *periods)
{
    uint64_t chosen = simtlab_number(config, &window);
    return smaller(chosen ? chosen : NEVER, larger(longest_window(config, periods), 1));
}

Time machine_alarm(const Machine *machine)
{
    Time earliest = smaller(machine->dispatcher.alarm, machine->bridge_alarm);
    for (const Hub *hub = machine->chip->crossbar->hubs; hub; hub = hub->next)
        earliest = smaller(earliest, hub->alarm);
    uint64_t parts = divide_up(machine->part_count, machine->shard_count);
    for (unsigned shard = 0; shard < machine->shard_count; shard++)
        for (unsigned i = 0; i < parts; i++)
            earliest = smaller(earliest, machine->shards[shard]->alarms[i]);
    return earliest;
}

static bool is_due(const Machine *machine, Time alarm)
{
    return alarm < machine->until * machine->chip->periods.core || machine->chip->steps_every_cycle;
}

// The bridge and the hubs come after every part.
static void announce_part(const Machine *machine, const Chip *chip, unsigned part)
{
    chip->effects->part = chip->gpu * (machine->part_count + 1) + part;
}

static void run_part(const Machine *machine, const Shard *shard, unsigned part)
{
    const Chip *chip = &shard->chip;
    announce_part(machine, chip, part);
    if (part >= chip->core_count) {
        partition_run(machine->partitions[part - chip->core_count],
                      machine->from * chip->periods.core, machine->until * chip->periods.core);
        return;
    }
    Core *core = machine->cores[part];
    (core == chip->probed ? probe_run : core_run)(core, machine->from, machine->until);
}

static void run_in_order(const Machine *machine)
{
    for (unsigned row = 0, part = 0; part < machine->part_count; row++)
        for (unsigned i = 0; i < machine->shard_count && part < machine->part_count; i++, part++)
            if (is_due(machine, machine->shards[i]->alarms[row]))
                run_part(machine, machine->shards[i], part);
}

static void run_shard(void *self, unsigned number)
{
    const Machine *machine = self;
    Shard *shard = machine->shards[number];
    shard->outbox.occupied = 0;
    shard->outbox.holds = true;
    const Time *alarm = shard->alarms;
    for (unsigned part = number; part < machine->part_count; part += machine->shard_count)
        if (is_due(machine, *alarm++))
            run_part(machine, shard, part);
    shard->outbox.holds = false;
}

static void deliver_to_shard(void *self, unsigned number)
{
    const Machine *machine = self;
    for (unsigned i = 0; i < machine->shard_count; i++)
        outbox_deliver(&machine->shards[i]->outbox, number);
}

void machine_run(Machine *machine, uint64_t from, uint64_t until, Team *team)
{
    Chip *chip = machine->chip;
    machine->from = from;
    machine->until = until;
    if (team) {
        team_run(team, run_shard, machine);
        team_run(team, deliver_to_shard, machine);
    } else {
        run_in_order(machine);
    }
    EACH (kernel, machine->kernels)
        shares_gather(*kernel, machine->shard_count);
    announce_part(machine, chip, machine->part_count);
    machine->bridge_alarm = link_run_bridge(machine->link, chip, until * chip->periods.core);
    for (Hub *hub = chip->crossbar->hubs; hub; hub = hub->next)
        if (is_due(machine, hub->alarm))
            hub->run(hub, until * chip->periods.core);
    dispatcher_run(&machine->dispatcher, until);
}
