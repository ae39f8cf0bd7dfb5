// Host threads change nothing. The rig shares out every window, however small. CI also runs these
// under ThreadSanitizer.
#include "racy_rig.h"
#include "random_settings.h"
#include "texture_rig.h"

#define SMALL "plain core.count=5 memory.partitions=3 l2.size=48KiB launch.latency=0"

static Rig *on_threads(unsigned threads, const char *settings)
{
    Rig *rig = rig_for("%s", settings);
    rig->threads = threads;
    rig->sink.profiles = true;
    return rig;
}

static void expect_identical_and_close(Rig *rig, const Rig *alone, const char *name)
{
    cr_assert(team_times(rig->device->system->host.team).work > 0, "%s: nothing was shared", name);
    expect_identical(rig, alone, TEXT("%s on %u threads", name, rig->threads));
    simtlab_device_close(rig->device);
}

static void race(unsigned threads, const char *settings)
{
    Rig *alone = race_twice(on_threads(1, settings));
    expect_identical_and_close(race_twice(on_threads(threads, settings)), alone, settings);
    simtlab_device_close(alone->device);
}

Test(threads, any_number_gives_what_one_does)
{
    race(2, "v100");
    race(3, "gtx480");
    race(7, "a100 core.count=9");
    race(20, "g80");
}

Test(threads, small_queues_and_odd_clocks_change_nothing)
{
    uint64_t seed = 11;
    for (unsigned i = 0; i < 6; i++)
        race(2 + i % 2, with_small_queues(SMALL, &seed));
}

// SIMTLAB_MIXES=FIRST,COUNT tries others.
Test(threads, random_policies_change_nothing)
{
    Seeds seeds = seeds_from("SIMTLAB_MIXES", 12);
    for (uint64_t number = seeds.first; number < seeds.first + seeds.count; number++) {
        uint64_t seed = number;
        race(2 + number % 2, random_policies(&seed));
    }
}

static void keep_warning(void *self, const char *message)
{
    *(const char **)self = TEXT("%s%s", *(const char **)self, message);
}

// Returns what it said: its error, and then any warnings.
static const char *expect_same_outcome(const char *settings, const char *body)
{
    Rig *rigs[] = {on_threads(1, settings), on_threads(3, settings)};
    const char *said[] = {"", ""};
    for (unsigned i = 0; i < 2; i++) {
        rigs[i]->sink.self = &said[i];
        rigs[i]->sink.warning = keep_warning;
        rigs[i]->dynamic_shared = 4096;
        Texture *texture = place_object(rigs[i], (Texture){.dimensions = 1}, 4096, 1, 1, 0);
        for (unsigned x = 0; x < 4096; x++)
            *texel_at(rigs[i], texture, 0, x, 0, 0) = (uint8_t)x;
        if (!try_kernel(rigs[i], 12, 64, body))
            said[i] = TEXT("%s%s", rigs[i]->error.message, said[i]);
    }
    cr_expect_str_eq(said[1], said[0]);
    expect_identical_and_close(rigs[1], rigs[0], body);
    return said[0];
}

Test(threads, the_same_thread_is_blamed_when_all_go_wrong_together)
{
    static const char STRAY[] = "ld.global.u32 %r0, [%own+4194304]; st.global.u32 [%own], %r0;";
    expect_text(expect_same_outcome(SMALL, STRAY), "out-of-bounds global read");
    expect_text(expect_same_outcome(SMALL " memory.bounds=lenient", STRAY), "read as zero");
    expect_text(expect_same_outcome(SMALL, "trap;"), "trap");
}

Test(threads, a_deadlock_is_found_at_the_same_cycle)
{
    expect_text(expect_same_outcome(SMALL, "again: ld.volatile.global.u32 %r0, [%own];"
                                           "setp.eq.u32 %p0, %r0, 0; @%p0 bra again;"),
                "deadlock");
}

// Each block stores to the lines that the others are reading, by each road that there is.
Test(threads, textures_and_asynchronous_copies_race_alike)
{
    static const char *const READS[] = {
        "add.u64 %d0, %base, 524288; tex.1d.v4.u32.s32 {%r0,%r1,%r2,%r3}, [%d0, {%r8}];",
        "cp.async.ca.shared.global [%r9], [%d1], 4; cp.async.wait_all; ld.shared.u32 %r0, [%r9];",
        "mad.wide.u32 %d2, %r8, 16, %base; shl.b32 %r7, %r9, 2; st.shared.u32 [%r7], %t;"
        "cp.async.bulk.global.shared::cta.bulk_group [%d2+1048576], [%r7], 16;"
        "cp.async.bulk.commit_group; ld.global.u32 %r0, [%d1]; cp.async.bulk.wait_group 0;",
    };
    for (unsigned i = 0; i < COUNT_OF(READS); i++) {
        const char *round = TEXT("mad.lo.u32 %%r8, %%r8, 37, %%t; and.b32 %%r8, %%r8, 255;"
                                 "mad.wide.u32 %%d1, %%r8, 4, %%base; add.u64 %%d1, %%d1, 1048576;"
                                 "%s mad.lo.u32 %%r10, %%r10, 31, %%r0; add.u32 %%r10, %%r10, %%t;"
                                 "st.global.u32 [%%d1+128], %%r10;",
                                 READS[i]);
        const char *body = TEXT("mov.u32 %%r8, %%t; mov.u32 %%r10, 0; shl.b32 %%r9, %%i2, 2; %s"
                                "st.global.u32 [%%own], %%r10;",
                                repeated(round, 4));
        cr_expect_str_empty(expect_same_outcome(SMALL, body));
    }
}

typedef struct {
    unsigned runs[MOST_TEAM_JOBS];
} Tally;

static void count_run(void *tally, unsigned job)
{
    ((Tally *)tally)->runs[job]++;
}

Test(threads, a_team_runs_each_job_once_in_each_round)
{
    static const unsigned SHAPES[][2] = {{1, 5}, {2, 1}, {3, 7}, {9, MOST_TEAM_JOBS}};
    for (unsigned shape = 0; shape < COUNT_OF(SHAPES); shape++) {
        unsigned threads = SHAPES[shape][0];
        unsigned jobs = SHAPES[shape][1];
        Team *team = team_create(threads, threads, jobs);
        Tally tally = {0};
        for (unsigned round = 1; round <= 2000; round++) {
            team_run(team, count_run, &tally);
            for (unsigned job = 0; job < MOST_TEAM_JOBS; job++)
                if (tally.runs[job] != (job < jobs ? round : 0))
                    cr_assert_fail("job %u has run %u times of %u", job, tally.runs[job], round);
        }
        team_destroy(team);
        EXPECT_EQ(team_helpers_in_process(), 0);
    }
}
