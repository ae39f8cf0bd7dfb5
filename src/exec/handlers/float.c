// Floating-point arithmetic. The caller has set the host's rounding mode.
#include <float.h>
#include <tgmath.h>

#include "exec/handlers/halves.h"

static void saturate_result(Warp *warp, const Operand *result, SimtlabLanes lanes)
{
    EACH_BIT (lane, result->kind == OPERAND_REGISTER ? lanes : 0) {
        u32 *row = register_row(warp, result->index);
        put_f32(row, lane, (f32)saturate(get_f32(row, lane)));
    }
}

// Each takes an expression of x, y and z: the sources, flushed if the instruction asks for that.
#define FLUSHED(least, ...)                                        \
    MAP_ALIKE(f32, ({                                              \
                  __attribute__((unused)) f32 x = flush(a, least); \
                  __attribute__((unused)) f32 y = flush(b, least); \
                  __attribute__((unused)) f32 z = flush(c, least); \
                  canonical(flush(__VA_ARGS__, least));            \
              }))

#define SINGLE(...)                                                 \
    do {                                                            \
        if (has_flag(instruction, FLAG_FTZ))                        \
            FLUSHED(SMALLEST_NORMAL, __VA_ARGS__);                  \
        else                                                        \
            FLUSHED(0, __VA_ARGS__);                                \
        if (has_flag(instruction, FLAG_SAT))                        \
            saturate_result(warp, &instruction->results[0], lanes); \
    } while (0)

#define DOUBLE(...)                                  \
    MAP_ALIKE(f64, ({                                \
                  __attribute__((unused)) f64 x = a; \
                  __attribute__((unused)) f64 y = b; \
                  __attribute__((unused)) f64 z = c; \
                  settle_nan(__VA_ARGS__, a, b, c);  \
              }))

#define EITHER(...)                        \
    do {                                   \
        if (instruction->type == TYPE_F32) \
            SINGLE(__VA_ARGS__);           \
        else                               \
            DOUBLE(__VA_ARGS__);           \
    } while (0)

HANDLER(fadd)
{
    EITHER(x + y);
}

HANDLER(fsub)
{
    EITHER(x - y);
}

HANDLER(fmul)
{
    EITHER(x * y);
}

// The compiler negates at most one source.
HANDLER(fma)
{
    if (instruction->sources[0].negated)
        EITHER(fma(-x, y, z));
    else if (instruction->sources[2].negated)
        EITHER(fma(x, y, -z));
    else
        EITHER(fma(x, y, z));
}

HANDLER(fdiv)
{
    EITHER(x / y);
}

HANDLER(frcp)
{
    EITHER(1 / x);
}

HANDLER(fsqrt)
{
    EITHER(sqrt(x));
}

// These three touch only the sign, even of a NaN.
HANDLER(fabs)
{
    u32 least = flush_floor(instruction);
    if (instruction->type == TYPE_F32)
        MAP(u32, f32, u32, u32, float_bits(flush(a, least)) & ~FLOAT_SIGN);
    else
        MAP_ALIKE(u64, a & ~DOUBLE_SIGN);
}

HANDLER(fneg)
{
    u32 least = flush_floor(instruction);
    if (instruction->type == TYPE_F32)
        MAP(u32, f32, u32, u32, float_bits(flush(a, least)) ^ FLOAT_SIGN);
    else
        MAP_ALIKE(u64, a ^ DOUBLE_SIGN);
}

HANDLER(copysign)
{
    u64 sign = instruction->type == TYPE_F32 ? FLOAT_SIGN : DOUBLE_SIGN;
    BY_WIDTH(MAP_ALIKE, (a & sign) | (b & ~sign));
}

// A NaN loses to a number, and -0 is less than +0.
HANDLER(fmin)
{
    if (instruction->flags & RANGE(FLAG_NAN, FLAG_XORSIGN))
        SINGLE((f32)extreme(instruction, false, x, y));
    else
        EITHER(x < y || isnan(y) || (x == y && signbit(x)) ? x : y);
}

HANDLER(fmax)
{
    if (instruction->flags & RANGE(FLAG_NAN, FLAG_XORSIGN))
        SINGLE((f32)extreme(instruction, true, x, y));
    else
        EITHER(x > y || isnan(y) || (x == y && signbit(y)) ? x : y);
}

// PTX counts zero as normal.
static bool is_of_class(Mode class, f64 value, f64 smallest_normal)
{
    bool subnormal = value != 0 && fabs(value) < smallest_normal;
    switch (class) {
    case MODE_FINITE:
        return isfinite(value);
    case MODE_INFINITE:
        return isinf(value);
    case MODE_NUMBER:
        return !isnan(value);
    case MODE_NOTANUMBER:
        return isnan(value);
    case MODE_NORMAL:
        return isfinite(value) && !subnormal;
    default:
        return subnormal;
    }
}

HANDLER(testp)
{
    const u32 *rows = SOURCE(0);
    Mask truth = 0;
    EACH_LANE (lane)
        truth |= lane_if(instruction->type == TYPE_F32
                             ? is_of_class(instruction->mode, get_f32(rows, lane), FLT_MIN)
                             : is_of_class(instruction->mode, get_f64(rows, lane), DBL_MIN),
                         lane);
    set_predicate(warp, &instruction->results[0], lanes, truth);
}

// The approximations are closer to the true value than hardware's, and within the ISA's bounds.

// Hardware multiplies by a reciprocal, which underflows for the largest divisors.
HANDLER(div_approx)
{
    SINGLE(fabs(y) > 0x1p126F ? x * copysign(0.0F, y) : x / y);
}

// The flushing double-precision forms read and write only the upper word.
#define UPPER_WORD 0xffffffff00000000U

static f64 flush_double(f64 value)
{
    return fabs(value) < DBL_MIN ? copysign(0.0, value) : value;
}

static f64 coarse_source(f64 value)
{
    return isnan(value) ? value : flush_double(as_double(double_bits(value) & UPPER_WORD));
}

static u64 coarse_result(f64 value)
{
    return (isnan(value) ? ~DOUBLE_SIGN : double_bits(flush_double(value))) & UPPER_WORD;
}

HANDLER(rcp_approx)
{
    if (instruction->type == TYPE_F32)
        SINGLE(1 / x);
    else
        MAP(u64, f64, u32, u32, coarse_result(1 / coarse_source(a)));
}

HANDLER(rsqrt)
{
    if (instruction->type == TYPE_F32)
        SINGLE((f32)(1 / sqrt((f64)x)));
    else if (has_flag(instruction, FLAG_FTZ))
        MAP(u64, f64, u32, u32, coarse_result(1 / sqrt(coarse_source(a))));
    else
        DOUBLE(1 / sqrt(x));
}

HANDLER(sin)
{
    SINGLE(sin(x));
}

HANDLER(cos)
{
    SINGLE(cos(x));
}

HANDLER(lg2)
{
    SINGLE(log2(x));
}

HANDLER(ex2)
{
    SINGLE(exp2(x));
}

HANDLER(tanh)
{
    SINGLE(tanh(x));
}
