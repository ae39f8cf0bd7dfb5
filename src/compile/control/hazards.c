// Checks control bits, in another way than they were made. From each instruction it follows every
// path until that has waited long enough, or for the right barrier, and nothing on the way may use
// the registers at risk.
#include "compile/analysis/graph.h"
#include "compile/control/control.h"
#include "simtlab/reuse.h"

typedef struct {
    uint32_t pc;
    unsigned elapsed;
} Place;

// One of an instruction's results, or else of its sources.
typedef struct {
    const SimtlabInstruction *owner;
    bool is_read;
    unsigned reg;
    unsigned barriers, latency; // what covers it
} Hazard;

typedef struct {
    const Program *program;
    const Target *target;
    Arena *arena;
    ARRAY(Place) pending;
    unsigned number;         // of the search
    unsigned *visitor;       // by PC: the last search to come there
    unsigned *least_elapsed; // by PC: on any of its paths
} Search;

static void reach(Search *search, uint32_t pc, unsigned elapsed)
{
    if (search->visitor[pc] == search->number && search->least_elapsed[pc] <= elapsed)
        return;
    search->visitor[pc] = search->number;
    search->least_elapsed[pc] = elapsed;
    PUSH(search->arena, search->pending, (Place){pc, elapsed});
}

static void go_on(Search *search, const Hazard *hazard, Place from)
{
    const Instruction *instruction = &search->program->code.items[from.pc];
    const Graph *graph = graph_of(search->program);
    unsigned elapsed = hazard->latency ? from.elapsed + instruction->timing.control.stall : 0;
    if (!instruction->ends_block) {
        reach(search, from.pc + 1, elapsed);
        return;
    }
    EACH (next, graph->nodes.items[graph->node_at[from.pc]].successors)
        reach(search, graph->nodes.items[*next].first, elapsed);
}

static bool overwrites(const SimtlabInstruction *timing, const Hazard *hazard)
{
    return lists_register(timing->writes, timing->write_count, hazard->reg);
}

static bool is_too_soon(const Search *search, const Hazard *hazard, Place place)
{
    const Instruction *user = &search->program->code.items[place.pc];
    const SimtlabInstruction *timing = &user->timing;
    if (!hazard->latency && changes_function(user))
        return true;
    if (hazard->is_read)
        return overwrites(timing, hazard) && !reads_late(timing);
    if (user->guard.kind == OPERAND_PREDICATE && user->guard.index == hazard->reg)
        return true;
    if (hazard->latency && place.elapsed >= hazard->latency)
        return false;
    return overwrites(timing, hazard) ||
           lists_register(timing->reads, timing->read_count, hazard->reg) ||
           (changes_function(user) && place.elapsed + timing->control.stall < hazard->latency);
}

// An access that overwrites a source takes over the hazard, since it goes through the same queue.
static bool is_over(const Search *search, const Hazard *hazard, Place place)
{
    const SimtlabInstruction *timing = &search->program->code.items[place.pc].timing;
    if (hazard->latency)
        return place.elapsed >= hazard->latency + search->target->guard_delay ||
               (place.elapsed >= hazard->latency && overwrites(timing, hazard) &&
                !is_too_soon(search, hazard, place));
    return timing->control.wait & hazard->barriers ||
           (hazard->is_read && reads_late(timing) && overwrites(timing, hazard));
}

static bool is_covered(Search *search, Hazard hazard, unsigned reg, Error *error)
{
    hazard.reg = reg;
    search->number++;
    search->pending.count = 0;
    go_on(search, &hazard, (Place){hazard.owner->pc, 0});
    while (search->pending.count) {
        Place place = search->pending.items[--search->pending.count];
        if (is_over(search, &hazard, place))
            continue;
        if (is_too_soon(search, &hazard, place))
            return FAIL(error, ERROR_MODEL, "instruction %u may issue before %u has %s %c%u",
                        place.pc, hazard.owner->pc, hazard.is_read ? "read" : "written",
                        reg < SIMTLAB_PREDICATES ? 'p' : 'r',
                        reg < SIMTLAB_PREDICATES ? reg : reg - SIMTLAB_PREDICATES);
        go_on(search, &hazard, place);
    }
    return true;
}

// A kept operand stays until the next read of its bank and place, and no write reaches it.
static bool keeps_stale_operand(const Search *search, const Instruction *reader, unsigned place)
{
    uint16_t sources[SIMTLAB_REUSE_PLACES];
    if (simtlab_reusable_sources(&reader->timing, sources) <= place)
        return true;
    Hazard kept = {.reg = sources[place]};
    unsigned banks = search->target->banks;
    for (; !reader->ends_block && !overwrites(&reader->timing, &kept); reader++)
        if (simtlab_reusable_sources(&reader[1].timing, sources) > place &&
            sources[place] % banks == kept.reg % banks)
            return false;
    return true;
}

static bool check(Search *search, const SimtlabInstruction *timing, Error *error)
{
    const SimtlabControl *control = &timing->control;
    if (control->stall > SIMTLAB_LONGEST_STALL ||
        (control->latency && control->latency < result_cycles(search->target, timing)))
        return FAIL(error, ERROR_MODEL, "instruction %u has an impossible count", timing->pc);
    EACH_BIT (place, control->reuse)
        if (keeps_stale_operand(search, &search->program->code.items[timing->pc], (unsigned)place))
            return FAIL(error, ERROR_MODEL, "instruction %u keeps an operand that may change",
                        timing->pc);
    Hazard result = {timing, .barriers = control->write_barrier, .latency = control->latency};
    for (unsigned i = 0; i < timing->write_count; i++)
        if (!is_covered(search, result, timing->writes[i], error))
            return false;
    Hazard source = {timing, true, .barriers = control->read_barrier | control->write_barrier};
    for (unsigned i = 0; reads_late(timing) && i < timing->read_count; i++)
        if (timing->reads[i] >= SIMTLAB_PREDICATES &&
            !lists_register(timing->writes, timing->write_count, timing->reads[i]) &&
            !is_covered(search, source, timing->reads[i], error))
            return false;
    return true;
}

bool covers_every_hazard(const Program *program, const Target *target, Error *error)
{
    Arena *arena = arena_create();
    Search search = {program, target, arena,
                     .visitor = NEW_ARRAY(arena, unsigned, program->code.count),
                     .least_elapsed = NEW_ARRAY(arena, unsigned, program->code.count)};
    bool covered = true;
    EACH (instruction, program->code)
        covered = covered && check(&search, &instruction->timing, error);
    arena_destroy(arena);
    return covered;
}
