// Calls. Later passes see only .param variables, each made for one call: they lie where the callee
// will look, and last only until the next call. Whatever else a call names is copied to one.
#include "front/ptx/operand.h"

enum { LARGEST_COPY = 1 << 16 };

Symbol *new_parameter(Parser *parser, const char *name, uint64_t size, uint64_t alignment)
{
    Symbol *symbol = NEW(parser->arena, Symbol);
    *symbol = (Symbol){.name = name,
                       .space = SPACE_PARAM,
                       .type = TYPE_B8,
                       .size = size,
                       .alignment = alignment,
                       .definition = symbol};
    return symbol;
}

static Instruction transfer(Opcode op, Symbol *parameter, Operand value, uint64_t bytes)
{
    Instruction access = {
        .op = (uint8_t)op,
        .type = (uint8_t)(TYPE_B8 + simtlab_first(bytes)),
        .space = SPACE_PARAM,
        .result_count = op == OP_LD,
        .source_count = op == OP_LD ? 1 : 2,
        .sources = {{.kind = OPERAND_SYMBOL, .wide = true, .symbol = parameter}},
    };
    *(op == OP_LD ? &access.results[0] : &access.sources[1]) = value;
    return access;
}

void emit_transfers(Parser *parser, Token at, Opcode op, const HeldParameters *held, Operand guard)
{
    EACH (one, *held)
        emit(parser, at, transfer(op, one->symbol, one->value, one->symbol->size))->guard = guard;
}

// A register or a constant gets a variable of its own. `declared` is the callee's, if it is known.
static Symbol *parse_passed(Reading *reading, const Symbol *declared, HeldParameters *held)
{
    Parser *parser = reading->parser;
    Token at = parser->token;
    Operand value;
    uint64_t bytes;
    if (at.kind == TOKEN_WORD) {
        value = parse_named(parser);
        if (value.symbol && value.symbol->space == SPACE_PARAM)
            return value.symbol;
        if (value.kind != OPERAND_REGISTER)
            malformed(parser, at, "expected a .param variable, or a register that is no predicate");
        bytes = value.value / 8;
    } else {
        if (!declared || declared->size != TYPE_BITS[declared->type] / 8U)
            unimplemented(parser, at,
                          "a constant is implemented only as a named function's scalar");
        value = parse_source(reading, declared->type);
        bytes = declared->size;
    }
    Symbol *symbol = new_parameter(parser, "_", bytes, bytes);
    PUSH(parser->arena, *held, (HeldParameter){symbol, value});
    return symbol;
}

static void parse_call_list(Reading *reading, const Symbols *declared, Symbols *symbols,
                            HeldParameters *held)
{
    Parser *parser = reading->parser;
    while (!consume(parser, ")")) {
        if (symbols->count)
            expect(parser, ",");
        bool known = declared && symbols->count < declared->count;
        Symbol *symbol =
            parse_passed(reading, known ? declared->items[symbols->count] : NULL, held);
        PUSH(parser->arena, *symbols, symbol);
    }
}

void parse_call(Reading *reading)
{
    Parser *parser = reading->parser;
    Signature *call = NEW(parser->arena, Signature);
    HeldParameters results = {0};
    HeldParameters arguments = {0};
    if (consume(parser, "(")) {
        parse_call_list(reading, NULL, &call->results, &results);
        expect(parser, ",");
    }
    Token at = parser->token;
    Operand callee = parse_named(parser);
    if (callee.symbol ? !callee.symbol->function || callee.symbol->function->is_kernel
                      : callee.kind != OPERAND_REGISTER || !callee.wide)
        malformed(parser, at, "expected a function, or a 64-bit register");
    const Symbols *declared = callee.symbol ? &callee.symbol->function->signature.arguments : NULL;
    while (consume(parser, ",")) {
        if (consume(parser, "("))
            parse_call_list(reading, declared, &call->arguments, &arguments);
        else
            expect_name(parser); // a prototype, which the lists have already told us
    }
    reading->in_sources = true;
    add_operand(reading, callee);
    reading->instruction.call = call;
    emit_transfers(parser, at, OP_ST, &arguments, (Operand){0});
    emit(parser, reading->mnemonic, reading->instruction);
    emit_transfers(parser, at, OP_LD, &results, reading->instruction.guard);
    parser->has_calls = true;
}

// Where a variable is used. Each call and each label starts a new stretch of code.
typedef struct {
    const Symbol *symbol;
    unsigned first_stretch, last_stretch, listings;
} Uses;

static Uses *uses_of(Arena *arena, Names *all, const Symbol *symbol, unsigned stretch)
{
    Uses *uses = names_find(all, (const char *)&symbol, sizeof(void *));
    if (!uses) {
        uses = NEW(arena, Uses);
        *uses = (Uses){symbol, stretch, stretch, 0};
        names_set(all, (const char *)&uses->symbol, sizeof(void *), uses);
    }
    uses->last_stretch = (unsigned)larger(uses->last_stretch, stretch);
    return uses;
}

static Names *find_uses(Arena *arena, const Code *code)
{
    Names *all = names_create(arena);
    unsigned stretch = 0;
    EACH (instruction, *code) {
        for (unsigned i = 0; i < instruction->source_count; i++)
            if (instruction->sources[i].symbol)
                uses_of(arena, all, instruction->sources[i].symbol, stretch);
        if (instruction->call) {
            EACH (argument, instruction->call->arguments)
                uses_of(arena, all, *argument, stretch)->listings++;
            EACH (result, instruction->call->results)
                uses_of(arena, all, *result, stretch + 1)->listings++;
        }
        stretch += instruction->op == OP_CALL || instruction->op == OP_LABEL;
    }
    return all;
}

static bool serves_one_call(const Names *all, const Symbol *symbol)
{
    const Uses *uses = names_find(all, (const char *)&symbol, sizeof(void *));
    return !symbol->in_signature && uses->listings == 1 &&
           uses->first_stretch == uses->last_stretch;
}

static void emit_copy(Parser *parser, const Instruction *call, Symbol *to, Symbol *from)
{
    Token at = parser->token;
    if (to->size > LARGEST_COPY)
        unimplemented(parser, at, "copying the %llu bytes of '%s' for a call is not implemented",
                      (unsigned long long)to->size, to->name);
    at.line = call->ptx_line;
    parser->location = call->location;
    uint64_t bytes = simtlab_bit(simtlab_first(to->size | to->alignment | 8));
    count_expansion(parser, at, to->size / bytes * 2 * sizeof(Instruction));
    for (uint64_t offset = 0; offset < to->size; offset += bytes) {
        Operand piece =
            new_register(parser->arena, parser->function, bytes == 8 ? VIRTUAL_PAIR : VIRTUAL_WORD);
        emit(parser, at, transfer(OP_LD, from, piece, bytes))->offset = (int64_t)offset;
        Instruction *store = emit(parser, at, transfer(OP_ST, to, piece, bytes));
        store->offset = (int64_t)offset;
        store->guard = call->guard;
    }
}

static void replace_shared(Parser *parser, const Names *uses, const Instruction *call,
                           const Symbols *list)
{
    EACH (entry, *list) {
        Symbol *named = *entry;
        if (serves_one_call(uses, named))
            continue;
        *entry = new_parameter(parser, named->name, named->size, named->alignment);
        if (list == &call->call->results)
            emit_copy(parser, call, named, *entry);
        else
            emit_copy(parser, call, *entry, named);
    }
}

void separate_calls(Parser *parser)
{
    Code *code = &parser->function->code;
    Code original = *code;
    const Names *uses = find_uses(parser->arena, &original);
    *code = (Code){NEW_ARRAY(parser->arena, Instruction, original.count), 0, original.count};
    EACH (instruction, original) {
        if (instruction->call)
            replace_shared(parser, uses, instruction, &instruction->call->arguments);
        PUSH(parser->arena, *code, *instruction);
        if (instruction->call)
            replace_shared(parser, uses, instruction, &instruction->call->results);
    }
}
