// wgmma, with its matrices laid out in shared memory by the ISA's table of canonical layouts.
#include <string.h>

#include "matrix_rig.h"

// The image of shared memory is this far into the rig's. B follows A in it.
enum { IMAGE_AT = 1 << 20, A_START = 1024, B_START = 8192, SHARED_BYTES = 45056 };

// Copies the image in, with 128 threads.
#define COPY_IN                                                                           \
    "mul.lo.u32 %r20, %t, 16; in: cvt.u64.u32 %d20, %r20; add.u64 %d20, %d20, %base;"     \
    "ld.global.v2.u64 {%d21,%d22}, [%d20+1048576]; st.shared.v2.u64 [%r20], {%d21,%d22};" \
    "add.u32 %r20, %r20, 2048; setp.lt.u32 %p9, %r20, 45056; @%p9 bra in; bar.sync 0;"

typedef struct {
    unsigned swizzle; // in bits: 0 to 3
    bool transposed;
    unsigned start;
} Placing;

// Element (i, k) goes where the layout says, with T elements in 16 bytes and W = 2^swizzle:
//   K-major   ((8,m),(T,2k)) : ((WT,SBO),(1,T)), but with no swizzle LBO for that last T
//   MN-major  ((T,W,m),(8,k)) : ((1,T,LBO),(WT,SBO)), but with no swizzle the two change places
static uint64_t place(const Rig *rig, HostMatrix matrix, bool is_b, Placing placing)
{
    unsigned extent = is_b ? matrix.columns : matrix.rows,
             depth = is_b ? matrix.rows : matrix.columns;
    unsigned bits = matrix.type->bits, t = 128 / bits, w = 1U << placing.swizzle;
    unsigned inner = 128 * w; // bytes of one repeat of the pattern
    unsigned outer = inner * (placing.transposed ? depth / 8 : w == 1 ? depth / t : 1);
    bool swaps = placing.transposed && w > 1;
    unsigned lbo = swaps ? outer : inner, sbo = swaps ? inner : outer;
    for (unsigned i = 0; i < extent; i++)
        for (unsigned k = 0; k < depth; k++) {
            unsigned byte =
                placing.transposed
                    ? i / t % w * 16 + i / t / w * outer + k % 8 * w * 16 + k / 8 * inner
                    : i % 8 * w * 16 + i / 8 * sbo + k / t * (w == 1 ? lbo : 16);
            byte ^= (byte >> 7) % w << 4;
            put_element(part_of(rig, 0, IMAGE_AT + placing.start + byte), matrix.type,
                        (placing.transposed ? i : k) % t,
                        is_b ? AT(matrix, k, i) : AT(matrix, i, k));
        }
    uint64_t base_offset = w > 1 ? placing.start >> 7 & 7 : 0;
    return placing.start >> 4 | lbo >> 4 << 16 | (uint64_t)(sbo >> 4) << 32 | base_offset << 49 |
           (uint64_t)((4 - placing.swizzle) % 4) << 62;
}

typedef struct {
    const char *d, *a, *b, *suffix;
} Types;

static Placing random_placing(const HostType *type, unsigned start, uint64_t *seed)
{
    return (Placing){next_random(seed) % 4, type->bits == 16 && next_random(seed) % 2,
                     start + 128 * (next_random(seed) % 8)};
}

static void check_wgmma(Rig *rig, Types types, unsigned n, bool sparse, uint64_t *seed)
{
    unsigned bits = host_type(types.a)->bits, k = 256U / bits << sparse;
    HostMatrix stored = random_matrix(types.a, 64, k >> sparse, seed);
    HostMatrix b = random_matrix(types.b, k, n, seed);
    HostMatrix c = random_matrix(types.d, 64, n, seed);
    unsigned selector = bits >= 16 && next_random(seed) % 2;
    HostMatrix a = sparse ? scatter_sparse(rig, stored, selector, seed) : stored;
    bool in_registers = next_random(seed) % 3 == 0, keeps = next_random(seed) % 4;
    Placing a_placing = random_placing(a.type, A_START, seed);
    Placing b_placing = random_placing(b.type, B_START + 2048, seed);
    b_placing.swizzle += sparse && b_placing.swizzle == 1 && !b_placing.transposed;
    put_a(rig, stored);
    put_c(rig, c);
    const char *a_operand = TEXT("0x%lx", place(rig, stored, false, a_placing));
    const char *rest = sparse ? TEXT(", %%r0, %u", selector) : "";
    rest = TEXT("%s, %s", rest, next_random(seed) % 2 ? "%p0" : keeps ? "1" : "0");
    int scales[2] = {1, 1};
    for (unsigned i = 0; i < 2 && a.type->kind == FLOATING; i++) {
        scales[i] = next_random(seed) % 2 ? 1 : -1;
        rest = TEXT("%s, %d", rest, scales[i]);
    }
    if (bits == 16 && !in_registers)
        rest = TEXT("%s, %d", rest, a_placing.transposed);
    if (bits == 16)
        rest = TEXT("%s, %d", rest, b_placing.transposed);
    unsigned count = registers_for(c, 128);
    const char *mnemonic = TEXT("wgmma.mma_async%s.sync.aligned.m64n%uk%u.%s.%s.%s%s",
                                sparse ? ".sp" : "", n, k, types.d, types.a, types.b, types.suffix);
    run_kernel(rig, 1, 128,
               TEXT("%s %s %s %s mov.u64 %%d1, 0x%lx; setp.lt.u32 %%p0, %%t, %u;"
                    "wgmma.fence.sync.aligned; %s %s, %s, %%d1%s; wgmma.commit_group.sync.aligned;"
                    "wgmma.wait_group.sync.aligned 0; %s",
                    declare_fragments(a.type), COPY_IN, load_fragment("a", a.type, 4, A_AT),
                    load_fragment("c", c.type, count, C_AT), place(rig, b, true, b_placing),
                    keeps ? 128 : 0, mnemonic, register_list("c", count),
                    in_registers ? register_list("a", 4) : a_operand, rest,
                    store_fragment("c", c.type, count, D_AT)));
    HostMatrix d = host_product(types.d, a, b, keeps ? &c : NULL, scales[0] * scales[1], false);
    for (unsigned i = 0; i < 64 * n; i++)
        d.values[i] += 0.0; // a sum that starts from zero is never minus zero
    expect_d(
        rig, d,
        TEXT("%s%s, swizzles %u and %u", mnemonic, rest, a_placing.swizzle, b_placing.swizzle));
}

Test(wgmma, every_type_width_swizzle_and_transposition)
{
    static const Types TYPES[] = {
        {"f32", "f16", "f16", ""},        {"f16", "f16", "f16", ""},
        {"f32", "bf16", "bf16", ""},      {"f32", "tf32", "tf32", ""},
        {"f32", "e4m3", "e5m2", ""},      {"f16", "e5m2", "e5m2", ""},
        {"s32", "s8", "u8", ""},          {"s32", "u8", "s8", ".satfinite"},
        {"s32", "b1", "b1", ".and.popc"},
    };
    uint64_t seed = 6;
    Rig *rigs[] = {rig_for("plain sim.functional=true"), rig_for("v100 core.count=1")};
    rigs[0]->dynamic_shared = rigs[1]->dynamic_shared = SHARED_BYTES;
    for (unsigned i = 0; i < 32; i++)
        check_wgmma(rigs[i % 8 == 7], TYPES[i % 3], 8 * (i + 1), i % 4 == 3, &seed);
    for (unsigned i = 0; i < 16 * COUNT_OF(TYPES); i++) {
        Types types = TYPES[i / 16];
        check_wgmma(rigs[0], types, 8U << i % 4, i % 16 >= 8 && strcmp(types.a, "b1") != 0, &seed);
    }
}

Test(wgmma, a_descriptor_cannot_lead_outside_shared_memory)
{
    // Two blocks of 128 bytes, from byte 16 or from byte 32.
    for (unsigned start = 1; start <= 2; start++) {
        Rig *rig = rig_for("plain core.count=1");
        rig->dynamic_shared = 272;
        bool ran = try_kernel(rig, 1, 128,
                              TEXT("wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 "
                                   "{%%r0,%%r1,%%r2,%%r3}, {0,0,0,0}, 0x8000%u, 0;",
                                   start));
        cr_assert_eq(ran, start == 1);
        if (!ran)
            expect_error(rig, ERROR_ADDRESS, "out-of-bounds shared read of 16 bytes at 0x110");
    }
}
