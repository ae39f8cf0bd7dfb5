#include "compile/analysis/graph.h"

#include <string.h>

static void add_edge(Arena *arena, Graph *graph, unsigned from, uint32_t pc)
{
    unsigned to = graph->node_at[pc];
    EACH (known, graph->nodes.items[from].successors)
        if (*known == to)
            return;
    PUSH(arena, graph->nodes.items[from].successors, to);
    PUSH(arena, graph->nodes.items[to].predecessors, from);
}

static bool falls_through(const Instruction *last)
{
    bool leaves = is_branch(last) || last->op == OP_EXIT || last->op == OP_RET;
    return !leaves || is_guarded(last);
}

static void find_edges(const Program *program, Graph *graph)
{
    EACH (entry, program->entries)
        if (!entry->unsupported)
            graph->nodes.items[graph->node_at[entry->pc]].is_entry = true;
    for (unsigned n = 0; n < graph->nodes.count; n++) {
        uint32_t end = graph->nodes.items[n].end;
        const Instruction *last = &program->code.items[end - 1];
        if (falls_through(last) && end < program->code.count && !graph->nodes.items[n + 1].is_entry)
            add_edge(program->arena, graph, n, end);
        JumpTable targets = branch_targets(last);
        EACH (target, targets)
            add_edge(program->arena, graph, n, *target);
    }
}

void live_before(const Instruction *instruction, RegisterSet *live)
{
    const SimtlabInstruction *timing = &instruction->timing;
    for (unsigned i = 0; !keeps_old_values(instruction) && i < timing->write_count; i++)
        registers_remove(live, timing->writes[i]);
    for (unsigned i = 0; i < timing->read_count; i++)
        registers_add(live, timing->reads[i]);
}

static void find_live_registers(const Program *program, Graph *graph)
{
    RegisterSet always = {0};
    EACH (instruction, program->code)
        if (instruction->op == OP_CALL)
            registers_add(&always, SIMTLAB_PREDICATES);
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned n = graph->nodes.count; n-- > 0;) {
            Node *node = &graph->nodes.items[n];
            RegisterSet live = always;
            EACH (successor, node->successors)
                registers_unite(&live, &graph->nodes.items[*successor].live_in);
            node->live_out = live;
            for (uint32_t pc = node->end; pc-- > node->first;)
                live_before(&program->code.items[pc], &live);
            changed |= memcmp(&live, &node->live_in, sizeof live) != 0;
            node->live_in = live;
        }
    }
}

static const void *find_graph(const Program *program, uint64_t setting)
{
    (void)setting;
    Graph *graph = NEW(program->arena, Graph);
    graph->node_at = NEW_ARRAY(program->arena, unsigned, program->code.count);
    for (uint32_t pc = 0, first = 0; pc < program->code.count; pc++) {
        graph->node_at[pc] = graph->nodes.count;
        if (program->code.items[pc].ends_block) {
            PUSH(program->arena, graph->nodes, (Node){.first = first, .end = pc + 1});
            first = pc + 1;
        }
    }
    find_edges(program, graph);
    find_live_registers(program, graph);
    return graph;
}

const Graph *graph_of(const Program *program)
{
    return analysis_of(program, find_graph, 0);
}
