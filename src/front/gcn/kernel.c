// Decodes a kernel and the functions that it reaches, and finds where their jumps can go.
#include <string.h>

#include "front/gcn/decode.h"
#include "front/gcn/object.h"
#include "ir/program.h"

typedef struct {
    Arena *arena;
    const GcnObject *object;
    GcnCode *result;
    Code code;              // with no labels. A jump's target is a place in this
    ARRAY(uint32_t) starts; // of each routine in it, and then its end
    // What s_swappc_b64 may jump to, and what s_setpc_b64 may: those, returns and long branches.
    JumpTable *callees, *anywhere;
    Error *error;
} Reader;

static bool does(const GcnForm *form, GcnOperation operation)
{
    return form && form->row->family == GCN_SCALAR_ROW && form->row->operation == operation;
}

// Adds the place to a refusal. The offset is from the routine's symbol, as objdump counts.
static bool refuse_at(const Reader *reader, const GcnRoutine *routine, uint32_t at)
{
    error_prefix(reader->error, "%s, at byte 0x%x of %s: ", reader->object->name,
                 at - routine->symbol_at, routine->function->symbol->name);
    return false;
}

static bool fits_kernel(const GcnKernel *kernel, const GcnForm *form, const char *text,
                        Error *error)
{
    for (unsigned i = 0; i <= form->source_count; i++) {
        const GcnOperand *operand = i < form->source_count ? &form->sources[i] : &form->result;
        if (operand->kind == GCN_VECTOR &&
            operand->index + operand->words > (int)kernel->vector_registers)
            return REFUSE(error, "%s needs more than the kernel's %u vector registers", text,
                          kernel->vector_registers);
    }
    // Hardware allocates them in eights, and gives s0 for any beyond.
    unsigned allocated = (unsigned)round_up(kernel->scalar_registers, 8);
    ScalarSet general = (form->reads | form->writes) & (((ScalarSet)1 << GCN_FLAT_SCRATCH) - 1);
    if (allocated < GCN_FLAT_SCRATCH && general >> allocated)
        return REFUSE(error, "%s needs more than the kernel's %u scalar registers", text,
                      kernel->scalar_registers);
    return !form->gds || kernel->gds ||
           REFUSE(error, "%s needs the kernel to have a gds_segment_byte_size", text);
}

static void add_instruction(Reader *reader, Instruction instruction, uint32_t at)
{
    instruction.ptx_file = reader->object->name;
    instruction.ptx_line = at;
    instruction.location = source_line_at(&reader->object->lines, at);
    PUSH(reader->arena, reader->code, instruction);
}

static bool decode_routine(Reader *reader, const GcnRoutine *routine)
{
    const GcnObject *object = reader->object;
    for (uint32_t at = routine->start; at < routine->end;) {
        if (reader->code.count >= MOST_INSTRUCTIONS) {
            error_set(reader->error, ERROR_REFUSED,
                      "a kernel can have %d instructions, with those of its functions",
                      MOST_INSTRUCTIONS);
            return refuse_at(reader, routine, at);
        }
        GcnForm *form = NEW(reader->arena, GcnForm);
        Bytes rest = {object->image->initial.items + at, routine->end - at};
        char text[GCN_LONGEST_TEXT];
        if (!gcn_decode(object->generation, rest, form, reader->error))
            return refuse_at(reader, routine, at);
        gcn_format(form, text);
        if (!fits_kernel(reader->result->kernel, form, text, reader->error))
            return refuse_at(reader, routine, at);
        form->at = at;
        Instruction instruction = gcn_lower(reader->arena, form);
        instruction.spelling = arena_text(reader->arena, text, strlen(text));
        add_instruction(reader, instruction, at);
        at += form->size;
    }
    // Whatever runs off the end of the code stops here.
    add_instruction(reader, (Instruction){.op = OP_TRAP}, routine->end);
    return true;
}

// Code takes an address with s_getpc_b64, s_add_u32 and s_addc_u32. NEVER if these are not those.
static uint64_t address_taken_at(const Reader *reader, const Instruction *first)
{
    if (!does(first->gcn, GCN_GET_PC) || !does(first[1].gcn, GCN_ADD) ||
        !does(first[2].gcn, GCN_ADD_CARRY))
        return NEVER;
    uint64_t address = (uint64_t)first[1].gcn->at + (uint32_t)first[1].gcn->sources[1].value +
                       (first[2].gcn->sources[1].value << 32);
    EACH (pointer, reader->object->image->relocations)
        if (pointer->offset == address)
            return pointer->addend;
    return address;
}

static void reach_routine_at(Reader *reader, uint64_t address)
{
    EACH (known, reader->result->routines)
        if ((*known)->start == address)
            return;
    EACH (routine, reader->object->routines)
        if (routine->start == address && !routine->function->is_kernel) {
            PUSH(reader->arena, reader->result->routines, routine);
            return;
        }
}

static bool decode_all(Reader *reader)
{
    for (unsigned i = 0; i < reader->result->routines.count; i++) {
        uint32_t first = reader->code.count;
        PUSH(reader->arena, reader->starts, first);
        if (!decode_routine(reader, reader->result->routines.items[i]))
            return false;
        for (uint32_t at = first; at < reader->code.count; at++) {
            uint64_t address = address_taken_at(reader, &reader->code.items[at]);
            if (address != NEVER)
                reach_routine_at(reader, address);
        }
    }
    PUSH(reader->arena, reader->starts, reader->code.count);
    return true;
}

// The instruction of a routine that starts at this byte, or SIMTLAB_NO_PC.
static uint32_t instruction_at(const Reader *reader, unsigned routine, uint64_t address)
{
    uint32_t low = reader->starts.items[routine];
    uint32_t high = reader->starts.items[routine + 1] - 1;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (reader->code.items[middle].ptx_line < address)
            low = middle + 1;
        else
            high = middle;
    }
    return reader->code.items[low].ptx_line == address ? low : SIMTLAB_NO_PC;
}

static bool aim_jumps(Reader *reader, unsigned routine)
{
    Arena *arena = reader->arena;
    uint32_t first = reader->starts.items[routine];
    if (routine > 0) {
        PUSH(arena, *reader->callees, first);
        PUSH(arena, *reader->anywhere, first);
    }
    for (uint32_t at = first; at + 1 < reader->starts.items[routine + 1]; at++) {
        Instruction *jump = &reader->code.items[at];
        const GcnForm *form = jump->gcn;
        uint64_t taken = address_taken_at(reader, jump);
        if (taken != NEVER && instruction_at(reader, routine, taken) != SIMTLAB_NO_PC)
            PUSH(arena, *reader->anywhere, instruction_at(reader, routine, taken));
        if (jump->op == OP_BRX)
            jump->table = form->result.kind ? reader->callees : reader->anywhere;
        if (jump->op == OP_BRX && form->result.kind)
            PUSH(arena, *reader->anywhere, at + 1);
        if (jump->op != OP_BRA)
            continue;
        uint64_t distance = 4 * (uint64_t)sign_extend(form->immediate, 16);
        jump->target = instruction_at(reader, routine, form->at + form->size + distance);
        if (jump->target == SIMTLAB_NO_PC) {
            error_set(reader->error, ERROR_REFUSED, "%s jumps to no instruction of its function",
                      jump->spelling);
            return refuse_at(reader, reader->result->routines.items[routine], form->at);
        }
    }
    return true;
}

static bool falls_through(const Instruction *instruction)
{
    return class_of(instruction) != CLASS_CONTROL || is_guarded(instruction);
}

// Each label has the number of the instruction that it marks.
static void add_labels(Reader *reader)
{
    Function *function = &reader->result->function;
    const Instruction *code = reader->code.items;
    bool *is_target = NEW_ARRAY(reader->arena, bool, reader->code.count);
    unsigned labels = reader->anywhere->count;
    EACH (target, *reader->anywhere)
        is_target[*target] = true;
    EACH (jump, reader->code)
        if (jump->op == OP_BRA) {
            is_target[jump->target] = true;
            labels++;
        }
    unsigned most = reader->code.count + labels;
    function->label_count = reader->code.count;
    function->code = (Code){NEW_ARRAY(reader->arena, Instruction, most), 0, most};
    for (uint32_t at = 0; at < reader->code.count; at++) {
        if (is_target[at])
            PUSH(reader->arena, function->code, (Instruction){.op = OP_LABEL, .target = at});
        if (code[at].gcn || is_target[at] || falls_through(&code[at - 1]))
            PUSH(reader->arena, function->code, code[at]);
    }
}

bool gcn_read_kernel(Arena *arena, const GcnObject *object, const Function *kernel, GcnCode *code,
                     Error *error)
{
    if (kernel->symbol->unsupported)
        return REFUSE(error, "%s", kernel->symbol->unsupported);
    const GcnRoutine *own = object->routines.items;
    while (own->function != kernel)
        own++;
    *code = (GcnCode){.function = *kernel, .kernel = own->kernel};
    PUSH(arena, code->routines, own);
    Reader reader = {arena, object, code, .callees = NEW(arena, JumpTable), NEW(arena, JumpTable),
                     error};
    if (!decode_all(&reader))
        return false;
    for (unsigned i = 0; i < code->routines.count; i++)
        if (!aim_jumps(&reader, i))
            return false;
    add_labels(&reader);
    return true;
}
