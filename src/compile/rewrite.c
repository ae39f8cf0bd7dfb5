// Tools for passes that add and remove instructions.
#include "compile/passes.h"

Code new_code(Unit *unit)
{
    unsigned room = 2 * unit->function.code.count + 2;
    return (Code){NEW_ARRAY(unit->arena, Instruction, room), 0, room};
}

Instruction *append(Unit *unit, Code *code, const Instruction *origin, Instruction instruction)
{
    instruction.ptx_file = origin->ptx_file;
    instruction.ptx_line = origin->ptx_line;
    instruction.location = origin->location;
    PUSH(unit->arena, *code, instruction);
    return &code->items[code->count - 1];
}

Instruction make_label(unsigned label)
{
    return (Instruction){.op = OP_LABEL, .target = label};
}

Instruction make_jump(Operand guard, unsigned label)
{
    return (Instruction){.op = OP_BRA, .guard = guard, .target = label};
}

Type bits_of(Operand operand)
{
    return operand.wide ? TYPE_B64 : TYPE_B32;
}

// A kernel's frame is the first on the stack.
Operand frame_base(const Unit *unit)
{
    return unit->function.is_kernel ? immediate(0, false)
                                    : virtual_register(&unit->function, STACK_POINTER);
}

uint64_t new_frame_slot(Unit *unit, uint64_t bytes, uint64_t alignment)
{
    uint64_t offset = round_up(unit->frame_bytes, alignment);
    unit->frame_bytes = offset + bytes;
    return offset;
}

static Instruction in_frame(Instruction access, uint64_t offset)
{
    access.space = SPACE_LOCAL;
    access.offset = (int64_t)offset;
    return access;
}

Instruction frame_load(const Unit *unit, Operand value, uint64_t offset)
{
    return in_frame(MAKE(OP_LD, bits_of(value), value, frame_base(unit)), offset);
}

Instruction frame_store(const Unit *unit, Operand value, uint64_t offset)
{
    return in_frame(MAKE(OP_ST, bits_of(value), (Operand){0}, frame_base(unit), value), offset);
}

static void copy_list(Arena *arena, Operands *list)
{
    Operands original = *list;
    *list = (Operands){0};
    EACH (operand, original)
        PUSH(arena, *list, *operand);
}

void copy_lists(Arena *arena, Instruction *instruction)
{
    copy_list(arena, &instruction->more_results);
    copy_list(arena, &instruction->more_sources);
}

void erase(Instruction *instruction)
{
    instruction->op = OP_NOP;
    instruction->type = instruction->source_type = TYPE_NONE;
    instruction->space = instruction->mode = instruction->combine = 0;
    instruction->result_count = instruction->source_count = 0;
    instruction->more_results = instruction->more_sources = (Operands){0};
    instruction->spelling = NULL;
    instruction->flags = 0;
    instruction->outgoing = false;
    instruction->guard = (Operand){0};
    instruction->completes = instruction->is_step = false;
    instruction->placement = 0;
}

// A no-op's count goes to a neighbour in its basic block. With no neighbour, the no-op stays.
void sweep(Unit *unit)
{
    Code *code = &unit->function.code;
    unsigned kept = 0;
    for (unsigned i = 0; i < code->count; i++) {
        Instruction *instruction = &code->items[i];
        bool removable = instruction->op == OP_NOP;
        if (removable && i + 1 < code->count && instruction[1].op != OP_LABEL)
            instruction[1].ptx_count += instruction->ptx_count;
        else if (removable && kept > 0 && class_of(&code->items[kept - 1]) != CLASS_CONTROL)
            code->items[kept - 1].ptx_count += instruction->ptx_count;
        else if (!removable || instruction->ptx_count)
            code->items[kept++] = *instruction;
    }
    code->count = kept;
}

static unsigned collect(Operand *from, unsigned count, Operand **operands)
{
    unsigned found = 0;
    for (unsigned i = 0; i < count; i++)
        if (is_register(&from[i]))
            operands[found++] = &from[i];
    return found;
}

unsigned registers_read(Instruction *instruction, Operand **operands)
{
    unsigned found = collect(&instruction->guard, 1, operands);
    found += collect(instruction->sources, instruction->source_count, operands + found);
    const Operands *more = &instruction->more_sources;
    return found + collect(more->items, more->count, operands + found);
}

unsigned registers_written(Instruction *instruction, Operand **operands)
{
    unsigned found = collect(instruction->results, instruction->result_count, operands);
    const Operands *more = &instruction->more_results;
    return found + collect(more->items, more->count, operands + found);
}

bool writes_register(const Instruction *instruction, const Operand *operand)
{
    Operand *results[MAX_OPERANDS];
    for (unsigned i = registers_written((Instruction *)instruction, results); i-- > 0;)
        if (is_register(operand) && results[i]->index == operand->index)
            return true;
    return false;
}

bool sources_last_however_far(const Instruction *first, const Instruction *later)
{
    for (const Instruction *between = first; between < later; between++) {
        if (class_of(between) == CLASS_CONTROL)
            return false;
        for (unsigned i = 0; i < first->source_count; i++)
            if (writes_register(between, &first->sources[i]))
                return false;
    }
    return first <= later;
}

bool sources_last(const Instruction *first, const Instruction *later)
{
    return later - first <= FURTHEST_JOIN && sources_last_however_far(first, later);
}

Operand new_like(Unit *unit, Operand model)
{
    return new_register(unit->arena, &unit->function,
                        model.kind == OPERAND_PREDICATE ? VIRTUAL_PREDICATE
                        : model.wide                    ? VIRTUAL_PAIR
                                                        : VIRTUAL_WORD);
}

Operand new_word(Unit *unit)
{
    return new_register(unit->arena, &unit->function, VIRTUAL_WORD);
}

Operand new_predicate(Unit *unit)
{
    return new_register(unit->arena, &unit->function, VIRTUAL_PREDICATE);
}

Operand complement(Operand predicate)
{
    predicate.negated = !predicate.negated;
    return predicate;
}

bool has_halves(const Operand *operand)
{
    return operand->kind != OPERAND_SPECIAL && operand->kind != OPERAND_LABEL &&
           (operand->wide || !is_register(operand));
}

Operand half_of(Operand operand, Half half)
{
    operand.wide = false;
    if (is_register(&operand))
        operand.half = (uint8_t)half;
    else if (operand.kind == OPERAND_IMMEDIATE)
        operand.value = half == HIGH_HALF ? operand.value >> 32 : (uint32_t)operand.value;
    else if (half == HIGH_HALF)
        operand.value += sizeof(uint32_t);
    return operand;
}

unsigned new_label(Unit *unit)
{
    return unit->function.label_count++;
}
