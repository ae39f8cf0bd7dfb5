// Matrix products. Each element starts from C and adds its products in order of k, in single
// precision, rounding to nearest each time; a half-precision result is rounded once more at the
// end. Integer products go the same way from zero, since no sum of theirs outgrows a float's 24
// bits. Doubles use fused multiply-adds, in the same order.
#include "exec/half_bits.h"
#include "exec/handlers/lanes.h"
#include "exec/matrix_shared.h"

#ifdef __FMA__
#include <immintrin.h>
#endif

// No shape needs more. A product with more blocks of A than this is a shallow one.
enum {
    DEEPEST = 256,
    MOST_A_BLOCKS = 2,
    DEEPEST_SPARSE = 64,
    DEEPEST_DOUBLES = 16,
    MOST_RESULTS = 128
};

#define INLINE static inline __attribute__((always_inline))

// A value for each of a block's rows, or columns: the even ones and then the odd ones. In that
// order they come cheaply out of a multiplicand's register, and go cheaply into an accumulator's
// two.
typedef f32 Eight __attribute__((vector_size(32)));
// Of any memory that holds words.
typedef u32 EightWords __attribute__((vector_size(32), aligned(4), may_alias));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (EightWords){__VA_ARGS__})
#endif
#define LOW_WORDS(a, b) SHUFFLE(a, b, 0, 8, 1, 9, 4, 12, 5, 13)
#define HIGH_WORDS(a, b) SHUFFLE(a, b, 2, 10, 3, 11, 6, 14, 7, 15)
#define LOW_HALVES(a, b) SHUFFLE(a, b, 0, 1, 2, 3, 8, 9, 10, 11)
#define HIGH_HALVES(a, b) SHUFFLE(a, b, 4, 5, 6, 7, 12, 13, 14, 15)

static inline unsigned slot_of(unsigned row)
{
    return row / 2 + row % 2 * (BLOCK_ROWS / 2);
}

// From each row's four words, to each word's eight rows.
INLINE void turn_block(const u32 *block, u32 words[BLOCK_WORDS][BLOCK_ROWS])
{
    const EightWords *pairs = (const EightWords *)block;
    EightWords mixed[4] = {LOW_WORDS(pairs[0], pairs[2]), HIGH_WORDS(pairs[0], pairs[2]),
                           LOW_WORDS(pairs[1], pairs[3]), HIGH_WORDS(pairs[1], pairs[3])};
    *(EightWords *)words[0] = LOW_WORDS(mixed[0], mixed[2]);
    *(EightWords *)words[1] = HIGH_WORDS(mixed[0], mixed[2]);
    *(EightWords *)words[2] = LOW_WORDS(mixed[1], mixed[3]);
    *(EightWords *)words[3] = HIGH_WORDS(mixed[1], mixed[3]);
}

// Of the element in the low bits.
INLINE f32 value_of(Element element, u32 bits)
{
    switch (element) {
    case ELEMENT_F16:
        return half_to_float(bits);
    case ELEMENT_BF16:
        return as_float(bits << 16);
    case ELEMENT_TF32:
        return as_float(bits & ~0x1fffU);
    case ELEMENT_E5M2:
        return half_to_float(bits << 8);
    case ELEMENT_E4M3: // a half with a bias that is 8 less, no infinity, and one NaN
        return 0x1p8F * half_to_float(bits_if((bits & 0x7f) == 0x7f, HALF_SIGN - 1,
                                              (bits & 0x80) << 8 | (bits & 0x7f) << 7));
    case ELEMENT_S8:
        return (f32)((s32)(bits << 24) >> 24);
    case ELEMENT_S4:
        return (f32)((s32)(bits << 28) >> 28);
    default:
        return (f32)(s32)(bits & (u32)low_bits(element_bits(element)));
    }
}

INLINE void decode_as(Element element, const u32 *block, Eight *restrict values)
{
    u32 words[BLOCK_WORDS][BLOCK_ROWS];
    turn_block(block, words);
    unsigned each = elements_in_word(element);
    for (unsigned part = 0; part < each; part++)
        for (unsigned word = 0; word < BLOCK_WORDS; word++) {
            f32 *decoded = (f32 *)&values[word * each + part];
#pragma GCC unroll 1 // or so short a loop is unrolled before it can be vectorised
            for (unsigned i = 0; i < BLOCK_ROWS; i++)
                decoded[i] = value_of(element, words[word][i] >> part * element_bits(element));
        }
}

// A vector for each k that the block covers.
static void decode(Element element, const u32 *block, Eight *values)
{
    switch (element) {
#define AS_CASE(id, name, bits)                 \
    case ELEMENT_##id:                          \
        decode_as(ELEMENT_##id, block, values); \
        break;
        MULTIPLICAND_LIST(AS_CASE)
    default:
        panic("no parser makes such a multiplicand");
    }
}

typedef struct {
    Warp *warp;
    const Instruction *instruction;
    const MatrixForm *form;
    const Operand *a, *b, *c;
    bool keeps_c; // or else it counts as zero
    unsigned row_blocks, column_blocks;
    Row *results; // kept apart until the end, since D's registers may be those of any operand
} Product;

// Decodes a block of A's rows or of B's columns, all the way along k. Its registers are `step`
// apart.
static void decode_strip(const Product *product, Element element, const Operand *registers,
                         size_t step, const SharedMatrix *shared, unsigned block, unsigned depth,
                         Eight *values)
{
    size_t each = (size_t)BLOCK_WORDS * elements_in_word(element);
    for (unsigned i = 0; i < depth; i++) {
        Row read;
        if (shared)
            read_shared_block(product->warp, shared, block, i, read);
        decode(element, shared ? read : source_row(product->warp, &registers[i * step]),
               values + i * each);
    }
    // With bits as 1 and -1, a sum is the number that agree less the number that differ.
    for (unsigned k = 0; product->form->xors && k < depth * each; k++)
        values[k] = 1 - 2 * values[k];
}

// The column of the whole A that a stored element belongs in. A chunk's four bits of metadata give
// the places of its two halves.
static unsigned sparse_column(const MatrixForm *form, const u32 *metadata, unsigned row,
                              unsigned stored)
{
    unsigned bits = element_bits(form->a);
    unsigned in_chunk = bits == 32 ? 1 : bits == 4 ? 4 : 2;
    unsigned chunk = stored / in_chunk;
    unsigned lower = row / BLOCK_ROWS;
    unsigned lane = bits >= 16 ? form->selector * form->a_depth + chunk / 4
                               : 2 * (form->selector * form->a_depth + chunk / 8) + lower;
    unsigned position = bits >= 16 ? 4 * lower + chunk % 4 : chunk % 8;
    unsigned places = metadata[row % BLOCK_ROWS * 4 + lane] >> 4 * position;
    if (bits == 32)
        return 2 * chunk + (places >> 1 & 1);
    unsigned in_half = in_chunk / 2;
    unsigned place = places >> 2 * (stored / in_half % 2) & 3;
    return (4 * chunk + place) * in_half + stored % in_half;
}

// Adds to one block, whose even and odd columns are laid out as registers hold them. `columns` has
// those of a sparse A's elements.
INLINE void add_products(const Eight *a, const Eight *b, unsigned depth,
                         const u8 (*columns)[DEEPEST_SPARSE], Row sums[2])
{
    EightWords *even = (EightWords *)sums[0];
    EightWords *odd = (EightWords *)sums[1];
    Eight rows[BLOCK_ROWS];
    for (size_t i = 0; i < BLOCK_ROWS / 2; i++) {
        rows[2 * i] = (Eight)LOW_HALVES(even[i], odd[i]);
        rows[2 * i + 1] = (Eight)HIGH_HALVES(even[i], odd[i]);
    }
    for (unsigned k = 0; k < depth; k++)
        for (unsigned row = 0; row < BLOCK_ROWS; row++)
            rows[row] += ((const f32 *)&a[k])[slot_of(row)] * b[columns ? columns[row][k] : k];
    for (size_t i = 0; i < BLOCK_ROWS / 2; i++) {
        even[i] = LOW_HALVES((EightWords)rows[2 * i], (EightWords)rows[2 * i + 1]);
        odd[i] = HIGH_HALVES((EightWords)rows[2 * i], (EightWords)rows[2 * i + 1]);
    }
}

static const Row ZEROS;

// The elements `first` and `first` + 1 of each lane's part of C, as floats.
static void read_pair(const Product *product, unsigned first, Row pair[2])
{
    if (!product->keeps_c || product->form->c == ELEMENT_S32) {
        copy_row(pair[0], ZEROS);
        copy_row(pair[1], ZEROS);
    } else if (product->form->c == ELEMENT_F32) {
        for (unsigned i = 0; i < 2; i++)
            copy_row(pair[i], source_row(product->warp, &product->c[first + i]));
    } else {
        const u32 *restrict halves = source_row(product->warp, &product->c[first / 2]);
        EACH_LANE (lane) {
            pair[0][lane] = float_bits(half_to_float(halves[lane]));
            pair[1][lane] = float_bits(half_to_float(halves[lane] >> 16));
        }
    }
}

static void write_integers(const Product *product, unsigned element, const u32 *restrict sums)
{
    const u32 *restrict c =
        product->keeps_c ? source_row(product->warp, &product->c[element]) : ZEROS;
    u32 *restrict results = product->results[element];
    f32 scale = product->form->xors ? -0.5F : 1;
    f32 bias = product->form->xors ? (f32)product->form->k / 2 : 0;
    u32 saturates = product->form->saturates ? FLOAT_SIGN : 0;
    EACH_LANE (lane) {
        u32 addend = (u32)(s32)(as_float(sums[lane]) * scale + bias);
        u32 sum = c[lane] + addend;
        bool overflows = (sum ^ c[lane]) & (sum ^ addend) & saturates;
        results[lane] = bits_if(overflows, INT32_MAX + (addend >> 31), sum);
    }
}

static void write_pair(const Product *product, unsigned first, Row pair[2])
{
    for (unsigned i = 0; i < 2 && product->form->d == ELEMENT_S32; i++)
        write_integers(product, first + i, pair[i]);
    for (unsigned i = 0; i < 2 && product->form->d == ELEMENT_F32; i++) {
        u32 *restrict results = product->results[first + i];
        EACH_LANE (lane)
            results[lane] = float_bits(canonical(as_float(pair[i][lane])));
    }
    if (product->form->d != ELEMENT_F16)
        return;
    u32 *restrict results = product->results[first / 2];
    EACH_LANE (lane)
        results[lane] =
            float_to_half(as_float(pair[0][lane])) | float_to_half(as_float(pair[1][lane])) << 16;
}

static void multiply_blocks(const Product *product)
{
    const MatrixForm *form = product->form;
    Warp *warp = product->warp;
    unsigned depth = form->k >> form->sparse;
    Eight a[MOST_A_BLOCKS * DEEPEST];
    Eight b[DEEPEST];
    SharedMatrix shared;
    if (!form->a_count)
        shared = shared_matrix(warp, product->instruction, MATRIX_A_DESCRIPTOR);
    for (unsigned down = 0; down < product->row_blocks; down++)
        decode_strip(product, form->a, form->a_count ? product->a + down : NULL,
                     product->row_blocks, form->a_count ? NULL : &shared, down, form->a_depth,
                     &a[(size_t)down * depth]);
    for (unsigned i = 0; form->negates && i < product->row_blocks * depth; i++)
        a[i] = -a[i];

    u8 columns[MOST_A_BLOCKS * BLOCK_ROWS][DEEPEST_SPARSE];
    const u32 *metadata = source_row(warp, &product->instruction->sources[MATRIX_METADATA]);
    for (unsigned row = 0; form->sparse && row < form->m; row++)
        for (unsigned k = 0; k < depth; k++)
            columns[row][k] = (u8)sparse_column(form, metadata, row, k);

    if (!form->b_count)
        shared = shared_matrix(warp, product->instruction, MATRIX_B_DESCRIPTOR);
    for (unsigned along = 0; along < product->column_blocks; along++) {
        decode_strip(product, form->b, form->b_count ? product->b + along * form->b_depth : NULL, 1,
                     form->b_count ? NULL : &shared, along, form->b_depth, b);
        for (size_t down = 0; down < product->row_blocks; down++) {
            unsigned first = 2 * (along * product->row_blocks + down);
            Row sums[2];
            read_pair(product, first, sums);
            if (form->sparse)
                add_products(&a[down * depth], b, depth, &columns[down * BLOCK_ROWS], sums);
            else
                add_products(&a[down * depth], b, depth, NULL, sums);
            write_pair(product, first, sums);
        }
    }
}

// Half-precision m8n8k4. Lanes 4q to 4q + 3 have the first four rows of A and columns of B for
// product q, and the same lanes of the upper half-warp have the rest.
static f32 quad_multiplicand(const Product *product, const Operand *registers, bool transposed,
                             unsigned quad, unsigned row, unsigned k)
{
    unsigned lane = 4 * quad + row / 4 * 16 + (transposed ? k : row % 4);
    unsigned element = transposed ? row % 4 : k;
    return half_to_float(source_row(product->warp, &registers[element / 2])[lane] >>
                         element % 2 * 16);
}

// A lane, and an element of its accumulator.
typedef struct {
    unsigned lane, element;
} Holder;

static Holder quad_holder(Element type, unsigned quad, unsigned row, unsigned column)
{
    unsigned first = 4 * quad + row / 4 * 16;
    if (type == ELEMENT_F16)
        return (Holder){first + row % 4, column};
    return (Holder){first + (row & 1) + (column & 2), (column & 5) + (row & 2)};
}

static void multiply_quads(const Product *product)
{
    const MatrixForm *form = product->form;
    Row before[8];
    Row after[8];
    for (unsigned first = 0; first < 8; first += 2)
        read_pair(product, first, &before[first]);
    for (unsigned quad = 0; quad < 4; quad++) {
        f32 a[8][4];
        f32 b[8][4];
        for (unsigned i = 0; i < 8 * 4; i++) {
            a[i / 4][i % 4] =
                quad_multiplicand(product, product->a, form->a_transposed, quad, i / 4, i % 4);
            b[i / 4][i % 4] =
                quad_multiplicand(product, product->b, form->b_transposed, quad, i / 4, i % 4);
        }
        for (unsigned i = 0; i < 8 * 8; i++) {
            Holder from = quad_holder(form->c, quad, i / 8, i % 8);
            Holder to = quad_holder(form->d, quad, i / 8, i % 8);
            f32 sum = as_float(before[from.element][from.lane]);
            for (unsigned k = 0; k < 4; k++)
                sum += a[i / 8][k] * b[i % 8][k];
            after[to.element][to.lane] = float_bits(sum);
        }
    }
    for (unsigned first = 0; first < 8; first += 2)
        write_pair(product, first, &after[first]);
}

INLINE void widen_doubles(const u32 *restrict rows, f64 *restrict values)
{
    EACH_LANE (lane)
        values[lane] = get_f64(rows, lane);
}

INLINE void add_to_row(f64 *restrict sums, f64 a, const f64 *restrict b)
{
#ifdef __FMA__ // the compiler does not find this by itself
    _mm256_storeu_pd(sums,
                     _mm256_fmadd_pd(_mm256_set1_pd(a), _mm256_loadu_pd(b), _mm256_loadu_pd(sums)));
#else
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        sums[i] = __builtin_fma(a, b[i], sums[i]);
#endif
}

static void multiply_doubles(const Product *product)
{
    const size_t blocks = product->form->b_depth;
    f64 b[DEEPEST_DOUBLES][BLOCK_ROWS];
    for (size_t depth = 0; depth < blocks; depth++) {
        const u32 *rows = source_row(product->warp, &product->b[depth]);
        u32 turned[2][BLOCK_WORDS][BLOCK_ROWS];
        turn_block(rows, turned[0]);
        turn_block(rows + ROW_LANES, turned[1]);
        widen_doubles((const u32 *)turned, (f64 *)&b[BLOCK_WORDS * depth]);
    }
    for (size_t element = 0; element < 2 * (size_t)product->row_blocks; element++) {
        f64 sums[ROW_LANES];
        widen_doubles(source_row(product->warp, &product->c[element]), sums);
        for (size_t depth = 0; depth < blocks; depth++) {
            f64 a[ROW_LANES];
            widen_doubles(
                source_row(product->warp, &product->a[depth * product->row_blocks + element / 2]),
                a);
            const f64 *columns = (const f64 *)&b[BLOCK_WORDS * depth] + slot_of(element % 2);
            for (size_t k = 0; k < BLOCK_WORDS; k++)
                for (size_t row = 0; row < ROW_LANES; row += BLOCK_WORDS)
                    add_to_row(&sums[row], a[row + k], &columns[BLOCK_ROWS * k]);
        }
        u32 *restrict results = (u32 *)&product->results[2 * element];
        EACH_LANE (lane)
            put_f64(results, lane, settle_nan(sums[lane], 0, 0, 0));
    }
}

static void write_results(const Product *product, SimtlabLanes lanes)
{
    const u32 *rows = (const u32 *)product->results;
    EACH (result, product->instruction->more_results) {
        bool wide = product->form->d == ELEMENT_F64;
        write_rows(product->warp, result, rows, wide, lanes);
        rows += ROW_LANES << wide;
    }
}

static Row *room_for_results(Scratch *scratch)
{
    if (!scratch->products)
        scratch->products = NEW_ARRAY(scratch->arena, u32, (size_t)MOST_RESULTS * ROW_LANES);
    return (Row *)scratch->products;
}

HANDLER(matrix_product)
{
    const MatrixForm *form = instruction->matrix;
    static const Operand NONE[1];
    const Operand *registers =
        instruction->more_sources.count ? instruction->more_sources.items : NONE;
    bool keeps_c = form->c_count &&
                   (!is_warpgroup_product(instruction) ||
                    source_predicate(warp, &instruction->sources[MATRIX_KEEPS_C]) & simtlab_bit(0));
    Product product = {
        .warp = warp,
        .instruction = instruction,
        .form = form,
        .a = registers,
        .b = registers + form->a_count,
        .c = registers + form->a_count + form->b_count,
        .keeps_c = keeps_c,
        .row_blocks = form->m / BLOCK_ROWS,
        .column_blocks = form->n / BLOCK_ROWS,
        .results = room_for_results(warp->block->scratch),
    };
    if (form->in_quads)
        multiply_quads(&product);
    else if (form->a == ELEMENT_F64)
        multiply_doubles(&product);
    else
        multiply_blocks(&product);
    write_results(&product, lanes);
}

HANDLER(fragment_address)
{
    const MatrixForm *form = instruction->matrix;
    const u32 *base = SOURCE(FRAGMENT_BASE);
    const u32 *stride = SOURCE(FRAGMENT_STRIDE);
    u32 bits = element_bits(form->a);
    u32 rows[2 * ROW_LANES];
    bool wide = instruction->type == TYPE_U64;
    if (wide)
        EACH_LANE (lane)
            put_u64(rows, lane,
                    get_u64(base, lane) + (u64)stride[lane] * (form->line[lane] * bits) / 8 +
                        form->within[lane]);
    else
        EACH_LANE (lane)
            rows[lane] =
                base[lane] + stride[lane] * (form->line[lane] * bits) / 8 + form->within[lane];
    write_rows(warp, &instruction->results[0], rows, wide, lanes);
}
