// Lays out a kernel's arguments and its local memory.
#include <stdlib.h>
#include <string.h>

#include "api/opencl/kernels/parts.h"

enum { LOCAL_ALIGNMENT = 128 }; // that of long16

_Static_assert(CLC_FIRST_PAGE == HEAP_START &&
                   DEVICE_SPAN / CLC_PAGE_BYTES <= 1 << (32 - CLC_DIMENSION_BITS),
               "a page of the first GPU's memory must fit in a ClcImplicit");

// Returns where the argument's memory starts, and moves *end past it. Absurd sizes stay absurd.
static uint64_t take_local(const uint8_t *value, uint64_t *end)
{
    uint64_t size;
    memcpy(&size, value, sizeof size);
    uint64_t start = size ? round_up(*end, LOCAL_ALIGNMENT) : *end;
    *end = start + smaller(size, UINT32_MAX);
    return start;
}

uint64_t simtlab_clc_local_bytes(const ClcLaunch *launch)
{
    uint64_t end = launch->launch.program->shared_bytes;
    for (unsigned i = 0; i < launch->kernel->arguments.count; i++)
        if (launch->kernel->arguments.items[i].kind == ARGUMENT_LOCAL)
            take_local(launch->values[i], &end);
    return end;
}

// A kernel that reads no implicit argument may have no room for them.
static void put(const Program *program, uint8_t *parameters, uint64_t offset, const void *value,
                size_t size)
{
    if (offset < program->parameter_bytes)
        memcpy(parameters + offset, value, smaller(size, program->parameter_bytes - offset));
}

static void fill_parameters(const Device *device, const ClcLaunch *launch,
                            const ClcImplicit *implicit, uint8_t *parameters)
{
    const Program *program = launch->launch.program;
    const ClcKernel *kernel = launch->kernel;
    uint64_t *offsets = simtlab_zeroed((kernel->arguments.count + 1) * sizeof *offsets);
    put(program, parameters, simtlab_clc_target(device)->place(kernel, program, offsets), implicit,
        sizeof *implicit);
    uint64_t end = program->shared_bytes;
    for (unsigned i = 0; i < kernel->arguments.count; i++) {
        const ClcArgument *argument = &kernel->arguments.items[i];
        bool is_local = argument->kind == ARGUMENT_LOCAL;
        uint64_t start = is_local ? take_local(launch->values[i], &end) : 0;
        put(program, parameters, offsets[i], is_local ? (const uint8_t *)&start : launch->values[i],
            argument->size);
    }
    free(offsets);
}

bool simtlab_clc_launch(Device *device, const ClcLaunch *launch, Work *works[2], Error *error)
{
    Launch whole = launch->launch;
    whole.dynamic_shared = simtlab_clc_local_bytes(launch) - whole.program->shared_bytes;
    Occupancy occupancy;
    if (!simtlab_launch_fits(device, &whole, &occupancy, error))
        return false;
    uint64_t buffer = CLC_FIRST_PAGE;
    works[1] = launch->program->prints ? clc_print_work(device, &buffer) : NULL;
    if (launch->program->prints && !works[1])
        return FAIL(error, ERROR_LAUNCH_RESOURCES, "no memory is left for printf's buffer");

    unsigned page = (unsigned)((buffer - CLC_FIRST_PAGE) / CLC_PAGE_BYTES);
    ClcImplicit implicit = {page << CLC_DIMENSION_BITS | launch->dimensions, {0}};
    memcpy(implicit.offset, launch->offset, sizeof implicit.offset);
    uint8_t *parameters = simtlab_zeroed(whole.program->parameter_bytes + 1);
    fill_parameters(device, launch, &implicit, parameters);
    whole.parameters = parameters;
    works[0] = simtlab_launch_work(device, &whole, FROM_STREAM, error);
    free(parameters);
    if (!works[0] && works[1]) {
        works[1]->is_void = true; // so that it only frees its buffer
        simtlab_work_submit(works[1]);
    }
    return works[0];
}
