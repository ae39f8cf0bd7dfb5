// Floating point, and conversions. What hardware approximates is rounded from a closer value here.
#include <float.h>
#include <math.h>

#include "exec/gcn/lanes/operations.h"
#include "exec/small_floats.h"

static inline bool signals_f32(f32 value)
{
    return (float_bits(value) & ~FLOAT_SIGN) - 0x7f800001 < 0x3fffff;
}

static inline bool signals_f64(f64 value)
{
    return (double_bits(value) & ~DOUBLE_SIGN) - 0x7ff0000000000001 < 0x7ffffffffffff;
}

// A NaN loses to a number, unless it signals in IEEE mode. -0 is less than +0.
#define EXTREMES(T, as_type, to_bits)                                                  \
    static inline T least_##T(T a, T b, bool is_ieee)                                  \
    {                                                                                  \
        T lower = a == b ? as_type(to_bits(a) | to_bits(b)) : a < b || b != b ? a : b; \
        return is_ieee && (signals_##T(a) || signals_##T(b)) ? (T)NAN : lower;         \
    }                                                                                  \
    static inline T most_##T(T a, T b, bool is_ieee)                                   \
    {                                                                                  \
        return -least_##T(-a, -b, is_ieee);                                            \
    }

EXTREMES(f32, as_float, float_bits)
EXTREMES(f64, as_double, double_bits)

static inline f32 median(f32 a, f32 b, f32 c, bool is_ieee)
{
    f32 lower = least_f32(a, b, is_ieee);
    return a != a || b != b || c != c
               ? least_f32(lower, c, is_ieee)
               : most_f32(lower, least_f32(most_f32(a, b, false), c, false), false);
}

// It stays below one, even where the difference rounds up to that.
static inline f64 fraction(f64 value, f64 largest)
{
    f64 part = value - floor(value);
    return part > largest ? largest : part;
}

static inline s32 exponent_of(f64 value)
{
    int exponent = 0;
    return isfinite(value) && frexp(value, &exponent) != 0 ? exponent : 0;
}

static inline f64 mantissa_of(f64 value)
{
    int exponent;
    return frexp(value, &exponent);
}

// Angles are in turns. Beyond 256 of them, one counts as none.
static inline f64 within_half_turn(f64 turns)
{
    return isfinite(turns) && fabs(turns) > 256 ? 0 : turns == 0 ? turns : turns - rint(turns);
}

// Both are folded into a quarter of a turn first, which makes their zeros exact.
static inline f64 sine(f64 turns)
{
    f64 angle = within_half_turn(turns);
    return sin(2 * M_PI * (fabs(angle) > 0.25 ? copysign(0.5, angle) - angle : angle));
}

static inline f64 cosine(f64 turns)
{
    return sin(2 * M_PI * (0.25 - fabs(within_half_turn(turns))));
}

static inline f64 flushed_half(f64 value)
{
    SmallFormat half = small_format(TYPE_F16);
    f64 rounded = widen_small(half, round_small(half, value));
    return fabs(rounded) < 0x1p-14 ? copysign(0, rounded) : rounded;
}

// A NaN becomes zero.
static inline f64 within(f64 value, f64 lowest, f64 highest)
{
    return value >= highest ? highest : value > lowest ? value : value != value ? 0 : lowest;
}

static inline s32 to_s32(f64 value)
{
    return (s32)within(value, INT32_MIN, INT32_MAX);
}

static inline u32 to_u32(f64 value)
{
    return (u32)within(value, 0, UINT32_MAX);
}

// clang-format off
ALIKE(add_f32, f32, a + b)
ALIKE(sub_f32, f32, a - b)
ALIKE(mul_f32, f32, a * b)
ALIKE(mul_legacy, f32, a == 0 || b == 0 ? 0 : a * b)
ALIKE(mad_f32, f32, flush(a * b, SMALLEST_NORMAL) + c)
ALIKE(fma_f32, f32, fmaf(a, b, c))
ALIKE(min_f32, f32, least_f32(a, b, in->is_ieee))
ALIKE(max_f32, f32, most_f32(a, b, in->is_ieee))
ALIKE(min_legacy, f32, a < b ? a : b)
ALIKE(max_legacy, f32, a >= b ? a : b)
ALIKE(min3_f32, f32, least_f32(least_f32(a, b, in->is_ieee), c, in->is_ieee))
ALIKE(max3_f32, f32, most_f32(most_f32(a, b, in->is_ieee), c, in->is_ieee))
ALIKE(med3_f32, f32, median(a, b, c, in->is_ieee))
ALIKE(fract_f32, f32, fraction(a, 1 - FLT_EPSILON / 2))
ALIKE(trunc_f32, f32, truncf(a))
ALIKE(ceil_f32, f32, ceilf(a))
ALIKE(round_f32, f32, rintf(a))
ALIKE(floor_f32, f32, floorf(a))
MIXED(ldexp_f32, f32, f32, s32, u32, ldexpf(a, b))
MIXED(exponent_f32, s32, f32, u32, u32, exponent_of(a))
ALIKE(mantissa_f32, f32, mantissa_of(a))
ALIKE(exp_f32, f32, exp2((f64)a))
ALIKE(log_f32, f32, log2((f64)a))
ALIKE(rcp_f32, f32, 1 / a)
ALIKE(rsq_f32, f32, 1 / sqrt((f64)a))
ALIKE(sqrt_f32, f32, sqrtf(a))
ALIKE(sin_f32, f32, sine(a))
ALIKE(cos_f32, f32, cosine(a))

ALIKE(add_f64, f64, a + b)
ALIKE(sub_f64, f64, a - b)
ALIKE(mul_f64, f64, a * b)
ALIKE(fma_f64, f64, fma(a, b, c))
ALIKE(min_f64, f64, least_f64(a, b, in->is_ieee))
ALIKE(max_f64, f64, most_f64(a, b, in->is_ieee))
ALIKE(fract_f64, f64, fraction(a, 1 - DBL_EPSILON / 2))
ALIKE(trunc_f64, f64, trunc(a))
ALIKE(ceil_f64, f64, ceil(a))
ALIKE(round_f64, f64, rint(a))
ALIKE(floor_f64, f64, floor(a))
MIXED(ldexp_f64, f64, f64, s32, u32, ldexp(a, b))
MIXED(exponent_f64, s32, f64, u32, u32, exponent_of(a))
ALIKE(mantissa_f64, f64, mantissa_of(a))
ALIKE(exp_f64, f64, exp2(a))
ALIKE(log_f64, f64, log2(a))
ALIKE(rcp_f64, f64, 1 / a)
ALIKE(rsq_f64, f64, 1 / sqrt(a))
ALIKE(sqrt_f64, f64, sqrt(a))
ALIKE(sin_f64, f64, sine(a))
ALIKE(cos_f64, f64, cosine(a))

ALIKE(mad_f16, f64, flushed_half(a * b) + c)
ALIKE(fract_f16, f64, fraction(a, 1 - 0x1p-11))
MIXED(ldexp_f16, f64, f64, s16, u32, ldexp(a, b))

MIXED(i32_of_f32, s32, f32, u32, u32, to_s32(a))
MIXED(u32_of_f32, u32, f32, u32, u32, to_u32(a))
MIXED(i32_of_nearest, s32, f32, u32, u32, to_s32(floor((f64)a + 0.5)))
MIXED(i32_of_floor, s32, f32, u32, u32, to_s32(floorf(a)))
MIXED(i32_of_f64, s32, f64, u32, u32, to_s32(a))
MIXED(u32_of_f64, u32, f64, u32, u32, to_u32(a))
MIXED(i16_of_f64, s32, f64, u32, u32, within(a, INT16_MIN, INT16_MAX))
MIXED(u16_of_f64, s32, f64, u32, u32, within(a, 0, UINT16_MAX))
MIXED(f32_of_i32, f32, s32, u32, u32, a)
MIXED(f32_of_u32, f32, u32, u32, u32, a)
MIXED(f32_of_f64, f32, f64, u32, u32, a)
MIXED(f64_of_i32, f64, s32, u32, u32, a)
MIXED(f64_of_u32, f64, u32, u32, u32, a)
MIXED(f64_of_f32, f64, f32, u32, u32, a)
MIXED(f32_of_byte_0, f32, s32, u32, u32, a & 0xff)
MIXED(f32_of_byte_1, f32, s32, u32, u32, a >> 8 & 0xff)
MIXED(f32_of_byte_2, f32, s32, u32, u32, a >> 16 & 0xff)
MIXED(f32_of_byte_3, f32, s32, u32, u32, a >> 24 & 0xff)
// clang-format on
