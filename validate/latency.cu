// Latencies of memory: each access waits for the one before.
//     simtlab run validate/latency.cu chase@16,2048,65536
#include <numeric>
#include <random>

#include "micro.h"

using Word = unsigned long long;

// gpu-benches' chase: one thread follows a random cycle of lines, with the largest L1.

struct alignas(128) Line {
    Line *next;
};

__device__ Line *follow(Line *line, int loads)
{
#pragma unroll 1
    for (int done = 0; done < loads; done += 32)
#pragma unroll
        for (int i = 0; i < 32; i++) {
            __builtin_assume(__isGlobal(line));
            line = line->next;
        }
    return line;
}

__global__ void chase_lines(Line *start, int warm_up, int loads, Line **end, long long *taken)
{
    Line *line = follow(start, warm_up);
    *end = line;
    long long before = clock64();
    *end = follow(line, loads);
    *taken = clock64() - before;
}

static double chase(double kibibytes)
{
    size_t count = kibibytes * 1024 / sizeof(Line);
    require(count > 0, "a footprint is at least one line");
    Buffer<Line> lines(count);
    Buffer<Line *> end(1);
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937(1));
    std::vector<Line> host(count);
    for (size_t i = 0; i < count; i++)
        host[order[i]].next = lines.data + order[(i + 1) % count];
    lines.write(host);

    // Two laps, or enough of them to replace whatever the copy left in the L2.
    size_t enough = std::max<size_t>(l2_bytes() * 3 / 2, 1 << 20) / sizeof(Line) * scale;
    int warm_up = std::min(2 * count, enough), loads = 8192 * scale;
    check(cudaFuncSetAttribute(chase_lines, cudaFuncAttributePreferredSharedMemoryCarveout, 0));
    return cycles([&](long long *taken) {
               chase_lines<<<1, 1>>>(lines.data, warm_up, loads, end.data, taken);
           }) /
           loads;
}

// The Accel-Sim tuner's chases go through consecutive words that the GPU has just written. Their
// first lap is timed too, so the counts are part of the result, and --scale leaves them alone.

enum Level { L1, L2, DRAM };

template <Level LEVEL> __device__ Word *next_word(Word *word)
{
    return (Word *)(LEVEL == L1 ? __ldca(word) : LEVEL == L2 ? __ldcg(word) : __ldcv(word));
}

__global__ void link_words(Word *words, size_t count, int step)
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        words[i] = (Word)&words[i + step < count ? i + step : i + step - count];
}

template <Level LEVEL, int LOADS>
__device__ void time_words(Word *word, Word **end, long long *taken)
{
    word = next_word<LEVEL>(word);
    long long before = block_clock();
    for (int i = 0; i < LOADS; i++)
        word = next_word<LEVEL>(word);
    *taken = clock64() - before;
    *end = word;
}

constexpr int RING_WORDS = 4096, RING_LOADS = 8 * RING_WORDS, SECTOR_WORDS = 4, SECTOR_LOADS = 8192;

template <Level LEVEL> __global__ void chase_ring(Word *words, Word **end, long long *taken)
{
    for (int i = 0; i < RING_WORDS; i++)
        words[i] = (Word)&words[(i + 1) % RING_WORDS];
    time_words<LEVEL, RING_LOADS>(words, end, taken);
}

template <Level LEVEL> static double ring_latency()
{
    Buffer<Word> words(RING_WORDS);
    Buffer<Word *> end(1);
    return cycles([&](long long *taken) {
               chase_ring<LEVEL><<<1, 1>>>(words.data, end.data, taken);
           }) /
           RING_LOADS;
}

__global__ void chase_sectors(Word *words, Word **end, long long *taken)
{
    time_words<DRAM, SECTOR_LOADS>(words + threadIdx.x, end, taken);
}

// Writing twice the L2's size pushes the start out of it. Four threads then read a sector a time.
static double dram_latency()
{
    Buffer<Word> words(std::max<size_t>(2 * l2_bytes(), 1 << 20) / sizeof(Word));
    Buffer<Word *> end(1);
    link_words<<<words.count / 256 + 1, 256>>>(words.data, words.count, SECTOR_WORDS);
    return cycles([&](long long *taken) {
               chase_sectors<<<1, SECTOR_WORDS>>>(words.data, end.data, taken);
           }) /
           SECTOR_LOADS;
}

constexpr int INDEX_LOADS = 2048, ATOMICS = 1024;

// Each load gives an index, which must be scaled to an address.
__global__ void chase_shared_indices(int step, Word *end, long long *taken)
{
    __shared__ Word ring[RING_WORDS];
    for (int i = 0; i < RING_WORDS; i++)
        ring[i] = (i + step) % RING_WORDS;
    Word index = 0;
    long long before = clock64();
    for (int i = 0; i < INDEX_LOADS; i++)
        index = ring[index];
    *taken = clock64() - before;
    *end = index;
}

static double shared_latency()
{
    Buffer<Word> end(1);
    return cycles([&](long long *taken) { chase_shared_indices<<<1, 1>>>(1, end.data, taken); }) /
           INDEX_LOADS;
}

__global__ void chase_atomics(int *ring, int *end, long long *taken)
{
    unsigned index = 0;
    long long before = block_clock();
    for (int i = 0; i < ATOMICS; i++)
        index = atomicAdd(&ring[index], 10);
    *taken = block_clock() - before;
    *end = index;
}

static double atomic_latency()
{
    Buffer<int> ring(ATOMICS), end(1);
    std::vector<int> host(ATOMICS);
    std::iota(host.begin(), host.end(), 1);
    ring.write(host);
    return cycles([&](long long *taken) { chase_atomics<<<1, 1>>>(ring.data, end.data, taken); }) /
           ATOMICS;
}

// What hand-written machine code measures: a warp's load gives the next one's address, with no
// arithmetic between. Each lane has an element of its own, which points to itself.

constexpr int BARE_LOADS = 1024;

template <class Step> __device__ void time_bare(long long *taken, Step step)
{
#pragma unroll 1
    for (int lap = 0; lap < 2; lap++) {
        long long before = clock64();
#pragma unroll 64
        for (int i = 0; i < BARE_LOADS; i++)
            step();
        *taken = clock64() - before;
    }
}

template <int BYTES> __global__ void bare_shared(unsigned *end, long long *taken)
{
    __shared__ __align__(16) unsigned cells[32][BYTES / 4];
    unsigned at = __cvta_generic_to_shared(cells[threadIdx.x]), b = 0, c = 0, d = 0;
    for (unsigned &word : cells[threadIdx.x])
        word = at;
    __syncthreads();
    time_bare(taken, [&] {
        if (BYTES == 4)
            asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(at));
        else if (BYTES == 8)
            asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%0];" : "+r"(at), "=r"(b));
        else
            asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%0];"
                         : "+r"(at), "=r"(b), "=r"(c), "=r"(d));
    });
    *end = at + b + c + d;
}

template <int BYTES> static double bare_shared_latency()
{
    Buffer<unsigned> end(1);
    return cycles([&](long long *taken) { bare_shared<BYTES><<<1, 32>>>(end.data, taken); }) /
           BARE_LOADS;
}

template <int BYTES> __global__ void bare_global(Word *cells, Word *end, long long *taken)
{
    Word *at = cells + threadIdx.x * (BYTES / 8), other = 0;
    *at = (Word)at;
    __syncthreads();
    time_bare(taken, [&] {
        if (BYTES == 8)
            asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at));
        else
            asm volatile("ld.global.ca.v2.u64 {%0, %1}, [%0];" : "+l"(at), "=l"(other));
    });
    *end = (Word)at + other;
}

template <int BYTES> static double bare_global_latency()
{
    Buffer<Word> cells(64), end(1);
    return cycles([&](long long *taken) {
               bare_global<BYTES><<<1, 32>>>(cells.data, end.data, taken);
           }) /
           BARE_LOADS;
}

__constant__ unsigned zeros[16];

__global__ void bare_constant(unsigned *end, long long *taken)
{
    unsigned offset = threadIdx.y;
    time_bare(taken, [&] { offset = *(const unsigned *)((const char *)zeros + offset); });
    *end = offset;
}

static double bare_constant_latency()
{
    Buffer<unsigned> end(1);
    return cycles([&](long long *taken) { bare_constant<<<1, 32>>>(end.data, taken); }) /
           BARE_LOADS;
}

int main(int argc, char **argv)
{
    return measure_all({{"chase", "cycles", chase, geometric(16, l2_bytes() / 256 + 512, 1.2, 1)},
                        {"l1_latency", "cycles", ring_latency<L1>},
                        {"l2_latency", "cycles", ring_latency<L2>},
                        {"dram_latency", "cycles", dram_latency},
                        {"shared_latency", "cycles", shared_latency},
                        {"atomic_latency", "cycles", atomic_latency},
                        {"bare_shared32", "cycles", bare_shared_latency<4>},
                        {"bare_shared64", "cycles", bare_shared_latency<8>},
                        {"bare_shared128", "cycles", bare_shared_latency<16>},
                        {"bare_global64", "cycles", bare_global_latency<8>},
                        {"bare_global128", "cycles", bare_global_latency<16>},
                        {"bare_constant", "cycles", bare_constant_latency}},
                       argc, argv);
}
