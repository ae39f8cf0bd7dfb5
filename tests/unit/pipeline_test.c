// The core's timing, against numbers worked out on paper.
#include "rig.h"

#define ONE_CORE "core.count=1 memory.model=fixed"

// The share of issue slots used between two cycles, in the middle of a run.
static double slots_used(unsigned warps)
{
    enum { FROM = 4000, UNTIL = 14400, CYCLES_A_WARP = 4 };
    Rig *rig = rig_for("g80 " ONE_CORE " memory.latency=200 launch.latency=0 warp.scheduler=gto");
    rig->wide[0] = rig->address;
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 32 * warps,
               TEXT("mov.u64 %%d0, %%base; %s"
                    "st.global.v4.u32 [%%base+16], {%%r1, %%r2, %%r3, %%r3};",
                    repeated("ld.global.u64 %d0, [%d0]; add.u32 %r1, %r1, 1;"
                             "add.u32 %r2, %r2, 1; add.u32 %r3, %r3, 1;",
                             100)));
    unsigned used = 0;
    EACH (issued, *issues)
        used += issued->cycle >= FROM && issued->cycle < UNTIL;
    return (double)used * CYCLES_A_WARP / (UNTIL - FROM);
}

// Each warp has 4 instructions of 4 cycles to offer in every 200: 13 give 208, and 12 give 192.
Test(pipeline, thirteen_warps_hide_a_200_cycle_load)
{
    cr_expect_float_eq(slots_used(13), 1.0, 0.001, "%f", slots_used(13));
    cr_expect_float_eq(slots_used(12), 0.96, 0.002, "%f", slots_used(12));
    cr_expect_float_eq(slots_used(6), 0.48, 0.002, "%f", slots_used(6));
}

// The cycles that each further copy of some instructions adds.
static double cycles_each(const char *settings, unsigned threads, const char *instructions)
{
    enum { COPIES = 64 };
    uint64_t cycles[2];
    for (unsigned i = 0; i < 2; i++) {
        Rig *rig = rig_for("%s warp.scheduler=lrr " ONE_CORE, settings);
        run_kernel(rig, 1, threads,
                   TEXT("ld.global.v4.u32 {%%r0, %%r1, %%r2, %%r3}, [%%base];"
                        "%s st.global.v4.u32 [%%base], {%%r0, %%r1, %%r2, %%r3};"
                        "st.global.u64 [%%base], %%d0;",
                        repeated(instructions, COPIES * (i + 1))));
        cycles[i] = counted(rig, "cycles");
    }
    return (double)(cycles[1] - cycles[0]) / COPIES;
}

#define EXPECT_CYCLES(settings, threads, instructions, want)                   \
    do {                                                                       \
        double got = cycles_each(settings, threads, instructions);             \
        cr_expect_float_eq(got, want, 0.02 * (want), "%s: %f", settings, got); \
    } while (0)

#define FADD "add.f32 %r0, %r0, 1.0;"
#define FOUR_FADDS FADD "add.f32 %r1, %r1, 1.0; add.f32 %r2, %r2, 1.0; add.f32 %r3, %r3, 1.0;"

Test(pipeline, a_dependent_instruction_waits_for_its_units_latency)
{
    EXPECT_CYCLES("plain", 32, FADD, 4);
    EXPECT_CYCLES("plain float.latency=9", 32, FADD, 9);
    EXPECT_CYCLES("plain", 32, "add.f64 %d0, %d0, 1.0;", 8);
    EXPECT_CYCLES("plain", 32, "sqrt.approx.f32 %r0, %r0;", 21);
    EXPECT_CYCLES("plain int.latency=7", 32, "xor.b32 %r0, %r0, 5;", 7);
}

// 16 warps and 4 instructions are 64 to share among the units.
Test(pipeline, a_warp_takes_as_long_as_its_unit_is_narrow)
{
    EXPECT_CYCLES("g80", 512, FOUR_FADDS, 64 * 4);
    EXPECT_CYCLES("gtx480", 512, FOUR_FADDS, 64 * 2 / 2.0);
    EXPECT_CYCLES("plain", 512, FOUR_FADDS, 64 * 2 / 4.0);
    EXPECT_CYCLES("plain float.lanes=4", 512, FOUR_FADDS, 64 * 8 / 4.0);
    EXPECT_CYCLES("gtx480", 512, "add.f64 %d0, %d0, 1.0;", 16 * 8);
}

Test(pipeline, integer_and_float_overlap_only_on_separate_units)
{
    const char *mixed = FADD "xor.b32 %r1, %r1, 3;";
    EXPECT_CYCLES("plain", 1024, mixed, 8 * 2);
    EXPECT_CYCLES("plain int.units=0", 1024, mixed, 8 * 4);
}

// Four independent loads of 200 cycles go in one batch, or in batches of as many as there are
// entries.
Test(pipeline, scoreboard_entries_limit_writes_in_flight)
{
    const char *loads = "ld.global.u32 %r0, [%base]; ld.global.u32 %r1, [%base];"
                        "ld.global.u32 %r2, [%base]; ld.global.u32 %r3, [%base];";
    EXPECT_CYCLES("plain issue.dependencies=scoreboard", 32, loads, 200);
    EXPECT_CYCLES("plain issue.dependencies=entries issue.entries=4", 32, loads, 200);
    EXPECT_CYCLES("plain issue.dependencies=entries issue.entries=2", 32, loads, 400);
    EXPECT_CYCLES("plain issue.dependencies=entries issue.entries=1", 32, loads, 800);
}

#define SLOW_BANKS                                                                               \
    "plain core.schedulers=1 float.lanes=32 warp.scheduler=lrr regfile.banks=8 regfile.ports=1 " \
    "regfile.access_cycles=2 regfile.collectors=8"

// Eight warps in step read the same register, one a cycle, from banks that need two.
Test(regfile, swizzling_removes_conflicts_between_warps)
{
    Rig *naive = rig_for(SLOW_BANKS " regfile.layout=naive " ONE_CORE);
    Rig *swizzled = rig_for(SLOW_BANKS " regfile.layout=swizzled " ONE_CORE);
    const char *body = TEXT("%s st.global.u32 [%%base], %%r0;", repeated(FADD, 100));
    run_kernel(naive, 1, 256, body);
    run_kernel(swizzled, 1, 256, body);
    cr_expect_geq(counted(naive, "regfile.warp_conflicts"), 8 * 100 - 8);
    EXPECT_EQ(counted(swizzled, "regfile.warp_conflicts"), 0);
    EXPECT_CYCLES(SLOW_BANKS " regfile.layout=naive", 256, FADD, 16);
    EXPECT_CYCLES(SLOW_BANKS " regfile.layout=swizzled", 256, FADD, 8);
}

Test(regfile, swizzling_leaves_conflicts_within_an_instruction)
{
    const char *three_reads = "fma.rn.f32 %r0, %r0, %r1, %r2;";
    EXPECT_CYCLES("plain regfile.banks=4 regfile.ports=1", 32, three_reads, 4);
    EXPECT_CYCLES("plain regfile.banks=1 regfile.ports=1", 32, three_reads, 4 + 2);
}

// A read holds the staging registers for two cycles; collector units overlap the reads.
Test(regfile, staging_registers_take_one_instruction_at_a_time)
{
    EXPECT_CYCLES(SLOW_BANKS " regfile.collectors=0", 256, FADD, 16);
    EXPECT_CYCLES(SLOW_BANKS " regfile.collectors=2", 256, FADD, 8);
}

static unsigned pick(const char *name, const SimtlabSlots *ready, unsigned count)
{
    SimtlabGroups groups = {.age = {30, 10, 20, 40}};
    const SimtlabMechanism *mechanism = find_mechanism("warp.scheduler", name);
    void *self =
        mechanism_create(mechanism, &(SimtlabSite){.arena = lasting_arena(), .groups = &groups});
    unsigned digits = 0;
    for (unsigned i = 0; i < count; i++)
        digits = digits * 10 + mechanism->scheduler.pick(self, ready[i]) + 1;
    return digits;
}

// Warps are written from 1. In order of age they are 2, 3, 1, 4.
Test(schedulers, each_picks_in_its_own_order)
{
    const SimtlabSlots ready[] = {0xf, 0xd, 0xf, 0xf, 0x9, 0xf};
    EXPECT_EQ(pick("lrr", ready, COUNT_OF(ready)), 134141);
    EXPECT_EQ(pick("oldest", ready, COUNT_OF(ready)), 232212);
    EXPECT_EQ(pick("gto", ready, COUNT_OF(ready)), 233311);
}

Test(slots, each_is_charged_to_the_instruction_that_waits)
{
    Rig *rig =
        rig_for("plain " ONE_CORE " core.schedulers=1 memory.latency=500 launch.latency=700");
    run_kernel(rig, 1, 32,
               "ld.global.u32 %r0, [%base]; add.u32 %r0, %r0, 1; st.global.u32 [%base], %r0;");
    EXPECT_EQ(counted(rig, "stall.launch"), 700);
    EXPECT_EQ(counted(rig, "stall.memory"), 499);
    EXPECT_EQ(rig->result.profile[1].stalls[STALL_MEMORY], 499);
    EXPECT_EQ(counted(rig, "issue.used"), 4);
    EXPECT_EQ(counted(rig, "issue.slots"), counted(rig, "cycles"));
    EXPECT_EQ(slots_accounted(rig->result.counts), counted(rig, "cycles"));
}

Test(fetch, a_loop_that_outgrows_the_cache_misses_on_every_trip)
{
    // 32 lines of code, 10 times.
    const char *loop = TEXT("again: %s add.u32 %%r1, %%r1, 1; setp.lt.u32 %%p0, %%r1, 10;"
                            "@%%p0 bra again; st.global.u32 [%%base], %%r0;",
                            repeated(FADD, 32 * 8 - 6));
    Rig *fits = rig_for("plain core.count=1 icache.prefetch=0 icache.size=4KiB");
    Rig *thrashes = rig_for("plain core.count=1 icache.prefetch=0 icache.size=2KiB");
    run_kernel(fits, 1, 32, loop);
    run_kernel(thrashes, 1, 32, loop);
    EXPECT_EQ(counted(fits, "icache.misses"), 32);
    EXPECT_EQ(counted(thrashes, "icache.misses"), 320);
}

static const SimtlabInstruction *never_blocks(void *self, SimtlabPart part,
                                              const SimtlabInstruction *next)
{
    (void)self;
    (void)part;
    (void)next;
    return NULL;
}

static void forgets(void *self, SimtlabPart part, const SimtlabInstruction *instruction)
{
    never_blocks(self, part, instruction);
}

SIMTLAB_MECHANISM(careless, .seam = "issue.dependencies", .name = "careless", .summary = "",
                  .dependencies = {
                      .blocker = never_blocks, .reserve = forgets, .release = forgets});

Test(pipeline, a_wrong_dependency_policy_is_caught)
{
    Rig *rig = rig_for("plain issue.dependencies=careless");
    cr_assert(!try_kernel(rig, 1, 32, "ld.global.u32 %r0, [%base]; st.global.u32 [%base+4], %r0;"));
    expect_error(rig, ERROR_MODEL, "not ready");
}
