// Whose lines the L1 holds, and so who hits on them and who evicts them.
#include "core/lsu/lsu.h"
#include "core/seams/policies.h"

typedef enum { SAME_WARP, SAME_BLOCK, OTHER_BLOCK, NO_WARP } Kinship;

#define CAUSE(name, hits, evictions)                                                             \
    SIMTLAB_COUNTER(hits_##name, "l1.hits_" #name, "sectors", "Loads that hit on a line " hits); \
    SIMTLAB_COUNTER(evictions_##name, "l1.evictions_" #name, "lines", "Replaced " evictions)

CAUSE(same_warp, "that their own warp brought", "by the warp that brought them");
CAUSE(same_block, "that another warp of their block brought", "by another warp of its block");
CAUSE(other_block, "that another block brought", "by another block");
CAUSE(prefetched, "that a prefetch brought, and no load had asked for",
      "by a prefetch, or having come by one in vain");

// A prefetched line passes to the first warp that asks for it, so each is counted at most once.
#define PREFETCHES(name, help) \
    SIMTLAB_COUNTER(name, "l1.prefetches_" #name, "lines", "Prefetched, and " help)

PREFETCHES(useful, "there when a load first asked");
PREFETCHES(late, "still on their way when a load first asked");
PREFETCHES(unused, "replaced before any load asked");

static const SimtlabCounter *const HITS[] = {&hits_same_warp, &hits_same_block, &hits_other_block,
                                             &hits_prefetched};
static const SimtlabCounter *const EVICTIONS[] = {&evictions_same_warp, &evictions_same_block,
                                                  &evictions_other_block, &evictions_prefetched};

// An owner is the age of its block's first warp, then its number in the block, then its place in
// the core. Zero is no warp.
enum { PLACE_BITS = 16, BLOCK_SHIFT = PLACE_BITS + 8 };

uint64_t owner_of(const WarpSlot *warp)
{
    uint64_t in_block = warp->warp->index;
    return (warp->age - in_block) << BLOCK_SHIFT | in_block << PLACE_BITS | warp->index;
}

static Kinship kinship(uint64_t first, uint64_t second)
{
    if (!first || !second)
        return NO_WARP;
    return first == second ? SAME_WARP : (first ^ second) >> BLOCK_SHIFT ? OTHER_BLOCK : SAME_BLOCK;
}

void count_hit(const Lsu *lsu, uint64_t owner, uint64_t reader, unsigned sectors)
{
    simtlab_count(lsu->core->counts, HITS[kinship(owner, reader)], count_sectors(sectors));
    if (!owner)
        simtlab_count(lsu->core->counts, &useful, 1);
}

void count_late_prefetch(const Lsu *lsu)
{
    simtlab_count(lsu->core->counts, &late, 1);
}

static unsigned warp_of(const Core *core, uint64_t owner)
{
    unsigned place = owner & low_bits(PLACE_BITS);
    bool is_here = owner && core->policies->warps[place].state != SIMTLAB_WARP_ABSENT &&
                   warp_slot(core, place)->owner == owner;
    return is_here ? place : SIMTLAB_NO_WARP;
}

void note_replacement(void *lsu, const CacheReplacement *change)
{
    Core *core = ((Lsu *)lsu)->core;
    if (change->evicts)
        simtlab_count(core->counts, EVICTIONS[kinship(change->old_owner, change->owner)], 1);
    if (change->evicts && !change->old_owner)
        simtlab_count(core->counts, &unused, 1);
    if (!core->policies)
        return;
    if (change->evicts)
        TELL_POLICIES(core, evicted, change->set, change->way, change->old_line,
                      warp_of(core, change->old_owner));
    TELL_POLICIES(core, inserted, change->set, change->way, change->line,
                  warp_of(core, change->owner));
}
