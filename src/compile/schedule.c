// List scheduling within basic blocks. Of the instructions that could issue soonest, the one that
// heads the longest chain goes first, which hoists loads. One passes others only if the registers
// that it holds meanwhile stay within the budget.
#include <string.h>

#include "compile/precedence.h"

enum {
    FURTHEST_MOVE = 256,
    FREE_REGISTERS = 32, // a full core of threads can have as many each
    HEADROOM = 8,        // for hoisting, beyond what the order as written needs
    SLACK = 4,           // that pairs' alignment may waste
    RESERVED = 2,        // of NVIDIA's count, which hold no values
    PREDICATE_BUDGET = SIMTLAB_PREDICATES - 2,
};

typedef struct {
    const Unit *unit;
    Task *tasks;
    unsigned count, first; // the earliest that is still to be scheduled
    bool *done;
    unsigned *earliest;  // the cycle at which each task's operands are there
    Pressure *pressures; // at each task, were the rest to keep their order
    unsigned now, unit_free[SIMTLAB_UNITS];
} List;

// What scheduling it next would add.
static Pressure growth_of(const Task *task)
{
    Pressure growth = {0};
    EACH (value, task->writes)
        if ((*value)->readers || (*value)->outlives)
            growth.of[(*value)->file] += (int)(*value)->size;
    EACH (value, task->reads)
        if ((*value)->readers == 1 && !(*value)->outlives)
            growth.of[(*value)->file] -= (int)(*value)->size;
    return growth;
}

static unsigned start_of(const List *list, unsigned number)
{
    SimtlabUnit unit = serving_unit(list->unit->target, &list->tasks[number].instruction->timing);
    return (unsigned)larger(larger(list->now, list->earliest[number]), list->unit_free[unit]);
}

static unsigned choose(const List *list)
{
    const int budgets[FILES] = {(int)list->unit->register_budget, PREDICATE_BUDGET};
    unsigned best = list->first;
    Pressure passed = list->pressures[best];
    unsigned end = (unsigned)smaller(list->count, list->first + FURTHEST_MOVE);
    for (unsigned next = best + 1; next < end; next++) {
        if (list->done[next])
            continue;
        if (!list->tasks[next].leaders) {
            Pressure growth = growth_of(&list->tasks[next]);
            bool fits = true;
            for (unsigned file = 0; file < FILES; file++)
                fits &= growth.of[file] <= 0 || passed.of[file] + growth.of[file] <= budgets[file];
            if (fits && growth.of[GENERAL_FILE] < 0 &&
                passed.of[GENERAL_FILE] > budgets[GENERAL_FILE])
                return next;
            unsigned start = start_of(list, next);
            unsigned best_start = start_of(list, best);
            if (fits &&
                (start < best_start ||
                 (start == best_start && list->tasks[next].height > list->tasks[best].height)))
                best = next;
        }
        for (unsigned file = 0; file < FILES; file++)
            if (list->pressures[next].of[file] > passed.of[file])
                passed.of[file] = list->pressures[next].of[file];
    }
    return best;
}

static void take(List *list, unsigned number)
{
    const Target *target = list->unit->target;
    const Task *task = &list->tasks[number];
    Pressure growth = growth_of(task);
    for (unsigned passed = list->first; passed < number; passed++)
        for (unsigned file = 0; file < FILES; file++)
            list->pressures[passed].of[file] += growth.of[file];
    EACH (value, task->reads)
        (*value)->readers--;

    unsigned start = start_of(list, number);
    const SimtlabInstruction *timing = &task->instruction->timing;
    list->unit_free[serving_unit(target, timing)] = start + busy_cycles(target, timing);
    list->now = start + target->issue_interval;
    EACH (follower, task->followers) {
        list->tasks[follower->task].leaders--;
        list->earliest[follower->task] =
            (unsigned)larger(list->earliest[follower->task], start + follower->latency);
    }
    list->done[number] = true;
    while (list->first < list->count && list->done[list->first])
        list->first++;
}

// Takes `live` from after the run to before it.
static void schedule_run(Precedence *precedence, Instruction *code, unsigned count, LiveSet *live)
{
    Arena *arena = precedence->arena;
    const Unit *unit = precedence->unit;
    List list = {unit,
                 find_precedence(precedence, code, count, live),
                 count,
                 .done = NEW_ARRAY(arena, bool, count),
                 .earliest = NEW_ARRAY(arena, unsigned, count),
                 .pressures = NEW_ARRAY(arena, Pressure, count)};
    for (unsigned i = count; i-- > 0;) {
        list.pressures[i] = pressure_of(&unit->function, live);
        step_backwards(&code[i], live);
    }
    Instruction *ordered = NEW_ARRAY(arena, Instruction, count);
    for (unsigned i = 0; i < count; i++) {
        unsigned chosen = choose(&list);
        ordered[i] = code[chosen];
        take(&list, chosen);
    }
    memcpy(code, ordered, count * sizeof *code);
}

static unsigned peak_pressure(const Flow *flow, LiveSet *live)
{
    uint64_t peak = 0;
    EACH (block, flow->blocks) {
        live_after_block(flow, block, live);
        for (unsigned i = block->end; i-- > block->first;) {
            peak = larger(peak, (uint64_t)pressure_of(flow->function, live).of[GENERAL_FILE]);
            step_backwards(&flow->function->code.items[i], live);
        }
    }
    return (unsigned)peak;
}

static unsigned choose_budget(const Unit *unit, unsigned peak)
{
    unsigned known = unit->target->known_registers;
    uint64_t budget = known ? larger(known, peak + RESERVED) - RESERVED
                            : larger(round_up(peak + HEADROOM, HEADROOM), FREE_REGISTERS) - SLACK;
    return (unsigned)smaller(budget, unit->register_limit - SLACK);
}

void schedule_blocks(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    find_liveness(flow);
    LiveSet live = live_set_create(flow);
    unit->register_budget = choose_budget(unit, peak_pressure(flow, &live));
    flow_destroy(flow);
    visit_runs(unit, FURTHEST_MOVE, schedule_run);
}
