// A program that is preempted at random cycles leaves the same memory under each policy, on any
// machine. SIMTLAB_PREEMPTIONS=FIRST,COUNT tries other seeds.
#include <string.h>

#include "preempt_rig.h"
#include "random_kernel.h"
#include "random_settings.h"

enum { KERNELS = 9, MIXES = 6, INTERRUPTIONS = 6, URGENT_THREADS = 256 };

static const char *const POLICIES[] = {"drain", "switch", "flush", "chimera"};
static const char *const MACHINES[] = {
    "gtx480 core.count=2 memory.partitions=2 l1.size=4KiB l2.size=64KiB icache.size=32KiB",
    "a100 compile.optimise=true core.count=2 core.blocks=3 memory.partitions=1 l2.size=32KiB",
    "plain core.count=3 core.schedulers=3 core.blocks=2 memory.partitions=2 l2.size=64KiB",
};

typedef struct {
    const char *prelude, *body;
    unsigned blocks, threads;
    uint32_t before[RANDOM_WORDS], after[RANDOM_WORDS];
    uint64_t cycles; // over which it is interrupted
    uint64_t seed;
} Trial;

// What happened in all the trials, since those that preempt nothing prove nothing.
typedef struct {
    uint64_t switched, flushed, drained;
} Tally;

static Rig *rig_with(const Trial *trial, const char *settings)
{
    Rig *rig = rig_for("%s launch.latency=0", settings);
    rig->prelude = trial->prelude;
    memcpy(rig->words, trial->before, sizeof trial->before);
    return rig;
}

// The caller closes the device.
static Rig *interrupted_run(const Trial *trial, const char *settings, unsigned host_threads)
{
    Rig *rig = rig_with(trial, TEXT("%s sim.max_cycles=20000000", settings));
    rig->threads = (unsigned)larger(rig->threads, host_threads);
    uint64_t seed = trial->seed;
    uint64_t urgent_threads = 0;
    for (unsigned i = 0; i < INTERRUPTIONS; i++) {
        unsigned blocks = 1 + next_random(&seed) % 8;
        uint64_t cycle = next_random(&seed) % trial->cycles;
        interrupt_at(rig, cycle, blocks, URGENT_THREADS, -1 - (int)(next_random(&seed) % 2));
        urgent_threads += (uint64_t)blocks * URGENT_THREADS;
    }
    const char *name = TEXT("seed %lu on %s", trial->seed, settings);
    cr_assert(try_kernel(rig, trial->blocks, trial->threads, trial->body), "%s: %s", name,
              rig->error.message);
    cr_assert(memcmp(rig->words, trial->after, sizeof trial->after) == 0, "%s: wrong memory", name);
    cr_assert(rig->words[URGENT_WORD] == urgent_threads, "%s: wrong urgent results", name);
    return rig;
}

static void try_policy(const Trial *trial, const char *machine, const char *policy, bool repeats,
                       Tally *tally)
{
    const char *settings = TEXT("%s preempt.policy=%s", machine, policy);
    Rig *rig = interrupted_run(trial, settings, 1);
    tally->switched += in_all(rig, "preempt.switched");
    tally->flushed += in_all(rig, "preempt.flushed");
    tally->drained += in_all(rig, "preempt.drained");
    const char *const ways[] = {"sim.step=true sim.window=1", "sim.force_threads=true"};
    for (unsigned i = 0; repeats && i < COUNT_OF(ways); i++) {
        Rig *other = interrupted_run(trial, TEXT("%s %s", settings, ways[i]), 1 + 2 * i);
        expect_same_totals(other, rig, TEXT("seed %lu on %s %s", trial->seed, settings, ways[i]));
        simtlab_device_close(other->device);
    }
    simtlab_device_close(rig->device);
}

static void time_alone(Trial *trial, const char *machine)
{
    Rig *rig = rig_with(trial, machine);
    run_kernel(rig, trial->blocks, trial->threads, trial->body);
    trial->cycles = counted(rig, "cycles");
    simtlab_device_close(rig->device);
}

static void try_each_policy(Trial *trial, const char *machine, Tally *tally)
{
    time_alone(trial, machine);
    uint64_t seed = ~trial->seed;
    machine = TEXT("%s preempt.deadline=%lu", machine, next_random(&seed) % 3000);
    for (unsigned i = 0; i < COUNT_OF(POLICIES); i++)
        try_policy(trial, machine, POLICIES[i], trial->seed % COUNT_OF(POLICIES) == i, tally);
}

static void expect_every_technique(Tally tally, uint64_t trials)
{
    cr_expect(tally.switched > trials && tally.flushed > trials / 4 && tally.drained > trials,
              "only %lu switched, %lu flushed and %lu drained", tally.switched, tally.flushed,
              tally.drained);
}

// The seam's mechanisms in turn.
static const char *with_nth(const char *settings, const char *key, uint64_t number)
{
    Words words = parameter_choices(lasting_arena(), parameter_named(key));
    for (;; number++) {
        const char *word = words.items[number % words.count];
        if (can_run_ptx(find_mechanism(key, word)))
            return with_if_valid(settings, key, word);
    }
}

// They diverge, recurse, wait at barriers, and use shared and local memory and atomics.
Test(preempted, random_kernels_give_the_evaluators_memory)
{
    Seeds seeds = seeds_from("SIMTLAB_PREEMPTIONS", KERNELS);
    Trial *trial = NEW(lasting_arena(), Trial);
    Tally tally = {0};
    for (uint64_t number = seeds.first; number < seeds.first + seeds.count; number++) {
        uint64_t seed = number;
        const RandomKernel *kernel = random_kernel(number, number % 5 == 0);
        *trial = (Trial){random_prelude(kernel), random_body(kernel), kernel->blocks,
                         kernel->threads, .seed = number};
        for (unsigned i = 0; i < RANDOM_TOTALS; i++)
            trial->before[i] = trial->after[i] = (uint32_t)next_random(&seed);
        random_evaluate(kernel, trial->after);
        const char *machine = TEXT("%s core.threads=512", MACHINES[next_random(&seed) % 3]);
        machine = with_nth(machine, "divergence.model", number);
        machine = with_nth(machine, "regfile.model", number + number / 9);
        machine = with_nth(machine, "scalar.model", next_random(&seed) % 64);
        machine = with_nth(machine, "regfile.war", next_random(&seed) % 64);
        try_each_policy(trial, with_smaller_structures(machine, &seed), &tally);
    }
    expect_every_technique(tally, seeds.count);
}

// Each thread mixes words of the table for a while, unevenly, through shared and local memory.
#define MIX(label)                                                                                \
    "rem.u32 %r1, %t, 5;" label ": and.b32 %r3, %r2, 0x3ffc; mad.wide.u32 %d0, %r3, 1, %base;"    \
    "ld.global.u32 %r3, [%d0]; st.local.u32 [own], %r2; mad.lo.u32 %r2, %r3, 31, %t;"             \
    "ld.local.u32 %r3, [own]; xor.b32 %r2, %r2, %r3; setp.ne.u32 %p0, %r1, 0; sub.u32 %r1, %r1, " \
    "1; @%p0 bra " label "; st.shared.u32 [%r8], %r2; bar.sync 0; ld.shared.u32 %r2, [%r9];"      \
    "bar.sync 0;"

#define AROUND(middle)                                                                          \
    ".local .u32 own; .shared .u32 words[96]; mov.u32 %r7, words; mad.lo.u32 %r8, %i2, 4, %r7;" \
    "mad.lo.s32 %r9, %i2, -4, %r7; add.u32 %r9, %r9, 380; mov.u32 %r2, %t;" MIX("first")        \
        middle MIX("second") "st.global.u32 [%own+69632], %r2;"

// Running any but the first again, once it is past its middle, would change the result.
static const char *const PROGRAMS[] = {
    AROUND("st.global.u32 [%own+65536], %r2;"),
    AROUND("ld.global.u32 %r4, [%own+65536]; add.u32 %r4, %r4, %r2;"
           "st.global.u32 [%own+65536], %r4;"),
    AROUND("red.global.add.u32 [%base+65536], %r2;"),
};

static void prepare_update(Trial *trial, uint64_t number, uint64_t *seed)
{
    *trial = (Trial){"", PROGRAMS[number % COUNT_OF(PROGRAMS)], 10, 96, .seed = number};
    for (unsigned i = 0; i < RANDOM_WORDS; i++)
        trial->before[i] = (uint32_t)next_random(seed);
    Rig *untimed = rig_with(trial, "plain sim.functional=true");
    run_kernel(untimed, trial->blocks, trial->threads, trial->body);
    memcpy(trial->after, untimed->words, sizeof trial->after);
    simtlab_device_close(untimed->device);
}

Test(preempted, updates_in_place_happen_once_under_any_mix_of_policies)
{
    Seeds seeds = seeds_from("SIMTLAB_PREEMPTIONS", MIXES);
    Trial *trial = NEW(lasting_arena(), Trial);
    Tally tally = {0};
    for (uint64_t number = seeds.first; number < seeds.first + seeds.count; number++) {
        uint64_t seed = number;
        prepare_update(trial, number, &seed);
        try_each_policy(trial, random_policies_with(" core.threads=512", &seed), &tally);
    }
    expect_every_technique(tally, seeds.count);
}

// Contexts then share the L2 with CPUs, and need the directory's permission.
Test(preempted, cpus_beside_the_gpu_change_no_result)
{
    const char *const models[] = {"none", "directory", "region"};
    Trial *trial = NEW(lasting_arena(), Trial);
    Tally tally = {0};
    for (uint64_t number = 0; number < COUNT_OF(models); number++) {
        uint64_t seed = number;
        prepare_update(trial, number, &seed);
        try_each_policy(
            trial,
            TEXT("%s core.threads=512 cpu.count=2 coherence.model=%s", MACHINES[2], models[number]),
            &tally);
    }
    expect_every_technique(tally, COUNT_OF(models));
}
