// Writes, and what cleans or removes the sectors that they touch.
#include <string.h>

#include "memory/cache_sets.h"

static uint32_t *written_bytes(Cache *cache, Place place)
{
    if (!cache->written)
        cache->written = simtlab_allocate(
            cache->table.entries.arena, (size_t)cache->sets * cache->ways, sizeof *cache->written);
    uint32_t *written = cache->written[slot_of(cache, place)];
    if (!line_at(cache, place)->has_partial)
        memset(written, 0, sizeof *cache->written);
    line_at(cache, place)->has_partial = true;
    return written;
}

// A write fetches nothing, so a sector becomes valid only once all its bytes have been written.
static void write_bytes(Cache *cache, Place place, const Footprint *footprint)
{
    Line *line = line_at(cache, place);
    EACH_BIT (sector, footprint->sectors & ~line->valid) {
        uint32_t bytes = footprint->bytes[sector];
        if (bytes != UINT32_MAX)
            bytes = written_bytes(cache, place)[sector] |= bytes;
        line->valid |= (uint8_t)((bytes == UINT32_MAX) << sector);
    }
}

static void drop(Cache *cache, Place place, uint64_t line, unsigned sectors)
{
    OBSERVE(cache, line, SIMTLAB_CACHE_DROP, .sectors = sectors);
    if (place.way == NOWHERE)
        return;
    line_at(cache, place)->valid &= (uint8_t)~sectors;
    line_at(cache, place)->has_partial = false;
}

void cache_drop(Cache *cache, uint64_t line, unsigned sectors)
{
    drop(cache, find(cache, line), line, sectors);
}

void cache_discard(Cache *cache, uint64_t line, unsigned sectors)
{
    Place place = find(cache, line);
    drop(cache, place, line, sectors);
    if (place.way == NOWHERE)
        return;
    line_at(cache, place)->dirty &= (uint8_t)~sectors;
    if (!line_at(cache, place)->valid)
        demote(cache, place);
}

CacheResult cache_write(Cache *cache, const Footprint *footprint, WritePolicy policy, bool allocate,
                        uint64_t owner)
{
    Place place = find(cache, footprint->line);
    unsigned held =
        place.way == NOWHERE ? 0 : valid_at(cache, place) | line_at(cache, place)->dirty;
    CacheResult result = {.forward = footprint->sectors, .missed = footprint->sectors & ~held};
    result.status = result.missed ? CACHE_MISS : CACHE_HIT;
    count_access(cache, footprint->sectors, result.missed);

    if (policy == WRITE_EVICT) {
        OBSERVE(cache, footprint->line, SIMTLAB_CACHE_WRITE, .sectors = footprint->sectors);
        drop(cache, place, footprint->line, footprint->sectors);
        return result;
    }
    if (place.way != NOWHERE)
        touch(cache, place);
    else if (allocate)
        cache_install(cache, &place, footprint->line, owner, &result.eviction);
    if (place.way != NOWHERE)
        write_bytes(cache, place, footprint);
    if (place.way != NOWHERE && policy == WRITE_BACK) {
        line_at(cache, place)->dirty |= (uint8_t)footprint->sectors;
        result.forward = 0;
    }
    OBSERVE(cache, footprint->line, SIMTLAB_CACHE_WRITE, .sectors = footprint->sectors,
            .brings = footprint->sectors & valid_at(cache, place),
            .allocates = allocate && place.way != NOWHERE, .dirties = policy == WRITE_BACK);
    return result;
}

Footprint cache_clean(Cache *cache, uint64_t line, unsigned most_dirty)
{
    Place place = {index_place(cache->index, line, cache->sets), 0};
    uint64_t dirty = 0;
    for (; place.way < (int)cache->ways; place.way++)
        dirty |= (uint64_t)(line_at(cache, place)->dirty != 0) << place.way;
    if (count_bits(dirty) <= most_dirty)
        return (Footprint){0};
    place.way = (int)checked_victim(
        cache->replacement->victim(cache->replacement_state, place.set, dirty), dirty);
    Footprint cleaned = {tag_at(cache, place)->line, .sectors = line_at(cache, place)->dirty};
    line_at(cache, place)->dirty = 0;
    return cleaned;
}

bool cache_modify(Cache *cache, uint64_t line, unsigned sectors)
{
    Place place = find(cache, line);
    if (place.way != NOWHERE)
        line_at(cache, place)->dirty |= (uint8_t)sectors;
    return place.way != NOWHERE;
}
