#include "api/saved/mirror.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "api/saved/digest.h"
#include "api/saved/used_pages.h"

// Linux maps this much around a read, so no smaller part can be known to be untouched.
enum { CHUNK = 64 << 10 };

typedef struct {
    Mirrors *mirrors;
    const Region *region;
    uint8_t *copy;
    bool *is_stale; // for each chunk of managed memory
    uint64_t digest;
} Mirror;

static Mirror *find_mirror(const Mirrors *mirrors, const Region *region)
{
    const Allocation *entry = device_memory_before(&mirrors->table, region->address);
    return entry && entry->address == region->address ? entry->owner : NULL;
}

static Mirror *mirror_of(Mirrors *mirrors, const Region *region)
{
    Mirror *mirror = find_mirror(mirrors, region);
    if (mirror)
        return mirror;
    uint8_t *copy = mmap(NULL, region->size + 1, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED)
        out_of_memory();
    mirror = simtlab_zeroed(sizeof *mirror);
    *mirror = (Mirror){mirrors, region, copy, simtlab_zeroed(region->size / CHUNK + 1), 0};
    device_memory_add(&mirrors->table,
                      (Allocation){region->address, region->size + 1, copy, mirror});
    return mirror;
}

// False if the copy was up to date.
static bool update(const Mirror *mirror, uint64_t offset, uint64_t size)
{
    const uint8_t *bytes = mirror->region->bytes + offset;
    return memcmp(mirror->copy + offset, bytes, size) != 0 &&
           memcpy(mirror->copy + offset, bytes, size);
}

static void put_patch(const Mirror *mirror, uint64_t offset, uint64_t size)
{
    Writer *writer = mirror->mirrors->writer;
    put_number(writer, RECORD_PATCH);
    put_number(writer, mirror->region->address + offset);
    put_blob(writer, (Bytes){mirror->copy + offset, size});
}

static void take_hosts_page(void *self, uint64_t offset, uint64_t size)
{
    Mirror *mirror = self;
    if (update(mirror, offset, size))
        mirror->digest = digest_of(mirror->digest + offset, mirror->copy + offset, size) | 1;
}

// The copy still has what the host found there.
static void take_hosts_chunk(Mirror *mirror, uint64_t offset, uint64_t size)
{
    Mirrors *mirrors = mirror->mirrors;
    if (mirror->is_stale[offset / CHUNK] && mirrors->writer)
        put_patch(mirror, offset, size);
    else if (mirror->is_stale[offset / CHUNK] && !mirrors->misread)
        mirrors->misread = mirror->region->address + offset;
    mirror->is_stale[offset / CHUNK] = false;
    visit_used_pages(mirrors->system, mirror->region, offset, size, take_hosts_page, mirror);
}

// Touches are found as in gpu/space/host_touches.c.
static void take_hosts_chunks(Mirror *mirror)
{
    const Region *region = mirror->region;
    PageTable table = {0};
    for (uint64_t offset = 0; offset < region->size; offset += CHUNK) {
        uint64_t size = smaller(CHUNK, region->size - offset);
        void *hosts_view = as_pointer(region->address + offset);
        if (!page_table_has(&table, hosts_view, size))
            continue;
        take_hosts_chunk(mirror, offset, size);
        madvise(hosts_view, size, MADV_DONTNEED);
    }
    page_table_close(&table);
}

uint64_t mirror_host_writes(Mirrors *mirrors, const Region *region, uint64_t offset, uint64_t size)
{
    Mirror *mirror = mirror_of(mirrors, region);
    mirror->digest = 0;
    if (region->kind == REGION_MANAGED)
        take_hosts_chunks(mirror);
    else
        visit_used_pages(mirrors->system, region, offset, size, take_hosts_page, mirror);
    return mirror->digest;
}

static void take_devices_page(void *self, uint64_t offset, uint64_t size)
{
    const Mirror *mirror = self;
    if (!update(mirror, offset, size) || mirror->is_stale[offset / CHUNK])
        return;
    if (mirror->region->kind != REGION_MANAGED) {
        put_patch(mirror, offset, size);
        return;
    }
    mirror->is_stale[offset / CHUNK] = true;
    put_number(mirror->mirrors->writer, RECORD_STALE);
    put_number(mirror->mirrors->writer, mirror->region->address + offset);
}

void mirror_device_writes(Mirrors *mirrors, const Region *region, uint64_t offset, uint64_t size)
{
    visit_used_pages(mirrors->system, region, offset, size, take_devices_page,
                     mirror_of(mirrors, region));
}

// Only what differs is written, since a thread of the host may be using the bytes beside it.
static void apply_patch(const Mirror *mirror, Reader *reader, uint64_t offset)
{
    uint8_t patch[SAVED_PAGE];
    uint64_t end =
        offset + get_at_most(reader, smaller(CHUNK, mirror->region->size - offset), "a patch");
    for (uint64_t size; offset < end; offset += size) {
        size = smaller(sizeof patch, end - offset);
        get_bytes(reader, patch, size);
        if (!reader_is_sound(reader, NULL))
            return;
        uint8_t *copy = mirror->copy + offset;
        uint8_t *bytes = mirror->region->bytes + offset;
        for (uint64_t i = 0; i < size; i++)
            if (patch[i] != copy[i])
                bytes[i] = copy[i] = patch[i];
    }
}

void mirror_follow(Mirrors *mirrors, Reader *reader, Record record)
{
    uint64_t address = get_number(reader);
    const Allocation *entry = device_memory_before(&mirrors->table, address);
    if (!entry || address - entry->address >= entry->size) {
        reader_expect(reader, false, "a patch");
        return;
    }
    const Mirror *mirror = entry->owner;
    uint64_t offset = address - entry->address;
    mirror->is_stale[offset / CHUNK] = record == RECORD_STALE;
    if (record == RECORD_PATCH)
        apply_patch(mirror, reader, offset);
}

static void free_mirror(const Allocation *entry)
{
    Mirror *mirror = entry->owner;
    munmap(entry->host, entry->size);
    free(mirror->is_stale);
    free(mirror);
}

void mirror_forget(Mirrors *mirrors, const Region *region)
{
    Mirror *mirror = find_mirror(mirrors, region);
    if (!mirror)
        return;
    if (region->kind == REGION_MANAGED)
        take_hosts_chunks(mirror);
    free_mirror(device_memory_before(&mirrors->table, region->address));
    device_memory_remove(&mirrors->table, region->address);
}

void mirrors_close(Mirrors *mirrors)
{
    EACH (entry, mirrors->table.allocations)
        free_mirror(entry);
    mirrors->table.allocations.count = 0;
}
