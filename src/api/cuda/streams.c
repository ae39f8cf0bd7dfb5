// Streams. Each piece of work follows the last of its stream. The legacy stream and the blocking
// streams of its context also wait for one another.
#include <stdlib.h>

#include "api/cuda/graph.h"

static Handles handles;
static _Thread_local char this_thread;

CUstream create_stream(CUcontext context, unsigned flags)
{
    static uint64_t created;
    CUstream stream = simtlab_handle_add(&handles, NULL, sizeof *stream);
    CUstream *link = context->streams ? &context->streams->next : &context->streams;
    *stream = (struct CUstream_st){context, *link, .number = created++, .flags = flags};
    return *link = stream;
}

static void unlist(CUstream *link)
{
    CUstream stream = *link;
    *link = stream->next;
    leave_capture(stream);
    simtlab_work_keep(&stream->last, NULL);
    simtlab_handle_remove(&handles, stream);
}

void destroy_streams(CUcontext context)
{
    while (context->streams)
        unlist(&context->streams);
}

CUresult find_stream(CUstream *stream)
{
    if ((uintptr_t)*stream > (uintptr_t)CU_STREAM_PER_THREAD) {
        REQUIRE(simtlab_handle_find(&handles, *stream) && !(*stream)->destroyed, INVALID_HANDLE);
        return context_failure((*stream)->context);
    }
    CUcontext context;
    TRY(current_context(&context));
    CUstream found = context->streams;
    if (*stream == CU_STREAM_PER_THREAD) {
        while (found && found->thread != &this_thread)
            found = found->next;
        found = found ? found : create_stream(context, CU_STREAM_DEFAULT);
        found->thread = &this_thread;
    }
    *stream = found;
    return CUDA_SUCCESS;
}

static bool is_blocking(CUstream stream)
{
    return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

static void follow_stream(Work *work, CUstream stream)
{
    CUstream legacy = stream->context->streams;
    simtlab_work_after(work, stream->last);
    if (stream != legacy && is_blocking(stream))
        simtlab_work_after(work, legacy->last);
    for (CUstream other = legacy->next; stream == legacy && other; other = other->next)
        if (is_blocking(other))
            simtlab_work_after(work, other->last);
}

void stream_append(CUstream stream, Work *work)
{
    work->stream = stream->number + 1;
    follow_stream(work, stream);
    simtlab_work_keep(&stream->last, work);
    simtlab_process_queue(work);
}

CUstream captured_ahead_of(CUstream stream)
{
    for (CUstream other = stream->next; stream == stream->context->streams && other;
         other = other->next)
        if (other->capture && is_blocking(other))
            return other;
    return NULL;
}

CUresult check_not_captured(CUstream stream)
{
    if (stream->capture)
        return invalidate_capture(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUstream other = captured_ahead_of(stream);
    return other ? invalidate_capture(other, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

CUresult stream_run(CUstream stream, const Command *command)
{
    TRY(find_stream(&stream));
    if (stream->capture)
        return capture_command(stream, command);
    TRY(check_not_captured(stream));
    CUresult result = CUDA_SUCCESS;
    Work *work = command_work(command, FROM_STREAM, &result);
    if (work && command->description.type == CU_GRAPH_NODE_TYPE_KERNEL)
        simtlab_kernel_enqueue(work, stream->number);
    if (work)
        stream_append(stream, work);
    return result;
}

// Some work that a wait for the stream would have to see finished, or NULL.
static Work *unfinished_in(CUstream stream)
{
    if (stream != stream->context->streams)
        return work_is_over(stream->last) ? NULL : stream->last;
    for (CUstream other = stream; other; other = other->next)
        if (is_blocking(other) && !work_is_over(other->last))
            return other->last;
    return NULL;
}

CUresult stream_wait(CUstream stream)
{
    TRY(find_stream(&stream));
    TRY(check_not_captured(stream));
    Work *end = unfinished_in(stream);
    if (end && stream == stream->context->streams) {
        end = simtlab_work_create(the_system(), sizeof *end, NULL);
        follow_stream(end, stream);
        simtlab_work_submit(end);
    }
    simtlab_saving_print(stream->context->device);
    return end ? as_result(simtlab_process_wait(end)) : CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    ENTER;
    return stream_wait(hStream);
}

CUresult cuStreamQuery(CUstream hStream)
{
    ENTER;
    TRY(find_stream(&hStream));
    TRY(check_not_captured(hStream));
    TRY(as_result(simtlab_process_poll(unfinished_in(hStream))));
    TRY(find_stream(&hStream)); // another thread may have destroyed it
    return unfinished_in(hStream) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

int clamp_priority(CUcontext context, int priority)
{
    int greatest = 1 - (int)simtlab_device_setting(context->device, "queue.priorities");
    return priority > 0 ? 0 : priority < greatest ? greatest : priority;
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority)
{
    ENTER_CONTEXT;
    REQUIRE(phStream && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *phStream = create_stream(context, flags);
    (*phStream)->priority = clamp_priority(context, priority);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    return cuStreamCreateWithPriority(phStream, Flags, 0);
}

CUresult cuStreamDestroy(CUstream hStream)
{
    ENTER;
    REQUIRE(simtlab_handle_find(&handles, hStream) && !hStream->destroyed, INVALID_HANDLE);
    hStream->destroyed = true;
    leave_capture(hStream);
    for (CUstream *link = &hStream->context->streams; *link;)
        if ((*link)->destroyed && work_is_over((*link)->last))
            unlist(link);
        else
            link = &(*link)->next;
    return CUDA_SUCCESS;
}

#define STREAM_GETTER(name, Type, value)         \
    CUresult name(CUstream hStream, Type answer) \
    {                                            \
        ENTER;                                   \
        TRY(find_stream(&hStream));              \
        return ANSWER(answer, value);            \
    }

STREAM_GETTER(cuStreamGetFlags, unsigned *, hStream->flags)
STREAM_GETTER(cuStreamGetPriority, int *, hStream->priority)
STREAM_GETTER(cuStreamGetId, unsigned long long *, hStream->number)
STREAM_GETTER(cuStreamGetCtx, CUcontext *, hStream->context)
STREAM_GETTER(cuStreamGetDevice, CUdevice *, (CUdevice)hStream->context->device->gpu->number)

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx)
{
    MAYBE_ANSWER(pGreenCtx, NULL);
    return cuStreamGetCtx(hStream, pCtx);
}

// The device offers no window of persisting accesses and one domain for fences, and how the host
// waits takes no simulated time.
CUresult cuStreamSetAttribute(CUstream hStream, CUstreamAttrID attr, const CUstreamAttrValue *value)
{
    ENTER;
    TRY(find_stream(&hStream));
    REQUIRE(value, INVALID_VALUE);
    if (attr == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        hStream->priority = clamp_priority(hStream->context, value->priority);
    else if (attr == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW &&
             value->accessPolicyWindow.num_bytes)
        return not_supported("an access policy window");
    else
        REQUIRE(attr == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
                    attr == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY ||
                    attr == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN ||
                    attr == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP,
                INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetAttribute(CUstream hStream, CUstreamAttrID attr, CUstreamAttrValue *value_out)
{
    ENTER;
    TRY(find_stream(&hStream));
    if (attr != CU_LAUNCH_ATTRIBUTE_PRIORITY)
        return not_supported("reading a stream's attributes, other than its priority,");
    return ANSWER(value_out, (CUstreamAttrValue){.priority = hStream->priority});
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    ENTER_CONTEXT;
    Command command;
    TRY(command_describe(&command, context,
                         &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_HOST, .host = {fn, userData}}));
    return stream_run(hStream, &command);
}

typedef struct {
    CUstreamCallback function;
    CUstream stream;
    void *data;
} StreamCallback;

static CUresult failure_so_far(void)
{
    LOCKED;
    return as_result(the_system()->failure.kind);
}

static void call_back(void *data)
{
    const StreamCallback *callback = data;
    callback->function(callback->stream, failure_so_far(), callback->data);
}

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void *userData,
                             unsigned flags)
{
    ENTER;
    CUstream stream = hStream;
    REQUIRE(callback && flags == 0, INVALID_VALUE);
    TRY(find_stream(&stream));
    TRY(check_not_captured(stream));
    StreamCallback *kept = simtlab_zeroed(sizeof *kept);
    *kept = (StreamCallback){callback, hStream, userData};
    stream_append(stream, simtlab_process_callback((HostCall){call_back, kept, .owns_data = true,
                                                              .hears_of_failure = true}));
    return CUDA_SUCCESS;
}
