// Keeps the L2 in step with what runs untimed, so that what is timed next finds there what it
// would have. It also gauges how many sectors that asks for.
#ifndef GPU_WARMING_H
#define GPU_WARMING_H

#include "gpu/machine.h"

typedef struct Warmer Warmer;

// It reaches whatever machine is then in `*machine`.
Warmer *warmer_create(Arena *arena, Machine *const *machine, Mapper *mapper, unsigned cores,
                      bool may_warm);
// It starts with the L2. The L1s are worth warming only for blocks that are on their cores.
typedef enum { WARM_NOTHING, WARM_L2, WARM_BOTH } Warming;
void warmer_set_reach(Warmer *warmer, Warming reach);
// For a load or a store that these lanes are about to perform, in any space.
void warm_for_instruction(Warmer *warmer, const Warp *warp, const Instruction *instruction,
                          SimtlabLanes lanes);
void warm_for_access(Warmer *warmer, const Access *access);

typedef struct {
    double sectors, error; // the second is relative
} SectorCount;

// An estimate of those asked for since the last time.
SectorCount warmer_take_sectors(Warmer *warmer);
// Whether a core is known to have touched lines of more than so many bytes. If so it forgets them.
bool warmer_has_overflowed(Warmer *warmer, unsigned core, uint64_t bytes);
void warmer_forget_lines(Warmer *warmer, unsigned core);

#endif
