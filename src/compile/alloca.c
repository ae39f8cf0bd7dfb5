// Frames that grow while their function runs. Such a function keeps the top of its stack in a
// register. A callee's frame starts there, and the word below it remembers the caller's.
#include "compile/passes.h"

void start_growing_frame(Unit *unit, Code *code)
{
    EACH (instruction, unit->function.code) {
        if (!moves_stack(instruction))
            continue;
        unit->stack_top = new_word(unit);
        // A sum could be folded away before the frame's size is added to it.
        Instruction start = MAKE(OP_MAD_LO, TYPE_U32, unit->stack_top, frame_base(unit),
                                 immediate(1, false), immediate(unit->frame_alignment, false));
        append(unit, code, instruction, start)->outgoing = true;
        return;
    }
}

static Operand step(Unit *unit, Code *code, const Instruction *origin, Opcode op, Operand a,
                    Operand b)
{
    Operand result = new_word(unit);
    append(unit, code, origin, MAKE(op, op == OP_AND ? TYPE_B32 : TYPE_U32, result, a, b));
    return result;
}

static Operand align_up(Unit *unit, Code *code, const Instruction *origin, Operand value,
                        uint64_t gap, uint64_t alignment)
{
    Operand sum = step(unit, code, origin, OP_ADD, value, immediate(gap + alignment - 1, false));
    return step(unit, code, origin, OP_AND, sum, immediate((uint32_t)-alignment, false));
}

// Addresses on the stack have 32 bits, in a register of either width.
static void convert(Unit *unit, Code *code, const Instruction *origin, Operand to, Operand from)
{
    Instruction move = MAKE(OP_CVT, to.wide ? TYPE_U64 : TYPE_U32, to, from);
    move.source_type = TYPE_U32;
    move.guard = origin->guard;
    append(unit, code, origin, move);
}

void lower_stack_instruction(Unit *unit, Code *code, const Instruction *instruction)
{
    Operand top = unit->stack_top;
    if (instruction->op == OP_STACKSAVE) {
        convert(unit, code, instruction, instruction->results[0], top);
    } else if (instruction->op == OP_STACKRESTORE) {
        convert(unit, code, instruction, top, instruction->sources[0]);
    } else {
        uint64_t alignment = larger(instruction->sources[1].value, unit->frame_alignment);
        Operand start = align_up(unit, code, instruction, top, 0, alignment);
        Operand end = step(unit, code, instruction, OP_ADD, start, instruction->sources[0]);
        convert(unit, code, instruction, top,
                align_up(unit, code, instruction, end, LINK_BYTES, unit->frame_alignment));
        convert(unit, code, instruction, instruction->results[0], start);
    }
    code->items[code->count - 1].ptx_count = instruction->ptx_count;
}
