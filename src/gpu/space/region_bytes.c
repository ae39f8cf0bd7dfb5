// The host memory behind regions. Large ones cost the host only the pages that are touched.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gpu/space/pages.h"
#include "gpu/system.h"

// Huge pages are faster, but one touch costs a whole one, so only this much is given them.
enum { MAPPED_FROM = 1 << 20, MOST_IN_HUGE_PAGES = 512 << 20 };
// The simulator has a second view of managed memory, so that only the host touches the first.
#define SECOND_VIEW ((uint64_t)0x440000000000)

// A mapping runs on to where the next region can start. Linux then joins it to its neighbours, and
// a program can have more regions than the 65,530 mappings that it allows.
static uint64_t mapped_size(const System *system, RegionKind kind, uint64_t size)
{
    return round_up(size + GAP_AFTER_ALLOCATION,
                    kind == REGION_MANAGED ? pages_size(system->config) : (uint64_t)getpagesize());
}

static uint8_t *map(uint64_t address, uint64_t size, int file, uint64_t offset)
{
    int flags = (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | MAP_NORESERVE |
                (address ? MAP_FIXED_NOREPLACE : 0);
    void *pages =
        mmap(as_pointer(address), size, PROT_READ | PROT_WRITE, flags, file, (off_t)offset);
    return pages == MAP_FAILED ? NULL : pages;
}

static bool extend(ManagedFile *file, uint64_t size)
{
    if (size <= file->size)
        return true;
    if (!file->size)
        file->descriptor = memfd_create("simtlab-managed", MFD_CLOEXEC);
    if (file->descriptor < 0)
        return false;
    if (ftruncate(file->descriptor, (off_t)size) == 0)
        file->size = size;
    else if (!file->size)
        close(file->descriptor);
    return file->size == size;
}

static uint8_t *map_twice(ManagedFile *file, uint64_t address, uint64_t size)
{
    uint64_t offset = address - MANAGED_START;
    if (!extend(file, offset + size) || !map(address, size, file->descriptor, offset))
        return NULL;
    uint8_t *second = map(SECOND_VIEW + offset, size, file->descriptor, offset);
    int problem = errno;
    if (!second)
        munmap(as_pointer(address), size);
    errno = problem;
    return second;
}

static uint64_t device_bytes(const System *system)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < system->gpu_count; i++)
        sum += system->space.used[i];
    return sum;
}

uint8_t *region_bytes_create(System *system, RegionKind kind, uint64_t address, uint64_t size)
{
    if (kind == REGION_DEVICE && size < MAPPED_FROM)
        return calloc(larger(size, 1), 1);
    size = mapped_size(system, kind, size);
    if (kind == REGION_MANAGED)
        return map_twice(&system->space.managed_file, address, size);
    if (kind == REGION_DEVICE && size >= HUGE_PAGE &&
        device_bytes(system) + size <= MOST_IN_HUGE_PAGES)
        return map_huge(size);
    return map(kind == REGION_PINNED ? address : 0, size, -1, 0);
}

void region_bytes_release(System *system, const Region *region)
{
    if (region->kind == REGION_DEVICE && region->size < MAPPED_FROM) {
        free(region->bytes);
        return;
    }
    uint64_t size = mapped_size(system, region->kind, region->size);
    munmap(region->bytes, size);
    if (region->kind != REGION_MANAGED)
        return;
    munmap(as_pointer(region->address), size);
    fallocate(system->space.managed_file.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              (off_t)(region->address - MANAGED_START), (off_t)size);
}
