// A core can lend its warps out, to be run with no timing between windows. Meanwhile it issues
// nothing, but still takes in new blocks and lets finished ones go.
#ifndef CORE_LENDING_H
#define CORE_LENDING_H

#include "core/core.h"

typedef struct Loan Loan;

// Whether its mechanisms keep no state that would have to hear of every instruction.
bool core_can_lend(const Core *core);
bool core_is_probed(const Core *core);
unsigned core_live_warps(const Core *core);
// The block in one of its core.blocks slots, or NULL.
Block *core_block(const Core *core, unsigned slot);
// Leaves the L1 as that load would have, and counts nothing.
void core_warm(const Core *core, UntimedAccess load);

Loan *loan_create(Arena *arena, Core *core);
// These happen between windows, at the cycle `now`.
void loan_begin(Loan *loan, uint64_t now);
void loan_end(Loan *loan, uint64_t now);
void loan_empty_l1(const Loan *loan);
// Only while it has nothing in flight may a core's warps be run.
bool loan_is_ready(const Loan *loan);
// Where one of the warps is. Its divergence model's offers go there too.
Path *loan_path(Loan *loan, const Warp *warp);
void loan_report_work(Loan *loan, uint64_t instructions);
// Some of a block's warps have exited, and the core is to notice that after so many cycles.
void loan_report_exits(Loan *loan, unsigned slot, uint64_t now, uint64_t delay);

#endif
