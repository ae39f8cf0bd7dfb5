// Where float units multiply integers, simple integer work goes to whichever kind has less to do.
#include "compile/passes.h"

// Each of these is a multiply-add with a constant factor.
static bool suits_multiplier(const Instruction *instruction)
{
    Opcode op = instruction->op;
    bool shifts = op == OP_SHL && instruction->sources[1].kind == OPERAND_IMMEDIATE;
    return !instruction->placement && instruction->type != TYPE_PRED &&
           TYPE_BITS[instruction->type] <= 32 &&
           (op == OP_MOV || op == OP_ADD || op == OP_SUB || op == OP_NEG || op == OP_ADDC ||
            shifts || shifts_and_adds(instruction));
}

static void balance_block(const Target *target, Instruction *first, const Instruction *end)
{
    unsigned busy[SIMTLAB_UNITS] = {0};
    for (Instruction *each = first; each < end; each++) {
        classify(target, each);
        if (!suits_multiplier(each))
            busy[each->timing.unit] += busy_cycles(target, &each->timing);
    }
    for (Instruction *each = first; each < end; each++) {
        if (!suits_multiplier(each))
            continue;
        if (busy[SIMTLAB_UNIT_FLOAT] < busy[SIMTLAB_UNIT_INT])
            each->placement = placement_on(SIMTLAB_UNIT_FLOAT);
        classify(target, each);
        busy[each->timing.unit] += busy_cycles(target, &each->timing);
    }
}

void balance_units(Unit *unit)
{
    if (!unit->target->multiplies_on_float)
        return;
    Instruction *first = unit->function.code.items;
    EACH (instruction, unit->function.code)
        if (class_of(instruction) == CLASS_CONTROL) {
            balance_block(unit->target, first, instruction);
            first = instruction + 1;
        }
}
