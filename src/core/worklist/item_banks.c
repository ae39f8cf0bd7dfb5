#include "core/worklist/item_banks.h"

#include "core/hidden_memory.h"

enum { LINE_ITEMS = LINE_BYTES / sizeof(uint32_t), LARGEST_OVERFLOW = 1 << 24 };
enum { SPILLED, REFILLED }; // a transfer's tag
#define OVERFLOW_SPAN (2 * (uint64_t)LARGEST_OVERFLOW * sizeof(uint32_t))

SIMTLAB_NUMBER(entries, "worklist.entries", "32", 2, 4096, "items", "In each lane's bank");
SIMTLAB_NUMBER(overflow, "worklist.overflow", "1048576", 0, LARGEST_OVERFLOW, "items",
               "That a core can keep in memory when its banks are full; any more is a fault");

SIMTLAB_COUNTER(accesses, "worklist.bank_accesses", "items", "Put in a bank, or taken from one");
SIMTLAB_COUNTER(spills, "worklist.spills", "items", "That went to the overflow buffer");

static void put(ItemBanks *banks, ItemBuffer *buffer, unsigned lane, uint32_t item)
{
    items_put(&buffer->banks[lane], banks->arena, item);
    buffer->counts[lane]++;
    buffer->banked++;
    simtlab_count(banks->core->counts, &accesses, 1);
}

uint32_t item_banks_take(ItemBanks *banks, Round round, unsigned lane)
{
    ItemBuffer *buffer = banks->buffers[round];
    buffer->counts[lane]--;
    buffer->banked--;
    simtlab_count(banks->core->counts, &accesses, 1);
    return items_take(&buffer->banks[lane]);
}

uint32_t item_banks_take_from_fullest(ItemBanks *banks, Round round)
{
    const unsigned *counts = banks->buffers[round]->counts;
    unsigned fullest = 0;
    for (unsigned lane = 1; lane < banks->lanes; lane++)
        fullest = counts[lane] > counts[fullest] ? lane : fullest;
    return item_banks_take(banks, round, fullest);
}

void item_banks_move(ItemBanks *banks, Round round, unsigned from, unsigned to)
{
    put(banks, banks->buffers[round], to, item_banks_take(banks, round, from));
}

// False if every bank is full.
static bool put_in_emptiest(ItemBanks *banks, ItemBuffer *buffer, uint32_t item)
{
    unsigned emptiest = 0;
    for (unsigned lane = 1; lane < banks->lanes; lane++)
        emptiest = buffer->counts[lane] < buffer->counts[emptiest] ? lane : emptiest;
    if (buffer->counts[emptiest] == banks->capacity)
        return false;
    put(banks, buffer, emptiest, item);
    return true;
}

// The overflow buffer is a ring, and starts again whenever it is empty.
static SimtlabSpillRange line_of(const ItemBuffer *buffer, uint64_t line)
{
    uint64_t item =
        (uint64_t)buffer->number * LARGEST_OVERFLOW + line * LINE_ITEMS % LARGEST_OVERFLOW;
    return (SimtlabSpillRange){(uint32_t)(item * sizeof(uint32_t)), LINE_BYTES};
}

static bool spill(ItemBanks *banks, ItemBuffer *buffer, const WarpSlot *warp, const uint32_t *items,
                  unsigned count)
{
    if (!count)
        return true;
    if (items_count(&buffer->overflow) + count > banks->most_overflow)
        return false;
    if (!items_count(&buffer->overflow))
        buffer->spilled = buffer->refilled = 0;
    for (unsigned i = 0; i < count; i++)
        items_put(&buffer->overflow, banks->arena, items[i]);
    uint64_t line = buffer->spilled / LINE_ITEMS;
    for (buffer->spilled += count; line * LINE_ITEMS < buffer->spilled; line++)
        simtlab_spill(banks->memory[warp->scheduler->number], line_of(buffer, line), warp->number,
                      SPILLED);
    simtlab_count(banks->core->counts, &spills, count);
    return true;
}

bool item_banks_push(ItemBanks *banks, const WarpSlot *warp, SimtlabLanes lanes,
                     const uint32_t *items)
{
    ItemBuffer *buffer = banks->buffers[banks->last];
    uint32_t rest[SIMTLAB_MAX_LANES];
    unsigned count = 0;
    EACH_BIT (lane, lanes) {
        if (buffer->counts[lane] < banks->capacity)
            put(banks, buffer, lane, items[lane]);
        else
            rest[count++] = items[lane];
    }
    return spill(banks, buffer, warp, rest, count);
}

bool item_banks_receive(ItemBanks *banks, Round round, const WarpSlot *warp, const uint32_t *items,
                        unsigned count)
{
    while (count && put_in_emptiest(banks, banks->buffers[round], *items)) {
        items++;
        count--;
    }
    return spill(banks, banks->buffers[round], warp, items, count);
}

// If pushes have since taken its room, the rest of the line is fetched again later.
static void line_moved(void *self, unsigned warp, unsigned tag)
{
    (void)warp;
    if (tag == SPILLED)
        return;
    ItemBanks *banks = self;
    ItemBuffer *buffer = banks->buffers[THIS_ROUND];
    Items *waiting = &buffer->overflow;
    while (items_count(waiting) &&
           put_in_emptiest(banks, buffer, waiting->all.items[waiting->first])) {
        items_take(waiting);
        if (++buffer->refilled % LINE_ITEMS == 0)
            break;
    }
    banks->lines_due--;
    banks->user->wake(banks->user);
}

void item_banks_refill(ItemBanks *banks, const WarpSlot *warp)
{
    const ItemBuffer *buffer = banks->buffers[THIS_ROUND];
    uint64_t half = larger(banks->lanes * banks->capacity / 2, 1);
    if (banks->lines_due || buffer->banked >= half || !items_count(&buffer->overflow))
        return;
    uint64_t end = buffer->refilled + smaller(items_count(&buffer->overflow), half);
    for (uint64_t line = buffer->refilled / LINE_ITEMS; line * LINE_ITEMS < end; line++) {
        simtlab_fetch(banks->memory[warp->scheduler->number], line_of(buffer, line), warp->number,
                      REFILLED);
        banks->lines_due++;
    }
}

void item_banks_swap(ItemBanks *banks)
{
    ItemBuffer *empty = banks->buffers[THIS_ROUND];
    banks->buffers[THIS_ROUND] = banks->buffers[NEXT_ROUND];
    banks->buffers[NEXT_ROUND] = empty;
}

void item_banks_init(ItemBanks *banks, Core *core, Arena *arena, Client *user)
{
    const Config *config = core->chip->config;
    bool has_rounds = worklist_has_rounds(config);
    *banks = (ItemBanks){
        .core = core,
        .arena = arena,
        .buffers = {NEW(arena, ItemBuffer), NEW(arena, ItemBuffer)},
        .last = has_rounds ? NEXT_ROUND : THIS_ROUND,
        .lanes = core->warp_width,
        .capacity = (unsigned)simtlab_number(config, &entries) >> has_rounds,
        .most_overflow = (unsigned)simtlab_number(config, &overflow),
        .memory = simtlab_allocate(arena, core->scheduler_count, sizeof(void *)),
        .user = user,
    };
    banks->buffers[NEXT_ROUND]->number = 1;
    for (unsigned i = 0; i < core->scheduler_count; i++)
        banks->memory[i] =
            spills_open(&core->schedulers[i], arena, OVERFLOW_START + core->number * OVERFLOW_SPAN,
                        line_moved, banks);
}
