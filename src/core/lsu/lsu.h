// The load/store unit's state, shared by its queue (lsu.c) and its caches (l1.c).
#ifndef CORE_LSU_LSU_H
#define CORE_LSU_LSU_H

#include "core/lsu/coalesce.h"
#include "core/pipeline.h"

enum { STRONG_BUCKETS = 64 };

// A memory instruction or a shuffle, from issue to write-back.
struct MemoryOp {
    MemoryOp *next;
    Event write_back; // its cycle is the latest that any part has finished so far
    uint64_t operands_ready;
    unsigned address_wait; // cycles in its scheduler's address stage that the queue did not hide
    unsigned unfinished;   // its replies still to come, and one while it is in the queue
    uint64_t number;       // among its block's strong accesses, if it is one
    MemoryOp *older, *newer;
    struct Pending *pending; // if it is of the asynchronous family, and tracked; see async.c
    MemoryOp *joined;        // the next that travels with it; see joined.c
    Access access;           // last, since only access_size of it is allocated
};

// Why the transaction at the head of the queue cannot go. The cache's own reasons come first.
enum {
    BLOCKED_BY_ORDER = CACHE_STATUSES,
    BLOCKED_BY_FAULT,
    BLOCKED_BY_POLICY,
    NOT_BLOCKED = CACHE_HIT
};

typedef struct {
    bool banks, coalescing, cache;
} Ideals;

struct Lsu {
    Core *core;
    Pool small_ops, large_ops;
    MemoryOp *head, *tail;
    unsigned queued, capacity;
    uint64_t free;

    // The head's progress.
    bool planned;
    uint64_t planned_at;
    unsigned passes; // through the L1, for all its transactions
    unsigned next_transaction, blocked;
    uint64_t blocked_since;
    bool fault_sent;
    SimtlabLanes global, missed;

    Coalescer coalescer;
    unsigned pass_cycles, shared_latency;
    unsigned interval, address_cycles, return_width, read_latency, lookups;
    bool replays_issue;
    Ideals ideals;
    const SimtlabMemoryHooks *model;
    void *model_state;

    Cache *l1, *constants;
    uint64_t carved_for; // bytes of shared memory, or NEVER
    unsigned l1_latency, constant_latency;
    unsigned fetch_with; // the sectors that any miss brings
    WritePolicy global_writes, local_writes;
    bool write_allocate, partial_allocate, keeps_global_loads, posts_writes;
    unsigned strong_count;
    PageFault fault;
    struct PastRead *past_reads; // only when profiling

    CacheWatcher watcher;
    Pool loads;
    uint64_t l1_free; // for a deferred load
    unsigned deferred;
    bool is_routed;      // by some mechanism
    bool deferred_first; // the queue had the L1 last; they take turns, so that neither starves

    Request *strong[STRONG_BUCKETS]; // in flight, by line
    Transactions transactions;
};

// Not a load, nor a cp.async.
static inline bool writes_memory(const Instruction *instruction)
{
    return class_of(instruction) == CLASS_STORE || class_of(instruction) == CLASS_ATOMIC;
}

// async.c: an instruction of a family joins the queue, reaches its head, and writes back.
void async_accept(Core *core, MemoryOp *op);
void async_plan(Core *core, MemoryOp *op);
void async_finish(Core *core, MemoryOp *op);

// cluster.c: sends the lanes that reach other blocks.
void send_remote_lanes(Core *core, MemoryOp *op);

// ideal.c
Ideals ideals_of(const Config *config);
// For a plain access with only global lanes.
void pack_transactions(Transactions *transactions, const Access *access);

// profile.c. The first is what the transactions' bytes would fill.
unsigned fewest_sectors(const Transactions *transactions);
void profile_passes(const MemoryOp *op, BankPasses banks);
void profile_request(Lsu *lsu, const MemoryOp *op, const Access *access);
void profile_miss(const MemoryOp *op);

// joined.c: the global, shared and constant addresses of all the operations that travel together.
void merge_accesses(const Core *core, MemoryOp *first, Access *merged);

// lsu.c
void finish_part(Lsu *lsu, MemoryOp *op, uint64_t cycle);
void lsu_replay(Lsu *lsu, const MemoryOp *op, unsigned times);
// When the crossbar's port will have room, or NEVER if it has now.
uint64_t lsu_port_drains(const Lsu *lsu);

// plan.c: works out the head's transactions, and makes its passes through shared memory, which
// never block.
void lsu_plan(Lsu *lsu, MemoryOp *op);

// page_faults.c: whether the line's page is absent. If so, it is asked for.
bool lsu_faults(Lsu *lsu, const MemoryOp *op, uint64_t line);

// locality.c
void count_hit(const Lsu *lsu, uint64_t owner, uint64_t reader, unsigned sectors);
void count_late_prefetch(const Lsu *lsu);
void note_replacement(void *lsu, const CacheReplacement *change);

// l1_policies.c
void l1_adopt_policies(Lsu *lsu);
unsigned l1_route(Lsu *lsu, MemoryOp *op, const Footprint *footprint);
// Tries a deferred load, if it is time to; and says when it next will be.
void l1_resume(Lsu *lsu);
uint64_t l1_next_resume(const Lsu *lsu);

// l1.c
void l1_create(Lsu *lsu);
// Returns why the transaction could not go, or NOT_BLOCKED.
unsigned l1_access(Lsu *lsu, MemoryOp *op, const Transaction *transaction);
// The same for a plain load, through the L1 or past it.
unsigned l1_read(Lsu *lsu, MemoryOp *op, const Footprint *footprint);
unsigned l1_bypass(Lsu *lsu, MemoryOp *op, const Footprint *footprint);
// Counts a write. The caller sends on what the result says to.
CacheResult l1_write(Lsu *lsu, const Footprint *footprint, WritePolicy policy, bool allocate,
                     uint64_t owner);
void write_back_eviction(Core *core, Footprint eviction);
// False if the line is there or on its way, or anything that it needs is busy.
bool l1_prefetch(Lsu *lsu, uint64_t line);
unsigned l1_latency(const Config *config);

#endif
