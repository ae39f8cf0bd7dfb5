// Division, roots and transcendentals are sequences on hardware: a first guess from the
// special-function unit, with scaling or Newton's iterations round it. The steps made here have
// such a sequence's units and dependences, but only copy a value. The instruction itself comes last
// and computes the result from the original operands, so the result is the same with no sequence.
#include <string.h>

#include "compile/passes.h"

enum { MOST_STEPS = 26 };

// Each word of a recipe is a step: a letter for its unit, then what it reads. Those are the
// operands x and y, and earlier steps, lettered from a. The units are:
//   I integer   M multiplier   F float   D double   S special-function
// J is a jump over the slow path, which reworks what it reads. Hardware takes that for operands at
// either end of the range, and here a lane does if x is zero.
typedef struct {
    Opcode op;
    Type type;
    enum { ALWAYS, WITH_SUBNORMALS, BY_CONSTANT } when;
    const char *name, *steps;
} Recipe;

#define UNSIGNED_DIVISION "Sy Sa Ib Sc Id Mey Mdf Mgx Ih Miyx Ijy Ijk Ihk Ily Imn"
#define SIGNED_DIVISION "Iy Sa Sb Ic Sd Ie Mfa Meg Ix Mhi Ij Mkai Ila Ilm Ijm Ixy Ina Ioq Irp"
#define SCALED "Ix Fxa Sb Fc"

static const Recipe RECIPES[] = {
    {OP_DIV, TYPE_U32, BY_CONSTANT, "multiply.step", "Mx Ia"},
    {OP_REM, TYPE_U32, BY_CONSTANT, "multiply.step", "Mx Ia Mb"},
    {OP_DIV, TYPE_S32, BY_CONSTANT, "multiply.step", "Mx Ia Ib"},
    {OP_REM, TYPE_S32, BY_CONSTANT, "multiply.step", "Mx Ia Iab Mc"},
    {OP_DIV, TYPE_U32, ALWAYS, "div.step.int", UNSIGNED_DIVISION " Iy Iop"},
    {OP_REM, TYPE_U32, ALWAYS, "rem.step.int", UNSIGNED_DIVISION " Io"},
    {OP_DIV, TYPE_S32, ALWAYS, "div.step.int", SIGNED_DIVISION " Iy Ist"},
    {OP_REM, TYPE_S32, ALWAYS, "rem.step.int", SIGNED_DIVISION " Is"},
    {OP_FDIV, TYPE_F32, ALWAYS, "div.step", "Sy Sxy Fay Fac Fdx Feyx Jf Ff"},
    {OP_FRCP, TYPE_F32, ALWAYS, "rcp.step", "Ix Ia Jb Sb Fdx Fe Ff"},
    {OP_FSQRT, TYPE_F32, ALWAYS, "sqrt.step", "Sx Ix Ja Fax Fa Fdx Fef"},
    {OP_FDIV, TYPE_F64, ALWAYS, "div.step", "Sy Ia Dby Dc Dbd Dex Dfyx Ix Jg Dg"},
    {OP_FRCP, TYPE_F64, ALWAYS, "rcp.step", "Sx Ix Dax Dc Dad Dex Jf Df"},
    {OP_FSQRT, TYPE_F64, ALWAYS, "sqrt.step", "Sx Ix Da Dcx Dd Dad Daef Dgx Ig Dhx Jj Dij"},
    {OP_DIV_FULL, TYPE_F32, ALWAYS, "approx.step", "Iy Fya Fxa Sb Fcd"},
    {OP_DIV_APPROX, TYPE_F32, WITH_SUBNORMALS, "approx.step", "Iy Fya Fxa Sb Fcd"},
    {OP_DIV_APPROX, TYPE_F32, ALWAYS, "approx.step", "Sy Fa"},
    {OP_RCP_APPROX, TYPE_F32, WITH_SUBNORMALS, "approx.step", SCALED},
    {OP_SQRT_APPROX, TYPE_F32, WITH_SUBNORMALS, "approx.step", SCALED},
    {OP_RSQRT, TYPE_F32, WITH_SUBNORMALS, "approx.step", SCALED},
    {OP_LG2, TYPE_F32, WITH_SUBNORMALS, "approx.step", SCALED},
    {OP_EX2, TYPE_F32, WITH_SUBNORMALS, "approx.step", SCALED},
    {OP_SIN, TYPE_F32, ALWAYS, "approx.step", "Fx Sa"},
    {OP_COS, TYPE_F32, ALWAYS, "approx.step", "Fx Sa"},
};

static const Recipe *recipe_for(const Instruction *instruction)
{
    for (const Recipe *recipe = RECIPES; recipe < RECIPES + COUNT_OF(RECIPES); recipe++)
        if (recipe->op == instruction->op && recipe->type == instruction->type &&
            (recipe->when != WITH_SUBNORMALS || !has_flag(instruction, FLAG_FTZ)) &&
            (recipe->when != BY_CONSTANT || instruction->sources[1].kind == OPERAND_IMMEDIATE))
            return recipe;
    return NULL;
}

unsigned expanded_length(const Instruction *instruction)
{
    const Recipe *recipe = recipe_for(instruction);
    if (recipe && strchr(recipe->steps, 'J'))
        return UINT32_MAX;
    unsigned length = 1;
    for (const char *letter = recipe ? recipe->steps : ""; *letter; letter++)
        length += *letter == ' ';
    return length;
}

static void place_step(const Unit *unit, Instruction *step, char letter)
{
    SimtlabUnit chosen = letter == 'S'   ? SIMTLAB_UNIT_SFU
                         : letter == 'D' ? SIMTLAB_UNIT_DOUBLE
                         : letter == 'F' || (letter == 'M' && unit->target->multiplies_on_float)
                             ? SIMTLAB_UNIT_FLOAT
                             : SIMTLAB_UNIT_INT;
    step->placement = placement_on(chosen);
    step->is_step = true;
}

static void append_jump(Unit *unit, Code *code, const Instruction *origin, Operand reworked)
{
    Instruction check = MAKE(OP_FSETP, origin->type, new_predicate(unit), origin->sources[0],
                             immediate(0, origin->type == TYPE_F64));
    check.mode = MODE_NEU;
    place_step(unit, &check, 'I');
    unsigned label = new_label(unit);
    append(unit, code, origin, check);
    append(unit, code, origin, make_jump(check.results[0], label));
    append(unit, code, origin, MAKE(OP_SLOW_PATH, bits_of(reworked), reworked, reworked));
    append(unit, code, origin, make_label(label));
}

static void expand(Unit *unit, Code *code, Instruction instruction, const Recipe *recipe)
{
    Operand values[MOST_STEPS] = {['x' - 'a'] = instruction.sources[0], instruction.sources[1]};
    const char *word = recipe->steps;
    for (unsigned number = 0; strchr(word, ' '); number++, word = strchr(word, ' ') + 1) {
        Instruction step = {.op = OP_STEP, .result_count = 1, .spelling = recipe->name};
        for (const char *read = word + 1; *read != ' '; read++)
            step.sources[step.source_count++] = values[*read - 'a'];
        if (*word == 'J') {
            append_jump(unit, code, &instruction, step.sources[0]);
            continue;
        }
        Operand model = {.wide = step.sources[0].wide && *word != 'I'};
        values[number] = step.results[0] = new_like(unit, model);
        step.type = bits_of(model);
        place_step(unit, &step, *word);
        append(unit, code, &instruction, step);
    }
    for (const char *read = word + 1; *read; read++)
        PUSH(unit->arena, instruction.more_sources, values[*read - 'a']);
    place_step(unit, &instruction, *word);
    PUSH(unit->arena, *code, instruction);
}

void expand_sequences(Unit *unit)
{
    Code code = new_code(unit);
    EACH (instruction, unit->function.code) {
        const Recipe *recipe = recipe_for(instruction);
        if (recipe)
            expand(unit, &code, *instruction, recipe);
        else
            PUSH(unit->arena, code, *instruction);
    }
    unit->function.code = code;
}
