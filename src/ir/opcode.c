#include "ir/opcode.h"

#include <stddef.h>

_Static_assert(OP_TX_ST == OP_COUNT - 1, "any opcode after OP_TX_LD is taken for a transaction's");

#define TYPE_NAME(id, name, bits) name,
#define TYPE_WIDTH(id, name, bits) bits,
#define NAME(id, name) name,

const char *const TYPE_NAMES[TYPE_COUNT] = {TYPE_LIST(TYPE_NAME)};
const uint8_t TYPE_BITS[TYPE_COUNT] = {TYPE_LIST(TYPE_WIDTH)};
const char *const SPACE_NAMES[SPACE_COUNT] = {SPACE_LIST(NAME)};
const char *const MODE_NAMES[MODE_COUNT] = {MODE_LIST(NAME)};
const char *const FLAG_NAMES[FLAG_COUNT] = {FLAG_LIST(NAME)};
const char *const SPECIAL_NAMES[SPECIAL_COUNT] = {SPECIAL_LIST(NAME)};

// The shorthand of opcodes.def.
#define T(type) ONLY(TYPE_##type)
#define F(flag) ONLY(FLAG_##flag)
#define FLAGS(first, last) RANGE(FLAG_##first, FLAG_##last)
#define MODES(first, last) RANGE(MODE_##first, MODE_##last)

#define BITS (T(B16) | T(B32) | T(B64))
#define SIGNED (T(S16) | T(S32) | T(S64))
#define WORDS (T(U32) | T(S32))
#define NARROW (T(U16) | T(S16) | WORDS)
#define LONG (WORDS | T(U64) | T(S64))
#define INTEGERS (NARROW | LONG)
#define FLOATS (T(F32) | T(F64))
#define VALUES (BITS | INTEGERS | FLOATS)
#define NUMBERS (T(U8) | T(S8) | INTEGERS | FLOATS)
#define HALVES RANGE(TYPE_F16, TYPE_BF16X2)
#define PAIRS (T(U16X2) | T(S16X2))
#define EIGHTS (T(E4M3X2) | T(E5M2X2))
#define ANY (T(B8) | BITS | T(B128) | NUMBERS)
#define ATOMS (T(B32) | T(B64) | LONG | FLOATS | HALVES)

#define ROUND FLAGS(RN, RP)
#define HALF_SUM (F(RN) | F(FTZ) | F(SAT))
#define EXTREME (F(FTZ) | FLAGS(NAN, ABS))
#define NARROWING (FLAGS(RN, RZ) | FLAGS(RELU, SATFINITE))
#define ORDER (FLAGS(RELAXED, ACQ_REL) | FLAGS(CTA, GPU) | F(SYS))
#define ACCESS (FLAGS(V2, VOLATILE) | ORDER | FLAGS(L1_NO_ALLOCATE, MMIO))
#define UPDATE (ORDER | FLAGS(V2, V4) | FLAGS(V8, NOFTZ) | F(CACHE_HINT))

const OpInfo OPCODES[OP_COUNT] = {
#define OP(id, name, operands, types, flags, modes, class, steps, handler) \
    {name, operands, types, flags, modes, CLASS_##class, steps},
#include "ir/opcodes.def"
};
