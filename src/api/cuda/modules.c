// Modules, and linking them. Values come from PTX alone, so linking only gathers its inputs' PTX.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/cuda/driver.h"

// What nvcc puts round a fatbin. With separate compilation, the PTX is in `parts`.
typedef struct {
    int magic, version;
    const uint8_t *fatbin;
    const uint8_t *const *parts; // ends with NULL
} Wrapper;

enum { WRAPPER_LINKED = 2 };

static Handles modules, functions, links;

bool is_wrapper(const void *image)
{
    return strncmp(image, "\xb1\x43\x62\x46", 4) == 0;
}

static Bytes whole(const void *image)
{
    return (Bytes){image, simtlab_image_size(image)};
}

static DeviceModule *load_image(Device *device, const void *image, const DeviceModule *twin,
                                Error *error)
{
    const Wrapper *wrapper = is_wrapper(image) ? image : NULL;
    ModuleSource source = {.name = wrapper ? "the program's PTX" : "the module's PTX",
                           .twin = twin};
    Bytes outer = whole(wrapper ? wrapper->fatbin : image);
    ARRAY(Bytes) parts = {0};
    while (wrapper && wrapper->version == WRAPPER_LINKED && wrapper->parts &&
           wrapper->parts[parts.count]) {
        Bytes part = whole(wrapper->parts[parts.count]);
        APPEND(parts, part);
    }
    source.images = parts.count ? parts.items : &outer;
    source.image_count = parts.count ? parts.count : 1;
    source.linked = outer;
    DeviceModule *loaded = simtlab_module_load(device, &source, error);
    free(parts.items);
    return loaded;
}

static CUresult explain(const Error *error)
{
    simtlab_process_report(error);
    return strstr(error->message, NO_PTX_ADVICE) ? CUDA_ERROR_NO_BINARY_FOR_GPU
                                                 : CUDA_ERROR_INVALID_PTX;
}

CUresult load_module(CUcontext context, const void *image, const DeviceModule *twin,
                     CUmodule *module, Error *log)
{
    REQUIRE(module && image, INVALID_VALUE);
    Error error;
    log = log ? log : &error;
    DeviceModule *loaded = load_image(context->device, image, twin, log);
    if (!loaded)
        return explain(log);
    *module = simtlab_handle_add(&modules, NULL, sizeof **module);
    **module = (struct CUmod_st){loaded, context, context->modules, NULL, NULL};
    context->modules = *module;
    return CUDA_SUCCESS;
}

void unload_module(CUmodule module)
{
    CUmodule *link = &module->context->modules;
    while (*link != module)
        link = &(*link)->next;
    *link = module->next;
    for (CUfunction function = module->functions, next; function; function = next) {
        next = function->next;
        free(function->parameters);
        simtlab_handle_remove(&functions, function);
    }
    simtlab_module_unload(module->loaded);
    simtlab_handle_remove(&modules, module);
}

typedef struct {
    unsigned count;
    const CUjit_option *names;
    void **values;
} JitOptions;

// Only the logs and the time are outputs. The other options steer a compiler that is not run.
static void write_logs(JitOptions options, const char *errors)
{
    for (unsigned i = 0; i < options.count; i++) {
        bool is_errors = options.names[i] == CU_JIT_ERROR_LOG_BUFFER;
        if (options.names[i] == CU_JIT_WALL_TIME)
            options.values[i] = NULL;
        if (!is_errors && options.names[i] != CU_JIT_INFO_LOG_BUFFER)
            continue;
        for (unsigned size = 0; size < options.count; size++)
            if (options.names[size] == options.names[i] + 1 && options.values[i]) {
                size_t room = (unsigned)(uintptr_t)options.values[size];
                snprintf(options.values[i], room, "%s", is_errors ? errors : "");
            }
    }
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues)
{
    ENTER_CONTEXT;
    REQUIRE(!numOptions || (options && optionValues), INVALID_VALUE);
    Error log = {0};
    CUresult result = load_module(context, image, NULL, module, &log);
    write_logs((JitOptions){numOptions, options, optionValues},
               result == CUDA_SUCCESS ? "" : log.message);
    return result;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *fatCubin)
{
    return cuModuleLoadData(module, fatCubin);
}

// A program may try several paths, so a missing file is not reported.
static CUresult find_file(const char *path)
{
    REQUIRE(path, INVALID_VALUE);
    REQUIRE(access(path, R_OK) == 0, FILE_NOT_FOUND);
    return CUDA_SUCCESS;
}

CUresult read_image_file(const char *path, void **image, size_t *size)
{
    ENTER;
    TRY(find_file(path));
    Error error;
    *image = simtlab_image_read(path, size, &error);
    if (*image && !is_wrapper(*image))
        return CUDA_SUCCESS;
    if (!*image)
        simtlab_process_report(&error);
    free(*image);
    return CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleLoad(CUmodule *module, const char *fname)
{
    void *image;
    size_t size;
    TRY(read_image_file(fname, &image, &size));
    CUresult result = cuModuleLoadData(module, image);
    free(image);
    return result;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER;
    REQUIRE(simtlab_handle_find(&modules, hmod), INVALID_HANDLE);
    REQUIRE(!hmod->library, NOT_PERMITTED);
    TRY(wait_for_context(hmod->context));
    if (simtlab_handle_find(&modules, hmod))
        unload_module(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    return ANSWER(mode, CU_MODULE_LAZY_LOADING);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER;
    REQUIRE(simtlab_handle_find(&modules, hmod), INVALID_HANDLE);
    REQUIRE(hfunc && name, INVALID_VALUE);
    DeviceKernel *kernel = simtlab_module_find(hmod->loaded, name);
    REQUIRE(kernel, NOT_FOUND);
    if (!kernel->handle) {
        static uint64_t created;
        CUfunction function = simtlab_handle_add(&functions, NULL, sizeof *function);
        *function = (struct CUfunc_st){kernel, hmod, hmod->functions, ++created,
                                       .carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT};
        kernel->handle = hmod->functions = function;
    }
    *hfunc = kernel->handle;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    ENTER;
    REQUIRE(simtlab_handle_find(&modules, hmod), INVALID_HANDLE);
    REQUIRE(name && (dptr || bytes), INVALID_VALUE);
    const Symbol *variable = simtlab_module_variable(hmod->loaded, name);
    REQUIRE(variable, NOT_FOUND);
    MAYBE_ANSWER(dptr, variable->address);
    MAYBE_ANSWER(bytes, variable->size);
    return CUDA_SUCCESS;
}

CUresult find_function(CUfunction *function)
{
    return simtlab_handle_find(&functions, *function)
               ? CUDA_SUCCESS
               : function_of_kernel((CUkernel)*function, function);
}

void prepare_launch(CUfunction function, Launch *launch)
{
    Error error;
    if (!simtlab_kernel_prepare(function->kernel, launch, &error))
        simtlab_process_refuse("%s", error.message);
}

struct CUlinkState_st {
    JitOptions options;
    char *text;
    size_t length;
};

CUresult cuLinkCreate(unsigned numOptions, CUjit_option *options, void **optionValues,
                      CUlinkState *stateOut)
{
    ENTER_CONTEXT;
    REQUIRE(stateOut && (!numOptions || (options && optionValues)), INVALID_VALUE);
    CUlinkState state = *stateOut =
        simtlab_handle_add(&links, NULL, sizeof *state + numOptions * sizeof *options);
    state->options = (JitOptions){
        numOptions, numOptions ? memcpy(state + 1, options, numOptions * sizeof *options) : NULL,
        optionValues};
    write_logs(state->options, "");
    return CUDA_SUCCESS;
}

static void append_text(CUlinkState state, const char *text)
{
    size_t length = state->length + strlen(PTX_SEPARATOR) + strlen(text);
    char *all = simtlab_zeroed(length + 1);
    state->length = (size_t)snprintf(all, length + 1, "%s%s%s", state->text ? state->text : "",
                                     state->text ? PTX_SEPARATOR : "", text);
    free(state->text);
    state->text = all;
}

static bool holds_ptx(CUjitInputType type)
{
    return type == CU_JIT_INPUT_PTX || type == CU_JIT_INPUT_CUBIN || type == CU_JIT_INPUT_FATBINARY;
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned numOptions, CUjit_option *options,
                       void **optionValues)
{
    ENTER_CONTEXT;
    (void)numOptions, (void)options, (void)optionValues;
    REQUIRE(simtlab_handle_find(&links, state), INVALID_HANDLE);
    REQUIRE(data && size, INVALID_VALUE);
    if (type == CU_JIT_INPUT_LIBRARY && name && strstr(name, "cudadevrt"))
        return CUDA_SUCCESS; // the device's runtime is always there
    if (!holds_ptx(type))
        return not_supported("linking host objects, libraries or NVVM's intermediate code");
    Error error;
    char *text = simtlab_image_ptx(context->device, (Bytes){data, size}, &error);
    if (!text) {
        write_logs(state->options, error.message);
        return explain(&error);
    }
    append_text(state, text);
    free(text);
    return CUDA_SUCCESS;
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path,
                       unsigned numOptions, CUjit_option *options, void **optionValues)
{
    TRY(find_file(path));
    if (!holds_ptx(type)) // its bytes would not be looked at
        return cuLinkAddData(state, type, "", 1, path, numOptions, options, optionValues);
    void *image;
    size_t size;
    TRY(read_image_file(path, &image, &size));
    CUresult result =
        cuLinkAddData(state, type, image, size, path, numOptions, options, optionValues);
    free(image);
    return result;
}

// The result is loaded once here, so that what does not link is known now.
CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    ENTER_CONTEXT;
    REQUIRE(simtlab_handle_find(&links, state), INVALID_HANDLE);
    REQUIRE(state->text && cubinOut, INVALID_VALUE);
    Error error;
    DeviceModule *loaded = load_image(context->device, state->text, NULL, &error);
    write_logs(state->options, loaded ? "" : error.message);
    if (!loaded)
        return explain(&error);
    simtlab_module_unload(loaded);
    MAYBE_ANSWER(sizeOut, state->length + 1);
    return ANSWER(cubinOut, state->text);
}

CUresult cuLinkDestroy(CUlinkState state)
{
    ENTER;
    REQUIRE(simtlab_handle_find(&links, state), INVALID_HANDLE);
    free(state->text);
    simtlab_handle_remove(&links, state);
    return CUDA_SUCCESS;
}
