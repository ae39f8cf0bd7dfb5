// Finds what is the same for a whole warp: integer work on constants and the block's index alone,
// in code where the warp's lanes have not parted. The uniform unit gets that work.
#include "compile/flow.h"
#include "compile/passes.h"

typedef struct {
    Flow *flow;
    bool *varies;          // by register
    bool *parted, *traced; // by block: it may run for part of a warp; its branch is known to vary
    unsigned *pending;
    bool changed;
} Search;

static bool suits_uniform_unit(const Instruction *instruction)
{
    if (instruction->op == OP_SPECIAL)
        return instruction->sources[0].value >= SPECIAL_CTAID_X &&
               instruction->sources[0].value <= SPECIAL_CTAID_Z;
    return (class_of(instruction) == CLASS_INT || class_of(instruction) == CLASS_MULTIPLY) &&
           instruction->result_count && !instruction->is_step && !is_float(instruction->type) &&
           OPCODES[instruction->op].steps == 1;
}

bool reads_lane_dependent(const bool *varies, Instruction *instruction)
{
    Operand *sources[MAX_OPERANDS];
    for (unsigned i = registers_read(instruction, sources); i-- > 0;)
        if (varies[sources[i]->index])
            return true;
    return false;
}

static void part_after(Search *search, unsigned branch)
{
    const BasicBlock *blocks = search->flow->blocks.items;
    bool *seen = NEW_ARRAY(search->flow->arena, bool, search->flow->blocks.count);
    search->traced[branch] = search->changed = true;
    search->pending[0] = branch;
    for (unsigned waiting = 1; waiting > 0;) {
        const BasicBlock *block = &blocks[search->pending[--waiting]];
        for (unsigned s = 0; s < block->successor_count; s++) {
            unsigned next = block->successors[s];
            if (next == blocks[branch].post_dominator || seen[next])
                continue;
            seen[next] = search->parted[next] = true;
            search->pending[waiting++] = next;
        }
    }
}

static void visit(Search *search, unsigned number)
{
    const BasicBlock *block = &search->flow->blocks.items[number];
    for (unsigned i = block->first; i < block->end; i++) {
        Instruction *instruction = &search->flow->function->code.items[i];
        bool varies = reads_lane_dependent(search->varies, instruction);
        // A branch within another's paths meets again no later than that one.
        if (varies && is_branch(instruction) && !search->traced[number] && !search->parted[number])
            part_after(search, number);
        if (!varies && !search->parted[number] && suits_uniform_unit(instruction))
            continue;
        Operand *results[MAX_OPERANDS];
        for (unsigned r = registers_written(instruction, results); r-- > 0;) {
            search->changed |= !search->varies[results[r]->index];
            search->varies[results[r]->index] = true;
        }
    }
}

const bool *find_lane_dependent(Flow *flow)
{
    find_post_dominators(flow);
    unsigned blocks = flow->blocks.count;
    Search search = {flow,
                     NEW_ARRAY(flow->arena, bool, flow->function->registers.count),
                     NEW_ARRAY(flow->arena, bool, blocks),
                     NEW_ARRAY(flow->arena, bool, blocks),
                     NEW_ARRAY(flow->arena, unsigned, blocks + 1),
                     true};
    for (unsigned b = 0; b < blocks; b++)
        search.parted[b] = !flow->function->is_kernel;
    while (search.changed) {
        search.changed = false;
        for (unsigned b = 0; b < blocks; b++)
            visit(&search, b);
    }
    return search.varies;
}

// Guards come from the ordinary predicates, so comparisons stay where they are.
void use_uniform_unit(Unit *unit)
{
    if (!unit->target->has_uniform_unit)
        return;
    Flow *flow = flow_create(&unit->function);
    const bool *varies = find_lane_dependent(flow);
    EACH (instruction, unit->function.code)
        if (instruction->result_count && instruction->results[0].kind == OPERAND_REGISTER &&
            !varies[instruction->results[0].index])
            instruction->placement = placement_on(SIMTLAB_UNIT_UNIFORM);
    flow_destroy(flow);
}
