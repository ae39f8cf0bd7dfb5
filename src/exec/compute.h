// Runs an instruction's handler, with the host rounding as the instruction asks.
#ifndef EXEC_COMPUTE_H
#define EXEC_COMPUTE_H

#include <fenv.h>

#include "exec/threads.h"

static inline void compute(Warp *warp, const Instruction *instruction, SimtlabLanes lanes)
{
    Handler *handler = warp->grid->handlers[instruction->op];
    if (!(instruction->flags & RANGE(FLAG_RZ, FLAG_RP))) {
        handler(warp, instruction, lanes);
        return;
    }
    fesetround(has_flag(instruction, FLAG_RZ)   ? FE_TOWARDZERO
               : has_flag(instruction, FLAG_RM) ? FE_DOWNWARD
                                                : FE_UPWARD);
    handler(warp, instruction, lanes);
    fesetround(FE_TONEAREST);
}

#endif
