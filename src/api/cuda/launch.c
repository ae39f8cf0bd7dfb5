// Launches.
#include <stdlib.h>
#include <string.h>

#include "api/cuda/driver.h"

// The command points into this until it is kept, or has become work.
static uint8_t parameters[LARGEST_PARAMETERS];

static CUresult copy_packed(void **extra, size_t needed)
{
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        REQUIRE(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER ||
                    extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE,
                INVALID_VALUE);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = extra[1];
    }
    REQUIRE(!needed || (buffer && size && *size >= needed), INVALID_VALUE);
    if (needed)
        memcpy(parameters, buffer, needed);
    return CUDA_SUCCESS;
}

static CUresult gather_parameters(const Program *program, void **arguments, void **extra)
{
    const Symbols *declared = &program->kernel->signature.arguments;
    REQUIRE(!arguments || !extra, INVALID_VALUE);
    if (extra)
        return copy_packed(extra, program->parameter_bytes);
    memset(parameters, 0, program->parameter_bytes);
    for (unsigned i = 0; i < declared->count; i++) {
        REQUIRE(arguments && arguments[i], INVALID_VALUE);
        memcpy(parameters + declared->items[i]->address, arguments[i], declared->items[i]->size);
    }
    return CUDA_SUCCESS;
}

// The launch may have its cluster, priority and cooperation set already.
CUresult describe_launch(Command *command)
{
    CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &command->description.kernel;
    Launch *launch = &command->launch;
    kernel->func = kernel->func ? kernel->func : (CUfunction)kernel->kern;
    TRY(find_function(&kernel->func));
    command->context = kernel->func->module->context;
    command->function_number = kernel->func->number;
    memcpy(launch->grid, (unsigned[]){kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
           sizeof launch->grid);
    memcpy(launch->block, (unsigned[]){kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
           sizeof launch->block);
    launch->dynamic_shared = kernel->sharedMemBytes;
    launch->parameters = parameters;
    prepare_launch(kernel->func, launch);
    TRY(gather_parameters(launch->program, kernel->kernelParams, kernel->extra));

    Occupancy occupancy;
    Error error;
    if (simtlab_launch_fits(command->context->device, launch, &occupancy, &error))
        return CUDA_SUCCESS;
    simtlab_process_report(&error);
    return error.kind == ERROR_LAUNCH_SHAPE ? CUDA_ERROR_INVALID_VALUE : as_result(error.kind);
}

// A kernel never starts before the one ahead of it has finished, which any program must allow for.
CUresult apply_launch_attribute(CUcontext context, Launch *launch, CUlaunchAttributeID id,
                                const CUlaunchAttributeValue *value)
{
    switch (id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        launch->cooperative = value->cooperative;
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        memcpy(launch->cluster, &value->clusterDim, sizeof launch->cluster);
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
        launch->priority = clamp_priority(context, value->priority);
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
        return value->accessPolicyWindow.num_bytes ? not_supported("an access policy window")
                                                   : CUDA_SUCCESS;
    default:
        return not_supported("a launch attribute for events or for updating graphs");
    }
}

CUresult apply_launch_attributes(CUcontext context, Launch *launch, const CUlaunchConfig *config)
{
    REQUIRE(config->attrs || !config->numAttrs, INVALID_VALUE);
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(apply_launch_attribute(context, launch, config->attrs[i].id, &config->attrs[i].value));
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    ENTER;
    REQUIRE(config, INVALID_VALUE);
    CUstream stream = config->hStream;
    TRY(find_stream(&stream));
    Command command = {
        .description = {CU_GRAPH_NODE_TYPE_KERNEL,
                        .kernel = {f, config->gridDimX, config->gridDimY, config->gridDimZ,
                                   config->blockDimX, config->blockDimY, config->blockDimZ,
                                   config->sharedMemBytes, kernelParams, .extra = extra}},
        .launch.priority = stream->priority,
    };
    TRY(apply_launch_attributes(stream->context, &command.launch, config));
    TRY(describe_launch(&command));
    REQUIRE(command.context->device == stream->context->device, INVALID_HANDLE);
    return stream_run(stream, &command);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX, blockDimY,
                             blockDimZ, sharedMemBytes, hStream,  NULL,      0};
    return cuLaunchKernelEx(&config, f, kernelParams, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY,
                                   unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,
                                   unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                                   void **kernelParams)
{
    CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX,    blockDimY,
                             blockDimZ, sharedMemBytes, hStream,  &cooperative, 1};
    return cuLaunchKernelEx(&config, f, kernelParams, NULL);
}

// The oldest way to launch keeps the shape and the arguments in the function.
CUresult cuFuncSetBlockShape(CUfunction hfunc, int x, int y, int z)
{
    ENTER;
    TRY(find_function(&hfunc));
    REQUIRE(x > 0 && y > 0 && z > 0, INVALID_VALUE);
    memcpy(hfunc->block, (int[]){x, y, z}, sizeof hfunc->block);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetSharedSize(CUfunction hfunc, unsigned bytes)
{
    ENTER;
    TRY(find_function(&hfunc));
    hfunc->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult cuParamSetSize(CUfunction hfunc, unsigned numbytes)
{
    ENTER;
    TRY(find_function(&hfunc));
    REQUIRE(numbytes <= LARGEST_PARAMETERS, INVALID_VALUE);
    hfunc->parameter_bytes = numbytes;
    return CUDA_SUCCESS;
}

CUresult cuParamSetv(CUfunction hfunc, int offset, void *ptr, unsigned numbytes)
{
    ENTER;
    TRY(find_function(&hfunc));
    REQUIRE(ptr && offset >= 0 && (uint64_t)offset + numbytes <= LARGEST_PARAMETERS, INVALID_VALUE);
    if (!hfunc->parameters)
        hfunc->parameters = simtlab_zeroed(LARGEST_PARAMETERS);
    memcpy(hfunc->parameters + offset, ptr, numbytes);
    return CUDA_SUCCESS;
}

CUresult cuParamSeti(CUfunction hfunc, int offset, unsigned value)
{
    return cuParamSetv(hfunc, offset, &value, sizeof value);
}

CUresult cuParamSetf(CUfunction hfunc, int offset, float value)
{
    return cuParamSetv(hfunc, offset, &value, sizeof value);
}

CUresult cuLaunchGridAsync(CUfunction f, int grid_width, int grid_height, CUstream hStream)
{
    ENTER;
    TRY(find_function(&f));
    size_t size = f->parameter_bytes;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, f->parameters, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &size, CU_LAUNCH_PARAM_END};
    return cuLaunchKernel(f, (unsigned)grid_width, (unsigned)grid_height, 1, f->block[0],
                          f->block[1], f->block[2], f->shared_bytes, hStream, NULL, extra);
}

CUresult cuLaunchGrid(CUfunction f, int grid_width, int grid_height)
{
    return cuLaunchGridAsync(f, grid_width, grid_height, NULL);
}

CUresult cuLaunch(CUfunction f)
{
    return cuLaunchGrid(f, 1, 1);
}
