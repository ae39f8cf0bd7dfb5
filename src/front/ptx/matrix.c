// Matrix products: mma, wmma.mma and wgmma.
#include "front/ptx/matrix.h"

#include <ctype.h>

enum { WARPGROUP_ROWS = 64, WIDEST_PRODUCT = 256, WMMA_HALF_REGISTERS = 8 };

// Reads a letter and up to three digits from the front of a word.
static bool read_extent(Token *word, char letter, unsigned *extent)
{
    if (word->length < 2 || word->text[0] != letter || !isdigit((unsigned char)word->text[1]))
        return false;
    unsigned used = 1;
    for (*extent = 0; used < smaller(word->length, 4) && isdigit((unsigned char)word->text[used]);)
        *extent = 10 * *extent + (unsigned)(word->text[used++] - '0');
    word->text += used;
    word->length -= used;
    return true;
}

void take_shape(Qualifiers *qualifiers, MatrixForm *form)
{
    for (unsigned i = 0; i < qualifiers->count; i++) {
        Token word = qualifiers->words[i];
        if (!read_extent(&word, 'm', &form->m))
            continue;
        if (read_extent(&word, 'n', &form->n))
            read_extent(&word, 'k', &form->k);
        if (!word.length)
            drop_qualifier(qualifiers, i);
        return;
    }
}

Element take_element(Qualifiers *qualifiers)
{
#define AS_NAME(id, name, bits) name,
    static const char *const NAMES[] = {ELEMENT_LIST(AS_NAME)};
    int element = TAKE_ONE_OF(qualifiers, NAMES);
    return element < 0 ? ELEMENT_NONE : (Element)element;
}

Layout take_layout(Qualifiers *qualifiers)
{
    static const char *const NAMES[] = {"row", "col"};
    return (Layout)TAKE_ONE_OF(qualifiers, NAMES);
}

Type register_type(Element element)
{
    return element == ELEMENT_F64 ? TYPE_F64 : element == ELEMENT_F32 ? TYPE_F32 : TYPE_B32;
}

unsigned fragment_length(Element element, unsigned rows, unsigned columns)
{
    return rows * columns / WARP_SIZE / elements_in_word(element);
}

unsigned wmma_multiplicand_length(Element element, unsigned rows, unsigned columns)
{
    return element == ELEMENT_F16 ? WMMA_HALF_REGISTERS : fragment_length(element, rows, columns);
}

static bool has_shape(const MatrixForm *form, unsigned m, unsigned n, unsigned k)
{
    return form->m == m && form->n == n && form->k == k;
}

bool is_wmma_shape(const MatrixForm *form, Element multiplicand)
{
    switch (multiplicand) {
    case ELEMENT_F16:
    case ELEMENT_BF16:
    case ELEMENT_S8:
    case ELEMENT_U8:
        return has_shape(form, 16, 16, 16) || has_shape(form, 8, 32, 16) ||
               has_shape(form, 32, 8, 16);
    case ELEMENT_TF32:
        return has_shape(form, 16, 16, 8);
    case ELEMENT_F64:
    case ELEMENT_S4:
    case ELEMENT_U4:
    case ELEMENT_B1:
        return has_shape(form, 8, 8, BLOCK_WORDS * elements_in_word(multiplicand));
    default:
        return false;
    }
}

static bool is_integer(Element element)
{
    return element >= ELEMENT_S8 && element <= ELEMENT_S32;
}

static bool is_byte_float(Element element)
{
    return element == ELEMENT_E4M3 || element == ELEMENT_E5M2;
}

static bool accumulates(Element sum, Element multiplicand)
{
    if (multiplicand == ELEMENT_F64)
        return sum == ELEMENT_F64;
    if (is_integer(multiplicand))
        return sum == ELEMENT_S32;
    return sum == ELEMENT_F32 ||
           (sum == ELEMENT_F16 && (multiplicand == ELEMENT_F16 || is_byte_float(multiplicand)));
}

static bool elements_agree(const MatrixForm *form)
{
    Element a = form->a;
    Element b = form->b;
    bool may_differ = (is_byte_float(a) && is_byte_float(b)) ||
                      (is_integer(a) && is_integer(b) && element_bits(a) == element_bits(b));
    return a != ELEMENT_NONE && a != ELEMENT_F32 && a != ELEMENT_S32 && (a == b || may_differ) &&
           accumulates(form->c, a) && accumulates(form->d, a);
}

// Takes the words that only some elements allow, and works out the depths.
static bool take_arithmetic(Qualifiers *qualifiers, MatrixForm *form)
{
    static const char *const BIT_OPERATIONS[] = {"and", "xor"};
    if (!elements_agree(form))
        return false;
    unsigned block_depth = BLOCK_WORDS * elements_in_word(form->a);
    form->b_depth = form->k / block_depth;
    form->a_depth = form->b_depth >> form->sparse;
    if (form->a == ELEMENT_B1) {
        int operation = TAKE_ONE_OF(qualifiers, BIT_OPERATIONS);
        form->xors = operation > 0;
        if (operation < 0 || !take_qualifier(qualifiers, "popc"))
            return false;
    } else if (form->a == ELEMENT_F64) {
        int rounding = take_one_of(qualifiers, FLAG_NAMES + FLAG_RN, FLAG_RP - FLAG_RN + 1);
        qualifiers->reading->instruction.flags = rounding < 0 ? 0 : ONLY(FLAG_RN + rounding);
    } else if (is_integer(form->a)) {
        form->saturates = take_qualifier(qualifiers, "satfinite");
    }
    bool can_be_sparse = form->a != ELEMENT_B1 && form->a != ELEMENT_F64;
    return (form->in_quads || form->k == (form->a_depth << form->sparse) * block_depth) &&
           (can_be_sparse || !form->sparse);
}

static bool take_sparsity(Qualifiers *qualifiers)
{
    static const char *const NAMES[] = {"sp", "sp::ordered_metadata"};
    return TAKE_ONE_OF(qualifiers, NAMES) >= 0;
}

static uint64_t parse_constant(Reading *reading, uint64_t first, uint64_t last, const char *what)
{
    expect(reading->parser, ",");
    Token at = reading->parser->token;
    uint64_t value = expect_integer(reading->parser);
    if (value - first > last - first)
        malformed(reading->parser, at, "%s must be from %lld to %lld", what, (long long)first,
                  (long long)last);
    return value;
}

// A group of four lanes has four words of metadata, and the selector picks those that are used.
static void parse_metadata(Reading *reading, MatrixForm *form)
{
    Instruction *instruction = &reading->instruction;
    expect(reading->parser, ",");
    instruction->sources[MATRIX_METADATA] = parse_plain_source(reading, TYPE_B32);
    instruction->source_count = (uint8_t)larger(instruction->source_count, MATRIX_METADATA + 1);
    unsigned words = form->a_depth * (element_bits(form->a) < 16 ? 2 : 1);
    form->selector = (unsigned)parse_constant(reading, 0, 4 / words - 1, "the sparsity selector");
}

// Of the registers that are named, only `used` are kept.
static void parse_fragment(Reading *reading, Element element, unsigned named, unsigned used)
{
    Operands *sources = &reading->instruction.more_sources;
    expect(reading->parser, ",");
    parse_source_list(reading, register_type(element), named, sources);
    sources->count -= named - used;
}

static void parse_warp_operands(Reading *reading, MatrixForm *form)
{
    Instruction *instruction = &reading->instruction;
    unsigned m = form->in_quads ? 4 * form->m : form->m;
    unsigned n = form->in_quads ? 4 * form->n : form->n;
    form->a_count = fragment_length(form->a, m, form->k >> form->sparse);
    form->b_count = fragment_length(form->b, form->k, n);
    form->c_count = fragment_length(form->c, m, form->n);
    bool is_wmma = instruction->op == OP_WMMA_MMA;
    parse_result_list(reading, register_type(form->d), fragment_length(form->d, m, form->n),
                      &instruction->more_results);
    parse_fragment(reading, form->a,
                   is_wmma ? wmma_multiplicand_length(form->a, m, form->k) : form->a_count,
                   form->a_count);
    parse_fragment(reading, form->b,
                   is_wmma ? wmma_multiplicand_length(form->b, form->k, n) : form->b_count,
                   form->b_count);
    parse_fragment(reading, form->c, form->c_count, form->c_count);
    if (form->sparse)
        parse_metadata(reading, form);
}

static bool is_mma_shape(const MatrixForm *form)
{
    if (form->n != 8)
        return false;
    if (form->m == 8)
        return !form->sparse && form->a_depth == 1 &&
               (is_integer(form->a) || form->a == ELEMENT_F64);
    if (form->sparse && is_byte_float(form->a))
        return form->m == 16 && form->a_depth == 2;
    return form->m == 16 && (form->a_depth == 1 || form->a_depth == 2 ||
                             (form->a_depth == 4 && form->a == ELEMENT_F64));
}

static void parse_mma(Qualifiers *qualifiers, MatrixForm *form)
{
    form->sparse = take_sparsity(qualifiers);
    qualifiers->reading->instruction.op = form->sparse ? OP_MMA_SP : OP_MMA;
    Layout a_layout = take_layout(qualifiers);
    Layout b_layout = take_layout(qualifiers);
    form->a_transposed = a_layout == LAYOUT_COLUMN;
    form->b_transposed = b_layout == LAYOUT_ROW;
    form->d = take_element(qualifiers);
    form->a = take_element(qualifiers);
    form->b = take_element(qualifiers);
    form->c = take_element(qualifiers);
    form->in_quads = has_shape(form, 8, 8, 4) && form->a == ELEMENT_F16 && !form->sparse;
    bool known =
        b_layout != LAYOUT_NONE && take_arithmetic(qualifiers, form) &&
        (form->in_quads || (is_mma_shape(form) && !form->a_transposed && !form->b_transposed));
    finish_qualifiers(qualifiers, known);
    parse_warp_operands(qualifiers->reading, form);
}

// The layouts say only how the fragments were loaded, and loading has already undone them.
static void parse_wmma(Qualifiers *qualifiers, MatrixForm *form)
{
    Instruction *instruction = &qualifiers->reading->instruction;
    if (!take_qualifier(qualifiers, "mma")) {
        parse_fragment_access(qualifiers, form);
        return;
    }
    instruction->op = OP_WMMA_MMA;
    take_layout(qualifiers);
    bool known = take_layout(qualifiers) != LAYOUT_NONE;
    form->d = take_element(qualifiers);
    form->a = take_element(qualifiers);
    form->b = take_element(qualifiers);
    form->c = take_element(qualifiers);
    if (form->b == ELEMENT_NONE) {
        form->c = form->a;
        form->a = form->b = ELEMENT_F16;
    }
    finish_qualifiers(qualifiers,
                      known && take_arithmetic(qualifiers, form) && is_wmma_shape(form, form->a));
    parse_warp_operands(qualifiers->reading, form);
}

static bool parse_is_negative(Reading *reading)
{
    expect(reading->parser, ",");
    Token at = reading->parser->token;
    int64_t scale = (int64_t)expect_integer(reading->parser);
    if (scale != 1 && scale != -1)
        malformed(reading->parser, at, "a scale must be 1 or -1");
    return scale < 0;
}

static void parse_warpgroup_operands(Reading *reading, MatrixForm *form)
{
    Parser *parser = reading->parser;
    Instruction *instruction = &reading->instruction;
    Operand *sources = instruction->sources;
    instruction->source_count = MATRIX_KEEPS_C + 1;
    parse_result_list(reading, register_type(form->d), fragment_length(form->d, form->m, form->n),
                      &instruction->more_results);
    expect(parser, ",");
    if (token_is(parser->token, "{")) {
        form->a_count = fragment_length(form->a, form->m, form->k >> form->sparse);
        parse_source_list(reading, TYPE_B32, form->a_count, &instruction->more_sources);
    } else {
        sources[MATRIX_A_DESCRIPTOR] = parse_plain_source(reading, TYPE_B64);
    }
    expect(parser, ",");
    sources[MATRIX_B_DESCRIPTOR] = parse_plain_source(reading, TYPE_B64);
    if (form->sparse)
        parse_metadata(reading, form);
    expect(parser, ",");
    sources[MATRIX_KEEPS_C] = parse_source(reading, TYPE_PRED);
    if (is_register(&sources[MATRIX_KEEPS_C]) || sources[MATRIX_KEEPS_C].value) {
        form->c_count = instruction->more_results.count;
        EACH (accumulator, instruction->more_results)
            PUSH(parser->arena, instruction->more_sources, *accumulator);
    }
    for (unsigned i = 0; i < 2 && !is_integer(form->a); i++)
        form->negates ^= parse_is_negative(reading);
    if (element_bits(form->a) != 16)
        return;
    form->a_transposed = !form->a_count && parse_constant(reading, 0, 1, "a transposition");
    form->b_transposed = parse_constant(reading, 0, 1, "a transposition");
}

static void parse_warpgroup_product(Qualifiers *qualifiers, MatrixForm *form)
{
    form->sparse = take_sparsity(qualifiers);
    qualifiers->reading->instruction.op = form->sparse ? OP_WGMMA_SP : OP_WGMMA;
    form->c = form->d = take_element(qualifiers);
    form->a = take_element(qualifiers);
    form->b = take_element(qualifiers);
    bool known = take_arithmetic(qualifiers, form) && form->m == WARPGROUP_ROWS &&
                 form->n % BLOCK_ROWS == 0 && form->n > 0 && form->n <= WIDEST_PRODUCT &&
                 form->a_depth == 2 && form->a != ELEMENT_F64 && element_bits(form->a) != 4 &&
                 !form->xors;
    finish_qualifiers(qualifiers, known);
    form->m /= WARPGROUP_WARPS;
    parse_warpgroup_operands(qualifiers->reading, form);
}

static void parse_wgmma(Qualifiers *qualifiers, MatrixForm *form)
{
    static const char *const NAMES[] = {"fence", "commit_group", "wait_group"};
    static const Opcode OPS[] = {OP_WGMMA_FENCE, OP_WGMMA_COMMIT, OP_WGMMA_WAIT};
    if (take_qualifier(qualifiers, "mma_async")) {
        parse_warpgroup_product(qualifiers, form);
        return;
    }
    int which = TAKE_ONE_OF(qualifiers, NAMES);
    finish_qualifiers(qualifiers, which >= 0 && !form->m);
    Instruction *instruction = &qualifiers->reading->instruction;
    instruction->op = (uint8_t)OPS[which < 0 ? 0 : which];
    if (instruction->op == OP_WGMMA_WAIT)
        instruction->sources[instruction->source_count++] =
            immediate(expect_integer(qualifiers->reading->parser), false);
}

bool parse_matrix_instruction(Reading *reading)
{
    static const struct {
        const char *name;
        Opcode op;
        void (*parse)(Qualifiers *qualifiers, MatrixForm *form);
    } KINDS[] = {
        {"mma", OP_MMA, parse_mma},
        {"wmma", OP_WMMA_MMA, parse_wmma},
        {"wgmma", OP_WGMMA, parse_wgmma},
        {"ldmatrix", OP_LDMATRIX, parse_matrix_move},
        {"stmatrix", OP_STMATRIX, parse_matrix_move},
        {"movmatrix", OP_MOVMATRIX, parse_matrix_move},
    };
    for (unsigned i = 0; i < COUNT_OF(KINDS); i++) {
        if (!mnemonic_begins(reading, KINDS[i].name))
            continue;
        MatrixForm *form = NEW(reading->parser->arena, MatrixForm);
        Qualifiers qualifiers = qualifiers_of(reading);
        if (!take_qualifier(&qualifiers, "sync"))
            refuse_mnemonic(reading->parser, reading->mnemonic);
        take_qualifier(&qualifiers, "aligned");
        take_shape(&qualifiers, form);
        reading->instruction.op = (uint8_t)KINDS[i].op;
        reading->instruction.matrix = form;
        KINDS[i].parse(&qualifiers, form);
        return true;
    }
    return false;
}
