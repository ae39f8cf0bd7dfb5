// Where a GPU has several shards, the cores of each count in their own copy of a kernel: its share.
#ifndef CORE_SHARES_H
#define CORE_SHARES_H

#include "core/core.h"

// As it is added to a GPU.
void shares_open(Kernel *kernel, unsigned shards);
// Between windows. It may have one already.
Kernel *share_create(Kernel *kernel, const Chip *chip);
// Moves their counts of blocks and instructions to the kernel.
void shares_gather(Kernel *kernel, unsigned shards);
// The same for their profiles, once it has ended.
void shares_close(Kernel *kernel, unsigned shards);

// NULL until the shard has been sent a block.
static inline Kernel *share_of(const Kernel *kernel, const Chip *chip)
{
    return kernel->shares[chip->outbox->shard];
}

#endif
