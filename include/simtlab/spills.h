// Keeping registers in memory. Each scheduler has addresses of its own, which it reaches through
// its core's L1 and load/store port, taking turns with the program. The L1 keeps what is spilled
// until it is evicted. A core's transfers go in order.
#ifndef SIMTLAB_SPILLS_H
#define SIMTLAB_SPILLS_H

#include "simtlab/mechanism.h"

typedef struct SimtlabSpills SimtlabSpills;

// Within one 128-byte line, or two whole ones.
typedef struct {
    uint32_t offset, bytes;
} SimtlabSpillRange;

// A spill has been taken by the L1, or a fetch has arrived. It is never called from within the call
// that asked, and the warp's block stays in the core until it has been.
typedef void SimtlabTransferred(void *self, unsigned warp, unsigned tag);

// For a mechanism with operand hooks.
SimtlabSpills *simtlab_spills(const SimtlabSite *site, SimtlabTransferred *transferred, void *self);

// A register's own place, and further whole lines that no register has.
SimtlabSpillRange simtlab_register_place(const SimtlabSpills *spills, unsigned warp, unsigned reg);
SimtlabSpillRange simtlab_spare_line(const SimtlabSpills *spills, unsigned number);

// `warp` is the one for whose sake it is done.
void simtlab_spill(SimtlabSpills *spills, SimtlabSpillRange place, unsigned warp, unsigned tag);
void simtlab_fetch(SimtlabSpills *spills, SimtlabSpillRange place, unsigned warp, unsigned tag);
// What is there is dead, so the L1 need not keep it or write it back. It takes no time.
void simtlab_discard(SimtlabSpills *spills, SimtlabSpillRange place);

#endif
