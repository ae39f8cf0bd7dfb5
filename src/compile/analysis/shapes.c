#include "compile/analysis/shapes.h"

_Static_assert(MAX_SOURCES < (int)SIMTLAB_MOST_VALUES && MAX_RESULTS <= (int)SIMTLAB_MOST_VALUES,
               "marks hold every operand and a guard");

SimtlabShape shape_of_thread_index(const unsigned block[3], unsigned width, unsigned axis)
{
    unsigned inner = 1;
    unsigned outer = 1;
    for (unsigned other = 0; other < 3; other++) {
        inner *= other < axis ? block[other] : 1;
        outer *= other > axis ? block[other] : 1;
    }
    if (block[axis] == 1 || inner % width == 0)
        return SIMTLAB_UNIFORM;
    bool never_restarts = block[axis] % width == 0 || outer == 1;
    return inner == 1 && never_restarts ? SIMTLAB_AFFINE : SIMTLAB_VARYING;
}

static SimtlabShape shape_of_special(Special special, const uint8_t thread_index[3])
{
    if (special <= SPECIAL_TID_Z)
        return thread_index[special - SPECIAL_TID_X];
    if (special >= SPECIAL_LANEMASK_EQ && special <= SPECIAL_LANEMASK_GE)
        return SIMTLAB_VARYING;
    return special == SPECIAL_LANEID ? SIMTLAB_AFFINE : SIMTLAB_UNIFORM;
}

// At one local address each thread has a value of its own, and a generic address may be local.
static bool loads_one_value(const Program *program, const Instruction *load)
{
    bool may_be_local =
        load->space == SPACE_LOCAL ||
        (load->space == SPACE_GENERIC && (program->local_bytes || program->recursive));
    return !may_be_local && !is_strong(load);
}

static SimtlabShape least_shape(const Program *program, const Instruction *instruction,
                                const uint8_t thread_index[3])
{
    OpClass class = class_of(instruction);
    if (!instruction->result_count)
        return SIMTLAB_VARYING;
    if (instruction->op == OP_SPECIAL)
        return shape_of_special((Special)instruction->sources[0].value, thread_index);
    bool alike = class <= LAST_PURE_CLASS || instruction->op == OP_ACTIVEMASK ||
                 (class == CLASS_LOAD && loads_one_value(program, instruction));
    return alike ? SIMTLAB_UNIFORM : SIMTLAB_VARYING;
}

// A narrower type wraps before its register does.
static bool fills(const Operand *operand, Type type)
{
    return operand->kind == OPERAND_REGISTER && TYPE_BITS[type] == (operand->wide ? 64 : 32);
}

static bool is_whole_number(Type type)
{
    return type >= TYPE_B8 && type <= TYPE_S64;
}

static SimtlabRole role_by_opcode(const Instruction *instruction, unsigned source)
{
    switch (instruction->op) {
    case OP_MOV:
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
    case OP_NOT:
    case OP_SELP:
        return SIMTLAB_TERM;
    case OP_MUL_LO:
    case OP_MAD_LO:
    case OP_MUL_WIDE:
    case OP_MAD_WIDE:
        return source < 2 ? SIMTLAB_FACTOR : SIMTLAB_TERM;
    case OP_SHL:
        return source == 0 ? SIMTLAB_TERM : SIMTLAB_SPOILS;
    case OP_CVT:
        return is_whole_number(instruction->type) && is_whole_number(instruction->source_type) &&
                       !has_flag(instruction, FLAG_SAT)
                   ? SIMTLAB_TERM
                   : SIMTLAB_SPOILS;
    default:
        return SIMTLAB_SPOILS;
    }
}

static SimtlabMarked value_of(const Operand *operand)
{
    return (SimtlabMarked){.reg = (uint16_t)register_number(operand), .wide = operand->wide};
}

static SimtlabMarked source_of(const Instruction *instruction, unsigned number)
{
    const Operand *source = &instruction->sources[number];
    const Operand *result = &instruction->results[0];
    Type from = instruction->op == OP_CVT ? instruction->source_type : instruction->type;
    Type to = instruction->type;
    if (instruction->op == OP_MUL_WIDE || instruction->op == OP_MAD_WIDE) {
        to = TYPE_BITS[from] == 32 ? TYPE_B64 : TYPE_NONE;
        from = number == 2 ? to : from;
    }
    SimtlabMarked value = value_of(source);
    if (fills(source, from) && fills(result, to))
        value.role = role_by_opcode(instruction, number);
    if (value.role != SIMTLAB_SPOILS && result->wide && !source->wide)
        value.extension = is_signed(from) ? SIMTLAB_SIGN_EXTENDED : SIMTLAB_ZERO_EXTENDED;
    return value;
}

SimtlabShapes shape_rules(const Program *program, const Instruction *instruction,
                          const uint8_t thread_index[3])
{
    SimtlabShapes marks = {.least = least_shape(program, instruction, thread_index)};
    for (unsigned i = 0; i < instruction->source_count; i++)
        if (is_register(&instruction->sources[i]))
            marks.sources[marks.source_count++] = source_of(instruction, i);
    if (is_register(&instruction->guard)) {
        marks.sources[marks.source_count] = value_of(&instruction->guard);
        marks.sources[marks.source_count++].role = SIMTLAB_GUARD;
    }
    for (unsigned i = 0; class_of(instruction) <= CLASS_ATOMIC && i < instruction->result_count;
         i++)
        if (is_register(&instruction->results[i]))
            marks.results[marks.result_count++] = value_of(&instruction->results[i]);
    return marks;
}
