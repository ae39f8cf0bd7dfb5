// A stream can write a word, or wait until one has a value.
#include <string.h>

#include "api/cuda/driver.h"

enum { POLL_NANOSECONDS = 1000, WAIT_KIND = 3 };

typedef struct {
    Work work;
    unsigned count, next;
    CUstreamBatchMemOpParams operations[];
} Operations;

static size_t size_of(const CUstreamBatchMemOpParams *operation)
{
    switch (operation->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return sizeof(uint32_t);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return sizeof(uint64_t);
    default: // a barrier, and everything is in order already
        return 0;
    }
}

static uint8_t *word_of(const CUstreamBatchMemOpParams *operation)
{
    return simtlab_device_bytes(simtlab_process_device(), operation->waitValue.address,
                                size_of(operation));
}

CUresult describe_memory_operations(const Command *command)
{
    const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch = &command->description.memOp;
    REQUIRE(batch->paramArray && batch->count <= 256 && !batch->flags, INVALID_VALUE);
    for (const CUstreamBatchMemOpParams *each = batch->paramArray;
         each < batch->paramArray + batch->count; each++)
        REQUIRE(size_of(each) ? word_of(each) && each->waitValue.address % size_of(each) == 0
                              : each->operation == CU_STREAM_MEM_OP_BARRIER,
                INVALID_VALUE);
    return CUDA_SUCCESS;
}

// False if it has to wait.
static bool perform(const CUstreamBatchMemOpParams *operation)
{
    size_t size = size_of(operation);
    uint8_t *word = size ? word_of(operation) : NULL;
    if (!word)
        return true;
    uint64_t all = low_bits(8 * (unsigned)size);
    uint64_t given = operation->waitValue.value64 & all;
    uint64_t found = 0;
    if (operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 ||
        operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64) {
        AUDIT(the_system(), written, operation->waitValue.address, size);
        return memcpy(word, &given, size);
    }
    memcpy(&found, word, size);
    switch (operation->waitValue.flags & WAIT_KIND) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return sign_extend(found - given, 8 * (unsigned)size) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return found == given;
    case CU_STREAM_WAIT_VALUE_AND:
        return found & given;
    default:
        return ~(found | given) & all;
    }
}

static void go_on(Work *work)
{
    Operations *own = (Operations *)work;
    while (own->next < own->count && perform(&own->operations[own->next])) {
        own->next++;
        AUDIT(work->system, follows_host, work);
        work->system->watch.disturbed = true;
        work->system->agenda.vain_polls = 0;
    }
    if (own->next == own->count)
        simtlab_work_done(work);
    else
        simtlab_work_poll_at(work, work->system->now + cycles_in(work->system, POLL_NANOSECONDS),
                             go_on);
}

Work *memory_operations_work(const Command *command)
{
    static const WorkHooks HOOKS = {.start = go_on};
    const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch = &command->description.memOp;
    size_t size = batch->count * sizeof *batch->paramArray;
    Operations *own = simtlab_work_create(the_system(), sizeof *own + size, &HOOKS);
    own->count = batch->count;
    memcpy(own->operations, batch->paramArray, size);
    for (const CUstreamBatchMemOpParams *each = own->operations;
         each < own->operations + own->count; each++) {
        if (!size_of(each))
            continue;
        const uint64_t given[] = {each->operation, each->waitValue.address, each->waitValue.flags,
                                  each->waitValue.value64 & low_bits(8 * (unsigned)size_of(each))};
        simtlab_saving_note(simtlab_process_device(), "a stream's write or wait", given,
                            sizeof given);
    }
    return as_step(STEP_WORDS, &own->work);
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *paramArray,
                            unsigned flags)
{
    ENTER_CONTEXT;
    Command command;
    TRY(command_describe(&command, context,
                         &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                                              .memOp = {context, count, paramArray, flags}}));
    return stream_run(stream, &command);
}

#define OPERATION(name, Value, kind)                                                               \
    CUresult name(CUstream stream, CUdeviceptr addr, Value value, unsigned flags)                  \
    {                                                                                              \
        CUstreamBatchMemOpParams operation = {.waitValue = {kind, addr, .value64 = value, flags}}; \
        return cuStreamBatchMemOp(stream, 1, &operation, 0);                                       \
    }

OPERATION(cuStreamWaitValue32, cuuint32_t, CU_STREAM_MEM_OP_WAIT_VALUE_32)
OPERATION(cuStreamWaitValue64, cuuint64_t, CU_STREAM_MEM_OP_WAIT_VALUE_64)
OPERATION(cuStreamWriteValue32, cuuint32_t, CU_STREAM_MEM_OP_WRITE_VALUE_32)
OPERATION(cuStreamWriteValue64, cuuint64_t, CU_STREAM_MEM_OP_WRITE_VALUE_64)
