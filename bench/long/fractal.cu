// Draws the Mandelbrot set in fixed point.
// One launch whose blocks' work varies a hundredfold across the grid.
#include "../common.h"

constexpr int SIDE = 4560, TILE = 16, LIMIT = 512, ONE = 1 << 13, CHECKS = 10000;

__host__ __device__ inline int escape_time(int side, int column, int row)
{
    int real = 3 * ONE * column / side - 2 * ONE, imaginary = 5 * ONE / 2 * row / side - ONE;
    int x = 0, y = 0, steps = 0;
    for (; steps < LIMIT && abs(x) + abs(y) < 3 * ONE; steps++) {
        int next = ((x * x - y * y) >> 13) + real;
        y = (x * y >> 12) + imaginary;
        x = next;
    }
    return steps;
}

__global__ void fractal(int side, short *out)
{
    int column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
    out[row * side + column] = escape_time(side, column, row);
}

int main(int argc, char **argv)
{
    int tiles = (int)ceil(sqrt(scaled(argc, argv, 1 << 20) / 1048576.0) * (SIDE / TILE));
    int side = tiles * TILE;
    short *d_out = device_alloc<short>(side * side);

    fractal<<<dim3(tiles, tiles), dim3(TILE, TILE)>>>(side, d_out);

    std::vector<short> got = download(d_out, side * side);
    for (int check = 0; check < CHECKS; check++) {
        int column = random_below(side), row = random_below(side);
        expect_equal("steps", row * side + column, got[row * side + column], escape_time(side, column, row));
    }
    return pass();
}
