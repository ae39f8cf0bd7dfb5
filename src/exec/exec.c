#include "exec/exec.h"

#include "exec/compute.h"
#include "exec/gcn/gcn.h"
#include "exec/inspector.h"
#include "exec/transactions.h"
#include "exec/watch.h"
#include "exec/worklist.h"

// Declared here since replay/ is linked only into the command, and every program reads the
// settings.
SIMTLAB_SWITCH(steers, "replay.steer", "false",
               "Let even the divergence models of real GPUs reorder a trace's lanes, as others do");

static const Entry *entry_at(const Program *program, uint64_t address)
{
    EACH (entry, program->entries)
        if (function_address(entry->function) == address && !entry->function->is_kernel)
            return entry;
    return NULL;
}

// Where a lane goes from a jump that it takes, or SIMTLAB_NO_PC if that is nowhere.
static uint32_t destination(const Warp *warp, const Instruction *jump, unsigned lane)
{
    if (jump->source_count == 0)
        return jump->target;
    const Program *program = warp->grid->launch.program;
    uint64_t value = source_value(warp, &jump->sources[0], lane);
    if (jump->op == OP_BRX) // past the table, check_entries lets only a transaction go on
        return jump->table->items[value < jump->table->count ? value : 0];
    if (jump->op == OP_RET)
        return value < program->code.count ? (uint32_t)value : SIMTLAB_NO_PC;
    const Entry *entry = entry_at(program, value);
    return entry ? entry->pc : SIMTLAB_NO_PC;
}

static bool check_entries(Warp *warp, const Instruction *jump, SimtlabLanes lanes)
{
    EACH_BIT (lane, lanes) {
        uint64_t entry = source_value(warp, &jump->sources[0], lane);
        if (entry < jump->table->count ||
            transaction_excuses(
                warp, lane,
                (Misstep){jump, entry, ERROR_BAD_CALL, "a jump past its table, to the entry"}))
            continue;
        thread_fault(warp, lane, jump, ERROR_BAD_CALL, "a jump to entry %llu of a table of %u",
                     (unsigned long long)entry, jump->table->count);
        return false;
    }
    return true;
}

static bool check_destinations(Warp *warp, const Instruction *jump, SimtlabLanes lanes)
{
    if (jump->op == OP_BRX)
        return check_entries(warp, jump, lanes);
    EACH_BIT (lane, lanes) {
        if (destination(warp, jump, lane) != SIMTLAB_NO_PC)
            continue;
        uint64_t value = source_value(warp, &jump->sources[0], lane);
        const Entry *entry = entry_at(warp->grid->launch.program, value);
        if (entry)
            thread_fault(warp, lane, jump, ERROR_REFUSED, "a function called by pointer needs\n%s",
                         entry->unsupported);
        else
            thread_fault(warp, lane, jump, ERROR_BAD_CALL, "%s 0x%llx, where there is no code",
                         jump->op == OP_RET ? "an overwritten stack returns to" : "a call to",
                         (unsigned long long)value);
        return false;
    }
    return true;
}

// Whoever was waiting for these lanes waits no longer.
static void exit_lanes(Warp *warp, Outcome *outcome)
{
    warp->live &= ~outcome->active;
    disturb(warp->watch);
    recall_lanes_aside(warp, outcome);
    if (warp->parked)
        collective_retry(warp, outcome);
    if (!warp->live) {
        outcome->finished = true;
        warp->block->live_warps--;
        barrier_retry(warp->block, outcome);
    }
}

static void control(Warp *warp, const Instruction *instruction, Outcome *outcome)
{
    if (instruction->op == OP_EXIT) {
        outcome->faulted =
            warp->worker.has_joined && !worklist_lets_go(warp, instruction, outcome->active);
        if (!outcome->faulted)
            exit_lanes(warp, outcome);
    } else if (instruction->op == OP_TRAP || instruction->op == OP_BRKPT) {
        thread_fault(warp, simtlab_first(outcome->active), instruction, ERROR_TRAP, "%s",
                     instruction->op == OP_TRAP ? "trap" : "breakpoint, with no debugger");
        outcome->faulted = true;
    } else if (instruction->source_count) {
        outcome->faulted = instruction->gcn
                               ? !gcn_aim_jump(warp, instruction)
                               : !check_destinations(warp, instruction, outcome->active);
    }
}

// False after a fault.
static bool run_extension(Warp *warp, const Instruction *instruction, Outcome *outcome)
{
    SimtlabLanes lanes = outcome->active;
    bool is_worklist = class_of(instruction) == CLASS_WORKLIST;
    // A warp that waits would hold up others in its group; and lanes that are turned away rely on
    // meeting the rest where their paths join.
    const SimtlabDivergenceHooks *model = warp->steering.hooks;
    const char *problem = model->released || model->scatters
                              ? "under a divergence.model that regroups threads"
                          : warp->grid->inspector ? "under --check or sim.strides"
                                                  : NULL;
    if (problem) {
        thread_fault(warp, simtlab_first(lanes), instruction, ERROR_REFUSED, "%s cannot run %s",
                     is_worklist ? "worklists" : "transactions", problem);
        return false;
    }
    return is_worklist ? worklist_execute(warp, instruction, outcome)
                       : transaction_execute(warp, instruction, lanes);
}

static void run_family(Warp *warp, const Instruction *instruction, Access *access, Outcome *outcome)
{
    OpClass class = class_of(instruction);
    if (access)
        access_empty(access, warp, instruction);
    if (!outcome->active)
        return;
    if (class == CLASS_TEXTURE)
        texture_execute(warp, instruction, outcome);
    else if (class == CLASS_ASYNC || class == CLASS_ASYNC_WAIT)
        async_execute(warp, instruction, access, outcome);
    else if (class >= CLASS_TRANSACTION)
        outcome->faulted = !run_extension(warp, instruction, outcome);
    else if (class <= CLASS_MATRIX_MOVE && outcome->active == warp->live)
        matrix_execute(warp, instruction, access, outcome);
    else if (class <= CLASS_MATRIX_MOVE)
        collective_arrive(warp, instruction, outcome);
}

Outcome exec_instruction(Warp *warp, const Instruction *instruction, SimtlabLanes lanes,
                         Access *access)
{
    if (__builtin_expect(!!warp->source, 0))
        return warp->source->instruction(warp, instruction, lanes, access);
    Outcome outcome = {.active = lanes};
    if (is_guarded(instruction))
        outcome.active &= source_predicate(warp, &instruction->guard);
    if (warp->watch->number)
        watch_note_running(warp, instruction->timing.pc);

    OpClass class = class_of(instruction);
    if (class <= CLASS_SPECIAL) {
        if (outcome.active || instruction->gcn)
            compute(warp, instruction, outcome.active);
        if (instruction->gcn)
            outcome.faulted = warp->faulted;
        return outcome;
    }
    if (instruction->gcn && accesses_memory(instruction)) {
        outcome.faulted = !gcn_begin_access(warp, instruction, outcome.active, access);
        return outcome;
    }
    INSPECT(warp->grid, issuing, warp, instruction, lanes, outcome.active);
    if (accesses_memory(instruction))
        outcome.faulted = !access_begin(warp, instruction, outcome.active, access);
    else if (class > CLASS_CONTROL)
        run_family(warp, instruction, access, &outcome);
    else if (!outcome.active || class == CLASS_FENCE)
        return outcome;
    else if (class == CLASS_CONTROL)
        control(warp, instruction, &outcome);
    else
        collective_arrive(warp, instruction, &outcome);
    return outcome;
}

static void add_target(SimtlabStep *step, uint32_t pc, SimtlabLanes lanes)
{
    for (unsigned i = 0; i < step->target_count; i++)
        if (step->targets[i].pc == pc) {
            step->targets[i].lanes |= lanes;
            return;
        }
    if (lanes)
        step->targets[step->target_count++] = (SimtlabTarget){pc, lanes};
}

unsigned exec_steer(Warp *warp, unsigned slot, bool last, const Instruction *instruction,
                    SimtlabLanes lanes, const Outcome *outcome)
{
    if (__builtin_expect(!!warp->source, 0))
        return warp->source->steer(warp, slot, last, instruction, lanes, outcome);
    SimtlabLanes leaving = class_of(instruction) == CLASS_CONTROL ? outcome->active : 0;
    SimtlabStep step; // its targets are too many to clear each time
    step.slot = slot;
    step.warp = warp->steering.warp;
    step.last = last;
    step.pc = instruction->timing.pc;
    step.reconverge = instruction->reconverge;
    step.branches = may_diverge(instruction);
    step.calls = instruction->op == OP_CALL;
    step.returns = instruction->op == OP_RET;
    step.polls = instruction->timing.polls && leaving;
    step.exited = instruction->op == OP_EXIT ? leaving : 0;
    step.parked = outcome->parked;
    step.resumed = outcome->resumed;
    step.target_count = 0;

    add_target(&step, step.pc + 1, lanes & ~leaving);
    SimtlabLanes jumping = leaving & ~step.exited;
    if (instruction->source_count == 0)
        add_target(&step, instruction->target, jumping);
    else
        EACH_BIT (lane, jumping)
            add_target(&step, destination(warp, instruction, lane), simtlab_bit(lane));
    warp->leaders &= ~lanes;
    for (unsigned i = 0; i < step.target_count; i++)
        warp->leaders |= step.targets[i].lanes & -step.targets[i].lanes;
    warp->steering.hooks->advance(warp->steering.self, &step);

    if (warp->watch->number && jumping && is_branch(instruction) && instruction->target <= step.pc)
        watch_note_loop(warp, step.pc, jumping);
    return step.target_count;
}
