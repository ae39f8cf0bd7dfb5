// Cuts each basic block into regions, from its start. A region runs as far as it legally can, and
// is then cut back to where the fewest values are live.
#include "simtlab/regions.h"

#include <string.h>

#include "base/bits.h"
#include "compile/analysis/graph.h"

typedef struct {
    const Program *program;
    SimtlabRegionLimits limits;
    const Node *node;
    const RegisterSet *live; // before each of the node's instructions, and after its last
} Cutter;

static const RegisterSet *live_at(const Cutter *cutter, uint32_t pc)
{
    return &cutter->live[pc - cutter->node->first];
}

// Its sources and then its results.
static unsigned operand(const SimtlabInstruction *timing, unsigned index)
{
    return index < timing->read_count ? timing->reads[index]
                                      : timing->writes[index - timing->read_count];
}

static unsigned operand_count(const SimtlabInstruction *timing)
{
    return timing->read_count + timing->write_count;
}

// A warp that waits for other warps must not hold room meanwhile.
static bool ends_region(const Instruction *instruction)
{
    OpClass class = class_of(instruction);
    return class == CLASS_BARRIER || class == CLASS_SLEEP || class == CLASS_SERVICE ||
           may_suspend(instruction);
}

// Where a region may end: at `latest`, or as early as `earliest`.
typedef struct {
    uint32_t earliest, latest;
} Cuts;

static Cuts legal_cuts(const Cutter *cutter, uint32_t first)
{
    const SimtlabRegionLimits *limits = &cutter->limits;
    RegisterSet named = {0};
    RegisterSet loaded = {0};
    unsigned total = 0;
    unsigned in_bank[SIMTLAB_MOST_REGION_BANKS] = {0};
    uint32_t after_loads = first + 1; // so that the next region does not wait for them either
    for (uint32_t pc = first; pc < cutter->node->end; pc++) {
        const Instruction *instruction = &cutter->program->code.items[pc];
        const SimtlabInstruction *timing = &instruction->timing;
        bool fits = true;
        for (unsigned i = 0; i < operand_count(timing); i++) {
            unsigned reg = operand(timing, i);
            fits &= !registers_have(&loaded, reg);
            if (reg < SIMTLAB_PREDICATES || registers_have(&named, reg))
                continue;
            registers_add(&named, reg);
            fits &= ++total <= limits->registers;
            fits &= ++in_bank[reg % limits->banks] <= limits->in_bank;
        }
        if (!fits && pc > first)
            return (Cuts){(uint32_t)smaller(larger(after_loads, first + limits->shortest), pc), pc};
        if (!fits || ends_region(instruction))
            return (Cuts){pc + 1, pc + 1};
        for (unsigned i = 0; timing->leaves_core && i < timing->write_count; i++) {
            registers_add(&loaded, timing->writes[i]);
            after_loads = pc + 1;
        }
    }
    return (Cuts){cutter->node->end, cutter->node->end};
}

static unsigned count_general(const RegisterSet *set)
{
    unsigned count = 0;
    for (unsigned word = 0; word < COUNT_OF(set->words); word++)
        count += count_bits(set->words[word]);
    return count - count_bits(set->words[0] & low_bits(SIMTLAB_PREDICATES));
}

static uint32_t best_cut(const Cutter *cutter, Cuts cuts)
{
    uint32_t best = cuts.latest;
    for (uint32_t pc = cuts.latest; pc-- > cuts.earliest;)
        if (count_general(live_at(cutter, pc)) < count_general(live_at(cutter, best)))
            best = pc;
    return best;
}

static const SimtlabRegion *describe_region(const Cutter *cutter, uint32_t first, uint32_t end)
{
    Arena *arena = cutter->program->arena;
    ARRAY(SimtlabRegionValue) values = {0};
    for (uint32_t pc = first; pc < end; pc++) {
        const SimtlabInstruction *timing = &cutter->program->code.items[pc].timing;
        for (unsigned i = 0; i < operand_count(timing); i++) {
            unsigned reg = operand(timing, i);
            if (reg < SIMTLAB_PREDICATES)
                continue;
            unsigned at = 0;
            while (at < values.count && values.items[at].reg != reg)
                at++;
            if (at == values.count)
                PUSH(arena, values,
                     (SimtlabRegionValue){(uint16_t)reg,
                                          registers_have(live_at(cutter, first), reg),
                                          .is_output = registers_have(live_at(cutter, end), reg)});
            values.items[at].last = pc;
        }
    }
    SimtlabRegion *region = NEW(arena, SimtlabRegion);
    *region = (SimtlabRegion){first, end - 1, values.items, values.count};
    return region;
}

static const void *find_regions(const Program *program, uint64_t setting)
{
    const SimtlabRegion **regions =
        NEW_ARRAY(program->arena, const SimtlabRegion *, program->code.count);
    Arena *scratch = arena_create();
    RegisterSet *live = NEW_ARRAY(scratch, RegisterSet, program->code.count + 1);
    Cutter cutter = {program, .live = live};
    memcpy(&cutter.limits, &setting, sizeof cutter.limits);
    const Graph *graph = graph_of(program);
    EACH (node, graph->nodes) {
        cutter.node = node;
        live[node->end - node->first] = node->live_out;
        for (uint32_t at = node->end - node->first; at-- > 0;) {
            live[at] = live[at + 1];
            live_before(&program->code.items[node->first + at], &live[at]);
        }
        for (uint32_t pc = node->first; pc < node->end;) {
            const SimtlabRegion *region =
                describe_region(&cutter, pc, best_cut(&cutter, legal_cuts(&cutter, pc)));
            while (pc <= region->last)
                regions[pc++] = region;
        }
    }
    arena_destroy(scratch);
    return (const void *)regions;
}

const SimtlabRegion *const *simtlab_regions(const SimtlabKernel *kernel, SimtlabRegionLimits limits)
{
    uint64_t setting;
    _Static_assert(sizeof limits == sizeof setting, "the limits are the analysis's setting");
    memcpy(&setting, &limits, sizeof setting);
    return (const SimtlabRegion *const *)analysis_of(kernel, find_regions, setting);
}
