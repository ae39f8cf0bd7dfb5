// Multiplies two square matrices, with 64x64 tiles and sixteen sums in each thread.
// One launch of a few waves of long blocks: a single wave is far too much to time.
#include "../common.h"

constexpr int SIDE = 2688, TILE = 64, STEP = 16, EACH = 4, THREADS = TILE / EACH, CHECKS = 1000;

__global__ void matmul(int n, const float *a, const float *b, float *c)
{
    __shared__ float tile_a[STEP][TILE + 4], tile_b[STEP][TILE];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE, col = blockIdx.x * TILE;
    float sum[EACH][EACH] = {};
    for (int base = 0; base < n; base += STEP) {
        for (int i = 0; i < EACH; i++) {
            tile_a[tx][ty + i * THREADS] = a[(row + ty + i * THREADS) * n + base + tx];
            tile_b[ty][tx + i * THREADS] = b[(base + ty) * n + col + tx + i * THREADS];
        }
        __syncthreads();
        for (int k = 0; k < STEP; k++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++)
                    sum[i][j] += tile_a[k][ty * EACH + i] * tile_b[k][tx * EACH + j];
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++)
            c[(row + ty * EACH + i) * n + col + tx * EACH + j] = sum[i][j];
}

int main(int argc, char **argv)
{
    int tiles = (int)ceil(cbrt(scaled(argc, argv, 1 << 20) / 1048576.0) * (SIDE / TILE));
    int n = tiles * TILE;
    std::vector<float> a = random_floats(n * n, -1, 1), b = random_floats(n * n, -1, 1);
    float *d_c = device_alloc<float>(n * n);

    matmul<<<dim3(tiles, tiles), dim3(THREADS, THREADS)>>>(n, upload(a), upload(b), d_c);

    std::vector<float> got = download(d_c, n * n);
    for (int check = 0; check < CHECKS; check++) {
        int row = random_below(n), col = random_below(n);
        double want = 0;
        for (int k = 0; k < n; k++)
            want += (double)a[row * n + k] * b[k * n + col];
        expect_near("c", row * n + col, got[row * n + col], want, 1e-3);
    }
    return pass();
}
