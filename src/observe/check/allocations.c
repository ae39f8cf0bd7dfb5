// Memory's comings and goings: what the host fills, what kernels allocate, and what is never freed.
#include <inttypes.h>
#include <stdlib.h>

#include "observe/check/state.h"
#include "observe/stats.h"

// A kernel's call of malloc. It holds no pointer into the code, which may be unloaded before exit.
typedef struct {
    const char *location, *kernel;
} HeapSite;

static void written(Auditor *self, uint64_t address, uint64_t size)
{
    Region *region = simtlab_region_at(((Checker *)self)->system, address);
    if (region && (region->audited || (region->is_programs && region->kind == REGION_DEVICE))) {
        uint64_t offset = region_offset(region, address);
        shadow_set_written(shadow_of(region), shadow_margin(region) + offset,
                           smaller(size, region->size - offset), true);
    }
}

static void allocated(Auditor *self, Warp *warp, unsigned lane, Allocation *block)
{
    Checker *checker = (Checker *)self;
    const CheckedWarp *own = checked(warp);
    Region *heap = simtlab_region_at(checker->system, block->address);
    shadow_forget(shadow_of(heap), block->address - heap->address, block->size);
    shadow_set_written(shadow_of(heap), block->address - heap->address, block->size, !own);
    if (!own || !own->calls || !own->calls[lane])
        return;
    const Instruction *call = own->calls[lane];
    void **site = table_place(&own->block->launch->heap_sites, call->timing.pc + 1);
    if (!*site) {
        char location[LONGEST_LOCATION];
        format_location(call, location, sizeof location);
        HeapSite *fresh = *site = NEW(checker->arena, HeapSite);
        *fresh = (HeapSite){arena_format(checker->arena, "%s", location),
                            arena_format(checker->arena, "%s", warp->grid->launch.program->name)};
    }
    block->owner = *site;
}

static void freed(Auditor *self, Region *region)
{
    if (region->audited)
        shadow_close((Checker *)self, region->audited);
    free(region->audited);
    region->audited = NULL;
}

void audit_allocations(Auditor *auditor)
{
    auditor->written = written;
    auditor->allocated = allocated;
    auditor->freed = freed;
}

// The host's line is not known, so allocations of one kind and size count as one place.
void checker_find_leaks(Checker *checker)
{
    if (!(checker->extras & CHECK_LEAKS))
        return;
    EACH (entry, checker->system->space.regions.allocations) {
        const Region *region = entry->owner;
        const char *kind = region->kind == REGION_DEVICE    ? "device"
                           : region->kind == REGION_MANAGED ? "managed"
                                                            : "pinned";
        char key[64];
        snprintf(key, sizeof key, "leak %s %" PRIu64, kind, region->size);
        Finding *finding = region->is_programs ? count_leak(checker, key) : NULL;
        if (!finding)
            continue;
        finding_say(finding,
                    "leak of %" PRIu64 " bytes of %s memory at 0x%" PRIx64
                    ", which the host allocated and never freed",
                    region->size, kind, region->address);
        finding_set(finding, "allocation", allocation_json(region->address, region->size));
    }
}

void checker_find_heap_leaks(Checker *checker, const DeviceMemory *blocks)
{
    if (!(checker->extras & CHECK_LEAKS))
        return;
    EACH (block, blocks->allocations) {
        const HeapSite *site = block->owner;
        if (!site)
            continue;
        char key[2 * LONGEST_LOCATION];
        snprintf(key, sizeof key, "leak %s %" PRIx64, site->location, mix_text(0, site->kernel));
        Finding *finding = count_leak(checker, key);
        if (!finding)
            continue;
        finding_say(finding,
                    "leak of %" PRIu64 " bytes of the device's heap at 0x%" PRIx64
                    "\n  allocated at %s",
                    block->size, block->address, site->location);
        finding_set(finding, "kernel", text_json(site->kernel));
        finding_set(finding, "locations", json_pack("[o]", text_json(site->location)));
        finding_set(finding, "allocation", allocation_json(block->address, block->size));
    }
}
