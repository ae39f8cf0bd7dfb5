// Folds copies and constants into the instructions that use them, and offsets into addresses.
#include "compile/flow.h"
#include "compile/passes.h"

static const Instruction *writer_of(const Usage *usage, const Operand *operand)
{
    return is_register(operand) ? usage[operand->index].only_writer : NULL;
}

// Such a source has the same value wherever the result that it fed is used.
static bool is_settled(const Usage *usage, const Operand *source)
{
    return !is_register(source) || writer_of(usage, source);
}

static bool fold_copy(const Usage *usage, Operand *operand, bool needs_register)
{
    const Instruction *writer = writer_of(usage, operand);
    if (!writer || writer->op != OP_MOV || !is_settled(usage, &writer->sources[0]))
        return false;
    Operand source = writer->sources[0];
    if ((needs_register && !is_register(&source)) || (operand->half && !has_halves(&source)))
        return false;
    if (operand->half)
        source = half_of(source, operand->half);
    if (source.kind == OPERAND_IMMEDIATE && writer->type == TYPE_PRED)
        source.value ^= operand->negated;
    else
        source.negated ^= operand->negated;
    *operand = source;
    return true;
}

static bool adds_constant(const Instruction *instruction)
{
    return instruction->op == OP_ADD && TYPE_BITS[instruction->type] >= 32 &&
           instruction->sources[1].kind == OPERAND_IMMEDIATE;
}

static bool fold_offset(const Usage *usage, Instruction *access)
{
    const Instruction *writer = writer_of(usage, &access->sources[0]);
    if (!writer || access->sources[0].half || !adds_constant(writer) ||
        !is_settled(usage, &writer->sources[0]))
        return false;
    uint64_t addend = (uint64_t)sign_extend(writer->sources[1].value, TYPE_BITS[writer->type]);
    access->sources[0] = writer->sources[0];
    access->offset = (int64_t)((uint64_t)access->offset + addend);
    return true;
}

static void fold_sum(Instruction *add)
{
    if (!adds_constant(add) || add->sources[0].kind != OPERAND_IMMEDIATE)
        return;
    add->sources[0].value += add->sources[1].value;
    add->sources[0].value &= low_bits(TYPE_BITS[add->type]);
    add->op = OP_MOV;
    add->source_count = 1;
}

static void put_constant_last(Instruction *add)
{
    if (add->op != OP_ADD || add->sources[0].kind != OPERAND_IMMEDIATE || add->outgoing)
        return;
    Operand constant = add->sources[0];
    add->sources[0] = add->sources[1];
    add->sources[1] = constant;
}

void fold_operands(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    const Usage *usage = find_usage(flow);
    EACH (instruction, unit->function.code) {
        while (fold_copy(usage, &instruction->guard, true))
            continue;
        for (unsigned i = 0; i < instruction->source_count; i++)
            while (fold_copy(usage, &instruction->sources[i], false))
                continue;
        while (accesses_memory(instruction) && fold_offset(usage, instruction))
            continue;
        if (unit->optimises)
            put_constant_last(instruction);
        fold_sum(instruction);
    }
    flow_destroy(flow);
}
