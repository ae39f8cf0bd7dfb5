// Each of the optimiser's passes, on a few lines whose outcome is worked out on paper.
#include <string.h>

#include "rig.h"

#define OPTIMISED "plain compile.optimise=true core.count=1 "
#define STORE(reg) "st.global.u32 [%own], " reg ";"

static Rig *ran(const char *settings, const char *body)
{
    Rig *rig = rig_for(OPTIMISED "%s", settings);
    for (unsigned i = 0; i < 1024; i++)
        rig->words[1024 + i] = i;
    run_kernel(rig, 1, 32, body);
    return rig;
}

static unsigned how_many(const Rig *rig, Opcode op)
{
    unsigned count = 0;
    EACH (instruction, rig->program->code)
        count += instruction->op == op;
    return count;
}

static uint32_t pc_of(const Rig *rig, Opcode op, unsigned skipped)
{
    EACH (instruction, rig->program->code)
        if (instruction->op == op && skipped-- == 0)
            return instruction->timing.pc;
    cr_assert_fail("there is no %s", OPCODES[op].name);
    return 0;
}

Test(optimiser, a_constant_at_a_known_address_is_an_operand)
{
    Rig *rig = rig_for(OPTIMISED);
    rig->prelude = ".const .align 4 .u32 table[2] = {5, 7};";
    run_kernel(rig, 1, 32, "ld.const.u32 %r0, [table+4]; mul.lo.u32 %r1, %r0, %t;" STORE("%r1"));
    EXPECT_EQ(how_many(rig, OP_LD), 0);
    EXPECT_EQ(rig->words[3], 21);
}

Test(optimiser, pairs_of_operations_become_one)
{
    Rig *rig = ran("", "ld.global.u32 %r0, [%own+4096]; shl.b32 %r1, %r0, 3; add.u32 %r2, %r1, %t;"
                       "add.u32 %r3, %r2, %r0; add.u32 %r4, %r3, %t;"
                       "and.b32 %r5, %r4, %r2; xor.b32 %r6, %r5, %r0;" STORE("%r6"));
    EXPECT_EQ(how_many(rig, OP_SHL) + how_many(rig, OP_ADD) + how_many(rig, OP_AND), 0);
    EXPECT_EQ(how_many(rig, OP_ADD3), 1);
    EXPECT_EQ(how_many(rig, OP_LOP3), 1);
    EXPECT_EQ(rig->words[5], (55 & 45) ^ 5);
}

Test(optimiser, a_64_bit_sum_is_two_instructions_with_a_carry)
{
    Rig *rig = ran("", "mul.wide.u32 %d0, %t, 8; add.u64 %d1, %d0, %base; cvt.u64.u32 %d2, %t;"
                       "add.u64 %d3, %d2, 0xfffffffe; st.global.u64 [%d1], %d3;");
    EXPECT_EQ(how_many(rig, OP_ADD_CC), 1);
    EXPECT_EQ(how_many(rig, OP_ADDC), 1);
    EXPECT_EQ(rig->wide[1], 0xffffffff);
    EXPECT_EQ(rig->wide[2], 0x100000000);
}

#define SHORT_BRANCH                                                              \
    "setp.lt.u32 %p0, %t, LIMIT; @%p0 bra other; add.u32 %r0, %t, 100; bra join;" \
    "other: mul.lo.u32 %r1, %t, %t; add.u32 %r0, %r1, 1; xor.b32 %r0, %r0, 64; join:" STORE("%r0")

static const char *short_branch(unsigned limit)
{
    const char *text = SHORT_BRANCH;
    const char *at = strstr(text, "LIMIT");
    return TEXT("%.*s%u%s", (int)(at - text), text, limit, at + strlen("LIMIT"));
}

Test(optimiser, short_branches_become_guards)
{
    Rig *rig = ran("", short_branch(4));
    EXPECT_EQ(how_many(rig, OP_BRA), 0);
    EXPECT_EQ(rig->words[3], 10 ^ 64);
    EXPECT_EQ(rig->words[4], 104);
    EXPECT_EQ(how_many(ran("compile.predicate=1", short_branch(4)), OP_BRA), 2);
}

// The rig has 6 before the body and 1 after. The body has 3 for all, and sides of 2 and 3.
Test(optimiser, a_side_that_no_lane_takes_counts_no_ptx_instructions)
{
    EXPECT_EQ(counted(ran("", short_branch(0)), "ptx_warp_instructions"), 10 + 2);
    EXPECT_EQ(counted(ran("", short_branch(32)), "ptx_warp_instructions"), 10 + 3);
    EXPECT_EQ(counted(ran("", short_branch(4)), "ptx_warp_instructions"), 10 + 5);
}

// Sums the numbers from 0 to a bound.
static const char *counted_loop(const char *pragma, const char *bound)
{
    return TEXT("mov.u32 %%r0, 0; mov.u32 %%r1, 0; mov.u64 %%d0, %%base;"
                "again: %s ld.global.u32 %%r2, [%%d0+4096]; add.u32 %%r0, %%r0, %%r2;"
                "add.u64 %%d0, %%d0, 4; add.u32 %%r1, %%r1, 1; setp.le.u32 %%p0, %%r1, %s;"
                "@%%p0 bra again; st.global.u32 [%%own], %%r0;",
                pragma, bound);
}

Test(optimiser, a_counted_loop_is_unrolled_and_its_loads_hoisted)
{
    for (unsigned last = 0; last < 10; last++) {
        Rig *rig = ran("", counted_loop("", TEXT("%u", last)));
        EXPECT_EQ(how_many(rig, OP_LD), 4 + 1);
        EXPECT_EQ(rig->words[0], last * (last + 1) / 2);
        EXPECT_EQ(pc_of(rig, OP_LD, 3) - pc_of(rig, OP_LD, 0) < 8, true);
        EXPECT_EQ(counted(rig, "ptx_warp_instructions"), 6 + 3 + 6 * (last + 1) + 2);
    }
    EXPECT_EQ(how_many(ran("", counted_loop(".pragma \"nounroll\";", "9")), OP_LD), 1);
    EXPECT_EQ(how_many(ran("", counted_loop("", "%t")), OP_LD), 1);
    EXPECT_EQ(how_many(ran("compile.unroll=4", counted_loop("", "9")), OP_LD), 1);
}

Test(optimiser, a_load_passes_a_store_only_if_they_cannot_meet)
{
    const char *body = "ld.global.u32 %%r0, [%%own+4096]; st.global.u32 [%%own], %%r0;"
                       "ld.global.u32 %%r1, [%s]; st.global.u32 [%%own+128], %%r1;";
    Rig *apart = ran("", TEXT(body, "%own+4100"));
    cr_expect(pc_of(apart, OP_LD, 1) < pc_of(apart, OP_ST, 0));
    Rig *unknown = ran("", TEXT(body, "%base+20"));
    cr_expect(pc_of(unknown, OP_LD, 1) > pc_of(unknown, OP_ST, 0));
    EXPECT_EQ(unknown->words[32], 5);
}

Test(optimiser, hoisting_stays_within_the_registers_that_cost_no_warps)
{
    const char *body = "mov.u32 %r0, 0;";
    for (unsigned i = 1; i < 60; i++)
        body = TEXT("%s ld.global.u32 %%r%u, [%%own+%u]; mad.lo.u32 %%r0, %%r0, 3, %%r%u;", body, i,
                    4096 + 4 * i, i);
    Rig *rig = ran("", TEXT("%s st.global.u32 [%%own], %%r0;", body));
    cr_expect(rig->program->registers > 20 && rig->program->registers <= 32, "%u registers",
              rig->program->registers);
}

// Two sums of the same 60 words. As written, all are loaded for the first and kept for the second.
Test(optimiser, uses_of_a_load_come_together_rather_than_spill_it)
{
    const char *first = "mov.u32 %r0, 0; mov.u32 %r61, 0;";
    const char *second = "";
    for (unsigned i = 1; i <= 60; i++) {
        first = TEXT("%s ld.global.u32 %%r%u, [%%base+%u]; max.u32 %%r0, %%r0, %%r%u;", first, i,
                     4096 + 4 * i, i);
        second = TEXT("%s sub.u32 %%r61, %%r61, %%r%u;", second, i);
    }
    const char *body = TEXT("%s%s st.global.v2.u32 [%%base], {%%r0, %%r61};", first, second);
    Rig *rig = ran("core.thread_registers=24", body);
    EXPECT_EQ(rig->program->spilled_bytes, 0);
    EXPECT_EQ(rig->words[0], 60);
    EXPECT_EQ(-rig->words[1], 60 * 61 / 2);
    cr_expect(ran("core.thread_registers=24 compile.optimise=false", body)->program->spilled_bytes);
}

static unsigned shared_loads(unsigned stride)
{
    Rig *rig =
        ran("", TEXT(".shared .align 16 .b8 tile[1024]; mov.u32 %%r0, tile;"
                     "mad.lo.u32 %%r1, %%t, %u, %%r0; st.shared.u32 [%%r1], 1;"
                     "st.shared.u32 [%%r1+4], 2; st.shared.u32 [%%r1+8], 3;"
                     "st.shared.u32 [%%r1+12], %%t; bar.sync 0; ld.shared.u32 %%r2, [%%r1+8];"
                     "ld.shared.u32 %%r3, [%%r1]; ld.shared.u32 %%r4, [%%r1+12];"
                     "ld.shared.u32 %%r5, [%%r1+4]; mad.lo.u32 %%r6, %%r2, %%r4, %%r3;"
                     "mul.lo.u32 %%r7, %%r6, %%r5; st.global.u32 [%%own], %%r7;",
                     stride));
    EXPECT_EQ(rig->words[7], (3 * 7 + 1) * 2);
    EXPECT_EQ(how_many(rig, OP_ST) - 1, how_many(rig, OP_LD));
    return how_many(rig, OP_LD);
}

Test(optimiser, shared_accesses_are_as_wide_as_their_alignment_allows)
{
    EXPECT_EQ(shared_loads(16), 1);
    EXPECT_EQ(shared_loads(24), 2);
    EXPECT_EQ(shared_loads(20), 4);
}

Test(optimiser, division_is_a_sequence_with_a_slow_path_for_zero)
{
    const char *body = "add.u32 %%r0, %%t, %u; cvt.rn.f32.u32 %%r1, %%r0;"
                       "div.rn.f32 %%r2, %%r1, 4.0; st.global.u32 [%%own], %%r2;";
    Rig *usual = ran("", TEXT(body, 1));
    Rig *zero = ran("", TEXT(body, 0));
    EXPECT_EQ(usual->words[1], 0x3f000000);
    EXPECT_EQ(zero->words[0], 0);
    EXPECT_EQ(how_many(usual, OP_STEP), 6);
    EXPECT_EQ(counted(zero, "warp_instructions") - counted(usual, "warp_instructions"), 1);
}

Test(optimiser, only_a_branch_that_may_diverge_has_convergence_barriers)
{
    const char *settings = "compile.converge=true compile.predicate=0";
    EXPECT_EQ(how_many(ran(settings, short_branch(4)), OP_CONVERGE), 2);
    const char *uniform = "mov.u32 %r0, 1; setp.eq.u32 %p0, %i0, 0; @%p0 bra join;"
                          "mov.u32 %r0, 2; join:" STORE("%r0");
    EXPECT_EQ(how_many(ran(settings, uniform), OP_CONVERGE), 0);
}

// The block's index, its product, and the mask. The thread's index keeps the rest off it.
Test(optimiser, the_uniform_unit_takes_what_comes_from_the_blocks_index_alone)
{
    Rig *rig = ran("uniform.units=4", "mul.lo.u32 %r0, %i0, 7; or.b32 %r1, %r0, 16;"
                                      "add.u32 %r2, %r1, %t;" STORE("%r2"));
    EXPECT_EQ(counted(rig, "uniform.instructions"), 3);
    EXPECT_EQ(rig->words[2], 18);
}

// Optimising turns the loads into operands, and so brings the two closer. (1 + 2^-12)^2 is
// 1 + 2^-11 + 2^-24, and rounding the product first would lose the last term.
Test(optimiser, contraction_does_not_depend_on_what_is_optimised_away)
{
    for (unsigned optimises = 0; optimises < 2; optimises++) {
        Rig *rig = rig_for("plain compile.optimise=%s", optimises ? "true" : "false");
        rig->prelude = ".const .u32 unused;";
        run_kernel(rig, 1, 1,
                   TEXT("mul.f32 %%r1, 0f3f800800, 0f3f800800; %s"
                        "add.f32 %%r0, %%r1, 0fbf801000; st.global.u32 [%%own], %%r0;",
                        repeated("ld.const.u32 %r2, [unused];", 300)));
        EXPECT_EQ(rig->words[0], 0x33800000);
    }
}
