// Fences. One issues once its own warp's accesses are done. It then holds the warp until the
// block's earlier strong accesses have been performed too: a barrier may have ordered them before
// it, and they could still be on their way to another slice than the flag that follows the fence.
#include "core/lsu/lsu.h"

static bool is_tracked(const MemoryOp *op)
{
    const Instruction *instruction = op->write_back.instruction;
    return accesses_memory(instruction) && is_strong(instruction) && op->access.global;
}

void fence_note_issued(MemoryOp *op)
{
    if (!is_tracked(op))
        return;
    StrongOps *strong = &op->write_back.warp->home->strong;
    op->number = strong->issued++;
    op->older = strong->newest;
    op->newer = NULL;
    if (op->older)
        op->older->newer = op;
    strong->newest = op;
}

void fence_note_done(Core *core, MemoryOp *op)
{
    if (!is_tracked(op))
        return;
    StrongOps *strong = &op->write_back.warp->home->strong;
    *(op->newer ? &op->newer->older : &strong->newest) = op->older;
    if (op->older) {
        op->older->newer = op->newer;
        return;
    }
    strong->done = op->newer ? op->newer->number : strong->issued;
    for (unsigned i = 0; i < core->scheduler_count; i++)
        EACH_BIT (slot, core->schedulers[i].in_state[STALL_FENCE])
            refresh_group(&core->schedulers[i].groups[slot]);
}

void issue_fence(Core *core, WarpSlot *warp, const Instruction *fence)
{
    if (has_flag(fence, FLAG_CTA))
        return; // within a core, accesses to one address stay in order
    warp->fence_awaits = warp->home->strong.issued;
    // What other cores wrote before the fence must not be hidden by this one's L1.
    if (!has_flag(fence, FLAG_RELEASE))
        lsu_invalidate(core->lsu, true);
}
