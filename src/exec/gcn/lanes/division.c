// The three helpers round a division by Newton's method. The GCN3 manual only outlines them, so
// the cases are those of AMD's later manuals, with each scaling in the direction that avoids its
// case's overflow or denormal.
#include <float.h>
#include <math.h>

#include "exec/gcn/lanes/operations.h"
#include "exec/small_floats.h"

typedef struct {
    f64 smallest_normal, scale;
    int bias, fraction_bits;
    int huge_quotient; // in the difference of two exponents
} Format;

static const Format SINGLE = {FLT_MIN, 0x1p64, 127, 23, 96};
static const Format DOUBLE = {DBL_MIN, 0x1p128, DOUBLE_BIAS, DOUBLE_FRACTION_BITS + 1, 768};

// As the format stores it.
static inline int exponent_in(const Format *format, f64 value)
{
    int exponent = (int)(double_bits(value) >> DOUBLE_FRACTION_BITS & 0x7ff) - DOUBLE_BIAS;
    return exponent > -format->bias ? exponent + format->bias : 0;
}

// `value` is the denominator or the numerator. If only one is scaled, the quotient will need to be.
static inline f64 scale(const Format *format, f64 value, f64 denominator, f64 numerator, u32 *alone)
{
    bool is_huge =
        exponent_in(format, numerator) - exponent_in(format, denominator) >= format->huge_quotient;
    bool tiny_reciprocal = fabs(denominator) > 1 / format->smallest_normal;
    bool tiny_quotient = fabs(numerator) / format->smallest_normal < fabs(denominator);
    *alone = false;
    if (numerator == 0 || denominator == 0)
        return NAN;
    if (!is_huge && fabs(denominator) < format->smallest_normal)
        return value * format->scale;
    *alone = is_huge || tiny_quotient;
    if (is_huge)
        return value == denominator ? value * format->scale : value;
    if (tiny_reciprocal)
        return !tiny_quotient || value == denominator ? value / format->scale : value;
    if (tiny_quotient)
        return value == numerator ? value * format->scale : value;
    return exponent_in(format, numerator) <= format->fraction_bits ? value * format->scale : value;
}

// These undo the scaling, and round only once. The estimate `c` says which way it went.
static inline f32 rescale_single(f32 a, f32 b, f32 c)
{
    f64 product = (f64)a * b;
    f64 sum = isfinite(product + c) ? add_to_odd(product, c) : product + c;
    return (f32)(fabsf(c) >= 2 ? sum * SINGLE.scale : sum / SINGLE.scale);
}

static inline f64 rescale_double(f64 a, f64 b, f64 c)
{
    f64 sum = fma(a, b, c);
    if (fabs(c) >= 2)
        return sum * DOUBLE.scale;
    // The sum may have been rounded to halfway between two denormals.
    f64 result = sum / DOUBLE.scale;
    f64 lost = sum - result * DOUBLE.scale;
    f64 error = fma(a, b, c - sum);
    bool is_tie = fabs(lost) == DBL_TRUE_MIN * DOUBLE.scale / 2;
    return is_tie && error != 0 && (error > 0) == (lost > 0) ? result + copysign(DBL_TRUE_MIN, lost)
                                                             : result;
}

// A quotient that is a NaN for no other reason has overflowed.
static inline f64 fix_up(const Format *format, f64 quotient, f64 denominator, f64 numerator)
{
    f64 sign = signbit(denominator) != signbit(numerator) ? -1 : 1;
    if (!isfinite(denominator) || !isfinite(numerator) || denominator == 0 || numerator == 0)
        return numerator / denominator;
    if (exponent_in(format, numerator) - exponent_in(format, denominator) <
        -format->bias - format->fraction_bits - 1)
        return sign * 0;
    return sign * (quotient != quotient ? INFINITY : fabs(quotient));
}

// clang-format off
ALIKE(div_scale_f32, f32, scale(&SINGLE, a, b, c, &out[MASK_AT + lane]))
ALIKE(div_scale_f64, f64, scale(&DOUBLE, a, b, c, &out[MASK_AT + lane]))
ALIKE(div_fmas_f32, f32, in->rows[3][lane] ? rescale_single(a, b, c) : fmaf(a, b, c))
ALIKE(div_fmas_f64, f64, in->rows[3][lane] ? rescale_double(a, b, c) : fma(a, b, c))
ALIKE(div_fixup_f32, f32, fix_up(&SINGLE, a, b, c))
ALIKE(div_fixup_f64, f64, fix_up(&DOUBLE, a, b, c))
// clang-format on
