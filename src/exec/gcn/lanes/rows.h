// Between a wavefront's registers and the rows that an operation sees.
#ifndef EXEC_GCN_LANES_ROWS_H
#define EXEC_GCN_LANES_ROWS_H

#include "exec/gcn/lanes/operations.h"
#include "exec/half_bits.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// Each step is a loop over whole rows, from one of these to another.
typedef struct {
    _Alignas(HOST_LINE) u32 spread[2 * ROW_LANES];
    u32 selected[ROW_LANES], adjusted[2 * ROW_LANES];
} Room;

// In modifiers.c, for operands that are not plain. The second may change `out`.
const u32 *AT_THIS_LEVEL(gcn_read_source)(const Warp *warp, const GcnForm *form,
                                          const GcnOperand *source, Room *room);
void AT_THIS_LEVEL(gcn_write_result)(Warp *warp, const GcnForm *form, u32 *out, SimtlabLanes lanes,
                                     Room *room);

// A mask is taken 32 lanes at a time, so that its loops are as wide as the others.
#define EIGHT_BITS(n) \
    1U << (n), 2U << (n), 4U << (n), 8U << (n), 16U << (n), 32U << (n), 64U << (n), 128U << (n)
static const u32 BIT_IN_HALF[STRIP_LANES] = {EIGHT_BITS(0), EIGHT_BITS(8), EIGHT_BITS(16),
                                             EIGHT_BITS(24)};

#define EACH_HALF(half, i)                  \
    for (size_t half = 0; half < 2; half++) \
        for (size_t i = 0; i < STRIP_LANES; i++)

static inline void spread_word(u32 *restrict row, u32 word)
{
    EACH_LANE (lane)
        row[lane] = word;
}

static inline void spread_mask(u32 *restrict row, SimtlabLanes mask)
{
    EACH_HALF (half, i)
        row[half * STRIP_LANES + i] = ((u32)(mask >> 32 * half) & BIT_IN_HALF[i]) != 0;
}

// Compilers do not find the host's own instructions for this.
static inline SimtlabLanes gather_mask(const u32 *restrict row)
{
    SimtlabLanes mask = 0;
#if defined __AVX512F__
    for (unsigned lane = 0; lane < ROW_LANES; lane += 16) {
        __m512i bits = _mm512_loadu_si512(row + lane);
        mask |= (u64)_mm512_test_epi32_mask(bits, bits) << lane;
    }
#elif defined __AVX2__
    for (unsigned lane = 0; lane < ROW_LANES; lane += 8)
        mask |= (u64)_mm256_movemask_ps((__m256)(*(const Vector *)(row + lane) << 31)) << lane;
#else
    for (size_t half = 0; half < 2; half++) {
        u32 bits = 0;
        for (size_t i = 0; i < STRIP_LANES; i++)
            bits |= -row[half * STRIP_LANES + i] & BIT_IN_HALF[i];
        mask |= (u64)bits << 32 * half;
    }
#endif
    return mask;
}

static inline void write_enabled(u32 *restrict row, const u32 *restrict values, SimtlabLanes lanes)
{
    if (lanes == ALL_TRUE) {
        copy_row(row, values);
        return;
    }
    EACH_HALF (half, i) {
        size_t lane = half * STRIP_LANES + i;
        row[lane] = bits_if((u32)(lanes >> 32 * half) & BIT_IN_HALF[i], values[lane], row[lane]);
    }
}

// A scalar, a constant or a mask, in every lane.
static inline const u32 *spread_source(u32 *restrict rows, const GcnOperand *source, u64 value)
{
    if (source->type == TYPE_PRED) {
        spread_mask(rows, value);
        return rows;
    }
    spread_word(rows, (u32)value);
    if (source->words == 2)
        spread_word(rows + ROW_LANES, (u32)(value >> 32));
    return rows;
}

// The MODE register has a bit for each of these.
typedef enum { INPUTS = 1, RESULTS = 2 } Side;

static inline bool flushes(const GcnForm *form, u32 mode, Type type, Side side)
{
    u32 allowing = side * (type == TYPE_F32 ? GCN_SINGLE_DENORMALS : GCN_OTHER_DENORMALS);
    return gcn_has(form, GCN_FLUSHES) || !(gcn_has(form, GCN_KEEPS) || mode & allowing);
}

enum { SINGLE_EXPONENT = 0x7f800000, SINGLE_NAN = 0x7fc00000 };

static inline u32 flushed_single(u32 word)
{
    return word & SINGLE_EXPONENT ? word : word & FLOAT_SIGN;
}

// Hosts differ in which NaN they give, so every result that is one becomes the default.
static inline u32 settled_single(u32 word)
{
    return (s32)(word & ~FLOAT_SIGN) > SINGLE_EXPONENT ? SINGLE_NAN : word;
}

#endif
