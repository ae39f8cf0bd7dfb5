// Operands that are not plain: parts of registers, halves and doubles, modifiers, and indexing.
#include "exec/gcn/lanes/rows.h"
#include "exec/small_floats.h"

static unsigned select_width(GcnSelect select)
{
    return select == GCN_DWORD ? 32 : select >= GCN_WORD_0 ? 16 : 8;
}

static unsigned select_shift(GcnSelect select)
{
    return select == GCN_DWORD ? 0 : select >= GCN_WORD_0 ? 16 * (select - GCN_WORD_0) : 8 * select;
}

static const u32 *select_part(u32 *restrict to, const u32 *restrict from, GcnSelect select,
                              bool extends)
{
    unsigned shift = select_shift(select);
    u32 mask = (u32)low_bits(select_width(select));
    u32 sign = extends ? mask / 2 + 1 : 0;
    EACH_LANE (lane)
        to[lane] = ((from[lane] >> shift & mask) ^ sign) - sign;
    return to;
}

// What modifiers and flushing do to the word that has a float's sign and exponent.
typedef struct {
    u32 sign, cleared, flipped, floor;
} Adjustment;

static Adjustment adjustment_of(const GcnOperand *operand, bool flush)
{
    u32 sign = operand->type == TYPE_F16 ? HALF_SIGN : FLOAT_SIGN;
    u32 smallest_normal = operand->type == TYPE_F16   ? HALF_SMALLEST_NORMAL
                          : operand->type == TYPE_F32 ? SMALLEST_NORMAL
                                                      : 1U << (DOUBLE_FRACTION_BITS - 32);
    return (Adjustment){sign, operand->absolute ? sign : 0, operand->negated ? sign : 0,
                        flush ? smallest_normal : 0};
}

static inline bool is_flushed(Adjustment how, u32 word)
{
    return (s32)(word & (how.sign - 1)) < (s32)how.floor;
}

static inline u32 adjust(Adjustment how, u32 word)
{
    return (bits_if(is_flushed(how, word), word & how.sign, word) & ~how.cleared) ^ how.flipped;
}

static const u32 *adjust_singles(u32 *restrict to, const u32 *restrict from, Adjustment how)
{
    EACH_LANE (lane)
        to[lane] = adjust(how, from[lane]);
    return to;
}

static const u32 *adjust_doubles(u32 *restrict to, const u32 *restrict from, Adjustment how)
{
    EACH_LANE (lane) {
        to[lane] = bits_if(is_flushed(how, from[ROW_LANES + lane]), 0, from[lane]);
        to[ROW_LANES + lane] = adjust(how, from[ROW_LANES + lane]);
    }
    return to;
}

// A half has no bits in a double's lower word. Going by bits keeps a signalling NaN.
static const u32 *widen_halves(u32 *restrict to, const u32 *restrict from, Adjustment how)
{
    const u32 rebias = (DOUBLE_BIAS - 127) << 20;
    EACH_LANE (lane) {
        u32 single = float_bits(half_to_float(adjust(how, from[lane])));
        u32 size = single & ~FLOAT_SIGN;
        u32 high =
            (size >> 3) + bits_if(size, rebias, 0) + bits_if(size >= SINGLE_EXPONENT, rebias, 0);
        to[lane] = 0;
        to[ROW_LANES + lane] = high | (single & FLOAT_SIGN);
    }
    return to;
}

// Beyond the registers, an indexed read gives v0 and a write does nothing.
static u64 indexed(const Warp *warp, const GcnOperand *operand, bool is_indexed)
{
    return operand->index + (u64)(is_indexed ? wavefront_of(warp)->scalars[GCN_M0] : 0);
}

static const u32 *raw_rows(const Warp *warp, const GcnForm *form, const GcnOperand *source,
                           u32 *restrict room)
{
    if (source->kind == GCN_VECTOR && gcn_has(form, GCN_FROM_INDEXED)) {
        u64 index = indexed(warp, source, true);
        return register_row(warp, index < warp->grid->launch.program->registers ? index : 0);
    }
    if (source->kind == GCN_VECTOR)
        return register_row(warp, source->index);
    return spread_source(room, source, scalar_source(warp, source));
}

const u32 *AT_THIS_LEVEL(gcn_read_source)(const Warp *warp, const GcnForm *form,
                                          const GcnOperand *source, Room *room)
{
    const u32 *rows = raw_rows(warp, form, source, room->spread);
    if (source->select != GCN_DWORD)
        rows = select_part(room->selected, rows, source->select, source->extends);
    Type type = source->type;
    if (type == TYPE_U16 || type == TYPE_S16)
        return select_part(room->adjusted, rows, GCN_WORD_0, type == TYPE_S16);
    if (type < TYPE_F32)
        return rows;
    Adjustment how = adjustment_of(source, flushes(form, wavefront_of(warp)->mode, type, INPUTS));
    if (type == TYPE_F16)
        return widen_halves(room->adjusted, rows, how);
    if (!(how.cleared | how.flipped | how.floor))
        return rows;
    return type == TYPE_F32 ? adjust_singles(room->adjusted, rows, how)
                            : adjust_doubles(room->adjusted, rows, how);
}

// Scaling is ignored where IEEE or denormal results are asked for. It makes a zero positive.
static void apply_output_modifiers(u32 *restrict rows, const GcnForm *form, u32 mode)
{
    static const double SCALES[] = {1, 2, 4, 0.5};
    bool is_single = form->result.type == TYPE_F32;
    u32 denormals = RESULTS * (is_single ? GCN_SINGLE_DENORMALS : GCN_OTHER_DENORMALS);
    bool scales = form->scale && !(mode & (GCN_IEEE | denormals));
    EACH_LANE (lane) {
        double value = is_single ? get_f32(rows, lane) : get_f64(rows, lane);
        value = scales ? value * SCALES[form->scale] + 0 : value;
        value = form->clamps && (value == value || mode & GCN_CLAMPS_NAN) ? saturate(value) : value;
        if (is_single)
            put_f32(rows, lane, (f32)value);
        else
            put_f64(rows, lane, value);
    }
}

// Each type has one NaN, as in settled_single.
static const u32 *finish_floats(u32 *restrict to, const u32 *restrict from, Type type,
                                Adjustment how)
{
    if (type == TYPE_F32) {
        EACH_LANE (lane)
            to[lane] = settled_single(adjust(how, from[lane]));
    } else if (type == TYPE_F64) {
        EACH_LANE (lane) {
            u32 high = from[ROW_LANES + lane];
            bool is_nan = (s32)((high & ~FLOAT_SIGN) | (from[lane] != 0)) > 0x7ff00000;
            to[lane] = bits_if(is_nan | is_flushed(how, high), 0, from[lane]);
            to[ROW_LANES + lane] = bits_if(is_nan, 0x7ff80000, adjust(how, high));
        }
    } else {
        EACH_LANE (lane) {
            u32 half = round_small(small_format(TYPE_F16), get_f64(from, lane));
            to[lane] = bits_if(half == HALF_SIGN - 1, 0x7e00, adjust(how, half));
        }
    }
    return to;
}

static const u32 *place_part(u32 *restrict to, const u32 *restrict from, const u32 *restrict old,
                             const GcnForm *form)
{
    unsigned shift = select_shift(form->result.select);
    u32 mask = (u32)low_bits(select_width(form->result.select));
    u32 sign = form->unused == GCN_SIGN_EXTEND ? mask / 2 + 1 : 0;
    u32 kept = form->unused == GCN_PRESERVE ? ~(mask << shift) : 0;
    EACH_LANE (lane)
        to[lane] = (((from[lane] & mask) ^ sign) - sign) << shift | (old[lane] & kept);
    return to;
}

void AT_THIS_LEVEL(gcn_write_result)(Warp *warp, const GcnForm *form, u32 *out, SimtlabLanes lanes,
                                     Room *room)
{
    const GcnOperand *result = &form->result;
    u64 index = indexed(warp, result, gcn_has(form, GCN_TO_INDEXED));
    if (index != result->index && index >= warp->grid->launch.program->registers)
        return;
    u32 mode = wavefront_of(warp)->mode;
    u32 *row = register_row(warp, index);
    const u32 *rows = out;
    Type type = result->type;
    if (type >= TYPE_F32 && (form->clamps || form->scale))
        apply_output_modifiers(out, form, mode);
    if (type >= TYPE_F32)
        rows = finish_floats(room->adjusted, rows, type,
                             adjustment_of(result, flushes(form, mode, type, RESULTS)));
    else if (type == TYPE_U16 || type == TYPE_S16)
        rows = select_part(room->adjusted, rows, GCN_WORD_0, false);
    if (result->select != GCN_DWORD)
        rows = place_part(room->selected, rows, row, form);
    write_enabled(row, rows, lanes);
    if (result->words == 2)
        write_enabled(row + ROW_LANES, rows + ROW_LANES, lanes);
}
