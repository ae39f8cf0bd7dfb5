// The texture unit's timing, against numbers worked out on paper.
#include "texture_rig.h"

#define FIXED "plain core.count=1 memory.model=fixed memory.latency=200 warp.scheduler=lrr "
#define HANDLE "add.u64 %d0, %base, 524288;"

static Rig *with_buffer(const char *settings, unsigned channels)
{
    Rig *rig = rig_for("%s", settings);
    place_object(rig, (Texture){.dimensions = 1, .channels = channels}, 1 << 17, 1, 1, 0);
    return rig;
}

// Fetches texel `index` into four registers from `first`.
static const char *fetch(unsigned first, const char *index)
{
    return TEXT("tex.1d.v4.u32.s32 {%%r%u,%%r%u,%%r%u,%%r%u}, [%%d0, {%s}];", first, first + 1,
                first + 2, first + 3, index);
}

static const char *keep(unsigned first)
{
    return TEXT("st.global.v4.u32 [%%base], {%%r%u,%%r%u,%%r%u,%%r%u};", first, first + 1,
                first + 2, first + 3);
}

// From the last fetch's issue to that of the instruction after it, which needs its result.
static uint64_t last_latency(const char *settings, const char *before)
{
    Rig *rig = with_buffer(settings, 1);
    const Issues *issues = record_issues(rig);
    run_kernel(rig, 1, 1,
               TEXT("%s %s %s %s %s %s %s", HANDLE, fetch(0, "0"), keep(0), before, fetch(8, "1"),
                    keep(8), keep(4)));
    unsigned at = issues->count - 1;
    while (rig->program->code.items[issues->items[at].pc].op != OP_TEX)
        at--;
    return issues->items[at + 1].cycle - issues->items[at].cycle;
}

// A hit takes a cycle at the tags and one at the data array. A miss takes one more to be sent, and
// the hit leaves the FIFO one cycle after it, having issued one cycle after it.
Test(texture_unit, a_hit_behind_a_miss_returns_after_it)
{
    EXPECT_EQ(last_latency(FIXED, ""), 2 + 64);
    EXPECT_EQ(last_latency(FIXED "texture.latency=30", ""), 2 + 30);
    uint64_t behind = last_latency(FIXED, fetch(4, "4096"));
    cr_expect(behind >= 2 + 200 + 64 - 4 && behind <= 2 + 200 + 64 + 2, "%lu", behind);
    cr_expect(last_latency("plain core.count=1", fetch(4, "4096")) > 200 + 64);
}

// The cycles that each further fetch adds, when 64 warps each have one in flight. A warp's fetch
// covers a line, which is `step` texels on from its last.
static double cycles_each(const char *settings, unsigned channels, unsigned step)
{
    enum { WARPS = 64, TRIPS = 16 };
    uint64_t cycles[2];
    for (unsigned i = 0; i < 2; i++) {
        Rig *rig = with_buffer(settings, channels);
        run_kernel(
            rig, 2, 1024,
            TEXT("%s and.b32 %%r8, %%t, %u; mov.u32 %%r9, 0; again: %s add.u32 %%r8, %%r8, %u;"
                 "add.u32 %%r9, %%r9, 1; setp.lt.u32 %%p0, %%r9, %u; @%%p0 bra again; %s",
                 HANDLE, step ? 2047 : 31, fetch(0, "%r8"), step, TRIPS * (i + 1), keep(0)));
        cycles[i] = counted(rig, "cycles");
        simtlab_device_close(rig->device);
    }
    return (double)(cycles[1] - cycles[0]) / (WARPS * TRIPS);
}

#define EXPECT_CYCLES(settings, channels, step, want)                          \
    do {                                                                       \
        double got = cycles_each(settings, channels, step);                    \
        cr_expect_float_eq(got, want, 0.04 * (want), "%s: %f", settings, got); \
    } while (0)

Test(texture_unit, the_filter_takes_a_few_lanes_of_a_few_bytes_in_each_cycle)
{
    EXPECT_CYCLES(FIXED, 1, 0, 8);
    EXPECT_CYCLES(FIXED "texture.lanes=8", 1, 0, 4);
    EXPECT_CYCLES(FIXED, 4, 0, 32);
}

// A fetch is 8 look-ups, and every other one misses. Each holds its entry for the round trip.
Test(texture_unit, misses_cost_nothing_until_a_queue_is_shorter_than_the_round_trip)
{
    EXPECT_CYCLES(FIXED, 1, 2048, 8);
    EXPECT_CYCLES(FIXED "texture.fragment_fifo=210", 1, 2048, 8);
    EXPECT_CYCLES(FIXED "texture.fragment_fifo=100", 1, 2048, 8 * 201 / 100.0);
    EXPECT_CYCLES(FIXED "texture.fragment_fifo=20", 1, 2048, 8 * 201 / 20.0);
    EXPECT_CYCLES(FIXED "texture.reorder_buffer=25", 1, 2048, 4 * 200 / 25.0);
}

Test(texture_unit, an_array_is_tiled_and_each_launch_starts_cold)
{
    for (unsigned in_array = 0; in_array < 2; in_array++) {
        Rig *rig = rig_for("plain core.count=1");
        place_object(rig, (Texture){.dimensions = 2, .in_array = in_array}, 256, 32, 1, 0);
        // Down a column, twice. A sector of a tile has two rows.
        for (unsigned launch = 0; launch < 2; launch++) {
            run_kernel(rig, 1, 32,
                       TEXT("%s %s %s", HANDLE,
                            repeated("tex.2d.v4.u32.s32 {%r0,%r1,%r2,%r3}, [%d0, {0, %t}];", 2),
                            keep(0)));
            EXPECT_EQ(counted(rig, "texture.fetches"), 2);
            EXPECT_EQ(counted(rig, "texture.accesses"), in_array ? 32 : 64);
            EXPECT_EQ(counted(rig, "texture.misses"), in_array ? 16 : 32);
        }
    }
}

static Rig *scatter(const char *machine, const char *way)
{
    Rig *rig = rig_for("plain core.count=2 memory.partitions=2 %s %s", machine, way);
    Texture like = {.dimensions = 3,
                    .in_array = true,
                    .linear_filter = true,
                    .level_count = 2,
                    .linear_between_levels = true,
                    .highest_level = 1,
                    .address_modes = {ADDRESS_BORDER}};
    place_object(rig, like, 48, 64, 16, 0);
    run_kernel(rig, 4, 96,
               TEXT("%s mov.u32 %%r0, %%t; %s", HANDLE,
                    repeated("mad.lo.u32 %r0, %r0, 1664525, 1013904223; shr.u32 %r1, %r0, 26;"
                             "cvt.rn.f32.u32 %r1, %r1; setp.lt.u32 %p0, %r0, 0xc0000000;"
                             "@%p0 tex.level.3d.v4.f32.f32 {%r4,%r5,%r6,%r7},"
                             "[%d0, {%r1, %r1, 3.0, 0.0}], 0.5; txq.width.b32 %r2, [%d0];"
                             "ld.global.u32 %r3, [%own]; st.global.u32 [%own], %r4;",
                             3)));
    return rig;
}

Test(texture_unit, counters_are_the_same_for_every_window_and_for_stepping)
{
    static const char *const MACHINES[] = {
        "texture.lanes=8",
        "texture.size=256 texture.ways=2 texture.queue=1 texture.miss_fifo=1 crossbar.credits=3",
        "texture.fragment_fifo=3 texture.reorder_buffer=1 texture.ports=1 texture.size=2KiB",
        "memory.model=fixed texture.fragment_fifo=9 issue.patience=4 issue.interval=2",
    };
    for (unsigned m = 0; m < COUNT_OF(MACHINES); m++) {
        const Rig *stepped = scatter(MACHINES[m], "sim.step=true sim.window=1");
        cr_expect(counted(stepped, "texture.misses") > 0);
        cr_expect(m != 1 || counted(stepped, "texture.blocked_misses") > 0);
        cr_expect(m != 2 || counted(stepped, "texture.blocked_fragments") > 0);
        for (unsigned window = 0; window < 20; window += 7) {
            const Rig *rig = scatter(MACHINES[m], TEXT("sim.window=%u", window));
            cr_expect_arr_eq(rig->result.counts, stepped->result.counts,
                             registry()->counter_count * sizeof(uint64_t), "%s", MACHINES[m]);
        }
    }
}
