// A scheduler's renaming table: which of its warps' registers have a physical one. Which one that
// is makes no difference.
#ifndef POLICY_VIRTUAL_RENAMING_H
#define POLICY_VIRTUAL_RENAMING_H

#include "policy/regfile/virtual/balances.h"
#include "simtlab/lifetimes.h"

typedef struct {
    SimtlabLifetimes lifetimes; // a register that dies is unmapped
    Balances *balances;
    bool *is_mapped;
    unsigned size, used; // physical registers
    unsigned named;      // that a plain file would have set aside
    const uint64_t *now;
    uint64_t *counts;
    uint64_t counted; // the cycle up to which `used` and `named` have been
} Renaming;

Renaming *renaming_create(const SimtlabSite *site);
void renaming_describe(const SimtlabConfig *config, SimtlabStorage *storage);

// For the operand hooks of these names. The last is true if the instruction ends its warp.
void renaming_start(Renaming *table, unsigned warp, const SimtlabKernel *kernel);
void renaming_leave(Renaming *table, unsigned warp);
bool renaming_read(Renaming *table, const SimtlabOperands *operands);

void renaming_set(Renaming *table, unsigned warp, unsigned reg, bool maps);

static inline bool is_mapped(const Renaming *table, unsigned warp, unsigned reg)
{
    return table->is_mapped[simtlab_value_index(&table->lifetimes, warp, reg)];
}

// A predicate needs no physical register.
static inline bool lacks_mapping(const Renaming *table, unsigned warp, unsigned reg)
{
    return reg >= SIMTLAB_PREDICATES && !is_mapped(table, warp, reg);
}

#endif
