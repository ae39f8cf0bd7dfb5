// Which managed pages the host has touched. A page that leaves the host is taken out of the host's
// own page table, though its bytes stay; Linux maps it again at the next touch, and says so in
// /proc/self/pagemap. So there are no signals to catch, and system calls can use the memory.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gpu/space/pages.h"
#include "gpu/system.h"

enum { ENTRIES_AT_ONCE = 2048 };
#define ENTRY_IS_MAPPED ((uint64_t)1 << 63)

SIMTLAB_COUNTER(host_faults, "unified.host_faults", "faults",
                "Pages that the host took back from the GPU");

void page_hide_from_host(const Region *region, const Page *page)
{
    madvise(as_pointer(region->address + page_offset(region, page)), page_bytes(region, page),
            MADV_DONTNEED);
}

static void warn_once(System *system)
{
    if (!system->space.cannot_see_host && system->sink->warning)
        system->sink->warning(system->sink->self,
                              "cannot read /proc/self/pagemap, so the host is taken to touch all "
                              "managed memory between launches");
    system->space.cannot_see_host = true;
}

// The entries that were last read, which are those of the host's pages from `first` to `end`.
typedef struct {
    int file;
    uint64_t first, end;
    uint64_t entries[ENTRIES_AT_ONCE];
} Pagemap;

static bool was_touched(System *system, Pagemap *pagemap, uint64_t address, uint64_t bytes)
{
    uint64_t host_page = (uint64_t)getpagesize();
    uint64_t end = divide_up(address + bytes, host_page);
    for (uint64_t at = address / host_page; at < end; at++) {
        if (at >= pagemap->end) {
            if (pread(pagemap->file, pagemap->entries, sizeof pagemap->entries,
                      (off_t)(at * sizeof(uint64_t))) != sizeof pagemap->entries) {
                warn_once(system);
                return true;
            }
            pagemap->first = at;
            pagemap->end = at + ENTRIES_AT_ONCE;
        }
        if (pagemap->entries[at - pagemap->first] & ENTRY_IS_MAPPED)
            return true;
    }
    return false;
}

// A read cannot be told from a write, so a read-mostly page keeps its other copies.
static void bring_back(System *system, Region *region, Page *page)
{
    if (page->holders)
        simtlab_count(system->gpus[simtlab_first(page->holders)].counts, &host_faults, 1);
    page_carry(system, region, page, HOST_PLACE);
    page_place(system, region, page, (page->read_mostly ? page->holders : 0) | 1U << HOST_PLACE);
}

void simtlab_pages_notice_host(System *system)
{
    Region *region = simtlab_region_from(system, MANAGED_START);
    if (!region || !system->timed || system->space.integrated)
        return;
    Pagemap pagemap = {.file = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
    for (; region; region = simtlab_region_from(system, region->address + 1)) {
        Pages pages = simtlab_pages_in(system, region->address, region->size);
        for (Page *page = pages.first; page < pages.end; page++)
            if (!(page->holders >> HOST_PLACE & 1) &&
                was_touched(system, &pagemap, region->address + page_offset(region, page),
                            page_bytes(region, page)))
                bring_back(system, region, page);
    }
    if (pagemap.file >= 0)
        close(pagemap.file);
}
