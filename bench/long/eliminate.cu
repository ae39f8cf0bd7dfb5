// Factors a matrix into L and U by Gaussian elimination, two launches for each column.
// Thousands of launches whose grids shrink, and whose data come to fit the L2.
#include "../common.h"

constexpr int SIDE = 1400, BLOCK = 256, TILE_X = 32, TILE_Y = 8, CHECKS = 1000;

__global__ void divide_column(int n, int pivot, float *a)
{
    int row = pivot + 1 + blockIdx.x * BLOCK + threadIdx.x;
    if (row < n)
        a[row * n + pivot] /= a[pivot * n + pivot];
}

__global__ void subtract_row(int n, int pivot, float *a)
{
    int col = pivot + 1 + blockIdx.x * TILE_X + threadIdx.x;
    int row = pivot + 1 + blockIdx.y * TILE_Y + threadIdx.y;
    if (row < n && col < n)
        a[row * n + col] -= a[row * n + pivot] * a[pivot * n + col];
}

int main(int argc, char **argv)
{
    int n = (int)ceil(cbrt(scaled(argc, argv, 1 << 20) / 1048576.0) * SIDE);
    std::vector<float> a = random_floats(n * n, -1, 1);
    for (int i = 0; i < n; i++)
        a[i * n + i] += n;
    float *d_a = upload(a);

    for (int pivot = 0, left = n - 1; left > 0; pivot++, left--) {
        divide_column<<<ceil_div(left, BLOCK), BLOCK>>>(n, pivot, d_a);
        subtract_row<<<dim3(ceil_div(left, TILE_X), ceil_div(left, TILE_Y)), dim3(TILE_X, TILE_Y)>>>(n, pivot, d_a);
    }

    std::vector<float> lu = download(d_a, n * n);
    for (int check = 0; check < CHECKS; check++) {
        int row = random_below(n), col = random_below(n);
        double product = 0;
        for (int k = 0; k <= row && k <= col; k++)
            product += (k == row ? 1.0 : lu[row * n + k]) * lu[k * n + col];
        expect_near("a", row * n + col, product, a[row * n + col], 1e-3);
    }
    return pass();
}
