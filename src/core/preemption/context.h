// What is kept of a block while it can be preempted. Its values stay in the Block, wherever it is.
#ifndef CORE_PREEMPTION_CONTEXT_H
#define CORE_PREEMPTION_CONTEXT_H

#include "core/hidden_memory.h"
#include "core/pipeline.h"
#include "core/preemption/idempotence.h"

typedef enum {
    CONTEXT_FRESH, // it will run from its start
    CONTEXT_RUNNING,
    CONTEXT_STOPPING, // it issues nothing, and waits for what is in flight
    CONTEXT_SAVING,
    CONTEXT_SAVED,
    CONTEXT_RESTORING,
    CONTEXT_TURNING_BACK, // it was being restored, and has been told to go again
} ContextPhase;

typedef struct SimtlabContext Context;
struct SimtlabContext {
    Client client; // first; its lines' replies come here
    Context *next; // among a core's transfers, or a kernel's stopped blocks
    Block *block;
    uint64_t address;
    unsigned registers; // for each thread

    ContextPhase phase;
    bool is_marked; // to be switched, once it has issued something in this stay
    bool is_flushed, was_ever_flushed;
    uint64_t instructions, cycles; // the second, in its earlier stays on cores
    uint64_t instructions_on_arrival;
    Idempotence idempotence;

    // While it is on its way to memory or back.
    unsigned lines, lines_sent, unanswered;
    uint64_t answered_by;

    ARRAY(uint8_t) state; // of mechanisms
    unsigned state_read;
};

// With so many warps that have not exited.
unsigned context_lines(const Context *context, unsigned warps);
// For a block that has just been taken from its grid.
void context_reset(Context *context);

static inline bool context_is_stopped(const Context *context)
{
    return context->phase == CONTEXT_FRESH || context->phase == CONTEXT_SAVED;
}

// Takes a resident block's lanes off offer.
void context_stop(Core *core, Context *context);
// Once it has nothing in flight: the core's mechanisms give up the rest of what they have of it.
void context_gather(Core *core, Context *context);
// For a block that has been given its places in a core again.
void context_scatter(Core *core, Context *context);
// Makes a stopped block one that has not begun.
void context_discard(Context *context);

#endif
