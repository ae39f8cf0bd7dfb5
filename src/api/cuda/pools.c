// Memory that is allocated and freed in a stream's order, or by a graph. It is there from the call
// that allocates it, and goes when the work that frees it runs.
#include "api/cuda/graph.h"

typedef struct {
    uint64_t used, most;
} Usage;

struct CUmemPoolHandle_st {
    Device *device;
    Usage usage;
    uint64_t reached_by, release_threshold;
    int reuse[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD];
    bool is_default;
};

// A graph's allocation has one address for all its launches, several of which may be queued.
typedef struct {
    Device *device;
    CUmemoryPool pool; // NULL for a graph's
    uint64_t size;
    unsigned frees_to_come;
    unsigned nodes; // that allocate it
    bool live;      // as of the last work to be queued
} Pooled;

static Handles pools, allocations;
static CUmemoryPool default_pools[MOST_GPUS], current_pools[MOST_GPUS];
static Usage graph_usage[MOST_GPUS];

static CUmemoryPool create_pool(Device *device)
{
    CUmemoryPool pool = simtlab_handle_add(&pools, NULL, sizeof *pool);
    *pool = (struct CUmemPoolHandle_st){device, .reached_by = simtlab_bit(device->gpu->number),
                                        .reuse = {0, 1, 1, 1}};
    return pool;
}

static bool is_pool(CUmemoryPool pool)
{
    return simtlab_handle_find(&pools, pool);
}

static void count_use(const Pooled *pooled, uint64_t change)
{
    if (pooled->pool && !is_pool(pooled->pool))
        return;
    Usage *usage = pooled->pool ? &pooled->pool->usage : &graph_usage[pooled->device->gpu->number];
    usage->used += change;
    usage->most = larger(usage->most, usage->used);
}

void let_reach(Region *region, uint64_t gpus)
{
    for (unsigned gpu = 0; gpu < the_system()->gpu_count; gpu++)
        simtlab_region_set_reach(the_system(), region, gpu, gpus >> gpu & 1);
}

CUresult apply_access(const CUmemAccessDesc *accesses, size_t count, uint64_t *gpus)
{
    REQUIRE(accesses || !count, INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        int place;
        TRY(find_place(accesses[i].location, &place));
        if (place == HOST_PLACE || accesses[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
            return not_supported(
                "giving the host access to device memory, or a device only the right to read,");
        *gpus = (*gpus & ~simtlab_bit((unsigned)place)) | (uint64_t)(accesses[i].flags != 0)
                                                              << place;
    }
    return CUDA_SUCCESS;
}

CUresult reserve_for_graph(Command *command)
{
    CUDA_MEM_ALLOC_NODE_PARAMS_v2 *request = &command->description.alloc;
    Device *device;
    uint64_t gpus = 0;
    REQUIRE(request->bytesize && request->poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE,
            INVALID_VALUE);
    TRY(find_device(request->poolProps.location.id, &device));
    TRY(apply_access(request->accessDescs, request->accessDescCount, &gpus));
    request->dptr = simtlab_region_reserve(device->gpu, request->bytesize, 1);
    REQUIRE(request->dptr, OUT_OF_MEMORY);
    Pooled *pooled = simtlab_handle_add(&allocations, as_pointer(request->dptr), sizeof *pooled);
    *pooled = (Pooled){.device = device, .size = request->bytesize};
    return CUDA_SUCCESS;
}

static void forget_if_unused(const Pooled *pooled, CUdeviceptr address)
{
    if (pooled->nodes || pooled->live || pooled->frees_to_come)
        return;
    if (!pooled->pool)
        simtlab_region_unreserve(the_system(), address);
    simtlab_handle_remove(&allocations, as_pointer(address));
}

unsigned hold_graph_allocation(CUdeviceptr address, int change)
{
    Pooled *pooled = simtlab_handle_find(&allocations, as_pointer(address));
    unsigned nodes = pooled->nodes += (unsigned)change;
    forget_if_unused(pooled, address);
    return nodes;
}

CUresult check_graph_allocation(CUdeviceptr address, bool may_be_live)
{
    const Pooled *pooled = simtlab_handle_find(&allocations, as_pointer(address));
    return pooled && !pooled->pool && (may_be_live || !pooled->live) ? CUDA_SUCCESS
                                                                     : CUDA_ERROR_INVALID_VALUE;
}

Work *allocation_work(const Command *command)
{
    const CUDA_MEM_ALLOC_NODE_PARAMS_v2 *request = &command->description.alloc;
    Pooled *pooled = simtlab_handle_find(&allocations, as_pointer(request->dptr));
    if (!allocated_as(request->dptr, AS_GRAPHS)) {
        Region *region = simtlab_region_create(
            pooled->device->gpu, (RegionRequest){.size = pooled->size, .address = request->dptr});
        if (!region)
            return NULL;
        uint64_t gpus = region->reached_by;
        apply_access(request->accessDescs, request->accessDescCount, &gpus);
        let_reach(region, gpus);
        region->purpose = AS_GRAPHS;
        region->is_programs = true;
        region->owner = command->context;
        count_use(pooled, pooled->size);
    }
    pooled->live = true;
    return simtlab_work_create(the_system(), sizeof(Work), NULL);
}

typedef struct {
    Work work;
    CUdeviceptr address;
} Release;

static void release(Work *work)
{
    CUdeviceptr address = ((Release *)work)->address;
    Pooled *pooled = simtlab_handle_find(&allocations, as_pointer(address));
    if (pooled && (--pooled->frees_to_come > 0 || pooled->live))
        return;
    simtlab_device_free(simtlab_process_device(), address);
    if (pooled) {
        count_use(pooled, -pooled->size);
        forget_if_unused(pooled, address);
    }
}

// Memory from cuMemAlloc can be freed in a stream too.
Work *release_work(CUdeviceptr address)
{
    static const WorkHooks HOOKS = {.discard = release};
    Pooled *pooled = simtlab_handle_find(&allocations, as_pointer(address));
    Region *plain = allocated_as(address, AS_MEMORY);
    if (pooled ? !pooled->live : !plain)
        return NULL;
    if (pooled) {
        pooled->live = false;
        pooled->frees_to_come++;
    } else {
        plain->purpose = AS_POOLED;
    }
    Release *work = simtlab_work_create(the_system(), sizeof *work, &HOOKS);
    work->address = address;
    return &work->work;
}

static CUresult capture_allocation(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                   CUstream stream)
{
    CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, (int)pool->device->gpu->number};
    CUgraphNodeParams description = {
        CU_GRAPH_NODE_TYPE_MEM_ALLOC,
        .alloc = {.poolProps = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = location},
                  .bytesize = size}};
    Command command;
    TRY(command_describe(&command, stream->context, &description));
    *address = command.description.alloc.dptr;
    return capture_command(stream, &command);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    ENTER;
    TRY(find_stream(&hStream));
    REQUIRE(dptr && is_pool(pool), INVALID_VALUE);
    *dptr = 0;
    if (!bytesize || hStream->capture)
        return bytesize ? capture_allocation(dptr, bytesize, pool, hStream) : CUDA_SUCCESS;

    Gpu *gpu = pool->device->gpu;
    CUcontext context = hStream->context;
    Region *region = simtlab_region_create(gpu, (RegionRequest){.size = bytesize});
    if (!region) { // what earlier work will free may make room
        TRY(wait_for_context(context));
        region =
            is_pool(pool) ? simtlab_region_create(gpu, (RegionRequest){.size = bytesize}) : NULL;
    }
    REQUIRE(region, OUT_OF_MEMORY);
    region->purpose = AS_POOLED;
    region->is_programs = true;
    region->owner = context;
    let_reach(region, pool->reached_by);
    Pooled *pooled = simtlab_handle_add(&allocations, as_pointer(region->address), sizeof *pooled);
    *pooled = (Pooled){pool->device, pool, bytesize, .live = true};
    count_use(pooled, bytesize);
    return ANSWER(dptr, region->address);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    CUdevice device;
    CUmemoryPool pool;
    TRY(cuStreamGetDevice(hStream, &device));
    TRY(cuDeviceGetMemPool(&pool, device));
    return cuMemAllocFromPoolAsync(dptr, bytesize, pool, hStream);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    ENTER;
    TRY(find_stream(&hStream));
    if (!dptr)
        return CUDA_SUCCESS;
    if (hStream->capture)
        TRY(check_graph_allocation(dptr, true));
    Command command = {.description = {CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {dptr}},
                       hStream->context};
    return stream_run(hStream, &command);
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    ENTER;
    Device *device;
    TRY(find_device(dev, &device));
    if (!default_pools[dev])
        default_pools[dev] = create_pool(device);
    default_pools[dev]->is_default = true;
    return ANSWER(pool_out, default_pools[dev]);
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev)
{
    ENTER;
    TRY(cuDeviceGetDefaultMemPool(pool, dev));
    return ANSWER(pool, is_pool(current_pools[dev]) ? current_pools[dev] : *pool);
}

CUresult cuDeviceSetMemPool(CUdevice dev, CUmemoryPool pool)
{
    ENTER;
    Device *device;
    TRY(find_device(dev, &device));
    REQUIRE(is_pool(pool) && pool->device == device, INVALID_VALUE);
    current_pools[dev] = pool;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    ENTER;
    Device *device;
    REQUIRE(pool && poolProps, INVALID_VALUE);
    if (poolProps->location.type != CU_MEM_LOCATION_TYPE_DEVICE || poolProps->handleTypes ||
        poolProps->maxSize || poolProps->allocType != CU_MEM_ALLOCATION_TYPE_PINNED)
        return not_supported("a pool that is shared, limited, managed or on the host");
    TRY(find_device(poolProps->location.id, &device));
    return ANSWER(pool, create_pool(device));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    ENTER;
    REQUIRE(is_pool(pool) && !pool->is_default, INVALID_VALUE);
    simtlab_handle_remove(&pools, pool);
    return CUDA_SUCCESS;
}

// A pool keeps nothing that is not in use, so there is never anything to trim.
CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep)
{
    ENTER;
    (void)minBytesToKeep;
    return is_pool(pool) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGraphMemTrim(CUdevice device)
{
    ENTER;
    return find_device(device, NULL);
}

static CUresult reset_high_mark(Usage *usage, bool is_high_mark, const uint64_t *value)
{
    REQUIRE(is_high_mark && value && *value == 0, INVALID_VALUE);
    usage->most = usage->used;
    return CUDA_SUCCESS;
}

static bool is_high_mark(CUmemPool_attribute attribute)
{
    return attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH ||
           attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    ENTER;
    REQUIRE(is_pool(pool) && value && attr > 0, INVALID_VALUE);
    if (attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->reuse[attr] = *(int *)value;
    else if (attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->release_threshold = *(uint64_t *)value;
    else
        return reset_high_mark(&pool->usage, is_high_mark(attr), value);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    ENTER;
    REQUIRE(is_pool(pool) && attr > 0 && attr <= CU_MEMPOOL_ATTR_USED_MEM_HIGH, INVALID_VALUE);
    if (attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return ANSWER((int *)value, pool->reuse[attr]);
    uint64_t amount = is_high_mark(attr) ? pool->usage.most : pool->usage.used;
    return ANSWER((uint64_t *)value,
                  attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? pool->release_threshold : amount);
}

static bool is_graph_high_mark(CUgraphMem_attribute attribute)
{
    return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
           attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value)
{
    ENTER;
    TRY(find_device(device, NULL));
    REQUIRE(attr <= CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, INVALID_VALUE);
    return ANSWER((uint64_t *)value,
                  is_graph_high_mark(attr) ? graph_usage[device].most : graph_usage[device].used);
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value)
{
    ENTER;
    TRY(find_device(device, NULL));
    return reset_high_mark(&graph_usage[device], is_graph_high_mark(attr), value);
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *map, size_t count)
{
    ENTER;
    REQUIRE(is_pool(pool), INVALID_VALUE);
    uint64_t gpus = pool->reached_by;
    TRY(apply_access(map, count, &gpus));
    REQUIRE(gpus >> pool->device->gpu->number & 1, INVALID_DEVICE);
    pool->reached_by = gpus;
    System *system = the_system();
    for (Region *region = simtlab_region_from(system, 0); region;
         region = simtlab_region_from(system, region->address + 1)) {
        const Pooled *pooled = simtlab_handle_find(&allocations, as_pointer(region->address));
        if (pooled && pooled->pool == pool)
            let_reach(region, gpus);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool memPool, CUmemLocation *location)
{
    ENTER;
    int place;
    REQUIRE(is_pool(memPool) && location, INVALID_VALUE);
    TRY(find_place(*location, &place));
    return ANSWER(flags, memPool->reached_by >> place & 1 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                          : CU_MEM_ACCESS_FLAGS_PROT_NONE);
}
