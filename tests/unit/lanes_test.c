// SIMD width and temporal SIMT, against numbers worked out on paper.
#include "rig.h"

// One scheduler that can issue in every cycle, to one unit of 8 lanes with a latency of 4.
#define EIGHT_LANES                                                                     \
    "plain core.count=1 core.schedulers=1 memory.model=fixed simd.width=8 int.units=0 " \
    "regfile.banks=16 regfile.collectors=8 warp.scheduler=lrr "
#define TEMPORAL EIGHT_LANES "core.lanes=temporal "

#define FADD "add.f32 %r0, %r0, 1.0;"
// Threads for which a mask of their index is not zero leave at once.
#define UNLESS(mask) "and.b32 %r1, %t, " #mask "; setp.ne.u32 %p0, %r1, 0; @%p0 exit;"

enum { COPIES = 64 };

// What each further copy of an instruction adds to a counter.
static double added(const char *counter, const char *settings, unsigned threads, const char *before,
                    const char *instruction)
{
    uint64_t counts[2];
    for (unsigned i = 0; i < 2; i++) {
        Rig *rig = rig_for("%s", settings);
        run_kernel(rig, 1, threads,
                   TEXT("%s ld.global.u32 %%r0, [%%own]; ld.global.u64 %%d0, [%%base]; %s"
                        "st.global.u32 [%%own], %%r0; st.global.u64 [%%base], %%d0;",
                        before, repeated(instruction, COPIES * (i + 1))));
        counts[i] = counted(rig, counter);
    }
    return (double)(counts[1] - counts[0]) / COPIES;
}

#define EXPECT_ADDED(want, ...)                                                    \
    do {                                                                           \
        double got = added(__VA_ARGS__);                                           \
        cr_expect_float_eq(got, want, 0.02 * (want), "%s: %f", #__VA_ARGS__, got); \
    } while (0)

// Each of 8 warps takes 32 cycles over the unit's width.
Test(lanes, simd_width_sets_the_main_units_and_caps_the_others)
{
    const char *dadd = "add.f64 %d0, %d0, 1.0;";
    EXPECT_ADDED(8 * 4, "cycles", EIGHT_LANES, 256, "", FADD);
    EXPECT_ADDED(8 * 1, "cycles", EIGHT_LANES "simd.width=32", 256, "", FADD);
    EXPECT_ADDED(8 * 2, "cycles", EIGHT_LANES "simd.width=0", 256, "", FADD);
    EXPECT_ADDED(8 * 16, "cycles", EIGHT_LANES "simd.width=2 int.units=1", 256, "",
                 "xor.b32 %r0, %r0, 5;");
    EXPECT_ADDED(8 * 4, "cycles", EIGHT_LANES "simd.width=32", 256, "", dadd);
    EXPECT_ADDED(8 * 8, "cycles", EIGHT_LANES "simd.width=4", 256, "", dadd);
}

// Eight warps side by side take 32 cycles together, as they do in turn. One alone takes 32 rather
// than 4, and a ninth doubles the time by sharing the first's pipeline.
Test(lanes, a_warp_has_only_its_own_pipeline)
{
    EXPECT_ADDED(32, "cycles", TEMPORAL, 256, "", FADD);
    EXPECT_ADDED(4, "cycles", EIGHT_LANES, 32, "", FADD);
    EXPECT_ADDED(32, "cycles", TEMPORAL, 32, "", FADD);
    EXPECT_ADDED(64, "cycles", TEMPORAL, 288, "", FADD);
    EXPECT_ADDED(32, "temporal.busy_cycles", TEMPORAL, 32, "", FADD);
    EXPECT_ADDED(8 * 32, "temporal.open_cycles", TEMPORAL, 32, "", FADD);
}

Test(lanes, schedulers_that_share_a_unit_spread_their_warps_over_it)
{
    EXPECT_ADDED(32, "cycles", TEMPORAL "core.schedulers=2 float.units=1", 256, "", FADD);
    EXPECT_ADDED(32, "cycles", TEMPORAL "core.schedulers=2 float.units=2", 512, "", FADD);
}

// Every other thread is active.
Test(lanes, inactive_threads_take_no_time)
{
    EXPECT_ADDED(32, "cycles", EIGHT_LANES, 256, UNLESS(1), FADD);
    EXPECT_ADDED(16, "cycles", TEMPORAL, 256, UNLESS(1), FADD);
    EXPECT_ADDED(8 * 16, "temporal.skipped_cycles", TEMPORAL, 256, UNLESS(1), FADD);
}

// Two pipelines of four lanes, with four warps each: 8 cycles a warp, or 4 if every other four
// threads are inactive.
Test(lanes, the_hybrid_skips_only_whole_runs_of_threads)
{
    EXPECT_ADDED(4 * 8, "cycles", TEMPORAL "temporal.width=4", 256, UNLESS(1), FADD);
    EXPECT_ADDED(4 * 4, "cycles", TEMPORAL "temporal.width=4", 256, UNLESS(4), FADD);
    EXPECT_ADDED(8, "cycles", TEMPORAL "temporal.width=4", 32, "", FADD);
}

Test(lanes, a_few_threads_still_wait_for_the_latency)
{
    EXPECT_ADDED(9, "cycles", TEMPORAL "float.latency=9", 2, "", FADD);
}

// Two passes of 32 cycles; with 2 threads, one pass of 2 cycles and then the latency.
Test(lanes, each_pass_takes_every_thread_again)
{
    const char *multiply = "mul.lo.u32 %r0, %r0, %r0;";
    EXPECT_ADDED(64, "cycles", TEMPORAL "int.multiply_passes=2", 32, "", multiply);
    EXPECT_ADDED(2 + 4, "cycles", TEMPORAL "int.multiply_passes=2", 2, "", multiply);
}
