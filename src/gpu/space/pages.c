// Where pages are.
#include "gpu/space/pages.h"

#include "gpu/system.h"

// The host's kernel maps this much around a read, so no smaller page could be told from its
// neighbours.
enum { SMALLEST_PAGE = 64 << 10 };

SIMTLAB_POWER_OF_TWO(page_size, "unified.page", "64KiB", SMALLEST_PAGE, 1 << 30, "bytes",
                     "Of managed memory, that one fault migrates");
SIMTLAB_COUNTER(bytes_in, "unified.bytes_in", "bytes",
                "Of managed memory, that migrated to the GPU");
SIMTLAB_COUNTER(bytes_out, "unified.bytes_out", "bytes", "That migrated from it");

uint64_t pages_size(const Config *config)
{
    return simtlab_number(config, &page_size);
}

void pages_create(System *system, Region *region)
{
    uint64_t count = divide_up(region->size, pages_size(system->config));
    region->page_shift = simtlab_first(pages_size(system->config));
    region->pages = simtlab_zeroed(count * sizeof(Page));
    for (uint64_t i = 0; i < count; i++)
        region->pages[i] = (Page){.preferred = NO_PLACE, .last_prefetch = NO_PLACE};
}

static Pages pages_of(const Region *region, uint64_t offset, uint64_t size)
{
    return (Pages){region->pages + (offset >> region->page_shift),
                   region->pages + ((offset + size - 1) >> region->page_shift) + 1};
}

void pages_forget(System *system, Region *region)
{
    Pages all = pages_of(region, 0, region->size);
    for (Page *page = all.first; page < all.end; page++)
        page_place(system, region, page, page->holders & simtlab_bit(HOST_PLACE));
}

Pages simtlab_pages_in(const System *system, uint64_t address, uint64_t size)
{
    const Region *region = simtlab_region_at(system, address);
    if (!region || !region->pages || !size || size > region->size - (address - region->address))
        return (Pages){0};
    return pages_of(region, address - region->address, size);
}

void page_place(System *system, Region *region, Page *page, unsigned holders)
{
    uint64_t bytes = page_bytes(region, page);
    EACH_BIT (gpu, (page->holders ^ holders) & low_bits(MOST_GPUS))
        system->space.paged[gpu] += holders >> gpu & 1 ? bytes : -bytes;
    if (page->holders & ~holders & simtlab_bit(HOST_PLACE))
        page_hide_from_host(region, page);
    page->holders = (uint16_t)holders;
    page->arrived = system->now;
}

Time page_carry(System *system, const Region *region, const Page *page, int place)
{
    Time now = system->now * system->period;
    if (!page->holders || page->holders >> place & 1)
        return now;
    uint64_t bytes = page_bytes(region, page);
    Time sent = now;
    if (!(page->holders >> HOST_PLACE & 1)) {
        Gpu *from = &system->gpus[simtlab_first(page->holders)];
        simtlab_count(from->counts, &bytes_out, bytes);
        sent = link_carry(&from->link, LINK_OUT, bytes, now);
    }
    if (place != HOST_PLACE) {
        simtlab_count(system->gpus[place].counts, &bytes_in, bytes);
        sent = larger(sent, link_carry(&system->gpus[place].link, LINK_IN, bytes, now));
    }
    return sent + system->gpus[0].link.latency;
}

Gpu *pages_touch(Gpu *toucher, uint64_t address, uint64_t size)
{
    System *system = toucher->system;
    Pages pages = simtlab_pages_in(system, address, size);
    if (!pages.first)
        return NULL;
    Region *region = simtlab_region_at(system, address);
    for (Page *page = pages.first; page < pages.end; page++)
        if (!page->holders)
            page_place(system, region, page, 1U << toucher->number);
    unsigned holder = simtlab_first(pages.first->holders);
    return holder == HOST_PLACE ? NULL : &system->gpus[holder];
}

Whereabouts pages_find(Mapper *mapper, uint64_t line, bool writes)
{
    const Gpu *gpu = (Gpu *)mapper;
    const System *system = gpu->system;
    if (system->space.integrated)
        return LINE_LOCAL;
    const Page *page = line < MANAGED_START / LINE_BYTES
                           ? NULL
                           : simtlab_pages_in(system, line * LINE_BYTES, 1).first;
    if (!page)
        return LINE_REMOTE;

    unsigned own = 1U << gpu->number;
    if (page->holders & own)
        return writes && page->holders != own ? LINE_ABSENT : LINE_LOCAL;
    bool stays = page->accessed_by & own ||
                 (page->preferred != NO_PLACE && page->holders >> page->preferred & 1);
    return page->holders && stays && !page->read_mostly ? LINE_REMOTE : LINE_ABSENT;
}
