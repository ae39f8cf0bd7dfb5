#include "gpu/sampling/planner.h"

#include "base/bits.h"
#include "gpu/sampling/timeless.h"

SIMTLAB_SWITCH(samples, "sim.sample", "false",
               "Time some launches and blocks, run the rest functionally, and estimate their time");
SIMTLAB_NUMBER(exact, "sample.exact", "16000", 0, (uint64_t)1 << 40, "instructions",
               "For each core, that are timed before anything is left out");
SIMTLAB_NUMBER(length, "sample.length", "6000", 100, 1 << 30, "instructions",
               "For each core, in the shortest sample");
SIMTLAB_NUMBER(ratio, "sample.ratio", "160", 2, 1 << 20, "instructions",
               "Run untimed for each that is timed, once a program has settled");

enum { WARMING_SAMPLES = 4 }; // their length
enum { LARGE_SAMPLES = 16 };  // a launch this long hardly depends on what the L2 held before
enum { LEAD_IN_SAMPLES = 2 }; // the most that is timed only to prepare for an example
enum { GROWTH = 5 };          // a gap is at most so many times what came before it in its launch
enum { FIRST_CHECKS = 3 };    // of a kernel's predictions, which may go beyond the budget

static const double GOOD_ENOUGH = 0.03, BIAS = 0.02;

static const char *sampling_is_possible(const Config *config)
{
    if (!simtlab_number(config, &samples))
        return NULL;
    if (simtlab_setting(config, "sim.functional"))
        return "sim.functional times nothing, so sim.sample (--sample) has nothing to estimate "
               "from";
    if (!simtlab_selected(config, "sim.timed_kernels", "*"))
        return "sim.sample (--sample) chooses what to time, so sim.timed_kernels (--time-kernels) "
               "cannot";
    return simtlab_setting(config, "sim.max_cycles")
               ? "sim.sample (--sample) knows a launch's cycles only once it has ended, so "
                 "sim.max_cycles cannot stop it"
               : NULL;
}
SIMTLAB_RULE(sampling_is_possible);

Planner *planner_create(Arena *arena, const Config *config)
{
    if (!simtlab_number(config, &samples))
        return NULL;
    uint64_t cores = simtlab_setting(config, "core.count");
    Planner *planner = NEW(arena, Planner);
    *planner = (Planner){
        .arena = arena,
        .sample_cost = cores * simtlab_number(config, &length),
        .exact_cost = cores * simtlab_number(config, &exact),
        .ratio = simtlab_number(config, &ratio),
        .by_address = names_create(arena),
    };
    return planner;
}

KernelRecord *planner_record(Planner *planner, const Program *program)
{
    const uint64_t *address = &program->code_address;
    KernelRecord *record = names_find(planner->by_address, (const char *)address, sizeof *address);
    if (record)
        return record;
    record = NEW(planner->arena, KernelRecord);
    record->history.arena = planner->arena;
    record->address = *address;
    record->must_time = why_timing_matters(program);
    names_set(planner->by_address, (const char *)&record->address, sizeof *address, record);
    PUSH(planner->arena, planner->records, record);
    return record;
}

bool planner_may_skip(const Planner *planner)
{
    return planner->cost >= planner->exact_cost;
}

// From a half to one and a half, so that samples do not fall in step with a program's own period.
static double jitter(const KernelRecord *record)
{
    const unsigned steps = 1024;
    return 0.5 + (double)(mix(mix(0, record->address), record->history.count) % steps) / steps;
}

static bool is_small(const Planner *planner, uint64_t cost)
{
    return cost <= LEAD_IN_SAMPLES * planner->sample_cost;
}

// Kernels share the budget by their time, since that is what their errors are in proportion to.
static bool is_due(const Planner *planner, const KernelRecord *record, const Example *like)
{
    const Spread *errors = &record->history.errors;
    if (record->history.count <= FIRST_CHECKS && spread_bound(errors) > GOOD_ENOUGH)
        return true;
    double budget = planner->instructions / (double)planner->ratio;
    if (record->was_unlike && (double)planner->cost <= 2 * (budget + (double)planner->exact_cost))
        return true;
    double cost = (double)larger(like->cost * (is_small(planner, like->cost) ? 2 : 1),
                                 planner->sample_cost / WARMING_SAMPLES);
    return budget * record->since_example / planner->cycles >= cost * jitter(record);
}

// An example is prepared for by keeping the L2 in step, and then by timing what comes just before.
static Role choose_role(Planner *planner, const KernelRecord *record, const Traits *traits)
{
    const Example *like = history_like_grid(&record->history, traits);
    if (!planner_may_skip(planner) || !like)
        return ROLE_EXAMPLE;
    bool wants_example = is_due(planner, record, like);
    if (wants_example && like->whole.instructions >= LARGE_SAMPLES * planner->sample_cost)
        return ROLE_EXAMPLE;
    if (wants_example && !planner->awaited) {
        planner->awaited = record;
        planner->lead_in = 0;
        planner->awaited_until =
            planner->instructions + (double)(LARGE_SAMPLES * planner->sample_cost);
    }
    if (!planner->awaited || planner->staleness)
        return ROLE_UNTIMED;
    planner->lead_in += like->cost;
    bool may_lead_in = is_small(planner, planner->lead_in);
    if (wants_example && (!planner->latest_was_untimed || !may_lead_in))
        return ROLE_EXAMPLE;
    if (!may_lead_in) {
        if (planner->instructions > planner->awaited_until)
            planner->awaited = NULL; // it may never come again
        return ROLE_UNTIMED;
    }
    return planner->latest_was_untimed ? ROLE_LEAD_IN : ROLE_EXAMPLE;
}

Role planner_choose(Planner *planner, const KernelRecord *record, const Traits *traits)
{
    Role role = choose_role(planner, record, traits);
    planner->latest_was_untimed = role == ROLE_UNTIMED;
    return role;
}

void planner_add_example(Planner *planner, KernelRecord *record, const Example *example)
{
    history_add(&record->history, example);
    record->since_example = 0;
    record->was_unlike = false;
    if (planner->awaited == record)
        planner->awaited = NULL;
}

uint64_t planner_gap(const Planner *planner, uint64_t cost, uint64_t instructions_so_far)
{
    return smaller(cost * planner->ratio, GROWTH * instructions_so_far);
}

uint64_t planner_warming(const Planner *planner)
{
    return WARMING_SAMPLES * planner->sample_cost;
}

void planner_note_run(Planner *planner, uint64_t instructions, bool warmed)
{
    if (warmed)
        planner->staleness -= smaller(instructions, planner->staleness);
    else
        planner->staleness = planner_warming(planner);
}

double allowance_for_bias(double cycles)
{
    return BIAS * cycles;
}

double planner_margin(const Planner *planner)
{
    double margin = planner->margin + allowance_for_bias(planner->untimed_cycles);
    EACH (record, planner->records)
        margin += history_margin(&(*record)->history);
    return margin;
}
