// A cache's sets and how a line is found in them, shared by cache.c, which places lines,
// cache_reads.c and cache_writes.c.
#ifndef MEMORY_CACHE_SETS_H
#define MEMORY_CACHE_SETS_H

#include "memory/pending.h"

enum { NOWHERE = -1, EMPTY = 0 };

typedef struct {
    uint8_t valid, dirty; // a bit for each sector
    bool reserved : 1;    // for a fill that is on its way
    bool has_partial : 1; // its entry in `written` is in use
} Line;

typedef struct {
    uint64_t line, owner;
} Tag;

// A set's summary has a one-byte print of each way's tag, and then its Lines. With 16 ways that is
// one line of the host's cache, and most misses need no other.
struct Cache {
    unsigned sets, ways;
    unsigned usable_ways; // the first ones
    unsigned print_bytes, summary_bytes;
    uint8_t *summaries;
    Tag *tags;
    uint32_t (*written)[LINE_SECTORS]; // bytes written to sectors that were never fetched
    const SimtlabIndexHooks *index;
    const SimtlabReplacementHooks *replacement;
    void *replacement_state;
    bool reserves, holds_lines, is_observed;
    const CacheWatcher *watcher;
    uint64_t newcomer;
    PendingTable table;

    const CacheSettings *settings;
    uint64_t *counts;
};

// A line's set, and its way there if it has one.
typedef struct {
    unsigned set;
    int way;
} Place;

static inline size_t slot_of(const Cache *cache, Place place)
{
    return (size_t)place.set * cache->ways + (size_t)place.way;
}

static inline uint8_t *prints_of(const Cache *cache, unsigned set)
{
    return cache->summaries + (size_t)set * cache->summary_bytes;
}

static inline Line *line_at(const Cache *cache, Place place)
{
    return (Line *)(prints_of(cache, place.set) + cache->print_bytes) + place.way;
}

static inline Tag *tag_at(const Cache *cache, Place place)
{
    return &cache->tags[slot_of(cache, place)];
}

static inline uint8_t print_of(uint64_t line)
{
    return (uint8_t)larger(line * 0xd6e8feb86659fd93U >> 56, EMPTY + 1);
}

static inline uint64_t ways_printed(const Cache *cache, unsigned set, uint8_t print)
{
    const uint8_t *prints = prints_of(cache, set);
    uint64_t ways = 0;
    for (unsigned first = 0; first < cache->print_bytes; first += sizeof(uint64_t))
        ways |= (uint64_t)bytes_equal_to(prints + first, print) << first;
    return ways;
}

static inline Place find(const Cache *cache, uint64_t line)
{
    unsigned set = index_place(cache->index, line, cache->sets);
    EACH_BIT (way, ways_printed(cache, set, print_of(line)))
        if (tag_at(cache, (Place){set, (int)way})->line == line)
            return (Place){set, (int)way};
    return (Place){set, NOWHERE};
}

static inline uint64_t empty_ways(const Cache *cache, unsigned set)
{
    return ways_printed(cache, set, EMPTY) & low_bits(cache->usable_ways);
}

// Those that are not usable count too.
static inline uint64_t reserved_ways(const Cache *cache, unsigned set)
{
    uint64_t reserved = low_bits(cache->ways) & ~low_bits(cache->usable_ways);
    for (unsigned way = 0; cache->reserves && way < cache->usable_ways; way++)
        reserved |= (uint64_t)line_at(cache, (Place){set, (int)way})->reserved << way;
    return reserved;
}

static inline unsigned valid_at(const Cache *cache, Place place)
{
    return place.way == NOWHERE ? 0 : line_at(cache, place)->valid;
}

static inline void touch(const Cache *cache, Place place)
{
    if (cache->replacement->touch)
        cache->replacement->touch(cache->replacement_state, place.set, (unsigned)place.way);
}

static inline void demote(const Cache *cache, Place place)
{
    if (cache->replacement->demote)
        cache->replacement->demote(cache->replacement_state, place.set, (unsigned)place.way);
}

static inline void count_access(const Cache *cache, unsigned sectors, unsigned missed)
{
    simtlab_count(cache->counts, cache->settings->accesses, count_sectors(sectors));
    simtlab_count(cache->counts, cache->settings->misses, count_sectors(missed));
}

// Gives a line a way of its set. False if there is none for it.
bool cache_install(Cache *cache, Place *place, uint64_t line, uint64_t owner, Footprint *eviction);
void cache_observe(const Cache *cache, SimtlabCacheEvent event);

// Builds the event only if the replacement policy wants it.
#define OBSERVE(cache, ...) \
    ((cache)->is_observed ? cache_observe(cache, (SimtlabCacheEvent){__VA_ARGS__}) : (void)0)

#endif
