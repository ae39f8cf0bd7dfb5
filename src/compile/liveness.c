// Which registers hold a value that may yet be read. Each register is followed backwards from its
// reads, so the cost is that of the answer, however many registers and blocks there are.
#include "compile/flow.h"
#include "compile/passes.h"

LiveSet live_set_create(const Flow *flow)
{
    unsigned count = flow->function->registers.count;
    return (LiveSet){NEW_ARRAY(flow->arena, unsigned, count),
                     NEW_ARRAY(flow->arena, unsigned, count), 0};
}

void live_after_block(const Flow *flow, const BasicBlock *block, LiveSet *live)
{
    live->count = 0;
    for (unsigned s = 0; s < block->successor_count; s++)
        EACH (index, flow->blocks.items[block->successors[s]].live_in)
            set_add(live, *index);
}

void step_backwards(Instruction *instruction, LiveSet *live)
{
    Operand *operands[MAX_OPERANDS];
    if (!keeps_old_values(instruction))
        for (unsigned i = registers_written(instruction, operands); i-- > 0;)
            set_remove(live, operands[i]->index);
    for (unsigned i = registers_read(instruction, operands); i-- > 0;)
        set_add(live, operands[i]->index);
}

// The blocks that overwrite a register, and those that read it before doing so.
typedef struct {
    Indices writers, readers;
} Mentions;

static bool ends_with(const Indices *list, unsigned index)
{
    return list->count && list->items[list->count - 1] == index;
}

static Mentions *find_mentions(const Flow *flow)
{
    Mentions *all = NEW_ARRAY(flow->arena, Mentions, flow->function->registers.count);
    Operand *operands[MAX_OPERANDS];
    for (unsigned b = 0; b < flow->blocks.count; b++)
        for (unsigned i = flow->blocks.items[b].first; i < flow->blocks.items[b].end; i++) {
            Instruction *instruction = &flow->function->code.items[i];
            for (unsigned o = registers_read(instruction, operands); o-- > 0;) {
                Mentions *mentions = &all[operands[o]->index];
                if (!ends_with(&mentions->writers, b) && !ends_with(&mentions->readers, b))
                    PUSH(flow->arena, mentions->readers, b);
            }
            if (keeps_old_values(instruction))
                continue;
            for (unsigned o = registers_written(instruction, operands); o-- > 0;)
                if (!ends_with(&all[operands[o]->index].writers, b))
                    PUSH(flow->arena, all[operands[o]->index].writers, b);
        }
    return all;
}

static Indices *find_predecessors(const Flow *flow)
{
    Indices *predecessors = NEW_ARRAY(flow->arena, Indices, flow->blocks.count);
    for (unsigned b = 0; b < flow->blocks.count; b++)
        for (unsigned s = 0; s < flow->blocks.items[b].successor_count; s++)
            PUSH(flow->arena, predecessors[flow->blocks.items[b].successors[s]], b);
    return predecessors;
}

void find_liveness(Flow *flow)
{
    const Mentions *mentions = find_mentions(flow);
    const Indices *predecessors = find_predecessors(flow);
    // For each block, one more than the last register whose search may not enter it again.
    unsigned *closed = NEW_ARRAY(flow->arena, unsigned, flow->blocks.count);
    unsigned *pending = NEW_ARRAY(flow->arena, unsigned, flow->blocks.count);
    for (unsigned r = 0; r < flow->function->registers.count; r++) {
        unsigned waiting = 0;
        EACH (writer, mentions[r].writers)
            closed[*writer] = r + 1;
        EACH (reader, mentions[r].readers) {
            closed[*reader] = r + 1;
            pending[waiting++] = *reader;
        }
        while (waiting > 0) {
            unsigned b = pending[--waiting];
            PUSH(flow->arena, flow->blocks.items[b].live_in, r);
            EACH (earlier, predecessors[b]) {
                if (closed[*earlier] != r + 1)
                    pending[waiting++] = *earlier;
                closed[*earlier] = r + 1;
            }
        }
    }
}

// One write to a register that is not live on entry must dominate every read.
Usage *find_usage(Flow *flow)
{
    find_liveness(flow);
    unsigned count = flow->function->registers.count;
    Usage *usage = NEW_ARRAY(flow->arena, Usage, count);
    unsigned *writes = NEW_ARRAY(flow->arena, unsigned, count);
    EACH (index, flow->blocks.items[0].live_in)
        writes[*index] = 1; // whatever it holds at first
    Operand *operands[MAX_OPERANDS];
    EACH (instruction, flow->function->code) {
        for (unsigned i = registers_read(instruction, operands); i-- > 0;)
            usage[operands[i]->index].uses++;
        for (unsigned i = registers_written(instruction, operands); i-- > 0;) {
            unsigned index = operands[i]->index;
            usage[index].only_writer = ++writes[index] == 1 ? instruction : NULL;
        }
    }
    return usage;
}

// Without this, the result of a guarded load would need a register from the function's start.
void mark_first_writes(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    const unsigned *depths = find_loop_depths(flow);
    bool *written = NEW_ARRAY(flow->arena, bool, unit->function.registers.count);
    Operand *results[MAX_OPERANDS];
    for (unsigned i = 0; i < unit->function.code.count; i++) {
        Instruction *instruction = &unit->function.code.items[i];
        bool is_first = depths[i] == 0;
        for (unsigned r = registers_written(instruction, results); r-- > 0;) {
            is_first &= !written[results[r]->index];
            written[results[r]->index] = true;
        }
        instruction->writes_first |= is_first;
    }
    flow_destroy(flow);
}
