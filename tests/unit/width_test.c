// Warps of 8 to 64 lanes. Each list of figures is for the widths in turn, worked out on paper.
#include <string.h>

#include "gpu/occupancy.h"
#include "random_settings.h"
#include "rig.h"

enum { WIDTH_COUNT = 4 };

static const unsigned WIDTHS[WIDTH_COUNT] = {8, 16, 32, 64};
static const char *const MODES[] = {"sim.functional=false", "sim.functional=true"};

static Rig *rig_at(unsigned width, const char *settings)
{
    return rig_for("plain core.count=2 memory.partitions=2 l2.size=64KiB warp.width=%u %s", width,
                   settings);
}

// One block.
static void expect_counts(const char *settings, unsigned threads, const char *body,
                          const char *counter, const unsigned counts[WIDTH_COUNT])
{
    for (unsigned i = 0; i < WIDTH_COUNT; i++) {
        Rig *rig = rig_at(WIDTHS[i], settings);
        run_kernel(rig, 1, threads, body);
        cr_expect(counted(rig, counter) == counts[i], "%s is %lu at width %u, not %u, in %s",
                  counter, counted(rig, counter), WIDTHS[i], counts[i], body);
        simtlab_device_close(rig->device);
    }
}

#define BY_WIDTH(...) ((const unsigned[WIDTH_COUNT]){__VA_ARGS__})

Test(width, a_warp_issues_each_instruction_once)
{
    for (unsigned i = 0; i < WIDTH_COUNT; i++)
        for (unsigned mode = 0; mode < COUNT_OF(MODES); mode++) {
            Rig *rig = rig_at(WIDTHS[i], MODES[mode]);
            run_kernel(rig, 1, 100, "st.global.u32 [%own], %t;");
            uint64_t length = rig->program->code.count;
            EXPECT_EQ(counted(rig, "warp_instructions"), BY_WIDTH(13, 7, 4, 2)[i] * length);
            EXPECT_EQ(counted(rig, "thread_instructions"), 100 * length);
            for (unsigned thread = 0; thread < 128; thread++)
                EXPECT_EQ(rig->words[thread], thread < 100 ? thread : 0);
        }
}

Test(width, a_kernel_reads_the_true_width)
{
    for (unsigned i = 0; i < WIDTH_COUNT; i++) {
        Rig *rig = rig_at(WIDTHS[i], "");
        run_kernel(rig, 1, 128,
                   "mov.u32 %r0, %warpid; mov.u32 %r1, %nwarpid; st.global.u32 [%own], %r0;"
                   "st.global.u32 [%base+512], %r1; st.global.u32 [%base+516], 2 * WARP_SZ;");
        EXPECT_EQ(rig->words[127], BY_WIDTH(15, 7, 3, 1)[i]);
        EXPECT_EQ(rig->words[128], BY_WIDTH(256, 128, 64, 32)[i]);
        EXPECT_EQ(rig->words[129], BY_WIDTH(16, 32, 64, 128)[i]);
    }
}

// Of 128 threads, those with one bit of their number set make ten more instructions.
Test(width, only_a_warp_that_spans_both_sides_diverges)
{
    static const struct {
        unsigned bit, diverged[WIDTH_COUNT], entered[WIDTH_COUNT];
    } CASES[] = {
        {4, {16, 8, 4, 2}, {16, 8, 4, 2}},
        {8, {0, 8, 4, 2}, {8, 8, 4, 2}},
        {32, {0, 0, 0, 2}, {8, 4, 2, 2}},
        {64, {0, 0, 0, 0}, {8, 4, 2, 1}},
    };
    for (unsigned c = 0; c < COUNT_OF(CASES); c++)
        for (unsigned i = 0; i < WIDTH_COUNT; i++) {
            Rig *rig = rig_at(WIDTHS[i], "divergence.model=stack");
            run_kernel(rig, 1, 128,
                       TEXT("and.b32 %%r0, %%t, %u; setp.eq.u32 %%p0, %%r0, 0; @%%p0 bra join; %s"
                            "join: st.global.u32 [%%own], %%r0;",
                            CASES[c].bit, repeated("add.u32 %r0, %r0, %t;", 10)));
            uint64_t common = (uint64_t)(rig->program->code.count - 10) * 128 / WIDTHS[i];
            EXPECT_EQ(counted(rig, "divergence.branches"), CASES[c].diverged[i]);
            EXPECT_EQ(counted(rig, "warp_instructions"), common + 10UL * CASES[c].entered[i]);
            for (unsigned t = 0; t < 128; t++)
                EXPECT_EQ(rig->words[t], t & CASES[c].bit ? CASES[c].bit + 10 * t : 0);
            simtlab_device_close(rig->device);
        }
}

static const char *global_load(const char *type, unsigned stride)
{
    return TEXT("mad.wide.u32 %%d0, %%t, %u, %%base; ld.global.%s %%r0, [%%d0];"
                "st.global.u32 [%%own+65536], %%r0;",
                stride, type);
}

Test(width, a_warp_is_coalesced_as_one)
{
    const char *transactions = "global.load_transactions";
    const char *sectors = "global.load_sectors";
    expect_counts("", 128, global_load("u32", 4), transactions, BY_WIDTH(16, 8, 4, 4));
    expect_counts("", 128, global_load("u32", 4), sectors, BY_WIDTH(16, 16, 16, 16));
    expect_counts("", 128, global_load("u8", 1), transactions, BY_WIDTH(16, 8, 4, 2));
    expect_counts("", 128, global_load("u8", 1), sectors, BY_WIDTH(16, 8, 4, 4));
    expect_counts("", 128, global_load("u32", 0), transactions, BY_WIDTH(16, 8, 4, 2));
    expect_counts("", 128, global_load("u32", 128), transactions, BY_WIDTH(128, 128, 128, 128));
    expect_counts("coalesce.lanes=16", 128, global_load("u32", 0), transactions,
                  BY_WIDTH(16, 8, 8, 8));
    expect_counts("coalesce.lanes=16 coalesce.rule=in-order", 128, global_load("u32", 4),
                  transactions, BY_WIDTH(16, 8, 8, 8));
}

// Four words of each lane fill 1, 2, 4 or 8 lines, and each line after a warp's first is a replay.
Test(width, local_memory_is_interleaved_by_the_width)
{
    const char *body = ".local .align 16 .b8 own[16]; st.local.v4.u32 [own], {%t, %t, %t, %t};";
    expect_counts("", 128, body, "lsu.replays", BY_WIDTH(0, 8, 12, 14));
    expect_counts("", 128, body, "local.sectors", BY_WIDTH(64, 64, 64, 64));
}

static const char *shared_store(unsigned stride_in_words)
{
    return TEXT(".shared .align 4 .b8 tile[16384]; mov.u32 %%r0, tile;"
                "mad.lo.u32 %%r0, %%t, %u, %%r0; st.shared.u32 [%%r0], %%t;",
                4 * stride_in_words);
}

// 64 lanes go through 32 banks in halves, and through 64 together.
Test(width, a_warps_lanes_meet_in_the_banks)
{
    const char *conflicts = "shared.bank_conflicts";
    expect_counts("", 64, shared_store(1), conflicts, BY_WIDTH(0, 0, 0, 0));
    expect_counts("", 64, shared_store(4), conflicts, BY_WIDTH(0, 4, 6, 6));
    expect_counts("", 64, shared_store(64), conflicts, BY_WIDTH(56, 60, 62, 62));
    expect_counts("shared.banks=64", 64, shared_store(2), conflicts, BY_WIDTH(0, 0, 0, 1));
    expect_counts("shared.banks=64", 64, shared_store(64), conflicts, BY_WIDTH(56, 60, 62, 63));
}

// A block of 96 threads is 12, 6, 3 or 2 warps. At 33 registers a thread, a warp's are rounded up
// to 512, 768, 1280 or 2304, and each of four schedulers has 16384.
Test(width, occupancy_counts_whole_warps_and_granules)
{
    for (unsigned i = 0; i < WIDTH_COUNT; i++) {
        const Config *config = rig_at(WIDTHS[i], "")->config;
        EXPECT_EQ(find_occupancy(config, 96, 16, 0).blocks, BY_WIDTH(21, 21, 21, 16)[i]);
        EXPECT_EQ(find_occupancy(config, 96, 33, 0).blocks, BY_WIDTH(10, 14, 16, 14)[i]);
    }
}

// Two blocks of 768 leave 42 registers a thread, in steps of 32, 16, 8 and 8.
Test(width, launch_bounds_hold_at_each_granule)
{
    const char *loads = "";
    const char *stores = "";
    for (unsigned i = 0; i < 50; i++) {
        loads = TEXT("%s ld.global.u32 %%r%u, [%%own+%u];", loads, i, 4096 * i);
        stores = TEXT("%s st.global.u32 [%%own+%u], %%r%u;", stores, 4096 * (i + 50), i);
    }
    for (unsigned i = 0; i < WIDTH_COUNT; i++) {
        Rig *rig = rig_at(WIDTHS[i], "sim.functional=true");
        rig->tuning = ".maxntid 768 .minnctapersm 2";
        run_kernel(rig, 1, 768, TEXT("%s %s", loads, stores));
        cr_expect_leq(rig->program->registers, BY_WIDTH(32, 32, 40, 40)[i]);
        cr_expect_gt(rig->program->registers, BY_WIDTH(24, 24, 32, 32)[i]);
        EXPECT_EQ(find_occupancy(rig->config, 768, rig->program->registers, 0).blocks, 2);
    }
}

Test(width, impossible_machines_are_refused)
{
    cr_expect(is_valid("plain warp.width=8"));
    cr_expect(!is_valid("gtx480 warp.width=8"), "96 warps for each of two schedulers");
    cr_expect(is_valid("gtx480 warp.width=8 core.schedulers=3"));
    cr_expect(!is_valid("plain warp.width=8 launch.threads=1025"), "129 warps in a block");
    cr_expect(!is_valid("plain warp.width=64 core.threads=1056"), "half a warp");
    cr_expect(!is_valid("plain warp.width=4") && !is_valid("v100 warp.width=24"));
}

// The later a warp is in its block, the longer it takes to write its word.
static const char *const DAWDLE =
    ".shared .align 4 .b8 tile[4096]; mov.u32 %r0, %tid.x; mov.u32 %r1, tile;"
    "shr.u32 %r9, %r0, 5; wait: setp.ne.u32 %p0, %r9, 0; sub.u32 %r9, %r9, 1; @%p0 bra wait;"
    "mad.lo.u32 %r2, %r0, 4, %r1; add.u32 %r3, %r0, 1; st.shared.u32 [%r2], %r3;";

// Each thread reads the word of the thread as far from the end as it is from the start.
static void expect_reversal(unsigned threads, const char *barrier)
{
    for (unsigned i = 0; i < WIDTH_COUNT; i++)
        for (unsigned mode = 0; mode < COUNT_OF(MODES); mode++) {
            Rig *rig = rig_at(WIDTHS[i], MODES[mode]);
            rig->cluster = strstr(barrier, "cluster") ? 2 : 0;
            run_kernel(rig, 2, threads,
                       TEXT("%s %s sub.u32 %%r2, %u, %%r3; mad.lo.u32 %%r2, %%r2, 4, %%r1;"
                            "ld.shared.u32 %%r2, [%%r2]; st.global.u32 [%%own], %%r2;",
                            DAWDLE, barrier, threads));
            for (unsigned t = 0; t < 2 * threads; t++)
                cr_assert(rig->words[t] == threads - t % threads, "%s at width %u", barrier,
                          WIDTHS[i]);
            simtlab_device_close(rig->device);
        }
}

Test(width, a_barrier_holds_up_to_128_warps)
{
    expect_reversal(1024, "bar.sync 0;");
    expect_reversal(1024, "barrier.cluster.arrive; barrier.cluster.wait;");
    // A third of 0 to 1023, and so 342, vote. Any other total reads the wrong word.
    expect_reversal(1024, "rem.u32 %r4, %r0, 3; setp.eq.u32 %p1, %r4, 0;"
                          "bar.red.popc.u32 %r4, 0, %p1; sub.u32 %r4, %r4, 342;"
                          "add.u32 %r3, %r3, %r4;");
}

Test(width, a_barriers_thread_count_means_what_it_does_at_32)
{
    expect_reversal(128, "bar.sync 1, 128;");
    expect_reversal(96, "bar.sync 1, 96;");
    expect_reversal(44, "bar.sync 1, 64;");
}

// Threads 32 to 95 are half of each of two wide warps.
Test(width, a_barrier_counts_the_halves_of_wide_warps)
{
    Rig *rig = rig_at(64, "");
    run_kernel(rig, 1, 96,
               TEXT("setp.lt.u32 %%p1, %%t, 32; @%%p1 exit; setp.lt.u32 %%p1, %%t, 64;"
                    "@!%%p1 nanosleep.u32 5000; %s bar.sync 1, 64;"
                    "ld.shared.u32 %%r2, [tile+380]; st.global.u32 [%%own], %%r2;",
                    DAWDLE));
    EXPECT_EQ(rig->words[32], 96);
}

// Each leaves its result in %r1. %r0 and %d1 are random, and differ from lane to lane.
static const char *const COMPUTATIONS[] = {
    "add.cc.u32 %r2, %r0, %r0; addc.u32 %r1, %t, 0; sub.cc.u32 %r2, %r1, %r0; subc.u32 %r1, %r1, "
    "0;",
    "setp.lt.s32 %p0, %r0, 0; and.b32 %r2, %r0, 1; lop3.or.b32 %r2|%p1, %r2, %t, 0, 0xc0, !%p0;"
    "selp.u32 %r1, %t, %r0, %p1;",
    "or.b32 %r2, %r0, 0x7f000000; testp.finite.f32 %p0, %r2; selp.u32 %r1, 1, 2, %p0;",
    "setp.gt.f16x2 %p0|%p1, %r0, %t; xor.pred %p0, %p0, %p1; selp.u32 %r1, 1, 2, %p0;",
    "slct.u32.s32 %r1, %t, 7, %r0; set.lt.u32.s64 %r2, %d1, 0; add.u32 %r1, %r1, %r2;",
    "cvt.rn.f64.s64 %d2, %d1; fma.rz.f64 %d2, %d2, %d2, %d2; cvt.rn.f32.f64 %r1, %d2;",
    "mov.b64 {%r2, %r3}, %d1; fma.rn.f16x2 %r1, %r2, %r3, %r0; vadd4.u32.u32.u32 %r1, %r1, %r0, "
    "%t;",
    "setp.lt.s32 %p0, %r0, 0; cvta.shared.u64 %d2, tile; selp.u64 %d2, %d2, %own, %p0;"
    "isspacep.shared %p1, %d2; selp.u32 %r1, 1, 2, %p1;",
    ".local .align 16 .b8 own[32]; st.local.v2.u64 [own], {%d1, %own};"
    "st.local.v2.u64 [own+16], {%own, %d1}; and.b32 %r2, %r0, 28; mov.u32 %r3, own;"
    "add.u32 %r2, %r2, %r3; ld.local.u32 %r1, [%r2];",
    ".reg .b128 %q<3>; mov.b128 %q0, {%d1, %own}; ld.global.b128 %q1, [%d0];"
    "atom.global.cas.b128 %q2, [%d0], %q1, %q0; ld.global.u32 %r1, [%d0+8];",
    "mov.u32 %r2, tile; mov.u32 %r3, %tid.x; mad.lo.u32 %r2, %r3, 16, %r2; and.b32 %r3, %t, 15;"
    "cp.async.cg.shared.global [%r2], [%d0], 16, %r3; cp.async.commit_group;"
    "cp.async.wait_group 0; ld.shared.u32 %r1, [%r2+8];",
    "mov.u32 %r2, %tid.x; setp.eq.u32 %p0, %r2, 0; @%p0 mbarrier.init.shared.b64 [tile], 150;"
    "@%p0 st.shared.u32 [tile+8], 0; bar.sync 0; red.shared.add.u32 [tile+8], %r0;"
    "mbarrier.arrive.shared.b64 %d2, [tile];"
    "wait: mbarrier.try_wait.shared.b64 %p1, [tile], %d2; @!%p1 bra wait;"
    "ld.shared.u32 %r1, [tile+8];",
};

static Rig *computed(unsigned width, const char *mode, const char *computation)
{
    Rig *rig = rig_at(width, mode);
    uint64_t seed = 1;
    for (unsigned i = 0; i < 2048; i++)
        rig->words[1024 + i] = (uint32_t)next_random(&seed);
    rig->prelude = ".shared .align 16 .b8 tile[4096];";
    run_kernel(rig, 2, 150,
               TEXT("mad.wide.u32 %%d0, %%t, 16, %%base; add.u64 %%d0, %%d0, 4096;"
                    "ld.global.u32 %%r0, [%%d0]; ld.global.u64 %%d1, [%%d0+8];"
                    "%s st.global.u32 [%%own], %%r1;",
                    computation));
    return rig;
}

// Other tests hold the results at 32 to the ISA.
Test(width, results_are_the_same_at_every_width)
{
    for (unsigned c = 0; c < COUNT_OF(COMPUTATIONS); c++) {
        const Rig *usual = computed(32, MODES[0], COMPUTATIONS[c]);
        for (unsigned i = 0; i < WIDTH_COUNT; i++)
            for (unsigned mode = 0; mode < COUNT_OF(MODES); mode++) {
                Rig *rig = computed(WIDTHS[i], MODES[mode], COMPUTATIONS[c]);
                cr_expect_arr_eq(rig->words, usual->words, 3 << 12, "%s at width %u with %s",
                                 COMPUTATIONS[c], WIDTHS[i], MODES[mode]);
                simtlab_device_close(rig->device);
            }
    }
}

Test(width, a_fault_and_a_deadlock_name_the_right_lanes)
{
    Rig *rig = rig_at(64, "");
    cr_expect(!try_kernel(rig, 1, 128, "setp.eq.u32 %p0, %t, 111; @%p0 trap;"));
    expect_error(rig, ERROR_TRAP, "thread (111,0,0)");

    rig = rig_at(64, "");
    cr_expect(!try_kernel(rig, 1, 64,
                          "setp.lt.u32 %p0, %t, 40; @%p0 exit;"
                          "spin: ld.volatile.global.u32 %r0, [%own]; setp.eq.u32 %p1, %r0, 0;"
                          "@%p1 bra spin;"));
    expect_error(rig, ERROR_DEADLOCK, "lanes 0xffffff0000000000");
}

Test(width, what_depends_on_32_is_refused_by_name)
{
    static const char *const CASES[][2] = {
        {"shfl.sync", "shfl.sync.idx.b32 %r0, %t, 0, 31, -1;"},
        {"shfl", "shfl.idx.b32 %r0, %t, 0, 31;"},
        {"vote.sync", "vote.sync.any.pred %p0, %p1, -1;"},
        {"vote.sync.ballot", "vote.sync.ballot.b32 %r0, %p1, -1;"},
        {"match.sync", "match.any.sync.b32 %r0, %t, -1;"},
        {"redux.sync", "redux.sync.add.u32 %r0, %t, -1;"},
        {"elect.sync", "elect.sync %r0|%p0, -1;"},
        {"activemask", "activemask.b32 %r0;"},
        {"bar.warp.sync", "bar.warp.sync -1;"},
        {"%laneid", "mov.u32 %r0, %laneid;"},
        {"%lanemask_eq", "mov.u32 %r0, %lanemask_eq;"},
        {"%lanemask_ge", "mov.u32 %r0, %lanemask_ge;"},
        {"movmatrix", "movmatrix.sync.aligned.m8n8.trans.b16 %r0, %t;"},
        {"mma", "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%r0, %r1}, {%t}, {%t}, {%t, %t};"},
    };
    for (unsigned i = 0; i < WIDTH_COUNT; i++)
        for (unsigned mode = 0; mode < COUNT_OF(MODES); mode++) {
            Rig *rig = rig_at(WIDTHS[i], MODES[mode]);
            for (unsigned c = 0; c < COUNT_OF(CASES); c++) {
                bool ran = try_kernel(rig, 1, 64, CASES[c][1]);
                cr_assert(ran == (WIDTHS[i] == 32), "%s: %s", CASES[c][1], rig->error.message);
                if (!ran)
                    expect_error(
                        rig, ERROR_REFUSED,
                        TEXT("test.ptx:11: %s needs warps of 32 threads, and warp.width is %u",
                             CASES[c][0], WIDTHS[i]));
            }
        }
}

Test(width, only_functions_that_a_kernel_reaches_count)
{
    Rig *rig = rig_at(16, "");
    rig->prelude = ".func meet() { bar.warp.sync -1; ret; } .func idle() { ret; }";
    run_kernel(rig, 1, 32, "call idle;");
    cr_expect(!try_kernel(rig, 1, 32, "call meet;"));
    expect_error(rig, ERROR_REFUSED, "test.ptx:4: bar.warp.sync needs warps of 32");

    const char *choice =
        "mov.u64 %%d0, meet; mov.u64 %%d1, idle; setp.eq.u32 %%p0, %%t, %u;"
        "selp.u64 %%d0, %%d0, %%d1, %%p0; any: .callprototype _ (); call %%d0, any;";
    run_kernel(rig, 1, 32, TEXT(choice, 32));
    cr_expect(!try_kernel(rig, 1, 32, TEXT(choice, 31)));
    expect_error(rig, ERROR_REFUSED, "bar.warp.sync needs warps of 32");
}
