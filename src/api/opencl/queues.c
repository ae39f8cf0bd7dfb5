// Command queues, all of which are in order, so that a marker and a barrier are the same.
#include "api/opencl/platform.h"

static void destroy(void *object)
{
    simtlab_work_keep(&((cl_command_queue)object)->last, NULL);
}

static cl_int create(cl_context context, cl_device_id device,
                     cl_command_queue_properties properties, cl_command_queue *made)
{
    static uint64_t created;
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    REQUIRE(device == &the_device, INVALID_DEVICE);
    REQUIRE(properties <= (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE),
            INVALID_VALUE);
    REQUIRE(!(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), INVALID_QUEUE_PROPERTIES);
    *made = create_object(QUEUE, sizeof **made, context, destroy);
    (*made)->properties = properties;
    (*made)->number = created++;
    return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *errcode_ret)
{
    CREATE(cl_command_queue, create(context, device, properties, &made));
}

// It is OpenCL 2.0's, but many programs call it without asking for the version.
cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *list,
                                                    cl_int *errcode_ret)
{
    cl_command_queue_properties properties = 0;
    for (; list && *list; list += 2)
        properties |= *list == CL_QUEUE_PROPERTIES ? list[1] : CL_ULONG_MAX;
    return clCreateCommandQueue(context, device, properties, errcode_ret);
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t room,
                             void *value, size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(QUEUE, queue), INVALID_COMMAND_QUEUE);
    switch (name) {
        ANSWER(CL_QUEUE_CONTEXT, cl_context, queue->object.context);
        ANSWER(CL_QUEUE_DEVICE, cl_device_id, &the_device);
        ANSWER(CL_QUEUE_REFERENCE_COUNT, cl_uint, queue->object.references);
        ANSWER(CL_QUEUE_PROPERTIES, cl_command_queue_properties, queue->properties);
    default:
        return CL_INVALID_VALUE;
    }
}

// A command is submitted as soon as nothing is before it.
cl_int clFlush(cl_command_queue queue)
{
    IN_CALL;
    return is_a(QUEUE, queue) ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
}

cl_int clFinish(cl_command_queue queue)
{
    IN_CALL;
    REQUIRE(is_a(QUEUE, queue), INVALID_COMMAND_QUEUE);
    return wait_for_work(queue->last);
}

static cl_int enqueue_nothing(cl_command_queue queue, cl_command_type type, Order order)
{
    IN_CALL;
    TRY(check_order(queue, order));
    return submit_command(begin_command(queue, type, order), order, false);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *events,
                                   cl_event *event)
{
    return enqueue_nothing(queue, CL_COMMAND_MARKER, (Order){count, events, event});
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *events,
                                    cl_event *event)
{
    return enqueue_nothing(queue, CL_COMMAND_BARRIER, (Order){count, events, event});
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    TRY(clFlush(queue));
    return event ? clEnqueueMarkerWithWaitList(queue, 0, NULL, event) : CL_INVALID_VALUE;
}

cl_int clEnqueueBarrier(cl_command_queue queue)
{
    return clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL);
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *events)
{
    TRY(clFlush(queue));
    REQUIRE(count && events, INVALID_VALUE);
    cl_int code = clEnqueueBarrierWithWaitList(queue, count, events, NULL);
    return code == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : code;
}

// Memory objects never leave the device.
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint memory_count,
                                  const cl_mem *memories, cl_mem_migration_flags flags,
                                  cl_uint count, const cl_event *events, cl_event *event)
{
    IN_CALL;
    Order order = {count, events, event};
    TRY(check_order(queue, order));
    REQUIRE(memory_count && memories &&
                flags <= (CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED),
            INVALID_VALUE);
    for (cl_uint i = 0; i < memory_count; i++) {
        REQUIRE(is_memory(memories[i]), INVALID_MEM_OBJECT);
        REQUIRE(memories[i]->object.context == queue->object.context, INVALID_CONTEXT);
    }
    return enqueue_nothing(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, order);
}
