// The network between the cores of a cluster. A core has one port, which sends in order; a message
// then takes a fixed time, and acts in a cycle of the core that it reaches. Two blocks on one core
// use it too.
#include <string.h>

#include "core/async/async.h"

enum { SENDER_SHIFT = 48 };

SIMTLAB_NUMBER(latency, "cluster.latency", "80", LONGEST_WINDOW, 10000, "core cycles",
               "For a message to reach another block of a cluster, one way");
SIMTLAB_NUMBER(width, "cluster.width", "32", 1, 1024, "bytes",
               "That a core can move to or from other blocks' shared memory in a cycle");

SIMTLAB_COUNTER(message_count, "cluster.messages", "messages",
                "Sent to other blocks of a cluster: accesses, copies and barrier arrivals");
SIMTLAB_COUNTER(byte_count, "cluster.bytes", "bytes", "That passed the senders' ports with them");

typedef struct {
    Client client;
    AsyncUnits *sender;
    Block *target;
    Deliver *deliver;
    void *subject;
} Parcel;

void cluster_port_open(AsyncUnits *units)
{
    const Chip *chip = units->core->chip;
    units->parcels = POOL_OF(chip->arena, Parcel);
    units->cluster_latency = (unsigned)simtlab_number(chip->config, &latency);
    units->cluster_width = (unsigned)simtlab_number(chip->config, &width);
}

void post_to_core(Core *from, Core *to, uint64_t cycle, Client *client)
{
    uint64_t source = (uint64_t)(from->number + 1) << SENDER_SHIFT | from->async->messages++;
    mailbox_post(&to->inbox, (Message){cycle * to->chip->periods.core, source, {client}});
}

uint64_t cluster_transmit(Core *core, uint64_t bytes)
{
    AsyncUnits *units = async_units(core);
    simtlab_count(core->counts, &byte_count, bytes);
    uint64_t cycles = divide_up(larger(bytes, 1), units->cluster_width);
    return units->port_free = larger(units->port_free, core->now) + cycles;
}

static void open_parcel(Client *client)
{
    Parcel *parcel = (Parcel *)client;
    parcel->deliver(parcel->subject, parcel->target);
    resume_suspended(parcel->target->site.core);
    pool_give(&parcel->sender->parcels, parcel);
}

uint64_t cluster_send(Core *core, uint64_t departure, Block *target, Deliver *deliver,
                      void *subject)
{
    AsyncUnits *units = async_units(core);
    Parcel *parcel = pool_take(&units->parcels);
    *parcel = (Parcel){{.wake = open_parcel}, units, target, deliver, subject};
    post_to_core(core, target->site.core, departure + units->cluster_latency, &parcel->client);
    simtlab_count(core->counts, &message_count, 1);
    return departure + 2 * (uint64_t)units->cluster_latency;
}

// The load/store queue waits for the port.
static void send_for(Core *core, MemoryOp *op, Block *target, uint64_t bytes, Deliver *deliver)
{
    Lsu *lsu = core->lsu;
    uint64_t departure = cluster_transmit(core, bytes);
    uint64_t answer = cluster_send(core, departure, target, deliver, &op->access);
    lsu->free = larger(lsu->free, departure);
    op->write_back.cycle = larger(op->write_back.cycle, answer + lsu->shared_latency);
}

// A load's registers are written here, a whole crossing before anything can read them.
static void deliver_lanes(void *access, Block *target)
{
    access_perform_remote(access, target);
}

void send_remote_lanes(Core *core, MemoryOp *op)
{
    const Access *access = &op->access;
    const Block *block = access->warp->block;
    for (unsigned rank = 0; rank < block->grid->cluster_size; rank++) {
        uint64_t lanes = count_bits(lanes_in_rank(access, access->remote, rank));
        if (lanes)
            send_for(core, op, &block->cluster->blocks[rank], lanes * access->bytes, deliver_lanes);
    }
}

// The news goes through the load/store queue, behind every access that the block made before it.
// That includes those of a warp that has exited, and so has been through no fence.
void announce_arrivals(Block *block, uint64_t arrivals)
{
    static const Instruction ANNOUNCEMENT = {.op = OP_CLUSTER_ARRIVE, .has_own_timing = true};
    Core *core = block->site.core;
    WarpSlot *warp = warp_slot(core, block->warps[0].slot);
    Access *access;
    MemoryOp *op = lsu_new_op(core->lsu, &ANNOUNCEMENT, &access);
    memset(access, 0, access_size(ACCESS_ROWS, row_lanes(warp->warp)));
    access->instruction = &ANNOUNCEMENT;
    access->warp = warp->warp;
    access->address[0] = arrivals;
    warp->home->in_flight++;
    warp->scheduler->public.in_flight[warp->number]++;
    warp->memory_ops++;
    lsu_accept(core->lsu, op,
               &(Event){.cycle = core->now, .warp = warp, .instruction = &ANNOUNCEMENT, .op = op},
               core->now);
}

static void deliver_arrivals(void *subject, Block *target)
{
    const Access *news = subject;
    cluster_hear(target, news->warp->block->cluster_rank, news->address[0]);
    release_from_barrier(target->site.core, target);
}

void send_arrivals(Core *core, MemoryOp *op)
{
    const Block *block = op->access.warp->block;
    for (unsigned rank = 0; rank < block->grid->cluster_size; rank++)
        if (rank != block->cluster_rank)
            send_for(core, op, &block->cluster->blocks[rank], 0, deliver_arrivals);
}
