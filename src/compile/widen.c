// Joins accesses to neighbouring words of shared memory, where it can prove their alignment.
#include "compile/flow.h"
#include "compile/passes.h"

enum { WIDEST = 16, FURTHEST = 256 };

// A bit for each remainder that a value may leave when divided by WIDEST.
typedef uint16_t Remainders;
enum { ANY_REMAINDER = UINT16_MAX };

static Remainders remainders_of(const Remainders *known, const Operand *operand)
{
    if (operand->kind == OPERAND_IMMEDIATE)
        return (Remainders)(1U << operand->value % WIDEST);
    return operand->kind == OPERAND_REGISTER && operand->half != HIGH_HALF ? known[operand->index]
                                                                           : ANY_REMAINDER;
}

static Remainders operate(Opcode op, Remainders left, Remainders right)
{
    unsigned results = 0;
    EACH_BIT (a, left)
        EACH_BIT (b, right)
            results |= 1U << (op == OP_ADD   ? a + b
                              : op == OP_SUB ? a - b
                              : op == OP_AND ? a & b
                              : op == OP_OR  ? a | b
                              : op == OP_XOR ? a ^ b
                                             : a * b) %
                                 WIDEST;
    return (Remainders)results;
}

static Remainders look_up(uint64_t table, Remainders first, Remainders second, Remainders third)
{
    unsigned results = 0;
    EACH_BIT (a, first)
        EACH_BIT (b, second)
            EACH_BIT (c, third) {
                uint64_t bits = 0;
                EACH_BIT (row, table & UINT8_MAX)
                    bits |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
                results |= 1U << bits % WIDEST;
            }
    return (Remainders)results;
}

static Remainders result_remainders(const Remainders *known, const Instruction *instruction)
{
    const Operand *sources = instruction->sources;
    Remainders a = remainders_of(known, &sources[0]);
    Remainders b = remainders_of(known, &sources[1]);
    Remainders c = remainders_of(known, &sources[2]);
    switch (instruction->outgoing ? OP_NOP : instruction->op) {
    case OP_MOV:
        return a;
    case OP_CVT:
        return is_float(instruction->type) || is_float(instruction->source_type) ||
                       instruction->flags
                   ? ANY_REMAINDER
                   : a;
    case OP_LOP3:
        return sources[3].kind == OPERAND_IMMEDIATE ? look_up(sources[3].value, a, b, c)
                                                    : ANY_REMAINDER;
    case OP_SELP:
        return a | b;
    case OP_ADD:
    case OP_SUB:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_MUL_LO:
    case OP_MUL_WIDE:
        return operate(instruction->op, a, b);
    case OP_ADD3:
        return operate(OP_ADD, operate(OP_ADD, a, b), c);
    case OP_MAD_LO:
    case OP_MAD_WIDE:
        return operate(OP_ADD, operate(OP_MUL_LO, a, b), c);
    case OP_SHL:
        if (sources[1].kind != OPERAND_IMMEDIATE)
            return ANY_REMAINDER;
        return operate(OP_MUL_LO, a,
                       (Remainders)(1U << (1U << smaller(sources[1].value, 4)) % WIDEST));
    default:
        return ANY_REMAINDER;
    }
}

static const Remainders *find_remainders(const Flow *flow)
{
    Remainders *known = NEW_ARRAY(flow->arena, Remainders, flow->function->registers.count);
    EACH (index, flow->blocks.items[0].live_in)
        known[*index] = ANY_REMAINDER;
    for (bool changed = true; changed;) {
        changed = false;
        EACH (instruction, flow->function->code) {
            Operand *results[MAX_OPERANDS];
            for (unsigned i = registers_written(instruction, results); i-- > 0;) {
                Remainders *own = &known[results[i]->index];
                Remainders more = *own == ANY_REMAINDER ? 0 : result_remainders(known, instruction);
                changed |= (more & ~*own) != 0;
                *own |= more;
            }
        }
    }
    return known;
}

typedef struct {
    const Usage *usage;
    const Remainders *known;
    Instruction *end; // of the function
} Widener;

static bool can_widen(const Widener *widener, const Instruction *access)
{
    bool loads = access->op == OP_LD;
    if ((!loads && access->op != OP_ST) || access->space != SPACE_SHARED || access->flags ||
        is_guarded(access) || (TYPE_BITS[access->type] != 32 && TYPE_BITS[access->type] != 64))
        return false;
    const Operand *data = loads ? &access->results[0] : &access->sources[1];
    return data->kind != OPERAND_NONE && data->wide == (TYPE_BITS[access->type] == 64) &&
           (!loads || widener->usage[data->index].only_writer);
}

static bool is_alike(const Instruction *a, const Instruction *b)
{
    const Operand *left = &a->sources[0];
    const Operand *right = &b->sources[0];
    return a->op == b->op && TYPE_BITS[a->type] == TYPE_BITS[b->type] &&
           left->kind == right->kind && left->half == right->half &&
           (is_register(left) ? left->index == right->index : left->value == right->value);
}

// Loads move up to the first of them, and stores down to the last.
static bool keeps_apart(const Instruction *between, const Instruction *first)
{
    if (class_of(between) > CLASS_STORE || is_strong(between) ||
        writes_register(between, &first->sources[0]))
        return true;
    bool may_be_shared = between->space == SPACE_SHARED || between->space == SPACE_GENERIC;
    return accesses_memory(between) && may_be_shared &&
           (first->op == OP_ST || class_of(between) == CLASS_STORE);
}

// Fills `group` with the accesses that make up `bytes` from `start`. Returns the last, or NULL.
static Instruction *find_group(const Widener *widener, Instruction *first, int64_t start,
                               unsigned bytes, Instruction **group)
{
    unsigned each = TYPE_BITS[first->type] / 8;
    unsigned missing = bytes / each;
    for (Instruction *next = first; next < widener->end && next < first + FURTHEST; next++) {
        uint64_t at = (uint64_t)next->offset - (uint64_t)start;
        bool is_peer = can_widen(widener, next) && is_alike(first, next);
        if (is_peer && at < bytes && at % each == 0 && !group[at / each]) {
            group[at / each] = next;
            if (--missing == 0)
                return next;
        }
        bool is_beside = is_peer && (group[at / each % MAX_RESULTS] == next ||
                                     at + each - 1 >= bytes + each - 1);
        if (is_beside ? writes_register(next, &first->sources[0]) : keeps_apart(next, first))
            return NULL;
    }
    return NULL;
}

static bool widen_to(const Widener *widener, Instruction *first, unsigned bytes)
{
    unsigned count = bytes / (TYPE_BITS[first->type] / 8);
    Remainders bases = remainders_of(widener->known, &first->sources[0]);
    if (count < 2 || !bases)
        return false;
    uint64_t inside = (simtlab_first(bases) + (uint64_t)first->offset) % bytes;
    EACH_BIT (base, bases)
        if ((base + (uint64_t)first->offset) % bytes != inside)
            return false;
    Instruction *group[MAX_RESULTS] = {0};
    int64_t start = (int64_t)((uint64_t)first->offset - inside);
    Instruction *last = find_group(widener, first, start, bytes, group);
    bool loads = first->op == OP_LD;
    for (unsigned i = 0; last && !loads && i < count; i++)
        if (!sources_last(group[i], last))
            return false;
    if (!last)
        return false;

    Instruction *kept = loads ? first : last;
    Instruction joined = *kept;
    for (unsigned i = 0; i < count; i++) {
        if (loads)
            joined.results[i] = group[i]->results[0];
        else
            joined.sources[1 + i] = group[i]->sources[1];
        erase(group[i]);
    }
    joined.result_count = (uint8_t)(loads ? count : 0);
    joined.source_count = (uint8_t)(loads ? 1 : 1 + count);
    joined.flags = ONLY(count == 4 ? FLAG_V4 : FLAG_V2);
    joined.offset = start;
    *kept = joined;
    return true;
}

static bool uses_shared_memory(const Function *function)
{
    EACH (instruction, function->code)
        if (instruction->space == SPACE_SHARED)
            return true;
    return false;
}

void widen_accesses(Unit *unit)
{
    Code *code = &unit->function.code;
    if (!uses_shared_memory(&unit->function))
        return;
    Flow *flow = flow_create(&unit->function);
    Widener widener = {.usage = find_usage(flow), .end = code->items + code->count};
    widener.known = find_remainders(flow);
    EACH (instruction, *code)
        if (can_widen(&widener, instruction) && !widen_to(&widener, instruction, WIDEST))
            widen_to(&widener, instruction, WIDEST / 2);
    flow_destroy(flow);
    sweep(unit);
}
