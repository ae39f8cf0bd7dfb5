// What optimal replacement would miss (Belady, IBM Systems Journal 1966), as the bound that Rogers,
// O'Connor and Aamodt use (MICRO 2012). The run is timed under LRU, and an imagined cache of the
// same shape serves the stream that this produces.
//
// The optimum keeps a line from one use to the next if a way could have been free throughout, after
// every line that was reused sooner has had its own. That is known at the second use, so one pass
// is exact. Memory grows with the lines that might still be reused, not with the stream.
//
// The optimum places the fewest lines, and its misses are then counted in sectors, as the cache's
// own are: stores count, and so does a load that joins a miss which both caches made. Where
// accesses differ in size, a policy that placed more lines could miss slightly fewer sectors.
#include <string.h>

#include "simtlab/mechanism.h"
#include "simtlab/stamps.h"

enum { FIRST_CAPACITY = 64 };

SIMTLAB_COUNTER(l1_misses, "belady.misses", "sectors",
                "What l1.misses would be if the same accesses had optimal replacement");
SIMTLAB_COUNTER(l2_misses, "belady.l2_misses", "sectors", "The same for l2.misses");

static const char *is_for_data(const SimtlabConfig *config)
{
    return simtlab_selected(config, "constant.replacement", "belady") ||
                   simtlab_selected(config, "icache.replacement", "belady") ||
                   simtlab_selected(config, "remote_cache.replacement", "belady") ||
                   simtlab_selected(config, "texture.replacement", "belady")
               ? "belady is for l1.replacement and l2.replacement, and not for "
                 "constant.replacement, icache.replacement, remote_cache.replacement or "
                 "texture.replacement"
               : NULL;
}
SIMTLAB_RULE(is_for_data);

static const char *has_its_cache(const SimtlabConfig *config)
{
    if (simtlab_selected(config, "l1.replacement", "belady") && !simtlab_has_l1(config))
        return "l1.replacement=belady needs l1.size above zero and memory.model=hierarchy";
    bool has_l2 =
        simtlab_setting(config, "l2.size") && simtlab_selected(config, "memory.model", "hierarchy");
    return simtlab_selected(config, "l2.replacement", "belady") && !has_l2
               ? "l2.replacement=belady needs l2.size above zero and memory.model=hierarchy"
               : NULL;
}
SIMTLAB_RULE(has_its_cache);

// A set's time is the number of lines that have been placed in it.
typedef struct {
    uint64_t tag; // the line plus one; zero is an empty record
    uint64_t last_use;
    uint64_t drops; // of every line, that it has been brought up to date with
    uint32_t set;
    uint8_t valid, dirty; // if it has been kept
    uint8_t awaited;      // fetched, and perhaps still on their way
} Record;

typedef struct {
    SimtlabStamps lru;
    SimtlabArena *arena;
    uint64_t *counts;
    const SimtlabCounter *misses;

    // One way of a set is for the line being placed. Each other one is free after some time.
    unsigned keepers;
    uint64_t *times, *free_after;
    uint64_t drops, last_drop_of_all;

    Record *records, *spare; // a hash table, and another of its size to sweep it into
    size_t capacity, used;
} Optimum;

static void *create(const SimtlabSite *site)
{
    Optimum *optimum = simtlab_allocate(site->arena, 1, sizeof *optimum);
    *optimum = (Optimum){
        .lru = simtlab_stamps(site),
        .arena = site->arena,
        .counts = site->counts,
        .keepers = site->ways - 1,
        .times = simtlab_allocate(site->arena, site->sets, sizeof(uint64_t)),
        .free_after =
            simtlab_allocate(site->arena, (size_t)site->sets * site->ways, sizeof(uint64_t)),
        .records = simtlab_allocate(site->arena, FIRST_CAPACITY, sizeof(Record)),
        .capacity = FIRST_CAPACITY,
    };
    return optimum;
}

static void chosen(void *self, const char *key)
{
    ((Optimum *)self)->misses = strcmp(key, "l2.replacement") == 0 ? &l2_misses : &l1_misses;
}

// Of the ways that have been free since the line's last use, the one that was needed latest, which
// leaves the others for lines that are older still. NULL if there is none.
static uint64_t *way_to_keep(const Optimum *optimum, const Record *record)
{
    uint64_t *ways = &optimum->free_after[(size_t)record->set * optimum->keepers];
    uint64_t *best = NULL;
    for (uint64_t *way = ways; way < ways + optimum->keepers; way++)
        if (*way <= record->last_use && (!best || *way > *best))
            best = way;
    return best;
}

static bool holds_anything(const Record *record)
{
    return record->valid | record->dirty;
}

// Forgets what has been dropped since the line's last use, and all of it if it cannot have been
// kept.
static void update(const Optimum *optimum, Record *record)
{
    if (record->drops < optimum->drops)
        record->valid &= record->dirty;
    if (record->drops < optimum->last_drop_of_all ||
        (record->last_use < optimum->times[record->set] && !way_to_keep(optimum, record)))
        record->valid = record->dirty = 0;
    record->drops = optimum->drops;
}

static Record *slot_for(const Optimum *optimum, uint64_t tag)
{
    size_t at = tag * 0x9e3779b97f4a7c15U >> (__builtin_clzll(optimum->capacity) + 1);
    while (optimum->records[at].tag && optimum->records[at].tag != tag)
        at = (at + 1) & (optimum->capacity - 1);
    return &optimum->records[at];
}

// Removes the records that hold nothing, and doubles the table if that is not enough.
static void sweep(Optimum *optimum)
{
    Record *old = optimum->records;
    Record *end = old + optimum->capacity;
    optimum->used = 0;
    for (Record *record = old; record < end; record++) {
        update(optimum, record);
        optimum->used += holds_anything(record);
    }
    bool grows = optimum->used > optimum->capacity / 2;
    optimum->capacity <<= grows;
    optimum->records = grows || !optimum->spare
                           ? simtlab_allocate(optimum->arena, optimum->capacity, sizeof(Record))
                           : memset(optimum->spare, 0, optimum->capacity * sizeof(Record));
    optimum->spare = grows ? NULL : old;
    for (const Record *record = old; record < end; record++)
        if (holds_anything(record))
            *slot_for(optimum, record->tag) = *record;
}

static Record *record_for(Optimum *optimum, const SimtlabCacheEvent *event)
{
    if (optimum->used >= optimum->capacity / 4 * 3)
        sweep(optimum);
    Record *record = slot_for(optimum, event->line + 1);
    if (!record->tag) {
        *record = (Record){.tag = event->line + 1, .set = event->set};
        optimum->used++;
    }
    update(optimum, record);
    return record;
}

static void place(Optimum *optimum, Record *record)
{
    record->last_use = ++optimum->times[record->set];
}

static void keep(Optimum *optimum, Record *record)
{
    uint64_t now = optimum->times[record->set];
    if (record->last_use < now)
        *way_to_keep(optimum, record) = now;
    record->last_use = now;
}

// Returns the sectors that miss.
static unsigned use(Optimum *optimum, Record *record, const SimtlabCacheEvent *event)
{
    if (holds_anything(record))
        keep(optimum, record);
    else if (event->allocates)
        place(optimum, record);
    else
        return event->sectors;

    if (event->action == SIMTLAB_CACHE_WRITE) {
        unsigned missed = event->sectors & ~(unsigned)(record->valid | record->dirty);
        record->valid |= (uint8_t)event->brings;
        record->dirty |= (uint8_t)(event->dirties ? event->sectors : 0);
        return missed;
    }
    record->awaited &= (uint8_t)event->pending;
    unsigned missed = event->sectors & (record->awaited | ~(unsigned)record->valid);
    if (missed) {
        record->awaited |= (uint8_t)(event->brings & ~(unsigned)record->valid);
        record->valid |= (uint8_t)event->brings;
    }
    return missed;
}

static void fill(Optimum *optimum, Record *record, const SimtlabCacheEvent *event)
{
    if (event->allocates || !holds_anything(record))
        place(optimum, record);
    record->awaited |= (uint8_t)(event->sectors & ~(unsigned)record->valid);
    record->valid |= (uint8_t)event->sectors;
}

static void observe(void *self, const SimtlabCacheEvent *event)
{
    Optimum *optimum = self;
    unsigned missed = 0;
    switch (event->action) {
    case SIMTLAB_CACHE_READ:
    case SIMTLAB_CACHE_WRITE:
        missed = use(optimum, record_for(optimum, event), event);
        break;
    case SIMTLAB_CACHE_BYPASS:
        missed = event->sectors;
        break;
    case SIMTLAB_CACHE_FILL:
        fill(optimum, record_for(optimum, event), event);
        break;
    case SIMTLAB_CACHE_DROP:
        slot_for(optimum, event->line + 1)->valid &= (uint8_t)~event->sectors;
        break;
    case SIMTLAB_CACHE_DROP_CLEAN:
        optimum->drops++;
        break;
    case SIMTLAB_CACHE_DROP_ALL:
        optimum->last_drop_of_all = ++optimum->drops;
        break;
    }
    simtlab_count(optimum->counts, optimum->misses, simtlab_count_bits(missed));
}

SIMTLAB_MECHANISM(belady, .seam = "replacement", .name = "belady",
                  .summary = "LRU, while counting what optimal replacement would miss",
                  .create = create,
                  .replacement = {.insert = simtlab_stamp,
                                  .touch = simtlab_stamp,
                                  .demote = simtlab_unstamp,
                                  .victim = simtlab_oldest_stamp,
                                  .chosen = chosen,
                                  .observe = observe});
