// Sleeps, and calls into the device's runtime.
#include "rig.h"

static uint64_t cycles_for(const char *body)
{
    Rig *rig = rig_for("plain core.count=1 memory.model=fixed clock.core=1000");
    rig->prelude = ".extern .func (.param .b64 r) malloc(.param .b64 size);";
    run_kernel(rig, 1, 32, body);
    return counted(rig, "stall.sleep");
}

// At 1000 MHz a nanosecond is a cycle, and the slot that issued it is the first of them.
Test(pauses, a_warp_sleeps_for_its_longest_lane_and_at_most_a_millisecond)
{
    EXPECT_EQ(cycles_for("nanosleep.u32 500;"), 499);
    EXPECT_EQ(cycles_for("mul.lo.u32 %r0, %t, 100; nanosleep.u32 %r0;"), 3099);
    EXPECT_EQ(cycles_for("nanosleep.u32 5000000;"), 999999);
}

Test(pauses, a_call_serves_its_threads_in_turn)
{
    const char *call = "{ .param .b64 size; .param .b64 r; st.param.b64 [size], 8;"
                       "call (r), malloc, (size); }";
    EXPECT_EQ(cycles_for(call), 2000 + 32 * 100 - 1);
}
