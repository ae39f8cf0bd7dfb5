// Clocks that change during a run.
#include "memory_rig.h"

#define SMALL "plain core.count=2 memory.partitions=2 l2.size=16KiB "
#define ALL_AT(megahertz) \
    "clock.crossbar=" #megahertz " clock.l2=" #megahertz " clock.dram=" #megahertz

static const Rig *stream(const char *settings)
{
    Rig *rig = rig_for(SMALL "%s", settings);
    run_kernel(rig, 64, 256, "ld.global.u32 %r0, [%own]; st.global.u32 [%own+65536], %r0;");
    return rig;
}

Test(clocks, a_change_at_the_start_is_a_machine_with_those_clocks)
{
    const char *const pairs[][2] = {
        {"clock.schedule=0:memory=50", ALL_AT(500)},
        {"clock.schedule=0:core=50", "clock.core=500"},
        {"clock.schedule=0:core=200,0:memory=125", "clock.core=2000 " ALL_AT(1250)},
    };
    const char *const counters[] = {"cycles", "time_ns", "dram.activates", "l2.stall_cycles"};
    for (unsigned i = 0; i < COUNT_OF(pairs); i++) {
        const Rig *changed = stream(TEXT("clock.core=1000 " ALL_AT(1000) " %s", pairs[i][0]));
        const Rig *built = stream(TEXT("clock.core=1000 " ALL_AT(1000) " %s", pairs[i][1]));
        for (unsigned c = 0; c < COUNT_OF(counters); c++)
            EXPECT_EQ(counted(changed, counters[c]), counted(built, counters[c]));
    }
}

// With both domains slowed alike, only the length of a cycle changes: from 1 ns to 2 and then 4.
Test(clocks, real_time_adds_up_each_spell)
{
    uint64_t cycles = counted(stream("clock.core=1000"), "cycles");
    const Rig *rig = stream(
        "clock.core=1000 clock.schedule=3000:core=50,3000:memory=50,3500:core=25,3500:memory=25");
    EXPECT_EQ(counted(rig, "cycles"), cycles);
    EXPECT_EQ(counted(rig, "time_ns"), 3000 + 500 * 2 + (cycles - 3500) * 4);
    uint64_t totals[SIMTLAB_MAX_COUNTERS];
    system_totals(rig->device->system, totals);
    EXPECT_EQ(totals[counter_named("time_ns")->index], counted(rig, "time_ns"));
}

Test(clocks, the_cycle_in_progress_ends_at_the_new_rate)
{
    Clock clock = {.period = 100};
    clock_change(&clock, 300, 240);
    EXPECT_EQ(edge_from(clock, 240), 3);
    EXPECT_EQ(edge_time(clock, 3), 240 + 60 * 3);
    EXPECT_EQ(next_edge(clock, 421), 720);
}

Test(clocks, every_window_sees_the_same_changes)
{
    expect_every_window_agrees("gtx480 core.count=2 l2.size=24KiB clock.schedule=3501:core=85,"
                               "9000:memory=400,9003:core=25,30000:memory=33,41111:core=115");
    expect_every_window_agrees(SMALL "crossbar.latency=7 clock.schedule=3000:memory=400,"
                                     "5000:core=25,9000:core=400,12000:memory=77");
}

// The crossing falls from 400 cycles to 25 while a thread's stores are on their way.
Test(clocks, a_faster_crossbar_keeps_a_cores_requests_in_order)
{
    for (unsigned cycle = 4000; cycle < 5500; cycle += 50) {
        Rig *rig =
            rig_for(SMALL "crossbar.latency=100 clock.schedule=0:memory=25,%u:memory=400", cycle);
        run_kernel(rig, 1, 1,
                   "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; st.volatile.global.u32 [%own], %r0;"
                   "setp.lt.u32 %p0, %r0, 20; @%p0 bra again;");
        EXPECT_EQ(rig->words[0], 20);
        simtlab_device_close(rig->device);
    }
}

// A MiB at 1000 MB/s, after 1000 ns to set up and 500 to cross.
Test(clocks, the_link_keeps_its_real_speed)
{
    Rig *rig = rig_for(SMALL "link.bandwidth=1000 clock.schedule=0:core=50,0:memory=200");
    Copy copy = simple_copy(rig->address, (uintptr_t)NEW_ARRAY(rig->arena, char, 1 << 20), 1 << 20);
    simtlab_work_submit(simtlab_copy_work(rig->device, &copy, false));
    cr_assert(finish_all(rig));
    const System *system = rig->device->system;
    cr_expect_float_eq((double)nanoseconds_between(&system->clocks, 0, system->now),
                       (1 << 20) + 1500, 20);
}

static void expect_settled(void *self, uint64_t cycle)
{
    Rig *rig = self;
    EXPECT_EQ(cycle, 3000);
    EXPECT_EQ(rig->device->system->clocks.speeds.core, 100);
    EXPECT_EQ(slots_accounted(rig->device->gpu->counts), 3000ULL * 2 * 4);
    rig->words[0]++;
}

Test(clocks, an_observer_hears_of_a_change_with_counters_settled)
{
    Rig *rig = rig_for(SMALL "clock.schedule=3000:core=85,3000:memory=115");
    Clocks *clocks = &rig->device->system->clocks;
    clocks->changing = expect_settled;
    clocks->self = rig;
    run_kernel(rig, 64, 256, "ld.volatile.global.u32 %r0, [%own];");
    EXPECT_EQ(rig->words[0], 1);
    EXPECT_EQ(clocks->speeds.core, 85);
    EXPECT_EQ(clocks->speeds.memory, 115);
}

Test(clocks, a_schedule_that_cannot_be_read_is_refused)
{
    const char *const texts[] = {
        "5",         "5:core",       "5:l2=90",    "-5:core=90",
        "5:core=24", "5:memory=401", "5:core=90x", "99999999999999999999:core=90"};
    for (unsigned i = 0; i < COUNT_OF(texts); i++)
        expect_impossible(TEXT("clock.schedule=%s", texts[i]), "CYCLE:core=PERCENT");
}

Test(clocks, sleeps_and_the_global_timer_keep_real_time)
{
    Rig *rig = rig_for("plain core.count=1 clock.core=1000 clock.schedule=100:core=50");
    run_kernel(rig, 1, 32,
               "mov.u64 %d0, %globaltimer; mov.u32 %r0, %clock; nanosleep.u32 100000;"
               "mov.u64 %d1, %globaltimer; mov.u32 %r1, %clock; sub.u64 %d1, %d1, %d0;"
               "sub.u32 %r1, %r1, %r0; st.global.u64 [%base], %d1; st.global.u32 [%base+8], %r1;");
    EXPECT_EQ(rig->wide[0] / 1000, 100);
    EXPECT_EQ(rig->words[2] / 1000, 50);
}
