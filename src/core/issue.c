// Issuing a group's instruction: it is executed, and handed to the unit that times it.
#include "core/preemption/eviction.h"
#include "core/seams/policies.h"
#include "exec/gcn/gcn.h"

// Values are computed at issue, so a dependency policy that is wrong would otherwise go unseen.
static void check_ready(Core *core, WarpSlot *warp, const Instruction *instruction,
                        SimtlabLanes lanes)
{
    const SimtlabInstruction *timing = &instruction->timing;
    SimtlabLanes early = 0;
    for (unsigned i = 0; i < timing->read_count; i++)
        early |= warp->unready[timing->reads[i]] & lanes;
    bool lands_in_order = timing->counter >> SIMTLAB_VMCNT & 1;
    for (unsigned i = 0; i < timing->write_count; i++) {
        early |= lands_in_order ? 0 : warp->unready[timing->writes[i]] & lanes;
        warp->unready[timing->writes[i]] |= lanes;
    }
    if (!early)
        return;
    // GCN's code does its own waiting, so there the mistake is the program's.
    bool is_gcn = warp->warp->grid->launch.program->gcn;
    thread_fault(warp->warp, simtlab_first(early), instruction,
                 is_gcn ? ERROR_BAD_INSTRUCTION : ERROR_MODEL,
                 "%s let an instruction use a register that is not ready",
                 is_gcn ? "a missing s_waitcnt" : "issue.dependencies");
    core->halted = true;
}

static void issue_with_own_timing(Core *core, Event result, const Outcome *outcome)
{
    OpClass class = class_of(result.instruction);
    if (class == CLASS_MATRIX)
        tensor_issue(core, result, outcome);
    else if (class == CLASS_TEXTURE)
        texture_issue(core, result, outcome);
    else if (class == CLASS_TRANSACTION)
        issue_transaction(core, result);
    else if (class == CLASS_WORKLIST)
        issue_worklist(core, result);
    else if (!outcome->active)
        return;
    else if (class == CLASS_FENCE)
        issue_fence(core, result.warp, result.instruction);
    else if (class == CLASS_ASYNC_WAIT)
        issue_async_wait(core, result.warp, result.instruction, outcome->active);
    else if (class == CLASS_SLEEP)
        issue_sleep(core, result.warp, result.instruction, outcome->active);
    else if (class == CLASS_SERVICE)
        issue_service(core, result.warp, result.instruction, outcome->active);
}

// What the parts of a group share as they issue.
typedef struct {
    uint64_t operands_ready;
    unsigned latency;
    unsigned stall; // until its warps may issue again
    bool follows;   // an earlier part
    MemoryOp *first_op;
} Issuing;

__attribute__((always_inline)) static inline Outcome
issue_part(Scheduler *scheduler, const Instruction *instruction, SimtlabPart part, Issuing *issuing)
{
    Core *core = scheduler->core;
    WarpSlot *warp = &scheduler->warps[part.warp];
    const SimtlabInstruction *timing = &instruction->timing;
    if (core->checks)
        check_ready(core, warp, instruction, part.lanes);
    if (core->policies)
        policies_before_issue(core, warp, instruction, part.lanes);

    unsigned ptx_count = ptx_instructions_in(warp->warp, instruction, part.lanes);
    Access *access = NULL;
    MemoryOp *op =
        timing->unit == SIMTLAB_UNIT_MEMORY ? lsu_new_op(core->lsu, instruction, &access) : NULL;
    Outcome outcome = exec_instruction(warp->warp, instruction, part.lanes, access);
    core->halted |= outcome.faulted;
    if (core->halted)
        return outcome;
    warp->home->kernel->ptx_instructions += ptx_count + outcome.finished;

    Event result = {.cycle = issuing->operands_ready + issuing->latency,
                    .warp = warp,
                    .instruction = instruction,
                    .lanes = part.lanes,
                    .active = outcome.active,
                    .op = op,
                    .follows = issuing->follows};
    if (timing->write_count)
        scheduler->dependencies->reserve(scheduler->dependency_state, part, timing);
    if (scheduler->dependencies->issued) {
        issuing->stall = scheduler->dependencies->issued(scheduler->dependency_state, part, timing);
        if (issuing->stall > 1)
            hold_warp(warp, core->now + issuing->stall, STALL_DEPENDENCY);
    }
    warp->home->in_flight += op || timing->write_count;
    scheduler->public.in_flight[part.warp] += op || timing->write_count;
    warp->memory_ops += op != NULL;
    if (op && issuing->first_op && !instruction->has_own_timing)
        lsu_join(issuing->first_op, op, &result);
    else if (op)
        lsu_accept(core->lsu, issuing->first_op = op, &result, issuing->operands_ready);
    else if (instruction->has_own_timing)
        issue_with_own_timing(core, result, &outcome);
    else if (timing->write_count)
        wheel_add(&core->wheel, result);
    if (core->tells_issues) {
        if (core->probe)
            probe_issued(core, result, issuing->operands_ready);
        if (core->policies)
            policies_after_issue(core, warp, instruction, part.lanes, &outcome);
        if (core->evictor)
            eviction_note_issue(core, result);
        if (core->transactions)
            transactions_note_issue(core, warp, instruction);
    }
    if (outcome.released)
        release_from_barrier(core, warp->warp->block);
    return outcome;
}

// The divergence model decides what each part does next.
static void steer(Group *group, const Instruction *instruction, const Outcome *outcomes,
                  unsigned count)
{
    Scheduler *scheduler = group->scheduler;
    Core *core = scheduler->core;
    SimtlabPart parts[SIMTLAB_MAX_LANES];
    for (unsigned i = 0; i < count; i++)
        parts[i] = group->parts[i];
    vacate_group(group);
    scheduler->falls_to = instruction + 1;
    scheduler->jump_ends = core->now + core->branch_latency;
    for (unsigned i = 0; i < count; i++) {
        WarpSlot *warp = &scheduler->warps[parts[i].warp];
        unsigned ways = exec_steer(warp->warp, group->slot, i + 1 == count, instruction,
                                   parts[i].lanes, &outcomes[i]);
        if (ways > 1)
            count_branch(warp, instruction, ways);
    }
    scheduler->jump_ends = 0;
    refresh_parts(scheduler, parts, count);
    for (unsigned i = 0; i < count; i++) {
        WarpSlot *warp = &scheduler->warps[parts[i].warp];
        if (outcomes[i].finished && warp->home->block)
            note_exit(core, warp);
    }
}

static void report_issue(const Group *group)
{
    const Scheduler *scheduler = group->scheduler;
    const Core *core = scheduler->core;
    const WarpSlot *first = &scheduler->warps[group->parts[0].warp];
    core->sink->issue(core->sink->self,
                      &(SimtlabIssue){core->now, core->number, scheduler->number, group->slot,
                                      &group->instruction->timing, group->parts, group->part_count,
                                      first->index, first->home->block->number, group->kernel,
                                      group});
}

__attribute__((always_inline)) static inline bool issue_parts(Group *group, unsigned count)
{
    Scheduler *scheduler = group->scheduler;
    Core *core = scheduler->core;
    const Instruction *instruction = group->instruction;
    if (instruction->gcn)
        group->threads = count_bits(gcn_exec_mask(scheduler->warps[group->parts[0].warp].warp));
    if (core->sink->issue)
        report_issue(group);
    profile_of(group->kernel, instruction)->issued++;
    group->kernel->warp_instructions++;
    core->load.work++;
    if (core->sink->profiles)
        profile_of(group->kernel, instruction)->lanes += group->threads;

    const SimtlabDivergenceHooks *model = scheduler->divergence;
    bool scalar = false;
    Issuing issuing = {0};
    issuing.operands_ready =
        scheduler->stages ? operands_read(group, &scalar) : operands_read_directly(group);
    issuing.latency = use_unit(group, scalar);
    count_lanes(core, group->threads);
    Outcome outcomes[SIMTLAB_MAX_LANES];
    bool steers = model->lock_step;
    for (unsigned i = 0; i < count; i++) {
        outcomes[i] = issue_part(scheduler, instruction, group->parts[i], &issuing);
        issuing.follows = true;
        steers |= needs_steering(instruction, &outcomes[i]);
    }
    if (core->halted)
        return false;

    group->kernel->thread_instructions += group->threads;
    group->instruction++;
    group->buffered--;
    if (steers) {
        steer(group, instruction, outcomes, count);
        return false;
    }
    if (!group->buffered)
        scheduler->hungry |= simtlab_bit(group->slot);
    fetch_registers(group);
    refresh_parts(scheduler, group->parts, count);
    if (model->issued)
        model->issued(scheduler->divergence_state, group->slot);
    return issuing.stall == 0;
}

bool issue_group(Group *group)
{
    return group->part_count == 1 ? issue_parts(group, 1) : issue_parts(group, group->part_count);
}
