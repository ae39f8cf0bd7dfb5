// Comparisons, and tests of a float's class.
#include <float.h>
#include <math.h>

#include "exec/gcn/lanes/operations.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

// The bits that a test of class has. Positive classes mirror the negative ones.
enum {
    SIGNALLING,
    QUIET,
    MINUS_INFINITY,
    MINUS_NORMAL,
    MINUS_DENORMAL,
    MINUS_ZERO,
    LAST_CLASS = 9
};

static inline u32 meets(u32 condition, u32 less, u32 equal, u32 greater)
{
    u32 relation = less * LESS | equal * EQUAL | greater * GREATER |
                   ((less | equal | greater) ^ 1) * UNORDERED;
    return (condition & relation) != 0;
}

static inline u32 is_in_class(f64 value, bool is_quiet, f64 smallest_normal, u32 classes)
{
    f64 size = fabs(value);
    u32 negative = size == INFINITY          ? MINUS_INFINITY
                   : size >= smallest_normal ? MINUS_NORMAL
                   : size > 0                ? MINUS_DENORMAL
                                             : MINUS_ZERO;
    u32 class = signbit(value) ? negative : MINUS_INFINITY + LAST_CLASS - negative;
    return classes >> (value != value ? is_quiet : class) & 1;
}

// clang-format off
#define COMPARE(T) TEST(compare_##T, T, T, meets(in->condition, a < b, a == b, a > b))

COMPARE(s32)
COMPARE(u32)
COMPARE(s64)
COMPARE(u64)
COMPARE(f32)
COMPARE(f64)
TEST(class_f32, u32, u32, is_in_class(as_float(a), a >> 22 & 1, FLT_MIN, b))
TEST(class_f64, u64, u32, is_in_class(as_double(a), a >> 51 & 1, DBL_MIN, b))
TEST(class_f16, u64, u32, is_in_class(as_double(a), a >> 51 & 1, 0x1p-14, b))
// clang-format on
