// Bandwidths of DRAM.
#include "micro.h"

// Hands out stretches of some arrays in turn, so that what a launch gets is never in the L2.
struct Arrays {
    static constexpr int COUNT = 4;
    size_t length, next = 0;
    Buffer<double> all;

    Arrays() : length(array_bytes() / sizeof(double)), all(COUNT * length)
    {
    }

    static size_t array_bytes()
    {
        size_t free, total;
        check(cudaMemGetInfo(&free, &total));
        size_t wanted = 2 * l2_bytes() + (16 << 20) + 2 * sample_bytes();
        return std::min(wanted, free / (COUNT + 1)) >> 21 << 21;
    }

    // What the pins can move in 16 microseconds, which spans several refreshes; more on a slow
    // card.
    static size_t sample_bytes()
    {
        double peak = 2e3 * attribute(cudaDevAttrMemoryClockRate) *
                      attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
        return std::max(peak * 16e-6, 16e6) * scale;
    }

    double *take(size_t elements)
    {
        require(elements <= length, "the GPU has too little memory for this --scale");
        if (next + elements > length)
            next = 0;
        double *start = all.data + next;
        next += (elements + 511) / 512 * 512;
        return start;
    }
};

// A thread moves one double of each stream. INIT, READ, SCALE and TRIAD4 are gpu-benches' kernels,
// and COPY and TRIAD3 are BabelStream's.
enum Kind { INIT, READ, SCALE, TRIAD4, COPY, TRIAD3 };
constexpr int STREAMS[] = {1, 1, 2, 4, 2, 3};

template <Kind KIND>
__global__ void stream(double *a, const double *__restrict__ b, const double *__restrict__ c,
                       const double *__restrict__ d, size_t count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    double value = KIND == INIT     ? 0.25
                   : KIND == SCALE  ? b[i] * 1.25
                   : KIND == TRIAD4 ? b[i] * d[i] + c[i]
                   : KIND == TRIAD3 ? b[i] + 0.4 * c[i]
                                    : b[i];
    if (KIND != READ || value == 1)
        a[i] = value;
}

// The least unused shared memory that keeps a core to so many blocks.
template <class Kernel> static int ballast(Kernel kernel, int blocks)
{
    int most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), fit;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 5));
    for (int bytes = 1024; bytes <= most; bytes += 256) {
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fit, kernel, 32, bytes));
        if (fit <= blocks)
            return bytes;
    }
    fail("cannot measure that point", "shared memory cannot keep a core to so few blocks");
}

template <Kind KIND> static double stream_bandwidth(int block, int blocks_a_core, int shared)
{
    static Arrays arrays;
    auto launch = [&](size_t blocks, int threads, int bytes) {
        double *a = arrays.take(blocks * threads);
        size_t n = arrays.length;
        stream<KIND><<<blocks, threads, bytes>>>(a, a + n, a + 2 * n, a + 3 * n, blocks * threads);
    };
    // Until the L2 holds this kernel's mix of clean and dirty lines, it hides writes.
    size_t thread_bytes = STREAMS[KIND] * sizeof(double);
    if (arrays.next == 0)
        launch(l2_bytes() * 5 / 4 / thread_bytes / 256 + 1, 256, 0);

    size_t wave = blocks_a_core * core_count(), wave_bytes = wave * block * thread_bytes;
    size_t waves = std::min<size_t>(Arrays::sample_bytes() / wave_bytes + 1, 32 * scale);
    return wave_bytes / 1e9 /
           seconds_each(2, waves, [&](size_t count) { launch(count * wave, block, shared); });
}

// As in gpu-benches, a core has two blocks, or one if its threads do not make two of whole warps.
template <Kind KIND> static double by_occupancy(double threads_a_core)
{
    int threads = threads_a_core, blocks = threads >= 128 && threads % 64 == 0 ? 2 : 1;
    require(threads >= 1 && threads <= core_threads() && threads / blocks <= largest_block(),
            "a core cannot hold that many threads");
    return stream_bandwidth<KIND>(threads / blocks, blocks, ballast(stream<KIND>, blocks));
}

template <Kind KIND> static double babelstream()
{
    return stream_bandwidth<KIND>(largest_block(), core_threads() / largest_block(), 0);
}

// clpeak's read: a thread sums 16 vectors and stores one float, which is not counted.
constexpr int FETCHES = 16, FETCH_BLOCK = 256;

__global__ void fetch_vectors(const float4 *in, float *out)
{
    in += blockIdx.x * FETCH_BLOCK * FETCHES + threadIdx.x;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < FETCHES; i++) {
        float4 x = in[i * FETCH_BLOCK];
        sum += (x.x + x.y) + (x.z + x.w);
    }
    out[blockIdx.x * FETCH_BLOCK + threadIdx.x] = sum;
}

__global__ void nothing()
{
}

// One wave of these blocks is a whole sample, so this takes off only the cost of a launch.
static double peak_read()
{
    constexpr size_t BLOCK_BYTES = FETCH_BLOCK * FETCHES * sizeof(float4);
    Arrays arrays;
    auto launch = [&](size_t blocks) {
        double *in = arrays.take(blocks * BLOCK_BYTES / sizeof(double));
        fetch_vectors<<<blocks, FETCH_BLOCK>>>((float4 *)in, (float *)(in + arrays.length));
    };
    launch(l2_bytes() * 5 / 4 / BLOCK_BYTES + 1);
    size_t blocks = 2 * Arrays::sample_bytes() / BLOCK_BYTES;
    double taken = seconds([&] { launch(blocks); }) - seconds([] { nothing<<<1, 1>>>(); });
    return blocks * BLOCK_BYTES / taken / 1e9;
}

// The Accel-Sim tuner's: one wave of blocks adds five arrays into a sixth, each twice the L2's
// size, and the first block's clock times it.
constexpr int ADDENDS = 5;

__global__ void __launch_bounds__(1024, 2) add_arrays(float4 *arrays, int length, long long *taken)
{
    long long before = block_clock();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < length; i += gridDim.x * blockDim.x) {
        float4 sum = {};
#pragma unroll
        for (int array = 0; array < ADDENDS; array++) {
            float4 x = arrays[(size_t)array * length + i];
            sum = {sum.x + x.x, sum.y + x.y, sum.z + x.z, sum.w + x.w};
        }
        arrays[(size_t)ADDENDS * length + i] = sum;
    }
    long long after = block_clock();
    if (blockIdx.x == 0)
        *taken = after - before;
}

static double sum_bandwidth()
{
    int length = std::max<size_t>(2 * l2_bytes(), 1 << 20) / sizeof(float4),
        block = largest_block();
    Buffer<float4> arrays((ADDENDS + 1) * (size_t)length);
    return arrays.count * sizeof(float4) / cycles([&](long long *taken) {
               add_arrays<<<core_threads() / block * core_count(), block>>>(arrays.data, length,
                                                                            taken);
           });
}

int main(int argc, char **argv)
{
    Points threads = geometric(128, core_threads() + 1, 1.4142136, 64);
    return measure_all({{"init", "GB/s", by_occupancy<INIT>, threads},
                        {"read", "GB/s", by_occupancy<READ>, threads},
                        {"scale", "GB/s", by_occupancy<SCALE>, threads},
                        {"triad", "GB/s", by_occupancy<TRIAD4>, threads},
                        {"babel_copy", "GB/s", babelstream<COPY>},
                        {"babel_triad", "GB/s", babelstream<TRIAD3>},
                        {"read_peak", "GB/s", peak_read},
                        {"dram_bw", "B/cycle", sum_bandwidth}},
                       argc, argv);
}
