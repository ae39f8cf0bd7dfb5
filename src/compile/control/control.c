// Works out each instruction's waits and stall count, from what may be in flight when it issues.
#include "compile/control/control.h"

#include <string.h>

#include "compile/analysis/graph.h"

// Before an instruction, over all the paths that lead to it.
typedef struct {
    uint8_t cycles_left[SIMTLAB_REGISTERS]; // until a guard could read a result of fixed latency
    uint8_t being_written[SIMTLAB_REGISTERS], being_read[SIMTLAB_REGISTERS]; // sets of barriers
} InFlight;

typedef struct {
    Program *program;
    const Target *target;
    const Graph *graph;
    unsigned registers; // with the predicates
    InFlight *entering; // by node
    bool *is_stale;     // by node
} Flight;

static unsigned early_by(const Flight *flight, unsigned reg)
{
    return reg < SIMTLAB_PREDICATES ? flight->target->guard_delay : 0;
}

static unsigned cycles_until(const Flight *flight, const InFlight *state, unsigned reg)
{
    return state->cycles_left[reg] -
           (unsigned)smaller(state->cycles_left[reg], early_by(flight, reg));
}

static unsigned stall_before(const Flight *flight, const InFlight *state, const Instruction *next)
{
    const SimtlabInstruction *timing = &next->timing;
    uint64_t cycles =
        next->guard.kind == OPERAND_PREDICATE ? state->cycles_left[next->guard.index] : 0;
    for (unsigned i = 0; i < timing->read_count; i++)
        cycles = larger(cycles, cycles_until(flight, state, timing->reads[i]));
    for (unsigned i = 0; i < timing->write_count; i++)
        cycles = larger(cycles, cycles_until(flight, state, timing->writes[i]));
    return (unsigned)cycles;
}

static uint8_t waits_of(const Flight *flight, const InFlight *state, const Instruction *instruction)
{
    const SimtlabInstruction *timing = &instruction->timing;
    uint8_t wait = 0;
    // Nothing may be left in flight for another function's instructions to meet.
    for (unsigned reg = 0; changes_function(instruction) && reg < flight->registers; reg++)
        wait |= state->being_written[reg] | state->being_read[reg];
    for (unsigned i = 0; i < timing->read_count; i++)
        wait |= state->being_written[timing->reads[i]];
    for (unsigned i = 0; i < timing->write_count; i++)
        wait |= state->being_written[timing->writes[i]] |
                (reads_late(timing) ? 0 : state->being_read[timing->writes[i]]);
    return wait;
}

static void issue(const Flight *flight, InFlight *state, Instruction *instruction)
{
    SimtlabInstruction *timing = &instruction->timing;
    SimtlabControl *control = &timing->control;
    control->wait = waits_of(flight, state, instruction);
    for (unsigned reg = 0; control->wait && reg < flight->registers; reg++) {
        state->being_written[reg] &= (uint8_t)~control->wait;
        state->being_read[reg] &= (uint8_t)~control->wait;
    }
    for (unsigned i = 0; reads_late(timing) && i < timing->read_count; i++)
        if (timing->reads[i] >= SIMTLAB_PREDICATES)
            state->being_read[timing->reads[i]] |=
                control->read_barrier ? control->read_barrier : control->write_barrier;
    for (unsigned i = 0; i < timing->write_count; i++) {
        unsigned reg = timing->writes[i];
        state->being_written[reg] = control->write_barrier;
        // Waiting for this result is also waiting for the reads that were queued before it.
        state->being_read[reg] = 0;
        state->cycles_left[reg] =
            (uint8_t)(control->latency ? control->latency + early_by(flight, reg) : 0);
    }
}

static void pass_time(const Flight *flight, InFlight *state, unsigned cycles)
{
    for (unsigned reg = 0; reg < flight->registers; reg++)
        state->cycles_left[reg] -= (uint8_t)smaller(state->cycles_left[reg], cycles);
}

static bool may_pair(const Flight *flight, const InFlight *state, const Instruction *first)
{
    const Instruction *second = first + 1;
    bool follows_pair = first->timing.pc > 0 && first[-1].timing.control.stall == 0;
    return flight->target->issue_width > 1 && !follows_pair && class_of(first) <= CLASS_ATOMIC &&
           !(waits_of(flight, state, second) &
             (first->timing.control.write_barrier | first->timing.control.read_barrier));
}

static unsigned stall_at_end(const Flight *flight, const InFlight *state, const Node *node)
{
    const Instruction *code = flight->program->code.items;
    uint64_t stall = 1;
    for (unsigned reg = 0; changes_function(&code[node->end - 1]) && reg < flight->registers; reg++)
        stall = larger(stall, state->cycles_left[reg]);
    EACH (next, node->successors)
        stall = larger(stall,
                       stall_before(flight, state, &code[flight->graph->nodes.items[*next].first]));
    return (unsigned)stall;
}

static void merge(const Flight *flight, const InFlight *state, unsigned node)
{
    InFlight *known = &flight->entering[node];
    InFlight before = *known;
    for (unsigned reg = 0; reg < flight->registers; reg++) {
        known->cycles_left[reg] = (uint8_t)larger(known->cycles_left[reg], state->cycles_left[reg]);
        known->being_written[reg] |= state->being_written[reg];
        known->being_read[reg] |= state->being_read[reg];
    }
    flight->is_stale[node] |= memcmp(&before, known, sizeof before) != 0;
}

static void visit(const Flight *flight, unsigned number)
{
    const Node *node = &flight->graph->nodes.items[number];
    InFlight state = flight->entering[number];
    for (uint32_t pc = node->first; pc < node->end; pc++) {
        Instruction *instruction = &flight->program->code.items[pc];
        SimtlabControl *control = &instruction->timing.control;
        issue(flight, &state, instruction);
        bool is_last = pc + 1 == node->end;
        control->stall = (uint8_t)(is_last ? stall_at_end(flight, &state, node)
                                           : larger(stall_before(flight, &state, instruction + 1),
                                                    !may_pair(flight, &state, instruction)));
        // A barrier is seen to be up only a cycle later.
        control->yields = !is_last && waits_of(flight, &state, instruction + 1) &
                                          (control->write_barrier | control->read_barrier);
        pass_time(flight, &state, control->stall);
    }
    EACH (next, node->successors)
        merge(flight, &state, *next);
}

void set_control_bits(Program *program, const Target *target)
{
    choose_barriers(program, target);
    const Graph *graph = graph_of(program);
    Arena *scratch = arena_create();
    Flight flight = {program,
                     target,
                     graph,
                     SIMTLAB_PREDICATES + program->registers,
                     NEW_ARRAY(scratch, InFlight, graph->nodes.count),
                     NEW_ARRAY(scratch, bool, graph->nodes.count)};
    memset(flight.is_stale, true, graph->nodes.count);
    for (bool visited = true; visited;) {
        visited = false;
        for (unsigned n = 0; n < graph->nodes.count; n++)
            if (flight.is_stale[n]) {
                flight.is_stale[n] = false;
                visit(&flight, n);
                visited = true;
            }
    }
    arena_destroy(scratch);
    mark_reuse(program, target);

    Error error;
    if (!covers_every_hazard(program, target, &error))
        panic("in %s, %s", program->name, error.message);
}
