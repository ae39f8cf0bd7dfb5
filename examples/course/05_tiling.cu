// Multiplies matrices. Before, every thread reads its row and its column from global memory; after,
// a block reads each tile once, into shared memory.
#include "course.h"

constexpr int N = 128, TILE = 16;

__global__ void multiply(const float *a, const float *b, float *c)
{
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < N; k++)
        sum += a[y * N + k] * b[k * N + x]; // <- here
    c[y * N + x] = sum;
}

__global__ void multiply_tiled(const float *a, const float *b, float *c)
{
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * TILE + tx, y = blockIdx.y * TILE + ty;
    float sum = 0;
    for (int start = 0; start < N; start += TILE) {
        a_tile[ty][tx] = a[y * N + start + tx];
        b_tile[ty][tx] = b[(start + ty) * N + x];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    c[y * N + x] = sum;
}

int main(int argc, char **argv)
{
    auto kernel = wants_after(argc, argv) ? multiply_tiled : multiply;
    std::vector<float> a = random_floats(N * N, 0, 1), b = random_floats(N * N, 0, 1);
    float *d_a = upload(a), *d_b = upload(b), *d_c = device_alloc<float>(N * N);

    kernel<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(d_a, d_b, d_c);

    std::vector<float> got = download(d_c, N * N);
    for (int i = 0; i < N * N; i++) {
        double sum = 0;
        for (int k = 0; k < N; k++)
            sum += a[i / N * N + k] * b[k * N + i % N];
        expect_near("c", i, got[i], sum, 1e-4);
    }
    return pass();
}
