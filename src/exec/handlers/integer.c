// Integer arithmetic. A plain multiplication is a multiply-add whose absent addend reads as zero.
#include "exec/handlers/lanes.h"

HANDLER(add)
{
    BY_WIDTH(MAP_ALIKE, a + b);
}

HANDLER(add_three)
{
    MAP_ALIKE(u32, a + b + c);
}

HANDLER(sub)
{
    BY_WIDTH(MAP_ALIKE, a - b);
}

static s64 clamp_to_s32(s64 value)
{
    return value > INT32_MAX ? INT32_MAX : value < INT32_MIN ? INT32_MIN : value;
}

HANDLER(add_saturating)
{
    MAP_ALIKE(s32, clamp_to_s32((s64)a + b));
}

HANDLER(sub_saturating)
{
    MAP_ALIKE(s32, clamp_to_s32((s64)a - b));
}

HANDLER(mad_low)
{
    BY_WIDTH(MAP_ALIKE, a * b + c);
}

// Sign extension makes the low 128 bits of an unsigned product right for signed factors too.
#define HIGH_HALF(a, b)                                  \
    (sizeof(a) == 8 ? (u64)((u128)(a) * (u128)(b) >> 64) \
                    : (u64)(a) * (u64)(b) >> (8 * sizeof(a) % 64))

HANDLER(mad_high)
{
    BY_TYPE(MAP_ALIKE, HIGH_HALF(a, b) + (u64)c);
}

HANDLER(mad_high_saturating)
{
    MAP_ALIKE(s32, clamp_to_s32(((s64)a * b >> 32) + c));
}

HANDLER(mad_wide)
{
    if (instruction->type == TYPE_S32)
        MAP(u64, s32, s32, u64, (u64)((s64)a * b) + c);
    else if (instruction->type == TYPE_U32)
        MAP(u64, u32, u32, u64, (u64)a * b + c);
    else if (instruction->type == TYPE_S16)
        MAP(u32, s16, s16, u32, (u32)(a * b) + c);
    else
        MAP(u32, u16, u16, u32, (u32)a * b + c);
}

static u64 product24(const Instruction *instruction, u32 a, u32 b)
{
    return is_signed(instruction->type) ? (u64)(sign_extend(a, 24) * sign_extend(b, 24))
                                        : (a & low_bits(24)) * (b & low_bits(24));
}

HANDLER(mad24_low)
{
    MAP_ALIKE(u32, product24(instruction, a, b) + c);
}

HANDLER(mad24_high)
{
    MAP_ALIKE(u32, (product24(instruction, a, b) >> 16) + c);
}

HANDLER(mad24_high_saturating)
{
    MAP_ALIKE(s32, clamp_to_s32(((s64)product24(instruction, (u32)a, (u32)b) >> 16) + c));
}

HANDLER(sad)
{
    BY_TYPE(MAP_ALIKE, (u64)c + (a < b ? (u64)b - (u64)a : (u64)a - (u64)b));
}

// PTX leaves division by zero unspecified; here it gives all ones. The most negative number
// divided by -1 wraps. Either would stop the host.
#define IS_MINUS_ONE(b) (is_signed(instruction->type) && (b) == (__typeof__(b))-1)

HANDLER(div)
{
    BY_TYPE(MAP_ALIKE, b == 0 ? UINT64_MAX : IS_MINUS_ONE(b) ? -(u64)a : (u64)(a / b));
}

HANDLER(rem)
{
    BY_TYPE(MAP_ALIKE, b == 0 ? UINT64_MAX : IS_MINUS_ONE(b) ? 0 : (u64)(a % b));
}

HANDLER(abs)
{
    if (instruction->type == TYPE_S64)
        MAP_ALIKE(s64, a < 0 ? -(u64)a : (u64)a);
    else if (instruction->type == TYPE_S32)
        MAP_ALIKE(s32, a < 0 ? -(u32)a : (u32)a);
    else
        MAP_ALIKE(s16, a < 0 ? -a : a);
}

HANDLER(neg)
{
    BY_WIDTH(MAP_ALIKE, -a);
}

HANDLER(min)
{
    BY_TYPE(MAP_ALIKE, a < b ? a : b);
}

HANDLER(max)
{
    BY_TYPE(MAP_ALIKE, a > b ? a : b);
}

HANDLER(min_relu)
{
    MAP_ALIKE(s32, a < 0 || b < 0 ? 0 : a < b ? a : b);
}

HANDLER(max_relu)
{
    MAP_ALIKE(s32, a < 0 && b < 0 ? 0 : a > b ? a : b);
}

HANDLER(add_pairs)
{
    MAP_ALIKE(u32, (u16)(a + b) | ((a >> 16) + (b >> 16)) << 16);
}

static u32 choose_half(const Instruction *instruction, u16 a, u16 b)
{
    u16 sign = instruction->type == TYPE_S16X2 ? 0x8000 : 0;
    u16 chosen = ((a ^ sign) < (b ^ sign)) == (instruction->op == OP_MIN_X2) ? a : b;
    return has_flag(instruction, FLAG_RELU) && chosen & sign ? 0 : chosen;
}

HANDLER(choose_pairs)
{
    MAP_ALIKE(u32, choose_half(instruction, a, b) | choose_half(instruction, a >> 16, b >> 16)
                                                        << 16);
}

// The pieces of `a` are bytes or halves, and each meets one byte of `b`.
static u32 dot(const Instruction *instruction, u32 a, u32 b)
{
    unsigned bits = instruction->op == OP_DP4A ? 8 : 16;
    u32 sum = 0;
    b >>= instruction->op == OP_DP2A_HI ? 16 : 0;
    for (unsigned shift = 0; shift < 32; shift += bits, b >>= 8) {
        u64 piece = a >> shift & low_bits(bits);
        sum += (u32)(is_signed(instruction->type) ? (u64)sign_extend(piece, bits) : piece) *
               (is_signed(instruction->source_type) ? (u32)(s8)b : (u8)b);
    }
    return sum;
}

HANDLER(dot_product)
{
    MAP_ALIKE(u32, dot(instruction, a, b) + c);
}

// The exact sum, before it is cut to the type's width. The carry is the bit above that.
typedef u128 Chain(u64 a, u64 b, u64 c, Type type);

static void run_chain(Warp *warp, const Instruction *instruction, SimtlabLanes lanes, Chain *chain,
                      unsigned carry_source)
{
    const Operand *sources = instruction->sources;
    SimtlabLanes carry_in =
        instruction->op == OP_SUB_CC ? ALL_TRUE : source_predicate(warp, &sources[carry_source]);
    SimtlabLanes carry_out = 0;
    EACH_BIT (lane, lanes) {
        u64 addend = carry_source > 2 ? source_value(warp, &sources[2], lane) : 0;
        u128 sum = chain(source_value(warp, &sources[0], lane),
                         source_value(warp, &sources[1], lane), addend, instruction->type);
        sum += has_lane(carry_in, lane);
        set_value(warp, &instruction->results[0], lane, (u64)sum);
        carry_out |= lane_if(sum >> TYPE_BITS[instruction->type] & 1, lane);
    }
    set_predicate(warp, &instruction->results[1], lanes, carry_out);
}

static u128 chain_add(u64 a, u64 b, u64 c, Type type)
{
    (void)type;
    return (u128)a + b + c;
}

// Subtraction adds the complement, so the flag is set when there is no borrow. The ISA's text has
// it the other way round, but nvcc's own 128-bit division follows a subc with an addc that needs
// this.
static u128 chain_sub(u64 a, u64 b, u64 c, Type type)
{
    return (u128)a + (~b & low_bits(TYPE_BITS[type])) + c;
}

static u128 chain_mad_low(u64 a, u64 b, u64 c, Type type)
{
    return (u128)(a * b & low_bits(TYPE_BITS[type])) + c;
}

static u128 chain_mad_high(u64 a, u64 b, u64 c, Type type)
{
    unsigned bits = TYPE_BITS[type];
    u128 product =
        is_signed(type) ? (u128)((s128)sign_extend(a, bits) * sign_extend(b, bits)) : (u128)a * b;
    return (product >> bits & low_bits(bits)) + c;
}

// The compiler splits every 64-bit sum into two of these, so they have a vector form.
static void add_words(Warp *warp, const Instruction *instruction, SimtlabLanes lanes, u32 flip)
{
    SimtlabLanes carry_in =
        instruction->op == OP_SUB_CC ? ALL_TRUE : source_predicate(warp, &instruction->sources[2]);
    const u32 *left = SOURCE(0);
    const u32 *right = SOURCE(1);
    Row sums;
    Mask carry_out = 0;
    EACH_LANE (lane) {
        u32 partial = left[lane] + (right[lane] ^ flip);
        sums[lane] = partial + has_lane(carry_in, lane);
        carry_out |= lane_if((partial < left[lane]) | (sums[lane] < partial), lane);
    }
    write_rows(warp, &instruction->results[0], sums, false, lanes);
    set_predicate(warp, &instruction->results[1], lanes, carry_out);
}

HANDLER(add_carry)
{
    if (TYPE_BITS[instruction->type] == 32)
        add_words(warp, instruction, lanes, 0);
    else
        run_chain(warp, instruction, lanes, chain_add, 2);
}

HANDLER(sub_borrow)
{
    if (TYPE_BITS[instruction->type] == 32)
        add_words(warp, instruction, lanes, UINT32_MAX);
    else
        run_chain(warp, instruction, lanes, chain_sub, 2);
}

HANDLER(mad_low_carry)
{
    run_chain(warp, instruction, lanes, chain_mad_low, 3);
}

HANDLER(mad_high_carry)
{
    run_chain(warp, instruction, lanes, chain_mad_high, 3);
}
