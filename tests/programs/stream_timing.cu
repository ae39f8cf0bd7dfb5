// What overlaps and what does not. An argument says how the GPU was changed from v100,
// and any argument leaves out the priorities.
#include "checks.h"

constexpr size_t TENTH_OF_LINK = 1200000; // bytes in 0.1 ms, at 12 GB/s

static void check_kernels(bool one_kernel, bool one_queue)
{
    cudaStream_t a = new_stream(), b = new_stream();
    auto run = [](cudaStream_t stream) { spin<<<1, 32, 0, stream>>>(TENTH); };
    EXPECT_MS(timed([&] { run(a), run(a); }), 0.2);
    EXPECT_MS(timed([&] { run(a), run(b); }), one_kernel ? 0.2 : 0.1);
    EXPECT_MS(timed([&] { run(a), run(0), run(b); }), 0.3);
    EXPECT_MS(timed([&] { run(a), cudaStreamWaitEvent(b, mark(a)), run(b); }), 0.2);
    // In one queue, b's first kernel is behind a's second, which has to wait.
    EXPECT_MS(timed([&] { run(a), run(a), run(b), run(b); }), one_kernel ? 0.4 : one_queue ? 0.3 : 0.2);

    cudaStream_t apart = new_stream(cudaStreamNonBlocking);
    cudaEvent_t start = mark(apart);
    run(0), run(apart);
    EXPECT_MS(between(start, mark(apart)), one_kernel ? 0.2 : 0.1);
    CHECK(cudaDeviceSynchronize());
}

// A core has room for two of these blocks, so 160 fill the GPU.
static void fill(cudaStream_t stream, int times)
{
    spin<<<160 * times, 32, 48 << 10, stream>>>(TENTH);
}

static void check_priorities()
{
    int least, greatest;
    CHECK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    for (int priority : {least, greatest}) {
        cudaStream_t first = new_stream(), second = new_stream(cudaStreamDefault, priority);
        char *byte = device_alloc<char>(1);
        cudaEvent_t start = mark();
        fill(first, 3);
        CHECK(cudaMemsetAsync(byte, 0, 1, second)); // so that it comes when the GPU is full
        fill(second, 1);
        // Blocks are not preempted, so at best it is the second wave.
        EXPECT_MS(between(start, mark(second)), priority == greatest ? 0.205 : 0.405);
        CHECK(cudaDeviceSynchronize());
    }

    // A launch's own priority is clamped too, so it cannot overtake the greatest.
    cudaStream_t first = new_stream(cudaStreamDefault, greatest), second = new_stream();
    cudaLaunchAttribute beyond = {cudaLaunchAttributePriority};
    beyond.val.priority = greatest - 1;
    cudaLaunchConfig_t config = {160, 32, 48 << 10, second, &beyond, 1};
    char *byte = device_alloc<char>(1);
    cudaEvent_t start = mark();
    fill(first, 3);
    CHECK(cudaMemsetAsync(byte, 0, 1, second));
    CHECK(cudaLaunchKernelEx(&config, spin, TENTH));
    EXPECT_MS(between(start, mark(second)), 0.405);
    CHECK(cudaDeviceSynchronize());
}

static void check_copies(bool one_engine)
{
    char *host, *device = device_alloc<char>(2 * TENTH_OF_LINK);
    CHECK(cudaMallocHost(&host, 2 * TENTH_OF_LINK));
    cudaStream_t a = new_stream(), b = new_stream();
    auto in = [&](cudaStream_t stream) {
        CHECK(cudaMemcpyAsync(device, host, TENTH_OF_LINK, cudaMemcpyDefault, stream));
    };
    auto out = [&](cudaStream_t stream) {
        CHECK(cudaMemcpyAsync(host + TENTH_OF_LINK, device + TENTH_OF_LINK, TENTH_OF_LINK,
                              cudaMemcpyDefault, stream));
    };
    EXPECT_MS(timed([&] { in(a); }), 0.1);
    EXPECT_MS(timed([&] { in(a), in(b); }), 0.2);
    EXPECT_MS(timed([&] { in(a), out(b); }), one_engine ? 0.2 : 0.1);
    EXPECT_MS(timed([&] { in(a), spin<<<1, 32, 0, a>>>(TENTH); }), 0.2);
    EXPECT_MS(timed([&] { in(a), spin<<<1, 32, 0, b>>>(TENTH); }), 0.1);
}

// A poll lets 0.01 ms pass.
static void check_polling()
{
    int polls = 0;
    spin<<<1, 32>>>(TENTH);
    for (cudaEvent_t end = mark(); cudaEventQuery(end) == cudaErrorNotReady;)
        polls++;
    EXPECT(polls, 10);
    EXPECT(cudaGetLastError(), cudaSuccess);
}

int main(int argc, char **argv)
{
    check_kernels(asked(argc, argv, "one-kernel"), asked(argc, argv, "one-queue"));
    check_copies(asked(argc, argv, "one-engine"));
    check_polling();
    if (argc == 1)
        check_priorities();
    return pass();
}
