// Whether a block could be run again from its start, with no one able to tell. It errs towards no.
#ifndef CORE_PREEMPTION_IDEMPOTENCE_H
#define CORE_PREEMPTION_IDEMPOTENCE_H

#include "exec/exec.h"

enum { MOST_READ_RANGES = 32 };

typedef struct {
    uint64_t start, end;
} ReadRange;

// All zeros is a block that has done nothing.
typedef struct {
    bool is_lost;
    unsigned count;
    ReadRange reads[MOST_READ_RANGES + 1]; // apart and in order; they cover all that it has read
} Idempotence;

typedef struct {
    unsigned ranges;  // that a block may keep
    bool has_aliases; // some bytes have two addresses
} IdempotenceLimits;

// For an instruction that some lanes have just run. `access` is NULL unless it has one.
void idempotence_note(Idempotence *state, IdempotenceLimits limits, const Instruction *instruction,
                      const Access *access);

#endif
