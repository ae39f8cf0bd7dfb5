// What all vector arithmetic shares: reading sources, and writing results under EXEC.
#include "exec/gcn/lanes/rows.h"

static Operation *const OPERATIONS[] = {
#define VECTOR(name, gcn1, gcn3, signature, handler, ...) AT_THIS_LEVEL(gcn_##handler),
#include "ir/gcn_vector.def"
};

static inline const u32 *flush_singles(u32 *restrict to, const u32 *restrict from)
{
    EACH_LANE (lane)
        to[lane] = flushed_single(from[lane]);
    return to;
}

static inline const u32 *read_plain(const Warp *warp, const GcnOperand *source, bool flush,
                                    u32 *restrict room)
{
    flush &= source->type == TYPE_F32;
    if (source->kind == GCN_VECTOR) {
        const u32 *rows = register_row(warp, source->index);
        return flush ? flush_singles(room, rows) : rows;
    }
    u64 value = scalar_source(warp, source);
    return spread_source(room, source, flush ? flushed_single((u32)value) : value);
}

static inline void finish_singles(u32 *restrict to, const u32 *restrict from, bool flush)
{
    if (flush)
        EACH_LANE (lane)
            to[lane] = settled_single(flushed_single(from[lane]));
    else
        EACH_LANE (lane)
            to[lane] = settled_single(from[lane]);
}

static inline void write_plain(Warp *warp, const GcnForm *form, const u32 *out, SimtlabLanes lanes,
                               u32 *restrict room)
{
    u32 *row = register_row(warp, form->result.index);
    if (form->result.type == TYPE_F32) {
        bool flush = flushes(form, wavefront_of(warp)->mode, TYPE_F32, RESULTS);
        finish_singles(lanes == ALL_TRUE ? row : room, out, flush);
        if (lanes != ALL_TRUE)
            write_enabled(row, room, lanes);
        return;
    }
    write_enabled(row, out, lanes);
    if (form->result.words == 2)
        write_enabled(row + ROW_LANES, out + ROW_LANES, lanes);
}

// A lane that is not enabled has a zero in a mask, so this runs even when none is.
HANDLER(gcn_vector);
HANDLER(gcn_vector)
{
    const GcnForm *form = instruction->gcn;
    const u32 *zeros = warp->grid->constants;
    u32 mode = wavefront_of(warp)->mode;
    bool flush = flushes(form, mode, TYPE_F32, INPUTS);
    Room rooms[COUNT_OF(form->sources)];
    Inputs in = {{zeros, zeros, zeros, zeros}, form->condition, form->clamps, mode & GCN_IEEE};
#pragma GCC unroll 4 // each source's branches are then predicted apart
    for (unsigned i = 0; i < COUNT_OF(form->sources); i++) {
        const GcnOperand *source = &form->sources[i];
        if (i == form->source_count)
            break;
        in.rows[i] = source->is_plain
                         ? read_plain(warp, source, flush, rooms[i].spread)
                         : AT_THIS_LEVEL(gcn_read_source)(warp, form, source, &rooms[i]);
    }
    if (gcn_has(form, GCN_REVERSED)) {
        const u32 *first = in.rows[0];
        in.rows[0] = in.rows[1];
        in.rows[1] = first;
    }

    _Alignas(HOST_LINE) u32 out[MASK_AT + ROW_LANES];
    OPERATIONS[form->row_number](out, &in);
    if (form->result.is_plain)
        write_plain(warp, form, out, lanes, rooms->spread);
    else if (form->result.kind)
        AT_THIS_LEVEL(gcn_write_result)(warp, form, out, lanes, rooms);
    if (!form->mask.kind)
        return;
    SimtlabLanes mask = gather_mask(out + MASK_AT) & lanes;
    set_scalars(warp, form->mask.index, 2, mask);
    if (gcn_has(form, GCN_WRITES_EXEC))
        set_scalars(warp, GCN_EXEC, 2, mask);
}
