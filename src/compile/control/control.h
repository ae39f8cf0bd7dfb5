// The control bits that let a core do without a scoreboard.
#ifndef COMPILE_CONTROL_CONTROL_H
#define COMPILE_CONTROL_CONTROL_H

#include "compile/target.h"
#include "ir/program.h"

// Fills in each instruction's SimtlabControl, and proves the outcome right. In control.c.
void set_control_bits(Program *program, const Target *target);

// The stages of that. The first gives each instruction its latency or its barriers.
void choose_barriers(Program *program, const Target *target); // barriers.c
void mark_reuse(Program *program, const Target *target);      // reuse.c

// In hazards.c. Follows every path from each instruction, and names the first hazard that no stall
// count or wait covers.
bool covers_every_hazard(const Program *program, const Target *target, Error *error);

static inline bool lists_register(const uint16_t *list, unsigned count, unsigned reg)
{
    for (unsigned i = 0; i < count; i++)
        if (list[i] == reg)
            return true;
    return false;
}

// The load/store unit reads its sources long after issue, but in order. So only other units'
// results can overtake those reads.
static inline bool reads_late(const SimtlabInstruction *instruction)
{
    return instruction->unit == SIMTLAB_UNIT_MEMORY;
}

#endif
