// Puts the instructions that were seen in order, and works out their targets and guards.
#include <stdlib.h>
#include <string.h>

#include "front/trace/sites.h"

// A trace gives lines of the source, but does not name its files.
static const char *const SOURCE = "(source)";

typedef struct {
    Arena *arena;
    TracedSites at; // by PC. NULL stands for code that no warp reached
    bool *guarded, *labelled;
} Layout;

static int compare_sites(const void *a, const void *b)
{
    uint64_t first = (*(TracedSite *const *)a)->key;
    uint64_t second = (*(TracedSite *const *)b)->key;
    return (first > second) - (first < second);
}

static TracedSites sorted(Arena *arena, TracedSites sites)
{
    TracedSites copy = {0};
    EACH (site, sites)
        PUSH(arena, copy, *site);
    if (copy.count)
        qsort(copy.items, copy.count, sizeof(TracedSite *), compare_sites);
    return copy;
}

// A jump over code that never ran must still be a jump, so one instruction stands for that code.
static void number_sites(Layout *layout, TracedSites sites)
{
    for (unsigned i = 0; i < sites.count; i++) {
        TracedSite *site = sites.items[i];
        site->pc = layout->at.count;
        PUSH(layout->arena, layout->at, site);
        if (is_jump(site) && (i + 1 == sites.count || !is_next_to(site, sites.items[i + 1])))
            PUSH(layout->arena, layout->at, NULL);
    }
}

static void mark_guarded(const Layout *layout, uint32_t from, uint32_t until)
{
    for (uint32_t pc = from; pc < until; pc++)
        layout->guarded[pc] = true;
}

// A direct jump has one target. Later landings are of lanes that skipped the instructions there.
static JumpTable *find_targets(Arena *arena, const Layout *layout, const TracedSite *jump)
{
    JumpTable *targets = NEW(arena, JumpTable);
    TracedSites landings = sorted(layout->arena, jump->landings);
    EACH (landing, landings)
        if (!targets->count || jump->instruction.op != OP_BRA)
            PUSH(arena, *targets, (*landing)->pc);
    TracedSites followers = sorted(layout->arena, jump->followers);
    EACH (each, followers) {
        const TracedSite *next = *each;
        uint32_t target = traced_target(*targets, jump->pc, next->pc);
        const TracedSite *there = target == jump->pc + 1 ? jump : layout->at.items[target];
        bool is_known = target == jump->pc + 1;
        EACH (known, *targets)
            is_known |= *known == target;
        if (!is_known || layer_of(there) != layer_of(next))
            PUSH(arena, *targets, target = next->pc);
        mark_guarded(layout, target, next->pc);
        layout->guarded[jump->pc] |= target == jump->pc + 1;
    }
    if (!targets->count)
        PUSH(arena, *targets, jump->pc + 1); // it was never taken
    EACH (target, *targets)
        layout->labelled[*target] = true;
    return targets;
}

static Instruction instruction_for(Arena *arena, const Layout *layout, const TracedSite *site)
{
    Instruction instruction = site->instruction;
    layout->guarded[site->pc] |= site->was_skipped;
    if (site->sass.source_line) {
        Location *location = NEW(arena, Location);
        *location = (Location){.file = &SOURCE, .line = (unsigned)site->sass.source_line};
        instruction.location = location;
    }
    if (!is_jump(site)) {
        EACH (next, site->followers)
            mark_guarded(layout, site->pc + (instruction.op != OP_EXIT), (*next)->pc);
        return instruction;
    }
    instruction.table = find_targets(arena, layout, site);
    instruction.target = instruction.table->items[0];
    if (instruction.op == OP_BRA && (instruction.table->count > 1 || instruction.source_count))
        instruction.op = OP_BRX;
    return instruction;
}

Function *lay_out_code(Arena *arena, TracedCode *code, const char *name)
{
    Layout layout = {.arena = arena_create()};
    number_sites(&layout, sorted(layout.arena, code->sites));
    unsigned length = layout.at.count;
    layout.guarded = NEW_ARRAY(layout.arena, bool, length);
    layout.labelled = NEW_ARRAY(layout.arena, bool, length);
    EACH (first, code->start.followers)
        mark_guarded(&layout, 0, (*first)->pc);

    Instruction *all = NEW_ARRAY(layout.arena, Instruction, length);
    for (uint32_t pc = 0; pc < length; pc++)
        all[pc] = layout.at.items[pc] ? instruction_for(arena, &layout, layout.at.items[pc])
                                      : (Instruction){.op = OP_NOP,
                                                      .spelling = "(untraced)",
                                                      .ptx_file = all[pc - 1].ptx_file,
                                                      .ptx_line = all[pc - 1].ptx_line,
                                                      .location = all[pc - 1].location};

    Function *function = NEW(arena, Function);
    *function = (Function){.is_kernel = true, .has_body = true, .label_count = length};
    function->symbol = NEW(arena, Symbol);
    *function->symbol = (Symbol){.name = name, .function = function};
    function->code = (Code){NEW_ARRAY(arena, Instruction, 2 * (size_t)length), 0, 2 * length};
    for (uint32_t pc = 0; pc < length; pc++) {
        if (layout.labelled[pc])
            PUSH(arena, function->code, (Instruction){.op = OP_LABEL, .target = pc});
        // Predicates are not traced, so every guard is one that nothing writes.
        all[pc].guard.kind = layout.guarded[pc] ? OPERAND_PREDICATE : OPERAND_NONE;
        PUSH(arena, function->code, all[pc]);
    }
    code->changed = false;
    arena_destroy(layout.arena);
    return function;
}
