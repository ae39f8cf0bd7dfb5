// Finds the opcode table's row for a dotted mnemonic such as "ld.global.v2.f32".
#include <string.h>

#include "front/ptx/parser.h"

enum { MOST_WORDS = 16 };

typedef struct {
    const char *text;
    size_t length;
} Word;

typedef struct {
    Word words[MOST_WORDS];
    unsigned count;
    char initial; // rules out most rows at once
} Mnemonic;

static bool word_is(Word word, const char *text, size_t length)
{
    return word.length == length && memcmp(word.text, text, length) == 0;
}

static Word plain_spelling(Word word)
{
    static const char *const SYNONYMS[][2] = {
        {"barrier", "bar"},        {"prefetchu", "prefetch"},
        {"shared::cta", "shared"}, {"shared::cluster", "shared"},
        {"param::entry", "param"}, {"param::func", "param"},
    };
    for (unsigned i = 0; i < COUNT_OF(SYNONYMS); i++)
        if (word_is(word, SYNONYMS[i][0], strlen(SYNONYMS[i][0])))
            return (Word){SYNONYMS[i][1], strlen(SYNONYMS[i][1])};
    return word;
}

static bool split(Token token, Mnemonic *mnemonic)
{
    const char *end = token.text + token.length;
    for (const char *start = token.text; start <= end;) {
        const char *dot = memchr(start, '.', (size_t)(end - start));
        Word word = {start, (size_t)((dot ? dot : end) - start)};
        if (mnemonic->count == MOST_WORDS)
            return false;
        mnemonic->words[mnemonic->count++] = plain_spelling(word);
        start += word.length + 1;
    }
    return true;
}

// The positions of the words that make up a row's name, or zero if one is missing.
static uint64_t match_name(const Mnemonic *mnemonic, const char *name)
{
    uint64_t used = 0;
    while (*name) {
        size_t length = strcspn(name, ".");
        unsigned at = used ? 1 : 0;
        unsigned end = used ? mnemonic->count : mnemonic->count > 0;
        while (at < end && !word_is(mnemonic->words[at], name, length))
            at++;
        if (at == end)
            return 0;
        used |= simtlab_bit(at);
        name += length + (name[length] == '.');
    }
    return used;
}

static bool takes_space(const OpInfo *row)
{
    return row->class == CLASS_ADDRESS || strchr(row->operands, 'a');
}

// Words that change nothing here, and the instructions that may have them.
static bool is_idle(const OpInfo *row, Word word)
{
    static const struct {
        const char *word, *instructions;
    } IDLE[] = {
        {"L1::evict_normal", " ld st "},
        {"L1::evict_unchanged", " ld st "},
        {"L1::evict_last", " ld st "},
        {"L2::evict_normal", " ld st prefetch applypriority createpolicy "},
        {"L2::evict_last", " ld st prefetch createpolicy "},
        {"L2::evict_first", " ld st createpolicy "},
        {"L2::evict_unchanged", " createpolicy "},
        {"L2", " prefetch discard createpolicy "},
        {"proxy", " membar "},
        {"alias", " membar "},
        {"mask", " pmevent "},
        {"tensormap", " prefetch "},
        {"sync_restrict::shared::cta", " fence "},
        {"sync_restrict::shared::cluster", " fence "},
    };
    for (unsigned i = 0; i < COUNT_OF(IDLE); i++) {
        if (!word_is(word, IDLE[i].word, strlen(IDLE[i].word)))
            continue;
        char name[32];
        snprintf(name, sizeof name, " %.*s ", (int)strcspn(row->name, "."), row->name);
        return strstr(IDLE[i].instructions, name);
    }
    return false;
}

static bool apply_word(const OpInfo *row, Word word, Instruction *instruction)
{
    int type = find_word(TYPE_NAMES, TYPE_COUNT, word.text, word.length);
    if (type >= 0) {
        uint8_t *slot = instruction->type ? &instruction->source_type : &instruction->type;
        bool free = *slot == TYPE_NONE;
        *slot = (uint8_t)type;
        return free;
    }
    int space = find_word(SPACE_NAMES, SPACE_COUNT, word.text, word.length);
    if (space >= 0 && takes_space(row) && !instruction->space) {
        instruction->space = (uint8_t)space;
        return true;
    }
    int flag = find_word(FLAG_NAMES, FLAG_COUNT, word.text, word.length);
    if (flag >= 0 && row->flags & ONLY(flag)) {
        instruction->flags |= ONLY(flag);
        return true;
    }
    int mode = find_word(MODE_NAMES, MODE_COUNT, word.text, word.length);
    if (mode >= 0 && row->modes & ONLY(mode) && !instruction->mode) {
        instruction->mode = (uint8_t)mode;
        return true;
    }
    if (mode >= MODE_AND && mode <= MODE_XOR && strstr(row->operands, "?p")) {
        instruction->combine = (uint8_t)mode;
        return true;
    }
    return is_idle(row, word);
}

static bool match_row(const Mnemonic *mnemonic, Opcode op, Instruction *instruction)
{
    const OpInfo *row = &OPCODES[op];
    if (!row->operands || row->name[0] != mnemonic->initial)
        return false;
    uint64_t used = match_name(mnemonic, row->name);
    if (!used)
        return false;
    *instruction = (Instruction){.op = (uint8_t)op};
    EACH_BIT (at, low_bits(mnemonic->count) & ~used)
        if (!apply_word(row, mnemonic->words[at], instruction))
            return false;
    return row->types & ONLY(instruction->type) &&
           (!row->modes || row->modes & ONLY(instruction->mode)) && words_agree(instruction);
}

static bool find_row(Token token, Instruction *instruction)
{
    Mnemonic words = {.initial = token.text[0]};
    if (split(token, &words))
        for (Opcode op = 0; op < OP_COUNT; op++)
            if (match_row(&words, op, instruction))
                return true;
    return false;
}

// A file has few mnemonics, each many times over.
void decode_mnemonic(Parser *parser, Token mnemonic, Instruction *instruction)
{
    Instruction *known = names_find(parser->mnemonics, mnemonic.text, mnemonic.length);
    if (!known) {
        if (!find_row(mnemonic, instruction))
            refuse_mnemonic(parser, mnemonic);
        known = NEW(parser->arena, Instruction);
        *known = *instruction;
        names_set(parser->mnemonics, mnemonic.text, mnemonic.length, known);
    }
    *instruction = *known;
}
