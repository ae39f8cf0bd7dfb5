// Reorders a run that needs too many registers as written. Once anything has used a value that
// has few uses, its others come next, with whatever they need, so that it dies young.
#include <string.h>

#include "compile/precedence.h"

enum { LONGEST_RUN = 1 << 14, MOST_USES = 16 };

static int peak_of(const Unit *unit, Instruction *code, unsigned count, LiveSet *live)
{
    int peak = 0;
    for (unsigned i = count; i-- > 0;) {
        int here = pressure_of(&unit->function, live).of[GENERAL_FILE];
        peak = here > peak ? here : peak;
        step_backwards(&code[i], live);
    }
    return peak;
}

typedef struct {
    Arena *arena;
    Task *tasks;
    bool *done;
    Indices wanted; // a stack
} Demands;

// False if it has no leader left to schedule.
static bool want_a_leader(Demands *demands, Task *task)
{
    for (; task->leaders > 0; task->leaders--) {
        unsigned leader = task->all_leaders.items[task->leaders - 1];
        if (!demands->done[leader]) {
            PUSH(demands->arena, demands->wanted, leader);
            return true;
        }
    }
    return false;
}

static void want_other_uses(Demands *demands, const Task *task)
{
    EACH (value, task->reads) {
        const Indices *readers = &(*value)->all_readers;
        if (readers->count > MOST_USES)
            continue;
        for (unsigned i = readers->count; i-- > 0;)
            if (!demands->done[readers->items[i]])
                PUSH(demands->arena, demands->wanted, readers->items[i]);
    }
}

static Instruction *in_order_of_demand(Arena *arena, Task *tasks, unsigned count)
{
    Demands demands = {arena, tasks, .done = NEW_ARRAY(arena, bool, count)};
    Instruction *ordered = NEW_ARRAY(arena, Instruction, count);
    for (unsigned i = count; i-- > 0;)
        PUSH(arena, demands.wanted, i);
    for (unsigned placed = 0; placed < count;) {
        unsigned next = demands.wanted.items[demands.wanted.count - 1];
        if (demands.done[next]) {
            demands.wanted.count--;
        } else if (!want_a_leader(&demands, &tasks[next])) {
            demands.done[next] = true;
            ordered[placed++] = *tasks[next].instruction;
            want_other_uses(&demands, &tasks[next]);
        }
    }
    return ordered;
}

static void restore(LiveSet *live, Indices members)
{
    live->count = 0;
    EACH (member, members)
        set_add(live, *member);
}

static void relieve_run(Precedence *precedence, Instruction *code, unsigned count, LiveSet *live)
{
    const Unit *unit = precedence->unit;
    Indices after = {0};
    EACH (member, *live)
        PUSH(precedence->arena, after, *member);
    unsigned known = unit->target->known_registers;
    int written = peak_of(unit, code, count, live);
    if (written <= (int)smaller(known ? known : NEVER, unit->register_limit) || count > LONGEST_RUN)
        return;

    restore(live, after);
    Instruction *ordered = in_order_of_demand(
        precedence->arena, find_precedence(precedence, code, count, live), count);
    if (peak_of(unit, ordered, count, live) < written)
        memcpy(code, ordered, count * sizeof *code);
}

void relieve_pressure(Unit *unit)
{
    visit_runs(unit, LONGEST_RUN, relieve_run);
}
