// Puts a trace's addresses into the spaces that timing knows.
#include "exec/replay/replay.h"
#include "ir/matrix.h"

// Addresses are kept, unless they are among those that mean something else here.
uint64_t replayed_address(uint64_t address)
{
    const uint64_t moved_to = (uint64_t)1 << 48;
    return address < LOCAL_START + DEVICE_SPAN ? moved_to + address : address;
}

static void add_lane(const Replay *replay, Access *access, unsigned lane, uint64_t address)
{
    Space space = access->instruction->space;
    space = space == SPACE_GENERIC ? traced_space(replay->header, address) : space;
    address = traced_offset(replay->header, space, address);
    if (space == SPACE_GLOBAL) {
        access->global |= simtlab_bit(lane);
        access->address[lane] = replayed_address(address);
    } else if (space == SPACE_SHARED) {
        access->shared |= simtlab_bit(lane);
        access->address[lane] = address;
    } else if (space == SPACE_LOCAL) {
        access->local |= simtlab_bit(lane);
        access->address[lane] = address - replay->local_start;
    } else {
        access->constant |= simtlab_bit(lane);
        access->address[lane] = PARAMETER_START + address;
    }
}

void add_recorded_lanes(const Replay *replay, Access *access, const Record *record,
                        SimtlabLanes lanes)
{
    const Instruction *instruction = access->instruction;
    if (!accesses_memory(instruction) && !needs_addresses(instruction))
        return;
    if (class_of(instruction) == CLASS_MATRIX_MOVE)
        lanes &= low_bits(instruction->matrix->m);
    uint64_t addresses[WARP_SIZE];
    record_addresses(record, addresses);
    EACH_BIT (lane, lanes)
        add_lane(replay, access, (unsigned)lane, addresses[lane]);
    access->deferred |= instruction->op == OP_CP_ASYNC ? lanes : 0;
}
