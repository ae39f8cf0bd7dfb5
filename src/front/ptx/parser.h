// What the parts of the PTX parser share.
#ifndef FRONT_PTX_PARSER_H
#define FRONT_PTX_PARSER_H

#include <ctype.h>
#include <setjmp.h>

#include "ir/module.h"

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_PUNCTUATION } TokenKind;

// A word keeps its dots: "ld.global.f32", ".reg" and "%tid.x" are one token each.
typedef struct {
    TokenKind kind;
    const char *text;
    unsigned length, line;
} Token;

typedef enum { BINDING_REGISTERS, BINDING_SYMBOL, BINDING_LABEL, BINDING_TABLE } BindingKind;

typedef struct {
    BindingKind kind;
    unsigned index, count; // the first register and how many are numbered after it, or the label
    Symbol *symbol;
    unsigned bits;     // of each register, or of each of its elements
    unsigned elements; // more than one in a vector register
    const JumpTable *table;
} Binding;

// A use of a label, which may be defined further on.
typedef struct {
    Token name, at; // they differ for a label of a range, such as "case<8>"
    unsigned index; // of the instruction, or else within the table
    JumpTable *table;
} LabelUse;

// A register or a constant that travels as a .param variable.
typedef struct {
    Symbol *symbol;
    Operand value;
} HeldParameter;

typedef ARRAY(HeldParameter) HeldParameters;

typedef struct Scope {
    struct Scope *outer;
    unsigned depth;
    Names *names, *ranges; // a range is "%r<8>", kept under "%r"
    ARRAY(LabelUse) label_uses;
} Scope;

typedef struct {
    Module *module;
    Arena *arena;
    const char *path, *text;
    Token token; // the next one
    unsigned architecture;
    bool for_debugging, never_unrolled; // the file's functions from here on
    Scope *scope;
    Names *files; // by their number, as written
    Function *function;
    const Location *location;
    Names *locations;                            // the latest at each position in this function
    HeldParameters held_results, held_arguments; // this function's, that are in .reg
    bool has_calls;
    Names *mnemonics;   // those already decoded
    uint64_t *expanded; // see count_expansion
    Error *error;
    jmp_buf malformed, *unimplemented;
} Parser;

// A literal, before it meets a type.
typedef struct {
    Type type; // S64, F32 or F64
    uint64_t bits;
} Literal;

static inline bool continues_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '.';
}

// lexer.c
Token advance(Parser *parser);
bool token_is(Token token, const char *text);
bool consume(Parser *parser, const char *text);
void expect(Parser *parser, const char *text);
Token expect_name(Parser *parser);
Literal expect_number(Parser *parser);
uint64_t literal_as(Parser *parser, Token at, Literal literal, Type type);
// The position of a word in a table of names, or -1.
int find_word(const char *const *names, unsigned count, const char *text, size_t length);

// refusals.c
PRINTF_LIKE(3, 4) _Noreturn void malformed(Parser *parser, Token at, const char *format, ...);
// Abandons the statement, and marks what holds it.
PRINTF_LIKE(3, 4) _Noreturn void unimplemented(Parser *parser, Token at, const char *format, ...);
_Noreturn void refuse_mnemonic(Parser *parser, Token mnemonic);
// For what takes far more of the host's memory than of the text. A file has a limit on the sum.
void count_expansion(Parser *parser, Token at, uint64_t bytes);

// expression.c
Literal expect_literal(Parser *parser);
uint64_t expect_integer(Parser *parser);
// The rest of "<8>", after its first bracket.
uint64_t expect_count(Parser *parser);

// scope.c
void open_scope(Parser *parser);
void close_scope(Parser *parser);
void bind_name(Parser *parser, Token name, Binding binding);
void bind_range(Parser *parser, Token prefix, Binding binding);
// False if the name is not declared. A register of a range comes back as a binding of its own.
bool look_up(const Parser *parser, Token name, Binding *binding);

// declaration.c
void parse_registers(Parser *parser);
bool at_state_space(const Parser *parser);
// The list after ".attribute". True if it says .managed.
bool parse_attributes(Parser *parser);
Symbol *parse_parameter(Parser *parser, HeldParameters *held);
void parse_variables(Parser *parser, Linkage linkage);

// mnemonic.c
void decode_mnemonic(Parser *parser, Token mnemonic, Instruction *instruction);

// legal.c
bool words_agree(const Instruction *instruction);

// instruction.c
void parse_instruction(Parser *parser);
Instruction *emit(Parser *parser, Token at, Instruction instruction);

// extension.c. Each is for an opening brace.
bool at_extension(Parser *parser);
void parse_extension(Parser *parser);

// call.c
Symbol *new_parameter(Parser *parser, const char *name, uint64_t size, uint64_t alignment);
// Loads each value from its variable, or stores it there.
void emit_transfers(Parser *parser, Token at, Opcode op, const HeldParameters *held, Operand guard);
// Once a function is read, gives each of its calls variables of its own.
void separate_calls(Parser *parser);

// body.c
// Skips up to and including `last`, and past whatever brackets open on the way.
void skip_past(Parser *parser, const char *last);
// Reads what follows the word. True if it is "nounroll", the only one that has an effect here.
bool parse_pragma(Parser *parser);
// Runs one rule. If it meets something unimplemented, marks the function and skips the construct.
void attempt(Parser *parser, void (*rule)(Parser *), const char *last);
const char **parse_file_number(Parser *parser);
// Reads a body, or puts that off, and closes the function's scope.
void parse_or_defer_body(Parser *parser);

// skim.c
// From an opening brace. Returns where the text after its partner starts.
const char *skip_braces(Parser *parser);
bool has_directive(const char *start, const char *end, const char *directive);
// Takes the address of each function that is named outside a call.
void note_named_functions(const Parser *parser, const char *start, const char *end);

#endif
