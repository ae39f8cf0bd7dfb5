// Integers and bits.
#include "exec/gcn/lanes/operations.h"

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

static inline s32 signed_24(u32 value)
{
    return (s32)(value << 8) >> 8;
}

static inline u32 unsigned_24(u32 value)
{
    return value & 0xffffff;
}

static inline u32 ones(u32 count)
{
    return (1U << count % 32) - 1;
}

static inline u32 signed_field(s32 value, u32 offset, u32 width)
{
    u32 sign = (1U << width % 32) >> 1;
    return (((u32)(value >> offset % 32) & ones(width)) ^ sign) - sign;
}

static inline u32 leading_zeros(u32 value)
{
    return value ? (u32)__builtin_clz(value) : UINT32_MAX;
}

// Selectors from 8 on give the sign of an odd byte, then zero, and then ones.
static inline u32 permute(u64 bytes, u32 selectors)
{
    u32 result = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        u32 selector = selectors >> shift & 0xff;
        u32 byte = selector < 8    ? (u32)(bytes >> 8 * selector)
                   : selector < 12 ? -(u32)(bytes >> (16 * (selector - 8) + 15) & 1)
                                   : -(u32)(selector > 12);
        result |= (byte & 0xff) << shift;
    }
    return result;
}

static inline u32 clamped_16(s32 value)
{
    return (u16)GREATER(LESSER(value, INT16_MAX), INT16_MIN);
}

// The third source is the carry in.
OPERATION(add)
{
    u32 ceiling = -(u32)in->clamps;
    EACH_INPUT(u32, u32, u32, {
        u32 sum = a + b + c;
        u32 carry = ((a & b) | ((a | b) & ~sum)) >> 31;
        out[lane] = sum | (-carry & ceiling);
        out[MASK_AT + lane] = carry;
    })
}

OPERATION(sub)
{
    u32 floor = -(u32)in->clamps;
    EACH_INPUT(u32, u32, u32, {
        u32 difference = a - b - c;
        u32 borrow = ((~a & b) | ((~a | b) & difference)) >> 31;
        out[lane] = difference & ~(-borrow & floor);
        out[MASK_AT + lane] = borrow;
    })
}

// clang-format off
// The mask is bit 64 of the sum.
OPERATION(mad_u64)
{
    EACH_INPUT(u32, u32, u64, {
        u64 sum = (u64)a * b + c;
        put_u64(out, lane, sum);
        out[MASK_AT + lane] = sum < c;
    })
}

OPERATION(mad_i64)
{
    EACH_INPUT(s32, s32, u64, {
        u64 product = (u64)((s64)a * b);
        u64 sum = product + c;
        put_u64(out, lane, sum);
        out[MASK_AT + lane] = (u32)((product ^ c) >> 63) ^ (sum < c);
    })
}

ALIKE(move, u32, a)
ALIKE(select, u32, c ? b : a)
ALIKE(add_u16, u32, LESSER(a + b, UINT16_MAX | ((u32)in->clamps - 1)))
ALIKE(mad_low, u32, a * b + c)
ALIKE(mad_i24, u32, (u32)signed_24(a) * (u32)signed_24(b) + c)
ALIKE(mad_u24, u32, unsigned_24(a) * unsigned_24(b) + c)
ALIKE(mul_high_i24, u32, (s64)signed_24(a) * signed_24(b) >> 32)
ALIKE(mul_high_u24, u32, (u64)unsigned_24(a) * unsigned_24(b) >> 32)
ALIKE(mul_high_u32, u32, (u64)a * b >> 32)
ALIKE(mul_high_i32, s32, (s64)a * b >> 32)
ALIKE(min_i32, s32, LESSER(a, b))
ALIKE(max_i32, s32, GREATER(a, b))
ALIKE(min_u32, u32, LESSER(a, b))
ALIKE(max_u32, u32, GREATER(a, b))
ALIKE(min3_i32, s32, LESSER(LESSER(a, b), c))
ALIKE(min3_u32, u32, LESSER(LESSER(a, b), c))
ALIKE(max3_i32, s32, GREATER(GREATER(a, b), c))
ALIKE(max3_u32, u32, GREATER(GREATER(a, b), c))
ALIKE(med3_i32, s32, GREATER(LESSER(a, b), LESSER(GREATER(a, b), c)))
ALIKE(med3_u32, u32, GREATER(LESSER(a, b), LESSER(GREATER(a, b), c)))
ALIKE(sad_u32, u32, GREATER(a, b) - LESSER(a, b) + c)
ALIKE(pack_u16, u32, LESSER(b, UINT16_MAX) << 16 | LESSER(a, UINT16_MAX))
ALIKE(pack_i16, s32, clamped_16(b) << 16 | clamped_16(a))

ALIKE(and, u32, a & b)
ALIKE(or, u32, a | b)
ALIKE(xor, u32, a ^ b)
ALIKE(not, u32, ~a)
ALIKE(shl_u32, u32, a << b % 32)
ALIKE(shr_u32, u32, a >> b % 32)
MIXED(shr_i32, s32, s32, u32, u32, a >> b % 32)
ALIKE(shl_16, u32, a << b % 16)
MIXED(shr_16, s32, s32, u32, u32, a >> b % 16)
MIXED(shl_u64, u64, u64, u32, u32, a << (u64)(b % 64))
MIXED(shr_u64, u64, u64, u32, u32, a >> (u64)(b % 64))
MIXED(shr_i64, s64, s64, u32, u32, a >> (u64)(b % 64))
ALIKE(field_u32, u32, a >> b % 32 & ones(c))
MIXED(field_i32, u32, s32, u32, u32, signed_field(a, b, c))
ALIKE(insert, u32, (a & b) | (~a & c))
ALIKE(field_mask, u32, ones(a) << b % 32)
ALIKE(align_bits, u32, ((u64)a << 32 | b) >> c % 32)
ALIKE(align_bytes, u32, ((u64)a << 32 | b) >> 8 * (c % 4))
ALIKE(permute, u32, permute((u64)a << 32 | b, c))
ALIKE(reverse, u32, reversed_bits(a) >> 32)
ALIKE(leading_zeros, u32, leading_zeros(a))
ALIKE(leading_signs, s32, leading_zeros((u32)(a ^ a >> 31)))
ALIKE(trailing_zeros, u32, a ? simtlab_first(a) : UINT32_MAX)
ALIKE(count_ones, u32, count_bits(a) + b)
ALIKE(count_low_lanes, u32, count_bits(a & low_bits(lane)) + b)
ALIKE(count_high_lanes, u32, count_bits((u64)a << 32 & low_bits(lane)) + b)
    // clang-format on
