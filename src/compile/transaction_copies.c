// nvcc rotates a loop by copying its first instructions, so two begins can lead to the same code.
// A thread has to retry from the begin that it passed, so each is given a body of its own.
#include "compile/passes.h"
#include "compile/transaction_body.h"

static void rename_labels(Unit *unit, Instruction *instruction, const unsigned *names)
{
    if (instruction->op == OP_LABEL || instruction->op == OP_BRA)
        instruction->target = names[instruction->target];
    if (instruction->op != OP_BRX)
        return;
    JumpTable *table = NEW(unit->arena, JumpTable);
    EACH (label, *instruction->table)
        PUSH(unit->arena, *table, names[*label]);
    instruction->table = table;
}

// The copy follows the begin, and each of its commits jumps to just after the original.
static void copy_body(Unit *unit, const Body *body)
{
    const Code *old = &unit->function.code;
    unsigned *names = NEW_ARRAY(unit->arena, unsigned, unit->function.label_count);
    for (unsigned i = 0; i < old->count; i++)
        if (body->inside[i] && old->items[i].op == OP_LABEL)
            names[old->items[i].target] = new_label(unit);
    unsigned entry = new_label(unit);
    unsigned first_exit = unit->function.label_count;
    unit->function.label_count += body->commits.count;

    Code copy = new_code(unit);
    append(unit, &copy, &old->items[body->begin], make_jump((Operand){0}, entry));
    for (unsigned i = 0, exit = first_exit; i < old->count; i++) {
        if (!body->inside[i])
            continue;
        Instruction instruction = old->items[i];
        copy_lists(unit->arena, &instruction);
        rename_labels(unit, &instruction, names);
        if (i == body->begin + 1)
            append(unit, &copy, &instruction, make_label(entry));
        PUSH(unit->arena, copy, instruction);
        if (instruction.op == OP_TX_COMMIT)
            append(unit, &copy, &instruction, make_jump((Operand){0}, exit++));
    }

    Code code = new_code(unit);
    for (unsigned i = 0, exit = first_exit; i < old->count; i++) {
        PUSH(unit->arena, code, old->items[i]);
        for (unsigned c = 0; i == body->begin && c < copy.count; c++)
            PUSH(unit->arena, code, copy.items[c]);
        if (body->inside[i] && old->items[i].op == OP_TX_COMMIT)
            append(unit, &code, &old->items[i], make_label(exit++));
    }
    unit->function.code = code;
}

// False if no two bodies have an instruction in common.
static bool separate_one(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    unsigned count = unit->function.code.count;
    bool *is_taken = NEW_ARRAY(flow->arena, bool, count);
    bool shares = false;
    for (unsigned begin = 0; !shares && begin < count; begin++) {
        if (unit->function.code.items[begin].op != OP_TX_BEGIN)
            continue;
        Body body = find_body(flow, begin);
        for (unsigned i = 0; i < count; i++) {
            shares |= body.inside[i] && is_taken[i];
            is_taken[i] |= body.inside[i];
        }
        if (shares)
            copy_body(unit, &body);
    }
    flow_destroy(flow);
    return shares;
}

void separate_transactions(Unit *unit)
{
    while (has_transactions(&unit->function) && separate_one(unit))
        simplify_jumps(unit);
}
