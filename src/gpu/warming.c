#include "gpu/warming.h"

// Most accesses repeat a recent one, and this many lines are remembered to spare the L2 those.
enum { RECENT_LINES = 1024 };

typedef struct {
    uint64_t line;
    unsigned touched, written; // sectors
} Recent;

struct Warmer {
    Machine *const *machine;
    Mapper *mapper;
    Recent recent[RECENT_LINES];
};

Warmer *warmer_create(Arena *arena, Machine *const *machine, Mapper *mapper)
{
    Warmer *warmer = NEW(arena, Warmer);
    warmer->machine = machine;
    warmer->mapper = mapper;
    return warmer;
}

static void warm_line(Warmer *warmer, UntimedAccess touch)
{
    Recent *recent = &warmer->recent[(touch.line ^ touch.line / RECENT_LINES) % RECENT_LINES];
    if (recent->line != touch.line)
        *recent = (Recent){.line = touch.line};
    if (!(touch.sectors & ~(touch.writes ? recent->written : recent->touched)))
        return;
    recent->touched |= touch.sectors;
    recent->written |= touch.writes ? touch.sectors : 0;
    if (find_line(warmer->mapper, touch.line, false) == LINE_LOCAL)
        machine_warm(*warmer->machine, touch);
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
    uint64_t addresses[SIMTLAB_MAX_LANES];
    access_find_addresses(warp, instruction, addresses);
    if (space_of_generic(addresses[simtlab_first(lanes)]) == SPACE_GLOBAL)
        warm_lanes(warmer, warp, instruction, addresses, lanes);
}

void warm_for_access(Warmer *warmer, const Access *access)
{
    if (access->global)
        warm_lanes(warmer, access->warp, access->instruction, access->address, access->global);
}
