// What the core hooks of a block scheduler can do: talk to the dispatcher, and pause blocks.
#include "core/seams/policies.h"

void simtlab_tell_dispatcher(SimtlabCore *core, uint64_t word)
{
    Chip *chip = ((Policy *)core)->core->chip;
    Time arrival = (*core->now + chip->dispatch_latency) * chip->periods.core;
    uint64_t source = (uint64_t)core->number << WORD_CORE_SHIFT | chip->words_sent++;
    outbox_post(chip->outbox, 0, chip->to_dispatcher, (Message){arrival, source, .number = word});
}

uint64_t simtlab_latest_launch(const SimtlabCore *core)
{
    return ((const Policy *)core)->core->latest_launch;
}

unsigned simtlab_resident_blocks(const SimtlabCore *core)
{
    return ((const Policy *)core)->core->resident_blocks;
}

// A block's warps arrive together, so they are neighbours in age.
void simtlab_run_oldest_blocks(SimtlabCore *core, unsigned count)
{
    unsigned blocks = 0;
    for (unsigned i = 0; i < core->resident; i++) {
        unsigned warp = core->by_age[i];
        blocks += core->warps[warp].in_block == 0;
        simtlab_bar(core, warp, blocks > count ? SIMTLAB_EVERYTHING : 0);
    }
}
