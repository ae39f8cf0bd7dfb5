#include "gpu/warming.h"

#include <math.h>

// Most accesses repeat a recent one, and this many lines are remembered to spare the L2 those.
enum { RECENT_LINES = 1024 };
// One access in so many is gauged. Loops seldom have a period that is a multiple of a large prime.
enum { GAUGE_INTERVAL = 61 };

typedef struct {
    uint64_t line;
    unsigned touched, written; // sectors
    unsigned core;
} Recent;

// A bit for each line that a core's gauged accesses touched, by its hash.
enum { FOOTPRINT_WORDS = 256 };
typedef struct {
    uint64_t words[FOOTPRINT_WORDS];
} CoreFootprint;

struct Warmer {
    Machine *const *machine;
    Mapper *mapper;
    bool may_warm;
    Warming reach;
    unsigned until_gauged;
    double gauged, sectors, squared_sectors; // accesses, and sums over them
    CoreFootprint *footprints;
    Recent recent[RECENT_LINES];
};

Warmer *warmer_create(Arena *arena, Machine *const *machine, Mapper *mapper, unsigned cores,
                      bool may_warm)
{
    Warmer *warmer = NEW(arena, Warmer);
    warmer->machine = machine;
    warmer->mapper = mapper;
    warmer->footprints = NEW_ARRAY(arena, CoreFootprint, cores);
    warmer->may_warm = may_warm;
    warmer_set_reach(warmer, WARM_L2);
    return warmer;
}

void warmer_set_reach(Warmer *warmer, Warming reach)
{
    warmer->reach = warmer->may_warm ? reach : WARM_NOTHING;
}

// Twice the standard error of their mean, and one access more or less.
SectorCount warmer_take_sectors(Warmer *warmer)
{
    SectorCount count = {GAUGE_INTERVAL * warmer->sectors, INFINITY};
    if (warmer->gauged > 1) {
        double variance = warmer->squared_sectors / pow(warmer->sectors, 2) - 1 / warmer->gauged;
        count.error = 2 * sqrt(fmax(variance, 0)) + 1 / warmer->gauged;
    }
    warmer->gauged = warmer->sectors = warmer->squared_sectors = 0;
    return count;
}

bool warmer_has_overflowed(Warmer *warmer, unsigned core, uint64_t bytes)
{
    const CoreFootprint *footprint = &warmer->footprints[core];
    uint64_t lines = 0;
    for (unsigned i = 0; i < FOOTPRINT_WORDS; i++)
        lines += count_bits(footprint->words[i]);
    if (lines * LINE_BYTES <= bytes)
        return false;
    warmer_forget_lines(warmer, core);
    return true;
}

void warmer_forget_lines(Warmer *warmer, unsigned core)
{
    warmer->footprints[core] = (CoreFootprint){0};
}

static bool is_time_to_gauge(Warmer *warmer)
{
    if (warmer->until_gauged--)
        return false;
    warmer->until_gauged = GAUGE_INTERVAL - 1;
    return true;
}

static void gauge(Warmer *warmer, const Warp *warp, const uint64_t *addresses, SimtlabLanes lanes)
{
    uint64_t *footprint = warmer->footprints[warp->block->core].words;
    uint64_t seen[SIMTLAB_MAX_LANES];
    unsigned count = 0;
    EACH_BIT (lane, lanes) {
        unsigned at = count;
        while (at && seen[at - 1] != addresses[lane] / SECTOR_BYTES)
            at--;
        if (at)
            continue;
        seen[count++] = addresses[lane] / SECTOR_BYTES;
        uint64_t hash = mix(0, addresses[lane] / LINE_BYTES);
        footprint[hash / 64 % FOOTPRINT_WORDS] |= simtlab_bit(hash % 64);
    }
    warmer->gauged++;
    warmer->sectors += count;
    warmer->squared_sectors += count * count;
}

static void warm_line(Warmer *warmer, UntimedAccess touch)
{
    Recent *recent = &warmer->recent[(touch.line ^ touch.line / RECENT_LINES) % RECENT_LINES];
    if (recent->line != touch.line || (warmer->reach == WARM_BOTH && recent->core != touch.core))
        *recent = (Recent){.line = touch.line, .core = touch.core};
    if (!(touch.sectors & ~(touch.writes ? recent->written : recent->touched)))
        return;
    recent->touched |= touch.sectors;
    recent->written |= touch.writes ? touch.sectors : 0;
    if (find_line(warmer->mapper, touch.line, false) == LINE_LOCAL)
        machine_warm(*warmer->machine, touch, warmer->reach == WARM_BOTH);
}

static void warm_lanes(Warmer *warmer, const Warp *warp, const Instruction *instruction,
                       const uint64_t *addresses, SimtlabLanes lanes)
{
    OpClass class = class_of(instruction);
    UntimedAccess touch = {.line = addresses[simtlab_first(lanes)] / LINE_BYTES,
                           .core = warp->block->core,
                           .writes = class == CLASS_STORE || class == CLASS_ATOMIC ||
                                     (class == CLASS_MATRIX_MOVE && !instruction->result_count)};
    EACH_BIT (lane, lanes) {
        if (addresses[lane] / LINE_BYTES != touch.line) {
            warm_line(warmer, touch);
            touch.line = addresses[lane] / LINE_BYTES;
            touch.sectors = 0;
        }
        touch.sectors |= 1U << addresses[lane] / SECTOR_BYTES % LINE_SECTORS;
    }
    warm_line(warmer, touch);
}

void warm_for_instruction(Warmer *warmer, const Warp *warp, const Instruction *instruction,
                          SimtlabLanes lanes)
{
    if (instruction->space != SPACE_GLOBAL && instruction->space != SPACE_GENERIC)
        return;
    bool gauges = is_time_to_gauge(warmer);
    if (!gauges && warmer->reach == WARM_NOTHING)
        return;
    uint64_t addresses[SIMTLAB_MAX_LANES];
    access_find_addresses(warp, instruction, addresses);
    if (space_of_generic(addresses[simtlab_first(lanes)]) != SPACE_GLOBAL)
        return;
    if (gauges)
        gauge(warmer, warp, addresses, lanes);
    if (warmer->reach != WARM_NOTHING)
        warm_lanes(warmer, warp, instruction, addresses, lanes);
}

void warm_for_access(Warmer *warmer, const Access *access)
{
    if (access->global && is_time_to_gauge(warmer))
        gauge(warmer, access->warp, access->address, access->global);
    if (access->global && warmer->reach != WARM_NOTHING)
        warm_lanes(warmer, access->warp, access->instruction, access->address, access->global);
}
