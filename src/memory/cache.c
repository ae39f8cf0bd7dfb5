// Making a cache, placing lines in it and emptying it.
#include "memory/cache_sets.h"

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
    cache->print_bytes = (unsigned)round_up(ways, sizeof(uint64_t));
    cache->summary_bytes = cache->print_bytes + cache->ways * sizeof(Line);
    cache->summaries = simtlab_allocate(arena, cache->sets, cache->summary_bytes);
    cache->tags = NEW_ARRAY(arena, Tag, lines);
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

void cache_watch(Cache *cache, const CacheWatcher *watcher)
{
    cache->watcher = watcher;
}

uint64_t cache_newcomer(const Cache *cache)
{
    return cache->newcomer;
}

CacheShape cache_shape(const Cache *cache)
{
    if (!cache)
        return (CacheShape){0};
    return (CacheShape){cache->sets, cache->ways, (unsigned)cache->table.entries.in_use,
                        cache->table.most_entries, cache->usable_ways};
}

const PendingTable *cache_pending(const Cache *cache)
{
    return &cache->table;
}

void cache_expect(const Cache *cache, uint64_t line)
{
    Place first = {index_place(cache->index, line, cache->sets), 0};
    fetch_line(prints_of(cache, first.set));
    fetch_lines(tag_at(cache, first), (size_t)2 * HOST_LINE); // ways fill from the first
    fetch_line(pending_bucket(&cache->table, line));
}

void cache_expect_fill(const Cache *cache, uint64_t line)
{
    fetch_line(*pending_bucket(&cache->table, line));
}

void cache_observe(const Cache *cache, SimtlabCacheEvent event)
{
    event.set = index_place(cache->index, event.line, cache->sets);
    cache->replacement->observe(cache->replacement_state, &event);
}

static void tell_watcher(Cache *cache, Place place, uint64_t line, uint64_t owner)
{
    const Tag *old = tag_at(cache, place);
    bool evicts = prints_of(cache, place.set)[place.way] != EMPTY;
    CacheReplacement change = {
        place.set, (unsigned)place.way, evicts, evicts ? old->line : NEVER, old->owner, line,
        owner};
    cache->watcher->replaced(cache->watcher->context, &change);
}

// NOWHERE if every way is reserved.
static int choose_way(Cache *cache, unsigned set, uint64_t owner)
{
    uint64_t empty = empty_ways(cache, set);
    if (empty)
        return (int)simtlab_first(empty);
    uint64_t evictable = low_bits(cache->ways) & ~reserved_ways(cache, set);
    if (!evictable)
        return NOWHERE;
    const CacheWatcher *watcher = cache->watcher;
    if (watcher && watcher->evictable) {
        cache->newcomer = owner;
        evictable = watcher->evictable(watcher->context, set, evictable);
    }
    return (int)checked_victim(cache->replacement->victim(cache->replacement_state, set, evictable),
                               evictable);
}

bool cache_install(Cache *cache, Place *place, uint64_t line, uint64_t owner, Footprint *eviction)
{
    place->way = choose_way(cache, place->set, owner);
    if (place->way == NOWHERE)
        return false;
    if (cache->watcher)
        tell_watcher(cache, *place, line, owner);

    eviction->sectors = line_at(cache, *place)->dirty;
    eviction->line = eviction->sectors ? tag_at(cache, *place)->line : 0;
    prints_of(cache, place->set)[place->way] = print_of(line);
    *tag_at(cache, *place) = (Tag){line, owner};
    *line_at(cache, *place) = (Line){0};
    cache->replacement->insert(cache->replacement_state, place->set, (unsigned)place->way);
    cache->holds_lines = true;
    return true;
}

void cache_preload(Cache *cache, uint64_t line)
{
    Place place = find(cache, line);
    Footprint eviction;
    if (place.way == NOWHERE && !cache_install(cache, &place, line, 0, &eviction))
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
    else if (!cache_install(cache, &place, line, 0, &eviction))
        return;
    OBSERVE(cache, line, SIMTLAB_CACHE_FILL, .sectors = sectors, .allocates = true);
    line_at(cache, place)->valid |= (uint8_t)sectors;
    line_at(cache, place)->dirty |= (uint8_t)dirty;
}

void cache_use_ways(Cache *cache, unsigned ways)
{
    cache->usable_ways = ways;
}

// True if the line stays.
static bool invalidate(Cache *cache, Place place, bool keep_dirty)
{
    Line *line = line_at(cache, place);
    line->valid &= line->dirty;
    if (line->reserved || (keep_dirty && line->dirty))
        return true;
    prints_of(cache, place.set)[place.way] = EMPTY;
    *line = (Line){0};
    return false;
}

void cache_invalidate(Cache *cache, bool keep_dirty)
{
    OBSERVE(cache, .action = keep_dirty ? SIMTLAB_CACHE_DROP_CLEAN : SIMTLAB_CACHE_DROP_ALL);
    if (!cache->holds_lines)
        return;
    cache->holds_lines = false;
    for (unsigned set = 0; set < cache->sets; set++)
        EACH_BIT (way, low_bits(cache->ways) & ~ways_printed(cache, set, EMPTY))
            cache->holds_lines |= invalidate(cache, (Place){set, (int)way}, keep_dirty);
}
