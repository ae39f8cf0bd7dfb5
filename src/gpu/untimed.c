// Launches that a timed system runs with no timing, because sim.timed_kernels leaves them out. Each
// lets as much time pass as it would in a functional run, so that it can wait for others.
#include "gpu/sampling/survey.h"
#include "gpu/system.h"
#include "gpu/warming.h"

SIMTLAB_TEXT(timed_kernels, "sim.timed_kernels", "*",
             "The launches to time, by name or number; the rest run functionally");
SIMTLAB_SWITCH(warms, "sim.warm", "true",
               "What runs untimed among timed launches still leaves its lines in the L2");

bool times_every_launch(const Config *config)
{
    return simtlab_selected(config, timed_kernels.key, timed_kernels.fallback);
}

static const char *list_is_sound(const Config *config)
{
    static _Thread_local Error error;
    Arena *arena = arena_create();
    LaunchList list;
    bool sound = launch_list_parse(arena, config_text(config, &timed_kernels), &list, &error);
    arena_destroy(arena);
    if (!sound) {
        error_prefix(&error, "in sim.timed_kernels (--time-kernels), ");
        return error.message;
    }
    return !times_every_launch(config) && simtlab_setting(config, "sim.functional")
               ? "sim.functional times nothing, so sim.timed_kernels (--time-kernels) has nothing "
                 "to choose"
               : NULL;
}
SIMTLAB_RULE(list_is_sound);

LaunchList timed_launches(Arena *arena, const Config *config)
{
    LaunchList list;
    Error error;
    if (!launch_list_parse(arena, config_text(config, &timed_kernels), &list, &error))
        panic("%s", error.message);
    return list;
}

Warmer *gpu_warmer(Gpu *gpu)
{
    const System *system = gpu->system;
    bool may_warm = simtlab_number(system->config, &warms);
    if (!gpu->warmer && gpu_machine(gpu) && (may_warm || gpu->planner))
        gpu->warmer =
            warmer_create(system->arena, &gpu->machine, &gpu->mapper,
                          (unsigned)simtlab_setting(system->config, "core.count"), may_warm);
    return gpu->warmer;
}

static void take_turn(KernelWork *kernel, Pace *pace)
{
    Gpu *gpu = kernel->gpu;
    uint64_t now = gpu->system->now;
    if (kernel->next_turn <= now) {
        uint64_t before = gpu->turn_clock;
        runner_take_turn(kernel->runner);
        kernel->next_turn = now + divide_up(gpu->turn_clock - before, gpu->issue_width);
    }
    if (kernel->next_turn == now && !gpu->system->watch.faulted)
        return; // none of its warps can go on
    bool is_over = kernel->run.blocks_ended == kernel->run.grid->block_count;
    pace->until = smaller(pace->until, is_over ? now : kernel->next_turn);
    pace->is_busy = true;
}

void gpu_run_untimed(Gpu *gpu, Pace *pace)
{
    for (KernelWork *kernel = gpu->kernels; kernel; kernel = kernel->next) {
        if (kernel->ending || gpu->system->watch.faulted)
            continue;
        if (kernel->survey)
            survey_go_on(kernel->survey, pace);
        else if (!kernel->timed)
            take_turn(kernel, pace);
    }
}
