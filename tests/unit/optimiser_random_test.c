// Random kernels of the shapes that the optimiser looks for leave the same memory as they do when
// compiled as written, which other tests check against an interpreter.
#include <string.h>

#include "random_settings.h"
#include "rig.h"

enum { KERNELS = 150, STATEMENTS = 40, VARIABLES = 4, THREADS = 40, OWN_BYTES = 256 };

typedef struct {
    uint64_t seed;
    unsigned names;
} Writer;

static unsigned below(Writer *writer, unsigned limit)
{
    return (unsigned)(next_random(&writer->seed) % limit);
}

#define ONE_OF(writer, ...) \
    ((const char *[]){__VA_ARGS__})[below(writer, COUNT_OF(((const char *[]){__VA_ARGS__})))]

// In these, R is a word variable, D a wide one, N a small number, O an offset and T a new name.
// clang-format off
static const char *const FORMS[] = {
    "shl.b32 %wT, R, N; add.u32 R, %wT, R;",
    "mul.lo.u32 %wT, R, R; add.u32 R, R, %wT;",
    "add.u32 %wT, R, R; add.u32 R, R, N; add.u32 R, %wT, R;",
    "add.u32 %wT, R, N; add.u32 R, %wT, -N;",
    "neg.s32 %wT, R; add.s32 R, %wT, R;",
    "xor.b32 %wT, R, R; and.b32 %xT, R, %wT; xor.b32 R, %xT, %t;",
    "not.b32 %wT, R; or.b32 %xT, %wT, R; add.u32 R, R, %xT;",
    "setp.lt.s32 %qT, R, R; setp.gt.u32 %sT, R, R; or.pred %p1, %qT, %sT; selp.b32 R, R, N, %p1;",
    "setp.lt.s32 %qT, R, R; not.pred %sT, %qT; @%sT add.u32 R, R, N;",
    "cvt.s64.s32 %yT, R; shl.b64 %zT, %yT, N; add.s64 D, D, %zT;",
    "sub.u64 D, D, D; add.u64 D, D, 0xfffffff0N;",
    "shr.s64 %yT, D, N; xor.b64 D, %yT, D;",
    "shl.b64 %yT, D, N; not.b64 %zT, D; add.u64 D, %yT, %zT;",
    "cvt.u32.u64 %wT, D; add.u32 R, %wT, R;",
    "mov.b64 %yT, 0x500000008; cvt.u32.u64 %wT, %yT; cvt.u64.u32 %zT, %wT; add.u64 D, D, %zT;",
    "mov.b64 %yT, {%r8, %t}; add.s64 %zT, %yT, 4; cvt.u32.u64 %wT, %zT; ld.shared.u32 R, [%wT];",
    "setp.lt.s32 %qT, R, R; selp.b64 D, D, D, %qT; @%qT add.u64 D, D, D;",
    "or.b32 %wT, R, 1; div.s32 %xT, R, %wT; add.u32 R, R, %xT;",
    "rem.u32 %wT, R, 1N; add.u32 R, R, %wT;",
    "cvt.rn.f32.s32 %wT, R; neg.f32 %xT, %wT; fma.rn.f32 %xT, %wT, 0.5, %xT; xor.b32 R, R, %xT;",
    "and.b32 %wT, R, 3; cvt.rn.f32.s32 %wT, %wT; sqrt.rn.f32 %xT, %wT; xor.b32 R, R, %xT;",
    "st.global.u32 [%d8+O], R;",
    "ld.global.u32 %wT, [%d8+O]; add.u32 R, R, %wT;",
    "and.b32 %wT, R, 28; mad.wide.u32 %yT, %wT, 1, %d8; st.global.u32 [%yT], R;",
    "st.shared.u32 [%r8+O], R; st.shared.u32 [%r8+O], R; st.shared.u32 [%r8+O], R;",
    "ld.shared.u32 %wT, [%r8+O]; ld.shared.u32 %xT, [%r8+O]; mad.lo.u32 R, %wT, 3, %xT;",
    "and.b32 %wT, R, 12; add.u32 %xT, %wT, %r8; st.shared.u32 [%xT], R;",
};
// clang-format on

static const char *filled_in(Writer *writer, const char *form)
{
    unsigned name = writer->names++;
    const char *text = "";
    for (; *form; form++) {
        size_t plain = strcspn(form, "RDNOT");
        text = TEXT("%s%.*s", text, (int)plain, form);
        form += plain;
        if (!*form)
            break;
        text = *form == 'R'   ? TEXT("%s%%r%u", text, below(writer, VARIABLES))
               : *form == 'D' ? TEXT("%s%%d%u", text, below(writer, VARIABLES))
               : *form == 'N' ? TEXT("%s%u", text, 1 + below(writer, 34))
               : *form == 'O' ? TEXT("%s%u", text, 4 * below(writer, 6))
                              : TEXT("%s%u", text, name);
    }
    return text;
}

static const char *statements(Writer *writer, unsigned count)
{
    const char *text = "";
    while (count-- > 0)
        text = TEXT("%s\n%s", text, filled_in(writer, FORMS[below(writer, COUNT_OF(FORMS))]));
    return text;
}

static const char *branch(Writer *writer)
{
    unsigned name = writer->names++;
    const char *test = filled_in(writer, "setp.lt.s32 %p0, R, R;");
    const char *first = statements(writer, 1 + below(writer, 2));
    const char *second = statements(writer, below(writer, 3));
    return TEXT("%s @%%p0 bra other%u; %s %s other%u: %s join%u:", test, name, first,
                *second ? TEXT("bra join%u;", name) : "", name, second, name);
}

// It makes up to 16 trips, counting up or down, and testing before or after it counts.
static const char *loop(Writer *writer)
{
    unsigned name = writer->names++;
    int step = below(writer, 2) ? 3 : -2;
    const char *test = step > 0 ? ONE_OF(writer, "ne.u32 %p2, %r9, %r10", "lt.s32 %p2, %r9, %r10",
                                         "gt.s32 %p2, %r10, %r9", "le.s32 %p2, %r9, %r10")
                                : ONE_OF(writer, "ne.u32 %p2, %r10, %r9", "gt.s32 %p2, %r9, %r10",
                                         "ge.s32 %p2, %r9, %r10");
    const char *count = TEXT("add.s32 %%r9, %%r9, %d;", step);
    bool counts_first = below(writer, 2);
    const char *start = TEXT("add.u32 %%r10, %%i0, %u;", 1 + below(writer, 16));
    const char *body = statements(writer, 1 + below(writer, 3));
    return TEXT("%s mad.lo.s32 %%r10, %%r10, %d, -9; mov.u32 %%r9, -9; mov.u64 %%d9, %%d8;"
                "again%u: ld.global.u32 %%r11, [%%d9]; add.u64 %%d9, %%d9, 4; %s %s"
                "st.global.u32 [%%d9+4], %%r9; add.u32 %%r0, %%r0, %%r11; setp.%s; %s"
                "@%%p2 bra again%u; add.u32 %%r1, %%r1, %%r9; xor.b32 %%r2, %%r2, %%r11;",
                start, step, name, counts_first ? count : "", body, test, counts_first ? "" : count,
                name);
}

static const char *random_body(uint64_t seed)
{
    Writer writer = {seed, 0};
    const char *body = TEXT(".reg .b32 %%w<999>, %%x<999>; .reg .b64 %%y<999>, %%z<999>;"
                            ".reg .pred %%q<999>, %%s<999>; .shared .align 16 .b8 tile[2048];"
                            "mov.u32 %%r8, tile; mad.lo.u32 %%r8, %%t, %s, %%r8;"
                            "mad.wide.u32 %%d8, %%t, %d, %%base;",
                            ONE_OF(&writer, "32", "40", "28"), OWN_BYTES);
    for (unsigned i = 0; i < 6; i++)
        body = TEXT("%s st.shared.u32 [%%r8+%u], %%t;", body, 4 * i);
    for (unsigned i = 0; i < VARIABLES; i++)
        body = TEXT("%s mad.lo.u32 %%r%u, %%t, %u, 77; mul.wide.s32 %%d%u, %%r%u, 0x7654321;", body,
                    i, (unsigned)next_random(&writer.seed), i, i);
    for (unsigned i = 0; i < STATEMENTS; i++) {
        unsigned kind = below(&writer, 10);
        body = TEXT("%s\n%s", body,
                    kind == 0   ? loop(&writer)
                    : kind <= 2 ? branch(&writer)
                                : statements(&writer, 1));
    }
    for (unsigned i = 0; i < VARIABLES; i++)
        body = TEXT("%s st.global.u32 [%%d8+%u], %%r%u; st.global.u64 [%%d8+%u], %%d%u;", body,
                    128 + 4 * i, i, 160 + 8 * i, i);
    return body;
}

// SIMTLAB_OPTIMISED=FIRST,COUNT tries other kernels.
Test(optimiser, changes_no_result_of_a_random_kernel)
{
    static const char *const MACHINES[] = {"a100", "v100 core.thread_registers=24", "k40",
                                           "h100 compile.predicate=40 compile.unroll=100"};
    Seeds seeds = seeds_from("SIMTLAB_OPTIMISED", KERNELS);
    Rig *written = rig_for("plain sim.functional=true");
    Rig *rigs[COUNT_OF(MACHINES)];
    for (unsigned i = 0; i < COUNT_OF(MACHINES); i++)
        rigs[i] = rig_for("%s compile.optimise=true core.count=1", MACHINES[i]);
    const size_t bytes = (size_t)THREADS * OWN_BYTES;
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        const char *body = random_body(seed);
        Rig *optimised = rigs[seed % COUNT_OF(MACHINES)];
        memcpy(optimised->words, written->words, bytes);
        run_kernel(written, 1, THREADS, body);
        run_kernel(optimised, 1, THREADS, body);
        EXPECT_EQ(counted(optimised, "ptx_warp_instructions"),
                  counted(written, "ptx_warp_instructions"));
        cr_assert(memcmp(written->words, optimised->words, bytes) == 0, "kernel %lu", seed);
    }
}
