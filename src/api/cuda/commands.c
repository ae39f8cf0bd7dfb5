// Commands: checking one, keeping it in a graph, and turning it into work.
#include <stdlib.h>
#include <string.h>

#include "api/cuda/graph.h"

static CUresult check_conditional(const CUDA_CONDITIONAL_NODE_PARAMS *conditional)
{
    unsigned most = conditional->type == CU_GRAPH_COND_TYPE_IF      ? 2
                    : conditional->type == CU_GRAPH_COND_TYPE_WHILE ? 1
                                                                    : 1 << 16;
    REQUIRE(conditional->type <= CU_GRAPH_COND_TYPE_SWITCH && conditional->size >= 1 &&
                conditional->size <= most && allocated_as(conditional->handle, AS_OBJECT),
            INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult command_describe(Command *command, CUcontext context, const CUgraphNodeParams *description)
{
    REQUIRE(description, INVALID_VALUE);
    *command = (Command){.description = *description, .context = context};
    switch (description->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return describe_launch(command);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return describe_copy(command);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return describe_fill(command);
    case CU_GRAPH_NODE_TYPE_HOST:
        return description->host.fn ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return is_graph(description->graph.graph) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return is_event(description->eventWait.event) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return reserve_for_graph(command);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return check_graph_allocation(description->free.dptr, true);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return describe_memory_operations(command);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        command->description.conditional.phGraph_out = NULL;
        return check_conditional(&description->conditional);
    default:
        return not_supported("a node for an external semaphore");
    }
}

static void *duplicate(const void *items, size_t size)
{
    void *copy = simtlab_zeroed(size + 1);
    return size ? memcpy(copy, items, size) : copy;
}

// The program can ask for a pointer to each argument, so those go before the bytes.
static void keep_arguments(Command *to, const Command *from)
{
    uint8_t *const *originals = from->storage;
    const Program *program = from->launch.program;
    if (!originals) {
        to->argument_count = program->kernel->signature.arguments.count;
        to->parameter_bytes = program->parameter_bytes;
    }
    uint8_t **pointers = to->storage =
        simtlab_zeroed(to->argument_count * sizeof(void *) + to->parameter_bytes + 1);
    uint8_t *bytes = (uint8_t *)(pointers + to->argument_count);
    to->launch.parameters = memcpy(bytes, from->launch.parameters, to->parameter_bytes);
    for (unsigned i = 0; i < to->argument_count; i++)
        pointers[i] =
            bytes + (originals ? (size_t)(originals[i] - (const uint8_t *)from->launch.parameters)
                               : program->kernel->signature.arguments.items[i]->address);
    to->description.kernel.kernelParams = (void **)pointers;
    to->description.kernel.extra = NULL;
}

static void keep_allocation(Command *command)
{
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 *request = &command->description.alloc;
    request->accessDescs = command->storage =
        duplicate(request->accessDescs, request->accessDescCount * sizeof *request->accessDescs);
    hold_graph_allocation(request->dptr, 1);
}

static void keep_bodies(Command *command)
{
    CUDA_CONDITIONAL_NODE_PARAMS *conditional = &command->description.conditional;
    CUgraph *bodies = command->storage = simtlab_zeroed(conditional->size * sizeof(void *));
    for (unsigned i = 0; i < conditional->size; i++)
        bodies[i] = conditional->phGraph_out ? graph_clone(conditional->phGraph_out[i], true)
                                             : graph_create(true);
    conditional->phGraph_out = bodies;
}

void command_keep(Command *to, const Command *from)
{
    *to = *from;
    to->storage = NULL;
    to->staged = false;
    CUgraphNodeParams *own = &to->description;
    if (own->type == CU_GRAPH_NODE_TYPE_KERNEL)
        keep_arguments(to, from);
    else if (own->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        keep_bodies(to);
    else if (own->type == CU_GRAPH_NODE_TYPE_GRAPH)
        own->graph.graph = graph_clone(own->graph.graph, true);
    else if (own->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        own->memOp.paramArray = to->storage =
            duplicate(own->memOp.paramArray, own->memOp.count * sizeof *own->memOp.paramArray);
    else if (own->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        keep_allocation(to);
}

void command_free(Command *command)
{
    const CUgraph *graphs;
    for (unsigned i = graphs_within(command, &graphs); i-- > 0;)
        graph_destroy(graphs[i]);
    if (command->description.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        hold_graph_allocation(command->description.alloc.dptr, -1);
    free(command->storage);
}

static Work *launch_work(const Command *command, LaunchOrigin origin, CUresult *result)
{
    CUfunction function = command->description.kernel.func;
    Error error;
    *result = find_function(&function); // its module may have gone since a graph was made
    if (*result == CUDA_SUCCESS && function->number != command->function_number)
        *result = CUDA_ERROR_INVALID_HANDLE;
    if (*result != CUDA_SUCCESS)
        return NULL;
    Work *work = simtlab_launch_work(command->context->device, &command->launch, origin, &error);
    *result = work ? CUDA_SUCCESS : as_result(error.kind);
    return work;
}

static Work *event_work(const Command *command, CUresult *result)
{
    CUevent event = command->description.eventWait.event;
    if (!is_event(event)) {
        *result = CUDA_ERROR_INVALID_HANDLE;
        return NULL;
    }
    bool waits = command->description.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
    Work *work = waits ? simtlab_work_create(the_system(), sizeof *work, NULL) : recording_work();
    if (waits) {
        simtlab_work_after(work, event->work);
    } else {
        simtlab_work_keep(&event->work, work);
        event->capture = 0;
    }
    return work;
}

Work *command_work(const Command *command, LaunchOrigin origin, CUresult *result)
{
    const CUgraphNodeParams *description = &command->description;
    Work *work;
    switch (description->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return launch_work(command, origin, result);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return as_step(STEP_COPY, simtlab_copy_work(command->context->device, &command->copy,
                                                    command->staged));
    case CU_GRAPH_NODE_TYPE_HOST:
        return simtlab_process_callback(
            (HostCall){description->host.fn, .data = description->host.userData});
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return graph_work(description->graph.graph, result);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return event_work(command, result);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        work = allocation_work(command);
        *result = work ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
        return work;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        work = release_work(description->free.dptr);
        *result = work ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
        return work;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return memory_operations_work(command);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return conditional_work(command);
    default:
        return simtlab_work_create(the_system(), sizeof(Work), NULL);
    }
}
