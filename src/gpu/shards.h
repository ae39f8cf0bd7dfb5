// A machine's state, shared by machine.c, which changes it between windows, and shards.c, which
// runs them. Parts are dealt into shards, which share nothing that changes within a window.
#ifndef GPU_SHARDS_H
#define GPU_SHARDS_H

#include "gpu/dispatch/dispatch.h"
#include "gpu/machine.h"
#include "gpu/reviews.h"

typedef struct {
    Chip chip;
    Time *alarms; // of its parts
    Outbox outbox;
} Shard;

struct Machine {
    Chip *chip; // the first shard's, whose counts are the GPU's own
    Shard **shards;
    unsigned shard_count;
    Core **cores;
    Partition **partitions;
    unsigned partition_count, part_count;
    Time bridge_alarm;
    Dispatcher dispatcher;
    Link *link;
    Reviews reviews;
    ARRAY(Kernel *) kernels;
    uint64_t from, until; // the window that is being run
    uint64_t counted_until, slots_miscounted;
    const SimtlabCounter *issued;
};

static inline Shard *shard_of(const Machine *machine, unsigned part)
{
    return machine->shards[part % machine->shard_count];
}

static inline Time *alarm_of(const Machine *machine, unsigned part)
{
    return &shard_of(machine, part)->alarms[part / machine->shard_count];
}

#endif
