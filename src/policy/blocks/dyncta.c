// DYNCTA (Kayiran, Jog, Kandemir and Das, PACT 2013). A core starts each kernel with half the
// blocks that fit. In each period it counts the cycles in which it has nothing to run, and those in
// which all its warps wait for memory. If it is idle or seldom waits it takes another block, and if
// it often waits it pauses its newest, which the dispatcher then does not replace.
//
// Departures: the two counts are estimated from a sample every few cycles. A paused block does not
// issue at all, where the paper gives it the lowest priority. A grid that fits on the GPU at once
// is dispatched whole, and only pausing acts on it.
#include "simtlab/block_limits.h"

SIMTLAB_NUMBER(period, "dyncta.period", "2048", 1, 1 << 24, "core cycles", "Between decisions");
SIMTLAB_NUMBER(sample, "dyncta.sample", "16", 1, 1 << 24, "core cycles",
               "Between looks at what the warps are doing");
SIMTLAB_NUMBER(idle_threshold, "dyncta.idle", "16", 1, 1 << 24, "core cycles",
               "Idle in a period, from which a core takes another block");
SIMTLAB_NUMBER(memory_low, "dyncta.memory_low", "128", 0, 1 << 24, "core cycles",
               "Waiting for memory in a period, below which a core takes another block");
SIMTLAB_NUMBER(memory_high, "dyncta.memory_high", "384", 0, 1 << 24, "core cycles",
               "Waiting for memory in a period, from which a core pauses a block");

SIMTLAB_COUNTER(periods, "dyncta.periods", "periods",
                "Summed over cores, that ended in a decision");
SIMTLAB_COUNTER(running, "dyncta.running_blocks", "blocks",
                "Summed over those periods, that were not paused");

static const char *settings_agree(const SimtlabConfig *config)
{
    if (simtlab_number(config, &period) % simtlab_number(config, &sample))
        return "dyncta.period must be a multiple of dyncta.sample";
    if (simtlab_number(config, &memory_low) > simtlab_number(config, &memory_high))
        return "dyncta.memory_low may not exceed dyncta.memory_high";
    return NULL;
}
SIMTLAB_RULE(settings_agree);

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    uint64_t period, sample, idle_threshold, memory_low, memory_high;
    uint64_t elapsed, idle, on_memory; // cycles of this period
    SimtlabBlockLimit limit;
} Monitor;

static void *create_monitor(const SimtlabSite *site)
{
    Monitor *monitor = simtlab_allocate(site->arena, 1, sizeof *monitor);
    *monitor = (Monitor){
        .core = site->core,
        .counts = site->counts,
        .period = simtlab_number(site->config, &period),
        .sample = simtlab_number(site->config, &sample),
        .idle_threshold = simtlab_number(site->config, &idle_threshold),
        .memory_low = simtlab_number(site->config, &memory_low),
        .memory_high = simtlab_number(site->config, &memory_high),
        .limit.core = site->core,
    };
    return monitor;
}

static void decide(Monitor *monitor)
{
    SimtlabBlockLimit *limit = &monitor->limit;
    simtlab_count(monitor->counts, &periods, 1);
    simtlab_count(monitor->counts, &running, simtlab_unpaused_blocks(limit));
    if (monitor->idle >= monitor->idle_threshold || monitor->on_memory < monitor->memory_low)
        simtlab_limit_blocks(limit, simtlab_blocks_reached(limit) + 1);
    else if (monitor->on_memory >= monitor->memory_high)
        simtlab_limit_blocks(limit, simtlab_blocks_reached(limit) - 1);
    else
        return;
    simtlab_tell_dispatcher(monitor->core, limit->blocks);
}

static void take_sample(void *self)
{
    Monitor *monitor = self;
    SimtlabActivity warps = simtlab_activity(monitor->core);
    unsigned on_memory = warps.on_memory + (warps.lsu_blocked ? warps.ready_for_memory : 0);
    unsigned active = warps.ready + warps.on_memory + warps.otherwise;
    if (active == 0)
        monitor->idle += monitor->sample;
    else if (active == on_memory)
        monitor->on_memory += monitor->sample;
    monitor->elapsed += monitor->sample;
    if (monitor->elapsed == monitor->period) {
        decide(monitor);
        monitor->elapsed = monitor->idle = monitor->on_memory = 0;
    }
    simtlab_wake_at(monitor->core, *monitor->core->now + monitor->sample);
}

static void warp_changed(void *self, unsigned warp, SimtlabWarpState before)
{
    Monitor *monitor = self;
    if (!simtlab_track_blocks(&monitor->limit, warp, before))
        return;
    monitor->elapsed = monitor->idle = monitor->on_memory = 0;
    simtlab_wake_at(monitor->core, *monitor->core->now + monitor->sample);
}

static void *create(const SimtlabSite *site)
{
    SimtlabCoreLimits *limits = simtlab_allocate(site->arena, 1, sizeof *limits);
    *limits = simtlab_core_limits(site);
    return limits;
}

static void hear(void *self, unsigned core, uint64_t word, uint64_t cycle)
{
    (void)cycle;
    ((SimtlabCoreLimits *)self)->wanted[core] = (unsigned)word;
}

static unsigned limit(void *self, unsigned core, unsigned most)
{
    const SimtlabCoreLimits *limits = self;
    return limits->wanted[core] == SIMTLAB_UNDECIDED ? most / 2 : limits->wanted[core];
}

SIMTLAB_MECHANISM(
    dyncta, .seam = "block.scheduler", .name = "dyncta",
    .summary = "Fewer blocks on a core that waits for memory, more on an idle one",
    .create = create, .blocks = {simtlab_pick_in_turn, simtlab_forget_limits, hear, .limit = limit},
    .core = {.create = create_monitor, .timer = take_sample, .warp_changed = warp_changed});
