// A timing wheel: what a core has to do at later cycles.
#ifndef CORE_WHEEL_H
#define CORE_WHEEL_H

#include "base/bits.h"
#include "ir/instruction.h"

enum { WHEEL_SPOKES = 64 };

typedef struct WarpSlot WarpSlot;
typedef struct MemoryOp MemoryOp;

typedef struct Client Client;

// An instruction writes back. With no instruction, a warp's wait ends; with no warp either, a
// client wakes.
typedef struct Event {
    struct Event *next;
    uint64_t cycle;
    WarpSlot *warp;
    const Instruction *instruction;
    SimtlabLanes lanes, active; // the second are those whose guard held
    union {
        MemoryOp *op;
        Client *client;
    };
    bool follows;    // another part of its group, which uses the register banks for both
    bool runs_ahead; // of the same load's lanes that missed
    bool only_reads; // it is no write-back: the instruction has read its sources
    bool stored;     // its results have been given their places
} Event;

// An event more than one turn away waits on its spoke, and is passed over until its cycle.
typedef struct {
    uint64_t occupied;
    Pool events;
    Event *spokes[WHEEL_SPOKES];
} Wheel;

static inline void wheel_link(Wheel *wheel, Event *event)
{
    unsigned spoke = event->cycle % WHEEL_SPOKES;
    event->next = wheel->spokes[spoke];
    wheel->spokes[spoke] = event;
    wheel->occupied |= simtlab_bit(spoke);
}

static inline void wheel_add(Wheel *wheel, Event event)
{
    Event *kept = pool_take(&wheel->events);
    *kept = event;
    wheel_link(wheel, kept);
}

// Empties a cycle's spoke, oldest first. The caller links each event again, or frees it.
static inline Event *wheel_take(Wheel *wheel, uint64_t cycle)
{
    unsigned spoke = cycle % WHEEL_SPOKES;
    Event *events = NULL;
    for (Event *event; (event = wheel->spokes[spoke]); events = event) {
        wheel->spokes[spoke] = event->next;
        event->next = events;
    }
    wheel->occupied &= ~simtlab_bit(spoke);
    return events;
}

// Those that hold anything, of the cycles from one until just before another.
static inline uint64_t wheel_spokes_between(const Wheel *wheel, uint64_t from, uint64_t until)
{
    uint64_t cycles = low_bits((unsigned)(until - from));
    unsigned start = from % WHEEL_SPOKES;
    return wheel->occupied & (cycles << start | cycles >> -start % WHEEL_SPOKES);
}

// The first cycle from `from` on whose spoke holds anything.
static inline uint64_t wheel_next(const Wheel *wheel, uint64_t from)
{
    if (!wheel->occupied)
        return NEVER;
    unsigned start = from % WHEEL_SPOKES;
    return from + (simtlab_first_from(wheel->occupied, start) - start) % WHEEL_SPOKES;
}

#endif
