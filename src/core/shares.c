#include "core/shares.h"

void shares_open(Kernel *kernel, unsigned shards)
{
    Arena *arena = kernel->grid->arena;
    kernel->shares = simtlab_allocate(arena, shards, sizeof(void *));
    kernel->scratch.arena = arena;
    if (shards == 1)
        kernel->shares[0] = kernel;
}

Kernel *share_create(Kernel *kernel, const Chip *chip)
{
    Kernel **share = &kernel->shares[chip->outbox->shard];
    if (*share)
        return *share;
    Arena *arena = arena_create_in(kernel->grid->arena);
    *share = NEW(arena, Kernel);
    **share = (Kernel){
        .grid = kernel->grid,
        .profile = NEW_ARRAY(arena, Profile, kernel->grid->launch.program->code.count),
        .dispatcher = kernel->dispatcher,
        .dispatch_latency = kernel->dispatch_latency,
        .core_shared_bytes = kernel->core_shared_bytes,
        .scratch.arena = arena,
    };
    return *share;
}

static void move_count(uint64_t *to, uint64_t *from)
{
    *to += *from;
    *from = 0;
}

void shares_gather(Kernel *kernel, unsigned shards)
{
    for (unsigned i = 0; shards > 1 && i < shards; i++) {
        Kernel *share = kernel->shares[i];
        if (!share)
            continue;
        move_count(&kernel->blocks_ended, &share->blocks_ended);
        move_count(&kernel->warp_instructions, &share->warp_instructions);
        move_count(&kernel->thread_instructions, &share->thread_instructions);
        move_count(&kernel->ptx_instructions, &share->ptx_instructions);
        kernel->last_end = larger(kernel->last_end, share->last_end);
    }
}

static void add_profile(Profile *sum, const Profile *part)
{
#define ADD(name) sum->name += part->name;
    PROFILE_COUNTS(ADD)
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        sum->stalls[stall] += part->stalls[stall];
}

void shares_close(Kernel *kernel, unsigned shards)
{
    unsigned length = kernel->grid->launch.program->code.count;
    for (unsigned i = 0; shards > 1 && i < shards; i++)
        for (unsigned pc = 0; kernel->shares[i] && pc < length; pc++)
            add_profile(&kernel->profile[pc], &kernel->shares[i]->profile[pc]);
}
