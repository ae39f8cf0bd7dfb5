// The global accesses of one window. They take effect at its edge, in order of cycle and then in
// the order that they were added, which is that of cores and then of partitions. No value is
// needed sooner, so the result is the same for every window length.
//
// When shards run at once, each holds its own. Order matters only on a line that one effect writes
// and another touches, so each shard performs the rest itself, and only those few are put in order.
#ifndef MEMORY_EFFECTS_H
#define MEMORY_EFFECTS_H

#include "base/team.h"
#include "exec/exec.h"

enum { LONGEST_WINDOW = 64 };

typedef void Perform(void *subject, SimtlabLanes lanes);

typedef struct {
    Perform *perform;
    void *subject;
    SimtlabLanes lanes;
} Effect;

// What an effect does to memory.
typedef enum {
    READS_LINES,
    WRITES_LINES,
    SHARES_LINES,     // in any way, and perhaps from outside its warp's shard
    TOUCHES_NOTHING,  // but it changes something else that shards share
    TOUCHES_ANYTHING, // so the whole window's have to go in order
} Reach;

typedef struct {
    Effect effect;
    uint64_t order;
    Reach reach;
    unsigned line_count;
} HeldEffect;

typedef struct Effects Effects;

// One shard's.
typedef struct {
    _Alignas(HOST_LINE) Arena *arena;
    Effects *all;
    unsigned part; // that is running, numbered over all GPUs
    bool touches_anything;
    ARRAY(HeldEffect) held;
    ARRAY(uint16_t) lines; // hashed, each effect's in turn
} ShardEffects;

struct Effects {
    Arena *arena;
    uint64_t start; // the window's first cycle
    bool are_held;  // by the shards, in this window

    uint64_t occupied; // a bit for each cycle
    ARRAY(Effect) cycles[LONGEST_WINDOW];

    ShardEffects *shards;
    unsigned shard_count;
    uint16_t stamp;          // of this window
    _Atomic uint16_t *marks; // by hashed line: the stamp of the last window to write it
    ARRAY(HeldEffect) contested;
};

Effects *effects_create(Arena *arena, unsigned shards);
void effects_begin(Effects *effects, uint64_t start, bool are_held);
// With no team, unless they are held. Where a byte may have two addresses, lines prove nothing.
void effects_perform(Effects *effects, Team *team, bool has_aliases);

void effects_hold(ShardEffects *shard, uint64_t cycle, Effect effect, Reach reach);
// Names a line of the effect that was last held.
void effects_note_line(ShardEffects *shard, uint64_t line);

// True if it was held, and so its lines have to be noted.
static inline bool effects_add(ShardEffects *shard, uint64_t cycle, Effect effect, Reach reach)
{
    Effects *effects = shard->all;
    if (effects->are_held) {
        effects_hold(shard, cycle, effect, reach);
        return true;
    }
    unsigned offset = (unsigned)(cycle - effects->start);
    effects->occupied |= simtlab_bit(offset);
    PUSH(effects->arena, effects->cycles[offset], effect);
    return false;
}

// The subject is an Access, with any that are joined to it.
void perform_access(void *subject, SimtlabLanes lanes);

// A strong access, as its line's slice or the bridge serves it.
static inline void effects_add_strong(ShardEffects *shard, uint64_t cycle, Access *access,
                                      SimtlabLanes lanes, uint64_t line)
{
    if (effects_add(shard, cycle, (Effect){perform_access, access, lanes}, SHARES_LINES))
        effects_note_line(shard, line);
}

#endif
