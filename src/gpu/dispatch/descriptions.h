// A launch's description, where the chip has no room for it. The core that made the launch writes
// it to memory, and reads it back when the dispatcher comes to it. Nothing is dispatched meanwhile.
#ifndef GPU_DISPATCH_DESCRIPTIONS_H
#define GPU_DISPATCH_DESCRIPTIONS_H

#include "gpu/dispatch/dispatch.h"

// Between windows, for a claim that has just been added.
void description_write(Dispatcher *dispatcher, Claim *claim, unsigned core, uint64_t now);
// The claim's `description` is NULL once it has been read.
void description_read(Description *description, uint64_t now);

#endif
