// Finishes code that came from a trace. It is machine code already, so no pass changes it.
#include "base/text.h"
#include "compile/control/control.h"
#include "compile/passes.h"

static unsigned registers_used(const Program *program)
{
    uint64_t end = SIMTLAB_PREDICATES + 1;
    EACH (instruction, program->code) {
        const SimtlabInstruction *timing = &instruction->timing;
        for (unsigned i = 0; i < timing->read_count; i++)
            end = larger(end, timing->reads[i] + 1U);
        for (unsigned i = 0; i < timing->write_count; i++)
            end = larger(end, timing->writes[i] + 1U);
    }
    return (unsigned)(end - SIMTLAB_PREDICATES);
}

// Paths reconverge as they do round any call. But registers live through one, so to later analyses
// a call and a return are jumps.
static void turn_into_jump(Instruction *instruction)
{
    instruction->op = OP_BRX;
    instruction->timing.kind = SIMTLAB_JUMPS;
}

Program *compile_traced(Arena *arena, const Function *kernel, unsigned registers,
                        const Target *target)
{
    Program *program = NEW(arena, Program);
    program->kernel = kernel;
    program->arena = arena;
    program->name = demangle(arena, kernel->symbol->name, true);
    Unit unit = {.arena = arena, .function = *kernel, .target = target};
    EACH (instruction, unit.function.code)
        if (instruction->placement == placement_on(SIMTLAB_UNIT_UNIFORM) &&
            !target->has_uniform_unit)
            instruction->placement = placement_on(SIMTLAB_UNIT_INT);
    assemble(arena, program, &unit, 1);
    program->registers = (unsigned)larger(registers, registers_used(program));
    EACH (instruction, program->code)
        if (changes_function(instruction))
            turn_into_jump(instruction);
    set_control_bits(program, target);
    return program;
}
