// The cost of launches: gpu-benches' small kernels, which pass an array back and forth.
#include "micro.h"

constexpr int FEWEST = 4096;

__global__ void quarter(double *__restrict__ to, const double *__restrict__ from, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        to[i] = from[i] * 0.25;
}

enum Mode { STREAM, GRAPH };

template <Mode MODE> static double launch_seconds(int count, int block)
{
    Buffer<double> a(count), b(count);
    cudaStream_t stream; // a blocking one, so that events in the default stream wait for it
    check(cudaStreamCreate(&stream));
    auto time_pairs = [&](int pairs) {
        auto launch = [&] {
            for (int i = 0; i < pairs; i++) {
                quarter<<<count / block + 1, block, 0, stream>>>(a.data, b.data, count);
                quarter<<<count / block + 1, block, 0, stream>>>(b.data, a.data, count);
            }
        };
        if (MODE == STREAM)
            return seconds(launch);
        cudaGraph_t graph;
        cudaGraphExec_t runnable;
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch();
        check(cudaStreamEndCapture(stream, &graph));
        check(cudaGraphInstantiate(&runnable, graph));
        double taken = seconds([&] { check(cudaGraphLaunch(runnable, stream)); });
        cudaGraphExecDestroy(runnable);
        cudaGraphDestroy(graph);
        return taken;
    };
    int more = (count < 16 * FEWEST ? 8 : 1) * scale;
    time_pairs(1);
    double shorter = time_pairs(1), longer = time_pairs(1 + more);
    cudaStreamDestroy(stream);
    return (longer - shorter) / (2 * more);
}

template <Mode MODE> static double interval()
{
    return launch_seconds<MODE>(FEWEST, 256) * 1e6;
}

template <Mode MODE, int BLOCK> static double bandwidth(double elements)
{
    require(elements >= 1, "an array has at least one element");
    return 2 * sizeof(double) * (int)elements / launch_seconds<MODE>(elements, BLOCK) / 1e9;
}

static double lone_kernel()
{
    Buffer<double> a(256), b(256);
    auto launch = [&] { quarter<<<1, 256>>>(a.data, b.data, 256); };
    launch();
    return seconds(launch) * hertz();
}

int main(int argc, char **argv)
{
    Points elements = geometric(FEWEST, 1 << 20, 2, 1);
    return measure_all({{"stream_interval", "us", interval<STREAM>},
                        {"graph_interval", "us", interval<GRAPH>},
                        {"lone_kernel", "cycles", lone_kernel},
                        {"stream256", "GB/s", bandwidth<STREAM, 256>, elements},
                        {"graph256", "GB/s", bandwidth<GRAPH, 256>, elements},
                        {"graph32", "GB/s", bandwidth<GRAPH, 32>, elements}},
                       argc, argv);
}
