// A scheduler's operand staging unit: a few banked entries, each tagged with a warp and a register.
#ifndef POLICY_REGLESS_STAGING_H
#define POLICY_REGLESS_STAGING_H

#include "simtlab/lifetimes.h"
#include "simtlab/regions.h"

typedef struct Staging Staging;

// An entry is no longer reserved, or a warp's transfers have ended.
typedef void Eased(void *self);

Staging *staging_create(const SimtlabSite *site, Eased *eased, void *self);
void staging_describe(const SimtlabConfig *config, SimtlabStorage *storage);
// With only its banks and their size set.
SimtlabRegionLimits staging_limits(const SimtlabConfig *config);
SimtlabLifetimes *staging_lifetimes(Staging *staging);

// Some lanes, of different warps, that are to enter a region together.
typedef struct {
    const SimtlabRegion *region;
    uint32_t pc; // its first, unless they were preempted within it
    unsigned count;
    SimtlabPart parts[SIMTLAB_MAX_LANES];
} Entrants;

bool staging_has_room(const Staging *staging, const Entrants *entrants);
// Whether nothing is reserved.
bool staging_is_idle(const Staging *staging);
// Reserves their entries, evicting others, and preloads their inputs. Returns a bit for each warp
// that it had too little room for.
uint64_t staging_admit(Staging *staging, const Entrants *entrants);
// A register that has no entry goes to the operand collector.
void staging_preload(Staging *staging, unsigned warp, unsigned reg);
// When a warp's preloads end, or UINT64_MAX while that depends on memory.
uint64_t staging_ready_at(const Staging *staging, unsigned warp);

// For the operand hooks of these names.
void staging_read(Staging *staging, SimtlabOperands *operands, const SimtlabRegion *region);
void staging_write(Staging *staging, SimtlabOperands *results);
void staging_save(Staging *staging, unsigned warp, SimtlabContext *context);

#endif
