// The IR for one instruction. Its operands are its vector registers, so that whatever follows
// values or dependencies sees those; its form has the rest.
#include "front/gcn/object.h"

static const Operand WORKED_OUT = {.wide = true, .index = GCN_ADDRESS_ROW};

static Operand predicate(unsigned index, bool negated)
{
    return (Operand){.kind = OPERAND_PREDICATE, .negated = negated, .index = index};
}

static Operand vector_register(unsigned index, bool wide)
{
    return (Operand){.kind = OPERAND_REGISTER, .wide = wide, .index = index};
}

static Operand whole(const GcnOperand *operand)
{
    return vector_register(operand->index, operand->words == 2);
}

static void lower_arithmetic(Instruction *instruction, const GcnForm *form)
{
    instruction->op = OP_GCN;
    for (unsigned i = 0; i < form->source_count; i++)
        if (form->sources[i].kind == GCN_VECTOR)
            instruction->sources[instruction->source_count++] = whole(&form->sources[i]);
    if (form->result.kind != GCN_VECTOR)
        return;
    if (form->unused == GCN_PRESERVE && form->result.select != GCN_DWORD)
        instruction->sources[instruction->source_count++] = whole(&form->result);
    instruction->results[instruction->result_count++] = whole(&form->result);
    instruction->completes = form->row->family == GCN_SCALAR_ROW; // it writes one lane
}

static void lower_scalar(Instruction *instruction, const GcnForm *form)
{
    static const uint8_t TESTED[] = {GCN_SCC_IS_SET, GCN_ANY_VCC, GCN_ANY_EXEC};
    GcnOperation operation = form->row->operation;
    switch (operation) {
    case GCN_NOP:
    case GCN_WAIT:
        instruction->op = OP_NOP;
        break;
    case GCN_END:
        instruction->op = OP_EXIT;
        instruction->ptx_count = 0; // a warp's end is counted apart
        break;
    case GCN_TRAP:
        instruction->op = OP_TRAP;
        break;
    case GCN_BARRIER:
        instruction->op = OP_BAR_SYNC;
        break;
    case GCN_INVALIDATE:
        instruction->op = OP_FENCE;
        instruction->flags = ONLY(FLAG_ACQ_REL) | ONLY(FLAG_GPU);
        break;
    case GCN_JUMP_TO:
        instruction->op = OP_BRX;
        instruction->sources[instruction->source_count++] = (Operand){.index = GCN_ADDRESS_ROW};
        break;
    default:
        if (operation >= GCN_BRANCH)
            instruction->op = OP_BRA;
        else
            lower_arithmetic(instruction, form);
    }
    if (operation >= GCN_IF_NOT_SCC) {
        unsigned test = operation - GCN_IF_NOT_SCC;
        instruction->guard = predicate(TESTED[test / 2], test % 2 == 0);
    }
}

static void add_elements(Operand *list, uint8_t *count, const GcnOperand *operand, bool wide)
{
    for (unsigned word = 0; operand->kind == GCN_VECTOR && word < operand->words; word += 1 + wide)
        list[(*count)++] = vector_register(operand->index + word, wide);
}

// An address that takes more than a register and an offset is worked out as it issues.
static void lower_address(Arena *arena, Instruction *access, const GcnForm *form)
{
    const GcnOperand *address = &form->sources[GCN_ADDRESS];
    bool is_lds = form->format == GCN_DS && !form->gds;
    access->space = is_lds                      ? SPACE_SHARED
                    : form->format == GCN_SMEM  ? SPACE_CONST
                    : form->gds || form->addr64 ? SPACE_GLOBAL
                                                : SPACE_GENERIC;
    access->source_count = 1;
    // A pair's halves have its offsets, and the first may load over the address.
    bool is_pair = gcn_has(form, GCN_PAIR);
    bool needs_copy =
        is_pair && (unsigned)(address->index - form->result.index) < form->result.words;
    if (form->format == GCN_FLAT || (is_lds && !needs_copy)) {
        access->sources[0] = whole(address);
        access->offset = is_pair ? 0 : form->immediate;
        return;
    }
    access->sources[0] = WORKED_OUT;
    access->sources[0].wide = !is_lds;
    if (address->kind)
        PUSH(arena, access->more_sources, whole(address));
}

static void lower_access(Arena *arena, Instruction *access, const GcnForm *form)
{
    const GcnRow *row = form->row;
    access->op = row->operation;
    access->type = row->type;
    access->mode = row->mode;
    lower_address(arena, access, form);
    if (form->format == GCN_SMEM)
        return;

    bool wide = TYPE_BITS[row->type] == 64;
    access->guard = predicate(GCN_ENABLED, false);
    add_elements(access->results, &access->result_count, &form->result, wide);
    add_elements(access->sources, &access->source_count, &form->sources[GCN_DATA], wide);
    // A pair whose offsets are the same writes only its first value.
    bool repeats = gcn_has(form, GCN_PAIR) && form->immediate >> 8 == (form->immediate & 0xff);
    add_elements(access->sources, &access->source_count,
                 &form->sources[repeats ? GCN_DATA : GCN_SECOND_DATA], wide);
    if (access->op == OP_CAS && form->format != GCN_DS) { // the new value came first
        Operand value = access->sources[1];
        access->sources[1] = access->sources[2];
        access->sources[2] = value;
    }
    if (access->op == OP_ATOM && !access->result_count)
        access->op = OP_RED;
    access->flags = vector_flag((unsigned)row->length << gcn_has(form, GCN_PAIR));
    if (class_of(access) != CLASS_ATOMIC && (form->glc || form->gds))
        access->flags |= ONLY(FLAG_VOLATILE);
}

Instruction gcn_lower(Arena *arena, GcnForm *form)
{
    Instruction instruction = {.gcn = form, .ptx_count = 1};
    if (form->row->family == GCN_MEMORY_ROW) {
        lower_access(arena, &instruction, form);
    } else if (form->row->family == GCN_SCALAR_ROW) {
        lower_scalar(&instruction, form);
    } else {
        lower_arithmetic(&instruction, form);
        instruction.guard = predicate(GCN_ENABLED, false);
    }
    return instruction;
}
