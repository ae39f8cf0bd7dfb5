// The control-flow graph, its loops and its post-dominators.
#include "compile/flow.h"

static bool ends_basic_block(const Instruction *instruction)
{
    return class_of(instruction) == CLASS_CONTROL && instruction->op != OP_LABEL;
}

// Lanes that leave at a guarded exit are no longer anyone's concern, so it makes no edge.
static void connect(Flow *flow, unsigned index)
{
    BasicBlock *block = &flow->blocks.items[index];
    const Instruction *last = &flow->function->code.items[block->end - 1];
    bool falls_through = !ends_basic_block(last) || is_guarded(last) || last->op == OP_CALL;
    JumpTable targets = branch_targets(last);
    block->successors = NEW_ARRAY(flow->arena, unsigned, 1 + targets.count);
    if (falls_through && index + 1 < flow->blocks.count)
        block->successors[block->successor_count++] = index + 1;
    EACH (target, targets)
        block->successors[block->successor_count++] = flow->block_of_label[*target];
}

Flow *flow_create(Function *function)
{
    Arena *arena = arena_create();
    Flow *flow = NEW(arena, Flow);
    flow->arena = arena;
    flow->function = function;
    flow->block_of_label = NEW_ARRAY(arena, unsigned, function->label_count);

    const Instruction *code = function->code.items;
    for (unsigned i = 0; i < function->code.count; i++) {
        bool is_label = code[i].op == OP_LABEL;
        if (i == 0 || ends_basic_block(&code[i - 1]) || (is_label && code[i - 1].op != OP_LABEL))
            PUSH(arena, flow->blocks, (BasicBlock){.first = i});
        flow->blocks.items[flow->blocks.count - 1].end = i + 1;
        if (is_label)
            flow->block_of_label[code[i].target] = flow->blocks.count - 1;
    }
    for (unsigned i = 0; i < flow->blocks.count; i++)
        connect(flow, i);
    return flow;
}

void flow_destroy(Flow *flow)
{
    arena_destroy(flow->arena);
}

unsigned *find_loop_depths(const Flow *flow)
{
    const Code *code = &flow->function->code;
    unsigned *depths = NEW_ARRAY(flow->arena, unsigned, code->count + 1);
    for (unsigned i = 0; i < code->count; i++) {
        unsigned start = i + 1;
        JumpTable targets = branch_targets(&code->items[i]);
        EACH (label, targets)
            start = (unsigned)smaller(start, position_of_label(flow, *label));
        depths[start]++;
        depths[i + 1]--;
    }
    for (unsigned i = 1; i < code->count; i++)
        depths[i] += depths[i - 1];
    return depths;
}

// The graph reversed, with one more node that stands for leaving the function.
typedef struct {
    ARRAY(unsigned) predecessors;
    unsigned visited_edges, searched_from;
    bool seen, leaves;
    unsigned rank; // in post-order from the extra node
    unsigned parent;
} Node;

typedef struct {
    Node *nodes;
    unsigned *by_rank, ranked, *stack;
} Reversed;

static void rank_from(Reversed *graph, unsigned start)
{
    unsigned depth = 0;
    graph->stack[depth++] = start;
    graph->nodes[start].seen = graph->nodes[start].leaves = true;
    while (depth > 0) {
        Node *node = &graph->nodes[graph->stack[depth - 1]];
        if (node->visited_edges == node->predecessors.count) {
            node->rank = graph->ranked;
            graph->by_rank[graph->ranked++] = graph->stack[--depth];
            continue;
        }
        unsigned next = node->predecessors.items[node->visited_edges++];
        if (!graph->nodes[next].seen)
            graph->stack[depth++] = next;
        graph->nodes[next].seen = true;
    }
}

static unsigned common_ancestor(const Node *nodes, unsigned a, unsigned b)
{
    if (a == NO_BLOCK)
        return b;
    while (a != b) {
        if (nodes[a].rank < nodes[b].rank)
            a = nodes[a].parent;
        else
            b = nodes[b].parent;
    }
    return a;
}

static unsigned first_reachable(const Flow *flow, Reversed *graph, unsigned start)
{
    unsigned first = start;
    unsigned depth = 0;
    for (graph->stack[depth++] = start; depth > 0;) {
        const BasicBlock *block = &flow->blocks.items[graph->stack[--depth]];
        for (unsigned s = 0; s < block->successor_count; s++) {
            unsigned next = block->successors[s];
            if (graph->nodes[next].searched_from == start + 1 || graph->nodes[next].seen)
                continue;
            graph->nodes[next].searched_from = start + 1;
            graph->stack[depth++] = next;
            first = (unsigned)smaller(first, next);
        }
    }
    return first;
}

static Reversed reverse(Flow *flow)
{
    unsigned count = flow->blocks.count;
    Reversed graph = {
        .nodes = NEW_ARRAY(flow->arena, Node, count + 1),
        .by_rank = NEW_ARRAY(flow->arena, unsigned, count),
        .stack = NEW_ARRAY(flow->arena, unsigned, count),
    };
    for (unsigned b = 0; b < count; b++) {
        const BasicBlock *block = &flow->blocks.items[b];
        graph.nodes[b].parent = NO_BLOCK;
        for (unsigned s = 0; s < block->successor_count; s++)
            PUSH(flow->arena, graph.nodes[block->successors[s]].predecessors, b);
    }
    for (unsigned b = 0; b < count; b++)
        if (flow->blocks.items[b].successor_count == 0)
            rank_from(&graph, b);
    // A loop that only guarded exits leave still reconverges: its head counts as the way out.
    for (unsigned b = count; b-- > 0;)
        if (!graph.nodes[b].seen)
            rank_from(&graph, first_reachable(flow, &graph, b));
    graph.nodes[count] = (Node){.rank = count, .parent = count};
    return graph;
}

// The iteration of Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
void find_post_dominators(Flow *flow)
{
    unsigned outside = flow->blocks.count;
    Reversed graph = reverse(flow);
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned rank = outside; rank-- > 0;) {
            BasicBlock *block = &flow->blocks.items[graph.by_rank[rank]];
            Node *node = &graph.nodes[graph.by_rank[rank]];
            unsigned parent = NO_BLOCK;
            for (unsigned s = 0; s < block->successor_count; s++)
                if (graph.nodes[block->successors[s]].parent != NO_BLOCK)
                    parent = common_ancestor(graph.nodes, parent, block->successors[s]);
            block->post_dominator = parent == outside ? NO_BLOCK : parent;
            parent = node->leaves ? outside : parent;
            changed |= parent != node->parent;
            node->parent = parent;
        }
    }
}
