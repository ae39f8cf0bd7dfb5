// What a mechanism can learn of why one warp is waiting.
#include "core/lsu/lsu.h"
#include "core/seams/policies.h"

bool simtlab_awaits_data(const SimtlabCore *view, unsigned warp)
{
    const Core *core = ((const Policy *)view)->core;
    const WarpSlot *slot = warp_slot(core, warp);
    if (!slot->groups || slot->groups & ~slot->scheduler->in_state[STALL_MEMORY])
        return false;
    for (const MemoryOp *op = core->lsu->head; op; op = op->next)
        if (op->write_back.warp == slot)
            return false;
    return true;
}
