#include "core/lsu/coalesce.h"

SIMTLAB_CHOICE(rule, "coalesce.rule", "sectors", "sectors|segments|in-order",
               "A line's transaction moves just the sectors touched; or the aligned 32, 64 or 128 "
               "bytes round them; or, as on G80, lanes out of order each get their own");
SIMTLAB_POWER_OF_TWO(lanes_together, "coalesce.lanes", "64", 1, SIMTLAB_MAX_LANES, "lanes",
                     "That can share a transaction, if the warp has that many");
SIMTLAB_POWER_OF_TWO(banks, "shared.banks", "32", 4, 64, "banks",
                     "Banks of shared memory, each four bytes wide");

Coalescer coalescer_create(const Config *config)
{
    return (Coalescer){
        (CoalescingRule)simtlab_number(config, &rule),
        warp_width(config),
        (unsigned)smaller(simtlab_number(config, &lanes_together), warp_width(config)),
        (unsigned)simtlab_number(config, &banks),
    };
}

// Transactions from `first` on can still take more lanes.
typedef struct {
    Transactions *transactions;
    unsigned first;
    Space space;
    uint64_t lines_seen; // a one-word filter, which spares scattered lanes the search
} Batch;

static Batch new_batch(Transactions *transactions, Space space)
{
    return (Batch){transactions, transactions->count, space, 0};
}

// `bytes` has a bit for each that is touched, in the sector of this address.
static inline void add_sector(Batch *batch, SimtlabLanes lanes, uint64_t address, uint32_t bytes)
{
    Transactions *all = batch->transactions;
    uint64_t line = address / LINE_BYTES;
    unsigned at = batch->lines_seen & simtlab_bit(line % 64) ? all->count : batch->first;
    while (at > batch->first && all->items[at - 1].footprint.line != line)
        at--;
    if (at == batch->first) {
        all->items[all->count++] = (Transaction){.footprint.line = line, .space = batch->space};
        batch->lines_seen |= simtlab_bit(line % 64);
        at = all->count;
    }
    Transaction *transaction = &all->items[at - 1];
    unsigned sector = address / SECTOR_BYTES % LINE_SECTORS;
    transaction->lanes |= lanes;
    transaction->footprint.sectors |= 1U << sector;
    transaction->footprint.bytes[sector] |= bytes;
}

static inline void add_bytes(Batch *batch, SimtlabLanes lanes, uint64_t address, unsigned count)
{
    add_sector(batch, lanes, address, (uint32_t)low_bits(count) << address % SECTOR_BYTES);
}

// Lane k has word k of an aligned run of words of 4 bytes or more.
static bool is_in_order(const Access *access, SimtlabLanes lanes, unsigned together)
{
    unsigned first = simtlab_first(lanes);
    uint64_t start = access->address[first] - (uint64_t)(first % together) * access->bytes;
    EACH_BIT (lane, lanes)
        if (access->address[lane] != start + lane % together * access->bytes)
            return false;
    return access->bytes >= 4 && start % ((uint64_t)together * access->bytes) == 0;
}

// The lanes' bytes follow one another, and so can be taken a sector at a time.
static void add_run(const Access *access, SimtlabLanes lanes, Transactions *transactions)
{
    Batch batch = new_batch(transactions, SPACE_GLOBAL);
    unsigned shift = simtlab_first(access->bytes);
    unsigned lane = simtlab_first(lanes);
    uint64_t address = access->origin_address + access->shape.lowest + ((uint64_t)lane << shift);
    for (unsigned end = lane + count_bits(lanes); lane < end;) {
        unsigned count =
            (unsigned)smaller((SECTOR_BYTES - address % SECTOR_BYTES) >> shift, end - lane);
        add_bytes(&batch, low_bits(count) << lane, address, count << shift);
        lane += count;
        address += count << shift;
    }
}

// One of GCN's vectors may run into the next sector. Its lane goes with the first part.
static inline void add_two_sectors(Batch *batch, SimtlabLanes lanes, uint64_t start, uint64_t bytes)
{
    add_sector(batch, lanes, start, (uint32_t)bytes);
    if (bytes >> SECTOR_BYTES)
        add_sector(batch, 0, start + SECTOR_BYTES, (uint32_t)(bytes >> SECTOR_BYTES));
}

// Neighbouring lanes tend to share a sector, and are then added together.
static void add_lanes(const Access *access, SimtlabLanes lanes, Transactions *transactions)
{
    Batch batch = new_batch(transactions, SPACE_GLOBAL);
    uint64_t each = low_bits(access->bytes);
    uint64_t address = access->address[simtlab_first(lanes)];
    while (lanes) {
        SimtlabLanes before = lanes;
        uint64_t start = address / SECTOR_BYTES * SECTOR_BYTES;
        uint64_t bytes = 0;
        do {
            bytes |= each << address % SECTOR_BYTES;
            lanes &= lanes - 1;
        } while (lanes && (address = access->address[simtlab_first(lanes)]) - start < SECTOR_BYTES);
        add_two_sectors(&batch, before ^ lanes, start, bytes);
    }
}

static void add_global(const Coalescer *coalescer, const Access *access, SimtlabLanes lanes,
                       Transactions *transactions)
{
    if (access->shape.in_order && coalescer->rule != RULE_IN_ORDER) {
        add_run(access, lanes, transactions);
        return;
    }
    if (coalescer->rule == RULE_IN_ORDER && !is_in_order(access, lanes, coalescer->lanes))
        EACH_BIT (lane, lanes)
            add_lanes(access, simtlab_bit(lane), transactions);
    else
        add_lanes(access, lanes, transactions);
}

// Lanes at the same offset are side by side, so ordinary spills coalesce.
static void add_local(const Access *access, SimtlabLanes lanes, uint64_t start,
                      Transactions *transactions)
{
    Batch batch = new_batch(transactions, SPACE_LOCAL);
    unsigned width = access->warp->grid->width;
    for (unsigned part = 0; part < access->bytes; part += 4)
        EACH_BIT (lane, lanes) {
            uint64_t offset = access->address[lane] + part;
            add_bytes(&batch, simtlab_bit(lane),
                      start + (offset / 4 * width + lane) * 4 + offset % 4,
                      (unsigned)smaller(access->bytes, 4));
        }
}

static SimtlabLanes lanes_at(const Access *access, SimtlabLanes lanes, uint64_t address)
{
    SimtlabLanes found = 0;
    EACH_BIT (lane, lanes)
        found |= (uint64_t)(access->address[lane] == address) << lane;
    return found;
}

// The constant cache serves one address at a time, to every lane that wants it.
static void add_constant(const Access *access, Transactions *transactions)
{
    for (SimtlabLanes left = access->constant; left;) {
        unsigned lane = simtlab_first(left);
        Batch batch = new_batch(transactions, SPACE_CONST);
        add_bytes(&batch, simtlab_bit(lane), access->address[lane], access->bytes);
        left &= ~lanes_at(access, left, access->address[lane]);
    }
}

static unsigned whole_segment(unsigned sectors)
{
    if (count_sectors(sectors) == 1)
        return sectors;
    return sectors == 0x3 || sectors == 0xc ? sectors : WHOLE_LINE;
}

static void widen_to_segments(const Coalescer *coalescer, Transactions *transactions, unsigned from)
{
    for (unsigned i = from; coalescer->rule != RULE_SECTORS && i < transactions->count; i++) {
        Footprint *footprint = &transactions->items[i].footprint;
        footprint->sectors = whole_segment(footprint->sectors);
    }
}

void coalesce(const Coalescer *coalescer, const Access *access, Transactions *transactions)
{
    transactions->count = 0;
    for (unsigned first = 0; first < coalescer->width; first += coalescer->lanes) {
        SimtlabLanes together = access->global & low_bits(coalescer->lanes) << first;
        if (together)
            add_global(coalescer, access, together, transactions);
    }
    widen_to_segments(coalescer, transactions, 0);
    add_constant(access, transactions);
}

void coalesce_local(const Coalescer *coalescer, const Access *access, uint64_t start,
                    Transactions *transactions)
{
    unsigned before = transactions->count;
    for (unsigned first = 0; first < coalescer->width; first += coalescer->lanes) {
        SimtlabLanes together = access->local & low_bits(coalescer->lanes) << first;
        if (together)
            add_local(access, together, start, transactions);
    }
    widen_to_segments(coalescer, transactions, before);
}

unsigned most_repeats(const Access *access, SimtlabLanes lanes)
{
    uint8_t uses[LINE_BYTES] = {0};
    unsigned most = 0;
    EACH_BIT (lane, lanes)
        most = (unsigned)larger(most, ++uses[access->address[lane] % LINE_BYTES]);
    return most;
}
