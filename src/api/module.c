// Loads modules: reads and links their PTX or their GCN, places their variables, and compiles
// kernels on demand.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/saved/digest.h"
#include "api/saved/saving.h"
#include "api/services/services.h"
#include "base/text.h"
#include "compile/compile.h"
#include "exec/isa.h"
#include "front/ptx/ptx.h"

struct DeviceModule {
    Device *device;
    DeviceModule *next;
    const char *name;
    Module *module;
    unsigned files;
    Words texts; // of the PTX that was read
    Bytes image; // the code object; or what `cubin` came from, if the device is saving
    const GcnObject *object;
    Bytes cubin;           // of this GPU's generation, for its register counts
    DeviceKernel *kernels; // by function number
};

static unsigned architecture(const Device *device)
{
    return (unsigned)simtlab_device_setting(device, "gpu.architecture");
}

size_t simtlab_image_size(const void *image)
{
    bool may_be_fatbin = strnlen(image, 4) == 4 && *(const uint8_t *)image == 0x50;
    size_t size = may_be_fatbin ? simtlab_fatbin_size(image, SIZE_MAX) : cubin_size(image);
    return size ? size : strlen(image);
}

static bool is_cubin(Bytes image)
{
    return image.size >= 64 && cubin_size(image.bytes);
}

// *text is NULL if the image has no PTX.
static bool read_image(Arena *arena, const Device *device, Bytes image, const char **text,
                       Error *error)
{
    if (simtlab_fatbin_size(image.bytes, image.size))
        return fatbin_ptx(arena, image, architecture(device), text, error);
    if (is_cubin(image))
        *text = cubin_ptx(arena, image);
    else
        *text = image.size ? arena_text(arena, (const char *)image.bytes, image.size) : NULL;
    return true;
}

char *simtlab_image_ptx(const Device *device, Bytes image, Error *error)
{
    Arena *arena = arena_create();
    const char *text = NULL;
    if (read_image(arena, device, image, &text, error))
        error_set(error, ERROR_REFUSED, "an input has no PTX. " NO_PTX_ADVICE);
    char *kept = text ? strdup(text) : NULL;
    if (text && !kept)
        out_of_memory();
    arena_destroy(arena);
    return kept;
}

// NVIDIA's library of the device's runtime. The services stand in for what it documents.
static bool is_device_runtime(const char *text)
{
    return strstr(text, "_cuda_device_runtime_cu_");
}

static bool parse_files(DeviceModule *loaded, const char *text, Error *error)
{
    Arena *arena = loaded->module->arena;
    for (const char *next; text; text = next) {
        next = strstr(text, PTX_SEPARATOR);
        text = next ? arena_text(arena, text, (size_t)(next++ - text)) : text;
        const char *name = loaded->files++
                               ? arena_format(arena, "%s (%u)", loaded->name, loaded->files)
                               : loaded->name;
        if (is_device_runtime(text))
            continue;
        if (!ptx_parse(loaded->module, name, text, error))
            return false;
        PUSH(arena, loaded->texts, text);
        saving_note_ptx(loaded->device, text);
    }
    return true;
}

static void keep_cubin(DeviceModule *loaded, Bytes image)
{
    Arena *arena = loaded->module->arena;
    bool is_fatbin = simtlab_fatbin_size(image.bytes, image.size);
    if (is_cubin(image) || (is_fatbin && loaded->device->saving))
        loaded->image = (Bytes){(uint8_t *)arena_text(arena, (const char *)image.bytes, image.size),
                                image.size};
    if (is_cubin(image))
        loaded->cubin = loaded->image;
    else if (is_fatbin)
        loaded->cubin = fatbin_cubin(arena, image, architecture(loaded->device));
}

static bool read_object(DeviceModule *loaded, Bytes image, Error *error)
{
    Arena *arena = loaded->module->arena;
    loaded->image =
        (Bytes){(uint8_t *)arena_text(arena, (const char *)image.bytes, image.size), image.size};
    loaded->object = gcn_read_object(loaded->module, loaded->name, image, error);
    if (!loaded->object)
        return false;
    const Symbol *linked = loaded->object->image;
    if (loaded->device->saving) // a checkpoint knows its program's code by its text
        saving_note_ptx(
            loaded->device,
            arena_format(arena, "%" PRIx64, digest_of(0, linked->initial.items, linked->size)));
    bool is_old = loaded->object->generation == GCN1;
    return gpu_isa(loaded->device->system->config) == (is_old ? ISA_GCN1 : ISA_GCN3) ||
           REFUSE(error, "%s needs a GPU whose gpu.isa is %s", loaded->name,
                  is_old ? "gcn1, such as --gpu hd7970" : "gcn3, such as --gpu r9-nano");
}

static bool read_source(DeviceModule *loaded, const ModuleSource *source, Error *error)
{
    Bytes only = source->image_count == 1 ? source->images[0] : source->linked;
    if (is_gcn_object(only))
        return read_object(loaded, only, error);
    if (gpu_isa(loaded->device->system->config) != ISA_PTX)
        return REFUSE(error, "%s is not a GCN code object, and this gpu.isa runs nothing else",
                      source->name);
    if (!parse_files(loaded, source->text, error))
        return false;
    keep_cubin(loaded,
               source->linked.size || !source->image_count ? source->linked : source->images[0]);
    for (unsigned i = 0; i < source->image_count; i++) {
        const char *text;
        if (!read_image(loaded->module->arena, loaded->device, source->images[i], &text, error) ||
            !parse_files(loaded, text, error))
            return false;
    }
    return loaded->files || REFUSE(error, "%s: no code was found. " NO_PTX_ADVICE, source->name);
}

static bool lives_on_device(const Symbol *symbol)
{
    return symbol->definition == symbol && !symbol->function &&
           (symbol->space == SPACE_GLOBAL || symbol->space == SPACE_CONST);
}

static void initialise(Device *device, const Symbol *variable)
{
    // The host's own view, so that a managed variable starts there.
    uint8_t *bytes = variable->managed
                         ? as_pointer(variable->address)
                         : simtlab_device_bytes(device, variable->address, variable->size);
    if (variable->initial.count)
        memcpy(bytes, variable->initial.items, smaller(variable->initial.count, variable->size));
    // A pointer to something undefined stays null, and so faults only if it is followed.
    EACH (relocation, variable->relocations) {
        const Symbol *target = relocation->target->definition;
        if (!target || relocation->offset + relocation->bytes > variable->size)
            continue;
        uint64_t pointer = target->function ? function_address(target->function) : target->address;
        pointer = (pointer + relocation->addend) >> 8 * relocation->first_byte;
        memcpy(bytes + relocation->offset, &pointer, relocation->bytes);
    }
}

static bool owns(const DeviceModule *module, const Symbol *symbol)
{
    const Region *region =
        lives_on_device(symbol) ? simtlab_region_at(module->device->system, symbol->address) : NULL;
    return region && region->owner == module;
}

static bool place_variables(DeviceModule *loaded, const DeviceModule *twin, Error *error)
{
    EACH (entry, loaded->module->symbols) {
        Symbol *symbol = *entry;
        if (!lives_on_device(symbol))
            continue;
        if (symbol->managed && twin) {
            symbol->address = simtlab_module_variable(twin, symbol->name)->address;
            continue;
        }
        RegionRequest request = {symbol->managed ? REGION_MANAGED : REGION_DEVICE, symbol->size,
                                 .alignment = symbol->alignment};
        Region *region = simtlab_region_create(loaded->device->gpu, request);
        if (!region)
            return REFUSE(error, "the variable %s does not fit in memory.size", symbol->name);
        region->owner = loaded;
        region->variable = symbol->name;
        symbol->address = region->address;
    }
    EACH (entry, loaded->module->symbols)
        if (owns(loaded, *entry))
            initialise(loaded->device, *entry);
    return true;
}

static bool adopt_variables(DeviceModule *loaded, const ModuleSource *source, Error *error)
{
    unsigned count = 0;
    EACH (entry, loaded->module->symbols) {
        Symbol *symbol = *entry;
        if (!lives_on_device(symbol))
            continue;
        symbol->address = count < source->places.count ? source->places.items[count++] : 0;
        Region *region = simtlab_region_at(loaded->device->system, symbol->address);
        if (!region || region->address != symbol->address || region->size != symbol->size ||
            region->owner || region == loaded->device->heap)
            return REFUSE(error, "the variable %s is not in memory", symbol->name);
        region->owner = loaded;
        region->variable = symbol->name;
    }
    return true;
}

DeviceModule *simtlab_module_load(Device *device, const ModuleSource *source, Error *error)
{
    Arena *arena = arena_create();
    DeviceModule *loaded = NEW(arena, DeviceModule);
    *loaded = (DeviceModule){device, device->modules, arena_format(arena, "%s", source->name),
                             .module = module_create(arena)};
    loaded->module->warp_width = (unsigned)simtlab_device_setting(device, "warp.width");
    device->modules = loaded;
    bool linked = read_source(loaded, source, error) && module_link(loaded->module, error);
    if (linked)
        define_services(loaded->module);
    if (!linked || !(source->is_placed ? adopt_variables(loaded, source, error)
                                       : place_variables(loaded, source->twin, error))) {
        simtlab_module_unload(loaded);
        return NULL;
    }
    loaded->kernels = NEW_ARRAY(arena, DeviceKernel, loaded->module->functions.count);
    return loaded;
}

// A managed variable that twins share passes to one of them.
static void free_variable(DeviceModule *module, const Symbol *symbol)
{
    Device *device = module->device;
    for (unsigned i = 0; symbol->managed && i < device->system->gpu_count; i++)
        for (DeviceModule *other = device->siblings[i].modules; other; other = other->next) {
            const Symbol *shared = simtlab_module_variable(other, symbol->name);
            if (shared && shared->address == symbol->address) {
                simtlab_region_at(device->system, symbol->address)->owner = other;
                return;
            }
        }
    simtlab_device_free(device, symbol->address);
}

void simtlab_module_unload(DeviceModule *module)
{
    DeviceModule **link = &module->device->modules;
    while (*link != module)
        link = &(*link)->next;
    *link = module->next;
    EACH (entry, module->module->symbols)
        if (owns(module, *entry))
            free_variable(module, *entry);
    arena_destroy(module->module->arena);
}

const Module *simtlab_module_contents(const DeviceModule *module)
{
    return module->module;
}

ModuleSource module_source(Arena *arena, const DeviceModule *module)
{
    size_t length = 1;
    EACH (text, module->texts)
        length += strlen(*text) + strlen(PTX_SEPARATOR);
    char *end = NEW_ARRAY(arena, char, length);
    ModuleSource source = {
        .linked = module->image, .name = module->name, .text = end, .is_placed = true};
    EACH (text, module->texts)
        end = stpcpy(text == module->texts.items ? end : stpcpy(end, PTX_SEPARATOR), *text);
    EACH (entry, module->module->symbols)
        if (lives_on_device(*entry))
            PUSH(arena, source.places, (*entry)->address);
    return source;
}

DeviceModule *module_after(const DeviceModule *module)
{
    return module->next;
}

const Symbol *simtlab_module_variable(const DeviceModule *module, const char *name)
{
    const Symbol *symbol = module_find(module->module, name);
    return symbol && lives_on_device(symbol) ? symbol : NULL;
}

DeviceKernel *simtlab_module_kernel_at(DeviceModule *module, uint64_t address)
{
    uint32_t number = (uint32_t)address;
    if (address >> 32 != WINDOW_FUNCTION || number >= module->module->functions.count)
        return NULL;
    DeviceKernel *kernel = &module->kernels[number];
    kernel->module = module;
    kernel->function = module->module->functions.items[number];
    return kernel->function->is_kernel ? kernel : NULL;
}

DeviceKernel *simtlab_module_find(DeviceModule *module, const char *name)
{
    const Symbol *symbol = module_find(module->module, name);
    return symbol && symbol->function
               ? simtlab_module_kernel_at(module, function_address(symbol->function))
               : NULL;
}

typedef struct {
    DeviceKernel *kernel;
    Error *error;
} Compilation;

static void run_compiler(void *self)
{
    DeviceKernel *kernel = ((Compilation *)self)->kernel;
    Error *error = ((Compilation *)self)->error;
    const DeviceModule *module = kernel->module;
    const Device *device = module->device;
    if (module->cubin.size)
        kernel->registers = cubin_kernel_registers(module->cubin, kernel->function->symbol->name);
    Target target = target_of(device->system->config);
    target.known_registers = kernel->registers;
    Arena *arena = module->module->arena;
    kernel->program = module->object
                          ? compile_gcn(arena, module->object, kernel->function, &target, error)
                          : compile_kernel(arena, module->module, kernel->function, &target, error);
}

static bool compile(DeviceKernel *kernel, Error *error)
{
    if (catch_panic(run_compiler, &(Compilation){kernel, error}, error))
        return kernel->program;
    if (error->kind == ERROR_NO_MEMORY)
        error_append(error, " to compile %s, at about 10 KB an instruction",
                     kernel->function->symbol->name);
    panic_again(error);
}

bool simtlab_kernel_prepare(DeviceKernel *kernel, Launch *launch, Error *error)
{
    if (!kernel->program && !compile(kernel, error))
        return false;
    launch->module = kernel->module;
    launch->program = kernel->program;
    launch->registers = kernel->registers;
    launch->large_clusters = kernel->large_clusters;
    if (kernel->has_shared_limit) {
        launch->has_shared_limit = true;
        launch->shared_limit = kernel->shared_limit;
    }
    const unsigned *required = kernel->function->bounds.cluster;
    if (!launch->cluster[0])
        memcpy(launch->cluster, required[0] ? required : kernel->cluster, sizeof launch->cluster);
    return true;
}

bool simtlab_module_kernel(DeviceModule *module, const char *name, Launch *launch, Error *error)
{
    DeviceKernel *kernel = simtlab_module_find(module, name);
    if (kernel)
        return simtlab_kernel_prepare(kernel, launch, error);
    return REFUSE(error, "%s does not have the kernel %s. %s", module->name,
                  demangle(module->module->arena, name, true), module->object ? "" : NO_PTX_ADVICE);
}
