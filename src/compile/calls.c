// The calling convention. Arguments and results travel on the stack, and the caller saves every
// value that it still needs, so each function can have all the registers.
#include "compile/flow.h"
#include "compile/passes.h"

// A call ends its basic block, so what outlives it is what is live after that block.
static Indices outliving_call(const Flow *flow, const BasicBlock *block)
{
    bool calls = flow->function->code.items[block->end - 1].op == OP_CALL;
    return calls ? flow->blocks.items[block->successors[0]].live_in : (Indices){0};
}

static void move_predicates_to_registers(Unit *unit)
{
    const Function *function = &unit->function;
    Flow *flow = flow_create(&unit->function);
    find_liveness(flow);
    bool *chosen = NEW_ARRAY(flow->arena, bool, function->registers.count);
    EACH (block, flow->blocks) {
        Indices kept = outliving_call(flow, block);
        EACH (index, kept)
            chosen[*index] = function->registers.items[*index] == VIRTUAL_PREDICATE;
    }
    spill(unit, chosen, NULL);
    flow_destroy(flow);
}

// The frame's size is not known yet, so these are marked to have it added.
static void move_stack(Unit *unit, Code *code, const Instruction *call, Opcode op)
{
    Operand pointer = virtual_register(&unit->function, STACK_POINTER);
    Operand from = op == OP_ADD ? frame_base(unit) : pointer;
    append(unit, code, call, MAKE(op, TYPE_U32, pointer, from, immediate(0, false)))->outgoing =
        true;
}

// Above a frame that has grown, the way back to it is left below the callee's.
static void move_stack_to_top(Unit *unit, Code *code, const Instruction *call,
                              Operand return_address)
{
    Operand top = call->sources[1];
    append(unit, code, call, frame_store(unit, return_address, 0))->sources[0] = top;
    append(unit, code, call, frame_store(unit, frame_base(unit), -(uint64_t)LINK_BYTES))
        ->sources[0] = top;
    append(unit, code, call,
           MAKE(OP_ADD, TYPE_U32, virtual_register(&unit->function, STACK_POINTER), top,
                immediate(0, false)));
}

static void move_stack_back(Unit *unit, Code *code, const Instruction *call)
{
    Operand pointer = virtual_register(&unit->function, STACK_POINTER);
    append(unit, code, call, frame_load(unit, pointer, -(uint64_t)LINK_BYTES))->sources[0] =
        pointer;
}

static void append_call(Unit *unit, Code *code, const Instruction *call)
{
    // A spilled pointer has to be reloaded before the stack moves.
    Instruction jump = *call;
    jump.source_count = 1;
    if (is_register(&call->sources[0])) {
        jump.sources[0] = new_register(unit->arena, &unit->function, VIRTUAL_PAIR);
        append(unit, code, call, MAKE(OP_MOV, TYPE_B64, jump.sources[0], call->sources[0]));
    }
    unsigned label = new_label(unit);
    Operand return_address = {.kind = OPERAND_LABEL, .value = label};
    bool grows = is_register(&unit->stack_top);
    if (grows) {
        move_stack_to_top(unit, code, call, return_address);
    } else {
        append(unit, code, call, frame_store(unit, return_address, 0))->outgoing = true;
        move_stack(unit, code, call, OP_ADD);
    }
    append(unit, code, call, jump);
    append(unit, code, call, make_label(label));
    // This also gives the return a PC that no branch reconverges at.
    if (grows)
        move_stack_back(unit, code, call);
    else
        move_stack(unit, code, call, OP_SUB);
}

static void append_return(Unit *unit, Code *code, Instruction ret)
{
    ret.sources[0] = new_word(unit);
    ret.source_count = 1;
    append(unit, code, &ret, frame_load(unit, ret.sources[0], 0));
    append(unit, code, &ret, ret);
}

typedef struct {
    Unit *unit;
    const Flow *flow;
    uint64_t *slots; // each register's place in the frame, plus one
    Code code;
} Lowering;

static void keep_across(Lowering *lowering, const BasicBlock *block,
                        Instruction (*access)(const Unit *, Operand, uint64_t))
{
    Unit *unit = lowering->unit;
    Indices kept = outliving_call(lowering->flow, block);
    EACH (index, kept) {
        unsigned r = *index;
        if (r == STACK_POINTER)
            continue;
        Operand value = virtual_register(&unit->function, r);
        uint64_t bytes = value.wide ? 8 : 4;
        if (!lowering->slots[r])
            lowering->slots[r] = new_frame_slot(unit, bytes, bytes) + 1;
        append(unit, &lowering->code, &unit->function.code.items[block->end - 1],
               access(unit, value, lowering->slots[r] - 1));
    }
}

void lower_calls(Unit *unit)
{
    if (!unit->has_stack)
        return;
    move_predicates_to_registers(unit);
    Flow *flow = flow_create(&unit->function);
    find_liveness(flow);
    unsigned count = unit->function.registers.count;
    Lowering lowering = {unit, flow, NEW_ARRAY(flow->arena, uint64_t, count), new_code(unit)};
    EACH (block, flow->blocks)
        for (unsigned i = block->first; i < block->end; i++) {
            const Instruction *instruction = &unit->function.code.items[i];
            if (instruction->op == OP_CALL) {
                keep_across(&lowering, block, frame_store);
                append_call(unit, &lowering.code, instruction);
                keep_across(&lowering, block, frame_load);
            } else if (instruction->op == OP_RET) {
                append_return(unit, &lowering.code, *instruction);
            } else {
                PUSH(unit->arena, lowering.code, *instruction);
            }
        }
    unit->function.code = lowering.code;
    flow_destroy(flow);
}
