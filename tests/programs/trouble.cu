// Finishes one kernel, and then gets into the trouble that its argument names.
#include <assert.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../bench/common.h"

__global__ void fine(int *data) { data[threadIdx.x] = 1; }

__global__ void overrun(int *data)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] = 2; // the line that is reported
}

__global__ void forever(volatile int *data)
{
    for (;;)
        data[0] = data[0] + 1;
}

__global__ void unimplemented(int *data)
{
    asm volatile("{ .reg .pred p; isspacep.const p, %0; }" ::"l"(data));
}

__global__ void asserts(int *data) { assert(data[threadIdx.x] == 2); }

__global__ void waits_for_nobody(volatile int *data)
{
    while (data[0] != 2)
        ;
}

int main(int argc, char **argv)
{
    int *data = device_alloc<int>(100);
    fine<<<1, 32>>>(data);
    cudaDeviceSynchronize();
    puts("started");
    fflush(stdout);

    const char *trouble = argc > 1 ? argv[1] : "";
    cudaIpcMemHandle_t handle;
    if (!strcmp(trouble, "overrun"))
        overrun<<<2, 64>>>(data);
    if (!strcmp(trouble, "forever"))
        forever<<<1, 1>>>(data);
    if (!strcmp(trouble, "instruction"))
        unimplemented<<<1, 1>>>(data);
    for (int i = 0; i < 2 && !strcmp(trouble, "function"); i++)
        puts(cudaGetErrorName(cudaIpcGetMemHandle(&handle, data)));
    if (!strcmp(trouble, "assert"))
        asserts<<<1, 1>>>(data);
    if (!strcmp(trouble, "poll")) {
        waits_for_nobody<<<1, 1>>>(data);
        while (cudaStreamQuery(0) == cudaErrorNotReady)
            ;
    }
    if (!strcmp(trouble, "fork")) {
        fine<<<1, 32>>>(data); // still queued
        if (fork() == 0)
            exit(puts(cudaGetErrorName(cudaDeviceSynchronize())) < 0);
        wait(NULL);
    }
    if (!strcmp(trouble, "crash"))
        raise(SIGSEGV);
    if (!strcmp(trouble, "abort"))
        abort();
    if (!strcmp(trouble, "exit"))
        _exit(7);
    return 0;
}
