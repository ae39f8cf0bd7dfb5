// A half-precision product on tensor cores and on the float units. Both must be right, and on a
// timed GPU the tensor cores must be faster.
#include <mma.h>

#include "../../bench/common.h"

using namespace nvcuda;

constexpr int TILE = 64, STEP = 32, PADDED = STEP + 8, FLOAT_STEP = 16, THREADS = 128;

// A is stored by rows and B by columns, so both tiles are contiguous along k.
__device__ void stage(half (*tile)[PADDED], const half *matrix, int first, int k, int n)
{
    for (int i = threadIdx.x; i < TILE * STEP / 8; i += THREADS) {
        int row = i / (STEP / 8), column = i % (STEP / 8) * 8;
        *(int4 *)&tile[row][column] = *(const int4 *)&matrix[(first + row) * n + k + column];
    }
}

// Each warp makes a quarter of the block's tile.
__global__ void __launch_bounds__(THREADS)
    on_tensor_cores(const half *a, const half *b, float *c, int n)
{
    __shared__ __align__(32) half a_tile[TILE][PADDED], b_tile[TILE][PADDED];
    int row = threadIdx.x / 64 * 32, column = threadIdx.x / 32 % 2 * 32;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4];
    for (auto &sum : sums)
        wmma::fill_fragment(sum, 0);
    for (int k = 0; k < n; k += STEP) {
        stage(a_tile, a, blockIdx.y * TILE, k, n);
        stage(b_tile, b, blockIdx.x * TILE, k, n);
        __syncthreads();
        for (int depth = 0; depth < STEP; depth += 16) {
            wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> rows[2];
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> columns[2];
            for (int i = 0; i < 2; i++) {
                wmma::load_matrix_sync(rows[i], &a_tile[row + 16 * i][depth], PADDED);
                wmma::load_matrix_sync(columns[i], &b_tile[column + 16 * i][depth], PADDED);
            }
            for (int i = 0; i < 4; i++)
                wmma::mma_sync(sums[i], rows[i / 2], columns[i % 2], sums[i]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * TILE + row) * n + blockIdx.x * TILE + column;
    for (int i = 0; i < 4; i++)
        wmma::store_matrix_sync(c + i / 2 * 16 * n + i % 2 * 16, sums[i], n, wmma::mem_row_major);
}

// Each thread makes 4 x 8 elements, from tiles that are widened once.
__global__ void __launch_bounds__(THREADS)
    on_float_units(const half *a, const half *b, float *c, int n)
{
    __shared__ float a_tile[TILE][FLOAT_STEP + 1], b_tile[TILE][FLOAT_STEP + 1];
    int row = threadIdx.x / 8, column = threadIdx.x % 8;
    float sums[4][8] = {};
    for (int k = 0; k < n; k += FLOAT_STEP) {
        for (int i = threadIdx.x; i < TILE * FLOAT_STEP; i += THREADS) {
            a_tile[i / FLOAT_STEP][i % FLOAT_STEP] =
                a[(blockIdx.y * TILE + i / FLOAT_STEP) * n + k + i % FLOAT_STEP];
            b_tile[i / FLOAT_STEP][i % FLOAT_STEP] =
                b[(blockIdx.x * TILE + i / FLOAT_STEP) * n + k + i % FLOAT_STEP];
        }
        __syncthreads();
        for (int depth = 0; depth < FLOAT_STEP; depth++)
#pragma unroll
            for (int i = 0; i < 32; i++)
                sums[i / 8][i % 8] +=
                    a_tile[row + i / 8 * 16][depth] * b_tile[column + i % 8 * 8][depth];
        __syncthreads();
    }
    c += (blockIdx.y * TILE + row) * n + blockIdx.x * TILE + column;
#pragma unroll
    for (int i = 0; i < 32; i++)
        c[i / 8 * 16 * n + i % 8 * 8] = sums[i / 8][i % 8];
}

int main(int argc, char **argv)
{
    const int n = ceil_div(scaled(argc, argv, 256), TILE) * TILE;
    std::vector<int> a(n * n), b(n * n), want(n * n);
    std::vector<half> a_halves(n * n), b_halves(n * n);
    for (int i = 0; i < n * n; i++) {
        a_halves[i] = a[i] = random_below(17) - 8;
        b_halves[i] = b[i] = random_below(17) - 8;
    }
    for (int i = 0; i < n * n; i++)
        for (int k = 0; k < n; k++)
            want[i] += a[i / n * n + k] * b[i % n * n + k];

    const half *device_a = upload(a_halves), *device_b = upload(b_halves);
    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    float times[2];
    for (int scalar = 0; scalar < 2; scalar++) {
        float *c = device_alloc<float>(n * n);
        auto kernel = scalar ? on_float_units : on_tensor_cores;
        CHECK(cudaEventRecord(start));
        kernel<<<dim3(n / TILE, n / TILE), THREADS>>>(device_a, device_b, c, n);
        CHECK(cudaEventRecord(stop));
        std::vector<float> got = download(c, n * n);
        CHECK(cudaEventElapsedTime(&times[scalar], start, stop));
        for (int i = 0; i < n * n; i++)
            expect_near(scalar ? "scalar" : "tensor", i, got[i], want[i], 0);
    }
    // Functional mode gives the two the same time.
    if (times[0] != times[1] && 2 * times[0] > times[1])
        FAIL("tensor cores took %g ms, and float units %g ms", times[0], times[1]);
    return pass();
}
