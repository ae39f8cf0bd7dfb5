// An embedded GPU's memory, as its host program reaches it.
#include <inttypes.h>
#include <string.h>

#include "api/embed/embedded.h"

typedef struct {
    uint64_t address;
    size_t bytes;
    void *on_host;
} Stretch;

static bool allocate(SimtlabGpu *gpu, void *arguments, Error *error)
{
    Stretch *stretch = arguments;
    stretch->address = simtlab_device_allocate(gpu->device, stretch->bytes);
    return stretch->address ||
           REFUSE(error, "%zu more bytes do not fit in memory.size, or in the host",
                  stretch->bytes);
}

uint64_t simtlab_gpu_allocate(SimtlabGpu *gpu, size_t bytes, SimtlabError *error)
{
    Stretch stretch = {.bytes = bytes};
    return guarded(gpu, allocate, &stretch, error) ? stretch.address : 0;
}

static bool release(SimtlabGpu *gpu, void *arguments, Error *error)
{
    uint64_t address = *(const uint64_t *)arguments;
    const Region *region = simtlab_region_at(gpu->device->system, address);
    bool is_callers = region && !region->owner && region != gpu->device->heap;
    return (is_callers && simtlab_device_free(gpu->device, address)) ||
           REFUSE(error, "0x%" PRIx64 " is not the start of an allocation", address);
}

bool simtlab_gpu_free(SimtlabGpu *gpu, uint64_t address, SimtlabError *error)
{
    return guarded(gpu, release, &address, error);
}

// NULL after an error.
static uint8_t *locate(SimtlabGpu *gpu, const Stretch *stretch, Error *error)
{
    if (stretch->bytes && !is_given(stretch->on_host, "the host's buffer", error))
        return NULL;
    uint8_t *found = simtlab_device_bytes(gpu->device, stretch->address, stretch->bytes);
    if (!found)
        error_set(error, ERROR_REFUSED, "the %zu bytes at 0x%" PRIx64 " are not in one allocation",
                  stretch->bytes, stretch->address);
    return found;
}

static bool copy_in(SimtlabGpu *gpu, void *arguments, Error *error)
{
    const Stretch *stretch = arguments;
    uint8_t *found = locate(gpu, stretch, error);
    if (found && stretch->bytes) {
        memcpy(found, stretch->on_host, stretch->bytes);
        gpu_note_copy(gpu->device->gpu, stretch->address, stretch->bytes);
        gpu->device->system->watch.disturbed = true;
    }
    return found;
}

bool simtlab_gpu_write(SimtlabGpu *gpu, uint64_t to, const void *from, size_t bytes,
                       SimtlabError *error)
{
    return guarded(gpu, copy_in, &(Stretch){to, bytes, (void *)from}, error);
}

static bool copy_out(SimtlabGpu *gpu, void *arguments, Error *error)
{
    const Stretch *stretch = arguments;
    const uint8_t *found = locate(gpu, stretch, error);
    if (found && stretch->bytes)
        memcpy(stretch->on_host, found, stretch->bytes);
    return found;
}

bool simtlab_gpu_read(SimtlabGpu *gpu, void *to, uint64_t from, size_t bytes, SimtlabError *error)
{
    return guarded(gpu, copy_out, &(Stretch){from, bytes, to}, error);
}
