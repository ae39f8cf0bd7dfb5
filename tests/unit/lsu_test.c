// Shared-memory banks, coalescing and the L1.
#include "rig.h"

static Rig *shared_access(const char *gpu, unsigned stride_bytes, const char *access)
{
    Rig *rig = rig_for("%s core.count=1", gpu);
    rig->dynamic_shared = 8192;
    run_kernel(rig, 1, 32, TEXT("mul.lo.u32 %%r0, %%t, %u; %s", stride_bytes, access));
    return rig;
}

static uint64_t conflicts(const char *gpu, unsigned stride_bytes, const char *access)
{
    return counted(shared_access(gpu, stride_bytes, access), "shared.bank_conflicts");
}

#define LOAD_WORD "ld.shared.u32 %r1, [%r0];"

Test(banks, a_stride_costs_a_pass_for_each_word_in_a_bank)
{
    EXPECT_EQ(conflicts("plain", 4, LOAD_WORD), 0);
    EXPECT_EQ(conflicts("plain", 4 * 2, LOAD_WORD), 1);
    EXPECT_EQ(conflicts("plain", 4 * 32, LOAD_WORD), 31);
    EXPECT_EQ(conflicts("plain", 4 * 33, LOAD_WORD), 0);
    EXPECT_EQ(conflicts("gtx480", 4 * 32, "st.shared.u32 [%r0], %t;"), 31);
}

Test(banks, lanes_that_read_one_word_share_a_pass)
{
    EXPECT_EQ(conflicts("plain", 0, LOAD_WORD), 0);
    EXPECT_EQ(conflicts("plain", 1, "ld.shared.u8 %r1, [%r0];"), 0);
    EXPECT_EQ(conflicts("plain", 0, "red.shared.add.u32 [%r0], 1;"), 31);
}

Test(banks, wide_accesses_go_by_half_and_quarter_warps)
{
    EXPECT_EQ(conflicts("plain", 8, "ld.shared.u64 %d1, [%r0];"), 0);
    EXPECT_EQ(conflicts("plain", 16, "ld.shared.u64 %d1, [%r0];"), 2);
    EXPECT_EQ(conflicts("plain", 16, "ld.shared.v4.u32 {%r1, %r2, %r3, %r4}, [%r0];"), 0);
}

Test(banks, g80_has_sixteen_for_each_half_warp)
{
    EXPECT_EQ(conflicts("g80", 4, LOAD_WORD), 0);
    EXPECT_EQ(conflicts("g80", 4 * 2, LOAD_WORD), 2);
    EXPECT_EQ(conflicts("g80", 4 * 16, LOAD_WORD), 30);
}

Test(banks, each_extra_pass_takes_time_and_on_fermi_an_issue_slot)
{
    const char *used = LOAD_WORD "st.global.u32 [%own], %r1;";
    EXPECT_EQ(counted(shared_access("plain", 128, used), "cycles") -
                  counted(shared_access("plain", 4, used), "cycles"),
              31);
    EXPECT_EQ(counted(shared_access("gtx480", 128, used), "stall.replay"), 31);
    EXPECT_EQ(counted(shared_access("plain", 128, used), "stall.replay"), 0);
}

static void expect_coalescing(const char *gpu, unsigned stride, unsigned offset,
                              unsigned transactions, unsigned sectors)
{
    Rig *rig = rig_for("%s", gpu);
    run_kernel(rig, 1, 32,
               TEXT("mad.wide.u32 %%d0, %%t, %u, %%base; ld.global.u32 %%r0, [%%d0+%u];"
                    "st.global.u32 [%%d0+%u], %%r0;",
                    stride, offset, offset));
    EXPECT_EQ(counted(rig, "global.load_transactions"), transactions);
    EXPECT_EQ(counted(rig, "global.load_sectors"), sectors);
    EXPECT_EQ(counted(rig, "global.store_sectors"), sectors);
}

Test(coalescing, crossing_a_128_byte_boundary_costs_a_transaction)
{
    expect_coalescing("plain", 4, 0, 1, 4);
    expect_coalescing("plain", 4, 4, 2, 5);
    expect_coalescing("gtx480", 4, 64, 2, 4);
}

Test(coalescing, strides_and_broadcasts)
{
    expect_coalescing("plain", 0, 0, 1, 1);
    expect_coalescing("plain", 8, 0, 2, 8);
    expect_coalescing("plain", 128, 0, 32, 32);
}

Test(coalescing, segments_are_32_64_or_128_bytes)
{
    // Bytes 4 to 67 need all of one line; bytes 68 to 131 need its upper half, and 32 more.
    expect_coalescing("g80 coalesce.rule=segments", 4, 4, 3, 4 + 2 + 1);
}

Test(coalescing, g80_needs_each_half_warp_aligned_and_in_order)
{
    expect_coalescing("g80", 4, 0, 2, 4);
    expect_coalescing("g80", 4, 4, 32, 32);
}

// One thread reads these offsets in turn, waiting for each.
static Rig *read_in_turn(const char *settings, const unsigned *offsets, unsigned count)
{
    Rig *rig = rig_for("plain core.count=1 %s", settings);
    const char *body = "";
    for (unsigned i = 0; i < count; i++)
        body = TEXT("%s ld.global.u32 %%r0, [%%base+%u];", body, offsets[i]);
    run_kernel(rig, 1, 1, body);
    return rig;
}

#define MISSES(settings, ...)                                                                     \
    counted(                                                                                      \
        read_in_turn(settings, (unsigned[]){__VA_ARGS__}, COUNT_OF(((unsigned[]){__VA_ARGS__}))), \
        "l1.misses")

Test(l1, a_miss_brings_a_sector_or_a_line)
{
    EXPECT_EQ(MISSES("l1.fetch=sector", 0, 4, 32, 96, 0), 3);
    EXPECT_EQ(MISSES("l1.fetch=line", 0, 4, 32, 96, 0), 1);
    EXPECT_EQ(MISSES("l1.size=0", 0, 0), 0);
}

// Two ways: A B A C A. LRU gives up B for C, and FIFO gives up A.
Test(l1, lru_keeps_the_line_that_fifo_evicts)
{
    EXPECT_EQ(MISSES("l1.size=256 l1.ways=2 l1.replacement=lru", 0, 128, 0, 256, 0), 3);
    EXPECT_EQ(MISSES("l1.size=256 l1.ways=2 l1.replacement=fifo", 0, 128, 0, 256, 0), 4);
}

// With 64 sets of two ways, lines 8 KiB apart share one set.
Test(l1, hashing_spreads_a_stride_that_modulo_piles_up)
{
    EXPECT_EQ(MISSES("l1.size=16KiB l1.ways=2 l1.index=modulo", 0, 8192, 16384, 0, 8192, 16384), 6);
    EXPECT_EQ(MISSES("l1.size=16KiB l1.ways=2 l1.index=hashed", 0, 8192, 16384, 0, 8192, 16384), 3);
}

Test(l1, misses_to_one_line_merge)
{
    Rig *rig = rig_for("plain core.count=1");
    run_kernel(rig, 1, 256, "ld.global.u32 %r0, [%base];");
    EXPECT_EQ(counted(rig, "l1.misses"), 8);
    EXPECT_EQ(counted(rig, "l1.merged"), 7);
    EXPECT_EQ(counted(rig, "dram.reads"), 1);
    EXPECT_EQ(counted(rig, "lsu.blocked_merges"), 0);

    rig = rig_for("plain core.count=1 l1.merges=2");
    run_kernel(rig, 1, 256, "ld.global.u32 %r0, [%base];");
    EXPECT_EQ(counted(rig, "l1.misses"), 2);
    cr_expect_gt(counted(rig, "lsu.blocked_merges"), 200);
}

// Eight lanes miss on eight lines of one set. A trip to DRAM and back takes over 300 cycles.
static uint64_t blocked(const char *settings, const char *counter)
{
    Rig *rig = rig_for("plain core.count=1 l1.size=16KiB l1.ways=4 l1.index=modulo %s", settings);
    run_kernel(rig, 1, 8, "mad.wide.u32 %d0, %t, 4096, %base; ld.global.u32 %r0, [%d0];");
    return counted(rig, counter);
}

Test(l1, finite_structures_hold_up_the_queue)
{
    cr_expect_gt(blocked("l1.allocate=miss", "lsu.blocked_ways"), 300);
    EXPECT_EQ(blocked("l1.allocate=miss l1.ways=8", "lsu.blocked_ways"), 0);
    EXPECT_EQ(blocked("l1.allocate=fill", "lsu.blocked_ways"), 0);
    cr_expect_gt(blocked("l1.pending=7", "lsu.blocked_table"), 300);
    EXPECT_EQ(blocked("l1.pending=8", "lsu.blocked_table"), 0);
    cr_expect_gt(blocked("crossbar.credits=7", "lsu.blocked_crossbar"), 300);
}

static uint64_t load_misses(const char *settings, const char *body)
{
    Rig *rig = rig_for("plain core.count=1 %s", settings);
    run_kernel(rig, 1, 32, body);
    return counted(rig, "l1.misses") - counted(rig, "l1.write_misses");
}

#define LOAD "ld.global.u32 %r0, [%own];"
#define STORE "st.global.u32 [%own], %r0;"

Test(l1, write_policies)
{
    EXPECT_EQ(load_misses("l1.write=through", LOAD STORE LOAD), 4);
    EXPECT_EQ(load_misses("l1.write=evict", LOAD STORE LOAD), 8);
    EXPECT_EQ(load_misses("l1.write_allocate=true", STORE LOAD), 0);
    EXPECT_EQ(load_misses("l1.write_allocate=false", STORE LOAD), 4);
    EXPECT_EQ(load_misses("l1.write_allocate=true", "st.global.u8 [%own], %r0;" LOAD), 4);
}

Test(l1, stores_of_parts_of_sectors_can_be_denied_a_line)
{
#define IN_HALVES "st.global.u16 [%own], %r0; st.global.u16 [%own+2], %r0;"
    EXPECT_EQ(load_misses("l1.partial_allocate=true", IN_HALVES LOAD), 0);
    EXPECT_EQ(load_misses("l1.partial_allocate=false", IN_HALVES LOAD), 4);
    EXPECT_EQ(load_misses("l1.partial_allocate=false", STORE LOAD), 0);
}

static uint64_t hits_of_two(const char *settings, const char *load)
{
    Rig *rig = rig_for("plain core.count=1 %s", settings);
    run_kernel(rig, 1, 32, TEXT("%s %%r0, [%%own]; %s %%r0, [%%own];", load, load));
    return counted(rig, "l1.accesses") - counted(rig, "l1.misses");
}

Test(l1, global_loads_can_be_kept_only_when_they_ask)
{
    EXPECT_EQ(hits_of_two("l1.global_loads=true", "ld.global.u32"), 4);
    EXPECT_EQ(hits_of_two("l1.global_loads=false", "ld.global.u32"), 0);
    EXPECT_EQ(hits_of_two("l1.global_loads=false", "ld.global.nc.u32"), 4);
    EXPECT_EQ(hits_of_two("l1.global_loads=false", "ld.global.ca.u32"), 4);
}

Test(l1, a_fence_empties_it_unless_it_is_for_the_block_alone)
{
    EXPECT_EQ(load_misses("", LOAD "membar.gl;" LOAD), 8);
    EXPECT_EQ(load_misses("", LOAD "membar.cta;" LOAD), 4);
}

Test(l1, local_memory_coalesces_and_can_stay_in_the_core)
{
    const char *body = ".local .align 4 .b8 slot[8]; st.local.u32 [slot+4], %t;"
                       "ld.local.u32 %r0, [slot+4];";
    Rig *through = rig_for("plain l1.local_write=through");
    Rig *back = rig_for("plain l1.local_write=back");
    run_kernel(through, 1, 32, body);
    run_kernel(back, 1, 32, body);
    EXPECT_EQ(counted(back, "local.sectors"), 8);
    EXPECT_EQ(counted(through, "l2.accesses") - counted(back, "l2.accesses"), 4);
}

Test(constants, each_different_address_takes_a_pass)
{
    Rig *rig = rig_for("plain");
    rig->prelude = ".const .u32 table[4] = {10, 20, 30, 40};";
    run_kernel(rig, 1, 32,
               "and.b32 %r0, %t, 3; mov.u64 %d0, table; mad.wide.u32 %d0, %r0, 4, %d0;"
               "ld.const.u32 %r0, [%d0];" STORE);
    EXPECT_EQ(counted(rig, "constant.accesses"), 4);
    EXPECT_EQ(rig->words[6], 30);
}

// The reduction is performed at the L2, long after the load could have hit in the L1.
Test(order, a_plain_access_waits_for_an_earlier_atomic_to_its_address)
{
    Rig *rig = rig_for("plain");
    run_kernel(rig, 1, 32,
               LOAD "add.u32 %r0, %r0, 5; red.global.add.u32 [%own], %r0;" LOAD
                    "st.global.u32 [%own+128], %r0;");
    EXPECT_EQ(rig->words[32], 5);
    cr_expect_gt(counted(rig, "lsu.blocked_order"), 100);
}

// Block 0's atomics queue at one slice, and its flag is at another. Block 1 waits for the flag.
Test(order, a_fence_covers_what_a_barrier_ordered_before_it)
{
    Rig *rig = rig_for("plain");
    run_kernel(
        rig, 2, 1024,
        "setp.ge.u32 %p0, %t, 1024; @%p0 bra reader; red.global.add.u32 [%base], 1; bar.sync 0;"
        "setp.ne.u32 %p0, %t, 0; @%p0 exit; membar.gl; st.volatile.global.u32 [%base+256], 1; exit;"
        "reader: setp.ne.u32 %p0, %t, 1024; @%p0 exit; spin: ld.volatile.global.u32 %r0, "
        "[%base+256];"
        "setp.eq.u32 %p0, %r0, 0; @%p0 bra spin; membar.gl;"
        "ld.global.u32 %r0, [%base];"
        "st.global.u32 [%base+512], %r0;");
    EXPECT_EQ(rig->words[128], 1024);
}
