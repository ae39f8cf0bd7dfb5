// Turns short branches into guards.
#include "compile/flow.h"
#include "compile/passes.h"

static Instruction *last_of(const Flow *flow, const BasicBlock *block)
{
    return &flow->function->code.items[block->end - 1];
}

static bool is_plain_jump(const Instruction *instruction)
{
    return instruction->op == OP_BRA && !is_guarded(instruction);
}

static bool is_conditional_jump(const Instruction *instruction)
{
    return instruction->op == OP_BRA && is_guarded(instruction);
}

static void count_only_if_guard_holds(Instruction *bearer, Instruction *skippable)
{
    bearer->guarded_ptx_count += skippable->ptx_count;
    skippable->ptx_count = 0;
}

// A jump over nothing but another jump, or an exit, becomes that one's guard.
void guard_lone_jumps(Unit *unit)
{
    Code *code = &unit->function.code;
    for (unsigned i = 0; i + 2 < code->count; i++) {
        Instruction *skip = &code->items[i];
        Instruction *lone = skip + 1;
        if (!is_conditional_jump(skip) || skip->guarded_ptx_count || is_guarded(lone) ||
            (lone->op != OP_BRA && lone->op != OP_EXIT) || skip[2].op != OP_LABEL ||
            skip[2].target != skip->target)
            continue;
        lone->guard = complement(skip->guard);
        count_only_if_guard_holds(lone, lone);
        erase(skip);
    }
    sweep(unit);
    remove_unused_labels(unit);
}

// One side of a branch: a basic block's instructions, but for its labels and any jump at its end.
typedef struct {
    Instruction *first, *end, *jump;
} Side;

static Side side_of(const Flow *flow, const BasicBlock *block)
{
    Side side = {&flow->function->code.items[block->first], last_of(flow, block) + 1, NULL};
    while (side.first < side.end && side.first->op == OP_LABEL)
        side.first++;
    if (side.first < side.end && is_plain_jump(side.end - 1))
        side.jump = --side.end;
    return side;
}

static bool can_be_guarded(const Unit *unit, Side side, const Operand *guard)
{
    uint64_t length = 0;
    for (const Instruction *each = side.first; each < side.end; each++) {
        if (class_of(each) > CLASS_ATOMIC || is_guarded(each) || each->op == OP_NOP ||
            writes_register(each, guard))
            return false;
        length += expanded_length(each);
    }
    return length > 0 && length <= unit->target->longest_predicated;
}

static void guard_side(Side side, Operand guard, LiveSet *earlier_values)
{
    for (Instruction *each = side.first; each < side.end; each++) {
        Operand *results[MAX_OPERANDS];
        each->guard = guard;
        each->is_predicated = true;
        each->writes_first = true;
        for (unsigned i = registers_written(each, results); i-- > 0;) {
            each->writes_first &= !set_has(earlier_values, results[i]->index);
            set_add(earlier_values, results[i]->index);
        }
        count_only_if_guard_holds(side.first, each);
    }
    if (side.jump) {
        count_only_if_guard_holds(side.first, side.jump);
        erase(side.jump);
    }
}

static bool only_leads_to(const BasicBlock *block, unsigned next)
{
    return block->successor_count == 1 && block->successors[0] == next;
}

// The block after the head is skipped by its jump, which leads to the one after that. There the
// paths meet, unless that is the other side.
static void convert(const Unit *unit, const Flow *flow, unsigned head, const unsigned *entrances,
                    LiveSet *live)
{
    const BasicBlock *blocks = &flow->blocks.items[head];
    Instruction *branch = last_of(flow, blocks);
    if (!is_conditional_jump(branch) || branch->guarded_ptx_count ||
        flow->block_of_label[branch->target] != head + 2 || entrances[head + 1] != 1)
        return;
    Side skipped = side_of(flow, &blocks[1]);
    Side other = side_of(flow, &blocks[2]);
    bool has_two_sides = only_leads_to(&blocks[1], head + 3) &&
                         only_leads_to(&blocks[2], head + 3) && entrances[head + 2] == 1 &&
                         can_be_guarded(unit, other, &branch->guard);
    if (!(has_two_sides || only_leads_to(&blocks[1], head + 2)) ||
        !can_be_guarded(unit, skipped, &branch->guard))
        return;
    live_after_block(flow, blocks, live);
    guard_side(skipped, complement(branch->guard), live);
    if (has_two_sides)
        guard_side(other, branch->guard, live);
    erase(branch);
}

void predicate_branches(Unit *unit)
{
    Flow *flow = flow_create(&unit->function);
    find_liveness(flow);
    LiveSet live = live_set_create(flow);
    unsigned *entrances = NEW_ARRAY(flow->arena, unsigned, flow->blocks.count);
    EACH (block, flow->blocks)
        for (unsigned s = 0; s < block->successor_count; s++)
            entrances[block->successors[s]]++;
    for (unsigned head = 0; head + 2 < flow->blocks.count; head++)
        convert(unit, flow, head, entrances, &live);
    flow_destroy(flow);
    remove_unused_labels(unit);
}
