// The bloomboard (Mishkin, Kim and Lipasti, WDDD 2016). Each warp has a small counting Bloom filter
// of the registers that its instructions are still collecting. An instruction waits while the
// filter seems to have a register that it writes.
//
// Departures: the hash functions are ours, and a counter is wide enough never to overflow. It also
// keeps the lanes that it counts, so groups of one warp that have parted do not wait for one
// another. Predicates are read at issue, and stay out of the filter.
#include "simtlab/mechanism.h"

enum { MOST_HASHES = 4, COUNTER_BYTES = 1 };

SIMTLAB_POWER_OF_TWO(size, "bloomboard.counters", "8", 1, 256, "counters", "In each warp's filter");
SIMTLAB_NUMBER(hashes, "bloomboard.hashes", "2", 1, MOST_HASHES, "functions",
               "Each of which gives a register one counter");

SIMTLAB_COUNTER(hazards, "bloomboard.hazards", "instructions",
                "Held because one of their results was still to be read");
SIMTLAB_COUNTER(false_positives, "bloomboard.false_positives", "instructions",
                "Held only because other registers had the same counters");
SIMTLAB_COUNTER(lookups, "bloomboard.lookups", "registers", "Results looked up in a filter");
SIMTLAB_COUNTER(updates, "bloomboard.updates", "registers",
                "Sources put in a filter, or taken out");
SIMTLAB_ENERGY(energy, "energy.bloomboard", "The bloomboard's filters");

typedef struct {
    unsigned reads;
    SimtlabLanes lanes;
} Counter;

typedef struct {
    Counter *filter;
    // For the statistics alone: the truth, and the lanes whose next instruction has had to wait.
    Counter *exact;
    SimtlabLanes held, rightly_held;
} Warp;

typedef struct {
    SimtlabStage *stage;
    uint64_t *counts;
    unsigned size, hashes;
    Warp warps[SIMTLAB_MAX_SLOTS];
} Board;

static void *create(const SimtlabSite *site)
{
    Board *board = simtlab_allocate(site->arena, 1, sizeof *board);
    board->stage = site->stage;
    board->counts = site->counts;
    board->size = (unsigned)simtlab_number(site->config, &size);
    board->hashes = (unsigned)simtlab_number(site->config, &hashes);
    for (unsigned i = 0; i < site->warps; i++) {
        board->warps[i].filter = simtlab_allocate(site->arena, board->size, sizeof(Counter));
        board->warps[i].exact = simtlab_allocate(site->arena, SIMTLAB_REGISTERS, sizeof(Counter));
    }
    return board;
}

// A warp that is preempted may leave while it is held.
static void leave(void *self, unsigned number)
{
    Warp *warp = &((Board *)self)->warps[number];
    warp->held = warp->rightly_held = 0;
}

// The first function takes the low bits. The others part registers that share those.
static Counter *counter_of(const Board *board, const Warp *warp, unsigned reg, unsigned hash)
{
    unsigned number = reg - SIMTLAB_PREDICATES;
    return &warp->filter[(number + hash * (number / board->size)) % board->size];
}

static bool seems_present(const Board *board, const Warp *warp, unsigned reg, SimtlabLanes lanes)
{
    for (unsigned hash = 0; hash < board->hashes; hash++)
        lanes &= counter_of(board, warp, reg, hash)->lanes;
    return lanes;
}

static bool holds(void *self, SimtlabPart part, const SimtlabInstruction *next)
{
    Board *board = self;
    Warp *warp = &board->warps[part.warp];
    bool held = false;
    for (unsigned i = 0; i < next->write_count; i++) {
        unsigned reg = next->writes[i];
        if (reg < SIMTLAB_PREDICATES || !seems_present(board, warp, reg, part.lanes))
            continue;
        held = true;
        warp->held |= part.lanes;
        warp->rightly_held |= warp->exact[reg].lanes & part.lanes;
    }
    return held;
}

static void step(Counter *counter, SimtlabLanes lanes, bool up)
{
    counter->reads = up ? counter->reads + 1 : counter->reads - 1;
    counter->lanes = counter->reads ? counter->lanes | lanes : 0;
}

static void update(Board *board, SimtlabPart part, const SimtlabInstruction *instruction, bool up)
{
    Warp *warp = &board->warps[part.warp];
    for (unsigned i = 0; i < instruction->read_count; i++) {
        unsigned reg = instruction->reads[i];
        if (reg < SIMTLAB_PREDICATES)
            continue;
        for (unsigned hash = 0; hash < board->hashes; hash++)
            step(counter_of(board, warp, reg, hash), part.lanes, up);
        step(&warp->exact[reg], part.lanes, up);
        simtlab_count(board->counts, &updates, 1);
    }
}

static void insert(void *self, SimtlabOperands *operands)
{
    Board *board = self;
    SimtlabPart part = operands->part;
    const SimtlabInstruction *instruction = operands->instruction;
    Warp *warp = &board->warps[part.warp];
    if (warp->held & part.lanes)
        simtlab_count(board->counts, warp->rightly_held & part.lanes ? &hazards : &false_positives,
                      1);
    warp->held &= ~part.lanes;
    warp->rightly_held &= ~part.lanes;
    for (unsigned i = 0; i < instruction->write_count; i++)
        simtlab_count(board->counts, &lookups, instruction->writes[i] >= SIMTLAB_PREDICATES);
    update(board, part, instruction, true);
}

static void collected(void *self, SimtlabPart part, const SimtlabInstruction *instruction)
{
    Board *board = self;
    update(board, part, instruction, false);
    simtlab_recheck(board->stage, part.warp);
}

static void describe(const SimtlabConfig *config, SimtlabStorage *storage)
{
    uint64_t width = simtlab_setting(config, "warp.width");
    uint64_t counter_bytes = COUNTER_BYTES + width / 8;
    uint64_t warps = simtlab_setting(config, "core.threads") / width;
    simtlab_add_structure(
        storage, (SimtlabStructure){
                     .name = "bloomboard",
                     .bytes = warps * simtlab_number(config, &size) * counter_bytes,
                     .access_bytes = (unsigned)(simtlab_number(config, &hashes) * counter_bytes),
                     .reads = &lookups,
                     .writes = &updates,
                     .energy = &energy,
                 });
}

SIMTLAB_MECHANISM(bloomboard, .seam = "regfile.war", .name = "bloomboard",
                  .summary = "A Bloom filter of pending reads holds back writes that may overtake",
                  .create = create,
                  .operands = {.leave = leave,
                               .holds = holds,
                               .read = insert,
                               .collected = collected,
                               .describe = describe});
