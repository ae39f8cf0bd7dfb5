// Splits 64-bit integer operations into an instruction for each half. The first reads every
// register that the second does, so a result may take the place of a source.
#include "compile/passes.h"

static bool has_halves_throughout(const Instruction *instruction, unsigned sources)
{
    for (unsigned i = 0; i < sources; i++)
        if (!has_halves(&instruction->sources[i]))
            return false;
    return TYPE_BITS[instruction->type] == 64 && instruction->results[0].wide &&
           !instruction->outgoing;
}

// The same operation on one half of its result, and of its first few sources.
static Instruction on_half(Instruction instruction, Half half, unsigned sources)
{
    instruction.type = instruction.op == OP_ADD || instruction.op == OP_SUB ? TYPE_U32 : TYPE_B32;
    instruction.results[0] = half_of(instruction.results[0], half);
    for (unsigned i = 0; i < sources; i++)
        instruction.sources[i] = half_of(instruction.sources[i], half);
    return instruction;
}

static void chain_carry(Unit *unit, Instruction *low, Instruction *high)
{
    bool adds = low->op == OP_ADD;
    low->op = adds ? OP_ADD_CC : OP_SUB_CC;
    high->op = adds ? OP_ADDC : OP_SUBC;
    low->results[low->result_count++] = high->sources[high->source_count++] = new_predicate(unit);
}

// The half that takes bits from the other goes first.
static void split_shift(const Instruction *shift, Instruction parts[2])
{
    bool left = shift->op == OP_SHL;
    parts[0] = on_half(*shift, left ? HIGH_HALF : LOW_HALF, 0);
    parts[0].op = left ? OP_SHF_L : OP_SHF_R;
    parts[0].mode = MODE_CLAMP;
    parts[0].sources[0] = half_of(shift->sources[0], LOW_HALF);
    parts[0].sources[1] = half_of(shift->sources[0], HIGH_HALF);
    parts[0].sources[parts[0].source_count++] = shift->sources[1];
    parts[1] = on_half(*shift, left ? LOW_HALF : HIGH_HALF, 1);
    parts[1].type = is_signed(shift->type) ? TYPE_S32 : TYPE_B32;
}

static bool split(Unit *unit, const Instruction *whole, Instruction parts[2])
{
    Opcode op = whole->op;
    bool shifts = (op == OP_SHL || op == OP_SHR) && whole->sources[1].kind == OPERAND_IMMEDIATE &&
                  whole->sources[1].value < 32;
    // A guarded carry would have to stay live from the function's start.
    bool sums = (op == OP_ADD || op == OP_SUB) && (!is_guarded(whole) || whole->writes_first);
    // A copy stays whole, so that allocation can remove it.
    bool is_unary = shifts || op == OP_NOT || (op == OP_MOV && !is_register(&whole->sources[0]));
    bool is_binary = sums || op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_SELP;
    unsigned sources = is_unary ? 1 : 2;
    if (!(is_unary || is_binary) || !has_halves_throughout(whole, sources))
        return false;
    parts[0] = on_half(*whole, LOW_HALF, sources);
    parts[1] = on_half(*whole, HIGH_HALF, sources);
    if (sums)
        chain_carry(unit, &parts[0], &parts[1]);
    if (shifts)
        split_shift(whole, parts);
    parts[1].completes = true;
    parts[1].ptx_count = parts[1].guarded_ptx_count = 0;
    return true;
}

void split_pairs(Unit *unit)
{
    if (!unit->target->splits_pairs)
        return;
    Code code = new_code(unit);
    EACH (instruction, unit->function.code) {
        Instruction parts[2] = {*instruction};
        bool was_split = split(unit, instruction, parts);
        PUSH(unit->arena, code, parts[0]);
        if (was_split)
            PUSH(unit->arena, code, parts[1]);
    }
    unit->function.code = code;
}
