#include "memory/effects.h"

#include <stdatomic.h>
#include <stdlib.h>

// Two lines that share a mark, or a stamp that has come round again, only look contested.
enum { MARK_BITS = 15, CONTESTED = 1, STAMP_STEP = 2 };
enum { FETCH_AHEAD = 2 }; // effects
enum { PART_SHIFT = 32, CYCLE_SHIFT = 56 };

Effects *effects_create(Arena *arena, unsigned shards)
{
    Effects *effects = NEW(arena, Effects);
    effects->arena = arena;
    effects->shard_count = shards;
    effects->shards = NEW_ARRAY(arena, ShardEffects, shards);
    for (unsigned i = 0; i < shards; i++)
        effects->shards[i] = (ShardEffects){.arena = arena_create_in(arena), .all = effects};
    if (shards > 1)
        effects->marks = simtlab_allocate(arena, 1 << MARK_BITS, sizeof *effects->marks);
    return effects;
}

void effects_begin(Effects *effects, uint64_t start, bool are_held)
{
    effects->start = start;
    effects->are_held = are_held;
    effects->stamp += STAMP_STEP;
}

void perform_access(void *subject, SimtlabLanes lanes)
{
    Access *access = subject;
    for (Access *part = access->joined; part; part = part->joined) {
        if (lanes & part->global)
            access_perform(part, lanes & part->global);
        lanes &= ~part->global;
    }
    if (lanes)
        access_perform(access, lanes);
}

void effects_hold(ShardEffects *shard, uint64_t cycle, Effect effect, Reach reach)
{
    uint64_t order = (cycle - shard->all->start) << CYCLE_SHIFT |
                     (uint64_t)shard->part << PART_SHIFT | shard->held.count;
    PUSH(shard->arena, shard->held, (HeldEffect){effect, order, reach, 0});
    shard->touches_anything |= reach == TOUCHES_ANYTHING;
}

static bool is_written(const Effects *effects, uint16_t mark)
{
    return (mark & ~CONTESTED) == effects->stamp;
}

static void contest(const Effects *effects, uint16_t line)
{
    atomic_store_explicit(&effects->marks[line], effects->stamp | CONTESTED, memory_order_relaxed);
}

void effects_note_line(ShardEffects *shard, uint64_t line)
{
    const Effects *effects = shard->all;
    HeldEffect *held = &shard->held.items[shard->held.count - 1];
    uint16_t hashed = (uint16_t)(line * 0x9e3779b97f4a7c15U >> (64 - MARK_BITS));
    PUSH(shard->arena, shard->lines, hashed);
    held->line_count++;
    if (held->reach == READS_LINES)
        return;
    if (held->reach != WRITES_LINES ||
        is_written(effects, atomic_exchange(&effects->marks[hashed], effects->stamp)))
        contest(effects, hashed);
}

// A load that has to wait for a store makes every store to its lines wait too.
static bool may_go_alone(const Effects *effects, Reach reach, const uint16_t *lines, unsigned count)
{
    bool alone = true;
    for (unsigned i = 0; i < count; i++) {
        uint16_t mark = atomic_load_explicit(&effects->marks[lines[i]], memory_order_relaxed);
        if (!is_written(effects, mark))
            continue;
        alone &= reach == WRITES_LINES && !(mark & CONTESTED);
        if (reach == READS_LINES && !(mark & CONTESTED))
            contest(effects, lines[i]);
    }
    return alone;
}

// Performs those of one kind that can be, and keeps the rest.
static void perform_alone(ShardEffects *shard, Reach reach)
{
    unsigned kept = 0;
    unsigned lines_kept = 0;
    uint16_t *lines = shard->lines.items;
    unsigned next_line = 0;
    EACH (held, shard->held) {
        if (held + FETCH_AHEAD < shard->held.items + shard->held.count)
            fetch_lines(held[FETCH_AHEAD].effect.subject, offsetof(Access, address));
        unsigned first = next_line;
        next_line += held->line_count;
        if (held->reach == reach &&
            may_go_alone(shard->all, reach, &lines[first], held->line_count)) {
            held->effect.perform(held->effect.subject, held->effect.lanes);
            continue;
        }
        shard->held.items[kept++] = *held;
        while (first < next_line)
            lines[lines_kept++] = lines[first++];
    }
    shard->held.count = kept;
    shard->lines.count = lines_kept;
}

static void perform_loads(void *effects, unsigned shard)
{
    perform_alone(&((Effects *)effects)->shards[shard], READS_LINES);
}

static void perform_stores(void *effects, unsigned shard)
{
    perform_alone(&((Effects *)effects)->shards[shard], WRITES_LINES);
}

static int compare_order(const void *a, const void *b)
{
    uint64_t first = ((const HeldEffect *)a)->order;
    uint64_t second = ((const HeldEffect *)b)->order;
    return (first > second) - (first < second);
}

static void perform_contested(Effects *effects)
{
    effects->contested.count = 0;
    for (ShardEffects *shard = effects->shards; shard < effects->shards + effects->shard_count;
         shard++) {
        EACH (held, shard->held)
            PUSH(effects->arena, effects->contested, *held);
        shard->held.count = shard->lines.count = 0;
        shard->touches_anything = false;
    }
    if (effects->contested.count > 1)
        qsort(effects->contested.items, effects->contested.count, sizeof(HeldEffect),
              compare_order);
    EACH (held, effects->contested)
        held->effect.perform(held->effect.subject, held->effect.lanes);
}

static void perform_held(Effects *effects, Team *team, bool has_aliases)
{
    bool all_in_order = has_aliases;
    for (unsigned i = 0; i < effects->shard_count; i++)
        all_in_order |= effects->shards[i].touches_anything;
    if (!all_in_order) {
        team_run(team, perform_loads, effects);
        team_run(team, perform_stores, effects);
    }
    perform_contested(effects);
}

void effects_perform(Effects *effects, Team *team, bool has_aliases)
{
    if (effects->are_held)
        perform_held(effects, team, has_aliases);
    EACH_BIT (offset, effects->occupied) {
        EACH (effect, effects->cycles[(offset + 1) % LONGEST_WINDOW])
            fetch_lines(effect->subject, offsetof(Access, address));
        EACH (effect, effects->cycles[offset])
            effect->perform(effect->subject, effect->lanes);
        effects->cycles[offset].count = 0;
    }
    effects->occupied = 0;
}
