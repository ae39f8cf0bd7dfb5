// Contexts. Each has its own streams, modules and allocations, on one device.
#include "api/cuda/driver.h"

enum { DEEPEST_STACK = 64, PRINTF_BUFFER = 1 << 20, PENDING_LAUNCHES = 2048, API_VERSION = 3020 };

static Handles handles;
static CUcontext contexts, primaries[MOST_GPUS];
static uint64_t peers[MOST_GPUS]; // the devices that can reach each one's memory
static _Thread_local CUcontext stack[DEEPEST_STACK];
static _Thread_local unsigned depth;

bool is_context(CUcontext context)
{
    return simtlab_handle_find(&handles, context) && context->active;
}

CUresult context_failure(CUcontext context)
{
    return as_result(context->failure ? context->failure : the_system()->failure.kind);
}

CUresult current_context(CUcontext *context)
{
    REQUIRE(depth > 0, INVALID_CONTEXT);
    *context = stack[depth - 1];
    REQUIRE(is_context(*context), CONTEXT_IS_DESTROYED);
    return context_failure(*context);
}

static CUcontext create_context(Device *device)
{
    CUcontext context = simtlab_handle_add(&handles, NULL, sizeof *context);
    *context = (struct CUctx_st){.device = device, .next = contexts};
    return contexts = context;
}

static void activate(CUcontext context)
{
    static uint64_t activated;
    if (context->active)
        return;
    context->active = true;
    context->failure = ERROR_NONE;
    context->number = ++activated;
    context->printf_limit = PRINTF_BUFFER;
    context->pending_limit = PENDING_LAUNCHES;
    create_stream(context, CU_STREAM_DEFAULT);
}

CUresult wait_for_context(CUcontext context)
{
    TRY(context_failure(context));
    Work *all = simtlab_work_create(the_system(), sizeof *all, NULL);
    for (CUstream stream = context->streams; stream; stream = stream->next)
        simtlab_work_after(all, stream->last);
    simtlab_work_submit(all);
    return as_result(simtlab_process_wait(all));
}

static void set_peer(unsigned owner, unsigned reader, bool reaches)
{
    System *system = the_system();
    peers[owner] = (peers[owner] & ~simtlab_bit(reader)) | (uint64_t)reaches << reader;
    for (Region *region = simtlab_region_from(system, 0); region;
         region = simtlab_region_from(system, region->address + 1))
        if (region->kind == REGION_DEVICE && region->gpu == owner &&
            (region->purpose == AS_MEMORY || !region->purpose))
            simtlab_region_set_reach(system, region, reader, reaches);
}

void share_with_peers(Region *region)
{
    EACH_BIT (reader, peers[region->gpu])
        simtlab_region_set_reach(the_system(), region, (unsigned)reader, true);
}

// Recovering cancels every context's work, and those that lose any must not seem to have run it.
static void recover(void)
{
    for (CUcontext context = contexts; context; context = context->next)
        for (CUstream stream = context->streams; stream; stream = stream->next)
            if (!work_is_over(stream->last))
                context->failure = the_system()->failure.kind;
    simtlab_process_recover();
}

// This is also the only way back from a failure. What came from a pool outlives its context.
static void deactivate(CUcontext context)
{
    System *system = the_system();
    if (!context->active)
        return;
    wait_for_context(context);
    if (system->failure.kind)
        recover();
    context->active = false;
    destroy_streams(context);
    while (context->modules)
        unload_module(context->modules);
    for (Region *region = simtlab_region_from(system, 0); region;) {
        uint64_t after = region->address + 1;
        if (region->owner == context && region->purpose != AS_POOLED &&
            region->purpose != AS_GRAPHS)
            simtlab_saving_free(context->device, region);
        region = simtlab_region_from(system, after);
    }

    for (CUcontext other = contexts; other; other = other->next)
        if (other->active && other->device == context->device)
            return;
    simtlab_device_reset(context->device);
    unsigned own = context->device->gpu->number;
    for (unsigned other = 0; other < system->gpu_count; other++) {
        if (peers[other] >> own & 1)
            set_peer(other, own, false);
        peers[own] = 0;
    }
}

static CUresult find_primary(CUdevice ordinal, CUcontext *context)
{
    Device *device;
    TRY(find_device(ordinal, &device));
    if (!primaries[ordinal])
        primaries[ordinal] = create_context(device);
    *context = primaries[ordinal];
    (*context)->is_primary = true;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    ENTER;
    REQUIRE(pctx, INVALID_VALUE);
    TRY(find_primary(dev, pctx));
    activate(*pctx);
    (*pctx)->retains++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    ENTER;
    CUcontext context;
    TRY(find_primary(dev, &context));
    REQUIRE(context->retains > 0, INVALID_CONTEXT);
    if (--context->retains == 0)
        deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    ENTER;
    CUcontext context;
    TRY(find_primary(dev, &context));
    deactivate(context);
    context->flags = 0;
    return CUDA_SUCCESS;
}

// The flags say how the host should wait, which takes no simulated time.
CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags)
{
    ENTER;
    CUcontext context;
    TRY(find_primary(dev, &context));
    REQUIRE(!(flags & ~(unsigned)CU_CTX_FLAGS_MASK), INVALID_VALUE);
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    ENTER;
    CUcontext context;
    TRY(find_primary(dev, &context));
    TRY(ANSWER(flags, context->flags));
    return ANSWER(active, context->active);
}

CUresult cuCtxCreate(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags,
                     CUdevice dev)
{
    ENTER;
    Device *device;
    TRY(find_device(dev, &device));
    REQUIRE(pctx && !(flags & ~(unsigned)CU_CTX_FLAGS_MASK), INVALID_VALUE);
    if (ctxCreateParams && (ctxCreateParams->numExecAffinityParams || ctxCreateParams->cigParams))
        return not_supported("a context with part of a device");
    *pctx = create_context(device);
    (*pctx)->flags = flags;
    (*pctx)->retains = 1;
    activate(*pctx);
    return cuCtxPushCurrent(*pctx);
}

// Its handle stays, so that a thread which still has it current is told that it was destroyed.
CUresult cuCtxDestroy(CUcontext ctx)
{
    ENTER;
    REQUIRE(ctx, INVALID_VALUE);
    REQUIRE(is_context(ctx) && !ctx->is_primary, INVALID_CONTEXT);
    deactivate(ctx);
    depth -= depth > 0 && stack[depth - 1] == ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxAttach(CUcontext *pctx, unsigned flags)
{
    ENTER_CONTEXT;
    REQUIRE(pctx && !flags, INVALID_VALUE);
    context->retains++;
    return ANSWER(pctx, context);
}

CUresult cuCtxDetach(CUcontext ctx)
{
    ENTER;
    REQUIRE(is_context(ctx) && ctx->retains, INVALID_CONTEXT);
    return --ctx->retains ? CUDA_SUCCESS : cuCtxDestroy(ctx);
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    ENTER;
    REQUIRE(simtlab_handle_find(&handles, ctx), INVALID_CONTEXT);
    REQUIRE(depth < DEEPEST_STACK, OUT_OF_MEMORY);
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    ENTER;
    REQUIRE(depth > 0, INVALID_CONTEXT);
    depth--;
    MAYBE_ANSWER(pctx, stack[depth]);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    ENTER;
    REQUIRE(!ctx || simtlab_handle_find(&handles, ctx), INVALID_CONTEXT);
    depth -= depth > 0;
    return ctx ? cuCtxPushCurrent(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    ENTER;
    return ANSWER(pctx, depth ? stack[depth - 1] : NULL);
}

// NULL is the current context. These calls work on a device that has failed.
static CUresult find_context(CUcontext *context)
{
    if (!*context)
        TRY(cuCtxGetCurrent(context));
    REQUIRE(*context && simtlab_handle_find(&handles, *context), INVALID_CONTEXT);
    return (*context)->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    ENTER;
    TRY(find_context(&ctx));
    return ANSWER(device, (CUdevice)ctx->device->gpu->number);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    ENTER;
    TRY(find_context(&ctx));
    return ANSWER(ctxId, ctx->number);
}

CUresult cuCtxGetApiVersion(CUcontext ctx, unsigned *version)
{
    ENTER;
    TRY(find_context(&ctx));
    return ANSWER(version, API_VERSION);
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    ENTER;
    TRY(find_context(&ctx));
    for (CUstream stream = ctx->streams; stream; stream = stream->next)
        if (stream->capture)
            return check_not_captured(stream);
    return wait_for_context(ctx);
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    ENTER_CONTEXT;
    return ANSWER(flags, context->flags);
}

CUresult cuCtxSetFlags(unsigned flags)
{
    ENTER_CONTEXT;
    REQUIRE(!(flags & ~(unsigned)CU_CTX_FLAGS_MASK), INVALID_VALUE);
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags)
{
    ENTER_CONTEXT;
    REQUIRE(is_context(peerContext), INVALID_CONTEXT);
    REQUIRE(Flags == 0, INVALID_VALUE);
    REQUIRE(peerContext->device != context->device, PEER_ACCESS_UNSUPPORTED);
    unsigned owner = peerContext->device->gpu->number;
    REQUIRE(!(peers[owner] >> context->device->gpu->number & 1), PEER_ACCESS_ALREADY_ENABLED);
    set_peer(owner, context->device->gpu->number, true);
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peerContext)
{
    ENTER_CONTEXT;
    REQUIRE(is_context(peerContext), INVALID_CONTEXT);
    unsigned owner = peerContext->device->gpu->number;
    REQUIRE(peers[owner] >> context->device->gpu->number & 1, PEER_ACCESS_NOT_ENABLED);
    set_peer(owner, context->device->gpu->number, false);
    return CUDA_SUCCESS;
}
