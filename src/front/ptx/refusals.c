// Gives up on a file or a statement, with a message that points at a token.
#include <stdarg.h>
#include <string.h>

#include "front/ptx/parser.h"

static void describe(Parser *parser, Token at, const char *format, va_list arguments)
{
    enum { CONTEXT = 100 };
    char what[512];
    vsnprintf(what, sizeof what, format, arguments);

    const char *start = memrchr(parser->text, '\n', (size_t)(at.text - parser->text));
    start = start ? start + 1 : parser->text;
    size_t column = (size_t)(at.text - start);
    start += column - smaller(column, CONTEXT);
    int shown = (int)smaller(strcspn(start, "\r\n"), 2 * (size_t)CONTEXT);

    error_set(parser->error, ERROR_REFUSED, "%s:%u:%zu: %s\n%.*s\n", parser->path, at.line,
              column + 1, what, shown, start);
    for (const char *c = start; c < at.text; c++)
        error_append(parser->error, "%c", *c == '\t' ? '\t' : ' ');
    error_append(parser->error, "^");
}

void malformed(Parser *parser, Token at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    describe(parser, at, format, arguments);
    va_end(arguments);
    longjmp(parser->malformed, 1);
}

void unimplemented(Parser *parser, Token at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!parser->unimplemented || !parser->function->symbol->unsupported) // only the first is kept
        describe(parser, at, format, arguments);
    va_end(arguments);
    longjmp(parser->unimplemented ? *parser->unimplemented : parser->malformed, 1);
}

void count_expansion(Parser *parser, Token at, uint64_t bytes)
{
    enum { MOST_MIB = 32 };
    if (bytes > ((uint64_t)MOST_MIB << 20) - *parser->expanded)
        malformed(parser, at,
                  "this file's ranges, gaps in initial values and copied arguments expand to over "
                  "%d MiB, which is the limit",
                  MOST_MIB);
    *parser->expanded += bytes;
}

void refuse_mnemonic(Parser *parser, Token mnemonic)
{
    unimplemented(parser, mnemonic, "the instruction '%.*s' is not implemented", mnemonic.length,
                  mnemonic.text);
}
