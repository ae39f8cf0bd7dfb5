// Lays the functions end to end, turns labels into PCs, and works out what timing needs to know.
#include "compile/flow.h"
#include "compile/passes.h"

typedef struct {
    Arena *arena;
    Program *program;
    Names *constants;
} Assembler;

static void place_constant(Assembler *assembler, Operand *operand)
{
    if (operand->kind == OPERAND_NONE || is_register(operand))
        return;
    Program *program = assembler->program;
    uint64_t *record = NEW_ARRAY(assembler->arena, uint64_t, 3);
    const size_t key_bytes = 2 * sizeof *record;
    record[0] = operand->kind;
    record[1] = operand->value;
    const uint64_t *known = names_find(assembler->constants, (const char *)record, key_bytes);
    if (!known) {
        record[2] = program->constants.count;
        names_set(assembler->constants, (const char *)record, key_bytes, record);
        PUSH(assembler->arena, program->constants, *operand);
        known = record;
    }
    operand->index = 2 * (uint32_t)known[2];
}

static const uint16_t *list_registers(Arena *arena, Operand *const *operands, unsigned count,
                                      uint8_t *listed)
{
    uint16_t *list = NEW_ARRAY(arena, uint16_t, 2 * (size_t)count);
    for (unsigned i = 0; i < count; i++)
        for (unsigned half = 0; half <= operands[i]->wide; half++) {
            unsigned number = register_number(operands[i]) + half;
            unsigned at = 0;
            while (at < *listed && list[at] != number)
                at++;
            list[at] = (uint16_t)number;
            *listed += at == *listed;
        }
    return list;
}

static void describe_timing(Arena *arena, Instruction *instruction, uint32_t pc)
{
    SimtlabInstruction *timing = &instruction->timing;
    timing->pc = pc;
    timing->jumps_back =
        is_branch(instruction) && instruction->source_count == 0 && instruction->target <= pc;
    Operand *operands[MAX_OPERANDS];
    timing->reads =
        list_registers(arena, operands, registers_read(instruction, operands), &timing->read_count);
    timing->writes = list_registers(arena, operands, registers_written(instruction, operands),
                                    &timing->write_count);
}

static uint32_t entry_of(const Program *program, const Symbol *callee)
{
    EACH (entry, program->entries)
        if (entry->function == callee->definition->function)
            return entry->pc;
    panic("%s was not compiled", callee->name);
}

static void finish_table(Arena *arena, Instruction *jump, const uint32_t *label_pcs)
{
    JumpTable *table = NEW(arena, JumpTable);
    jump->target = SIMTLAB_NO_PC;
    EACH (label, *jump->table) {
        PUSH(arena, *table, label_pcs[*label]);
        jump->target = (uint32_t)smaller(jump->target, label_pcs[*label]);
    }
    jump->table = table;
}

static void finish_operands(Assembler *assembler, const Unit *unit, Instruction *instruction,
                            const uint32_t *label_pcs)
{
    if (instruction->outgoing && accesses_memory(instruction))
        instruction->offset += (int64_t)unit->frame_bytes;
    else if (instruction->outgoing)
        instruction->sources[instruction->source_count - 1].value += unit->frame_bytes;
    if (instruction->op == OP_BRA)
        instruction->target = label_pcs[instruction->target];
    if (instruction->op == OP_BRX)
        finish_table(assembler->arena, instruction, label_pcs);
    if (instruction->op == OP_CALL && instruction->sources[0].symbol) {
        instruction->target = entry_of(assembler->program, instruction->sources[0].symbol);
        instruction->source_count = 0;
    }
    // Handlers read absent sources as zero, and skip absent results.
    for (unsigned i = 0; i < MAX_SOURCES; i++) {
        Operand *source = &instruction->sources[i];
        if (i >= instruction->source_count)
            *source = (Operand){0};
        if (source->kind == OPERAND_LABEL)
            *source = immediate(label_pcs[source->value], false);
        place_constant(assembler, source);
    }
    copy_lists(assembler->arena, instruction);
    EACH (source, instruction->more_sources)
        place_constant(assembler, source);
    for (unsigned i = instruction->result_count; i < MAX_RESULTS; i++)
        instruction->results[i] = (Operand){0};
}

// The PC of each instruction. A label has that of the instruction after it.
static uint32_t *number_instructions(const Flow *flow, uint32_t pc, uint32_t *label_pcs)
{
    const Code *code = &flow->function->code;
    uint32_t *pcs = NEW_ARRAY(flow->arena, uint32_t, code->count);
    for (unsigned i = 0; i < code->count; i++) {
        pcs[i] = pc;
        if (code->items[i].op == OP_LABEL)
            label_pcs[code->items[i].target] = pc;
        else
            pc++;
    }
    return pcs;
}

static void assemble_function(Assembler *assembler, Unit *unit)
{
    Program *program = assembler->program;
    Flow *flow = flow_create(&unit->function);
    find_reconvergence(flow);
    uint32_t *label_pcs = NEW_ARRAY(flow->arena, uint32_t, unit->function.label_count);
    const uint32_t *pcs = number_instructions(flow, program->code.count, label_pcs);

    EACH (block, flow->blocks)
        for (unsigned i = block->first; i < block->end; i++) {
            Instruction instruction = unit->function.code.items[i];
            if (instruction.op == OP_LABEL)
                continue;
            instruction.ends_block = i + 1 == block->end;
            instruction.reconverge = SIMTLAB_NO_PC;
            if (instruction.op == OP_CALL)
                instruction.reconverge = pcs[i] + 1;
            else if (is_branch(&instruction) && block->post_dominator != NO_BLOCK)
                instruction.reconverge = pcs[flow->blocks.items[block->post_dominator].first];
            finish_operands(assembler, unit, &instruction, label_pcs);
            classify(unit->target, &instruction);
            describe_timing(assembler->arena, &instruction, pcs[i]);
            program->has_fences |= instruction.timing.fence;
            program->has_worklist |= class_of(&instruction) == CLASS_WORKLIST;
            program->is_pinned |= class_of(&instruction) >= CLASS_TRANSACTION;
            program->code.items[program->code.count++] = instruction;
        }
    flow_destroy(flow);
}

static bool may_see_other_threads(const Instruction *instruction)
{
    bool reads_fresh = accesses_memory(instruction) && instruction->result_count > 0 &&
                       !is_logged(instruction) &&
                       (is_strong(instruction) || has_flag(instruction, FLAG_CG));
    OpClass class = class_of(instruction);
    return reads_fresh || instruction->timing.fence || instruction->op == OP_CALL ||
           class == CLASS_SLEEP || instruction->op == OP_WL_PULL ||
           (class == CLASS_ASYNC && instruction->result_count > 0);
}

// Every instruction of a loop lies within the span of one of its backward jumps.
static void mark_polling_loops(Program *program)
{
    uint32_t after_last_poll = 0;
    EACH (instruction, program->code) {
        if (may_see_other_threads(instruction))
            after_last_poll = instruction->timing.pc + 1;
        instruction->timing.polls = is_branch(instruction) && instruction->target < after_last_poll;
    }
}

// Going backwards, the first jump to a PC is the last of its loop.
static void mark_loops(Arena *arena, Program *program)
{
    SimtlabLoop *loop = NULL;
    for (uint32_t pc = program->code.count; pc-- > 0;) {
        Instruction *instruction = &program->code.items[pc];
        uint32_t target = instruction->target;
        while (loop && loop->first > pc)
            loop = (SimtlabLoop *)loop->outer;
        if (instruction->timing.jumps_back && (!loop || target > loop->first)) {
            SimtlabLoop *inner = NEW(arena, SimtlabLoop);
            *inner = (SimtlabLoop){target, pc, loop};
            loop = inner;
        }
        for (SimtlabLoop *each = loop; instruction->timing.jumps_back && each;
             each = (SimtlabLoop *)each->outer)
            each->first = (uint32_t)smaller(each->first, target);
        instruction->timing.loop = loop;
    }
}

void assemble(Arena *arena, Program *program, Unit *units, unsigned count)
{
    Assembler assembler = {arena, program, names_create(arena)};
    Operand zero = immediate(0, true);
    place_constant(&assembler, &zero);

    uint32_t length = 0;
    for (unsigned i = 0; i < count; i++) {
        PUSH(arena, program->entries, (Entry){units[i].function.symbol->function, length, NULL});
        EACH (instruction, units[i].function.code)
            length += instruction->op != OP_LABEL;
    }
    program->code = (Code){NEW_ARRAY(arena, Instruction, length), 0, length};
    for (unsigned i = 0; i < count; i++)
        assemble_function(&assembler, &units[i]);
    EACH (jump, program->code)
        if (is_branch(jump) && jump->reconverge < length)
            program->code.items[jump->reconverge].timing.joins = true;
    mark_polling_loops(program);
    mark_loops(arena, program);
}
