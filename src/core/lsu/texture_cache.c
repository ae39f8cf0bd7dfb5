#include "core/lsu/texture_cache.h"

#include <string.h>

SIMTLAB_NUMBER(cache_size, "texture.size", "32KiB", LINE_BYTES, 1 << 30, "bytes",
               "Size of a core's texture cache");
SIMTLAB_NUMBER(way_count, "texture.ways", "4", 1, 64, "lines", "Lines in each set");
SIMTLAB_POLICY(set_index, "texture.index", "hashed", "index", "How a line's set is chosen");
SIMTLAB_POLICY(replacement, "texture.replacement", "lru", "replacement", "Which line is evicted");

static const char *size_divides(const Config *config)
{
    uint64_t set_bytes = simtlab_number(config, &way_count) * LINE_BYTES;
    return simtlab_number(config, &cache_size) % set_bytes == 0
               ? NULL
               : "texture.size must be a multiple of texture.ways x 128 bytes";
}
SIMTLAB_RULE(size_divides);

// An array is kept in tiles of a line each, so that texels above and below are as near as those
// beside. A tile's four sectors are its quarters.
enum { TILE_BYTES = 32, TILE_ROWS = LINE_BYTES / TILE_BYTES };

static uint64_t texel_address(const Tap *tap, unsigned lane)
{
    const TextureLevel *level = &tap->level;
    uint64_t x = (uint64_t)tap->at[0][lane] * tap->texel_bytes;
    uint64_t y = (uint64_t)tap->at[1][lane];
    uint64_t z = (uint64_t)tap->at[2][lane];
    if (!tap->in_array || level->height == 1)
        return level->address + (z * level->height + y) * level->pitch + x;
    uint64_t across = divide_up((uint64_t)level->width * tap->texel_bytes, TILE_BYTES);
    uint64_t tile =
        (z * divide_up(level->height, TILE_ROWS) + y / TILE_ROWS) * across + x / TILE_BYTES;
    uint64_t quarter = y / (TILE_ROWS / 2) % 2 * 2 + x / (TILE_BYTES / 2) % 2;
    return (level->address / LINE_BYTES + tile) * LINE_BYTES + quarter * SECTOR_BYTES;
}

static void add_texel(Arena *arena, Lookups *lookups, unsigned first, uint64_t address)
{
    unsigned at = first;
    while (at < lookups->count && lookups->items[at].line != address / LINE_BYTES)
        at++;
    if (at == lookups->count)
        PUSH(arena, *lookups, (Lookup){.line = address / LINE_BYTES});
    lookups->items[at].sectors |= 1U << address / SECTOR_BYTES % LINE_SECTORS;
}

static void plan_pass(Arena *arena, const TexelList *texels, SimtlabLanes lanes, unsigned pass,
                      Lookups *lookups)
{
    unsigned first = lookups->count;
    unsigned widest = 0;
    EACH (tap, texels->taps) {
        if (tap->pass != pass || !(tap->lanes & lanes >> tap->first_lane))
            continue;
        widest = (unsigned)larger(widest, tap->texel_bytes);
        EACH_BIT (lane, tap->inside & lanes >> tap->first_lane)
            add_texel(arena, lookups, first, texel_address(tap, lane));
    }
    if (!widest)
        return;
    if (lookups->count == first)
        PUSH(arena, *lookups, (Lookup){0});
    lookups->items[lookups->count - 1].texel_bytes = (uint8_t)widest;
}

void plan_lookups(Arena *arena, const TexelList *texels, unsigned together, Lookups *lookups)
{
    uint64_t passes = 0;
    unsigned end = 0;
    EACH (tap, texels->taps) {
        passes |= simtlab_bit(tap->pass);
        end = (unsigned)larger(end, tap->first_lane + STRIP_LANES);
    }
    lookups->count = 0;
    for (unsigned first = 0; first < end; first += together)
        EACH_BIT (pass, passes)
            plan_pass(arena, texels, low_bits(together) << first, pass, lookups);
}

typedef struct {
    uint64_t line;
    unsigned sectors; // none if the way is empty
} Tag;

struct TextureTags {
    unsigned sets, ways;
    const SimtlabIndexHooks *index;
    const SimtlabReplacementHooks *replacement;
    void *ages;
    Tag *tags;
};

TextureTags *texture_tags_create(const Core *core)
{
    const Config *config = core->chip->config;
    Arena *arena = core->chip->arena;
    TextureTags *tags = NEW(arena, TextureTags);
    tags->ways = (unsigned)simtlab_number(config, &way_count);
    tags->sets = (unsigned)(simtlab_number(config, &cache_size) / LINE_BYTES / tags->ways);
    tags->tags = NEW_ARRAY(arena, Tag, (size_t)tags->sets * tags->ways);
    tags->index = &config_mechanism(config, &set_index)->index;
    tags->replacement = &config_mechanism(config, &replacement)->replacement;
    SimtlabSite site = {config, arena, core->counts, .sets = tags->sets, .ways = tags->ways};
    tags->ages = mechanism_create(config_mechanism(config, &replacement), &site);
    return tags;
}

void texture_tags_clear(TextureTags *tags)
{
    memset(tags->tags, 0, sizeof(Tag) * tags->sets * tags->ways);
}

// The way that holds the line, or else the first empty one, or else `ways`. A set fills in order.
static unsigned find_way(const TextureTags *tags, const Tag *set, uint64_t line)
{
    unsigned way = 0;
    while (way < tags->ways && set[way].sectors && set[way].line != line)
        way++;
    return way;
}

unsigned texture_tags_missing(const TextureTags *tags, const Lookup *lookup)
{
    const Tag *set =
        &tags->tags[(size_t)index_place(tags->index, lookup->line, tags->sets) * tags->ways];
    unsigned way = find_way(tags, set, lookup->line);
    return lookup->sectors & ~(way < tags->ways ? set[way].sectors : 0);
}

void texture_tags_claim(TextureTags *tags, const Lookup *lookup)
{
    unsigned number = index_place(tags->index, lookup->line, tags->sets);
    Tag *set = &tags->tags[(size_t)number * tags->ways];
    unsigned way = find_way(tags, set, lookup->line);
    if (way == tags->ways) {
        uint64_t all = low_bits(tags->ways);
        way = checked_victim(tags->replacement->victim(tags->ages, number, all), all);
        set[way].sectors = 0;
    }
    if (!set[way].sectors)
        tags->replacement->insert(tags->ages, number, way);
    else if (tags->replacement->touch)
        tags->replacement->touch(tags->ages, number, way);
    set[way] = (Tag){lookup->line, set[way].sectors | lookup->sectors};
}
