// Compares an access with those before it. A cell keeps two stamps for each role. A new one
// replaces any that happens before it, and otherwise the two are kept that are furthest apart in
// the hierarchy of threads: whatever barrier orders both of those orders the rest too.
#include <string.h>

#include "observe/check/state.h"

Touch touch_begin(CheckedWarp *warp, const Instruction *instruction, Role role)
{
    const CheckedBlock *block = warp->block;
    return (Touch){warp, instruction, role,
                   .stamp = {block->serial, block->time, .pc = instruction->timing.pc}};
}

bool touch_shared(Touch *touch, uint64_t address, uint64_t bytes)
{
    const Block *owner = cluster_owner(touch->warp->block->block, address, bytes);
    if (!owner)
        return false;
    touch->owner = owner->inspected;
    touch->region = NULL;
    touch->shadow = &touch->owner->shared;
    touch->start = address - shared_offset(address);
    touch->horizon = touch->owner->leader->serial;
    if (is_write(touch->role)) {
        replay_reads(touch->owner);
        touch->owner->written_at =
            (uint32_t)larger(touch->owner->written_at, (touch->stamp.time | 1));
    }
    return true;
}

bool touch_global(Touch *touch, uint64_t address, uint64_t bytes)
{
    const Allocation *found = device_memory_before(touch->warp->warp->grid->memory, address);
    if (!found || !allocation_holds(found, address, bytes))
        return false;
    touch->owner = NULL;
    touch->region = found->owner;
    touch->shadow = shadow_of(touch->region);
    touch->start = found->address - shadow_margin(touch->region);
    touch->horizon = touch->warp->block->launch->horizon;
    return true;
}

static bool is_ordered(const Touch *touch, const Stamp *stamp, unsigned lane)
{
    return stamp->block < touch->horizon || happens_before(stamp, touch->warp, lane);
}

static const char *deed_of(const Instruction *instruction, Role role, bool is_async)
{
    bool writes = is_write(role);
    if (is_async)
        return writes ? "asynchronous write" : "asynchronous read";
    if (class_of(instruction) == CLASS_ATOMIC)
        return "atomic";
    if (has_flag(instruction, FLAG_VOLATILE))
        return writes ? "volatile write" : "volatile read";
    return writes ? "write" : "read";
}

static const Instruction *instruction_of(const Checker *checker, const Stamp *stamp)
{
    return &launch_of(checker, stamp->block)->program->code.items[stamp->pc];
}

static bool is_first_guess(const Touch *touch, const Stamp *earlier, Role role)
{
    const Instruction *other = instruction_of(touch->warp->block->checker, earlier);
    return (role == ROLE_READ && touch->instruction->op == OP_CAS) ||
           (touch->role == ROLE_READ && other->op == OP_CAS);
}

static const char *advice_for(const Touch *touch, const Stamp *earlier, Role role)
{
    const CheckedWarp *warp = touch->warp;
    const CheckedBlock *block = warp->block;
    if (launch_of(block->checker, earlier->block) != block->launch)
        return "No stream, event or wait orders the two launches.";
    if (earlier->time & STAMP_ASYNC)
        return "The copy has not been waited for, or no barrier follows the wait.";
    if (is_first_guess(touch, earlier, role))
        return "If the read is only a first guess for a compare-and-swap, make it volatile.";
    if (are_both_strong(role, touch->role) && earlier->block != block->serial)
        return "The scope of one does not include the other's thread.";
    if (earlier->block != block->serial)
        return touch->owner ? "They are in different blocks, with no cluster barrier between."
                            : "They are in different blocks, and no fence and flag orders them.";
    if (earlier->thread - warp->first_thread < block->checker->width)
        return "They are lanes of one warp, with no __syncwarp() between.";
    return "They are in different warps, with no barrier between.";
}

// Cooperative groups order their own scratch space by shuffles, and no user can mend that.
static bool is_reserved(const CheckedBlock *owner, uint64_t offset)
{
    EACH (variable, owner->launch->program->shared_variables)
        if (variable->symbol->reserved && offset - variable->address < variable->symbol->size)
            return true;
    return false;
}

static void report(const Touch *touch, unsigned lane, uint64_t offset, const Stamp *earlier,
                   Role role, bool harmless)
{
    const CheckedBlock *block = touch->warp->block;
    if (touch->owner && is_reserved(touch->owner, offset))
        return;
    Party first = {launch_of(block->checker, earlier->block), earlier->block, earlier->pc,
                   earlier->thread};
    Party second = party_of(block, touch->warp->first_thread + lane, touch->instruction);
    Finding *finding =
        count_finding(harmless ? FOUND_SAME_VALUE : FOUND_RACE, !touch->owner, first, second);
    if (!finding)
        return;
    finding_say(finding, "%s on ", harmless ? "unordered writes of the same value" : "race");
    if (touch->owner)
        finding_add_shared(finding, touch->owner, offset);
    else
        finding_add_global(finding, touch->region, touch->start + offset);
    finding_add_party(
        finding,
        deed_of(instruction_of(block->checker, earlier), role, earlier->time & STAMP_ASYNC), first);
    finding_add_party(
        finding, deed_of(touch->instruction, touch->role, touch->stamp.time & STAMP_ASYNC), second);
    finding_say(finding, "\n  %s", advice_for(touch, earlier, role));
}

// Two strong accesses race only if a scope is too narrow, or if volatile data is not a flag.
// Lanes that run in lock step may still pass data that way.
static bool strong_pair_races(const Touch *touch, const Stamp *earlier)
{
    const CheckedWarp *warp = touch->warp;
    const CheckedBlock *block = warp->block;
    if (earlier->block < touch->horizon)
        return false;
    if (earlier->block == block->serial)
        return (earlier->time | touch->stamp.time) & STAMP_EXCHANGED &&
               (block->checker->lanes_are_independent ||
                earlier->thread - warp->first_thread >= block->checker->width);
    const CheckedLaunch *other = launch_of(block->checker, earlier->block);
    if (other != block->launch && launch_precedes(other, &block->launch->after))
        return false; // and its code may have been unloaded
    Scope needed = earlier->block - block->leader->serial < block->launch->cluster_size
                       ? SCOPE_CLUSTER
                       : SCOPE_DEVICE;
    return scope_of(touch->instruction) < needed ||
           scope_of(&other->program->code.items[earlier->pc]) < needed;
}

static bool lately_stored(const Touch *touch, unsigned lane, uint64_t offset)
{
    const CheckedWarp *warp = touch->warp;
    for (unsigned i = 0; i < smaller(warp->store_count, RECENT_STORES); i++) {
        const RecentStore *store = &warp->stores[i];
        uint64_t at = touch->owner ? shared_offset(store->address[lane])
                                   : store->address[lane] - touch->start;
        if (store->lanes >> lane & 1 && offset - at < bytes_of(store->instruction))
            return true;
    }
    return false;
}

static Stamp *stamp_at(const Touch *touch, Chunk *chunk, unsigned which, unsigned cell)
{
    Stamp *plane = chunk->planes[touch->role][which];
    if (!plane)
        plane =
            shadow_add_plane(touch->warp->block->checker, touch->shadow, chunk, touch->role, which);
    return &plane[cell];
}

static void keep(const Touch *touch, unsigned lane, Chunk *chunk, unsigned cell, const Stamp *own)
{
    unsigned width = touch->warp->block->checker->width;
    Stamp *first = stamp_at(touch, chunk, 0, cell);
    if (is_ordered(touch, first, lane)) {
        *first = *own;
        return;
    }
    Stamp *second = stamp_at(touch, chunk, 1, cell);
    if (is_further(own, second, first, width) || is_ordered(touch, second, lane))
        *second = *own;
}

static bool has_same_value(const Stamp *earlier, const Stamp *own, const Chunk *chunk,
                           uint64_t offset)
{
    uint64_t bits = low_bits(8U << chunk->shift) << 8 * (offset % sizeof own->value);
    return !(earlier->time & STAMP_ASYNC) && !((earlier->value ^ own->value) & bits);
}

// Whether this is a store of what another, in no order with it, has put there already.
static bool repeats(const Touch *touch, unsigned lane, const Chunk *chunk, uint64_t offset,
                    const Stamp *own)
{
    for (unsigned i = 0; i < STAMPS_KEPT && chunk->planes[ROLE_WRITE][i]; i++) {
        Stamp *last = &chunk->planes[ROLE_WRITE][i][offset % CHUNK_BYTES >> chunk->shift];
        if (touch->instruction->op != OP_ST || !has_same_value(last, own, chunk, offset))
            return false;
        if (!is_ordered(touch, last, lane)) {
            last->time |= STAMP_REPEATED;
            return true;
        }
    }
    return false;
}

// A repeated store changes nothing, and a thread that made one would read that value in any order.
static bool is_harmless(const Touch *touch, unsigned lane, const Chunk *chunk, uint64_t offset,
                        const Stamp *own, const Stamp *earlier, Role role)
{
    if (!is_write(touch->role))
        return earlier->time & STAMP_REPEATED && lately_stored(touch, lane, offset);
    return own->time & STAMP_REPEATED &&
           (role == ROLE_WRITE ? has_same_value(earlier, own, chunk, offset) : !is_write(role));
}

// Returns whether it found a race. Only an access's first is reported.
static bool touch_cell(const Touch *touch, unsigned lane, Chunk *chunk, uint64_t offset, Stamp own,
                       bool reports)
{
    unsigned cell = offset % CHUNK_BYTES >> chunk->shift;
    bool repeated = touch->role == ROLE_WRITE && repeats(touch, lane, chunk, offset, &own);
    own.time |= repeated ? STAMP_REPEATED : 0;
    bool found = false;
    for (Role role = 0; role < ROLES; role++) {
        bool both_strong = are_both_strong(role, touch->role);
        if (!chunk->planes[role][0] || !can_race(role, touch->role) ||
            (both_strong && !chunk->has_unusual))
            continue;
        for (unsigned i = 0; i < STAMPS_KEPT && chunk->planes[role][i]; i++) {
            const Stamp *earlier = &chunk->planes[role][i][cell];
            if ((both_strong && !strong_pair_races(touch, earlier)) ||
                is_ordered(touch, earlier, lane))
                continue;
            bool harmless = is_harmless(touch, lane, chunk, offset, &own, earlier, role);
            if (reports && (!harmless || (role == touch->role && i == 0)))
                report(touch, lane, offset, earlier, role, harmless);
            found |= !harmless;
            if (!harmless)
                break;
        }
    }
    if (touch->role != ROLE_WRITE) {
        keep(touch, lane, chunk, cell, &own);
        return found;
    }
    Stamp *last = stamp_at(touch, chunk, 0, cell);
    if (repeated && !is_ordered(touch, last, lane))
        *stamp_at(touch, chunk, 1, cell) = *last;
    *last = own;
    return found;
}

void touch_bytes(const Touch *touch, unsigned lane, uint64_t offset, unsigned bytes,
                 const uint8_t *data)
{
    const CheckedBlock *block = touch->warp->block;
    bool is_new = !touch->shadow->chunks[offset / CHUNK_BYTES];
    Chunk *chunk = chunk_at(touch->shadow, offset);
    if (is_new && touch->region && touch->region->kind != REGION_DEVICE)
        chunk->untouched_in = block->launch->first_block;
    unsigned shift = simtlab_first(bytes | offset | simtlab_bit(WORD_SHIFT));
    if (shift < chunk->shift)
        shadow_refine(block->checker, touch->shadow, chunk, shift);
    chunk->has_unusual |= touch->is_unusual;
    Stamp own = touch->stamp;
    own.thread = touch->warp->first_thread + lane;
    bool found = false;
    for (unsigned at = 0, size = 1U << chunk->shift; at < bytes; at += size) {
        if (data) {
            uint32_t value;
            memcpy(&value, data + at, sizeof value);
            own.value = value << 8 * ((offset + at) % sizeof value);
        }
        found |= touch_cell(touch, lane, chunk, offset + at, own, !found);
    }
}

bool touch_range(Touch *touch, unsigned lane, Space space, uint64_t address, uint64_t bytes)
{
    if (!(space == SPACE_SHARED ? touch_shared : touch_global)(touch, address, bytes))
        return false;
    uint64_t start = address - touch->start;
    for (uint64_t at = start, size; at < start + bytes; at += size) {
        size = simtlab_bit(simtlab_first(at | LARGEST_ACCESS));
        while (size > start + bytes - at)
            size /= 2;
        touch_bytes(touch, lane, at, (unsigned)size, NULL);
    }
    if (is_write(touch->role))
        shadow_set_written(touch->shadow, start, bytes, true);
    return true;
}

void keep_read(const Touch *touch, unsigned lane, uint64_t offset, unsigned bytes)
{
    Chunk *chunk = chunk_at(touch->shadow, offset);
    unsigned shift = simtlab_first(bytes | simtlab_bit(WORD_SHIFT));
    if (shift < chunk->shift)
        shadow_refine(touch->warp->block->checker, touch->shadow, chunk, shift);
    Stamp own = touch->stamp;
    own.thread = touch->warp->first_thread + lane;
    for (unsigned at = 0; at < bytes; at += 1U << chunk->shift)
        keep(touch, lane, chunk, (offset + at) % CHUNK_BYTES >> chunk->shift, &own);
}
