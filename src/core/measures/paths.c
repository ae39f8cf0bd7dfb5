// Counts how warps part and meet again, the same way under every divergence model. One lane stands
// for each path that a warp is in.
#include "core/pipeline.h"

SIMTLAB_COUNTER(branches, "divergence.branches", "jumps",
                "That sent one warp's lanes different ways");
SIMTLAB_COUNTER(splits, "divergence.splits", "paths",
                "That parted from others of their warp, at a jump or by the model's choice");
SIMTLAB_COUNTER(merges, "divergence.merges", "paths", "That joined others of their warp again");
SIMTLAB_COUNTER(depth, "divergence.depth", "entries",
                "Summed over divergence.branches, that the model then held for the warp");
SIMTLAB_COUNTER(deep, "divergence.deeper_than_8", "jumps", "Those that left more than 8");
SIMTLAB_COUNTER(very_deep, "divergence.deeper_than_32", "jumps", "Those that left more than 32");

// clang-format off
#define LANE_RANGES(X) X(1, 4) X(5, 8) X(9, 12) X(13, 16) X(17, 20) X(21, 24) X(25, 28) X(29, 32) \
    X(33, 48) X(49, 64)
// clang-format on
#define DECLARE(least, most)                                                 \
    SIMTLAB_COUNTER(lanes_##most, "lanes." #least "_" #most, "instructions", \
                    "Issued with " #least " to " #most " lanes");
#define COUNTER(least, most) &lanes_##most,
LANE_RANGES(DECLARE)

void count_lanes(Core *core, unsigned lanes)
{
    static const SimtlabCounter *const BY_FOURS[] = {LANE_RANGES(COUNTER)};
    unsigned fours = (lanes - (lanes > 0)) / 4; // GCN's may have none, and count with the fewest
    simtlab_count(core->counts, BY_FOURS[fours < 8 ? fours : 6 + fours / 4], 1);
}

void count_branch(const WarpSlot *warp, const Instruction *jump, unsigned ways)
{
    const Scheduler *scheduler = warp->scheduler;
    uint64_t *counts = scheduler->core->counts;
    unsigned entries = 0;
    SimtlabPath path;
    while (
        scheduler->divergence->describe(scheduler->divergence_state, warp->number, entries, &path))
        entries++;
    profile_of(warp->home->kernel, jump)->diverged++;
    simtlab_count(counts, &branches, 1);
    simtlab_count(counts, &splits, ways - 1);
    simtlab_count(counts, &depth, entries);
    simtlab_count(counts, &deep, entries > 8);
    simtlab_count(counts, &very_deep, entries > 32);
}

void count_regrouping(const WarpSlot *warp, SimtlabLanes lanes)
{
    SimtlabLanes *leaders = &warp->warp->leaders;
    SimtlabLanes present = *leaders & lanes;
    if (present && !(present & (present - 1)))
        return;
    uint64_t *counts = warp->scheduler->core->counts;
    simtlab_count(counts, present ? &merges : &splits, present ? count_bits(present) - 1 : 1);
    *leaders = (*leaders & ~lanes) | (lanes & -lanes);
}
