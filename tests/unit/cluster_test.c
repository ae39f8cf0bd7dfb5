// Distributed shared memory, and the cluster's barrier.
#include "async_rig.h"

// %r0 is the thread's word of `data`, %r1 the next rank of four, and %r2 the same word there.
#define NEIGHBOUR                                                             \
    "mad.lo.u32 %r0, %tx, 4, %s; add.u32 %r1, %rank, 1; and.b32 %r1, %r1, 3;" \
    "mapa.shared::cluster.u32 %r2, %r0, %r1;"

static unsigned turned(unsigned thread, unsigned by)
{
    return thread / 256 * 256 + (thread + 64 * by) % 256;
}

// There are more clusters than fit at once, so their storage is used again.
Test(cluster, blocks_read_and_write_one_anothers_shared_memory)
{
    enum { BLOCKS = 40 };
    static const struct {
        const char *body;
        unsigned turn;
    } CASES[] = {
        {"st.shared.u32 [%r0], %t;" CLUSTER_SYNC "ld.shared::cluster.u32 %r3, [%r2];" CLUSTER_SYNC,
         1},
        {"st.shared::cluster.u32 [%r2], %t;" CLUSTER_SYNC "ld.shared.u32 %r3, [%r0];", 3},
        {"cvt.u64.u32 %d0, %r0; cvta.shared.u64 %d0, %d0; mapa.u64 %d1, %d0, %r1; st.u32 [%d1], %t;"
         "barrier.cluster.arrive.release.aligned; barrier.cluster.wait.acquire.aligned; ld.u32 "
         "%r3, [%d1];" CLUSTER_SYNC,
         0},
    };
    for (unsigned c = 0; c < COUNT_OF(CASES); c++) {
        Rig *rig = run_every_way((AsyncKernel){
            BLOCKS, 64, 4,
            .body = TEXT("%s %s st.global.u32 [%%out], %%r3;", NEIGHBOUR, CASES[c].body)});
        for (unsigned thread = 0; thread < BLOCKS * 64; thread++)
            EXPECT_EQ(rig->words[OUT_WORD + thread], turned(thread, CASES[c].turn));
    }
}

// Lanes of one instruction reach all four blocks, their own among them, and global memory.
Test(cluster, atomics_from_every_block_all_count)
{
    Rig *rig = run_every_way((AsyncKernel){
        4, 80, 4,
        .body = "st.shared.u32 [data], 0;" CLUSTER_SYNC
                "rem.u32 %r1, %tx, 5; cvta.shared.u64 %d0, data; mapa.u64 %d0, %d0, %r1;"
                "setp.eq.u32 %p0, %r1, 4; @%p0 add.u64 %d0, %base, 69632; atom.add.u32 %r2, [%d0], "
                "%t; red.add.u32 [%d0], 1;" CLUSTER_SYNC
                "ld.shared.u32 %r3, [data]; st.global.u32 [%out], %r3;"});
    for (unsigned place = 0; place < 5; place++) {
        uint32_t sum = 0;
        for (unsigned thread = place; thread < 4 * 80; thread += 5)
            sum += thread + 1;
        EXPECT_EQ(rig->words[OUT_WORD + (place < 4 ? 80 * place : 1024)], sum);
    }
}

Test(cluster, addresses_know_their_block)
{
    Rig *rig = run_every_way(
        (AsyncKernel){4, 4, 4,
                      .body = "cvta.shared.u64 %d0, data; mapa.u64 %d1, %d0, %tx; getctarank.u64 "
                              "%r0, %d1; getctarank.shared::cluster.u32 %r1, data;"
                              "isspacep.shared %p0, %d1; isspacep.shared::cluster %p1, %d1; "
                              "isspacep.shared::cta %p2, %base;"
                              "mad.lo.u32 %r0, %r1, 16, %r0; @%p0 add.u32 %r0, %r0, 0x100; @%p1 "
                              "add.u32 %r0, %r0, 0x200; @%p2 add.u32 %r0, %r0, 0x400;"
                              "st.global.u32 [%out], %r0;"});
    for (unsigned i = 0; i < 16; i++)
        EXPECT_EQ(rig->words[OUT_WORD + i], i % 4 + i / 4 * 16 + (i % 4 == i / 4 ? 0x300 : 0x200));
}

Test(cluster, stores_and_reductions_signal_an_mbarrier)
{
    Rig *rig = run_every_way((AsyncKernel){
        4, 64, 4,
        .body = NEIGHBOUR
        "st.shared.u32 [%r0], 1000; @%first mbarrier.init.shared.b64 [bars], 65; "
        "fence.mbarrier_init.release.cluster;"
        "barrier.cluster.arrive.relaxed; barrier.cluster.wait; mapa.shared::cluster.u32 %r3, bars, "
        "%r1;"
        "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bars], 768; mad.lo.u32 %r4, %tx, 4, %r2; "
        "mad.lo.u32 %r5, %tx, 8, %s;"
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.u32 [%r4+512], {%t, 5}, "
        "[%r3];"
        "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%r2], %t, "
        "[%r3];"
        "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r3];" WAIT(
            "bars", "0") "ld.shared.u32 %r6, [%r0]; ld.shared.v2.u32 {%r7, %r8}, [%r5+512]; "
                         "mad.lo.u32 %r6, %r7, %r8, %r6; st.global.u32 [%out], %r6;"});
    for (unsigned thread = 0; thread < 256; thread++)
        EXPECT_EQ(rig->words[OUT_WORD + thread], 1000 + 6 * turned(thread, 3));
}

// Rank 0 leaves at once, and so does the second warp of each other block.
Test(cluster, the_barrier_orders_global_memory_and_does_not_wait_for_those_that_exit)
{
    Rig *rig = run_every_way(
        (AsyncKernel){3, 64, 3,
                      .body = "setp.eq.u32 %p0, %rank, 0; setp.ge.or.u32 %p0, %tx, 32, %p0; @%p0 "
                              "ret; mul.lo.u32 %r0, %rank, 400; nanosleep.u32 %r0;"
                              "st.global.u32 [%out+4096], %t;" CLUSTER_SYNC CLUSTER_SYNC
                              "xor.b32 %r1, %t, 192; mad.wide.u32 %d0, %r1, 4, %base;"
                              "ld.global.u32 %r2, [%d0+69632]; st.global.u32 [%out], %r2;"});
    EXPECT_EQ(rig->words[OUT_WORD + 64 + 5], 128 + 5);
    EXPECT_EQ(rig->words[OUT_WORD + 128 + 5], 64 + 5);
}

Test(cluster, a_launch_without_clusters_has_them_of_one_block)
{
    Rig *rig = run_every_way((AsyncKernel){
        2, 64, 0,
        .body = "mad.lo.u32 %r0, %tx, 4, %s; mapa.shared::cluster.u32 %r2, %r0, 0; "
                "st.shared::cluster.u32 [%r2], %t;" CLUSTER_SYNC
                "xor.b32 %r0, %r0, 128; ld.shared.u32 %r1, [%r0]; st.global.u32 [%out], %r1;"});
    EXPECT_EQ(rig->words[OUT_WORD + 70], 70 ^ 32);
    EXPECT_EQ(counted(rig, "cluster.messages"), 0);
}

static uint64_t cycles_per_load(const char *settings, unsigned threads, const char *rank)
{
    uint64_t cycles[2];
    for (unsigned i = 0; i < 2; i++)
        cycles[i] = counted(
            run_async(
                TEXT("memory.model=fixed shared.latency=19 %s", settings),
                (AsyncKernel){
                    2, threads, 2,
                    .body = TEXT("xor.b32 %%r1, %%rank, 1; mapa.shared::cluster.u32 %%r0, data, "
                                 "%s; mapa.shared::cluster.u32 %%r2, data, %%rank;"
                                 "st.shared.u32 [data], %%r2;" CLUSTER_SYNC "%s" CLUSTER_SYNC,
                                 rank, repeated("ld.shared::cluster.u32 %r0, [%r0];", 8 + 8 * i))}),
            "cycles");
    return (cycles[1] - cycles[0]) / 8;
}

Test(cluster, a_remote_load_costs_two_crossings_and_its_time_in_the_port)
{
    uint64_t own = cycles_per_load("", 1, "%rank");
    EXPECT_EQ(own, 19);
    EXPECT_EQ(cycles_per_load("cluster.latency=100", 1, "%r1"), own + 200 + 1);
    EXPECT_EQ(cycles_per_load("cluster.latency=300 cluster.width=16", 32, "%r1"),
              own + 600 + 128 / 16);
}

Test(cluster, a_race_between_blocks_ends_the_same_for_every_window)
{
    expect_same_however_time_advances(
        "", (AsyncKernel){8, 64, 4,
                          .body = NEIGHBOUR
                          "mov.u32 %r3, %t; mov.u32 %r5, 0; mapa.shared::cluster.u32 %r6, data, 1; "
                          "again: st.shared.u32 [%r0], %r3; ld.shared::cluster.u32 %r4, [%r2];"
                          "mad.lo.u32 %r3, %r3, 3, %r4; atom.shared::cluster.exch.b32 %r3, [%r6], "
                          "%r3; and.b32 %r4, %r3, 63; nanosleep.u32 %r4;"
                          "add.u32 %r5, %r5, 1; setp.lt.u32 %p0, %r5, 12; @%p0 bra again; "
                          "st.global.u32 [%out], %r3;"});
}

Test(cluster, deadlocks_and_strays_are_explained)
{
    expect_async_fault(
        (AsyncKernel){
            2, 32, 2,
            .body =
                "setp.eq.u32 %p0, %rank, 0; @%p0 barrier.cluster.arrive; barrier.cluster.wait;"},
        ERROR_DEADLOCK, "wait at their cluster's barrier");
    expect_async_fault((AsyncKernel){4, 32, 4,
                                     .body = NEIGHBOUR
                                     "spin: ld.volatile.shared::cluster.u32 %r3, [%r2]; "
                                     "setp.eq.u32 %p0, %r3, 0; @%p0 bra spin;"},
                       ERROR_DEADLOCK, "spin in a loop");
    expect_async_fault(
        (AsyncKernel){
            2, 32, 2,
            .body = "mapa.shared::cluster.u32 %r0, data, 2; st.shared::cluster.u32 [%r0], 1;"},
        ERROR_ADDRESS, "of rank 2; the cluster has 2 blocks");
    expect_async_fault(
        (AsyncKernel){4, 32, 4, .body = NEIGHBOUR "st.shared::cluster.u32 [%r2+32768], 1;"},
        ERROR_ADDRESS, "out-of-bounds shared write");
    expect_async_fault(
        (AsyncKernel){4, 1, 4, .body = NEIGHBOUR "mbarrier.init.shared.b64 [%r2], 1;"},
        ERROR_BAD_INSTRUCTION, "of another block");
}
