// Sleeping, the window's length and repetition change no counter, and no value of a racy kernel.
#include "racy_rig.h"
#include "random_settings.h"

static void expect_same(const Rig *reference, const char *machine, const char *way)
{
    Rig *rig = race_twice(rig_for("%s %s", machine, way));
    expect_identical(rig, reference, TEXT("%s, %s", machine, way));
    simtlab_device_close(rig->device);
}

static Rig *stepped_on(const char *machine)
{
    return race_twice(rig_for("%s sim.step=true sim.window=1", machine));
}

Test(determinism, every_legal_window_gives_what_stepping_does)
{
    static const struct {
        const char *machine;
        unsigned longest;
    } MACHINES[] = {{"plain core.count=3 memory.partitions=4 l2.size=16KiB", 28},
                    {"gtx480 core.count=3", 48},
                    {"g80 core.count=2", 40}};
    for (unsigned m = 0; m < COUNT_OF(MACHINES); m++) {
        const Rig *stepped = stepped_on(MACHINES[m].machine);
        for (unsigned window = 0; window <= MACHINES[m].longest; window++)
            expect_same(stepped, MACHINES[m].machine, TEXT("sim.window=%u", window));
        expect_same(stepped, MACHINES[m].machine, "sim.step=true");
    }
}

Test(determinism, random_machines_sleep_without_changing_anything)
{
    uint64_t seed = 7;
    for (unsigned i = 0; i < trials_of(40); i++) {
        const char *machine = with_small_queues("plain core.count=3 memory.partitions=3", &seed);
        Rig *stepped = stepped_on(machine);
        expect_same(stepped, machine, "sim.window=0");
        simtlab_device_close(stepped->device);
    }
}

Test(determinism, the_cycle_limit_is_exact)
{
    for (unsigned window = 0; window < 3; window++) {
        Rig *rig = rig_for("plain sim.max_cycles=5001 sim.window=%u", window);
        cr_assert(!try_kernel(rig, 4, 64, "again: red.global.add.u32 [%own], 1; bra again;"));
        expect_error(rig, ERROR_CYCLE_LIMIT, "5001 cycles");
        EXPECT_EQ(counted(rig, "cycles"), 5001);
        EXPECT_EQ(slots_accounted(rig->result.counts), 5001ULL * 80 * 4);
    }
}
