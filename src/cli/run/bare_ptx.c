// Runs one kernel of a PTX file or a GCN code object, with no host program.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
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

const char *choose_kernel(Arena *arena, const Module *module, const char *path, const char *name)
{
    Error error;
    const char *chosen = module_choose_kernel(arena, module, path, name, "with --kernel", &error);
    if (!chosen)
        refuse("%s", error.message);
    return chosen;
}

void parse_extent(Arena *arena, const char *option, const char *text, unsigned extent[3])
{
    char *rest = text ? arena_format(arena, "%s", text) : NULL;
    for (unsigned axis = 0; axis < 3; axis++) {
        const char *word = strsep(&rest, ",");
        uint64_t size = 1;
        if ((word && !parse_quantity(word + strspn(word, " "), &size)) || size > UINT32_MAX ||
            (axis == 2 && rest))
            refuse("--%s takes one to three whole numbers, such as 16,16; not '%s'", option, text);
        extent[axis] = (unsigned)size;
    }
}

// A code object does not describe them, so a buffer takes 64 bits and anything else 32.
static const Symbols *infer_parameters(const Options *options, const Program *program)
{
    Symbols *parameters = NEW(options->arena, Symbols);
    uint64_t end = 0;
    EACH (text, options->arguments) {
        bool is_buffer = strchr(*text, '[');
        Symbol *parameter = NEW(options->arena, Symbol);
        *parameter =
            (Symbol){"it", .type = is_buffer ? TYPE_U64 : TYPE_B32, .size = is_buffer ? 8 : 4};
        parameter->address = round_up(end, parameter->size);
        end = parameter->address + parameter->size;
        PUSH(options->arena, *parameters, parameter);
    }
    if (end > program->parameter_bytes)
        refuse("%s takes %u bytes of arguments, and --arg gave %u", program->name,
               program->parameter_bytes, (unsigned)end);
    return parameters;
}

static Buffer *bind_arguments(const Options *options, Device *device, Launch *launch)
{
    const Symbols *declared = launch->program->gcn ? infer_parameters(options, launch->program)
                                                   : &launch->program->kernel->signature.arguments;
    if (options->arguments.count != declared->count) {
        Error list = {0};
        EACH (parameter, *declared)
            error_append(&list, "\n  .%s %s", TYPE_NAMES[(*parameter)->type], (*parameter)->name);
        refuse("%s takes %u arguments, and --arg gave %u%s", launch->program->name, declared->count,
               options->arguments.count, list.message);
    }
    uint8_t *parameters = NEW_ARRAY(options->arena, uint8_t, launch->program->parameter_bytes);
    Buffer *buffers = NEW_ARRAY(options->arena, Buffer, declared->count);
    for (unsigned i = 0; i < declared->count; i++)
        buffers[i] = bind_argument(options->arena, device, options->arguments.items[i],
                                   declared->items[i], parameters + declared->items[i]->address);
    launch->parameters = parameters;
    return buffers;
}

static const Buffer *buffer_to_print(const Options *options, const Buffer *buffers,
                                     const char *text)
{
    uint64_t index;
    if (!parse_quantity(text, &index) || index >= options->arguments.count || !buffers[index].type)
        refuse("--print %s: that is not a buffer argument; they are counted from 0", text);
    return &buffers[index];
}

void check_prints(const Options *options, const Buffer *buffers)
{
    EACH (text, options->prints)
        buffer_to_print(options, buffers, *text);
}

void print_buffers(const Options *options, Device *device, const Buffer *buffers)
{
    EACH (text, options->prints)
        print_buffer(device, buffer_to_print(options, buffers, *text));
}

int run_bare_ptx(Options *options, Runner *runner, const char *path)
{
    Arena *arena = options->arena;
    Launch launch = {0};
    parse_extent(arena, "grid", options->grid, launch.grid);
    parse_extent(arena, "block", options->block, launch.block);
    if (options->shared && !parse_quantity(options->shared, &launch.dynamic_shared))
        refuse("--shared takes a number of bytes, not '%s'", options->shared);
    launch.has_shared_limit = launch.dynamic_shared > 0;
    launch.shared_limit =
        smaller(launch.dynamic_shared, simtlab_device_setting(runner->device, "shared.size"));

    DeviceModule *module =
        (has_suffix(path, ".o") ? load_object_file : load_ptx_file)(arena, runner->device, path);
    const char *name = choose_kernel(arena, simtlab_module_contents(module), path, options->kernel);
    Error error;
    if (!simtlab_module_kernel(module, name, &launch, &error))
        refuse("%s", error.message);
    const Buffer *buffers = bind_arguments(options, runner->device, &launch);
    check_prints(options, buffers);

    ErrorKind kind = runner_launch(runner, &launch);
    if (kind == ERROR_NONE)
        print_buffers(options, runner->device, buffers);
    // No program is there to be told that its launch did not fit.
    return launch_did_not_fit(kind) ? EXIT_REFUSED : 0;
}
