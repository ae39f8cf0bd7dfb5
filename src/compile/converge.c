// Gives a forward branch that may diverge the instructions that bring its lanes together again.
// They only take their issue slots: the divergence model is what makes lanes wait.
#include "compile/flow.h"
#include "compile/passes.h"

static void append_barrier(Unit *unit, Code *code, const Instruction *origin, const char *name)
{
    Instruction barrier = {
        .op = OP_CONVERGE,
        .spelling = name,
        .placement = placement_on(SIMTLAB_UNIT_CONTROL),
    };
    append(unit, code, origin, barrier);
}

void add_convergence_barriers(Unit *unit)
{
    if (!unit->target->has_convergence_barriers)
        return;
    Flow *flow = flow_create(&unit->function);
    const bool *varies = find_lane_dependent(flow);
    bool *is_join = NEW_ARRAY(flow->arena, bool, flow->blocks.count);
    Code code = new_code(unit);
    for (unsigned b = 0; b < flow->blocks.count; b++) {
        const BasicBlock *block = &flow->blocks.items[b];
        for (unsigned i = block->first; i < block->end; i++) {
            Instruction *instruction = &unit->function.code.items[i];
            if (is_join[b] && instruction->op != OP_LABEL) {
                append_barrier(unit, &code, instruction, "converge.wait");
                is_join[b] = false;
            }
            unsigned join = block->post_dominator;
            if (is_branch(instruction) && reads_lane_dependent(varies, instruction) &&
                join != NO_BLOCK && join > b + 1 && !is_join[join]) {
                append_barrier(unit, &code, instruction, "converge.join");
                is_join[join] = true;
            }
            PUSH(unit->arena, code, *instruction);
        }
    }
    unit->function.code = code;
    flow_destroy(flow);
}
