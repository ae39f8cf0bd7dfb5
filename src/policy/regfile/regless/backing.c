// RegLess's compressor and backing store; see regless.c. A register compresses if, in each half of
// its warp, the live lanes are alike or step by one or by four.
#include "policy/regfile/regless/backing.h"

#include "simtlab/spills.h"

SIMTLAB_NUMBER(line_count, "regless.compressor_lines", "48", 0, 4096, "lines",
               "In a core's caches of compressed registers, 15 to a line. Zero is no compressor");

SIMTLAB_COUNTER(compressed, "regless.evictions_compressed", "registers",
                "Changed, evicted, and of a pattern that the compressor knows");
SIMTLAB_COUNTER(whole, "regless.evictions_whole", "registers", "Sent to the L1 as they were");
SIMTLAB_COUNTER(from_compressor, "regless.preloads_compressor", "registers",
                "The preloads that the compressor's cache held");
SIMTLAB_COUNTER(from_memory, "regless.preloads_memory", "registers",
                "Fetched from the L1 or beyond");
SIMTLAB_COUNTER(invalidations, "regless.invalidations", "registers",
                "Copies in memory that were dropped as dead or stale");
SIMTLAB_ENERGY(energy, "energy.regless_compressor", "Keeping compressed registers");

enum { LINE_BYTES = 128, PACKED_BYTES = 8, PACKED_IN_LINE = 15, PACKED_TAG = 1 << 16 };

typedef enum { NOWHERE, PACKED, WHOLE } Whereabouts;

typedef struct {
    unsigned number;
    uint16_t valid, dirty; // a bit for each register
    uint64_t used;
} Line;

struct Backing {
    SimtlabStage *stage;
    SimtlabSpills *spills;
    Brought *brought;
    void *self;
    uint64_t *counts;
    uint8_t *where; // a Whereabouts, by index_of
    Line *lines;
    unsigned line_count, warps, width;
    uint64_t clock;
    unsigned transfers[SIMTLAB_MAX_SLOTS];
};

// Warps have the same registers compressed, so a line is of one register and several warps.
static unsigned index_of(const Backing *backing, unsigned warp, unsigned reg)
{
    return (reg - SIMTLAB_PREDICATES) * backing->warps + warp;
}

static uint16_t bit_of(unsigned index)
{
    return (uint16_t)simtlab_bit(index % PACKED_IN_LINE);
}

static bool steps_by(const uint32_t *row, SimtlabLanes lanes, uint32_t step)
{
    unsigned first = lanes ? simtlab_first(lanes) : 0;
    for (; lanes; lanes &= lanes - 1)
        if (row[simtlab_first(lanes)] != row[first] + step * (simtlab_first(lanes) - first))
            return false;
    return true;
}

static bool has_pattern(const Backing *backing, SimtlabPart part, unsigned reg)
{
    static const uint32_t STEPS[] = {0, 1, 4};
    const uint32_t *row = simtlab_stage_row(backing->stage, part.warp, reg);
    SimtlabLanes low = simtlab_bit(backing->width / 2) - 1;
    for (unsigned i = 0; i < sizeof STEPS / sizeof *STEPS; i++)
        if (steps_by(row, part.lanes & low, STEPS[i]) && steps_by(row, part.lanes & ~low, STEPS[i]))
            return true;
    return false;
}

static Line *find_line(const Backing *backing, unsigned index)
{
    for (Line *line = backing->lines; line < backing->lines + backing->line_count; line++)
        if (line->used && line->number == index / PACKED_IN_LINE)
            return line;
    return NULL;
}

static void spill(Backing *backing, SimtlabSpillRange place, unsigned requester)
{
    simtlab_spill(backing->spills, place, requester, 0);
    backing->transfers[requester]++;
}

// The register's line, in place of the least recently used if need be.
static Line *take_line(Backing *backing, unsigned index, unsigned requester)
{
    Line *line = find_line(backing, index);
    if (!line) {
        line = backing->lines;
        for (Line *each = line; each < backing->lines + backing->line_count; each++)
            line = each->used < line->used ? each : line;
        if (line->dirty)
            spill(backing, simtlab_spare_line(backing->spills, line->number), requester);
        *line = (Line){.number = index / PACKED_IN_LINE};
    }
    line->used = ++backing->clock;
    return line;
}

void backing_invalidate(Backing *backing, unsigned warp, unsigned reg)
{
    unsigned index = index_of(backing, warp, reg);
    Line *line = backing->where[index] == PACKED ? find_line(backing, index) : NULL;
    if (line)
        line->dirty &= (uint16_t)~bit_of(index);
    if (backing->where[index] == WHOLE) {
        simtlab_discard(backing->spills, simtlab_register_place(backing->spills, warp, reg));
        simtlab_count(backing->counts, &invalidations, 1);
    }
    backing->where[index] = NOWHERE;
}

static void keep_whole(Backing *backing, unsigned warp, unsigned reg, unsigned requester)
{
    backing->where[index_of(backing, warp, reg)] = WHOLE;
    spill(backing, simtlab_register_place(backing->spills, warp, reg), requester);
    simtlab_count(backing->counts, &whole, 1);
}

void backing_evict(Backing *backing, SimtlabPart part, unsigned reg, unsigned requester)
{
    if (!backing->line_count || !has_pattern(backing, part, reg)) {
        keep_whole(backing, part.warp, reg, requester);
        return;
    }
    unsigned index = index_of(backing, part.warp, reg);
    Line *line = take_line(backing, index, requester);
    line->valid |= bit_of(index);
    line->dirty |= bit_of(index);
    backing->where[index] = PACKED;
    simtlab_count(backing->counts, &compressed, 1);
}

void backing_write(Backing *backing, unsigned warp, unsigned reg)
{
    if (backing->where[index_of(backing, warp, reg)] == PACKED)
        backing_invalidate(backing, warp, reg);
    keep_whole(backing, warp, reg, warp);
}

bool backing_fetch(Backing *backing, unsigned warp, unsigned reg)
{
    unsigned index = index_of(backing, warp, reg);
    bool is_packed = backing->where[index] == PACKED;
    Line *line = is_packed ? find_line(backing, index) : NULL;
    if (line && line->valid & bit_of(index)) {
        line->used = ++backing->clock;
        simtlab_count(backing->counts, &from_compressor, 1);
        return true;
    }
    if (is_packed)
        simtlab_fetch(backing->spills, simtlab_spare_line(backing->spills, index / PACKED_IN_LINE),
                      warp, reg + PACKED_TAG);
    else
        simtlab_fetch(backing->spills, simtlab_register_place(backing->spills, warp, reg), warp,
                      reg);
    backing->transfers[warp]++;
    simtlab_count(backing->counts, &from_memory, 1);
    return false;
}

static void transferred(void *self, unsigned warp, unsigned tag)
{
    Backing *backing = self;
    unsigned reg = tag % PACKED_TAG;
    if (tag >= PACKED_TAG)
        take_line(backing, index_of(backing, warp, reg), warp)->valid = UINT16_MAX;
    backing->transfers[warp]--;
    backing->brought(backing->self, warp, reg);
}

bool backing_is_busy(const Backing *backing, unsigned warp)
{
    return backing->transfers[warp];
}

static unsigned lines_of_a_scheduler(const SimtlabConfig *config)
{
    return (unsigned)(simtlab_number(config, &line_count) /
                      simtlab_setting(config, "core.schedulers"));
}

Backing *backing_create(const SimtlabSite *site, Brought *brought, void *self)
{
    Backing *backing = simtlab_allocate(site->arena, 1, sizeof *backing);
    unsigned lines = lines_of_a_scheduler(site->config);
    *backing = (Backing){
        site->stage,
        simtlab_spills(site, transferred, backing),
        brought,
        self,
        site->counts,
        .where = simtlab_allocate(site->arena, site->warps, SIMTLAB_REGISTERS),
        .lines = simtlab_allocate(site->arena, lines, sizeof(Line)),
        .line_count = lines,
        .warps = site->warps,
        .width = (unsigned)simtlab_setting(site->config, "warp.width"),
    };
    return backing;
}

void backing_describe(const SimtlabConfig *config, SimtlabStorage *storage)
{
    uint64_t lines = lines_of_a_scheduler(config) * simtlab_setting(config, "core.schedulers");
    if (lines)
        simtlab_add_structure(
            storage, (SimtlabStructure){"compressor", lines * LINE_BYTES,
                                        .access_bytes = PACKED_BYTES, .reads = &from_compressor,
                                        .writes = &compressed, .energy = &energy});
}
