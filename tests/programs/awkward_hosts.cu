// nvcc: -lcuda
// Legal but unusual things for a host to do. The argument names one.
#include <cuda.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <string>
#include <thread>

#include "checks.h"

__global__ void put(volatile int *word, int value) { *word = value; }

__global__ void say_ok() { printf("ok\n"); }

__global__ void await(volatile int *flag)
{
    while (!*flag)
        ;
}

__global__ void await_busily(volatile int *flag, int *rounds)
{
    while (!*flag)
        atomicAdd(rounds, 1);
}

// Only one thread of a block looks at the flag, so most warps repeat even once it is set.
__global__ void relay(volatile int *flag)
{
    __shared__ volatile int go;
    go = 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        while (!*flag)
            ;
        go = 1;
    }
    while (threadIdx.x >= 32 && !go)
        ;
}

static int *device_word() { return upload(std::vector<int>(1)); }

static volatile int *mapped_word()
{
    int *word;
    CHECK(cudaMallocHost(&word, sizeof *word));
    *word = 0;
    return word;
}

static void set_flag_after_polling()
{
    volatile int *flag = mapped_word();
    relay<<<8, 1024>>>(flag);
    for (int i = 0; i < 6; i++)
        EXPECT(cudaStreamQuery(0), cudaErrorNotReady);
    *flag = 1;
    CHECK(cudaDeviceSynchronize());
}

static void set_flag_from_threads_that_end()
{
    volatile int *flag = mapped_word();
    for (int i = 0; i < 40; i++) {
        *flag = 0;
        await<<<1, 1>>>(flag);
        std::thread helper([&] {
            usleep(10000 + 137 * i);
            *flag = 1;
        });
        CHECK(cudaDeviceSynchronize());
        helper.join();
    }
}

static void help_from_a_new_thread()
{
    int *flag = device_word();
    std::thread helper([&] {
        usleep(300000);
        put<<<1, 1, 0, new_stream(cudaStreamNonBlocking)>>>(flag, 1);
    });
    await<<<1, 1>>>(flag);
    CHECK(cudaStreamSynchronize(0));
    helper.join();
}

// Neither queries nor a graph's nodes count towards the 1,024 operations at which a call waits.
static void fill_no_queue()
{
    volatile int *flag = mapped_word();
    int *word = device_word();
    cudaStream_t stream = new_stream();
    cudaGraphExec_t executable = instantiate(capture(stream, [&] {
        for (int i = 1; i <= 1100; i++)
            put<<<1, 1, 0, stream>>>(word, i);
    }));
    await_busily<<<1, 1, 0, stream>>>(flag, word);
    for (int i = 0; i < 1100; i++)
        EXPECT(cudaStreamQuery(0), cudaErrorNotReady);
    CHECK(cudaGraphLaunch(executable, stream));
    *flag = 1;
    EXPECT(fetch(word), 1100);
}

static void spin_making_calls()
{
    volatile int *flag = mapped_word();
    put<<<1, 1, 0, new_stream(cudaStreamNonBlocking)>>>(flag, 1);
    while (!*flag)
        CHECK(cudaStreamQuery(0));
}

static void wait_for_values()
{
    int *first = device_word(), *second = device_word();
    cudaStream_t waiter = new_stream(), writer = new_stream();
    await<<<1, 1, 0, new_stream()>>>(second);
    EXPECT(cuStreamWaitValue32(waiter, (CUdeviceptr)first, 1, 0), CUDA_SUCCESS);
    EXPECT(cuStreamWriteValue32(waiter, (CUdeviceptr)second, 1, 0), CUDA_SUCCESS);
    spin<<<1, 1, 0, writer>>>(20000);
    put<<<1, 1, 0, writer>>>(first, 1);
    CHECK(cudaDeviceSynchronize());
}

static void wait_for_a_value_in_vain()
{
    EXPECT(cuStreamWaitValue32(0, (CUdeviceptr)device_word(), 1, 0), CUDA_SUCCESS);
    EXPECT(cudaDeviceSynchronize(), cudaErrorLaunchTimeout);
}

static void hear_of_a_fault()
{
    static std::atomic<int> heard(-1);
    put<<<1, 1>>>(nullptr, 1);
    CHECK(cudaStreamAddCallback(
        0, [](cudaStream_t, cudaError_t status, void *) { heard = status; }, nullptr, 0));
    while (heard < 0)
        ;
    EXPECT(heard, cudaErrorIllegalAddress);
}

static void reset_the_other_gpu()
{
    put<<<1, 1>>>(nullptr, 1);
    CHECK(cudaSetDevice(1));
    spin<<<1, 1>>>(TENTH);
    CHECK(cudaDeviceReset());
    put<<<1, 1>>>(device_word(), 1);
    CHECK(cudaDeviceSynchronize());
    cudaSetDevice(0);
    EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    CHECK(cudaDeviceReset());
    CHECK(cudaDeviceSynchronize());
}

static void free_a_peer_copys_source()
{
    int *source = upload(std::vector<int>(1, 7));
    cudaEvent_t event = mark();
    CHECK(cudaSetDevice(1));
    int *target = device_word();
    CHECK(cudaMemcpyPeerAsync(target, 1, source, 0, sizeof(int), new_stream()));
    CHECK(cudaFree(source));
    EXPECT(fetch(target), 7);

    float ms;
    EXPECT(cudaEventRecord(event), cudaErrorInvalidResourceHandle);
    EXPECT(cudaEventElapsedTime(&ms, event, mark()), cudaErrorInvalidResourceHandle);
    cudaGetLastError();
}

// A graph and pooled memory outlive a reset. The graph's kernel does not.
static void reset_under_a_graph()
{
    int *word = device_word(), *pooled;
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = capture(stream, [&] { put<<<1, 1, 0, stream>>>(word, 1); });
    CHECK(cudaMallocAsync(&pooled, sizeof(int), stream));
    put<<<1, 1, 0, stream>>>(pooled, 5);
    CHECK(cudaDeviceReset());
    put<<<1, 1>>>(device_word(), 1);
    EXPECT(cudaGraphLaunch(instantiate(graph), 0), cudaErrorInvalidResourceHandle);
    cudaGetLastError();
    EXPECT(fetch(pooled), 5);
    CHECK(cudaFree(pooled));
}

// 2,100 GiB is more than a GPU's addresses, so they are all used again.
static void go_round_the_addresses()
{
    constexpr size_t GIB = 1 << 30;
    CUdeviceptr reserved;
    cudaStream_t stream = new_stream();
    EXPECT(cuMemAddressReserve(&reserved, GIB, 0, 0, 0), CUDA_SUCCESS);
    for (int i = 0; i < 2100; i++) {
        void *plain, *graphs;
        CHECK(cudaMalloc(&plain, GIB));
        CHECK(cudaGraphDestroy(capture(stream, [&] { CHECK(cudaMallocAsync(&graphs, GIB, stream)); })));
        for (CUdeviceptr other : {(CUdeviceptr)plain, (CUdeviceptr)graphs})
            EXPECT(other + GIB <= reserved || reserved + GIB <= other, true);
        CHECK(cudaFree(plain));
    }
}

// More than the mappings that Linux allows a process. Each comes and goes at the end of the table
// of regions, where that is quick.
static void allocate_many()
{
    std::vector<int *> managed(70000), pinned(managed.size());
    for (int *&each : pinned)
        CHECK(cudaMallocHost(&each, sizeof(int)));
    put<<<1, 1>>>(pinned.back(), 4);
    CHECK(cudaDeviceSynchronize());
    EXPECT(*pinned.back(), 4);
    for (; !pinned.empty(); pinned.pop_back())
        CHECK(cudaFreeHost(pinned.back()));

    for (int *&each : managed)
        CHECK(cudaMallocManaged(&each, sizeof(int)));
    put<<<1, 1>>>(managed.back(), 3);
    CHECK(cudaDeviceSynchronize());
    EXPECT(*managed.back(), 3);
}

static struct Late {
    bool launches;
    ~Late()
    {
        if (launches)
            say_ok<<<1, 1>>>();
    }
} late;

int main(int argc, char **argv)
{
#define CASE(name) {#name, name}
    const std::map<std::string, void (*)()> cases = {
        CASE(set_flag_after_polling), CASE(set_flag_from_threads_that_end),
        CASE(help_from_a_new_thread), CASE(fill_no_queue),
        CASE(spin_making_calls),      CASE(wait_for_values),
        CASE(hear_of_a_fault),        CASE(wait_for_a_value_in_vain),
        CASE(reset_the_other_gpu),    CASE(free_a_peer_copys_source),
        CASE(reset_under_a_graph),    CASE(go_round_the_addresses),
        CASE(allocate_many),
    };
    CHECK(cudaFree(nullptr));
    late.launches = asked(argc, argv, "launch_from_a_destructor");
    if (late.launches)
        return 0;
    cases.at(argv[1])();
    puts("ok");
}
