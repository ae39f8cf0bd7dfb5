// Floating point against MPFR, at every CPU level that this host has.
#include <math.h>
#include <mpfr.h>
#include <string.h>

#include "exec/cpu.h"
#include "exec/floats.h"
#include "rows_rig.h"

enum { CASES = 8192 };

static const struct {
    const char *name;
    mpfr_rnd_t mode;
} ROUNDINGS[] = {{"rn", MPFR_RNDN}, {"rz", MPFR_RNDZ}, {"rm", MPFR_RNDD}, {"rp", MPFR_RNDU}};

static unsigned fraction_bits(Type type)
{
    return type == TYPE_F32 ? 23 : 52;
}

static double decode(Type type, uint64_t bits)
{
    return type == TYPE_F32 ? as_float((uint32_t)bits) : as_double(bits);
}

static uint64_t encode(Type type, double value)
{
    return type == TYPE_F32 ? float_bits((float)value) : double_bits(value);
}

static double flushed(double value)
{
    return fabs(value) < 0x1p-126 ? copysign(0, value) : value;
}

// Edges, numbers near 1 whose results round in every way, and any bits at all.
static uint64_t operand(Type type, uint64_t *seed)
{
    unsigned width = TYPE_BITS[type];
    uint64_t bits = next_random(seed) & low_bits(width);
    uint64_t choice = next_random(seed);
    if (!is_float(type))
        return choice % 4 ? (uint64_t)(sign_extend(bits, width) >> choice / 4 % width) : bits;

    uint64_t unit = simtlab_bit(fraction_bits(type));
    uint64_t infinity = encode(type, INFINITY);
    uint64_t one = encode(type, 1);
    uint64_t sign = bits & simtlab_bit(width - 1);
    const uint64_t edges[] = {0,
                              1,
                              unit - 1,
                              unit,
                              one - 1,
                              one,
                              one + 1,
                              one + unit / 2,
                              one - unit,
                              infinity - 1,
                              infinity,
                              infinity + 1,
                              infinity + unit / 2,
                              encode(type, 2.5),
                              encode(type, 0x1p31),
                              encode(type, 0x1p63),
                              encode(type, 0x1p64),
                              encode(type, 0x1p-126)};
    if (choice % 3 == 0)
        return sign | edges[choice / 3 % COUNT_OF(edges)];
    return choice % 3 == 1 ? sign | (one + (choice / 3 % 40 - 10) * unit + bits % unit) : bits;
}

typedef struct {
    const char *mnemonic;
    Type to, from;
    unsigned sources;
} Form;

// The rows, once every level has been seen to give the same bits.
static const uint64_t *results_at_every_level(Form form)
{
    static Rig *rigs[CPU_LEVELS];
    for (CpuLevel level = CPU_BASELINE; level < CPU_LEVELS; level++) {
        if (!cpu_supports(level))
            continue;
        if (!rigs[level])
            rigs[level] = rig_for("plain sim.functional=true sim.cpu=%s", cpu_name(level));
        uint64_t seed = 1;
        for (unsigned i = 0; i < CASES * FIELDS; i++)
            rigs[level]->wide[i] = i % FIELDS == RESULT ? 0 : operand(form.from, &seed);
        run_kernel(rigs[level], CASES / 256, 256,
                   applied_to_rows(form.mnemonic, form.to, form.from, form.sources));
        cr_expect_arr_eq(rigs[level]->wide, rigs[CPU_BASELINE]->wide, 8L * CASES * FIELDS,
                         "%s differs at %s", form.mnemonic, cpu_name(level));
    }
    return rigs[CPU_BASELINE]->wide;
}

static void expect_bits(Form form, const uint64_t *row, uint64_t want)
{
    bool both_nan = form.to == TYPE_F64 && isnan(as_double(want)) && isnan(as_double(row[RESULT]));
    if (form.to == TYPE_F32 && isnan(decode(TYPE_F32, want)))
        want = 0x7fffffff;
    if (row[RESULT] != (want & low_bits(TYPE_BITS[form.to])) && !both_nan)
        cr_assert_fail("%s of %lx %lx %lx is %lx, not %lx", form.mnemonic, row[0], row[1], row[2],
                       row[RESULT], want);
}

// Rounds into the type's exponent range, once, given how `value` was already rounded.
static double narrow(Type type, mpfr_t value, int inexact, mpfr_rnd_t mode)
{
    mpfr_exp_t least = mpfr_get_emin();
    mpfr_exp_t most = mpfr_get_emax();
    mpfr_set_emin(type == TYPE_F32 ? -148 : -1073);
    mpfr_set_emax(type == TYPE_F32 ? 128 : 1024);
    mpfr_subnormalize(value, mpfr_check_range(value, inexact, mode), mode);
    mpfr_set_emin(least);
    mpfr_set_emax(most);
    return mpfr_get_d(value, MPFR_RNDN);
}

typedef enum { ADD, SUB, MUL, DIV, FMA, SQRT, RCP, MIN, MAX } Operation;

static int calculate(Operation operation, mpfr_t result, mpfr_t x[3], mpfr_rnd_t mode)
{
    static int (*const BINARY[])(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t) = {
        mpfr_add, mpfr_sub, mpfr_mul, mpfr_div, [MIN] = mpfr_min, mpfr_max};
    return operation == FMA    ? mpfr_fma(result, x[0], x[1], x[2], mode)
           : operation == SQRT ? mpfr_sqrt(result, x[0], mode)
           : operation == RCP  ? mpfr_ui_div(result, 1, x[0], mode)
                               : BINARY[operation](result, x[0], x[1], mode);
}

static void check_arithmetic(Operation operation, Type type, unsigned rounding, const char *flags)
{
    static const char *const NAMES[] = {"add",  "sub", "mul", "div", "fma",
                                        "sqrt", "rcp", "min", "max"};
    Form form = {TEXT("%s%s%s%s.%s", NAMES[operation], operation < MIN ? "." : "",
                      operation < MIN ? ROUNDINGS[rounding].name : "", flags, TYPE_NAMES[type]),
                 type, type,
                 operation == FMA                        ? 3
                 : operation == SQRT || operation == RCP ? 1
                                                         : 2};
    bool flushes = strstr(flags, "ftz");
    mpfr_t x[3];
    mpfr_t result;
    mpfr_inits2(fraction_bits(type) + 1, x[0], x[1], x[2], result, NULL);
    const uint64_t *row = results_at_every_level(form);
    for (unsigned i = 0; i < CASES; i++, row += FIELDS) {
        for (unsigned s = 0; s < 3; s++)
            mpfr_set_d(x[s], flushes ? flushed(decode(type, row[s])) : decode(type, row[s]),
                       MPFR_RNDN);
        mpfr_rnd_t mode = ROUNDINGS[rounding].mode;
        double want = narrow(type, result, calculate(operation, result, x, mode), mode);
        want = flushes ? flushed(want) : want;
        want = !strstr(flags, "sat") ? want : want > 0 ? fmin(want, 1) : 0;
        expect_bits(form, row, encode(type, want));
    }
    mpfr_clears(x[0], x[1], x[2], result, NULL);
}

Test(mpfr, arithmetic_is_rounded_exactly)
{
    for (Operation operation = ADD; operation <= MAX; operation++)
        for (unsigned r = 0; r < (operation < MIN ? COUNT_OF(ROUNDINGS) : 1); r++) {
            check_arithmetic(operation, TYPE_F32, r, "");
            check_arithmetic(operation, TYPE_F32, r, ".ftz");
            check_arithmetic(operation, TYPE_F64, r, "");
            if (operation <= FMA && operation != DIV)
                check_arithmetic(operation, TYPE_F32, r, ".sat");
        }
}

static void set_exactly(mpfr_t value, Type type, uint64_t bits)
{
    if (is_float(type))
        mpfr_set_d(value, decode(type, bits), MPFR_RNDN);
    else if (is_signed(type))
        mpfr_set_si(value, sign_extend(bits, TYPE_BITS[type]), MPFR_RNDN);
    else
        mpfr_set_ui(value, bits & low_bits(TYPE_BITS[type]), MPFR_RNDN);
}

// PTX clamps to the type's range, as MPFR does to a long's. What a NaN gives is the ISA's rule.
static uint64_t to_integer(mpfr_t whole, Type to, Type from)
{
    unsigned bits = TYPE_BITS[to];
    if (mpfr_nan_p(whole))
        return from == TYPE_F64 || bits == 64 ? simtlab_bit(bits - 1) : 0;
    if (!is_signed(to))
        return smaller(mpfr_get_ui(whole, MPFR_RNDN), low_bits(bits));
    long value = mpfr_get_si(whole, MPFR_RNDN);
    long most = (long)low_bits(bits - 1);
    return (uint64_t)(value > most ? most : value < -most - 1 ? -most - 1 : value);
}

static void check_conversion(Type to, Type from, unsigned rounding)
{
    bool to_whole = is_float(from) && (to == from || !is_float(to));
    Form form = {TEXT("cvt.%s%s.%s.%s", ROUNDINGS[rounding].name, to_whole ? "i" : "",
                      TYPE_NAMES[to], TYPE_NAMES[from]),
                 to, from, 1};
    mpfr_rnd_t mode = ROUNDINGS[rounding].mode;
    mpfr_t exact;
    mpfr_t result;
    mpfr_init2(exact, 64);
    mpfr_init2(result, fraction_bits(to) + 1);
    const uint64_t *row = results_at_every_level(form);
    for (unsigned i = 0; i < CASES; i++, row += FIELDS) {
        set_exactly(exact, from, row[0]);
        if (to_whole)
            mpfr_rint(exact, exact, mode);
        expect_bits(form, row,
                    is_float(to)
                        ? encode(to, narrow(to, result, mpfr_set(result, exact, mode), mode))
                        : to_integer(exact, to, from));
    }
    mpfr_clears(exact, result, NULL);
}

Test(mpfr, conversions_are_rounded_exactly)
{
    const Type types[] = {TYPE_F32, TYPE_F64, TYPE_S32, TYPE_U32, TYPE_S64, TYPE_U64};
    for (unsigned to = 0; to < COUNT_OF(types); to++)
        for (unsigned from = 0; from < COUNT_OF(types); from++)
            for (unsigned r = 0; (to < 2 || from < 2) && r < COUNT_OF(ROUNDINGS); r++)
                check_conversion(types[to], types[from], r);
}

// The PTX ISA's bounds. An error of one unit in the last place is at most 2^-23 of the value.
static const struct {
    const char *name;
    Type type;
    int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    double relative, absolute, largest_source;
} APPROXIMATIONS[] = {
    {"sqrt.approx.f32", TYPE_F32, mpfr_sqrt, 0x1p-23, 0, INFINITY},
    {"rsqrt.approx.f32", TYPE_F32, mpfr_rec_sqrt, 0x1p-23, 0, INFINITY},
    {"rsqrt.approx.f64", TYPE_F64, mpfr_rec_sqrt, 0x1p-51, 0, INFINITY},
    {"ex2.approx.f32", TYPE_F32, mpfr_exp2, 0x1p-23, 0x1p-148, INFINITY},
    {"lg2.approx.f32", TYPE_F32, mpfr_log2, 0x1p-22, 0, INFINITY},
    {"sin.approx.f32", TYPE_F32, mpfr_sin, 0, 0x1p-21, 100 * M_PI},
    {"cos.approx.f32", TYPE_F32, mpfr_cos, 0, 0x1p-21, 100 * M_PI},
    {"tanh.approx.f32", TYPE_F32, mpfr_tanh, 0x1p-11, 0, INFINITY},
};

static void expect_near(Form form, const uint64_t *row, double want, double relative,
                        double absolute)
{
    double got = decode(form.to, row[RESULT]);
    bool same = isnan(want) ? isnan(got) : encode(form.to, want) == row[RESULT];
    if (!same && !(fabs(got - want) <= relative * fabs(want) + absolute))
        cr_assert_fail("%s of %lx %lx is %a, not %a", form.mnemonic, row[0], row[1], got, want);
}

Test(mpfr, approximations_are_within_the_isas_bounds)
{
    mpfr_t value;
    mpfr_init2(value, 128);
    for (unsigned a = 0; a < COUNT_OF(APPROXIMATIONS); a++) {
        Form form = {APPROXIMATIONS[a].name, APPROXIMATIONS[a].type, APPROXIMATIONS[a].type, 1};
        const uint64_t *row = results_at_every_level(form);
        for (unsigned i = 0; i < CASES; i++, row += FIELDS) {
            double source = decode(form.from, row[0]);
            if (fabs(source) > APPROXIMATIONS[a].largest_source)
                continue;
            mpfr_set_d(value, source, MPFR_RNDN);
            APPROXIMATIONS[a].exact(value, value, MPFR_RNDN);
            // The reciprocal root of -0 is -infinity in PTX, and +infinity in MPFR.
            double want = mpfr_get_d(value, MPFR_RNDN);
            want = source == 0 && APPROXIMATIONS[a].exact == mpfr_rec_sqrt ? 1 / source : want;
            expect_near(form, row, want, APPROXIMATIONS[a].relative, APPROXIMATIONS[a].absolute);
        }
    }
    mpfr_clear(value);
    mpfr_free_cache();
}

Test(mpfr, approximate_quotients_are_within_the_isas_bounds)
{
    const Form forms[] = {{"div.approx.f32", TYPE_F32, TYPE_F32, 2},
                          {"div.full.f32", TYPE_F32, TYPE_F32, 2},
                          {"rcp.approx.f32", TYPE_F32, TYPE_F32, 1}};
    mpfr_t value;
    mpfr_init2(value, 128);
    for (unsigned f = 0; f < COUNT_OF(forms); f++) {
        const uint64_t *row = results_at_every_level(forms[f]);
        for (unsigned i = 0; i < CASES; i++, row += FIELDS) {
            double divisor = decode(TYPE_F32, row[forms[f].sources - 1]);
            if (f == 0 && fabs(divisor) > 0x1p126) // the ISA gives zero, or NaN for infinity
                divisor *= INFINITY;
            mpfr_set_d(value, forms[f].sources == 2 ? decode(TYPE_F32, row[0]) : 1, MPFR_RNDN);
            mpfr_div_d(value, value, divisor, MPFR_RNDN);
            expect_near(forms[f], row, mpfr_get_d(value, MPFR_RNDN), 0x1p-23, 0x1p-149);
        }
    }
    mpfr_clear(value);
}

Test(mpfr, comparisons_order_numbers_and_know_nans)
{
    static const struct {
        const char *ordered, *unordered;
        int (*holds)(mpfr_srcptr, mpfr_srcptr);
    } TESTS[] = {
        {"eq", "equ", mpfr_equal_p},   {"ne", "neu", mpfr_lessgreater_p},
        {"lt", "ltu", mpfr_less_p},    {"le", "leu", mpfr_lessequal_p},
        {"gt", "gtu", mpfr_greater_p}, {"ge", "geu", mpfr_greaterequal_p},
    };
    mpfr_t a;
    mpfr_t b;
    mpfr_inits2(64, a, b, NULL);
    for (unsigned t = 0; t < 4 * COUNT_OF(TESTS); t++) {
        Type type = t % 2 ? TYPE_F64 : TYPE_F32;
        bool takes_nan = t / 2 % 2;
        Form form = {TEXT("set.%s.u32.%s",
                          takes_nan ? TESTS[t / 4].unordered : TESTS[t / 4].ordered,
                          TYPE_NAMES[type]),
                     TYPE_U32, type, 2};
        const uint64_t *row = results_at_every_level(form);
        for (unsigned i = 0; i < CASES; i++, row += FIELDS) {
            set_exactly(a, type, row[0]);
            set_exactly(b, type, row[1]);
            bool holds = mpfr_unordered_p(a, b) ? takes_nan : TESTS[t / 4].holds(a, b);
            expect_bits(form, row, holds ? UINT32_MAX : 0);
        }
    }
    mpfr_clears(a, b, NULL);
}
