// Keeps the L2 in step with what runs untimed, so that what is timed next finds there what it
// would have.
#ifndef GPU_WARMING_H
#define GPU_WARMING_H

#include "gpu/machine.h"

typedef struct Warmer Warmer;

// It reaches whatever machine is then in `*machine`.
Warmer *warmer_create(Arena *arena, Machine *const *machine, Mapper *mapper);
// For a load or a store that these lanes are about to perform, in any space.
void warm_for_instruction(Warmer *warmer, const Warp *warp, const Instruction *instruction,
                          SimtlabLanes lanes);
void warm_for_access(Warmer *warmer, const Access *access);

#endif
