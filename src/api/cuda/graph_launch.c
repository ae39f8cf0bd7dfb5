// Running graphs. An executable graph is a clone, and each launch turns its nodes into work.
#include <stdlib.h>
#include <string.h>

#include "api/cuda/graph.h"

struct CUgraphExec_st {
    CUgraph graph;
    unsigned long long flags;
    Work *last; // its launches run one at a time
};

static Handles executables;

// The nodes, each after all that it depends on. Fewer than all of them if there is a cycle.
static Nodes in_order(CUgraph graph)
{
    unsigned count = graph->nodes.count;
    unsigned *awaited = simtlab_zeroed((count + 1) * sizeof *awaited);
    Nodes *followers = simtlab_zeroed((count + 1) * sizeof *followers);
    Nodes order = {0};
    EACH (node, graph->nodes) {
        awaited[(*node)->position] = (*node)->dependencies.count;
        EACH (earlier, (*node)->dependencies)
            APPEND(followers[(*earlier)->position], *node);
        if ((*node)->dependencies.count == 0)
            APPEND(order, *node);
    }
    for (unsigned i = 0; i < order.count; i++)
        EACH (node, followers[order.items[i]->position])
            if (--awaited[(*node)->position] == 0)
                APPEND(order, *node);
    for (unsigned i = 0; i < count; i++)
        free(followers[i].items);
    free(followers);
    free(awaited);
    return order;
}

static bool is_acyclic(CUgraph graph)
{
    Nodes order = in_order(graph);
    bool acyclic = order.count == graph->nodes.count;
    free(order.items);
    EACH (node, graph->nodes) {
        const CUgraph *within;
        for (unsigned i = graphs_within(&(*node)->command, &within); acyclic && i-- > 0;)
            acyclic = is_acyclic(within[i]);
    }
    return acyclic;
}

static unsigned *value_at(uint64_t address)
{
    return (unsigned *)simtlab_device_bytes(simtlab_process_device(), address, sizeof(unsigned));
}

typedef struct {
    Work work;
    unsigned count;
    Condition conditions[];
} GraphWork;

static void reset_conditions(Work *work)
{
    const GraphWork *own = (GraphWork *)work;
    for (const Condition *each = own->conditions; each < own->conditions + own->count; each++)
        if (each->is_reset && value_at(each->address))
            *value_at(each->address) = each->initial;
    simtlab_work_done(work);
}

// The nodes are children of the work, and start once it has. After an error the rest do nothing.
Work *graph_work(CUgraph graph, CUresult *result)
{
    static const WorkHooks HOOKS = {.start = reset_conditions};
    size_t size = graph->conditions.count * sizeof(Condition);
    GraphWork *whole = simtlab_work_create(the_system(), sizeof *whole + size, &HOOKS);
    whole->count = graph->conditions.count;
    if (size)
        memcpy(whole->conditions, graph->conditions.items, size);

    Nodes order = in_order(graph);
    Work **works = simtlab_zeroed((order.count + 1) * sizeof(void *));
    EACH (each, order) {
        CUgraphNode node = *each;
        Work *work =
            node->disabled || *result ? NULL : command_work(&node->command, FROM_GRAPH, result);
        work = works[node->position] =
            work ? work : simtlab_work_create(the_system(), sizeof *work, NULL);
        simtlab_work_after_start(work, &whole->work);
        EACH (earlier, node->dependencies)
            simtlab_work_after(work, works[(*earlier)->position]);
        simtlab_work_adopt(&whole->work, work);
        simtlab_work_submit(work);
    }
    free(works);
    free(order.items);
    return &whole->work;
}

// It has its own copy of the bodies, since which will run is not known until it does.
typedef struct {
    Work work;
    Command command;
} Conditional;

static void choose_body(Work *work);

static void test(Work *work)
{
    choose_body(work->parent);
    simtlab_work_done(work);
}

// Time must pass in each round, or a loop with an empty body could never be interrupted.
static void end_round(Work *work)
{
    simtlab_work_ring_at(work, work->system->now + 1, test);
}

static void choose_body(Work *work)
{
    static const WorkHooks AGAIN = {.start = end_round};
    const CUDA_CONDITIONAL_NODE_PARAMS *own =
        &((Conditional *)work)->command.description.conditional;
    unsigned value = simtlab_saving_condition(simtlab_process_device(),
                                              value_at(own->handle) ? *value_at(own->handle) : 0);
    unsigned choice = own->type == CU_GRAPH_COND_TYPE_SWITCH ? value : value == 0;
    if (choice >= own->size)
        return;
    CUresult result = CUDA_SUCCESS;
    Work *body = graph_work(own->phGraph_out[choice], &result);
    if (result != CUDA_SUCCESS)
        simtlab_process_refuse("the body of a conditional node cannot run: %s",
                               simtlab_error_name((int)result));
    simtlab_work_adopt(work, body);
    if (own->type == CU_GRAPH_COND_TYPE_WHILE) {
        Work *again =
            as_step(STEP_CONDITION, simtlab_work_create(work->system, sizeof *again, &AGAIN));
        simtlab_work_adopt(work, again);
        simtlab_work_after(again, body);
        simtlab_work_submit(again);
    }
    simtlab_work_submit(body);
}

static void start_conditional(Work *work)
{
    static const WorkHooks HOOKS = {.start = test};
    Work *first = as_step(STEP_CONDITION, simtlab_work_create(work->system, sizeof *first, &HOOKS));
    simtlab_work_adopt(work, first);
    simtlab_work_submit(first);
    simtlab_work_done(work);
}

static void discard_conditional(Work *work)
{
    command_free(&((Conditional *)work)->command);
}

Work *conditional_work(const Command *command)
{
    static const WorkHooks HOOKS = {.start = start_conditional, .discard = discard_conditional};
    Conditional *conditional = simtlab_work_create(the_system(), sizeof *conditional, &HOOKS);
    command_keep(&conditional->command, command);
    return &conditional->work;
}

static bool is_executable(CUgraphExec executable)
{
    return simtlab_handle_find(&executables, executable);
}

CUresult find_executable_node(CUgraphExec executable, CUgraphNode original, CUgraphNode *node)
{
    REQUIRE(is_executable(executable) && is_node(original), INVALID_VALUE);
    *node = find_copy(executable->graph, original);
    return *node ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    ENTER_CONTEXT;
    REQUIRE(phGraphExec && is_graph(hGraph) &&
                flags < 2ULL * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY && is_acyclic(hGraph),
            INVALID_VALUE);
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return not_supported("launching a graph from the device");
    // Its memory has one address, and so one executable graph at a time.
    EACH (node, hGraph->nodes) {
        const CUgraphNodeParams *own = &(*node)->command.description;
        REQUIRE(own->type != CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
                    hold_graph_allocation(own->alloc.dptr, 0) == 1,
                NOT_SUPPORTED);
    }
    *phGraphExec = simtlab_handle_add(&executables, NULL, sizeof **phGraphExec);
    **phGraphExec = (struct CUgraphExec_st){graph_clone(hGraph, true), flags, NULL};
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *phGraphExec, CUgraph hGraph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *instantiateParams)
{
    REQUIRE(instantiateParams, INVALID_VALUE);
    CUresult result = cuGraphInstantiateWithFlags(phGraphExec, hGraph, instantiateParams->flags);
    instantiateParams->hErrNode_out = NULL;
    instantiateParams->result_out =
        result == CUDA_SUCCESS ? CUDA_GRAPH_INSTANTIATE_SUCCESS : CUDA_GRAPH_INSTANTIATE_ERROR;
    return result;
}

CUresult cuGraphExecGetFlags(CUgraphExec hGraphExec, cuuint64_t *flags)
{
    ENTER;
    REQUIRE(is_executable(hGraphExec), INVALID_VALUE);
    return ANSWER(flags, hGraphExec->flags & ~(cuuint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    ENTER;
    REQUIRE(is_executable(hGraphExec), INVALID_VALUE);
    graph_destroy(hGraphExec->graph);
    simtlab_work_keep(&hGraphExec->last, NULL);
    simtlab_handle_remove(&executables, hGraphExec);
    return CUDA_SUCCESS;
}

// A graph is on the device from the start.
CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream)
{
    ENTER;
    REQUIRE(is_executable(hGraphExec), INVALID_VALUE);
    return find_stream(&hStream);
}

// What an earlier launch allocated must have been freed, unless the graph does that itself.
static CUresult prepare_nodes(CUgraphExec executable, int priority)
{
    EACH (node, executable->graph->nodes) {
        Command *command = &(*node)->command;
        if (command->description.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
            TRY(check_graph_allocation(command->description.alloc.dptr,
                                       executable->flags &
                                           CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
        if (!(executable->flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY))
            command->launch.priority = priority;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    ENTER;
    REQUIRE(is_executable(hGraphExec), INVALID_VALUE);
    TRY(find_stream(&hStream));
    TRY(check_not_captured(hStream));
    TRY(prepare_nodes(hGraphExec, hStream->priority));
    simtlab_pages_notice_host(the_system());
    CUresult result = CUDA_SUCCESS;
    Work *work = graph_work(hGraphExec->graph, &result);
    simtlab_work_after(work, hGraphExec->last);
    simtlab_work_keep(&hGraphExec->last, work);
    stream_append(hStream, work);
    return result;
}

// Nodes are paired in the order that they were added.
static CUgraphExecUpdateResult compare(CUgraph old, CUgraph fresh, CUgraphNode *culprit)
{
    if (old->nodes.count != fresh->nodes.count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    EACH (node, fresh->nodes) {
        CUgraphNode before = old->nodes.items[(*node)->position];
        const Nodes *earlier = &(*node)->dependencies;
        *culprit = *node;
        if (before->command.description.type != (*node)->command.description.type)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        bool same = earlier->count == before->dependencies.count;
        for (unsigned i = 0; same && i < earlier->count; i++)
            same = earlier->items[i]->position == before->dependencies.items[i]->position;
        if (!same)
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    }
    *culprit = NULL;
    return is_acyclic(fresh) ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR;
}

CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph,
                           CUgraphExecUpdateResultInfo *resultInfo)
{
    ENTER;
    REQUIRE(is_executable(hGraphExec) && is_graph(hGraph) && resultInfo, INVALID_VALUE);
    *resultInfo = (CUgraphExecUpdateResultInfo){0};
    resultInfo->result = compare(hGraphExec->graph, hGraph, &resultInfo->errorNode);
    REQUIRE(resultInfo->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, GRAPH_EXEC_UPDATE_FAILURE);
    CUgraph fresh = graph_clone(hGraph, true);
    EACH (node, fresh->nodes) {
        CUgraphNode before = hGraphExec->graph->nodes.items[(*node)->position];
        (*node)->origin = before->origin;
        (*node)->disabled = before->disabled;
    }
    graph_destroy(hGraphExec->graph);
    hGraphExec->graph = fresh;
    return CUDA_SUCCESS;
}
