// The face of the device layer that simtlab.h declares.
#ifndef API_EMBED_EMBEDDED_H
#define API_EMBED_EMBEDDED_H

#include <jansson.h>

#include "api/device.h"
#include "simtlab/simtlab.h"

struct SimtlabGpu {
    Arena *arena;
    Device *device;
    SimtlabSink sink;
    FILE *nowhere;                        // for kernels' output that nobody wants
    Work *last;                           // launch
    json_t *kernels;                      // the statistics of those that have ended
    uint64_t ended[SIMTLAB_MAX_COUNTERS]; // and the sums of their counts
    Error panic;                          // after which nothing may touch the device
};

struct SimtlabModule {
    DeviceModule *loaded;
    const SimtlabGpu *gpu;
    const char *name;
};

typedef bool Task(SimtlabGpu *gpu, void *arguments, Error *error);

// Every call goes through this, which turns a panic or a failure into the caller's error.
bool guarded(SimtlabGpu *gpu, Task *task, void *arguments, SimtlabError *error);

static inline bool is_given(const void *argument, const char *what, Error *error)
{
    return argument || REFUSE(error, "%s is NULL", what);
}

// counters.c
void keep_statistics(SimtlabGpu *gpu, bool totals_only);

#endif
