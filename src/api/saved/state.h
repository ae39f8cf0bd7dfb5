// The parts of a device's state that checkpoints and captures both hold.
#ifndef API_SAVED_STATE_H
#define API_SAVED_STATE_H

#include "api/device.h"
#include "api/saved/container.h"

typedef struct {
    RegionKind kind;
    unsigned gpu;
    uint64_t address, size;
} Extent;

static inline Extent extent_of(const Region *region)
{
    return (Extent){region->kind, region->gpu, region->address, region->size};
}

// As in "4096 bytes of pinned memory at 0x300000000000".
const char *describe_extent(Arena *arena, Extent extent);
void put_extent(Writer *writer, Extent extent);
// It is within the addresses that its kind has.
Extent get_extent(Reader *reader);
// NULL unless its addresses are free, and there is room. Only registered memory needs `bytes`.
Region *create_region_at(System *system, Extent extent, uint8_t *bytes);

// Pages of zeros take no room, in the file or once they have been read.
void put_contents(Writer *writer, const System *system, const Region *region);
// Into a region that is new, or has been cleared.
void get_contents(Reader *reader, const Region *region);
void clear_contents(const System *system, const Region *region);
uint64_t digest_contents(const System *system, const Region *region);

// Where the next allocation on a device will go.
void put_cursor(Writer *writer, const Device *device);
uint64_t get_cursor(Reader *reader, const Device *device);
void set_cursor(Device *device, uint64_t cursor);

// The blocks that malloc has given out. The heap's region is there before they are read.
void put_heap(Writer *writer, const Device *device);
void get_heap(Reader *reader, Device *device);

// As if earlier kernels had brought managed memory to this GPU, as far as there is room.
void bring_managed_pages(Gpu *gpu, Region *region);

#endif
