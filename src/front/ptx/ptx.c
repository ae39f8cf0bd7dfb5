// The top of the grammar: files, and the declarations of functions.
#include "front/ptx/ptx.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "front/ptx/parser.h"

static void parse_file(Parser *parser)
{
    const char **name = parse_file_number(parser);
    if (parser->token.kind != TOKEN_STRING)
        malformed(parser, parser->token, "expected a file name in quotes");
    Token quoted = advance(parser);
    char *plain = NEW_ARRAY(parser->arena, char, quoted.length);
    *name = plain;
    for (const char *c = quoted.text + 1; c < quoted.text + quoted.length - 1; c++) {
        if (*c == '\\' && strspn(c + 1, "01234567") >= 3) { // a byte outside ASCII
            *plain++ = (char)((c[1] - '0') << 6 | (c[2] - '0') << 3 | (c[3] - '0'));
            c += 3;
        } else {
            *plain++ = *c;
        }
    }
    while (consume(parser, ","))
        expect_integer(parser);
}

static void parse_parameter_list(Parser *parser, Symbols *symbols, HeldParameters *held)
{
    expect(parser, "(");
    while (!consume(parser, ")")) {
        if (symbols->count)
            expect(parser, ",");
        Symbol *parameter = parse_parameter(parser, held);
        parameter->in_signature = true;
        PUSH(parser->arena, *symbols, parameter);
    }
}

static void parse_results(Parser *parser)
{
    parse_parameter_list(parser, &parser->function->signature.results, &parser->held_results);
}

static void parse_arguments(Parser *parser)
{
    parse_parameter_list(parser, &parser->function->signature.arguments, &parser->held_arguments);
}

static uint64_t parse_extent(Parser *parser, unsigned extent[3])
{
    uint64_t product = 1;
    for (unsigned i = 0; i < 3; i++) {
        Token at = parser->token;
        uint64_t size = i == 0 || consume(parser, ",") ? expect_integer(parser) : 1;
        if (size == 0 || size > 1 << 16)
            malformed(parser, at, "expected a number from 1 to 65536");
        extent[i] = (unsigned)size;
        product *= size;
    }
    return product;
}

static void parse_tuning(Parser *parser)
{
    Function *function = parser->function;
    LaunchBounds *bounds = &function->bounds;
    unsigned extent[3];
    while (parser->token.kind == TOKEN_WORD) {
        if (consume(parser, ".maxntid")) {
            bounds->max_threads = parse_extent(parser, extent);
        } else if (consume(parser, ".reqntid")) {
            bounds->max_threads = parse_extent(parser, bounds->exact_block);
        } else if (consume(parser, ".minnctapersm") || consume(parser, ".maxnctapersm")) {
            bounds->min_blocks = parse_extent(parser, extent);
        } else if (consume(parser, ".maxnreg")) {
            bounds->max_registers = parse_extent(parser, extent);
        } else if (consume(parser, ".pragma")) {
            function->never_unrolled |= parse_pragma(parser);
        } else if (consume(parser, ".explicitcluster")) {
            bounds->needs_cluster = true;
        } else if (consume(parser, ".reqnctapercluster")) {
            parse_extent(parser, bounds->cluster);
        } else if (consume(parser, ".maxclusterrank")) {
            bounds->largest_cluster = (unsigned)parse_extent(parser, extent);
        } else if (consume(parser, ".abi_preserve") || consume(parser, ".abi_preserve_control")) {
            expect_integer(parser); // callers save every register here
        } else if (token_is(parser->token, ".blocksareclusters")) {
            function->symbol->unsupported =
                arena_format(parser->arena, "%s:%u: .blocksareclusters is not implemented",
                             parser->path, advance(parser).line);
        } else if (!consume(parser, ".noreturn")) {
            return;
        }
    }
}

// A function may be declared many times, and defined once.
static void declare_function(Parser *parser, Token name, Function *function)
{
    Symbol *symbol = function->symbol;
    symbol->name = arena_text(parser->arena, name.text, name.length);
    Scope *inner = parser->scope;
    parser->scope = inner->outer;
    Binding earlier;
    if (look_up(parser, name, &earlier) && earlier.symbol->function) {
        if (earlier.symbol->function->has_body && function->has_body)
            malformed(parser, name, "'%s' is already defined", symbol->name);
        if (function->has_body) {
            symbol->address_taken = earlier.symbol->address_taken;
            *earlier.symbol = *symbol;
            function->symbol = earlier.symbol;
        }
    } else {
        bind_name(parser, name, (Binding){.kind = BINDING_SYMBOL, .symbol = symbol});
        PUSH(parser->arena, parser->module->symbols, symbol);
    }
    parser->scope = inner;
}

static void parse_function(Parser *parser, Linkage linkage, bool is_kernel)
{
    Function *function = parser->function = NEW(parser->arena, Function);
    function->is_kernel = is_kernel;
    function->architecture = parser->architecture;
    function->for_debugging = parser->for_debugging;
    function->never_unrolled = parser->never_unrolled;
    function->symbol = NEW(parser->arena, Symbol);
    *function->symbol = (Symbol){.linkage = linkage, .function = function};
    new_register(parser->arena, function, VIRTUAL_WORD);      // STACK_POINTER
    new_register(parser->arena, function, VIRTUAL_PREDICATE); // CARRY_FLAG
    parser->location = NULL;
    parser->held_results = parser->held_arguments = (HeldParameters){0};
    parser->has_calls = false;

    open_scope(parser);
    if (consume(parser, ".attribute"))
        parse_attributes(parser);
    if (!is_kernel && token_is(parser->token, "("))
        attempt(parser, parse_results, ")");
    Token name = expect_name(parser);
    if (token_is(parser->token, "("))
        attempt(parser, parse_arguments, ")");
    parse_tuning(parser);
    function->has_body = token_is(parser->token, "{");
    declare_function(parser, name, function);

    if (function->has_body) {
        function->number = parser->module->functions.count;
        PUSH(parser->arena, parser->module->functions, function);
        parse_or_defer_body(parser);
    } else {
        if (!consume(parser, ";"))
            malformed(parser, parser->token, "expected '{' or ';'");
        close_scope(parser);
    }
}

static Linkage parse_linkage(Parser *parser)
{
    if (consume(parser, ".extern"))
        return LINK_EXTERN;
    if (consume(parser, ".weak") || consume(parser, ".common"))
        return LINK_WEAK;
    return consume(parser, ".visible") ? LINK_VISIBLE : LINK_LOCAL;
}

static void parse_declaration(Parser *parser)
{
    Linkage linkage = parse_linkage(parser);
    if (consume(parser, ".entry"))
        parse_function(parser, linkage, true);
    else if (consume(parser, ".func"))
        parse_function(parser, linkage, false);
    else if (at_state_space(parser))
        parse_variables(parser, linkage);
    else
        malformed(parser, parser->token, "expected a kernel, a function or a variable");
}

static void parse_target(Parser *parser)
{
    do {
        Token name = expect_name(parser);
        if (strncmp(name.text, "sm_", 3) == 0)
            parser->architecture = (unsigned)strtoul(name.text + 3, NULL, 10);
        parser->for_debugging |= token_is(name, "debug");
    } while (consume(parser, ","));
}

static Symbol *expect_function(Parser *parser, bool has_body)
{
    Token name = expect_name(parser);
    Binding binding;
    const Function *function = look_up(parser, name, &binding) ? binding.symbol->function : NULL;
    if (!function || function->is_kernel || function->has_body != has_body)
        malformed(parser, name, "expected a function %s a body", has_body ? "with" : "without");
    return binding.symbol;
}

static void parse_alias(Parser *parser)
{
    Symbol *alias = expect_function(parser, false);
    expect(parser, ",");
    alias->aliasee = expect_function(parser, true);
    expect(parser, ";");
}

static void parse_directive(Parser *parser)
{
    Token at = parser->token;
    if (consume(parser, ".target")) {
        parse_target(parser);
    } else if (consume(parser, ".address_size")) {
        if (expect_integer(parser) != 64)
            malformed(parser, at, "only 64-bit addresses are implemented");
    } else if (consume(parser, ".file")) {
        parse_file(parser);
    } else if (consume(parser, ".section")) {
        advance(parser);
        if (!token_is(parser->token, "{"))
            malformed(parser, parser->token, "expected '{'");
        skip_braces(parser);
    } else if (consume(parser, ".alias")) {
        parse_alias(parser);
    } else if (consume(parser, ".pragma")) {
        parser->never_unrolled |= parse_pragma(parser);
    } else {
        parse_declaration(parser);
    }
}

static void parse_unit(Parser *parser)
{
    advance(parser);
    if (!consume(parser, ".version"))
        malformed(parser, parser->token, "PTX starts with '.version'");
    expect_literal(parser);
    open_scope(parser);
    while (parser->token.kind != TOKEN_END)
        parse_directive(parser);
}

bool ptx_parse(Module *module, const char *path, const char *text, Error *error)
{
    text += has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0; // if a program read it
    Parser *parser = NEW(module->arena, Parser);
    *parser = (Parser){
        .module = module,
        .arena = module->arena,
        .path = path,
        .text = text,
        .token = {.text = text, .line = 1},
        .files = names_create(module->arena),
        .mnemonics = names_create(module->arena),
        .expanded = NEW(module->arena, uint64_t),
        .error = error,
    };
    if (setjmp(parser->malformed))
        return false;
    parse_unit(parser);
    return true;
}
