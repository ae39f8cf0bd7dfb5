// Flags the operands that are worth keeping in the reuse cache. That has an entry for each bank and
// each place among an instruction's sources, which the next read of the same kind replaces.
#include "simtlab/reuse.h"
#include "compile/control/control.h"

enum { LOOK_AHEAD = 8 };

static bool is_read_again(const Instruction *reader, unsigned position, unsigned reg,
                          unsigned banks)
{
    for (const Instruction *next = reader; next < reader + LOOK_AHEAD; next++) {
        if (next->ends_block || lists_register(next->timing.writes, next->timing.write_count, reg))
            return false;
        uint16_t sources[SIMTLAB_REUSE_PLACES];
        if (simtlab_reusable_sources(&next[1].timing, sources) > position &&
            sources[position] % banks == reg % banks)
            return sources[position] == reg;
    }
    return false;
}

void mark_reuse(Program *program, const Target *target)
{
    EACH (instruction, program->code) {
        uint16_t sources[SIMTLAB_REUSE_PLACES];
        for (unsigned i = simtlab_reusable_sources(&instruction->timing, sources); i-- > 0;)
            if (is_read_again(instruction, i, sources[i], target->banks))
                instruction->timing.control.reuse |= (uint8_t)simtlab_bit(i);
    }
}
