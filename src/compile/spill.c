// Moves values out of the way: each use reloads one into a short-lived register.
#include "compile/passes.h"

typedef struct {
    Operand reg;     // a predicate's home
    uint64_t offset; // a register's home
} Home;

typedef struct {
    Unit *unit;
    const bool *chosen;
    Home *homes;
    Code code;
} Spiller;

// One spilled value, during one instruction.
typedef struct {
    unsigned original;
    Operand temporary;
    bool load, store;
} Visit;

typedef struct {
    Visit items[MAX_OPERANDS];
    unsigned count;
} Visits;

static Visit *redirect(Spiller *spiller, Visits *visits, Operand *operand)
{
    Function *function = &spiller->unit->function;
    Visit *visit = visits->items;
    while (visit < visits->items + visits->count && visit->original != operand->index)
        visit++;
    if (visit == visits->items + visits->count) {
        VirtualKind kind = function->registers.items[operand->index];
        visits->items[visits->count++] = (Visit){
            .original = operand->index,
            .temporary = new_register(spiller->unit->arena, function, kind),
        };
    }
    operand->index = visit->temporary.index;
    return visit;
}

static Instruction transfer(const Spiller *spiller, const Visit *visit, bool store)
{
    const Home *home = &spiller->homes[visit->original];
    Operand value = visit->temporary;
    if (value.kind == OPERAND_REGISTER)
        return (store ? frame_store : frame_load)(spiller->unit, value, home->offset);
    if (store)
        return MAKE(OP_SELP, TYPE_B32, home->reg, immediate(1, false), immediate(0, false), value);
    Instruction test = MAKE(OP_SETP, TYPE_B32, value, home->reg, immediate(0, false));
    test.mode = MODE_NE;
    return test;
}

static void rewrite(Spiller *spiller, Instruction instruction)
{
    Visits visits; // its items are too many to clear each time
    visits.count = 0;
    Operand *operands[MAX_OPERANDS];
    for (unsigned i = registers_read(&instruction, operands); i-- > 0;)
        if (spiller->chosen[operands[i]->index])
            redirect(spiller, &visits, operands[i])->load = true;
    for (unsigned i = registers_written(&instruction, operands); i-- > 0;) {
        if (!spiller->chosen[operands[i]->index])
            continue;
        Visit *visit = redirect(spiller, &visits, operands[i]);
        visit->store = true;
        visit->load |= keeps_old_values(&instruction);
    }

    Unit *unit = spiller->unit;
    for (unsigned i = 0; i < visits.count; i++)
        if (visits.items[i].load)
            append(unit, &spiller->code, &instruction, transfer(spiller, &visits.items[i], false));
    PUSH(unit->arena, spiller->code, instruction);
    for (unsigned i = 0; i < visits.count; i++)
        if (visits.items[i].store)
            append(unit, &spiller->code, &instruction, transfer(spiller, &visits.items[i], true));
}

void spill(Unit *unit, const bool *chosen, const uint64_t *offsets)
{
    Function *function = &unit->function;
    unsigned count = function->registers.count;
    Spiller spiller = {unit, chosen, NEW_ARRAY(unit->arena, Home, count), new_code(unit)};
    for (unsigned r = 0; r < count; r++) {
        if (chosen[r] && offsets)
            spiller.homes[r].offset = offsets[r];
        else if (chosen[r])
            spiller.homes[r].reg = new_word(unit);
    }
    EACH (instruction, function->code)
        rewrite(&spiller, *instruction);
    function->code = spiller.code;
}
