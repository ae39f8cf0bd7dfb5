// A sectored cache of tags, with its table of pending requests. It holds no data and knows no
// time: the L1, the L2 and the instruction and constant caches each put their own timing round it.
#ifndef MEMORY_CACHE_H
#define MEMORY_CACHE_H

#include "memory/request.h"

typedef struct Cache Cache;

// A cache's parameters and counters, declared by CACHE_SETTINGS where the cache is used.
typedef struct {
    const SimtlabParameter *size, *ways, *pending, *merges, *allocate, *index, *replacement;
    const SimtlabCounter *accesses, *misses, *merged;
} CacheSettings;

#define CACHE_SETTINGS(name, title, least, size, ways, pending, merges, allocate, index)         \
    SIMTLAB_NUMBER(name##_size, #name ".size", size, least, 1 << 30, "bytes", "Size of " title); \
    SIMTLAB_NUMBER(name##_ways, #name ".ways", ways, 1, 64, "lines", "Lines in each set");       \
    SIMTLAB_NUMBER(name##_pending, #name ".pending", pending, 1, 65536, "lines",                 \
                   "Entries in the pending-request table");                                      \
    SIMTLAB_NUMBER(name##_merges, #name ".merges", merges, 1, 65536, "requests",                 \
                   "Requests that can wait on one entry");                                       \
    SIMTLAB_CHOICE(name##_allocate, #name ".allocate", allocate, "miss|fill",                    \
                   "Whether a line is reserved when it misses, or placed when it arrives");      \
    SIMTLAB_POLICY(name##_index, #name ".index", index, "index", "How a line's set is chosen");  \
    SIMTLAB_POLICY(name##_replacement, #name ".replacement", "lru", "replacement",               \
                   "Which line is evicted");                                                     \
    SIMTLAB_COUNTER(name##_accesses, #name ".accesses", "sectors", "Read or written in " title); \
    SIMTLAB_COUNTER(name##_misses, #name ".misses", "sectors", "Accesses that it did not hold"); \
    SIMTLAB_COUNTER(name##_merged, #name ".merged", "sectors",                                   \
                    "Misses that joined a request already pending");                             \
    static const CacheSettings name##_settings = {                                               \
        &name##_size,  &name##_ways,        &name##_pending,  &name##_merges, &name##_allocate,  \
        &name##_index, &name##_replacement, &name##_accesses, &name##_misses, &name##_merged}

// One of the caches that share the sets, as evenly as those go.
typedef struct {
    unsigned number, of;
} CachePiece;

#define WHOLE_CACHE ((CachePiece){0, 1})

// A cache of size zero is NULL.
Cache *cache_create(Arena *arena, const Config *config, const CacheSettings *settings,
                    CachePiece piece, uint64_t *counts);
// Whether the size is a whole number of sets, and zero or enough to give each piece one.
bool cache_size_divides(const Config *config, const CacheSettings *settings, uint64_t pieces);

typedef enum {
    CACHE_HIT,
    CACHE_MISS,
    // A stalled access has changed nothing, and is tried again later.
    CACHE_TABLE_FULL,
    CACHE_MERGES_FULL,
    CACHE_WAYS_RESERVED,
    CACHE_NEXT_LEVEL_FULL,
    CACHE_STATUSES,
} CacheStatus;

typedef struct {
    CacheStatus status;
    unsigned forward; // sectors to fetch from the next level, or to write to it
    unsigned missed;  // sectors
    // In a watched cache. A prefetched line has no owner until a read asks for it.
    uint64_t owner;     // of the line that hit
    bool late_prefetch; // it missed on such a line, which is on its way
    Footprint eviction; // dirty sectors to write back, if there are any
} CacheResult;

typedef struct {
    uint64_t line;
    unsigned sectors;
    unsigned with; // more sectors to fetch if it misses
    bool next_level_full;
    void *waiter; // handed back once the sectors arrive; NULL for a prefetch, which is not counted
    uint64_t owner; // means something only to a watcher
    bool at_lru;    // a line that it brings is to be the next victim
} CacheRead;

// What a read would find.
typedef struct {
    CacheStatus status;
    bool merges; // it misses, but all that it needs is on its way
    unsigned set;
    int way;                  // negative if the line has none
    uint64_t empty, reserved; // ways
} CacheLook;

typedef struct {
    unsigned set, way;
    bool evicts;
    uint64_t old_line, old_owner, line, owner;
} CacheReplacement;

typedef struct {
    void *context;
    void (*replaced)(void *context, const CacheReplacement *change);
    // Optional. Narrows the ways that the replacement policy chooses among.
    uint64_t (*evictable)(void *context, unsigned set, uint64_t ways);
} CacheWatcher;

typedef struct {
    unsigned sets, ways, pending, most_pending;
    unsigned usable_ways;
} CacheShape;

typedef enum { WRITE_THROUGH, WRITE_EVICT, WRITE_BACK } WritePolicy;

typedef void CacheWake(void *context, void *waiter);

// From now on it keeps each line's owner. The watcher must last.
void cache_watch(Cache *cache, const CacheWatcher *watcher);
// While a watcher is asked which ways are evictable: the owner of the line that needs one.
uint64_t cache_newcomer(const Cache *cache);
// All zero for no cache.
CacheShape cache_shape(const Cache *cache);
const struct PendingTable *cache_pending(const Cache *cache);
// Hints for the host's cache: the line is soon to be looked up; and, a while after that, filled.
void cache_expect(const Cache *cache, uint64_t line);
void cache_expect_fill(const Cache *cache, uint64_t line);
CacheLook cache_look(const Cache *cache, CacheRead read);
CacheResult cache_read(Cache *cache, CacheRead read);
// Counts a read that went past the cache as a miss.
void cache_bypass(Cache *cache, uint64_t line, unsigned sectors);
// Never stalls: a line that cannot be allocated is written through. The owner means something only
// to a watcher.
CacheResult cache_write(Cache *cache, const Footprint *footprint, WritePolicy policy, bool allocate,
                        uint64_t owner);
// Sectors have arrived. Returns the eviction that made room.
Footprint cache_fill(Cache *cache, uint64_t line, unsigned sectors, CacheWake *wake, void *context);
// If the line's set has more dirty lines than this, one of them is to be written back, and stays.
Footprint cache_clean(Cache *cache, uint64_t line, unsigned most_dirty);
// Marks sectors of a resident line as changed. False if the line has gone.
bool cache_modify(Cache *cache, uint64_t line, unsigned sectors);
void cache_drop(Cache *cache, uint64_t line, unsigned sectors);
// The same for sectors that are dead, and so need no writing back. An emptied line is evicted next.
void cache_discard(Cache *cache, uint64_t line, unsigned sectors);
// Puts a clean line in the cache, outside simulated time.
void cache_preload(Cache *cache, uint64_t line);
// The same for sectors that were read or written. What it evicts is not written back.
void cache_warm(Cache *cache, uint64_t line, unsigned sectors, unsigned dirty);
// From now on it places lines only in this many ways of each set. Lines in the others stay.
void cache_use_ways(Cache *cache, unsigned ways);
void cache_invalidate(Cache *cache, bool keep_dirty);

#endif
