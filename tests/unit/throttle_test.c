// Throttles, the core's guard against them, and the L1's account of whose lines it holds.
#include <stdlib.h>

#include "rig.h"
#include "simtlab/mechanism.h"

#define ONE_CORE "plain core.count=1 core.schedulers=1"
#define TWO_LINES " l1.size=256 l1.ways=2"
#define ONLY_WARP_0 "setp.ge.u32 %p0, %t, 32; @%p0 bra join;"

// Loads from these lines, each after the one before has come.
static const char *loads_from(const char *lines)
{
    const char *text = "mov.u64 %d0, %base;";
    for (; *lines; lines++)
        text = TEXT("%s ld.global.u64 %%d1, [%%d0+%u]; add.u64 %%d0, %%d0, %%d1;", text,
                    128U * (unsigned)(*lines - 'A'));
    return text;
}

Test(throttles, a_static_limit_runs_the_oldest_warps_first)
{
    Rig *rig = rig_for(ONE_CORE " memory.model=fixed memory.latency=1000 warp.scheduler=lrr "
                                "warp.throttle=static static.warps=2");
    run_kernel(rig, 1, 6 * 32,
               TEXT("mov.u32 %%r0, %%clock; st.global.u32 [%%own+4096], %%r0;"
                    "%s st.global.u64 [%%base+8192], %%d0; bar.sync 0;",
                    loads_from("A")));
    // Each pair starts when the one before has had its load and reached the barrier.
    for (size_t warp = 0; warp < 6; warp++)
        EXPECT_EQ((rig->words[1024 + 32 * warp] + 100 - rig->words[1024]) / 1000, warp / 2);
    EXPECT_EQ(counted(rig, "warp.throttle_overruled"), 0);
}

Test(throttles, a_warp_that_others_wait_for_is_let_go)
{
    Rig *rig = rig_for(ONE_CORE " issue.patience=1024 launch.latency=0 warp.throttle=static "
                                "static.warps=1");
    run_kernel(rig, 1, 64,
               ONLY_WARP_0 "again: ld.volatile.global.u32 %r0, [%base]; setp.eq.u32 %p1, %r0, 0;"
                           "@%p1 bra again; join: st.volatile.global.u32 [%base], 1;");
    EXPECT_EQ(counted(rig, "warp.throttle_overruled"), 1);
    cr_expect(counted(rig, "cycles") > 8 * 1024 && counted(rig, "cycles") < 11 * 1024);
}

Test(throttles, a_real_deadlock_is_still_found)
{
    static const char *const STUCK[] = {
        "again: ld.volatile.shared.u32 %r0, [0]; setp.ne.u32 %p1, %r0, 7; @%p1 bra again;",
        "shr.u32 %r0, %t, 5; bar.sync %r0;",
    };
    for (unsigned i = 0; i < COUNT_OF(STUCK); i++) {
        Rig *rig =
            rig_for(ONE_CORE " issue.patience=1024 warp.throttle=static+ccws static.warps=1");
        rig->dynamic_shared = 4;
        cr_expect(!try_kernel(rig, 1, 64, STUCK[i]));
        expect_error(rig, ERROR_DEADLOCK, "deadlock");
    }
}

Test(throttles, a_list_is_checked)
{
    static const char *const CASES[][2] = {
        {"static+cws", "did you mean 'ccws'"},
        {"ccws+CCWS", "names 'ccws' twice"},
        {"none+ccws", "cannot join 'none'"},
        {"ccws+", "has no value ''"},
    };
    Config *config = config_create(lasting_arena());
    Error error;
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        cr_expect(!config_set(config, "warp.throttle", CASES[i][0], &error));
        expect_text(error.message, CASES[i][1]);
    }
    cr_assert(config_set(config, "warp.throttle", "Static + ccws", &error));
    cr_expect_str_eq(config_text(config, parameter_named("warp.throttle")), "static+ccws");
    cr_assert(config_set(config, "l1.size", "0", &error));
    cr_expect(!config_check(config, &error));
    expect_text(error.message, "warp.throttle=ccws watches the L1");
}

static uint64_t victim_hits(unsigned tags, const char *lines)
{
    Rig *rig =
        rig_for(ONE_CORE TWO_LINES " warp.throttle=ccws ccws.victims=%u ccws.ways=%u", tags, tags);
    run_kernel(rig, 1, 32, TEXT("%s st.global.u64 [%%base+4096], %%d0;", loads_from(lines)));
    return counted(rig, "ccws.victim_hits");
}

// In a cache of two lines, C evicts A and D evicts B.
Test(throttles, ccws_remembers_as_many_victims_as_it_has_tags)
{
    EXPECT_EQ(victim_hits(1, "ABA"), 0);
    EXPECT_EQ(victim_hits(1, "ABCA"), 1);
    EXPECT_EQ(victim_hits(1, "ABCDA"), 0);
    EXPECT_EQ(victim_hits(2, "ABCDA"), 1);
}

// Warp 0 loses line A and misses on it again, while warp 1 sleeps on its way to a load. With two
// warps the cutoff is 200, and one hit in n instructions scores 200 k / n. Warp 1 may load once
// that has fallen, by one a cycle, to the cutoff.
Test(throttles, ccws_bars_another_warps_load_until_the_score_has_fallen)
{
    enum { K = 512 };
    Rig *rig = rig_for(
        ONE_CORE TWO_LINES " l1.allocate=miss warp.throttle=ccws ccws.k=%u ccws.period=1", K);
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 64,
               TEXT("%s %s st.global.u64 [%%base+4096], %%d0; nanosleep.u32 50000; exit;"
                    "join: nanosleep.u32 2500; ld.global.u32 %%r0, [%%base+8192];"
                    "st.global.u32 [%%own+8192], %%r0;",
                    ONLY_WARP_0, loads_from("ABCA")));
    uint64_t last_load[2] = {0};
    uint64_t issued_by_then = 0;
    EACH (issued, *issues)
        if (rig->program->code.items[issued->pc].timing.kind == SIMTLAB_LOADS) {
            last_load[issued->parts[0].warp] = issued->cycle;
            if (issued->parts[0].warp == 0)
                issued_by_then = (uint64_t)(issued - issues->items) + 1;
        }
    cr_assert(issued_by_then > 0);
    int64_t wait = (int64_t)(200ULL * K / issued_by_then) - 200;
    cr_expect(llabs((int64_t)(last_load[1] - last_load[0]) - wait) <= 4, "%lu, not %ld",
              last_load[1] - last_load[0], wait);
}

// One block at a time. In each, warp 0 loads A twice, and then warp 1 loads it once.
Test(locality, hits_are_counted_by_who_brought_the_line)
{
    Rig *rig = rig_for(ONE_CORE " core.blocks=1 l1.write_allocate=false");
    run_kernel(rig, 2, 64,
               TEXT("mov.u32 %%r0, %%tid.x; setp.ge.u32 %%p0, %%r0, 32; @%%p0 bra join;"
                    "%s st.global.u64 [%%base+4096], %%d0; join: bar.sync 0; @!%%p0 exit;"
                    "%s st.global.u64 [%%base+4096], %%d0;",
                    loads_from("AA"), loads_from("A")));
    EXPECT_EQ(counted(rig, "l1.hits_same_warp"), 1);
    EXPECT_EQ(counted(rig, "l1.hits_same_block"), 1);
    EXPECT_EQ(counted(rig, "l1.hits_other_block"), 3);
}

// The cache has one line. In each block, warp 0 loads A and B, and then warp 1 loads C.
Test(locality, evictions_are_counted_by_who_caused_them)
{
    for (unsigned on_fill = 0; on_fill < 2; on_fill++) {
        Rig *rig = rig_for(ONE_CORE " core.blocks=1 l1.size=128 l1.ways=1 l1.write_allocate=false "
                                    "l1.allocate=%s",
                           on_fill ? "fill" : "miss");
        run_kernel(rig, 3, 64,
                   TEXT("mov.u32 %%r0, %%tid.x; setp.ge.u32 %%p0, %%r0, 32; @%%p0 bra join;"
                        "%s st.global.u64 [%%base+4096], %%d0; join: bar.sync 0; @!%%p0 exit;"
                        "%s st.global.u64 [%%base+4096], %%d0;",
                        loads_from("AB"), loads_from("C")));
        EXPECT_EQ(counted(rig, "l1.evictions_same_warp"), 3);
        EXPECT_EQ(counted(rig, "l1.evictions_same_block"), 3);
        EXPECT_EQ(counted(rig, "l1.evictions_other_block"), 2);
    }
}

static bool oldest_ranks_last(void *self, unsigned warp, const SimtlabInstruction *next)
{
    (void)self, (void)next;

    return warp == 0;
}

SIMTLAB_MECHANISM(humble, .seam = "warp.throttle", .name = "humble", .summary = "",
                  .core.ranks_last = oldest_ranks_last);

// Each warp alone can keep the unit busy with its independent adds, so the favourite ends first.
Test(throttles, a_warp_that_ranks_last_gives_way_whatever_the_scheduler)
{
    for (unsigned ranked = 0; ranked < 2; ranked++) {
        Rig *rig = rig_for(ONE_CORE " memory.model=fixed warp.scheduler=oldest warp.throttle=%s",
                           ranked ? "humble" : "none");
        run_kernel(rig, 1, 64,
                   TEXT("mov.u32 %%r0, 0; mov.u32 %%r1, 1; mov.u32 %%r2, 2; mov.u32 %%r3, 3; %s"
                        "mov.u32 %%r4, %%clock; st.global.u32 [%%own], %%r4;"
                        "st.global.v4.u32 [%%base+4096], {%%r0, %%r1, %%r2, %%r3};",
                        repeated("add.u32 %r0, %r0, %t; add.u32 %r1, %r1, %t;"
                                 "add.u32 %r2, %r2, %t; add.u32 %r3, %r3, %t;",
                                 32)));
        cr_expect(rig->words[ranked ? 32 : 0] + 200 < rig->words[ranked ? 0 : 32]);
    }
}

Test(throttles, even_a_wait_that_looks_like_work_ends)
{
    Rig *rig = rig_for(ONE_CORE " issue.patience=512 launch.latency=0 warp.throttle=static "
                                "static.warps=1 memory.model=fixed memory.latency=30");
    run_kernel(rig, 1, 64,
               ONLY_WARP_0 "again: ld.global.u32 %r0, [%base]; setp.eq.u32 %p1, %r0, 0;"
                           "@%p1 bra again; join: st.global.u32 [%base], 1;");
    EXPECT_EQ(counted(rig, "warp.throttle_overruled"), 1);
    cr_expect(counted(rig, "cycles") / 512 >= 128 && counted(rig, "cycles") / 512 <= 131);
}

// Each warp takes over 200 x 100 cycles, which is between 8 and 128 times the patience.
Test(throttles, a_working_loop_with_an_atomic_in_it_is_no_spin)
{
    Rig *rig = rig_for(ONE_CORE " issue.patience=1024 warp.throttle=static static.warps=1 "
                                "memory.model=fixed memory.latency=100");
    run_kernel(rig, 1, 64,
               "again: ld.global.u32 %r0, [%base]; atom.global.add.u32 %r1, [%own+4096], 1;"
               "add.u32 %r1, %r1, %r0; setp.lt.u32 %p1, %r1, 200; @%p1 bra again;");
    EXPECT_EQ(counted(rig, "warp.throttle_overruled"), 0);
}
