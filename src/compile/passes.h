// The passes, in the order that they run, and what they share.
#ifndef COMPILE_PASSES_H
#define COMPILE_PASSES_H

#include "compile/compile.h"

// A thread's stack grows upwards. A frame holds the return address, the results and arguments of
// the call that made it, local variables, and then spills.
enum { RETURN_ADDRESS_BYTES = 4, LINK_BYTES = 4 };

// One function on its way through the passes.
typedef struct {
    Arena *arena;
    Function function; // a copy, to rewrite
    const Target *target;
    bool optimises;
    unsigned register_limit;
    unsigned register_budget; // that it may as well use, since fewer would let no more warps run
    bool has_stack;           // the program makes calls, so r0 is the stack pointer
    uint64_t frame_bytes, frame_alignment, spilled_bytes;
    Operand stack_top;  // a register, if the frame can grow
    unsigned registers; // physical ones used
} Unit;

void simplify_jumps(Unit *unit);                                            // jumps.c
void separate_transactions(Unit *unit);                                     // transaction_copies.c
void add_retries(Unit *unit);                                               // transactions.c
void lower_symbols(Unit *unit);                                             // symbols.c
void fold_operands(Unit *unit);                                             // fold.c
void fuse_multiplies(Unit *unit);                                           // fuse.c
void remove_dead_code(Unit *unit);                                          // dead.c
void log_accesses(Unit *unit);                                              // transactions.c
void guard_lone_jumps(Unit *unit);                                          // predicate.c
void unroll_loops(Unit *unit);                                              // unroll.c
void combine_operations(Unit *unit);                                        // combine.c
void widen_accesses(Unit *unit);                                            // widen.c
void predicate_branches(Unit *unit);                                        // predicate.c
void expand_sequences(Unit *unit);                                          // sequences.c
void mark_first_writes(Unit *unit);                                         // liveness.c
void split_pairs(Unit *unit);                                               // split.c
void use_uniform_unit(Unit *unit);                                          // uniform.c
void add_convergence_barriers(Unit *unit);                                  // converge.c
void load_constants(Unit *unit);                                            // constants.c
void balance_units(Unit *unit);                                             // balance.c
void relieve_pressure(Unit *unit);                                          // pressure.c
void schedule_blocks(Unit *unit);                                           // schedule.c
void lower_calls(Unit *unit);                                               // calls.c
void allocate_registers(Unit *unit);                                        // allocate.c
void assemble(Arena *arena, Program *program, Unit *units, unsigned count); // assemble.c

// transaction_body.c: refuses those that are not well formed.
bool check_transactions(const Function *function, Error *error);
// jumps.c: also removes the code that nothing reaches.
void remove_unused_labels(Unit *unit);
// placement.c: a multiply-add by a power of two, which needs no multiplier.
bool shifts_and_adds(const Instruction *instruction);
// sequences.c: how many instructions this one becomes, or UINT32_MAX if they include a branch.
unsigned expanded_length(const Instruction *instruction);

// rewrite.c
// An empty array, with room for a pass to copy the function into and add a little.
Code new_code(Unit *unit);
// Adds a new instruction to `code`, with the source position of `origin`.
Instruction *append(Unit *unit, Code *code, const Instruction *origin, Instruction instruction);
#define MAKE(op, type, result, ...)                                          \
    make_instruction(op, type, result, COUNT_OF(((Operand[]){__VA_ARGS__})), \
                     (Operand[]){__VA_ARGS__})
Instruction make_label(unsigned label);
Instruction make_jump(Operand guard, unsigned label);
Type bits_of(Operand operand);
Operand frame_base(const Unit *unit);
uint64_t new_frame_slot(Unit *unit, uint64_t bytes, uint64_t alignment);
Instruction frame_load(const Unit *unit, Operand value, uint64_t offset);
Instruction frame_store(const Unit *unit, Operand value, uint64_t offset);
// Gives a copy of an instruction lists of its own.
void copy_lists(Arena *arena, Instruction *instruction);
// Erasing leaves a no-op, and sweeping removes those, keeping the count of PTX instructions.
void erase(Instruction *instruction);
void sweep(Unit *unit);
// Fills `operands` with those that name registers, and returns how many.
enum { MAX_OPERANDS = 1 + MAX_SOURCES + MAX_RESULTS + 2 * LONGEST_LIST };
unsigned registers_read(Instruction *instruction, Operand **operands);
unsigned registers_written(Instruction *instruction, Operand **operands);
bool writes_register(const Instruction *instruction, const Operand *operand);
// Whether the sources of `first` still hold their values at `later`, in the same basic block.
// The second gives up on two that are far apart, so that a pass takes linear time.
enum { FURTHEST_JOIN = 256 };
bool sources_last_however_far(const Instruction *first, const Instruction *later);
bool sources_last(const Instruction *first, const Instruction *later);
unsigned new_label(Unit *unit);
Operand new_like(Unit *unit, Operand model); // a register of its width
Operand new_word(Unit *unit);
Operand new_predicate(Unit *unit);
Operand complement(Operand predicate);
bool has_halves(const Operand *operand);
Operand half_of(Operand operand, Half half);

// alloca.c
void start_growing_frame(Unit *unit, Code *code);
void lower_stack_instruction(Unit *unit, Code *code, const Instruction *instruction);

// spill.c: moves the chosen registers to their offsets in the frame or, if there are no offsets,
// the chosen predicates to registers.
void spill(Unit *unit, const bool *chosen, const uint64_t *offsets);

// symbols.c: gives each result and argument its offset in a frame, and returns where they end.
uint64_t lay_out_signature(const Signature *signature, uint64_t start, bool outgoing);

#endif
