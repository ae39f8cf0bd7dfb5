// One instruction. Front ends make it with virtual registers and labels; `compile` leaves it with
// physical registers and PCs, ready to execute.
#ifndef IR_INSTRUCTION_H
#define IR_INSTRUCTION_H

#include <stdio.h>

#include "base/arena.h"
#include "ir/opcode.h"
#include "simtlab/instructions.h"

// The width that PTX's warp-wide instructions are defined for. The simulated one is warp.width.
enum { WARP_SIZE = 32 };

enum { MAX_RESULTS = 4, MAX_SOURCES = 5, INSTRUCTION_BYTES = 16 };

enum { LONGEST_LIST = 144 }; // of further results, or sources

typedef struct Symbol Symbol;

typedef enum {
    OPERAND_NONE,
    OPERAND_REGISTER,
    OPERAND_PREDICATE,
    OPERAND_IMMEDIATE,
    OPERAND_PARAMETER, // the kernel's parameter bytes at offset `value`, as a constant-bank operand
    OPERAND_CONSTANT,  // the same for constant memory at address `value`
    OPERAND_SPECIAL,   // special register number `value`
    OPERAND_SYMBOL,    // the address of `symbol`, plus `value`
    OPERAND_LABEL,     // the PC of label `value`
} OperandKind;

typedef enum { WHOLE, LOW_HALF, HIGH_HALF } Half;

typedef struct {
    uint8_t kind; // an OperandKind
    bool wide;    // 64 bits, in two registers
    bool negated; // a predicate's complement, or an fma source's negative
    uint8_t half; // a Half, of a virtual pair
    // A register's number. In a compiled program, any other source's row among its constants.
    uint32_t index;
    uint64_t value;
    Symbol *symbol;
} Operand;

// A line of the program's source. It may have been inlined into another.
typedef struct Location {
    const char *const *file;
    unsigned line, column;
    const struct Location *caller;
} Location;

typedef ARRAY(Symbol *) Symbols;

typedef struct {
    Symbols results, arguments;
} Signature;

typedef ARRAY(Operand) Operands;

// What a family's mnemonic says beyond the common words. Each is in ir/, under the family's name.
typedef struct MatrixForm MatrixForm;
typedef struct TextureForm TextureForm;
typedef struct AsyncForm AsyncForm;
typedef struct VideoForm VideoForm;
typedef struct GcnForm GcnForm;

typedef ARRAY(uint32_t) JumpTable; // labels, or PCs once compiled

typedef struct {
    SimtlabInstruction timing;
    uint8_t op;                // an Opcode
    uint8_t type, source_type; // each a Type
    uint8_t space;             // a Space
    uint8_t mode;              // a Mode
    uint8_t combine;           // the Mode that joins a comparison to a predicate
    uint8_t result_count, source_count;
    bool ends_block;     // the divergence model hears where its lanes go
    bool outgoing;       // `offset` counts from the end of the frame, where a callee's begins
    bool writes_first;   // no earlier value of its results can reach it
    bool has_own_timing; // a fence, or one of a family
    bool unaligned;      // a barrier that threads may reach at different instructions
    bool completes;      // it writes the second half of a virtual pair
    bool never_unrolled; // the label of a loop
    bool is_predicated;  // its guard stands for a branch
    bool is_step;        // of a sequence, so it takes one pass through its unit
    bool launches;       // a service that launches a kernel
    uint8_t placement;   // placement_on the unit that the compiler chose for it, or zero
    uint64_t flags;
    GcnForm *gcn;                // NULL unless it is GCN's machine code, of any opcode
    uint32_t target, reconverge; // labels, or PCs once compiled
    int64_t offset;              // added to an address
    Operand guard, results[MAX_RESULTS], sources[MAX_SOURCES];
    // Lists too long for those, such as a matrix's fragments. Only validation and allocation
    // look into them.
    Operands more_results, more_sources;
    union {
        const MatrixForm *matrix;
        const TextureForm *texture;
        const AsyncForm *async;
        const Symbol *service;
        const VideoForm *video;
        const SimtlabInstructionHooks *custom;
        const JumpTable *table; // of brx.idx, whose `target` is the lowest PC in it
    };
    const char *spelling; // the mnemonic, where the common words cannot say it
    const Signature *call;
    unsigned ptx_count; // PTX instructions that it stands for
    // More of them, that a branch skipped before it became this guard. They count if it holds.
    unsigned guarded_ptx_count;
    unsigned ptx_line; // in GCN, its byte offset in the loaded object
    const char *ptx_file;
    const Location *location; // NULL without line information
} Instruction;

typedef ARRAY(Instruction) Code;

static inline OpClass class_of(const Instruction *instruction)
{
    return OPCODES[instruction->op].class;
}

static inline uint8_t placement_on(SimtlabUnit unit)
{
    return (uint8_t)(unit + 1);
}

static inline bool has_flag(const Instruction *instruction, Flag flag)
{
    return instruction->flags & ONLY(flag);
}

static inline bool is_guarded(const Instruction *instruction)
{
    return instruction->guard.kind != OPERAND_NONE;
}

// In the lanes that its guard skips, or the half that it does not write.
static inline bool keeps_old_values(const Instruction *instruction)
{
    return (is_guarded(instruction) && !instruction->writes_first) || instruction->completes;
}

static inline bool is_register(const Operand *operand)
{
    return operand->kind == OPERAND_REGISTER || operand->kind == OPERAND_PREDICATE;
}

// A register's or a predicate's number in an instruction's timing, and in a RegisterSet.
static inline unsigned register_number(const Operand *operand)
{
    return operand->index + (operand->kind == OPERAND_REGISTER ? SIMTLAB_PREDICATES : 0);
}

static inline bool is_branch(const Instruction *instruction)
{
    return instruction->op == OP_BRA || instruction->op == OP_BRX;
}

// Its lanes may go different ways.
static inline bool may_diverge(const Instruction *instruction)
{
    return instruction->op == OP_BRX || (instruction->op == OP_BRA && is_guarded(instruction));
}

// Where a branch may go when it is taken. Other instructions have none.
static inline JumpTable branch_targets(const Instruction *instruction)
{
    return instruction->op == OP_BRX
               ? *instruction->table
               : (JumpTable){(uint32_t *)&instruction->target, instruction->op == OP_BRA, 0};
}

static inline bool changes_function(const Instruction *instruction)
{
    return instruction->op == OP_CALL || instruction->op == OP_RET;
}

static inline bool moves_stack(const Instruction *instruction)
{
    return instruction->op >= OP_ALLOCA && instruction->op <= OP_STACKRESTORE;
}

static inline bool accesses_memory(const Instruction *instruction)
{
    return class_of(instruction) >= CLASS_LOAD && class_of(instruction) <= CLASS_ATOMIC;
}

// Lanes execute it together, and may have to wait for one another first.
static inline bool is_warp_wide(const Instruction *instruction)
{
    OpClass class = class_of(instruction);
    return (class >= CLASS_SHUFFLE && class <= CLASS_BARRIER) || class == CLASS_MATRIX ||
           class == CLASS_MATRIX_MOVE;
}

// Its warp may have to wait for others, of any core.
static inline bool may_suspend(const Instruction *instruction)
{
    Opcode op = instruction->op;
    return op == OP_TX_BEGIN || op == OP_TX_COMMIT || op == OP_WL_PULL;
}

static inline bool is_logged(const Instruction *instruction)
{
    return instruction->op >= OP_TX_LD;
}

// A strong access is performed at the L2, where every thread can observe it.
static inline bool is_strong(const Instruction *instruction)
{
    return class_of(instruction) == CLASS_ATOMIC ||
           instruction->flags & (RANGE(FLAG_VOLATILE, FLAG_ACQ_REL) | ONLY(FLAG_CV));
}

static inline unsigned vector_length(const Instruction *instruction)
{
    return 1U + has_flag(instruction, FLAG_V2) + 2U * has_flag(instruction, FLAG_V3) +
           3U * has_flag(instruction, FLAG_V4);
}

static inline uint64_t vector_flag(unsigned length)
{
    return length == 1 ? 0 : ONLY(length == 2 ? FLAG_V2 : length == 3 ? FLAG_V3 : FLAG_V4);
}

static inline Operand immediate(uint64_t value, bool wide)
{
    return (Operand){.kind = OPERAND_IMMEDIATE, .wide = wide, .value = value};
}

static inline Instruction make_instruction(Opcode op, Type type, Operand result,
                                           unsigned source_count, const Operand *sources)
{
    Instruction instruction = {
        .op = (uint8_t)op,
        .type = (uint8_t)type,
        .result_count = result.kind != OPERAND_NONE,
        .source_count = (uint8_t)source_count,
        .results = {result},
    };
    for (unsigned i = 0; i < source_count; i++)
        instruction.sources[i] = sources[i];
    return instruction;
}

typedef struct {
    const char *file;
    unsigned line;
} SourcePlace;

enum { LONGEST_LOCATION = 512 };

// In print.c. The location is the user's source line if known, and otherwise the PTX line.
SourcePlace source_place(const Instruction *instruction);
void format_location(const Instruction *instruction, char *text, size_t capacity);
void print_instruction(const Instruction *instruction, FILE *file);

#endif
