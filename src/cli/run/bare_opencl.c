// Runs one kernel of an OpenCL C file, with no host program.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/flags.h"
#include "cli/run/run.h"

// A value's element, going by the name of its type. Anything unknown is bytes.
static Type element_type(const ClcArgument *argument)
{
    static const struct {
        const char *name;
        Type type;
    } TYPES[] = {
        {"char", TYPE_S8},   {"uchar", TYPE_U8},   {"short", TYPE_S16}, {"ushort", TYPE_U16},
        {"int", TYPE_S32},   {"uint", TYPE_U32},   {"long", TYPE_S64},  {"ulong", TYPE_U64},
        {"float", TYPE_F32}, {"double", TYPE_F64},
    };
    const char *name = argument->base_type;
    for (unsigned i = 0; i < COUNT_OF(TYPES); i++)
        if (strncmp(name, TYPES[i].name, strcspn(name, " ")) == 0 &&
            strcspn(name, " ") == strlen(TYPES[i].name))
            return TYPES[i].type;
    return TYPE_B8;
}

static Buffer bind_one(Arena *arena, Device *device, const char *text, const ClcArgument *argument,
                       uint8_t *place)
{
    bool is_value = argument->kind == ARGUMENT_VALUE;
    if (argument->kind == ARGUMENT_IMAGE || argument->kind == ARGUMENT_SAMPLER)
        refuse("--arg %s: %s is an image or a sampler, which needs a host program", text,
               argument->name);
    if (strchr(text, '[') && is_value)
        refuse("--arg %s: %s is not a pointer", text, argument->name);
    if (argument->kind == ARGUMENT_LOCAL) {
        uint64_t size;
        if (!parse_quantity(text, &size) || !size)
            refuse("--arg %s: %s is in local memory, and takes its size in bytes", text,
                   argument->name);
        memcpy(place, &size, sizeof size);
        return (Buffer){0};
    }
    Symbol parameter = {argument->name, .type = is_value ? element_type(argument) : TYPE_U64,
                        .size = argument->size};
    return bind_argument(arena, device, text, &parameter, place);
}

static Buffer *bind_all(const Options *options, Device *device, ClcLaunch *launch)
{
    Arena *arena = options->arena;
    const ClcKernel *kernel = launch->kernel;
    if (options->arguments.count != kernel->arguments.count) {
        Error list = {0};
        EACH (argument, kernel->arguments)
            error_append(&list, "\n  %s %s", argument->type, argument->name);
        refuse("%s takes %u arguments, and --arg gave %u%s", kernel->name, kernel->arguments.count,
               options->arguments.count, list.message);
    }
    uint8_t **values = NEW_ARRAY(arena, uint8_t *, kernel->arguments.count);
    Buffer *buffers = NEW_ARRAY(arena, Buffer, kernel->arguments.count);
    for (unsigned i = 0; i < kernel->arguments.count; i++) {
        values[i] =
            NEW_ARRAY(arena, uint8_t, larger(kernel->arguments.items[i].size, sizeof(uint64_t)));
        buffers[i] = bind_one(arena, device, options->arguments.items[i],
                              &kernel->arguments.items[i], values[i]);
    }
    launch->values = (const uint8_t *const *)values;
    return buffers;
}

static unsigned axes_in(const char *extent)
{
    unsigned axes = 1;
    for (; extent && *extent; extent++)
        axes += *extent == ',';
    return axes;
}

// GCN's code depends on these, and the launch itself checks neither.
static void check_group(const Device *device, const ClcLaunch *launch)
{
    const unsigned *block = launch->launch.block;
    const unsigned *required = launch->kernel->required;
    unsigned most = simtlab_clc_target(device)->largest_group;
    if (required[0] && memcmp(required, block, sizeof launch->launch.block) != 0)
        refuse("%s requires --block %u,%u,%u", launch->kernel->name, required[0], required[1],
               required[2]);
    if (!required[0] && smaller((uint64_t)block[0] * block[1], UINT32_MAX) * block[2] > most)
        refuse("OpenCL's work-groups have at most %u work-items on this GPU", most);
}

int run_bare_opencl(Options *options, Runner *runner, const char *path)
{
    Arena *arena = options->arena;
    Device *device = runner->device;
    ClcLaunch launch = {.dimensions =
                            (unsigned)larger(axes_in(options->grid), axes_in(options->block))};
    parse_extent(arena, "grid", options->grid, launch.launch.grid);
    parse_extent(arena, "block", options->block, launch.launch.block);
    if (options->shared)
        refuse("--shared is for PTX. A __local argument takes its size as its --arg");

    ClcProgram *program;
    DeviceModule *module = load_opencl_file(arena, device, path, &program);
    const char *name = choose_kernel(arena, simtlab_module_contents(module), path, options->kernel);
    launch.program = program;
    EACH (kernel, program->kernels)
        launch.kernel = strcmp(kernel->name, name) == 0 ? kernel : launch.kernel;
    Error error;
    if (!launch.kernel)
        refuse("clang did not describe the kernel %s", name);
    if (!simtlab_module_kernel(module, name, &launch.launch, &error))
        refuse("%s", error.message);
    check_group(device, &launch);
    const Buffer *buffers = bind_all(options, device, &launch);
    check_prints(options, buffers);

    Work *works[2];
    bool fits = simtlab_clc_launch(device, &launch, works, &error);
    simtlab_clc_free(program);
    if (!fits) {
        runner_report(runner, &error);
        return EXIT_REFUSED;
    }
    if (works[1]) {
        simtlab_work_after(works[1], works[0]);
        simtlab_work_submit(works[1]);
    }
    if (runner_run(runner, works[0]) == ERROR_NONE)
        print_buffers(options, device, buffers);
    return 0;
}
