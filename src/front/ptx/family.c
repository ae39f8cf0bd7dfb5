#include "front/ptx/family.h"

#include <string.h>

bool mnemonic_begins(const Reading *reading, const char *word)
{
    Token mnemonic = reading->mnemonic;
    if (mnemonic.text[0] != word[0])
        return false;
    size_t length = strlen(word);
    return mnemonic.length > length && mnemonic.text[length] == '.' &&
           memcmp(mnemonic.text, word, length) == 0;
}

Qualifiers qualifiers_of(Reading *reading)
{
    Token mnemonic = reading->mnemonic;
    const char *spelling = arena_text(reading->parser->arena, mnemonic.text, mnemonic.length);
    reading->instruction.spelling = spelling;
    Qualifiers qualifiers = {.reading = reading};
    for (const char *dot = strchr(spelling, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (qualifiers.count == MOST_QUALIFIERS)
            refuse_mnemonic(reading->parser, mnemonic);
        qualifiers.words[qualifiers.count++] =
            (Token){TOKEN_WORD, dot + 1, (unsigned)strcspn(dot + 1, "."), mnemonic.line};
    }
    return qualifiers;
}

void drop_qualifier(Qualifiers *qualifiers, unsigned position)
{
    for (qualifiers->count--; position < qualifiers->count; position++)
        qualifiers->words[position] = qualifiers->words[position + 1];
}

int take_one_of(Qualifiers *qualifiers, const char *const *names, unsigned count)
{
    for (unsigned i = 0; i < qualifiers->count; i++) {
        Token word = qualifiers->words[i];
        int found = word.length ? find_word(names, count, word.text, word.length) : -1;
        if (found >= 0) {
            drop_qualifier(qualifiers, i);
            return found;
        }
    }
    return -1;
}

bool take_qualifier(Qualifiers *qualifiers, const char *word)
{
    return take_one_of(qualifiers, &word, 1) == 0;
}

Type take_type(Qualifiers *qualifiers)
{
    int type = TAKE_ONE_OF(qualifiers, TYPE_NAMES);
    return type < 0 ? TYPE_NONE : (Type)type;
}

void finish_qualifiers(const Qualifiers *qualifiers, bool known)
{
    if (!known || qualifiers->count)
        refuse_mnemonic(qualifiers->reading->parser, qualifiers->reading->mnemonic);
}

static void parse_list(Reading *reading, Type type, unsigned length, Operands *list)
{
    Token at = reading->parser->token;
    Operand elements[LONGEST_LIST];
    parse_elements(reading, type, length, elements);
    for (unsigned i = 0; i < length; i++) {
        if (elements[i].symbol)
            malformed(reading->parser, at, "expected registers or numbers");
        PUSH(reading->parser->arena, *list, elements[i]);
    }
}

void parse_result_list(Reading *reading, Type type, unsigned length, Operands *list)
{
    reading->in_sources = false;
    parse_list(reading, type, length, list);
}

void parse_source_list(Reading *reading, Type type, unsigned length, Operands *list)
{
    reading->in_sources = true;
    parse_list(reading, type, length, list);
}

Operand parse_plain_source(Reading *reading, Type type)
{
    Token at = reading->parser->token;
    Operand operand = parse_source(reading, type);
    if (operand.symbol)
        malformed(reading->parser, at, "expected a register or a number");
    return operand;
}

Instruction *emit_step(const Reading *reading, Opcode op, Type type, Operand result,
                       unsigned source_count, const Operand *sources)
{
    return emit(reading->parser, reading->mnemonic,
                make_instruction(op, type, result, source_count, sources));
}

void finish_expansion(Reading *reading)
{
    Code *code = &reading->parser->function->code;
    reading->instruction = code->items[--code->count];
    reading->instruction.ptx_count = 1;
}
