// mma, wmma and the moves of matrices, against products made on the host.
#include <string.h>

#include "exec/cpu.h"
#include "exec/floats.h"
#include "matrix_rig.h"

#define FUNCTIONAL "plain sim.functional=true"

typedef struct {
    unsigned m, n, k;
    const char *d, *a, *b, *suffix;
} Shape;

static void check_mma(Rig *rig, Shape shape, bool sparse, unsigned selector, uint64_t *seed)
{
    HostMatrix stored = random_matrix(shape.a, shape.m, shape.k >> sparse, seed);
    HostMatrix b = random_matrix(shape.b, shape.k, shape.n, seed);
    HostMatrix c = random_matrix(shape.d, shape.m, shape.n, seed);
    put_a(rig, stored);
    put_b(rig, b);
    put_c(rig, c);
    HostMatrix a = sparse ? scatter_sparse(rig, stored, selector, seed) : stored;
    const char *mnemonic =
        TEXT("mma%s.sync.aligned.m%un%uk%u.row.col.%s.%s.%s.%s%s",
             !sparse    ? ""
             : selector ? ".sp"
                        : ".sp::ordered_metadata",
             shape.m, shape.n, shape.k, shape.d, shape.a, shape.b, shape.d, shape.suffix);
    unsigned counts[] = {registers_for(stored, 32), registers_for(b, 32), registers_for(c, 32)};
    run_kernel(rig, 1, 32,
               TEXT("%s %s %s %s %s %s, %s, %s, %s%s; %s", declare_fragments(a.type),
                    load_fragment("a", a.type, counts[0], A_AT),
                    load_fragment("b", b.type, counts[1], B_AT),
                    load_fragment("c", c.type, counts[2], C_AT), mnemonic,
                    register_list("e", counts[2]), register_list("a", counts[0]),
                    register_list("b", counts[1]), register_list("c", counts[2]),
                    sparse ? TEXT(", %%r0, %u", selector) : "",
                    store_fragment("e", c.type, counts[2], D_AT)));
    expect_d(rig, host_product(shape.d, a, b, &c, 1, strstr(shape.suffix, "xor")), mnemonic);
}

Test(matrix, every_mma_shape_on_every_cpu)
{
    // Each also has the shape that is twice as deep.
    static const Shape SIXTEEN_ROWS[] = {
        {16, 8, 8, "f32", "f16", "f16", ""},          {16, 8, 8, "f16", "f16", "f16", ""},
        {16, 8, 8, "f32", "bf16", "bf16", ""},        {16, 8, 4, "f32", "tf32", "tf32", ""},
        {16, 8, 16, "f32", "e4m3", "e5m2", ""},       {16, 8, 16, "f16", "e5m2", "e4m3", ""},
        {16, 8, 4, "f64", "f64", "f64", ""},          {16, 8, 8, "f64", "f64", "f64", ".rn"},
        {16, 8, 16, "s32", "s8", "u8", ""},           {16, 8, 16, "s32", "u8", "s8", ".satfinite"},
        {16, 8, 32, "s32", "s4", "u4", ""},           {16, 8, 32, "s32", "u4", "s4", ""},
        {16, 8, 128, "s32", "b1", "b1", ".and.popc"}, {16, 8, 128, "s32", "b1", "b1", ".xor.popc"},
    };
    static const Shape EIGHT_ROWS[] = {
        {8, 8, 4, "f64", "f64", "f64", ""},
        {8, 8, 16, "s32", "u8", "u8", ""},
        {8, 8, 32, "s32", "s4", "s4", ""},
        {8, 8, 128, "s32", "b1", "b1", ".xor.popc"},
    };
    uint64_t seed = 1;
    for (CpuLevel level = CPU_BASELINE; level < CPU_LEVELS && cpu_supports(level); level++) {
        Rig *rig = rig_for("plain core.count=1 sim.cpu=%s", cpu_name(level));
        for (unsigned i = 0; i < 2 * COUNT_OF(SIXTEEN_ROWS); i++) {
            Shape shape = SIXTEEN_ROWS[i / 2];
            shape.k <<= i % 2;
            check_mma(rig, shape, false, 0, &seed);
        }
        for (unsigned i = 0; i < COUNT_OF(EIGHT_ROWS); i++)
            check_mma(rig, EIGHT_ROWS[i], false, 0, &seed);
    }
}

Test(matrix, every_sparse_shape_with_every_selector)
{
    static const struct {
        Shape shape;
        unsigned selectors;
    } CASES[] = {
        {{16, 8, 16, "f16", "f16", "f16", ""}, 4},   {{16, 8, 32, "f32", "f16", "f16", ""}, 2},
        {{16, 8, 16, "f32", "bf16", "bf16", ""}, 4}, {{16, 8, 32, "f32", "bf16", "bf16", ""}, 2},
        {{16, 8, 8, "f32", "tf32", "tf32", ""}, 4},  {{16, 8, 16, "f32", "tf32", "tf32", ""}, 2},
        {{16, 8, 32, "s32", "s8", "u8", ""}, 2},     {{16, 8, 64, "s32", "u8", "u8", ""}, 1},
        {{16, 8, 64, "s32", "u4", "s4", ""}, 2},     {{16, 8, 128, "s32", "s4", "s4", ""}, 1},
        {{16, 8, 64, "f32", "e4m3", "e5m2", ""}, 1},
    };
    uint64_t seed = 2;
    Rig *rig = rig_for(FUNCTIONAL);
    for (unsigned i = 0; i < COUNT_OF(CASES); i++)
        for (unsigned selector = 0; selector < CASES[i].selectors; selector++)
            check_mma(rig, CASES[i].shape, true, selector, &seed);
}

static double quad_accumulator(HostMatrix c, unsigned lane, unsigned i)
{
    unsigned upper = lane < 16 ? 0 : 4;
    return c.type->bits == 16 ? AT(c, lane % 4 + upper, i)
                              : AT(c, (lane & 1) + (i & 2) + upper, (i & 4) + (lane & 2) + (i & 1));
}

static void check_quads(Rig *rig, bool a_by_row, bool b_by_row, const char *d_type,
                        const char *c_type, uint64_t *seed)
{
    HostMatrix a[4], b[4], c[4];
    for (unsigned quad = 0; quad < 4; quad++) {
        a[quad] = random_matrix("f16", 8, 4, seed);
        b[quad] = random_matrix("f16", 4, 8, seed);
        c[quad] = random_matrix(c_type, 8, 8, seed);
    }
    const HostType *half = host_type("f16");
    for (unsigned lane = 0; lane < 32; lane++) {
        unsigned quad = lane / 4 % 4, upper = lane < 16 ? 0 : 4;
        for (unsigned i = 0; i < 4; i++) {
            put_element(part_of(rig, lane, A_AT), half, i,
                        a_by_row ? AT(a[quad], lane % 4 + upper, i)
                                 : AT(a[quad], i + upper, lane % 4));
            put_element(part_of(rig, lane, B_AT), half, i,
                        b_by_row ? AT(b[quad], lane % 4, i + upper)
                                 : AT(b[quad], i, lane % 4 + upper));
        }
        for (unsigned i = 0; i < 8; i++)
            put_element(part_of(rig, lane, C_AT), c->type, i, quad_accumulator(c[quad], lane, i));
    }
    const char *mnemonic = TEXT("mma.sync.aligned.m8n8k4.%s.%s.%s.f16.f16.%s",
                                a_by_row ? "row" : "col", b_by_row ? "row" : "col", d_type, c_type);
    unsigned d_count = host_type(d_type)->bits / 4;
    run_kernel(rig, 1, 32,
               TEXT("%s %s %s %s %s %s, {%%a0,%%a1}, {%%b0,%%b1}, %s; %s", declare_fragments(half),
                    load_fragment("a", half, 2, A_AT), load_fragment("b", half, 2, B_AT),
                    load_fragment("c", half, 8, C_AT), mnemonic, register_list("e", d_count),
                    register_list("c", c->type->bits / 4),
                    store_fragment("e", half, d_count, D_AT)));
    for (unsigned lane = 0; lane < 32; lane++) {
        unsigned quad = lane / 4 % 4;
        HostMatrix d = host_product(d_type, a[quad], b[quad], &c[quad], 1, false);
        for (unsigned i = 0; i < 8; i++)
            expect_element(part_of(rig, lane, D_AT), d.type, i, quad_accumulator(d, lane, i),
                           mnemonic);
    }
}

Test(matrix, half_precision_m8n8k4_is_four_products)
{
    uint64_t seed = 3;
    Rig *rig = rig_for(FUNCTIONAL);
    for (unsigned i = 0; i < 12; i++)
        check_quads(rig, i & 1, i & 2, i < 4 ? "f16" : "f32", i < 8 ? "f16" : "f32", &seed);
}

// Every lane has the same registers. Returns the first 64 bits of D.
static uint64_t uniform_product(const char *mnemonic, const char *operands, unsigned bits)
{
    Rig *rig = rig_for(FUNCTIONAL);
    run_kernel(rig, 1, 32,
               TEXT("mma.sync.aligned.%s %s; st.global.b%u [%%base], %s;", mnemonic, operands, bits,
                    bits == 64 ? "%d0" : "%r0"));
    return rig->wide[0];
}

Test(matrix, edges_of_the_arithmetic)
{
#define FOUR "{%r0,%r1,%r2,%r3}, "
    // 16 x 127 x 127 is 258064.
    const char *near_limit = "{%r0,%r1}, {0x7f7f7f7f}, {0x7f7f7f7f}, {2147483000, 0}";
    EXPECT_EQ(uniform_product("m8n8k16.row.col.satfinite.s32.s8.s8.s32", near_limit, 32),
              INT32_MAX);
    EXPECT_EQ(uniform_product("m8n8k16.row.col.s32.s8.s8.s32", near_limit, 32),
              2147483000U + 258064);
    EXPECT_EQ(uniform_product("m8n8k16.row.col.satfinite.s32.s8.u8.s32",
                              "{%r0,%r1}, {0x80}, {0xff}, {-2147483000, 0}", 32),
              0x80000000);
    // tf32 drops 13 bits. e4m3 has 448 and 2^-9, and one NaN. The least half is 2^-24.
    EXPECT_EQ(uniform_product("m16n8k4.row.col.f32.tf32.tf32.f32",
                              FOUR "{0x3f801fff, 0}, {0x3f800000}, {0.0, 0.0, 0.0, 0.0}", 32),
              float_bits(4));
    EXPECT_EQ(uniform_product("m16n8k16.row.col.f32.e4m3.e4m3.f32",
                              FOUR "{0x7e, 0}, {0x81}, {0.0, 0.0, 0.0, 0.0}", 32),
              float_bits(-4 * 448.0F / 512));
    EXPECT_EQ(uniform_product("m16n8k16.row.col.f32.e4m3.e4m3.f32",
                              FOUR "{0x7f, 0}, {0x38}, {0.0, 0.0, 0.0, 0.0}", 32),
              0x7fffffff);
    EXPECT_EQ(uniform_product("m16n8k8.row.col.f32.f16.f16.f32",
                              FOUR "{1, 0}, {1}, {0.0, 0.0, 0.0, 0.0}", 32),
              float_bits(0x1p-46F));
    // Halves are added in single precision: 2048 + 1 + 1 + 1 + 1, though 2049 is no half.
    EXPECT_EQ(uniform_product("m16n8k8.row.col.f16.f16.f16.f16",
                              "{%r0,%r1}, {0x3c00, 0}, {0x3c00}, {0x68006800, 0}", 32),
              0x68026802);
    // Each of four fused steps rounds on its own.
    const char *tiny = "{%d0,%d1}, {1e-20}, {1.0}, {1.0, 1.0}";
    EXPECT_EQ(uniform_product("m8n8k4.row.col.f64.f64.f64.f64.rp", tiny, 64), double_bits(1) + 4);
    EXPECT_EQ(uniform_product("m8n8k4.row.col.f64.f64.f64.f64", tiny, 64), double_bits(1));
    tiny = "{%d0,%d1}, {-1e-20}, {1.0}, {1.0, 1.0}";
    EXPECT_EQ(uniform_product("m8n8k4.row.col.f64.f64.f64.f64.rz", tiny, 64), double_bits(1) - 4);
    EXPECT_EQ(uniform_product("m8n8k4.row.col.f64.f64.f64.f64.rm", tiny, 64), double_bits(1) - 4);
}

enum { SLOT_BYTES = 8192 };

// Copies the first `slots` of the rig's memory to shared memory, or from it.
static const char *copy_slots(bool in, unsigned slots)
{
    const char *label = in ? "in" : "out";
    return TEXT("bar.sync 0; mul.lo.u32 %%r20, %%t, 4; %s: cvt.u64.u32 %%d20, %%r20;"
                "add.u64 %%d20, %%d20, %%base; %s add.u32 %%r20, %%r20, 128;"
                "setp.lt.u32 %%p9, %%r20, %u; @%%p9 bra %s; bar.sync 0;",
                label,
                in ? "ld.global.u32 %r21, [%d20]; st.shared.u32 [%r20], %r21;"
                   : "ld.shared.u32 %r21, [%r20]; st.global.u32 [%d20], %r21;",
                slots * SLOT_BYTES, label);
}

// A, B, C and D are in slots 0 to 3, each by rows if its bit of `by_rows` is set.
static void check_wmma(Rig *rig, Shape shape, unsigned by_rows, const char *space, uint64_t *seed)
{
    HostMatrix a = random_matrix(shape.a, shape.m, shape.k, seed);
    HostMatrix b = random_matrix(shape.b, shape.k, shape.n, seed);
    HostMatrix c = random_matrix(shape.d, shape.m, shape.n, seed);
    const HostMatrix all[4] = {a, b, c,
                               host_product(shape.d, a, b, &c, 1, strstr(shape.suffix, "xor"))};
    bool padded = next_random(seed) % 2;
    bool in_shared = strcmp(space, ".shared") == 0;
    const char *size = TEXT("m%un%uk%u", shape.m, shape.n, shape.k);
    const char *moves[4], *lists[4], *layouts[4];
    unsigned strides[4];
    for (unsigned i = 0; i < 4; i++) {
        HostMatrix matrix = all[i];
        bool rows = by_rows >> i & 1;
        layouts[i] = rows ? "row" : "col";
        strides[i] = (rows ? matrix.columns : matrix.rows) + padded * 256 / matrix.type->bits;
        for (unsigned at = 0; i < 3 && at < matrix.rows * matrix.columns; at++) {
            unsigned row = at / matrix.columns, column = at % matrix.columns;
            put_element(part_of(rig, 0, i * SLOT_BYTES), matrix.type,
                        rows ? row * strides[i] + column : column * strides[i] + row,
                        matrix.values[at]);
        }
        bool repeats = i < 2 && strcmp(shape.a, "f16") == 0;
        lists[i] = register_list(TEXT("%c", "abce"[i]), repeats ? 8 : registers_for(matrix, 32));
        const char *address = TEXT("[%s+%u]", in_shared ? "%r1" : "%base", i * SLOT_BYTES);
        moves[i] =
            TEXT("mov.u32 %%r2, %u; wmma.%s.%c.sync.aligned.%s.%s%s.%s %s, %s%s;", strides[i],
                 i < 3 ? "load" : "store", "abcd"[i], layouts[i], size, space, matrix.type->name,
                 i < 3 ? lists[i] : address, i < 3 ? address : lists[i], padded ? ", %r2" : "");
    }
    const char *types = strcmp(shape.a, "f16") == 0
                            ? TEXT("%s.%s", shape.d, shape.d)
                            : TEXT("%s.%s.%s.%s", shape.d, shape.a, shape.b, shape.d);
    const char *body = TEXT("%s %s %s wmma.mma%s.sync.aligned.%s.%s.%s.%s %s, %s, %s, %s; %s",
                            moves[0], moves[1], moves[2], shape.suffix, layouts[0], layouts[1],
                            size, types, lists[3], lists[0], lists[1], lists[2], moves[3]);
    run_kernel(rig, 1, 32,
               TEXT("%s mov.u32 %%r1, 0; %s %s %s", declare_fragments(all[0].type),
                    in_shared ? copy_slots(true, 3) : "", body,
                    in_shared ? copy_slots(false, 4) : ""));
    for (unsigned at = 0; at < shape.m * shape.n; at++) {
        unsigned row = at / shape.n, column = at % shape.n;
        expect_element(part_of(rig, 0, 3 * SLOT_BYTES), all[3].type,
                       by_rows & 8 ? row * strides[3] + column : column * strides[3] + row,
                       all[3].values[at], body);
    }
}

Test(matrix, every_wmma_shape_layout_and_space)
{
    static const char *const SPACES[] = {"", ".global", ".shared"};
    static const char *const WIDE[][2] = {
        {"f16", "f16"}, {"f32", "f16"}, {"f32", "bf16"}, {"s32", "s8"}, {"s32", "u8"}};
    static const Shape OTHERS[] = {
        {16, 16, 8, "f32", "tf32", "tf32", ""},      {8, 8, 4, "f64", "f64", "f64", ""},
        {8, 8, 32, "s32", "s4", "s4", ""},           {8, 8, 32, "s32", "u4", "u4", ""},
        {8, 8, 128, "s32", "b1", "b1", ".xor.popc"}, {8, 8, 128, "s32", "b1", "b1", ".and.popc"},
    };
    uint64_t seed = 4;
    Rig *rig = rig_for(FUNCTIONAL);
    rig->dynamic_shared = 4 * (size_t)SLOT_BYTES;
    for (unsigned way = 0; way < 12; way++) {
        unsigned by_rows = (unsigned[]){0x0, 0x5, 0xa, 0xf}[way % 4];
        for (unsigned i = 0; i < 3 * COUNT_OF(WIDE); i++) {
            const char *const *types = WIDE[i / 3];
            Shape shape = {8U << i % 3, 32U >> i % 3, 16, types[0], types[1], types[1], ""};
            check_wmma(rig, shape, by_rows, SPACES[way / 4], &seed);
        }
        for (unsigned i = 0; i < COUNT_OF(OTHERS); i++)
            check_wmma(rig, OTHERS[i], i < 2 ? by_rows : (by_rows & 0xc) | 1, SPACES[way / 4],
                       &seed);
    }
}

Test(matrix, a_fragments_load_counts_as_one_ptx_instruction_and_uses_ldmatrix)
{
    Rig *rig = rig_for("plain core.count=1");
    rig->prelude = ".shared .align 32 .b16 tile[256];";
    run_kernel(rig, 1, 32, "st.global.u32 [%own], %r0;");
    uint64_t without = counted(rig, "ptx_warp_instructions");
    run_kernel(rig, 1, 32,
               TEXT("wmma.load.a.sync.aligned.row.m16n16k16.f16 %s, [tile];"
                    "st.global.u32 [%%own], %%r0;",
                    register_list("r", 8)));
    EXPECT_EQ(counted(rig, "ptx_warp_instructions"), without + 1);
    EXPECT_EQ(counted(rig, "shared.accesses"), 1);
    // Eight rows that are 32 bytes apart meet in pairs, in each of four blocks.
    EXPECT_EQ(counted(rig, "shared.bank_conflicts"), 4);
}

// Half h of shared memory holds h, and lane l gives the address of row 31 - l.
Test(matrix, ldmatrix_stmatrix_and_movmatrix)
{
    for (unsigned way = 0; way < 6; way++) {
        unsigned count = 1U << way / 2;
        const char *form = TEXT("sync.aligned.m8n8.x%u%s", count, way % 2 ? ".trans" : "");
        Rig *rig = rig_for("plain core.count=1");
        rig->dynamic_shared = SLOT_BYTES;
        uint16_t *halves = (uint16_t *)rig->words;
        for (unsigned i = 0; i < 256; i++)
            halves[i] = (uint16_t)i;
        run_kernel(
            rig, 1, 32,
            TEXT("%s mad.lo.s32 %%r9, %%t, -16, 496; ldmatrix.%s.shared.b16 %s, [%%r9];"
                 "cvt.u64.u32 %%d1, %%r9; cvta.shared.u64 %%d1, %%d1;"
                 "stmatrix.%s.b16 [%%d1+512], %s; movmatrix.sync.aligned.m8n8.trans.b16 %%r4, %%r0;"
                 "%s st.global.u32 [%%own+1024], %%r%u; st.global.u32 [%%own+2048], %%r4;",
                 copy_slots(true, 1), form, register_list("r", count), form,
                 register_list("r", count), copy_slots(false, 1), count - 1));
        for (unsigned i = 0; i < 64; i++) {
            unsigned row = way % 2 ? i % 8 : i / 8, column = way % 2 ? i / 8 : i % 8;
            EXPECT_EQ(halves[512 + i], 8 * (31 - 8 * (count - 1) - row) + column);
            EXPECT_EQ(halves[1024 + i], 8 * (31 - column) + row);
        }
        for (unsigned i = 0; i < 256; i++)
            EXPECT_EQ(halves[256 + i], i >= 256 - 64 * count ? i : 0);
    }
}

#define SMALL_MMA "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%r0,%r1}, {%r2}, {%r2}, {0, 0};"

Test(matrix, diverged_lanes_meet_at_a_product)
{
    for (unsigned functional = 0; functional < 2; functional++) {
        Rig *rig = rig_for("plain core.count=1 sim.functional=%s", functional ? "true" : "false");
        run_kernel(rig, 1, 32,
                   "mov.u32 %r2, 0x01010101; setp.lt.u32 %p0, %t, 7; @%p0 bra meet;"
                   "setp.eq.u32 %p1, %t, 99; @%p1 bra end; meet:" SMALL_MMA
                   "st.global.u32 [%own], %r0; end:");
        for (unsigned lane = 0; lane < 32; lane++)
            EXPECT_EQ(rig->words[lane], 16);
        EXPECT_EQ(counted(rig, "tensor.products"), !functional);
    }
}

static void expect_failure(unsigned threads, const char *body, ErrorKind kind, const char *message)
{
    Rig *rig = rig_for("plain core.count=1");
    rig->dynamic_shared = 256;
    cr_assert(!try_kernel(rig, 1, threads, body), "%s", body);
    expect_error(rig, kind, message);
}

Test(matrix, misuse_is_reported_by_name)
{
    expect_failure(20, SMALL_MMA, ERROR_BAD_INSTRUCTION,
                   "mma needs all 32 lanes of a warp, and has 20");
    expect_failure(32, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [8];", ERROR_MISALIGNED,
                   "misaligned shared");
    expect_failure(32, "stmatrix.sync.aligned.m8n8.x1.shared.b16 [256], {%r0};", ERROR_ADDRESS,
                   "out-of-bounds shared");
    expect_failure(32, "ldmatrix.sync.aligned.m8n8.x1.b16 {%r0}, [%base];", ERROR_ADDRESS,
                   "out-of-bounds shared");
    expect_failure(32,
                   "mma.sp.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%r0,%r1,%r2,%r3},"
                   "{0,0}, {0,0}, {0,0,0,0}, %r4, 2;",
                   ERROR_REFUSED, "selector must be from 0 to 1");
    static const char *const UNKNOWN[] = {
        "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e3m2.e2m3.f32",
        "mma.sync.aligned.m16n8k64.row.col.f32.f16.f16.f32",
        "mma.sync.aligned.m16n8k16.col.col.f32.f16.f16.f32",
        "mma.sync.aligned.m16n8k0.row.col.f32.f16.f16.f32",
        "mma.sync.aligned.m16n8k16.row.col.f16.bf16.bf16.f16",
        "wmma.load.a.sync.aligned.col.m8n8k32.s4",
        "wmma.load.c.sync.aligned.row.m16n16k16",
        "wgmma.mma_async.sync.aligned.m64n264k16.f32.f16.f16",
        "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8",
    };
    for (unsigned i = 0; i < COUNT_OF(UNKNOWN); i++)
        expect_failure(32, TEXT("%s {%%r0}, [%%r1];", UNKNOWN[i]), ERROR_REFUSED,
                       TEXT("'%s' is not implemented", UNKNOWN[i]));
}
