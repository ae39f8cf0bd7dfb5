// The operand reuse cache of Maxwell and later, as Huerta and others describe it (MICRO 2025). Each
// bank has an entry for each place among an instruction's sources. A read there takes the entry's
// value if it is the right one, and leaves its own in it only if the compiler has flagged it.
//
// Departure: places are counted among register sources, so a constant does not take one.
#include "simtlab/reuse.h"
#include "simtlab/mechanism.h"

SIMTLAB_COUNTER(hits, "reuse.hits", "registers", "Sources that the reuse cache supplied");
SIMTLAB_COUNTER(fills, "reuse.fills", "registers", "Sources that were put in it");
SIMTLAB_ENERGY(energy, "energy.reuse", "The operand reuse cache");

typedef struct {
    SimtlabLanes lanes; // none if it is empty
    uint16_t warp, reg;
} Entry;

typedef struct {
    uint64_t *counts;
    unsigned banks;
    Entry entries[][SIMTLAB_REUSE_PLACES];
} Reuse;

static void *create(const SimtlabSite *site)
{
    uint64_t banks = simtlab_setting(site->config, "regfile.banks");
    Reuse *reuse = simtlab_allocate(site->arena, 1, sizeof *reuse + banks * sizeof *reuse->entries);
    reuse->counts = site->counts;
    reuse->banks = (unsigned)banks;
    return reuse;
}

static bool supplies(Reuse *reuse, SimtlabPart part, unsigned reg, unsigned place, bool keeps)
{
    Entry *entry = &reuse->entries[reg % reuse->banks][place];
    if (!entry->lanes && !keeps)
        return false;
    bool hit = entry->lanes == part.lanes && entry->warp == part.warp && entry->reg == reg;
    *entry = (Entry){keeps ? part.lanes : 0, (uint16_t)part.warp, (uint16_t)reg};
    simtlab_count(reuse->counts, &hits, hit);
    simtlab_count(reuse->counts, &fills, keeps && !hit);
    return hit;
}

static unsigned spare(void *self, SimtlabPart part, const SimtlabInstruction *instruction,
                      uint16_t *registers)
{
    unsigned count = 0;
    unsigned places = simtlab_may_reuse(instruction) ? SIMTLAB_REUSE_PLACES : 0;
    for (unsigned i = 0, place = 0; i < instruction->read_count; i++) {
        unsigned reg = instruction->reads[i];
        if (reg < SIMTLAB_PREDICATES)
            continue;
        if (place >= places ||
            !supplies(self, part, reg, place, instruction->control.reuse >> place & 1))
            registers[count++] = (uint16_t)reg;
        place++;
    }
    return count;
}

static void describe(const SimtlabConfig *config, SimtlabStorage *storage)
{
    enum { BESIDE_THE_UNITS = 50 }; // micrometres
    uint64_t banks =
        simtlab_setting(config, "regfile.banks") * simtlab_setting(config, "core.schedulers");
    uint64_t each = simtlab_setting(config, "warp.width") * sizeof(uint32_t);
    simtlab_add_structure(storage, (SimtlabStructure){.name = "reuse cache",
                                                      .bytes = banks * SIMTLAB_REUSE_PLACES * each,
                                                      .banks = (unsigned)banks,
                                                      .distance = BESIDE_THE_UNITS,
                                                      .reads = &hits,
                                                      .writes = &fills,
                                                      .energy = &energy});
}

SIMTLAB_MECHANISM(reuse, .seam = "regfile.model", .name = "reuse",
                  .summary = "An operand reuse cache, which the compiler's flags fill",
                  .create = create, .operands = {.describe = describe, .spare = spare});
