// DAWS: what the sampling warp learns, and which warps that leaves free to load.
#include "rig.h"

#define DAWS "plain core.count=1 core.schedulers=1 warp.scheduler=lrr warp.throttle=daws"
// Each is used at once, so that the L1 has seen it before the loop goes round.
#define LOAD(offset) "ld.global.u32 %r1, [%d0+" #offset "]; add.u32 %r2, %r2, %r1;"
#define OWN_LINE "mad.wide.u32 %d0, %t, 128, %base;"

static const char *loop(const char *addresses, const char *body, const char *trips)
{
    return TEXT("%s mov.u32 %%r0, 0; mov.u32 %%r2, 0; again: %s add.u32 %%r0, %%r0, 1;"
                "setp.lt.u32 %%p0, %%r0, %s; @%%p0 bra again; st.global.u32 [%%own+1048576], %%r2;",
                addresses, body, trips);
}

static uint64_t lines_predicted(const char *settings, const char *body)
{
    Rig *rig = rig_for(DAWS " %s", settings);
    run_kernel(rig, 1, 32, body);
    return counted(rig, "daws.predicted");
}

// The first iteration misses and the next two hit, so locality wins in the third. Seven follow.
Test(daws, a_footprint_is_a_line_a_lane_or_two_a_warp)
{
    EXPECT_EQ(lines_predicted("", loop(OWN_LINE, LOAD(0), "10")), 7 * 32);
    EXPECT_EQ(lines_predicted("", loop("mov.u64 %d0, %own;", LOAD(0), "10")), 7 * 2);
    EXPECT_EQ(lines_predicted("", loop(OWN_LINE, LOAD(0) LOAD(65536), "10")), 7 * 64);
}

// The second load hits from the start, so locality wins an iteration sooner.
Test(daws, loads_that_share_lines_count_once)
{
    EXPECT_EQ(lines_predicted("", loop(OWN_LINE, LOAD(0) LOAD(4), "10")), 8 * 32);
}

// With one tag, the middle load displaces the first before the last can repeat it.
Test(daws, a_small_detector_misses_a_repetition)
{
    const char *body = loop(OWN_LINE, LOAD(0) LOAD(65536) LOAD(4), "10");
    Rig *rig = rig_for(DAWS " daws.repetitions=1");
    run_kernel(rig, 1, 32, body);
    EXPECT_EQ(counted(rig, "daws.classified"), 3);
    // The first load joins an iteration after the others.
    EXPECT_EQ(counted(rig, "daws.predicted"), 64 + 7 * 96);
    EXPECT_EQ(lines_predicted("daws.repetitions=2", body), 64 + 7 * 64);
}

// Lane n makes n + 1 trips, so 29 lanes begin the fourth.
Test(daws, a_footprint_shrinks_as_lanes_leave)
{
    const char *body = loop(OWN_LINE "add.u32 %r3, %t, 1;", LOAD(0), "%r3");
    EXPECT_EQ(lines_predicted("divergence.model=stack", body), 29 * 30 / 2);
    EXPECT_EQ(lines_predicted("divergence.model=barriers", body), 29 * 30 / 2);
}

Test(daws, a_stream_has_no_footprint)
{
    EXPECT_EQ(lines_predicted("", loop(OWN_LINE, LOAD(0) "add.u64 %d0, %d0, 4096;", "10")), 0);
}

// 32 lines go round a cache of 16, so each is wanted 16 evictions after its own.
Test(daws, victim_tags_show_locality_that_the_l1_lost)
{
#define THRASHING "l1.size=2KiB l1.ways=16 l1.allocate=miss l1.pending=1 "
    const char *body = loop(OWN_LINE, LOAD(0), "10");
    EXPECT_EQ(lines_predicted(THRASHING "daws.victims=8", body), 0);
    EXPECT_EQ(lines_predicted(THRASHING "daws.victims=32", body), 7 * 32);
}

enum { WARPS = 4, TRIPS = 60 };

// A bit for each warp that is over half way when the first finishes.
static unsigned warps_keeping_up_with(const char *settings)
{
    Rig *rig = rig_for(DAWS " l1.size=32KiB %s", settings);
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, WARPS * 32, loop(OWN_LINE, LOAD(0), TEXT("%d", TRIPS)));
    unsigned loads[WARPS] = {0};
    unsigned keeping_up = 0;
    EACH (issued, *issues) {
        unsigned warp = issued->parts[0].warp;
        loads[warp] += rig->program->code.items[issued->pc].timing.kind == SIMTLAB_LOADS;
        keeping_up |= (unsigned)(loads[warp] > TRIPS / 2) << warp;
        if (loads[warp] == TRIPS)
            break;
    }
    return keeping_up;
}

static unsigned warps_keeping_up(unsigned share)
{
    return warps_keeping_up_with(TEXT("daws.share=%u", share));
}

// Each needs 32 of the 256 lines, which is 12.5%.
Test(daws, the_oldest_warps_that_fit_may_load)
{
    EXPECT_EQ(warps_keeping_up(1), 0x1);
    EXPECT_EQ(warps_keeping_up(25), 0x3);
    EXPECT_EQ(warps_keeping_up(49), 0x7);
    EXPECT_EQ(warps_keeping_up(50), 0xf);
}

// Shared memory leaves 128 lines, and half of those hold two footprints.
Test(daws, footprints_fit_in_what_shared_memory_leaves)
{
    EXPECT_EQ(warps_keeping_up_with("daws.share=50 l1.pool=32KiB shared.least=16KiB"), 0x3);
}

// Each block streams through the same lines, in the same place in the core.
Test(daws, hits_on_an_earlier_warps_lines_are_not_locality)
{
    Rig *rig = rig_for(DAWS " core.blocks=1");
    run_kernel(rig, 2, 32,
               loop("mov.u32 %r3, %tid.x; mad.wide.u32 %d0, %r3, 4, %base;",
                    LOAD(0) "add.u64 %d0, %d0, 128;", "10"));
    EXPECT_EQ(counted(rig, "l1.hits_other_block"), 10ULL * 4);
    EXPECT_EQ(counted(rig, "daws.classified"), 0);
}

Test(daws, a_warp_at_a_barrier_makes_room)
{
    Rig *rig = rig_for(DAWS " daws.share=1");
    run_kernel(rig, 1, WARPS * 32,
               loop(OWN_LINE, "bar.sync 0; add.u32 %r2, %r2, 1;" LOAD(0), "20"));
    cr_expect(counted(rig, "daws.predictions") > 0);
    EXPECT_EQ(counted(rig, "warp.throttle_overruled"), 0);
}
