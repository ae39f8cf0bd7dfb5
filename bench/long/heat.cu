// Lets a sine wave of heat decay on a periodic plate, one launch for each step of time.
// Thousands of similar launches, each of which finds the last one's results in the L2.
#include "../common.h"

constexpr int WIDTH = 1024, HEIGHT = 512, STEPS = 1280, TILE_X = 32, TILE_Y = 8;
constexpr float RATE = 0.2f;

__global__ void heat(const float *in, float *out)
{
    unsigned x = blockIdx.x * TILE_X + threadIdx.x, y = blockIdx.y * TILE_Y + threadIdx.y;
    float here = in[y * WIDTH + x];
    float around = in[y * WIDTH + (x + 1) % WIDTH] + in[y * WIDTH + (x - 1) % WIDTH] +
                   in[(y + 1) % HEIGHT * WIDTH + x] + in[(y - 1) % HEIGHT * WIDTH + x];
    out[y * WIDTH + x] = here + RATE * (around - 4 * here);
}

int main(int argc, char **argv)
{
    int steps = scaled(argc, argv, STEPS);
    double turn = 2 * M_PI / HEIGHT;
    std::vector<float> start(WIDTH * HEIGHT);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        start[i] = sin(turn * (i / WIDTH));
    float *plates[] = {upload(start), device_alloc<float>(start.size())};

    for (int step = 0; step < steps; step++)
        heat<<<dim3(WIDTH / TILE_X, HEIGHT / TILE_Y), dim3(TILE_X, TILE_Y)>>>(plates[step % 2], plates[1 - step % 2]);

    std::vector<float> got = download(plates[steps % 2], start.size());
    double left = pow(1 - 2 * RATE * (1 - cos(turn)), steps);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        expect_near("heat", i, got[i], left * start[i], 1e-3);
    return pass();
}
