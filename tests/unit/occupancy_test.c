// Blocks in a core are the least that threads, registers, shared memory and block slots allow.
#include "rig.h"

static void expect_blocks(const char *gpu, unsigned threads, unsigned registers, unsigned shared,
                          unsigned blocks, unsigned limit)
{
    Rig *rig = rig_for("%s sim.functional=true", gpu);
    Occupancy occupancy = find_occupancy(rig->config, threads, registers, shared);
    EXPECT_EQ(occupancy.blocks, blocks);
    EXPECT_EQ(occupancy.limit, limit);
}

Test(occupancy, each_resource_can_be_the_limit)
{
    expect_blocks("g80", 256, 10, 0, 768 / 256, LIMIT_THREADS);
    expect_blocks("g80", 256, 11, 0, 8192 / (11 * 256), LIMIT_REGISTERS);
    expect_blocks("g80", 64, 10, 0, 8, LIMIT_BLOCK_SLOTS);
    expect_blocks("g80", 128, 10, 5120, 16384 / 5120, LIMIT_SHARED);
    expect_blocks("gtx480", 256, 32, 0, 32768 / (32 * 256), LIMIT_REGISTERS);
    expect_blocks("gtx480", 1024, 16, 0, 1, LIMIT_THREADS);
    expect_blocks("plain", 32, 32, 0, 32, LIMIT_BLOCK_SLOTS);
    expect_blocks("plain", 256, 32, 40 << 10, 2, LIMIT_SHARED);
}

Test(occupancy, allocations_are_rounded_up)
{
    // 37 registers become 40; each quarter of the file then holds 12 warps.
    expect_blocks("plain", 128, 37, 0, 12, LIMIT_REGISTERS);
    expect_blocks("plain", 320, 37, 0, 4, LIMIT_REGISTERS);
    expect_blocks("plain", 65, 16, 0, 64 / 3, LIMIT_THREADS);
    expect_blocks("plain", 32, 16, (24 << 10) + 1, 3, LIMIT_SHARED);
}

// Each block takes one trip to memory, so the kernel takes that long for every wave of blocks.
Test(dispatch, a_core_holds_no_more_blocks_than_its_occupancy)
{
    for (unsigned each = 1; each <= 4; each *= 2) {
        Rig *rig = rig_for("plain core.count=2 memory.model=fixed memory.latency=10000");
        rig->dynamic_shared = (48 << 10) / each;
        run_kernel(rig, 16, 32, "ld.global.u32 %r0, [%own];");
        EXPECT_EQ(counted(rig, "cycles") / 10000, 16 / (2 * 2 * each));
    }
}

Test(dispatch, blocks_go_round_the_cores)
{
    Rig *rig = rig_for("plain core.count=3");
    run_kernel(rig, 8, 1, "mov.u32 %r0, %smid; st.global.u32 [%own], %r0;");
    for (unsigned block = 0; block < 8; block++)
        EXPECT_EQ(rig->words[block], block % 3);
}

Test(launches, one_that_cannot_fit_names_the_limit_and_spoils_nothing)
{
    Rig *rig = rig_for("g80 sim.registers=20");
    cr_assert(!try_kernel(rig, 1, 513, ""));
    expect_error(rig, ERROR_LAUNCH_SHAPE, "513; it must be from 1 to 512 (launch.threads)");
    cr_assert(!try_kernel(rig, 0, 32, ""));
    expect_error(rig, ERROR_LAUNCH_SHAPE, "launch.grid_x");
    cr_assert(!try_kernel(rig, 1, 512, ""));
    expect_error(rig, ERROR_LAUNCH_RESOURCES, "more registers than a core's 8192");
    rig->dynamic_shared = 16385;
    cr_assert(!try_kernel(rig, 1, 32, ""));
    expect_error(rig, ERROR_LAUNCH_SHARED, "the limit is 16384");
    rig->dynamic_shared = 0;
    rig->tuning = ".maxntid 64";
    cr_assert(!try_kernel(rig, 1, 65, ""));
    expect_error(rig, ERROR_LAUNCH_SHAPE, "launch bounds allow 64");
    run_kernel(rig, 1, 64, "");
}
