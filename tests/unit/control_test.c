// Warp-wide instructions, named barriers, jump tables, growing frames and the forms of calls.
#include "rig.h"

static const char *const SETTINGS[] = {"divergence.model=stack", "divergence.model=barriers",
                                       "sim.functional=true"};

// The body leaves a value in %r0. `want` is an expression of the thread's index, t.
#define EXPECT_EACH(declarations, threads, body, want)                    \
    for (unsigned setting = 0; setting < COUNT_OF(SETTINGS); setting++) { \
        Rig *rig = rig_for("plain core.count=1 %s", SETTINGS[setting]);   \
        rig->prelude = declarations;                                      \
        run_kernel(rig, 1, threads, body "; st.global.u32 [%own], %r0;"); \
        for (unsigned t = 0; t < (threads); t++)                          \
            EXPECT_EQ(rig->words[t], (uint32_t)(want));                   \
    }

#define OWN_HALF "setp.lt.u32 %p1, %t, 16; selp.b32 %r9, 0xffff, 0xffff0000, %p1;"

Test(collectives, match)
{
    EXPECT_EACH("", 32, "and.b32 %r0, %t, 3; match.any.sync.b32 %r0, %r0, -1",
                0x11111111U << t % 4);
    EXPECT_EACH("", 32,
                OWN_HALF "selp.b32 %r1, 7, %t, %p1; mov.b64 %d0, {1, %r1};"
                         "match.all.sync.b64 %r0|%p0, %d0, %r9; @%p0 add.u32 %r0, %r0, 1",
                t < 16 ? 0x10000 : 0);
}

Test(collectives, redux_and_elect)
{
    EXPECT_EACH("", 32, OWN_HALF "redux.sync.add.u32 %r0, %t, %r9", t < 16 ? 120 : 376);
    EXPECT_EACH("", 20, "sub.s32 %r0, %t, 5; redux.sync.min.s32 %r0, %r0, -1", -5);
    EXPECT_EACH("", 20, "sub.s32 %r0, %t, 5; redux.sync.max.u32 %r0, %r0, -1", -1);
    EXPECT_EACH("", 7, "redux.sync.or.b32 %r0, %t, 0x7f", 7);
    EXPECT_EACH("", 32, OWN_HALF "elect.sync %r0|%p0, %r9; @%p0 add.u32 %r0, %r0, 100",
                (t & 16) + (t % 16 ? 0 : 100));
}

Test(collectives, lanes_meet_from_different_paths)
{
    Rig *rig = rig_for("plain core.count=1 divergence.model=barriers");
    run_kernel(rig, 1, 32,
               OWN_HALF "@%p1 bra low; redux.sync.add.u32 %r0, 2, -1; bra done;"
                        "low: redux.sync.add.u32 %r0, 1, -1; done: st.global.u32 [%own], %r0;");
    EXPECT_EQ(rig->words[0], 48);
    EXPECT_EQ(rig->words[31], 48);
}

Test(collectives, the_forms_without_a_mask_take_the_lanes_that_are_there)
{
    EXPECT_EACH("", 32, "shfl.bfly.b32 %r0, %t, 1, 31", t ^ 1);
    EXPECT_EACH("", 32,
                OWN_HALF "mov.u32 %r0, 0; @%p1 bra out; vote.ballot.b32 %r0, !%p1;"
                         "vote.all.pred %p0, !%p1; @%p0 add.u32 %r0, %r0, 1; out:",
                t < 16 ? 0 : 0xffff0001);
}

// Warp 0 produces for warp 1 on barriers 1 and 2, while warps 2 and 3 count on barrier 15.
Test(barriers, named_ones_join_only_the_warps_that_they_count)
{
    EXPECT_EACH(
        ".shared .u32 box;", 128,
        "shr.u32 %r1, %t, 5; mov.u32 %r0, 0; mov.u32 %r2, 1; setp.ge.u32 %p0, %r1, 2;"
        "@%p0 bra others; setp.eq.u32 %p0, %r1, 1; @%p0 bra consume;"
        "produce: st.shared.u32 [box], %r2; barrier.cta.arrive.aligned 1, 64; bar.sync 2, 64;"
        "add.u32 %r2, %r2, 1; setp.le.u32 %p0, %r2, 4; @%p0 bra produce; bra done;"
        "consume: barrier.sync %r1, 64; ld.shared.u32 %r3, [box]; mad.lo.u32 %r0, %r0, 10, %r3;"
        "bar.cta.arrive 2, 64; setp.lt.u32 %p0, %r3, 4; @%p0 bra consume; bra done;"
        "others: setp.lt.u32 %p0, %t, 70; barrier.cta.red.popc.aligned.u32 %r0, 15, 64, !%p0;"
        "bar.red.or.pred %p1, 15, 64, %p0; @%p1 add.u32 %r0, %r0, 100; done: barrier.sync 0",
        t < 32   ? 0
        : t < 64 ? 1234
                 : 158);
}

Test(tables, lanes_split_many_ways_and_reconverge)
{
    EXPECT_EACH(
        "", 32,
        "and.b32 %r1, %t, 3; mov.u32 %r2, 5; setp.lt.u32 %p0, %t, 28;"
        "list: .branchtargets way<3>, join; @%p0 brx.idx %r1, list; mov.u32 %r2, 6; bra join;"
        "way0: add.u32 %r2, %r2, 10; way1: add.u32 %r2, %r2, 20; bra join;"
        "way2: mov.u32 %r2, %t; join: activemask.b32 %r0; sub.u32 %r0, %r2, %r0",
        1 + (t >= 28 ? 6 : (unsigned[]){35, 25, t, 5}[t % 4]));
    EXPECT_EACH("", 32,
                "mov.u32 %r0, 0; list: .branchtargets top, out; top: add.u32 %r0, %r0, 3;"
                "set.gt.u32.u32 %r1, %r0, %t; and.b32 %r1, %r1, 1; brx.idx %r1, list; out:",
                t / 3 * 3 + 3);
}

Test(tables, a_bad_index_faults_and_an_endless_loop_is_a_deadlock)
{
    Rig *rig = rig_for("plain core.count=1");
    cr_assert(!try_kernel(rig, 1, 3, "list: .branchtargets a, a; brx.idx %t, list; a:"));
    expect_error(rig, ERROR_BAD_CALL, "entry 2 of a table of 2");
    rig = rig_for("plain core.count=1");
    cr_assert(!try_kernel(rig, 1, 1, "list: .branchtargets a, b; a: brx.idx %t, list; b:"));
    expect_error(rig, ERROR_DEADLOCK, "spin");
    rig = rig_for("plain core.count=1");
    cr_assert(!try_kernel(rig, 1, 1, "brkpt;"));
    expect_error(rig, ERROR_TRAP, "breakpoint");
}

// sum(n) keeps n at the end of 4n bytes of its own, across the call that gives sum(n - 1).
#define SUM                                                                                \
    ".func (.reg .u32 r) sum(.reg .u32 n) { .reg .u32 a, b; .reg .pred p; mov.u32 r, 0;"   \
    "setp.eq.u32 p, n, 0; @p ret; shl.b32 b, n, 2; alloca.u32 a, b; add.u32 a, a, b;"      \
    "st.local.u32 [a+-4], n; sub.u32 b, n, 1; call (r), sum, (b); ld.local.u32 b, [a+-4];" \
    "add.u32 r, r, b; }"

Test(stack, allocations_outlast_calls_and_end_with_their_frame)
{
    EXPECT_EACH(SUM, 12,
                "alloca.u64 %d0, 4, 256; st.local.u32 [%d0], 1000; call (%r1), sum, (%t);"
                "ld.local.u32 %r2, [%d0]; cvt.u32.u64 %r3, %d0; and.b32 %r3, %r3, 255;"
                "add.u32 %r0, %r1, %r2; add.u32 %r0, %r0, %r3",
                1000 + t * (t + 1) / 2);
    EXPECT_EACH("", 2,
                "mov.u32 %r0, 0; top: stacksave.u64 %d0; alloca.u64 %d1, 1000;"
                "st.local.u32 [%d1+996], %r0; stackrestore.u64 %d0; add.u32 %r0, %r0, 1;"
                "setp.lt.u32 %p0, %r0, 50; @%p0 bra top",
                50);
    Rig *rig = rig_for("plain core.count=1");
    cr_assert(!try_kernel(rig, 1, 1, "alloca.u32 %r0, 100000; st.local.u32 [%r0+99996], 1;"));
    expect_error(rig, ERROR_ADDRESS, "raise core.stack_size");
}

#define TWICE                                                                        \
    ".func (.param .b32 r) twice(.param .b32 a) { .reg .u32 x; ld.param.u32 x, [a];" \
    "add.u32 x, x, x; st.param.u32 [r], x; st.param.u32 [a], 0; }"                   \
    ".visible .func (.param .b32 r) double(.param .b32 a); .alias double, twice;"

Test(calls, variables_can_serve_several_and_functions_can_have_two_names)
{
    EXPECT_EACH(TWICE, 32,
                ".param .b32 a, b, r; st.param.b32 [a], %t; st.param.b32 [b], 100;"
                "call (r), twice, (a); call (r), double, (r); ld.param.u32 %r1, [r];"
                "call (r), twice, (b); ld.param.u32 %r2, [r]; call (%r3), double, (a);"
                "setp.lt.u32 %p0, %t, 4; mov.u32 %r4, 0; @%p0 call (%r4), twice, (500);"
                "add.u32 %r0, %r1, %r2; add.u32 %r0, %r0, %r3; add.u32 %r0, %r0, %r4",
                6 * t + 200 + (t < 4 ? 1000 : 0));
}
