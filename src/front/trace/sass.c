#include "front/trace/sass.h"

#include <stdlib.h>
#include <string.h>

#include "ir/async.h"
#include "ir/matrix.h"

// The tracer takes a first operand that is a register for the result, and any other for a source.
enum {
    PAIRS = 1,           // its registers hold 64 bits
    AFTER_PREDICATE = 2, // its result may be its second operand
    NO_RESULT = 4,       // so its first operand is a source
    TWO_RESULTS = 8,
    TWO_RESULTS_FROM_VOLTA = 16,
    NO_UNIT = 32,
    UNIFORM = 64,
    UNTRACED = 128, // what it does depends on operands that the trace lacks
};

enum { VOLTA = 70, WORD_BITS = 32, WARPGROUP_ROWS = 16, WIDEST_PRODUCT = 256 };

typedef struct {
    const char *names;
    Opcode op;
    Type type;
    Space space;
    unsigned traits;
} Row;

static const Row ROWS[] = {
#define SASS(names, op, type, space, traits) {names, OP_##op, TYPE_##type, SPACE_##space, traits},
#include "front/trace/sass.def"
};

// An instruction's operands, and the registers that each takes, starting from the one named.
typedef struct {
    Arena *arena;
    Instruction *instruction;
    const char *modifiers; // each after a dot
    RegisterList results, sources;
    unsigned result_words, source_words[MOST_LISTED];
} Decoder;

static bool lists_word(const char *list, char separator, const char *word, size_t length)
{
    for (const char *at = list; *at; at += *at != '\0') {
        const char *end = strchrnul(at, separator);
        if ((size_t)(end - at) == length && memcmp(at, word, length) == 0)
            return true;
        at = end;
    }
    return false;
}

// Whether the mnemonic has any of these modifiers.
static bool has(const Decoder *decoder, const char *words)
{
    for (const char *word = words; *word; word += *word != '\0') {
        size_t length = strcspn(word, " ");
        if (lists_word(decoder->modifiers, '.', word, length))
            return true;
        word += length;
    }
    return false;
}

static void remove_first(RegisterList *list)
{
    memmove(list->numbers, list->numbers + 1, --list->count);
}

static void sort_operands(Decoder *decoder, unsigned traits)
{
    RegisterList *results = &decoder->results;
    RegisterList *sources = &decoder->sources;
    unsigned wanted = traits & TWO_RESULTS ? 2 : traits & AFTER_PREDICATE ? 1 : 0;
    while (results->count < wanted && sources->count) {
        results->numbers[results->count++] = sources->numbers[0];
        remove_first(sources);
    }
    for (; traits & NO_RESULT && results->count; remove_first(results))
        if (sources->count < MOST_LISTED)
            sources->numbers[sources->count++] = results->numbers[0];
}

static void set_source_words(Decoder *decoder, unsigned words)
{
    for (unsigned i = 0; i < MOST_LISTED; i++)
        decoder->source_words[i] = words;
}

static uint64_t access_flags(const Decoder *decoder)
{
    static const struct {
        const char *words;
        Flag flag;
    } HINTS[] = {
        {"CG BYPASS", FLAG_CG},      {"CV MMIO", FLAG_VOLATILE}, {"CONSTANT CI", FLAG_NC},
        {"NA", FLAG_L1_NO_ALLOCATE}, {"LTC64B", FLAG_L2_64B},    {"LTC128B", FLAG_L2_128B},
        {"LTC256B", FLAG_L2_256B},
    };
    uint64_t flags = 0;
    for (unsigned i = 0; i < COUNT_OF(HINTS); i++)
        flags |= has(decoder, HINTS[i].words) ? ONLY(HINTS[i].flag) : 0;
    // From Volta on, .cg is written STRONG.GPU, and volatile STRONG.SYS.
    if (has(decoder, "STRONG") && has(decoder, "GPU SYS"))
        flags |= ONLY(has(decoder, "GPU") ? FLAG_CG : FLAG_VOLATILE);
    return flags;
}

// The address is the first source, but for a copy's.
static void decode_access(Decoder *decoder)
{
    Instruction *access = decoder->instruction;
    access->type = has(decoder, "128")              ? TYPE_B128
                   : has(decoder, "64 U64 S64 F64") ? TYPE_B64
                   : has(decoder, "16 U16 S16")     ? TYPE_B16
                   : has(decoder, "8 U8 S8")        ? TYPE_B8
                                                    : TYPE_B32;
    access->flags = access_flags(decoder);
    decoder->result_words = (unsigned)divide_up(TYPE_BITS[access->type], WORD_BITS);
    set_source_words(decoder, access->op == OP_CP_ASYNC ? 1 : decoder->result_words);
    decoder->source_words[access->op == OP_CP_ASYNC] = has(decoder, "E") ? 2 : 1;
}

// The mnemonic has the result's type before the source's, and may leave out one of 32 bits.
static void decode_conversion(Decoder *decoder, const char *name)
{
    const char *modifiers = decoder->modifiers;
    bool wide_float = has(decoder, "F64");
    bool wide_integer = has(decoder, "S64 U64");
    bool wide_result = name[0] == 'I' || name[2] != 'I' ? wide_float : wide_integer;
    bool wide_source = name[0] == 'I' ? wide_integer : wide_float;
    const char *narrow =
        strstr(modifiers, "F32") ? strstr(modifiers, "F32") : strstr(modifiers, "F16");
    if (strncmp(name, "F2F", 3) == 0 && wide_float && narrow) {
        wide_result = strstr(modifiers, "F64") < narrow;
        wide_source = !wide_result;
    }
    decoder->result_words = 1U + wide_result;
    set_source_words(decoder, 1U + wide_source);
}

// A shape is written 16816 or 64x128x16. In the first form N is always 8.
static bool read_shape(const char *modifiers, MatrixForm *form)
{
    for (const char *dot = modifiers; (dot = strchr(dot, '.')); dot++) {
        const char *word = dot + 1;
        char *end;
        if (strncmp(word, "88", 2) == 0 || strncmp(word, "168", 3) == 0) {
            form->m = *word == '8' ? 8 : 16;
            form->n = 8;
            form->k = (unsigned)strtoul(word + (*word == '8' ? 2 : 3), &end, 10);
            return true;
        }
        form->m = (unsigned)strtoul(word, &end, 10);
        if (*end != 'x')
            continue;
        form->n = (unsigned)strtoul(end + 1, &end, 10);
        form->k = *end == 'x' ? (unsigned)strtoul(end + 1, &end, 10) : 0;
        return true;
    }
    return false;
}

static Element multiplicand_of(const Decoder *decoder)
{
    switch (decoder->instruction->type) {
    case TYPE_F16:
        return has(decoder, "TF32") ? ELEMENT_TF32 : ELEMENT_F16;
    case TYPE_S8:
        return has(decoder, "S4 U4") ? ELEMENT_S4 : ELEMENT_S8;
    case TYPE_F64:
        return ELEMENT_F64;
    case TYPE_PRED:
        return ELEMENT_B1;
    default:
        return ELEMENT_E4M3;
    }
}

static unsigned fragment_words(unsigned elements, Element element)
{
    return (unsigned)divide_up(elements * element_bits(element), WARP_SIZE * WORD_BITS);
}

static bool decode_product(Decoder *decoder)
{
    MatrixForm *form = NEW(decoder->arena, MatrixForm);
    decoder->instruction->matrix = form;
    bool of_warpgroup = decoder->instruction->op == OP_WGMMA;
    if (!read_shape(decoder->modifiers, form))
        return false;
    form->m = of_warpgroup ? WARPGROUP_ROWS : form->m;
    form->a = form->b = multiplicand_of(decoder);
    form->c = form->d = form->a == ELEMENT_F64                        ? ELEMENT_F64
                        : has(decoder, "F16") && !has(decoder, "F32") ? ELEMENT_F16
                                                                      : ELEMENT_F32;
    form->sparse = has(decoder, "SP");
    if (!form->m || !form->n || !form->k || form->m > WARPGROUP_ROWS ||
        form->n > (of_warpgroup ? WIDEST_PRODUCT : BLOCK_ROWS) || form->k > 2 * WIDEST_PRODUCT ||
        form->k * element_bits(form->a) > 1024)
        return false;
    form->b_depth = (unsigned)divide_up(form->k * element_bits(form->a), 8 * BLOCK_ROW_BYTES);
    form->a_depth = form->b_depth >> form->sparse;
    form->a_count = fragment_words(form->m * form->k >> form->sparse, form->a);
    form->b_count = of_warpgroup ? 0 : fragment_words(form->n * form->k, form->b);
    form->c_count = fragment_words(form->m * form->n, form->c);
    if (form->a == ELEMENT_F16 && form->k == 4) {
        // Volta's four 8 x 8 products are made in steps, each of which writes a pair of registers.
        form->in_quads = true;
        form->n = form->c == ELEMENT_F16 ? 4 : 2;
        form->a_count = form->b_count = form->c_count = 2;
    }
    if (of_warpgroup && decoder->sources.count < 2U + form->sparse)
        form->a_count = 0; // it is in shared memory
    unsigned counts[] = {form->a_count, form->b_count, form->c_count};
    for (unsigned i = 0, source = 0; i < COUNT_OF(counts); i++)
        if (counts[i])
            decoder->source_words[source++] = counts[i];
    decoder->result_words = form->c_count;
    return true;
}

// The first `m` lanes each give the address of a row.
static void decode_matrix_move(Decoder *decoder)
{
    unsigned matrices = has(decoder, "4") ? 4 : has(decoder, "2") ? 2 : 1;
    decoder->result_words = decoder->source_words[1] = matrices;
    MatrixForm *form = NEW(decoder->arena, MatrixForm);
    form->m = matrices * BLOCK_ROWS;
    decoder->instruction->matrix = form;
}

static void add_immediate(Instruction *instruction, uint64_t value)
{
    instruction->sources[instruction->source_count++] = immediate(value, false);
}

static bool decode_modifiers(Decoder *decoder, const SassInstruction *sass, const char **caveat)
{
    static const AsyncForm COPY = {0};
    static const AsyncForm COMMIT = {.commits = true};
    Instruction *instruction = decoder->instruction;
    if (accesses_memory(instruction) || instruction->op == OP_CP_ASYNC)
        decode_access(decoder);
    if (class_of(instruction) == CLASS_ASYNC || class_of(instruction) == CLASS_ASYNC_WAIT)
        instruction->async = instruction->op == OP_CP_COMMIT ? &COMMIT : &COPY;
    switch (instruction->op) {
    case OP_MMA:
    case OP_WGMMA:
        return decode_product(decoder);
    case OP_LDMATRIX:
    case OP_STMATRIX:
        decode_matrix_move(decoder);
        break;
    case OP_CVT:
        if (instruction->type == TYPE_F32)
            decode_conversion(decoder, sass->mnemonic);
        break;
    case OP_MAD_LO:
        if (has(decoder, "WIDE")) {
            instruction->op = OP_MAD_WIDE;
            decoder->result_words = decoder->source_words[2] = 2;
        }
        break;
    case OP_MOV:
        decoder->result_words += strcmp(sass->mnemonic, "CS2R") == 0 || has(decoder, "64");
        break;
    case OP_FSETP:
        decoder->result_words = 1;
        break;
    case OP_MEMBAR:
        instruction->flags = ONLY(has(decoder, "CTA VIEW") ? FLAG_CTA : FLAG_GPU);
        break;
    case OP_BAR_SYNC:
        instruction->op = has(decoder, "ARV") ? OP_BAR_ARRIVE : OP_BAR_SYNC;
        if (instruction->op == OP_BAR_ARRIVE || sass->immediate || decoder->sources.count)
            *caveat = "may be for some of a block's warps, but a trace does not say which, so it "
                      "is timed as a barrier for all";
        decoder->sources.count = 0;
        break;
    case OP_WGMMA_FENCE:
        if (has(decoder, "DEPBAR")) {
            instruction->op = OP_WGMMA_WAIT;
            instruction->mode = MODE_ALL;
            add_immediate(instruction, sass->immediate);
        }
        break;
    case OP_CP_WAIT:
    case OP_NANOSLEEP:
        add_immediate(instruction, sass->immediate);
        break;
    case OP_TEX:
        *caveat = "has no addresses in a trace, so it is timed as a hit in the texture cache";
        break;
    case OP_NOP:
        if (has(decoder, "S")) // Kepler's SYNC
            instruction->op = OP_BRA;
        break;
    default:
        break;
    }
    return true;
}

// The first two registers are one operand, and any others go in the longer list.
static void add_operand(Arena *arena, unsigned first, unsigned words, unsigned limit,
                        Operand *operand, Operands *more)
{
    if (first == ZERO_REGISTER)
        return;
    unsigned end = (unsigned)smaller(first + words, first < limit ? limit : ZERO_REGISTER);
    for (unsigned at = first; at < end; at += 2) {
        Operand piece = {.kind = OPERAND_REGISTER, .wide = at + 1 < end, .index = at};
        if (at == first && operand)
            *operand = piece;
        else
            PUSH(arena, *more, piece);
    }
}

static void add_operands(const Decoder *decoder, unsigned limit)
{
    Instruction *to = decoder->instruction;
    for (unsigned i = 0; i < smaller(decoder->results.count, 2); i++)
        add_operand(decoder->arena, decoder->results.numbers[i], i ? 1 : decoder->result_words,
                    limit, &to->results[to->result_count++], &to->more_results);
    for (unsigned i = 0; i < decoder->sources.count; i++) {
        Operand *source = to->source_count < MAX_SOURCES ? &to->sources[to->source_count++] : NULL;
        if (source)
            *source = immediate(0, false);
        add_operand(decoder->arena, decoder->sources.numbers[i], decoder->source_words[i], limit,
                    source, &to->more_sources);
    }
}

bool decode_sass(Arena *arena, const Lines *lines, const TraceHeader *header,
                 const SassInstruction *sass, Instruction *instruction, const char **caveat)
{
    size_t length = strcspn(sass->mnemonic, ".");
    const Row *row = ROWS;
    while (!lists_word(row->names, ' ', sass->mnemonic, length))
        if (++row == ROWS + COUNT_OF(ROWS))
            return MALFORMED(lines, "the SASS opcode %.*s is not supported",
                             (int)smaller(length, 40), sass->mnemonic);
    *instruction =
        (Instruction){.op = row->op,
                      .type = row->type,
                      .space = row->space,
                      .placement = row->traits & NO_UNIT   ? placement_on(SIMTLAB_UNIT_CONTROL)
                                   : row->traits & UNIFORM ? placement_on(SIMTLAB_UNIT_UNIFORM)
                                                           : 0,
                      .spelling = sass->mnemonic};
    *caveat = row->traits & UNTRACED
                  ? "depends on operands that a trace lacks, so it takes only its issue slot"
                  : NULL;
    Decoder decoder = {arena,         instruction,   sass->mnemonic + length,
                       sass->results, sass->sources, .result_words = row->traits & PAIRS ? 2 : 1};
    set_source_words(&decoder, decoder.result_words);
    bool has_two = row->traits & TWO_RESULTS_FROM_VOLTA && header->architecture >= VOLTA;
    sort_operands(&decoder, row->traits | (has_two ? TWO_RESULTS : 0));
    if (has(&decoder, "256") || !decode_modifiers(&decoder, sass, caveat))
        return MALFORMED(lines, "the size or shape of %.80s is not supported", sass->mnemonic);
    add_operands(&decoder, (unsigned)header->registers);
    return true;
}
