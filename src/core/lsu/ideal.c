// Switches that each take away one cause of slowness, to show what it costs. None changes a value.
#include <string.h>

#include "core/lsu/lsu.h"

SIMTLAB_SWITCH(banks, "ideal.banks", "false", "Shared loads and stores have no bank conflicts");
SIMTLAB_SWITCH(coalescing, "ideal.coalescing", "false",
               "A plain global access takes only as many sectors as its bytes would fill");
SIMTLAB_SWITCH(cache, "ideal.cache", "false", "Every plain global or local load hits in the L1");

Ideals ideals_of(const Config *config)
{
    return (Ideals){simtlab_number(config, &banks), simtlab_number(config, &coalescing),
                    simtlab_number(config, &cache)};
}

// The access is taken to be made of equal pieces, each of one element or of several side by side.
static uint64_t first_piece(const Access *access)
{
    uint64_t start = access->address[simtlab_first(access->global)];
    uint64_t elements = 0; // from there on
    EACH_BIT (lane, access->global) {
        uint64_t element = (access->address[lane] - start) / access->bytes;
        elements |= element < 64 ? simtlab_bit((unsigned)element) : 0;
    }
    uint64_t bytes = access->bytes;
    for (unsigned run = 2; run < 64 && !(~elements & low_bits(run)) && start % (2 * bytes) == 0;
         run *= 2)
        bytes *= 2;
    return start / bytes;
}

// The access keeps a few of its own lines, and fills them. Which ones follows from its first
// piece's number, so accesses that share lines take different ones, as they would if the matrix
// were transposed, and the caches and DRAM see about as much data as before.
void pack_transactions(Transactions *transactions, const Access *access)
{
    unsigned sectors = fewest_sectors(transactions);
    unsigned count = transactions->count;
    unsigned used = 0;
    for (unsigned i = 0; i < count; i++)
        used += count_sectors(transactions->items[i].footprint.sectors);
    if (used <= sectors)
        return;

    uint64_t first = first_piece(access) * divide_up(sectors, LINE_SECTORS);
    uint64_t lines[MOST_TRANSACTIONS];
    for (unsigned i = 0; i < count; i++)
        lines[i] = transactions->items[(first + i) % count].footprint.line;
    for (transactions->count = 0; sectors > 0; transactions->count++) {
        Transaction *packed = &transactions->items[transactions->count];
        unsigned filled = (unsigned)smaller(sectors, LINE_SECTORS);
        *packed = (Transaction){{.line = lines[transactions->count], .sectors = low_bits(filled)},
                                access->global,
                                SPACE_GLOBAL};
        memset(packed->footprint.bytes, 0xff, filled * sizeof *packed->footprint.bytes);
        sectors -= filled;
    }
}
