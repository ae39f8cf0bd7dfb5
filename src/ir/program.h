// A compiled kernel, with every function that it can call.
#ifndef IR_PROGRAM_H
#define IR_PROGRAM_H

#include "ir/module.h"

// In bytes: for one thread, and for one kernel.
enum { LARGEST_STACK = 512 << 10, LARGEST_PARAMETERS = 32764 };

// In a function of PTX, or a GCN kernel with all that it calls. Compiling takes 10 KB for each.
enum { MOST_INSTRUCTIONS = 1 << 19 };

// The upper half of a generic address says which space it is in. Constant memory is global.
enum {
    WINDOW_SHARED = 0x100,
    WINDOW_LOCAL = 0x101,
    WINDOW_PARAM = 0x102,
    WINDOW_FUNCTION = 0x103, // the lower half is the function's number
};

static inline uint64_t window_base(Space space)
{
    uint64_t window = space == SPACE_SHARED  ? WINDOW_SHARED
                      : space == SPACE_LOCAL ? WINDOW_LOCAL
                      : space == SPACE_PARAM ? WINDOW_PARAM
                                             : 0;
    return window << 32;
}

static inline Space space_of_generic(uint64_t address)
{
    switch (address >> 32) {
    case WINDOW_SHARED:
        return SPACE_SHARED;
    case WINDOW_LOCAL:
        return SPACE_LOCAL;
    case WINDOW_PARAM:
        return SPACE_PARAM;
    default:
        return SPACE_GLOBAL;
    }
}

static inline uint64_t function_address(const Function *function)
{
    return (uint64_t)WINDOW_FUNCTION << 32 | function->number;
}

typedef struct {
    const Function *function;
    uint32_t pc;
    const char *unsupported; // why a function that only pointers reach was left out
} Entry;

// Predicates and general registers, numbered as timing numbers them.
typedef struct {
    uint64_t words[(SIMTLAB_REGISTERS + 63) / 64];
} RegisterSet;

static inline bool registers_have(const RegisterSet *set, unsigned reg)
{
    return set->words[reg / 64] & simtlab_bit(reg % 64);
}

static inline void registers_add(RegisterSet *set, unsigned reg)
{
    set->words[reg / 64] |= simtlab_bit(reg % 64);
}

static inline void registers_remove(RegisterSet *set, unsigned reg)
{
    set->words[reg / 64] &= ~simtlab_bit(reg % 64);
}

static inline void registers_unite(RegisterSet *set, const RegisterSet *other)
{
    for (unsigned i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= other->words[i];
}

// Each kernel lays out shared memory for itself, so a symbol's own address does not last.
typedef struct {
    const Symbol *symbol;
    uint64_t address;
} SharedVariable;

typedef struct Analysis Analysis;

typedef struct SimtlabKernel {
    const Function *kernel;
    const char *name;            // demangled
    const struct GcnKernel *gcn; // NULL unless it is GCN's machine code
    Code code;
    ARRAY(Entry) entries;
    // Sources that are not registers. Each takes two rows, low and high; the first is zero.
    ARRAY(Operand) constants;
    unsigned registers;        // for each thread
    unsigned scalar_registers; // for each wavefront, in GCN
    unsigned spilled_bytes;
    unsigned parameter_bytes;
    unsigned shared_bytes; // static; the dynamic part follows it
    unsigned local_bytes;  // for each thread: frames and spills
    bool recursive;        // or uses alloca, so `local_bytes` is only a lower bound
    bool has_fences, has_worklist;
    bool is_pinned; // its blocks keep state in their cores, so preemption can only drain them
    ARRAY(SharedVariable) shared_variables;
    uint32_t gcn_bytes;    // from the start of its object to the end of its last instruction
    uint64_t code_address; // set by the loader
    Arena *arena;
    Analysis *_Atomic analyses; // see compile/analysis/
} Program;

static inline uint64_t code_bytes(const Program *program)
{
    return program->gcn ? program->gcn_bytes : (uint64_t)program->code.count * INSTRUCTION_BYTES;
}

// In print.c.
void print_program(const Program *program, bool with_control_bits, FILE *file);

#endif
