// What a cluster's blocks share: one another's shared memory, and a barrier.
//
// The barrier has no home. Each block tells the others how many times all its live warps have
// arrived, and a warp's nth wait ends once its block has heard at least n from every block.
#include "exec/async.h"
#include "exec/inspector.h"
#include "exec/watch.h"

Block *cluster_owner(const Block *user, uint64_t address, uint64_t bytes)
{
    const Grid *grid = user->grid;
    uint64_t rank = rank_in_address(address, user->cluster_rank);
    if (rank >= grid->cluster_size || shared_offset(address) + bytes > grid->shared_bytes)
        return NULL;
    return &user->cluster->blocks[rank];
}

SimtlabLanes lanes_in_rank(const Access *access, SimtlabLanes lanes, uint64_t rank)
{
    unsigned own = access->warp->block->cluster_rank;
    SimtlabLanes found = 0;
    EACH_BIT (lane, lanes)
        found |= (uint64_t)(rank_in_address(access->address[lane], own) == rank) << lane;
    return found;
}

bool access_begin_in_cluster(Access *access, SimtlabLanes lanes)
{
    Block *own = access->warp->block;
    EACH_BIT (lane, lanes) {
        const Block *owner = cluster_owner(own, access->address[lane], access->bytes);
        if (owner)
            *(owner == own ? &access->shared : &access->remote) |= simtlab_bit(lane);
        else if (!access_stray(access, SPACE_SHARED, lane))
            return false;
    }
    access_transfer_shared(access, access->shared, own);
    if (!access->remote)
        return true;
    watch_note_begun(access, access->remote);
    if (!own->site.core)
        access_perform_remote_at_once(access);
    return true;
}

void access_perform_remote(Access *access, Block *target)
{
    SimtlabLanes lanes = lanes_in_rank(access, access->remote, target->cluster_rank);
    if (!accesses_memory(access->instruction)) {
        mbarrier_perform_remote(access, lanes, target);
        return;
    }
    access_transfer_shared(access, lanes, target);
    watch_note_performed(access, lanes);
    INSPECT(target->grid, performed, access, lanes);
}

void access_perform_remote_at_once(Access *access)
{
    const Block *own = access->warp->block;
    for (unsigned rank = 0; rank < own->grid->cluster_size; rank++)
        access_perform_remote(access, &own->cluster->blocks[rank]);
}

static bool release_waiters(Block *block)
{
    ClusterBarrier *barrier = &block->cluster_barrier;
    uint64_t complete = NEVER;
    for (unsigned rank = 0; rank < block->grid->cluster_size; rank++)
        complete = smaller(complete, barrier->arrivals[rank]);
    WarpSet released = 0;
    EACH_WARP (warp, block, barrier->waiting) {
        if (warp->cluster_waits > complete)
            continue;
        warp->at_barrier = false;
        released |= warp_bit(warp->index);
    }
    barrier->waiting &= ~released;
    block->released |= released;
    return released != 0;
}

void cluster_hear(Block *block, unsigned rank, uint64_t arrivals)
{
    block->cluster_barrier.arrivals[rank] = arrivals;
    disturb(block->grid->watch);
    release_waiters(block);
}

static void announce(Block *block, uint64_t arrivals)
{
    if (block->site.core) {
        block->site.announce(block, arrivals);
        return;
    }
    for (unsigned rank = 0; rank < block->grid->cluster_size; rank++)
        cluster_hear(&block->cluster->blocks[rank], block->cluster_rank, arrivals);
}

void cluster_barrier_retry(Block *block, Outcome *outcome)
{
    uint64_t arrivals = NEVER;
    for (unsigned i = 0; i < block->grid->block_warps; i++)
        if (block->warps[i].live)
            arrivals = smaller(arrivals, block->warps[i].cluster_arrivals);
    uint64_t *own = &block->cluster_barrier.arrivals[block->cluster_rank];
    if (arrivals != *own && block->grid->cluster_size > 1)
        announce(block, arrivals);
    *own = arrivals;
    outcome->released |= release_waiters(block);
}

void cluster_barrier_reach(Warp *warp, SimtlabLanes lanes, Outcome *outcome)
{
    disturb(warp->watch);
    if (warp->waits_at[simtlab_first(lanes)]->op == OP_CLUSTER_ARRIVE) {
        warp->cluster_arrivals++;
    } else {
        warp->cluster_waits++;
        warp->at_barrier = true;
        warp->barrier_lanes = lanes;
        warp->block->cluster_barrier.waiting |= warp_bit(warp->index);
    }
    cluster_barrier_retry(warp->block, outcome);
}
