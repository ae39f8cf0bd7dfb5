// Translation buffers: one in each core, for what leaves its L1, and a larger one at each
// partition. A miss blocks nothing. The time that it takes is added to the request's reply.
#ifndef MEMORY_TLB_H
#define MEMORY_TLB_H

#include "memory/clock.h"

typedef struct Tlb Tlb;

typedef enum { TLB_IN_CORE, TLB_IN_PARTITION } TlbLevel;

// One with no entries is NULL, which the other functions accept.
Tlb *tlb_create(Arena *arena, const Config *config, TlbLevel level, uint64_t *counts);
// How long from now until the line's page is translated.
Time tlb_translate(Tlb *tlb, uint64_t line, Time now);
void tlb_flush(Tlb *tlb);

#endif
