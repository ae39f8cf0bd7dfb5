// Sleeping, the window's length and repetition change no counter, and no value of a racy kernel.
#include "rig.h"

// It races on purpose, and uses every kind of memory, a barrier, divergence and a fence.
static const char RACY[] =
    ".local .align 8 .b8 own[64]; mov.u32 %r0, %t; mov.u32 %r9, 0; and.b32 %r8, %t, 3;"
    "again: mad.lo.u32 %r0, %r0, 1664525, 1013904223; shr.u32 %r1, %r0, 19;"
    "mad.wide.u32 %d0, %r1, 4, %base; ld.global.u32 %r2, [%d0]; add.u32 %r0, %r0, %r2;"
    "and.b32 %r3, %r0, 0x30; setp.eq.u32 %p0, %r3, 0; @%p0 bra atomic;"
    "st.global.u32 [%d0], %r0; and.b32 %r4, %r1, 0xfc; st.shared.u32 [%r4], %r0; bra join;"
    "atomic: atom.global.add.u32 %r2, [%d0], %t; ld.volatile.global.u32 %r4, [%base];"
    "xor.b32 %r0, %r2, %r4; cvt.rn.f32.u32 %r5, %r0; sqrt.approx.f32 %r5, %r5; add.u32 %r0, %r0, "
    "%r5;"
    "join: mov.u32 %r4, own; add.u32 %r4, %r4, %r3; st.local.u32 [%r4], %r0;"
    " add.u32 %r9, %r9, 1; setp.le.u32 %p1, %r9, %r8; @%p1 bra again;"
    "bar.sync 0; and.b32 %r4, %r0, 0xfc; ld.shared.u32 %r2, [%r4]; ld.local.u32 %r3, [own+16];"
    "ld.const.u32 %r5, [table+4]; shfl.sync.down.b32 %r2, %r2, 1, 31, -1; membar.gl;"
    "mov.u32 %r6, %clock; add.u32 %r2, %r2, %r3; mad.lo.u32 %r2, %r2, %r5, %r6;"
    "st.global.u32 [%own], %r2;";

static Rig *run_twice(const char *machine, const char *way)
{
    Rig *rig = rig_for("%s %s", machine, way);
    rig->dynamic_shared = 256;
    rig->prelude = ".const .u32 table[2] = {3, 5};";
    run_kernel(rig, 20, 96, RACY);
    run_kernel(rig, 20, 96, RACY);
    return rig;
}

static void expect_same(const Rig *reference, const char *machine, const char *way)
{
    Rig *rig = run_twice(machine, way);
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const char *name = registry()->counters[i]->name;
        cr_assert(counted(rig, name) == counted(reference, name), "%s, %s: %s is %lu, not %lu",
                  machine, way, name, counted(rig, name), counted(reference, name));
    }
    cr_assert_arr_eq(rig->words, reference->words, 1 << 16, "%s, %s: the values differ", machine,
                     way);
    cr_assert_arr_eq(rig->result.profile, reference->result.profile,
                     rig->program->code.count * sizeof(Profile), "%s, %s: the profile differs",
                     machine, way);
    simtlab_device_close(rig->device);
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
        const Rig *stepped = run_twice(MACHINES[m].machine, "sim.step=true sim.window=1");
        for (unsigned window = 0; window <= MACHINES[m].longest; window++)
            expect_same(stepped, MACHINES[m].machine, TEXT("sim.window=%u", window));
        expect_same(stepped, MACHINES[m].machine, "sim.step=true");
    }
}

// Small structures and odd clocks, so that everything that can push back does.
static const char *const CHOICES[][3] = {
    {"warp.scheduler=lrr", "warp.scheduler=gto", "warp.scheduler=oldest"},
    {"divergence.model=stack", "divergence.model=barriers", "divergence.yield_after=1"},
    {"issue.dependencies=entries", "issue.interval=2", "core.schedulers=3"},
    {"regfile.collectors=0", "regfile.access_cycles=3", "regfile.layout=naive"},
    {"lsu.queue=1", "lsu.replays_issue=true", "lsu.pass_cycles=3"},
    {"l1.size=0", "l1.size=512 l1.ways=2 l1.allocate=miss", "l1.size=1KiB l1.ways=1 l1.fetch=line"},
    {"l1.pending=2", "l1.merges=1", "l1.local_write=back"},
    {"l1.write=evict", "l1.latency=3", "l1.replacement=fifo"},
    {"crossbar.credits=3", "crossbar.queue=1 crossbar.width=8", "crossbar.latency=2"},
    {"l2.size=0", "l2.size=3KiB l2.ways=2", "l2.size=3KiB l2.ways=4 l2.allocate=fill"},
    {"l2.pending=1", "l2.write_back=false", "l2.merges=1 l2.write_allocate=false"},
    {"dram.queue=1", "dram.scheduler=fifo dram.refi=300 dram.refresh_by_bank=true",
     "dram.refi=300"},
    {"clock.l2=1380 clock.dram=1380", "clock.crossbar=517 clock.l2=2311", "clock.dram=3000"},
    {"icache.size=128 icache.ways=1", "icache.pending=1 icache.merges=1", "fetch.buffer=1"},
    {"launch.latency=0 dispatch.latency=1", "core.blocks=1", "sfu.units=1 int.units=0"},
    {"coalesce.rule=in-order", "memory.model=fixed memory.latency=70", "l1.fill_width=8"},
};

Test(determinism, random_machines_sleep_without_changing_anything)
{
    uint64_t seed = 7;
    for (unsigned i = 0; i < 40; i++) {
        const char *machine = "plain core.count=3 memory.partitions=3";
        for (unsigned c = 0; c < COUNT_OF(CHOICES); c++)
            if (next_random(&seed) % 3)
                machine = TEXT("%s %s", machine, CHOICES[c][next_random(&seed) % 3]);
        Rig *stepped = run_twice(machine, "sim.step=true sim.window=1");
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
