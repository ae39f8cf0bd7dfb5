// Shared memory's banks. Each serves one word in a pass, to any number of lanes that read it.
// Atomics on one word cannot share, and take a pass each.
#include "core/coalesce.h"

enum { WORD_BYTES = 4, MOST_BANKS = 64 };

static bool has_a_bank_for_each(const Access *access, SimtlabLanes lanes, unsigned banks)
{
    uint64_t used = 0;
    EACH_BIT (lane, lanes) {
        uint64_t bank = simtlab_bit(access->address[lane] / WORD_BYTES & (banks - 1));
        if (used & bank)
            return false;
        used |= bank;
    }
    return true;
}

// Wide accesses are aligned, so two of them meet in all their banks or in none.
static unsigned passes_for(const Access *access, SimtlabLanes lanes, unsigned banks, bool shares)
{
    if (has_a_bank_for_each(access, lanes, banks))
        return lanes != 0;
    uint8_t depth[MOST_BANKS] = {0};
    uint32_t words[MOST_BANKS][SIMTLAB_MAX_LANES];
    unsigned deepest = 0;
    EACH_BIT (lane, lanes) {
        uint32_t word = (uint32_t)access->address[lane] / WORD_BYTES;
        unsigned bank = word & (banks - 1);
        unsigned at = shares ? 0 : depth[bank];
        while (at < depth[bank] && words[bank][at] != word)
            at++;
        if (at < depth[bank])
            continue;
        words[bank][depth[bank]++] = word;
        deepest = (unsigned)larger(deepest, at + 1);
    }
    return deepest;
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
