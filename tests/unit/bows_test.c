// BOWS: which loops DDOS takes for spinning, and how far apart their iterations then begin. Also
// the three throttles that detect something, stacked.
#include "rig.h"

#define BOWS "plain core.count=1 core.schedulers=1 warp.throttle=bows"

enum { TRIPS = 40 };

// What it compares is zero until its last trip, so it looks like a wait. Word n has trip n's time.
static const char *waiting_loop(const char *body)
{
    return TEXT("mov.u32 %%r0, 0; mov.u32 %%r5, 0; again: add.u32 %%r0, %%r0, 1;"
                "mov.u32 %%r2, %%clock; mad.wide.u32 %%d0, %%r0, 4, %%base;"
                "st.global.u32 [%%d0], %%r2; %s div.u32 %%r1, %%r0, %d; setp.eq.u32 %%p0, %%r1, 0;"
                "@%%p0 bra again;",
                body, TRIPS);
}

static uint32_t time_to_trip(const Rig *rig, unsigned trip)
{
    return rig->words[trip] - rig->words[trip - 1];
}

static uint64_t detections(const char *settings, const char *body)
{
    Rig *rig = rig_for(BOWS " %s", settings);
    run_kernel(rig, 1, 32, body);
    return counted(rig, "bows.detections");
}

// The warp spins from its second comparison, so its fifth jump confirms the branch. The sixth trip
// starts the clock, and the rest wait for it.
Test(bows, iterations_begin_a_delay_limit_apart)
{
    Rig *rig = rig_for(BOWS " bows.least=700 bows.most=700");
    run_kernel(rig, 1, 32, waiting_loop(""));
    EXPECT_EQ(counted(rig, "bows.detections"), 1);
    EXPECT_EQ(counted(rig, "bows.back_offs"), TRIPS - 6);
    cr_expect(time_to_trip(rig, 6) < 350);
    for (unsigned trip = 8; trip <= TRIPS; trip++)
        EXPECT_EQ(time_to_trip(rig, trip), 700);
}

// Folded into 8 bits, the first 255 multiples of 257 are all zero.
Test(bows, a_counted_loop_spins_only_if_its_hashes_alias)
{
#define COUNTED(step)                                                                 \
    "mov.u32 %r0, 0; again: add.u32 %r0, %r0, " #step "; setp.lt.u32 %p0, %r0, 5000;" \
    "@%p0 bra again;"
    EXPECT_EQ(detections("", COUNTED(1)), 0);
    EXPECT_EQ(detections("", COUNTED(257)), 1);
    EXPECT_EQ(detections("bows.hash=16", COUNTED(257)), 0);
}

Test(bows, a_period_must_fit_in_the_history)
{
    const char *three = waiting_loop("setp.eq.u32 %p1, %t, 77; @%p1 exit;"
                                     "setp.eq.u32 %p1, %t, 78; @%p1 exit;");
    EXPECT_EQ(detections("bows.history=2", three), 0);
    EXPECT_EQ(detections("bows.history=3", three), 1);
}

// Each trip is a window of nothing but spinning.
Test(bows, the_limit_rises_by_steps_to_its_most)
{
    Rig *rig = rig_for(BOWS " bows.window=900 bows.step=100 bows.most=2000");
    run_kernel(rig, 1, 32, waiting_loop(""));
    for (unsigned trip = 11; trip < 15; trip++)
        EXPECT_EQ(time_to_trip(rig, trip) - time_to_trip(rig, trip - 1), 100);
    EXPECT_EQ(time_to_trip(rig, TRIPS), 2000);
}

// A launch is shorter than a window, so its limit never adapts.
Test(bows, a_launch_does_not_adapt_to_the_one_before)
{
    Rig *rig = rig_for(BOWS " bows.window=30000 bows.least=700 bows.step=100");
    for (unsigned launch = 0; launch < 2; launch++) {
        run_kernel(rig, 1, 32, waiting_loop(""));
        EXPECT_EQ(time_to_trip(rig, TRIPS), 700);
    }
}

// Trip 25 compares something new. When spinning takes over again, the limit gains a step and
// loses two.
Test(bows, the_limit_falls_when_useful_work_does)
{
    Rig *rig = rig_for(BOWS " bows.window=900 bows.step=100 bows.most=2000");
    run_kernel(rig, 1, 32,
               waiting_loop("xor.b32 %r3, %r0, 25; min.u32 %r3, %r3, 1;"
                            "setp.eq.u32 %p1, %r3, 9; @%p1 exit;"));
    uint64_t shortest = UINT64_MAX;
    for (unsigned trip = 25; trip <= TRIPS; trip++)
        shortest = smaller(shortest, time_to_trip(rig, trip));
    cr_expect(shortest < 2000 && shortest % 100 == 0, "%lu", shortest);
    EXPECT_EQ(time_to_trip(rig, TRIPS), 2000);
}

// Each thread walks a row, and then adds one to a total under one of four locks. The critical
// section is reached by a backward jump, as nvcc may lay it out.
static const char WALK_THEN_LOCK[] =
    "mad.wide.u32 %d0, %t, 128, %base; mov.u32 %r0, 0; mov.u32 %r2, 1;"
    "walk: ld.global.u32 %r1, [%d0+4096]; add.u32 %r2, %r2, %r1; add.u32 %r0, %r0, 1;"
    "setp.lt.u32 %p0, %r0, 12; @%p0 bra walk; bar.sync 0;"
    "and.b32 %r3, %t, 3; mad.wide.u32 %d1, %r3, 128, %base; bra test;"
    "locked: ld.volatile.global.u32 %r4, [%d1+4]; add.u32 %r4, %r4, %r2;"
    "st.volatile.global.u32 [%d1+4], %r4; membar.gl; atom.global.exch.b32 %r4, [%d1], 0;"
    "mov.u32 %r2, 0;"
    "test: setp.ne.u32 %p1, %r2, 0; vote.sync.any.pred %p2, %p1, -1; @!%p2 bra done;"
    "@!%p1 bra test;"
    "atom.global.cas.b32 %r4, [%d1], 0, 1; setp.ne.u32 %p3, %r4, 0; @%p3 bra test; bra locked;"
    "done: st.global.u32 [%own+1048576], %r2;";

static Rig *stacked(const char *model, const char *clocking)
{
    Rig *rig = rig_for("gtx480 core.count=2 l1.size=8KiB warp.throttle=daws+mascar+bows "
                       "divergence.model=%s %s",
                       model, clocking);
    run_kernel(rig, 4, 96, WALK_THEN_LOCK);
    for (size_t lock = 0; lock < 4; lock++)
        EXPECT_EQ(rig->words[32 * lock + 1], 96);
    return rig;
}

Test(bows, stacked_throttles_count_the_same_however_time_advances)
{
    static const char *const MODELS[] = {"stack", "barriers"};
    static const char *const COUNTERS[] = {
        "cycles",          "warp_instructions", "stall.throttle", "l1.misses",  "daws.predicted",
        "mascar.refusals", "mascar.owners",     "bows.back_offs", "bows.delay",
    };
    for (unsigned model = 0; model < COUNT_OF(MODELS); model++) {
        const Rig *plain = stacked(MODELS[model], "");
        const Rig *stepped = stacked(MODELS[model], "sim.step=true sim.window=1");
        for (unsigned i = 0; i < COUNT_OF(COUNTERS); i++) {
            cr_expect(counted(plain, COUNTERS[i]) > 0, "%s", COUNTERS[i]);
            EXPECT_EQ(counted(stepped, COUNTERS[i]), counted(plain, COUNTERS[i]));
        }
    }
}

Test(bows, impossible_settings_are_refused)
{
    static const char *const CASES[][3] = {
        {"warp.throttle=bows", "bows.most=999", "bows.least must be at most bows.most"},
        {"warp.throttle=daws", "l1.size=0", "warp.throttle=daws watches the L1"},
        {"warp.throttle=mascar", "memory.model=fixed", "warp.throttle=mascar watches the L1"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        Config *config = config_create(lasting_arena());
        Error error;
        cr_assert(config_assign(config, CASES[i][0], &error));
        cr_assert(config_assign(config, CASES[i][1], &error));
        cr_expect(!config_check(config, &error));
        expect_text(error.message, CASES[i][2]);
    }
}
