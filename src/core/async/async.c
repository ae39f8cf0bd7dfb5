// Waiting for asynchronous work. Each thread has its own groups of copies, though a wait holds its
// whole warp. A try_wait that fails stays in flight until its phase ends, or its time is up.
#include "core/async/async.h"

SIMTLAB_NUMBER(suspend_limit, "mbarrier.suspend", "1024", 0, 1 << 20, "core cycles",
               "The longest that mbarrier.try_wait suspends its warp; a hint can only shorten it");

SIMTLAB_COUNTER(copy_count, "async.copies", "instructions",
                "cp.async instructions, which also count as global loads");
SIMTLAB_COUNTER(operations, "mbarrier.operations", "instructions", "On mbarriers, waits included");
SIMTLAB_COUNTER(suspensions, "mbarrier.suspensions", "instructions", "try_waits that suspended");

struct WarpCopies {
    uint32_t committed[2][SIMTLAB_MAX_LANES]; // groups of cp.async, and of bulk copies
    Pending *first, *last;
    bool waits, only_reads;
    unsigned held_arrivals;
};

static bool is_resumed(Pending *wait, uint64_t now)
{
    const Access *access = &wait->op->access;
    uint64_t tested = wait->phases;
    wait->phases = access->warp->block->phases;
    return (tested != wait->phases && mbarrier_retest(access)) || now >= wait->limit;
}

void resume_suspended(Core *core)
{
    if (!core->async)
        return;
    for (Pending **link = &core->async->suspended, *wait; (wait = *link);) {
        if (!is_resumed(wait, core->now)) {
            link = &wait->next;
            continue;
        }
        *link = wait->next;
        finish_part(core->lsu, wait->op, core->now + core->lsu->shared_latency);
    }
}

static void check_time_limits(Client *timer)
{
    resume_suspended(((AsyncUnits *)timer)->core);
}

AsyncUnits *async_units(Core *core)
{
    if (core->async)
        return core->async;
    core->async = NEW(core->chip->arena, AsyncUnits);
    *core->async = (AsyncUnits){
        .timer.wake = check_time_limits,
        .core = core,
        .pending = POOL_OF(core->chip->arena, Pending),
        .suspend_limit = simtlab_number(core->chip->config, &suspend_limit),
    };
    cluster_port_open(core->async);
    return core->async;
}

static Pending *track(Core *core, MemoryOp *op)
{
    op->pending = pool_take(&async_units(core)->pending);
    *op->pending = (Pending){.op = op};
    return op->pending;
}

// Lanes that spin while others of their warp could run must be free to yield to them.
static void prepare_to_suspend(Core *core, MemoryOp *op)
{
    const Access *access = &op->access;
    const Warp *warp = access->warp;
    if (access->deferred != warp->live)
        return;
    Pending *wait = track(core, op);
    wait->phases = warp->block->phases;
    wait->limit = core->async->suspend_limit;
    const uint32_t *hints = source_row(warp, &access->instruction->sources[MBARRIER_TIME_LIMIT]);
    EACH_BIT (lane, access->instruction->async->has_limit ? access->deferred : 0)
        wait->limit = smaller(wait->limit, spell_cycles_in(warp->grid->spell, hints[lane]));
}

static void suspend(Core *core, Pending *wait)
{
    wait->limit += core->now;
    if (is_resumed(wait, core->now))
        return;
    simtlab_count(core->counts, &suspensions, 1);
    wait->op->unfinished++;
    wait->next = core->async->suspended;
    core->async->suspended = wait;
    post_to_core(core, core, wait->limit, &core->async->timer);
}

static WarpCopies *copies_of(Core *core, WarpSlot *warp)
{
    if (!warp->copy_groups)
        warp->copy_groups = NEW(core->chip->arena, WarpCopies);
    return warp->copy_groups;
}

static Opcode op_of(const Pending *pending)
{
    return pending->op->access.instruction->op;
}

static void join_group(Core *core, MemoryOp *op)
{
    WarpCopies *copies = copies_of(core, op->write_back.warp);
    Pending *copy = track(core, op);
    EACH_LANE_OF (lane, op->access.warp)
        copy->group[lane] = copies->committed[op_of(copy) == OP_BULK_STORE][lane];

    *(copies->first ? &copies->last->next : &copies->first) = copy;
    copies->last = copy;
}

static void leave_group(WarpCopies *copies, const Pending *copy)
{
    Pending *before = NULL;
    for (Pending *other = copies->first; other != copy; other = other->next)
        before = other;
    *(before ? &before->next : &copies->first) = copy->next;
    if (copies->last == copy)
        copies->last = before;
}

static bool must_wait(const WarpCopies *copies)
{
    for (const Pending *copy = copies->first; copy; copy = copy->next)
        if (copy->awaited && (copy->unread || !copies->only_reads))
            return true;
    return false;
}

static void end_wait_if_done(WarpSlot *warp)
{
    WarpCopies *copies = warp->copy_groups;
    if (!copies->waits || must_wait(copies))
        return;
    copies->waits = false;
    warp->held_until = 0;
    refresh_warp(warp);
}

void note_source_read(MemoryOp *op)
{
    op->pending->unread--;
    end_wait_if_done(op->write_back.warp);
}

void issue_async_wait(Core *core, WarpSlot *warp, const Instruction *instruction,
                      SimtlabLanes lanes)
{
    WarpCopies *copies = copies_of(core, warp);
    bool is_bulk = instruction->op >= OP_BULK_COMMIT;
    uint32_t *committed = copies->committed[is_bulk];
    EACH_BIT (lane, instruction->async->commits ? lanes : 0)
        committed[lane]++;
    if (instruction->op == OP_CP_COMMIT || instruction->op == OP_BULK_COMMIT)
        return;

    for (Pending *copy = copies->first; copy; copy = copy->next) {
        bool is_of_kind = op_of(copy) == (is_bulk ? OP_BULK_STORE : OP_CP_ASYNC);
        copy->awaited = false;
        EACH_BIT (lane, is_of_kind ? lanes & copy->op->access.deferred : 0)
            copy->awaited |= committed[lane] - copy->group[lane] > instruction->sources[0].value;
    }
    copies->only_reads = instruction->async->only_reads;
    copies->waits = must_wait(copies);
    if (copies->waits) {
        warp->held_until = NEVER;
        warp->held_for = STALL_ASYNC;
    }
}

// A cp.async.mbarrier.arrive goes on once its lanes' earlier copies have landed.
static void release_arrivals(Core *core, WarpCopies *copies)
{
    SimtlabLanes copying = 0;
    for (Pending *copy = copies->first; copy && copies->held_arrivals; copy = copy->next) {
        SimtlabLanes lanes = copy->op->access.deferred;
        if (op_of(copy) == OP_CP_ASYNC)
            copying |= lanes;
        if (!copy->held || lanes & copying)
            continue;
        copy->held = false;
        copies->held_arrivals--;
        finish_part(core->lsu, copy->op, core->now + 1);
    }
}

// No fence waits for such an instruction, and nothing is deadlocked while one is in flight.
static bool is_in_background(const MemoryOp *op)
{
    Opcode code = op->access.instruction->op;
    return (code >= OP_CP_ASYNC && code <= OP_BULK_PREFETCH && op->access.deferred) ||
           code == OP_CLUSTER_ARRIVE;
}

void async_accept(Core *core, MemoryOp *op)
{
    Opcode code = op->access.instruction->op;
    op->pending = NULL;
    if (code == OP_MBARRIER_TRY)
        prepare_to_suspend(core, op);
    if (!is_in_background(op))
        return;
    op->write_back.warp->copies++;
    op->access.warp->block->unsettled++;
    if (code == OP_CP_ASYNC || code == OP_CP_ARRIVE || code == OP_BULK_STORE)
        join_group(core, op);
    if (is_bulk_copy(op->access.instruction))
        bulk_accept(core, op);
}

void async_plan(Core *core, MemoryOp *op)
{
    const Access *access = &op->access;
    Opcode code = access->instruction->op;
    if (code >= OP_MBARRIER_INIT && code <= OP_MBARRIER_COMPLETE) {
        simtlab_count(core->counts, &operations, (access->shared | access->remote) != 0);
        if (op->pending)
            suspend(core, op->pending);
        else if (code >= OP_MBARRIER_ARRIVE)
            resume_suspended(core);
    } else if (!is_in_background(op)) {
        return;
    } else if (code == OP_CP_ASYNC) {
        simtlab_count(core->counts, &copy_count, 1);
    } else if (code == OP_CP_ARRIVE) {
        WarpCopies *copies = op->write_back.warp->copy_groups;
        op->unfinished++;
        op->pending->held = true;
        copies->held_arrivals++;
        release_arrivals(core, copies);
    } else if (code == OP_CLUSTER_ARRIVE) {
        send_arrivals(core, op);
    } else {
        bulk_enqueue(core, op);
    }
}

static void finish_in_background(Core *core, MemoryOp *op)
{
    WarpSlot *warp = op->write_back.warp;
    warp->copies--;
    op->access.warp->block->unsettled--;
    if (!op->pending)
        return;
    if (op_of(op->pending) == OP_CP_ASYNC)
        async_land(&op->access);
    if (op_of(op->pending) == OP_CP_ARRIVE) {
        mbarrier_arrive_late(&op->access);
        resume_suspended(core);
    }
    leave_group(warp->copy_groups, op->pending);
    release_arrivals(core, warp->copy_groups);
    end_wait_if_done(warp);
}

void async_finish(Core *core, MemoryOp *op)
{
    if (is_in_background(op))
        finish_in_background(core, op);
    if (op->pending)
        pool_give(&core->async->pending, op->pending);
}
