// Convolves an image with a 7x7 window, straight from global memory.
// One launch of very many short blocks.
#include "../common.h"

constexpr int WIDTH = 8192, HEIGHT = 18432, TILE_X = 32, TILE_Y = 8, SIDE = 7, CHECKS = 10000;
constexpr int PITCH = WIDTH + 32;

__global__ void filter(const unsigned char *in, const int *weights, unsigned short *out)
{
    int x = blockIdx.x * TILE_X + threadIdx.x, y = blockIdx.y * TILE_Y + threadIdx.y;
    int sum = 0;
#pragma unroll 1
    for (int dy = 0; dy < SIDE; dy++)
        for (int dx = 0; dx < SIDE; dx++)
            sum += weights[dy * SIDE + dx] * in[(y + dy) * PITCH + x + dx];
    out[y * WIDTH + x] = sum;
}

int main(int argc, char **argv)
{
    int height = scaled(argc, argv, HEIGHT / TILE_Y) * TILE_Y;
    std::vector<unsigned char> in((size_t)PITCH * (height + SIDE));
    std::vector<int> weights(SIDE * SIDE);
    for (unsigned char &pixel : in)
        pixel = random_bits();
    for (int &weight : weights)
        weight = random_below(5);
    unsigned short *d_out = device_alloc<unsigned short>((size_t)WIDTH * height);

    filter<<<dim3(WIDTH / TILE_X, height / TILE_Y), dim3(TILE_X, TILE_Y)>>>(upload(in), upload(weights), d_out);

    std::vector<unsigned short> got = download(d_out, (size_t)WIDTH * height);
    for (int check = 0; check < CHECKS; check++) {
        int x = random_below(WIDTH), y = random_below(height), want = 0;
        for (int i = 0; i < SIDE * SIDE; i++)
            want += weights[i] * in[(y + i / SIDE) * PITCH + x + i % SIDE];
        expect_equal("out", y * WIDTH + x, got[y * WIDTH + x], want);
    }
    return pass();
}
