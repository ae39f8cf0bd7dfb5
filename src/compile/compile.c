// Runs the passes over a kernel and each function that it reaches.
#include "compile/compile.h"

#include "base/text.h"
#include "compile/control/control.h"
#include "compile/passes.h"
#include "compile/reach.h"

// Enough for any one instruction's operands and the stack pointer, however they fragment.
enum { FEWEST_REGISTERS = 24, REGISTER_GRANULE = 8 };
enum { LARGEST_SHARED = 1 << 30 };

typedef struct {
    const char *name;
    void (*run)(Unit *unit);
    bool is_optional;
} Pass;

// clang-format off
#define ALWAYS(pass) {#pass, pass, false}
#define OPTIMISING(pass) {#pass, pass, true}

// Multiplies are fused before any optimising pass, so no setting changes a result.
static const Pass PASSES[] = {
    ALWAYS(simplify_jumps),
    ALWAYS(separate_transactions),
    ALWAYS(add_retries),
    ALWAYS(lower_symbols),
    ALWAYS(fold_operands),
    ALWAYS(remove_dead_code),
    ALWAYS(fuse_multiplies),
    ALWAYS(remove_dead_code),
    ALWAYS(log_accesses),
    OPTIMISING(guard_lone_jumps),
    OPTIMISING(unroll_loops),
    OPTIMISING(combine_operations),
    OPTIMISING(fold_operands),
    OPTIMISING(remove_dead_code),
    OPTIMISING(widen_accesses),
    OPTIMISING(predicate_branches),
    OPTIMISING(expand_sequences),
    ALWAYS(mark_first_writes),
    OPTIMISING(split_pairs),
    OPTIMISING(use_uniform_unit),
    OPTIMISING(add_convergence_barriers),
    OPTIMISING(load_constants),
    OPTIMISING(balance_units),
    OPTIMISING(relieve_pressure),
    OPTIMISING(schedule_blocks),
    ALWAYS(lower_calls),
};
// clang-format on

static unsigned register_limit(const LaunchBounds *bounds, const Target *target, unsigned width)
{
    uint64_t limit = target->thread_registers;
    if (bounds->max_registers)
        limit = smaller(limit, bounds->max_registers);
    if (bounds->max_threads) {
        uint64_t warps = divide_up(bounds->max_threads, width);
        uint64_t share = target->core_registers / width / warps / larger(bounds->min_blocks, 1);
        uint64_t granule = larger(REGISTER_GRANULE, target->granule / width);
        limit = smaller(limit, share / granule * granule);
    }
    return (unsigned)larger(limit, FEWEST_REGISTERS);
}

// Arrays of unstated size all start where the others end, and the launch says how long they are.
static uint64_t lay_out_shared(const Symbols *variables)
{
    uint64_t end = 0;
    uint64_t dynamic_alignment = 1;
    EACH (entry, *variables) {
        Symbol *variable = *entry;
        if (variable->linkage == LINK_EXTERN) {
            dynamic_alignment = larger(dynamic_alignment, larger(variable->alignment, 16));
        } else {
            variable->address = round_up(end, variable->alignment);
            end = variable->address + variable->size;
        }
    }
    end = round_up(end, dynamic_alignment);
    EACH (entry, *variables)
        if ((*entry)->linkage == LINK_EXTERN)
            (*entry)->address = end;
    return end;
}

// No launch bound can take an instruction's own operands out of registers.
static uint64_t widest_list(const Function *function)
{
    uint64_t widest = 0;
    EACH (instruction, function->code) {
        uint64_t words = 0;
        EACH (source, instruction->more_sources)
            words += 1U + source->wide;
        widest = larger(widest, larger(words, instruction->more_results.count));
    }
    return widest ? widest + FEWEST_REGISTERS : 0;
}

static void compile_function(Unit *unit, const Function *function)
{
    // The first pass copies the code. The registers are copied when they first grow.
    unit->function = *function;
    unit->optimises = unit->target->optimises && !function->for_debugging;
    unit->register_limit = (unsigned)larger(unit->register_limit, widest_list(function));
    unit->function.registers.capacity = function->registers.count;
    for (unsigned i = 0; i < COUNT_OF(PASSES); i++) {
        if (PASSES[i].is_optional && !unit->optimises)
            continue;
        PASSES[i].run(unit);
        Error error;
        if (!validate_function(&unit->function, &error))
            panic("after %s: %s", PASSES[i].name, error.message);
    }
    allocate_registers(unit);
}

static bool fits(uint64_t bytes, uint64_t most, const char *what, unsigned *field, Error *error)
{
    *field = (unsigned)bytes;
    return bytes <= most || REFUSE(error, "it needs %llu bytes of %s, and the limit is %llu",
                                   (unsigned long long)bytes, what, (unsigned long long)most);
}

static bool is_possible(SimtlabInstructionCost cost)
{
    bool is_arithmetic = cost.unit <= SIMTLAB_UNIT_DOUBLE || cost.unit == SIMTLAB_UNIT_SFU;
    return is_arithmetic && cost.passes >= 1 && cost.passes <= SIMTLAB_MOST_PASSES &&
           cost.delay <= SIMTLAB_LONGEST_DELAY;
}

static bool check_extensions(const Function *function, const Target *target, Error *error)
{
    EACH (instruction, function->code)
        if (instruction->op == OP_CUSTOM && !is_possible(instruction->custom->cost(target->config)))
            return REFUSE(error,
                          "the plug-in's instruction %s needs an arithmetic unit, 1 to %d passes "
                          "and a delay of at most %d cycles",
                          instruction->spelling, SIMTLAB_MOST_PASSES, SIMTLAB_LONGEST_DELAY);
    return check_transactions(function, error);
}

static bool build(Arena *arena, Arena *scratch, Program *program, const Reach *reach,
                  const Target *target, Error *error)
{
    const Function *kernel = program->kernel;
    if (!fits(lay_out_signature(&kernel->signature, 0, false), LARGEST_PARAMETERS, "parameters",
              &program->parameter_bytes, error) ||
        !fits(lay_out_shared(&reach->shared), LARGEST_SHARED, "shared memory",
              &program->shared_bytes, error))
        return false;
    EACH (function, reach->functions)
        if (!check_extensions(*function, target, error))
            return false;
    EACH (variable, reach->shared)
        PUSH(arena, program->shared_variables, (SharedVariable){*variable, (*variable)->address});

    // Without recursion, each function has at most one frame on the stack.
    uint64_t stack_bytes = 0;
    Unit *units = NEW_ARRAY(scratch, Unit, reach->functions.count);
    for (unsigned i = 0; i < reach->functions.count; i++) {
        Unit *unit = &units[i];
        unit->arena = scratch;
        unit->target = target;
        unit->register_limit = register_limit(&kernel->bounds, target, reach->warp_width);
        unit->has_stack = reach->calls;
        unit->frame_alignment = reach->frame_alignment;
        compile_function(unit, reach->functions.items[i]);
        unit->frame_bytes = round_up(unit->frame_bytes, reach->frame_alignment);
        program->registers = (unsigned)larger(program->registers, larger(unit->registers, 1));
        program->spilled_bytes += (unsigned)unit->spilled_bytes;
        stack_bytes += unit->frame_bytes;
    }
    program->recursive = reach->recursive;
    assemble(arena, program, units, reach->functions.count);
    set_control_bits(program, target);
    EACH (entry, reach->left_out)
        PUSH(arena, program->entries, *entry);
    return fits(stack_bytes, LARGEST_STACK, "local memory a thread", &program->local_bytes, error);
}

Program *compile_kernel(Arena *arena, const Module *module, const Function *kernel,
                        const Target *target, Error *error)
{
    Program *program = NEW(arena, Program);
    program->kernel = kernel;
    program->arena = arena;
    program->name = demangle(arena, kernel->symbol->name, true);

    Arena *scratch = arena_create();
    Reach reach;
    bool built = find_reach(arena, module, kernel, &reach, error) &&
                 build(arena, scratch, program, &reach, target, error);
    arena_destroy(scratch);
    if (!built)
        error_prefix(error, "cannot run %s:\n", program->name);
    return built ? program : NULL;
}
