// Graphs, built by hand and by capture. With "timed", what they cost too.
#include <thread>

#include "checks.h"

__global__ void append(int *log, int digit) { *log = 10 * *log + digit; }

__global__ void count_down(cudaGraphConditionalHandle handle, int *left, int *log)
{
    *log = 10 * *log + *left;
    cudaGraphSetConditional(handle, --*left > 0);
}

static void check_by_hand()
{
    int *log = device_alloc<int>(1), digit = 1, result = 0;
    void *arguments[] = {&log, &digit};
    cudaKernelNodeParams kernel = {(void *)append, 1, 1, 0, arguments};
    cudaMemsetParams clear = {log, 0, 0, 4, 1, 1};
    cudaGraph_t graph;
    cudaGraphNode_t second, first, fill, copy;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddKernelNode(&second, graph, nullptr, 0, &kernel));
    CHECK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &clear));
    digit = 2;
    CHECK(cudaGraphAddKernelNode(&first, graph, &fill, 1, &kernel));
    CHECK(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
    CHECK(cudaGraphAddMemcpyNode1D(&copy, graph, &second, 1, &result, log, 4, cudaMemcpyDeviceToHost));

    size_t count;
    CHECK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
    EXPECT(count, 3);
    cudaKernelNodeParams read;
    CHECK(cudaGraphKernelNodeGetParams(second, &read));
    EXPECT(read.func == (void *)append && *(int *)read.kernelParams[1] == 1, true);

    cudaGraphExec_t executable = instantiate(graph);
    auto run = [&] {
        CHECK(cudaGraphLaunch(executable, 0));
        CHECK(cudaDeviceSynchronize());
        return result;
    };
    EXPECT(run(), 21);
    digit = 7;
    CHECK(cudaGraphExecKernelNodeSetParams(executable, second, &kernel));
    EXPECT(run(), 27);
    CHECK(cudaGraphNodeSetEnabled(executable, first, false));
    EXPECT(run(), 7);

    CHECK(cudaGraphAddDependencies(graph, &copy, &fill, nullptr, 1));
    EXPECT(cudaGraphInstantiate(&executable, graph), cudaErrorInvalidValue); // a cycle
    CHECK(cudaGraphDestroy(graph));
    EXPECT(cudaGraphDestroyNode(fill), cudaErrorInvalidValue);
    cudaGetLastError();
}

static void check_capture()
{
    int *log = upload(std::vector<int>(1));
    cudaStream_t main = new_stream(), side = new_stream();
    auto record = [&](int digit) {
        return capture(main, [&] {
            append<<<1, 1, 0, main>>>(log, digit);
            CHECK(cudaStreamWaitEvent(side, mark(main)));
            append<<<1, 1, 0, side>>>(log, digit + 1);
            CHECK(cudaStreamWaitEvent(main, mark(side)));
        });
    };
    cudaGraphExec_t executable = instantiate(record(1));
    EXPECT(fetch(log), 0);
    cudaGraphExecUpdateResultInfo update;
    CHECK(cudaGraphLaunch(executable, main));
    CHECK(cudaGraphExecUpdate(executable, record(5), &update));
    CHECK(cudaGraphLaunch(executable, side));
    CHECK(cudaGraphExecDestroy(executable));
    EXPECT(fetch(log), 1256);

    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
    EXPECT(cudaStreamSynchronize(main), cudaErrorStreamCaptureUnsupported);
    EXPECT(cudaStreamEndCapture(main, &graph), cudaErrorStreamCaptureInvalidated);
    CHECK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
    CHECK(cudaStreamWaitEvent(side, mark(main)));
    append<<<1, 1, 0, side>>>(log, 0);
    EXPECT(cudaStreamEndCapture(main, &graph), cudaErrorStreamCaptureUnjoined);
    EXPECT(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal), cudaErrorStreamCaptureUnsupported);
    cudaGetLastError();
}

static void check_what_a_capture_forbids()
{
    cudaStream_t stream = new_stream();
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    void *memory, *word = device_alloc<int>(1);
    auto elsewhere = [](auto work) { std::thread(work).join(); };

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    EXPECT(cudaStreamIsCapturing(0, &status), cudaErrorStreamCaptureImplicit);
    EXPECT(cudaMemsetAsync(word, 0, 8, stream), cudaErrorInvalidValue);
    elsewhere([&] { CHECK(cudaMalloc(&memory, 4)); });
    elsewhere([&] { EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureWrongThread); });
    EXPECT(cudaFree(memory), cudaErrorStreamCaptureUnsupported);
    EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    elsewhere([&] { EXPECT(cudaMalloc(&memory, 4), cudaErrorStreamCaptureUnsupported); });
    EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    CHECK(cudaMalloc(&memory, 4));
    CHECK(cudaMallocAsync(&memory, 4, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    cudaGraph_t clone;
    cudaGraphExec_t first = instantiate(graph), second;
    EXPECT(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
    EXPECT(cudaGraphInstantiate(&second, graph), cudaErrorNotSupported);
    CHECK(cudaGraphExecDestroy(first));
    instantiate(graph);
    cudaGetLastError();
}

static void check_memory_nodes()
{
    int *log = upload(std::vector<int>(1)), *scratch;
    cudaStream_t stream = new_stream();
    cudaGraphExec_t executable = instantiate(capture(stream, [&] {
        CHECK(cudaMallocAsync(&scratch, 4, stream));
        CHECK(cudaMemcpyAsync(scratch, log, 4, cudaMemcpyDefault, stream));
        append<<<1, 1, 0, stream>>>(scratch, 3);
        CHECK(cudaMemcpyAsync(log, scratch, 4, cudaMemcpyDefault, stream));
        CHECK(cudaFreeAsync(scratch, stream));
    }));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaGraphLaunch(executable, stream));
    EXPECT(fetch(log), 33);
    EXPECT(cudaMemset(scratch, 0, 4), cudaErrorInvalidValue);
    cudaGetLastError();
}

static void check_loop()
{
    int *words = upload(std::vector<int>{4, 0});
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
    cudaStream_t stream = new_stream();
    CHECK(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    count_down<<<1, 1, 0, stream>>>(loop.conditional.handle, words, words + 1);
    CHECK(cudaStreamEndCapture(stream, nullptr));
    CHECK(cudaGraphLaunch(instantiate(graph), stream));
    EXPECT(fetch(words + 1), 4321);
}

// None of these makes sense, and none may crash.
static void check_graphs_within_graphs()
{
    cudaGraph_t outer, inner;
    cudaGraphNode_t node;
    CHECK(cudaGraphCreate(&outer, 0));
    CHECK(cudaGraphAddChildGraphNode(&node, outer, nullptr, 0, outer));
    cudaGraphNodeParams itself = {cudaGraphNodeTypeGraph};
    itself.graph.graph = outer;
    CHECK(cudaGraphNodeSetParams(node, &itself));
    size_t count;
    CHECK(cudaGraphChildGraphNodeGetGraph(node, &inner));
    CHECK(cudaGraphGetNodes(inner, nullptr, &count));
    EXPECT(count, 1);

    cudaStream_t stream = new_stream();
    cudaStreamCaptureStatus status;
    CHECK(cudaStreamBeginCaptureToGraph(stream, inner, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
    CHECK(cudaFreeAsync(nullptr, stream));
    CHECK(cudaGraphDestroy(outer));
    CHECK(cudaStreamIsCapturing(stream, &status));
    EXPECT(status, cudaStreamCaptureStatusNone);
}

static void check_branches_overlap()
{
    cudaStream_t main = new_stream(), side = new_stream();
    cudaGraphExec_t executable = instantiate(capture(main, [&] {
        CHECK(cudaStreamWaitEvent(side, mark(main)));
        spin<<<1, 1, 0, main>>>(TENTH);
        spin<<<1, 1, 0, side>>>(TENTH);
        CHECK(cudaStreamWaitEvent(main, mark(side)));
    }));
    EXPECT_MS(timed([&] { CHECK(cudaGraphLaunch(executable, main)); }), 0.1);
}

int main(int argc, char **argv)
{
    check_by_hand();
    check_capture();
    check_what_a_capture_forbids();
    check_memory_nodes();
    check_loop();
    check_graphs_within_graphs();
    if (asked(argc, argv, "timed"))
        check_branches_overlap();
    return pass();
}
