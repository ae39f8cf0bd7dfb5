// Control bits, their validator, the reuse cache and dual issue.
#include "compile/control/control.h"
#include "rig.h"

#define BITS \
    "plain core.count=1 memory.model=fixed memory.latency=200 issue.dependencies=control-bits "

// The rig's own instructions take the first four PCs.
enum { FIRST = 4 };

#define CHAIN                                                                                \
    "ld.global.u32 %r0, [%own]; xor.b32 %r1, %t, 1; or.b32 %r2, %t, 2; and.b32 %r3, %r1, 7;" \
    "add.u32 %r4, %r0, %r3; sub.u32 %r5, %r4, %r2; st.global.u32 [%own], %r5;"

static SimtlabControl *bits_at(const Rig *rig, uint32_t pc)
{
    return &rig->program->code.items[pc].timing.control;
}

static Rig *ran(const char *settings, const char *body)
{
    Rig *rig = rig_for(BITS "%s", settings);
    run_kernel(rig, 1, 32, body);
    return rig;
}

// The `and` needs the `xor` 4 cycles after it, of which the `or` has taken one.
Test(control_bits, stall_counts_cover_fixed_latencies_and_barriers_the_rest)
{
    Rig *rig = rig_for(BITS "int.lanes=32");
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 32, CHAIN);
    EXPECT_EQ(bits_at(rig, FIRST + 1)->stall, 1);
    EXPECT_EQ(bits_at(rig, FIRST + 2)->stall, 3);
    cr_expect(bits_at(rig, FIRST)->write_barrier);
    EXPECT_EQ(bits_at(rig, FIRST + 3)->wait, 0);
    EXPECT_EQ(bits_at(rig, FIRST + 4)->wait, bits_at(rig, FIRST)->write_barrier);
    EXPECT_EQ(issues->items[FIRST + 3].cycle - issues->items[FIRST + 1].cycle, 4);
    EXPECT_EQ(issues->items[FIRST + 4].cycle - issues->items[FIRST].cycle, 200);
}

Test(control_bits, overwriting_what_a_store_reads_waits_for_its_read_barrier)
{
    Rig *rig = rig_for(BITS "lsu.read_latency=13");
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 32,
               "st.global.u32 [%own], %t; add.u32 %t, %t, 1; st.global.u32 [%own+128], %t;");
    EXPECT_EQ(issues->items[FIRST + 1].cycle - issues->items[FIRST].cycle, 13);
}

Test(control_bits, a_guard_is_needed_sooner_than_an_operand)
{
    const char *body = "setp.eq.u32 %p0, %t, 0; @%p0 st.global.u32 [%base], 1;";
    EXPECT_EQ(bits_at(ran("", body), FIRST - 1)->stall, 4);
    EXPECT_EQ(bits_at(ran("issue.guard_delay=8", body), FIRST - 1)->stall, 12);
}

static void expect_hazard(const Rig *rig, const char *words)
{
    Target target = target_of(rig->config);
    Error error;
    cr_assert(!covers_every_hazard(rig->program, &target, &error));
    expect_text(error.message, words);
}

// The same program again, whose bits have been changed since.
static bool runs_again(Rig *rig)
{
    Launch launch = {.program = (Program *)rig->program,
                     .grid = {1, 1, 1},
                     .block = {32, 1, 1},
                     .parameters = (const uint8_t *)&rig->address};
    simtlab_work_submit(simtlab_launch_work(rig->device, &launch, FROM_STREAM, &rig->error));
    return finish_all(rig);
}

Test(control_bits, a_short_stall_is_caught_by_the_validator_and_at_run_time)
{
    Rig *rig = ran("int.lanes=32", CHAIN);
    cr_assert(runs_again(rig));
    bits_at(rig, FIRST + 2)->stall--;
    expect_hazard(rig, "instruction 7 may issue before 5 has written");
    cr_expect(!runs_again(rig));
    expect_error(rig, ERROR_MODEL, "not ready");
}

Test(control_bits, so_is_a_missing_wait)
{
    Rig *rig = ran("", CHAIN);
    bits_at(rig, FIRST + 4)->wait = 0;
    expect_hazard(rig, "instruction 8 may issue before 4 has written");
    cr_expect(!runs_again(rig));
}

Test(control_bits, the_validator_follows_a_hazard_round_a_loop)
{
    Rig *rig = ran("", "again: add.u32 %t, %t, 16; setp.lt.u32 %p0, %t, 64;"
                       "st.global.u32 [%own], %t; @%p0 bra again;");
    cr_assert(bits_at(rig, FIRST)->wait);
    bits_at(rig, FIRST)->wait = 0;
    expect_hazard(rig, "instruction 4 may issue before 6 has read");
}

#define SAME_FIRST_SOURCE                                         \
    "xor.b32 %r1, %t, 1; xor.b32 %r2, %t, 2; xor.b32 %r3, %t, 3;" \
    "st.global.v2.u32 [%base], {%r1, %r2}; st.global.u32 [%own+128], %r3;"

// The rig's address is made from %t too, which makes four reads of it in a row.
Test(reuse, flagged_operands_spare_the_register_file)
{
    Rig *plain = ran("", SAME_FIRST_SOURCE);
    Rig *reusing = ran("regfile.model=reuse", SAME_FIRST_SOURCE);
    EXPECT_EQ(counted(reusing, "reuse.hits"), 3);
    EXPECT_EQ(counted(plain, "regfile.reads") - counted(reusing, "regfile.reads"), 3);
}

Test(reuse, another_warps_read_takes_the_entry)
{
    Rig *rig = rig_for(BITS "regfile.model=reuse core.schedulers=1 warp.scheduler=lrr");
    run_kernel(rig, 1, 256, SAME_FIRST_SOURCE);
    EXPECT_EQ(counted(rig, "reuse.hits"), 0);
}

Test(reuse, a_flag_on_an_operand_that_changes_is_caught)
{
    Rig *rig = ran("", "xor.b32 %t, %t, 1; xor.b32 %t, %t, 2; st.global.u32 [%own], %t;");
    bits_at(rig, FIRST)->reuse = 1;
    expect_hazard(rig, "instruction 4 keeps an operand that may change");
}

// Four warps on one scheduler, each with twelve independent additions again and again.
static double issued_each_cycle(const char *settings)
{
    enum { ROUNDS = 100, EACH_ROUND = 12 };
    const char *round = "";
    const char *stores = "";
    for (unsigned i = 0; i < EACH_ROUND; i++) {
        round = TEXT("%s add.f32 %%r%u, %%r%u, 1.0;", round, i, i);
        stores = TEXT("%s st.global.u32 [%%own], %%r%u;", stores, i);
    }
    uint64_t cycles[2];
    for (unsigned i = 0; i < 2; i++) {
        Rig *rig = rig_for(BITS "core.schedulers=1 regfile.banks=16 %s", settings);
        run_kernel(rig, 1, 128, TEXT("%s%s", repeated(round, ROUNDS * (i + 1)), stores));
        cycles[i] = counted(rig, "cycles");
    }
    return 4.0 * ROUNDS * EACH_ROUND / (double)(cycles[1] - cycles[0]);
}

Test(dual_issue, fills_units_that_one_instruction_a_cycle_cannot)
{
    cr_expect_float_eq(issued_each_cycle("float.lanes=64"), 1, 0.02);
    cr_expect_float_eq(issued_each_cycle("float.lanes=64 issue.width=2"), 2, 0.04);
    double kepler = issued_each_cycle("float.lanes=48 issue.width=2");
    cr_expect(kepler > 1.25 && kepler <= 1.5, "%f", kepler);
    cr_expect_float_eq(issued_each_cycle("float.lanes=32 issue.width=2"), 1, 0.02);
}
