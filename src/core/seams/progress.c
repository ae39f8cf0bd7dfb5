// Tells stages how far instructions and warps have got, and notices a write that overtakes a read.
#include "core/lsu/lsu.h"
#include "core/seams/operands.h"

SIMTLAB_COUNTER(overtakes, "regfile.overtakes", "writes",
                "Of a register that an earlier instruction had yet to collect; counted under "
                "regfile.statistics");

// Rings when one part of an instruction has been collected.
typedef struct {
    Client client;
    WarpSlot *warp;
    SimtlabLanes lanes;
    const SimtlabInstruction *instruction;
} Notice;

static void commit(const WarpSlot *warp, SimtlabLanes lanes, const SimtlabInstruction *instruction)
{
    EACH_STAGE_WITH (commit, warp->scheduler)
        stage->hooks->commit(stage->state, (SimtlabPart){warp->number, lanes}, instruction);
}

static void ring(Client *client)
{
    Notice notice = *(Notice *)client;
    Scheduler *scheduler = notice.warp->scheduler;
    pool_give(&scheduler->stages->path->notices, client);
    EACH_STAGE_WITH (collected, scheduler)
        stage->hooks->collected(stage->state, (SimtlabPart){notice.warp->number, notice.lanes},
                                notice.instruction);
    if (!notice.instruction->write_count && notice.instruction->unit != SIMTLAB_UNIT_MEMORY)
        commit(notice.warp, notice.lanes, notice.instruction);
    notice.warp->home->in_flight--;
    finish_block_if_done(scheduler->core, notice.warp->home);
}

static void post_notice(Scheduler *scheduler, SimtlabPart part,
                        const SimtlabInstruction *instruction, uint64_t cycle)
{
    Pool *notices = &scheduler->stages->path->notices;
    if (!notices->arena)
        *notices = POOL_OF(scheduler->core->chip->arena, Notice);
    Notice *notice = pool_take(notices);
    *notice = (Notice){{.wake = ring}, &scheduler->warps[part.warp], part.lanes, instruction};
    notice->warp->home->in_flight++;
    client_wake_at(scheduler->core, &notice->client, cycle);
}

// Keeps those that are still to be read, unless they are this warp's.
static void prune_reads(OperandPath *path, uint64_t now, unsigned warp)
{
    unsigned kept = 0;
    EACH (read, path->late_reads)
        if (read->until > now && read->part.warp != warp)
            path->late_reads.items[kept++] = *read;
    path->late_reads.count = kept;
}

void follow_reads(const Group *group, uint64_t ready)
{
    Scheduler *scheduler = group->scheduler;
    const Core *core = scheduler->core;
    OperandPath *path = scheduler->stages->path;
    const SimtlabInstruction *instruction = &group->instruction->timing;
    prune_reads(path, core->now, SIMTLAB_MAX_SLOTS);
    for (unsigned i = 0; i < group->part_count; i++) {
        SimtlabPart part = group->parts[i];
        path->active_warps |= simtlab_bit(part.warp);
        if (path->counts_overtaking && ready > core->now)
            PUSH(core->chip->arena, path->late_reads, (LateRead){part, instruction, ready});
        if (path->hears_progress)
            post_notice(scheduler, part, instruction,
                        ready + regfile_access_cycles(scheduler->registers));
    }
}

void forget_reads(const WarpSlot *warp)
{
    OperandPath *path = warp->scheduler->stages->path;
    prune_reads(path, warp->scheduler->core->now, warp->number);
    path->active_warps &= ~simtlab_bit(warp->number);
}

static bool reads_register(const SimtlabInstruction *instruction, unsigned reg)
{
    for (unsigned i = 0; i < instruction->read_count; i++)
        if (instruction->reads[i] == reg)
            return true;
    return false;
}

// A later reader of the same lanes would still be waiting to issue, so any that is found is
// earlier.
void check_overtaking(const Event *event)
{
    const Core *core = event->warp->scheduler->core;
    const OperandPath *path = event->warp->scheduler->stages->path;
    const SimtlabInstruction *writer = &event->instruction->timing;
    EACH (read, path->late_reads) {
        SimtlabPart shared = {read->part.warp, read->part.lanes & event->lanes};
        if (read->until <= core->now || shared.warp != event->warp->number || !shared.lanes)
            continue;
        for (unsigned i = 0; i < writer->write_count; i++) {
            unsigned reg = writer->writes[i];
            if (reg < SIMTLAB_PREDICATES || !reads_register(read->instruction, reg))
                continue;
            simtlab_count(core->counts, &overtakes, 1);
            if (path->orders_writes)
                simtlab_violation(path->orders_writes, shared, writer, reg,
                                  "let a write overtake an earlier instruction's read");
        }
    }
}

void operands_sent(const MemoryOp *op)
{
    for (; op; op = op->joined)
        commit(op->write_back.warp, op->write_back.lanes, &op->write_back.instruction->timing);
}

void operands_admit(Scheduler *scheduler, SimtlabSlots admitted)
{
    OperandPath *path = scheduler->stages->path;
    if (!path->hears_suspensions)
        return;
    SimtlabSlots active = admitted & simtlab_busy_groups(&scheduler->public);
    EACH_BIT (warp, path->active_warps) {
        if (scheduler->warps[warp].groups & active)
            continue;
        path->active_warps &= ~simtlab_bit(warp);
        EACH_STAGE_WITH (suspend, scheduler)
            stage->hooks->suspend(stage->state, warp, scheduler->warps[warp].warp->live);
    }
}
