// simtlab run
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/debug/debugger.h"
#include "api/plugins.h"
#include "base/text.h"
#include "cli/report/report.h"
#include "cli/run/bare_opencl.h"
#include "cli/run/pair.h"
#include "cli/run/replay.h"
#include "cli/run/saved.h"
#include "observe/verdict/verdict.h"

typedef struct {
    Journal journal;
    int status, signal;
    double seconds;
    struct rusage usage;
} Ending;

static void check_program(Arena *arena, const char *path)
{
    HostBinary binary;
    if (!read_host_binary(arena, path, &binary))
        return; // a script, which may start any number of programs
    if (binary.embeds_runtime)
        refuse("%s has NVIDIA's static CUDA runtime built in, which needs a real "
               "driver.\n" RELINK_ADVICE,
               path);
    if (binary.runtime &&
        access(arena_format(arena, "%s/%s", runtime_folder(arena), binary.runtime), R_OK) != 0)
        refuse("%s needs %s, and simtlab provides the runtimes of CUDA 12 and 13. Rebuild it with "
               "one of those.",
               path, binary.runtime);
    if (binary.needs_opencl && !binary.runtime && clc_not_built())
        refuse("%s uses OpenCL, and %s", path, clc_not_built());
    if (binary.needs_nvrtc)
        prepend_to_variable(arena, "LD_PRELOAD", "libnvrtc_line_info.so", ':');
    if (binary.registers_code && !binary.has_ptx)
        refuse("%s contains no PTX.\n" NO_PTX_ADVICE ".", path);
}

static const char *locate_program(Arena *arena, const Config *config, const char *name)
{
    if (has_suffix(name, ".cu"))
        return compile_cached(arena, config, name, true);
    const char *path = find_program(arena, name);
    if (!path && !strchr(name, '/'))
        path = find_program(arena, arena_format(arena, "./%s", name));
    if (!path)
        refuse("cannot run %s: %s", name,
               access(name, F_OK) == 0
                   ? "it is not a program, a .cu, .ptx or .cl file, nor a capture"
                   : strerror(errno));
    check_program(arena, path);
    return path;
}

static const char *write_scratch(Arena *arena, const char *folder, const char *name,
                                 const Config *contents)
{
    const char *path = arena_format(arena, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    if (file && contents)
        config_write(contents, file, false);
    if (!file || fclose(file) != 0)
        refuse("cannot write %s: %s", path, strerror(errno));
    return path;
}

static void set_or_unset(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

char *scratch_template(Arena *arena)
{
    const char *folder = getenv("TMPDIR");
    return arena_format(arena, "%s/simtlab-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
}

static Ending run_program(Options *options, const Config *config)
{
    Arena *arena = options->arena;
    const char *path = locate_program(arena, config, options->rest[0]);
    create_recordings(options);
    char *folder = scratch_template(arena);
    if (!mkdtemp(folder))
        refuse("cannot create %s: %s", folder, strerror(errno));
    const char *config_path = write_scratch(arena, folder, "gpu.ini", config);
    Ending ending = {.journal = journal_open(write_scratch(arena, folder, "journal", NULL))};

    setenv(CONFIG_VARIABLE, config_path, 1);
    setenv(JOURNAL_VARIABLE, ending.journal.path, 1);
    setenv(PLUGINS_VARIABLE, plugins_list(arena), 1);
#define TO_VARIABLE(member, name) set_or_unset(name, options->recording.member);
    RECORDING_VARIABLES(TO_VARIABLE)
#define SAVING_TO_VARIABLE(member, name) set_or_unset(name, options->saving.member);
    SAVING_VARIABLES(SAVING_TO_VARIABLE)
    if (options->quiet)
        setenv(QUIET_VARIABLE, "1", 1);
    prepend_to_variable(arena, "LD_LIBRARY_PATH", runtime_folder(arena), ':');
    // OpenCL's loader then finds our platform, and no other.
    setenv("OCL_ICD_VENDORS", installed_path(arena, "share/simtlab/opencl/vendors"), 1);
    unsetenv("OCL_ICD_FILENAMES");
    // PyCUDA loads cubins, which carry their PTX only with this.
    prepend_to_variable(arena, "PYCUDA_DEFAULT_NVCC_FLAGS", "-lineinfo", ' ');

    double started = host_seconds();
    int status = run_child(path, options->rest, false, &ending.usage);
    ending.seconds = host_seconds() - started;
    ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ending.status = WEXITSTATUS(status);
    journal_collect(&ending.journal);
    unlink(config_path);
    unlink(ending.journal.path);
    rmdir(folder);
    return ending;
}

// Not before, so that a mistake in the arguments leaves the files as they were.
static void on_launching(const void *options)
{
    create_recordings(options);
}

// A file of kernels, a trace or a capture has no host program, and so runs in this process.
static Ending run_here(Options *options, const Config *config, const char *path, bool is_captured,
                       const char *partner)
{
    double started = host_seconds();
    Runner runner;
    runner_open(&runner, config, NULL, options->quiet);
    runner.launching = on_launching;
    runner.context = options;
    Error error;
    if (!runner_start_recording(&runner, &options->recording, &error) ||
        !saving_open(runner.device, &runner.journal, &options->saving, &error))
        refuse("%s", error.message);
    Captured captured = {0};
    Pair pair = {.paths = {path, partner}};
    Ending ending = {.status = partner       ? run_pair(&pair, options, &runner)
                               : is_captured ? run_captured(&captured, &runner, path)
                               : options->groups & TAKES_TRACE
                                   ? replay_trace(options, &runner, path)
                               : has_suffix(path, ".cl") ? run_bare_opencl(options, &runner, path)
                                                         : run_bare_ptx(options, &runner, path)};
    runner_find_leaks(&runner);
    if (!runner.launching)
        runner_end_recording(&runner);
    ending.journal = runner.journal;
    ending.signal = runner.signal;
    ending.seconds = host_seconds() - started;
    getrusage(RUSAGE_SELF, &ending.usage);
    debugger_close(runner.debugger);
    simtlab_device_close(runner.device);
    captured_close(&captured);
    pair_close(&pair);
    return ending;
}

void check_writable(Arena *arena, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        refuse("cannot write %s: %s", path, strerror(EISDIR));
    if (!*path || access(exists ? path : dirname(arena_format(arena, "%s", path)), W_OK) != 0)
        refuse("cannot write %s: %s", path, strerror(*path ? errno : ENOENT));
}

static bool dump(const json_t *stats, const char *path)
{
    FILE *file = fopen(path, strcmp(path, "/dev/stdout") == 0 ? "a" : "w");
    if (!file)
        return false;
    bool written = json_dumpf(stats, file, JSON_INDENT(1) | JSON_REAL_PRECISION(15)) == 0 &&
                   fputc('\n', file) != EOF;
    return fclose(file) == 0 && written;
}

// A file is replaced whole or not at all. A pipe or a device can only be written to.
static void write_stats(Arena *arena, const json_t *stats, const char *given)
{
    char real[PATH_MAX];
    const char *path = realpath(given, real) ? real : given;
    struct stat status;
    bool in_place = (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) ||
                    strncmp(given, "/dev/", 5) == 0 ||
                    access(dirname(arena_format(arena, "%s", path)), W_OK) != 0;
    const char *draft = in_place ? given : arena_format(arena, "%s.%d.tmp", path, (int)getpid());
    if (dump(stats, draft) && (in_place || rename(draft, path) == 0))
        return;
    int problem = errno;
    if (!in_place)
        unlink(draft);
    refuse("cannot write %s: %s", given, strerror(problem));
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static void report(const Options *options, const Config *config, const Ending *ending,
                   const WhatIf *what_if)
{
    json_t *stats = run_stats(config, ending->journal.kernels, ending->journal.remainder);
    add_profiles(stats, ending->journal.profiles);
    if (!options->report && !options->pipeline)
        json_object_del(stats, "pipeline"); // it was for the timeline
    if (!ending->signal)
        add_what_ifs(options, what_if, stats);
    if (options->recording.check)
        json_object_set_new(stats, "findings", list_findings(ending->journal.findings));
    add_verdicts(stats);
    json_object_update(stats, ending->journal.saved);
    if (options->plugins.count)
        json_object_set_new(stats, "plugins", plugins_json());
    double cpu = seconds_of(ending->usage.ru_utime) + seconds_of(ending->usage.ru_stime);
    json_object_set_new(stats, "host",
                        json_pack("{s:f, s:f, s:f}", "seconds", round(1e6 * ending->seconds) / 1e6,
                                  "cpu_seconds", cpu, "peak_mib",
                                  (double)ending->usage.ru_maxrss / 1024));
    if (ending->journal.simulation)
        json_object_set(json_object_get(stats, "host"), "simulation", ending->journal.simulation);
    if (ending->journal.unrepeatable)
        json_object_set(json_object_get(stats, "host"), "unrepeatable",
                        ending->journal.unrepeatable);
    signal(SIGPIPE, SIG_IGN); // whoever was reading the summary may have gone
    fflush(stdout);
    bool ran = json_array_size(ending->journal.kernels) > 0;
    if (!options->quiet && (ran || ending->journal.verdict != VERDICT_REFUSED))
        print_summary(stats, stderr);
    if (!options->quiet)
        print_what_ifs(stats, stderr);
    if (!options->quiet)
        print_saved(options, stats, stderr);
    if (!options->quiet)
        print_pair(stats, stderr);
    if (options->recording.check && (ran || ending->journal.verdict != VERDICT_REFUSED))
        print_findings(ending->journal.findings, options->quiet, stderr);
    if (options->stats)
        write_stats(options->arena, stats, options->stats);
    if (options->report)
        report_run(options->arena, stats, options->report);
    json_decref(stats);
}

int command_run(Options *options)
{
    const char *target = options->rest[0];
    if (!target)
        refuse("nothing to run\nusage: simtlab %s", options->usage);
    bool is_captured = is_capture(target);
    if (is_captured)
        options->groups &= ~(unsigned)TAKES_TRACE;
    else if (saved_kind_of(target) == SAVED_CHECKPOINT)
        refuse("%s is a checkpoint, which needs its program: simtlab run --resume %s PROGRAM",
               target, target);
    bool is_trace = options->groups & TAKES_TRACE;
    if (!is_trace && !is_captured && is_trace_name(target) && !find_program(options->arena, target))
        refuse("%s looks like a trace, which is for 'simtlab replay'", target);
    bool runs_here = is_trace || is_captured || has_suffix(target, ".ptx") ||
                     has_suffix(target, ".cl") || has_suffix(target, ".o");
    const char *partner = NULL;
    if (runs_here) {
        options->rest++;
        read_options(options);
        if (is_captured && *options->rest && is_capture(*options->rest))
            partner = *options->rest++;
        expect_no_more(options);
    }
    if ((is_captured || !runs_here) &&
        (options->kernel || options->grid || options->block || options->shared ||
         options->arguments.count || options->prints.count))
        refuse("--kernel, --grid, --block, --shared, --arg and --print are for a .ptx, .cl or .o "
               "file");
    const Config *config = load_config(options);
    if (is_trace)
        check_replayable(options, config);
    if (partner)
        check_pair(options, config);
    if (options->stats && strcmp(options->stats, "-") == 0)
        options->stats = "/dev/stdout";
    if (options->report && strcmp(options->report, "-") == 0)
        options->report = "/dev/stdout";
    if (options->stats)
        check_writable(options->arena, options->stats);
    check_saving(options, !runs_here);
    check_recordings(options, config, target);
    WhatIf what_if = plan_what_if(options, config, target);
    options->recording.profiles =
        options->stats || options->report || what_if.causes ? "yes" : NULL;

    if (options->groups & TAKES_DEBUG)
        debug_begin(options, config);
    Ending ending = runs_here ? run_here(options, config, target, is_captured, partner)
                              : run_program(options, config);
    if (options->groups & TAKES_DEBUG)
        debug_end(ending.signal);
    if (!end_recordings() && ending.journal.verdict != VERDICT_REFUSED) {
        fprintf(stderr, "simtlab: error: cannot write %s: %s\n", options->recording.timeline,
                strerror(errno));
        ending.journal.verdict = VERDICT_REFUSED;
    }
    report(options, config, &ending, &what_if);
    int status = journal_exit_status(&ending.journal, ending.status);
    if (!check_saved(options, &ending.journal) && status == 0)
        status = EXIT_REFUSED;
    journal_close(&ending.journal);
    if (ending.signal)
        die_of(ending.signal);
    return status;
}
