// Small arithmetic that every layer needs.
#ifndef BASE_BITS_H
#define BASE_BITS_H

#include "simtlab/machine.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define NEVER UINT64_MAX

#define EACH_BIT SIMTLAB_EACH_BIT

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : simtlab_bit(count) - 1;
}

static inline unsigned count_bits(uint64_t bits)
{
    return (unsigned)__builtin_popcountll(bits);
}

// A bit for each of eight bytes that has the value.
static inline unsigned bytes_equal_to(const uint8_t *bytes, uint8_t value)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t differences;
    __builtin_memcpy(&differences, bytes, sizeof differences);
    differences ^= ones * value;
    uint64_t nonzero = ((differences & 0x7f * ones) + 0x7f * ones) | differences;
    return (unsigned)((~nonzero >> 7 & ones) * 0x0102040810204080U >> 56);
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

// Folds `value` into a running hash.
static inline uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return (hash ^ hash >> 32) + 1;
}

static inline uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return mix(hash, 0);
}

#endif
