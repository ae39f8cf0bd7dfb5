// Gives entries of the last-result file, and then of the operand file, to the values that save most
// energy for each instruction that they occupy one (Gebhart, Keckler and Dally, MICRO 2011).
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "compile/analysis/strands.h"

enum { MAIN_READ = 100 };

typedef struct {
    const Program *program;
    SimtlabLevels levels;
    uint32_t *taken; // a bit for each entry, between each instruction and the next
} Allocator;

// A web in one level. Its entry is taken from its first use until that at PC `until`.
typedef struct {
    const Web *web;
    int read_cost, write_cost;
    uint32_t until;
    double worth;
} Candidate;

static uint32_t first_pc(const Web *web)
{
    return web->uses.items[0].pc;
}

// Of its last read before this PC. With none, it still needs an entry to be written to.
static uint32_t last_read_before(const Web *web, uint32_t pc)
{
    uint32_t last = first_pc(web) + 1;
    EACH (use, web->uses)
        last = use->kind == USE_READ && use->pc < pc ? use->pc : last;
    return last;
}

static bool covers(const Candidate *candidate, const Use *use)
{
    return use->kind == USE_READ ? use->pc <= candidate->until : use->pc < candidate->until;
}

static bool also_goes_to_main(const Candidate *candidate)
{
    return candidate->web->needs_main ||
           last_read_before(candidate->web, SIMTLAB_NO_PC) > candidate->until;
}

static int saving(const Allocator *allocator, const Candidate *candidate)
{
    int spared = also_goes_to_main(candidate) ? 0 : allocator->levels.main_write;
    int total = 0;
    EACH (use, candidate->web->uses)
        if (covers(candidate, use))
            total += use->kind == USE_READ    ? MAIN_READ - candidate->read_cost
                     : use->kind == USE_WRITE ? spared - candidate->write_cost
                                              : -candidate->write_cost;
    return total;
}

// `entries` has a bit for each that would do.
static bool try_to_place(const Allocator *allocator, const Candidate *candidate, uint32_t entries)
{
    for (uint32_t pc = first_pc(candidate->web); entries && pc < candidate->until; pc++)
        entries &= ~allocator->taken[pc];
    if (!entries || saving(allocator, candidate) <= 0)
        return false;
    unsigned entry = simtlab_first(entries);
    for (uint32_t pc = first_pc(candidate->web); pc < candidate->until; pc++)
        allocator->taken[pc] |= 1U << entry;
    bool to_main = also_goes_to_main(candidate);
    EACH (use, candidate->web->uses)
        if (covers(candidate, use))
            *use->place = (SimtlabPlace){
                .entry = (uint8_t)entry,
                .main = use->kind == USE_FETCH || (use->kind == USE_WRITE && to_main),
                .last = use->pc == candidate->until,
            };
    return true;
}

// The last-result file is wired only to the integer and float units, and each bank of a split one
// to only one of their sources.
static void place_in_results(const Allocator *allocator, Candidate candidate)
{
    uint32_t banks = (uint32_t)low_bits(allocator->levels.result_entries);
    EACH (use, candidate.web->uses) {
        unsigned unit = allocator->program->code.items[use->pc].timing.unit;
        if (use->kind == USE_FETCH || (unit != SIMTLAB_UNIT_INT && unit != SIMTLAB_UNIT_FLOAT))
            return;
        if (use->kind == USE_READ && allocator->levels.result_entries > 1)
            banks &= 1U << smaller(use->position, SIMTLAB_RESULT_BANKS);
    }
    try_to_place(allocator, &candidate, banks << SIMTLAB_FIRST_RESULT_ENTRY);
}

// A value that does not fit gives up its last reads, one at a time, to the main file.
static void place_in_operands(const Allocator *allocator, Candidate candidate)
{
    uint32_t entries = (uint32_t)low_bits(allocator->levels.operand_entries)
                       << SIMTLAB_FIRST_OPERAND_ENTRY;
    while (!try_to_place(allocator, &candidate, entries) &&
           candidate.until > first_pc(candidate.web) + 1)
        candidate.until = last_read_before(candidate.web, candidate.until);
}

static int worthier_first(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    return a->worth != b->worth ? (a->worth < b->worth) - (a->worth > b->worth)
                                : (a->web > b->web) - (a->web < b->web);
}

static void fill_level(Arena *scratch, const Allocator *allocator, Webs webs, Candidate costs,
                       void (*place)(const Allocator *, Candidate))
{
    Candidate *candidates = NEW_ARRAY(scratch, Candidate, webs.count);
    unsigned count = 0;
    EACH (web, webs) {
        if (!web->uses.count || web->uses.items[0].place->entry)
            continue;
        Candidate *candidate = &candidates[count++];
        *candidate = costs;
        candidate->web = web;
        candidate->until = last_read_before(web, SIMTLAB_NO_PC);
        candidate->worth =
            (double)saving(allocator, candidate) / (candidate->until - first_pc(web));
    }
    qsort(candidates, count, sizeof *candidates, worthier_first);
    for (unsigned i = 0; i < count; i++)
        place(allocator, candidates[i]);
}

static const void *place_operands(const Program *program, uint64_t setting)
{
    SimtlabLevels levels;
    memcpy(&levels, &setting, sizeof levels);
    Arena *scratch = arena_create();
    Allocator allocator = {program, levels, NEW_ARRAY(scratch, uint32_t, program->code.count)};
    SimtlabPlacement *marks = find_strands(scratch, program);
    Webs webs = find_webs(scratch, program, marks);
    fill_level(scratch, &allocator, webs,
               (Candidate){.read_cost = levels.result_read, .write_cost = levels.result_write},
               place_in_results);
    fill_level(scratch, &allocator, webs,
               (Candidate){.read_cost = levels.operand_read, .write_cost = levels.operand_write},
               place_in_operands);
    arena_destroy(scratch);
    return marks;
}

const SimtlabPlacement *simtlab_place_operands(const SimtlabKernel *kernel, SimtlabLevels levels)
{
    uint64_t setting = 0;
    _Static_assert(sizeof levels <= sizeof setting, "the levels are an analysis's setting");
    memcpy(&setting, &levels, sizeof levels);
    return analysis_of(kernel, place_operands, setting);
}
