// The load/store unit takes instructions in order. One that needs several passes, through the
// shared-memory banks or the L1, is replayed for each; one that cannot go holds up the queue.
#include "core/lsu/lsu.h"

SIMTLAB_NUMBER(capacity, "lsu.queue", "16", 1, 1024, "instructions",
               "Waiting for the load/store unit, in a core");
SIMTLAB_NUMBER(pass_cycles, "lsu.pass_cycles", "1", 1, 64, "core cycles",
               "For one pass through the shared-memory banks, or one transaction");
SIMTLAB_NUMBER(interval, "lsu.interval", "1", 1, 64, "core cycles",
               "The least between one instruction's first pass and the next one's");
SIMTLAB_NUMBER(
    address_cycles, "lsu.address_cycles", "0", 0, 64, "core cycles",
    "For which a memory instruction holds its scheduler's own address stage; 0 for none");
SIMTLAB_NUMBER(address_queue, "lsu.address_queue", "4", 0, 64, "instructions",
               "That can wait for that stage");
SIMTLAB_NUMBER(return_width, "lsu.return_width", "64", 1, 1024, "bytes",
               "Of registers that can pass through that stage each cycle");
SIMTLAB_NUMBER(
    read_latency, "lsu.read_latency", "10", 1, 1000, "core cycles",
    "From an instruction's first pass until control bits let its sources be overwritten");
SIMTLAB_NUMBER(
    lookups, "l1.lookups", "1", 1, 32, "lines",
    "Looked up in one pass. With several, their data meets in banks like shared memory's");
SIMTLAB_SWITCH(replays_issue, "lsu.replays_issue", "false",
               "Each replay takes an issue slot, rather than staying inside the unit");
SIMTLAB_NUMBER(shared_latency, "shared.latency", "19", 1, 10000, "core cycles",
               "From a shared-memory access or a shuffle to an instruction that depends on it");
SIMTLAB_POLICY(model, "memory.model", "hierarchy", "memory.model",
               "What answers global and local accesses");

SIMTLAB_COUNTER(replays, "lsu.replays", "passes", "Beyond each memory instruction's first");

#define BLOCKAGE(name, help) \
    SIMTLAB_COUNTER(name, "lsu.blocked_" #name, "core cycles", "For which the queue waited " help)

BLOCKAGE(table, "for an entry in the pending-request table");
BLOCKAGE(merges, "for an entry that had merged all it could");
BLOCKAGE(ways, "for a set whose lines were all reserved: an associativity stall");
BLOCKAGE(crossbar, "for a credit, or for room in the crossbar");
BLOCKAGE(order, "for an atomic or volatile access to the same bytes");

BLOCKAGE(page, "for a page of managed memory");
BLOCKAGE(policy, "because a policy said so");

static const SimtlabCounter *const BLOCKAGES[] = {
    [CACHE_TABLE_FULL] = &table,   [CACHE_MERGES_FULL] = &merges,
    [CACHE_WAYS_RESERVED] = &ways, [CACHE_NEXT_LEVEL_FULL] = &crossbar,
    [BLOCKED_BY_ORDER] = &order,   [BLOCKED_BY_FAULT] = &page,
    [BLOCKED_BY_POLICY] = &policy,
};

uint64_t shortest_load_latency(const Config *config)
{
    const SimtlabMechanism *mechanism = config_mechanism(config, &model);
    if (!mechanism->memory.latency)
        return l1_latency(config);
    uint64_t counts[SIMTLAB_MAX_COUNTERS] = {0};
    SimtlabSite site = {.config = config, .arena = arena_create(), .counts = counts};
    uint64_t latency = mechanism->memory.latency(mechanism_create(mechanism, &site));
    arena_destroy(site.arena);
    return latency;
}

bool simtlab_has_l1(const Config *config)
{
    return simtlab_setting(config, "l1.size") && !config_mechanism(config, &model)->memory.latency;
}

// Thousands are in flight, and most have a row of data at most.
enum { SMALL_ROWS = ADDRESS_ROWS + 1 };

static Pool op_pool(const Core *core, unsigned rows)
{
    size_t access = access_size(rows, lanes_in_row(core->chip->config));
    return (Pool){core->chip->arena, .size = offsetof(MemoryOp, access) + access};
}

static Pool *pool_for(Lsu *lsu, const Instruction *instruction)
{
    bool is_small =
        !instruction->has_own_timing && data_rows(instruction) <= SMALL_ROWS - ADDRESS_ROWS;
    return is_small ? &lsu->small_ops : &lsu->large_ops;
}

Lsu *lsu_create(Core *core)
{
    const Config *config = core->chip->config;
    Lsu *lsu = NEW(core->chip->arena, Lsu);
    lsu->core = core;
    lsu->small_ops = op_pool(core, SMALL_ROWS);
    lsu->large_ops = op_pool(core, ACCESS_ROWS);
    lsu->capacity = (unsigned)simtlab_number(config, &capacity);
    lsu->coalescer = coalescer_create(config);
    lsu->ideals = ideals_of(config);
    lsu->pass_cycles = (unsigned)simtlab_number(config, &pass_cycles);
    lsu->shared_latency = (unsigned)simtlab_number(config, &shared_latency);
    lsu->interval = (unsigned)simtlab_number(config, &interval);
    lsu->address_cycles = (unsigned)simtlab_number(config, &address_cycles);
    core->address_backlog = lsu->address_cycles * simtlab_number(config, &address_queue);
    lsu->return_width = (unsigned)simtlab_number(config, &return_width);
    lsu->read_latency = (unsigned)simtlab_number(config, &read_latency);
    lsu->lookups = (unsigned)simtlab_number(config, &lookups);
    lsu->carved_for = NEVER;
    lsu->replays_issue = simtlab_number(config, &replays_issue);

    SimtlabSite site = {.config = config, .arena = core->chip->arena, .counts = core->counts};
    lsu->model = &config_mechanism(config, &model)->memory;
    lsu->model_state = mechanism_create(config_mechanism(config, &model), &site);
    l1_create(lsu);
    return lsu;
}

bool lsu_has_fixed_latency(const Lsu *lsu)
{
    return lsu->model->latency;
}

uint64_t client_fixed_latency(const Core *core)
{
    return lsu_has_fixed_latency(core->lsu) ? shortest_load_latency(core->chip->config) : 0;
}

bool lsu_is_empty(const Lsu *lsu)
{
    return !lsu->small_ops.in_use && !lsu->large_ops.in_use && lsu->strong_count == 0;
}

MemoryOp *lsu_new_op(Lsu *lsu, const Instruction *instruction, Access **access)
{
    MemoryOp *op = pool_take(pool_for(lsu, instruction));
    op->joined = NULL;
    op->address_wait = 0;
    op->access.joined = NULL;
    op->access.shape = (AccessShape){0};
    *access = &op->access;
    return op;
}

void lsu_free_op(Lsu *lsu, MemoryOp *op)
{
    if (op->write_back.instruction->has_own_timing)
        async_finish(lsu->core, op);
    else
        fence_note_done(lsu->core, op);
    pool_give(pool_for(lsu, op->write_back.instruction), op);
}

// The queue keeps the order of issue, which a barrier relies on. So the wait for this stage is
// added to the instruction's latency, rather than spent before it joins.
static void pass_address_stage(const Lsu *lsu, MemoryOp *op)
{
    Scheduler *scheduler = op->write_back.warp->scheduler;
    uint64_t start = larger(scheduler->address_free, op->operands_ready);
    uint64_t bytes =
        op->write_back.instruction->timing.write_count * sizeof(uint32_t) * lsu->core->warp_width;
    op->address_wait = (unsigned)(start - op->operands_ready);
    scheduler->address_free = start + larger(lsu->address_cycles, bytes / lsu->return_width);
}

void lsu_accept(Lsu *lsu, MemoryOp *op, const Event *write_back, uint64_t operands_ready)
{
    op->next = NULL;
    op->write_back = *write_back;
    op->operands_ready = operands_ready;
    op->unfinished = 1;
    if (lsu->address_cycles)
        pass_address_stage(lsu, op);
    if (write_back->instruction->has_own_timing)
        async_accept(lsu->core, op);
    else
        fence_note_issued(op);
    if (!lsu->head) // a deferred load may be due sooner
        lsu->core->lsu_wake = smaller(lsu->core->lsu_wake, larger(lsu->free, operands_ready));
    *(lsu->head ? &lsu->tail->next : &lsu->head) = op;
    lsu->tail = op;
    lsu->core->lsu_full = ++lsu->queued >= lsu->capacity;
}

void finish_part(Lsu *lsu, MemoryOp *op, uint64_t cycle)
{
    op->write_back.cycle = larger(op->write_back.cycle, cycle);
    if (--op->unfinished > 0)
        return;
    op->write_back.cycle += op->address_wait;
    wheel_add(&lsu->core->wheel, op->write_back);
    for (MemoryOp *next = op->joined, *part; (part = next);) {
        next = part->joined;
        part->joined = NULL;
        finish_part(lsu, part, op->write_back.cycle);
    }
}

void lsu_replay(Lsu *lsu, const MemoryOp *op, unsigned times)
{
    simtlab_count(lsu->core->counts, &replays, times);
    if (!lsu->replays_issue || !times)
        return;
    Scheduler *scheduler = op->write_back.warp->scheduler;
    scheduler->replays += times;
    scheduler->replayed = profile_of(op->write_back.warp->home->kernel, op->write_back.instruction);
    scheduler->wake = 0;
}

static void announce_reads(const Lsu *lsu, MemoryOp *op)
{
    Core *core = lsu->core;
    const SimtlabInstruction *timing = &op->write_back.instruction->timing;
    if (!(timing->control.read_barrier | (timing->counter & simtlab_bit(SIMTLAB_EXPCNT))) ||
        !core->schedulers->dependencies->sources_read)
        return;
    uint64_t cycle = core->now + lsu->read_latency;
    op->write_back.cycle = larger(op->write_back.cycle, cycle);
    for (const MemoryOp *part = op; part; part = part->joined) {
        Event read = part->write_back;
        read.cycle = cycle + op->address_wait;
        read.only_reads = true;
        wheel_add(&core->wheel, read);
    }
}

// The lanes of a load that hit need not wait for those that missed, if the model can use that.
static void write_hits_back(Lsu *lsu, MemoryOp *op)
{
    Event hits = op->write_back;
    WarpSlot *warp = hits.warp;
    Scheduler *scheduler = warp->scheduler;
    hits.lanes &= ~lsu->missed;
    if (!hits.lanes || op->joined || op->access.remote ||
        class_of(hits.instruction) != CLASS_LOAD || !hits.instruction->timing.write_count ||
        is_strong(hits.instruction))
        return;
    hits.op = NULL;
    hits.runs_ahead = true;
    hits.cycle = larger(hits.cycle, lsu->core->now + lsu->l1_latency);
    op->write_back.lanes &= lsu->missed;
    op->write_back.cycle = hits.cycle; // so that the operation outlives its effect
    warp->home->in_flight++;
    scheduler->public.in_flight[warp->number]++;
    wheel_add(&lsu->core->wheel, hits);
}

static void retire_head(Lsu *lsu, MemoryOp *op)
{
    Core *core = lsu->core;
    if (lsu->missed && op->write_back.warp->scheduler->divergence->load_diverged)
        write_hits_back(lsu, op);
    if (core->schedulers->stages && !op->write_back.instruction->timing.write_count)
        operands_sent(op);
    lsu->head = op->next;
    lsu->planned = false;
    lsu->free =
        larger(larger(lsu->free, core->now + lsu->pass_cycles), lsu->planned_at + lsu->interval);
    finish_part(lsu, op, core->now + 1);
    for (unsigned i = 0; core->lsu_full && i < core->scheduler_count; i++)
        core->schedulers[i].wake = 0;
    core->lsu_full = --lsu->queued >= lsu->capacity;
}

static Reach reach_of(const Lsu *lsu, const Access *access)
{
    if (lsu->ideals.coalescing) // it leaves lines out
        return TOUCHES_ANYTHING;
    return writes_memory(access->instruction) ? WRITES_LINES : READS_LINES;
}

static void take_effect(const Lsu *lsu, Access *access)
{
    ShardEffects *effects = lsu->core->chip->effects;
    Effect effect = {perform_access, access, lsu->global};
    if (effects_add(effects, lsu->core->now, effect, reach_of(lsu, access)))
        for (unsigned i = 0; i < lsu->transactions.count; i++)
            effects_note_line(effects, lsu->transactions.items[i].footprint.line);
}

static void answer_at_once(Lsu *lsu, MemoryOp *op)
{
    Core *core = lsu->core;
    if (lsu->global)
        take_effect(lsu, &op->access);
    op->write_back.cycle =
        larger(op->write_back.cycle, core->now + lsu->model->latency(lsu->model_state));
    lsu->next_transaction = lsu->transactions.count;
}

void lsu_settle(Lsu *lsu, uint64_t now)
{
    if (lsu->blocked)
        simtlab_count(lsu->core->counts, BLOCKAGES[lsu->blocked], now - lsu->blocked_since);
    lsu->blocked_since = now;
}

static void send_next_transaction(Lsu *lsu, MemoryOp *op)
{
    Core *core = lsu->core;
    lsu_settle(lsu, core->now);
    const Transaction *transaction = &lsu->transactions.items[lsu->next_transaction];
    unsigned deferred = lsu->deferred;
    unsigned awaited = op->unfinished;
    lsu->blocked = lsu_faults(lsu, op, transaction->footprint.line)
                       ? BLOCKED_BY_FAULT
                       : l1_access(lsu, op, transaction);
    if (lsu->blocked)
        return;
    if (op->unfinished > awaited) {
        lsu->missed |= transaction->lanes;
        if (core->sink->profiles)
            profile_miss(op);
    }
    unsigned sent = ++lsu->next_transaction;
    unsigned lines = lsu->transactions.count;
    bool ends_pass =
        lsu->passes >= lines || sent * lsu->passes / lines > (sent - 1) * lsu->passes / lines;
    lsu_replay(lsu, op, ends_pass && sent < lines);
    lsu->free = core->now + (ends_pass ? lsu->pass_cycles : 0);
    if (lsu->deferred == deferred) {
        lsu->l1_free = lsu->free;
        lsu->deferred_first = deferred > 0;
    }

    bool accepted = lsu->next_transaction == lsu->transactions.count;
    if (accepted && lsu->global && !is_strong(op->access.instruction)) {
        take_effect(lsu, &op->access);
        op->write_back.cycle = larger(op->write_back.cycle, core->now + lsu->l1_latency);
    }
}

uint64_t lsu_port_drains(const Lsu *lsu)
{
    const Core *core = lsu->core;
    Time period = core->chip->periods.core;
    uint64_t room =
        divide_up(port_next_look(core->chip->crossbar, core->port, core->now * period), period);
    return room > core->now ? room : NEVER;
}

// A blocked head is woken by a reply, unless it only needs the crossbar's port to drain, or a
// deferred load has had its turn since.
static uint64_t next_wake(const Lsu *lsu)
{
    if (!lsu->head)
        return NEVER;
    if (!lsu->blocked || lsu->free > lsu->core->now)
        return larger(lsu->free, lsu->head->operands_ready);
    return lsu_port_drains(lsu);
}

void lsu_tick(Lsu *lsu)
{
    Core *core = lsu->core;
    MemoryOp *op = lsu->head;
    if (lsu->deferred_first)
        l1_resume(lsu);
    if (op && core->now >= larger(lsu->free, op->operands_ready)) {
        if (!lsu->planned) {
            lsu_plan(lsu, op);
            announce_reads(lsu, op);
        }
        while (lsu->next_transaction < lsu->transactions.count && core->now >= lsu->free) {
            (lsu_has_fixed_latency(lsu) ? answer_at_once : send_next_transaction)(lsu, op);
            if (lsu->blocked)
                break;
        }
        if (lsu->next_transaction == lsu->transactions.count)
            retire_head(lsu, op);
    }
    if (lsu->deferred)
        l1_resume(lsu);
    core->lsu_wake = lsu->deferred ? smaller(next_wake(lsu), l1_next_resume(lsu)) : next_wake(lsu);
}
