// What a program can ask or say about a kernel.
#include "api/cuda/driver.h"

static const Device *device_of(CUfunction function)
{
    return function->module->context->device;
}

static uint64_t setting(CUfunction function, const char *key)
{
    return simtlab_device_setting(device_of(function), key);
}

static CUresult describe(CUfunction *function, Launch *launch)
{
    TRY(find_function(function));
    *launch = (Launch){0};
    prepare_launch(*function, launch);
    return CUDA_SUCCESS;
}

static uint64_t most_dynamic_shared(CUfunction function, const Launch *launch)
{
    uint64_t limit = setting(function, "launch.shared");
    return launch->has_shared_limit ? launch->shared_limit
                                    : limit - smaller(limit, launch->program->shared_bytes);
}

static unsigned most_threads(CUfunction function, const Launch *launch)
{
    uint64_t bound = launch->program->kernel->bounds.max_threads;
    unsigned threads =
        (unsigned)smaller(setting(function, "launch.threads"), bound ? bound : NEVER);
    unsigned width = (unsigned)setting(function, "warp.width");
    while (threads > width &&
           simtlab_device_occupancy(device_of(function), launch, threads).blocks == 0)
        threads = (threads - 1) / width * width;
    return threads;
}

static int64_t attribute_of(CUfunction function, const Launch *launch,
                            CUfunction_attribute attribute)
{
    const Program *program = launch->program;
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return most_threads(function, launch);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return program->shared_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return program->local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return simtlab_device_occupancy(device_of(function), launch, 1).registers;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return program->kernel->architecture;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return (int64_t)setting(function, "gpu.architecture");
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return (int64_t)most_dynamic_shared(function, launch);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return function->carveout;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
        return program->kernel->bounds.needs_cluster;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        return launch->cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        return launch->large_clusters;
    default:
        return 0;
    }
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER;
    Launch launch;
    TRY(describe(&hfunc, &launch));
    REQUIRE(attrib < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
    return ANSWER(pi, (int)attribute_of(hfunc, &launch, attrib));
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    ENTER;
    Launch launch;
    TRY(describe(&hfunc, &launch));
    DeviceKernel *kernel = hfunc->kernel;
    REQUIRE(value >= (attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT ? -1 : 0),
            INVALID_VALUE);
    switch (attrib) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        REQUIRE(launch.program->shared_bytes + (uint64_t)value +
                        setting(hfunc, "shared.reserved") <=
                    setting(hfunc, "shared.size"),
                INVALID_VALUE);
        kernel->has_shared_limit = true;
        kernel->shared_limit = (uint64_t)value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        REQUIRE(value <= 100, INVALID_VALUE);
        hfunc->carveout = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        REQUIRE(!kernel->function->bounds.cluster[0], NOT_PERMITTED);
        kernel->cluster[attrib - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = (unsigned)value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        kernel->large_clusters = value;
        return CUDA_SUCCESS;
    default: // how clusters are spread is only a preference
        return attrib == CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE
                   ? CUDA_SUCCESS
                   : CUDA_ERROR_INVALID_VALUE;
    }
}

// As for a context, these two are preferences about things that the configuration fixes.
CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config)
{
    ENTER;
    TRY(find_function(&hfunc));
    return config <= CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncSetSharedMemConfig(CUfunction hfunc, CUsharedconfig config)
{
    ENTER;
    TRY(find_function(&hfunc));
    return cuCtxSetSharedMemConfig(config);
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    ENTER;
    TRY(find_function(&hfunc));
    return ANSWER(hmod, hfunc->module);
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    ENTER;
    TRY(find_function(&hfunc));
    return ANSWER(name, hfunc->kernel->function->symbol->name);
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    ENTER;
    Launch launch;
    TRY(describe(&func, &launch));
    const Symbols *declared = &launch.program->kernel->signature.arguments;
    REQUIRE(paramIndex < declared->count, INVALID_VALUE);
    MAYBE_ANSWER(paramSize, declared->items[paramIndex]->size);
    return ANSWER(paramOffset, declared->items[paramIndex]->address);
}

CUresult cuFuncLoad(CUfunction function)
{
    ENTER;
    Launch launch;
    return describe(&function, &launch);
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    ENTER;
    TRY(find_function(&function));
    return ANSWER(state, function->kernel->program ? CU_FUNCTION_LOADING_STATE_LOADED
                                                   : CU_FUNCTION_LOADING_STATE_UNLOADED);
}

static unsigned blocks_held(CUfunction function, Launch launch, unsigned threads,
                            size_t dynamic_shared)
{
    if (threads > setting(function, "launch.threads") ||
        dynamic_shared > most_dynamic_shared(function, &launch))
        return 0;
    launch.dynamic_shared = dynamic_shared;
    return simtlab_device_occupancy(device_of(function), &launch, threads).blocks;
}

// The flags concern caching, which never limits occupancy here.
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, CUfunction func,
                                                              int blockSize, size_t dynamicSMemSize,
                                                              unsigned flags)
{
    ENTER;
    Launch launch;
    TRY(describe(&func, &launch));
    REQUIRE(blockSize > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, INVALID_VALUE);
    return ANSWER(numBlocks, (int)blocks_held(func, launch, (unsigned)blockSize, dynamicSMemSize));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize,
                                                                dynamicSMemSize, 0);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *minGridSize, int *blockSize,
                                                   CUfunction func,
                                                   CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                                   size_t dynamicSMemSize, int blockSizeLimit,
                                                   unsigned flags)
{
    ENTER;
    Launch launch;
    TRY(describe(&func, &launch));
    REQUIRE(minGridSize && blockSize && blockSizeLimit >= 0 &&
                flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE,
            INVALID_VALUE);
    unsigned threads = (unsigned)smaller(most_threads(func, &launch),
                                         blockSizeLimit ? (uint64_t)blockSizeLimit : NEVER);
    unsigned width = (unsigned)setting(func, "warp.width");
    *minGridSize = *blockSize = 0;
    for (unsigned best = 0; threads > 0; threads = (threads - 1) / width * width) {
        size_t shared =
            blockSizeToDynamicSMemSize ? blockSizeToDynamicSMemSize((int)threads) : dynamicSMemSize;
        unsigned blocks = blocks_held(func, launch, threads, shared);
        if (blocks * threads <= best)
            continue;
        best = blocks * threads;
        *blockSize = (int)threads;
        *minGridSize = (int)(blocks * setting(func, "core.count"));
    }
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                          size_t dynamicSMemSize, int blockSizeLimit)
{
    return cuOccupancyMaxPotentialBlockSizeWithFlags(minGridSize, blockSize, func,
                                                     blockSizeToDynamicSMemSize, dynamicSMemSize,
                                                     blockSizeLimit, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, CUfunction func,
                                                 int numBlocks, int blockSize)
{
    ENTER;
    Launch launch;
    TRY(describe(&func, &launch));
    REQUIRE(numBlocks > 0 && blockSize > 0 &&
                blocks_held(func, launch, (unsigned)blockSize, 0) >= (unsigned)numBlocks,
            INVALID_VALUE);
    size_t fits = 0;
    for (size_t step = (size_t)1 << 24; step > 0; step /= 2)
        if (blocks_held(func, launch, (unsigned)blockSize, fits + step) >= (unsigned)numBlocks)
            fits += step;
    return ANSWER(dynamicSmemSize, fits);
}

static CUresult describe_clusters(CUfunction *function, const CUlaunchConfig *config,
                                  Launch *launch, unsigned *blocks)
{
    TRY(describe(function, launch));
    REQUIRE(config && config->blockDimX && config->blockDimY && config->blockDimZ, INVALID_VALUE);
    TRY(apply_launch_attributes((*function)->module->context, launch, config));
    uint64_t threads =
        smaller((uint64_t)config->blockDimX * config->blockDimY, UINT16_MAX) * config->blockDimZ;
    *blocks = blocks_held(*function, *launch, (unsigned)smaller(threads, UINT16_MAX),
                          config->sharedMemBytes);
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func,
                                      const CUlaunchConfig *config)
{
    ENTER;
    Launch launch;
    unsigned blocks;
    TRY(describe_clusters(&func, config, &launch, &blocks));
    unsigned size = launch.cluster[0] * launch.cluster[1] * launch.cluster[2];
    REQUIRE(size > 0 && size <= LARGEST_CLUSTER, INVALID_CLUSTER_SIZE);
    return ANSWER(numClusters, (int)simtlab_device_clusters(device_of(func), blocks, size));
}

CUresult cuOccupancyMaxPotentialClusterSize(int *clusterSize, CUfunction func,
                                            const CUlaunchConfig *config)
{
    ENTER;
    Launch launch;
    unsigned blocks;
    TRY(describe_clusters(&func, config, &launch, &blocks));
    const unsigned *required = launch.program->kernel->bounds.cluster;
    unsigned size = required[0]             ? required[0] * required[1] * required[2]
                    : launch.large_clusters ? LARGEST_CLUSTER
                                            : PORTABLE_CLUSTER;
    while (size > 0 && !simtlab_device_clusters(device_of(func), blocks, size))
        size--;
    return ANSWER(clusterSize, (int)size);
}
