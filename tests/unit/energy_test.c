// Energy, against arithmetic on paper. Every figure is in femtojoules.

#include <string.h>

#include "observe/energy.h"
#include "rig.h"

// At the reference process and voltage, with cycles of 1 ns, so that a mW is 1000 fJ a cycle.
#define PLAIN                                                                                 \
    "plain core.count=2 clock.core=1000 power.core_clock=1000 power.node=40 power.slope=100 " \
    "launch.latency=100 "

static Rig *metered(const char *settings)
{
    Rig *rig = rig_for(PLAIN "%s", settings);
    energy_attach(rig->device->system);
    return rig;
}

static int64_t price_at(const char *settings, SimtlabSpeeds speeds, const char *component,
                        const char *event)
{
    Prices prices;
    price_events(&prices, rig_for(PLAIN "%s", settings)->config, speeds);
    for (const Price *price = prices.items; price < prices.items + prices.count; price++)
        if (price->component == counter_named(TEXT("energy.%s", component)) &&
            price->event == (event ? counter_named(event) : NULL))
            return price->femtojoules;
    return -1;
}

static int64_t price(const char *settings, const char *component, const char *event)
{
    return price_at(settings, (SimtlabSpeeds){100, 100}, component, event);
}

Test(energy, switching_follows_the_node_and_the_square_of_the_voltage)
{
    EXPECT_EQ(price("", "double", "double.operations"), 50000);
    EXPECT_EQ(price("power.node=10", "double", "double.operations"), 12500);
    EXPECT_EQ(price("power.voltage=1800", "double", "double.operations"), 200000);
    // Wires do not shrink: 64 x 8 bits x 19 mm x 121 fJ.
    EXPECT_EQ(price("power.node=10", "crossbar", "crossbar.reply_flits"), 1177088);
}

Test(energy, voltage_follows_each_domain_s_clock)
{
    EXPECT_EQ(price("clock.core=800", "double", "double.operations"), 32000); // 0.8 squared
    EXPECT_EQ(price("clock.core=800 power.slope=50", "double", "double.operations"), 40500);
    EXPECT_EQ(price("clock.core=100", "double", "double.operations"), 22222); // at 600 mV
    SimtlabSpeeds fast_memory = {100, 200};
    EXPECT_EQ(price_at("", fast_memory, "double", "double.operations"), 50000);
    EXPECT_EQ(price_at("", fast_memory, "crossbar", "crossbar.reply_flits"), 4 * 1177088);
    EXPECT_EQ(price_at("", fast_memory, "dram_reads", "dram.reads"), 256 * 3480);
    EXPECT_EQ(price_at("", fast_memory, "dram_background", NULL), 2 * 32 * 385000);
    // At 80%, a cycle is 1.25 ns. Leakage is 0.8 of itself, and the clock's power 0.8 cubed.
    SimtlabSpeeds slow_cores = {80, 100};
    EXPECT_EQ(price_at("", slow_cores, "static_board", NULL), 25000000);
    EXPECT_EQ(price_at("", slow_cores, "static_cores", NULL), 2 * 280000);
    EXPECT_EQ(price_at("", slow_cores, "clock", NULL), 2 * 283 * 640);
}

Test(energy, larger_structures_cost_more)
{
    // 128KiB over 4 schedulers: one bank of 32KiB each, or four of 8KiB.
    const char *whole = "core.registers=32768 regfile.banks=1";
    EXPECT_EQ(price(whole, "regfile", "regfile.reads"), 64000 + 60800);
    EXPECT_EQ(price(whole, "regfile", "regfile.writes"), 88000 + 60800);
    EXPECT_EQ(price("core.registers=32768 regfile.banks=4", "regfile", "regfile.reads"),
              32000 + 60800);
    EXPECT_EQ(price(TEXT("%s warp.width=16", whole), "regfile", "regfile.reads"), 124800 / 2);
    EXPECT_EQ(price(whole, "static_regfile", NULL), 2 * 128 * 200);

    // A sector is four words of 64 bits.
    EXPECT_EQ(price("l1.size=8KiB l1.ways=4", "l1", "l1.accesses"), 40000 + 4 * 500);
    EXPECT_EQ(price("l1.size=32KiB l1.ways=8", "l1", "l1.accesses"), 80000 + 8 * 500);
    EXPECT_EQ(price("l1.size=0", "l1", "l1.accesses"), 0);
    EXPECT_EQ(price("l2.size=8MiB", "l2", "l2.misses"), 160000); // 64 slices of 128KiB
    EXPECT_EQ(price("shared.size=128KiB", "shared", "shared.bank_conflicts"), 16 * 40000);
    EXPECT_EQ(price("dram.row=4KiB", "dram_activates", "dram.activates"), 4 * 909000);
}

// Ten dependent multiply-adds in each of the first eight lanes.
static const char *eight_lanes(void)
{
    return TEXT("setp.ge.u32 %%p0, %%t, 8; @%%p0 ret; ld.global.f32 %%r0, [%%own]; %s"
                "st.global.f32 [%%own], %%r0;",
                repeated("fma.rn.f32 %r0, %r0, %r0, %r0;", 10));
}

Test(energy, a_kernel_pays_for_its_active_lanes_and_its_cycles)
{
    Rig *rig = metered("l1.size=8KiB l1.ways=4");
    for (unsigned launch = 0; launch < 2; launch++) {
        run_kernel(rig, 1, 32, eight_lanes());
        EXPECT_EQ(counted(rig, "energy.float"), 10 * 8 * 12500);
        EXPECT_EQ(counted(rig, "energy.lsu"), 2 * 8 * 3200);
        EXPECT_EQ(counted(rig, "energy.l1"), 2 * 42000 + 40000); // a load, its fill and a store
        EXPECT_EQ(counted(rig, "energy.static_board"), counted(rig, "cycles") * 20000000);
        EXPECT_EQ(counted(rig, "energy.scheduler"), counted(rig, "warp_instructions") * 1000);
        uint64_t sum = 0;
        for (unsigned i = 0; i < registry()->counter_count; i++)
            if (strncmp(registry()->counters[i]->name, "energy.", strlen("energy.")) == 0)
                sum += rig->result.counts[registry()->counters[i]->index];
        EXPECT_EQ(sum, 2 * counted(rig, "energy.total"));
    }
}

Test(energy, a_miss_that_merges_fills_nothing)
{
    Rig *rig = metered("l1.size=8KiB l1.ways=4");
    run_kernel(rig, 1, 64, "ld.global.u32 %r0, [%base]; setp.ne.u32 %p0, %r0, 0; @%p0 trap;");
    EXPECT_EQ(counted(rig, "energy.l1"), 2 * 42000 + 40000);
}

Test(energy, events_pay_the_price_in_force_when_they_happen)
{
    // One product comes before the sleep and the change, and one after.
    const char *body = "cvt.rn.f32.u32 %r0, %t; cvt.f64.f32 %d0, %r0; mul.rn.f64 %d0, %d0, %d0;"
                       "st.global.f64 [%base], %d0; nanosleep.u32 20000;"
                       "ld.volatile.global.f64 %d0, [%base]; mul.rn.f64 %d0, %d0, %d0;"
                       "st.global.f64 [%base], %d0;";
    Rig *steady = metered("");
    run_kernel(steady, 1, 1, body);
    Rig *rig = metered("clock.schedule=5000:core=80");
    run_kernel(rig, 1, 1, body);
    EXPECT_EQ(counted(steady, "energy.double") - counted(rig, "energy.double"), 50000 - 32000);
    EXPECT_EQ(counted(rig, "energy.static_board"),
              5000 * 20000000ULL + (counted(rig, "cycles") - 5000) * 25000000);
}

Test(energy, no_window_changes_it)
{
    const char *settings[] = {"sim.window=0", "sim.window=1", "sim.window=7", "sim.step=true"};
    Rig *first = NULL;
    for (unsigned i = 0; i < COUNT_OF(settings); i++) {
        Rig *rig = metered(TEXT("clock.schedule=450:core=85,700:memory=115 %s", settings[i]));
        run_kernel(rig, 16, 256, "ld.global.u32 %r0, [%own]; st.global.u32 [%own+65536], %r0;");
        first = first ? first : rig;
        cr_expect(counted(rig, "cycles") > 700 && counted(rig, "energy.dram_reads") > 0);
        cr_expect_arr_eq(rig->result.counts, first->result.counts, sizeof rig->result.counts);
    }
}
