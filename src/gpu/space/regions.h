// The one address space of the host and the GPUs. Its addresses repeat from run to run.
#ifndef GPU_SPACE_REGIONS_H
#define GPU_SPACE_REGIONS_H

#include "base/host_memory.h"
#include "gpu/gpu.h"

typedef enum {
    REGION_DEVICE,
    REGION_PINNED,     // the host reaches it at the same address
    REGION_REGISTERED, // the host's own memory, which GPUs reach at another
    REGION_MANAGED,
} RegionKind;

typedef struct Region {
    RegionKind kind;
    uint64_t address, size;
    uint8_t *bytes; // the simulator's view
    bool borrowed;  // so `bytes` is not ours to free
    unsigned gpu;   // that it was allocated for
    uint64_t number;
    uint64_t reached_by, copied_by; // a bit for each GPU
    struct Page *pages;             // of managed memory
    unsigned page_shift;

    // For whoever allocated it.
    void *owner;
    unsigned purpose, flags;
    const char *variable; // its name, if it is one
    bool is_programs;     // to fill before reading, and to free
    void *audited;        // the auditor's

    uint64_t freed_after; // a launch, which may still have accesses to it in flight
    struct Region *next_freed;
} Region;

// Holds the bytes of all managed memory, each at its offset in the managed range.
typedef struct {
    int descriptor;
    uint64_t size; // zero until it is open
} ManagedFile;

typedef struct {
    DeviceMemory regions, registered; // the second is by the host's address
    DeviceMemory reserved;
    AddressRange ranges[MOST_GPUS], reservable[MOST_GPUS], pinned, managed;
    ManagedFile managed_file;
    uint64_t capacity, used[MOST_GPUS]; // bytes of a GPU's memory
    uint64_t paged[MOST_GPUS];          // and those that managed pages hold
    uint64_t created;
    unsigned shared_with_host; // regions
    unsigned borrowed;         // those whose bytes may have another address too
    bool integrated, cannot_see_host;
    Region *first_freed, *last_freed;
} AddressSpace;

typedef struct {
    RegionKind kind;
    uint64_t size, alignment;
    uint64_t address; // that was reserved for it, or zero
    uint8_t *bytes;   // to borrow, or NULL for new ones, which are zero
} RegionRequest;

// NULL if there is no room. Device memory is reached by its own GPU, and the rest by every one.
Region *simtlab_region_create(Gpu *gpu, RegionRequest request);
void simtlab_region_free(System *system, Region *region);
void simtlab_region_set_reach(System *system, Region *region, unsigned gpu, bool reaches);
// Device addresses that no other request will be given, or zero.
uint64_t simtlab_region_reserve(Gpu *gpu, uint64_t size, uint64_t alignment);
void simtlab_region_unreserve(System *system, uint64_t address);
// The region with a byte at this address, which may be a host pointer that was registered; or NULL.
Region *simtlab_region_at(const System *system, uint64_t address);
// The first region that starts at or after this address, or NULL.
Region *simtlab_region_from(const System *system, uint64_t address);

static inline uint64_t region_offset(const Region *region, uint64_t address)
{
    bool is_host_pointer = address - region->address > region->size; // which may be zero
    return address - (is_host_pointer ? (uintptr_t)region->bytes : region->address);
}

// The second half of each GPU's addresses is for reserving.
static inline bool is_reservable(uint64_t address)
{
    return address >= HEAP_START && address < PINNED_START &&
           (address - HEAP_START) % DEVICE_SPAN >= DEVICE_SPAN / 2;
}

// region_bytes.c: the host memory behind a region. NULL with EEXIST if the address is taken.
uint8_t *region_bytes_create(System *system, RegionKind kind, uint64_t address, uint64_t size);
void region_bytes_release(System *system, const Region *region);

void space_open(System *system);
void space_close(System *system);
// Gives the host back the bytes of freed regions that no kernel can touch any more.
void space_release_freed(System *system);

#endif
