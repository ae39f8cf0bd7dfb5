#include "api/saved/captured.h"

#include <sys/mman.h>

// Memory that is all zeros takes no room in the file, but still has to be looked at afterwards.
static bool count_hosts_memory(Captured *captured, Extent extent, Error *error)
{
    enum { TIMES = 16, MORE_GIB = 4 };
    captured->hosts_size += extent.kind == REGION_DEVICE ? 0 : extent.size;
    return captured->hosts_size <=
               TIMES * captured->device->system->space.capacity + ((uint64_t)MORE_GIB << 30) ||
           REFUSE(error,
                  "its pinned, registered and managed memory are over the limit, which is %d GiB "
                  "and %d times memory.size",
                  MORE_GIB, TIMES);
}

static bool load_region(Captured *captured, Reader *reader, Error *error)
{
    Device *device = captured->device;
    System *system = device->system;
    CapturedRegion own = {.extent = get_extent(reader)};
    if (!reader_is_sound(reader, error) || !count_hosts_memory(captured, own.extent, error))
        return false;
    // The first program's pinned memory may be at the same address in this process.
    if (own.extent.kind == REGION_REGISTERED ||
        (own.extent.kind == REGION_PINNED && tenant_of(device)))
        own.hosts_bytes = mmap(NULL, own.extent.size + 1, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (own.hosts_bytes == MAP_FAILED)
        return REFUSE(error, "the host has no room for its registered memory");
    PUSH(captured->arena, captured->regions, own);
    Region *region = create_region_at(system, own.extent, own.hosts_bytes);
    if (!region)
        return REFUSE(error, "there is no room for its %s; %s",
                      describe_extent(captured->arena, own.extent),
                      own.extent.kind == REGION_MANAGED ? "unified.page may be too large"
                                                        : "memory.size may be too small");
    simtlab_region_set_reach(system, region, device->gpu->number, true);
    get_contents(reader, region);
    bring_managed_pages(device->gpu, region);
    return true;
}

static bool load_memory(Captured *captured, Reader *reader, Error *error)
{
    Device *device = captured->device;
    for (unsigned count = get_count(reader); count > 0; count--)
        if (!load_region(captured, reader, error))
            return false;
    captured->cursor = get_cursor(reader, device);
    set_cursor(device, captured->cursor);
    device->stack_limit = get_at_most(reader, LARGEST_STACK, "the stack's limit");
    device->heap_limit = get_number(reader);
    get_heap(reader, device);
    return true;
}

static DeviceModule *load_module(const Captured *captured, Reader *reader, Error *error)
{
    Arena *arena = captured->arena;
    ModuleSource source = {.is_placed = true};
    source.name = get_text(reader, arena);
    source.text = get_text(reader, arena);
    source.linked = get_blob(reader, arena);
    for (unsigned count = get_count(reader); count > 0 && reader_is_sound(reader, NULL); count--)
        PUSH(arena, source.places, get_number(reader));
    return reader_is_sound(reader, error) ? simtlab_module_load(captured->device, &source, error)
                                          : NULL;
}

static void get_shape(Reader *reader, unsigned extent[3])
{
    for (unsigned axis = 0; axis < 3; axis++)
        extent[axis] = (unsigned)get_at_most(reader, UINT32_MAX, "the launch's shape");
}

static bool load_launch(Captured *captured, DeviceModule *module, Reader *reader, Error *error)
{
    Launch *launch = &captured->launch;
    uint64_t function = get_at_most(reader, UINT32_MAX, "the kernel");
    DeviceKernel *kernel =
        simtlab_module_kernel_at(module, (uint64_t)WINDOW_FUNCTION << 32 | function);
    get_shape(reader, launch->grid);
    get_shape(reader, launch->block);
    get_shape(reader, launch->cluster);
    bool large_clusters = get_at_most(reader, 1, "the launch");
    launch->dynamic_shared = get_at_most(reader, UINT32_MAX, "the launch's shared memory");
    launch->has_shared_limit = get_at_most(reader, 1, "the launch");
    launch->shared_limit = get_at_most(reader, UINT32_MAX, "the launch's shared memory");
    launch->workspace = get_cursor(reader, captured->device);
    launch->cooperative = launch->workspace;
    Bytes parameters = get_blob(reader, captured->arena);
    launch->parameters = parameters.bytes;
    reader_expect(reader, kernel, "the kernel");
    if (!reader_is_sound(reader, error) || !simtlab_kernel_prepare(kernel, launch, error))
        return false;
    launch->large_clusters = large_clusters;
    // No GPU would have let the program set more.
    launch->shared_limit =
        smaller(launch->shared_limit, simtlab_device_setting(captured->device, "shared.size"));
    reader_expect(reader, parameters.size == launch->program->parameter_bytes, "the parameters");
    return true;
}

static void load_result(Captured *captured, Reader *reader)
{
    captured->has_result = get_at_most(reader, 1, "the result");
    for (unsigned i = 0; captured->has_result && i < captured->regions.count; i++) {
        captured->regions.items[i].has_digest = get_at_most(reader, 1, "the result");
        captured->regions.items[i].digest = get_number(reader);
    }
    reader_expect_end(reader);
}

static bool load(Captured *captured, Device *first, Reader *reader, Error *error)
{
    captured->number = get_at_most(reader, INT64_MAX, "the launch's number");
    unsigned gpus = (unsigned)get_at_most(reader, MOST_GPUS, "the number of GPUs");
    uint64_t gpu = get_number(reader);
    reader_expect(reader, gpu < gpus, "the number of GPUs");
    if (!reader_is_sound(reader, error))
        return false;
    if (gpus > first->system->gpu_count)
        return REFUSE(error, "it uses %u GPUs, and so needs --set gpu.count=%u", gpus, gpus);
    captured->device = &first[gpu];
    if (!load_memory(captured, reader, error))
        return false;
    DeviceModule *module = load_module(captured, reader, error);
    if (!module || !load_launch(captured, module, reader, error))
        return false;
    load_result(captured, reader);
    return reader_is_sound(reader, error);
}

bool captured_load(Captured *captured, Device *first, const char *path, Error *error)
{
    *captured = (Captured){.arena = arena_create()};
    Reader *reader = reader_open(path, SAVED_CAPTURE, error);
    bool loaded = reader && load(captured, first, reader, error);
    if (reader && !loaded && reader_is_sound(reader, error))
        error_prefix(error, "cannot load %s: ", path);
    reader_close(reader);
    return loaded;
}

void captured_close(Captured *captured)
{
    EACH (region, captured->regions)
        if (region->hosts_bytes)
            munmap(region->hosts_bytes, region->extent.size + 1);
    arena_destroy(captured->arena);
}

// The grid's barrier goes where it was, so that it moves nothing that the kernel allocates.
Work *captured_work(const Captured *captured, Error *error)
{
    if (captured->launch.workspace)
        set_cursor(captured->device, captured->launch.workspace);
    Work *work = simtlab_launch_work(captured->device, &captured->launch, FROM_STREAM, error);
    set_cursor(captured->device, captured->cursor);
    return work;
}

const Region *captured_difference(const Captured *captured)
{
    const System *system = captured->device->system;
    EACH (own, captured->regions) {
        const Region *region = simtlab_region_at(system, own->extent.address);
        if (own->has_digest && region && digest_contents(system, region) != own->digest)
            return region;
    }
    return NULL;
}
