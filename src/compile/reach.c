#include "compile/reach.h"

#include <string.h>

#include "base/text.h"

enum { DEEPEST_CALL = 1000, WIDEST_ACCESS = 16 };

typedef enum { UNSEEN, OPEN, DONE } Mark;

typedef struct {
    Arena *arena;
    Reach *reach;
    Mark *marks; // by function number
    unsigned depth;
    bool calls_through_pointers;
    Error *error;
} Search;

static bool visit(Search *search, const Function *function);

static bool same_sizes(const Symbols *a, const Symbols *b)
{
    for (unsigned i = 0; a->count == b->count && i < a->count; i++)
        if (a->items[i]->size != b->items[i]->size)
            return false;
    return a->count == b->count;
}

static bool visit_callee(Search *search, const Instruction *call, const Function *callee)
{
    if (!visit(search, callee))
        return false;
    if (callee->is_kernel || !same_sizes(&call->call->results, &callee->signature.results) ||
        !same_sizes(&call->call->arguments, &callee->signature.arguments))
        return REFUSE(search->error, "%s:%u: this call does not match the declaration of %s",
                      call->ptx_file, call->ptx_line, callee->symbol->name);
    return true;
}

static bool visit_symbol(Search *search, const Instruction *user, const Symbol *used)
{
    Symbol *symbol = used->definition;
    if (!symbol) {
        char location[LONGEST_LOCATION];
        format_location(user, location, sizeof location);
        return REFUSE(search->error,
                      "%s: '%s' is defined in none of the program's PTX, and simtlab does not "
                      "implement it",
                      location, demangle(search->arena, used->name, true));
    }
    if (user->op == OP_CALL)
        return symbol->function ? visit_callee(search, user, symbol->function)
                                : REFUSE(search->error, "%s is not a function", symbol->name);
    if (symbol->unsupported && !symbol->function)
        return REFUSE(search->error, "%s", symbol->unsupported);
    if (symbol->space == SPACE_LOCAL || symbol->space == SPACE_PARAM)
        search->reach->frame_alignment = larger(search->reach->frame_alignment, symbol->alignment);
    if (symbol->space != SPACE_SHARED)
        return true;
    EACH (known, search->reach->shared)
        if (*known == symbol)
            return true;
    PUSH(search->arena, search->reach->shared, symbol);
    return true;
}

// The name of whatever in an instruction is defined only for warps of 32, or NULL. %laneid is among
// them because code uses it beside constants that its compiler has worked out from 32.
static const char *need_for_32(const Instruction *instruction)
{
    OpClass class = class_of(instruction);
    Opcode op = instruction->op;
    if (class == CLASS_SHUFFLE || class == CLASS_WARP || class == CLASS_MATRIX ||
        class == CLASS_MATRIX_MOVE || op == OP_ACTIVEMASK || op == OP_WMMA_LOAD ||
        op == OP_WMMA_STORE)
        return OPCODES[op].name;
    uint64_t special = instruction->sources[0].value;
    bool of_lanes = special == SPECIAL_LANEID ||
                    (special >= SPECIAL_LANEMASK_EQ && special <= SPECIAL_LANEMASK_GE);
    return op == OP_SPECIAL && of_lanes ? SPECIAL_NAMES[special] : NULL;
}

static bool check_width(const Search *search, const Instruction *instruction)
{
    unsigned width = search->reach->warp_width;
    if (width == WARP_SIZE || !need_for_32(instruction))
        return true;
    char location[LONGEST_LOCATION];
    format_location(instruction, location, sizeof location);
    return REFUSE(search->error, "%s: %s needs warps of %d threads, and warp.width is %u", location,
                  need_for_32(instruction), WARP_SIZE, width);
}

static bool visit_code(Search *search, const Function *function)
{
    EACH (instruction, function->code) {
        if (!check_width(search, instruction))
            return false;
        search->reach->recursive |= instruction->op == OP_ALLOCA;
        if (instruction->op == OP_CALL) {
            search->reach->calls = true;
            search->calls_through_pointers |= !instruction->sources[0].symbol;
        }
        for (unsigned i = 0; i < instruction->source_count; i++)
            if (instruction->sources[i].symbol &&
                !visit_symbol(search, instruction, instruction->sources[i].symbol))
                return false;
    }
    return true;
}

static bool visit(Search *search, const Function *function)
{
    Mark *mark = &search->marks[function->number];
    search->reach->recursive |= *mark == OPEN;
    if (*mark != UNSEEN)
        return true;
    read_body(function->symbol->function);
    if (function->symbol->unsupported)
        return REFUSE(search->error, "%s", function->symbol->unsupported);
    if (search->depth == DEEPEST_CALL)
        return REFUSE(search->error, "calls nest more than %d functions deep", DEEPEST_CALL);
    PUSH(search->arena, search->reach->functions, function);
    *mark = OPEN;
    search->depth++;
    bool usable = visit_code(search, function);
    search->depth--;
    *mark = DONE;
    return usable;
}

// A pointer may lead to any function whose address is taken, but one that cannot run is an error
// only if it is called.
static void visit_if_usable(Search *search, const Function *function)
{
    Reach *reach = search->reach;
    unsigned before = reach->functions.count;
    if (visit(search, function))
        return;
    while (reach->functions.count > before)
        search->marks[reach->functions.items[--reach->functions.count]->number] = UNSEEN;
    PUSH(search->arena, reach->left_out,
         (Entry){function, SIMTLAB_NO_PC,
                 arena_format(search->arena, "%s", search->error->message)});
}

bool find_reach(Arena *arena, const Module *module, const Function *kernel, Reach *reach,
                Error *error)
{
    *reach = (Reach){.frame_alignment = WIDEST_ACCESS, .warp_width = module->warp_width};
    Search search = {
        .arena = arena,
        .reach = reach,
        .marks = NEW_ARRAY(arena, Mark, module->functions.count),
        .error = error,
    };
    if (!visit(&search, kernel))
        return false;
    if (!search.calls_through_pointers)
        return true;
    reach->recursive = true;
    find_taken_addresses(module);
    EACH (function, module->functions) {
        const Symbol *symbol = (*function)->symbol;
        if (symbol->address_taken && symbol->definition == symbol && !(*function)->is_kernel)
            visit_if_usable(&search, *function);
    }
    return true;
}
