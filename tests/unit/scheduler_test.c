// The published warp schedulers, each on a case worked out on paper.
#include "rig.h"
#include "simtlab/mechanism.h"

#define ONE_SCHEDULER "plain core.count=1 core.schedulers=1 memory.model=fixed"
#define FOUR_ADDS \
    "add.u32 %r0, %r0, %t; add.u32 %r1, %r1, %t; add.u32 %r2, %r2, %t; add.u32 %r3, %r3, %t;"

// An add holds the unit for two cycles, so a phase takes a warp at least this long.
enum { ADDS = 128, PHASE = 2 * ADDS };

// Each warp adds, loads, adds and stores. Its record is the clock at the load and at the store,
// and then its core and its place there.
typedef struct {
    uint32_t loaded, stored, core, place;
} Record;

static const Record *run_phases(Rig *rig, unsigned blocks, unsigned warps, const char *start)
{
    const char *adds = repeated(FOUR_ADDS, ADDS / 4);
    run_kernel(rig, blocks, 32 * warps,
               TEXT("%s mov.u32 %%r0, 0; mov.u32 %%r1, 1; mov.u32 %%r2, 2; mov.u32 %%r3, 3; %s"
                    "mov.u32 %%r4, %%clock; ld.global.u32 %%r5, [%%base+8192];"
                    "add.u32 %%r0, %%r0, %%r5; %s mov.u32 %%r5, %%clock;"
                    "st.global.v4.u32 [%%base+4096], {%%r0, %%r1, %%r2, %%r3};"
                    "mov.u32 %%r6, %%smid; mov.u32 %%r7, %%warpid; shr.u32 %%r8, %%t, 5;"
                    "mad.wide.u32 %%d0, %%r8, 16, %%base;"
                    "st.global.v4.u32 [%%d0], {%%r4, %%r5, %%r6, %%r7};",
                    start, adds, adds));
    return (const Record *)rig->words;
}

// The places, as bits, of a core's warps that load before any that is half a phase of four later.
static unsigned first_to_load(const Record *records, unsigned count, unsigned core)
{
    uint32_t earliest = UINT32_MAX;
    unsigned places = 0;
    for (unsigned i = 0; i < count; i++)
        if (records[i].core == core && records[i].loaded < earliest)
            earliest = records[i].loaded;
    for (unsigned i = 0; i < count; i++)
        if (records[i].core == core && records[i].loaded < earliest + 2 * PHASE)
            places |= 1U << records[i].place;
    return places;
}

static const Record *eight_warps(const char *settings)
{
    return run_phases(rig_for(ONE_SCHEDULER
                              " core.threads=256 launch.threads=256 memory.latency=50 "
                              "fetch_group.warps=4 %s",
                              settings),
                      1, 8, "");
}

Test(schedulers, fetch_groups_reach_their_loads_one_after_another)
{
    EXPECT_EQ(first_to_load(eight_warps("warp.scheduler=lrr"), 8, 0), 0xff);
    const Record *records = eight_warps("warp.scheduler=fetch-group");
    EXPECT_EQ(first_to_load(records, 8, 0), 0x0f);
    // The first group's data come after 50 cycles, but the second keeps the priority.
    cr_expect(records[7].loaded + PHASE < records[0].stored);
}

// Two groups of four, in runs of 4 / 2 warps.
Test(schedulers, prefetch_aware_groups_part_neighbours)
{
    EXPECT_EQ(first_to_load(eight_warps("warp.scheduler=prefetch-aware"), 8, 0), 0x33);
}

// Five blocks of two warps make two groups of at least four warps: blocks 0 and 1, and the rest.
Test(schedulers, owl_favours_one_group_of_blocks)
{
    static const struct {
        const char *order;
        unsigned first_on_core_1;
        bool takes_priority_back;
    } CASES[] = {{"rotate", 0x00f, false}, {"locality", 0x00f, true}, {"blp", 0x3f0, true}};
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        Rig *rig = rig_for(ONE_SCHEDULER " core.count=2 memory.latency=50 warp.scheduler=cta-aware "
                                         "cta_aware.warps=4 cta_aware.order=%s",
                           CASES[i].order);
        const Record *records = run_phases(rig, 10, 2, "");
        EXPECT_EQ(first_to_load(records, 20, 0), 0x00f);
        EXPECT_EQ(first_to_load(records, 20, 1), CASES[i].first_on_core_1);
        // Blocks 0 and 8 are the first and the last of core 0.
        EXPECT_EQ(records[0].stored < records[16].loaded, CASES[i].takes_priority_back);
    }
}

Test(schedulers, only_active_warps_issue_and_one_that_waits_gives_up_its_place)
{
    Rig *rig = rig_for(ONE_SCHEDULER " memory.latency=5000 warp.scheduler=active-pool "
                                     "active_pool.warps=1");
    const Record *records = run_phases(rig, 1, 4, "");
    for (unsigned warp = 1; warp < 4; warp++) {
        uint32_t gap = records[warp].loaded - records[warp - 1].loaded;
        cr_expect(gap >= PHASE && gap < 2 * PHASE, "%u", gap);
    }
    EXPECT_EQ(counted(rig, "issue.choices"), counted(rig, "issue.used"));
    cr_expect(counted(rig, "stall.throttle") > 0);
}

// Warp 0 starts with eight slow stores, so warp 1 always has fewer in flight.
Test(schedulers, icount_passes_over_a_warp_with_much_in_flight)
{
    const char *stores = "setp.lt.u32 %p0, %t, 32; @!%p0 bra go;";
    for (unsigned i = 0; i < 8; i++)
        stores = TEXT("%s st.global.u32 [%%base+%u], %%t;", stores, 16384 + 4 * i);
    const Record *records =
        run_phases(rig_for(ONE_SCHEDULER " memory.latency=5000 warp.scheduler=icount"), 1, 2,
                   TEXT("%s go:", stores));
    cr_expect(records[1].loaded + PHASE * 3 / 4 < records[0].loaded);
}

Test(schedulers, fair_lets_a_warp_catch_up)
{
    SimtlabGroups groups = {.age = {1, 2, 3}, .warp = {0, 1, 2}};
    const SimtlabMechanism *fair = find_mechanism("warp.scheduler", "fair");
    void *self = fair->create(&(SimtlabSite){.arena = lasting_arena(), .groups = &groups});
    static const struct {
        SimtlabSlots ready;
        unsigned picked;
    } STEPS[] = {{1, 0}, {1, 0}, {3, 1}, {3, 1}, {7, 2}, {7, 2}, {7, 0}, {7, 1}, {7, 2}};
    for (unsigned i = 0; i < COUNT_OF(STEPS); i++)
        EXPECT_EQ(fair->scheduler.pick(self, STEPS[i].ready), STEPS[i].picked);
    groups.age[2] = 4; // a new warp has issued nothing
    for (unsigned i = 0; i < 4; i++)
        EXPECT_EQ(fair->scheduler.pick(self, 7), i < 3 ? 2 : 0);
}

// Each warp has runs of four independent adds, and the next run needs the last add of this one.
Test(schedulers, greedy_lrr_keeps_a_run_whole_and_then_takes_turns)
{
    Rig *rig = rig_for(ONE_SCHEDULER " int.lanes=32 regfile.banks=16 warp.scheduler=greedy-lrr");
    const Issues *issues = record_issues(rig);
    const char *run = "add.u32 %r0, %r0, %r3; add.u32 %r1, %r1, 1; add.u32 %r2, %r2, 1;"
                      "add.u32 %r3, %r3, 1;";
    run_kernel(rig, 1, 96,
               TEXT("%s st.global.v4.u32 [%%base], {%%r0, %%r1, %%r2, %%r3};", repeated(run, 8)));
    for (unsigned i = 0; i < 3 * 4 * 8; i++)
        EXPECT_EQ(issues->items[i].parts[0].warp, i / 4 % 3);
}
