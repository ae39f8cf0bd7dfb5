// Deadlock detection where a warp's lanes go round a loop each at its own pace.
#include "rig.h"

static const char *const MODELS[] = {"stack", "barriers",  "dwf",        "tbc",      "large-warp",
                                     "dws",   "dual-path", "multi-path", "frontiers"};

static Rig *rig_under(const char *model)
{
    return rig_for("plain core.count=1 core.schedulers=1 core.threads=1024 divergence.model=%s",
                   model);
}

// Each thread's bits choose the loads that it makes on a trip. It ends when `flag` sets %r1.
static const char *uneven_loop(const char *flag)
{
    const char *loads = "";
    for (unsigned i = 0; i < 4; i++)
        loads = TEXT("%s and.b32 %%r2, %%r0, %u; setp.eq.u32 %%p0, %%r2, 0; @%%p0 bra skip%u;"
                     "ld.volatile.global.u32 %%r3, [%%own+%u]; add.u32 %%r0, %%r0, %%r3; skip%u:",
                     loads, 1U << i, i, 4096 * (i + 1), i);
    return TEXT("mul.lo.u32 %%r0, %%t, 2654435761; shr.u32 %%r0, %%r0, 20; mov.u32 %%r4, 0;"
                "again: %s %s setp.eq.u32 %%p1, %%r1, 0; @%%p1 bra again;",
                loads, flag);
}

#define READ_FLAG "ld.volatile.global.u32 %r1, [%base];"

Test(drifting, lanes_that_wait_for_nobody_are_a_deadlock, .timeout = 60)
{
    for (unsigned m = 0; m < COUNT_OF(MODELS); m++) {
        Rig *rig = rig_under(MODELS[m]);
        cr_assert(!try_kernel(rig, 1, 256, uneven_loop(READ_FLAG)));
        expect_error(rig, ERROR_DEADLOCK, "spin in a loop");
    }
}

// Thread 37 alone counts its trips, in a register or in local memory, and then sets the flag.
Test(drifting, one_lane_that_gets_somewhere_is_enough, .timeout = 60)
{
    const char *const counts[] = {
        "@%p2 add.u32 %r4, %r4, 1; setp.eq.u32 %p3, %r4, 2000;",
        ".local .u32 trips; ld.volatile.local.u32 %r4, [trips]; @%p2 add.u32 %r4, %r4, 1;"
        "st.volatile.local.u32 [trips], %r4; setp.eq.u32 %p3, %r4, 2000; mov.u32 %r4, 0;"};
    for (unsigned i = 0; i < COUNT_OF(counts); i++) {
        Rig *rig = rig_under("dwf");
        run_kernel(rig, 1, 64,
                   uneven_loop(TEXT("setp.eq.u32 %%p2, %%t, 37; %s"
                                    "@%%p3 st.volatile.global.u32 [%%base], %%t; %s",
                                    counts[i], READ_FLAG)));
        EXPECT_EQ(rig->words[0], 37);
    }
}
