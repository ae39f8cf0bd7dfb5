// The embedding API, through simtlab.h alone.
#include <fenv.h>
#include <jansson.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "compile/analysis/analysis.h"
#include "extension_rig.h"
#include "simtlab/mechanism.h"
#include "simtlab/simtlab.h"

enum { BLOCKS = 6, THREADS = 64, WORDS = BLOCKS * THREADS };

#define SETTINGS(...) ((const char *const[]){"core.count=3", __VA_ARGS__, NULL})
#define DOUBLE_OWN "ld.global.u32 %v, [%own]; add.u32 %v, %v, %v; st.global.u32 [%own], %v;"

typedef struct {
    SimtlabGpu *gpu;
    uint64_t words; // word i starts as i
    SimtlabKernelLaunch launch;
    SimtlabError error;
} Embedded;

// A broken GPU keeps its memory.
static void allow_leaks(void)
{
#ifdef __SANITIZE_ADDRESS__
    __lsan_disable();
#endif
}

static void load(Embedded *own, const char *body)
{
    char ptx[2048];
    snprintf(
        ptx, sizeof ptx,
        ".version 9.0\n.target sm_75\n.address_size 64\n.global .u32 answer = 42;\n"
        ".global .b8 hello[4] = {104, 105, 10, 0};\n"
        ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n"
        ".visible .entry _Z4testPj(.param .u64 words) {\n"
        ".reg .b32 %%t, %%b, %%v; .reg .b64 %%own; .reg .pred %%p; ld.param.u64 %%own, [words];\n"
        "mov.u32 %%t, %%tid.x; mov.u32 %%b, %%ctaid.x; mad.lo.u32 %%t, %%b, %d, %%t;\n"
        "mad.wide.u32 %%own, %%t, 4, %%own;\n%s\nret;\n}\n",
        THREADS, body);
    own->launch.module = simtlab_gpu_load(own->gpu, ptx, strlen(ptx), &own->error);
    cr_assert(own->launch.module, "%s", own->error.message);
}

static void open_with(Embedded *own, SimtlabOptions options, const char *body)
{
    options.gpu = "plain";
    own->gpu = simtlab_gpu_open(&options, &own->error);
    cr_assert(own->gpu, "%s", own->error.message);
    uint32_t words[WORDS];
    for (unsigned i = 0; i < WORDS; i++)
        words[i] = i;
    own->words = simtlab_gpu_allocate(own->gpu, sizeof words, NULL);
    cr_assert(simtlab_gpu_write(own->gpu, own->words, words, sizeof words, NULL), "no memory");
    own->launch = (SimtlabKernelLaunch){.kernel = "test",
                                        .grid = {BLOCKS},
                                        .block = {THREADS},
                                        .parameters = &own->words,
                                        .parameter_bytes = sizeof own->words};
    load(own, body);
}

static void launch(Embedded *own)
{
    cr_assert(simtlab_gpu_launch(own->gpu, &own->launch, &own->error), "%s", own->error.message);
}

static bool run(Embedded *own)
{
    launch(own);
    return simtlab_gpu_finish(own->gpu, &own->error);
}

static uint32_t word_at(Embedded *own, uint64_t address)
{
    uint32_t word;
    cr_assert(simtlab_gpu_read(own->gpu, &word, address, sizeof word, &own->error), "%s",
              own->error.message);
    return word;
}

static double counter(Embedded *own, const char *name)
{
    double value;
    cr_assert(simtlab_gpu_counter(own->gpu, name, &value, &own->error), "%s", own->error.message);
    return value;
}

static void expect_failure(Embedded *own, bool succeeded, SimtlabFailure kind, const char *part)
{
    cr_expect(!succeeded, "it did not fail with '%s'", part);
    EXPECT_EQ(own->error.kind, kind);
    expect_text(own->error.message, part);
}

typedef struct {
    uint64_t step;
    unsigned threads;
    char *stats;
} Stepping;

static void *double_twice(void *self)
{
    Stepping *stepping = self;
    Embedded own;
    open_with(&own,
              (SimtlabOptions){.settings = SETTINGS("sim.force_threads=true"),
                               .threads = stepping->threads},
              DOUBLE_OWN);
    launch(&own);
    launch(&own);
    for (uint64_t steps = 0; simtlab_gpu_is_busy(own.gpu); steps++) {
        EXPECT_EQ(counter(&own, "cycles"), steps * stepping->step);
        cr_assert(simtlab_gpu_step(own.gpu, stepping->step, &own.error), "%s", own.error.message);
    }
    for (uint64_t i = 0; i < WORDS; i++)
        EXPECT_EQ(word_at(&own, own.words + 4 * i), 4 * i);
    EXPECT_EQ(counter(&own, "global.load_sectors"), 2 * WORDS * 4 / 32);
    stepping->stats = simtlab_gpu_stats(own.gpu, NULL);
    simtlab_gpu_close(own.gpu);
    return NULL;
}

Test(embed, gpus_on_their_own_threads_agree_whatever_their_steps)
{
    Stepping steppings[] = {{UINT64_MAX, 1, NULL}, {1, 1, NULL}, {37, 2, NULL}};
    pthread_t threads[COUNT_OF(steppings)];
    for (unsigned i = 0; i < COUNT_OF(steppings); i++)
        pthread_create(&threads[i], NULL, double_twice, &steppings[i]);
    for (unsigned i = 0; i < COUNT_OF(steppings); i++)
        pthread_join(threads[i], NULL);
    expect_text(steppings[0].stats, "\"launch\":2");
    for (unsigned i = 1; i < COUNT_OF(steppings); i++)
        cr_expect_str_eq(steppings[i].stats, steppings[0].stats, "step %lu", steppings[i].step);
    for (unsigned i = 0; i < COUNT_OF(steppings); i++)
        free(steppings[i].stats);
}

Test(embed, totals_are_the_same_without_each_launchs_statistics)
{
    json_t *stats[2];
    for (unsigned totals_only = 0; totals_only < 2; totals_only++) {
        Embedded own;
        open_with(&own, (SimtlabOptions){.totals_only = totals_only}, DOUBLE_OWN);
        launch(&own);
        cr_assert(run(&own), "%s", own.error.message);
        char *text = simtlab_gpu_stats(own.gpu, NULL);
        stats[totals_only] = json_loads(text, 0, NULL);
        free(text);
        simtlab_gpu_close(own.gpu);
    }
    EXPECT_EQ(json_array_size(json_object_get(stats[0], "kernels")), 2);
    EXPECT_EQ(json_array_size(json_object_get(stats[1], "kernels")), 0);
    cr_expect(json_equal(json_object_get(stats[0], "total"), json_object_get(stats[1], "total")),
              "the totals differ");
    json_decref(stats[0]);
    json_decref(stats[1]);
}

Test(embed, two_gpus_share_nothing)
{
    Embedded timed;
    Embedded untimed;
    open_with(&timed, (SimtlabOptions){0}, DOUBLE_OWN);
    open_with(&untimed, (SimtlabOptions){.settings = SETTINGS("sim.functional=true")}, DOUBLE_OWN);
    cr_assert(run(&untimed), "%s", untimed.error.message);
    EXPECT_EQ(word_at(&untimed, untimed.words + 4), 2);
    EXPECT_EQ(word_at(&timed, timed.words + 4), 1);
    EXPECT_EQ(counter(&timed, "warp_instructions"), 0);
    expect_failure(&timed, simtlab_gpu_launch(timed.gpu, &untimed.launch, &timed.error),
                   SIMTLAB_REFUSED, "not one of this GPU's");
    simtlab_gpu_close(untimed.gpu);
    EXPECT_EQ(word_at(&timed, simtlab_gpu_variable(timed.gpu, timed.launch.module, "answer", NULL)),
              42);
    launch(&timed);
    cr_expect(simtlab_gpu_step(timed.gpu, 10, NULL), "it stopped");
    simtlab_gpu_close(timed.gpu);
}

Test(embed, bad_input_is_refused_and_changes_nothing)
{
    Embedded own;
    SimtlabError *error = &own.error;
    expect_failure(&own, simtlab_gpu_open(&(SimtlabOptions){.gpu = "v1000"}, error),
                   SIMTLAB_REFUSED, "v100");
    expect_failure(&own,
                   simtlab_gpu_open(&(SimtlabOptions){.settings = SETTINGS("l1.sise=0")}, error),
                   SIMTLAB_REFUSED, "l1.size");
    expect_failure(&own, simtlab_gpu_finish(NULL, error), SIMTLAB_REFUSED, "NULL");

    open_with(&own, (SimtlabOptions){0}, DOUBLE_OWN);
    SimtlabGpu *gpu = own.gpu;
    double value;
    expect_failure(&own, simtlab_gpu_load(gpu, "junk", 4, error), SIMTLAB_REFUSED, "module:1:");
    expect_failure(&own, simtlab_gpu_load(gpu, "", 0, error), SIMTLAB_REFUSED, "no code was found");
    expect_failure(&own, simtlab_gpu_load_file(gpu, "none.ptx", error), SIMTLAB_REFUSED, "none");
    expect_failure(&own, simtlab_gpu_allocate(gpu, SIZE_MAX, error), SIMTLAB_REFUSED,
                   "memory.size");
    expect_failure(&own, simtlab_gpu_free(gpu, own.words + 4, error), SIMTLAB_REFUSED, "start");
    expect_failure(&own, simtlab_gpu_read(gpu, &value, own.words + 4L * WORDS - 4, 8, error),
                   SIMTLAB_REFUSED, "one allocation");
    expect_failure(&own, simtlab_gpu_counter(gpu, "cycels", &value, error), SIMTLAB_REFUSED,
                   "nearest is cycles");
    SimtlabKernelLaunch bad[] = {own.launch, own.launch, own.launch};
    bad[0].kernel = "other";
    bad[1].parameter_bytes = 4;
    bad[2].block[0] = 4096;
    const char *complaints[] = {"test(unsigned int*)", "takes 8 bytes", "cannot launch"};
    for (unsigned i = 0; i < COUNT_OF(bad); i++)
        expect_failure(&own, simtlab_gpu_launch(gpu, &bad[i], error), SIMTLAB_REFUSED,
                       complaints[i]);

    cr_assert(run(&own), "%s", error->message);
    EXPECT_EQ(word_at(&own, own.words + 12), 6);
    cr_expect(simtlab_gpu_free(gpu, own.words, NULL), "it was not freed");
    simtlab_gpu_close(gpu);
}

Test(embed, null_arguments_are_refused)
{
    Embedded own;
    open_with(&own, (SimtlabOptions){0}, DOUBLE_OWN);
    SimtlabGpu *gpu = own.gpu;
    SimtlabError *error = &own.error;
    double value;
#define EXPECT_REFUSED(call, what) expect_failure(&own, call, SIMTLAB_REFUSED, what " is NULL")
    EXPECT_REFUSED(simtlab_gpu_counter(gpu, NULL, &value, error), "the name");
    EXPECT_REFUSED(simtlab_gpu_counter(gpu, "cycles", NULL, error), "the value");
    EXPECT_REFUSED(simtlab_gpu_variable(gpu, own.launch.module, NULL, error), "the name");
    EXPECT_REFUSED(simtlab_gpu_read(gpu, NULL, own.words, 4, error), "the host's buffer");
    EXPECT_REFUSED(simtlab_gpu_write(gpu, own.words, NULL, 4, error), "the host's buffer");
    EXPECT_REFUSED(simtlab_gpu_load(gpu, NULL, 4, error), "the image");
    EXPECT_REFUSED(simtlab_gpu_load_file(gpu, NULL, error), "the path");
    EXPECT_REFUSED(simtlab_gpu_launch(gpu, NULL, error), "the launch");
    own.launch.parameters = NULL;
    EXPECT_REFUSED(simtlab_gpu_launch(gpu, &own.launch, error), "the parameters' address");
    cr_expect(simtlab_gpu_write(gpu, own.words, NULL, 0, error), "%s", error->message);
    simtlab_gpu_close(gpu);
}

static void note_character_size(void *self, const char *message)
{
    (void)message;
    *(size_t *)self = MB_CUR_MAX;
}

Test(embed, the_callers_locale_and_rounding_stay_outside)
{
    locale_t wide = newlocale(LC_ALL_MASK, "C.UTF-8", NULL);
    cr_assert(wide, "there is no C.UTF-8");
    locale_t before = uselocale(wide);
    fesetround(FE_UPWARD);
    size_t within = 0;
    Embedded own;
    open_with(&own,
              (SimtlabOptions){.settings = SETTINGS("memory.bounds=lenient"),
                               .warning = note_character_size,
                               .self = &within},
              "ld.global.u32 %v, [%own+4]; st.global.u32 [%own], %v;");
    cr_expect(run(&own), "%s", own.error.message);
    simtlab_gpu_close(own.gpu);
    EXPECT_EQ(within, 1);
    EXPECT_EQ(fegetround(), FE_UPWARD);
    cr_expect(uselocale(before) == wide, "the locale was not given back");
    freelocale(wide);
}

static long allocations_left;

// Its memory cannot be given to free.
static void *allocate_with_header(size_t bytes)
{
    char *memory = allocations_left-- == 0 ? NULL : malloc(bytes + 16);
    return memory ? memory + 16 : NULL;
}

static void free_with_header(void *memory)
{
    free((char *)memory - 16);
}

// NULL if the GPU broke.
static char *stats_failing_after(long allocations)
{
    allocations_left = -1;
    SimtlabError error;
    SimtlabGpu *gpu = simtlab_gpu_open(&(SimtlabOptions){.gpu = "plain"}, &error);
    allocations_left = allocations;
    char *stats = simtlab_gpu_stats(gpu, &error);
    if (!stats)
        EXPECT_EQ(error.kind, SIMTLAB_BROKEN);
    simtlab_gpu_close(gpu);
    return stats;
}

Test(embed, statistics_are_whole_or_refused_under_the_programs_own_json_allocator)
{
    allow_leaks();
    json_set_alloc_funcs(allocate_with_header, free_with_header);
    char *whole = stats_failing_after(-1);
    cr_assert(whole, "there are no statistics");
    long needed = -1 - allocations_left;
    for (long failing = 0; failing < needed; failing += needed / 16) {
        char *stats = stats_failing_after(failing);
        cr_expect(!stats || strcmp(stats, whole) == 0, "allocation %ld was lost", failing);
        free(stats);
    }
    free(whole);
}

static const void *exhausting_analysis(const Program *program, uint64_t fails)
{
    if (fails)
        out_of_memory();
    return program;
}

static void analyse_in_vain(void *program)
{
    analysis_of(program, exhausting_analysis, true);
}

static void *analyse(void *program)
{
    return (void *)analysis_of(program, exhausting_analysis, false);
}

Test(embed, a_panic_in_an_analysis_holds_up_no_other_thread, .timeout = 60)
{
    Program program = {.arena = lasting_arena()};
    Error error;
    cr_assert(!catch_panic(analyse_in_vain, &program, &error), "it did not panic");
    pthread_t other;
    void *result;
    pthread_create(&other, NULL, analyse, &program);
    pthread_join(other, &result);
    cr_expect(result == &program, "the analysis was not run");
}

static SimtlabInstructionCost one_pass(const SimtlabConfig *config)
{
    (void)config;
    return (SimtlabInstructionCost){SIMTLAB_UNIT_INT, 1, 0};
}

static uint64_t exhaust(uint64_t a, uint64_t b, uint64_t c)
{
    (void)a, (void)b, (void)c;
    out_of_memory();
}

SIMTLAB_MECHANISM(exhauster, .seam = "instruction", .name = "test_exhaust", .summary = "",
                  .instruction = {exhaust, one_pass});

static void count_warning(void *self, const char *message)
{
    *(unsigned *)self += strstr(message, "zero") != NULL;
}

static void meet_trouble(void *warnings)
{
    static const char *const GREET =
        "{ .param .b64 a, b; .param .b32 r; mov.u64 %own, hello; st.param.b64 [a], %own;"
        "st.param.b64 [b], 0; call (r), vprintf, (a, b); }";
    Embedded own;
    SimtlabOptions options = {.settings =
                                  SETTINGS("memory.bounds=lenient", "sim.force_threads=true"),
                              .threads = 2,
                              .warning = count_warning,
                              .self = warnings};
    open_with(&own, options, "st.global.u32 [%own+4], 0;");
    launch(&own);
    expect_failure(&own, run(&own), SIMTLAB_STOPPED, "thread (63,0,0)");
    cr_expect(!simtlab_gpu_is_busy(own.gpu), "the second launch was not cancelled");
    load(&own, "spin: ld.volatile.global.u32 %v, [%own]; setp.ne.u32 %p, %v, -1; @%p bra spin;");
    expect_failure(&own, run(&own), SIMTLAB_STOPPED, "deadlock");
    load(&own, "ld.global.u32 %v, [%own+4]; st.global.u32 [%own], %v;");
    cr_expect(run(&own), "%s", own.error.message);
    load(&own, GREET);
    cr_expect(run(&own), "%s", own.error.message);

    load(&own, CARRIED("test_exhaust", "u32 %v, 2, 0, 0") "st.global.u32 [%own], %v;");
    expect_failure(&own, run(&own), SIMTLAB_BROKEN, "no memory left");
    expect_failure(&own, simtlab_gpu_allocate(own.gpu, 1, &own.error), SIMTLAB_BROKEN, "memory");
    simtlab_gpu_close(own.gpu);

    char printed[8] = "";
    FILE *output = fmemopen(printed, sizeof printed, "w");
    open_with(&own, (SimtlabOptions){.output = output}, GREET);
    own.launch.grid[0] = own.launch.block[0] = 1;
    cr_expect(run(&own), "%s", own.error.message);
    simtlab_gpu_close(own.gpu);
    fclose(output);
    cr_expect_str_eq(printed, "hi\n", "it printed '%s'", printed);
}

Test(embed, trouble_neither_ends_the_process_nor_prints)
{
    allow_leaks();
    int heard = memfd_create("heard", 0);
    int errors = dup(STDERR_FILENO);
    dup2(heard, STDOUT_FILENO);
    dup2(heard, STDERR_FILENO);
    unsigned warnings = 0;
    meet_trouble(&warnings);
    fflush(NULL);
    dup2(errors, STDERR_FILENO);
    EXPECT_EQ(warnings, 1);
    EXPECT_EQ(lseek(heard, 0, SEEK_END), 0);
}
