// Files of kernels, which need no host program: PTX, GCN code objects and OpenCL C.
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/paths.h"
#include "front/gcn/object.h"

DeviceModule *load_ptx_file(Arena *arena, Device *device, const char *path)
{
    Error error;
    ModuleSource source = {.name = path, .text = read_text_file(arena, path, &error)};
    DeviceModule *module = source.text ? simtlab_module_load(device, &source, &error) : NULL;
    if (!module)
        refuse("%s", error.message);
    return module;
}

DeviceModule *load_object_file(Arena *arena, Device *device, const char *path)
{
    Error error;
    Bytes image = {0};
    image.bytes = (const uint8_t *)read_file(arena, path, &image.size, &error);
    if (image.bytes && !is_gcn_object(image))
        refuse("%s is not a code object for GCN", path);
    ModuleSource source = {.images = &image, .image_count = 1, .name = path};
    DeviceModule *module = image.bytes ? simtlab_module_load(device, &source, &error) : NULL;
    if (!module)
        refuse("%s", error.message);
    return module;
}

DeviceModule *load_opencl_file(Arena *arena, Device *device, const char *path, ClcProgram **program)
{
    if (access(path, R_OK) != 0)
        refuse("cannot read %s: %s", path, strerror(errno));
    ClcRequest request = {CLC_EXECUTABLE, .path = absolute_path(arena, path)};
    *program = simtlab_clc_build(device, &request);
    if ((*program)->outcome == CLC_NO_COMPILER)
        refuse("%.*s", (int)strcspn((*program)->log, "\n"), (*program)->log);
    fputs((*program)->log, stderr);
    if ((*program)->outcome != CLC_BUILT)
        refuse("clang could not compile %s", path);
    Error error;
    DeviceModule *module = simtlab_clc_load(device, *program, &error);
    if (!module)
        refuse("%s", error.message);
    return module;
}

const char *choose_kernel(Arena *arena, const Module *module, const char *path, const char *name)
{
    Error error;
    const char *chosen = module_choose_kernel(arena, module, path, name, "with --kernel", &error);
    if (!chosen)
        refuse("%s", error.message);
    return chosen;
}
