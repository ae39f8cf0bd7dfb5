// Launches two kernels in turn, many times, and prints the nanoseconds that they took. Half way,
// one starts to scatter its reads; and at the end the other is given far more work.
#include "../../bench/common.h"

constexpr int BLOCKS = 8, BLOCK = 128, THREADS = BLOCKS * BLOCK, ROUNDS = 150, LONG = 4000;

__global__ void gather(const unsigned *from, unsigned *to, unsigned stride)
{
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    to[i] = from[i * stride % THREADS] + i;
}

__global__ void churn(const unsigned *from, unsigned *to, int steps)
{
    unsigned i = blockIdx.x * BLOCK + threadIdx.x, value = from[i];
    for (int step = 0; step < steps; step++)
        value = value * value + step;
    to[i] = value;
}

int main()
{
    std::vector<unsigned> want(THREADS, 1), between(THREADS);
    unsigned *a = upload(want), *b = upload(want);
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(cudaEventRecord(start));
    for (int round = 1; round <= ROUNDS; round++) {
        unsigned stride = round > ROUNDS / 2 ? 33 : 1;
        int steps = round == ROUNDS ? LONG : 20;
        gather<<<BLOCKS, BLOCK>>>(a, b, stride);
        churn<<<BLOCKS, BLOCK>>>(b, a, steps);
        for (unsigned i = 0; i < THREADS; i++)
            between[i] = want[i * stride % THREADS] + i;
        want = between;
        for (unsigned &value : want)
            for (int step = 0; step < steps; step++)
                value = value * value + step;
    }
    CHECK(cudaEventRecord(end));
    std::vector<unsigned> got = download(a, THREADS);
    for (int i = 0; i < THREADS; i++)
        expect_equal("value", i, got[i], want[i]);
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    fprintf(stderr, "took %.0f ns\n", 1e6 * milliseconds);
    return pass();
}
