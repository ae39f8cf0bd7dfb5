// Marks where each register dies: at an instruction, or on an edge into a basic block.
#include "simtlab/last_use.h"

#include "base/bits.h"
#include "compile/analysis/graph.h"

static SimtlabMarks difference(Arena *arena, const RegisterSet *set, const RegisterSet *except)
{
    ARRAY(uint16_t) list = {0};
    for (unsigned word = 0; word < COUNT_OF(set->words); word++)
        EACH_BIT (bit, set->words[word] & ~except->words[word])
            if (64 * word + bit >= SIMTLAB_PREDICATES)
                PUSH(arena, list, (uint16_t)(64 * word + bit));
    return (SimtlabMarks){list.items, list.count};
}

static void mark_instructions(const Program *program, const Node *node, SimtlabLastUse *marks)
{
    RegisterSet live = node->live_out;
    for (uint32_t pc = node->end; pc-- > node->first;) {
        const Instruction *instruction = &program->code.items[pc];
        RegisterSet named = {0};
        for (unsigned i = 0; i < instruction->timing.read_count; i++)
            registers_add(&named, instruction->timing.reads[i]);
        for (unsigned i = 0; i < instruction->timing.write_count; i++)
            registers_add(&named, instruction->timing.writes[i]);
        marks[pc].after = difference(program->arena, &named, &live);
        live_before(instruction, &live);
    }
}

static const void *find_last_uses(const Program *program, uint64_t setting)
{
    (void)setting;
    const Graph *graph = graph_of(program);
    SimtlabLastUse *marks = NEW_ARRAY(program->arena, SimtlabLastUse, program->code.count);
    EACH (node, graph->nodes) {
        RegisterSet arriving = {0};
        if (node->is_entry)
            marks[node->first].undefined = difference(program->arena, &node->live_in, &arriving);
        EACH (earlier, node->predecessors)
            registers_unite(&arriving, &graph->nodes.items[*earlier].live_out);
        marks[node->first].on_entry = difference(program->arena, &arriving, &node->live_in);
        mark_instructions(program, node, marks);
    }
    return marks;
}

const SimtlabLastUse *simtlab_last_uses(const SimtlabKernel *kernel)
{
    return analysis_of(kernel, find_last_uses, 0);
}
