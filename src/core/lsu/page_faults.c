// A fault on managed memory holds up every later access of the core until its page comes.
#include "core/lsu/lsu.h"

static void report_fault(void *self, SimtlabLanes unused)
{
    (void)unused;
    const Lsu *lsu = self;
    Mapper *mapper = lsu->core->chip->crossbar->mapper;
    mapper->fault(mapper, lsu->fault);
}

bool lsu_faults(Lsu *lsu, const MemoryOp *op, uint64_t line)
{
    const Core *core = lsu->core;
    Mapper *mapper = core->chip->crossbar->mapper;
    if (!is_foreign(mapper, line))
        return false;
    bool writes = writes_memory(op->access.instruction);
    if (!lsu->fault_sent && mapper->find(mapper, line, writes) != LINE_ABSENT)
        return false;
    if (!lsu->fault_sent) {
        lsu->fault = (PageFault){line, writes, core->number, core->now};
        effects_add(core->chip->effects, core->now, (Effect){report_fault, lsu, 0},
                    TOUCHES_NOTHING);
    }
    return lsu->fault_sent = true;
}

bool lsu_forget_fault(Lsu *lsu)
{
    bool was_waiting = lsu->fault_sent;
    lsu->fault_sent = false;
    return was_waiting;
}
