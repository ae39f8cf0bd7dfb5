// Deadlock detection: every warp's state repeats, or it is blocked, while memory does not change.
// A loop that reads a clock may be waiting for it, and so is never called a deadlock.
#ifndef EXEC_WATCH_H
#define EXEC_WATCH_H

#include "exec/exec.h"

// Call this often, with the warp instructions executed so far, but not while a block is on its
// way to a core. It begins and ends watches, and returns true once no grid can ever finish.
bool watch_poll(Watch *watch, uint64_t instructions);

// Whether the present watch has seen its state repeat. What an earlier one saw no longer holds.
static inline bool warp_repeats(const Warp *warp)
{
    const Watch *watch = warp->watch;
    return warp->history.repeats && warp->history.watch == watch->number && !watch->disturbed;
}

void watch_note_running(Warp *warp, uint32_t pc);
void watch_note_loop(Warp *warp, uint32_t pc, SimtlabLanes lanes);
void watch_note_reduction(Block *block, uint32_t pc, unsigned votes);
// For its global lanes, and then for its remote ones.
void watch_note_begun(Access *access, SimtlabLanes lanes);
void watch_note_performed(const Access *access, SimtlabLanes lanes);

// The registers that addresses, stored values and jumps depend on: where the warp is now, and
// anywhere in the span. In influence.c.
RegisterSet deciding_registers(const Warp *warp, Span span, RegisterSet *anywhere);

// Says who waits where. In deadlock.c.
void describe_deadlock(const Grid *grid, Error *error);

#endif
