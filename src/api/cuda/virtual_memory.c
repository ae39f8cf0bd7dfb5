// Addresses and memory, allocated apart and then mapped together. A reserved range has a twin in
// the host's addresses, and each piece of memory is a file that is mapped into that.
#include <sys/mman.h>
#include <unistd.h>

#include "api/cuda/driver.h"

enum { GRANULE = 2 << 20 };

typedef struct Reserved {
    struct Reserved *next;
    uint64_t address, size;
    uint8_t *twin;
} Reserved;

typedef struct Piece {
    struct Piece *next;
    CUmemAllocationProp properties;
    uint64_t size;
    int file;
    unsigned number; // which its mappings have as their flags
    uint64_t used;   // the most bytes that one has had
} Piece;

static Handles ranges, pieces;
static Reserved *reserved;
static Piece *unreleased;
static unsigned pieces_created;

static bool is_whole(uint64_t size)
{
    return size > 0 && size % GRANULE == 0;
}

static uint8_t *map_nothing(void *at, size_t size)
{
    void *pages = mmap(at, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static Reserved *range_holding(uint64_t address, uint64_t size)
{
    Reserved *range = reserved;
    while (range && !allocation_holds(&(Allocation){.address = range->address, .size = range->size},
                                      address, size))
        range = range->next;
    return range;
}

static bool has_mapping(uint64_t address, uint64_t size)
{
    const Region *next = simtlab_region_from(the_system(), address);
    return simtlab_region_at(the_system(), address) || (next && next->address < address + size);
}

// The first that is of this piece, at or after an address; or NULL.
static const Region *mapping_of(unsigned piece, uint64_t address)
{
    const Region *region;
    while ((region = simtlab_region_from(the_system(), address)) &&
           (region->purpose != AS_MAPPING || region->flags != piece))
        address = region->address + 1;
    return region;
}

// Saved files hold regions, and know nothing of the pieces behind them.
static const char *obstacle_to_saving(SavedKind kind)
{
    for (const Piece *piece = unreleased; kind == SAVED_CHECKPOINT && piece; piece = piece->next) {
        const Region *region = mapping_of(piece->number, 0);
        if (piece->used > (region ? region->size : 0))
            return "memory from cuMemCreate that has been unmapped and not released";
    }
    for (unsigned piece = 1; kind == SAVED_CAPTURE && piece <= pieces_created; piece++) {
        const Region *region = mapping_of(piece, 0);
        if (region && mapping_of(piece, region->address + 1))
            return "memory that cuMemMap has mapped at two addresses";
    }
    return NULL;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    REQUIRE(prop && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, INVALID_VALUE);
    return ANSWER(granularity, GRANULE);
}

// The address asked for is only a hint.
CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    ENTER;
    (void)addr;
    REQUIRE(ptr && is_whole(size) && count_bits(alignment) <= 1 && !flags, INVALID_VALUE);
    CUdevice device = 0;
    cuCtxGetDevice(&device);
    *ptr = simtlab_region_reserve(&the_system()->gpus[device], size, larger(alignment, GRANULE));
    uint8_t *twin = *ptr ? map_nothing(NULL, size) : NULL;
    if (!twin)
        simtlab_region_unreserve(the_system(), *ptr);
    REQUIRE(twin, OUT_OF_MEMORY);
    Reserved *range = simtlab_handle_add(&ranges, NULL, sizeof *range);
    *range = (Reserved){reserved, *ptr, size, twin};
    reserved = range;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    ENTER;
    TRY(as_result(simtlab_process_wait(NULL)));
    Reserved *range = range_holding(ptr, size);
    REQUIRE(range && range->size == size && !has_mapping(ptr, size), INVALID_VALUE);
    Reserved **link = &reserved;
    while (*link != range)
        link = &(*link)->next;
    *link = range->next;
    munmap(range->twin, size);
    simtlab_region_unreserve(the_system(), ptr);
    simtlab_handle_remove(&ranges, range);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    ENTER;
    REQUIRE(handle && prop && is_whole(size) && !flags &&
                prop->type == CU_MEM_ALLOCATION_TYPE_PINNED,
            INVALID_VALUE);
    if (prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE || prop->requestedHandleTypes)
        return not_supported("memory to map that is shared between processes, or on the host,");
    TRY(find_device(prop->location.id, NULL));
    int file =
        size <= the_system()->space.capacity ? memfd_create("simtlab-mapped", MFD_CLOEXEC) : -1;
    REQUIRE(file >= 0, OUT_OF_MEMORY);
    if (ftruncate(file, (off_t)size) != 0) {
        close(file);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    Piece *piece = simtlab_handle_add(&pieces, NULL, sizeof *piece);
    *piece = (Piece){unreleased, *prop, size, file, .number = ++pieces_created};
    unreleased = piece;
    piece->properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE; // it was a hint
    return ANSWER(handle, (uintptr_t)piece);
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *prop,
                                                CUmemGenericAllocationHandle handle)
{
    ENTER;
    const Piece *piece = simtlab_handle_find(&pieces, as_pointer(handle));
    REQUIRE(piece, INVALID_VALUE);
    return ANSWER(prop, piece->properties);
}

// Its mappings keep the file alive.
CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER;
    const Piece *piece = simtlab_handle_find(&pieces, as_pointer(handle));
    REQUIRE(piece, INVALID_VALUE);
    Piece **link = &unreleased;
    while (*link != piece)
        link = &(*link)->next;
    *link = piece->next;
    close(piece->file);
    simtlab_handle_remove(&pieces, piece);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    ENTER;
    Piece *piece = simtlab_handle_find(&pieces, as_pointer(handle));
    const Reserved *range = range_holding(ptr, size);
    REQUIRE(piece && range && is_whole(size) && ptr % GRANULE == 0 && size <= piece->size &&
                !offset && !flags && !has_mapping(ptr, size),
            INVALID_VALUE);
    uint8_t *bytes = range->twin + (ptr - range->address);
    REQUIRE(mmap(bytes, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, piece->file, 0) ==
                bytes,
            OUT_OF_MEMORY);
    Region *region =
        simtlab_region_create(&the_system()->gpus[piece->properties.location.id],
                              (RegionRequest){.size = size, .address = ptr, .bytes = bytes});
    REQUIRE(region, OUT_OF_MEMORY);
    region->purpose = AS_MAPPING;
    region->flags = piece->number;
    piece->used = larger(piece->used, size);
    let_reach(region, 0);
    const uint64_t given[] = {piece->number, ptr, size};
    simtlab_saving_note(simtlab_process_device(), "a call of cuMemMap", given, sizeof given);
    simtlab_saving_ask_first(simtlab_process_device(), obstacle_to_saving);
    return CUDA_SUCCESS;
}

// The bytes must be whole mappings, side by side.
static CUresult check_mapped(CUdeviceptr address, size_t size)
{
    uint64_t end = address;
    for (const Region *region; end < address + size; end += region->size) {
        region = allocated_as(end, AS_MAPPING);
        REQUIRE(region, INVALID_VALUE);
    }
    return size && end == address + size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    ENTER;
    TRY(check_mapped(ptr, size));
    for (uint64_t at = ptr; at < ptr + size;) {
        Region *region = allocated_as(at, AS_MAPPING);
        at += region->size;
        map_nothing(region->bytes, region->size);
        simtlab_region_free(the_system(), region);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    ENTER;
    TRY(check_mapped(ptr, size));
    for (uint64_t at = ptr; at < ptr + size;) {
        Region *region = allocated_as(at, AS_MAPPING);
        uint64_t gpus = region->reached_by;
        TRY(apply_access(desc, count, &gpus));
        let_reach(region, gpus);
        at += region->size;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr ptr)
{
    ENTER;
    int place;
    const Region *region = simtlab_region_at(the_system(), ptr);
    REQUIRE(location && region, INVALID_VALUE);
    TRY(find_place(*location, &place));
    return ANSWER(flags, region->reached_by >> place & 1 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                         : CU_MEM_ACCESS_FLAGS_PROT_NONE);
}
