// The dispatcher's side of preemption: which cores to ask for, and how long they take to come.
#ifndef GPU_DISPATCH_PREEMPTION_H
#define GPU_DISPATCH_PREEMPTION_H

#include "gpu/dispatch/dispatch.h"

// NULL if nothing is ever taken from a core.
Preemptor *preemptor_create(Dispatcher *dispatcher, const Chip *chip);
void preemptor_add(Preemptor *preemptor, Claim *claim);
// The kernels that have not finished, linked by `next_unfinished`.
const Claim *preemptor_claims(const Preemptor *preemptor);

// A block has just been taken from its grid.
void preemptor_adopt(Preemptor *preemptor, const Claim *claim, Block *block);
// A core has given a block back. True if it has not finished, and now waits in its claim.
bool preemptor_take_back(Preemptor *preemptor, Claim *claim, Block *block);
// The one of a kernel's stopped blocks that has waited longest.
Block *take_stopped_block(Claim *claim);

// Ends the requests that have been met.
void preemptor_review(Preemptor *preemptor, uint64_t now);
// The most urgent kernel has found no room.
void preemptor_make_room(Preemptor *preemptor, const Claim *claim, uint64_t now);
// Some cores have passed from one program to the other.
void preemptor_give_cores(Preemptor *preemptor, const unsigned *owners, uint64_t now);
bool preemptor_is_moving_blocks(const Preemptor *preemptor);

#endif
