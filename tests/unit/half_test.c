// Half precision, bfloat16, tf32 and the 8-bit formats against MPFR, at every CPU level.
#include <math.h>
#include <mpfr.h>
#include <string.h>

#include "exec/cpu.h"
#include "exec/floats.h"
#include "rows_rig.h"

enum { EVERY_HALF = 1 << 16, SAMPLE = 1 << 13 };

// One element of a type. `largest` is from NVIDIA's tables.
typedef struct {
    int exponent_bits, fraction_bits, padding;
    double largest;
} Layout;

static Layout layout_of(Type type)
{
    static const Layout LAYOUTS[TYPE_COUNT] = {
        [TYPE_F16] = {5, 10, 0, 65504},         [TYPE_F16X2] = {5, 10, 0, 65504},
        [TYPE_BF16] = {8, 7, 0, 0x1.fep127},    [TYPE_BF16X2] = {8, 7, 0, 0x1.fep127},
        [TYPE_TF32] = {8, 10, 13, 0x1.ffcp127}, [TYPE_F32] = {8, 23, 0, 0x1.fffffep127},
        [TYPE_E4M3X2] = {4, 3, 0, 448},         [TYPE_E5M2X2] = {5, 2, 0, 57344},
    };
    return LAYOUTS[type];
}

static unsigned element_bits(Type type)
{
    Layout layout = layout_of(type);
    return layout.largest ? 1 + layout.exponent_bits + layout.fraction_bits + layout.padding
                          : TYPE_BITS[type];
}

static int bias_of(Type type)
{
    return (1 << (layout_of(type).exponent_bits - 1)) - 1;
}

static double decode(Type type, uint64_t bits, unsigned element)
{
    if (type == TYPE_F64)
        return as_double(bits);
    Layout layout = layout_of(type);
    bits >>= element * element_bits(type) + layout.padding;
    int fraction = (int)(bits & low_bits(layout.fraction_bits));
    int exponent = (int)(bits >> layout.fraction_bits & low_bits(layout.exponent_bits));
    double value = ldexp(fraction + (exponent ? 1 << layout.fraction_bits : 0),
                         (exponent ? exponent : 1) - bias_of(type) - layout.fraction_bits);
    if (value > layout.largest)
        value = fraction ? NAN : INFINITY;
    return bits >> (layout.fraction_bits + layout.exponent_bits) & 1 ? -value : value;
}

typedef struct {
    const char *opcode, *words;
    Type to, from;
    unsigned sources, cases;
} Form;

static bool says(Form form, const char *word)
{
    return strstr(form.words, word);
}

// Few bits are set in some, so that there are ties, exact results, zeros and infinities.
static uint64_t operand(Type type, uint64_t *seed)
{
    uint64_t bits = next_random(seed);
    uint64_t choice = next_random(seed);
    unsigned width = element_bits(type);
    if (choice % 2)
        bits &= ~low_bits(choice / 2 % width) | (choice >> 32 & 1);
    if (type <= TYPE_S64)
        return (uint64_t)(sign_extend(bits, width) >> (choice >> 8) % width);
    if (type == TYPE_F64 && choice >> 40 & 3)
        return double_bits(ldexp(1, (int)(choice >> 48) % 48 - 28)) | (bits & ~(0x7ffULL << 52));
    if (type == TYPE_F32 && choice >> 40 & 1)
        return float_bits(ldexpf(1, (int)(choice >> 48) % 48 - 28)) | (bits & 0x807fffff);
    return bits;
}

static const char *mnemonic_of(Form form)
{
    return TEXT("%s%s.%s%s%s", form.opcode, form.words, TYPE_NAMES[form.to],
                *form.opcode == 'c' ? "." : "", *form.opcode == 'c' ? TYPE_NAMES[form.from] : "");
}

// Rows of sources and a result, once every level has been seen to give the same bits.
static const uint64_t *results_of(Form form)
{
    static Rig *rigs[CPU_LEVELS];
    size_t bytes = 8UL * FIELDS * form.cases;
    for (CpuLevel level = CPU_LEVELS; level-- > CPU_BASELINE;)
        if (!rigs[level] && cpu_supports(level))
            rigs[level] = rig_for("plain sim.functional=true sim.cpu=%s", cpu_name(level));
    if (!rigs[CPU_BASELINE])
        panic("every host has the baseline");
    uint64_t *rows = rigs[CPU_BASELINE]->wide;
    uint64_t seed = 1;
    for (unsigned i = 0; i < form.cases * FIELDS; i++) {
        rows[i] = i % FIELDS < form.sources ? operand(form.from, &seed) : 0;
        if (form.cases == EVERY_HALF && i % FIELDS == 0)
            rows[i] = (rows[i] & ~low_bits(16)) | i / FIELDS;
    }
    for (CpuLevel level = CPU_BASELINE; level < CPU_LEVELS && rigs[level]; level++) {
        memmove(rigs[level]->wide, rows, bytes);
        run_kernel(rigs[level], form.cases / 256, 256,
                   applied_to_rows(mnemonic_of(form), form.to, form.from, form.sources));
        cr_expect(!memcmp(rigs[level]->wide, rows, bytes), "%s differs at %s", mnemonic_of(form),
                  cpu_name(level));
    }
    return rows;
}

static double flushed(Type type, double value)
{
    return fabs(value) < ldexp(1, 1 - bias_of(type)) ? copysign(0, value) : value;
}

// Divides an exact value by the result's last place, and rounds that to a whole number.
static double rounded(Form form, mpfr_t exact)
{
    Layout layout = layout_of(form.to);
    mpfr_rnd_t mode = says(form, ".rz")    ? MPFR_RNDZ
                      : says(form, ".rm")  ? MPFR_RNDD
                      : says(form, ".rp")  ? MPFR_RNDU
                      : says(form, ".rna") ? MPFR_RNDNA
                                           : MPFR_RNDN;
    bool finite = mpfr_number_p(exact);
    bool to_whole = strlen(form.words) == 4 && form.words[3] == 'i';
    if (form.to == TYPE_F64)
        return mpfr_get_d(exact, mode);
    if (mpfr_regular_p(exact)) {
        long place = lround(fmax((double)mpfr_get_exp(exact) - 1, 1 - bias_of(form.to))) -
                     layout.fraction_bits;
        place = to_whole && place < 0 ? 0 : place;
        mpfr_mul_2si(exact, exact, -place, MPFR_RNDN);
        mode == MPFR_RNDNA ? mpfr_round(exact, exact) : mpfr_rint(exact, exact, mode);
        mpfr_mul_2si(exact, exact, place, MPFR_RNDN);
    }
    double value = mpfr_get_d(exact, MPFR_RNDN);
    bool inwards = mode == MPFR_RNDZ || mode == (value < 0 ? MPFR_RNDU : MPFR_RNDD);
    if (fabs(value) > layout.largest)
        value = copysign(says(form, "satfinite") || (inwards && finite) ? layout.largest : INFINITY,
                         value);
    if (says(form, "ftz") && (*form.opcode != 'c' || form.to == TYPE_F32))
        value = flushed(form.to, value);
    if (says(form, ".sat") && !says(form, "satfinite"))
        return value > 0 ? fmin(value, 1) : 0;
    return says(form, "relu") && value <= 0 ? 0 : value;
}

static void choose(Form form, mpfr_t result, mpfr_t x[3])
{
    bool xorsign = says(form, "xorsign");
    bool negative = !mpfr_signbit(x[0]) != !mpfr_signbit(x[1]);
    for (unsigned i = 0; xorsign && i < 2; i++)
        mpfr_abs(x[i], x[i], MPFR_RNDN);
    (form.opcode[1] == 'i' ? mpfr_min : mpfr_max)(result, x[0], x[1], MPFR_RNDN);
    if (xorsign)
        mpfr_setsign(result, result, negative, MPFR_RNDN);
    if (says(form, "NaN") && mpfr_unordered_p(x[0], x[1]))
        mpfr_set_nan(result);
}

static void calculate(Form form, mpfr_t result, mpfr_t x[3])
{
    static const struct {
        const char *opcode;
        int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
        int (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    } ORACLES[] = {
        {"cvt", mpfr_set, NULL},  {"neg", mpfr_neg, NULL},   {"abs", mpfr_abs, NULL},
        {"ex2", mpfr_exp2, NULL}, {"tanh", mpfr_tanh, NULL}, {"add", NULL, mpfr_add},
        {"sub", NULL, mpfr_sub},  {"mul", NULL, mpfr_mul},
    };
    for (unsigned i = 0; i < COUNT_OF(ORACLES); i++) {
        if (strcmp(form.opcode, ORACLES[i].opcode) != 0)
            continue;
        ORACLES[i].unary ? ORACLES[i].unary(result, x[0], MPFR_RNDN)
                         : ORACLES[i].binary(result, x[0], x[1], MPFR_RNDN);
        return;
    }
    if (*form.opcode == 'f')
        mpfr_fma(result, x[0], x[1], x[2], MPFR_RNDN);
    else
        choose(form, result, x);
}

static void set_source(Form form, mpfr_t x, uint64_t bits, unsigned element)
{
    if (is_signed(form.from)) {
        mpfr_set_si(x, sign_extend(bits, TYPE_BITS[form.from]), MPFR_RNDN);
    } else if (form.from <= TYPE_U64) {
        mpfr_set_ui(x, bits & low_bits(TYPE_BITS[form.from]), MPFR_RNDN);
    } else {
        double value = decode(form.from, bits, element);
        bool flushes = says(form, "ftz") && (*form.opcode != 'c' || form.from == TYPE_F32);
        mpfr_set_d(x, flushes ? flushed(form.from, value) : value, MPFR_RNDN);
        mpfr_setsign(x, x, signbit(value), MPFR_RNDN); // a NaN's too
    }
}

static void check(Form form)
{
    mpfr_t x[3];
    mpfr_t exact; // wide enough for any sum of products of bfloat16s
    mpfr_inits2(64, x[0], x[1], x[2], NULL);
    mpfr_init2(exact, form.sources == 1 ? 64 : 576);
    unsigned width = element_bits(form.to);
    bool gathers = *form.opcode == 'c' && form.sources == 2;
    const uint64_t *row = results_of(form);
    for (unsigned i = 0; i < form.cases; i++, row += FIELDS)
        for (unsigned element = 0; element < TYPE_BITS[form.to] / width; element++) {
            for (unsigned s = 0; s < form.sources; s++)
                set_source(form, x[s], row[gathers ? 1 - element : s], gathers ? 0 : element);
            calculate(form, exact, x);
            double want = rounded(form, exact);
            double got = decode(form.to, row[RESULT], element);
            uint64_t nan = low_bits(width - 1) & ~low_bits(layout_of(form.to).padding);
            bool right = !isnan(want) ? double_bits(got) == double_bits(want)
                         : form.to == TYPE_F64
                             ? isnan(got)
                             : (row[RESULT] >> element * width & low_bits(width)) == nan;
            if (!right)
                cr_assert_fail("%s of %lx %lx %lx is %lx, but element %u should be %a",
                               mnemonic_of(form), row[0], row[1], row[2], row[RESULT], element,
                               want);
        }
    mpfr_clears(x[0], x[1], x[2], exact, NULL);
}

Test(halves, arithmetic_is_rounded_once)
{
    static const char *const SUMS[] = {"add", "sub", "mul", "fma"};
    for (Type type = TYPE_F16; type <= TYPE_BF16X2; type++) {
        bool is_f16 = layout_of(type).exponent_bits == 5;
        for (unsigned i = 0; i < COUNT_OF(SUMS); i++) {
            check((Form){SUMS[i], ".rn", type, type, 2 + (i == 3), SAMPLE});
            if (is_f16)
                check((Form){SUMS[i], i % 2 ? ".rn.ftz" : ".rn.sat", type, type, 2 + (i == 3),
                             SAMPLE});
        }
        check((Form){"fma", ".rn.relu", type, type, 3, SAMPLE});
        check((Form){"neg", "", type, type, 1, SAMPLE});
        check((Form){"abs", is_f16 ? ".ftz" : "", type, type, 1, SAMPLE});
        unsigned cases = TYPE_BITS[type] == 16 ? EVERY_HALF : 1024;
        check((Form){"tanh", ".approx", type, type, 1, cases});
        check((Form){"ex2", is_f16 ? ".approx" : ".approx.ftz", type, type, 1, cases});
    }
}

Test(halves, minima_and_maxima)
{
    static const Type TYPES[] = {TYPE_F16, TYPE_BF16X2, TYPE_F32};
    static const char *const WORDS[] = {"", ".NaN", ".xorsign.abs", ".NaN.xorsign.abs"};
    for (unsigned t = 0; t < COUNT_OF(TYPES); t++)
        for (unsigned w = 0; w < 2 * COUNT_OF(WORDS); w++)
            check((Form){w % 2 ? "min" : "max", WORDS[w / 2], TYPES[t], TYPES[t], 2, SAMPLE});
}

static const char *const ROUNDINGS[] = {".rn", ".rz", ".rm", ".rp"};

Test(halves, conversions_to_and_from_one)
{
    static const Type SOURCES[] = {TYPE_F32, TYPE_F64, TYPE_S16, TYPE_U32, TYPE_S64, TYPE_U64};
    for (Type half = TYPE_F16; half <= TYPE_BF16; half++) {
        check((Form){"cvt", "", TYPE_F32, half, 1, EVERY_HALF});
        check((Form){"cvt", "", TYPE_F64, half, 1, EVERY_HALF});
        check((Form){"cvt", ".ftz", TYPE_F32, half, 1, SAMPLE});
        check((Form){"cvt", ".rp.ftz", half, TYPE_F32, 1, SAMPLE});
        check((Form){"cvt", ".rn.relu.satfinite", half, TYPE_F32, 1, SAMPLE});
        for (unsigned r = 0; r < COUNT_OF(ROUNDINGS); r++) {
            for (unsigned s = 0; s < COUNT_OF(SOURCES); s++)
                check((Form){"cvt", ROUNDINGS[r], half, SOURCES[s], 1, SAMPLE});
            check((Form){"cvt", ROUNDINGS[r], half, TYPE_F16 + TYPE_BF16 - half, 1, SAMPLE});
            check((Form){"cvt", TEXT("%si", ROUNDINGS[r]), half, half, 1, SAMPLE});
        }
    }
    check((Form){"cvt", ".rn.sat", TYPE_F16, TYPE_F32, 1, SAMPLE});
    static const char *const TF32[] = {".rna", ".rna.satfinite", ".rn", ".rz.relu"};
    for (unsigned i = 0; i < COUNT_OF(TF32); i++)
        check((Form){"cvt", TF32[i], TYPE_TF32, TYPE_F32, 1, SAMPLE});
}

Test(halves, conversions_of_pairs)
{
    for (Type pair = TYPE_F16X2; pair <= TYPE_BF16X2; pair++) {
        check((Form){"cvt", ".rn", pair, TYPE_F32, 2, SAMPLE});
        check((Form){"cvt", ".rz.relu.satfinite", pair, TYPE_F32, 2, SAMPLE});
    }
    for (Type bytes = TYPE_E4M3X2; bytes <= TYPE_E5M2X2; bytes++) {
        check((Form){"cvt", ".rn.satfinite", bytes, TYPE_F16X2, 1, EVERY_HALF});
        check((Form){"cvt", ".rn.satfinite.relu", bytes, TYPE_F32, 2, SAMPLE});
        check((Form){"cvt", ".rn", TYPE_F16X2, bytes, 1, EVERY_HALF});
        check((Form){"cvt", ".rn.relu", TYPE_F16X2, bytes, 1, SAMPLE});
    }
}
