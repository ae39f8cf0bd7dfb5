#include "core/preemption/context.h"

#include <string.h>

#include "core/seams/operands.h"
#include "core/seams/policies.h"

void simtlab_save(Context *context, const void *bytes, size_t size)
{
    while (context->state.capacity - context->state.count < size)
        context->state.items = simtlab_grow(context->block->scratch->arena, context->state.items,
                                            &context->state.capacity, 1);
    memcpy(context->state.items + context->state.count, bytes, size);
    context->state.count += (unsigned)size;
}

void simtlab_restore(Context *context, void *bytes, size_t size)
{
    if (size > context->state.count - context->state_read)
        panic("a mechanism restored more of a block's context than it had saved");
    memcpy(bytes, context->state.items + context->state_read, size);
    context->state_read += (unsigned)size;
}

// Each warp has a line for its predicates and paths, and the block has one for its barriers.
unsigned context_lines(const Context *context, unsigned warps)
{
    const Grid *grid = context->block->grid;
    uint64_t registers = (uint64_t)context->registers * grid->width * sizeof(uint32_t);
    return (unsigned)(warps * (divide_up(registers, LINE_BYTES) + 1) +
                      divide_up(grid->shared_bytes, LINE_BYTES) + 1);
}

static void rewind_context(Context *context)
{
    context->phase = CONTEXT_FRESH;
    context->is_marked = context->is_flushed = false;
    context->instructions = context->cycles = 0;
    context->idempotence.is_lost = false;
    context->idempotence.count = 0;
}

void context_reset(Context *context)
{
    rewind_context(context);
    context->was_ever_flushed = false;
}

void context_discard(Context *context)
{
    Block *block = context->block;
    rewind_context(context);
    context->was_ever_flushed = true;
    block->live_warps = block->grid->block_warps;
    memset(block->barriers, 0, sizeof block->barriers);
    block->cluster_barrier = (ClusterBarrier){0};
    for (unsigned i = 0; i < block->grid->block_warps; i++) {
        block->warps[i].at_barrier = false;
        block->warps[i].parked = 0;
    }
}

#define EACH_WARP_SLOT(warp, core, block)                        \
    for (unsigned at = 0; at < (block)->grid->block_warps; at++) \
        for (WarpSlot *warp = warp_slot(core, (block)->warps[at].slot); warp; (warp) = NULL)

void context_stop(Core *core, Context *context)
{
    context->state.count = context->state_read = 0;
    EACH_WARP_SLOT (warp, core, context->block) {
        Scheduler *scheduler = warp->scheduler;
        scheduler->divergence->save(scheduler->divergence_state, warp->number, context);
        if (warp->groups)
            panic("the divergence model left a warp that it had saved on offer");
        scheduler->wake = 0;
    }
    EACH_WARP_SLOT (warp, core, context->block)
        if (core->policies)
            policies_stop_warp(core, warp);
}

// A warp that sleeps, or waits for a call to return, does so for as long wherever it is.
void context_gather(Core *core, Context *context)
{
    EACH_WARP_SLOT (warp, core, context->block) {
        SIMTLAB_SAVE(context, warp->held_until);
        SIMTLAB_SAVE(context, warp->held_for);
        EACH_STAGE_WITH (save, warp->scheduler)
            stage->hooks->save(stage->state, warp->number, warp->warp->live, context);
    }
}

void context_scatter(Core *core, Context *context)
{
    EACH_WARP_SLOT (warp, core, context->block)
        warp->scheduler->divergence->restore(warp->scheduler->divergence_state, warp->number,
                                             context);
    EACH_WARP_SLOT (warp, core, context->block) {
        uint64_t held_until = 0;
        uint8_t held_for = 0;
        SIMTLAB_RESTORE(context, held_until);
        SIMTLAB_RESTORE(context, held_for);
        hold_warp(warp, held_until, held_for);
        EACH_STAGE_WITH (restore, warp->scheduler)
            stage->hooks->restore(stage->state, warp->number, warp->warp->live, context);
    }
    if (context->state_read != context->state.count)
        panic("a mechanism restored less of a block's context than it had saved");
    EACH_WARP_SLOT (warp, core, context->block) {
        warp->scheduler->divergence->resume(warp->scheduler->divergence_state, warp->number);
        warp->scheduler->wake = 0;
        if (!warp->warp->live)
            note_exit(core, warp);
    }
}
