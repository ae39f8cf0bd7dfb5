#include "memory/tlb.h"

#include <string.h>

#include "memory/request.h"

enum { MOST_WAYS = 16 };

SIMTLAB_POWER_OF_TWO(page_size, "tlb.page", "2MiB", 4096, 1 << 30, "bytes", "That one entry maps");
SIMTLAB_NUMBER(core_entries, "tlb.entries", "0", 0, 1 << 16, "pages",
               "In a core's TLB, in sets of up to 16; with none, it never misses");
SIMTLAB_NUMBER(core_latency, "tlb.latency", "10", 0, 100000, "core cycles",
               "That a miss there takes, to ask the second level");
SIMTLAB_NUMBER(partition_entries, "tlb.second_entries", "0", 0, 1 << 16, "pages",
               "The same for the second level, of which each partition has a copy");
SIMTLAB_NUMBER(walk_latency, "tlb.walk_latency", "400", 0, 100000, "core cycles",
               "That a miss there takes, to read the page table");

SIMTLAB_COUNTER(core_misses, "tlb.misses", "pages", "That a core's TLB did not hold");
SIMTLAB_COUNTER(walks, "tlb.walks", "pages", "That a partition's did not");

typedef struct {
    uint64_t page; // plus one
    Time ready;
} Mapping;

struct Tlb {
    unsigned sets, ways, shift;
    Time latency;
    uint64_t *counts;
    const SimtlabCounter *misses;
    Mapping entries[]; // each set's most recently used first
};

Tlb *tlb_create(Arena *arena, const Config *config, TlbLevel level, uint64_t *counts)
{
    bool in_core = level == TLB_IN_CORE;
    uint64_t entries = simtlab_number(config, in_core ? &core_entries : &partition_entries);
    if (!entries)
        return NULL;
    Tlb *tlb = simtlab_allocate(arena, 1, sizeof *tlb + entries * sizeof(Mapping));
    tlb->sets = (unsigned)divide_up(entries, MOST_WAYS);
    tlb->ways = (unsigned)(entries / tlb->sets);
    tlb->shift = simtlab_first(simtlab_number(config, &page_size) / LINE_BYTES);
    tlb->latency = simtlab_number(config, in_core ? &core_latency : &walk_latency) *
                   clock_periods(config).core;
    tlb->counts = counts;
    tlb->misses = in_core ? &core_misses : &walks;
    return tlb;
}

Time tlb_translate(Tlb *tlb, uint64_t line, Time now)
{
    if (!tlb)
        return 0;
    uint64_t page = (line >> tlb->shift) + 1;
    Mapping *set = &tlb->entries[(size_t)((uint32_t)page % tlb->sets) * tlb->ways];
    unsigned way = 0;
    while (way + 1 < tlb->ways && set[way].page != page)
        way++;
    Mapping found = set[way];
    if (found.page != page) {
        found = (Mapping){page, now + tlb->latency};
        simtlab_count(tlb->counts, tlb->misses, 1);
    }
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = found;
    return found.ready - smaller(found.ready, now);
}

void tlb_flush(Tlb *tlb)
{
    if (tlb)
        memset(tlb->entries, 0, (size_t)tlb->sets * tlb->ways * sizeof(Mapping));
}
