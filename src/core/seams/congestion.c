// What a core's mechanisms can learn of the memory system: who waits for it, and how full it is.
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

void simtlab_watch_pressure(SimtlabCore *core, uint64_t period)
{
    const Policy *policy = (Policy *)core;
    Pressure *pressure = policy->core->chip->pressure;
    if (!period || (pressure->period && pressure->period != period))
        panic("%s must watch the memory system at the same period as any other, and not at zero",
              policy->mechanism->name);
    pressure->period = period;
}

SimtlabPressure simtlab_pressure(const SimtlabCore *core)
{
    return ((const Policy *)core)->core->chip->pressure->latest;
}
