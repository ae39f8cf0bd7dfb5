// The host's caches and pages. A simulated GPU's state is far larger than the first, so its speed
// is mostly that of fetching it. Nothing here changes a result.
#ifndef BASE_HOST_MEMORY_H
#define BASE_HOST_MEMORY_H

#include <stddef.h>
#include <stdint.h>

enum { HOST_LINE = 64, HUGE_PAGE = 2 << 20, SLAB_BYTES = 256 << 10 };

static inline void *as_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

// Any address will do, NULL too.
static inline void fetch_line(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile(""); // or GCC drops calls to a function that does nothing else
}

static inline void fetch_lines(const void *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += HOST_LINE)
        fetch_line(as_pointer((uintptr_t)start + at));
}

// Zeros, in huge pages if the host gives them, for munmap to free. NULL if there is no room.
void *map_huge(size_t bytes);

// Zeros, of SLAB_BYTES, in a huge page. Those that are given back are kept for the next to ask.
void *slab_take(void);
// No more than its first `used` bytes have been written.
void slab_give(void *slab, size_t used);

#endif
