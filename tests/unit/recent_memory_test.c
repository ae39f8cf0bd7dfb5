// The memory structures of Volta and later: the shared array, halves, TLBs and address stages.
#include "rig.h"

#define SMALL "plain core.count=1 memory.partitions=1 l2.size=64KiB "

// One thread reads `count` places `stride` apart, each after the last has come, `laps` times.
static const char *walk(unsigned count, unsigned stride, unsigned laps)
{
    return TEXT(
        "mov.u32 %%r1, 0; again: rem.u32 %%r2, %%r1, %u; mad.wide.u32 %%d0, %%r2, %u, %%base;"
        "ld.global.u32 %%r0, [%%d0]; add.u32 %%r1, %%r1, %%r0; add.u32 %%r1, %%r1, 1;"
        "setp.lt.u32 %%p0, %%r1, %u; @%%p0 bra again;",
        count, stride, count * laps);
}

static Rig *ran(const char *settings, unsigned threads, const char *body)
{
    Rig *rig = rig_for(SMALL "%s", settings);
    run_kernel(rig, 1, threads, body);
    return rig;
}

static uint64_t misses_beside(uint64_t shared_bytes, unsigned lines)
{
    Rig *rig = rig_for(SMALL "l1.index=modulo l1.pool=128KiB core.blocks=1");
    rig->dynamic_shared = shared_bytes;
    run_kernel(rig, 1, 1, walk(lines, 128, 2));
    return counted(rig, "l1.misses");
}

// 33 KiB of shared memory takes 64, which leaves 512 lines.
Test(unified_l1, has_what_shared_memory_leaves)
{
    EXPECT_EQ(misses_beside(0, 1024), 1024);
    EXPECT_EQ(misses_beside(33 << 10, 512), 512);
    EXPECT_EQ(misses_beside(33 << 10, 576), 2 * 576);
}

static uint64_t replays_at(unsigned stride)
{
    return counted(
        ran("l1.lookups=4", 32,
            TEXT("mad.wide.u32 %%d0, %%t, %u, %%base; ld.global.u32 %%r0, [%%d0];", stride)),
        "lsu.replays");
}

Test(unified_l1, looks_up_four_lines_a_pass_unless_their_banks_conflict)
{
    EXPECT_EQ(replays_at(4 * 3), 0);
    EXPECT_EQ(replays_at(4 * 33), 32 / 4 - 1);
    EXPECT_EQ(replays_at(4 * 32), 32 - 1);
}

Test(address_stage, takes_an_instruction_every_few_cycles_once_its_queue_is_full)
{
    Rig *rig = rig_for(SMALL "memory.model=fixed lsu.address_cycles=4 lsu.address_queue=4");
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 32, repeated("st.global.u32 [%base], 0;", 20));
    EXPECT_EQ(issues->items[4].cycle - issues->items[0].cycle, 4);
    EXPECT_EQ(issues->items[19].cycle - issues->items[9].cycle, 10 * 4);
}

// Half of 64 lines, in pieces of two, have their homes in the other half.
Test(halves, a_far_line_crosses_once_and_is_then_near)
{
    const char *settings = "l1.size=0 l2.halves=2 memory.mapping=modulo clock.l2=1380";
    Rig *rig = ran(TEXT("%s l2.link_latency=50 dram.refi=0", settings), 1, walk(64, 128, 3));
    uint64_t code_sectors = counted(ran(settings, 1, walk(1, 128, 1)), "l2.link_sectors");
    EXPECT_EQ(counted(rig, "l2.link_sectors") - code_sectors, 32);
    EXPECT_EQ(counted(rig, "dram.reads"), 64);
    Rig *slower = ran(TEXT("%s l2.link_latency=150 dram.refi=0", settings), 1, walk(64, 128, 3));
    cr_expect_float_eq((double)(counted(slower, "cycles") - counted(rig, "cycles")), 32 * 2 * 100,
                       400);
}

Test(tlb, misses_once_its_reach_is_passed)
{
    const char *settings = "l1.size=0 tlb.page=4KiB tlb.entries=16 dram.refi=0";
    // One more miss is for the code.
    EXPECT_EQ(counted(ran(settings, 1, walk(16, 4096, 3)), "tlb.misses"), 16 + 1);
    Rig *rig = ran(TEXT("%s tlb.latency=23", settings), 1, walk(17, 4096, 3));
    EXPECT_EQ(counted(rig, "tlb.misses"), 3 * 17 + 1);
    Rig *slower = ran(TEXT("%s tlb.latency=253", settings), 1, walk(17, 4096, 3));
    cr_expect_float_eq((double)(counted(slower, "cycles") - counted(rig, "cycles")), 52 * 230, 52);
}

Test(l2, fetches_aligned_pieces)
{
    EXPECT_EQ(counted(ran("l2.fetch=64", 1, walk(8, 128, 1)), "dram.reads"), 16);
    EXPECT_EQ(counted(ran("l2.fetch=64", 1, walk(8, 32, 1)), "dram.requests"), 4);
}

// 512 lines fill it exactly.
Test(l2, writes_back_what_is_beyond_its_dirty_ways)
{
    const char *settings = "l2.index=modulo memory.mapping=modulo";
    const char *fill = "mad.wide.u32 %d0, %t, 128, %base; st.global.u32 [%d0], 0;";
    EXPECT_EQ(counted(ran(settings, 512, fill), "dram.writes"), 0);
    EXPECT_EQ(counted(ran(TEXT("%s l2.dirty_ways=4", settings), 512, fill), "dram.writes"), 384);
}

Test(launches, find_empty_caches_under_flush)
{
    for (unsigned flush = 0; flush < 2; flush++) {
        Rig *rig = ran(flush ? "launch.flush=true" : "", 1, walk(8, 128, 1));
        run_kernel(rig, 1, 1, walk(8, 128, 1));
        cr_expect(flush ? counted(rig, "dram.reads") >= 8 : counted(rig, "dram.reads") == 0);
    }
}

Test(launches, keep_their_interval_without_counting_it)
{
    Rig *rig = ran("launch.interval=50000", 1, "");
    uint64_t cycles = counted(rig, "cycles");
    run_kernel(rig, 1, 1, "");
    EXPECT_EQ(rig->result.start, 50000);
    cr_expect_float_eq((double)counted(rig, "cycles"), (double)cycles, 2);
}

Test(blocks, need_not_wait_for_posted_stores)
{
    const char *body = "st.global.u32 [%own], 0;";
    uint64_t waiting = counted(ran("", 32, body), "core.busy_cycles");
    uint64_t posted = counted(ran("l1.posted_writes=true", 32, body), "core.busy_cycles");
    cr_expect(posted + 100 < waiting, "two crossings take 100 cycles");
    uint64_t late = counted(ran("block.start_latency=1000", 32, body), "core.busy_cycles");
    cr_expect(late > 1000 + 100);
}

Test(blocks, start_their_warps_one_by_one)
{
    Rig *rig = rig_for(SMALL "memory.model=fixed block.start_latency=5 block.warp_interval=70");
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 96, "");
    EXPECT_EQ(issues->items[2].cycle - issues->items[0].cycle, 2 * 70);
}

// The second core waits for the first's set-up, and the third for both.
Test(launches, set_up_each_core_that_last_ran_another_kernel)
{
    uint64_t cycles[2];
    for (unsigned i = 0; i < 2; i++) {
        Rig *rig = rig_for("plain core.count=3 memory.model=fixed dispatch.setup=%u", 100 * i);
        run_kernel(rig, 3, 32, "");
        cycles[i] = counted(rig, "cycles");
        EXPECT_EQ(counted(rig, "dispatch.setup_cycles"), i * (100 + 200));
    }
    EXPECT_EQ(cycles[1] - cycles[0], 200);
}
