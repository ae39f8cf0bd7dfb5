// The tensor units' timing, against numbers worked out on paper and a V100's measurements.
#include "matrix_rig.h"

#define ONE_CORE "plain core.count=1 memory.model=fixed warp.scheduler=lrr "
#define HOPPER ONE_CORE "tensor.rate=512 "

static Rig *run_copies(const char *settings, unsigned threads, const char *instructions,
                       unsigned copies)
{
    Rig *rig = rig_for("%s", settings);
    rig->dynamic_shared = 1024;
    // The registers are loaded, so that each is a register of its own.
    const HostType *word = host_type("f32");
    run_kernel(rig, 1, threads,
               TEXT("%s %s %s ld.global.v2.f64 {%%d1,%%d2}, [%%base]; %s"
                    "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; %s",
                    declare_fragments(word), load_fragment("a", word, 8, A_AT),
                    load_fragment("c", word, 8, C_AT), repeated(instructions, copies),
                    store_fragment("c", word, 8, D_AT)));
    return rig;
}

// The cycles that each further copy of some instructions adds.
static double cycles_each(const char *settings, unsigned threads, const char *instructions)
{
    enum { COPIES = 24 };
    uint64_t fewer = counted(run_copies(settings, threads, instructions, COPIES), "cycles");
    uint64_t more = counted(run_copies(settings, threads, instructions, 2 * COPIES), "cycles");
    return (double)(more - fewer) / COPIES;
}

#define EXPECT_CYCLES(settings, threads, instructions, want, within)                   \
    do {                                                                               \
        double got = cycles_each(settings, threads, instructions);                     \
        cr_expect_float_eq(got, want, (within) * (want), "%s: %f", instructions, got); \
    } while (0)

static const char *wmma(const char *type, unsigned count)
{
    const char *a = register_list("a", 8);
    const char *c = register_list("c", count);
    return TEXT("wmma.mma.sync.aligned.row.col.m16n16k16.%s.%s %s, %s, %s, %s;", type, type, c, a,
                a, c);
}

#define MMA(shape, types, a, b)                                                 \
    "mma.sync.aligned." shape ".row.col." types " {%c0,%c1,%c2,%c3}, " a ", " b \
    ", {%c0,%c1,%c2,%c3};"
#define A4 "{%a0,%a1,%a2,%a3}"
#define B2 "{%a4,%a5}"

// A V100 takes 35.36 and 32.84 cycles.
Test(tensor_unit, a_dependent_product_waits_for_the_pipeline)
{
    EXPECT_CYCLES(ONE_CORE, 32, wmma("f32", 8), 35.36, 0.05);
    EXPECT_CYCLES(ONE_CORE, 32, wmma("f16", 4), 32.84, 0.05);
    // Ten registers are read four at a time, so the last comes two cycles after the first.
    EXPECT_CYCLES(ONE_CORE "tensor.latency=50", 32, MMA("m16n8k16", "f32.f16.f16.f32", A4, B2), 52,
                  0.01);
}

Test(tensor_unit, sums_in_single_precision_can_take_more_passes)
{
    EXPECT_CYCLES(ONE_CORE "tensor.single_passes=2", 512, wmma("f32", 8), 2 * 4 * 4096 / 128.0,
                  0.01);
    EXPECT_CYCLES(ONE_CORE "tensor.single_passes=2", 512, wmma("f16", 4), 4 * 4096 / 128.0, 0.01);
}

// 16 warps are four for each unit, which does 128 multiply-adds of 16 bits in a cycle.
Test(tensor_unit, the_rate_follows_the_width_of_the_elements)
{
    EXPECT_CYCLES(ONE_CORE, 512, wmma("f32", 8), 4 * 4096 / 128.0, 0.01);
    EXPECT_CYCLES(ONE_CORE "tensor.rate=64", 512, wmma("f32", 8), 4 * 4096 / 64.0, 0.01);
    EXPECT_CYCLES(ONE_CORE, 512, MMA("m16n8k32", "s32.s8.s8.s32", A4, B2), 4 * 4096 / 256.0, 0.01);
    EXPECT_CYCLES(ONE_CORE, 512, MMA("m16n8k8", "f32.tf32.tf32.f32", A4, B2), 4 * 1024 / 64.0,
                  0.01);
    EXPECT_CYCLES(ONE_CORE, 512,
                  "mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 {%c0,%c1,%c2,%c3}, " A4
                  ", " A4 ", {%c0,%c1,%c2,%c3}, %r0, 0;",
                  4 * 2048 / 128.0, 0.01);
    EXPECT_CYCLES(
        ONE_CORE, 512,
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%d1,%d2}, {%d1}, {%d2}, {%d1,%d2};",
        4 * 256 / 8.0, 0.01);
}

static const char *wgmma(unsigned n, bool a_in_registers)
{
    return TEXT("wgmma.mma_async.sync.aligned.m64n%uk16.f32.f16.f16 %s, %s, 0, 1, 1, 1, 0%s;", n,
                register_list("c", n / 2), a_in_registers ? A4 : "0", a_in_registers ? "" : ", 0");
}

#define COMMIT "wgmma.commit_group.sync.aligned;"
#define WAIT(groups) "wgmma.wait_group.sync.aligned " #groups ";"

// A warp's 16 x n x 16 takes n / 2 cycles. The warpgroup reads 32 n bytes of B, and 2048 of A.
Test(tensor_unit, wgmma_is_bound_by_the_unit_or_by_shared_memory)
{
    EXPECT_CYCLES(HOPPER, 128, wgmma(256, false), 128, 0.01);
    EXPECT_CYCLES(HOPPER, 128, wgmma(32, true), 16, 0.01);
    EXPECT_CYCLES(HOPPER, 128, wgmma(32, false), (1024 + 2048) / 128.0, 0.01);
    EXPECT_CYCLES(HOPPER "tensor.shared_width=32", 128, wgmma(128, true), 4096 / 32.0, 0.01);
}

Test(tensor_unit, a_warp_goes_on_until_it_waits_for_a_group)
{
    const char *slow = HOPPER "tensor.latency=100";
    const char *group = TEXT("%s %s", wgmma(256, true), COMMIT);
    const char *work = repeated("xor.b32 %a7, %a7, 5;", 10);
    EXPECT_CYCLES(slow, 128, TEXT("%s %s", group, WAIT(0)), 128 + 100, 0.02);
    EXPECT_CYCLES(slow, 128, TEXT("%s %s", group, WAIT(1)), 128, 0.01);
    EXPECT_CYCLES(slow, 128, TEXT("%s %s st.shared.u32 [0], %%a7; %s", group, work, WAIT(0)),
                  128 + 100, 0.02);
    const Rig *rig = run_copies(slow, 128, TEXT("%s %s", group, WAIT(0)), 10);
    EXPECT_EQ(counted(rig, "tensor.multiply_adds"), 10ULL * 64 * 256 * 16);
    EXPECT_EQ(counted(rig, "tensor.shared_bytes"), 10ULL * 256 * 32);
    uint64_t waited = 0;
    for (unsigned pc = 0; pc < rig->program->code.count; pc++)
        waited += rig->result.profile[pc].stalls[STALL_ASYNC];
    cr_expect(waited > 4ULL * 10 * 200, "%lu", waited);
}

Test(tensor_unit, counters_are_the_same_for_every_window_and_for_stepping)
{
    static const char *const MACHINES[] = {
        "plain core.count=1", "v100 core.count=1 tensor.queue=1 issue.patience=8 core.schedulers=3",
        "gtx480 core.count=1 issue.dependencies=entries tensor.shared_width=8"};
    const char *mixed =
        TEXT("%s %s %s %s %s ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%%a0,%%a1}, [16];",
             wgmma(16, false), wgmma(16, true), COMMIT, WAIT(1), wmma("f32", 8));
    for (unsigned m = 0; m < COUNT_OF(MACHINES); m++) {
        const Rig *stepped =
            run_copies(TEXT("%s sim.step=true sim.window=1", MACHINES[m]), 256, mixed, 5);
        EXPECT_EQ(counted(stepped, "tensor.products"), 8ULL * 3 * 5);
        for (unsigned window = 0; window < 20; window += 7) {
            const Rig *rig =
                run_copies(TEXT("%s sim.window=%u", MACHINES[m], window), 256, mixed, 5);
            cr_expect_arr_eq(rig->result.counts, stepped->result.counts,
                             registry()->counter_count * sizeof(uint64_t), "%s", MACHINES[m]);
        }
    }
}
