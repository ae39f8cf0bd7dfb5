#include <stdatomic.h>
#include <unistd.h>

#include "rig.h"

static cl_int status_of(cl_event event)
{
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static void note_status(cl_event event, cl_int status, void *noted)
{
    (void)event;
    atomic_store((atomic_int *)noted, status);
}

static int heard(atomic_int *noted)
{
    while (atomic_load(noted) == CL_QUEUED)
        usleep(1000);
    return atomic_load(noted);
}

// A write waits for a user event, and another queue's read waits for that behind a barrier.
static void test_gate(cl_int outcome)
{
    cl_command_queue second = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = buffer_of(&(cl_int){1}, sizeof(cl_int));
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event write;
    cl_event marker;
    static const cl_int TWO = 2;
    cl_int seen = 0;
    atomic_int noted = CL_QUEUED;
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof TWO, &TWO, 1, &gate, &write));
    OK(clSetEventCallback(write, CL_COMPLETE, note_status, &noted));
    OK(clEnqueueBarrierWithWaitList(second, 1, &write, NULL));
    OK(clEnqueueReadBuffer(second, buffer, CL_FALSE, 0, sizeof seen, &seen, UNORDERED));
    OK(clEnqueueMarkerWithWaitList(second, 0, NULL, &marker));
    for (int i = 0; i < 2000; i++) // which is no deadlock, however long it goes on
        EQUAL(status_of(marker), CL_QUEUED);
    EQUAL(atomic_load(&noted), CL_QUEUED);

    OK(clSetUserEventStatus(gate, outcome));
    EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    cl_int expected = outcome < 0 ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
    EQUAL(clWaitForEvents(1, &write), expected);
    EQUAL(heard(&noted), expected);
    cl_uint mappings;
    clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, sizeof TWO, 1, &gate, NULL, &code);
    EQUAL(code, expected);
    OK(clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT, sizeof mappings, &mappings, NULL));
    EQUAL(mappings, outcome == CL_COMPLETE);
    while (status_of(marker) > CL_COMPLETE)
        continue;
    EQUAL(seen, outcome < 0 ? 1 : 2);
    cl_ulong time;
    EQUAL(clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    OK(clReleaseCommandQueue(second));
}

void test_events(void)
{
    test_gate(CL_COMPLETE);
    test_gate(-1);
    OK(clReleaseEvent(clCreateUserEvent(context, NULL))); // nothing waits for it
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
    FAILS(clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &code),
          CL_INVALID_QUEUE_PROPERTIES);
}
