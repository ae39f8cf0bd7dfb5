// What scalar instructions compute. A source is widened to 64 bits as its type says, so one case
// serves for each width and sign.
#include <inttypes.h>
#include <string.h>

#include "exec/gcn/wavefront.h"

typedef struct {
    uint64_t a, b;
    unsigned bits; // of the first source
    bool is_signed, scc;
} Sources;

uint32_t gcn_scalar(const Warp *warp, unsigned code)
{
    if (code < GCN_SCALARS)
        return wavefront_of(warp)->scalars[code];
    return code == GCN_SCC ? warp->predicates[GCN_SCC_IS_SET] != 0
                           : !warp->predicates[code == GCN_VCCZ ? GCN_ANY_VCC : GCN_ANY_EXEC];
}

uint64_t gcn_hash_scalars(const Warp *warp, uint64_t hash)
{
    for (unsigned first = 0; first < GCN_SCALARS; first += 2)
        hash = mix(hash, scalar_pair(warp, first));
    return mix(mix(hash, wavefront_of(warp)->mode), warp->predicates[GCN_SCC_IS_SET]);
}

SimtlabLanes gcn_lanes_ignoring(const Warp *warp, const Instruction *instruction,
                                const Operand *source)
{
    const GcnForm *form = instruction->gcn;
    if (!form || form->mask.kind || form->sources[2].type != TYPE_PRED)
        return 0;
    SimtlabLanes takes_second = scalar_source(warp, &form->sources[2]);
    SimtlabLanes taking = 0;
    for (unsigned i = 0; i < 2; i++)
        if (form->sources[i].kind == GCN_VECTOR && form->sources[i].index == source->index)
            taking |= i ? takes_second : ~takes_second;
    return ~taking;
}

bool gcn_only_moves(const Instruction *instruction)
{
    return instruction->gcn && strcmp(instruction->gcn->row->name, "v_mov_b32") == 0;
}

static uint64_t widened(const Warp *warp, const GcnOperand *source)
{
    uint64_t value = scalar_source(warp, source);
    return source->words == 2         ? value
           : source->type == TYPE_S32 ? (uint64_t)sign_extend(value, 32)
                                      : (uint32_t)value;
}

// SCC is the carry, or for signed sources the overflow.
static uint64_t note_carry(Sources *in, uint64_t sum)
{
    in->scc = sum != (in->is_signed ? (uint64_t)sign_extend(sum, 32) : (uint32_t)sum);
    return sum;
}

static uint64_t shift_right(const Sources *in)
{
    unsigned distance = in->b & (in->bits - 1);
    return in->is_signed ? (uint64_t)((int64_t)in->a >> distance) : in->a >> distance;
}

static uint64_t extract_field(const Sources *in)
{
    unsigned width = (unsigned)smaller(in->b >> 16 & 0x7f, 64);
    uint64_t field = shift_right(in) & low_bits(width);
    return in->is_signed && width ? (uint64_t)sign_extend(field, width) : field;
}

static uint64_t first_one(uint64_t bits)
{
    return bits ? simtlab_first(bits) : UINT64_MAX;
}

static uint64_t leading_bits(const Sources *in)
{
    uint64_t bits = in->is_signed && (int64_t)in->a < 0 ? ~in->a : in->a;
    return bits ? (uint64_t)__builtin_clzll(bits) - (64 - in->bits) : UINT64_MAX;
}

// Each group of four bits that has any set gives `width` ones.
static uint64_t spread_quads(uint64_t bits, unsigned width)
{
    uint64_t result = 0;
    for (unsigned quad = 0; quad < 16; quad++)
        result |= bits >> 4 * quad & 0xf ? low_bits(width) << width * quad : 0;
    return result;
}

static uint64_t magnitude(uint64_t value)
{
    int64_t number = sign_extend(value, 32);
    return (uint64_t)(number < 0 ? -number : number);
}

static bool compare(GcnOperation operation, const Sources *in)
{
    int64_t a = (int64_t)in->a;
    int64_t b = (int64_t)in->b;
    switch (operation) {
    case GCN_EQ:
        return a == b;
    case GCN_NE:
        return a != b;
    case GCN_GT:
        return a > b;
    case GCN_GE:
        return a >= b;
    case GCN_LT:
        return a < b;
    case GCN_LE:
        return a <= b;
    default:
        return (shift_right(in) & 1) == (operation == GCN_BIT_IS_SET);
    }
}

static uint64_t compute(const GcnForm *form, Sources *in)
{
    uint64_t a = in->a;
    uint64_t b = in->b;
    unsigned last_bit = 32U * form->result.words - 1;
    GcnOperation operation = form->row->operation;
    // clang-format off
    switch (operation) {
    case GCN_MOVE:           return a;
    case GCN_MOVE_IF:
    case GCN_SELECT:         return in->scc ? a : b;
    case GCN_ADD:            return note_carry(in, a + b);
    case GCN_SUB:            return note_carry(in, a - b);
    case GCN_ADD_CARRY:      return note_carry(in, a + b + in->scc);
    case GCN_SUB_BORROW:     return note_carry(in, a - b - in->scc);
    case GCN_MUL:            return a * b;
    case GCN_MIN:            return (in->scc = compare(GCN_LT, in)) ? a : b;
    case GCN_MAX:            return (in->scc = compare(GCN_GT, in)) ? a : b;
    case GCN_ABS:            return magnitude(a);
    case GCN_ABS_DIFFERENCE: return magnitude(a - b);
    case GCN_AND:            return a & b;
    case GCN_OR:             return a | b;
    case GCN_XOR:            return a ^ b;
    case GCN_AND_NOT:        return a & ~b;
    case GCN_OR_NOT:         return a | ~b;
    case GCN_NAND:           return ~(a & b);
    case GCN_NOR:            return ~(a | b);
    case GCN_XNOR:           return ~(a ^ b);
    case GCN_NOT:            return ~a;
    case GCN_SHIFT_LEFT:     return a << (b & (in->bits - 1));
    case GCN_SHIFT_RIGHT:    return shift_right(in);
    case GCN_FIELD_MASK:     return low_bits(a & last_bit & 63) << (b & last_bit & 63);
    case GCN_FIELD:          return extract_field(in);
    case GCN_REVERSE:        return reversed_bits(a) >> (64 - in->bits);
    case GCN_COUNT_ZEROS:    return in->bits - count_bits(a);
    case GCN_COUNT_ONES:     return count_bits(a);
    case GCN_FIRST_ZERO:     return first_one(~a & low_bits(in->bits));
    case GCN_FIRST_ONE:      return first_one(a);
    case GCN_LEADING_BITS:   return leading_bits(in);
    case GCN_EXTEND_BYTE:    return (uint64_t)sign_extend(a, 8);
    case GCN_EXTEND_SHORT:   return (uint64_t)sign_extend(a, 16);
    case GCN_CLEAR_BIT:      return b & ~simtlab_bit(a & last_bit);
    case GCN_SET_BIT:        return b | simtlab_bit(a & last_bit);
    case GCN_WHOLE_QUADS:    return spread_quads(a, 4);
    case GCN_QUAD_MASK:      return spread_quads(a, 1);
    default:                 return in->scc = compare(operation, in);
    }
    // clang-format on
}

static uint64_t address_after(const Warp *warp, const GcnForm *form)
{
    return warp->grid->launch.program->gcn->image->address + form->at + form->size;
}

static unsigned mode_offset(const GcnForm *form)
{
    return form->immediate >> 6 & 31;
}

static uint32_t mode_field(const GcnForm *form)
{
    return (uint32_t)(low_bits((form->immediate >> 11) + 1U) << mode_offset(form));
}

static void set_mode(Warp *warp, const Instruction *instruction)
{
    const GcnForm *form = instruction->gcn;
    uint32_t *mode = &wavefront_of(warp)->mode;
    uint32_t value = (uint32_t)scalar_source(warp, &form->sources[1]) << mode_offset(form);
    *mode = (*mode & ~mode_field(form)) | (value & mode_field(form));
    if (*mode & GCN_ROUNDING || *mode >= 2 * GCN_IEEE)
        thread_fault(
            warp, 0, instruction, ERROR_REFUSED,
            "%s makes MODE 0x%x, and only its denormal, clamp and IEEE bits are implemented",
            instruction->spelling, *mode);
}

// For the operations that reach beyond their scalar operands.
static uint64_t consult_wavefront(Warp *warp, const Instruction *instruction)
{
    const GcnForm *form = instruction->gcn;
    unsigned lane = chosen_lane(warp, form);
    switch (form->row->operation) {
    case GCN_GET_PC:
        return address_after(warp, form);
    case GCN_GET_MODE:
        return (wavefront_of(warp)->mode & mode_field(form)) >> mode_offset(form);
    case GCN_SET_MODE:
        set_mode(warp, instruction);
        return 0;
    case GCN_GET_TIME:
        disturb(warp->watch);
        return *warp->block->clock;
    case GCN_READ_LANE:
    case GCN_READ_FIRST_LANE:
        return register_row(warp, form->sources[0].index)[lane];
    default:
        register_row(warp, form->result.index)[lane] = (uint32_t)scalar_source(warp, form->sources);
        return 0;
    }
}

// Beyond the registers, a read gives s0 and a write does nothing.
static void move_indexed(Warp *warp, const GcnForm *form)
{
    uint64_t index = wavefront_of(warp)->scalars[GCN_M0];
    unsigned words = form->result.words;
    unsigned end = warp->grid->launch.program->scalar_registers;
    GcnOperand source = form->sources[0];
    if (gcn_has(form, GCN_FROM_INDEXED))
        source.index = source.index + index + words <= end ? (uint8_t)(source.index + index) : 0;
    if (!gcn_has(form, GCN_TO_INDEXED))
        set_scalars(warp, form->result.index, words, scalar_source(warp, &source));
    else if (form->result.index + index + words <= end)
        set_scalars(warp, form->result.index + (unsigned)index, words,
                    scalar_source(warp, &source));
}

void gcn_compute_scalar(Warp *warp, const Instruction *instruction)
{
    const GcnForm *form = instruction->gcn;
    uint64_t result;
    if (gcn_has(form, GCN_FROM_INDEXED | GCN_TO_INDEXED)) {
        move_indexed(warp, form);
        return;
    }
    if (form->row->operation >= GCN_GET_PC) {
        result = consult_wavefront(warp, instruction);
    } else {
        Sources in = {widened(warp, &form->sources[0]), widened(warp, &form->sources[1]),
                      form->sources[0].words == 2 ? 64 : 32, is_signed(form->sources[0].type),
                      warp->predicates[GCN_SCC_IS_SET]};
        result = compute(form, &in) & low_bits(32U * form->result.words);
        bool scc = gcn_has(form, GCN_TESTS) ? result != 0 : in.scc;
        warp->predicates[GCN_SCC_IS_SET] = scc ? ALL_TRUE : 0;
        if (gcn_has(form, GCN_SAVES_EXEC)) {
            set_scalars(warp, GCN_EXEC, 2, result);
            result = in.b;
        }
    }
    if (form->result.kind == GCN_SCALAR)
        set_scalars(warp, form->result.index, form->result.words, result);
}

// The jump is an ordinary one through a table, whose index this works out.
bool gcn_aim_jump(Warp *warp, const Instruction *jump)
{
    const GcnForm *form = jump->gcn;
    const Grid *grid = warp->grid;
    uint64_t address = scalar_source(warp, &form->sources[0]);
    uint64_t place = address - grid->launch.program->gcn->image->address;
    EACH (target, *jump->table) {
        if (grid->code[*target].ptx_line != place)
            continue;
        uint32_t *row = wavefront_of(warp)->rows + (size_t)GCN_ADDRESS_ROW * GCN_LANES;
        for (unsigned lane = 0; lane < GCN_LANES; lane++)
            row[lane] = (uint32_t)(target - jump->table->items);
        if (form->result.kind)
            set_scalars(warp, form->result.index, 2, address_after(warp, form));
        return true;
    }
    thread_fault(warp, 0, jump, ERROR_BAD_CALL,
                 "%s jumps to 0x%" PRIx64 ", which is not after a call, nor where the code has "
                 "taken an address",
                 jump->spelling, address);
    return false;
}
