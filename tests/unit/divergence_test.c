// The divergence models, the seam that they fill, and instructions that lanes execute together.
#include "rig.h"

// A: if (t < 3) { B: if (t < 1) C else D; E } else F; G. The PCs are on the right.
static const char NESTED[] = "mov.u32 %r0, %laneid;"               // 0
                             "setp.lt.u32 %p0, %r0, 3;"            // 1
                             "@%p0 bra B;"                         // 2
                             "add.u32 %r1, %r0, 600;"              // 3  F
                             "bra G;"                              // 4
                             "B: setp.lt.u32 %p1, %r0, 1;"         // 5
                             "@%p1 bra C;"                         // 6
                             "add.u32 %r1, %r0, 400;"              // 7  D
                             "bra E;"                              // 8
                             "C: add.u32 %r1, %r0, 300;"           // 9
                             "E: add.u32 %r1, %r1, 5000;"          // 10
                             "G: mad.wide.u32 %d0, %r0, 4, %base;" // 11
                             "st.global.u32 [%d0], %r1;";

// The stack model, with its contents written down after each branch.
static SimtlabMechanism spy;
static const SimtlabMechanism *stack;
static char stacks[8][128];
static unsigned stack_count;

static void advance_and_look(void *self, const SimtlabStep *step)
{
    stack->divergence.advance(self, step);
    char *line = stacks[stack_count++];
    SimtlabPath path;
    for (unsigned i = 0; stack->divergence.describe(self, step->warp, i, &path); i++)
        line += sprintf(line, "(%d %u %x)", (int)path.reconverge, path.pc, (unsigned)path.lanes);
}

Test(stack, holds_the_textbook_entries_through_a_nested_branch)
{
    stack = find_mechanism("divergence.model", "stack");
    spy = *stack;
    spy.name = "spy";
    spy.divergence.advance = advance_and_look;
    simtlab_declare_mechanism(&spy);
    Rig *rig = rig_for("gtx480 divergence.model=spy");
    run_kernel(rig, 1, 4, NESTED);

    // (reconvergence PC, next PC, lanes), from the bottom up.
    const char *const expected[] = {
        "(-1 11 f)(11 3 8)(11 5 7)",
        "(-1 11 f)(11 3 8)(11 10 7)(10 7 6)(10 9 1)",
        "(-1 11 f)(11 3 8)(11 10 7)(10 7 6)",
        "(-1 11 f)(11 3 8)(11 10 7)",
        "(-1 11 f)(11 3 8)",
        "(-1 11 f)",
        "",
    };
    EXPECT_EQ(stack_count, COUNT_OF(expected));
    for (unsigned i = 0; i < COUNT_OF(expected); i++)
        cr_expect_str_eq(stacks[i], expected[i], "step %u: %s", i, stacks[i]);
}

#define MODEL(name) "core.schedulers=1 core.threads=1024 divergence.model=" name
static const char *const MODELS[] = {
    "sim.functional=true", MODEL("stack"),     MODEL("barriers"), MODEL("dual-path"),
    MODEL("multi-path"),   MODEL("frontiers"), MODEL("tbc"),      MODEL("large-warp"),
    MODEL("dws"),          MODEL("dwf"),
};

enum { WITH_POST_DOMINATORS = 8 };

Test(models, reconverge_at_post_dominators)
{
    for (unsigned m = 0; m < WITH_POST_DOMINATORS; m++) {
        Rig *rig = rig_for("plain %s", MODELS[m]);
        run_kernel(rig, 1, 4, NESTED);
        cr_expect_arr_eq(rig->words, ((uint32_t[]){5300, 5401, 5402, 603}), 16);
        EXPECT_EQ(counted(rig, "warp_instructions"), 14); // each once
        EXPECT_EQ(counted(rig, "thread_instructions"), 3 * 4 + 2 + 2 * 3 + 2 * 2 + 1 + 3 + 3 * 4);
    }
}

// Two models for straight-line code. They differ only in how they deal out two warps' halves.
enum { LOW = 0xffff };
#define HIGH 0xffff0000U

static void *keep_groups(const SimtlabSite *site)
{
    return site->groups;
}

static void start_mixed(void *self, unsigned warp, SimtlabLanes lanes)
{
    SimtlabGroups *groups = self;
    if (warp != 1 || lanes != UINT32_MAX)
        return;
    groups->offer(groups, 0, 0, (SimtlabPart[]){{0, LOW}, {1, HIGH}}, 2);
    groups->offer(groups, 1, 0, (SimtlabPart[]){{1, LOW}, {0, HIGH}}, 2);
}

static void start_halved(void *self, unsigned warp, SimtlabLanes lanes)
{
    SimtlabGroups *groups = self;
    groups->offer(groups, 2 * warp, 0, &(SimtlabPart){warp, lanes & LOW}, 1);
    groups->offer(groups, 2 * warp + 1, 0, &(SimtlabPart){warp, lanes & HIGH}, 1);
}

static void expect_exit(void *self, const SimtlabStep *step)
{
    (void)self;
    cr_expect(step->exited && step->target_count == 0);
}

SIMTLAB_MECHANISM(mixed, .seam = "divergence.model", .name = "mixed", .summary = "",
                  .create = keep_groups,
                  .divergence = {.start = start_mixed, .advance = expect_exit});
SIMTLAB_MECHANISM(halved, .seam = "divergence.model", .name = "halved", .summary = "",
                  .create = keep_groups,
                  .divergence = {.start = start_halved, .advance = expect_exit});

static Rig *triple_words(const char *model, unsigned threads, const Issues **issues)
{
    Rig *rig = rig_for("plain core.count=1 core.schedulers=1 memory.model=fixed "
                       "memory.latency=1000 launch.latency=0 divergence.model=%s",
                       model);
    *issues = record_issues(rig);
    for (unsigned i = 0; i < threads; i++)
        rig->words[i] = i;
    run_kernel(rig, 1, threads,
               "ld.global.u32 %r0, [%own]; mul.lo.u32 %r0, %r0, 3; st.global.u32 [%own], %r0;");
    for (unsigned i = 0; i < threads; i++)
        EXPECT_EQ(rig->words[i], 3ULL * i);
    return rig;
}

Test(groups, one_can_be_drawn_from_two_warps)
{
    const Issues *issues;
    Rig *rig = triple_words("mixed", 64, &issues);
    EXPECT_EQ(issues->count, 2ULL * rig->program->code.count);
    EXPECT_EQ(counted(rig, "thread_instructions"), 64ULL * rig->program->code.count);
    EACH (issued, *issues)
        cr_expect(issued->part_count == 2 && issued->parts[0].warp != issued->parts[1].warp);
}

Test(groups, two_from_one_warp_issue_apart_and_wait_only_for_their_own_lanes)
{
    const Issues *issues;
    Rig *rig = triple_words("halved", 32, &issues);
    unsigned low = 0;
    EACH (issued, *issues)
        low += issued->parts[0].lanes == LOW;
    EXPECT_EQ(low, rig->program->code.count);
    EXPECT_EQ(issues->count, 2ULL * low);
    EXPECT_EQ(counted(rig, "cycles") / 1000, 2); // both loads overlap, then both stores
}

#define ODD_LANES "and.b32 %r9, %t, 1; setp.eq.u32 %p0, %r9, 1;"

Test(collectives, lanes_meet_at_different_shuffles)
{
    for (unsigned m = 0; m < WITH_POST_DOMINATORS; m++) {
        Rig *rig = rig_for("plain %s", MODELS[m]);
        run_kernel(rig, 1, 32,
                   ODD_LANES
                   "@%p0 bra odd; add.u32 %r1, %t, 100;"
                   "shfl.sync.bfly.b32 %r0, %r1, 1, 31, -1; bra done;"
                   "odd: add.u32 %r2, %t, 200; shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1;"
                   "done: activemask.b32 %r3; and.b32 %r0, %r0, %r3; st.global.u32 [%own], %r0;");
        for (unsigned lane = 0; lane < 32; lane++)
            EXPECT_EQ(rig->words[lane], (lane ^ 1) + (lane % 2 ? 100 : 200));
    }
}

Test(collectives, an_absent_lane_offers_zero)
{
    for (unsigned m = 0; m < COUNT_OF(MODELS); m++) {
        Rig *rig = rig_for("plain %s", MODELS[m]);
        run_kernel(rig, 1, 32,
                   "add.u32 %r0, %t, 1; setp.ge.u32 %p0, %t, 8; @%p0 exit; shfl.sync.down.b32 %r0, "
                   "%r0, 4, 31, 0xff; st.global.u32 [%own], %r0;");
        cr_expect_arr_eq(rig->words, ((uint32_t[]){5, 6, 7, 8, 0, 0, 0, 0}), 32);
    }
}

Test(collectives, votes_count_the_lanes_that_they_name)
{
    Rig *rig = rig_for("plain");
    run_kernel(rig, 1, 24,
               "setp.lt.u32 %p0, %t, 16; selp.b32 %r0, 0xffff, 0xffff0000, %p0;"
               "setp.lt.u32 %p1, %t, 18; vote.sync.ballot.b32 %r1, %p1, %r0;"
               "vote.sync.all.pred %p2, %p1, %r0; vote.sync.any.pred %p3, !%p1, %r0;"
               "vote.sync.uni.pred %p4, %p1, %r0; selp.b32 %r2, 1, 0, %p2; selp.b32 %r3, 1, 0, %p3;"
               "selp.b32 %r4, 1, 0, %p4; mad.wide.u32 %d0, %t, 16, %base;"
               "st.global.v4.u32 [%d0], {%r1, %r2, %r3, %r4};");
    cr_expect_arr_eq(&rig->words[0], ((uint32_t[]){0xffff, 1, 0, 1}), 16);
    cr_expect_arr_eq(&rig->words[4L * 23], ((uint32_t[]){0x30000, 0, 1, 0}), 16);
}

Test(barriers, order_shared_memory_and_ignore_threads_that_left)
{
    for (unsigned m = 0; m < COUNT_OF(MODELS); m++) {
        Rig *rig = rig_for("plain %s", MODELS[m]);
        rig->dynamic_shared = 1024;
        run_kernel(rig, 1, 256,
                   "setp.ge.u32 %p0, %t, 100; @%p0 bra out; ld.global.u32 %r1, [%own];"
                   "add.u32 %r1, %r1, %t; shl.b32 %r0, %t, 2; st.shared.u32 [%r0], %r1;"
                   "setp.lt.u32 %p1, %t, 40; bar.red.popc.u32 %r2, 0, %p1; sub.u32 %r0, 396, %r0;"
                   "ld.shared.u32 %r1, [%r0]; mad.lo.u32 %r1, %r2, 1000, %r1;"
                   "st.global.u32 [%own], %r1; out:");
        for (unsigned t = 0; t < 100; t++)
            EXPECT_EQ(rig->words[t], 40000 + 99 - t);
    }
}

Test(barriers, a_producer_can_arrive_and_go_on)
{
    for (unsigned m = 0; m < COUNT_OF(MODELS); m++) {
        Rig *rig = rig_for("plain %s", MODELS[m]);
        rig->prelude = ".shared .u32 box;";
        rig->words[100] = 77;
        run_kernel(
            rig, 1, 96,
            "setp.ge.u32 %p0, %t, 64; @%p0 exit; setp.lt.u32 %p0, %t, 32; @%p0 bra take;"
            "ld.global.u32 %r0, [%base+400]; st.shared.u32 [box], %r0; bar.arrive 3, 64; exit;"
            "take: bar.sync 3, 64; ld.shared.u32 %r0, [box]; st.global.u32 [%own], %r0;");
        EXPECT_EQ(rig->words[31], 77);
    }
}

Test(collectives, lanes_meet_at_shuffles_with_opposite_guards)
{
    for (unsigned m = 0; m < COUNT_OF(MODELS); m++) {
        Rig *rig = rig_for("plain %s", MODELS[m]);
        run_kernel(rig, 1, 32,
                   ODD_LANES
                   "add.u32 %r1, %t, 100; @%p0 shfl.sync.bfly.b32 %r0, %r1, 1, 31, -1;"
                   "@!%p0 shfl.sync.bfly.b32 %r0, %t, 1, 31, -1; st.global.u32 [%own], %r0;");
        for (unsigned lane = 0; lane < 32; lane++)
            EXPECT_EQ(rig->words[lane], (lane ^ 1) + (lane % 2 ? 0 : 100));
    }
}

// The return is never taken, but it leaves the branch round it with no post-dominator.
Test(barriers, an_early_return_does_not_split_the_warp_that_reaches_one)
{
    const char *const shapes[] = {
        "%s", "again: %s add.u32 %%r5, %%r5, 1; setp.lt.u32 %%p2, %%r5, 3; @%%p2 bra again;"};
    for (unsigned trips = 1; trips <= 3; trips += 2) {
        Rig *rig = rig_for("gtx480");
        const char *body =
            TEXT(shapes[trips / 2],
                 "@!%p0 bra join; setp.gt.u32 %p1, %t, 99; @%p1 bra fail; add.u32 %r1, %t, 1;"
                 "join: bar.red.popc.u32 %r0, 0, 1; add.u32 %r2, %r2, %r0;");
        run_kernel(
            rig, 1, 64,
            TEXT("%s mov.u32 %%r2, 0; mov.u32 %%r5, 0; %s st.global.v2.u32 [%%base], {%%r2, %%r2};"
                 "st.global.u32 [%%own+8], %%r1; exit; fail: st.global.u32 [%%base], 0;",
                 ODD_LANES, body));
        EXPECT_EQ(rig->words[0], 64ULL * trips);
    }
}

// Each needs the other to have run, so a model that ties warps together must untie them.
Test(barriers, warps_on_different_paths_hand_over_in_turn)
{
    for (unsigned m = 0; m < COUNT_OF(MODELS); m++) {
        Rig *rig = rig_for("plain %s", MODELS[m]);
        rig->prelude = ".shared .u32 box;";
        run_kernel(rig, 1, 64,
                   "mov.u32 %r0, 0; mov.u32 %r1, 0; setp.lt.u32 %p0, %t, 32; @%p0 bra take;"
                   "give: add.u32 %r0, %r0, 1; st.shared.u32 [box], %r0; bar.arrive 1, 64;"
                   "bar.sync 2, 64; setp.lt.u32 %p1, %r0, 4; @%p1 bra give; bra done;"
                   "take: bar.sync 1, 64; ld.shared.u32 %r0, [box]; bar.arrive 2, 64;"
                   "mad.lo.u32 %r1, %r1, 10, %r0; setp.lt.u32 %p1, %r0, 4; @%p1 bra take;"
                   "done: st.global.u32 [%own], %r1;");
        cr_expect(rig->words[0] == 1234, "%s: %u", MODELS[m], rig->words[0]);
    }
}

// The lanes come to it by two paths, one of which is slow. Every element of A and B is one.
Test(collectives, a_matrix_product_waits_for_its_whole_warp)
{
    for (unsigned m = 0; m < COUNT_OF(MODELS); m++) {
        Rig *rig = rig_for("plain %s", MODELS[m]);
        rig->words[1024] = 0x3c003c00;
        run_kernel(rig, 1, 64,
                   "shr.u32 %r9, %t, 5; xor.b32 %r9, %r9, %t; and.b32 %r9, %r9, 1;"
                   "setp.eq.u32 %p0, %r9, 1; mov.u32 %r0, 0x3c003c00; @%p0 bra join;"
                   "ld.global.u32 %r1, [%base+4096]; and.b32 %r0, %r0, %r1;"
                   "join: mov.u32 %r2, 0; mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16"
                   "{%r3, %r4}, {%r0, %r0}, {%r0}, {%r2, %r2}; st.global.u32 [%own], %r3;");
        for (unsigned t = 0; t < 64; t++)
            cr_assert(rig->words[t] == 0x48004800, "%s: %x", MODELS[m], rig->words[t]); // eights
    }
}
