// AMD's GCN machine code: its table of instructions, a decoded one, and a kernel's set-up. Vector
// registers are the IR's general registers. Scalar ones appear only here.
#ifndef IR_GCN_H
#define IR_GCN_H

#include "ir/instruction.h"

typedef enum { GCN1, GCN3, GCN_GENERATIONS } GcnGeneration;

enum { GCN_LANES = 64, GCN_VECTOR_REGISTERS = 256 };

// Scalar operands' codes. Those below GCN_SCALARS are registers.
enum {
    GCN_FLAT_SCRATCH = 102, // in GCN3
    GCN_VCC = 106,
    GCN_M0 = 124,
    GCN_EXEC = 126,
    GCN_SCALARS = 128,
    GCN_VCCZ = 251,
    GCN_EXECZ,
    GCN_SCC,
};

// The predicates that guard instructions. All but the first hold in every lane or in none.
enum { GCN_ENABLED, GCN_SCC_IS_SET, GCN_ANY_VCC, GCN_ANY_EXEC };

// A wavefront has constant rows of its own. After the two of zeros come two that hold the address,
// or the place in a jump's table, that it has just worked out from its scalar registers.
enum { GCN_ADDRESS_ROW = 2, GCN_OWN_ROWS = 4 };

// Fields of the MODE register. Those for denormals have a bit for inputs and then one for results.
enum {
    GCN_ROUNDING = 0xf,
    GCN_SINGLE_DENORMALS = 1 << 4,
    GCN_OTHER_DENORMALS = 1 << 6,
    GCN_CLAMPS_NAN = 1 << 8,
    GCN_IEEE = 1 << 9,
};

// By SimtlabWaitCounter. The second is what each one's bits can hold.
static const char *const GCN_COUNTER_NAMES[] = {"vmcnt", "lgkmcnt", "expcnt"};
static const uint8_t GCN_COUNTER_LIMITS[] = {15, 15, 7};

// A bit for each scalar register.
__extension__ typedef unsigned __int128 ScalarSet;

// clang-format off
#define GCN_FORMATS(X) \
    X(SOP2) X(SOPK) X(SOP1) X(SOPC) X(SOPP) X(SMEM) X(VOP2) X(VOP1) X(VOPC) X(VOP3) X(DS) X(MUBUF) \
    X(FLAT) X(MTBUF) X(MIMG) X(EXP) X(VINTRP)
#define AS_GCN_FORMAT(id) GCN_##id,
typedef enum { GCN_NO_FORMAT, GCN_FORMATS(AS_GCN_FORMAT) } GcnFormat;

// What the rows of gcn_scalar.def do.
typedef enum {
    GCN_MOVE, GCN_MOVE_IF, GCN_SELECT, GCN_ADD, GCN_SUB, GCN_ADD_CARRY, GCN_SUB_BORROW, GCN_MUL,
    GCN_MIN, GCN_MAX, GCN_ABS, GCN_ABS_DIFFERENCE,
    GCN_AND, GCN_OR, GCN_XOR, GCN_AND_NOT, GCN_OR_NOT, GCN_NAND, GCN_NOR, GCN_XNOR, GCN_NOT,
    GCN_SHIFT_LEFT, GCN_SHIFT_RIGHT, GCN_FIELD_MASK, GCN_FIELD, GCN_REVERSE, GCN_COUNT_ZEROS,
    GCN_COUNT_ONES, GCN_FIRST_ZERO, GCN_FIRST_ONE, GCN_LEADING_BITS, GCN_EXTEND_BYTE,
    GCN_EXTEND_SHORT, GCN_CLEAR_BIT, GCN_SET_BIT, GCN_WHOLE_QUADS, GCN_QUAD_MASK,
    GCN_EQ, GCN_NE, GCN_GT, GCN_GE, GCN_LT, GCN_LE, GCN_BIT_IS_CLEAR, GCN_BIT_IS_SET,
    GCN_GET_PC, GCN_GET_MODE, GCN_SET_MODE, GCN_GET_TIME,
    GCN_READ_LANE, GCN_READ_FIRST_LANE, GCN_WRITE_LANE,
    // These become ordinary opcodes.
    GCN_NOP, GCN_WAIT, GCN_END, GCN_TRAP, GCN_BARRIER, GCN_INVALIDATE, GCN_JUMP_TO, GCN_BRANCH,
    GCN_IF_NOT_SCC, GCN_IF_SCC, GCN_IF_NO_VCC, GCN_IF_VCC, GCN_IF_NO_EXEC, GCN_IF_EXEC,
} GcnOperation;
// clang-format on

typedef enum { GCN_VECTOR_ROW, GCN_SCALAR_ROW, GCN_MEMORY_ROW, GCN_MISSING_ROW } GcnFamily;

enum {
    GCN_TESTS = 1,             // SCC says whether its result is not zero
    GCN_SAVES_EXEC = 1 << 1,   // EXEC is its last source and gets its value; its result is the old
    GCN_ACCUMULATES = 1 << 2,  // its result's register is its last source
    GCN_REVERSED = 1 << 3,     // its first two sources change places
    GCN_KEEPS = 1 << 4,        // denormals, whatever the mode
    GCN_FLUSHES = 1 << 5,      // the opposite
    GCN_SATURATES = 1 << 6,    // as an integer, under `clamp`
    GCN_READS_VCC = 1 << 7,    // as its last source
    GCN_WRITES_EXEC = 1 << 8,  // with its mask
    GCN_FROM_INDEXED = 1 << 9, // M0 is added to its source's register number
    GCN_TO_INDEXED = 1 << 10,  // or to its result's
    GCN_ONLY_SHORT = 1 << 11,  // it has no VOP3 or SDWA form
    GCN_RETURNS = 1 << 12,     // a DS atomic that gives the old value
    GCN_PAIR = 1 << 13,        // a DS access with two offsets, counted in elements
    GCN_STRIDED = 1 << 14,     // or in rows of them
};

enum { GCN_NUMBER_BITS = 10 };

// The .def files explain the columns.
typedef struct {
    char name[28], signature[8];
    uint16_t numbers[GCN_GENERATIONS]; // a format, above a number within it; or zero
    uint16_t traits;
    uint8_t family;
    uint8_t conditions; // that follow its number, if it is a family of comparisons
    uint8_t operation;  // a GcnOperation, or an access's Opcode
    uint8_t unit, steps;
    uint8_t type, length, mode; // of an access
} GcnRow;

// The vector rows come first.
extern const GcnRow GCN_ROWS[];
extern const unsigned GCN_ROW_COUNT;

typedef enum {
    GCN_ABSENT,
    GCN_VECTOR,
    GCN_SCALAR,
    GCN_CONSTANT,
    GCN_STATUS, // GCN_VCCZ, GCN_EXECZ or GCN_SCC
} GcnOperandKind;

// The part of a register that SDWA selects.
typedef enum { GCN_BYTE_0, GCN_WORD_0 = 4, GCN_WORD_1, GCN_DWORD } GcnSelect;
typedef enum { GCN_PAD, GCN_SIGN_EXTEND, GCN_PRESERVE } GcnUnused;

typedef struct {
    uint8_t kind;
    char letter;  // of its row's signature
    uint8_t type; // a Type. A mask's is TYPE_PRED
    uint8_t words, index;
    uint8_t select;
    bool negated, absolute, extends;
    bool is_plain;  // whole words, as integers, a mask or a single, with no modifier or index
    uint64_t value; // of a constant
} GcnOperand;

// An access's sources.
enum { GCN_ADDRESS, GCN_DATA, GCN_SECOND_DATA, GCN_BASE = GCN_SECOND_DATA, GCN_DISPLACEMENT };

struct GcnForm {
    const GcnRow *row;
    uint16_t row_number;
    uint8_t generation, format; // the second as it was encoded
    uint8_t source_count;       // with those that the text leaves out
    uint8_t condition;          // a bit each for less, equal, greater and unordered
    uint8_t scale;              // of the result: none, 2, 4 or a half
    uint8_t unused;             // a GcnUnused
    bool clamps, is_sdwa;
    bool glc, slc, gds, offen, idxen, addr64;
    GcnOperand result, mask, sources[4]; // the mask is a second result, or a comparison's only one
    uint16_t immediate;                  // of a SOPP or a SOPK, or an access's offsets
    uint32_t at, size;                   // in bytes, within the loaded object
    ScalarSet reads, writes;
    // Ordinary accesses that do the same between them: a pair's halves, or a vector's words.
    Code parts;
};

static inline bool gcn_has(const GcnForm *form, unsigned traits)
{
    return form->row->traits & traits;
}

// In either instruction set.
static inline bool reads_clock(const Instruction *instruction)
{
    const GcnForm *form = instruction->gcn;
    if (form)
        return form->row->family == GCN_SCALAR_ROW && form->row->operation == GCN_GET_TIME;
    uint64_t special = instruction->sources[0].value;
    return instruction->op == OP_SPECIAL && special >= SPECIAL_CLOCK && special <= SPECIAL_CLOCK_HI;
}

static inline bool gcn_is_vector_format(GcnFormat format)
{
    return format >= GCN_VOP2 && format <= GCN_VOP3;
}

// What amd_kernel_code_t asks to have in its first scalar registers, in this order.
typedef enum {
    GCN_SCRATCH_BUFFER,
    GCN_DISPATCH_POINTER,
    GCN_QUEUE_POINTER,
    GCN_ARGUMENT_POINTER,
    GCN_DISPATCH_NUMBER,
    GCN_FLAT_SCRATCH_START,
    GCN_SCRATCH_SIZE,
    GCN_GROUP_COUNT_X,
    GCN_USER_VALUES = GCN_GROUP_COUNT_X + 3,
    // These start at `user_registers`.
    GCN_GROUP_X = GCN_USER_VALUES,
    GCN_GROUP_INFO = GCN_GROUP_X + 3,
    GCN_SCRATCH_OFFSET,
} GcnStartValue;

typedef struct GcnKernel {
    uint32_t start_values; // a bit for each
    unsigned user_registers, thread_axes;
    uint32_t mode;
    unsigned vector_registers, scalar_registers;
    unsigned argument_bytes, lds_bytes, gds_bytes, scratch_bytes;
    bool has_dynamic_stack;
    const Symbol *image, *gds; // the object's code and data; its global data store, or NULL
} GcnKernel;

#endif
