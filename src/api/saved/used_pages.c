#include "api/saved/used_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

// Reading a smaller region is quicker than asking about it.
enum { WORTH_ASKING = 256 << 10 };
#define PRESENT_OR_SWAPPED ((uint64_t)3 << 62)

bool page_table_has(PageTable *table, const void *start, uint64_t size)
{
    if (!table->is_open)
        table->file = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    table->is_open = true;
    unsigned shift = simtlab_first((uint64_t)getpagesize());
    uint64_t last = ((uintptr_t)start + size - 1) >> shift;
    for (uint64_t page = (uintptr_t)start >> shift; page <= last; page++) {
        if (page < table->first || page >= table->end) {
            ssize_t bytes = pread(table->file, table->entries, sizeof table->entries,
                                  (off_t)(page * sizeof *table->entries));
            if (bytes < (ssize_t)sizeof *table->entries)
                return true;
            table->first = page;
            table->end = page + (size_t)bytes / sizeof *table->entries;
        }
        if (table->entries[page - table->first] & PRESENT_OR_SWAPPED)
            return true;
    }
    return false;
}

void page_table_close(PageTable *table)
{
    if (table->is_open && table->file >= 0)
        close(table->file);
}

typedef struct {
    const Region *region;
    PageVisitor *visit;
    void *self;
} Walk;

static uint64_t page_size_at(const Walk *walk, uint64_t offset)
{
    return smaller(SAVED_PAGE, walk->region->size - offset);
}

static void visit_all(const Walk *walk, uint64_t offset, uint64_t end)
{
    for (; offset < end; offset += SAVED_PAGE)
        walk->visit(walk->self, offset, page_size_at(walk, offset));
}

// Managed memory is a file, and reading one of its holes would fill it.
static void visit_managed(const Walk *walk, int file, uint64_t offset, uint64_t end)
{
    uint64_t base = walk->region->address - MANAGED_START;
    while (offset < end) {
        off_t data = lseek(file, (off_t)(base + offset), SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            return;
        off_t hole = data < 0 ? -1 : lseek(file, data, SEEK_HOLE);
        uint64_t until = hole < 0 ? end : smaller(end, (uint64_t)hole - base);
        visit_all(walk, data < 0 ? offset : (uint64_t)data - base, until);
        offset = until;
    }
}

// So is what cuMemMap maps, but its descriptor may be gone. A page that is not resident is a hole,
// unless it could be in swap.
static void visit_mapped(const Walk *walk, uint64_t offset, uint64_t end)
{
    struct sysinfo host;
    bool can_tell =
        sysinfo(&host) == 0 && host.totalswap == host.freeswap && getpagesize() == SAVED_PAGE;
    for (uint64_t until; offset < end; offset = until) {
        unsigned char resident[PAGEMAP_ENTRIES];
        until = smaller(end, offset + sizeof resident * SAVED_PAGE);
        bool knows =
            can_tell && mincore(walk->region->bytes + offset, until - offset, resident) == 0;
        for (uint64_t at = offset; at < until; at += SAVED_PAGE)
            if (!knows || resident[(at - offset) / SAVED_PAGE] & 1)
                visit_all(walk, at, at + 1);
    }
}

static void visit_private(const Walk *walk, uint64_t offset, uint64_t end)
{
    PageTable table = {0};
    for (; offset < end; offset += SAVED_PAGE)
        if (page_table_has(&table, walk->region->bytes + offset, page_size_at(walk, offset)))
            visit_all(walk, offset, offset + 1);
    page_table_close(&table);
}

void visit_used_pages(const System *system, const Region *region, uint64_t offset, uint64_t size,
                      PageVisitor *visit, void *self)
{
    Walk walk = {region, visit, self};
    uint64_t end = offset + smaller(size, region->size - offset);
    offset -= offset % SAVED_PAGE;
    if (region->kind == REGION_MANAGED)
        visit_managed(&walk, system->space.managed_file.descriptor, offset, end);
    else if (end - offset < WORTH_ASKING || region->kind == REGION_REGISTERED)
        visit_all(&walk, offset, end); // the program's own memory may be a file's
    else if (region->borrowed)
        visit_mapped(&walk, offset, end);
    else
        visit_private(&walk, offset, end);
}
