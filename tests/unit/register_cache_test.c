// The register file cache, against accesses counted on paper.
#include "rig.h"
#include "simtlab/last_use.h"
#include "simtlab/mechanism.h"

// With one instruction at a time, results arrive in the program's order.
#define CACHE                                                                      \
    "plain core.count=1 core.schedulers=1 memory.model=fixed regfile.model=cache " \
    "regfile.war=commit "

// Compiled, it is r0 = lane; r1 = r0 + 1; r0 = r0 + 2; r0 = r1 * r0; store r0.
static const char PRODUCT[] = "mov.u32 %r0, %laneid; add.u32 %r1, %r0, 1; add.u32 %r2, %r0, 2;"
                              "mul.lo.u32 %r3, %r1, %r2; st.global.u32 [%base], %r3;";

static Rig *ran(const char *settings, unsigned threads, const char *body)
{
    Rig *rig = rig_for(CACHE "%s", settings);
    run_kernel(rig, 1, threads, body);
    return rig;
}

#define EXPECT_MAIN_FILE(rig, reads, writes)         \
    EXPECT_EQ(counted(rig, "regfile.reads"), reads); \
    EXPECT_EQ(counted(rig, "regfile.writes"), writes)

Test(register_cache, keeps_short_lived_values_from_the_main_file)
{
    Rig *rig = ran("", 32, PRODUCT);
    EXPECT_MAIN_FILE(rig, 0, 0);
    EXPECT_EQ(counted(rig, "cache.reads"), 5);
    EXPECT_EQ(counted(rig, "cache.writes"), 4);

    // With one entry, r1 evicts r0 and then r0 evicts r1, each before its last read.
    rig = ran("cache.entries=1", 32, PRODUCT);
    EXPECT_MAIN_FILE(rig, 2, 2);
    EXPECT_EQ(counted(rig, "cache.evictions"), 2);
}

// r0 has just been read when r2 needs an entry, but it is the oldest.
Test(register_cache, evicts_the_oldest_and_writes_back_only_what_is_live)
{
    const char *three = "mov.u32 %r0, %laneid; mov.u32 %r1, %clock; add.u32 %r2, %r0, 1;";
    const char *stores = "st.global.u32 [%base], %r0; st.global.u32 [%base], %r0;"
                         "st.global.u32 [%base], %r1; st.global.u32 [%base], %r2;";
    Rig *rig = ran("cache.entries=2", 32, TEXT("%s %s", three, stores));
    EXPECT_MAIN_FILE(rig, 2, 1);

    // r1 evicts r0, which is live. The sum goes in r0 and evicts r1, which is dead.
    const char *sum = "mov.u32 %r0, %laneid; mov.u32 %r1, %clock; add.u32 %r2, %r0, %r1;"
                      "st.global.u32 [%base], %r2;";
    EXPECT_EQ(counted(ran("cache.entries=1", 32, sum), "cache.evictions"), 1);
    EXPECT_EQ(counted(ran("cache.entries=1 cache.liveness=false", 32, sum), "cache.evictions"), 2);
}

Test(register_cache, is_passed_by_a_load_and_flushed_by_the_wait_for_it)
{
    const char *body = "mov.u32 %r0, %laneid; ld.global.u32 %r1, [%base]; add.u32 %r2, %r0, %r1;"
                       "st.global.u32 [%base], %r2;";
    Rig *rig = ran("", 32, body);
    EXPECT_MAIN_FILE(rig, 2, 2);
    EXPECT_EQ(counted(rig, "cache.flushed"), 1);
    EXPECT_EQ(counted(rig, "cache.bypasses"), 1);
    rig = ran("cache.flushes=false", 32, body);
    EXPECT_MAIN_FILE(rig, 1, 1);
}

Test(register_cache, has_entries_for_only_so_many_warps)
{
    Rig *rig = ran("cache.warps=1 cache.flushes=false", 64, PRODUCT);
    EXPECT_MAIN_FILE(rig, 5, 4);
    // A pool of one passes the entries from warp to warp.
    rig = ran("cache.warps=1 warp.scheduler=active-pool active_pool.warps=1", 128, PRODUCT);
    EXPECT_MAIN_FILE(rig, 0, 0);
}

// Eight lanes of r0 are in the cache, and the rest in the main file.
Test(register_cache, a_read_after_a_partial_write_uses_both_levels)
{
    const char *start =
        "ld.global.u32 %r0, [%base]; mov.u32 %r1, %laneid; setp.ge.u32 %p0, %r1, 8;";
    const char *writes[] = {"@!%p0 add.u32 %r0, %r1, 1;",
                            "@%p0 bra join; add.u32 %r0, %r1, 1; join:"};
    for (unsigned i = 0; i < COUNT_OF(writes); i++) {
        Rig *rig = ran("cache.flushes=false", 32,
                       TEXT("%s %s st.global.u32 [%%base], %%r0;", start, writes[i]));
        EXPECT_MAIN_FILE(rig, 1, 1);
        EXPECT_EQ(counted(rig, "cache.reads"), 3);
    }
}

static void mark_too_soon(void *self, unsigned warp, const SimtlabKernel *kernel)
{
    (void)self, (void)warp;
    static uint16_t r0 = SIMTLAB_PREDICATES;
    ((SimtlabLastUse *)simtlab_last_uses(kernel))[1].after = (SimtlabMarks){&r0, 1};
}

SIMTLAB_MECHANISM(hasty, .seam = "scalar.model", .name = "hasty", .summary = "",
                  .operands.start = mark_too_soon);

Test(register_cache, sim_check_catches_a_wrong_last_read)
{
    Rig *rig = rig_for(CACHE "scalar.model=hasty");
    cr_expect_not(try_kernel(rig, 1, 32, PRODUCT));
    expect_error(rig, ERROR_MODEL, "regfile.model=cache read a value that it had dropped: r0");
}
