// Charges the events since the last reading at the prices in force. A price is a whole number of
// femtojoules, so the result is the same however often the meter is read.
#include "observe/energy.h"

#include <string.h>

SIMTLAB_COUNTER(total, "energy.total", JOULES, "The sum of every other energy.*");

typedef struct {
    uint64_t cycle, events[MOST_PRICES];
} Reading;

typedef struct {
    System *system;
    SimtlabSpeeds speeds; // that the prices are for
    Prices prices;
    Reading last[MOST_GPUS];
} EnergyMeter;

bool counts_joules(const SimtlabCounter *counter)
{
    return strcmp(counter->unit, JOULES) == 0;
}

static void read_meter(void *self, Gpu *gpu)
{
    EnergyMeter *meter = self;
    const System *system = meter->system;
    SimtlabSpeeds speeds = system->clocks.speeds;
    if (speeds.core != meter->speeds.core || speeds.memory != meter->speeds.memory)
        price_events(&meter->prices, system->config, speeds);
    meter->speeds = speeds;

    Reading *last = &meter->last[gpu->number];
    uint64_t busy_cycles = gpu->timed_in_flight ? system->now - last->cycle : 0;
    last->cycle = system->now;
    for (unsigned i = 0; i < meter->prices.count; i++) {
        const Price *price = &meter->prices.items[i];
        uint64_t events = busy_cycles;
        if (price->event) {
            events = gpu->counts[price->event->index] - last->events[i];
            last->events[i] += events;
        }
        simtlab_count(gpu->counts, price->component, events * (uint64_t)price->femtojoules);
        if (!price->repeats)
            simtlab_count(gpu->counts, &total, events * (uint64_t)price->femtojoules);
    }
}

static void before_clocks_change(void *self, uint64_t cycle)
{
    (void)cycle;
    const System *system = ((EnergyMeter *)self)->system;
    for (unsigned i = 0; i < system->gpu_count; i++)
        read_meter(self, &system->gpus[i]);
}

void energy_attach(System *system)
{
    if (!system->timed)
        return;
    EnergyMeter *meter = NEW(system->arena, EnergyMeter);
    meter->system = system;
    system->meter = (Meter){read_meter, meter};
    system->clocks.changing = before_clocks_change;
    system->clocks.self = meter;
}
