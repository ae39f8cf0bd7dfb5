// simtlab disasm
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/run/saved.h"
#include "front/gcn/object.h"

typedef struct {
    const Options *options;
    Device *device;
    KernelVisitor *visit;
    void *self;
    unsigned found;
} Listing;

static void list_module(Listing *listing, DeviceModule *module)
{
    EACH (function, simtlab_module_contents(module)->functions) {
        if (!kernel_matches(listing->options->arena, *function, listing->options->kernel))
            continue;
        Launch launch = {0};
        Error error;
        bool compiled = simtlab_module_kernel(module, (*function)->symbol->name, &launch, &error);
        listing->visit(listing->self, compiled ? &launch : NULL, &error);
        listing->found++;
    }
}

static void list_fatbins(Listing *listing, const Bytes *fatbins, unsigned count)
{
    bool has_ptx = false;
    for (unsigned i = 0; i < count; i++)
        has_ptx |= fatbin_has_ptx(fatbins[i]);
    if (!has_ptx)
        return;
    Error error;
    ModuleSource source = {.images = fatbins, .image_count = count, .name = "the program's PTX"};
    DeviceModule *module = simtlab_module_load(listing->device, &source, &error);
    if (!module)
        refuse("%s", error.message);
    list_module(listing, module);
}

static void list_opencl(Listing *listing, const char *path)
{
    ClcProgram *program;
    DeviceModule *module =
        load_opencl_file(listing->options->arena, listing->device, path, &program);
    simtlab_clc_free(program);
    list_module(listing, module);
}

static bool is_code_object(Arena *arena, const char *path)
{
    Error error;
    Bytes image = {0};
    image.bytes = (const uint8_t *)read_file(arena, path, &image.size, &error);
    return image.bytes && is_gcn_object(image);
}

// Separately compiled files are linked together; any other fatbin stands alone.
static void list_binary(Listing *listing, const char *path)
{
    HostBinary binary;
    if (!read_host_binary(listing->options->arena, path, &binary))
        refuse("cannot read %s: %s", path,
               access(path, R_OK) == 0
                   ? "it is not a program, a code object, nor a .cu, .ptx or .cl file"
                   : strerror(errno));
    EACH (fatbin, binary.fatbins)
        list_fatbins(listing, fatbin, 1);
    list_fatbins(listing, binary.relocatable.items, binary.relocatable.count);
}

void visit_kernels(const Options *options, const Config *config, const char *path,
                   KernelVisitor *visit, void *self)
{
    SimtlabSink sink = {0};
    Listing listing = {options, simtlab_device_open(config, &sink), visit, self, 0};
    Captured captured = {0};
    Error error;
    if (is_capture(path) && !captured_load(&captured, listing.device, path, &error))
        refuse("%s", error.message);
    if (captured.launch.module && !options->kernel) {
        visit(self, &captured.launch, &error);
        listing.found++;
    } else if (captured.launch.module)
        list_module(&listing, captured.launch.module);
    else if (has_suffix(path, ".cl"))
        list_opencl(&listing, path);
    else if (has_suffix(path, ".ptx"))
        list_module(&listing, load_ptx_file(options->arena, listing.device, path));
    else if (is_code_object(options->arena, path))
        list_module(&listing, load_object_file(options->arena, listing.device, path));
    else
        list_binary(&listing, has_suffix(path, ".cu")
                                  ? compile_cached(options->arena, config, path, false)
                                  : path);

    simtlab_device_close(listing.device);
    captured_close(&captured);
    if (listing.found == 0 && options->kernel)
        refuse("%s has no kernel '%s'", path, options->kernel);
    if (listing.found == 0)
        refuse("%s has no kernels in PTX", path);
}

typedef struct {
    bool shows_control_bits;
    unsigned shown, refused;
} Tally;

static void show_kernel(void *self, const Launch *launch, const Error *error)
{
    Tally *tally = self;
    if (tally->shown++ > 0)
        putchar('\n');
    if (launch) {
        print_program(launch->program, tally->shows_control_bits, stdout);
        return;
    }
    fflush(stdout);
    fprintf(stderr, "simtlab: error: %s\n", error->message);
    tally->refused++;
}

int command_disasm(Options *options)
{
    const char *path = *options->rest++;
    if (!path)
        refuse("nothing to disassemble\nusage: simtlab %s", options->usage);
    expect_no_more(options);
    const Config *config = load_config(options);
    Tally tally = {.shows_control_bits =
                       simtlab_selected(config, "issue.dependencies", "control-bits")};
    visit_kernels(options, config, path, show_kernel, &tally);
    return tally.refused ? EXIT_REFUSED : 0;
}
