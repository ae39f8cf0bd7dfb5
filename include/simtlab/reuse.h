// What the compiler and the operand reuse cache have to agree on.
#ifndef SIMTLAB_REUSE_H
#define SIMTLAB_REUSE_H

#include "simtlab/machine.h"

enum { SIMTLAB_REUSE_PLACES = 3 };

// Only arithmetic has the cache, and only for its first few general registers.
static inline bool simtlab_may_reuse(const SimtlabInstruction *instruction)
{
    return instruction->unit <= SIMTLAB_UNIT_DOUBLE;
}

// Lists those, and returns how many.
static inline unsigned simtlab_reusable_sources(const SimtlabInstruction *instruction,
                                                uint16_t sources[SIMTLAB_REUSE_PLACES])
{
    unsigned count = 0;
    for (unsigned i = 0; simtlab_may_reuse(instruction) && i < instruction->read_count; i++)
        if (instruction->reads[i] >= SIMTLAB_PREDICATES && count < SIMTLAB_REUSE_PLACES)
            sources[count++] = instruction->reads[i];
    return count;
}

#endif
