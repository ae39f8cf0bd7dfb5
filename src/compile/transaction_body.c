#include "compile/transaction_body.h"

#include "compile/passes.h"

Indices instructions_after(const Flow *flow, unsigned index)
{
    const Code *code = &flow->function->code;
    const Instruction *instruction = &code->items[index];
    Indices next = {0};
    JumpTable targets = branch_targets(instruction);
    EACH (label, targets)
        PUSH(flow->arena, next, position_of_label(flow, *label));
    bool leaves = class_of(instruction) == CLASS_CONTROL && instruction->op != OP_LABEL &&
                  instruction->op != OP_CALL && !is_guarded(instruction);
    if (!leaves && index + 1 < code->count)
        PUSH(flow->arena, next, index + 1);
    return next;
}

// Marks what can be reached from an instruction without passing one with the opcode `last`.
static bool *reach_until(const Flow *flow, unsigned start, Opcode last)
{
    const Code *code = &flow->function->code;
    bool *reached = NEW_ARRAY(flow->arena, bool, code->count + 1);
    Indices pending = {0};
    PUSH(flow->arena, pending, start);
    while (pending.count) {
        unsigned index = pending.items[--pending.count];
        if (index == code->count || reached[index])
            continue;
        reached[index] = true;
        Indices next =
            code->items[index].op == last ? (Indices){0} : instructions_after(flow, index);
        EACH (each, next)
            PUSH(flow->arena, pending, *each);
    }
    return reached;
}

Body find_body(const Flow *flow, unsigned begin)
{
    const Code *code = &flow->function->code;
    Body body = {.begin = begin, .inside = reach_until(flow, begin + 1, OP_TX_COMMIT)};
    for (unsigned i = 0; i < code->count; i++)
        if (body.inside[i] && code->items[i].op == OP_TX_COMMIT)
            PUSH(flow->arena, body.commits, i);
    return body;
}

bool has_transactions(const Function *function)
{
    EACH (instruction, function->code)
        if (class_of(instruction) == CLASS_TRANSACTION)
            return true;
    return false;
}

// What an abort could not take back, or what would wait for threads that have aborted.
static const char *why_forbidden(const Instruction *instruction, bool is_last)
{
    Opcode op = instruction->op;
    OpClass class = class_of(instruction);
    if (op == OP_TX_BEGIN)
        return "another's begin";
    if (op == OP_CALL)
        return "a call that was not inlined";
    if (op == OP_TX_COMMIT || (is_branch(instruction) && !is_guarded(instruction)))
        return NULL;
    if (is_last || (class == CLASS_CONTROL && op != OP_LABEL && !is_branch(instruction)))
        return "a way out with no commit";
    if (class == CLASS_STORE && instruction->space == SPACE_SHARED)
        return "a store to shared memory";
    bool is_allowed = (class <= CLASS_STORE && !moves_stack(instruction)) ||
                      class == CLASS_CONTROL || class == CLASS_SLEEP;
    return is_allowed ? NULL : instruction->spelling ? instruction->spelling : OPCODES[op].name;
}

static bool refuse_at(const Instruction *instruction, const char *problem, const char *detail,
                      Error *error)
{
    char location[LONGEST_LOCATION];
    format_location(instruction, location, sizeof location);
    return REFUSE(error, "%s: %s%s", location, problem, detail);
}

static bool check_body(const Flow *flow, const Body *body, Error *error)
{
    const Code *code = &flow->function->code;
    for (unsigned i = 0; i < code->count; i++) {
        const char *what =
            body->inside[i] ? why_forbidden(&code->items[i], i + 1 == code->count) : NULL;
        if (what)
            return refuse_at(&code->items[i], "a transaction cannot hold ", what, error);
    }
    if (!body->commits.count)
        return refuse_at(&code->items[body->begin], "this transaction has no commit", "", error);
    return true;
}

static bool check_commits_follow_begins(const Flow *flow, unsigned start, Error *error)
{
    const Code *code = &flow->function->code;
    const bool *outside = reach_until(flow, start, OP_TX_BEGIN);
    for (unsigned i = 0; i < code->count; i++)
        if (outside[i] && code->items[i].op == OP_TX_COMMIT)
            return refuse_at(&code->items[i], "this commit can be reached with no begin",
                             " in the same function", error);
    return true;
}

bool check_transactions(const Function *function, Error *error)
{
    if (!has_transactions(function))
        return true;
    Function copy = *function;
    Flow *flow = flow_create(&copy);
    bool fine = check_commits_follow_begins(flow, 0, error);
    for (unsigned i = 0; fine && i < copy.code.count; i++) {
        if (copy.code.items[i].op == OP_TX_COMMIT)
            fine = check_commits_follow_begins(flow, i + 1, error);
        if (copy.code.items[i].op != OP_TX_BEGIN)
            continue;
        Body body = find_body(flow, i);
        fine = check_body(flow, &body, error);
    }
    flow_destroy(flow);
    return fine;
}
