// Gives a barrier to each instruction whose timing the compiler cannot know. Waiting for a barrier
// is waiting for all that raised it, so each takes the one that is expected to cost least. That
// needs only a guess at the order of events, and the order of PCs serves.
#include "compile/control/control.h"

enum { LOOK_AHEAD = 512, NEVER_USED = LOOK_AHEAD + 1, EXPECTED_READ = 10 };

// In cycles from the program's start, if nothing ever waited.
typedef struct {
    uint64_t ready, needed;
} Span;

// Zero if it can vary, or is more than a stall count can cover.
static unsigned fixed_latency(const Target *target, const Instruction *instruction)
{
    const SimtlabInstruction *timing = &instruction->timing;
    if (timing->unit >= SIMTLAB_UNIT_SFU ||
        (timing->unit == SIMTLAB_UNIT_DOUBLE && target->units[timing->unit].is_shared))
        return 0;
    unsigned latency = result_cycles(target, timing);
    bool may_guard = false;
    for (unsigned i = 0; i < timing->write_count; i++)
        may_guard |= timing->writes[i] < SIMTLAB_PREDICATES;
    return latency + (may_guard ? target->guard_delay : 0) <= SIMTLAB_LONGEST_STALL ? latency : 0;
}

static bool touches(const SimtlabInstruction *user, const uint16_t *registers, unsigned count,
                    bool by_reading)
{
    for (unsigned i = 0; i < count; i++)
        if (lists_register(user->writes, user->write_count, registers[i]) ||
            (by_reading && lists_register(user->reads, user->read_count, registers[i])))
            return true;
    return false;
}

// Instructions until one needs its results, or else overwrites its sources. Loops go round.
static unsigned distance_to_use(const Program *program, uint32_t pc, bool of_results)
{
    const SimtlabInstruction *own = &program->code.items[pc].timing;
    for (unsigned distance = 1; distance < LOOK_AHEAD; distance++) {
        const Instruction *last = &program->code.items[pc];
        pc = last->timing.jumps_back && last->target <= own->pc ? last->target : pc + 1;
        if (pc >= program->code.count)
            break;
        const SimtlabInstruction *next = &program->code.items[pc].timing;
        if (of_results ? touches(next, own->writes, own->write_count, true)
                       : !reads_late(next) && touches(next, own->reads, own->read_count, false))
            return distance;
    }
    return LOOK_AHEAD;
}

static uint64_t excess(uint64_t cycle, uint64_t limit)
{
    return cycle - smaller(cycle, limit);
}

// Each of two that share makes the other wait only for what it would not have waited for anyway.
static uint8_t take_barrier(Span *barriers, uint64_t now, Span own)
{
    unsigned best = 0;
    uint64_t least = NEVER;
    for (unsigned b = 0; b < SIMTLAB_BARRIERS; b++) {
        Span other = barriers[b];
        uint64_t cost = other.needed <= now
                            ? 0
                            : 1 + excess(own.ready, larger(other.needed, other.ready)) +
                                  excess(other.ready, larger(own.needed, own.ready));
        if (cost < least) {
            least = cost;
            best = b;
        }
    }
    Span *taken = &barriers[best];
    *taken =
        least ? (Span){larger(taken->ready, own.ready), smaller(taken->needed, own.needed)} : own;
    return (uint8_t)simtlab_bit(best);
}

static bool reads_general_register(const SimtlabInstruction *timing)
{
    for (unsigned i = 0; i < timing->read_count; i++)
        if (timing->reads[i] >= SIMTLAB_PREDICATES)
            return true;
    return false;
}

void choose_barriers(Program *program, const Target *target)
{
    Span barriers[SIMTLAB_BARRIERS] = {0};
    EACH (instruction, program->code) {
        SimtlabInstruction *timing = &instruction->timing;
        SimtlabControl *control = &timing->control;
        uint64_t now = timing->pc;
        *control = (SimtlabControl){0};
        if (timing->write_count)
            control->latency = (uint8_t)fixed_latency(target, instruction);
        unsigned to_use = NEVER_USED;
        if (timing->write_count && !control->latency) {
            to_use = distance_to_use(program, timing->pc, true);
            control->write_barrier = take_barrier(
                barriers, now, (Span){now + result_cycles(target, timing), now + to_use});
        }
        if (!reads_late(timing) || !reads_general_register(timing))
            continue;
        // Once its results are there, its sources have been read.
        unsigned to_overwrite = distance_to_use(program, timing->pc, false);
        if (to_overwrite < to_use)
            control->read_barrier =
                take_barrier(barriers, now, (Span){now + EXPECTED_READ, now + to_overwrite});
    }
}
