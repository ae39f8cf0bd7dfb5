// Turns each transaction into a loop that its threads go round until they commit:
//
//              save the registers that it overwrites
//     retry:   restore them
//              tx.begin p;   @!p bra finish
//              its body
//     finish:  tx.commit q;  @!q bra retry
//
// On a reconvergence stack, the two jumps make Kilo TM's entries: T for the lanes in the present
// attempt, and R for those that have to make another. Every later pass sees ordinary control flow.
#include "compile/passes.h"
#include "compile/transaction_body.h"

typedef struct {
    Operand value, copy;
} Saved;

typedef struct {
    Unit *unit;
    Flow *flow;
    Body body;
    ARRAY(Saved) saved;
    Operands outputs;    // registers that it sets for later code
    unsigned *distances; // by instruction, to the nearest commit
    bool *in_loop;
    unsigned retry, finish, first_exit; // labels
    Operand exit;                       // which of its commits a thread came to
    Code code;
} Rewrite;

static void find_live_before(const Flow *flow, unsigned index, LiveSet *live)
{
    const BasicBlock *block = flow->blocks.items;
    while (block->end <= index)
        block++;
    live_after_block(flow, block, live);
    for (unsigned i = block->end; i-- > index;)
        step_backwards(&flow->function->code.items[i], live);
}

static LiveSet registers_changed(const Rewrite *rewrite)
{
    const Code *code = &rewrite->unit->function.code;
    LiveSet changed = live_set_create(rewrite->flow);
    Operand *results[MAX_OPERANDS];
    for (unsigned i = 0; i < code->count; i++)
        for (unsigned r = registers_written(&code->items[i], results);
             rewrite->body.inside[i] && r--;)
            set_add(&changed, results[r]->index);
    return changed;
}

static void find_registers(Rewrite *rewrite)
{
    Unit *unit = rewrite->unit;
    LiveSet changed = registers_changed(rewrite);
    LiveSet live = live_set_create(rewrite->flow);
    find_live_before(rewrite->flow, rewrite->body.begin, &live);
    EACH (index, live) {
        if (!set_has(&changed, *index))
            continue;
        set_remove(&changed, *index);
        Operand value = virtual_register(&unit->function, *index);
        PUSH(unit->arena, rewrite->saved, (Saved){value, new_like(unit, value)});
    }
    EACH (commit, rewrite->body.commits) {
        find_live_before(rewrite->flow, *commit, &live);
        EACH (index, live) {
            if (set_has(&changed, *index))
                PUSH(unit->arena, rewrite->outputs, virtual_register(&unit->function, *index));
            set_remove(&changed, *index);
        }
    }
}

static void find_ways_out(Rewrite *rewrite)
{
    const Flow *flow = rewrite->flow;
    const Code *code = &flow->function->code;
    Indices *next = NEW_ARRAY(flow->arena, Indices, code->count);
    rewrite->distances = NEW_ARRAY(flow->arena, unsigned, code->count);
    rewrite->in_loop = NEW_ARRAY(flow->arena, bool, code->count);
    for (unsigned i = 0; i < code->count; i++) {
        bool is_commit = code->items[i].op == OP_TX_COMMIT;
        rewrite->distances[i] = is_commit ? 0 : code->count;
        next[i] =
            rewrite->body.inside[i] && !is_commit ? instructions_after(flow, i) : (Indices){0};
        EACH (target, next[i])
            for (unsigned looped = *target; looped <= i; looped++)
                rewrite->in_loop[looped] = true;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned i = code->count; i-- > 0;)
            EACH (target, next[i])
                if (rewrite->distances[*target] + 1 < rewrite->distances[i]) {
                    rewrite->distances[i] = rewrite->distances[*target] + 1;
                    changed = true;
                }
    }
}

static void add(Rewrite *rewrite, const Instruction *origin, Instruction instruction)
{
    append(rewrite->unit, &rewrite->code, origin, instruction);
}

static Instruction move(Operand to, Operand from)
{
    return MAKE(OP_MOV, to.kind == OPERAND_PREDICATE ? TYPE_PRED : bits_of(to), to, from);
}

// Adds a begin or a commit, and a jump for the lanes that it turns away.
static void add_with_jump(Rewrite *rewrite, Instruction instruction, unsigned target)
{
    instruction.results[0] = new_predicate(rewrite->unit);
    instruction.result_count = 1;
    add(rewrite, &instruction, instruction);
    add(rewrite, &instruction, make_jump(complement(instruction.results[0]), target));
}

static void add_begin(Rewrite *rewrite, const Instruction *begin)
{
    // The jump past the body would otherwise keep these live from the function's start.
    EACH (output, rewrite->outputs)
        add(rewrite, begin, move(*output, immediate(0, output->wide)));
    EACH (saved, rewrite->saved)
        add(rewrite, begin, move(saved->copy, saved->value));
    add(rewrite, begin, make_label(rewrite->retry));
    EACH (saved, rewrite->saved)
        add(rewrite, begin, move(saved->value, saved->copy));
    add_with_jump(rewrite, *begin, rewrite->finish);
}

// All paths meet at the last commit, so that a warp's lanes commit together.
static void add_commit(Rewrite *rewrite, const Instruction *commit, unsigned number)
{
    unsigned last = rewrite->body.commits.count - 1;
    if (last > 0)
        add(rewrite, commit, move(rewrite->exit, immediate(number, false)));
    if (number < last) {
        add(rewrite, commit, make_jump((Operand){0}, rewrite->finish));
        add(rewrite, commit, make_label(rewrite->first_exit + number));
        return;
    }
    add(rewrite, commit, make_label(rewrite->finish));
    add_with_jump(rewrite, *commit, rewrite->retry);
    for (unsigned other = 0; other < last; other++) {
        Operand came = new_predicate(rewrite->unit);
        Instruction test = MAKE(OP_SETP, TYPE_U32, came, rewrite->exit, immediate(other, false));
        test.mode = MODE_EQ;
        add(rewrite, commit, test);
        add(rewrite, commit, make_jump(came, rewrite->first_exit + other));
    }
}

static unsigned distance_from(const Rewrite *rewrite, unsigned label)
{
    return rewrite->distances[position_of_label(rewrite->flow, label)];
}

// A thread that has seen values that never existed together may be in a loop with no end.
static void add_watched_jump(Rewrite *rewrite, Instruction branch, unsigned index)
{
    JumpTable targets = branch_targets(&branch);
    unsigned nearest = targets.items[0];
    EACH (target, targets)
        if (distance_from(rewrite, *target) < distance_from(rewrite, nearest))
            nearest = *target;
    bool leaves_by_jumping =
        !is_guarded(&branch) || distance_from(rewrite, nearest) < rewrite->distances[index + 1];
    // No guard can choose an entry of a table, so such threads have a jump of their own.
    bool skips_table = branch.op == OP_BRX && leaves_by_jumping;
    Operand guard = new_predicate(rewrite->unit);
    add(rewrite, &branch,
        MAKE(OP_TX_WATCH, TYPE_NONE, guard, skips_table ? immediate(0, false) : branch.guard,
             immediate(leaves_by_jumping, false)));
    if (skips_table)
        add(rewrite, &branch, make_jump(guard, nearest));
    else
        branch.guard = guard;
    add(rewrite, &branch, branch);
}

static void add_retry(Unit *unit, unsigned begin)
{
    Flow *flow = flow_create(&unit->function);
    find_liveness(flow);
    Rewrite rewrite = {unit, flow, find_body(flow, begin), .code = new_code(unit)};
    find_registers(&rewrite);
    find_ways_out(&rewrite);
    rewrite.retry = new_label(unit);
    rewrite.finish = new_label(unit);
    rewrite.first_exit = unit->function.label_count;
    unit->function.label_count += rewrite.body.commits.count - 1;
    rewrite.exit = new_word(unit);
    if (rewrite.body.commits.count > 1)
        PUSH(unit->arena, rewrite.outputs, rewrite.exit);

    for (unsigned i = 0, commits = 0; i < unit->function.code.count; i++) {
        const Instruction *instruction = &unit->function.code.items[i];
        bool is_inside = rewrite.body.inside[i];
        if (i == begin)
            add_begin(&rewrite, instruction);
        else if (is_inside && instruction->op == OP_TX_COMMIT)
            add_commit(&rewrite, instruction, commits++);
        else if (is_inside && rewrite.in_loop[i] && may_diverge(instruction))
            add_watched_jump(&rewrite, *instruction, i);
        else
            PUSH(unit->arena, rewrite.code, *instruction);
    }
    flow_destroy(flow);
    unit->function.code = rewrite.code;
}

// A begin has a result once it has been rewritten.
void add_retries(Unit *unit)
{
    const Code *code = &unit->function.code;
    for (unsigned i = 0; i < code->count; i++)
        if (code->items[i].op == OP_TX_BEGIN && !code->items[i].result_count)
            add_retry(unit, i);
}

// Hints about the L1 mean nothing to an access that goes past it.
static void log_access(Instruction *access)
{
    bool is_load = access->op == OP_LD || access->op == OP_LDU;
    if ((!is_load && access->op != OP_ST) || access->space == SPACE_PARAM)
        return;
    access->op = is_load ? OP_TX_LD : OP_TX_ST;
    access->flags = (access->flags & RANGE(FLAG_V2, FLAG_V4)) | ONLY(FLAG_RELAXED);
}

void log_accesses(Unit *unit)
{
    if (!has_transactions(&unit->function))
        return;
    Flow *flow = flow_create(&unit->function);
    const Code *code = &unit->function.code;
    for (unsigned begin = 0; begin < code->count; begin++) {
        if (code->items[begin].op != OP_TX_BEGIN)
            continue;
        Body body = find_body(flow, begin);
        for (unsigned i = 0; i < code->count; i++)
            if (body.inside[i])
                log_access(&code->items[i]);
    }
    flow_destroy(flow);
}
