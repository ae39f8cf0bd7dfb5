// Graphs, their nodes and their edges.
#include <stdlib.h>
#include <string.h>

#include "api/cuda/graph.h"

static Handles graphs, nodes;

bool is_graph(CUgraph graph)
{
    return simtlab_handle_find(&graphs, graph);
}

bool is_node(CUgraphNode node)
{
    return simtlab_handle_find(&nodes, node);
}

unsigned graphs_within(const Command *command, const CUgraph **within)
{
    const CUgraphNodeParams *own = &command->description;
    bool is_conditional = own->type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
    *within = is_conditional ? own->conditional.phGraph_out : &own->graph.graph;
    return is_conditional ? own->conditional.size : own->type == CU_GRAPH_NODE_TYPE_GRAPH;
}

CUgraph graph_create(bool is_owned)
{
    CUgraph graph = simtlab_handle_add(&graphs, NULL, sizeof *graph);
    graph->is_owned = is_owned;
    return graph;
}

static CUgraphNode *find_in(const Nodes *list, CUgraphNode node)
{
    EACH (item, *list)
        if (*item == node)
            return item;
    return NULL;
}

void include_node(Nodes *list, CUgraphNode node)
{
    if (!find_in(list, node))
        APPEND(*list, node);
}

static bool exclude_node(Nodes *list, CUgraphNode node)
{
    CUgraphNode *item = find_in(list, node);
    if (item)
        memmove(item, item + 1, (size_t)(list->items + --list->count - item) * sizeof(void *));
    return item;
}

CUgraphNode graph_add(CUgraph graph, const Command *command, const Nodes *dependencies)
{
    static uint64_t created;
    CUgraphNode node = simtlab_handle_add(&nodes, NULL, sizeof *node);
    node->graph = graph;
    node->number = ++created;
    node->position = graph->nodes.count;
    command_keep(&node->command, command);
    EACH (earlier, *dependencies)
        APPEND(node->dependencies, *earlier);
    APPEND(graph->nodes, node);
    return node;
}

CUgraph graph_clone(CUgraph graph, bool is_owned)
{
    CUgraph clone = graph_create(is_owned);
    EACH (original, graph->nodes) {
        CUgraphNode node = graph_add(clone, &(*original)->command, &(*original)->dependencies);
        node->origin = (*original)->number;
        node->disabled = (*original)->disabled;
    }
    EACH (node, clone->nodes)
        EACH (earlier, (*node)->dependencies)
            *earlier = clone->nodes.items[(*earlier)->position];
    EACH (condition, graph->conditions)
        APPEND(clone->conditions, *condition);
    return clone;
}

static void free_node(CUgraphNode node)
{
    command_free(&node->command);
    free(node->dependencies.items);
    simtlab_handle_remove(&nodes, node);
}

// Its conditions are shared with its clones, so they last as long as their context.
void graph_destroy(CUgraph graph)
{
    end_captures_into(graph);
    EACH (node, graph->nodes)
        free_node(*node);
    free(graph->nodes.items);
    free(graph->conditions.items);
    simtlab_handle_remove(&graphs, graph);
}

CUgraphNode find_copy(CUgraph clone, CUgraphNode original)
{
    if (original->position < clone->nodes.count &&
        clone->nodes.items[original->position]->origin == original->number)
        return clone->nodes.items[original->position];
    EACH (node, clone->nodes) {
        const CUgraph *within;
        CUgraphNode found = (*node)->origin == original->number ? *node : NULL;
        for (unsigned i = graphs_within(&(*node)->command, &within); !found && i-- > 0;)
            found = find_copy(within[i], original);
        if (found)
            return found;
    }
    return NULL;
}

// An edge that lets a kernel start early is taken as a full one, which any program must allow for.
CUresult read_nodes(CUgraph graph, const CUgraphNode *given, size_t count, Nodes *list)
{
    REQUIRE(is_graph(graph) && (given || !count) && count <= graph->nodes.count, INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        const Nodes before = {(CUgraphNode *)given, (unsigned)i, 0};
        REQUIRE(is_node(given[i]) && given[i]->graph == graph && !find_in(&before, given[i]),
                INVALID_VALUE);
    }
    *list = (Nodes){(CUgraphNode *)given, (unsigned)count, 0};
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    ENTER;
    REQUIRE(flags == 0, INVALID_VALUE);
    return ANSWER(phGraph, graph_create(false));
}

CUresult cuGraphClone(CUgraph *phGraphClone, CUgraph originalGraph)
{
    ENTER;
    REQUIRE(is_graph(originalGraph), INVALID_VALUE);
    EACH (node, originalGraph->nodes) {
        CUgraphNodeType type = (*node)->command.description.type;
        REQUIRE(type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE &&
                    type != CU_GRAPH_NODE_TYPE_CONDITIONAL,
                NOT_SUPPORTED);
    }
    return ANSWER(phGraphClone, graph_clone(originalGraph, false));
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    ENTER;
    REQUIRE(is_graph(hGraph) && !hGraph->is_owned, INVALID_VALUE);
    REQUIRE(!hGraph->captures, ILLEGAL_STATE);
    graph_destroy(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeFindInClone(CUgraphNode *phNode, CUgraphNode hOriginalNode,
                                CUgraph hClonedGraph)
{
    ENTER;
    REQUIRE(is_node(hOriginalNode) && is_graph(hClonedGraph) &&
                find_copy(hClonedGraph, hOriginalNode),
            INVALID_VALUE);
    return ANSWER(phNode, find_copy(hClonedGraph, hOriginalNode));
}

CUresult cuGraphDestroyNode(CUgraphNode hNode)
{
    ENTER;
    REQUIRE(is_node(hNode), INVALID_VALUE);
    CUgraph graph = hNode->graph;
    REQUIRE(!graph->captures, ILLEGAL_STATE);
    exclude_node(&graph->nodes, hNode);
    for (unsigned i = 0; i < graph->nodes.count; i++) {
        graph->nodes.items[i]->position = i;
        exclude_node(&graph->nodes.items[i]->dependencies, hNode);
    }
    free_node(hNode);
    return CUDA_SUCCESS;
}

static CUresult change_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                             size_t count, bool adds)
{
    ENTER;
    REQUIRE(is_graph(graph) && (!count || (from && to)), INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(is_node(from[i]) && is_node(to[i]) && from[i] != to[i] && from[i]->graph == graph &&
                    to[i]->graph == graph,
                INVALID_VALUE);
        REQUIRE(adds == !find_in(&to[i]->dependencies, from[i]), INVALID_VALUE);
    }
    for (size_t i = 0; i < count; i++)
        if (adds)
            include_node(&to[i]->dependencies, from[i]);
        else
            exclude_node(&to[i]->dependencies, from[i]);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    (void)edgeData;
    return change_edges(hGraph, from, to, numDependencies, true);
}

CUresult cuGraphRemoveDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    (void)edgeData;
    return change_edges(hGraph, from, to, numDependencies, false);
}

// With no array the program is told how many there are; with one, how many were written.
static CUresult hand_over(Nodes *list, CUgraphNode *array, CUgraphEdgeData *edges, size_t *count)
{
    for (size_t i = 0; count && array && i < *count; i++) {
        array[i] = i < list->count ? list->items[i] : NULL;
        if (edges)
            edges[i] = (CUgraphEdgeData){0};
    }
    CUresult result = ANSWER(count, array ? smaller(*count, list->count) : list->count);
    free(list->items);
    return result;
}

typedef bool NodeTest(CUgraphNode node, CUgraphNode other);

static bool is_any(CUgraphNode node, CUgraphNode other)
{
    return node != other;
}

static bool is_root(CUgraphNode node, CUgraphNode other)
{
    return is_any(node, other) && node->dependencies.count == 0;
}

static bool is_after(CUgraphNode node, CUgraphNode other)
{
    return find_in(&node->dependencies, other);
}

static bool is_before(CUgraphNode node, CUgraphNode other)
{
    return is_after(other, node);
}

static CUresult list_nodes(CUgraph graph, NodeTest *test, CUgraphNode other, CUgraphNode *array,
                           CUgraphEdgeData *edges, size_t *count)
{
    ENTER;
    REQUIRE(other ? is_node(other) : graph && is_graph(graph), INVALID_VALUE);
    Nodes list = {0};
    EACH (node, (other ? other->graph : graph)->nodes)
        if (test(*node, other))
            APPEND(list, *node);
    return hand_over(&list, array, edges, count);
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes_out, size_t *numNodes)
{
    return list_nodes(hGraph, is_any, NULL, nodes_out, NULL, numNodes);
}

CUresult cuGraphGetRootNodes(CUgraph hGraph, CUgraphNode *rootNodes, size_t *numRootNodes)
{
    return list_nodes(hGraph, is_root, NULL, rootNodes, NULL, numRootNodes);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode hNode, CUgraphNode *dependencies,
                                    CUgraphEdgeData *edgeData, size_t *numDependencies)
{
    return list_nodes(NULL, is_before, hNode, dependencies, edgeData, numDependencies);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode hNode, CUgraphNode *dependentNodes,
                                      CUgraphEdgeData *edgeData, size_t *numDependentNodes)
{
    return list_nodes(NULL, is_after, hNode, dependentNodes, edgeData, numDependentNodes);
}

CUresult cuGraphGetEdges(CUgraph hGraph, CUgraphNode *from, CUgraphNode *to,
                         CUgraphEdgeData *edgeData, size_t *numEdges)
{
    ENTER;
    REQUIRE(is_graph(hGraph) && numEdges && !from == !to, INVALID_VALUE);
    Nodes starts = {0};
    Nodes ends = {0};
    EACH (node, hGraph->nodes)
        EACH (earlier, (*node)->dependencies) {
            APPEND(starts, *earlier);
            APPEND(ends, *node);
        }
    size_t room = *numEdges;
    hand_over(&starts, from, edgeData, &room);
    return hand_over(&ends, to, NULL, numEdges);
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *pHandle_out, CUgraph hGraph,
                                        CUcontext ctx, unsigned defaultLaunchValue, unsigned flags)
{
    ENTER;
    REQUIRE(pHandle_out && is_graph(hGraph) && is_context(ctx) &&
                flags <= CU_GRAPH_COND_ASSIGN_DEFAULT,
            INVALID_VALUE);
    Region *region;
    TRY(allocate_as(ctx, AS_OBJECT, (RegionRequest){.size = sizeof defaultLaunchValue}, &region));
    Condition condition = {region->address, defaultLaunchValue, flags != 0};
    APPEND(hGraph->conditions, condition);
    const unsigned given[] = {defaultLaunchValue, flags};
    simtlab_saving_note(ctx->device, "a graph's condition", given, sizeof given);
    return ANSWER(pHandle_out, region->address);
}
