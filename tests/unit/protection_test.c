// Protection distances, and the throttle that goes with them.
#include "l1_rig.h"

#define KEY(name) " protection_distance." name
#define PROTECTING "l1.policy=protection-distance"

// The L1 is one set.
static Rig *with_ways(unsigned ways, const char *settings, const char *lines)
{
    return after_loading(TEXT(PROTECTING " l1.size=%u l1.ways=%u%s", ways * 128, ways, settings),
                         lines);
}

static void expect_outcomes(const char *settings, const char *lines, const char *outcomes)
{
    for (unsigned on_fill = 0; on_fill < 2; on_fill++) {
        Rig *rig =
            with_ways(2, TEXT("%s l1.allocate=%s", settings, on_fill ? "fill" : "miss"), lines);
        cr_expect_str_eq(LOADS_IN(rig)->outcomes, outcomes, "%s gives %s", lines,
                         LOADS_IN(rig)->outcomes);
    }
}

Test(protection, a_line_stays_for_its_distance_after_each_use)
{
    expect_outcomes(KEY("fixed=3"), "ABCCCC", "mmbbmh");
    expect_outcomes(KEY("fixed=3"), "ABCABCABC", "mmbhhbhhb");
}

// FIFO would give up A for C.
Test(protection, only_an_unprotected_line_is_replaced)
{
    expect_outcomes(KEY("fixed=2") " l1.replacement=fifo", "ABAACA", "mmhhmh");
}

Test(protection, misses_on_their_way_each_need_a_way)
{
    for (unsigned on_fill = 0; on_fill < 2; on_fill++) {
        Rig *rig = rig_for(ONE_L1 PROTECTING " l1.size=512 l1.ways=4 l1.allocate=%s",
                           on_fill ? "fill" : "miss");
        const Loads *loads = record_loads(rig);
        run_kernel(rig, 1, 6,
                   "mad.wide.u32 %d0, %t, 128, %base; ld.global.u32 %r0, [%d0];"
                   "ld.global.u32 %r1, [%base+32]; st.shared.v2.u32 [0], {%r0, %r1};");
        cr_expect_str_eq(loads->outcomes, "mmmmbbm");
    }
}

static uint64_t learnt(const char *settings, const char *lines)
{
    Rig *rig = with_ways(4, TEXT(KEY("period=24") "%s", settings), lines);
    EXPECT_EQ(counted(rig, "protection_distance.periods"), 1);
    return counted(rig, "protection_distance.distances");
}

// Of 24 accesses in pairs, 12 are at distance 1, which scores 12 / (12 + 12 x 5) = 0.17. With three
// lines 9 more are at 5, which scores 21 / (57 + 3 x 9) = 0.25. With six lines 6 more are at 11,
// which scores 18 / (78 + 6 x 15) = 0.11.
Test(protection, the_distance_with_most_hits_for_its_cost_is_chosen)
{
    EXPECT_EQ(learnt("", repeated("AABBCC", 4)), 5);
    EXPECT_EQ(learnt("", repeated("AABBCCDDEEFF", 2)), 1);
    EXPECT_EQ(learnt(KEY("longest=6"), repeated("ABCDEF", 4)), 6);
    EXPECT_EQ(learnt(KEY("longest=5"), repeated("ABCDEF", 4)), 0);
}

Test(protection, a_loop_that_lru_thrashes_keeps_as_many_lines_as_fit)
{
    const char *outcomes =
        LOADS_IN(with_ways(4, KEY("period=12"), repeated("ABCDEF", 5)))->outcomes;
    unsigned hits = 0;
    for (unsigned i = 24; i < 30; i++)
        hits += outcomes[i] == 'h';
    cr_expect_arr_eq(outcomes, repeated("m", 12), 12);
    EXPECT_EQ(hits, 4);
}

// In each period, eight warps load the same 256 lines: first from a slow DRAM, then from the L2.
static Rig *after_periods(unsigned periods, const char *settings)
{
    Rig *rig =
        rig_for(ONE_L1 PROTECTING
                " l1.size=256 l1.ways=2 dram.latency=8000 crossbar.credits=512" KEY("fixed=8")
                    KEY("period=256") KEY("congested=3000") KEY("idle=3000") "%s",
                settings);
    run_kernel(
        rig, 1, 256,
        TEXT("mad.wide.u32 %%d0, %%t, 128, %%base; %s st.global.u64 [%%d0], %%d0;",
             repeated("ld.global.u64 %d1, [%d0]; add.u64 %d0, %d0, %d1; bar.sync 0;", periods)));
    return rig;
}

static uint64_t sum_of_limits(unsigned periods, const char *settings)
{
    return counted(after_periods(periods, settings), "protection_distance.limits");
}

// The predictor gives 8 warps x 2 ways / 8. The first period's replies come in the second.
Test(protection, the_limit_is_predicted_and_then_follows_congestion)
{
    EXPECT_EQ(sum_of_limits(1, ""), 2);
    EXPECT_EQ(sum_of_limits(2, ""), 2 + 1);
    EXPECT_EQ(sum_of_limits(4, ""), 2 + 1 + 2 + 3);
    EXPECT_EQ(sum_of_limits(2, KEY("contention=100")), 64 + 64);
    cr_expect_gt(counted(after_periods(2, ""), "stall.throttle"), 0);
    EXPECT_EQ(counted(after_periods(2, KEY("throttle=false")), "stall.throttle"), 0);
}

// Shared memory takes two of four ways, so the predictor gives 8 x 2 / 8 again.
Test(protection, the_limit_is_for_the_ways_that_shared_memory_leaves)
{
    EXPECT_EQ(sum_of_limits(1, " l1.size=512 l1.ways=4 l1.pool=8448 shared.least=8KiB"), 2);
}

Test(protection, every_window_agrees)
{
    const Rig *rig = expect_every_l1_agrees(PROTECTING KEY("period=128") KEY("congested=400"));
    cr_expect_gt(counted(rig, "l1.bypasses"), 0);
    cr_expect_gt(counted(rig, "stall.throttle"), 0);
}

Test(protection, thresholds_must_be_in_order)
{
    expect_impossible("protection_distance.idle=9000", "protection_distance.congested");
}
