// Splits a program into strands, so that a warp seldom has to stop in the middle of one.
#include "compile/analysis/strands.h"

#include <string.h>

static bool names_any(const SimtlabInstruction *instruction, const RegisterSet *set)
{
    bool found = false;
    for (unsigned i = 0; i < instruction->read_count; i++)
        found |= registers_have(set, instruction->reads[i]);
    for (unsigned i = 0; i < instruction->write_count; i++)
        found |= registers_have(set, instruction->writes[i]);
    return found;
}

// Turns the slow results that may be on their way into a node into those that may be after it.
static void pass_loads(const Program *program, const Node *node, SimtlabPlacement *marks,
                       RegisterSet *pending)
{
    for (uint32_t pc = node->first; pc < node->end; pc++) {
        const Instruction *instruction = &program->code.items[pc];
        const SimtlabInstruction *timing = &instruction->timing;
        bool crosses_call = pc == node->first && (node->is_entry || instruction[-1].op == OP_CALL);
        marks[pc].awaits_loads |= crosses_call || names_any(timing, pending);
        if (marks[pc].awaits_loads)
            *pending = (RegisterSet){0};
        for (unsigned i = 0; timing->leaves_core && i < timing->write_count; i++)
            registers_add(pending, timing->writes[i]);
    }
}

// Marks and sets only grow, so this ends.
static void mark_waits(Arena *scratch, const Program *program, SimtlabPlacement *marks)
{
    const Graph *graph = graph_of(program);
    RegisterSet *arriving = NEW_ARRAY(scratch, RegisterSet, graph->nodes.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned n = 0; n < graph->nodes.count; n++) {
            RegisterSet pending = arriving[n];
            pass_loads(program, &graph->nodes.items[n], marks, &pending);
            EACH (next, graph->nodes.items[n].successors) {
                RegisterSet before = arriving[*next];
                registers_unite(&arriving[*next], &pending);
                changed |= memcmp(&before, &arriving[*next], sizeof before) != 0;
            }
        }
    }
}

static bool ends_strand(const Instruction *instruction)
{
    OpClass class = class_of(instruction);
    return instruction->timing.fence || class == CLASS_BARRIER || class == CLASS_SLEEP ||
           may_suspend(instruction) || class == CLASS_ASYNC_WAIT ||
           instruction->op == OP_WGMMA_WAIT ||
           (is_branch(instruction) && instruction->target <= instruction->timing.pc);
}

static bool is_reached_only_from(const Graph *graph, const Node *node, uint32_t strand)
{
    EACH (earlier, node->predecessors) {
        uint32_t jump = graph->nodes.items[*earlier].end - 1;
        if (jump < strand || jump >= node->first)
            return false;
    }
    return node->predecessors.count > 0;
}

static void mark_starts(const Program *program, SimtlabPlacement *marks)
{
    const Graph *graph = graph_of(program);
    uint32_t strand = 0;
    EACH (node, graph->nodes)
        for (uint32_t pc = node->first; pc < node->end; pc++) {
            const Instruction *instruction = &program->code.items[pc];
            marks[pc].starts = marks[pc].awaits_loads || instruction->timing.fence ||
                               ends_strand(instruction - 1) ||
                               (pc == node->first && !is_reached_only_from(graph, node, strand));
            strand = marks[pc].starts ? pc : strand;
        }
}

static SimtlabPlace *in_main_file(Arena *arena, unsigned count)
{
    SimtlabPlace *places = NEW_ARRAY(arena, SimtlabPlace, count);
    for (unsigned i = 0; i < count; i++)
        places[i].main = true;
    return places;
}

SimtlabPlacement *find_strands(Arena *scratch, const Program *program)
{
    SimtlabPlacement *marks = NEW_ARRAY(program->arena, SimtlabPlacement, program->code.count);
    mark_waits(scratch, program, marks);
    mark_starts(program, marks);
    EACH (instruction, program->code) {
        const SimtlabInstruction *timing = &instruction->timing;
        SimtlabPlacement *mark = &marks[timing->pc];
        mark->ends = timing->pc + 1 == program->code.count || mark[1].starts;
        mark->jumps_out = is_branch(instruction) || instruction->op == OP_EXIT;
        JumpTable targets = branch_targets(instruction);
        EACH (target, targets)
            mark->jumps_out &= marks[*target].starts;
        mark->keeps_old = keeps_old_values(instruction);
        mark->reads = in_main_file(program->arena, timing->read_count);
        mark->writes = in_main_file(program->arena, timing->write_count);
    }
    return marks;
}
