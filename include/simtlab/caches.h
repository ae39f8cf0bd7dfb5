// The seams of a cache, and the one that replaces them all.
#ifndef SIMTLAB_CACHES_H
#define SIMTLAB_CACHES_H

#include "simtlab/machine.h"

// Seam "index": spreads blocks of memory over cache sets, partitions or DRAM banks. It has no
// instance. A place is below `count`, which need not be a power of two, and the `count` blocks that
// share a value of block / count must get different ones.
typedef struct {
    unsigned (*place)(uint64_t block, unsigned count);
} SimtlabIndexHooks;

typedef enum {
    SIMTLAB_CACHE_READ,
    SIMTLAB_CACHE_WRITE,
    SIMTLAB_CACHE_BYPASS, // a read that a policy sent past the cache, which counts it as a miss
    SIMTLAB_CACHE_FILL,   // sectors have come, or a prefetch has reserved a way for them
    SIMTLAB_CACHE_DROP,   // sectors are removed
    // These two concern every line.
    SIMTLAB_CACHE_DROP_CLEAN,
    SIMTLAB_CACHE_DROP_ALL,
} SimtlabCacheAction;

// One step of the stream that a cache serves, described so that another cache could serve it.
typedef struct {
    uint64_t line;
    SimtlabCacheAction action;
    unsigned set, sectors;
    unsigned brings;  // the sectors that a write makes valid, or a read if it misses
    unsigned pending; // those that were already on their way, for a read
    bool allocates;   // the line takes a way now, if it has none
    bool dirties;
} SimtlabCacheEvent;

// Seam "replacement": one instance for each cache, and each L2 slice. Empty ways are used first.
typedef struct {
    // A new line has taken the way.
    void (*insert)(void *self, unsigned set, unsigned way);
    // Optional. Its line has been read or written again.
    void (*touch)(void *self, unsigned set, unsigned way);
    // Optional. The line has just been inserted, and should be the next victim.
    void (*demote)(void *self, unsigned set, unsigned way);
    // Chooses among the ways whose bits are set, all of which hold a line.
    unsigned (*victim)(void *self, unsigned set, uint64_t ways);
    // Optional, and not called by the texture cache. The first names the key that chose it, such as
    // "l1.replacement", before the second is told of anything. An access that stalls is no event.
    void (*chosen)(void *self, const char *key);
    void (*observe)(void *self, const SimtlabCacheEvent *event);
} SimtlabReplacementHooks;

// Seam "memory.model": one instance for each core.
typedef struct {
    // Optional. Answers every global and local access in this many cycles, in place of the caches,
    // the crossbar and DRAM. Instruction and constant fetches then always hit.
    unsigned (*latency)(void *self);
} SimtlabMemoryHooks;

#endif
