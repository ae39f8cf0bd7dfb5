// Instructions and their operands.
#include <string.h>

#include "front/ptx/family.h"
#include "front/ptx/operand.h"
#include "ir/program.h"

Instruction *emit(Parser *parser, Token at, Instruction instruction)
{
    instruction.ptx_file = parser->path;
    instruction.ptx_line = at.line;
    instruction.location = parser->location;
    Code *code = &parser->function->code;
    if (code->count >= MOST_INSTRUCTIONS)
        malformed(parser, at, "a function can have %d instructions and labels", MOST_INSTRUCTIONS);
    PUSH(parser->arena, *code, instruction);
    return &code->items[code->count - 1];
}

void add_operand(Reading *reading, Operand operand)
{
    Instruction *instruction = &reading->instruction;
    if (reading->in_sources)
        instruction->sources[instruction->source_count++] = operand;
    else
        instruction->results[instruction->result_count++] = operand;
}

static Type type_of_letter(const Instruction *instruction, char letter)
{
    switch (letter) {
    case 's':
        return instruction->source_type;
    case 'w':
        return TYPE_BITS[instruction->type] == 16 ? TYPE_B32 : TYPE_B64;
    case 'u':
        return TYPE_U32;
    case 'f':
        return TYPE_F32;
    case 'p':
        return TYPE_PRED;
    default:
        return instruction->type;
    }
}

static void parse_operand(Reading *reading, char letter)
{
    Parser *parser = reading->parser;
    Instruction *instruction = &reading->instruction;
    // bar.red may leave out its thread count, though an operand follows it.
    if (instruction->op == OP_BAR_RED && instruction->source_count == 1 &&
        commas_before(parser, ";") == 1) {
        add_operand(reading, immediate(0, false));
        return;
    }
    if (reading->has_operands)
        expect(parser, ",");
    reading->has_operands = true;
    if (letter == 'a')
        add_operand(reading, parse_address(reading));
    else if (letter == 'v')
        parse_vector(reading, instruction->type, vector_length(instruction));
    else
        parse_vector(reading, type_of_letter(instruction, letter), 1);
}

void parse_operands(Reading *reading)
{
    Parser *parser = reading->parser;
    reading->instruction.unaligned = class_of(&reading->instruction) == CLASS_BARRIER &&
                                     mnemonic_begins(reading, "barrier") &&
                                     !has_flag(&reading->instruction, FLAG_ALIGNED);
    for (const char *letter = OPCODES[reading->instruction.op].operands; *letter; letter++) {
        if (*letter == '=') {
            reading->in_sources = true;
        } else if (*letter == 'c') {
            add_operand(reading, virtual_register(parser->function, CARRY_FLAG));
        } else if (*letter == '|') {
            if (consume(parser, "|"))
                parse_vector(reading, TYPE_PRED, 1);
        } else if (*letter != '?') {
            parse_operand(reading, *letter);
        } else if (letter[1] == 'p' ? !reading->instruction.combine
                                    : !token_is(parser->token, ",")) {
            return;
        }
    }
}

static void parse_branch(Reading *reading)
{
    Parser *parser = reading->parser;
    if (reading->instruction.op == OP_BRA) {
        Token name = expect_name(parser);
        PUSH(parser->arena, parser->scope->label_uses,
             (LabelUse){name, name, parser->function->code.count, NULL});
        return;
    }
    parse_operands(reading);
    expect(parser, ",");
    Token name = expect_name(parser);
    Binding binding;
    if (!look_up(parser, name, &binding) || binding.kind != BINDING_TABLE)
        malformed(parser, name, "expected the label of an earlier .branchtargets");
    reading->instruction.table = binding.table;
}

static void check_operands(const Reading *reading)
{
    Parser *parser = reading->parser;
    const Instruction *instruction = &reading->instruction;
    if ((instruction->op == OP_FMIN || instruction->op == OP_FMAX) && token_is(parser->token, ","))
        unimplemented(parser, reading->mnemonic, "min and max of three values are not implemented");
    if ((instruction->op == OP_LOP3 || instruction->op == OP_LOP3_TEST) &&
        instruction->sources[3].kind != OPERAND_IMMEDIATE)
        malformed(parser, reading->mnemonic, "lop3's table must be a constant");
    const Operand *alignment = &instruction->sources[1];
    if (instruction->op == OP_ALLOCA && instruction->source_count == 2 &&
        (alignment->kind != OPERAND_IMMEDIATE || count_bits(alignment->value) != 1))
        malformed(parser, reading->mnemonic, "alloca's alignment must be a constant power of two");
}

static void parse_tabled(Reading *reading)
{
    Parser *parser = reading->parser;
    Instruction *instruction = &reading->instruction;
    if (accesses_memory(instruction)) {
        parse_access(reading);
        return;
    }
    if (instruction->op == OP_CALL) {
        parse_call(reading);
        return;
    }
    if (instruction->op == OP_MOV)
        parse_move(reading);
    else if (is_branch(instruction))
        parse_branch(reading);
    else
        parse_operands(reading);
    check_operands(reading);
    if (instruction->op == OP_RET)
        emit_transfers(parser, reading->mnemonic, OP_ST, &parser->held_results, instruction->guard);
    emit(parser, reading->mnemonic, *instruction);
}

void parse_instruction(Parser *parser)
{
    Reading reading = {.parser = parser, .mnemonic = parser->token};
    Operand guard = {0};
    if (consume(parser, "@")) {
        Token at = parser->token;
        guard = parse_source(&reading, TYPE_PRED);
        if (guard.kind != OPERAND_PREDICATE)
            malformed(parser, at, "expected a predicate");
    }
    reading.mnemonic = parser->token;
    if (reading.mnemonic.kind != TOKEN_WORD || strchr(".%", reading.mnemonic.text[0]))
        malformed(parser, reading.mnemonic, "expected an instruction");
    advance(parser);
    reading.instruction = (Instruction){.guard = guard, .ptx_count = 1};
    if (parse_matrix_instruction(&reading) || parse_texture_instruction(&reading) ||
        parse_async_instruction(&reading) || parse_video_instruction(&reading)) {
        expect(parser, ";");
        emit(parser, reading.mnemonic, reading.instruction);
        return;
    }
    decode_mnemonic(parser, reading.mnemonic, &reading.instruction);
    reading.instruction.guard = guard;
    reading.instruction.ptx_count = 1;
    parse_tabled(&reading);
    expect(parser, ";");
}
