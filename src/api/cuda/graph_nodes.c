// Adding nodes, and reading and changing their parameters. Each type's own calls are the general
// ones, on that type's part of CUgraphNodeParams.
#include <string.h>

#include "api/cuda/graph.h"

CUresult cuGraphAddNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                        const CUgraphEdgeData *dependencyData, size_t numDependencies,
                        CUgraphNodeParams *nodeParams)
{
    ENTER_CONTEXT;
    (void)dependencyData;
    Nodes earlier;
    Command command;
    REQUIRE(phGraphNode, INVALID_VALUE);
    TRY(read_nodes(hGraph, dependencies, numDependencies, &earlier));
    TRY(command_describe(&command, context, nodeParams));
    *phGraphNode = graph_add(hGraph, &command, &earlier);

    const CUgraphNodeParams *kept = &(*phGraphNode)->command.description;
    if (kept->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        nodeParams->alloc.dptr = kept->alloc.dptr;
    if (kept->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        nodeParams->conditional.phGraph_out = kept->conditional.phGraph_out;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    ENTER;
    REQUIRE(is_node(hNode), INVALID_VALUE);
    return ANSWER(type, hNode->command.description.type);
}

CUresult simtlab_node_parameters(CUgraphNode node, CUgraphNodeType type,
                                 CUgraphNodeParams *description)
{
    ENTER;
    REQUIRE(is_node(node) && node->command.description.type == type, INVALID_VALUE);
    return ANSWER(description, node->command.description);
}

// A kernel keeps its attributes.
CUresult cuGraphNodeSetParams(CUgraphNode hNode, CUgraphNodeParams *nodeParams)
{
    ENTER_CONTEXT;
    REQUIRE(is_node(hNode) && nodeParams && nodeParams->type == hNode->command.description.type,
            INVALID_VALUE);
    CUgraphNodeType type = nodeParams->type;
    REQUIRE(type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE &&
                type != CU_GRAPH_NODE_TYPE_CONDITIONAL,
            NOT_SUPPORTED);
    Command old = hNode->command;
    Command command = {
        *nodeParams, context,
        .launch = {.priority = old.launch.priority, .cooperative = old.launch.cooperative}};
    memcpy(command.launch.cluster, old.launch.cluster, sizeof old.launch.cluster);
    TRY(type == CU_GRAPH_NODE_TYPE_KERNEL ? describe_launch(&command)
                                          : command_describe(&command, context, nodeParams));
    Command kept; // apart from the node, which a child graph's clone may include
    command_keep(&kept, &command);
    hNode->command = kept;
    command_free(&old);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                  CUgraphNodeParams *nodeParams)
{
    ENTER;
    TRY(find_executable_node(hGraphExec, hNode, &hNode));
    return cuGraphNodeSetParams(hNode, nodeParams);
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       const CUkernelNodeAttrValue *value)
{
    ENTER;
    REQUIRE(is_node(hNode) && hNode->command.description.type == CU_GRAPH_NODE_TYPE_KERNEL && value,
            INVALID_VALUE);
    return apply_launch_attribute(hNode->command.context, &hNode->command.launch, attr, value);
}

static CUresult find_switchable(CUgraphExec executable, CUgraphNode *node)
{
    TRY(find_executable_node(executable, *node, node));
    return (*node)->command.description.type <= CU_GRAPH_NODE_TYPE_MEMSET
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled)
{
    ENTER;
    TRY(find_switchable(hGraphExec, &hNode));
    hNode->disabled = !isEnabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned *isEnabled)
{
    ENTER;
    TRY(find_switchable(hGraphExec, &hNode));
    return ANSWER(isEnabled, !hNode->disabled);
}

typedef struct {
    CUgraphNodeType type;
    size_t offset, size;
} Part;

#define PART(type, field, size) \
    ((Part){CU_GRAPH_NODE_TYPE_##type, offsetof(CUgraphNodeParams, field), size})

// Each older structure is how the newer one starts. Nothing is a node of no type.
static CUgraphNodeParams *describe(CUgraphNodeParams *description, Part part, const void *given)
{
    *description = (CUgraphNodeParams){.type = part.type};
    return given ? memcpy((char *)description + part.offset, given, part.size), description : NULL;
}

static CUresult read_part(CUgraphNode node, Part part, void *answer)
{
    CUgraphNodeParams description;
    REQUIRE(answer, INVALID_VALUE);
    TRY(simtlab_node_parameters(node, part.type, &description));
    memcpy(answer, (char *)&description + part.offset, part.size);
    return CUDA_SUCCESS;
}

#define DESCRIBED(part, given) describe(&(CUgraphNodeParams){0}, part, given)
#define LIST(...) __VA_ARGS__
#define ADD(name, part, given, parameters)                                                    \
    CUresult name(CUgraphNode *node, CUgraph graph, const CUgraphNode *earlier, size_t count, \
                  LIST parameters)                                                            \
    {                                                                                         \
        return cuGraphAddNode(node, graph, earlier, NULL, count, DESCRIBED(part, given));     \
    }
#define GET(name, part, Pointer)                    \
    CUresult name(CUgraphNode node, Pointer answer) \
    {                                               \
        return read_part(node, part, answer);       \
    }
#define SET(name, part, given, parameters)                         \
    CUresult name(CUgraphNode node, LIST parameters)               \
    {                                                              \
        return cuGraphNodeSetParams(node, DESCRIBED(part, given)); \
    }
#define UPDATE(name, part, given, parameters)                                      \
    CUresult name(CUgraphExec executable, CUgraphNode node, LIST parameters)       \
    {                                                                              \
        return cuGraphExecNodeSetParams(executable, node, DESCRIBED(part, given)); \
    }

#define KERNEL PART(KERNEL, kernel, sizeof(CUDA_KERNEL_NODE_PARAMS))
#define COPY PART(MEMCPY, memcpy.copyParams, sizeof(CUDA_MEMCPY3D))
#define FILL PART(MEMSET, memset, sizeof(CUDA_MEMSET_NODE_PARAMS))
#define HOST PART(HOST, host, sizeof(CUDA_HOST_NODE_PARAMS))
#define CHILD PART(GRAPH, graph, sizeof(void *))
#define RECORD PART(EVENT_RECORD, eventRecord, sizeof(void *))
#define WAIT PART(WAIT_EVENT, eventWait, sizeof(void *))
#define ALLOCATE PART(MEM_ALLOC, alloc, sizeof(CUDA_MEM_ALLOC_NODE_PARAMS))
#define RELEASE PART(MEM_FREE, free, sizeof(CUdeviceptr))
#define BATCH PART(BATCH_MEM_OP, memOp, sizeof(CUDA_BATCH_MEM_OP_NODE_PARAMS))
// The addresses say where a copy or a fill is.
#define ANY_CONTEXT CUcontext context __attribute__((unused))

// clang-format off
ADD(cuGraphAddKernelNode, KERNEL, given, (const CUDA_KERNEL_NODE_PARAMS *given))
GET(cuGraphKernelNodeGetParams, KERNEL, CUDA_KERNEL_NODE_PARAMS *)
SET(cuGraphKernelNodeSetParams, KERNEL, given, (const CUDA_KERNEL_NODE_PARAMS *given))
UPDATE(cuGraphExecKernelNodeSetParams, KERNEL, given, (const CUDA_KERNEL_NODE_PARAMS *given))

ADD(cuGraphAddMemcpyNode, COPY, given, (const CUDA_MEMCPY3D *given, ANY_CONTEXT))
GET(cuGraphMemcpyNodeGetParams, COPY, CUDA_MEMCPY3D *)
SET(cuGraphMemcpyNodeSetParams, COPY, given, (const CUDA_MEMCPY3D *given))
UPDATE(cuGraphExecMemcpyNodeSetParams, COPY, given, (const CUDA_MEMCPY3D *given, ANY_CONTEXT))

ADD(cuGraphAddMemsetNode, FILL, given, (const CUDA_MEMSET_NODE_PARAMS *given, ANY_CONTEXT))
GET(cuGraphMemsetNodeGetParams, FILL, CUDA_MEMSET_NODE_PARAMS *)
SET(cuGraphMemsetNodeSetParams, FILL, given, (const CUDA_MEMSET_NODE_PARAMS *given))
UPDATE(cuGraphExecMemsetNodeSetParams, FILL, given, (const CUDA_MEMSET_NODE_PARAMS *given, ANY_CONTEXT))

ADD(cuGraphAddHostNode, HOST, given, (const CUDA_HOST_NODE_PARAMS *given))
GET(cuGraphHostNodeGetParams, HOST, CUDA_HOST_NODE_PARAMS *)
SET(cuGraphHostNodeSetParams, HOST, given, (const CUDA_HOST_NODE_PARAMS *given))
UPDATE(cuGraphExecHostNodeSetParams, HOST, given, (const CUDA_HOST_NODE_PARAMS *given))

ADD(cuGraphAddChildGraphNode, CHILD, &child, (CUgraph child))
GET(cuGraphChildGraphNodeGetGraph, CHILD, CUgraph *)
UPDATE(cuGraphExecChildGraphNodeSetParams, CHILD, &child, (CUgraph child))

ADD(cuGraphAddEventRecordNode, RECORD, &event, (CUevent event))
GET(cuGraphEventRecordNodeGetEvent, RECORD, CUevent *)
SET(cuGraphEventRecordNodeSetEvent, RECORD, &event, (CUevent event))
UPDATE(cuGraphExecEventRecordNodeSetEvent, RECORD, &event, (CUevent event))

ADD(cuGraphAddEventWaitNode, WAIT, &event, (CUevent event))
GET(cuGraphEventWaitNodeGetEvent, WAIT, CUevent *)
SET(cuGraphEventWaitNodeSetEvent, WAIT, &event, (CUevent event))
UPDATE(cuGraphExecEventWaitNodeSetEvent, WAIT, &event, (CUevent event))

ADD(cuGraphAddBatchMemOpNode, BATCH, given, (const CUDA_BATCH_MEM_OP_NODE_PARAMS *given))
GET(cuGraphBatchMemOpNodeGetParams, BATCH, CUDA_BATCH_MEM_OP_NODE_PARAMS *)
SET(cuGraphBatchMemOpNodeSetParams, BATCH, given, (const CUDA_BATCH_MEM_OP_NODE_PARAMS *given))
UPDATE(cuGraphExecBatchMemOpNodeSetParams, BATCH, given, (const CUDA_BATCH_MEM_OP_NODE_PARAMS *given))

GET(cuGraphMemAllocNodeGetParams, ALLOCATE, CUDA_MEM_ALLOC_NODE_PARAMS *)
ADD(cuGraphAddMemFreeNode, RELEASE, &address, (CUdeviceptr address))
GET(cuGraphMemFreeNodeGetParams, RELEASE, CUdeviceptr *)
// clang-format on

CUresult cuGraphAddEmptyNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                             const CUgraphNode *dependencies, size_t numDependencies)
{
    return cuGraphAddNode(phGraphNode, hGraph, dependencies, NULL, numDependencies,
                          &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                                const CUgraphNode *dependencies, size_t numDependencies,
                                CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams)
{
    CUgraphNodeParams description;
    TRY(cuGraphAddNode(phGraphNode, hGraph, dependencies, NULL, numDependencies,
                       describe(&description, ALLOCATE, nodeParams)));
    nodeParams->dptr = description.alloc.dptr;
    return CUDA_SUCCESS;
}
