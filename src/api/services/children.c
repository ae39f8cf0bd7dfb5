// Dynamic parallelism: the launches that a kernel makes.
#include <string.h>

#include "api/services/runtime.h"

// A parameter buffer remembers the launch that it is for.
typedef struct {
    uint64_t function;
    unsigned grid[3], block[3], shared;
} Shape;

enum { BUFFER_PURPOSE = 0xcd9, SHAPE_ROOM = 64 };

static Shape read_shape(const Call *call, unsigned grid_argument)
{
    Shape shape = {.function = argument(call, 0),
                   .shared = (unsigned)argument(call, grid_argument + 2)};
    for (unsigned axis = 0; axis < 3; axis++) {
        shape.grid[axis] = (unsigned)argument_at(call, grid_argument, 4 * axis);
        shape.block[axis] = (unsigned)argument_at(call, grid_argument + 1, 4 * axis);
    }
    return shape;
}

static uint64_t create_buffer(const Call *call, Shape shape, uint64_t size)
{
    RegionRequest request = {.size = SHAPE_ROOM + smaller(size, LARGEST_PARAMETERS)};
    Region *buffer = simtlab_region_create(call->launch->device->gpu, request);
    if (!buffer)
        return 0;
    buffer->purpose = BUFFER_PURPOSE;
    memcpy(buffer->bytes, &shape, sizeof shape);
    return buffer->address + SHAPE_ROOM;
}

static Region *buffer_at(const Call *call, uint64_t address)
{
    Region *region = simtlab_region_at(call->launch->device->system, address - SHAPE_ROOM);
    return region && region->purpose == BUFFER_PURPOSE ? region : NULL;
}

// False if there is no such kernel, or simtlab refuses it.
static bool prepare(const Call *call, uint64_t function, Launch *launch)
{
    DeviceKernel *kernel = simtlab_module_kernel_at(call->launch->kernel.launch.module, function);
    Error error;
    if (!kernel || simtlab_kernel_prepare(kernel, launch, &error))
        return kernel;
    thread_fault(call->warp, call->lane, call->instruction, ERROR_REFUSED, "%s", error.message);
    return false;
}

uint64_t serve_get_parameter_buffer(const Call *call)
{
    return create_buffer(call, (Shape){0}, argument(call, 1));
}

uint64_t serve_get_parameter_buffer_v2(const Call *call)
{
    Launch launch = {0};
    Shape shape = read_shape(call, 1);
    return create_buffer(
        call, shape, prepare(call, shape.function, &launch) ? launch.program->parameter_bytes : 0);
}

static uint64_t launch_child(const Call *call, Shape shape, const Region *buffer, uint64_t stream)
{
    Launch launch = {.dynamic_shared = shape.shared,
                     .priority = call->launch->kernel.launch.priority};
    memcpy(launch.grid, shape.grid, sizeof launch.grid);
    memcpy(launch.block, shape.block, sizeof launch.block);
    if (!prepare(call, shape.function, &launch))
        return INVALID_FUNCTION;
    if ((buffer ? buffer->size - SHAPE_ROOM : 0) < launch.program->parameter_bytes)
        return INVALID_VALUE;
    if (!family_has_stream(call, stream))
        return INVALID_HANDLE;
    launch.parameters = buffer ? buffer->bytes + SHAPE_ROOM : NULL;
    Error error;
    Work *child = simtlab_launch_work(call->launch->device, &launch, FROM_KERNEL, &error);
    if (!child)
        return (uint64_t)simtlab_cuda_error(error.kind);
    const Warp *warp = call->warp;
    ((KernelWork *)child)->parent_core = warp->block->core;
    ((KernelWork *)child)->parent_thread = warp->slot * warp->grid->width + call->lane;
    return family_enqueue(call, stream, child);
}

static uint64_t launch_and_free(const Call *call, Shape shape, Region *buffer, uint64_t stream)
{
    uint64_t result = launch_child(call, shape, buffer, stream);
    if (buffer)
        simtlab_region_free(call->launch->device->system, buffer);
    return result;
}

uint64_t serve_launch_device(const Call *call)
{
    return launch_and_free(call, read_shape(call, 2), buffer_at(call, argument(call, 1)),
                           argument(call, 5));
}

uint64_t serve_launch_device_v2(const Call *call)
{
    Region *buffer = buffer_at(call, argument(call, 0));
    Shape shape;
    if (!buffer)
        return INVALID_VALUE;
    memcpy(&shape, buffer->bytes, sizeof shape);
    return launch_and_free(call, shape, buffer, argument(call, 1));
}

uint64_t serve_get_occupancy(const Call *call)
{
    Launch launch = {.dynamic_shared = argument(call, 3)};
    unsigned threads = (unsigned)argument(call, 2);
    if (!prepare(call, argument(call, 1), &launch))
        return INVALID_FUNCTION;
    return threads
               ? call_answer(
                     call, simtlab_device_occupancy(call->launch->device, &launch, threads).blocks,
                     sizeof(int))
               : INVALID_VALUE;
}
