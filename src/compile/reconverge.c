// Chooses where each branch's paths meet again. That is its nearest post-dominator, unless an
// early return puts that beyond a barrier which the other lanes have to reach together.
#include "compile/flow.h"

static bool synchronises(const Flow *flow, const BasicBlock *block)
{
    for (unsigned i = block->first; i < block->end; i++) {
        const Instruction *instruction = &flow->function->code.items[i];
        // Another function may hold the barrier.
        if (is_warp_wide(instruction) || changes_function(instruction))
            return true;
    }
    return false;
}

// For each block, whether lanes there may yet have to meet.
static bool *find_meetings_ahead(const Flow *flow)
{
    bool *ahead = NEW_ARRAY(flow->arena, bool, flow->blocks.count);
    for (unsigned b = 0; b < flow->blocks.count; b++)
        ahead[b] = synchronises(flow, &flow->blocks.items[b]);
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned b = flow->blocks.count; b-- > 0;) {
            const BasicBlock *block = &flow->blocks.items[b];
            for (unsigned s = 0; !ahead[b] && s < block->successor_count; s++)
                changed |= ahead[b] = ahead[block->successors[s]];
        }
    }
    return ahead;
}

void find_reconvergence(Flow *flow)
{
    find_post_dominators(flow);
    const bool *ahead = find_meetings_ahead(flow);

    // The same graph without the edges on which lanes leave every meeting behind.
    Flow *staying = flow_create(flow->function);
    EACH (block, staying->blocks) {
        unsigned kept = 0;
        for (unsigned s = 0; s < block->successor_count; s++)
            if (ahead[block->successors[s]])
                block->successors[kept++] = block->successors[s];
        block->successor_count = kept ? kept : block->successor_count;
    }
    find_post_dominators(staying);

    for (unsigned b = 0; b < flow->blocks.count; b++) {
        unsigned *chosen = &flow->blocks.items[b].post_dominator;
        const BasicBlock *other = &staying->blocks.items[b];
        if (other->successor_count >= 2 && other->post_dominator != NO_BLOCK &&
            ahead[other->post_dominator] && (*chosen == NO_BLOCK || !ahead[*chosen]))
            *chosen = other->post_dominator;
    }
    flow_destroy(staying);
}
