// Tokens and literals.
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "front/ptx/parser.h"

static const char *skip_blanks(Parser *parser, const char *c, unsigned *line)
{
    for (;;) {
        const char *end = c + 1;
        if (c[0] == '/' && c[1] == '/') {
            end = strchrnul(c, '\n');
        } else if (c[0] == '/' && c[1] == '*') {
            end = strstr(c + 2, "*/");
            if (!end)
                malformed(parser, (Token){.text = c, .line = *line}, "this comment never ends");
            end += 2;
        } else if (!isspace((unsigned char)*c)) {
            return c;
        }
        for (; c < end; c++)
            *line += *c == '\n';
    }
}

static const char *end_of_word(const char *c)
{
    for (c++; continues_word(*c) || (c[0] == ':' && c[1] == ':'); c++)
        c += *c == ':';
    return c;
}

static const char *end_of_number(const char *start)
{
    bool decimal = !(start[0] == '0' && isalpha((unsigned char)start[1]) && start[1] != 'e');
    const char *c = start;
    while (continues_word(*c) || (decimal && (*c == '+' || *c == '-') && tolower(c[-1]) == 'e'))
        c++;
    return c;
}

static Token scan(Parser *parser, Token previous)
{
    Token token = {.line = previous.line};
    const char *c = token.text = skip_blanks(parser, previous.text + previous.length, &token.line);
    if (isdigit((unsigned char)c[*c == '.'])) {
        token.kind = TOKEN_NUMBER;
        c = end_of_number(c);
    } else if (continues_word(*c) || *c == '%') {
        token.kind = TOKEN_WORD;
        c = end_of_word(c);
    } else if (*c == '"') {
        token.kind = TOKEN_STRING;
        c += 1 + strcspn(c + 1, "\"\n");
        if (*c++ != '"')
            malformed(parser, token, "this string never ends");
    } else if (ispunct((unsigned char)*c)) {
        token.kind = TOKEN_PUNCTUATION;
        c++;
    } else if (*c) {
        malformed(parser, token, "stray byte 0x%02x%s", (unsigned char)*c,
                  isascii(*c) ? "" : ". PTX is ASCII; is this a no-break space or a curly quote?");
    }
    token.length = (unsigned)(c - token.text);
    return token;
}

Token advance(Parser *parser)
{
    Token token = parser->token;
    parser->token = scan(parser, token);
    return token;
}

bool token_is(Token token, const char *text)
{
    return token.text[0] == text[0] && strncmp(token.text, text, token.length) == 0 &&
           text[token.length] == '\0';
}

bool consume(Parser *parser, const char *text)
{
    if (!token_is(parser->token, text))
        return false;
    advance(parser);
    return true;
}

void expect(Parser *parser, const char *text)
{
    if (!consume(parser, text))
        malformed(parser, parser->token, "expected '%s'", text);
}

Token expect_name(Parser *parser)
{
    if (parser->token.kind != TOKEN_WORD || parser->token.text[0] == '.')
        malformed(parser, parser->token, "expected a name");
    return advance(parser);
}

int find_word(const char *const *names, unsigned count, const char *text, size_t length)
{
    for (unsigned i = 0; length && i < count; i++)
        if (names[i][0] == text[0] && strncmp(names[i], text, length) == 0 && !names[i][length])
            return (int)i;
    return -1;
}

static uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static Literal read_number(Parser *parser, Token token)
{
    const char *text = token.text;
    int prefix = text[0] == '0' && token.length > 2 ? tolower((unsigned char)text[1]) : 0;
    Literal literal = {.type = TYPE_S64};
    char *end;
    errno = 0;
    if (prefix == 'f' || prefix == 'd') {
        literal = (Literal){prefix == 'f' ? TYPE_F32 : TYPE_F64, strtoull(text + 2, &end, 16)};
        if (token.length != 2U + TYPE_BITS[literal.type] / 4)
            malformed(parser, token, "expected %d hexadecimal digits", TYPE_BITS[literal.type] / 4);
    } else if (prefix != 'x' && strcspn(text, ".eE") < token.length) {
        // The host program may have chosen a locale with a decimal comma.
        locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
        literal = (Literal){TYPE_F64, double_bits(strtod_l(text, &end, plain))};
        freelocale(plain);
        errno = 0;
    } else {
        literal.bits = prefix == 'b' ? strtoull(text + 2, &end, 2) : strtoull(text, &end, 0);
        end += *end == 'U';
    }
    if (errno || end != text + token.length)
        malformed(parser, token, errno ? "this number needs more than 64 bits" : "bad number");
    return literal;
}

Literal expect_number(Parser *parser)
{
    if (parser->token.kind != TOKEN_NUMBER)
        malformed(parser, parser->token, "expected a number");
    return read_number(parser, advance(parser));
}

uint64_t literal_as(Parser *parser, Token at, Literal literal, Type type)
{
    if (type == TYPE_PRED)
        return literal.bits != 0;
    if (!is_float(type)) {
        if (is_float(literal.type) && TYPE_BITS[literal.type] != TYPE_BITS[type])
            malformed(parser, at, "expected a whole number");
        return literal.bits & low_bits(TYPE_BITS[type]);
    }
    if (literal.type == type)
        return literal.bits;

    union {
        uint64_t bits;
        uint32_t word;
        double wide;
        float narrow;
    } value = {literal.bits};
    double number = literal.type == TYPE_F64   ? value.wide
                    : literal.type == TYPE_F32 ? value.narrow
                                               : (double)(int64_t)literal.bits;
    value.narrow = (float)number;
    return type == TYPE_F64 ? double_bits(number) : value.word;
}
