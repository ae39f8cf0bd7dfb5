// Registers, variables, parameters and initial values.
#include <string.h>

#include "front/ptx/parser.h"

#define LARGEST_VARIABLE ((uint64_t)1 << 40)
enum { MOST_REGISTERS = 1 << 20, MOST_DIMENSIONS = 16 };

// Half-precision values are declared as plain bits.
static Type declared_type(Token word)
{
    if (token_is(word, ".f16") || token_is(word, ".bf16"))
        return TYPE_B16;
    if (token_is(word, ".f16x2") || token_is(word, ".bf16x2"))
        return TYPE_B32;
    bool dotted = word.text[0] == '.';
    int type = dotted ? find_word(TYPE_NAMES, TYPE_COUNT, word.text + 1, word.length - 1) : -1;
    return type < 0 || (type > TYPE_F64 && type != TYPE_B128) ? TYPE_NONE : (Type)type;
}

// ".reg.b32" is two words, though nothing separates them.
static Token next_directive(Parser *parser)
{
    Token *token = &parser->token;
    if (token->kind == TOKEN_WORD && token->text[0] == '.')
        token->length = (unsigned)smaller(token->length, 1 + strcspn(token->text + 1, "."));
    return *token;
}

static unsigned vector_length_in(Token word)
{
    return token_is(word, ".v2") ? 2 : token_is(word, ".v4") ? 4 : 1;
}

// From ".reg" to the first name.
static Type parse_register_type(Parser *parser, unsigned *elements)
{
    next_directive(parser);
    expect(parser, ".reg");
    *elements = vector_length_in(next_directive(parser));
    if (*elements > 1)
        advance(parser);
    Token word = next_directive(parser);
    Type type = declared_type(word);
    if (type == TYPE_NONE || (*elements > 1 && (type == TYPE_B128 || type == TYPE_PRED)))
        malformed(parser, word, "expected a type");
    advance(parser);
    *elements = type == TYPE_B128 ? 2 : *elements;
    return type == TYPE_B128 ? TYPE_B64 : type;
}

void parse_registers(Parser *parser)
{
    unsigned elements;
    Type type = parse_register_type(parser, &elements);
    Function *function = parser->function;
    do {
        Token name = expect_name(parser);
        Binding binding = {
            BINDING_REGISTERS, function->registers.count, 1, NULL, TYPE_BITS[type], elements, NULL};
        if (consume(parser, "<")) {
            uint64_t count = expect_count(parser);
            if (count > MOST_REGISTERS ||
                function->registers.count + count * elements > MOST_REGISTERS)
                malformed(parser, name, "a function can have %d registers", MOST_REGISTERS);
            count_expansion(parser, name, count * elements);
            binding.count = (unsigned)count;
            bind_range(parser, name, binding);
        } else {
            bind_name(parser, name, binding);
        }
        for (unsigned i = 0; i < binding.count * elements; i++)
            new_register(parser->arena, function, virtual_kind(type));
    } while (consume(parser, ","));
    expect(parser, ";");
}

static int space_at(Token word)
{
    if (word.kind != TOKEN_WORD || word.text[0] != '.')
        return -1;
    size_t length = smaller(word.length - 1, strcspn(word.text + 1, "."));
    return find_word(SPACE_NAMES, SPACE_COUNT, word.text + 1, length);
}

bool at_state_space(const Parser *parser)
{
    return space_at(parser->token) >= 0;
}

static uint64_t parse_alignment(Parser *parser)
{
    Token at = parser->token;
    uint64_t alignment = expect_integer(parser);
    if (count_bits(alignment) != 1 || alignment > 1 << 16)
        malformed(parser, at, "an alignment is a power of two, up to 65536");
    return alignment;
}

static void mark_unsupported(Parser *parser, Symbol *symbol, Token at, const char *what)
{
    symbol->unsupported =
        arena_format(parser->arena, "%s:%u: %s not implemented", parser->path, at.line, what);
}

// With one device, whatever is .unified already has the same address everywhere.
bool parse_attributes(Parser *parser)
{
    bool managed = false;
    expect(parser, "(");
    do {
        if (consume(parser, ".managed")) {
            managed = true;
            continue;
        }
        expect(parser, ".unified");
        expect(parser, "(");
        expect_integer(parser);
        expect(parser, ",");
        expect_integer(parser);
        expect(parser, ")");
    } while (consume(parser, ","));
    expect(parser, ")");
    return managed;
}

// Everything before a variable's name. The size is that of one array element.
static Symbol parse_specifiers(Parser *parser)
{
    Symbol symbol = {.space = (Space)space_at(next_directive(parser))};
    advance(parser);
    uint64_t vector = 1;
    bool pointee = false; // after .ptr, a space and an alignment describe what is pointed to
    while (next_directive(parser).text[0] == '.') {
        Token word = advance(parser);
        if (token_is(word, ".align")) {
            uint64_t alignment = parse_alignment(parser);
            symbol.alignment = pointee ? symbol.alignment : alignment;
        } else if (vector_length_in(word) > 1) {
            vector = vector_length_in(word);
        } else if (token_is(word, ".ptr")) {
            pointee = true;
        } else if (token_is(word, ".attribute")) {
            symbol.managed |= parse_attributes(parser);
        } else if (token_is(word, ".texref") || token_is(word, ".surfref") ||
                   token_is(word, ".samplerref")) {
            mark_unsupported(parser, &symbol, word, "textures and surfaces are");
            symbol.type = TYPE_B64;
        } else if (token_is(word, ".b128")) {
            vector = 2;
            symbol.type = TYPE_B64;
        } else if (declared_type(word) > TYPE_PRED) {
            symbol.type = declared_type(word);
        } else if (!pointee || space_at(word) < 0) {
            malformed(parser, word, "expected a type");
        }
    }
    if (symbol.type == TYPE_NONE)
        malformed(parser, parser->token, "expected a type");
    symbol.size = vector * TYPE_BITS[symbol.type] / 8;
    symbol.alignment = symbol.alignment ? symbol.alignment : symbol.size;
    return symbol;
}

// The bytes in a variable, then in each of its rows, and so on down to a scalar. The first is
// zero where the outer dimension is left open.
typedef struct {
    uint64_t bytes[MOST_DIMENSIONS + 2];
    unsigned depth;
} Shape;

static Shape parse_dimensions(Parser *parser, const Symbol *element)
{
    Shape shape = {0};
    Token at = parser->token;
    while (consume(parser, "[")) {
        if (shape.depth == MOST_DIMENSIONS)
            malformed(parser, at, "an array can have %d dimensions", MOST_DIMENSIONS);
        bool open = shape.depth == 0 && token_is(parser->token, "]");
        shape.bytes[shape.depth++] = open ? 0 : expect_integer(parser);
        expect(parser, "]");
    }
    uint64_t scalar = TYPE_BITS[element->type] / 8;
    if (element->size > scalar)
        shape.bytes[shape.depth++] = element->size / scalar;
    shape.bytes[shape.depth] = scalar;
    for (unsigned i = shape.depth; i-- > 0;)
        if (__builtin_mul_overflow(shape.bytes[i], shape.bytes[i + 1], &shape.bytes[i]) ||
            shape.bytes[i] > LARGEST_VARIABLE)
            malformed(parser, at, "this array is too large; the limit is 1 TiB");
    return shape;
}

static void parse_pointer(Parser *parser, Symbol *symbol, Relocation relocation)
{
    bool generic = consume(parser, "generic");
    if (generic)
        expect(parser, "(");
    Token name = expect_name(parser);
    Binding binding;
    if (!look_up(parser, name, &binding) || binding.kind != BINDING_SYMBOL)
        malformed(parser, name, "'%.*s' is not declared", name.length, name.text);
    if (generic)
        expect(parser, ")");
    relocation.target = binding.symbol;
    relocation.target->address_taken = true;
    if (token_is(parser->token, "+") || token_is(parser->token, "-"))
        relocation.addend = expect_integer(parser);
    PUSH(parser->arena, symbol->relocations, relocation);
}

static void parse_scalar(Parser *parser, Symbol *symbol, uint64_t offset)
{
    unsigned bytes = TYPE_BITS[symbol->type] / 8;
    Token at = parser->token;
    count_expansion(parser, at, offset - smaller(offset, symbol->initial.count));
    uint64_t value = 0;
    if (at.kind == TOKEN_WORD) {
        parse_pointer(parser, symbol, (Relocation){.offset = offset, .bytes = bytes});
    } else {
        Literal literal = expect_literal(parser);
        if (literal.bits && consume(parser, "(")) { // 0xFF00(name) is one byte of a pointer
            unsigned byte = simtlab_first(literal.bits) / 8;
            parse_pointer(parser, symbol,
                          (Relocation){.offset = offset, .first_byte = byte, .bytes = 1});
            expect(parser, ")");
        } else {
            value = literal_as(parser, at, literal, symbol->type);
        }
    }
    while (symbol->initial.count < offset + bytes)
        PUSH(parser->arena, symbol->initial, 0);
    memcpy(symbol->initial.items + offset, &value, bytes);
}

static void parse_initialiser(Parser *parser, Symbol *symbol, const Shape *shape, unsigned level,
                              uint64_t offset)
{
    if (level == shape->depth) {
        parse_scalar(parser, symbol, offset);
        return;
    }
    expect(parser, "{");
    uint64_t used = 0;
    while (!token_is(parser->token, "}")) {
        if (used > 0)
            expect(parser, ",");
        if (used == shape->bytes[level] && (used > 0 || level > 0))
            malformed(parser, parser->token, "more values than the array holds");
        parse_initialiser(parser, symbol, shape, level + 1, offset + used);
        used += larger(shape->bytes[level + 1], 1);
    }
    advance(parser);
    symbol->size = larger(symbol->size, offset + used);
}

static Symbol *parse_declarator(Parser *parser, const Symbol *specifiers)
{
    Token name = expect_name(parser);
    Shape shape = parse_dimensions(parser, specifiers);
    bool file_scope = parser->scope->depth == 0;

    Binding earlier;
    Symbol *symbol;
    if (file_scope && look_up(parser, name, &earlier) && !earlier.symbol->function &&
        earlier.symbol->linkage == LINK_EXTERN) {
        symbol = earlier.symbol;
    } else {
        symbol = NEW(parser->arena, Symbol);
        if (!token_is(name, "_"))
            bind_name(parser, name, (Binding){.kind = BINDING_SYMBOL, .symbol = symbol});
        if (file_scope || specifiers->space == SPACE_GLOBAL || specifiers->space == SPACE_CONST)
            PUSH(parser->arena, parser->module->symbols, symbol);
    }
    *symbol = *specifiers;
    symbol->name = arena_text(parser->arena, name.text, name.length);
    symbol->size = shape.bytes[0];
    symbol->definition = file_scope ? NULL : symbol;

    if (token_is(parser->token, "=")) {
        if (symbol->space != SPACE_GLOBAL && symbol->space != SPACE_CONST)
            malformed(parser, parser->token, "only .global and .const variables have values");
        advance(parser);
        parse_initialiser(parser, symbol, &shape, 0, 0);
    }
    return symbol;
}

// A parameter in a register still travels as a variable.
static Symbol *parse_held_parameter(Parser *parser, HeldParameters *held)
{
    Token at = parser->token;
    unsigned elements;
    Type type = parse_register_type(parser, &elements);
    if (parser->function->is_kernel)
        malformed(parser, at, "a kernel's parameters are in .param");
    if (elements > 1 || type == TYPE_PRED)
        unimplemented(parser, at, "predicates and vectors are not implemented as .reg parameters");
    Token name = expect_name(parser);
    Operand value = new_register(parser->arena, parser->function, virtual_kind(type));
    if (!token_is(name, "_"))
        bind_name(parser, name,
                  (Binding){BINDING_REGISTERS, value.index, 1, NULL, TYPE_BITS[type], 1, NULL});
    Symbol *symbol = new_parameter(parser, arena_text(parser->arena, name.text, name.length),
                                   TYPE_BITS[type] / 8, TYPE_BITS[type] / 8);
    symbol->type = type;
    PUSH(parser->arena, *held, (HeldParameter){symbol, value});
    return symbol;
}

Symbol *parse_parameter(Parser *parser, HeldParameters *held)
{
    if (token_is(next_directive(parser), ".reg"))
        return parse_held_parameter(parser, held);
    if (!token_is(parser->token, ".param"))
        malformed(parser, parser->token, "expected '.param'");
    Symbol specifiers = parse_specifiers(parser);
    return parse_declarator(parser, &specifiers);
}

void parse_variables(Parser *parser, Linkage linkage)
{
    Token at = parser->token;
    Symbol specifiers = parse_specifiers(parser);
    specifiers.linkage = linkage;
    if (parser->scope->depth == 0 &&
        (specifiers.space == SPACE_PARAM || specifiers.space == SPACE_LOCAL))
        malformed(parser, at, "a .%s variable belongs in a function",
                  SPACE_NAMES[specifiers.space]);
    do
        parse_declarator(parser, &specifiers);
    while (consume(parser, ","));
    expect(parser, ";");
}
