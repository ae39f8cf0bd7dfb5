#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "api/plugins.h"
#include "base/text.h"
#include "cli/cli.h"

typedef enum {
    GPU,
    SET,
    PLUGIN,
    FUNCTIONAL,
    THREADS,
    TIME_KERNELS,
    SAMPLE,
    STATS,
    REPORT,
    WHAT_IF,
    CHECK,
    TIMELINE,
    TIMELINE_CYCLES,
    PIPELINE,
    SAMPLE_FILE,
    SAMPLE_EVERY,
    SAMPLE_COUNTERS,
    TRACE_INSTRUCTIONS,
    TRACE_MEMORY,
    CHECKPOINT,
    CHECKPOINT_AT,
    RESUME,
    CAPTURE,
    CAPTURE_LAUNCH,
    KEEP_RUNNING,
    MAX_CYCLES,
    REGISTERS,
    QUIET,
    KERNEL,
    GRID,
    BLOCK,
    SHARED,
    ARG,
    PRINT,
    EX,
    COMMAND,
    BATCH,
    INPUT,
    JSON,
    HELP,
    OPTION_COUNT
} Option;

static const struct {
    const char *name, *value;
    unsigned group;
    const char *help;
} OPTIONS[OPTION_COUNT] = {
    [GPU] = {"gpu", "NAME|FILE", TAKES_GPU,
             "A preset (default " DEFAULT_GPU "), an INI file, or a gpgpusim.config"},
    [SET] = {"set", "KEY=VALUE", TAKES_GPU, "Override one parameter; repeatable"},
    [PLUGIN] = {"plugin", "FILE", TAKES_GPU | TAKES_JSON,
                "Load mechanisms from a .c or .so file; repeatable"},
    [FUNCTIONAL] = {"functional", NULL, TAKES_RUN, "Results and instruction counts only"},
    [THREADS] = {"threads", "N", TAKES_RUN, "Host threads; never changes a result"},
    [TIME_KERNELS] = {"time-kernels", "LIST", TAKES_RUN,
                      "Time only these, by name or launch number: 'gemm*,3,10-20'"},
    [SAMPLE] = {"sample", NULL, TAKES_RUN, "Time some launches and blocks, and estimate the rest"},
    [STATS] = {"stats", "FILE", TAKES_RUN, "Write every counter as JSON"},
    [REPORT] = {"report", "FILE", TAKES_RUN,
                "Write what bounds each kernel, and why, as one HTML page"},
    [WHAT_IF] = {"what-if", "CAUSES", TAKES_RUN,
                 "Run again without bank-conflicts, uncoalesced, cache-misses or all"},
    [CHECK] =
        {"check", NULL, TAKES_RUN,
         "Report races, uninitialised reads and misused barriers and masks;\n"
         "                              --check=LIST adds leaks, same-value, early-exits or all"},
    [TIMELINE] = {"timeline", "FILE", TAKES_RUN, "Write kernels, copies and blocks for Perfetto"},
    [TIMELINE_CYCLES] = {"timeline-cycles", NULL, TAKES_RUN,
                         "Draw each cycle there as a nanosecond"},
    [PIPELINE] = {"pipeline", "CORE:FIRST-LAST", TAKES_RUN,
                  "Instructions to follow through the stages (default auto)"},
    [SAMPLE_FILE] = {"sample-file", "FILE", TAKES_RUN, "Write counters for each interval as CSV"},
    [SAMPLE_EVERY] = {"sample-every", "N", TAKES_RUN, "Cycles in an interval (default 1000)"},
    [SAMPLE_COUNTERS] = {"sample-counters", "LIST", TAKES_RUN,
                         "Such as 'l1.misses,energy.*' (default all); repeatable"},
    [TRACE_INSTRUCTIONS] = {"trace-instructions", "FILE", TAKES_RUN, "Write every issue as CSV"},
    [TRACE_MEMORY] = {"trace-memory", "FILE", TAKES_RUN, "Write every memory transaction as CSV"},
    [CHECKPOINT] = {"checkpoint", "FILE", TAKES_SAVING,
                    "Save the devices' state before a launch, and stop"},
    [CHECKPOINT_AT] = {"checkpoint-at", "LAUNCH", TAKES_SAVING,
                       "Which: its number, a kernel's name, or NAME:3 for its third"},
    [RESUME] = {"resume", "FILE", TAKES_SAVING,
                "Skip the launches before a checkpoint, on any GPU"},
    [CAPTURE] = {"capture", "FILE", TAKES_SAVING,
                 "Save one launch, to run without its program, and stop"},
    [CAPTURE_LAUNCH] = {"capture-launch", "LAUNCH", TAKES_SAVING,
                        "Which, as for --checkpoint-at (default 1)"},
    [KEEP_RUNNING] = {"keep-running", NULL, TAKES_SAVING,
                      "Do not stop after a checkpoint or a capture"},
    [MAX_CYCLES] = {"max-cycles", "N", TAKES_RUN, "Stop there, keeping the statistics"},
    [REGISTERS] = {"registers", "N", TAKES_RUN, "Registers a thread that occupancy counts"},
    [QUIET] = {"quiet", NULL, TAKES_RUN, "Print only errors"},
    [KERNEL] = {"kernel", "NAME", TAKES_KERNEL, "Which kernel, where there are several"},
    [GRID] = {"grid", "X,Y,Z", TAKES_PTX, "For PTX or .cl: blocks in the grid (default 1)"},
    [BLOCK] = {"block", "X,Y,Z", TAKES_PTX, "For PTX or .cl: threads in a block (default 1)"},
    [SHARED] = {"shared", "BYTES", TAKES_PTX, "For PTX: dynamic shared memory"},
    [ARG] = {"arg", "VALUE", TAKES_PTX,
             "For PTX or .cl, one for each parameter: 42, 2.5, or a buffer such as\n"
             "                              f32[1024], f32[1024]=1.5, u32[64]=iota, s32[]=1,2,3, "
             "u8[]=@FILE"},
    [PRINT] = {"print", "N", TAKES_PTX,
               "For PTX or .cl: print buffer argument N, from 0, afterwards"},
    [EX] = {"ex", "COMMAND", TAKES_DEBUG, "Run a command first; also -ex; repeatable"},
    [COMMAND] = {"command", "FILE", TAKES_DEBUG,
                 "Run a file of commands first; also -x; repeatable"},
    [BATCH] = {"batch", NULL, TAKES_DEBUG,
               "Quit after those, and leave standard input to the program"},
    [INPUT] = {"input", "FILE", TAKES_DEBUG, "The program's standard input"},
    [JSON] = {"json", NULL, TAKES_JSON, "Print JSON"},
    [HELP] = {"help", NULL, 0, "Show this"},
};

void refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("error", format, arguments);
    va_end(arguments);
    exit(EXIT_REFUSED);
}

void exit_once_printed(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        refuse("cannot write to standard output");
    exit(status);
}

static bool takes(const Options *options, Option option)
{
    return option == HELP || options->groups & OPTIONS[option].group;
}

static _Noreturn void print_help(const Options *options)
{
    printf("usage: simtlab %s\n\n", options->usage);
    for (Option i = 0; i < OPTION_COUNT; i++)
        if (takes(options, i) && !(i == CHECK && options->groups & TAKES_TRACE))
            printf("  --%s %-*s%s\n", OPTIONS[i].name, 25 - (int)strlen(OPTIONS[i].name),
                   OPTIONS[i].value ? OPTIONS[i].value : "", OPTIONS[i].help);
    exit_once_printed(0);
}

static void add_setting(Options *options, const char *key, const char *value)
{
    PUSH(options->arena, options->settings, arena_format(options->arena, "%s=%s", key, value));
}

static void add_checks(Options *options, const char *list)
{
    const char **all = &options->recording.check;
    unsigned extras;
    Error error;
    if (!check_read_extras(list, &extras, &error))
        refuse("%s", error.message);
    *all = arena_format(options->arena, "%s,%s", *all ? *all : "", list);
}

static void check_threads(const char *text)
{
    ThreadPlan plan;
    Error error;
    if (!plan_threads(text, false, &plan, &error))
        refuse("%s", error.message);
}

static void apply(Options *options, Option option, const char *value)
{
    const char **single[OPTION_COUNT] = {
        [GPU] = &options->gpu,
        [STATS] = &options->stats,
        [THREADS] = &options->recording.threads,
        [REPORT] = &options->report,
        [INPUT] = &options->debugging.input,
        [KERNEL] = &options->kernel,
        [GRID] = &options->grid,
        [BLOCK] = &options->block,
        [SHARED] = &options->shared,
        [TIMELINE] = &options->recording.timeline,
        [PIPELINE] = &options->pipeline,
        [SAMPLE_FILE] = &options->recording.samples,
        [SAMPLE_EVERY] = &options->recording.interval,
        [TRACE_INSTRUCTIONS] = &options->recording.instructions,
        [TRACE_MEMORY] = &options->recording.transactions,
        [CHECKPOINT] = &options->saving.checkpoint,
        [CHECKPOINT_AT] = &options->checkpoint_at,
        [RESUME] = &options->saving.resume,
        [CAPTURE] = &options->saving.capture,
        [CAPTURE_LAUNCH] = &options->capture_launch,
    };
    Words *repeated[OPTION_COUNT] = {[SET] = &options->settings,
                                     [PLUGIN] = &options->plugins,
                                     [WHAT_IF] = &options->what_ifs,
                                     [ARG] = &options->arguments,
                                     [PRINT] = &options->prints};
    if (single[option])
        *single[option] = value;
    if (repeated[option])
        PUSH(options->arena, *repeated[option], value);
    const char **counters = &options->recording.counters;
    if (option == SAMPLE_COUNTERS)
        *counters = arena_format(options->arena, "%s,%s", *counters ? *counters : "", value);
    if (option == TIMELINE_CYCLES)
        options->recording.timeline_cycles = "yes";
    if (option == THREADS)
        check_threads(value);
    if (option == KEEP_RUNNING)
        options->saving.keeps_running = "yes";
    if (option == CHECK)
        add_checks(options, value ? value : "");
    if (option == EX || option == COMMAND)
        PUSH(options->arena, options->debugging.sources, (ScriptSource){value, option == COMMAND});
    options->debugging.batch |= option == BATCH;
    options->quiet |= option == QUIET;
    options->json |= option == JSON;
    if (option == FUNCTIONAL)
        add_setting(options, "sim.functional", "true");
    if (option == TIME_KERNELS)
        add_setting(options, "sim.timed_kernels", value);
    if (option == SAMPLE)
        add_setting(options, "sim.sample", "true");
    if ((option == MAX_CYCLES || option == REGISTERS) && strcmp(value, "0") == 0)
        refuse("--%s must be at least 1", OPTIONS[option].name);
    if (option == MAX_CYCLES || option == REGISTERS)
        add_setting(options, option == MAX_CYCLES ? "sim.max_cycles" : "sim.registers", value);
    if (option == HELP)
        print_help(options);
}

static _Noreturn void refuse_option(const Options *options, const char *given)
{
    Nearest nearest = {.word = given + strspn(given, "-")};
    for (Option i = 0; i < OPTION_COUNT; i++)
        if (takes(options, i))
            nearest_consider(&nearest, OPTIONS[i].name);
    refuse("unknown option '%s'; did you mean '--%s'?", given, nearest.best);
}

// gdb writes these with one dash.
static int next_option(const Options *options, int count, char **words, const struct option *table)
{
    static char *const SPELLINGS[][2] = {
        {"-ex", "--ex"}, {"-x", "--command"}, {"-batch", "--batch"}};
    char **word = &words[larger((uint64_t)optind, 1)];
    for (unsigned i = 0; options->groups & TAKES_DEBUG && i < COUNT_OF(SPELLINGS); i++)
        if (*word && strcmp(*word, SPELLINGS[i][0]) == 0)
            *word = SPELLINGS[i][1];
    return getopt_long(count, words, "+:h", table, NULL);
}

void read_options(Options *options)
{
    enum { FIRST_CODE = 256 };
    struct option table[OPTION_COUNT + 1] = {0};
    unsigned offered = 0;
    for (Option i = 0; i < OPTION_COUNT; i++)
        if (takes(options, i))
            table[offered++] = (struct option){
                OPTIONS[i].name, i == CHECK ? optional_argument : OPTIONS[i].value != NULL, NULL,
                FIRST_CODE + (int)i};

    char **words = options->rest - 1; // getopt skips the first
    int count = 1;
    while (words[count])
        count++;
    unsigned loaded = options->plugins.count;
    optind = 0;
    for (int at = 1, code; (code = next_option(options, count, words, table)) != -1; at = optind) {
        if (code == ':')
            refuse("%s needs a value", words[at]);
        if (code == '?')
            refuse_option(options, words[at]);
        apply(options, code == 'h' ? HELP : (Option)(code - FIRST_CODE), optarg);
    }
    options->rest = words + optind;
    for (; loaded < options->plugins.count; loaded++) {
        const char *file = options->plugins.items[loaded];
        Error error;
        if (!plugin_load(file, plugin_library(options->arena, file), &error))
            refuse("%s", error.message);
    }
}

void expect_no_more(Options *options)
{
    read_options(options);
    if (*options->rest)
        refuse("unexpected argument '%s'\nusage: simtlab %s", *options->rest, options->usage);
}

void print_remarks(const Config *config)
{
    Words remarks = config_remarks(config);
    EACH (remark, remarks)
        fprintf(stderr, "simtlab: note: %s\n", *remark);
}

const char *config_as_text(Arena *arena, const Config *config)
{
    Printout *printout = printout_open(arena);
    config_write(config, printout->file, false);
    return printout_close(printout);
}

Config *load_config(const Options *options)
{
    Config *config = config_create(options->arena);
    Error error;
    if (!config_load(config, options->gpu, &error))
        refuse("%s", error.message);
    if (!options->quiet)
        print_remarks(config);
    EACH (setting, options->settings)
        if (!config_assign(config, *setting, &error))
            refuse("%s", error.message);
    if (!config_check(config, &error))
        refuse("%s", error.message);
    return config;
}
