// What the operand seams offer a mechanism, and what is derived from its description.
#include "observe/area.h"
#include "observe/energy.h"
#include "rig.h"
#include "simtlab/mechanism.h"

#define ONE_CORE "plain core.count=1 memory.model=fixed "

// r0 is read twice, and each of the other three values once.
#define PRODUCT                                                       \
    "mov.u32 %r0, %laneid; add.u32 %r1, %r0, 1; add.u32 %r2, %r0, 2;" \
    "mul.lo.u32 %r3, %r1, %r2; st.global.u32 [%base], %r3;"

enum { OPENS_AT = 20000 };

SIMTLAB_COUNTER(probe_reads, "probe.reads", "registers", "For a test");
SIMTLAB_ENERGY(probe_energy, "energy.probe", "For a test");

static struct {
    SimtlabStage *stage;
    uint64_t *counts;
    bool open;
    uint32_t stored;
    SimtlabLanes read_lanes, written_lanes;
} probe;

static void *create(const SimtlabSite *site)
{
    probe.stage = site->stage;
    probe.counts = site->counts;
    return NULL;
}

static void start(void *self, unsigned warp, const SimtlabKernel *kernel)
{
    (void)self, (void)warp, (void)kernel;
    simtlab_stage_wake_at(probe.stage, OPENS_AT);
}

static void timer(void *self)
{
    (void)self;
    probe.open = true;
    simtlab_recheck(probe.stage, 0);
    simtlab_stage_wake_at(probe.stage, 1000 * (uint64_t)OPENS_AT);
}

static bool holds(void *self, SimtlabPart part, const SimtlabInstruction *next)
{
    (void)self, (void)part, (void)next;
    return !probe.open;
}

static void on_read(void *self, SimtlabOperands *operands)
{
    (void)self;
    if (operands->instruction->kind != SIMTLAB_STORES)
        return;
    unsigned reg = operands->registers[0];
    probe.stored = simtlab_stage_row(probe.stage, 0, reg)[5];
    probe.read_lanes = operands->active;
    simtlab_main_read(probe.stage, 0, reg, 0);
    simtlab_main_write(probe.stage, 0, reg, 0);
    simtlab_count(probe.counts, &probe_reads, 1);
}

static void on_write(void *self, SimtlabOperands *results)
{
    (void)self;
    probe.written_lanes = results->active;
}

// On four schedulers, that is four banks of 8 KiB.
static void describe(const SimtlabConfig *config, SimtlabStorage *storage)
{
    (void)config;
    storage->main_registers /= 4;
    simtlab_add_structure(storage,
                          (SimtlabStructure){"probe", 32 << 10, .distance = 500,
                                             .reads = &probe_reads, .energy = &probe_energy});
}

SIMTLAB_MECHANISM(probing, .seam = "regfile.model", .name = "probe", .summary = "",
                  .create = create,
                  .operands = {.start = start,
                               .holds = holds,
                               .read = on_read,
                               .write = on_write,
                               .timer = timer,
                               .describe = describe});

Test(stages, have_a_timer_that_ends_with_their_warps)
{
    Rig *rig = rig_for(ONE_CORE "core.schedulers=1 regfile.model=probe");
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 32, PRODUCT);
    EXPECT_EQ(issues->items[0].cycle, OPENS_AT);
    cr_expect_lt(counted(rig, "cycles"), OPENS_AT + 1000);
}

Test(stages, see_values_and_guards_and_use_the_main_file)
{
    Rig *rig = rig_for(ONE_CORE "core.schedulers=1 regfile.model=probe");
    run_kernel(rig, 1, 32,
               "mov.u32 %r0, %laneid; setp.lt.u32 %p0, %r0, 8; mul.lo.u32 %r1, %r0, 3;"
               "@%p0 st.global.u32 [%base], %r1;");
    EXPECT_EQ(probe.stored, 15);
    EXPECT_EQ(probe.read_lanes, 0xff);
    EXPECT_EQ(probe.written_lanes, 0xff);
    EXPECT_EQ(counted(rig, "regfile.reads"), 3 + 1);
    EXPECT_EQ(counted(rig, "regfile.writes"), 2 + 1);
}

Test(stages, pay_for_what_they_describe)
{
    Rig *rig = rig_for(ONE_CORE "regfile.model=probe core.registers=131072 regfile.banks=1 "
                                "power.node=40 clock.core=1000 power.core_clock=1000");
    Prices prices;
    price_events(&prices, rig->config, (SimtlabSpeeds){100, 100});
    uint64_t own = 0, file = 0, leakage = 0, subtotal = 0;
    for (const Price *price = prices.items; price < prices.items + prices.count; price++) {
        uint64_t amount = (uint64_t)price->femtojoules;
        own += price->component == &probe_energy ? amount : 0;
        file += price->component == counter_named("energy.regfile") ? amount : 0;
        leakage += price->component == counter_named("energy.static_regfile") ? amount : 0;
        subtotal += price->component == counter_named("regfile.energy") ? amount : 0;
    }
    EXPECT_EQ(own, 64000 / 2 + 60800 / 2);
    EXPECT_EQ(file, 64000 + 88000 + 2 * 60800); // of 128 KiB, a quarter of the 512
    EXPECT_EQ(leakage, (128 + 32) * 200);
    EXPECT_EQ(subtotal, own + file);
}

// At 100 nm, a cell of 100 squares is a square micrometre, and 1.5 with a second port.
Test(area, counts_cells_ports_and_the_edges_of_banks)
{
    const char *settings = ONE_CORE "power.node=100 area.cell=100 core.registers=32768 "
                                    "regfile.banks=4 regfile.ports=1 regfile.collectors=2";
    Areas areas;
    estimate_areas(rig_for("%s", settings)->config, &areas);
    // Sixteen banks of 256 x 256 bits.
    EXPECT_EQ(areas.totals[AREA_MAIN_FILE].square_micrometres, 16 * 288 * 288 * 3 / 2);
    estimate_areas(rig_for("%s area.edge=0 regfile.model=probe", settings)->config, &areas);
    EXPECT_EQ(areas.totals[AREA_MAIN_FILE].square_micrometres, 8192 * 32 * 3 / 2);
    EXPECT_EQ(areas.totals[AREA_COLLECTORS].square_micrometres, 8 * 3 * 1024 * 3 / 2);
    EXPECT_EQ(areas.totals[AREA_ADDED].square_micrometres, 32768 * 8 * 3 / 2);
    EXPECT_EQ(areas.totals[AREA_ALL].square_micrometres, (2 * 262144 + 24576) * 3 / 2);
    // A third port makes a cell 6 tracks by 7, where one has 4 by 5.
    estimate_areas(rig_for("%s area.edge=0 regfile.ports=2", settings)->config, &areas);
    EXPECT_EQ(areas.totals[AREA_MAIN_FILE].square_micrometres, (1048576 * 42 + 10) / 20);
}

Test(values, are_counted_by_reads_and_by_lifetime)
{
    Rig *rig = rig_for(ONE_CORE "regfile.statistics=true");
    run_kernel(rig, 1, 32, PRODUCT);
    EXPECT_EQ(counted(rig, "values.written"), 4 * 32);
    EXPECT_EQ(counted(rig, "values.read_once"), 3 * 32);
    EXPECT_EQ(counted(rig, "values.read_twice"), 32);
    EXPECT_EQ(counted(rig, "values.lived_1"), 2 * 32);
    EXPECT_EQ(counted(rig, "values.lived_2_to_3"), 2 * 32);

    // r0 has 22 readers. Eight threads read r1, 22 instructions after it is written.
    run_kernel(rig, 1, 32,
               TEXT("mov.u32 %%r0, %%laneid; add.u32 %%r1, %%r0, 1; setp.lt.u32 %%p0, %%r0, 8; %s"
                    "@%%p0 st.global.u32 [%%base], %%r1;",
                    repeated("st.global.u32 [%base], %r0;", 20)));
    EXPECT_EQ(counted(rig, "values.read_more"), 32);
    EXPECT_EQ(counted(rig, "values.read_never"), 24);
    EXPECT_EQ(counted(rig, "values.read_once"), 8);
    EXPECT_EQ(counted(rig, "values.read_once_soon"), 0);
    EXPECT_EQ(counted(rig, "values.lived_longer"), 32 + 8);
}

Test(values, cost_no_simulated_time)
{
    const char *body = TEXT("ld.global.u32 %%r0, [%%own]; %s st.global.u32 [%%own], %%r0;",
                            repeated("mad.lo.u32 %r1, %r0, %t, %r0; cvt.rn.f32.u32 %r2, %r0;"
                                     "mad.lo.u32 %r0, %r1, %r2, %r0;",
                                     20));
    Rig *plain = rig_for("gtx480 core.count=1");
    Rig *watched = rig_for("gtx480 core.count=1 regfile.statistics=true");
    run_kernel(plain, 4, 256, body);
    run_kernel(watched, 4, 256, body);
    cr_expect_gt(counted(plain, "regfile.write_conflicts"), 0);
    EXPECT_EQ(counted(watched, "regfile.write_conflicts"),
              counted(plain, "regfile.write_conflicts"));
    EXPECT_EQ(counted(watched, "cycles"), counted(plain, "cycles"));
    EXPECT_EQ(counted(plain, "values.written"), 0);
}
