// From Volta on, shared memory and the L1 are one array. The driver gives shared memory the
// smallest of a few sizes that lets a core fill with blocks, and the L1 has the ways that are left.
#include "core/lsu/lsu.h"

SIMTLAB_NUMBER(pool, "l1.pool", "0", 0, 1 << 30, "bytes",
               "The array that holds both the L1 and shared memory; zero if each has its own");
SIMTLAB_NUMBER(least, "shared.least", "0", 0, 1 << 24, "bytes",
               "That shared memory takes from l1.pool even if no block uses any");

enum { SMALLEST = 8 << 10, LARGEST_DOUBLING = 64 << 10, STEP = 32 << 10 };

// The sizes double at first, and then go in steps that end at shared.size.
static uint64_t carveout_for(const Config *config, uint64_t needed)
{
    uint64_t most = simtlab_setting(config, "shared.size");
    needed = smaller(larger(needed, simtlab_number(config, &least)), most);
    if (needed > LARGEST_DOUBLING)
        return most - (most - needed) / STEP * STEP;
    uint64_t size = needed ? SMALLEST : 0;
    while (size < needed)
        size *= 2;
    return smaller(size, most);
}

void lsu_carve_out(Lsu *lsu, uint64_t shared_bytes)
{
    // Shared memory can shrink only in an empty core.
    if (shared_bytes == lsu->carved_for ||
        (lsu->core->resident_blocks && shared_bytes < lsu->carved_for))
        return;
    lsu->carved_for = shared_bytes;
    const Config *config = lsu->core->chip->config;
    if (!lsu->l1 || !simtlab_number(config, &pool))
        return;
    uint64_t size = simtlab_setting(config, "l1.size");
    uint64_t whole = larger(simtlab_number(config, &pool), size);
    uint64_t left = smaller(whole - smaller(carveout_for(config, shared_bytes), whole), size);
    cache_use_ways(lsu->l1, (unsigned)larger(left * cache_shape(lsu->l1).ways / size, 1));
}
