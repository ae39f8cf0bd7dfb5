#include "random_settings.h"

#include <stdlib.h>
#include <string.h>

bool is_valid(const char *settings)
{
    Arena *arena = arena_create();
    Config *config = config_create(arena);
    char *rest = arena_format(arena, "%s", settings);
    Error error;
    bool valid = config_load(config, strsep(&rest, " "), &error);
    while (valid && rest)
        valid = config_assign(config, strsep(&rest, " "), &error);
    valid = valid && config_check(config, &error);
    arena_destroy(arena);
    return valid;
}

const char *with_if_valid(const char *settings, const char *key, const char *value)
{
    const char *longer = TEXT("%s %s=%s", settings, key, value);
    return is_valid(longer) ? longer : settings;
}

bool can_run_ptx(const SimtlabMechanism *mechanism)
{
    return *mechanism->summary && strcmp(mechanism->name, "exec-mask") != 0 &&
           strcmp(mechanism->name, "waitcnt") != 0;
}

const char *random_word(const SimtlabParameter *parameter, uint64_t *seed)
{
    Words words = parameter_choices(lasting_arena(), parameter);
    for (;;) {
        const char *word = words.items[next_random(seed) % words.count];
        const SimtlabMechanism *mechanism = find_mechanism(parameter->choices, word);
        if (!mechanism || can_run_ptx(mechanism))
            return word;
    }
}

bool belongs_to_one_of(const SimtlabParameter *parameter, Mechanisms mechanisms)
{
    EACH (mechanism, mechanisms) {
        char *prefix = TEXT("%s.", (*mechanism)->name);
        for (char *dash; (dash = strchr(prefix, '-'));)
            *dash = '_';
        if (strncmp(parameter->key, prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}

// Its default, or a half, a quarter and so on of that, so that its structures fill and its spells
// end.
static const char *random_value(const Config *config, const SimtlabParameter *parameter,
                                uint64_t *seed)
{
    if (parameter->kind != SIMTLAB_KIND_NUMBER)
        return random_word(parameter, seed);
    uint64_t value = simtlab_number(config, parameter) >> next_random(seed) % 5;
    return TEXT("%lu", larger(value, parameter->least));
}

const char *with_smaller_structures(const char *settings, uint64_t *seed)
{
    const Registry *all = registry();
    Rig *rig = rig_for("%s", with_if_valid(settings, "sim.functional", "true"));
    Mechanisms selected = config_selected(lasting_arena(), rig->config);
    for (unsigned i = 0; i < all->parameter_count; i++)
        if (all->parameters[i]->kind != SIMTLAB_KIND_TEXT &&
            belongs_to_one_of(all->parameters[i], selected))
            settings = with_if_valid(settings, all->parameters[i]->key,
                                     random_value(rig->config, all->parameters[i], seed));
    simtlab_device_close(rig->device);
    return settings;
}

uint64_t trials_of(uint64_t usual_count)
{
#ifdef __SANITIZE_ADDRESS__
    return (usual_count + 2) / 3;
#else
    return usual_count;
#endif
}

Seeds seeds_from(const char *variable, uint64_t usual_count)
{
    const char *chosen = getenv(variable);
    char *rest = NULL;
    uint64_t first = chosen ? strtoull(chosen, &rest, 10) : 1;
    return (Seeds){first, rest && *rest ? strtoull(rest + 1, NULL, 10) : trials_of(usual_count)};
}

// Small structures and odd clocks, so that everything that can push back does.
static const char *const CHOICES[][3] = {
    {"warp.scheduler=lrr", "warp.scheduler=gto", "warp.scheduler=oldest"},
    {"divergence.model=stack", "divergence.model=barriers", "divergence.yield_after=1"},
    {"issue.dependencies=entries", "issue.interval=2", "core.schedulers=3"},
    {"regfile.collectors=0", "regfile.access_cycles=3", "regfile.layout=naive"},
    {"lsu.queue=1", "lsu.replays_issue=true", "lsu.pass_cycles=3"},
    {"l1.size=0", "l1.size=512 l1.ways=2 l1.allocate=miss", "l1.size=1KiB l1.ways=1 l1.fetch=line"},
    {"l1.pending=2", "l1.merges=1", "l1.local_write=back"},
    {"l1.write=evict", "l1.latency=3", "l1.replacement=fifo"},
    {"crossbar.credits=3", "crossbar.queue=1 crossbar.width=8", "crossbar.latency=2"},
    {"l2.size=0", "l2.size=3KiB l2.ways=2", "l2.size=3KiB l2.ways=4 l2.allocate=fill"},
    {"l2.pending=1", "l2.write_back=false", "l2.merges=1 l2.write_allocate=false"},
    {"dram.queue=1", "dram.scheduler=fifo dram.refi=300 dram.refresh_by_bank=true",
     "dram.refi=300"},
    {"clock.l2=1380 clock.dram=1380", "clock.crossbar=517 clock.l2=2311", "clock.dram=3000"},
    {"icache.size=128 icache.ways=1", "icache.pending=1 icache.merges=1", "fetch.buffer=1"},
    {"launch.latency=0 dispatch.latency=1", "core.blocks=1", "sfu.units=1 int.units=0"},
    {"coalesce.rule=in-order", "memory.model=fixed memory.latency=70", "l1.fill_width=8"},
};

const char *with_small_queues(const char *settings, uint64_t *seed)
{
    for (unsigned i = 0; i < COUNT_OF(CHOICES); i++)
        if (next_random(seed) % 3)
            settings = TEXT("%s %s", settings, CHOICES[i][next_random(seed) % 3]);
    return settings;
}

static const char *const MACHINES[][4] = {
    {"gtx480", "a100 compile.optimise=true", "plain issue.width=2", "g80 l1.size=2KiB"},
    {"core.count=1", "core.count=2", "core.count=3", "core.count=2 core.schedulers=3"},
    {"memory.partitions=1", "memory.partitions=2", "memory.partitions=3",
     "memory.partitions=2 l2.slices=1"},
    {"l1.size=512 l1.ways=2", "l1.size=2KiB l1.ways=4", "l1.size=1KiB l1.ways=1",
     "l1.size=4KiB l1.ways=8"},
    {"l2.size=12KiB l2.ways=2", "l2.size=24KiB l2.ways=4", "l2.size=48KiB l2.ways=8", "l2.size=0"},
    {"l1.pending=2", "l1.pending=8 l1.merges=1", "l2.pending=2", "dram.queue=2"},
    {"crossbar.credits=4", "crossbar.queue=1", "lsu.queue=1", "core.blocks=2"},
    {"issue.patience=256", "issue.patience=512", "issue.patience=512 issue.interval=1",
     "issue.patience=1024"},
};

// For half of the machines.
static const char *const WIDTHS[] = {"warp.width=8 core.threads=512", "warp.width=16",
                                     "warp.width=64"};

const char *random_policies(uint64_t *seed)
{
    return random_policies_with("", seed);
}

const char *random_policies_with(const char *settings, uint64_t *seed)
{
    const char *mix;
    do {
        mix = MACHINES[0][next_random(seed) % 4];
        for (unsigned i = 1; i < COUNT_OF(MACHINES); i++)
            mix = TEXT("%s %s", mix, MACHINES[i][next_random(seed) % 4]);
        if (next_random(seed) % 2)
            mix = TEXT("%s %s", mix, WIDTHS[next_random(seed) % COUNT_OF(WIDTHS)]);
        mix = TEXT("%s%s", mix, settings);
    } while (!is_valid(mix));

    const Registry *all = registry();
    for (unsigned i = 0; i < all->parameter_count; i++) {
        const SimtlabParameter *parameter = all->parameters[i];
        bool is_list = parameter->kind == SIMTLAB_KIND_FILTERS;
        bool is_rare = strcmp(parameter->key, "memory.model") == 0; // it rules out most others
        if ((!is_list && parameter->kind != SIMTLAB_KIND_POLICY) ||
            (is_rare && next_random(seed) % 8))
            continue;
        const char *value = random_word(parameter, seed);
        mix = with_if_valid(mix, parameter->key, value);
        if (is_list && next_random(seed) % 2)
            mix = with_if_valid(mix, parameter->key,
                                TEXT("%s+%s", value, random_word(parameter, seed)));
    }
    return with_smaller_structures(mix, seed);
}
