// Allocating device, pinned and managed memory, and what a pointer is said to be.
#include <string.h>

#include "api/cuda/driver.h"

enum { PITCH = 512 };

CUresult allocate_as(CUcontext context, unsigned purpose, RegionRequest request, Region **region)
{
    *region = simtlab_region_create(context->device->gpu, request);
    REQUIRE(*region, OUT_OF_MEMORY);
    (*region)->owner = context;
    (*region)->purpose = purpose;
    (*region)->is_programs = purpose == AS_MEMORY || purpose == AS_HOST;
    return CUDA_SUCCESS;
}

Region *allocated_as(uint64_t address, unsigned purpose)
{
    Region *region = simtlab_region_at(the_system(), address);
    return region && region->purpose == purpose && region_offset(region, address) == 0 ? region
                                                                                       : NULL;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    ENTER_CONTEXT;
    Region *region;
    REQUIRE(dptr && bytesize, INVALID_VALUE);
    TRY(check_safe_during_capture());
    TRY(allocate_as(context, AS_MEMORY, (RegionRequest){.size = bytesize}, &region));
    share_with_peers(region);
    return ANSWER(dptr, region->address);
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes)
{
    size_t size;
    REQUIRE(pPitch && (ElementSizeBytes == 4 || ElementSizeBytes == 8 || ElementSizeBytes == 16),
            INVALID_VALUE);
    *pPitch = round_up(WidthInBytes, PITCH);
    REQUIRE(*pPitch >= WidthInBytes && !__builtin_mul_overflow(*pPitch, Height, &size),
            OUT_OF_MEMORY);
    return cuMemAlloc(dptr, size);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    ENTER_CONTEXT;
    Region *region;
    REQUIRE(dptr && bytesize && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST),
            INVALID_VALUE);
    TRY(check_safe_during_capture());
    TRY(allocate_as(context, AS_MEMORY, (RegionRequest){REGION_MANAGED, .size = bytesize},
                    &region));
    return ANSWER(dptr, region->address);
}

// Freeing waits for the work that could be using the memory.
static CUresult free_as(uint64_t address, unsigned purpose)
{
    const Region *region = allocated_as(address, purpose);
    REQUIRE(region, INVALID_VALUE);
    TRY(check_safe_during_capture());
    bool only_its_own = count_bits(region->reached_by | region->copied_by) == 1;
    TRY(only_its_own ? wait_for_context(region->owner) : as_result(simtlab_process_wait(NULL)));
    REQUIRE(allocated_as(address, purpose), INVALID_VALUE); // another thread may have freed it
    simtlab_saving_free(simtlab_process_device(), allocated_as(address, purpose));
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    ENTER_CONTEXT;
    if (!allocated_as(dptr, AS_POOLED) && !allocated_as(dptr, AS_GRAPHS))
        return dptr ? free_as(dptr, AS_MEMORY) : CUDA_SUCCESS;
    TRY(wait_for_context(context));
    TRY(cuMemFreeAsync(dptr, NULL));
    return stream_wait(NULL);
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    ENTER_CONTEXT;
    const AddressSpace *space = &the_system()->space;
    MAYBE_ANSWER(total, space->capacity);
    MAYBE_ANSWER(free, space->capacity - space->used[context->device->gpu->number]);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    ENTER_CONTEXT;
    const Region *region = simtlab_region_at(the_system(), dptr);
    REQUIRE(region, NOT_FOUND);
    MAYBE_ANSWER(pbase, dptr - region_offset(region, dptr));
    MAYBE_ANSWER(psize, region->size);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    ENTER_CONTEXT;
    Region *region;
    REQUIRE(pp && Flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, INVALID_VALUE);
    *pp = NULL;
    if (!bytesize)
        return CUDA_SUCCESS;
    TRY(check_safe_during_capture());
    TRY(allocate_as(context, AS_HOST, (RegionRequest){REGION_PINNED, .size = bytesize}, &region));
    region->flags = Flags;
    return ANSWER(pp, region->bytes);
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    return cuMemHostAlloc(pp, bytesize, 0);
}

CUresult cuMemFreeHost(void *p)
{
    ENTER_CONTEXT;
    return p ? free_as((uintptr_t)p, AS_HOST) : CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    ENTER_CONTEXT;
    uint64_t start = (uintptr_t)p;
    REQUIRE(p && bytesize && start + bytesize > start && Flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY,
            INVALID_VALUE);
    if (Flags & (CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY))
        return not_supported("registering read-only memory, or another device's,");
    EACH (other, the_system()->space.registered.allocations)
        REQUIRE(start >= other->address + other->size || other->address >= start + bytesize,
                HOST_MEMORY_ALREADY_REGISTERED);
    REQUIRE(start < HEAP_START || start >= HEAP_END, INVALID_VALUE);
    Region *region;
    TRY(allocate_as(context, AS_REGISTERED,
                    (RegionRequest){REGION_REGISTERED, bytesize, .bytes = p}, &region));
    region->flags = Flags;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    ENTER_CONTEXT;
    REQUIRE(allocated_as((uintptr_t)p, AS_REGISTERED), HOST_MEMORY_NOT_REGISTERED);
    return free_as((uintptr_t)p, AS_REGISTERED);
}

static const Region *pinned_at(const void *pointer)
{
    const Region *region = simtlab_region_at(the_system(), (uintptr_t)pointer);
    return region && (region->kind == REGION_PINNED || region->kind == REGION_REGISTERED) ? region
                                                                                          : NULL;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    ENTER_CONTEXT;
    const Region *region = pinned_at(p);
    REQUIRE(region && Flags == 0, INVALID_VALUE);
    return ANSWER(pdptr, region->address + region_offset(region, (uintptr_t)p));
}

CUresult cuMemHostGetFlags(unsigned *pFlags, void *p)
{
    ENTER_CONTEXT;
    REQUIRE(pinned_at(p), INVALID_VALUE);
    return ANSWER(pFlags, pinned_at(p)->flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

// Gives the attribute's size, or zero if it is not one that a pointer has here.
static size_t pointer_attribute(const Region *region, uint64_t address,
                                CUpointer_attribute attribute, uint64_t *value)
{
    uint64_t offset = region_offset(region, address);
    bool on_host = region->kind == REGION_PINNED || region->kind == REGION_REGISTERED;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *value = is_context(region->owner) ? (uintptr_t)region->owner : 0;
        return sizeof(CUcontext);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *value = on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        return sizeof(unsigned);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *value = region->address + offset;
        return sizeof(CUdeviceptr);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *value = on_host                          ? (uintptr_t)region->bytes + offset
                 : region->kind == REGION_MANAGED ? address
                                                  : 0;
        return sizeof(void *);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *value = region->number;
        return sizeof(unsigned long long);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *value = region->kind == REGION_MANAGED;
        return sizeof(unsigned);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *value = region->gpu;
        return sizeof(int);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *value = address - offset;
        return sizeof(CUdeviceptr);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *value = region->size;
        return sizeof(size_t);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        *value = region->size > 0;
        return sizeof(unsigned);
    default:
        return 0;
    }
}

// An unknown pointer's attributes are zero, but for a device that is no device.
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    ENTER;
    REQUIRE(attributes && data, INVALID_VALUE);
    const Region *region = simtlab_region_at(the_system(), ptr);
    for (unsigned i = 0; i < numAttributes; i++) {
        uint64_t value = 0;
        size_t size = pointer_attribute(region ? region : &(Region){0}, ptr, attributes[i], &value);
        if (!size)
            return not_supported("that attribute of a pointer");
        REQUIRE(data[i], INVALID_VALUE);
        if (!region)
            value = attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
                        ? (uint64_t)CU_DEVICE_INVALID
                        : 0;
        memcpy(data[i], &value, size);
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    ENTER;
    const Region *region = simtlab_region_at(the_system(), ptr);
    REQUIRE(region &&
                (region->kind != REGION_DEVICE || attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER),
            INVALID_VALUE);
    return cuPointerGetAttributes(1, &attribute, &data, ptr);
}
