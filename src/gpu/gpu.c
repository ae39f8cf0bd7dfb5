#include "gpu/sampling/planner.h"
#include "gpu/space/pages.h"
#include "gpu/system.h"

void gpu_open(Gpu *gpu, System *system, unsigned number)
{
    const Config *config = system->config;
    gpu->mapper =
        (Mapper){(HEAP_START + number * DEVICE_SPAN) / LINE_BYTES, pages_find, pages_fault};
    gpu->system = system;
    gpu->number = number;
    gpu->memory.arena = system->arena;
    gpu->timed_launches = timed_launches(system->arena, config);
    gpu->planner = planner_create(system->arena, config);
    gpu->next_code = CODE_START;
    gpu->issue_width = (unsigned)(simtlab_setting(config, "core.count") *
                                  simtlab_setting(config, "core.schedulers"));
    gpu->queues =
        simtlab_allocate(system->arena, simtlab_setting(config, "queue.count"), sizeof(void *));
    gpu->link = link_create(config, gpu->counts);
    entries_open(gpu);
}

void gpu_clear(Gpu *gpu)
{
    machine_destroy(gpu->machine);
    gpu->machine = NULL;
    gpu->kernels = NULL;
    entries_open(gpu);
    gpu->in_flight = gpu->timed_in_flight = 0;
    simtlab_work_keep(&gpu->batch, NULL);
    for (unsigned i = 0; i < MOST_ENGINES; i++)
        gpu->engines[i].first = NULL;
    for (unsigned i = 0; i < simtlab_setting(gpu->system->config, "queue.count"); i++)
        simtlab_work_keep(&gpu->queues[i], NULL);
}

Machine *gpu_machine(Gpu *gpu)
{
    System *system = gpu->system;
    if (!gpu->machine && system->timed)
        gpu->machine = machine_create(&(MachinePlace){
            system->config, system->sink, gpu->counts, system->effects, &gpu->mapper, &gpu->link,
            &system->clocks, gpu->number, system->probe, &gpu->memory});
    return gpu->machine;
}

void gpu_note_copy(Gpu *gpu, uint64_t address, uint64_t size)
{
    if (gpu_machine(gpu))
        machine_note_copy(gpu->machine, address, size);
}

uint64_t gpu_instructions(const Gpu *gpu)
{
    return gpu->turn_clock + (gpu->machine ? machine_instructions(gpu->machine) : 0);
}
