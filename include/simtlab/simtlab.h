// simtlab inside another program: make a GPU, load a kernel, step it, and read its counters.
//
// Nothing here exits, prints or handles a signal. A call that fails returns false, NULL or zero,
// and fills in `error`, which may be NULL. GPUs share nothing, so each can have a thread of its
// own; calls on one GPU must not overlap.
#ifndef SIMTLAB_SIMTLAB_H
#define SIMTLAB_SIMTLAB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SimtlabGpu SimtlabGpu;
typedef struct SimtlabModule SimtlabModule;

typedef enum {
    // Bad input, or something that is not implemented. The GPU is as it was.
    SIMTLAB_REFUSED = 1,
    // A kernel faulted, deadlocked or reached sim.max_cycles. Every launch has been cancelled, and
    // memory, modules and counters remain.
    SIMTLAB_STOPPED,
    // The host had no memory left, or simtlab or a mechanism has a bug. The GPU can only be closed,
    // and its memory is not given back.
    SIMTLAB_BROKEN,
} SimtlabFailure;

typedef struct {
    SimtlabFailure kind;
    char message[4096];
} SimtlabError;

// Any member can be left out.
typedef struct {
    const char *gpu;             // a preset or a file, as for --gpu
    const char *const *settings; // each "KEY=VALUE", as for --set; and then NULL
    unsigned threads;            // of the host, which change no result; the default is one
    FILE *output;                // for what kernels print, which is otherwise dropped
    void (*warning)(void *self, const char *message);
    void *self;
    bool totals_only; // keep no statistics for each launch, which take about 64 KiB
} SimtlabOptions;

SimtlabGpu *simtlab_gpu_open(const SimtlabOptions *options, SimtlabError *error);
// Cancels its launches, and frees its modules and its memory. It may be NULL.
void simtlab_gpu_close(SimtlabGpu *gpu);

// Device memory starts as zeros. These act at once: they take no simulated time, and wait for no
// launch. A write leaves the L2 as a copy from the host would.
uint64_t simtlab_gpu_allocate(SimtlabGpu *gpu, size_t bytes, SimtlabError *error);
bool simtlab_gpu_free(SimtlabGpu *gpu, uint64_t address, SimtlabError *error);
bool simtlab_gpu_write(SimtlabGpu *gpu, uint64_t to, const void *from, size_t bytes,
                       SimtlabError *error);
bool simtlab_gpu_read(SimtlabGpu *gpu, void *to, uint64_t from, size_t bytes, SimtlabError *error);

// PTX, a fatbin or a cubin that has PTX, or a GCN code object. The bytes are copied.
SimtlabModule *simtlab_gpu_load(SimtlabGpu *gpu, const void *image, size_t bytes,
                                SimtlabError *error);
SimtlabModule *simtlab_gpu_load_file(SimtlabGpu *gpu, const char *path, SimtlabError *error);
// The address of a global or constant variable.
uint64_t simtlab_gpu_variable(SimtlabGpu *gpu, const SimtlabModule *module, const char *name,
                              SimtlabError *error);

typedef struct {
    SimtlabModule *module;
    const char *kernel;         // mangled or not; NULL if the module has only one
    unsigned grid[3], block[3]; // a y or a z that is left out is 1
    size_t shared_bytes;        // of dynamic shared memory
    const void *parameters;     // a structure with a member for each, which is copied
    size_t parameter_bytes;
} SimtlabKernelLaunch;

// Queues it, to start when the one before has ended. Nothing runs until the GPU is stepped.
bool simtlab_gpu_launch(SimtlabGpu *gpu, const SimtlabKernelLaunch *launch, SimtlabError *error);
// Simulates this many core cycles, or fewer if the last launch ends. The lengths of the steps
// change no result. With sim.functional, a step is a turn for each resident warp.
bool simtlab_gpu_step(SimtlabGpu *gpu, uint64_t cycles, SimtlabError *error);
// Simulates until the last launch has ended.
bool simtlab_gpu_finish(SimtlabGpu *gpu, SimtlabError *error);
bool simtlab_gpu_is_busy(const SimtlabGpu *gpu);

// A counter's total up to this cycle, as in the statistics. `simtlab counters` lists them.
bool simtlab_gpu_counter(SimtlabGpu *gpu, const char *name, double *value, SimtlabError *error);
// The JSON that --stats writes, with the launches that have ended. The caller frees it.
char *simtlab_gpu_stats(SimtlabGpu *gpu, SimtlabError *error);

#ifdef __cplusplus
}
#endif

#endif
