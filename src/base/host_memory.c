#include "base/host_memory.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/error.h"

typedef struct Slab {
    struct Slab *next;
    size_t used;
} Slab;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Slab *free_slabs;

void *map_huge(size_t bytes)
{
    bytes = round_up(bytes, (uint64_t)getpagesize());
    char *wider = mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (wider == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)wider % HUGE_PAGE;
    if (before)
        munmap(wider, before);
    munmap(wider + before + bytes, HUGE_PAGE - before);
    madvise(wider + before, bytes, MADV_HUGEPAGE);
    return wider + before;
}

static void add_slab(void *memory, size_t used)
{
    Slab *slab = memory;
    *slab = (Slab){free_slabs, larger(used, sizeof *slab)};
    free_slabs = slab;
}

static void add_page(void)
{
    char *page = map_huge(HUGE_PAGE);
    for (size_t end = HUGE_PAGE; page && end > 0; end -= SLAB_BYTES)
        add_slab(page + end - SLAB_BYTES, 0);
}

void *slab_take(void)
{
    pthread_mutex_lock(&lock);
    if (!free_slabs)
        add_page();
    Slab *slab = free_slabs;
    if (slab)
        free_slabs = slab->next;
    pthread_mutex_unlock(&lock);
    if (!slab)
        out_of_memory();
    return memset(slab, 0, slab->used);
}

void slab_give(void *slab, size_t used)
{
    pthread_mutex_lock(&lock);
    add_slab(slab, used);
    pthread_mutex_unlock(&lock);
}
