// Any configuration gives either a right result, or a refusal that names a key. Each runs in a
// process of its own, so that a crash or a hang is reported with the settings that cause it.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "any_settings.h"
#include "api/runner.h"
#include "exec/floats.h"
#include "extension_rig.h"
#include "gcn_rig.h"
#include "observe/verdict/verdict.h"
#include "random_settings.h"
#include "texture_rig.h"

enum { CONFIGURATIONS = 36, CPU_SECONDS_OF_A_HANG = 120 };
enum { BLOCKS = 5, THREADS = 128, ALL = BLOCKS * THREADS, MEMORY_BYTES = 768 << 10 };
enum { OUT = 1 << 14, TOTAL = 1 << 15 }; // in words; before the first, word i holds i

// Thread i sums (i % 4 + 1) words that are 4 KiB apart, passes the sum through shared memory to
// thread i ^ 64, and that stores it and adds it to a total.
static const char SUMS[] =
    ".shared .align 4 .b8 passed[512]; .local .align 4 .b8 kept[16];"
    "and.b32 %r0, %t, 3; mov.u32 %r1, 0; mov.u64 %d0, %own;"
    "again: ld.global.u32 %r2, [%d0]; add.u32 %r1, %r1, %r2; add.u64 %d0, %d0, 4096;"
    "setp.ne.u32 %p0, %r0, 0; sub.u32 %r0, %r0, 1; @%p0 bra again;"
    "mov.u32 %r3, passed; mad.lo.u32 %r4, %i2, 4, %r3; st.shared.u32 [%r4], 0;"
    "red.shared.add.u32 [%r4], %r1; bar.sync 0;"
    "xor.b32 %r5, %i2, 64; mad.lo.u32 %r4, %r5, 4, %r3; ld.shared.u32 %r1, [%r4];"
    "and.b32 %r6, %t, 12; mov.u32 %r7, kept; add.u32 %r7, %r7, %r6; st.local.u32 [%r7], %r1;"
    "atom.global.add.u32 %r8, [%base+131072], %r1; membar.gl;"
    "ld.local.u32 %r1, [%r7]; st.global.u32 [%own+65536], %r1;";

// The same. GCN's generations spell an addition differently, so multiply-adds do for those.
static const char GCN_SUMS[] =
    "s_lshl_b32 s7, s6, 9; v_or_b32 v2, s7, v1; v_mov_b32 v3, v2; s_mov_b32 s12, 4096;"
    "v_and_b32 v4, 3, v0; v_mov_b32 v5, 0; s_mov_b64 s[20:21], exec;"
    "again: buffer_load_dword v6, v3, s[8:11], 0 offen; v_mad_u32_u24 v3, v3, 1, s12;"
    "v_mad_i32_i24 v4, v4, 1, -1; s_waitcnt vmcnt(0); v_mad_u32_u24 v5, v6, 1, v5;"
    "v_cmpx_le_i32 vcc, 0, v4; s_cbranch_execnz again; s_mov_b64 exec, s[20:21];"
    "ds_write_b32 v1, v5; v_xor_b32 v7, 256, v1; s_waitcnt lgkmcnt(0); s_barrier;"
    "ds_read_b32 v5, v7; s_mov_b32 s22, 0x10000; s_mov_b32 s23, 0x20000; s_waitcnt lgkmcnt(0);"
    "buffer_store_dword v5, v2, s[8:11], s22 offen; buffer_atomic_add v5, off, s[8:11], s23";

static uint32_t sum_for(unsigned thread)
{
    unsigned terms = thread % 4 + 1;
    return terms * (thread ^ 64) + 1024 * terms * (terms - 1) / 2;
}

static uint32_t twice(unsigned thread)
{
    return 2 * thread;
}

static uint32_t once(unsigned thread)
{
    return thread < THREADS;
}

// Each leaves `word` of each thread at OUT, and their sum at TOTAL.
typedef struct {
    const char *name, *body;
    unsigned blocks;
    uint32_t (*word)(unsigned thread);
} Check;

#define KEEP_R1 "st.global.u32 [%own+65536], %r1; red.global.add.u32 [%base+131072], %r1;"

static const Check FIRST = {"sums", SUMS, BLOCKS, sum_for};
// One of these follows it, for the parts of the machine that it leaves idle.
static const Check OTHERS[] = {
    {"units",
     "add.u64 %d0, %base, 524288; tex.1d.v4.u32.s32 {%r0,%r2,%r3,%r4}, [%d0, {%t}];"
     "cvt.rn.f32.u32 %r0, %r0; mul.f32 %r0, %r0, %r0; sqrt.rn.f32 %r0, %r0; cvt.f64.f32 %d1, %r0;"
     "ld.const.f64 %d2, [two]; mul.f64 %d1, %d1, %d2; cvt.rni.u32.f64 %r1, %d1;" KEEP_R1,
     BLOCKS, twice},
    {"matrices",
     "mov.u32 %r0, 0; cvt.rn.f32.u32 %r2, %t;"
     "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r4,%r5,%r6,%r7}, {%r0,%r0}, {%r0}, "
     "{%r2,%r2,%r2,%r2}; add.f32 %r4, %r4, %r7; cvt.rni.u32.f32 %r1, %r4;" KEEP_R1,
     BLOCKS, twice},
    {"transactions",
     "and.b32 %r2, %t, 15; setp.ne.u32 %p0, %r2, 0; mov.u32 %r1, 1; st.global.u32 [%own+65536], 1;"
     "@%p0 exit;" BEGIN "ld.global.u32 %r0, [%base+131072]; add.u32 %r0, %r0, 16;"
     "st.global.u32 [%base+131072], %r0;" COMMIT,
     1, once},
    {"worklist",
     WL_PUSH("%t") FOR_EACH_ITEM("mad.wide.u32 %d0, %r0, 4, %base;"
                                 "red.global.add.u32 [%d0+65536], 1;"
                                 "red.global.add.u32 [%base+131072], 1;"),
     1, once},
};

typedef enum { RIGHT, PARTLY_REFUSED, LAUNCH_REFUSED, REFUSED, STOPPED, FAILED, ENDINGS } Ending;

static Bytes gcn_objects[GCN_GENERATIONS];

static Ending run_check(Rig *rig, const Check *check, Error *error)
{
    memset(&rig->words[OUT], 0, (TOTAL + 1 - OUT) * sizeof *rig->words);
    bool is_ptx = simtlab_selected(rig->config, "gpu.isa", "ptx");
    rig->dynamic_shared = is_ptx ? 0 : 4 * THREADS;
    if (!(is_ptx ? try_kernel(rig, check->blocks, THREADS, check->body)
                 : try_object(rig, check->blocks, THREADS, gcn_objects[generation_of(rig)]))) {
        *error = rig->error;
        if (error->kind == ERROR_CYCLE_LIMIT)
            return STOPPED;
        bool is_refusal = error->kind == ERROR_REFUSED || launch_did_not_fit(error->kind);
        bool is_clear = is_refusal && names_any_key(error->message);
        error_prefix(error, "%s: ", check->name);
        return is_clear ? LAUNCH_REFUSED : FAILED;
    }
    uint32_t total = 0;
    bool is_right = true;
    for (unsigned i = 0; i < ALL; i++) {
        is_right &= rig->words[OUT + i] == check->word(i);
        total += check->word(i);
    }
    error_set(error, ERROR_MODEL, "%s: a wrong result", check->name);
    return is_right && rig->words[TOTAL] == total ? RIGHT : FAILED;
}

// `simtlab run` hands a program its configuration as a file.
static const Config *through_a_file(const Config *config, Error *error)
{
    FILE *file = fdopen(memfd_create("gpu.ini", 0), "w");
    config_write(config, file, false);
    fflush(file);
    Config *again = config_create(lasting_arena());
    bool is_same = config_load(again, TEXT("/proc/self/fd/%d", fileno(file)), error) &&
                   (json_equal(config_json(config), config_json(again)) ||
                    REFUSE(error, "it changes when written and read"));
    return is_same ? again : NULL;
}

static void report(const Config *config, Runner *runner)
{
    runner_end_recording(runner);
    json_t *stats = run_stats(config, runner->journal.kernels, runner->journal.remainder);
    add_profiles(stats, runner->journal.profiles);
    add_verdicts(stats);
    print_summary(stats, fopen("/dev/null", "w"));
}

static Ending run_checks(Config *config, const Check *second, Error *error)
{
    Runner runner;
    const Config *read = through_a_file(config, error);
    if (!read)
        return FAILED;
    runner_open(&runner, read, NULL, true);
    if (!runner_start_recording(&runner, &(RecordingPlan){.profiles = "yes", .threads = "1"},
                                error))
        return names_any_key(error->message) ? REFUSED : FAILED;
    Rig rig = {lasting_arena(),
               config,
               .device = runner.device,
               .prelude = ".const .f64 two = 2.0;",
               .tuning = "",
               .threads = 1,
               .address = simtlab_device_allocate(runner.device, MEMORY_BYTES)};
    rig.words = (uint32_t *)simtlab_device_bytes(rig.device, rig.address, MEMORY_BYTES);
    for (unsigned i = 0; i < OUT; i++)
        rig.words[i] = i;
    Texture *texture = place_object(&rig, (Texture){.dimensions = 1}, ALL, 1, 1, 0);
    texture->levels[0].address = rig.address;

    Ending ending = run_check(&rig, &FIRST, error);
    if (ending == RIGHT) {
        ending =
            run_check(&rig, simtlab_selected(config, "gpu.isa", "ptx") ? second : &FIRST, error);
        ending = ending == LAUNCH_REFUSED ? PARTLY_REFUSED : ending;
    }
    report(config, &runner);
    return ending;
}

static Ending try_apart(const DrawnSettings *drawn, const Check *second, Error *error)
{
    Config *config = config_from(drawn, error);
    if (!config)
        return drawn->culprit && blames(error->message, drawn->culprit) ? REFUSED : FAILED;
    if (drawn->culprit) {
        error_set(error, ERROR_MODEL, "a bad %s is accepted", drawn->culprit);
        return FAILED;
    }
    struct {
        Ending ending;
        Error error;
    } *answer =
        mmap(NULL, sizeof *answer, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); // most of a large machine is never touched
        setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS_OF_A_HANG, CPU_SECONDS_OF_A_HANG + 1});
        answer->ending = run_checks(config, second, &answer->error);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    Ending ending = status ? FAILED : answer->ending;
    *error = answer->error;
    if (status)
        error_set(error, ERROR_MODEL, "%s",
                  WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
    munmap(answer, sizeof *answer);
    return ending;
}

static const char *as_options(const DrawnSettings *drawn)
{
    const char *text = TEXT("--gpu %s", drawn->preset);
    EACH (setting, drawn->settings)
        text = TEXT("%s --set '%s'", text, *setting);
    return text;
}

// SIMTLAB_CONFIGS=FIRST,COUNT tries others, and prints how they came out.
Test(any_configuration, gives_a_right_result_or_a_refusal_that_names_a_key)
{
    EACH_GENERATION (generation) {
        Rig *rig = gcn_rig(generation, "");
        rig->tuning = "workitem_vgpr_count = 8\nwavefront_sgpr_count = 24";
        gcn_objects[generation] = has_llvm() ? assemble_gcn(rig, GCN_SUMS) : (Bytes){0};
    }
    Seeds seeds = seeds_from("SIMTLAB_CONFIGS", CONFIGURATIONS);
    unsigned counts[ENDINGS] = {0};
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        DrawnSettings drawn = draw_settings(seed);
        Error error;
        const Config *config = config_from(&drawn, &error);
        if (config && !simtlab_selected(config, "gpu.isa", "ptx") && !gcn_objects[GCN1].size)
            continue; // there is no assembler
        Ending ending = try_apart(&drawn, &OTHERS[seed % COUNT_OF(OTHERS)], &error);
        cr_expect(ending != FAILED, "seed %lu: %s\n%s", seed, error.message, as_options(&drawn));
        counts[ending]++;
    }
    if (getenv("SIMTLAB_CONFIGS"))
        fprintf(stderr,
                "%u right; %u right, with the second kernel refused; %u refused at a launch; %u "
                "refused at once; %u stopped by sim.max_cycles; %u failed\n",
                counts[RIGHT], counts[PARTLY_REFUSED], counts[LAUNCH_REFUSED], counts[REFUSED],
                counts[STOPPED], counts[FAILED]);
    cr_expect(seeds.count < 12 || 3 * counts[RIGHT] >= seeds.count, "too few ran");
}
