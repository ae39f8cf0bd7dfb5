// Capturing: what a stream is given becomes nodes of a graph. Another stream joins by waiting for
// an event that was recorded in the capture.
#include <pthread.h>
#include <stdlib.h>

#include "api/cuda/graph.h"

typedef struct Capture {
    struct Capture *next;
    uint64_t number;
    CUgraph graph;
    bool owns_graph, invalid;
    CUstream origin;
    CUstreamCaptureMode mode;
    pthread_t thread;
    ARRAY(CUstream) streams;
} Capture;

static Capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode;

CUresult invalidate_capture(CUstream stream, CUresult code)
{
    stream->capture->invalid = true;
    return code;
}

static void join(CUstream stream, Capture *capture)
{
    stream->capture = capture;
    APPEND(capture->streams, stream);
}

static void forget_frontier(CUstream stream)
{
    stream->capture = NULL;
    free(stream->frontier.items);
    stream->frontier = (Nodes){0};
}

static void end(Capture *capture, bool keeps_graph)
{
    Capture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    EACH (stream, capture->streams)
        if (*stream)
            forget_frontier(*stream);
    capture->graph->captures--;
    if (capture->owns_graph && !keeps_graph)
        graph_destroy(capture->graph);
    free(capture->streams.items);
    free(capture);
}

void leave_capture(CUstream stream)
{
    Capture *capture = stream->capture;
    if (capture && capture->origin == stream) {
        end(capture, false);
    } else if (capture) {
        EACH (member, capture->streams)
            *member = *member == stream ? NULL : *member;
        forget_frontier(stream);
    }
}

void end_captures_into(CUgraph graph)
{
    for (Capture *capture = captures, *next; capture; capture = next) {
        next = capture->next;
        if (capture->graph == graph)
            end(capture, true);
    }
}

CUresult capture_command(CUstream stream, const Command *command)
{
    REQUIRE(!stream->capture->invalid, STREAM_CAPTURE_INVALIDATED);
    CUgraphNode node = graph_add(stream->capture->graph, command, &stream->frontier);
    stream->frontier.count = 0;
    APPEND(stream->frontier, node);
    return CUDA_SUCCESS;
}

static void include_all(Nodes *list, const Nodes *more)
{
    EACH (node, *more)
        include_node(list, *node);
}

void capture_record(CUevent event, CUstream stream)
{
    event->capture = stream->capture->number;
    event->frontier.count = 0;
    include_all(&event->frontier, &stream->frontier);
}

CUresult capture_wait(CUstream stream, CUevent event)
{
    if (!event->capture)
        return event->work ? invalidate_capture(stream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                           : CUDA_SUCCESS;
    Capture *capture = captures;
    while (capture && capture->number != event->capture)
        capture = capture->next;
    REQUIRE(capture, INVALID_VALUE);
    if (stream->capture && stream->capture != capture)
        return invalidate_capture(stream, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    REQUIRE(stream != stream->context->streams, STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture)
        join(stream, capture);
    include_all(&stream->frontier, &event->frontier);
    return CUDA_SUCCESS;
}

static bool is_own(const Capture *capture)
{
    return pthread_equal(capture->thread, pthread_self());
}

CUresult check_safe_during_capture(void)
{
    for (Capture *capture = captures; capture; capture = capture->next) {
        bool forbids = is_own(capture) ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
                                             thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED
                                       : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                             thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (forbids)
            return invalidate_capture(capture->origin, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return CUDA_SUCCESS;
}

static CUresult begin(CUstream stream, CUgraph graph, const Nodes *frontier,
                      CUstreamCaptureMode mode)
{
    static uint64_t begun;
    TRY(find_stream(&stream));
    REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    REQUIRE(stream != stream->context->streams, STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, ILLEGAL_STATE);
    Capture *capture = simtlab_zeroed(sizeof *capture);
    *capture = (Capture){captures,      ++begun,          graph ? graph : graph_create(false),
                         !graph,        .origin = stream, mode,
                         pthread_self()};
    captures = capture;
    capture->graph->captures++;
    join(stream, capture);
    include_all(&stream->frontier, frontier);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    ENTER;
    return begin(hStream, NULL, &(Nodes){0}, mode);
}

CUresult cuStreamBeginCaptureToGraph(CUstream hStream, CUgraph hGraph,
                                     const CUgraphNode *dependencies,
                                     const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                     CUstreamCaptureMode mode)
{
    ENTER;
    (void)dependencyData;
    Nodes frontier;
    TRY(read_nodes(hGraph, dependencies, numDependencies, &frontier));
    return begin(hStream, hGraph, &frontier, mode);
}

// Whether every other stream's last nodes come before the end of the one that began the capture.
static bool all_joined(const Capture *capture)
{
    bool *before_end = simtlab_zeroed(capture->graph->nodes.count + 1);
    Nodes found = {0};
    include_all(&found, &capture->origin->frontier);
    for (unsigned i = 0; i < found.count; i++) {
        CUgraphNode node = found.items[i];
        if (!before_end[node->position])
            EACH (earlier, node->dependencies)
                APPEND(found, *earlier);
        before_end[node->position] = true;
    }
    bool joined = true;
    EACH (stream, capture->streams)
        for (unsigned i = 0; *stream && i < (*stream)->frontier.count; i++)
            joined &= before_end[(*stream)->frontier.items[i]->position];
    free(found.items);
    free(before_end);
    return joined;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    ENTER;
    TRY(find_stream(&hStream));
    Capture *capture = hStream->capture;
    REQUIRE(capture, ILLEGAL_STATE);
    REQUIRE(capture->origin == hStream, STREAM_CAPTURE_UNMATCHED);
    REQUIRE(is_own(capture) || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED,
            STREAM_CAPTURE_WRONG_THREAD);
    CUresult result = capture->invalid      ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                      : all_joined(capture) ? CUDA_SUCCESS
                                            : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    MAYBE_ANSWER(phGraph, result == CUDA_SUCCESS ? capture->graph : NULL);
    end(capture, result == CUDA_SUCCESS && phGraph);
    return result;
}

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                cuuint64_t *id_out, CUgraph *graph_out,
                                const CUgraphNode **dependencies_out,
                                const CUgraphEdgeData **edgeData_out, size_t *numDependencies_out)
{
    ENTER;
    TRY(find_stream(&hStream));
    REQUIRE(!captured_ahead_of(hStream), STREAM_CAPTURE_IMPLICIT);
    const Capture *capture = hStream->capture;
    if (!capture)
        return ANSWER(captureStatus_out, CU_STREAM_CAPTURE_STATUS_NONE);
    MAYBE_ANSWER(id_out, capture->number);
    MAYBE_ANSWER(graph_out, capture->graph);
    MAYBE_ANSWER(dependencies_out, hStream->frontier.items);
    MAYBE_ANSWER(edgeData_out, NULL);
    MAYBE_ANSWER(numDependencies_out, hStream->frontier.count);
    return ANSWER(captureStatus_out, capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                      : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    return cuStreamGetCaptureInfo(hStream, captureStatus, NULL, NULL, NULL, NULL, NULL);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream hStream, CUgraphNode *dependencies,
                                           const CUgraphEdgeData *dependencyData,
                                           size_t numDependencies, unsigned flags)
{
    ENTER;
    (void)dependencyData;
    Nodes given;
    TRY(find_stream(&hStream));
    REQUIRE(hStream->capture, ILLEGAL_STATE);
    REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES, INVALID_VALUE);
    TRY(read_nodes(hStream->capture->graph, dependencies, numDependencies, &given));
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        hStream->frontier.count = 0;
    include_all(&hStream->frontier, &given);
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
