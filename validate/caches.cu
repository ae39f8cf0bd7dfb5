// Bandwidths of shared memory, the L1 and the L2.
#include "micro.h"

// The Accel-Sim tuner's loops.

constexpr int SHARED_BYTES = 32 << 10, SHARED_LOADS = 2048;

// Every thread of a block chases indices, and a warp's are consecutive.
template <class Index> __global__ void chase_shared(Index *end, long long *taken)
{
    constexpr unsigned COUNT = SHARED_BYTES / sizeof(Index);
    __shared__ Index ring[COUNT];
    for (unsigned i = threadIdx.x; i < COUNT; i += blockDim.x)
        ring[i] = (i + blockDim.x) % COUNT;
    Index index = threadIdx.x;
    long long before = block_clock();
    for (int i = 0; i < SHARED_LOADS; i++)
        index = ring[index];
    *taken = block_clock() - before;
    end[threadIdx.x] = index;
}

template <class Index> static double shared_bandwidth()
{
    int threads = largest_block();
    Buffer<Index> end(threads);
    return sizeof(Index) * threads * SHARED_LOADS /
           cycles([&](long long *taken) { chase_shared<<<1, threads>>>(end.data, taken); });
}

__device__ void add(float &sum, float x)
{
    sum += x;
}

__device__ void add(float2 &sum, float2 x)
{
    sum = {sum.x + x.x, sum.y + x.y};
}

__device__ void add(float4 &sum, float4 x)
{
    sum = {sum.x + x.x, sum.y + x.y, sum.z + x.z, sum.w + x.w};
}

constexpr int L1_BYTES = 64 << 10, L1_TRIPS = 256;

// In each trip a warp reads the next LOADS rows of 32 elements.
template <class T, int LOADS> __global__ void read_l1(const T *data, T *out, long long *taken)
{
    constexpr unsigned COUNT = L1_BYTES / sizeof(T);
    T sums[LOADS] = {};
    for (unsigned i = threadIdx.x; i < COUNT; i += blockDim.x)
        add(sums[0], __ldca(&data[i]));
    long long before = block_clock();
    for (unsigned trip = 0; trip < L1_TRIPS; trip++) {
        const T *row = &data[(threadIdx.x + trip * 32 * LOADS) % COUNT];
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            add(sums[i], __ldca(row + 32 * i));
    }
    *taken = block_clock() - before;
    for (int i = 1; i < LOADS; i++)
        add(sums[0], sums[i]);
    out[threadIdx.x] = sums[0];
}

template <class T, int LOADS> static double l1_bandwidth()
{
    int threads = largest_block();
    Buffer<T> data(L1_BYTES / sizeof(T) + 32 * LOADS), out(threads);
    return sizeof(T) * LOADS * L1_TRIPS * threads / cycles([&](long long *taken) {
               read_l1<T, LOADS><<<1, threads>>>(data.data, out.data, taken);
           });
}

// All cores read past their L1s, and in each trip a warp moves on to what its neighbour just read.
template <class T> __global__ void read_l2(const T *data, int trips, T *never)
{
    const T *mine = &data[blockIdx.x * blockDim.x + threadIdx.x];
    T sum = {};
#pragma unroll 4
    for (int trip = 0; trip < trips; trip++)
        add(sum, __ldcg(mine + 32 * trip));
    if (never)
        *never = sum;
}

template <class T> static double l2_bandwidth()
{
    int block = largest_block(), blocks = core_threads() / block * core_count();
    int few = 4, more = 128 / sizeof(T) * std::min(scale, 64);
    Buffer<T> data(blocks * block + 32 * (few + more));
    auto launch = [&](int trips) { read_l2<T><<<blocks, block>>>(data.data, trips, nullptr); };
    launch(few);
    return sizeof(T) * blocks * block / seconds_each(few, more, launch) / hertz();
}

// gpu-benches' sweep of the L1: a block on each core rereads the same buffer. Its older kernel
// sums the buffer, and its newer one multiplies the two halves.

template <int BLOCK, bool IS_DOT> struct Rereader {
    static constexpr int RUN = IS_DOT ? 16 : 32; // steps that are unrolled

    template <int STEPS> static __device__ void read(float &sum, const float *at, int half)
    {
#pragma unroll
        for (int i = 0; i != STEPS; i++)
            sum += IS_DOT ? at[i * BLOCK] * (at + half)[i * BLOCK] : at[i * BLOCK];
    }
};

// The original is compiled for each size. So is this up to two runs; beyond that, a loop of whole
// runs comes before the LAST steps.
template <int BLOCK, bool IS_DOT, int LAST>
__global__ void reread(const float *__restrict__ data, int runs, int laps, int zero, float *never,
                       long long *taken)
{
    using Reader = Rereader<BLOCK, IS_DOT>;
    int half = (runs * Reader::RUN + LAST) * BLOCK;
    float sum = 0;
    long long before;
    data += threadIdx.x;
#pragma unroll 1
    for (int is_timed = 0; is_timed < 2; is_timed++) {
        before = block_clock();
#pragma unroll(LAST < Reader::RUN ? Reader::RUN / LAST : 1)
        for (int left = is_timed ? laps : 1; left > 0; left--, data += zero) {
            const float *at = data;
#pragma unroll 1
            for (int run = 0; LAST >= Reader::RUN && run < runs; run++, at += Reader::RUN * BLOCK)
                Reader::template read<Reader::RUN>(sum, at, half);
            Reader::template read<LAST>(sum, at, half);
            sum *= 1.3f;
        }
    }
    if (sum == 1)
        *never = sum;
    taken[blockIdx.x] = block_clock() - before;
}

template <int BLOCK, bool IS_DOT, int LAST = 1> static auto reread_ending_in(int last)
{
    if constexpr (LAST + 1 < 2 * Rereader<BLOCK, IS_DOT>::RUN)
        if (last > LAST)
            return reread_ending_in<BLOCK, IS_DOT, LAST + 1>(last);
    return reread<BLOCK, IS_DOT, LAST>;
}

template <int BLOCK, bool IS_DOT> static double l1_sweep(double kibibytes)
{
    constexpr int STEP_BYTES = BLOCK * sizeof(float) * (IS_DOT ? 2 : 1);
    int steps = kibibytes * 1024 / STEP_BYTES, blocks = core_count();
    require(steps > 0, "a footprint gives each thread something to read");
    int run = Rereader<BLOCK, IS_DOT>::RUN, runs = std::max(steps / run - 1, 0);
    auto kernel = reread_ending_in<BLOCK, IS_DOT>(steps - runs * run);
    double bytes = (double)steps * STEP_BYTES;
    int laps = std::max<int>(1, (640 << 10) * scale / bytes);
    Buffer<float> data(bytes / sizeof(float)), never(1);
    double taken = cycles(
        [&](long long *each) {
            kernel<<<blocks, BLOCK>>>(data.data, runs, laps, 0, never.data, each);
        },
        blocks);
    return bytes * laps * blocks / taken * hertz() / 1e9;
}

// gpu-benches' sweep of the L2: blocks take the pieces of a buffer in turn, so that a line is read
// again only after all the others. The original's pieces are 512 KiB, as --scale 8 makes these.

constexpr int PIECE_BLOCK = 1024, PIECE_STEPS = 4;

__global__ void __launch_bounds__(PIECE_BLOCK, 2)
    read_pieces(const double *__restrict__ data, int first, int pieces, int steps, double *never)
{
    const double *mine = data + (first + blockIdx.x) % pieces * 2 * PIECE_BLOCK + threadIdx.x;
    double sum = 0;
#pragma unroll 4
    for (int step = 0; step < steps; step++, mine += pieces * 2 * PIECE_BLOCK)
        sum += mine[0] * mine[PIECE_BLOCK];
    if (sum == 1)
        *never = sum;
}

static double l2_sweep(double kibibytes)
{
    int steps = PIECE_STEPS * std::min(scale, 8), next = 0;
    size_t piece = steps * 2 * PIECE_BLOCK * sizeof(double);
    int pieces = kibibytes * 1024 / piece, wave = core_threads() / PIECE_BLOCK * core_count();
    require(pieces > 0, "a footprint is at least one piece");
    Buffer<double> data(pieces * piece / sizeof(double)), never(1);
    auto launch = [&](int blocks) {
        read_pieces<<<blocks, PIECE_BLOCK>>>(data.data, next, pieces, steps, never.data);
        next = (next + blocks) % pieces;
    };
    launch(std::min<size_t>(2 * pieces, l2_bytes() / piece + 1));
    return piece / seconds_each(wave, 3 * wave * scale, launch) / 1e9;
}

// gpu-benches' strides: one block rereads data in the L1, eight loads a trip, four elements apart.

constexpr int STRIDE_BLOCK = 1024, TRIP_LOADS = 8, ROW = 4098;

template <class T>
__global__ void __launch_bounds__(STRIDE_BLOCK)
    read_strided(const T *data, int stride, int trips, int zero, T *never)
{
    const T *mine = data + threadIdx.x % 64 * stride;
    if (blockDim.y > 1)
        mine += (threadIdx.y % 32 + 1) * ROW;
    T sum = 0;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++, mine += zero)
#pragma unroll
        for (int i = 0; i < TRIP_LOADS; i += 2)
            sum += mine[4 * i] * mine[4 * i + 4];
    if (sum == 1)
        *never = sum;
}

template <class T> static double cycles_a_load(dim3 block, int stride)
{
    Buffer<T> data(33 * ROW + 64 * stride + 4 * TRIP_LOADS), never(1);
    auto launch = [&](int trips) {
        read_strided<<<1, block>>>(data.data, stride, trips, 0, never.data);
    };
    launch(1);
    return seconds_each(8, 32 * scale, launch) * hertz() / (TRIP_LOADS * STRIDE_BLOCK / 32);
}

template <class T> static double by_stride(double stride)
{
    return cycles_a_load<T>(STRIDE_BLOCK, stride);
}

template <class T> static double by_block_width(double width)
{
    require(width >= 1 && width <= 64 && STRIDE_BLOCK % (int)width == 0,
            "a block's width is a power of two, up to 64");
    return cycles_a_load<T>(dim3(width, STRIDE_BLOCK / (int)width), 1);
}

int main(int argc, char **argv)
{
    Points l1_sizes = geometric(32, 640, 1.2, 4), widths = geometric(1, 64, 2, 1);
    Points l2_sizes = geometric(l2_bytes() / 4096 + 512, l2_bytes() / 512 + 512, 1.2, 512);
    Points strides = {1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 31, 32, 33};
    const char *core = "B/cycle/core", *load = "cycles/load";
    return measure_all({{"shared_bw32", core, shared_bandwidth<unsigned>},
                        {"shared_bw64", core, shared_bandwidth<unsigned long long>},
                        {"l1_bw32", core, l1_bandwidth<float, 4>},
                        {"l1_bw64", core, l1_bandwidth<float2, 1>},
                        {"l1_bw128", core, l1_bandwidth<float4, 1>},
                        {"l2_bw32", "B/cycle", l2_bandwidth<float>},
                        {"l2_bw128", "B/cycle", l2_bandwidth<float4>},
                        {"l1_sum", "GB/s", l1_sweep<256, false>, l1_sizes},
                        {"l1_dot", "GB/s", l1_sweep<512, true>, l1_sizes},
                        {"l2_dot", "GB/s", l2_sweep, l2_sizes},
                        {"stride32", load, by_stride<float>, strides},
                        {"stride64", load, by_stride<double>, strides},
                        {"block32", load, by_block_width<float>, widths},
                        {"block64", load, by_block_width<double>, widths}},
                       argc, argv);
}
