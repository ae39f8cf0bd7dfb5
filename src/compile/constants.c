// An instruction has room for one constant, and an access needs its data and any global address in
// registers. Other constants are moved into registers first. Zero has a register of its own.
#include "compile/passes.h"

enum { REMEMBERED = 8, FURTHEST = 64 };

typedef struct {
    Operand constant, reg;
    unsigned position;
} Loaded;

typedef struct {
    Unit *unit;
    Code code;
    Loaded recent[REMEMBERED];
    unsigned loads, block_start;
} Loader;

static bool takes_room(const Operand *source)
{
    return !is_register(source) && source->kind != OPERAND_NONE &&
           (source->kind != OPERAND_IMMEDIATE || source->value != 0);
}

static Operand register_holding(Loader *loader, const Instruction *user, Operand constant)
{
    for (unsigned i = 0; i < smaller(loader->loads, REMEMBERED); i++) {
        const Loaded *known = &loader->recent[i];
        if (known->constant.kind == constant.kind && known->constant.value == constant.value &&
            known->constant.wide == constant.wide && known->position >= loader->block_start &&
            known->position + FURTHEST > loader->code.count)
            return known->reg;
    }
    Operand reg = new_like(loader->unit, constant);
    loader->recent[loader->loads++ % REMEMBERED] = (Loaded){constant, reg, loader->code.count};
    append(loader->unit, &loader->code, user, MAKE(OP_MOV, bits_of(reg), reg, constant));
    return reg;
}

static void load(Loader *loader, const Instruction *user, Operand *source, bool wide)
{
    if (!takes_room(source))
        return;
    Operand constant = *source;
    constant.negated = false;
    constant.wide = wide;
    bool negated = source->negated;
    *source = register_holding(loader, user, constant);
    source->negated = negated;
}

static void load_for_access(Loader *loader, Instruction *access)
{
    if (access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC)
        load(loader, access, &access->sources[0], access->sources[0].wide);
    for (unsigned i = 1; i < access->source_count; i++)
        load(loader, access, &access->sources[i], TYPE_BITS[access->type] == 64);
}

// The last constant stays.
static void load_for_arithmetic(Loader *loader, Instruction *instruction)
{
    unsigned values = instruction->op == OP_SELP || instruction->combine
                          ? 2
                          : (unsigned)smaller(instruction->source_count, 3);
    bool has_room = true;
    for (unsigned i = values; i-- > 0;) {
        Operand *source = &instruction->sources[i];
        if (!has_room)
            load(loader, instruction, source, TYPE_BITS[instruction->type] == 64);
        has_room &= !takes_room(source);
    }
}

static bool has_one_constant(const Instruction *instruction)
{
    if (instruction->outgoing || instruction->is_step ||
        instruction->placement == placement_on(SIMTLAB_UNIT_UNIFORM) ||
        shifts_and_adds(instruction))
        return false;
    OpClass class = class_of(instruction);
    Opcode op = instruction->op;
    return class == CLASS_FLOAT || op == OP_MAD_LO || op == OP_MAD_WIDE || op == OP_MUL_LO ||
           op == OP_MUL_WIDE || op == OP_ADD3 || op == OP_SELP || op == OP_SETP;
}

void load_constants(Unit *unit)
{
    Loader loader = {unit, new_code(unit), .loads = 0};
    EACH (original, unit->function.code) {
        Instruction instruction = *original;
        if (accesses_memory(&instruction))
            load_for_access(&loader, &instruction);
        else if (has_one_constant(&instruction))
            load_for_arithmetic(&loader, &instruction);
        PUSH(unit->arena, loader.code, instruction);
        if (class_of(&instruction) == CLASS_CONTROL)
            loader.block_start = loader.code.count;
    }
    unit->function.code = loader.code;
}
