// Unified memory: where each page of a managed region is, and what it costs to bring it. Values
// never move, so none of this can change a result.
#ifndef GPU_SPACE_PAGES_H
#define GPU_SPACE_PAGES_H

#include "gpu/space/regions.h"

// A place is a GPU's number, or the host. Sets of places have a bit for each.
enum { HOST_PLACE = MOST_GPUS, NO_PLACE = -1 };

typedef struct Page {
    uint16_t holders;     // none until it is first touched; several only if it is read-mostly
    uint16_t accessed_by; // which map it where it is, rather than fault
    uint16_t waiting;     // GPUs whose cores are to try again when it arrives
    int8_t preferred, last_prefetch;
    bool read_mostly, in_transit;
    uint64_t arrived; // a cycle; the oldest is evicted first
} Page;

// Some pages of one region.
typedef struct {
    Page *first, *end;
} Pages;

uint64_t pages_size(const Config *config);
void pages_create(System *system, Region *region);
void pages_forget(System *system, Region *region);

// None unless all the bytes are in one managed region.
Pages simtlab_pages_in(const System *system, uint64_t address, uint64_t size);
// Unsubmitted work that moves the pages to a place.
Work *simtlab_pages_prefetch(System *system, uint64_t address, uint64_t size, int place);
// The GPU that a copy finds these bytes on, or NULL for the host. Untouched ones go to `toucher`.
Gpu *pages_touch(Gpu *toucher, uint64_t address, uint64_t size);

// For migrate.c and host_touches.c: puts a page in these places and no others.
void page_place(System *system, Region *region, Page *page, unsigned holders);
// Sends a page over the links from where it is, and returns when it arrives.
Time page_carry(System *system, const Region *region, const Page *page, int place);

// host_touches.c: brings back the pages that the host has touched since they left it.
void simtlab_pages_notice_host(System *system);
void page_hide_from_host(const Region *region, const Page *page);

// A Mapper's hooks.
Whereabouts pages_find(Mapper *mapper, uint64_t line, bool writes);
void pages_fault(Mapper *mapper, PageFault fault);

static inline uint64_t page_offset(const Region *region, const Page *page)
{
    return (uint64_t)(page - region->pages) << region->page_shift;
}

static inline uint64_t page_bytes(const Region *region, const Page *page)
{
    return smaller(simtlab_bit(region->page_shift), region->size - page_offset(region, page));
}

#endif
