// The frame that handlers are written in. A handler gives one lane's result as an expression; the
// loop around it has a fixed length and no aliasing, so the compiler turns it into vector code.
// This folder is compiled once for each CPU_LEVEL, and once more for rows of 64 lanes.
#ifndef EXEC_HANDLERS_LANES_H
#define EXEC_HANDLERS_LANES_H

#include "exec/floats.h"
#include "exec/threads.h"

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define AT_THIS_LEVEL(name) JOIN(name, CPU_LEVEL)

#define OP(id, name, operands, types, flags, modes, class, steps, handler) \
    Handler AT_THIS_LEVEL(run_##handler);
#include "ir/opcodes.def"
#undef OP

#define HANDLER(name) \
    void AT_THIS_LEVEL(run_##name)(Warp * warp, const Instruction *instruction, SimtlabLanes lanes)

#define EACH_LANE(lane) for (unsigned lane = 0; (lane) < ROW_LANES; (lane)++)

// A register's bits above a narrow value are unspecified: reading it as its type discards them.
typedef uint8_t u8;
typedef int8_t s8;
typedef uint16_t u16;
typedef int16_t s16;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;
__extension__ typedef unsigned __int128 u128;
__extension__ typedef __int128 s128;
typedef float f32;
typedef double f64;

typedef u32 Row[ROW_LANES];
// A bit for each lane of a row. The narrower it is, the better it vectorises.
#if ROW_LANES > 32
typedef u64 Mask;
#else
typedef u32 Mask;
#endif

#define LANE_ACCESSORS(T, from_bits, to_bits)                                            \
    static inline T get_##T(const u32 *rows, unsigned lane)                              \
    {                                                                                    \
        return from_bits(sizeof(T) == 8 ? rows[lane] | (u64)rows[ROW_LANES + lane] << 32 \
                                        : rows[lane]);                                   \
    }                                                                                    \
    static inline void put_##T(u32 *rows, unsigned lane, T value)                        \
    {                                                                                    \
        rows[lane] = (u32)to_bits(value);                                                \
        if (sizeof(T) == 8)                                                              \
            rows[ROW_LANES + lane] = (u32)((u64)to_bits(value) >> 32);                   \
    }

LANE_ACCESSORS(u8, (u8), (u32))
LANE_ACCESSORS(s8, (s8), (u32))
LANE_ACCESSORS(u16, (u16), (u32))
LANE_ACCESSORS(s16, (s16), (u32))
LANE_ACCESSORS(u32, (u32), (u32))
LANE_ACCESSORS(s32, (s32), (u32))
LANE_ACCESSORS(u64, (u64), (u64))
LANE_ACCESSORS(s64, (s64), (u64))
LANE_ACCESSORS(f32, as_float, float_bits)
LANE_ACCESSORS(f64, as_double, double_bits)

// A table, since the baseline has no vector shift by lane.
#define FOUR_BITS(n) (Mask)1 << (n), (Mask)2 << (n), (Mask)4 << (n), (Mask)8 << (n)
#define SIXTEEN_BITS(n) FOUR_BITS(n), FOUR_BITS((n) + 4), FOUR_BITS((n) + 8), FOUR_BITS((n) + 12)
static const Mask LANE_BIT[ROW_LANES] = {
    SIXTEEN_BITS(0),
    SIXTEEN_BITS(16),
#if ROW_LANES > 32
    SIXTEEN_BITS(32),
    SIXTEEN_BITS(48),
#endif
};

static inline bool has_lane(SimtlabLanes lanes, unsigned lane)
{
    return (Mask)lanes & LANE_BIT[lane];
}

static inline Mask lane_if(bool condition, unsigned lane)
{
    return -(Mask)condition & LANE_BIT[lane];
}

// As wide as the level's registers.
#ifdef __AVX512F__
typedef u32 Vector __attribute__((vector_size(64), aligned(1), may_alias));
#else
typedef u32 Vector __attribute__((vector_size(32), aligned(1), may_alias));
#endif

enum { ROW_VECTORS = sizeof(Row) / sizeof(Vector) };

// In pieces as wide as those that the next instruction will load, which memcpy's are not.
static inline void copy_row(void *restrict to, const void *restrict from)
{
    for (unsigned i = 0; i < ROW_VECTORS; i++)
        ((Vector *)to)[i] = ((const Vector *)from)[i];
}

static inline void write_row(u32 *restrict row, const u32 *restrict values, SimtlabLanes lanes)
{
    if (lanes == low_bits(ROW_LANES)) {
        copy_row(row, values);
        return;
    }
    EACH_LANE (lane)
        row[lane] ^= (row[lane] ^ values[lane]) & -(u32)has_lane(lanes, lane);
}

static inline void write_rows(Warp *warp, const Operand *result, const u32 *rows, bool wide,
                              SimtlabLanes lanes)
{
    if (result->kind != OPERAND_REGISTER)
        return;
    write_row(register_row(warp, result->index), rows, lanes);
    if (wide)
        write_row(register_row(warp, result->index + 1), rows + ROW_LANES, lanes);
}

#define SOURCE(i) source_row(warp, &instruction->sources[i])

// Sets the result, of type R, to an expression of the sources a, b and c, of types A, B and C.
#define MAP(R, A, B, C, ...)                                                     \
    do {                                                                         \
        const u32 *rows_a = SOURCE(0);                                           \
        const u32 *rows_b = SOURCE(1);                                           \
        const u32 *rows_c = SOURCE(2);                                           \
        u32 rows[2 * ROW_LANES];                                                 \
        EACH_LANE (lane) {                                                       \
            __attribute__((unused)) A a = get_##A(rows_a, lane);                 \
            __attribute__((unused)) B b = get_##B(rows_b, lane);                 \
            __attribute__((unused)) C c = get_##C(rows_c, lane);                 \
            put_##R(rows, lane, (R)(__VA_ARGS__));                               \
        }                                                                        \
        write_rows(warp, &instruction->results[0], rows, sizeof(R) == 8, lanes); \
    } while (0)

#define MAP_ALIKE(T, ...) MAP(T, T, T, T, __VA_ARGS__)

// Each expands `form(T, ...)` for the C type T that suits the instruction's.
#define BY_WIDTH(form, ...)                     \
    do {                                        \
        if (TYPE_BITS[instruction->type] == 64) \
            form(u64, __VA_ARGS__);             \
        else                                    \
            form(u32, __VA_ARGS__);             \
    } while (0)

#define BY_INTEGER_TYPE(type, form, ...) \
    do {                                 \
        if ((type) == TYPE_S32)          \
            form(s32, __VA_ARGS__);      \
        else if ((type) == TYPE_S64)     \
            form(s64, __VA_ARGS__);      \
        else if ((type) == TYPE_S16)     \
            form(s16, __VA_ARGS__);      \
        else if (TYPE_BITS[type] == 32)  \
            form(u32, __VA_ARGS__);      \
        else if (TYPE_BITS[type] == 64)  \
            form(u64, __VA_ARGS__);      \
        else                             \
            form(u16, __VA_ARGS__);      \
    } while (0)

#define BY_TYPE(form, ...) BY_INTEGER_TYPE(instruction->type, form, __VA_ARGS__)

static inline u32 flush_floor(const Instruction *instruction)
{
    return has_flag(instruction, FLAG_FTZ) ? SMALLEST_NORMAL : 0;
}

#endif
