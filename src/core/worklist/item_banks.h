// A core's store of work items: a small bank for each lane, and a buffer in memory for what
// overflows them. With rounds, there are two of each, at half the size.
#ifndef CORE_WORKLIST_ITEM_BANKS_H
#define CORE_WORKLIST_ITEM_BANKS_H

#include "core/pipeline.h"
#include "exec/worklist.h"

// Pulls are from the first. Pushes are to the last that there is.
typedef enum { THIS_ROUND, NEXT_ROUND, ROUNDS } Round;

typedef struct {
    Items banks[SIMTLAB_MAX_LANES];
    unsigned counts[SIMTLAB_MAX_LANES], banked;
    Items overflow;
    uint64_t spilled, refilled; // items so far, which give their addresses
    unsigned number;
} ItemBuffer;

typedef struct {
    Core *core;
    Arena *arena;
    ItemBuffer *buffers[ROUNDS];
    Round last;
    unsigned lanes, capacity, most_overflow;
    SimtlabSpills **memory; // by scheduler
    unsigned lines_due;     // of refills
    Client *user;           // is woken as each arrives
} ItemBanks;

void item_banks_init(ItemBanks *banks, Core *core, Arena *arena, Client *user);

static inline unsigned buffer_count(const ItemBuffer *buffer)
{
    return buffer->banked + items_count(&buffer->overflow);
}

// Any traffic is on behalf of `warp`, whose block stays until it is done. These two are false if
// the overflow buffer is full.
bool item_banks_push(ItemBanks *banks, const WarpSlot *warp, SimtlabLanes lanes,
                     const uint32_t *items);
bool item_banks_receive(ItemBanks *banks, Round round, const WarpSlot *warp, const uint32_t *items,
                        unsigned count);
// The bank has one.
uint32_t item_banks_take(ItemBanks *banks, Round round, unsigned lane);
uint32_t item_banks_take_from_fullest(ItemBanks *banks, Round round);
void item_banks_move(ItemBanks *banks, Round round, unsigned from, unsigned to);
// Starts to bring back what has overflowed in this round, if the banks have room.
void item_banks_refill(ItemBanks *banks, const WarpSlot *warp);
void item_banks_swap(ItemBanks *banks);

#endif
