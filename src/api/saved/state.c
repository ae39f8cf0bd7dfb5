#include "api/saved/state.h"

#include <inttypes.h>
#include <string.h>

#include "api/saved/digest.h"
#include "api/saved/used_pages.h"

const char *describe_extent(Arena *arena, Extent extent)
{
    static const char *const KINDS[] = {"device", "pinned", "registered", "managed"};
    return arena_format(arena, "%" PRIu64 " bytes of %s memory at 0x%" PRIx64, extent.size,
                        KINDS[extent.kind], extent.address);
}

void put_extent(Writer *writer, Extent extent)
{
    put_number(writer, extent.kind);
    put_number(writer, extent.gpu);
    put_number(writer, extent.address);
    put_number(writer, extent.size);
}

Extent get_extent(Reader *reader)
{
    Extent extent;
    extent.kind = (RegionKind)get_at_most(reader, REGION_MANAGED, "an allocation's kind");
    extent.gpu = (unsigned)get_at_most(reader, MOST_GPUS - 1, "an allocation's GPU");
    extent.address = get_number(reader);
    extent.size = get_at_most(reader, DEVICE_SPAN, "an allocation's size");
    uint64_t start = extent.kind == REGION_DEVICE    ? HEAP_START
                     : extent.kind == REGION_MANAGED ? MANAGED_START
                                                     : PINNED_START;
    uint64_t end = extent.kind == REGION_DEVICE    ? PINNED_START
                   : extent.kind == REGION_MANAGED ? HEAP_END
                                                   : MANAGED_START;
    bool is_mapped = extent.kind == REGION_PINNED || extent.kind == REGION_MANAGED;
    reader_expect(reader,
                  extent.address >= start && extent.address < end - extent.size &&
                      (!is_mapped || extent.address % SAVED_PAGE == 0),
                  "an allocation's address");
    return extent;
}

Region *create_region_at(System *system, Extent extent, uint8_t *bytes)
{
    const Region *next = simtlab_region_from(system, extent.address);
    if (extent.gpu >= system->gpu_count || simtlab_region_at(system, extent.address) ||
        (next && next->address < extent.address + extent.size))
        return NULL;
    return simtlab_region_create(
        &system->gpus[extent.gpu],
        (RegionRequest){extent.kind, extent.size, .address = extent.address, .bytes = bytes});
}

typedef struct {
    const Region *region;
    Writer *writer;
    uint64_t start, end; // of the run of pages that is yet to be written
    uint64_t digest;
} Scan;

static bool is_zero(const Scan *scan, uint64_t offset, uint64_t size)
{
    static const uint8_t ZEROS[SAVED_PAGE];
    return memcmp(scan->region->bytes + offset, ZEROS, size) == 0;
}

static void put_run(const Scan *scan)
{
    if (scan->start == scan->end)
        return;
    put_number(scan->writer, scan->end - scan->start);
    put_number(scan->writer, scan->start);
    put_bytes(scan->writer, scan->region->bytes + scan->start, scan->end - scan->start);
}

static void add_to_run(void *self, uint64_t offset, uint64_t size)
{
    Scan *scan = self;
    if (is_zero(scan, offset, size))
        return;
    if (offset != scan->end) {
        put_run(scan);
        scan->start = offset;
    }
    scan->end = offset + size;
}

void put_contents(Writer *writer, const System *system, const Region *region)
{
    Scan scan = {region, .writer = writer};
    visit_used_pages(system, region, 0, region->size, add_to_run, &scan);
    put_run(&scan);
    put_number(writer, 0);
}

static void clear_page(void *self, uint64_t offset, uint64_t size)
{
    const Scan *scan = self;
    if (!is_zero(scan, offset, size))
        memset(scan->region->bytes + offset, 0, size);
}

void clear_contents(const System *system, const Region *region)
{
    visit_used_pages(system, region, 0, region->size, clear_page, &(Scan){.region = region});
}

void get_contents(Reader *reader, const Region *region)
{
    for (uint64_t size; (size = get_at_most(reader, region->size, "an allocation's contents"));) {
        uint64_t offset = get_at_most(reader, region->size - size, "an allocation's contents");
        get_bytes(reader, region->bytes + offset, size);
    }
}

static void digest_page(void *self, uint64_t offset, uint64_t size)
{
    Scan *scan = self;
    if (!is_zero(scan, offset, size))
        scan->digest = digest_of(scan->digest + offset, scan->region->bytes + offset, size);
}

uint64_t digest_contents(const System *system, const Region *region)
{
    Scan scan = {.region = region};
    visit_used_pages(system, region, 0, region->size, digest_page, &scan);
    return scan.digest;
}

static AddressRange *range_of(const Device *device)
{
    return &device->system->space.ranges[device->gpu->number];
}

void put_cursor(Writer *writer, const Device *device)
{
    put_number(writer, range_of(device)->cursor);
}

uint64_t get_cursor(Reader *reader, const Device *device)
{
    return get_at_most(reader, range_of(device)->end, "the next address");
}

void set_cursor(Device *device, uint64_t cursor)
{
    range_of(device)->cursor = cursor;
    device->gpu->memory.cursor = larger(device->gpu->memory.cursor, cursor);
}

void put_heap(Writer *writer, const Device *device)
{
    put_number(writer, device->heap ? device->heap->address : 0);
    if (!device->heap)
        return;
    put_number(writer, device->heap_range.cursor);
    put_number(writer, device->heap_blocks.allocations.count);
    EACH (block, device->heap_blocks.allocations) {
        put_number(writer, block->address);
        put_number(writer, block->size);
    }
}

void get_heap(Reader *reader, Device *device)
{
    uint64_t start = get_number(reader);
    Region *heap = simtlab_region_at(device->system, start);
    bool is_there = heap && heap->address == start && heap->kind == REGION_DEVICE &&
                    heap->gpu == device->gpu->number && !heap->owner;
    reader_expect(reader, is_there || !start, "the heap");
    if (!is_there)
        return;
    uint64_t end = start + heap->size;
    device->heap = heap;
    device->heap_range = (AddressRange){start, end, get_at_most(reader, end, "the heap"), 0};
    for (unsigned count = get_count(reader); count > 0; count--) {
        uint64_t address = get_at_most(reader, end, "the heap");
        uint64_t size = get_at_most(reader, end - address, "the heap");
        if (!reader_expect(reader, address >= start && size, "the heap"))
            return;
        device_memory_add(&device->heap_blocks, (Allocation){address, size, NULL, NULL});
        start = address + size;
    }
}

void bring_managed_pages(Gpu *gpu, Region *region)
{
    System *system = gpu->system;
    const AddressSpace *space = &system->space;
    Pages pages = simtlab_pages_in(system, region->address, region->size);
    for (Page *page = pages.first; page < pages.end; page++) {
        uint64_t taken = space->used[gpu->number] + space->paged[gpu->number];
        bool is_advised = page->preferred != NO_PLACE || page->accessed_by;
        bool is_on_a_gpu = page->holders & low_bits(MOST_GPUS);
        if (!is_advised && !is_on_a_gpu && taken + page_bytes(region, page) <= space->capacity)
            page_place(system, region, page,
                       (page->read_mostly ? page->holders : 0) | 1U << gpu->number);
    }
}
