// Kernels that go wrong: bad addresses, and deadlocks.
#include "rig.h"

static const char *const MODES[] = {"plain", "v100 sim.functional=true"};

static void expect_failure(const char *settings, unsigned blocks, unsigned threads,
                           const char *body, ErrorKind kind, const char *part)
{
    Rig *rig = rig_for("%s", settings);
    rig->prelude = ".file 1 \"user.cu\"\n.shared .u32 tile[4];";
    cr_assert(!try_kernel(rig, blocks, threads, body), "%s: %s finished", settings, body);
    expect_error(rig, kind, part);
    cr_expect(rig->result.started && !counted(rig, "cycles") == !rig->result.timed);
}

#define ONE_THREAD "setp.eq.u32 %p0, %t, 70;\n.loc 1 42 3\n@%p0 "

Test(faults, say_what_who_and_where)
{
    static const struct {
        const char *body;
        ErrorKind kind;
        const char *part;
    } CASES[] = {
        {ONE_THREAD "st.global.u32 [%base+4194304], 1;", ERROR_ADDRESS,
         "out-of-bounds global write of 4 bytes at 0x200000400000"},
        {ONE_THREAD "ld.u32 %r0, [%base-4];", ERROR_ADDRESS, "memory.bounds=lenient"},
        {ONE_THREAD "ld.global.u32 %r0, [8];", ERROR_ADDRESS, "null-pointer global read"},
        {ONE_THREAD "ld.global.u64 %d0, [%base+4];", ERROR_MISALIGNED,
         "misaligned global read of 8"},
        {ONE_THREAD "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%base+8];", ERROR_MISALIGNED, "of 16"},
        {ONE_THREAD "red.shared.add.u32 [tile+16], 1;", ERROR_ADDRESS, "the block has 16 bytes"},
        {ONE_THREAD "st.local.u32 [0], 1;", ERROR_ADDRESS, "out-of-bounds local write"},
        {ONE_THREAD "st.global.u32 [0x7ffc00000000], 1;", ERROR_ADDRESS, "not a device address"},
        {ONE_THREAD "trap;", ERROR_TRAP,
         "trap\n  in test\n  block (1,0,0), thread (6,0,0)\n  at user.cu:42"},
        {"bar.sync 16;", ERROR_BAD_INSTRUCTION, "barriers 0 to 15"},
    };
    for (unsigned m = 0; m < COUNT_OF(MODES); m++)
        for (unsigned i = 0; i < COUNT_OF(CASES); i++)
            expect_failure(MODES[m], 2, 64, CASES[i].body, CASES[i].kind, CASES[i].part);
}

static void count_warning(void *self, const char *message)
{
    expect_text(message, "out-of-bounds global read");
    ++*(unsigned *)self;
}

Test(faults, a_lenient_read_gives_zero_and_one_warning_but_a_write_still_faults)
{
    Rig *rig = rig_for("plain memory.bounds=lenient");
    unsigned warnings = 0;
    rig->sink = (SimtlabSink){.self = &warnings, .warning = count_warning};
    rig->words[0] = 9;
    run_kernel(rig, 1, 32,
               "mov.u32 %r0, 5; ld.global.u32 %r0, [%own-8]; st.global.u32 [%own+512], %r0;");
    cr_expect_arr_eq(rig->words + 128, ((uint32_t[]){0, 0, 9}), 12);
    EXPECT_EQ(warnings, 1);
    cr_assert(!try_kernel(rig, 1, 32, "st.global.u32 [%own-8], 1;"));
}

Test(faults, freed_memory_is_out_of_bounds)
{
    Rig *rig = rig_for("plain");
    cr_assert(simtlab_device_free(rig->device, rig->address));
    cr_assert_neq(simtlab_device_allocate(rig->device, RIG_BYTES), rig->address);
    cr_assert(!try_kernel(rig, 1, 1, "ld.global.u32 %r0, [%base];"));
}

#define TAKE_LOCK(space, address)                                                              \
    "spin: atom." space ".cas.b32 %r0, [" address "], 0, 1; setp.ne.u32 %p0, %r0, 0;"          \
    "@%p0 bra spin; membar.gl; ld.volatile.global.u32 %r1, [%base+4]; add.u32 %r1, %r1, 1;"    \
    "st.volatile.global.u32 [%base+4], %r1; membar.gl; atom." space ".exch.b32 %r0, [" address \
    "], 0;"

Test(deadlock, a_lock_stops_the_stack_but_not_barriers)
{
    expect_failure("gtx480", 1, 32, TAKE_LOCK("global", "%base"), ERROR_DEADLOCK,
                   "lanes 0x00000001 wait to reconverge");
    expect_failure("gtx480", 200, 256, TAKE_LOCK("global", "%base"), ERROR_DEADLOCK,
                   "divergence.model=barriers");
    expect_failure("gtx480", 1, 1024, TAKE_LOCK("shared", "tile"), ERROR_DEADLOCK,
                   "spin in a loop");
    for (unsigned m = 0; m < COUNT_OF(MODES); m++) {
        Rig *rig = rig_for("%s", MODES[m]);
        run_kernel(rig, 2, 64, TAKE_LOCK("global", "%base"));
        EXPECT_EQ(rig->words[1], 128);
    }
}

Test(deadlock, counting_the_trips_is_no_progress)
{
    for (unsigned m = 0; m < COUNT_OF(MODES); m++)
        expect_failure(
            MODES[m], 1, 64,
            "mov.u32 %r2, 0; spin: mov.u32 %r1, %r2; ld.volatile.global.u32 %r0, [%base];"
            "setp.eq.u32 %p0, %r0, 0; add.u32 %r2, %r1, 1; @%p0 bra spin; st.global.u32 [%own], "
            "%r1;",
            ERROR_DEADLOCK, "spin in a loop");
}

Test(deadlock, barriers_that_cannot_complete)
{
    for (unsigned m = 0; m < COUNT_OF(MODES); m++) {
        expect_failure(MODES[m], 1, 64, "shr.u32 %r0, %t, 5;\n.loc 1 7 1\nbar.sync %r0;",
                       ERROR_DEADLOCK, "wait at a barrier at user.cu:7 (and 1 more warp");
        expect_failure(MODES[m], 1, 64, "bar.sync 0, 96;", ERROR_DEADLOCK, "wait at a barrier");
        expect_failure(
            MODES[m], 1, 32,
            "setp.lt.u32 %p0, %t, 4; @%p0 bra few; bar.sync 0; exit; few: bar.warp.sync -1;",
            ERROR_DEADLOCK, "lanes 0x0000000f wait for other lanes");
    }
}

// The first warp spins for long enough to be watched, until the second has counted and sets a flag.
Test(deadlock, a_warp_that_has_stopped_spinning_is_reported_where_it_waits)
{
    for (unsigned m = 0; m < COUNT_OF(MODES); m++)
        expect_failure(MODES[m], 1, 64,
                       "setp.lt.u32 %p0, %t, 32; @%p0 bra spin; mov.u32 %r0, 0;"
                       "count: add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 8000; @%p1 bra count;"
                       "st.volatile.shared.u32 [tile], 1; exit;"
                       "spin: ld.volatile.shared.u32 %r1, [tile]; setp.eq.u32 %p1, %r1, 0;"
                       "@%p1 bra spin;\n.loc 1 7 1\nbar.sync 0, 64;",
                       ERROR_DEADLOCK, "warp 0: lanes 0xffffffff wait at a barrier at user.cu:7");
}

// One thread of each block counts itself in and waits for the rest; its block waits for it.
static const char *grid_barrier(unsigned blocks)
{
    return TEXT("mov.u32 %%r0, %%tid.x; setp.ne.u32 %%p0, %%r0, 0; @%%p0 bra wait;"
                "red.global.add.u32 [%%base], 1; spin: ld.volatile.global.u32 %%r1, [%%base];"
                "setp.lt.u32 %%p1, %%r1, %u; @%%p1 bra spin; wait: bar.sync 0;",
                blocks);
}

Test(deadlock, blocks_that_wait_for_one_that_cannot_start)
{
    for (unsigned m = 0; m < COUNT_OF(MODES); m++) {
        run_kernel(rig_for("%s", MODES[m]), 160, 1024, grid_barrier(160));
        expect_failure(MODES[m], 161, 1024, grid_barrier(161), ERROR_DEADLOCK,
                       "1 of the 161 blocks cannot start");
    }
}

// Warp 0 is slow in some way, and then frees the others, which spin all the while.
static void expect_live(const char *slow_work)
{
    for (unsigned m = 0; m < COUNT_OF(MODES); m++) {
        Rig *rig = rig_for("%s core.count=1", MODES[m]);
        for (unsigned i = 1; i < 20000; i++)
            rig->wide[i] = rig->address + 8ULL * (i + 1);
        run_kernel(rig, 1, 128,
                   TEXT("setp.ge.u32 %%p0, %%t, 16; @%%p0 bra spin; mov.u32 %%r1, 0;"
                        "add.u64 %%d0, %%base, 8; work: %s @%%p1 bra work;"
                        "st.volatile.global.u32 [%%base], 1; exit;"
                        "spin: ld.volatile.global.u32 %%r0, [%%base]; setp.eq.u32 %%p0, %%r0, 0;"
                        "@%%p0 bra spin;",
                        slow_work));
    }
}

Test(deadlock, a_slow_program_is_not_one)
{
    expect_live("add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 100000;");
    // The count decides nothing until a rare branch, outside the usual trip, looks at it.
    expect_live(
        "add.u32 %r1, %r1, 1; and.b32 %r2, %r1, 0x3fff; setp.ne.u32 %p2, %r2, 0; @%p2 bra work;"
        "setp.lt.u32 %p1, %r1, 100000;");
    expect_live("ld.global.u64 %d0, [%d0]; setp.ne.u64 %p1, %d0, 0;");
    // Here the registers are the same on every trip, and only memory or the clock moves on.
    expect_live(
        "atom.global.add.u32 %r1, [%base+4], 1; setp.lt.u32 %p1, %r1, 200000; mov.u32 %r1, 0;");
    expect_live("mov.u32 %r1, %clock; shr.u32 %r1, %r1, 20; setp.eq.u32 %p1, %r1, 0;");
}

// The older warps alone keep the load/store queue full, and the youngest has to set them free.
Test(deadlock, spinning_warps_do_not_starve_the_one_that_they_wait_for)
{
    Rig *rig = rig_for("plain warp.scheduler=oldest");
    rig->prelude = ".shared .u32 flag;";
    run_kernel(rig, 1, 1024,
               "setp.ge.u32 %p0, %t, 992; @%p0 bra free; spin: atom.shared.or.b32 %r0, [flag], 0;"
               "setp.eq.u32 %p0, %r0, 0; @%p0 bra spin; exit;"
               "free: ld.global.u32 %r0, [%base]; add.u32 %r0, %r0, 1; st.shared.u32 [flag], %r0;");
}

Test(deadlock, lanes_yield_from_a_loop_that_reconverges_at_its_head)
{
    for (unsigned m = 0; m < COUNT_OF(MODES); m++)
        run_kernel(
            rig_for("%s", MODES[m]), 1, 32,
            "and.b32 %r1, %t, 1; setp.eq.u32 %p2, %r1, 1; setp.ne.u32 %p1, %t, 0; @%p1 bra spin;"
            "st.volatile.global.u32 [%base], 1; exit;"
            "spin: ld.volatile.global.u32 %r0, [%base]; setp.ne.u32 %p0, %r0, 0; @%p0 bra done;"
            "@%p2 bra spin; xor.b32 %r2, %r2, 1; bra spin; done: st.global.u32 [%base+4], %r2;");
}

// Warp 1 counts while warp 0 repeats itself, and then they change over. Memory never changes.
Test(deadlock, warps_that_take_turns_through_a_reduction_are_live)
{
    for (unsigned m = 0; m < COUNT_OF(MODES); m++)
        for (unsigned first = 2000; first <= 6000; first += 500)
            run_kernel(
                rig_for("%s core.count=1", MODES[m]), 1, 64,
                TEXT(
                    "shr.u32 %%r1, %%t, 5; xor.b32 %%r0, %%r1, 1; mov.u32 %%r2, 0; mov.u32 %%r3, 0;"
                    "a: add.u32 %%r2, %%r2, %%r1; setp.ge.u32 %%p0, %%r2, %u;"
                    "bar.red.or.pred %%p1, 0, %%p0; @!%%p1 bra a;"
                    "b: add.u32 %%r3, %%r3, %%r0; setp.ge.u32 %%p0, %%r3, 10000;"
                    "bar.red.or.pred %%p1, 0, %%p0; @!%%p1 bra b;",
                    first));
}
