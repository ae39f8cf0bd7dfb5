// Prints compiled code for people.
#include <inttypes.h>
#include <string.h>

#include "ir/gcn.h"
#include "ir/program.h"

// nvcc reaches its own headers through "bin/..".
static bool only_wraps_instructions(const char *file)
{
    return strstr(file, "/bin/../") || strstr(file, "simtlab/device/transactions.cuh") ||
           strstr(file, "simtlab/device/worklist.cuh");
}

// A user wants the line that called into such a header.
static const Location *user_location(const Location *location)
{
    while (location->caller && *location->file && only_wraps_instructions(*location->file))
        location = location->caller;
    return location;
}

SourcePlace source_place(const Instruction *instruction)
{
    const Location *location = instruction->location ? user_location(instruction->location) : NULL;
    if (location && *location->file && location->line)
        return (SourcePlace){*location->file, location->line};
    return (SourcePlace){instruction->ptx_file ? instruction->ptx_file : "", instruction->ptx_line};
}

void format_location(const Instruction *instruction, char *text, size_t capacity)
{
    SourcePlace place = source_place(instruction);
    bool is_offset = instruction->gcn && !instruction->location;
    snprintf(text, capacity, is_offset ? "%s+0x%x" : "%s:%u", place.file, place.line);
}

static void print_operand(const Operand *operand, FILE *file)
{
    if (operand->negated)
        fputc(operand->kind == OPERAND_PREDICATE ? '!' : '-', file);
    switch (operand->kind) {
    case OPERAND_REGISTER:
        fprintf(file, "r%u", operand->index);
        if (operand->wide)
            fprintf(file, ":%u", operand->index + 1);
        break;
    case OPERAND_PREDICATE:
        fprintf(file, "p%u", operand->index);
        break;
    case OPERAND_IMMEDIATE:
        fprintf(file, operand->value < 4096 ? "%" PRIu64 : "0x%" PRIx64, operand->value);
        break;
    case OPERAND_PARAMETER:
        fprintf(file, "param[%" PRIu64 "]", operand->value);
        break;
    case OPERAND_CONSTANT:
        fprintf(file, "const[0x%" PRIx64 "]", operand->value);
        break;
    case OPERAND_SPECIAL:
        fputs(SPECIAL_NAMES[operand->value], file);
        break;
    default:
        fputc('_', file);
    }
}

static void print_word(const char *word, FILE *file)
{
    if (*word)
        fprintf(file, ".%s", word);
}

static void print_mnemonic(const Instruction *instruction, FILE *file)
{
    if (instruction->spelling) {
        fputs(instruction->spelling, file);
        return;
    }
    fputs(OPCODES[instruction->op].name, file);
    print_word(SPACE_NAMES[instruction->space], file);
    print_word(MODE_NAMES[instruction->mode], file);
    print_word(MODE_NAMES[instruction->combine], file);
    EACH_BIT (flag, instruction->flags)
        print_word(FLAG_NAMES[flag], file);
    print_word(TYPE_NAMES[instruction->type], file);
    print_word(TYPE_NAMES[instruction->source_type], file);
}

static void print_list(const Operands *list, const char **separator, FILE *file)
{
    EACH (operand, *list) {
        fprintf(file, "%s%s", *separator, operand == list->items ? "{" : "");
        print_operand(operand, file);
        *separator = ", ";
    }
    fputs(list->count ? "}" : "", file);
}

void print_instruction(const Instruction *instruction, FILE *file)
{
    if (instruction->gcn) {
        fputs(instruction->spelling, file);
        if (instruction->op == OP_BRA)
            fprintf(file, "  // to %u", instruction->target);
        return;
    }
    if (is_guarded(instruction)) {
        fputc('@', file);
        print_operand(&instruction->guard, file);
        fputc(' ', file);
    }
    print_mnemonic(instruction, file);

    const char *separator = " ";
    for (unsigned i = 0; i < instruction->result_count; i++, separator = ", ") {
        fputs(separator, file);
        print_operand(&instruction->results[i], file);
    }
    print_list(&instruction->more_results, &separator, file);
    for (unsigned i = 0; i < instruction->source_count; i++, separator = ", ") {
        bool is_address = i == 0 && accesses_memory(instruction);
        fprintf(file, "%s%s", separator, is_address ? "[" : "");
        print_operand(&instruction->sources[i], file);
        if (is_address && instruction->offset)
            fprintf(file, "%+" PRId64, instruction->offset);
        fputs(is_address ? "]" : "", file);
    }
    print_list(&instruction->more_sources, &separator, file);
    JumpTable targets = branch_targets(instruction);
    EACH (target, targets) {
        fprintf(file, "%s%u", separator, *target);
        separator = ", ";
    }
    if (instruction->op == OP_CALL && !instruction->source_count)
        fprintf(file, " %u", instruction->target);
    if (may_diverge(instruction) && instruction->reconverge != SIMTLAB_NO_PC)
        fprintf(file, "  // reconverges at %u", instruction->reconverge);
}

static void print_set(const char *name, unsigned members, FILE *file)
{
    if (members)
        fprintf(file, ", %s", name);
    EACH_BIT (member, members)
        fprintf(file, " %u", (unsigned)member);
}

static void print_control(const SimtlabControl *control, FILE *file)
{
    fprintf(file, "  // stall %u%s", control->stall, control->yields ? ", yield" : "");
    print_set("wait", control->wait, file);
    print_set("write", control->write_barrier, file);
    print_set("read", control->read_barrier, file);
    print_set("reuse", control->reuse, file);
}

static void print_resources(const Program *program, FILE *file)
{
    if (program->gcn)
        fprintf(file, "  // %u vector and %u scalar registers, %u bytes of LDS, %u of scratch\n",
                program->registers, program->scalar_registers, program->shared_bytes,
                program->local_bytes);
    else
        fprintf(file, "  // %u registers, %u bytes shared, %u bytes local (%u spilled)\n",
                program->registers, program->shared_bytes, program->local_bytes,
                program->spilled_bytes);
}

void print_program(const Program *program, bool with_control_bits, FILE *file)
{
    fprintf(file, "%s\n", program->name);
    print_resources(program, file);
    char shown[LONGEST_LOCATION] = "";
    EACH (instruction, program->code) {
        uint32_t pc = instruction->timing.pc;
        EACH (entry, program->entries)
            if (entry->pc == pc && pc > 0)
                fprintf(file, "%s:\n", entry->function->symbol->name);
        char location[sizeof shown];
        format_location(instruction, location, sizeof location);
        if (instruction->location && strcmp(location, shown) != 0) {
            fprintf(file, "  // %s\n", location);
            memcpy(shown, location, sizeof shown);
        }
        fprintf(file, "%6u  ", pc);
        print_instruction(instruction, file);
        if (with_control_bits)
            print_control(&instruction->timing.control, file);
        fputc('\n', file);
    }
}
