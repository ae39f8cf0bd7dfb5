// Equalizer (Sethia and Mahlke, MICRO 2014). Each core samples how many of its warps are waiting,
// and how many are ready but find the arithmetic units or the memory system full. At the end of an
// epoch it votes on which is the bottleneck, and may change its number of blocks. By the majority,
// the GPU speeds up the bottleneck's clock, or saves energy by slowing the other.
//
// Departures: a warp that is ready for a load/store unit that is busy but not blocked counts as
// held up by the core, whose clock that unit has. A change of clock takes only dispatch.latency. On
// gtx480 a cycle is a shader clock, so an epoch is half as long as the paper's.
#include "simtlab/block_limits.h"

SIMTLAB_CHOICE(mode, "equalizer.mode", "performance", "performance|energy",
               "Whether to speed up the bottleneck's clock, or slow down the other");
SIMTLAB_NUMBER(step, "equalizer.step", "15", 0, 75, "percent", "By which a clock is changed");
SIMTLAB_NUMBER(epoch, "equalizer.epoch", "4096", 1, 1 << 24, "core cycles", "Between decisions");
SIMTLAB_NUMBER(sample, "equalizer.sample", "128", 1, 1 << 24, "core cycles",
               "Between looks at what the warps are doing");
SIMTLAB_NUMBER(saturation, "equalizer.saturation", "2", 0, 64, "warps",
               "Held up by the memory system, beyond which it is the bottleneck");
SIMTLAB_NUMBER(agreement, "equalizer.agreement", "3", 1, 1 << 24, "epochs",
               "In a row that must agree before a core changes its number of blocks");

SIMTLAB_COUNTER(for_neither, "equalizer.neutral_votes", "votes", "That cores found no bottleneck");
SIMTLAB_COUNTER(for_compute, "equalizer.compute_votes", "votes", "That it was the core itself");
SIMTLAB_COUNTER(for_memory, "equalizer.memory_votes", "votes", "That it was the memory system");
SIMTLAB_COUNTER(running, "equalizer.running_blocks", "blocks",
                "Summed over votes, that the core had and had not paused");

static const char *samples_fill_an_epoch(const SimtlabConfig *config)
{
    return simtlab_number(config, &epoch) % simtlab_number(config, &sample)
               ? "equalizer.epoch must be a multiple of equalizer.sample"
               : NULL;
}
SIMTLAB_RULE(samples_fill_an_epoch);

// A word to the dispatcher is a core's number of blocks, times VOTES, plus its vote.
typedef enum { NEITHER, COMPUTE, MEMORY, VOTES } Vote;

// Warps, summed over an epoch's samples.
typedef struct {
    uint64_t samples, active, waiting, excess_alu, excess_memory;
} Tally;

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    uint64_t epoch, sample, saturation, agreement;
    uint64_t block_warps;
    Tally tally;
    int trend; // in the number of blocks, for the last `streak` epochs
    unsigned streak;
    SimtlabBlockLimit limit;
} Monitor;

static void *create_monitor(const SimtlabSite *site)
{
    Monitor *monitor = simtlab_allocate(site->arena, 1, sizeof *monitor);
    *monitor = (Monitor){
        .core = site->core,
        .counts = site->counts,
        .epoch = simtlab_number(site->config, &epoch),
        .sample = simtlab_number(site->config, &sample),
        .saturation = simtlab_number(site->config, &saturation),
        .agreement = simtlab_number(site->config, &agreement),
        .limit.core = site->core,
    };
    simtlab_wake_at(monitor->core, monitor->sample);
    return monitor;
}

typedef struct {
    Vote vote;
    int trend;
} Decision;

// The paper's algorithm. With a whole block's warps in excess, that block is not needed.
static Decision diagnose(const Monitor *monitor)
{
    const Tally *warps = &monitor->tally;
    uint64_t whole_block = monitor->block_warps * warps->samples;
    if (warps->excess_memory > whole_block)
        return (Decision){MEMORY, -1};
    if (warps->excess_alu > whole_block)
        return (Decision){COMPUTE, 0};
    if (warps->excess_memory > monitor->saturation * warps->samples)
        return (Decision){MEMORY, 0};
    if (2 * warps->waiting > warps->active)
        return (Decision){warps->excess_alu > warps->excess_memory   ? COMPUTE
                          : warps->excess_memory > warps->excess_alu ? MEMORY
                                                                     : NEITHER,
                          1};
    return (Decision){warps->active ? NEITHER : COMPUTE, 0};
}

static void end_epoch(Monitor *monitor)
{
    static const SimtlabCounter *const COUNTERS[VOTES] = {&for_neither, &for_compute, &for_memory};
    SimtlabBlockLimit *limit = &monitor->limit;
    Decision decision = diagnose(monitor);
    simtlab_count(monitor->counts, COUNTERS[decision.vote], 1);
    simtlab_count(monitor->counts, &running, simtlab_unpaused_blocks(limit));

    monitor->streak = decision.trend == monitor->trend ? monitor->streak + 1 : 1;
    monitor->trend = decision.trend;
    if (decision.trend && monitor->streak == monitor->agreement) {
        unsigned reached = simtlab_blocks_reached(limit);
        if (decision.trend < 0)
            simtlab_limit_blocks(limit, reached - 1);
        else if (limit->blocks == reached)
            simtlab_limit_blocks(limit, reached + 1);
        monitor->streak = 0;
    }
    simtlab_tell_dispatcher(monitor->core, (uint64_t)limit->blocks * VOTES + decision.vote);
    monitor->tally = (Tally){0};
}

// All cores end their epochs in the same cycle.
static void take_sample(void *self)
{
    Monitor *monitor = self;
    SimtlabActivity warps = simtlab_activity(monitor->core);
    unsigned for_full_memory = warps.lsu_blocked ? warps.ready_for_memory : 0;
    unsigned for_core = warps.ready - for_full_memory;
    unsigned issuing = monitor->core->schedulers;
    Tally *tally = &monitor->tally;
    tally->samples++;
    tally->active += warps.ready + warps.on_memory + warps.otherwise + warps.at_barrier;
    tally->waiting += warps.on_memory + warps.otherwise;
    tally->excess_alu += for_core > issuing ? for_core - issuing : 0;
    tally->excess_memory += for_full_memory;

    uint64_t now = *monitor->core->now;
    if (now % monitor->epoch == 0)
        end_epoch(monitor);
    simtlab_wake_at(monitor->core, now - now % monitor->sample + monitor->sample);
}

static void warp_changed(void *self, unsigned warp, SimtlabWarpState before)
{
    Monitor *monitor = self;
    if (!simtlab_track_blocks(&monitor->limit, warp, before))
        return;
    monitor->block_warps = monitor->core->warps[warp].block_warps;
    monitor->tally = (Tally){0};
    monitor->streak = 0;
}

typedef struct {
    SimtlabCoreLimits limits;
    SimtlabSpeeds goals[VOTES];
    uint64_t cycle; // of the latest votes
    unsigned votes[VOTES];
} Manager;

static void *create(const SimtlabSite *site)
{
    Manager *manager = simtlab_allocate(site->arena, 1, sizeof *manager);
    manager->limits = simtlab_core_limits(site);
    unsigned low = 100 - (unsigned)simtlab_number(site->config, &step);
    unsigned high = 100 + (unsigned)simtlab_number(site->config, &step);
    bool saves_energy = simtlab_number(site->config, &mode);
    manager->goals[NEITHER] = (SimtlabSpeeds){100, 100};
    manager->goals[COMPUTE] = saves_energy ? (SimtlabSpeeds){100, low} : (SimtlabSpeeds){high, 100};
    manager->goals[MEMORY] = saves_energy ? (SimtlabSpeeds){low, 100} : (SimtlabSpeeds){100, high};
    return manager;
}

// A core with no work says nothing, which counts for COMPUTE, so that the others finish sooner.
static void hear(void *self, unsigned core, uint64_t word, uint64_t cycle)
{
    Manager *manager = self;
    if (cycle != manager->cycle) {
        manager->cycle = cycle;
        manager->votes[NEITHER] = manager->votes[MEMORY] = 0;
        manager->votes[COMPUTE] = manager->limits.cores;
    }
    manager->votes[COMPUTE]--;
    manager->votes[word % VOTES]++;
    manager->limits.wanted[core] = (unsigned)(word / VOTES);
}

static unsigned limit(void *self, unsigned core, unsigned most)
{
    (void)most;
    return ((Manager *)self)->limits.wanted[core];
}

static SimtlabSpeeds speeds(void *self)
{
    const Manager *manager = self;
    for (Vote vote = NEITHER; vote < VOTES; vote++)
        if (2 * manager->votes[vote] > manager->limits.cores)
            return manager->goals[vote];
    return manager->goals[NEITHER];
}

SIMTLAB_MECHANISM(
    equalizer, .seam = "block.scheduler", .name = "equalizer",
    .summary = "Tune the number of blocks and both clocks to the bottleneck", .create = create,
    .blocks = {simtlab_pick_in_turn, simtlab_forget_limits, hear, limit, .speeds = speeds},
    .core = {.create = create_monitor, .timer = take_sample, .warp_changed = warp_changed});
