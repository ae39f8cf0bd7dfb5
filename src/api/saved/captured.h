// A captured launch, loaded into a system.
#ifndef API_SAVED_CAPTURED_H
#define API_SAVED_CAPTURED_H

#include "api/saved/state.h"

typedef struct {
    Extent extent;
    uint8_t *hosts_bytes; // of registered memory, and of a second program's pinned memory
    bool has_digest;
    uint64_t digest; // of what the launch left there
} CapturedRegion;

typedef struct {
    Arena *arena;
    Device *device;
    Launch launch;
    uint64_t number; // in its program
    uint64_t cursor;
    bool has_result; // it finished when it was captured
    ARRAY(CapturedRegion) regions;
    uint64_t hosts_size; // of those that are not device memory
} Captured;

// Puts the launch's memory at its own addresses, which have to be free, and loads its module. The
// caches are left as they are. Whether or not it succeeds, captured_close comes after the devices'.
bool captured_load(Captured *captured, Device *first, const char *path, Error *error);
void captured_close(Captured *captured);
// Unsubmitted work, or NULL if the launch does not fit.
Work *captured_work(const Captured *captured, Error *error);
// Once that has finished: the first region that is not as the captured launch left it, or NULL.
const Region *captured_difference(const Captured *captured);

#endif
