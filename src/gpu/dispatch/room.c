#include "gpu/dispatch/room.h"

#include "gpu/dispatch/sharing.h"

static uint64_t blocks_allowed(const Dispatcher *dispatcher, unsigned core)
{
    const Grid *grid = dispatcher->current->grid;
    unsigned most = dispatcher->current->occupancy.blocks;
    if (!dispatcher->picker->limit || grid->cluster_size > 1 ||
        grid->block_count <= (uint64_t)most * dispatcher->core_count)
        return most;
    unsigned limit = dispatcher->picker->limit(dispatcher->picker_state, core, most);
    return larger(smaller(limit, most), larger(dispatcher->current->resident[core], 1));
}

void measure_room(Dispatcher *dispatcher, unsigned core)
{
    const Claim *claim = dispatcher->current;
    uint64_t room = claim ? blocks_allowed(dispatcher, core) - claim->resident[core] : 0;
    if (room && claim->plan && !claim->stopped && !dispatcher->picker->has_block(claim->plan, core))
        room = 0;
    if (dispatcher->tenancy && dispatcher->tenancy->owners[core] != dispatcher->tenant)
        room = 0;
    for (unsigned i = 0; room && i < LIMIT_COUNT; i++)
        if (room * claim->occupancy.needs[i] > dispatcher->unused[core][i])
            room = dispatcher->unused[core][i] / claim->occupancy.needs[i];
    dispatcher->all_room += room - dispatcher->room[core];
    dispatcher->room[core] = (unsigned)room;
    dispatcher->waits_for_room = false;
}

static unsigned end_of_group(const Dispatcher *dispatcher, unsigned first)
{
    return (unsigned)smaller(first + dispatcher->group_cores, dispatcher->core_count);
}

// Offers only the cores whose group has room for a whole cluster. Returns how many clusters fit.
static uint64_t offer_groups(Dispatcher *dispatcher, unsigned size)
{
    uint64_t clusters = 0;
    for (unsigned first = 0; first < dispatcher->core_count; first += dispatcher->group_cores) {
        uint64_t room = 0;
        for (unsigned core = first; core < end_of_group(dispatcher, first); core++)
            room += dispatcher->room[core];
        for (unsigned core = first; core < end_of_group(dispatcher, first); core++)
            dispatcher->offered[core] = room >= size ? dispatcher->room[core] : 0;
        clusters += room / size;
    }
    return clusters;
}

unsigned emptiest_neighbour(const Dispatcher *dispatcher, unsigned core)
{
    unsigned first = core - core % dispatcher->group_cores;
    unsigned count = end_of_group(dispatcher, first) - first;
    unsigned best = core;
    for (unsigned step = count; step-- > 1;) {
        unsigned other = first + (core - first + step) % count;
        best = dispatcher->room[other] >= dispatcher->room[best] ? other : best;
    }
    return best;
}

bool has_room(Dispatcher *dispatcher)
{
    if (!dispatcher->current)
        return false;
    const Grid *grid = dispatcher->current->grid;
    unsigned size = grid->cluster_size;
    uint64_t fit = size > 1 ? offer_groups(dispatcher, size) : dispatcher->all_room;
    bool all_at_once = grid->launch.cooperative && grid->clusters_taken == 0;
    dispatcher->waits_for_room = fit < (all_at_once ? grid->block_count / size : 1);
    return !dispatcher->waits_for_room;
}
