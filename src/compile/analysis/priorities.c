// Orders basic blocks for thread frontiers. The graph's strongly connected components are put in
// topological order, and each that is a loop is ordered in the same way without its head.
#include "simtlab/priorities.h"

#include "compile/analysis/graph.h"

typedef struct {
    const Graph *graph;
    // Tarjan's search, by node. It looks only at nodes that are not yet visited or are on its
    // stack.
    unsigned *visit, *lowest, *stack, depth, visits;
    bool *stacked;
    uint32_t *priorities, next; // given from the last to the first
} Ordering;

static void give_priorities(Ordering *ordering, unsigned node)
{
    const Node *block = &ordering->graph->nodes.items[node];
    for (uint32_t pc = block->end; pc-- > block->first;)
        ordering->priorities[pc] = --ordering->next;
}

static void search(Ordering *ordering, unsigned node);

// The component is on the stack, from its head up.
static void order_component(Ordering *ordering, unsigned head)
{
    give_priorities(ordering, head);
    unsigned node;
    do {
        node = ordering->stack[--ordering->depth];
        ordering->stacked[node] = false;
        ordering->visit[node] = node == head ? ordering->visit[node] : 0;
    } while (node != head);
    EACH (successor, ordering->graph->nodes.items[head].successors)
        if (!ordering->visit[*successor])
            search(ordering, *successor);
}

static void search(Ordering *ordering, unsigned node)
{
    unsigned *lowest = &ordering->lowest[node];
    *lowest = ordering->visit[node] = ++ordering->visits;
    ordering->stack[ordering->depth++] = node;
    ordering->stacked[node] = true;
    // Backwards, so that of two unrelated blocks the earlier in the code goes first.
    const Edges *successors = &ordering->graph->nodes.items[node].successors;
    for (unsigned i = successors->count; i-- > 0;) {
        unsigned next = successors->items[i];
        if (!ordering->visit[next])
            search(ordering, next);
        if (ordering->stacked[next])
            *lowest = (unsigned)smaller(*lowest, ordering->lowest[next]);
    }
    if (*lowest == ordering->visit[node])
        order_component(ordering, node);
}

static const void *find_priorities(const Program *program, uint64_t setting)
{
    (void)setting;
    const Graph *graph = graph_of(program);
    Arena *scratch = arena_create();
    unsigned nodes = graph->nodes.count;
    Ordering ordering = {
        .graph = graph,
        .visit = NEW_ARRAY(scratch, unsigned, nodes),
        .lowest = NEW_ARRAY(scratch, unsigned, nodes),
        .stack = NEW_ARRAY(scratch, unsigned, nodes),
        .stacked = NEW_ARRAY(scratch, bool, nodes),
        .priorities = NEW_ARRAY(program->arena, uint32_t, program->code.count),
        .next = program->code.count,
    };
    for (unsigned node = 0; node < nodes; node++)
        if (graph->nodes.items[node].is_entry)
            search(&ordering, node);
    arena_destroy(scratch);
    return ordering.priorities;
}

const uint32_t *simtlab_priorities(const SimtlabKernel *kernel)
{
    return analysis_of(kernel, find_priorities, 0);
}
