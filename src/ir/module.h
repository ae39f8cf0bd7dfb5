// Functions and variables, as a front end reads them.
#ifndef IR_MODULE_H
#define IR_MODULE_H

#include "base/names.h"
#include "ir/instruction.h"

typedef struct Function Function;

typedef enum { LINK_LOCAL, LINK_EXTERN, LINK_WEAK, LINK_VISIBLE } Linkage;

// A pointer inside a variable's initial value.
typedef struct {
    uint64_t offset, addend;
    Symbol *target;
    unsigned first_byte, bytes; // which bytes of the pointer go there
} Relocation;

struct Symbol {
    const char *name;
    Space space;
    Linkage linkage;
    Type type; // of an element
    uint64_t size, alignment;
    ARRAY(uint8_t) initial; // zeros follow
    ARRAY(Relocation) relocations;
    const char *unsupported; // why it cannot be used, or NULL
    Function *function;      // NULL for a variable
    bool managed;            // a global variable that the host can reach too
    bool reserved;           // shared memory that belongs to the toolkit's headers
    bool address_taken;      // of a function
    Symbol *aliasee;         // the function that this is another name for, or NULL
    Symbol *definition;      // after linking; NULL if there is none
    // Within its space. The loader places global and constant variables, and `compile` the rest.
    uint64_t address;
    bool in_signature; // of a function
    bool outgoing;     // an argument or result of a call that its function makes
};

typedef enum { VIRTUAL_PREDICATE, VIRTUAL_WORD, VIRTUAL_PAIR } VirtualKind;

static inline VirtualKind virtual_kind(Type type)
{
    return type == TYPE_PRED       ? VIRTUAL_PREDICATE
           : TYPE_BITS[type] == 64 ? VIRTUAL_PAIR
                                   : VIRTUAL_WORD;
}

// Every function's first virtual registers.
enum { STACK_POINTER, CARRY_FLAG };

typedef struct {
    uint64_t max_threads, min_blocks, max_registers; // zero where the kernel sets no bound
    unsigned exact_block[3];
    unsigned cluster[3], largest_cluster; // in blocks
    bool needs_cluster;
} LaunchBounds;

// A body that its front end has yet to read, so that a program pays only for the kernels it runs.
typedef struct {
    // Fills in the function's code, or else says in its symbol why it is unsupported.
    void (*read)(Function *function);
    // Marks the functions whose address it takes, which is quicker than reading it.
    void (*note_addresses)(const Function *function);
    void *source;
    bool is_read, is_noted;
} Deferred;

struct Function {
    Symbol *symbol;
    bool is_kernel, has_body;
    bool for_debugging;    // so it is to be compiled as written
    bool never_unrolled;   // any of its loops
    unsigned number;       // its place in the module
    unsigned architecture; // that it was written for: 75 is sm_75
    Signature signature;
    LaunchBounds bounds;
    Code code;
    ARRAY(uint8_t) registers; // the VirtualKind of each
    unsigned label_count;
    Deferred deferred; // all zeros if the code is here already
};

typedef struct {
    Arena *arena;
    Symbols symbols; // at file scope, in every file
    ARRAY(Function *) functions;
    Names *definitions;
    unsigned warp_width;     // that it is read and compiled for
    Symbol *reserved_shared; // for the toolkit's headers, once any code asks for it
} Module;

Module *module_create(Arena *arena);
// Gives each symbol its definition, once every file has been read.
bool module_link(Module *module, Error *error);
// A defined symbol, or NULL. A name that several files keep to themselves finds the first.
Symbol *module_find(const Module *module, const char *name);
// Whether it is a kernel of this name, mangled or not, with or without parameters. NULL is any.
bool kernel_matches(Arena *arena, const Function *function, const char *name);
// The mangled name of the only kernel that matches, or NULL. `how` tells the user how to choose.
const char *module_choose_kernel(Arena *arena, const Module *module, const char *file,
                                 const char *name, const char *how, Error *error);

// These need a linked module. The first comes before any look at a function's code, and the second
// before any at `address_taken`.
void read_body(Function *function);
void find_taken_addresses(const Module *module);

Operand new_register(Arena *arena, Function *function, VirtualKind kind);
Operand virtual_register(const Function *function, unsigned index);

// Checks what every pass relies on. In validate.c.
bool validate_function(const Function *function, Error *error);

#endif
