// Joins a multiplication to the addition that uses it. PTX allows that for floating point only
// where neither names a rounding mode. What is joined depends on no setting, so no result does.
#include "compile/flow.h"
#include "compile/passes.h"

static bool subtracts(const Instruction *sum)
{
    return sum->op == OP_FSUB || sum->op == OP_HSUB;
}

static bool contracts(const Instruction *product, const Instruction *sum, unsigned uses)
{
    bool adds = sum->op == OP_FADD || sum->op == OP_HADD || subtracts(sum);
    return adds && (product->op == OP_FMUL || product->op == OP_HMUL) && uses == 1 &&
           product->type == sum->type && !(product->flags & ~ONLY(FLAG_FTZ)) &&
           (sum->flags & ~ONLY(FLAG_SAT)) == product->flags;
}

// Only floating-point instructions count, since how many others are left depends on the settings.
static bool are_near(const Instruction *product, const Instruction *sum)
{
    unsigned distance = 0;
    for (const Instruction *each = product; each < sum && distance <= FURTHEST_JOIN; each++)
        distance += class_of(each) == CLASS_FLOAT;
    return distance <= FURTHEST_JOIN;
}

// Indexing an array costs one instruction, even where several arrays share the product.
static bool indexes(const Instruction *product, const Instruction *sum)
{
    return sum->op == OP_ADD && product->op == OP_MUL_WIDE && TYPE_BITS[sum->type] == 64;
}

static bool fuse(const Usage *usage, Instruction *sum, unsigned side)
{
    if (sum->sources[side].kind != OPERAND_REGISTER)
        return false;
    const Usage *term = &usage[sum->sources[side].index];
    const Instruction *product = term->only_writer;
    if (!product)
        return false;
    bool joins = contracts(product, sum, term->uses)
                     ? are_near(product, sum) && sources_last_however_far(product, sum)
                     : indexes(product, sum) && sources_last(product, sum);
    if (!joins)
        return false;

    sum->sources[2] = sum->sources[1 - side];
    sum->sources[0] = product->sources[0];
    sum->sources[1] = product->sources[1];
    sum->source_count = 3;
    if (subtracts(sum))
        sum->sources[side == 0 ? 2 : 0].negated = true;
    sum->op = product->op == OP_FMUL ? OP_FMA : product->op == OP_HMUL ? OP_HFMA : OP_MAD_WIDE;
    sum->type = product->type;
    return true;
}

void fuse_multiplies(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    const Usage *usage = find_usage(flow);
    EACH (instruction, unit->function.code)
        if (instruction->source_count == 2 && !fuse(usage, instruction, 0))
            fuse(usage, instruction, 1);
    flow_destroy(flow);
}
