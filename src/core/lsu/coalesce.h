// From a warp's addresses to the passes and transactions that serve them.
#ifndef CORE_LSU_COALESCE_H
#define CORE_LSU_COALESCE_H

#include "memory/request.h"

// In the order of the parameter coalesce.rule.
typedef enum { RULE_SECTORS, RULE_SEGMENTS, RULE_IN_ORDER } CoalescingRule;

typedef struct {
    CoalescingRule rule;
    unsigned width; // of a warp
    unsigned lanes; // that are coalesced together
    unsigned banks; // of shared memory
} Coalescer;

typedef struct {
    Footprint footprint;
    SimtlabLanes lanes;
    Space space;
} Transaction;

// Local memory is interleaved by word, so each lane of a 16-byte access can touch four lines.
enum { MOST_TRANSACTIONS = 4 * SIMTLAB_MAX_LANES };

typedef struct {
    unsigned count;
    Transaction items[MOST_TRANSACTIONS];
} Transactions;

Coalescer coalescer_create(const Config *config);
// Of the global and constant lanes.
void coalesce(const Coalescer *coalescer, const Access *access, Transactions *transactions);
// Adds the local lanes. `start` is where the warp's local memory lies, as caches see it.
void coalesce_local(const Coalescer *coalescer, const Access *access, uint64_t start,
                    Transactions *transactions);
// The most lanes of one transaction that have the same address.
unsigned most_repeats(const Access *access, SimtlabLanes lanes);

typedef struct {
    unsigned passes, conflicts; // conflicts are the passes beyond those that it had to make
} BankPasses;

// In banks.c.
BankPasses bank_passes(const Coalescer *coalescer, const Access *access, SimtlabLanes lanes);

#endif
