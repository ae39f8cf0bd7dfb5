// Enqueuing kernels.
#include "api/opencl/platform.h"

enum { CHOSEN_GROUP = 256 }; // the most work-items in a group that the program left to us

typedef struct {
    cl_uint dimensions;
    const size_t *offset, *global, *local;
} Range;

// Each side is the longest that divides the range, and that the sides before it leave room for.
static void choose_group(const ClcLaunch *launch, const size_t global[3], size_t local[3])
{
    size_t room = smaller(CHOSEN_GROUP, largest_group_of(launch));
    largest_work_items(local);
    for (unsigned axis = 0; axis < 3; axis++) {
        size_t longest = smaller(local[axis], room);
        local[axis] = 1;
        for (size_t side = 2; side <= longest; side++)
            local[axis] = global[axis] % side ? local[axis] : side;
        room /= local[axis];
    }
}

static cl_int shape_launch(ClcLaunch *launch, Range range)
{
    REQUIRE(range.dimensions >= 1 && range.dimensions <= 3, INVALID_WORK_DIMENSION);
    REQUIRE(range.global, INVALID_GLOBAL_WORK_SIZE);
    size_t global[3] = {1, 1, 1};
    size_t local[3] = {1, 1, 1};
    launch->dimensions = range.dimensions;
    for (unsigned axis = 0; axis < range.dimensions; axis++) {
        global[axis] = range.global[axis];
        local[axis] = range.local ? range.local[axis] : 1;
        size_t offset = range.offset ? range.offset[axis] : 0;
        REQUIRE(global[axis] && global[axis] <= UINT32_MAX, INVALID_GLOBAL_WORK_SIZE);
        REQUIRE(offset <= UINT32_MAX, INVALID_GLOBAL_OFFSET);
        launch->offset[axis] = (unsigned)offset;
    }
    const unsigned *required = launch->kernel->required;
    REQUIRE(range.local || !required[0], INVALID_WORK_GROUP_SIZE);
    if (!range.local)
        choose_group(launch, global, local);

    size_t most[3];
    largest_work_items(most);
    for (unsigned axis = 0; axis < 3; axis++) {
        REQUIRE(local[axis] && global[axis] % local[axis] == 0 &&
                    (!required[0] || local[axis] == required[axis]),
                INVALID_WORK_GROUP_SIZE);
        REQUIRE(local[axis] <= most[axis], INVALID_WORK_ITEM_SIZE);
        launch->launch.block[axis] = (unsigned)local[axis];
        launch->launch.grid[axis] = (unsigned)(global[axis] / local[axis]);
    }
    return local[0] * local[1] * local[2] <= largest_work_group() ? CL_SUCCESS
                                                                  : CL_INVALID_WORK_GROUP_SIZE;
}

static cl_int make_work(cl_kernel kernel, Range range, Work *works[2])
{
    ClcLaunch launch = prepare_kernel(kernel);
    Error error;
    cl_int code = shape_launch(&launch, range);
    if (code == CL_SUCCESS &&
        !simtlab_clc_launch(simtlab_process_device(), &launch, works, &error)) {
        simtlab_process_report(&error);
        code = error.kind == ERROR_LAUNCH_SHAPE ? CL_INVALID_GLOBAL_WORK_SIZE : CL_OUT_OF_RESOURCES;
    }
    free((void *)launch.values);
    return code;
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_command_type type, cl_kernel kernel,
                             Range range, Order order)
{
    IN_CALL;
    TRY(check_order(queue, order));
    REQUIRE(is_a(KERNEL, kernel), INVALID_KERNEL);
    REQUIRE(kernel->object.context == queue->object.context, INVALID_CONTEXT);
    const Argument *end = kernel->arguments + kernel->interface->arguments.count;
    for (const Argument *argument = kernel->arguments; argument < end; argument++) {
        REQUIRE(argument->bytes, INVALID_KERNEL_ARGS);
        REQUIRE(!argument->memory || is_memory(argument->memory), INVALID_MEM_OBJECT);
    }
    Work *works[2];
    TRY(make_work(kernel, range, works));
    cl_event command = begin_command(queue, type, order);
    command_uses(command, kernel);
    for (const Argument *argument = kernel->arguments; argument < end; argument++)
        command_uses(command, argument->memory);
    simtlab_work_keep(&command->launch, works[0]);
    add_part(command, works[0]);
    add_part(command, works[1]);
    return submit_command(command, order, false);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint count, const cl_event *events, cl_event *event)
{
    return enqueue_kernel(queue, CL_COMMAND_NDRANGE_KERNEL, kernel,
                          (Range){dimensions, offset, global, local},
                          (Order){count, events, event});
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count,
                     const cl_event *events, cl_event *event)
{
    const size_t one = 1;
    return enqueue_kernel(queue, CL_COMMAND_TASK, kernel, (Range){1, NULL, &one, &one},
                          (Order){count, events, event});
}

// A GPU cannot run the host's code.
cl_int clEnqueueNativeKernel(cl_command_queue queue, void (*function)(void *), void *arguments,
                             size_t size, cl_uint memory_count, const cl_mem *memories,
                             const void **places, cl_uint count, const cl_event *events,
                             cl_event *event)
{
    (void)function, (void)arguments, (void)size, (void)memory_count, (void)memories, (void)places;
    IN_CALL;
    TRY(check_order(queue, (Order){count, events, event}));
    return CL_INVALID_OPERATION;
}
