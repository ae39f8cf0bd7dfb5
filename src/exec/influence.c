// Which registers decide what a stretch of code does, if lanes never leave it. A spin loop may
// count its trips in a register, and still get nowhere. This is liveness, in which arithmetic
// counts only if its result does.
#include <stdlib.h>
#include <string.h>

#include "exec/gcn/gcn.h"
#include "exec/watch.h"

typedef struct {
    const Instruction *code;
    Span span;
    unsigned registers;
    RegisterSet *before; // each of its instructions
    RegisterSet anywhere;
} Influence;

static void add_those_before(const Influence *analysis, uint32_t pc, RegisterSet *set)
{
    if (pc >= analysis->span.first && pc < analysis->span.end)
        registers_unite(set, &analysis->before[pc - analysis->span.first]);
}

static RegisterSet find_before(const Influence *analysis, uint32_t pc)
{
    const Instruction *instruction = &analysis->code[pc];
    const SimtlabInstruction *timing = &instruction->timing;
    RegisterSet set = {0};
    add_those_before(analysis, pc + 1, &set);
    JumpTable targets = branch_targets(instruction);
    EACH (target, targets)
        add_those_before(analysis, *target, &set);
    if (changes_function(instruction))
        registers_unite(&set, &analysis->anywhere);

    // Any register may be the one that M0 picks.
    if (instruction->gcn && gcn_has(instruction->gcn, GCN_FROM_INDEXED | GCN_TO_INDEXED))
        for (unsigned i = 0; i < analysis->registers; i++)
            registers_add(&set, SIMTLAB_PREDICATES + i);

    // Whether it reaches beyond the registers. GCN's scalar ones are all taken to decide.
    bool matters = class_of(instruction) > CLASS_SPECIAL || gcn_scalars_written(instruction);
    for (unsigned i = 0; i < timing->write_count; i++) {
        matters |= registers_have(&set, timing->writes[i]);
        if (!is_guarded(instruction) && !instruction->gcn)
            registers_remove(&set, timing->writes[i]);
    }
    for (unsigned i = 0; matters && i < timing->read_count; i++)
        registers_add(&set, timing->reads[i]);
    return set;
}

static void analyse(Influence *analysis)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t pc = analysis->span.end; pc-- > analysis->span.first;) {
            RegisterSet *known = &analysis->before[pc - analysis->span.first];
            RegisterSet found = find_before(analysis, pc);
            grew |= memcmp(known, &found, sizeof found) != 0;
            *known = found;
            registers_unite(&analysis->anywhere, &found);
        }
    }
}

RegisterSet deciding_registers(const Warp *warp, Span span, RegisterSet *anywhere)
{
    Influence analysis = {warp->grid->code, span,
                          .registers = warp->grid->launch.program->registers};
    analysis.before = calloc(span.end - span.first + 1, sizeof(RegisterSet));
    if (!analysis.before)
        out_of_memory();
    analyse(&analysis);
    *anywhere = analysis.anywhere;

    RegisterSet deciding = {0};
    unsigned running = 0;
    const Steering *steering = &warp->steering;
    SimtlabPath path;
    for (unsigned i = 0; steering->hooks->describe(steering->self, steering->warp, i, &path); i++) {
        add_those_before(&analysis, path.pc, &deciding);
        running += path.state == SIMTLAB_PATH_RUNNING;
    }
    free(analysis.before);
    // Other groups on offer may be anywhere in their basic blocks.
    return running > 1 ? analysis.anywhere : deciding;
}
