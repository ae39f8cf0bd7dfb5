// A function's body: statements, labels and line information.
#include <string.h>

#include "front/ptx/parser.h"

enum { LARGEST_TABLE = 1 << 20 };

void skip_past(Parser *parser, const char *last)
{
    Token start = parser->token;
    for (int depth = 0;;) {
        Token token = advance(parser);
        depth += token_is(token, "{") || token_is(token, "(");
        depth -= token_is(token, "}") || token_is(token, ")");
        if (depth <= 0 && token_is(token, last))
            return;
        if (token.kind == TOKEN_END || depth < 0)
            malformed(parser, token, "expected '%s' to end what starts on line %u", last,
                      start.line);
    }
}

bool parse_pragma(Parser *parser)
{
    bool forbids_unrolling = token_is(parser->token, "\"nounroll\"");
    skip_past(parser, ";");
    return forbids_unrolling;
}

void attempt(Parser *parser, void (*rule)(Parser *), const char *last)
{
    jmp_buf abandoned;
    Token start = parser->token;
    parser->unimplemented = &abandoned;
    if (setjmp(abandoned) == 0) {
        rule(parser);
    } else {
        Symbol *symbol = parser->function->symbol;
        if (!symbol->unsupported)
            symbol->unsupported = arena_format(parser->arena, "%s", parser->error->message);
        parser->token = start;
        skip_past(parser, last);
    }
    parser->unimplemented = NULL;
}

// Files are named after the code that refers to them, so each number gets a place to be filled.
const char **parse_file_number(Parser *parser)
{
    Token number = parser->token;
    expect_integer(parser);
    const char **name = names_find(parser->files, number.text, number.length);
    if (!name) {
        name = NEW(parser->arena, const char *);
        names_set(parser->files, number.text, number.length, name);
    }
    return name;
}

static Location *parse_position(Parser *parser)
{
    Location *location = NEW(parser->arena, Location);
    location->file = parse_file_number(parser);
    location->line = (unsigned)expect_integer(parser);
    location->column = (unsigned)expect_integer(parser);
    return location;
}

enum { POSITION_BYTES = offsetof(Location, caller) };

// An earlier .loc for the same position says where that was inlined in its turn.
static const Location *with_callers(const Parser *parser, const Location *position)
{
    const Location *earlier = names_find(parser->locations, (const char *)position, POSITION_BYTES);
    return earlier ? earlier : position;
}

static void parse_location(Parser *parser)
{
    Location *location = parse_position(parser);
    while (consume(parser, ",")) {
        if (consume(parser, "inlined_at")) {
            location->caller = with_callers(parser, parse_position(parser));
            continue;
        }
        expect(parser, "function_name");
        advance(parser);
        if (consume(parser, "+"))
            expect_integer(parser);
    }
    names_set(parser->locations, (const char *)location, POSITION_BYTES, location);
    parser->location = location;
}

static bool at_label(const Parser *parser)
{
    const char *after = parser->token.text + parser->token.length;
    return parser->token.kind == TOKEN_WORD && after[strspn(after, " \t")] == ':';
}

static const JumpTable *parse_table(Parser *parser)
{
    JumpTable *table = NEW(parser->arena, JumpTable);
    do {
        Token at = expect_name(parser);
        bool is_range = consume(parser, "<");
        uint64_t count = is_range ? expect_count(parser) : 1;
        if (count == 0 || count > LARGEST_TABLE - table->count)
            malformed(parser, at, "a table has from 1 to %d labels", LARGEST_TABLE);
        // Each scope round this one may get a copy of the uses.
        if (is_range)
            count_expansion(parser, at,
                            count * (at.length + parser->scope->depth * sizeof(LabelUse)));
        for (unsigned i = 0; i < count; i++) {
            Token name = at;
            if (is_range) {
                name.text = arena_format(parser->arena, "%.*s%u", at.length, at.text, i);
                name.length = (unsigned)strlen(name.text);
            }
            PUSH(parser->arena, parser->scope->label_uses,
                 (LabelUse){name, at, table->count, table});
            PUSH(parser->arena, *table, 0);
        }
    } while (consume(parser, ","));
    expect(parser, ";");
    return table;
}

static void parse_label(Parser *parser)
{
    Token name = expect_name(parser);
    expect(parser, ":");
    if (token_is(parser->token, ".callprototype") || token_is(parser->token, ".calltargets")) {
        skip_past(parser, ";");
        return;
    }
    if (consume(parser, ".branchtargets")) {
        bind_name(parser, name, (Binding){.kind = BINDING_TABLE, .table = parse_table(parser)});
        return;
    }
    unsigned label = parser->function->label_count++;
    bind_name(parser, name, (Binding){.kind = BINDING_LABEL, .index = label});
    emit(parser, name, (Instruction){.op = OP_LABEL, .target = label});
}

// The pragma is in the loop's first block.
static void forbid_unrolling(const Code *code)
{
    unsigned end = code->count;
    while (end > 0 && code->items[end - 1].op != OP_LABEL)
        end--;
    for (; end > 0 && code->items[end - 1].op == OP_LABEL; end--)
        code->items[end - 1].never_unrolled = true;
}

static void parse_block(Parser *parser);

static void parse_statement(Parser *parser)
{
    if (token_is(parser->token, "{") && at_extension(parser)) {
        attempt(parser, parse_extension, "}");
    } else if (token_is(parser->token, "{")) {
        open_scope(parser);
        parse_block(parser);
    } else if (consume(parser, ".loc")) {
        parse_location(parser);
    } else if (consume(parser, ".pragma")) {
        if (parse_pragma(parser))
            forbid_unrolling(&parser->function->code);
    } else if (strncmp(parser->token.text, ".reg", 4) == 0) {
        attempt(parser, parse_registers, ";");
    } else if (at_state_space(parser)) {
        parse_variables(parser, LINK_LOCAL);
    } else if (at_label(parser)) {
        parse_label(parser);
    } else if (!consume(parser, ";")) {
        attempt(parser, parse_instruction, ";");
    }
}

// Closes the scope that the caller opened.
static void parse_block(Parser *parser)
{
    Token open = parser->token;
    expect(parser, "{");
    while (!consume(parser, "}")) {
        if (parser->token.kind == TOKEN_END)
            malformed(parser, open, "this brace is never closed");
        parse_statement(parser);
    }
    close_scope(parser);
}

static void parse_body(Parser *parser)
{
    Token open = parser->token;
    parser->locations = names_create(parser->arena);
    emit_transfers(parser, open, OP_LD, &parser->held_arguments, (Operand){0});
    parse_block(parser);
    emit_transfers(parser, open, OP_ST, &parser->held_results, (Operand){0});
    if (parser->has_calls)
        separate_calls(parser);
}

typedef struct {
    Parser parser; // as it was at the opening brace
    const char *start, *end;
} Body;

static void read_deferred(Function *function)
{
    Parser *parser = &((Body *)function->deferred.source)->parser;
    Scope *scope = parser->scope;
    parser->error = NEW(parser->arena, Error);
    if (setjmp(parser->malformed) == 0)
        parse_body(parser);
    else
        function->symbol->unsupported = parser->error->message;
    parser->scope = scope;
}

static void note_deferred(const Function *function)
{
    const Body *body = function->deferred.source;
    note_named_functions(&body->parser, body->start, body->end);
}

// Variables in device memory are placed when the module is loaded, so a body that may declare one
// cannot wait.
void parse_or_defer_body(Parser *parser)
{
    Body *body = NEW(parser->arena, Body);
    *body = (Body){.parser = *parser, .start = parser->token.text};
    body->end = skip_braces(parser);
    if (has_directive(body->start, body->end, ".global") ||
        has_directive(body->start, body->end, ".const")) {
        parser->token = body->parser.token;
        parse_body(parser);
        return;
    }
    parser->function->deferred =
        (Deferred){.read = read_deferred, .note_addresses = note_deferred, .source = body};
    parser->scope = parser->scope->outer;
}
