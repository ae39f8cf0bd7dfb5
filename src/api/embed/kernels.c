// Loads an embedded GPU's modules, and launches their kernels.
#include <string.h>

#include "api/embed/embedded.h"
#include "base/text.h"

// C pads a structure to its strictest member's alignment, which is seldom more than this.
enum { MOST_PADDING = 15 };

typedef struct {
    bool is_file;
    const char *path;
    Bytes image;
    SimtlabModule *module;
} Loading;

static Bytes read_image(Arena *arena, const char *path, Error *error)
{
    size_t size = 0;
    bool is_text = has_suffix(path, ".ptx");
    char *bytes =
        is_text ? read_text_file(arena, path, error) : read_file(arena, path, &size, error);
    return (Bytes){(const uint8_t *)bytes, is_text && bytes ? strlen(bytes) : size};
}

static bool load_from(Arena *scratch, SimtlabGpu *gpu, Loading *loading, Error *error)
{
    if (loading->is_file ? !is_given(loading->path, "the path", error)
                         : !is_given(loading->image.bytes, "the image", error))
        return false;
    Bytes image = loading->is_file ? read_image(scratch, loading->path, error) : loading->image;
    if (!image.bytes)
        return false;
    const char *name = arena_format(gpu->arena, "%s", loading->path ? loading->path : "the module");
    ModuleSource source = {.images = &image, .image_count = 1, .name = name};
    DeviceModule *loaded = simtlab_module_load(gpu->device, &source, error);
    if (!loaded)
        return false;
    loading->module = NEW(gpu->arena, SimtlabModule);
    *loading->module = (SimtlabModule){loaded, gpu, name};
    return true;
}

static bool load(SimtlabGpu *gpu, void *arguments, Error *error)
{
    Arena *scratch = arena_create();
    bool is_loaded = load_from(scratch, gpu, arguments, error);
    arena_destroy(scratch);
    return is_loaded;
}

SimtlabModule *simtlab_gpu_load(SimtlabGpu *gpu, const void *image, size_t bytes,
                                SimtlabError *error)
{
    Loading loading = {.image = {image, bytes}};
    return guarded(gpu, load, &loading, error) ? loading.module : NULL;
}

SimtlabModule *simtlab_gpu_load_file(SimtlabGpu *gpu, const char *path, SimtlabError *error)
{
    Loading loading = {.is_file = true, .path = path};
    return guarded(gpu, load, &loading, error) ? loading.module : NULL;
}

static bool check_module(const SimtlabGpu *gpu, const SimtlabModule *module, Error *error)
{
    return (module && module->gpu == gpu) || REFUSE(error, "the module is not one of this GPU's");
}

typedef struct {
    const SimtlabModule *module;
    const char *name;
    const Symbol *found;
} Lookup;

static bool find_variable(SimtlabGpu *gpu, void *arguments, Error *error)
{
    Lookup *lookup = arguments;
    if (!check_module(gpu, lookup->module, error) || !is_given(lookup->name, "the name", error))
        return false;
    lookup->found = simtlab_module_variable(lookup->module->loaded, lookup->name);
    return lookup->found ||
           REFUSE(error, "%s has no variable '%s'", lookup->module->name, lookup->name);
}

uint64_t simtlab_gpu_variable(SimtlabGpu *gpu, const SimtlabModule *module, const char *name,
                              SimtlabError *error)
{
    Lookup lookup = {.module = module, .name = name};
    return guarded(gpu, find_variable, &lookup, error) ? lookup.found->address : 0;
}

// A code object counts the arguments that OpenCL would add, so those may be left out.
static bool bind_parameters(Arena *scratch, const SimtlabKernelLaunch *given, Launch *launch,
                            Error *error)
{
    const Program *program = launch->program;
    size_t bytes = given->parameter_bytes;
    if (bytes && !is_given(given->parameters, "the parameters' address", error))
        return false;
    if (bytes > program->parameter_bytes + MOST_PADDING ||
        (bytes < program->parameter_bytes && !program->gcn))
        return REFUSE(error, "%s takes %u bytes of parameters, and not %zu", program->name,
                      program->parameter_bytes, bytes);
    uint8_t *padded = NEW_ARRAY(scratch, uint8_t, program->parameter_bytes + MOST_PADDING);
    launch->parameters = bytes ? memcpy(padded, given->parameters, bytes) : padded;
    return true;
}

static Work *work_for(Arena *scratch, SimtlabGpu *gpu, const SimtlabKernelLaunch *given,
                      Error *error)
{
    Launch launch = {
        .dynamic_shared = given->shared_bytes,
        .has_shared_limit = given->shared_bytes > 0,
        .shared_limit =
            smaller(given->shared_bytes, simtlab_device_setting(gpu->device, "shared.size")),
    };
    for (unsigned axis = 0; axis < 3; axis++) {
        launch.grid[axis] = (unsigned)larger(given->grid[axis], axis > 0);
        launch.block[axis] = (unsigned)larger(given->block[axis], axis > 0);
    }
    DeviceModule *module = given->module->loaded;
    const char *name = module_choose_kernel(scratch, simtlab_module_contents(module),
                                            given->module->name, given->kernel, "by name", error);
    if (!name || !simtlab_module_kernel(module, name, &launch, error) ||
        !bind_parameters(scratch, given, &launch, error))
        return NULL;
    return simtlab_launch_work(gpu->device, &launch, FROM_STREAM, error);
}

static bool queue(SimtlabGpu *gpu, void *arguments, Error *error)
{
    const SimtlabKernelLaunch *given = arguments;
    if (!is_given(given, "the launch", error) || !check_module(gpu, given->module, error))
        return false;
    Arena *scratch = arena_create();
    Work *work = work_for(scratch, gpu, given, error);
    arena_destroy(scratch);
    if (!work)
        return false;
    simtlab_work_after(work, gpu->last);
    simtlab_work_keep(&gpu->last, work);
    simtlab_work_submit(work);
    return true;
}

bool simtlab_gpu_launch(SimtlabGpu *gpu, const SimtlabKernelLaunch *launch, SimtlabError *error)
{
    return guarded(gpu, queue, (void *)launch, error);
}
