// Shared memory's banks. Each serves one word in a pass, to any number of lanes that read it.
// Atomics on one word cannot share, and take a pass each.
#include "core/lsu/coalesce.h"

enum { WORD_BYTES = 4, MOST_BANKS = 64 };

static uint32_t word_of(const Access *access, unsigned lane)
{
    return (uint32_t)access->address[lane] / WORD_BYTES;
}

static unsigned fullest_bank(const Access *access, SimtlabLanes lanes, unsigned banks)
{
    uint8_t depth[MOST_BANKS] = {0};
    unsigned deepest = 0;
    EACH_BIT (lane, lanes)
        deepest = (unsigned)larger(deepest, ++depth[word_of(access, lane) & (banks - 1)]);
    return deepest;
}

// Wide accesses are aligned, so two of them meet in all their banks or in none.
static unsigned passes_for(const Access *access, SimtlabLanes lanes, unsigned banks, bool shares)
{
    if (!shares)
        return fullest_bank(access, lanes, banks);
    uint32_t words[SIMTLAB_MAX_LANES];
    unsigned left = 0;
    EACH_BIT (lane, lanes)
        words[left++] = word_of(access, lane);
    unsigned passes = 0;
    for (; left; passes++) {
        uint32_t served[MOST_BANKS];
        for (unsigned i = 0; i < left; i++)
            served[words[i] & (banks - 1)] = words[i];
        unsigned kept = 0;
        for (unsigned i = 0; i < left; i++) {
            words[kept] = words[i];
            kept += served[words[i] & (banks - 1)] != words[i];
        }
        left = kept;
    }
    return passes;
}

// Then no two words can be in one bank.
static bool is_narrower_than_banks(const Access *access, unsigned banks)
{
    const AccessShape *shape = &access->shape;
    uint64_t start = access->origin_address;
    return shape->is_known &&
           (start + shape->highest) / WORD_BYTES - (start + shape->lowest) / WORD_BYTES < banks;
}

static BankPasses passes_in_pieces(const Coalescer *coalescer, const Access *access,
                                   SimtlabLanes lanes, unsigned together)
{
    bool shares = class_of(access->instruction) != CLASS_ATOMIC;
    BankPasses total = {0, 0};
    for (unsigned first = 0; first < coalescer->width; first += together) {
        unsigned passes =
            passes_for(access, lanes & low_bits(together) << first, coalescer->banks, shares);
        total.passes += passes;
        total.conflicts += passes > 0 ? passes - 1 : 0;
    }
    return total;
}

// A pass is as wide as the banks, so a warp goes in halves or quarters if they are few or its
// accesses are wide, unless its lanes ask for few enough words to go together.
BankPasses bank_passes(const Coalescer *coalescer, const Access *access, SimtlabLanes lanes)
{
    if (coalescer->banks >= coalescer->width && is_narrower_than_banks(access, coalescer->banks) &&
        class_of(access->instruction) != CLASS_ATOMIC)
        return (BankPasses){1, 0};
    unsigned words = (unsigned)divide_up(access->bytes, WORD_BYTES);
    unsigned fewest = (unsigned)smaller(coalescer->banks / words, coalescer->width);
    for (unsigned together = coalescer->width;
         together > fewest && coalescer->banks >= coalescer->width; together /= 2) {
        BankPasses total = passes_in_pieces(coalescer, access, lanes, together);
        if (!total.conflicts)
            return total;
    }
    return passes_in_pieces(coalescer, access, lanes, fewest);
}
