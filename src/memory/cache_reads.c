// Reads, and the fills that answer their misses.
#include "memory/cache_sets.h"

// Why a miss cannot go, short of finding it a way; or CACHE_MISS.
static CacheStatus obstacle(const Cache *cache, const Pending *entry, bool needs_next_level)
{
    if (!entry && cache->table.entries.in_use == cache->table.most_entries)
        return CACHE_TABLE_FULL;
    if (entry && entry->waiter_count == cache->table.most_merges)
        return CACHE_MERGES_FULL;
    return needs_next_level ? CACHE_NEXT_LEVEL_FULL : CACHE_MISS;
}

CacheLook cache_look(const Cache *cache, CacheRead read)
{
    Place place = find(cache, read.line);
    CacheLook look = {CACHE_HIT, .set = place.set, .way = place.way,
                      .empty = empty_ways(cache, place.set),
                      .reserved = reserved_ways(cache, place.set)};
    if (!(read.sectors & ~valid_at(cache, place)))
        return look;
    const Pending *entry = *find_pending(&cache->table, read.line);
    unsigned fetch =
        (read.sectors | read.with) & ~valid_at(cache, place) & ~(entry ? entry->sectors : 0);
    look.status = obstacle(cache, entry, fetch && read.next_level_full);
    if (look.status == CACHE_MISS && place.way == NOWHERE && look.reserved == low_bits(cache->ways))
        look.status = CACHE_WAYS_RESERVED;
    look.merges = look.status == CACHE_MISS && !fetch;
    return look;
}

// Returns the line's owner, and makes it the reader's if it had none.
static uint64_t claim(Cache *cache, Place place, uint64_t reader)
{
    uint64_t *owner = &tag_at(cache, place)->owner;
    uint64_t before = *owner;
    if (!before)
        *owner = reader;
    return before;
}

static CacheStatus miss(Cache *cache, const CacheRead *read, Place place, CacheResult *result)
{
    Pending **link = find_pending(&cache->table, read->line);
    Pending *entry = *link;
    unsigned requested = entry ? entry->sectors : 0;
    unsigned fetch = (read->sectors | read->with) & ~valid_at(cache, place) & ~requested;
    CacheStatus status = obstacle(cache, entry, fetch && read->next_level_full);
    if (status != CACHE_MISS)
        return status;
    if (place.way != NOWHERE) {
        touch(cache, place);
    } else if (cache->reserves) {
        if (!cache_install(cache, &place, read->line, read->owner, &result->eviction))
            return CACHE_WAYS_RESERVED;
        if (read->at_lru)
            demote(cache, place);
    }

    if (cache->reserves)
        line_at(cache, place)->reserved = true;
    if (!entry) {
        entry = *link = pool_take(&cache->table.entries);
        *entry = (Pending){.line = read->line, .owner = read->owner, .at_lru = read->at_lru};
    }
    entry->sectors |= result->forward = fetch;
    if (!read->waiter) {
        if (cache->reserves)
            OBSERVE(cache, read->line, SIMTLAB_CACHE_FILL, .sectors = read->sectors,
                    .allocates = true);
        return CACHE_MISS;
    }

    add_waiter(&cache->table, entry, read->waiter, result->missed);
    count_access(cache, read->sectors, result->missed);
    simtlab_count(cache->counts, cache->settings->merged,
                  count_sectors(result->missed & requested));
    if (cache->watcher && place.way != NOWHERE)
        claim(cache, place, read->owner);
    result->late_prefetch = cache->watcher && !entry->owner;
    if (result->late_prefetch)
        entry->owner = read->owner;
    OBSERVE(cache, read->line, SIMTLAB_CACHE_READ, .sectors = read->sectors,
            .brings = read->sectors | read->with, .pending = requested,
            .allocates = place.way != NOWHERE);
    return CACHE_MISS;
}

CacheResult cache_read(Cache *cache, CacheRead read)
{
    Place place = find(cache, read.line);
    CacheResult result = {.missed = read.sectors & ~valid_at(cache, place)};
    if (result.missed) {
        result.status = miss(cache, &read, place, &result);
    } else if (read.waiter) {
        touch(cache, place);
        count_access(cache, read.sectors, 0);
        result.owner = cache->watcher ? claim(cache, place, read.owner) : 0;
        OBSERVE(cache, read.line, SIMTLAB_CACHE_READ, .sectors = read.sectors,
                .brings = read.sectors | read.with, .allocates = true);
    }
    return result;
}

void cache_bypass(Cache *cache, uint64_t line, unsigned sectors)
{
    count_access(cache, sectors, sectors);
    OBSERVE(cache, line, SIMTLAB_CACHE_BYPASS, .sectors = sectors);
}

Footprint cache_fill(Cache *cache, uint64_t line, unsigned sectors, CacheWake *wake, void *context)
{
    Footprint eviction = {0};

    Pending **link = find_pending(&cache->table, line);
    Pending *entry = *link;
    if (!entry)
        panic("a cache was given a line that it never asked for");

    Place place = find(cache, line);
    if (place.way == NOWHERE) { // a cache that places on fill reserves nothing
        cache_install(cache, &place, line, entry->owner, &eviction);
        if (entry->at_lru)
            demote(cache, place);
    }
    line_at(cache, place)->valid |= (uint8_t)sectors;
    OBSERVE(cache, line, SIMTLAB_CACHE_FILL, .sectors = sectors, .allocates = !cache->reserves);
    wake_waiters(&cache->table, entry, sectors, wake, context);
    entry->sectors &= ~sectors;
    if (!entry->sectors) {
        line_at(cache, place)->reserved = false;
        *link = entry->next;
        pool_give(&cache->table.entries, entry);
    }
    return eviction;
}
