// Follows undefined values through GCN's scalar registers. It goes bit by bit, since a mask has
// one for each lane.
#include <string.h>

#include "exec/gcn/wavefront.h"
#include "observe/check/state.h"

enum { SCC = GCN_SCALARS };

// A value's undefined bits, and where the first of them came from.
typedef struct {
    uint64_t bits;
    Source source;
} Doubt;

struct ScalarDoubts {
    Doubt words[SCC + 1];
};

static Doubt either(Doubt first, Doubt second)
{
    return (Doubt){first.bits | second.bits, first.bits ? first.source : second.source};
}

static Doubt only(Doubt doubt, uint64_t bits)
{
    return (Doubt){doubt.bits & bits, doubt.source};
}

static Doubt wholly(Doubt doubt)
{
    return (Doubt){doubt.bits ? ALL_TRUE : 0, doubt.source};
}

static Doubt doubt_at(const CheckedWarp *warp, unsigned first, unsigned words)
{
    if (!warp->scalar_doubts)
        return (Doubt){0};
    const Doubt *low = &warp->scalar_doubts->words[first];
    return words == 2 ? either(*low, (Doubt){low[1].bits << 32, low[1].source}) : *low;
}

// EXEC is never in doubt, since that is reported as it is written.
static Doubt doubt_of(const CheckedWarp *warp, const GcnOperand *operand)
{
    if (operand->kind == GCN_SCALAR)
        return doubt_at(warp, operand->index, operand->words);
    if (operand->kind != GCN_STATUS || operand->index == GCN_EXECZ)
        return (Doubt){0};
    return wholly(operand->index == GCN_SCC ? doubt_at(warp, SCC, 1) : doubt_at(warp, GCN_VCC, 2));
}

static void expect_sure(CheckedWarp *warp, const Instruction *user, Doubt doubt, const char *use)
{
    EACH_BIT (lane, doubt.bits & lanes_of(warp))
        report_undefined(warp, lane, user, doubt.source, use);
}

static void set_doubt(CheckedWarp *warp, const Instruction *writer, unsigned first, unsigned words,
                      Doubt doubt)
{
    if (first != SCC && first >= GCN_EXEC) {
        doubt.bits = (doubt.bits & low_bits(32 * words)) << 32 * (first - GCN_EXEC);
        expect_sure(warp, writer, doubt, "decides a branch");
        return;
    }
    if (!warp->scalar_doubts && doubt.bits)
        warp->scalar_doubts = NEW(warp->warp->grid->arena, ScalarDoubts);
    for (unsigned i = 0; warp->scalar_doubts && i < words; i++, doubt.bits >>= 32) {
        Doubt *word = &warp->scalar_doubts->words[first + i];
        warp->undefined_count -= word->bits != 0;
        *word = only(doubt, UINT32_MAX);
        warp->undefined_count += word->bits != 0;
    }
}

void forget_scalars(CheckedWarp *warp)
{
    if (warp->scalar_doubts)
        memset(warp->scalar_doubts, 0, sizeof *warp->scalar_doubts);
}

// Either source of a conjunction matters only where the other may be true.
static Doubt conjunction(Doubt a, uint64_t a_value, Doubt b, uint64_t b_value)
{
    return either(only(a, b.bits | b_value), only(b, a.bits | a_value));
}

static Doubt doubt_of_result(const CheckedWarp *warp, const GcnForm *form)
{
    Doubt a = doubt_of(warp, &form->sources[0]);
    Doubt b = doubt_of(warp, &form->sources[1]);
    Doubt scc = wholly(doubt_at(warp, SCC, 1));
    uint64_t x = scalar_source(warp->warp, &form->sources[0]);
    uint64_t y = scalar_source(warp->warp, &form->sources[1]);
    // clang-format off
    switch (form->row->operation) {
    case GCN_MOVE: case GCN_NOT: case GCN_XOR: case GCN_XNOR: return either(a, b);
    case GCN_AND: case GCN_NAND:             return conjunction(a, x, b, y);
    case GCN_OR: case GCN_NOR:               return conjunction(a, ~x, b, ~y);
    case GCN_AND_NOT:                        return conjunction(a, x, b, ~y);
    case GCN_OR_NOT:                         return conjunction(a, ~x, b, y);
    case GCN_MOVE_IF: case GCN_SELECT:       return either(scc, gcn_scalar(warp->warp, GCN_SCC) ? a : b);
    case GCN_ADD_CARRY: case GCN_SUB_BORROW: return wholly(either(either(a, b), scc));
    default:                                 return wholly(either(a, b));
    }
    // clang-format on
}

static bool sets_scc(const GcnForm *form)
{
    GcnOperation operation = form->row->operation;
    return gcn_has(form, GCN_TESTS) || (operation >= GCN_ADD && operation <= GCN_SUB_BORROW) ||
           operation == GCN_MIN || operation == GCN_MAX ||
           (operation >= GCN_EQ && operation <= GCN_BIT_IS_SET);
}

// A lane is undefined as a whole or not at all, so a mask that is spilled to one loses its doubts.
static void follow_lane(CheckedWarp *warp, const Instruction *instruction)
{
    const GcnForm *form = instruction->gcn;
    unsigned lane = chosen_lane(warp->warp, form);
    if (form->result.kind == GCN_VECTOR) {
        Doubt doubt = doubt_of(warp, &form->sources[0]);
        define_results(warp, instruction, simtlab_bit(lane));
        if ((uint32_t)doubt.bits == UINT32_MAX)
            set_undefined(warp, &instruction->results[0], lane, doubt.source);
        return;
    }
    Doubt doubt = {0};
    if (undefined_in(warp, &instruction->sources[0]) >> lane & 1)
        doubt = (Doubt){ALL_TRUE, source_of(warp, &instruction->sources[0], lane)};
    set_doubt(warp, instruction, form->result.index, 1, doubt);
}

void follow_scalars(CheckedWarp *warp, const Instruction *instruction)
{
    const GcnForm *form = instruction->gcn;
    if (instruction->op != OP_GCN)
        return;
    if (form->row->operation >= GCN_READ_LANE) {
        follow_lane(warp, instruction);
        return;
    }
    Doubt doubt = doubt_of_result(warp, form);
    if (sets_scc(form))
        set_doubt(warp, instruction, SCC, 1, wholly(doubt));
    if (gcn_has(form, GCN_SAVES_EXEC)) {
        set_doubt(warp, instruction, GCN_EXEC, 2, doubt);
        doubt.bits = 0;
    }
    if (form->result.kind)
        set_doubt(warp, instruction, form->result.index, form->result.words, doubt);
}

SimtlabLanes undefined_by_scalars(const CheckedWarp *warp, const Instruction *instruction,
                                  SimtlabLanes lanes, Source *sources)
{
    const GcnForm *form = instruction->gcn;
    Doubt doubt = {0};
    for (unsigned i = 0; i < form->source_count; i++) {
        Doubt own = doubt_of(warp, &form->sources[i]);
        doubt = either(doubt, only(form->sources[i].type == TYPE_PRED ? own : wholly(own), lanes));
    }
    EACH_BIT (lane, doubt.bits) {
        sources[lane] = doubt.source;
        sources[lane].may_be_padding &= gcn_only_moves(instruction);
    }
    return doubt.bits;
}

void follow_mask(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes undefined,
                 const Source *sources)
{
    const GcnForm *form = instruction->gcn;
    Doubt doubt = {undefined, undefined ? sources[simtlab_first(undefined)] : (Source){0}};
    if (form->mask.kind)
        set_doubt(warp, instruction, form->mask.index, 2, doubt);
    if (gcn_has(form, GCN_WRITES_EXEC))
        set_doubt(warp, instruction, GCN_EXEC, 2, doubt);
}

void check_scalar_uses(CheckedWarp *warp, const Instruction *instruction)
{
    const GcnForm *form = instruction->gcn;
    const Operand *guard = &instruction->guard;
    if (instruction->op == OP_BRA && is_guarded(instruction) && guard->index != GCN_ANY_EXEC) {
        bool tests_scc = guard->index == GCN_SCC_IS_SET;
        Doubt doubt = tests_scc ? doubt_at(warp, SCC, 1) : doubt_at(warp, GCN_VCC, 2);
        expect_sure(warp, instruction, only(wholly(doubt), 1), "decides a branch");
    }
    bool is_idle = is_guarded(instruction) && !gcn_exec_mask(warp->warp);
    for (unsigned i = 0; !is_idle && i < form->source_count; i++)
        expect_sure(warp, instruction, only(wholly(doubt_of(warp, &form->sources[i])), 1),
                    "gives an address");
    if (form->result.kind == GCN_SCALAR)
        set_doubt(warp, instruction, form->result.index, form->result.words, (Doubt){0});
}
