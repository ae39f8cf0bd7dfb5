// Events. One that was never recorded stands for no work.
#include <stdlib.h>

#include "api/cuda/graph.h"

static Handles handles;

bool is_event(CUevent event)
{
    return simtlab_handle_find(&handles, event);
}

typedef struct {
    Work work;
    Time skipped; // that a resumed run did not simulate before it
} Recording;

static void note_time(Work *work)
{
    ((Recording *)work)->skipped = simtlab_saving_time_skipped(simtlab_process_device());
}

Work *recording_work(void)
{
    static const WorkHooks HOOKS = {.finish = note_time};
    return as_step(STEP_EVENT, simtlab_work_create(the_system(), sizeof(Recording), &HOOKS));
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    ENTER_CONTEXT;
    REQUIRE(phEvent &&
                Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS),
            INVALID_VALUE);
    REQUIRE(!(Flags & CU_EVENT_INTERPROCESS) || Flags & CU_EVENT_DISABLE_TIMING, INVALID_VALUE);
    *phEvent = simtlab_handle_add(&handles, NULL, sizeof **phEvent);
    (*phEvent)->flags = Flags;
    (*phEvent)->context = context;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    ENTER;
    REQUIRE(is_event(hEvent), INVALID_HANDLE);
    simtlab_work_keep(&hEvent->work, NULL);
    free(hEvent->frontier.items);
    simtlab_handle_remove(&handles, hEvent);
    return CUDA_SUCCESS;
}

// An external record or wait becomes a node of a captured graph, rather than an edge.
CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    ENTER;
    TRY(find_stream(&hStream));
    REQUIRE(is_event(hEvent) && hEvent->context == hStream->context, INVALID_HANDLE);
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL, INVALID_VALUE);
    if (hStream->capture && !flags) {
        capture_record(hEvent, hStream);
        return CUDA_SUCCESS;
    }
    return stream_run(hStream, &(Command){.description = {CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                                          .eventRecord = {hEvent}},
                                          hStream->context});
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    return cuEventRecordWithFlags(hEvent, hStream, 0);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    ENTER;
    TRY(find_stream(&hStream));
    REQUIRE(is_event(hEvent), INVALID_HANDLE);
    REQUIRE(Flags <= CU_EVENT_WAIT_EXTERNAL, INVALID_VALUE);
    if (!Flags && (hEvent->capture || hStream->capture))
        return capture_wait(hStream, hEvent);
    return stream_run(
        hStream, &(Command){.description = {CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {hEvent}},
                            hStream->context});
}

static CUresult check_recorded_for_real(CUevent event)
{
    REQUIRE(is_event(event), INVALID_HANDLE);
    REQUIRE(!event->capture, CAPTURED_EVENT);
    return context_failure(event->context);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    ENTER;
    TRY(check_recorded_for_real(hEvent));
    return hEvent->work ? as_result(simtlab_process_wait(hEvent->work)) : CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent)
{
    ENTER;
    TRY(check_recorded_for_real(hEvent));
    TRY(as_result(simtlab_process_poll(hEvent->work)));
    return is_event(hEvent) && !work_is_over(hEvent->work) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

// Asking after an event that is pending is a poll, as for cuEventQuery.
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    ENTER;
    REQUIRE(pMilliseconds, INVALID_VALUE);
    REQUIRE(is_event(hStart) && is_event(hEnd) && hStart->context == hEnd->context, INVALID_HANDLE);
    Time times[2];
    for (unsigned i = 0; i < 2; i++) {
        CUevent event = i ? hEnd : hStart;
        TRY(check_recorded_for_real(event));
        REQUIRE(event->work && !(event->flags & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE);
        TRY(cuEventQuery(event));
        times[i] = clocks_real_time(&the_system()->clocks, event->work->finished_at) +
                   ((const Recording *)event->work)->skipped;
    }
    *pMilliseconds = (float)((double)(int64_t)(times[1] - times[0]) / 1e12);
    return CUDA_SUCCESS;
}
