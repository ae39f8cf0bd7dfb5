// Registers, logs and work items on their way to memory and back. A core has one queue of them,
// whose head shares the L1's port with the load/store queue.
#include "simtlab/spills.h"

#include "core/hidden_memory.h"
#include "core/lsu/lsu.h"
#include "core/seams/operands.h"

// Each scheduler has room for its registers, and as much again to spare.
enum { SPILL_SPAN = 2 * SIMTLAB_MAX_SLOTS * SIMTLAB_REGISTERS * SIMTLAB_MAX_LANES * 4 };

SIMTLAB_COUNTER(written, "spills.writes", "transactions",
                "Of registers, logs or work items, into the L1 or past it");
SIMTLAB_COUNTER(fetched, "spills.reads", "transactions", "Of the same, from the L1 or beyond");
SIMTLAB_COUNTER(missed, "spills.misses", "transactions", "The reads that the L1 did not hold");

typedef struct Transfer {
    Client client; // first; woken when it is complete
    struct Transfer *next;
    SimtlabSpills *spills;
    WarpSlot *warp;
    MemoryOp *op;            // counts its parts, and waits in the L1's table as a load would
    SimtlabSpillRange place; // what has yet to go
    unsigned tag;
    bool writes;
} Transfer;

struct SpillQueue {
    Client client; // first; woken, if it is not empty, when the head may go
    Core *core;
    Pool transfers;
    Transfer *head, *tail;
    uint64_t free;
};

struct SimtlabSpills {
    Scheduler *scheduler;
    SimtlabTransferred *transferred;
    void *self;
    uint64_t start;
    unsigned register_bytes;
};

// The part of a place that is in its first line.
static Footprint first_line(const SimtlabSpills *spills, SimtlabSpillRange place)
{
    uint64_t address = spills->start + place.offset;
    unsigned sectors = (unsigned)smaller(place.bytes, LINE_BYTES) / SECTOR_BYTES;
    Footprint footprint = {.line = address / LINE_BYTES,
                           .sectors = (unsigned)low_bits(sectors)
                                      << address % LINE_BYTES / SECTOR_BYTES};
    EACH_BIT (sector, footprint.sectors)
        footprint.bytes[sector] = UINT32_MAX;
    return footprint;
}

static void skip_line(SimtlabSpillRange *place)
{
    place->offset += LINE_BYTES;
    place->bytes -= (uint32_t)smaller(place->bytes, LINE_BYTES);
}

static bool write_line(Lsu *lsu, const Transfer *transfer, const Footprint *footprint)
{
    if (crossbar_full(lsu->core))
        return false;
    CacheResult result = {.forward = footprint->sectors};
    if (lsu->l1)
        result = l1_write(lsu, footprint, WRITE_BACK, true, transfer->warp->owner);
    if (result.forward)
        core_send(lsu->core, REQUEST_WRITE, footprint, FOR_NOBODY);
    write_back_eviction(lsu->core, result.eviction);
    return true;
}

static bool read_line(Lsu *lsu, const Transfer *transfer, const Footprint *footprint)
{
    Core *core = lsu->core;
    MemoryOp *op = transfer->op;
    CacheResult result = {crossbar_full(core) ? CACHE_NEXT_LEVEL_FULL : CACHE_MISS,
                          .forward = footprint->sectors};
    if (lsu->l1)
        result = cache_read(lsu->l1, (CacheRead){footprint->line, footprint->sectors,
                                                 .next_level_full = crossbar_full(core),
                                                 .waiter = op, .owner = transfer->warp->owner});
    if (result.status > CACHE_MISS)
        return false;
    if (result.forward)
        warp_send(core, transfer->warp, REQUEST_READ,
                  &(Footprint){.line = footprint->line, .sectors = result.forward},
                  lsu->l1 ? FOR_L1 : FOR_ACCESS)
            ->owner = op;
    write_back_eviction(core, result.eviction);
    simtlab_count(core->counts, &missed, result.status == CACHE_MISS);
    op->unfinished += result.status == CACHE_MISS;
    op->write_back.cycle = core->now + lsu->l1_latency;
    return true;
}

// False if it has to wait.
static bool send_line(Lsu *lsu, Transfer *transfer)
{
    Footprint footprint = first_line(transfer->spills, transfer->place);
    if (!lsu_has_fixed_latency(lsu))
        return (transfer->writes ? write_line : read_line)(lsu, transfer, &footprint);
    if (!transfer->writes)
        transfer->op->write_back.cycle = lsu->core->now + lsu->model->latency(lsu->model_state);
    return true;
}

static void serve_head(Client *client)
{
    SpillQueue *queue = (SpillQueue *)client;
    Core *core = queue->core;
    Lsu *lsu = core->lsu;
    Transfer *transfer = queue->head;
    if (core->now >= lsu->free && send_line(lsu, transfer)) {
        simtlab_count(core->counts, transfer->writes ? &written : &fetched, 1);
        lsu->free = lsu->l1_free = core->now + lsu->pass_cycles;
        // The program has the next turn, and may find the L1 changed.
        queue->free = lsu->free + (lsu->head || lsu->deferred ? lsu->pass_cycles : 0);
        core->lsu_wake = 0;
        skip_line(&transfer->place);
    }
    if (!transfer->place.bytes) {
        queue->head = transfer->next;
        finish_part(lsu, transfer->op, core->now + 1);
    }
    if (queue->head)
        client_wake_at(core, client, larger(larger(queue->free, lsu->free), core->now + 1));
}

static void complete(Client *client)
{
    Transfer *transfer = (Transfer *)client;
    const SimtlabSpills *spills = transfer->spills;
    Core *core = spills->scheduler->core;
    BlockSlot *home = transfer->warp->home;
    spills->transferred(spills->self, transfer->warp->number, transfer->tag);
    pool_give(&core->lsu->large_ops, transfer->op);
    pool_give(&core->spills->transfers, transfer);
    home->in_flight--;
    finish_block_if_done(core, home);
}

static void enqueue(SimtlabSpills *spills, SimtlabSpillRange place, unsigned warp, unsigned tag,
                    bool writes)
{
    Core *core = spills->scheduler->core;
    SpillQueue *queue = core->spills;
    Transfer *transfer = pool_take(&queue->transfers);
    *transfer = (Transfer){.client.wake = complete,
                           .spills = spills,
                           .warp = &spills->scheduler->warps[warp],
                           .op = pool_take(&core->lsu->large_ops),
                           .place = place,
                           .tag = tag,
                           .writes = writes};
    transfer->op->write_back = (Event){.client = &transfer->client};
    transfer->op->unfinished = 1;
    transfer->op->joined = NULL;
    transfer->warp->home->in_flight++;
    if (!queue->head)
        client_wake_at(core, &queue->client, larger(queue->free, core->now + 1));
    *(queue->head ? &queue->tail->next : &queue->head) = transfer;
    queue->tail = transfer;
}

void simtlab_spill(SimtlabSpills *spills, SimtlabSpillRange place, unsigned warp, unsigned tag)
{
    enqueue(spills, place, warp, tag, true);
}

void simtlab_fetch(SimtlabSpills *spills, SimtlabSpillRange place, unsigned warp, unsigned tag)
{
    enqueue(spills, place, warp, tag, false);
}

void simtlab_discard(SimtlabSpills *spills, SimtlabSpillRange place)
{
    Core *core = spills->scheduler->core;
    for (; core->lsu->l1 && place.bytes; skip_line(&place)) {
        Footprint footprint = first_line(spills, place);
        cache_discard(core->lsu->l1, footprint.line, footprint.sectors);
    }
    if (core->lsu->blocked)
        core->lsu_wake = 0;
}

// Warps tend to want the same register at once, so those lie together, in different sets.
SimtlabSpillRange simtlab_register_place(const SimtlabSpills *spills, unsigned warp, unsigned reg)
{
    unsigned index = (reg - SIMTLAB_PREDICATES) * spills->scheduler->warp_count + warp;
    return (SimtlabSpillRange){index * spills->register_bytes, spills->register_bytes};
}

SimtlabSpillRange simtlab_spare_line(const SimtlabSpills *spills, unsigned number)
{
    (void)spills;
    return (SimtlabSpillRange){SPILL_SPAN / 2 + number * LINE_BYTES, LINE_BYTES};
}

SimtlabSpills *spills_open(Scheduler *scheduler, Arena *arena, uint64_t start,
                           SimtlabTransferred *transferred, void *self)
{
    Core *core = scheduler->core;
    if (!core->spills) {
        core->spills = NEW(core->chip->arena, SpillQueue);
        *core->spills = (SpillQueue){
            {.wake = serve_head}, core, .transfers = POOL_OF(core->chip->arena, Transfer)};
    }
    SimtlabSpills *spills = NEW(arena, SimtlabSpills);
    *spills =
        (SimtlabSpills){scheduler, transferred, self, start, warp_width(core->chip->config) * 4};
    return spills;
}

SimtlabSpills *simtlab_spills(const SimtlabSite *site, SimtlabTransferred *transferred, void *self)
{
    Scheduler *scheduler = site->stage->scheduler;
    const Core *core = scheduler->core;
    uint64_t number = (uint64_t)core->number * core->scheduler_count + scheduler->number;
    return spills_open(scheduler, site->arena, SPILL_START + number * SPILL_SPAN, transferred,
                       self);
}
