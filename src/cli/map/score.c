// Searches a pattern's mappings, after Lee, Brown, Sujeeth, Rompf and Olukotun, MICRO 2014, whose
// details are recalled. Departures:
// - Strides and weights are measured, where the paper derives them from the source, and takes an
//   unknown size as 1,000. An access is sequential if neighbours can share a sector.
// - Blocks smaller than a warp are not tried, nor span(all) where span(1) is allowed.
// - The paper breaks ties by the most parallelism, and then at random. See `better_first`.
// - A split aims at the threads that the GPU holds of this kernel, not at all its thread slots,
//   since a few blocks too many would need a wave of their own.
// - A ragged level may be split, since its mean size is known.
#include <stdlib.h>
#include <string.h>

#include "cli/map/map.h"
#include "gpu/occupancy.h"

enum {
    SMALLEST_GOOD_BLOCK = 64,
    BLOCK_WEIGHT = 1, // as against one for each run of an access
    MOST_TIMES_FULL = 100,
    SEQUENTIAL_BELOW = 32, // bytes
};

uint64_t gpu_threads(const Config *config)
{
    return simtlab_setting(config, "core.count") * simtlab_setting(config, "core.threads");
}

uint64_t coalescing_weight(const Pattern *pattern, unsigned level)
{
    uint64_t weight = 0;
    EACH (access, pattern->accesses) {
        const Movement *movement = &access->along[level];
        if (has_stride(movement) && movement->stride && llabs(movement->stride) < SEQUENTIAL_BELOW)
            weight += access->runs;
    }
    return weight;
}

static uint64_t size_of(const Pattern *pattern, unsigned level)
{
    return larger(pattern->sizes[level], 1);
}

static uint64_t threads_with_work(const Pattern *pattern, const Mapping *mapping, unsigned level)
{
    const LevelMapping *own = &mapping->levels[level];
    uint64_t size = size_of(pattern, level);
    if (own->span == SPAN_SOME)
        return larger(divide_up(size, own->count), smaller(size, own->threads));
    return smaller(size, (uint64_t)own->threads * own->count);
}

static uint64_t parallelism_of(const Pattern *pattern, const Mapping *mapping)
{
    return threads_with_work(pattern, mapping, OUTER) * threads_with_work(pattern, mapping, INNER);
}

static uint64_t block_threads(const Mapping *mapping)
{
    return (uint64_t)mapping->levels[OUTER].threads * mapping->levels[INNER].threads;
}

static uint64_t blocks_held(const Config *config, const Pattern *pattern, const Mapping *mapping)
{
    uint64_t threads = block_threads(mapping);
    Occupancy occupancy =
        find_occupancy(config, threads, pattern->registers, threads * pattern->shared_bytes);
    return occupancy.blocks * simtlab_setting(config, "core.count");
}

// Too few threads turn span(all) into split(k), and too many turn span(1) into span(n).
static void control_parallelism(const Config *config, const Pattern *pattern, Mapping *mapping)
{
    uint64_t least = blocks_held(config, pattern, mapping) * block_threads(mapping);
    uint64_t most = MOST_TIMES_FULL * gpu_threads(config);
    for (unsigned level = LEVELS; level-- > 0;) {
        LevelMapping *own = &mapping->levels[level];
        uint64_t present = parallelism_of(pattern, mapping);
        uint64_t factor = own->span == SPAN_ALL ? least / present : present / most;
        factor = smaller(factor, divide_up(size_of(pattern, level), own->threads));
        if (factor < 2)
            continue;
        own->span = own->span == SPAN_ALL ? SPAN_SPLIT : SPAN_SOME;
        own->count = (unsigned)factor;
    }
}

static Candidate assess(const Config *config, const Pattern *pattern, Mapping mapping)
{
    uint64_t threads = block_threads(&mapping);
    Candidate candidate = {mapping, .score = threads >= SMALLEST_GOOD_BLOCK ? BLOCK_WEIGHT : 0,
                           .parallelism = parallelism_of(pattern, &mapping), .sharing = 1};
    uint64_t held = blocks_held(config, pattern, &mapping);
    for (unsigned level = 0; level < LEVELS; level++) {
        const LevelMapping *own = &mapping.levels[level];
        if (own->on_x && own->threads % warp_width(config) == 0)
            candidate.score += coalescing_weight(pattern, level);
        if (pattern->reduces[level])
            candidate.sharing *= threads_with_work(pattern, &mapping, level);
        held *= smaller(own->threads, size_of(pattern, level));
    }
    candidate.busy = smaller(candidate.parallelism, held);
    return candidate;
}

static int lower_first(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

// Threads beyond those that the GPU holds gain nothing, and each in a reduction costs something.
static int better_first(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    const LevelMapping *a_inner = &a->mapping.levels[INNER];
    const LevelMapping *b_inner = &b->mapping.levels[INNER];
    const int orders[] = {
        lower_first(b->score, a->score),
        lower_first(b->busy, a->busy),
        lower_first(a->sharing, b->sharing),
        lower_first(block_threads(&a->mapping), block_threads(&b->mapping)),
        lower_first(a_inner->threads, b_inner->threads),
        lower_first(a_inner->on_x, b_inner->on_x),
    };
    for (unsigned i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

// The hard constraints: one block has all of a reduction, or of a level of unknown size.
static LevelMapping allowed_level(const Pattern *pattern, unsigned level, bool on_x,
                                  unsigned threads)
{
    bool needs_all = pattern->reduces[level] || (level == INNER && pattern->ragged);
    return (LevelMapping){on_x, threads, needs_all ? SPAN_ALL : SPAN_SOME, 1};
}

static void search(Arena *arena, const Config *config, Pattern *pattern)
{
    for (unsigned block = warp_width(config); block <= pattern->most_threads; block *= 2)
        for (unsigned outer = 1; outer <= block; outer *= 2)
            for (unsigned on_x = 0; on_x < LEVELS; on_x++) {
                Mapping mapping = {{allowed_level(pattern, OUTER, on_x == OUTER, outer),
                                    allowed_level(pattern, INNER, on_x == INNER, block / outer)}};
                control_parallelism(config, pattern, &mapping);
                PUSH(arena, pattern->candidates, assess(config, pattern, mapping));
            }
    pattern->searched = pattern->candidates.count;
    if (!pattern->searched)
        refuse("a block of the pattern '%s' cannot have a whole warp", pattern->name);
    qsort(pattern->candidates.items, pattern->searched, sizeof(Candidate), better_first);
}

// The header has checked it, and spelt it as `level_text` would.
static LevelMapping read_level(const char *text)
{
    char *span;
    unsigned threads = (unsigned)strtoul(text + strlen("x,"), &span, 10);
    unsigned count = (unsigned)strtoul(span + strcspn(span, "(") + 1, NULL, 10);
    SpanKind kind = strncmp(span, ",split", strlen(",split")) == 0 ? SPAN_SPLIT
                    : count                                        ? SPAN_SOME
                                                                   : SPAN_ALL;
    return (LevelMapping){*text == 'x', threads, kind, (unsigned)larger(count, 1)};
}

void score_candidates(Arena *arena, const Config *config, Pattern *pattern)
{
    search(arena, config, pattern);
    for (unsigned i = 0; i < NAMED_MAPPINGS; i++) {
        const char *text = pattern->named[i];
        bool is_new = *text;
        for (unsigned fixed = 0; i == FIXED_MAPPINGS && fixed < FIXED_MAPPINGS; fixed++)
            is_new &= strcmp(text, pattern->named[fixed]) != 0;
        if (!is_new)
            continue;
        Mapping mapping = {{read_level(text), read_level(strchr(text, '/') + 1)}};
        Candidate candidate = assess(config, pattern, mapping);
        candidate.name = MAPPING_NAMES[i];
        PUSH(arena, pattern->candidates, candidate);
    }
}

static const char *level_text(Arena *arena, const LevelMapping *level)
{
    return arena_format(arena, "%c,%u,%s(%s)", level->on_x ? 'x' : 'y', level->threads,
                        level->span == SPAN_SPLIT ? "split" : "span",
                        level->span == SPAN_ALL ? "all" : arena_format(arena, "%u", level->count));
}

const char *mapping_text(Arena *arena, const Mapping *mapping)
{
    return arena_format(arena, "%s/%s", level_text(arena, &mapping->levels[OUTER]),
                        level_text(arena, &mapping->levels[INNER]));
}

const char *candidate_text(Arena *arena, const Candidate *candidate)
{
    bool is_fixed = candidate->name && candidate->name != MAPPING_NAMES[FIXED_MAPPINGS];
    return is_fixed ? candidate->name : mapping_text(arena, &candidate->mapping);
}
