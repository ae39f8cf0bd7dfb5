// The room that cores have for blocks of the kernel that the dispatcher is serving.
#ifndef GPU_DISPATCH_ROOM_H
#define GPU_DISPATCH_ROOM_H

#include "gpu/dispatch/dispatch.h"

// Sets the core's entry in `room`.
void measure_room(Dispatcher *dispatcher, unsigned core);
// Whether a cluster can be sent. A cooperative kernel sends nothing until all of it can be.
bool has_room(Dispatcher *dispatcher);
// Among the cores that could share a cluster with this one.
unsigned emptiest_neighbour(const Dispatcher *dispatcher, unsigned core);

#endif
