#include "gpu/sampling/timeless.h"

#include "ir/gcn.h"

// An atomic that counts, as a work queue's does, makes progress whatever it finds.
static bool may_test_a_flag(const Instruction *instruction)
{
    if (!accesses_memory(instruction) || !instruction->result_count || !is_strong(instruction) ||
        instruction->space == SPACE_SHARED || instruction->space == SPACE_LOCAL)
        return false;
    if (instruction->op != OP_ATOM || instruction->mode == MODE_EXCH)
        return true;
    return instruction->sources[1].kind == OPERAND_IMMEDIATE && !instruction->sources[1].value;
}

const char *why_timing_matters(const Program *program)
{
    if (program->is_pinned)
        return program->has_worklist ? "it has a worklist" : "it has transactions";
    bool tests_flags = false;
    EACH (instruction, program->code) {
        if (reads_clock(instruction))
            return "it reads a clock";
        if (class_of(instruction) == CLASS_SLEEP)
            return "it sleeps";
        tests_flags |= may_test_a_flag(instruction);
    }
    uint32_t after_last_test = 0;
    EACH (instruction, program->code) {
        if (may_test_a_flag(instruction) || (tests_flags && instruction->op == OP_CALL))
            after_last_test = instruction->timing.pc + 1;
        if (is_branch(instruction) && instruction->target < after_last_test &&
            instruction->target <= instruction->timing.pc)
            return "its threads may wait for one another";
    }
    return NULL;
}
