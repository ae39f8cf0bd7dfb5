// Events: waiting for them, their callbacks and their times, and those that the program sets.
#include "api/opencl/platform.h"

typedef void Notify(cl_event event, cl_int status, void *data);

struct Listener {
    Listener *next;
    cl_event event;
    cl_int status; // that it is waiting for
    Notify *notify;
    void *data;
};

static void destroy(void *object)
{
    cl_event event = object;
    simtlab_work_keep(&event->work, NULL);
    free(event->storage);
    let_go(event->queue);
}

cl_event create_event(cl_context context, cl_command_type type)
{
    cl_event event = create_object(EVENT, sizeof *event, context, destroy);
    event->type = type;
    return event;
}

// A user event's is not submitted until its status is set.
Work *work_of_event(cl_event event)
{
    if (!event->work && event->status > CL_COMPLETE) {
        simtlab_work_keep(&event->work, simtlab_work_create(the_system(), sizeof(Work), NULL));
        simtlab_process_count_gates(1);
    }
    return event->work;
}

// A fault ends every command.
static cl_int status_of(cl_event event)
{
    return event->queue && event->status > CL_COMPLETE && the_system()->failure.kind
               ? CL_OUT_OF_RESOURCES
               : event->status;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    IN_CALL;
    REQUIRE(count && events, INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(is_a(EVENT, events[i]), INVALID_EVENT);
        REQUIRE(events[i]->object.context == events[0]->object.context, INVALID_CONTEXT);
    }
    bool all_ran = true;
    for (cl_uint i = 0; i < count; i++) {
        cl_event event = hold(events[i]);
        wait_for_work(work_of_event(event));
        all_ran &= event->status == CL_COMPLETE;
        let_go(event);
    }
    return all_ran ? CL_SUCCESS : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

static cl_int poll_status(cl_event event)
{
    hold(event);
    if (event->queue)
        simtlab_process_poll(event->work);
    cl_int status = status_of(event);
    let_go(event);
    return status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value, size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(EVENT, event), INVALID_EVENT);
    switch (name) {
        ANSWER(CL_EVENT_COMMAND_QUEUE, cl_command_queue, event->queue);
        ANSWER(CL_EVENT_CONTEXT, cl_context, event->object.context);
        ANSWER(CL_EVENT_COMMAND_TYPE, cl_command_type, event->type);
        ANSWER(CL_EVENT_REFERENCE_COUNT, cl_uint, event->object.references);
        ANSWER(CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int, poll_status(event));
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *value,
                               size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(EVENT, event), INVALID_EVENT);
    REQUIRE(event->queue && event->queue->properties & CL_QUEUE_PROFILING_ENABLE &&
                poll_status(event) == CL_COMPLETE,
            PROFILING_INFO_NOT_AVAILABLE);
    switch (name) {
        ANSWER(CL_PROFILING_COMMAND_QUEUED, cl_ulong, event->queued);
        ANSWER(CL_PROFILING_COMMAND_SUBMIT, cl_ulong, event->submitted);
        ANSWER(CL_PROFILING_COMMAND_START, cl_ulong, event->started);
        ANSWER(CL_PROFILING_COMMAND_END, cl_ulong, event->ended);
    default:
        return CL_INVALID_VALUE;
    }
}

// It is called without the lock.
static void tell(void *data)
{
    Listener *listener = data;
    cl_int status;
    {
        IN_CALL;
        status = status_of(listener->event);
    }
    listener->notify(listener->event, status < 0 ? status : listener->status, listener->data);
    IN_CALL;
    let_go(listener->event);
    free(listener);
}

cl_int clSetEventCallback(cl_event event, cl_int status, Notify *notify, void *data)
{
    IN_CALL;
    REQUIRE(is_a(EVENT, event), INVALID_EVENT);
    REQUIRE(notify && status >= CL_COMPLETE && status <= CL_SUBMITTED, INVALID_VALUE);
    Listener *listener =
        duplicate(&(Listener){NULL, hold(event), status, notify, data}, sizeof *listener);
    if (status_of(event) <= status) {
        call_later(tell, listener);
    } else if (!event->queue) {
        listener->next = event->listeners;
        event->listeners = listener;
    } else {
        Work *work = simtlab_process_callback((HostCall){tell, listener, .hears_of_failure = true});
        (status == CL_COMPLETE ? simtlab_work_after : simtlab_work_after_start)(work, event->work);
        simtlab_process_queue(work);
    }
    return CL_SUCCESS;
}

static cl_int create_user_event(cl_context context, cl_event *made)
{
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    *made = create_event(context, CL_COMMAND_USER);
    (*made)->status = CL_SUBMITTED;
    return CL_SUCCESS;
}

cl_event clCreateUserEvent(cl_context context, cl_int *errcode_ret)
{
    CREATE(cl_event, create_user_event(context, &made));
}

cl_int clSetUserEventStatus(cl_event event, cl_int status)
{
    IN_CALL;
    REQUIRE(is_a(EVENT, event) && !event->queue, INVALID_EVENT);
    REQUIRE(status <= CL_COMPLETE, INVALID_VALUE);
    REQUIRE(event->status > CL_COMPLETE, INVALID_OPERATION);
    event->status = status;
    if (event->work) {
        simtlab_work_submit(event->work);
        simtlab_process_count_gates(-1);
    }
    for (; event->listeners; event->listeners = event->listeners->next)
        call_later(tell, event->listeners);
    return CL_SUCCESS;
}
