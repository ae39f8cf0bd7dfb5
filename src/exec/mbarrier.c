// An mbarrier lives wholly in its 64 bits of shared memory. What the ISA leaves undefined, such as
// an arrival too many, is a fault.
#include <inttypes.h>
#include <string.h>

#include "exec/async.h"
#include "exec/inspector.h"

typedef struct {
    int64_t arrivals, drops, transactions;
    bool stays_open;
} Change;

Mbarrier mbarrier_at(const Block *block, uint32_t offset)
{
    uint64_t bits;
    memcpy(&bits, block->shared + offset, sizeof bits);
    return unpack_mbarrier(bits);
}

static void put(Block *block, uint32_t offset, Mbarrier barrier)
{
    uint64_t bits = pack_mbarrier(barrier);
    if (memcmp(block->shared + offset, &bits, sizeof bits) != 0)
        disturb(block->grid->watch);
    memcpy(block->shared + offset, &bits, sizeof bits);
}

static bool misused(Origin origin, const Block *block, uint32_t offset, const char *how)
{
    return ORIGIN_FAULT(origin, ERROR_BAD_INSTRUCTION, "the mbarrier at shared address 0x%x%s %s",
                        offset, block == origin.warp->block ? "" : " of another block", how);
}

static bool apply(Origin origin, Block *block, uint32_t offset, Change change)
{
    Mbarrier barrier = mbarrier_at(block, offset);
    if (!barrier.valid)
        return misused(origin, block, offset, "is not initialised");
    barrier.pending -= change.arrivals;
    barrier.expected -= change.drops;
    barrier.transactions += change.transactions;
    if (barrier.pending < 0 || barrier.expected < 0)
        return misused(origin, block, offset, "has had more arrivals than it expects");
    if (barrier.pending > MBARRIER_MOST || imaxabs(barrier.transactions) > MBARRIER_MOST)
        return misused(origin, block, offset, "has a count of 2^20 or more");
    if (!barrier.pending && !barrier.transactions) {
        if (change.stays_open)
            return misused(origin, block, offset, "was completed by a .noComplete arrival");
        barrier.odd = !barrier.odd;
        barrier.pending = barrier.expected;
        block->phases++;
        INSPECT(block->grid, phase_ended, block, offset);
    }
    put(block, offset, barrier);
    return true;
}

bool mbarrier_complete(Origin origin, Block *block, uint32_t offset, uint32_t bytes)
{
    return apply(origin, block, offset, (Change){.transactions = -(int64_t)bytes});
}

static Change change_of(const Instruction *instruction, int64_t value)
{
    const AsyncForm *form = instruction->async;
    if (instruction->op == OP_CP_ARRIVE)
        return (Change){.arrivals = form->increments ? -1 : 0};
    if (instruction->op != OP_MBARRIER_ARRIVE)
        return (Change){.transactions = instruction->op == OP_MBARRIER_EXPECT ? value : -value};
    int64_t arrivals = form->expects ? 1 : value;
    return (Change){arrivals, form->drops ? arrivals : 0, form->expects ? value : 0,
                    form->stays_open};
}

// A lane's value is a count, or the parity of the phase that it waits for.
static uint32_t lane_value(const Access *access, unsigned lane)
{
    return access_data(access, 0)[lane];
}

static bool test(const Access *access, unsigned lane)
{
    Warp *warp = access->warp;
    uint32_t offset = shared_offset(access->address[lane]);
    bool complete = mbarrier_at(warp->block, offset).odd != (lane_value(access, lane) & 1);
    set_predicate(warp, &access->instruction->results[0], simtlab_bit(lane),
                  complete ? ALL_TRUE : 0);
    if (!complete) {
        warp->awaited_mbarrier = offset;
        warp->awaited_during = warp->watch->number;
    } else {
        INSPECT(warp->grid, phase_seen, warp, lane, offset);
    }
    return complete;
}

static bool perform(const Access *access, unsigned lane, Block *block)
{
    const Instruction *instruction = access->instruction;
    Origin origin = {access->warp, instruction, lane};
    uint32_t offset = shared_offset(access->address[lane]);
    uint32_t value = lane_value(access, lane);
    Mbarrier before = mbarrier_at(block, offset);
    switch (instruction->op) {
    case OP_MBARRIER_INIT:
        if (value - 1 >= MBARRIER_MOST)
            return misused(origin, block, offset, "needs a count from 1 to 2^20 - 1");
        put(block, offset, (Mbarrier){.pending = value, .expected = value, .valid = true});
        return true;
    case OP_MBARRIER_INVAL:
        put(block, offset, (Mbarrier){0});
        return true;
    case OP_MBARRIER_TEST:
    case OP_MBARRIER_TRY:
        return before.valid || misused(origin, block, offset, "is not initialised");
    default:
        set_value(access->warp, &instruction->results[0], lane, pack_mbarrier(before));
        return apply(origin, block, offset, change_of(instruction, value));
    }
}

static bool is_wait(const Instruction *instruction)
{
    return instruction->op == OP_MBARRIER_TEST || instruction->op == OP_MBARRIER_TRY;
}

static bool capture(Access *access, unsigned lane)
{
    const Instruction *instruction = access->instruction;
    const Block *own = access->warp->block;
    Origin origin = {access->warp, instruction, lane};
    uint64_t value = source_value(access->warp, &instruction->sources[MBARRIER_VALUE], lane);
    bool is_state = is_wait(instruction) && !instruction->async->parity;
    access_data(access, 0)[lane] = is_state ? unpack_mbarrier(value).odd : (uint32_t)value;

    uint64_t address = async_address(origin, MBARRIER_ADDRESS);
    if (instruction->space == SPACE_GENERIC && space_of_generic(address) != SPACE_SHARED)
        return ORIGIN_FAULT(origin, ERROR_ADDRESS,
                            "an mbarrier at 0x%" PRIx64 ", which is not in shared memory", address);
    access->address[lane] = instruction->space == SPACE_GENERIC ? (uint32_t)address : address;
    const Block *owner = cluster_owner(own, access->address[lane], access->bytes);
    if (!owner)
        return access_stray(access, SPACE_SHARED, lane);
    if (owner != own && (instruction->op < OP_MBARRIER_ARRIVE || instruction->result_count))
        return misused(origin, owner, shared_offset(address),
                       "can be given only arrivals that return no state, and transactions");
    *(owner == own ? &access->shared : &access->remote) |= simtlab_bit(lane);
    return true;
}

bool mbarrier_execute(Access *access, SimtlabLanes lanes)
{
    const Instruction *instruction = access->instruction;
    Block *block = access->warp->block;
    access->bytes = sizeof(uint64_t);
    memset(access->address, 0, address_bytes(access));
    EACH_BIT (lane, lanes)
        if (!capture(access, lane))
            return false;
    if (!access_check_alignment(access, SPACE_SHARED, lanes))
        return false;
    EACH_BIT (lane, access->shared)
        if (!perform(access, lane, block))
            return false;

    access->deferred = instruction->op == OP_CP_ARRIVE || is_wait(instruction) ? lanes : 0;
    if (is_wait(instruction) && mbarrier_retest(access))
        access->deferred = 0;
    block->unsettled += count_bits(access->remote);
    if (access->remote && !block->site.core)
        access_perform_remote_at_once(access);
    return true;
}

void mbarrier_perform_remote(const Access *access, SimtlabLanes lanes, Block *target)
{
    access->warp->block->unsettled -= count_bits(lanes);
    EACH_BIT (lane, lanes)
        perform(access, lane, target);
}

void mbarrier_arrive_late(const Access *access)
{
    EACH_BIT (lane, access->deferred)
        apply((Origin){access->warp, access->instruction, lane}, access->warp->block,
              shared_offset(access->address[lane]), (Change){.arrivals = 1});
}

bool mbarrier_retest(const Access *access)
{
    bool any = false;
    EACH_BIT (lane, access->deferred)
        any |= test(access, lane);
    return any;
}
