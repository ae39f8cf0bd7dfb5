// What a divergence model, or a mechanism beside one, can ask of its scheduler's groups and warps.
#include "core/pipeline.h"
#include "simtlab/uniformity.h"

static const WarpSlot *warp_of(const SimtlabGroups *groups, unsigned warp)
{
    return &((const Scheduler *)groups)->warps[warp];
}

SimtlabGroup simtlab_group(const SimtlabGroups *groups, unsigned slot)
{
    const Group *group = &((const Scheduler *)groups)->groups[slot];
    return (SimtlabGroup){&group->instruction->timing, group->parts, group->part_count,
                          group->lanes};
}

SimtlabSlots simtlab_empty_slots(const SimtlabGroups *groups)
{
    return ((const Scheduler *)groups)->in_state[GROUP_EMPTY];
}

SimtlabSlots simtlab_busy_groups(const SimtlabGroups *groups)
{
    const Scheduler *scheduler = (const Scheduler *)groups;
    const SimtlabSlots *waiting = scheduler->in_state;
    return scheduler->ready | waiting[STALL_DEPENDENCY] | waiting[STALL_SHARED] |
           waiting[STALL_BRANCH] | waiting[STALL_FETCH];
}

SimtlabLanes simtlab_lanes_on_memory(const SimtlabGroups *groups, unsigned slot)
{
    const Scheduler *scheduler = (const Scheduler *)groups;
    const Group *group = &scheduler->groups[slot];
    SimtlabLanes waiting = 0;
    for (unsigned i = 0; group->state == STALL_MEMORY && i < group->part_count; i++)
        EACH_BIT (lane, group->parts[i].lanes) {
            const SimtlabInstruction *writer = scheduler->dependencies->blocker(
                scheduler->dependency_state, (SimtlabPart){group->parts[i].warp, simtlab_bit(lane)},
                &group->instruction->timing);
            waiting |= (uint64_t)(writer && writer->leaves_core) << lane;
        }
    return waiting;
}

unsigned simtlab_block_of(const SimtlabGroups *groups, unsigned warp)
{
    return (unsigned)(warp_of(groups, warp)->home - ((const Scheduler *)groups)->core->blocks);
}

const SimtlabKernel *simtlab_kernel_of(const SimtlabGroups *groups, unsigned warp)
{
    return warp_of(groups, warp)->warp->grid->launch.program;
}

bool simtlab_same_launch(const SimtlabGroups *groups, unsigned warp, unsigned other)
{
    return warp_of(groups, warp)->warp->grid == warp_of(groups, other)->warp->grid;
}

bool simtlab_at_barrier(const SimtlabGroups *groups, unsigned warp)
{
    return warp_of(groups, warp)->warp->at_barrier;
}

const unsigned *simtlab_block_extent(const SimtlabGroups *groups, unsigned warp)
{
    return warp_of(groups, warp)->warp->grid->launch.block;
}
