// A launch, as work.
#include <string.h>

#include "api/saved/saving.h"
#include "api/services/services.h"
#include "exec/gcn/gcn.h"

enum { WORKSPACE_BYTES = 8 };

bool simtlab_launch_fits(const Device *device, const Launch *launch, Occupancy *occupancy,
                         Error *error)
{
    bool fits = check_launch(device->system->config, launch, occupancy, error);
    if (!fits)
        error_prefix(error, "cannot launch %s: ", launch->program->name);
    return fits;
}

static void discard(Work *work)
{
    LaunchWork *launch = (LaunchWork *)work;
    kernel_discard(work);
    family_destroy(launch->family);
    if (launch->kernel.launch.workspace)
        simtlab_device_free(launch->device, launch->kernel.launch.workspace);
}

Work *simtlab_launch_work(Device *device, const Launch *launch, LaunchOrigin origin, Error *error)
{
    static const WorkHooks HOOKS = {.start = kernel_start, .discard = discard};
    Occupancy occupancy;
    if (!simtlab_launch_fits(device, launch, &occupancy, error))
        return NULL;
    bool is_gcn = launch->program->gcn;
    uint64_t room = is_gcn                ? gcn_workspace_bytes(launch->program)
                    : launch->cooperative ? WORKSPACE_BYTES
                                          : 0;
    uint64_t workspace = room ? simtlab_device_allocate(device, room) : 0;
    if (room && !workspace) {
        error_set(error, ERROR_LAUNCH_RESOURCES, "no memory is left for a grid's %s",
                  is_gcn ? "arguments" : "barrier");
        return NULL;
    }
    if (origin == FROM_STREAM)
        simtlab_pages_notice_host(device->system);

    size_t bytes = launch->program->parameter_bytes;
    LaunchWork *work = simtlab_work_create(device->host->system, sizeof *work + bytes, &HOOKS);
    work->device = device;
    if (bytes)
        memcpy(work->parameters, launch->parameters, bytes);
    KernelWork *kernel = &work->kernel;
    kernel->launch = *launch;
    kernel->launch.parameters = work->parameters;
    kernel->launch.stack_limit = device->stack_limit;
    kernel->launch.workspace = workspace;
    if (is_gcn)
        gcn_fill_workspace(&kernel->launch, simtlab_device_bytes(device, workspace, room));
    kernel->launch.serve = serve_calls;
    kernel->launch.server = work;
    kernel->occupancy = occupancy;
    kernel->launch.tenant = tenant_of(device);
    kernel->memory = &device->gpu->memory;
    kernel_prepare(kernel, device->host->gpu, origin);
    return origin == FROM_KERNEL ? &kernel->work
                                 : simtlab_saving_step(device, STEP_LAUNCH, &kernel->work);
}

Occupancy simtlab_device_occupancy(const Device *device, const Launch *launch, unsigned threads)
{
    return launch_occupancy(device->system->config, launch, threads);
}

uint64_t simtlab_device_clusters(const Device *device, unsigned blocks_per_core, unsigned size)
{
    return clusters_held(device->system->config, blocks_per_core, size);
}
