// Joins pairs of operations for which hardware has one instruction. None changes a result.
#include "compile/flow.h"
#include "compile/passes.h"

// The instruction that made a source, if `user` could read that one's sources instead.
static const Instruction *maker_of(const Usage *usage, const Instruction *user, unsigned source)
{
    const Operand *operand = &user->sources[source];
    const Instruction *maker =
        is_register(operand) && !operand->half ? usage[operand->index].only_writer : NULL;
    if (!maker || maker->outgoing || maker->results[0].index != operand->index ||
        maker->results[0].kind != operand->kind)
        return NULL;
    return sources_last(maker, user) ? maker : NULL;
}

// The same, if it would then have no other use.
static const Instruction *sole_maker_of(const Usage *usage, const Instruction *user,
                                        unsigned source)
{
    const Instruction *maker = maker_of(usage, user, source);
    return maker && usage[user->sources[source].index].uses == 1 ? maker : NULL;
}

static bool become(Instruction *instruction, Instruction replacement)
{
    instruction->op = replacement.op;
    instruction->type = replacement.type;
    instruction->source_type = TYPE_NONE;
    instruction->source_count = replacement.source_count;
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        instruction->sources[i] = replacement.sources[i];
    return true;
}

#define BECOME(instruction, op, type, ...) \
    become(instruction, MAKE(op, type, (Operand){0}, __VA_ARGS__))

static bool is_below(const Operand *operand, uint64_t limit)
{
    return operand->kind == OPERAND_IMMEDIATE && operand->value < limit;
}

static bool converts_integers(const Instruction *cvt, unsigned to_bits, unsigned from_bits)
{
    return cvt && cvt->op == OP_CVT && !cvt->flags && !is_float(cvt->type) &&
           !is_float(cvt->source_type) && TYPE_BITS[cvt->type] == to_bits &&
           TYPE_BITS[cvt->source_type] == from_bits && cvt->results[0].wide == (to_bits == 64) &&
           cvt->sources[0].wide == (from_bits == 64);
}

// Scaling an index that was widened first.
static bool join_scaling(const Usage *usage, Instruction *scale)
{
    const Instruction *widening = maker_of(usage, scale, 0);
    bool shifts = scale->op == OP_SHL;
    if (TYPE_BITS[scale->type] != 64 || !converts_integers(widening, 64, 32) ||
        !is_below(&scale->sources[1], shifts ? 31 : INT32_MAX))
        return false;
    uint64_t factor = scale->sources[1].value;
    return BECOME(scale, OP_MUL_WIDE, widening->source_type, widening->sources[0],
                  immediate(shifts ? simtlab_bit((unsigned)factor) : factor, false));
}

static bool join_sum(const Unit *unit, const Usage *usage, Instruction *add, unsigned side)
{
    const Instruction *term = maker_of(usage, add, side);
    if (!term || add->outgoing)
        return false;
    bool is_sole = sole_maker_of(usage, add, side);
    Operand other = add->sources[!side];
    const Operand *parts = term->sources;
    unsigned bits = TYPE_BITS[add->type];
    if (term->op == OP_MUL_WIDE && bits == 64)
        return BECOME(add, OP_MAD_WIDE, term->type, parts[0], parts[1], other);
    if (TYPE_BITS[term->type] != bits || bits < 32)
        return false;
    if (term->op == OP_ADD && parts[1].kind == OPERAND_IMMEDIATE && other.kind == OPERAND_IMMEDIATE)
        return BECOME(add, OP_ADD, add->type, parts[0],
                      immediate((parts[1].value + other.value) & low_bits(bits), bits == 64));
    if (term->op == OP_NEG)
        return BECOME(add, OP_SUB, add->type, other, parts[0]);
    if (term->op == OP_MUL_LO && is_sole)
        return BECOME(add, OP_MAD_LO, add->type, parts[0], parts[1], other);
    // A constant is better left for an address to take.
    if (bits != 32 || other.kind == OPERAND_IMMEDIATE)
        return false;
    if (term->op == OP_SHL && is_below(&parts[1], 32))
        return BECOME(add, OP_MAD_LO, add->type, parts[0],
                      immediate(simtlab_bit((unsigned)parts[1].value), false), other);
    return term->op == OP_ADD && is_sole && unit->target->has_three_inputs &&
           BECOME(add, OP_ADD3, add->type, parts[0], parts[1], other);
}

static bool is_logic(const Instruction *instruction)
{
    return instruction->op == OP_AND || instruction->op == OP_OR || instruction->op == OP_XOR;
}

static unsigned apply_logic(Opcode op, unsigned a, unsigned b)
{
    return op == OP_AND ? a & b : op == OP_OR ? a | b : op == OP_XOR ? a ^ b : ~a & 0xff;
}

static bool join_logic(const Usage *usage, Instruction *outer, unsigned side)
{
    enum { A = 0xf0, B = 0xcc, C = 0xaa }; // the columns of lop3's truth table
    const Instruction *inner = sole_maker_of(usage, outer, side);
    if (!inner || inner->type != TYPE_B32 || !(is_logic(inner) || inner->op == OP_NOT))
        return false;
    Operand second = inner->op == OP_NOT ? immediate(0, false) : inner->sources[1];
    Operand third = outer->sources[!side];
    if (inner->op != OP_NOT && !is_register(&second) && !is_register(&third))
        return false;
    return BECOME(outer, OP_LOP3, TYPE_B32, inner->sources[0], second, third,
                  immediate(apply_logic(outer->op, apply_logic(inner->op, A, B), C), false));
}

// A comparison can take in another predicate.
static bool join_comparison(const Usage *usage, Instruction *logic, unsigned side)
{
    const Instruction *test = sole_maker_of(usage, logic, side);
    if (!test || (test->op != OP_SETP && test->op != OP_FSETP) || test->source_count != 2 ||
        logic->sources[side].negated || !is_register(&logic->sources[!side]))
        return false;
    logic->combine = logic->op == OP_AND ? MODE_AND : logic->op == OP_OR ? MODE_OR : MODE_XOR;
    logic->mode = test->mode;
    logic->flags = test->flags;
    return BECOME(logic, test->op, test->type, test->sources[0], test->sources[1],
                  logic->sources[!side]);
}

// Only in single precision, where a NaN keeps no sign.
static bool join_negation(const Usage *usage, Instruction *user, unsigned side)
{
    const Instruction *negation = maker_of(usage, user, side);
    if (!negation || negation->op != OP_FNEG || negation->flags || user->type != TYPE_F32)
        return false;
    Operand *sources = user->sources;
    if (user->op == OP_FADD)
        return BECOME(user, OP_FSUB, TYPE_F32, sources[!side], negation->sources[0]);
    if (sources[0].negated || sources[2].negated)
        return false;
    if (side == 1)
        sources[1] = sources[0];
    side = side == 2 ? 2 : 0;
    sources[side] = complement(negation->sources[0]);
    return true;
}

static bool combine_side(const Unit *unit, const Usage *usage, Instruction *instruction,
                         unsigned side)
{
    if (instruction->op == OP_ADD)
        return join_sum(unit, usage, instruction, side);
    if (is_logic(instruction) && instruction->type == TYPE_PRED)
        return join_comparison(usage, instruction, side);
    if (is_logic(instruction) && instruction->type == TYPE_B32)
        return unit->target->has_three_inputs && join_logic(usage, instruction, side);
    if (instruction->op == OP_FADD || instruction->op == OP_FMA)
        return join_negation(usage, instruction, side);
    return side == 0 && (instruction->op == OP_SHL || instruction->op == OP_MUL_LO) &&
           join_scaling(usage, instruction);
}

// These become copies, which their users then read through.
static void simplify(Instruction *instruction)
{
    Operand source = instruction->sources[0];
    if (!is_register(&source))
        return;
    if (converts_integers(instruction, 32, 64))
        BECOME(instruction, OP_MOV, TYPE_B32, half_of(source, LOW_HALF));
    else if (instruction->op == OP_NOT && instruction->type == TYPE_PRED)
        BECOME(instruction, OP_MOV, TYPE_PRED, complement(source));
}

// A joined instruction reads what its maker did, so uses can only be undercounted: a maker may then
// stay although it was joined, which costs an instruction and changes no value.
void combine_operations(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    const Usage *usage = find_usage(flow);
    EACH (instruction, unit->function.code) {
        simplify(instruction);
        for (unsigned side = 0; side < instruction->source_count; side++)
            if (combine_side(unit, usage, instruction, side))
                break;
    }
    flow_destroy(flow);
}
