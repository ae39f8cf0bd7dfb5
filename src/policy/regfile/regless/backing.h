// Where a scheduler's registers go when they are evicted: through a compressor into a small cache
// of packed lines, or else whole to the L1.
#ifndef POLICY_REGLESS_BACKING_H
#define POLICY_REGLESS_BACKING_H

#include "simtlab/mechanism.h"

typedef struct Backing Backing;

// A transfer for this warp's sake has ended. It brought this register, or none if that is zero.
typedef void Brought(void *self, unsigned warp, unsigned reg);

Backing *backing_create(const SimtlabSite *site, Brought *brought, void *self);
void backing_describe(const SimtlabConfig *config, SimtlabStorage *storage);

// Keeps these lanes of a register, which are all that are live, to make room for `requester`.
void backing_evict(Backing *backing, SimtlabPart part, unsigned reg, unsigned requester);
// Sends a result that has nowhere else to go straight to memory.
void backing_write(Backing *backing, unsigned warp, unsigned reg);
// True if the compressor has it now. Otherwise it is brought later.
bool backing_fetch(Backing *backing, unsigned warp, unsigned reg);
// Whatever copy there is is dead or stale.
void backing_invalidate(Backing *backing, unsigned warp, unsigned reg);
bool backing_is_busy(const Backing *backing, unsigned warp);

#endif
