// The entries of a GPU's kernel distributor. A kernel starts once it has one of its own, or has
// joined a kernel that does. An entry is free again when all that share it have ended.
#include <string.h>

#include "gpu/dispatch/descriptions.h"
#include "gpu/system.h"

SIMTLAB_NUMBER(most_entries, "launch.concurrent", "128", 1, 4096, "kernels",
               "That can be in flight on a GPU at once, beside launches that have joined them");

SIMTLAB_COUNTER(children, "launch.children", "launches",
                "That kernels made, and that have started");
SIMTLAB_COUNTER(child_waits, "launch.child_wait_cycles", "core cycles",
                "Summed over those, from their streams letting them start until their blocks could "
                "be dispatched: waits for launch.concurrent, and launch.child_latency");
SIMTLAB_COUNTER(joined, "launch.joined", "launches", "Those that joined a kernel in flight");
SIMTLAB_COUNTER(overflows, "launch.overflows", "launches",
                "Those of them whose descriptions found no room on the chip");

struct KernelEntry {
    KernelEntry *next;
    SimtlabLaunch shape;
    int priority;
    unsigned sharers;
    uint64_t ready; // the cycle from which its blocks can be dispatched
};

static const char *sampled_kernels_stay_apart(const Config *config)
{
    return launch_policy(config)->launches.joins && simtlab_setting(config, "sim.sample")
               ? "sim.sample (--sample) estimates each launch as a kernel of its own, so "
                 "launch.device must be kernel"
               : NULL;
}
SIMTLAB_RULE(sampled_kernels_stay_apart);

void entries_open(Gpu *gpu)
{
    System *system = gpu->system;
    const SimtlabMechanism *policy = launch_policy(system->config);
    SimtlabSite site = {.config = system->config, .arena = system->arena, .counts = gpu->counts};
    gpu->entries = (KernelEntries){.pool = POOL_OF(system->arena, KernelEntry),
                                   .hooks = &policy->launches,
                                   .state = mechanism_create(policy, &site)};
}

static SimtlabLaunch shape_of(const KernelWork *kernel)
{
    const Launch *launch = &kernel->launch;
    SimtlabLaunch shape = {launch->program, .dynamic_shared = launch->dynamic_shared,
                           .thread = kernel->parent_thread};
    memcpy(shape.block, launch->block, sizeof shape.block);
    return shape;
}

static void start_in(KernelEntry *entry, KernelWork *kernel)
{
    Gpu *gpu = kernel->gpu;
    uint64_t now = gpu->system->now;
    entry->sharers++;
    kernel->entry = entry;
    kernel->latency = entry->ready - smaller(entry->ready, now);
    simtlab_count(gpu->counts, &children, kernel->is_child);
    if (kernel->is_child && gpu->system->timed)
        simtlab_count(gpu->counts, &child_waits, now + kernel->latency - kernel->arrived);
    kernel_begin(kernel);
}

static KernelEntry *entry_to_join(const KernelWork *kernel)
{
    const KernelEntries *entries = &kernel->gpu->entries;
    if (!kernel->is_child || !entries->hooks->joins)
        return NULL;
    SimtlabLaunch shape = shape_of(kernel);
    KernelEntry *entry = entries->taken;
    while (entry && (entry->priority != kernel->launch.priority ||
                     !entries->hooks->joins(entries->state, &shape, &entry->shape)))
        entry = entry->next;
    return entry;
}

static void join(KernelEntry *entry, KernelWork *kernel)
{
    Gpu *gpu = kernel->gpu;
    const KernelEntries *entries = &gpu->entries;
    SimtlabLaunch shape = shape_of(kernel);
    kernel->is_in_table = entries->hooks->add && entries->hooks->add(entries->state, &shape);
    bool is_in_memory = entries->hooks->add && !kernel->is_in_table;
    simtlab_count(gpu->counts, &joined, 1);
    simtlab_count(gpu->counts, &overflows, is_in_memory);
    start_in(entry, kernel);
    if (is_in_memory && kernel->timed)
        description_write(machine_dispatcher(gpu->machine), kernel->run.claim, kernel->parent_core,
                          gpu->system->now);
}

static void take_entry(KernelWork *kernel)
{
    KernelEntries *entries = &kernel->gpu->entries;
    KernelEntry *entry = pool_take(&entries->pool);
    *entry = (KernelEntry){entries->taken, shape_of(kernel), kernel->launch.priority,
                           .ready = kernel->gpu->system->now + kernel->latency};
    entries->taken = entry;
    start_in(entry, kernel);
}

static bool has_free_entry(const Gpu *gpu)
{
    return gpu->entries.pool.in_use < simtlab_number(gpu->system->config, &most_entries);
}

static void wait_for_entry(KernelEntries *entries, KernelWork *kernel)
{
    KernelWork **link = &entries->waiting;
    if (*link && entries->last_waiting->launch.priority <= kernel->launch.priority)
        link = &entries->last_waiting->next;
    while (*link && (*link)->launch.priority <= kernel->launch.priority)
        link = &(*link)->next;
    kernel->next = *link;
    *link = kernel;
    if (!kernel->next)
        entries->last_waiting = kernel;
}

void entries_admit(KernelWork *kernel)
{
    Gpu *gpu = kernel->gpu;
    KernelEntry *entry = entry_to_join(kernel);
    kernel->arrived = gpu->system->now;
    if (entry)
        join(entry, kernel);
    else if (!gpu->entries.waiting && has_free_entry(gpu))
        take_entry(kernel);
    else
        wait_for_entry(&gpu->entries, kernel);
}

void entries_release(const KernelWork *kernel)
{
    KernelEntries *entries = &kernel->gpu->entries;
    SimtlabLaunch shape = shape_of(kernel);
    if (kernel->is_in_table)
        entries->hooks->remove(entries->state, &shape);
    if (--kernel->entry->sharers > 0)
        return;
    KernelEntry **link = &entries->taken;
    while (*link != kernel->entry)
        link = &(*link)->next;
    *link = kernel->entry->next;
    pool_give(&entries->pool, kernel->entry);
}

// Others that are waiting may be able to join the one that starts.
void entries_admit_waiting(Gpu *gpu)
{
    KernelEntries *entries = &gpu->entries;
    KernelWork *first = entries->waiting;
    if (!first || !has_free_entry(gpu))
        return;
    entries->waiting = first->next;
    take_entry(first);
    for (KernelWork **link = &entries->waiting, *kernel;
         entries->hooks->joins && (kernel = *link);) {
        KernelEntry *entry = entry_to_join(kernel);
        if (entry) {
            *link = kernel->next;
            join(entry, kernel);
        } else {
            entries->last_waiting = kernel;
            link = &kernel->next;
        }
    }
}
