#include "gpu/windows.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/system.h"

enum { MOST_BY_DEFAULT = 8 };
// Threads even out their loads by taking shards from one another.
enum { SHARDS_PER_THREAD = 4, FEWEST_SHARDS = 16 };
enum { SHORT_RUN = 500000000, SHORT_WINDOW = 20000 }; // nanoseconds

SIMTLAB_SWITCH(forces, "sim.force_threads", "false",
               "Share every window among all of --threads, whether or not that pays, as a check; "
               "changes no result");

// A plug-in may keep something that all cores share, so it gets threads only when asked.
bool plan_threads(const char *text, bool has_plugins, ThreadPlan *plan, Error *error)
{
    if (!text || strcmp(text, "auto") == 0) {
        unsigned threads = has_plugins ? 1 : (unsigned)smaller(host_cpus(), MOST_BY_DEFAULT);
        *plan = (ThreadPlan){threads, SHORT_RUN};
        return true;
    }
    char *end;
    long threads = strtol(text, &end, 10);
    if (*end || threads < 1 || threads > 1024) {
        error_set(error, ERROR_REFUSED,
                  "--threads takes a whole number from 1 to 1024, or auto, and not '%s'", text);
        return false;
    }
    *plan = (ThreadPlan){(unsigned)smaller((uint64_t)threads, MOST_THREADS), 0};
    return true;
}

// These hear of events as they happen, and count on the order. Sampling runs cores' warps itself.
static bool needs_one_thread(const System *system)
{
    const SimtlabSink *sink = system->sink;
    return sink->issue || sink->memory || sink->stay || system->auditor ||
           system->stepper.before_cycle || system->gpus->planner;
}

void system_use_threads(System *system, ThreadPlan plan)
{
    if (plan.threads == 1 || !system->timed || needs_one_thread(system))
        return;
    uint64_t wanted = larger((uint64_t)plan.threads * SHARDS_PER_THREAD, FEWEST_SHARDS);
    uint64_t cores = simtlab_setting(system->config, "core.count");
    unsigned shards = (unsigned)smaller(smaller(wanted, MOST_SHARDS), larger(cores, 2));
    bool is_forced = simtlab_number(system->config, &forces);
    unsigned running = is_forced ? plan.threads : (unsigned)smaller(plan.threads, host_cpus());
    system->host =
        (HostThreads){plan, is_forced, .team = team_create(plan.threads, running, shards)};
    system->effects = effects_create(system->arena, shards);
}

ThreadReport system_thread_report(const System *system)
{
    const HostThreads *host = &system->host;
    TeamTimes rounds = host->team ? team_times(host->team) : (TeamTimes){0};
    double serial = (double)(host->elapsed - smaller(rounds.elapsed, host->elapsed));
    return (ThreadReport){host->team ? host->plan.threads : 1, (serial + (double)rounds.work) / 1e9,
                          serial / 1e9, (serial + (double)rounds.shortest) / 1e9};
}

static void run_window(System *system, uint64_t from, Team *team)
{
    effects_begin(system->effects, from, team);
    for (unsigned i = 0; i < system->gpu_count; i++)
        if (system->gpus[i].machine)
            machine_run(system->gpus[i].machine, from, system->now, team);
    effects_perform(system->effects, team, system->space.borrowed > 0);
}

// The blocks of a cluster reach into one another's cores.
static bool has_clusters(const System *system)
{
    for (unsigned i = 0; i < system->gpu_count; i++)
        for (const KernelWork *kernel = system->gpus[i].kernels; kernel; kernel = kernel->next)
            if (kernel->run.grid->cluster_size > 1)
                return true;
    return false;
}

static bool sharing_pays(const HostThreads *host, uint64_t now)
{
    return host->last_work >= SHORT_WINDOW && host->elapsed >= host->plan.alone_for &&
           team_is_helping(host->team, now);
}

void run_machines(System *system, uint64_t from)
{
    HostThreads *host = &system->host;
    if (!host->team) {
        run_window(system, from, NULL);
        return;
    }
    uint64_t start = host_nanoseconds();
    uint64_t work_before = team_times(host->team).work;
    bool together = (host->is_forced || sharing_pays(host, start)) && !has_clusters(system);
    run_window(system, from, together ? host->team : NULL);
    host->last_work =
        together ? team_times(host->team).work - work_before : host_nanoseconds() - start;
}
