// Which unit each instruction goes to, and for how many passes.
#include "compile/passes.h"

static bool is_real(Type type)
{
    return is_float(type) || is_small_float(type);
}

static SimtlabUnit usual_unit(const Instruction *instruction)
{
    switch (class_of(instruction)) {
    case CLASS_FLOAT:
        return instruction->type == TYPE_F64 ? SIMTLAB_UNIT_DOUBLE : SIMTLAB_UNIT_FLOAT;
    case CLASS_SFU:
        return SIMTLAB_UNIT_SFU;
    case CLASS_CONVERT:
        return is_real(instruction->type) || is_real(instruction->source_type) ? SIMTLAB_UNIT_SFU
                                                                               : SIMTLAB_UNIT_INT;
    case CLASS_LOAD:
    case CLASS_STORE:
    case CLASS_ATOMIC:
    case CLASS_SHUFFLE:
    case CLASS_MATRIX_MOVE:
    case CLASS_ASYNC:
        return SIMTLAB_UNIT_MEMORY;
    case CLASS_MATRIX:
        return SIMTLAB_UNIT_TENSOR;
    case CLASS_TEXTURE:
        return SIMTLAB_UNIT_TEXTURE;
    case CLASS_TRANSACTION:
        return instruction->op == OP_TX_WATCH ? SIMTLAB_UNIT_INT : SIMTLAB_UNIT_CONTROL;
    case CLASS_WORKLIST:
    case CLASS_ASYNC_WAIT:
    case CLASS_SERVICE:
    case CLASS_SLEEP:
    case CLASS_FENCE:
    case CLASS_BARRIER:
    case CLASS_CONTROL:
        return SIMTLAB_UNIT_CONTROL;
    default:
        return SIMTLAB_UNIT_INT;
    }
}

bool shifts_and_adds(const Instruction *instruction)
{
    const Operand *factor = &instruction->sources[1];
    return instruction->op == OP_MAD_LO && TYPE_BITS[instruction->type] == 32 &&
           factor->kind == OPERAND_IMMEDIATE && count_bits(factor->value) == 1;
}

static bool multiplies(const Target *target, const Instruction *instruction)
{
    return class_of(instruction) == CLASS_MULTIPLY &&
           !(target->optimises && shifts_and_adds(instruction));
}

static bool compares_floats(const Instruction *instruction)
{
    Opcode op = instruction->op;
    return instruction->type == TYPE_F32 &&
           (op == OP_FSETP || op == OP_FMIN || op == OP_FMAX || op == OP_TESTP);
}

static SimtlabUnit unit_of(const Target *target, const Instruction *instruction)
{
    if (instruction->placement)
        return (SimtlabUnit)(instruction->placement - 1);
    if (target->multiplies_on_float && multiplies(target, instruction))
        return SIMTLAB_UNIT_FLOAT;
    return target->multiplies_on_float && compares_floats(instruction) ? SIMTLAB_UNIT_INT
                                                                       : usual_unit(instruction);
}

// Integer units are 32 bits wide: a 64-bit sum is two passes, and a product three.
static unsigned steps_of(const Target *target, const Instruction *instruction)
{
    unsigned steps = OPCODES[instruction->op].steps;
    if (instruction->is_step)
        return 1;
    if (class_of(instruction) == CLASS_SFU && is_half(instruction->type))
        return steps * TYPE_BITS[instruction->type] / 16; // a pair's elements go one at a time
    if (class_of(instruction) == CLASS_FLOAT && is_half(instruction->type))
        return steps * target->half_passes;
    if (TYPE_BITS[instruction->type] < 64)
        return steps;
    // Widening only has the upper half to make.
    if (target->optimises && instruction->op == OP_CVT)
        return steps;
    return class_of(instruction) == CLASS_MULTIPLY       ? 3 * steps
           : usual_unit(instruction) == SIMTLAB_UNIT_INT ? 2 * steps
                                                         : steps;
}

static unsigned delay_of(const Target *target, const Instruction *instruction)
{
    if (instruction->op == OP_SPECIAL)
        return instruction->sources[0].value < SPECIAL_CLOCK ? target->special_delay : 0;
    return class_of(instruction) == CLASS_FLOAT && is_half(instruction->type) ? target->half_delay
                                                                              : 0;
}

static uint8_t kind_of(const Instruction *instruction)
{
    OpClass class = class_of(instruction);
    Opcode op = instruction->op;
    Space space = instruction->space;
    if (accesses_memory(instruction) &&
        (space == SPACE_GLOBAL || space == SPACE_LOCAL || space == SPACE_GENERIC))
        return class == CLASS_LOAD    ? SIMTLAB_LOADS
               : class == CLASS_STORE ? SIMTLAB_STORES
                                      : SIMTLAB_ATOMICS;
    if (op == OP_SETP || op == OP_FSETP || op == OP_HSETP || op == OP_SET)
        return SIMTLAB_COMPARISONS;
    return is_branch(instruction) ? SIMTLAB_JUMPS : SIMTLAB_OTHERS;
}

void classify(const Target *target, Instruction *instruction)
{
    OpClass class = class_of(instruction);
    if (class == CLASS_CUSTOM) {
        SimtlabInstructionCost cost = instruction->custom->cost(target->config);
        instruction->timing = (SimtlabInstruction){.unit = (uint8_t)cost.unit,
                                                   .steps = (uint8_t)cost.passes,
                                                   .kind = SIMTLAB_OTHERS,
                                                   .delay = (uint8_t)cost.delay};
        return;
    }
    SimtlabUnit unit = unit_of(target, instruction);
    // On a float unit, any integer work goes through the multiplier.
    bool borrows_multiplier = unit == SIMTLAB_UNIT_FLOAT && !instruction->is_step &&
                              usual_unit(instruction) == SIMTLAB_UNIT_INT;
    instruction->timing = (SimtlabInstruction){
        .unit = (uint8_t)unit,
        .steps = (uint8_t)steps_of(target, instruction),
        .multiplies =
            borrows_multiplier || (multiplies(target, instruction) && unit != SIMTLAB_UNIT_UNIFORM),
        .leaves_core = (accesses_memory(instruction) && instruction->space != SPACE_SHARED) ||
                       class == CLASS_TEXTURE,
        .fence = class == CLASS_FENCE || class == CLASS_SERVICE || instruction->op == OP_TX_COMMIT,
        .kind = kind_of(instruction),
        .delay = (uint8_t)delay_of(target, instruction),
    };
    instruction->has_own_timing = instruction->timing.fence || class > CLASS_CONTROL;
}
