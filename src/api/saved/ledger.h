// What the host has given the device, as a list of facts for each step. A run can resume from a
// checkpoint only if it has the same facts as the run that wrote it.
#ifndef API_SAVED_LEDGER_H
#define API_SAVED_LEDGER_H

#include "api/saved/mirror.h"
#include "api/saved/steps.h"

typedef struct {
    const char *what; // in words, for the user
    uint64_t digest;  // of whatever they leave out
} Fact;

typedef ARRAY(Fact) Facts;

typedef struct Ledger {
    Saving *saving;
    Arena *arena; // of the facts
    Facts facts;  // since the last step
    Mirrors mirrors;
} Ledger;

// A run that resumes has no writer.
void ledger_open(Ledger *ledger, Saving *saving, Writer *writer);
void ledger_close(Ledger *ledger);
// Adds the step's own facts. The launch at the boundary will be run, so only its name counts.
void ledger_add_step(Ledger *ledger, const Step *step, bool is_boundary);
// Forgets the facts.
void ledger_turn_page(Ledger *ledger);
// After a step has run: records what it wrote to memory that the host can reach.
void ledger_record_writes(Ledger *ledger, const Step *step);

// The host's pageable memory is in no region, so what a copy puts there is recorded as it is.
bool writes_pageable_memory(const Step *step);

// The host has the bytes of the others already.
static inline bool is_in_checkpoint(const Region *region)
{
    return region->kind == REGION_MANAGED ||
           (region->kind == REGION_DEVICE && !(region->flags & HOLDS_HANDLES));
}

// arguments.c: the launch's parameters, with zeros for the bytes that its kernel never reads. Those
// are often padding, which differs from run to run.
uint8_t *parameters_read(Arena *arena, const Launch *launch);

#endif
