// Two programs on one GPU, with their memory at the same addresses.
#include "gpu/dispatch/sharing.h"
#include "preempt_rig.h"

#define MACHINE "plain core.blocks=1 memory.partitions=2 clock.core=1000 launch.latency=0 "
#define FIXED " memory.model=fixed memory.latency=100"

// The second program's rig. It has memory of its own, and the first's GPU.
static Rig *guest_of(const Rig *host)
{
    Rig *guest = NEW(lasting_arena(), Rig);
    *guest = *host;
    guest->device = simtlab_device_open_guest(host->device);
    cr_assert(simtlab_device_allocate(guest->device, RIG_BYTES) == host->address);
    guest->words = (uint32_t *)simtlab_device_bytes(guest->device, host->address, RIG_BYTES);
    return guest;
}

static void run_both(Rig *host, Rig *guest, unsigned blocks, const char *body)
{
    cr_assert(queue_kernel(host, blocks, 32, body) && queue_kernel(guest, blocks, 32, body));
    cr_assert(finish_all(host), "%s", host->error.message);
}

// Each of the 4 blocks reads a line of 4 sectors, and every one of them has to come from DRAM.
Test(sharing, programs_have_their_own_values_and_tags)
{
    const char *body = "ld.global.u32 %r0, [%own]; add.u32 %r0, %r0, 1; st.global.u32 [%own], %r0;";
    Rig *host = rig_for(MACHINE "core.count=1 icache.prefetch=0");
    Rig *guest = guest_of(host);
    host->words[100] = 10;
    guest->words[100] = 20;
    run_both(host, guest, 4, body);
    EXPECT_EQ(host->words[100], 11);
    EXPECT_EQ(guest->words[100], 21);
    EXPECT_EQ(in_all(host, "dram.reads"), 2UL * 4 * 4);
}

Test(sharing, by_cores_each_keeps_to_its_own_until_the_other_ends)
{
    Rig *host = rig_for(MACHINE "core.count=4 share.by=cores share.cores=1" FIXED);
    Rig *guest = guest_of(host);
    run_both(host, guest, 6, "mov.u32 %r0, %smid; st.global.u32 [%own], %r0; nanosleep.u32 5000;");
    // The second has three cores, and so ends after two rounds. The first's fourth block is later.
    for (size_t block = 0; block < 6; block++)
        cr_expect(guest->words[32 * block] != 0);
    EXPECT_EQ(host->words[0] + host->words[32], 0);
    EXPECT_EQ(host->words[64] + host->words[96] + host->words[128] + host->words[160], 1 + 2 + 3);
    EXPECT_EQ(in_all(host, "preempt.requests"), 0);
}

// Each notes when it first runs, and ends once it sees that cycle 10,500 has passed.
static const char *const UNTIL_LATE =
    "mov.u32 %r0, %clock; st.global.u32 [%own], %r0;"
    "again: mov.u32 %r0, %clock; setp.lt.u32 %p0, %r0, 10500; @%p0 bra again;";

// The core changes hands at 1,000, 2,000 and so on, until the first program ends in the 11th turn.
Test(sharing, by_time_they_take_turns_though_both_would_fit)
{
    Rig *host = rig_for(MACHINE "core.count=1 core.blocks=2 share.by=time share.slice=1000 "
                                "preempt.policy=switch" FIXED);
    Rig *guest = guest_of(host);
    run_both(host, guest, 1, UNTIL_LATE);
    EXPECT_EQ(in_all(host, "preempt.requests"), 10);
    EXPECT_EQ(in_all(host, "preempt.switched"), 10);
    EXPECT_EQ(host->words[0] / 1000, 0);
    EXPECT_EQ(guest->words[0] / 1000, 1);
}

static Rig *after_short_turns(const char *policy, const char *way, unsigned threads)
{
    Rig *host = rig_for(MACHINE "core.count=2 share.by=time share.slice=150 sim.max_cycles=2000000 "
                                "preempt.policy=%s %s",
                        policy, way);
    host->threads = (unsigned)larger(host->threads, threads);
    Rig *guest = guest_of(host);
    run_both(host, guest, 3,
             "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 20; @%p0 bra again;"
             "st.global.u32 [%own], %r0;");
    EXPECT_EQ(host->words[95] + guest->words[95], 40);
    return host;
}

// A turn is shorter than a block's life, and than the restoring of its context.
Test(sharing, every_policy_gets_somewhere_in_short_turns_at_any_window)
{
    static const char *const POLICIES[] = {"none", "drain", "switch", "flush", "chimera"};
    for (unsigned i = 0; i < COUNT_OF(POLICIES); i++) {
        Rig *rig = after_short_turns(POLICIES[i], "sim.step=false", 1);
        cr_expect(in_all(rig, "preempt.requests") > 0);
        expect_same_totals(after_short_turns(POLICIES[i], "sim.step=true sim.window=1", 1), rig,
                           POLICIES[i]);
        expect_same_totals(after_short_turns(POLICIES[i], "sim.step=false", 3), rig, POLICIES[i]);
    }
}

Test(sharing, turnaround_and_throughput_are_of_normalised_times)
{
    Rig *rig = rig_for("plain");
    count_turnarounds(rig->device->gpu->counts, (Turnaround[]){{1000, 1250}, {100, 400}});
    EXPECT_EQ(in_all(rig, "share.mean_turnaround"), (1250 + 4000) / 2);
    EXPECT_EQ(in_all(rig, "share.throughput"), 800 + 250);
}
