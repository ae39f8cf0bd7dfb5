// The family's entry, and cp.async. A copy reads into its Access, and lands from there.
#include "exec/async.h"

#include <string.h>

// Rows of a cp.async's Access. Each lane's bytes are together in the first four.
enum { ROW_DESTINATION = 4, ROW_SOURCE_BYTES, LARGEST_COPY = 16 };

uint64_t async_address(Origin origin, unsigned source)
{
    const Operand *base = &origin.instruction->sources[source];
    uint64_t address = source_value(origin.warp, base, origin.lane) +
                       (uint64_t)origin.instruction->async->offsets[source];
    return base->wide ? address : (uint32_t)address;
}

static uint8_t *staged_bytes(const Access *access, size_t lane)
{
    return (uint8_t *)access_data(access, 0) + lane * LARGEST_COPY;
}

static void find_addresses(Access *access, SimtlabLanes lanes, unsigned source)
{
    memset(access->address, 0, address_bytes(access));
    EACH_BIT (lane, lanes)
        access->address[lane] =
            async_address((Origin){access->warp, access->instruction, lane}, source);
}

static uint32_t source_bytes(const Access *access, unsigned lane)
{
    const Operand *size = &access->instruction->sources[COPY_SIZE];
    if (!access->instruction->async->ignores_source)
        return source_row(access->warp, size)[lane];
    return source_predicate(access->warp, size) & simtlab_bit(lane) ? 0 : access->bytes;
}

// NULL for a lane that is out of bounds, which has been reported.
static const uint8_t *find_source(Access *access, unsigned lane)
{
    const uint8_t *source = device_memory_at(access->warp->grid->memory, access->address[lane],
                                             access_data(access, ROW_SOURCE_BYTES)[lane]);
    if (!source)
        access_stray(access, SPACE_GLOBAL, lane);
    return source;
}

// A lane that reads nothing may have any source address.
static bool begin_copy(Access *access, SimtlabLanes lanes)
{
    const Grid *grid = access->warp->grid;
    access->bytes = access->instruction->async->bytes;
    find_addresses(access, lanes, COPY_SHARED);
    if (!access_check_shared(access, lanes))
        return false;
    access->shared = 0;
    memset(staged_bytes(access, 0), 0, (size_t)grid->width * LARGEST_COPY);
    SimtlabLanes reading = 0;
    EACH_BIT (lane, lanes) {
        uint32_t bytes = source_bytes(access, lane);
        if (bytes > access->bytes)
            return ORIGIN_FAULT(((Origin){access->warp, access->instruction, lane}),
                                ERROR_BAD_INSTRUCTION, "a copy of %u bytes from a source of %u",
                                access->bytes, bytes);
        access_data(access, ROW_DESTINATION)[lane] = (uint32_t)access->address[lane];
        access_data(access, ROW_SOURCE_BYTES)[lane] = bytes;
        reading |= (uint64_t)(bytes > 0) << lane;
    }
    find_addresses(access, reading, COPY_FAR);
    if (!access_check_alignment(access, SPACE_GLOBAL, reading))
        return false;
    EACH_BIT (lane, reading)
        if (find_source(access, lane))
            access->global |= simtlab_bit(lane);
    access->deferred = lanes;
    return !access->warp->faulted;
}

void async_perform(Access *access, SimtlabLanes lanes)
{
    EACH_BIT (lane, lanes) {
        const uint8_t *source = find_source(access, lane);
        if (source)
            memcpy(staged_bytes(access, lane), source, access_data(access, ROW_SOURCE_BYTES)[lane]);
    }
}

void async_land(const Access *access)
{
    if (access->warp->source)
        return;
    EACH_BIT (lane, access->deferred)
        memcpy(access->warp->block->shared + access_data(access, ROW_DESTINATION)[lane],
               staged_bytes(access, lane), access->bytes);
    disturb(access->warp->watch);
}

static bool run(Warp *warp, const Instruction *instruction, Access *access, SimtlabLanes lanes)
{
    bool at_once = !warp->block->site.core;
    if (is_bulk_copy(instruction)) {
        access->deferred = lanes;
        EACH_BIT (lane, at_once ? bulk_lanes(warp, instruction, lanes) : 0)
            if (!bulk_run_at_once((Origin){warp, instruction, lane}))
                return false;
        return true;
    }
    if (!(instruction->op == OP_CP_ASYNC ? begin_copy : mbarrier_execute)(access, lanes))
        return false;
    if (!at_once)
        return true;
    if (instruction->op == OP_CP_ASYNC) {
        async_perform(access, access->global);
        async_land(access);
    } else if (instruction->op == OP_CP_ARRIVE) {
        mbarrier_arrive_late(access);
    }
    return !warp->faulted;
}

// Groups of copies matter only to time.
void async_execute(Warp *warp, const Instruction *instruction, Access *access, Outcome *outcome)
{
    if (class_of(instruction) == CLASS_ASYNC)
        outcome->faulted = !run(warp, instruction, access, outcome->active);
}
