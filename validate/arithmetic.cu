// Latencies and rates of the arithmetic units.
#include <cuda_fp16.h>
#include <mma.h>

#include "micro.h"

// The Accel-Sim tuner's loops. A thread runs one dependent chain: alone for a latency, and in the
// largest block for a rate. The counts are the tuner's, since the loop's cost is in the result.

struct Fp32 {
    using Value = float;
    static constexpr int STEPS = 4, OPERATIONS = 2; // in a trip of the loop; in a step
    static __device__ void step(float &sum, float &a, float &b)
    {
        asm volatile("fma.rn.f32 %0, %1, %2, %0;" : "+f"(sum) : "f"(a), "f"(b));
    }
};

struct Fp64 {
    using Value = double;
    static constexpr int STEPS = 4, OPERATIONS = 2;
    static __device__ void step(double &sum, double &a, double &b)
    {
        asm volatile("fma.rn.f64 %0, %1, %2, %0;" : "+d"(sum) : "d"(a), "d"(b));
    }
};

struct Fp16 {
    using Value = unsigned; // a pair of halves
    static constexpr int STEPS = 1, OPERATIONS = 4;
    static __device__ void step(unsigned &sum, unsigned &a, unsigned &)
    {
#if __CUDA_ARCH__ >= 530
        asm volatile("fma.rn.f16x2 %0, %0, %1, %0;" : "+r"(sum) : "r"(a));
#else
        __trap();
#endif
    }
};

struct Int32 {
    using Value = int;
    static constexpr int STEPS = 4, OPERATIONS = 2;
    static __device__ void step(int &sum, int &a, int &b)
    {
        asm volatile("mad.lo.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    }
};

// The tuner's latency of a "square root" times a sine, which scales its argument first.
struct Sine {
    using Value = float;
    static constexpr int STEPS = 4, OPERATIONS = 1;
    static __device__ void step(float &x, float &, float &)
    {
        asm volatile("sin.approx.ftz.f32 %0, %0;" : "+f"(x));
    }
};

struct Root {
    using Value = float;
    static constexpr int STEPS = 4, OPERATIONS = 1;
    static __device__ void step(float &x, float &, float &)
    {
        asm volatile("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    }
};

template <class Op, int TRIPS> __global__ void chain(typename Op::Value *data, long long *taken)
{
    auto *mine = data + 3 * threadIdx.x;
    auto sum = mine[0], a = mine[1], b = mine[2];
    long long before = block_clock();
    for (int trip = 0; trip < TRIPS; trip++)
#pragma unroll
        for (int i = 0; i < Op::STEPS; i++)
            Op::step(sum, a, b);
    *taken = block_clock() - before;
    mine[0] = sum;
}

template <class Op, int TRIPS> static double step_cycles(int threads)
{
    Buffer<typename Op::Value> data(3 * threads);
    return cycles([&](long long *taken) { chain<Op, TRIPS><<<1, threads>>>(data.data, taken); }) /
           (TRIPS * Op::STEPS);
}

template <class Op, int TRIPS> static double latency()
{
    return step_cycles<Op, TRIPS>(1);
}

template <class Op> static double rate()
{
    return largest_block() * Op::OPERATIONS / step_cycles<Op, 1024>(largest_block());
}

constexpr int SIDE = 16, TILE = SIDE * SIDE;

template <class Sum>
__global__ void __launch_bounds__(1024)
    chain_products(const half *in, Sum *out, int trips, long long *taken)
{
#if __CUDA_ARCH__ >= 700
    using namespace nvcuda::wmma;
    fragment<matrix_a, SIDE, SIDE, SIDE, half, row_major> a;
    fragment<matrix_b, SIDE, SIDE, SIDE, half, col_major> b;
    fragment<accumulator, SIDE, SIDE, SIDE, Sum> sum;
    load_matrix_sync(a, in, SIDE);
    load_matrix_sync(b, in + TILE, SIDE);
    fill_fragment(sum, 0.0f);
    mma_sync(sum, a, b, sum); // waits for the loads, which a short run cannot hide
    long long before = block_clock();
#pragma unroll 16
    for (int trip = 0; trip < trips; trip++)
        mma_sync(sum, a, b, sum);
    *taken = block_clock() - before;
    store_matrix_sync(out + threadIdx.x / 32 * TILE, sum, SIDE, mem_row_major);
#else
    __trap();
#endif
}

template <class Sum> static double product_cycles(int warps, int trips)
{
    Buffer<half> in(2 * TILE);
    Buffer<Sum> out(warps * TILE);
    return cycles([&](long long *taken) {
               chain_products<<<1, 32 * warps>>>(in.data, out.data, trips, taken);
           }) /
           trips;
}

template <class Sum> static double wmma_latency()
{
    return product_cycles<Sum>(1, 4096 * scale);
}

template <class Sum> static double wmma_rate()
{
    int warps = largest_block() / 32;
    return warps * TILE * SIDE / product_cycles<Sum>(warps, 256 * scale);
}

// gpu-benches' table of warps against independent chains, in double precision. Each round starts
// its chains afresh and tests their ends, and that is in the result.

constexpr int ROUND_FMAS = 1024, ROUND_DIVISIONS = 128;

template <int CHAINS> struct Fmas {
    static constexpr int COUNT = ROUND_FMAS;
    static __device__ void round(double seed, double *out)
    {
        double x[CHAINS];
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++)
            x[chain] = seed + chain;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            x[i % CHAINS] = x[i % CHAINS] * 0.9 + 0.5;
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++)
            if (x[chain] > 1e6)
                *out = x[chain];
    }
};

template <bool IS_ROOT> struct Divisions {
    static constexpr int COUNT = ROUND_DIVISIONS;
    static __device__ void round(double x, double *out)
    {
        for (int i = 0; i < COUNT; i++)
            x = IS_ROOT ? sqrt(x + 0.2) : 0.1 / (x + 0.2);
        out[threadIdx.x] = x;
    }
};

template <class Work>
__global__ void __launch_bounds__(1024) rounds(double seed, int count, double *out)
{
#pragma unroll 1
    for (int round = 0; round < count; round++)
        Work::round(seed + threadIdx.x + round, out);
}

template <class Work> static double cycles_an_instruction(double warps)
{
    require(warps >= 1 && warps * 32 <= largest_block(), "the warps must fit in one block");
    Buffer<double> out(largest_block());
    auto launch = [&](int count) { rounds<Work><<<1, 32 * (int)warps>>>(0.32, count, out.data); };
    launch(1);
    return seconds_each(1, 2 * scale, launch) * hertz() / Work::COUNT / (int)warps;
}

// clpeak's peaks: every core runs pairs of values that feed each other.

constexpr int PAIRS = 4, PEAK_TRIP = 256;

template <class T> __global__ void __launch_bounds__(1024) peak(T seed, int trips, T *out)
{
    T x[PAIRS], y[PAIRS], sum = 0;
    for (int i = 0; i < PAIRS; i++) {
        x[i] = seed + i;
        y[i] = threadIdx.x;
    }
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
#pragma unroll
        for (int step = 0; step < PEAK_TRIP / 2; step++) {
            int i = step % PAIRS;
            x[i] = y[i] * x[i] + y[i];
            y[i] = x[i] * y[i] + x[i];
        }
    for (int i = 0; i < PAIRS; i++)
        sum += y[i];
    if (sum == seed)
        *out = sum;
}

template <class T> static double peak_rate()
{
    Buffer<T> out(1);
    auto launch = [&](int trips) {
        peak<T><<<core_count(), largest_block()>>>(3, trips, out.data);
    };
    peak<T><<<core_count(), 32>>>(3, 1, out.data); // fills the instruction caches
    return 2e-9 * PEAK_TRIP * core_count() * largest_block() / seconds_each(1, scale, launch);
}

int main(int argc, char **argv)
{
    Points warps = geometric(1, largest_block() / 32, 2, 1);
    const char *each = "cycles/instruction";
    return measure_all({{"fp32_latency", "cycles", latency<Fp32, 4096>},
                        {"fp64_latency", "cycles", latency<Fp64, 4096>},
                        {"fp16_latency", "cycles", latency<Fp16, 4096>},
                        {"int32_latency", "cycles", latency<Int32, 1024>},
                        {"sfu_latency", "cycles", latency<Sine, 1024>},
                        {"fp32_rate", "flop/cycle/core", rate<Fp32>},
                        {"fp64_rate", "flop/cycle/core", rate<Fp64>},
                        {"fp16_rate", "flop/cycle/core", rate<Fp16>},
                        {"int32_rate", "op/cycle/core", rate<Int32>},
                        {"sfu_rate", "op/cycle/core", rate<Root>},
                        {"wmma32_latency", "cycles", wmma_latency<float>},
                        {"wmma16_latency", "cycles", wmma_latency<half>},
                        {"wmma32_rate", "FMA/cycle/core", wmma_rate<float>},
                        {"wmma16_rate", "FMA/cycle/core", wmma_rate<half>},
                        {"dfma1", each, cycles_an_instruction<Fmas<1>>, warps},
                        {"dfma2", each, cycles_an_instruction<Fmas<2>>, warps},
                        {"dfma4", each, cycles_an_instruction<Fmas<4>>, warps},
                        {"dfma8", each, cycles_an_instruction<Fmas<8>>, warps},
                        {"ddiv", each, cycles_an_instruction<Divisions<false>>, warps},
                        {"dsqrt", each, cycles_an_instruction<Divisions<true>>, warps},
                        {"fp32_peak", "GFLOP/s", peak_rate<float>},
                        {"fp64_peak", "GFLOP/s", peak_rate<double>},
                        {"int32_peak", "GOP/s", peak_rate<unsigned>}},
                       argc, argv);
}
