// Runs one kernel of a PTX file or a GCN code object, with no host program.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/flags.h"
#include "cli/run/run.h"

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
