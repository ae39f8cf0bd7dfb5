// Loads, stores and atomics: their addresses and their checks.
#include <string.h>

#include "exec/exec.h"
#include "exec/gcn/gcn.h"
#include "exec/inspector.h"
#include "exec/transactions.h"
#include "exec/transfer.h"
#include "exec/watch.h"
#include "ir/async.h"

void access_find_addresses(const Warp *warp, const Instruction *instruction,
                           uint64_t *restrict addresses)
{
    const uint32_t *restrict base = source_row(warp, &instruction->sources[0]);
    const uint32_t *restrict high = base + row_lanes(warp);
    uint64_t offset = (uint64_t)instruction->offset;
    if (instruction->sources[0].wide)
        EACH_LANE_OF (lane, warp)
            addresses[lane] = (base[lane] | (uint64_t)high[lane] << 32) + offset;
    else
        EACH_LANE_OF (lane, warp)
            addresses[lane] = (uint32_t)(base[lane] + offset);
}

static void capture_data(Access *access)
{
    const Instruction *instruction = access->instruction;
    size_t words = row_lanes(access->warp) << (TYPE_BITS[instruction->type] == 64);
    uint32_t *data = access_data(access, 0);
    for (unsigned i = 1; i < instruction->source_count; i++, data += words) {
        const uint32_t *source = source_row(access->warp, &instruction->sources[i]);
        for (size_t at = 0; at < words; at += STRIP_LANES)
            memcpy(data + at, source + at, sizeof(Strip));
    }
}

// GCN's vectors need only be aligned as their elements are, but must keep to a local chunk.
static unsigned alignment_of(const Access *access, Space space)
{
    const Instruction *instruction = access->instruction;
    if (instruction->gcn && space != SPACE_LOCAL)
        return TYPE_BITS[instruction->type] / 8U;
    return has_flag(instruction, FLAG_V3) ? LOCAL_CHUNK : access->bytes;
}

bool access_check_alignment(Access *access, Space space, SimtlabLanes lanes)
{
    uint64_t all = 0;
    EACH_LANE_OF (lane, access->warp)
        all |= access->address[lane];
    uint64_t below = alignment_of(access, space) - 1;
    if ((all & below) == 0)
        return true;
    EACH_BIT (lane, lanes) {
        if ((access->address[lane] & below) == 0)
            continue;
        access_misaligned(access, space, lane);
        return false;
    }
    return true;
}

// The lanes whose bytes are not all within `size` bytes from `start`.
static SimtlabLanes outside(const Access *access, SimtlabLanes lanes, uint64_t start, uint64_t size)
{
    if (size < access->bytes)
        return lanes;
    // Either difference borrows into the top bit if any lane, active or not, is outside.
    uint64_t last = size - access->bytes;
    uint64_t borrows = 0;
    EACH_LANE_OF (lane, access->warp)
        borrows |= (access->address[lane] - start) | (last - (access->address[lane] - start));
    SimtlabLanes strays = 0;
    EACH_BIT (lane, borrows >> 63 ? lanes : 0)
        strays |= (uint64_t)(access->address[lane] - start > last) << lane;
    return strays;
}

static SimtlabLanes outside_heap(Access *access, SimtlabLanes lanes)
{
    const DeviceMemory *memory = access->warp->grid->memory;
    const Allocation *first = device_memory_before(memory, access->address[simtlab_first(lanes)]);
    if (first && !outside(access, lanes, first->address, first->size)) {
        access->origin = first->host;
        access->origin_address = first->address;
        return 0;
    }
    access->origin = NULL;
    SimtlabLanes strays = 0;
    EACH_BIT (lane, lanes)
        if (!device_memory_at(memory, access->address[lane], access->bytes))
            strays |= simtlab_bit(lane);
    return strays;
}

static SimtlabLanes find_strays(Access *access, Space space, SimtlabLanes lanes)
{
    const Grid *grid = access->warp->grid;
    bool is_load = class_of(access->instruction) == CLASS_LOAD;
    switch (space) {
    case SPACE_SHARED:
        return outside(access, lanes, 0, grid->shared_bytes);
    case SPACE_LOCAL:
        return outside(access, lanes, 0, grid->local_bytes);
    case SPACE_PARAM:
        return is_load ? outside(access, lanes, 0, grid->launch.program->parameter_bytes) : lanes;
    default:
        return outside_heap(access, lanes);
    }
}

// Each lane's place is as far from `start` as its address is from `first`.
static void offset_places(const Access *access, SimtlabLanes lanes, uint8_t *start, uint64_t first,
                          uint8_t **restrict places)
{
    if (lanes == low_bits(row_lanes(access->warp)))
        EACH_LANE_OF (lane, access->warp)
            places[lane] = start + (access->address[lane] - first);
    else
        EACH_BIT (lane, lanes)
            places[lane] = start + (access->address[lane] - first);
}

static void find_places(const Access *access, Space space, SimtlabLanes lanes, Places places)
{
    const Warp *warp = access->warp;
    const uint64_t *address = access->address;
    if (space == SPACE_LOCAL) {
        EACH_BIT (lane, lanes)
            places[lane] = local_byte(warp, lane, address[lane]);
    } else if (space == SPACE_SHARED || space == SPACE_PARAM) {
        uint8_t *start =
            space == SPACE_SHARED ? warp->block->shared : (uint8_t *)warp->grid->launch.parameters;
        offset_places(access, lanes, start, 0, places);
    } else if (access->origin) {
        offset_places(access, lanes, access->origin, access->origin_address, places);
    } else {
        EACH_BIT (lane, lanes)
            places[lane] = device_memory_at(warp->grid->memory, address[lane], access->bytes);
    }
}

static bool begin_strays(Access *access, Space space, SimtlabLanes strays)
{
    if (space == SPACE_SHARED)
        return access_begin_in_cluster(access, strays);
    EACH_BIT (lane, strays)
        if (!access_stray(access, space, lane))
            return false;
    return true;
}

static bool begin_in(Access *access, Space space, SimtlabLanes lanes)
{
    if (!lanes)
        return true;
    if (!access_check_alignment(access, space, lanes))
        return false;
    SimtlabLanes strays = find_strays(access, space, lanes);
    if (strays && !begin_strays(access, space, strays))
        return false;
    lanes &= ~strays;

    if (space == SPACE_GLOBAL) {
        access->global = lanes;
        watch_note_begun(access, lanes);
        return true;
    }
    *access_lanes_in(access, space) |= lanes;
    Places places;
    find_places(access, space, lanes, places);
    access_transfer(access, lanes, places);
    if (space == SPACE_PARAM)
        EACH_BIT (lane, lanes)
            access->address[lane] += PARAMETER_START;
    return true;
}

static bool begin_generic(Access *access, SimtlabLanes lanes)
{
    SimtlabLanes by_space[SPACE_COUNT] = {0};
    EACH_BIT (lane, lanes) {
        Space space = space_of_generic(access->address[lane]);
        access->address[lane] -= window_base(space);
        by_space[space] |= simtlab_bit(lane);
    }
    if (access->instruction->op == OP_PREFETCH)
        by_space[SPACE_SHARED] = 0;
    for (Space space = SPACE_GLOBAL; space < SPACE_COUNT; space++)
        if (!begin_in(access, space, by_space[space]))
            return false;
    return true;
}

// A watch has to hear whether a store changes anything.
static bool transfer_quickly(const Access *access, SimtlabLanes lanes)
{
    const Warp *warp = access->warp;
    return access->shape.is_known &&
           (!warp->watch->number || class_of(access->instruction) == CLASS_LOAD) &&
           warp->grid->shortcuts->transfer(access, lanes);
}

static bool begin_surveyed(Access *access, SimtlabLanes lanes)
{
    const Instruction *instruction = access->instruction;
    if (!lanes || instruction->op == OP_PREFETCH || is_logged(instruction) ||
        instruction->space == SPACE_CONST || !access->warp->grid->shortcuts->survey(access, lanes))
        return false;
    if (access->global) {
        fetch_line(access->origin + access->shape.lowest);
        fetch_line(access->origin + access->shape.highest);
        watch_note_begun(access, lanes);
    } else if (!transfer_quickly(access, lanes)) {
        access_transfer_shared(access, lanes, access->warp->block);
    }
    return true;
}

bool access_begin(Warp *warp, const Instruction *instruction, SimtlabLanes lanes, Access *access)
{
    access->instruction = instruction;
    access->warp = warp;
    access->global = access->shared = access->local = access->constant = access->remote = 0;
    access->bytes = access_bytes(instruction);
    access->shape = (AccessShape){0};
    capture_data(access);
    if (begin_surveyed(access, lanes))
        return true;
    access_find_addresses(warp, instruction, access->address);
    if (is_logged(instruction)) {
        logged_access_begin(access, lanes);
        return true;
    }
    return instruction->space == SPACE_GENERIC ? begin_generic(access, lanes)
                                               : begin_in(access, instruction->space, lanes);
}

bool access_check_shared(Access *access, SimtlabLanes lanes)
{
    if (!access_check_alignment(access, SPACE_SHARED, lanes))
        return false;
    EACH_BIT (lane, find_strays(access, SPACE_SHARED, lanes))
        return access_stray(access, SPACE_SHARED, lane);
    access->shared = lanes;
    return true;
}

void access_transfer_shared(const Access *access, SimtlabLanes lanes, const Block *block)
{
    Places places;
    EACH_BIT (lane, lanes)
        places[lane] = block->shared + shared_offset(access->address[lane]);
    access_transfer(access, lanes, places);
}

// The lanes whose memory has been freed or unmapped since they issued.
static SimtlabLanes lost_lanes(Access *access, SimtlabLanes lanes, const Places places)
{
    SimtlabLanes lost = 0;
    EACH_BIT (lane, lanes)
        lost |= (uint64_t)!places[lane] << lane;
    EACH_BIT (lane, lost)
        access_stray(access, SPACE_GLOBAL, lane);
    return lost;
}

static void transfer_global(Access *access, SimtlabLanes lanes)
{
    if (transfer_quickly(access, lanes))
        return;
    Places places;
    find_places(access, SPACE_GLOBAL, lanes, places);
    access_transfer(access, access->origin ? lanes : lanes & ~lost_lanes(access, lanes, places),
                    places);
}

void access_perform(Access *access, SimtlabLanes lanes)
{
    if (access->warp->source)
        return;
    if (access->instruction->has_own_timing) {
        async_perform(access, lanes);
        return;
    }
    if (is_logged(access->instruction)) {
        logged_load_perform(access, lanes);
        return;
    }
    if (access->instruction->gcn)
        gcn_perform_in_order(access, lanes, transfer_global);
    else
        transfer_global(access, lanes);
    watch_note_performed(access, lanes);
    INSPECT(access->warp->grid, performed, access, lanes);
}
