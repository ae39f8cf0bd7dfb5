// Finds what is the same for a whole warp: integer work on constants and the block's index alone,
// in code where the warp's lanes have not parted. The uniform unit gets that work, and the other
// branches get the instructions that bring their lanes together again.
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

static bool reads_varying(const Search *search, Instruction *instruction)
{
    Operand *sources[MAX_OPERANDS];
    for (unsigned i = registers_read(instruction, sources); i-- > 0;)
        if (search->varies[sources[i]->index])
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
        bool varies = reads_varying(search, instruction);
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

static Search find_varying(Flow *flow)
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
    return search;
}

const bool *find_lane_dependent(Flow *flow)
{
    return find_varying(flow).varies;
}

// Guards come from the ordinary predicates, so comparisons stay where they are.
static void use_uniform_unit(const Search *search)
{
    EACH (instruction, search->flow->function->code)
        if (instruction->result_count && instruction->results[0].kind == OPERAND_REGISTER &&
            !search->varies[instruction->results[0].index])
            instruction->placement = SIMTLAB_UNIT_UNIFORM + 1;
}

static void append_barrier(Unit *unit, Code *code, const Instruction *origin, const char *name)
{
    append(
        unit, code, origin,
        (Instruction){.op = OP_CONVERGE, .spelling = name, .placement = SIMTLAB_UNIT_CONTROL + 1});
}

// These take their issue slots. The divergence model is what makes lanes wait.
static void add_convergence_barriers(Unit *unit, const Search *search)
{
    const Flow *flow = search->flow;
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
            if (is_branch(instruction) && reads_varying(search, instruction) && join != NO_BLOCK &&
                join > b + 1 && !is_join[join]) {
                append_barrier(unit, &code, instruction, "converge.join");
                is_join[join] = true;
            }
            PUSH(unit->arena, code, *instruction);
        }
    }
    unit->function.code = code;
}

void find_uniform_values(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    Search search = find_varying(flow);
    if (unit->target->has_uniform_unit)
        use_uniform_unit(&search);
    if (unit->target->has_convergence_barriers)
        add_convergence_barriers(unit, &search);
    flow_destroy(flow);
}
