// Gives a function one way to return, and removes needless jumps, labels and unreachable code.
#include "compile/flow.h"
#include "compile/passes.h"

// A guarded call becomes a jump round a plain one, since no predicate survives the call.
static void append_call(Unit *unit, Code *code, Instruction call)
{
    Instruction skip = make_jump(complement(call.guard), new_label(unit));
    call.guard = (Operand){0};
    append(unit, code, &call, skip);
    append(unit, code, &call, call);
    append(unit, code, &call, make_label(skip.target));
}

// A warp's last PTX instruction is counted when it finishes, however many exits its lanes took.
static void unify_returns(Unit *unit)
{
    Function *function = &unit->function;
    Instruction last = {.op = OP_LABEL, .target = new_label(unit), .ptx_file = ""};
    Instruction origin = last;
    Code code = new_code(unit);
    EACH (instruction, function->code) {
        origin = *instruction;
        copy_lists(unit->arena, &origin);
        if (origin.op == OP_RET) {
            origin.op = function->is_kernel ? OP_EXIT : OP_BRA;
            origin.target = last.target;
        }
        if (origin.op == OP_EXIT && !is_guarded(&origin))
            origin.ptx_count = 0;
        if (origin.op == OP_CALL && is_guarded(&origin))
            append_call(unit, &code, origin);
        else
            PUSH(unit->arena, code, origin);
    }
    append(unit, &code, &origin, last);
    append(unit, &code, &origin, (Instruction){.op = function->is_kernel ? OP_EXIT : OP_RET});
    function->code = code;
}

// Lanes that would jump to an exit leave at once, and nobody waits to reconverge with them.
static void shorten_jumps(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    Instruction *code = unit->function.code.items;
    EACH (jump, unit->function.code) {
        if (jump->op != OP_BRA)
            continue;
        const Instruction *landing = &code[position_of_label(flow, jump->target)];
        bool is_next = landing == jump + 1;
        while (landing->op == OP_LABEL)
            landing++;
        if (is_next)
            erase(jump);
        else if ((landing->op == OP_EXIT || landing->op == OP_TRAP) && !is_guarded(landing))
            jump->op = landing->op;
        if (jump->op == OP_TRAP) {
            jump->location = landing->location;
            jump->ptx_line = landing->ptx_line;
        }
    }
    flow_destroy(flow);
}

static bool *find_reachable(const Flow *flow)
{
    bool *reachable = NEW_ARRAY(flow->arena, bool, flow->blocks.count);
    unsigned *pending = NEW_ARRAY(flow->arena, unsigned, flow->blocks.count);
    reachable[0] = true;
    for (unsigned waiting = 1; waiting > 0;) {
        const BasicBlock *block = &flow->blocks.items[pending[--waiting]];
        for (unsigned s = 0; s < block->successor_count; s++) {
            if (!reachable[block->successors[s]])
                pending[waiting++] = block->successors[s];
            reachable[block->successors[s]] = true;
        }
    }
    return reachable;
}

void remove_unused_labels(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    Instruction *code = unit->function.code.items;
    bool *reachable = find_reachable(flow);
    bool *targeted = NEW_ARRAY(flow->arena, bool, unit->function.label_count);
    for (unsigned b = 0; b < flow->blocks.count; b++) {
        const BasicBlock *block = &flow->blocks.items[b];
        for (unsigned i = block->first; !reachable[b] && i < block->end; i++) {
            erase(&code[i]);
            code[i].ptx_count = 0;
        }
        JumpTable targets = branch_targets(&code[block->end - 1]);
        EACH (target, targets)
            targeted[*target] = true;
    }
    EACH (instruction, unit->function.code)
        if (instruction->op == OP_LABEL && !targeted[instruction->target])
            erase(instruction);
    flow_destroy(flow);
    sweep(unit);
}

void simplify_jumps(Unit *unit)
{
    unify_returns(unit);
    shorten_jumps(unit);
    remove_unused_labels(unit);
}
