// Unrolls short counted loops of one basic block, if their lanes are likely to make the same trips.
// The copies run while at least that many trips are left, and the loop itself then does the rest.
#include "compile/flow.h"
#include "compile/passes.h"

enum { COPIES = 4, LONGEST_STEP = 1 << 24 };

// What the loop does to one register.
typedef struct {
    unsigned writes;
    Instruction *last_writer;
    bool keeps_name; // some write leaves lanes as they were
    bool escapes;    // its value is used after the trip that wrote it
    unsigned name;   // in the copy being made, plus one
    uint64_t owed;   // to a counter, by the additions that copies have put off
} Role;

typedef struct {
    Unit *unit;
    Instruction *first, *jump; // the body is between them
    Role *roles;
    const bool *varies; // by register
    Operand counter, bound;
    const Instruction *test;
    int64_t step;
    bool is_ordered; // it goes on while the counter is short of the bound, not merely unequal
    Code *code;
} Loop;

// The addition that is all that the loop does to a register, or NULL.
static const Instruction *increment_of(const Loop *loop, const Operand *operand)
{
    if (operand->kind != OPERAND_REGISTER || loop->roles[operand->index].writes != 1)
        return NULL;
    const Instruction *add = loop->roles[operand->index].last_writer;
    bool counts = add->op == OP_ADD && TYPE_BITS[add->type] >= 32 && !is_guarded(add) &&
                  add->sources[0].kind == OPERAND_REGISTER &&
                  add->sources[0].index == operand->index &&
                  add->sources[1].kind == OPERAND_IMMEDIATE;
    return counts ? add : NULL;
}

static uint64_t step_of(const Instruction *add)
{
    return (uint64_t)sign_extend(add->sources[1].value, TYPE_BITS[add->type]);
}

static bool find_roles(Loop *loop)
{
    uint64_t length = 0;
    for (Instruction *each = loop->first; each < loop->jump; each++) {
        if (class_of(each) > CLASS_STORE || class_of(each) == CLASS_SPECIAL || is_strong(each) ||
            each->outgoing)
            return false;
        length += expanded_length(each);
        Operand *results[MAX_OPERANDS];
        for (unsigned i = registers_written(each, results); i-- > 0;) {
            Role *role = &loop->roles[results[i]->index];
            role->writes++;
            role->last_writer = each;
            role->keeps_name |= is_guarded(each);
        }
    }
    return length <= loop->unit->target->longest_unrolled;
}

static void forget_roles(const Loop *loop)
{
    Operand *results[MAX_OPERANDS];
    for (Instruction *each = loop->first; each < loop->jump; each++)
        for (unsigned i = registers_written(each, results); i-- > 0;)
            loop->roles[results[i]->index] = (Role){0};
}

static bool find_count(Loop *loop)
{
    const Role *condition = &loop->roles[loop->jump->guard.index];
    const Instruction *test = loop->test = condition->last_writer;
    if (condition->writes != 1 || test->op != OP_SETP || test->source_count != 2 ||
        is_guarded(test) || test->results[0].index != loop->jump->guard.index ||
        test->results[0].kind != OPERAND_PREDICATE)
        return false;
    unsigned side = !increment_of(loop, &test->sources[0]);
    loop->counter = test->sources[side];
    loop->bound = test->sources[!side];
    const Instruction *add = increment_of(loop, &loop->counter);
    if (!add || TYPE_BITS[add->type] != TYPE_BITS[test->type] ||
        loop->varies[loop->jump->guard.index] ||
        (is_register(&loop->bound) && loop->roles[loop->bound.index].writes))
        return false;
    loop->step = (int64_t)step_of(add);
    if (loop->step == 0 || loop->step > LONGEST_STEP || loop->step < -LONGEST_STEP)
        return false;

    Mode mode = test->mode;
    bool negated = loop->jump->guard.negated;
    loop->is_ordered = mode > MODE_NE;
    bool holds_below = mode == MODE_LT || mode == MODE_LE || mode == MODE_LO || mode == MODE_LS;
    bool goes_on_below = (holds_below != side) != negated;
    return loop->is_ordered ? goes_on_below == (loop->step > 0) : (mode == MODE_NE) != negated;
}

static Instruction *emit(const Loop *loop, Instruction instruction)
{
    return append(loop->unit, loop->code, loop->jump, instruction);
}

static Operand compare(const Loop *loop, Type type, Mode mode, Operand left, Operand right,
                       Operand also)
{
    Instruction test = MAKE(OP_SETP, type, new_predicate(loop->unit), left, right, also);
    test.mode = (uint8_t)mode;
    test.combine = is_register(&also) ? MODE_AND : MODE_NONE;
    test.source_count = is_register(&also) ? 3 : 2;
    return emit(loop, test)->results[0];
}

// Whether all copies but the last would jump back. `going` is the loop's own test, if it has run.
static Operand has_enough_trips(const Loop *loop, Operand going)
{
    bool wide = loop->counter.wide;
    bool rises = loop->step > 0;
    Type whole = wide ? TYPE_U64 : TYPE_U32;
    bool tests_after_adding = increment_of(loop, &loop->counter) < loop->test;
    // A test of the old value does not say that the new one is short of the bound.
    if (loop->is_ordered)
        going = compare(loop, loop->test->type, rises ? MODE_LT : MODE_GT, loop->counter,
                        loop->bound, going);
    Operand distance = loop->counter;
    if (rises || loop->bound.kind != OPERAND_IMMEDIATE || loop->bound.value != 0) {
        distance = new_like(loop->unit, distance);
        emit(loop, MAKE(OP_SUB, whole, distance, rises ? loop->bound : loop->counter,
                        rises ? loop->counter : loop->bound));
    }
    uint64_t stride = (uint64_t)(rises ? loop->step : -loop->step);
    return compare(loop, whole, MODE_GT, distance,
                   immediate((COPIES - 2 + tests_after_adding) * stride, wide), going);
}

static Instruction add_to(Operand result, Operand source, uint64_t amount)
{
    return MAKE(OP_ADD, source.wide ? TYPE_U64 : TYPE_U32, result, source,
                immediate(amount & low_bits(source.wide ? 64 : 32), source.wide));
}

static void rename_source(const Loop *loop, Instruction *copy, Operand *source)
{
    const Role *role = &loop->roles[source->index];
    if (role->name) {
        source->index = role->name - 1;
    } else if (role->owed && accesses_memory(copy) && source == &copy->sources[0]) {
        copy->offset = (int64_t)((uint64_t)copy->offset + role->owed);
    } else if (role->owed) {
        Operand whole = virtual_register(&loop->unit->function, source->index);
        Operand current = new_like(loop->unit, whole);
        append(loop->unit, loop->code, copy, add_to(current, whole, role->owed));
        source->index = current.index;
    }
}

// Each value gets a register of its own, so that the copies can overlap.
static void copy_instruction(const Loop *loop, const Instruction *original, bool is_last)
{
    Instruction copy = *original;
    copy_lists(loop->unit->arena, &copy);
    if (increment_of(loop, &original->results[0]) == original) {
        Role *role = &loop->roles[original->results[0].index];
        role->owed += step_of(original);
        copy.sources[1].value = role->owed & low_bits(TYPE_BITS[copy.type]);
        if (is_last)
            role->owed = 0;
        else
            erase(&copy);
        PUSH(loop->unit->arena, *loop->code, copy);
        return;
    }
    Operand *operands[MAX_OPERANDS];
    for (unsigned i = registers_read(&copy, operands); i-- > 0;)
        rename_source(loop, &copy, operands[i]);
    for (unsigned i = registers_written(&copy, operands); i-- > 0;) {
        Role *role = &loop->roles[operands[i]->index];
        role->name = 0;
        if (role->keeps_name || (is_last && role->last_writer == original && role->escapes))
            continue;
        operands[i]->index = new_like(loop->unit, *operands[i]).index;
        role->name = operands[i]->index + 1;
    }
    PUSH(loop->unit->arena, *loop->code, copy);
}

static void unroll(const Loop *loop)
{
    unsigned copies = new_label(loop->unit);
    unsigned rest = new_label(loop->unit);
    unsigned done = new_label(loop->unit);
    emit(loop, make_jump(complement(has_enough_trips(loop, (Operand){0})), rest));
    emit(loop, make_label(copies));
    for (unsigned copy = 1; copy <= COPIES; copy++) {
        for (const Instruction *each = loop->first; each < loop->jump; each++)
            copy_instruction(loop, each, copy == COPIES);
        emit(loop, (Instruction){.op = OP_NOP, .ptx_count = loop->jump->ptx_count});
    }
    Instruction again = *loop->jump;
    rename_source(loop, &again, &again.guard);
    emit(loop, make_jump(has_enough_trips(loop, again.guard), copies));
    emit(loop, make_jump(complement(again.guard), done));
    emit(loop, make_label(rest));

    for (const Instruction *each = loop->first; each <= loop->jump; each++)
        PUSH(loop->unit->arena, *loop->code, *each);
    loop->code->items[loop->code->count - 1].target = rest;
    emit(loop, make_label(done));
}

static bool unroll_if_counted(Loop *loop, const Flow *flow, const BasicBlock *block, LiveSet *live)
{
    if (loop->jump->op != OP_BRA || !is_guarded(loop->jump) || loop->jump->guarded_ptx_count ||
        &flow->blocks.items[flow->block_of_label[loop->jump->target]] != block)
        return false;
    bool counted = find_roles(loop) && find_count(loop);
    if (counted) {
        live_after_block(flow, block, live);
        EACH (index, *live)
            loop->roles[*index].escapes = true;
        unroll(loop);
        EACH (index, *live)
            loop->roles[*index].escapes = false;
    }
    forget_roles(loop);
    return counted;
}

void unroll_loops(Unit *unit)
{
    Function *function = &unit->function;
    if (function->never_unrolled)
        return;
    Flow *flow = flow_create(function);
    find_liveness(flow);
    LiveSet live = live_set_create(flow);
    Role *roles = NEW_ARRAY(flow->arena, Role, function->registers.count);
    const bool *varies = find_lane_dependent(flow);
    Code code = new_code(unit);
    EACH (block, flow->blocks) {
        Loop loop = {unit,
                     &function->code.items[block->first],
                     &function->code.items[block->end - 1],
                     roles,
                     varies,
                     .code = &code};
        bool allowed = true;
        for (; loop.first <= loop.jump && loop.first->op == OP_LABEL; loop.first++) {
            allowed &= !loop.first->never_unrolled;
            PUSH(unit->arena, code, *loop.first);
        }
        if (!allowed || !unroll_if_counted(&loop, flow, block, &live))
            for (const Instruction *each = loop.first; each <= loop.jump; each++)
                PUSH(unit->arena, code, *each);
    }
    function->code = code;
    flow_destroy(flow);
    remove_unused_labels(unit);
}
