// The published divergence models, each on a kernel small enough to follow on paper. Opcodes that
// appear once, such as popc, mark the places to look at.
#include "rig.h"

#define ONE_SCHEDULER "plain core.count=1 core.schedulers=1 core.threads=1024 launch.latency=0 "
#define SLOW_MEMORY ONE_SCHEDULER "memory.model=fixed memory.latency=1000 "

typedef struct {
    Rig *rig;
    const Issues *issues;
} Run;

static Run run(const char *settings, unsigned blocks, unsigned threads, const char *body)
{
    Rig *rig = rig_for("%s", settings);
    rig->dynamic_shared = 1024;
    Run done = {rig, record_issues(rig)};
    run_kernel(rig, blocks, threads, body);
    return done;
}

static Run under(const char *model, unsigned threads, const char *body)
{
    return run(TEXT(SLOW_MEMORY "divergence.model=%s", model), 1, threads, body);
}

static Issues issues_of(Run done, Opcode op)
{
    Issues found = {0};
    EACH (issued, *done.issues)
        if (done.rig->program->code.items[issued->pc].op == op)
            PUSH(lasting_arena(), found, *issued);
    return found;
}

static uint64_t latencies(Run done)
{
    return counted(done.rig, "cycles") / 1000;
}

// Warp 0's odd lanes and warp 1's even lanes go one way, so together they fill a group.
#define OPPOSITE "shr.u32 %r0, %t, 5; xor.b32 %r0, %r0, %t;"
#define ALIKE "mov.u32 %r0, %t;"
#define IF_ODD(then)                                                                    \
    "and.b32 %r0, %r0, 1; setp.eq.u32 %p0, %r0, 0; mov.u32 %r1, 0; @%p0 bra join;" then \
    "join: brev.b32 %r1, %r1; st.global.u32 [%own], %r1;"
#define POPC "popc.b32 %r1, %t;"

static const char *const COMPACTING[] = {"dwf", "tbc", "large-warp"};

Test(compaction, fills_a_group_from_two_warps_but_keeps_home_lanes)
{
    EXPECT_EQ(issues_of(under("stack", 64, OPPOSITE IF_ODD(POPC)), OP_POPC).count, 2);
    for (unsigned m = 0; m < COUNT_OF(COMPACTING); m++) {
        Run done = under(COMPACTING[m], 64, OPPOSITE IF_ODD(POPC));
        Issues packed = issues_of(done, OP_POPC);
        cr_assert(packed.count == 1 && packed.items[0].part_count == 2, "%s", COMPACTING[m]);
        EXPECT_EQ(packed.items[0].parts[0].lanes, 0xaaaaaaaa);
        EXPECT_EQ(packed.items[0].parts[1].lanes, 0x55555555);
        EXPECT_EQ(done.rig->words[7], 0xc0000000);  // three bits, reversed
        EXPECT_EQ(done.rig->words[34], 0x40000000); // two
        EXPECT_EQ(issues_of(under(COMPACTING[m], 64, ALIKE IF_ODD(POPC)), OP_POPC).count, 2);
    }
}

static uint64_t count_under(const char *model, const char *body, const char *counter)
{
    return counted(run(TEXT(ONE_SCHEDULER "divergence.model=%s", model), 1, 64, body).rig, counter);
}

Test(compaction, coalesces_by_the_new_group)
{
    const char *one_line = OPPOSITE IF_ODD("ld.global.u32 %r1, [%base+4096];");
    EXPECT_EQ(count_under("stack", one_line, "global.load_transactions"), 2);
    EXPECT_EQ(count_under("tbc", one_line, "global.load_transactions"), 1);
    EXPECT_EQ(count_under("large-warp", one_line, "global.load_transactions"), 2); // by rows
    EXPECT_EQ(count_under("large-warp large_warp.pack_accesses=true", one_line, "global.loads"), 1);
    const char *own_lines = OPPOSITE IF_ODD("ld.global.u32 %r1, [%own+4096];");
    EXPECT_EQ(count_under("tbc", own_lines, "global.loads"), 1);
    EXPECT_EQ(count_under("tbc", own_lines, "global.load_transactions"), 2);
}

// Lanes 2n and 2n + 1 use one bank. In a warp only one of them is active.
Test(compaction, makes_bank_conflicts_that_no_warp_had)
{
    const char *body =
        OPPOSITE IF_ODD("and.b32 %r2, %t, 62; shl.b32 %r2, %r2, 2; ld.shared.u32 %r1, [%r2];");
    EXPECT_EQ(count_under("stack", body, "shared.bank_conflicts"), 0);
    EXPECT_EQ(count_under("tbc", body, "shared.bank_conflicts"), 1);
    EXPECT_EQ(count_under("dwf", body, "shared.bank_conflicts"), 1);
}

Test(compaction, performs_every_warps_atomics)
{
    const char *body = OPPOSITE IF_ODD("atom.global.add.u32 %r1, [%base+4096], %t;");
    Run done = run(ONE_SCHEDULER "divergence.model=tbc", 1, 64, body);
    EXPECT_EQ(counted(done.rig, "global.atomic_transactions"), 1);
    EXPECT_EQ(done.rig->words[1024], 16 * 16 + 16 * 47); // 1, 3 ... 31 and 32, 34 ... 62
}

// Warp 0 alone loads, before the branch or for use after it.
#define FIRST_WARP_LOADS \
    "setp.lt.u32 %p1, %t, 32; mov.u32 %r3, 0; @%p1 ld.global.u32 %r3, [%own+4096];"

Test(compaction, makes_a_group_wait_for_its_slowest_warp)
{
    const char *body = FIRST_WARP_LOADS OPPOSITE IF_ODD("popc.b32 %r1, %r3;");
    const char *settings = ONE_SCHEDULER "dram.latency=3000 divergence.model=";
    EXPECT_EQ(issues_of(run(TEXT("%sstack", settings), 1, 64, body), OP_POPC).count, 2);
    Run done = run(TEXT("%stbc", settings), 1, 64, body);
    uint64_t loaded = issues_of(done, OP_LD).items[0].cycle;
    cr_expect(issues_of(done, OP_POPC).items[0].cycle > loaded + 3000);
}

Test(tbc, holds_warps_at_a_branch_and_restores_them_after_it)
{
    const char *body = FIRST_WARP_LOADS "add.u32 %r0, %r3, %t;" IF_ODD(POPC);
    const char *settings = ONE_SCHEDULER "dram.latency=3000 divergence.model=";
    Issues apart = issues_of(run(TEXT("%sstack", settings), 1, 64, body), OP_POPC);
    cr_expect(apart.items[1].cycle - apart.items[0].cycle > 2900);
    Run done = run(TEXT("%stbc", settings), 1, 64, body);
    Issues together = issues_of(done, OP_POPC);
    cr_expect(together.items[1].cycle - together.items[0].cycle < 10);
    cr_expect(counted(done.rig, "tbc.wait_cycles") > 2900);

    Issues after = issues_of(under("tbc", 64, OPPOSITE IF_ODD(POPC)), OP_BREV);
    EXPECT_EQ(after.count, 2);
    EACH (issued, after)
        cr_expect(issued->part_count == 1 && issued->parts[0].lanes == UINT32_MAX);
}

// Eight warps are enough to take every slot of a unit that is busy for 8 cycles with each.
static uint64_t lead_of_first_block(const char *priority)
{
    Run done = run(TEXT(SLOW_MEMORY "warp.scheduler=lrr divergence.model=tbc "
                                    "tbc.priority=%s",
                        priority),
                   2, 256,
                   TEXT("mov.u32 %%r1, %%t; %s st.global.u32 [%%own], %%r1;",
                        repeated("brev.b32 %r1, %r1;", 20)));
    Issues stores = issues_of(done, OP_ST);
    uint64_t ends[2] = {0};
    EACH (store, stores)
        ends[store->parts[0].warp / 8] = store->cycle;
    return larger(ends[0], ends[1]) - smaller(ends[0], ends[1]);
}

Test(tbc, gives_priority_to_one_block)
{
    const uint64_t block = 8ULL * 20 * 8;
    EXPECT_EQ(lead_of_first_block("age"), block);
    cr_expect(lead_of_first_block("sticky") > block * 3 / 4); // it loses the lead as it starts
    cr_expect(lead_of_first_block("round-robin") < block / 8);
}

Test(large_warp, keeps_its_rows_in_step_and_is_as_large_as_it_is_told)
{
    Run done = under("large-warp", 128, "popc.b32 %r1, %t; st.global.u32 [%own], %r1;");
    for (unsigned i = 0; i < done.issues->count; i++)
        EXPECT_EQ(done.issues->items[i].pc, i / 4);
    const char *body = OPPOSITE IF_ODD(POPC);
    EXPECT_EQ(issues_of(under("large-warp large_warp.threads=32", 64, body), OP_POPC).count, 2);
}

// The older large warp's loads return while the younger is part of the way through an instruction.
Test(large_warp, finishes_an_instruction_before_another_starts)
{
    Run done = under("large-warp warp.scheduler=oldest shared.latency=100", 512,
                     TEXT("mov.u32 %%r1, 0; %s st.global.u32 [%%own], %%r1;",
                          repeated("ld.shared.u32 %r1, [%r1]; brev.b32 %r1, %r1;"
                                   "brev.b32 %r1, %r1; brev.b32 %r1, %r1;",
                                   4)));
    Issues rows = issues_of(done, OP_BREV);
    EXPECT_EQ(rows.count, 16ULL * 3 * 4);
    for (unsigned i = 0; i < rows.count; i++)
        EXPECT_EQ(rows.items[i].parts[0].warp / 8, rows.items[i - i % 8].parts[0].warp / 8);
}

// Warp 0 passes the popc and waits at the clz for shared memory, while warp 1 takes the long way.
Test(dwf, fills_a_group_in_the_middle_of_a_block)
{
    Run done = under(
        "dwf shared.latency=1000", 64,
        TEXT("%s and.b32 %%r0, %%r0, 1; setp.eq.u32 %%p0, %%r0, 0; @%%p0 exit; mov.u32 %%r3, %%t;"
             "setp.lt.u32 %%p1, %%t, 32; @%%p1 bra load; %s bra join;"
             "load: ld.shared.u32 %%r3, [%%r0+3]; join: popc.b32 %%r1, %%t; clz.b32 %%r3, %%r3;"
             "add.u32 %%r1, %%r1, %%r3; st.global.u32 [%%own], %%r1;",
             OPPOSITE, repeated("brev.b32 %r3, %r3;", 10)));
    EXPECT_EQ(issues_of(done, OP_POPC).count, 2);
    EXPECT_EQ(issues_of(done, OP_CLZ).count, 1);
}

// Eight lanes go to the earlier label, and 24 to the later. Neither falls through.
static const char UNEVEN[] =
    "setp.ge.u32 %p0, %t, 8; selp.u32 %r0, 2, 1, %p0; ways: .branchtargets never, few, many;"
    "brx.idx %r0, ways; never: st.global.u32 [%own], %r0; exit;"
    "few: popc.b32 %r1, %t; bra join; many: clz.b32 %r1, %t; join: st.global.u32 [%own], %r1;";

static bool few_go_first(const char *order)
{
    Run done = under(TEXT("dwf dwf.order=%s", order), 32, UNEVEN);
    return issues_of(done, OP_POPC).items[0].cycle < issues_of(done, OP_CLZ).items[0].cycle;
}

Test(dwf, issues_in_the_order_chosen)
{
    cr_expect(!few_go_first("majority"));
    cr_expect(few_go_first("minority"));
    cr_expect(few_go_first("pc"));
}

// 1,023 threads go round a loop and keep the unit busy, while one has a single instruction to do.
static uint64_t wait_of_the_odd_one_out(const char *order)
{
    Run done = under(TEXT("dwf dwf.order=%s", order), 1024,
                     "mov.u32 %r1, %t; mov.u32 %r2, 0; setp.eq.u32 %p0, %t, 0; @%p0 bra alone;"
                     "again: brev.b32 %r1, %r1; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 20;"
                     "@%p1 bra again; st.global.u32 [%own], %r1; exit;"
                     "alone: popc.b32 %r1, %t; st.global.u32 [%own], %r1;");
    return issues_of(done, OP_POPC).items[0].cycle - issues_of(done, OP_BREV).items[0].cycle;
}

Test(dwf, starves_a_minority_under_some_orders)
{
    uint64_t loop = 32ULL * 20 * 3 * 2; // warps, trips, integer instructions and cycles for each
    cr_expect((int64_t)wait_of_the_odd_one_out("pc") > (int64_t)loop / 2);
    cr_expect((int64_t)wait_of_the_odd_one_out("time-stamp") < (int64_t)loop / 10);
}

Test(dwf, makes_threads_wait_for_room_in_its_pool)
{
    Run done = under("dwf dwf.pool=1", 32, UNEVEN);
    EXPECT_EQ(counted(done.rig, "dwf.overflows"), 2); // the many at first, and then the few
    EXPECT_EQ(done.rig->words[7], 3);
    EXPECT_EQ(done.rig->words[8], 28);
}

#define LOAD(n) "ld.global.u32 %r1, [%own+" #n "000]; add.u32 %r1, %r1, " #n ";"
#define EITHER(bit, name, a, b)                                                                   \
    "and.b32 %r0, %t, " #bit "; setp.eq.u32 %p0, %r0, 0; @%p0 bra " #name "_even;" a "bra " #name \
    "_join;" #name "_even:" b #name "_join: brev.b32 %r1, %r1;"

static const char TWO_WAYS[] = EITHER(1, a, LOAD(4), LOAD(8)) "st.global.u32 [%own], %r1;";
static const char FOUR_WAYS[] =
    EITHER(1, a, EITHER(2, b, LOAD(4), LOAD(8)),
           EITHER(2, c, LOAD(12), LOAD(16))) "st.global.u32 [%own], %r1;";

// The store at the end takes one more.
Test(paths, overlap_as_many_loads_as_they_run_at_once)
{
    EXPECT_EQ(latencies(under("stack", 32, TWO_WAYS)), 2 + 1);
    EXPECT_EQ(latencies(under("dual-path", 32, TWO_WAYS)), 1 + 1);
    EXPECT_EQ(latencies(under("stack", 32, FOUR_WAYS)), 4 + 1);
    EXPECT_EQ(latencies(under("dual-path", 32, FOUR_WAYS)), 2 + 1);
    EXPECT_EQ(latencies(under("multi-path", 32, FOUR_WAYS)), 1 + 1);
    EXPECT_EQ(latencies(under("multi-path multi_path.splits=1", 32, FOUR_WAYS)), 4 + 1);
    EXPECT_EQ(latencies(under("dws", 32, FOUR_WAYS)), 1 + 1);
    EXPECT_EQ(latencies(under("dws dws.short_block=0", 32, FOUR_WAYS)), 4 + 1);
}

Test(paths, reconverge_where_the_stack_does)
{
    const char *const models[] = {"stack", "dual-path", "multi-path", "frontiers", "tbc"};
    for (unsigned m = 0; m < COUNT_OF(models); m++) {
        Run done = under(models[m], 32, FOUR_WAYS);
        EXPECT_EQ(issues_of(done, OP_BREV).count, 3);
        EXPECT_EQ(counted(done.rig, "divergence.branches"), 3);
        EXPECT_EQ(counted(done.rig, "divergence.splits"), 3);
        EXPECT_EQ(counted(done.rig, "divergence.merges"), 3);
        EXPECT_EQ(counted(done.rig, "lanes.5_8"), 4 * 2 + 2); // a load and an add; two jumps
    }
    // The join and two sides; then one side becomes a join with two more; the same with one gone.
    EXPECT_EQ(counted(under("stack", 32, FOUR_WAYS).rig, "divergence.depth"), 3 + 5 + 4);
}

// if (a || b) X: two paths reach X, and the post-dominator is after it.
static const char *short_circuit(void)
{
    return TEXT("mov.u32 %%r1, %%t; and.b32 %%r0, %%t, 1; setp.eq.u32 %%p0, %%r0, 1; @%%p0 bra x;"
                "and.b32 %%r0, %%t, 2; setp.eq.u32 %%p0, %%r0, 0; @%%p0 bra join;"
                "x: %s popc.b32 %%r1, %%r1; join: st.global.u32 [%%own], %%r1;",
                repeated("brev.b32 %r1, %r1;", 20));
}

Test(frontiers, run_a_shared_block_once)
{
    EXPECT_EQ(issues_of(under("stack", 32, short_circuit()), OP_BREV).count, 40);
    Run done = under("frontiers", 32, short_circuit());
    EXPECT_EQ(issues_of(done, OP_BREV).count, 20);
    EXPECT_EQ(issues_of(done, OP_POPC).items[0].parts[0].lanes, 0xeeeeeeee);
}

// The exit comes first in the code, and each side of the branch in the loop jumps back by itself.
Test(frontiers, finish_a_trip_before_the_next_and_a_loop_before_its_exit)
{
    Run done = under("frontiers", 32,
                     "mov.u32 %r1, %t; and.b32 %r2, %t, 3; bra head;"
                     "out: st.global.u32 [%own], %r1; exit;"
                     "head: popc.b32 %r1, %r1; setp.eq.u32 %p0, %r2, 0; @%p0 bra out;"
                     "sub.u32 %r2, %r2, 1; setp.lt.u32 %p1, %t, 16; @%p1 bra head;"
                     "add.u32 %r1, %r1, 7; bra head;");
    EXPECT_EQ(issues_of(done, OP_POPC).count, 4);
    EXPECT_EQ(issues_of(done, OP_ST).count, 1);
}

Test(frontiers, finish_a_call_before_going_on)
{
    Rig *rig = rig_for(SLOW_MEMORY "divergence.model=frontiers");
    rig->prelude = ".func f() { ret; }";
    Run done = {rig, record_issues(rig)};
    run_kernel(rig, 1, 32, ALIKE IF_ODD("call f;"));
    EXPECT_EQ(issues_of(done, OP_CALL).count, 1);
    EXPECT_EQ(issues_of(done, OP_BREV).count, 1);
}

// One side of a branch starts at a long chain of results, and half of the other side follows it
// there. Returns how often the chain's end issues, which must not depend on the sides' order.
static uint64_t passes_through_a_shared_block(const char *model)
{
    const char *follow = "and.b32 %r0, %t, 2; setp.eq.u32 %p0, %r0, 0; @%p0 bra join;";
    const char *chain =
        TEXT("x: %s popc.b32 %%r1, %%r1;", repeated("mul.lo.u32 %r1, %r1, %r1;", 40));
    const char *const sides[] = {TEXT("@%%p0 bra x; %s %s", follow, chain),
                                 TEXT("@%%p0 bra y; %s bra join; y: %s bra x;", chain, follow)};
    uint64_t passes[COUNT_OF(sides)];
    for (unsigned i = 0; i < COUNT_OF(sides); i++) {
        Run done = under(model, 32,
                         TEXT("mov.u32 %%r1, %%t; and.b32 %%r0, %%t, 1; setp.eq.u32 %%p0, %%r0, 1;"
                              "%s join: st.global.u32 [%%own], %%r1;",
                              sides[i]));
        passes[i] = issues_of(done, OP_POPC).count;
    }
    EXPECT_EQ(passes[0], passes[1]);
    return passes[0];
}

// Both splits go at the chain's pace, so the follower could never catch up.
Test(multi_path, stops_the_leader_for_its_follower)
{
    EXPECT_EQ(passes_through_a_shared_block("multi-path"), 1);
}

Test(dws, leaves_the_stacks_entries_apart_as_the_stack_does)
{
    EXPECT_EQ(passes_through_a_shared_block("dws dws.short_block=0"), 2);
}

Test(multi_path, merges_splits_that_meet_in_a_block)
{
    Run done = under("multi-path", 32, short_circuit());
    EXPECT_EQ(counted(done.rig, "multi_path.early_merges"), 1);
    EXPECT_EQ(issues_of(done, OP_POPC).count, 1);
    done = under("multi-path multi_path.early=false", 32, short_circuit());
    EXPECT_EQ(issues_of(done, OP_POPC).count, 2);
}

// The low 16 lanes read a line that the first load has brought, and the rest one that is in DRAM.
static const char HALF_MISS[] =
    "ld.global.u32 %r0, [%base+4096]; shr.u32 %r1, %t, 4; add.u32 %r1, %r1, %r0;"
    "mad.wide.u32 %d0, %r1, 65536, %base; ld.global.u32 %r1, [%d0+4096]; popc.b32 %r1, %r1;"
    "st.global.u32 [%own], %r1;";

static Run half_miss(const char *more, unsigned threads)
{
    return run(TEXT(ONE_SCHEDULER "dram.latency=3000 divergence.model=dws %s", more), 1, threads,
               HALF_MISS);
}

Test(dws, lets_the_lanes_that_hit_run_ahead)
{
    const char *const policies[] = {"dws.loads=revive", "dws.loads=lazy", "dws.loads=aggressive",
                                    "issue.dependencies=entries"};
    for (unsigned i = 0; i < COUNT_OF(policies); i++) {
        Run done = half_miss(policies[i], 32);
        Issues uses = issues_of(done, OP_POPC);
        cr_assert(uses.count == 2, "%s", policies[i]);
        EXPECT_EQ(uses.items[0].parts[0].lanes, 0xffff);
        cr_expect(uses.items[1].cycle - uses.items[0].cycle > 2900);
        EXPECT_EQ(counted(done.rig, "dws.load_splits"), 1);
    }
    EXPECT_EQ(issues_of(half_miss("dws.loads=never", 32), OP_POPC).count, 1);
}

// Those that hit go on to two more loads from DRAM, in turn. The rest pass a branch, find the first
// line already there, and catch up at the second.
Test(dws, lets_the_lanes_that_missed_catch_up)
{
    Run done = run(ONE_SCHEDULER "dram.latency=3000 divergence.model=dws", 1, 32,
                   TEXT("%s setp.ne.u32 %%p0, %%r1, 0; @%%p0 bra end;"
                        "ld.global.u32 %%r1, [%%base+8192]; mad.wide.u32 %%d0, %%r1, 4, %%base;"
                        "ld.global.u32 %%r1, [%%d0+16384]; clz.b32 %%r1, %%r1;"
                        "st.global.u32 [%%own], %%r1; end:",
                        HALF_MISS));
    EXPECT_EQ(issues_of(done, OP_POPC).count, 2);
    EXPECT_EQ(issues_of(done, OP_CLZ).count, 1);
}

// The side with no load gets to the second one first, and waits there until the other catches up.
Test(dws, merges_splits_that_come_to_one_pc)
{
    Run done = under("dws", 32,
                     ALIKE "and.b32 %r0, %r0, 1; setp.eq.u32 %p0, %r0, 0; mov.u32 %r1, 0;"
                           "@%p0 bra join; popc.b32 %r1, %t; brev.b32 %r1, %r1;"
                           "join: ld.global.u32 %r2, [%own+4096]; clz.b32 %r2, %r2;"
                           "add.u32 %r1, %r1, %r2; st.global.u32 [%own], %r1;");
    EXPECT_EQ(counted(done.rig, "dws.branch_splits"), 1);
    EXPECT_EQ(issues_of(done, OP_LD).count, 2); // past the post-dominator, and still apart
    EXPECT_EQ(issues_of(done, OP_CLZ).count, 1);
    EXPECT_EQ(counted(done.rig, "dws.pc_merges"), 1);
}

Test(regrouping, refuses_shuffles_that_name_no_lanes)
{
    const char *const models[] = {"dwf", "tbc", "large-warp", "dws"};
    for (unsigned m = 0; m < COUNT_OF(models); m++) {
        Rig *rig = rig_for(SLOW_MEMORY "divergence.model=%s", models[m]);
        cr_expect(!try_kernel(rig, 1, 32, "shfl.up.b32 %r0, %t, 1, 0; st.global.u32 [%own], %r0;"));
        expect_error(rig, ERROR_REFUSED, "this divergence.model regroups them");
    }
}

// Two launches of one kernel keep opposite lanes, and wait at the same popc. Each has its own
// parameters and its own counts, so they cannot share a group.
Test(dwf, keeps_launches_apart)
{
    Run done = under("dwf shared.latency=5000", 32,
                     "cvt.u32.u64 %r0, %own; and.b32 %r0, %r0, 4; setp.ne.u32 %p0, %r0, 0;"
                     "@%p0 exit; ld.shared.u32 %r1, [%r0]; popc.b32 %r1, %r1;"
                     "st.global.u32 [%own], %r1;");
    Rig *rig = done.rig;
    done.issues = record_issues(rig);
    const uint64_t bases[] = {rig->address, rig->address + 4};
    for (unsigned i = 0; i < COUNT_OF(bases); i++) {
        Launch launch = {.program = (Program *)rig->program,
                         .grid = {1, 1, 1},
                         .block = {32, 1, 1},
                         .dynamic_shared = rig->dynamic_shared,
                         .parameters = (const uint8_t *)&bases[i]};
        simtlab_work_submit(simtlab_launch_work(rig->device, &launch, FROM_STREAM, &rig->error));
    }
    cr_assert(finish_all(rig));
    Issues uses = issues_of(done, OP_POPC);
    cr_assert(uses.count == 2);
    cr_expect(uses.items[1].cycle - uses.items[0].cycle < 5000); // they did overlap
}
