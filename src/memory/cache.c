#include "memory/cache.h"

#include <string.h>

#include "memory/pending.h"

enum { NOWHERE = -1 };

typedef struct {
    uint8_t valid, dirty; // a bit for each sector
    bool reserved;        // for a fill that is on its way
    bool has_partial;     // its entry in `written` is in use
} Line;

struct Cache {
    unsigned sets, ways;
    unsigned usable_ways; // the first ones
    uint64_t *tags;       // a line's number plus one; zero is an empty way
    Line *lines;
    uint32_t (*written)[LINE_SECTORS]; // bytes written to sectors that were never fetched
    const SimtlabIndexHooks *index;
    const SimtlabReplacementHooks *replacement;
    void *replacement_state;
    bool reserves, holds_lines, is_observed;
    const CacheWatcher *watcher;
    uint64_t *owners;
    PendingTable table;

    const CacheSettings *settings;
    uint64_t *counts;
};

// A line's set, and its way there if it has one.
typedef struct {
    unsigned set;
    int way;
} Place;

bool cache_size_divides(const Config *config, const CacheSettings *settings, uint64_t pieces)
{
    uint64_t set_bytes = simtlab_number(config, settings->ways) * LINE_BYTES;
    uint64_t size = simtlab_number(config, settings->size);
    return size % set_bytes == 0 && (size == 0 || size >= pieces * set_bytes);
}

Cache *cache_create(Arena *arena, const Config *config, const CacheSettings *settings,
                    CachePiece piece, uint64_t *counts)
{
    uint64_t ways = simtlab_number(config, settings->ways);
    uint64_t all_sets = simtlab_number(config, settings->size) / LINE_BYTES / ways;
    size_t lines = (all_sets + piece.number) / piece.of * ways;
    if (lines == 0)
        return NULL;
    Cache *cache = NEW(arena, Cache);
    cache->ways = cache->usable_ways = (unsigned)ways;
    cache->sets = (unsigned)(lines / cache->ways);
    cache->tags = NEW_ARRAY(arena, uint64_t, lines);
    cache->lines = NEW_ARRAY(arena, Line, lines);
    cache->written = simtlab_allocate(arena, lines, sizeof *cache->written);
    cache->index = &config_mechanism(config, settings->index)->index;
    cache->reserves = simtlab_number(config, settings->allocate) == 0;

    const SimtlabMechanism *replacement = config_mechanism(config, settings->replacement);
    SimtlabSite site = {config, arena, counts, .sets = cache->sets, .ways = cache->ways};
    cache->replacement = &replacement->replacement;
    cache->replacement_state = mechanism_create(replacement, &site);
    cache->is_observed = cache->replacement->observe;
    if (cache->replacement->chosen)
        cache->replacement->chosen(cache->replacement_state, settings->replacement->key);

    cache->table = pending_table(arena, (unsigned)simtlab_number(config, settings->pending),
                                 (unsigned)simtlab_number(config, settings->merges));
    cache->settings = settings;
    cache->counts = counts;
    return cache;
}

void cache_watch(Cache *cache, Arena *arena, const CacheWatcher *watcher)
{
    cache->watcher = watcher;
    cache->owners = NEW_ARRAY(arena, uint64_t, (size_t)cache->sets * cache->ways);
}

CacheShape cache_shape(const Cache *cache)
{
    if (!cache)
        return (CacheShape){0};
    return (CacheShape){cache->sets, cache->ways, (unsigned)cache->table.entries.in_use,
                        cache->table.most_entries};
}

const PendingTable *cache_pending(const Cache *cache)
{
    return &cache->table;
}

static size_t slot_of(const Cache *cache, Place place)
{
    return (size_t)place.set * cache->ways + (size_t)place.way;
}

static Line *line_at(const Cache *cache, Place place)
{
    return &cache->lines[slot_of(cache, place)];
}

static Place find(const Cache *cache, uint64_t line)
{
    Place place = {cache->index->place(line, cache->sets), 0};
    const uint64_t *tags = &cache->tags[slot_of(cache, place)];
    for (; place.way < (int)cache->ways; place.way++)
        if (tags[place.way] == line + 1)
            return place;
    return (Place){place.set, NOWHERE};
}

static unsigned valid_at(const Cache *cache, Place place)
{
    return place.way == NOWHERE ? 0 : line_at(cache, place)->valid;
}

static void touch(const Cache *cache, Place place)
{
    if (cache->replacement->touch)
        cache->replacement->touch(cache->replacement_state, place.set, (unsigned)place.way);
}

static void observe(const Cache *cache, SimtlabCacheEvent event)
{
    event.set = cache->index->place(event.line, cache->sets);
    cache->replacement->observe(cache->replacement_state, &event);
}

// Builds the event only if the replacement policy wants it.
#define OBSERVE(cache, ...) \
    ((cache)->is_observed ? observe(cache, (SimtlabCacheEvent){__VA_ARGS__}) : (void)0)

static void tell_watcher(Cache *cache, Place place, uint64_t line, uint64_t owner)
{
    size_t slot = slot_of(cache, place);
    CacheReplacement change = {place.set,
                               (unsigned)place.way,
                               cache->tags[slot] != 0,
                               cache->tags[slot] - 1,
                               cache->owners[slot],
                               line,
                               owner};
    cache->owners[slot] = owner;
    cache->watcher->replaced(cache->watcher->context, &change);
}

static void demote(const Cache *cache, Place place)
{
    if (cache->replacement->demote)
        cache->replacement->demote(cache->replacement_state, place.set, (unsigned)place.way);
}

// Takes an empty way, or else a victim's. False if every way is reserved.
static bool install(Cache *cache, Place *place, uint64_t line, uint64_t owner, Footprint *eviction)
{
    size_t first = (size_t)place->set * cache->ways;
    uint64_t evictable = 0;
    unsigned way = 0;
    for (; way < cache->usable_ways && cache->tags[first + way]; way++)
        evictable |= (uint64_t)!cache->lines[first + way].reserved << way;
    bool is_full = way == cache->usable_ways;
    if (is_full && !evictable)
        return false;
    const CacheWatcher *watcher = cache->watcher;
    if (is_full && watcher && watcher->evictable)
        evictable = watcher->evictable(watcher->context, place->set, evictable);
    if (is_full)
        way = checked_victim(
            cache->replacement->victim(cache->replacement_state, place->set, evictable), evictable);
    place->way = (int)way;
    if (watcher)
        tell_watcher(cache, *place, line, owner);

    eviction->line = cache->tags[first + way] - 1;
    eviction->sectors = cache->lines[first + way].dirty;
    cache->tags[first + way] = line + 1;
    cache->lines[first + way] = (Line){0};
    cache->replacement->insert(cache->replacement_state, place->set, way);
    cache->holds_lines = true;
    return true;
}

static void count_access(const Cache *cache, unsigned sectors, unsigned missed)
{
    simtlab_count(cache->counts, cache->settings->accesses, count_sectors(sectors));
    simtlab_count(cache->counts, cache->settings->misses, count_sectors(missed));
}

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
    CacheLook look = {CACHE_HIT, .set = place.set, .way = place.way};
    size_t first = (size_t)place.set * cache->ways;
    look.reserved = low_bits(cache->ways) & ~low_bits(cache->usable_ways);
    for (unsigned way = 0; way < cache->usable_ways; way++) {
        look.empty |= (uint64_t)!cache->tags[first + way] << way;
        look.reserved |= (uint64_t)cache->lines[first + way].reserved << way;
    }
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
    uint64_t *owner = &cache->owners[slot_of(cache, place)];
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
        if (!install(cache, &place, read->line, read->owner, &result->eviction))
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
    if (cache->owners && place.way != NOWHERE)
        claim(cache, place, read->owner);
    result->late_prefetch = cache->owners && !entry->owner;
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
        result.owner = cache->owners ? claim(cache, place, read.owner) : 0;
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

// A write fetches nothing, so a sector becomes valid only once all its bytes have been written.
static void write_bytes(Cache *cache, Place place, const Footprint *footprint)
{
    Line *line = line_at(cache, place);
    uint32_t *written = cache->written[slot_of(cache, place)];
    EACH_BIT (sector, footprint->sectors & ~line->valid) {
        uint32_t bytes = footprint->bytes[sector];
        if (bytes != UINT32_MAX) {
            if (!line->has_partial)
                memset(written, 0, sizeof *cache->written);
            line->has_partial = true;
            bytes = written[sector] |= bytes;
        }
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

CacheResult cache_write(Cache *cache, const Footprint *footprint, WritePolicy policy, bool allocate)
{
    return cache_write_as(cache, footprint, policy, allocate, 0);
}

CacheResult cache_write_as(Cache *cache, const Footprint *footprint, WritePolicy policy,
                           bool allocate, uint64_t owner)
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
        install(cache, &place, footprint->line, owner, &result.eviction);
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

Footprint cache_fill(Cache *cache, uint64_t line, unsigned sectors, CacheWake *wake, void *context)
{
    Footprint eviction = {0};

    Pending **link = find_pending(&cache->table, line);
    Pending *entry = *link;
    if (!entry)
        panic("a cache was given a line that it never asked for");

    Place place = find(cache, line);
    if (place.way == NOWHERE) { // a cache that places on fill reserves nothing
        install(cache, &place, line, entry->owner, &eviction);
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

Footprint cache_clean(Cache *cache, uint64_t line, unsigned most_dirty)
{
    Place place = {cache->index->place(line, cache->sets), 0};
    uint64_t dirty = 0;
    for (; place.way < (int)cache->ways; place.way++)
        dirty |= (uint64_t)(line_at(cache, place)->dirty != 0) << place.way;
    if (count_bits(dirty) <= most_dirty)
        return (Footprint){0};
    place.way = (int)checked_victim(
        cache->replacement->victim(cache->replacement_state, place.set, dirty), dirty);
    Footprint cleaned = {cache->tags[slot_of(cache, place)] - 1,
                         .sectors = line_at(cache, place)->dirty};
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

void cache_preload(Cache *cache, uint64_t line)
{
    Place place = find(cache, line);
    Footprint eviction;
    if (place.way == NOWHERE && !install(cache, &place, line, 0, &eviction))
        return;
    touch(cache, place);
    OBSERVE(cache, line, SIMTLAB_CACHE_FILL, .sectors = WHOLE_LINE, .allocates = true);
    *line_at(cache, place) =
        (Line){.valid = WHOLE_LINE, .reserved = line_at(cache, place)->reserved};
}

void cache_warm(Cache *cache, uint64_t line, unsigned sectors, unsigned dirty)
{
    Place place = find(cache, line);
    Footprint eviction;
    if (place.way != NOWHERE)
        touch(cache, place);
    else if (!install(cache, &place, line, 0, &eviction))
        return;
    OBSERVE(cache, line, SIMTLAB_CACHE_FILL, .sectors = sectors, .allocates = true);
    line_at(cache, place)->valid |= (uint8_t)sectors;
    line_at(cache, place)->dirty |= (uint8_t)dirty;
}

void cache_use_ways(Cache *cache, unsigned ways)
{
    cache->usable_ways = ways;
}

void cache_invalidate(Cache *cache, bool keep_dirty)
{
    OBSERVE(cache, .action = keep_dirty ? SIMTLAB_CACHE_DROP_CLEAN : SIMTLAB_CACHE_DROP_ALL);
    if (!cache->holds_lines)
        return;
    cache->holds_lines = false;
    for (size_t slot = 0; slot < (size_t)cache->sets * cache->ways; slot++) {
        Line *line = &cache->lines[slot];
        bool stays = line->reserved || (keep_dirty && line->dirty);
        cache->holds_lines |= stays;
        line->valid &= line->dirty;
        if (!stays) {
            cache->tags[slot] = 0;
            *line = (Line){0};
        }
    }
}
