// What a scheduler does when physical registers run short: it holds warps back, spills and fetches
// for those that are entitled, and lends to those that the others may be waiting for.
#ifndef POLICY_VIRTUAL_SHORTAGE_H
#define POLICY_VIRTUAL_SHORTAGE_H

#include "policy/regfile/virtual/renaming.h"

typedef struct Shortage Shortage;

Shortage *shortage_create(const SimtlabSite *site, Renaming *table);

// For the operand hooks of these names. `read` comes before the table's.
void shortage_start(Shortage *manager, unsigned warp);
void shortage_leave(Shortage *manager, unsigned warp);
bool shortage_holds(Shortage *manager, SimtlabPart part, const SimtlabInstruction *next);
void shortage_read(Shortage *manager, const SimtlabOperands *operands);
void shortage_timer(Shortage *manager);

// A warp has ended.
void shortage_note_exit(Shortage *manager);
// Sends to memory the results that are live and have no physical register.
void shortage_spill_results(Shortage *manager, const SimtlabOperands *results);

#endif
