// Checks a function between passes, so that a broken pass is named before its damage spreads.
#include "ir/module.h"

static const char *operand_problem(const Function *function, const Operand *operand)
{
    if (operand->kind == OPERAND_LABEL && operand->value >= function->label_count)
        return "an unknown label";
    if (!is_register(operand))
        return NULL;
    if (operand->index >= function->registers.count)
        return "an unknown register";
    Operand declared = virtual_register(function, operand->index);
    if (declared.kind != operand->kind || declared.wide != (operand->wide || operand->half))
        return "a register used as another kind";
    return NULL;
}

static const char *instruction_problem(const Function *function, const Instruction *instruction)
{
    if (instruction->op >= OP_COUNT || !(OPCODES[instruction->op].types & ONLY(instruction->type)))
        return "an opcode with a type that it does not take";
    if (instruction->result_count > MAX_RESULTS || instruction->source_count > MAX_SOURCES)
        return "too many operands";
    if (is_guarded(instruction) && instruction->guard.kind != OPERAND_PREDICATE)
        return "a guard that is no predicate";
    if (instruction->op == OP_LABEL && instruction->target >= function->label_count)
        return "an unknown label";
    JumpTable targets = branch_targets(instruction);
    EACH (target, targets)
        if (*target >= function->label_count)
            return "an unknown label";

    const char *problem = operand_problem(function, &instruction->guard);
    for (unsigned i = 0; !problem && i < instruction->source_count; i++)
        problem = operand_problem(function, &instruction->sources[i]);
    EACH (source, instruction->more_sources)
        problem = problem ? problem : operand_problem(function, source);
    EACH (result, instruction->more_results)
        problem = problem ? problem : operand_problem(function, result);
    for (unsigned i = 0; !problem && i < instruction->result_count; i++) {
        const Operand *result = &instruction->results[i];
        if (result->kind != OPERAND_NONE && !is_register(result))
            return "a result that is no register";
        problem = operand_problem(function, result);
    }
    return problem;
}

bool validate_function(const Function *function, Error *error)
{
    EACH (instruction, function->code) {
        const char *problem = instruction_problem(function, instruction);
        if (problem)
            return REFUSE(error, "%s:%u: %s has %s", instruction->ptx_file, instruction->ptx_line,
                          function->symbol->name, problem);
    }
    return true;
}
