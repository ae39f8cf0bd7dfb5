#include "gpu/space/regions.h"

#include <errno.h>
#include <stdlib.h>

#include <unistd.h>

#include "gpu/space/pages.h"
#include "gpu/system.h"

enum { GRANULE = 512, HOST_PAGE = 4096, PLACES_TRIED = 64 };

SIMTLAB_NUMBER(memory_size, "memory.size", "32GiB", 1 << 20, DEVICE_SPAN / 4, "bytes",
               "Device memory; the host pays only for the pages that are touched");
SIMTLAB_SWITCH(integrated, "memory.integrated", "false",
               "The host and the GPU share one DRAM, so nothing migrates or crosses a link");

static AddressRange range_of(uint64_t start, uint64_t end)
{
    return (AddressRange){start, end, start, GAP_AFTER_ALLOCATION};
}

void space_open(System *system)
{
    AddressSpace *space = &system->space;
    space->regions.arena = space->registered.arena = space->reserved.arena = system->arena;
    space->integrated = simtlab_number(system->config, &integrated);
    space->capacity = simtlab_number(system->config, &memory_size);
    for (unsigned i = 0; i < MOST_GPUS; i++) {
        uint64_t start = HEAP_START + i * DEVICE_SPAN;
        space->ranges[i] = range_of(start, start + DEVICE_SPAN / 2);
        space->reservable[i] = range_of(start + DEVICE_SPAN / 2, start + DEVICE_SPAN);
    }
    space->pinned = range_of(PINNED_START, MANAGED_START);
    space->managed = range_of(MANAGED_START, HEAP_END);
}

static void release(System *system, Region *region)
{
    system->space.borrowed -= region->borrowed;
    if (!region->borrowed)
        region_bytes_release(system, region);
    free(region->pages);
    free(region);
}

uint64_t simtlab_region_reserve(Gpu *gpu, uint64_t size, uint64_t alignment)
{
    AddressSpace *space = &gpu->system->space;
    uint64_t address = device_memory_find_room(&space->reserved, &space->reservable[gpu->number],
                                               size, larger(alignment, GRANULE));
    if (address)
        device_memory_add(&space->reserved, (Allocation){.address = address, .size = size});
    return address;
}

void simtlab_region_unreserve(System *system, uint64_t address)
{
    device_memory_remove(&system->space.reserved, address);
}

static uint64_t choose_device_address(Gpu *gpu, const RegionRequest *request)
{
    AddressSpace *space = &gpu->system->space;
    AddressRange *range = &space->ranges[gpu->number];
    uint64_t address = device_memory_find_room(&space->regions, range, request->size,
                                               larger(request->alignment, GRANULE));
    gpu->memory.cursor = larger(gpu->memory.cursor, range->cursor);
    return address;
}

static uint64_t choose_address(Gpu *gpu, const RegionRequest *request)
{
    AddressSpace *space = &gpu->system->space;
    if (request->address || request->kind == REGION_DEVICE)
        return request->address ? request->address : choose_device_address(gpu, request);
    if (request->kind == REGION_MANAGED)
        return device_memory_find_room(&space->regions, &space->managed, request->size,
                                       larger(request->alignment, pages_size(gpu->system->config)));
    // Registered memory keeps its place in a page, and so its alignment.
    uint64_t skip = (uintptr_t)request->bytes % HOST_PAGE;
    uint64_t page =
        device_memory_find_room(&space->regions, &space->pinned, request->size + skip, HOST_PAGE);
    return page ? page + skip : 0;
}

// The program would take it for the GPU that is full.
static void warn_of_host(const SimtlabSink *sink)
{
    if (sink->warning)
        sink->warning(sink->self, "an allocation fails because the host has no memory left for it");
    errno = ENOMEM;
}

// Something else in the process may have taken an address that the host has to reach.
static bool place(Gpu *gpu, RegionRequest *request)
{
    for (unsigned tries = 0; tries < PLACES_TRIED; tries++) {
        uint64_t address = choose_address(gpu, request);
        errno = 0;
        if (address && !request->bytes)
            request->bytes =
                region_bytes_create(gpu->system, request->kind, address, request->size);
        if (address && !request->bytes && errno == ENOMEM)
            warn_of_host(gpu->system->sink);
        if (errno != EEXIST) {
            request->address = address;
            return address && request->bytes;
        }
    }
    return false;
}

static Allocation entry_for(Region *region)
{
    return (Allocation){region->address, region->size, region->bytes, region};
}

Region *simtlab_region_create(Gpu *gpu, RegionRequest request)
{
    System *system = gpu->system;
    AddressSpace *space = &system->space;
    bool on_device = request.kind == REGION_DEVICE;
    bool borrowed = request.bytes;
    if (request.size > (on_device ? space->capacity - space->used[gpu->number] : DEVICE_SPAN) ||
        !place(gpu, &request))
        return NULL;

    Region *region = simtlab_zeroed(sizeof *region);
    *region =
        (Region){request.kind, request.address,           request.size, request.bytes, borrowed,
                 gpu->number,  .number = ++space->created};
    device_memory_add(&space->regions, entry_for(region));
    if (request.kind == REGION_REGISTERED)
        device_memory_add(&space->registered,
                          (Allocation){(uintptr_t)region->bytes, region->size, NULL, region});
    if (request.kind == REGION_MANAGED)
        pages_create(system, region);
    space->used[gpu->number] += on_device ? region->size : 0;
    space->shared_with_host += !on_device;
    space->borrowed += borrowed;
    for (unsigned i = 0; i < system->gpu_count; i++)
        simtlab_region_set_reach(system, region, i, !on_device || i == gpu->number);
    return region;
}

void simtlab_region_set_reach(System *system, Region *region, unsigned gpu, bool reaches)
{
    if (reaches == (region->reached_by >> gpu & 1))
        return;
    region->reached_by ^= simtlab_bit(gpu);
    if (reaches)
        device_memory_add(&system->gpus[gpu].memory, entry_for(region));
    else
        device_memory_remove(&system->gpus[gpu].memory, region->address);
}

void simtlab_region_free(System *system, Region *region)
{
    AddressSpace *space = &system->space;
    AUDIT(system, freed, region);
    EACH_BIT (gpu, region->reached_by)
        simtlab_region_set_reach(system, region, (unsigned)gpu, false);
    device_memory_remove(&space->regions, region->address);
    if (region->kind == REGION_REGISTERED)
        device_memory_remove(&space->registered, (uintptr_t)region->bytes);
    if (region->pages)
        pages_forget(system, region);
    for (const Gpu *gpu = system->gpus; gpu < system->gpus + system->gpu_count; gpu++)
        if (gpu->machine)
            machine_note_free(gpu->machine, region->address, region->size);
    space->used[region->gpu] -= region->kind == REGION_DEVICE ? region->size : 0;
    space->shared_with_host -= region->kind != REGION_DEVICE;

    region->freed_after = system->launches;
    *(space->first_freed ? &space->last_freed->next_freed : &space->first_freed) = region;
    space->last_freed = region;
    space_release_freed(system);
}

void space_release_freed(System *system)
{
    uint64_t oldest = NEVER;
    for (unsigned i = 0; i < system->gpu_count; i++)
        if (system->gpus[i].kernels)
            oldest = smaller(oldest, system->gpus[i].kernels->launch.number);
    AddressSpace *space = &system->space;
    while (space->first_freed && space->first_freed->freed_after < oldest) {
        Region *region = space->first_freed;
        space->first_freed = region->next_freed;
        release(system, region);
    }
}

static Region *owner_at(const DeviceMemory *table, uint64_t address)
{
    const Allocation *entry = device_memory_before(table, address);
    return entry && address - entry->address < larger(entry->size, 1) ? entry->owner : NULL;
}

Region *simtlab_region_at(const System *system, uint64_t address)
{
    Region *region = owner_at(&system->space.regions, address);
    return region ? region : owner_at(&system->space.registered, address);
}

Region *simtlab_region_from(const System *system, uint64_t address)
{
    const DeviceMemory *table = &system->space.regions;
    const Allocation *before = address ? device_memory_before(table, address - 1) : NULL;
    size_t index = before ? (size_t)(before - table->allocations.items) + 1 : 0;
    return index < table->allocations.count ? table->allocations.items[index].owner : NULL;
}

void space_close(System *system)
{
    EACH (entry, system->space.regions.allocations)
        release(system, entry->owner);
    if (system->space.managed_file.size)
        close(system->space.managed_file.descriptor);
}
