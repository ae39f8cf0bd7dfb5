// A core's bulk copy unit, which NVIDIA calls the tensor memory accelerator. It takes copies in
// order, and sends each line's part to the L2, past the L1. A load lands whole, once every part is
// back. One that is multicast is read once.
#include "core/async/async.h"

SIMTLAB_NUMBER(capacity, "bulk.queue", "32", 1, 4096, "copies",
               "That can wait for a core's bulk copy unit; one more holds up the load/store queue");
SIMTLAB_NUMBER(
    latency, "bulk.latency", "128", LONGEST_WINDOW, 10000, "core cycles",
    "From a copy reaching the unit to its first request; its tensor map is read meanwhile");
SIMTLAB_NUMBER(width, "bulk.width", "128", 1, LINE_BYTES, "bytes",
               "That the unit can ask for in a cycle, in at most one request");

SIMTLAB_COUNTER(copy_count, "bulk.copies", "copies",
                "Bulk and tensor copies, reductions and prefetches");
SIMTLAB_COUNTER(request_count, "bulk.requests", "requests", "That they made of the L2");
SIMTLAB_COUNTER(byte_count, "bulk.bytes", "bytes", "Of global memory that they asked for");
SIMTLAB_COUNTER(blocked, "lsu.blocked_bulk", "core cycles",
                "For which the queue waited for room in the bulk copy unit's");

typedef struct Job {
    Client client;
    struct Job *next;
    BulkUnit *unit;
    MemoryOp *op;
    uint64_t ready;
    bool prepared;
    unsigned sent, unanswered;
    BulkCopy copy;
} Job;

struct BulkUnit {
    Client client;
    Core *core;
    unsigned capacity, latency, width;
    uint64_t fixed_latency; // of a request, where there is no memory hierarchy
    // Those from `unqueued` on have issued, but are still in the load/store queue.
    Job *first, *unqueued, *last, *spare;
    unsigned queued;
    uint64_t free, full_since;
};

static void retire(Client *client)
{
    Job *job = (Job *)client;
    BulkUnit *unit = job->unit;
    finish_part(unit->core->lsu, job->op, unit->core->now + 1);
    job->next = unit->spare;
    unit->spare = job;
}

static void land(void *copy, Block *target)
{
    bulk_land(copy, target);
}

// Its data are in its buffer, or have been written from there.
static void complete(Client *client)
{
    Job *job = (Job *)client;
    Core *core = job->unit->core;
    Block *own = job->copy.origin.warp->block;
    uint64_t done = core->now + 1;
    EACH_BIT (rank, job->copy.targets) {
        if (rank != own->cluster_rank) {
            done = cluster_send(core, core->now, &own->cluster->blocks[rank], land, &job->copy);
            continue;
        }
        bulk_land(&job->copy, own);
        resume_suspended(core);
    }
    job->client.wake = retire;
    client_wake_at(core, &job->client, done);
}

static void take_reply(Client *client, const Request *request)
{
    (void)request;
    if (--((Job *)client)->unanswered == 0)
        complete(client);
}

static Footprint footprint_of(BulkPiece piece)
{
    Footprint footprint = {.line = piece.address / LINE_BYTES};
    for (uint64_t at = piece.address % LINE_BYTES, end = at + piece.bytes; at < end;) {
        uint64_t bytes = smaller(end - at, SECTOR_BYTES - at % SECTOR_BYTES);
        footprint.sectors |= 1U << at / SECTOR_BYTES;
        footprint.bytes[at / SECTOR_BYTES] = (uint32_t)low_bits((unsigned)bytes)
                                             << at % SECTOR_BYTES;
        at += bytes;
    }
    return footprint;
}

static bool request_piece(Job *job, BulkPiece piece)
{
    Core *core = job->unit->core;
    const Instruction *instruction = job->copy.origin.instruction;
    RequestKind kind = instruction->op != OP_BULK_STORE ? REQUEST_READ
                       : instruction->mode              ? REQUEST_ATOMIC
                                                        : REQUEST_WRITE;
    Footprint footprint = footprint_of(piece);
    footprint.line = tenants_line(job->op->access.warp->grid, footprint.line);
    Request *request = client_send(core, &job->client, kind, &footprint);
    if (!request)
        return false;
    if (kind == REQUEST_ATOMIC) {
        request->access = &job->op->access; // with no lanes: it only says that no data return
        request->repeats = 1;
    }
    if (kind != REQUEST_READ && core->lsu->l1)
        cache_drop(core->lsu->l1, footprint.line, footprint.sectors);
    return true;
}

static void move_piece(void *copy, SimtlabLanes piece)
{
    bulk_move(copy, (unsigned)piece);
}

// Like a plain access, a piece takes effect when it is sent.
static void send_piece(BulkUnit *unit, Job *job)
{
    Core *core = unit->core;
    BulkPiece piece = job->copy.pieces.items[job->sent];
    if (!unit->fixed_latency && !request_piece(job, piece))
        return;
    if (effects_add(core->chip->effects, core->now, (Effect){move_piece, &job->copy, job->sent++},
                    SHARES_LINES))
        effects_note_line(core->chip->effects,
                          tenants_line(job->op->access.warp->grid, piece.address / LINE_BYTES));
    unit->free = core->now + divide_up(piece.bytes, unit->width);
    simtlab_count(core->counts, &request_count, 1);
    simtlab_count(core->counts, &byte_count, piece.bytes);
}

static void prepare(BulkUnit *unit, Job *job)
{
    job->prepared = true;
    if (bulk_prepare(&job->copy) && job->copy.origin.instruction->op == OP_BULK_SHARE)
        unit->free = cluster_transmit(unit->core, job->copy.bytes);
    job->unanswered = job->copy.pieces.count;
}

static void leave_queue(BulkUnit *unit, Job *job)
{
    Core *core = unit->core;
    unit->first = job->next;
    if (--unit->queued == unit->capacity) {
        simtlab_count(core->counts, &blocked, core->now - unit->full_since);
        core->lsu->free = core->lsu_wake = core->now;
    }
    if (job->op->pending)
        note_source_read(job->op);
    if (!job->sent)
        client_wake_at(core, &job->client, larger(unit->free, core->now + 1));
    else if (unit->fixed_latency)
        client_wake_at(core, &job->client, core->now + unit->fixed_latency);
}

static void wake_for_first(BulkUnit *unit)
{
    uint64_t cycle = larger(larger(unit->first->ready, unit->free), unit->core->now + 1);
    client_wake_at(unit->core, &unit->client, cycle);
}

static void tick(Client *client)
{
    BulkUnit *unit = (BulkUnit *)client;
    Job *job = unit->first;
    if (!job->prepared)
        prepare(unit, job);
    if (job->sent < job->copy.pieces.count)
        send_piece(unit, job);
    if (job->sent == job->copy.pieces.count)
        leave_queue(unit, job);
    if (unit->queued)
        wake_for_first(unit);
}

static BulkUnit *create_unit(Core *core)
{
    const Config *config = core->chip->config;
    BulkUnit *unit = NEW(core->chip->arena, BulkUnit);
    *unit = (BulkUnit){
        .client.wake = tick,
        .core = core,
        .capacity = (unsigned)simtlab_number(config, &capacity),
        .latency = (unsigned)simtlab_number(config, &latency),
        .width = (unsigned)simtlab_number(config, &width),
        .fixed_latency = client_fixed_latency(core),
    };
    return unit;
}

void bulk_accept(Core *core, MemoryOp *op)
{
    AsyncUnits *units = async_units(core);
    if (!units->bulk)
        units->bulk = create_unit(core);
    BulkUnit *unit = units->bulk;
    SimtlabLanes lanes = bulk_lanes(op->access.warp, op->access.instruction, op->access.deferred);
    if (op->pending)
        op->pending->unread = count_bits(lanes);
    EACH_BIT (lane, lanes) {
        Job *job = unit->spare ? unit->spare : NEW(core->chip->arena, Job);
        unit->spare = job->next;
        *job = (Job){{complete, take_reply}, .unit = unit, .op = op, .copy = job->copy};
        job->copy.arena = core->chip->arena;
        bulk_capture(&job->copy, (Origin){op->access.warp, op->access.instruction, lane});
        *(unit->first ? &unit->last->next : &unit->first) = job;
        unit->last = job;
        if (!unit->unqueued)
            unit->unqueued = job;
    }
}

static void read_map(void *copy, SimtlabLanes unused)
{
    (void)unused;
    bulk_read_map(copy);
}

void bulk_enqueue(Core *core, MemoryOp *op)
{
    BulkUnit *unit = core->async->bulk;
    for (Job *job; (job = unit->unqueued) && job->op == op; unit->unqueued = job->next) {
        job->ready = core->now + unit->latency;
        ShardEffects *effects = core->chip->effects;
        if (effects_add(effects, core->now, (Effect){read_map, &job->copy, 0}, SHARES_LINES))
            for (unsigned i = 0; i < 2; i++) // a map is as long as a line, but may straddle two
                effects_note_line(effects, job->copy.far / LINE_BYTES + i);
        simtlab_count(core->counts, &copy_count, 1);
        op->unfinished++;
        if (unit->queued++ == 0)
            wake_for_first(unit);
    }
    if (unit->queued > unit->capacity) {
        unit->full_since = core->now;
        core->lsu->free = NEVER;
    }
}
