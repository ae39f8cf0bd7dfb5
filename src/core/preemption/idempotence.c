// A second run has to read what the first did, and so write the same. Other blocks of a program
// without races cannot look at those writes until an atomic, a fence or a strong store says so.
#include "core/preemption/idempotence.h"

#include <string.h>

#include "ir/gcn.h"

static const ReadRange EVERYTHING = {0, UINT64_MAX};

// GCN's scalar loads go by way of the constant cache, but may read any global memory.
static bool is_scalar_load(const Instruction *instruction)
{
    return instruction->gcn && instruction->gcn->format == GCN_SMEM;
}

static ReadRange span_of(const Access *access)
{
    const Instruction *instruction = access->instruction;
    if (is_scalar_load(instruction))
        return (ReadRange){access->address[0],
                           access->address[0] +
                               (uint64_t)instruction->gcn->result.words * access->bytes};
    ReadRange span = {UINT64_MAX, 0};
    EACH_BIT (lane, access->global) {
        span.start = smaller(span.start, access->address[lane]);
        span.end = larger(span.end, access->address[lane] + access->bytes);
    }
    return span;
}

static void join_with_next(Idempotence *state, unsigned at)
{
    ReadRange *range = &state->reads[at];
    range[1] = (ReadRange){range[0].start, larger(range[0].end, range[1].end)};
    memmove(range, range + 1, (--state->count - at) * sizeof *range);
}

static uint64_t gap_after(const Idempotence *state, unsigned at)
{
    const ReadRange *range = &state->reads[at];
    return range[1].start - smaller(range[0].end, range[1].start);
}

// With too many ranges, the two that are closest become one.
static void add_read(Idempotence *state, unsigned most, ReadRange read)
{
    unsigned at = state->count++;
    for (; at > 0 && state->reads[at - 1].start > read.start; at--)
        state->reads[at] = state->reads[at - 1];
    state->reads[at] = read;
    while (state->count > 1) {
        unsigned closest = 0;
        for (unsigned i = 1; i + 1 < state->count; i++)
            closest = gap_after(state, i) < gap_after(state, closest) ? i : closest;
        if (state->count <= most && gap_after(state, closest) > 0)
            return;
        join_with_next(state, closest);
    }
}

static bool may_have_read(const Idempotence *state, ReadRange span)
{
    for (unsigned i = 0; i < state->count; i++)
        if (span.start < state->reads[i].end && state->reads[i].start < span.end)
            return true;
    return false;
}

// Its result depends on when or where the block runs.
static bool is_unrepeatable(const Instruction *instruction)
{
    uint64_t special = instruction->sources[0].value;
    return instruction->op == OP_ACTIVEMASK || reads_clock(instruction) ||
           (instruction->op == OP_SPECIAL &&
            (special == SPECIAL_WARPID || special == SPECIAL_SMID));
}

// After one of these, no global store can be repeated safely.
static bool reads_anywhere(const Instruction *instruction)
{
    return class_of(instruction) == CLASS_TEXTURE || instruction->op == OP_CP_ASYNC ||
           instruction->op == OP_BULK_LOAD || is_unrepeatable(instruction);
}

// Anything that is not listed is taken to show outside the block.
static bool stays_within_block(const Instruction *instruction)
{
    switch (class_of(instruction)) {
    case CLASS_FENCE:
        return has_flag(instruction, FLAG_CTA);
    case CLASS_ASYNC:
        return instruction->op != OP_BULK_STORE;
    case CLASS_SHUFFLE:
    case CLASS_WARP:
    case CLASS_BARRIER:
    case CLASS_CONTROL:
    case CLASS_MATRIX:
    case CLASS_MATRIX_MOVE:
    case CLASS_ASYNC_WAIT:
    case CLASS_SLEEP:
        return true;
    default:
        return class_of(instruction) <= CLASS_SPECIAL;
    }
}

void idempotence_note(Idempotence *state, IdempotenceLimits limits, const Instruction *instruction,
                      const Access *access)
{
    OpClass class = class_of(instruction);
    if (state->is_lost || instruction->op == OP_PREFETCH)
        return;
    if (reads_anywhere(instruction))
        add_read(state, limits.ranges, EVERYTHING);
    else if (class != CLASS_LOAD && class != CLASS_STORE)
        state->is_lost = !stays_within_block(instruction);
    else if (class == CLASS_LOAD && (access->global || is_scalar_load(instruction)))
        add_read(state, limits.ranges,
                 is_strong(instruction) || limits.has_aliases ? EVERYTHING : span_of(access));
    else if (access->global)
        state->is_lost = is_strong(instruction) || may_have_read(state, span_of(access));
}
