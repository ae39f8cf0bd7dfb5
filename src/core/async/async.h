// A core's asynchronous work, shared by async.c, cluster.c and bulk.c.
//
// Results do not depend on the window because a block's shared memory changes only in its own
// core's cycles, and global memory only in effects. Data wait in a buffer between the two.
#ifndef CORE_ASYNC_ASYNC_H
#define CORE_ASYNC_ASYNC_H

#include "core/lsu/lsu.h"
#include "exec/async.h"

typedef struct BulkUnit BulkUnit;

// An instruction that others wait for, or that itself waits.
typedef struct Pending {
    struct Pending *next;
    MemoryOp *op;
    bool awaited, held;
    unsigned unread;                   // a bulk store's copies whose sources are still in use
    uint32_t group[SIMTLAB_MAX_LANES]; // that each lane's copy is in
    uint64_t limit, phases; // of a try_wait: when it gives up, and its block's when last tested
} Pending;

struct AsyncUnits {
    Client timer; // for the try_waits
    Core *core;
    Pool pending;
    Pending *suspended;
    uint64_t suspend_limit;

    Pool parcels;
    uint64_t messages, port_free;
    unsigned cluster_latency, cluster_width;

    BulkUnit *bulk;
};

// async.c
AsyncUnits *async_units(Core *core);
// After anything that may have completed the phase of an mbarrier on this core.
void resume_suspended(Core *core);
void note_source_read(MemoryOp *op);

// cluster.c
typedef void Deliver(void *subject, Block *target);

void cluster_port_open(AsyncUnits *units);
// Wakes a client in another core's cycle, or this one's. It does not keep a kernel from ending.
void post_to_core(Core *from, Core *to, uint64_t cycle, Client *client);
// Occupies the port to the cluster's other cores. Returns when the bytes have left.
uint64_t cluster_transmit(Core *core, uint64_t bytes);
// Calls `deliver` in the target's own time. Returns when word of that is back, until which the
// caller keeps its block from ending, and so keeps the whole cluster's storage.
uint64_t cluster_send(Core *core, uint64_t departure, Block *target, Deliver *deliver,
                      void *subject);
void send_arrivals(Core *core, MemoryOp *op);

// bulk.c: an instruction issues, and later leaves the load/store queue.
void bulk_accept(Core *core, MemoryOp *op);
void bulk_enqueue(Core *core, MemoryOp *op);

#endif
