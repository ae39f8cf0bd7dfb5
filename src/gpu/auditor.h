// Hears of the order among work and of memory's comings and goings, and changes nothing.
#ifndef GPU_AUDITOR_H
#define GPU_AUDITOR_H

#include "gpu/space/regions.h"

typedef struct Auditor Auditor;

struct Auditor {
    // The host may have made this work wait for anything that has finished by now.
    void (*follows_host)(Auditor *self, Work *work);
    void (*follows)(Auditor *self, Work *work, const Work *earlier);
    void (*follows_thread)(Auditor *self, Work *work, Warp *warp, unsigned lane);
    void (*retired)(Auditor *self, Work *work);
    // Its grid has been made, and none of it has run. This may give the grid an inspector.
    void (*began)(Auditor *self, KernelWork *kernel);
    void (*ended)(Auditor *self, KernelWork *kernel);
    // By a copy, a fill or a stream's own write. The address may be the host's.
    void (*written)(Auditor *self, uint64_t address, uint64_t size);
    // From the device's heap.
    void (*allocated)(Auditor *self, Warp *warp, unsigned lane, Allocation *block);
    void (*freed)(Auditor *self, Region *region);
    void (*destroy)(Auditor *self);
};

#define AUDIT(system, hook, ...)                                       \
    do {                                                               \
        if ((system)->auditor && (system)->auditor->hook)              \
            (system)->auditor->hook((system)->auditor, ##__VA_ARGS__); \
    } while (0)

#endif
