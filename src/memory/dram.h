// One DRAM channel: banks with row buffers, a command bus and a data bus.
#ifndef MEMORY_DRAM_H
#define MEMORY_DRAM_H

#include "memory/clock.h"
#include "memory/request.h"

typedef struct Dram Dram;

typedef struct {
    uint64_t line; // within the channel
    unsigned sectors;
    bool write;
    // For the sender, who gets them back.
    unsigned slice;
    uint64_t slice_line;
    Request *request; // that waits for it, if the cache does not
    // For the scheduler.
    uint32_t label;
    bool urgent;
} Transfer;

// A transfer has left the queue. Its data will have moved by `done`.
typedef void DramDone(void *context, const Transfer *transfer, Time done);

// The channel could read this line now. The owner fills in the rest, with no sectors to decline.
typedef void DramOffer(void *context, Transfer *transfer);

Dram *dram_create(Arena *arena, const Config *config, uint64_t *counts, DramDone *done,
                  void *context);
// Starts l2.prefetch, if there is one.
void dram_offer_prefetches(Dram *dram, DramOffer *offer);
Clock *dram_clock(Dram *dram);
bool dram_full(const Dram *dram);
void dram_add(Dram *dram, Transfer transfer, Time now);
// Issues at most one command, at an edge of the DRAM clock.
void dram_tick(Dram *dram, Time now);
// The next edge at which that can do anything.
Time dram_wake(const Dram *dram);

#endif
