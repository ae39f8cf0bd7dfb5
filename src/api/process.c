// Under `simtlab run` the system writes a journal for that to report from; a program started
// directly gets the default GPU, and prints its own summary.
#include "api/process.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/debug/debugger.h"
#include "api/plugins.h"

static Config *config;
static Runner runner;
static bool is_open, is_forked, is_exiting;
static _Thread_local ErrorKind reported;

static void summarise(void)
{
    if (runner.checker && !runner.journal.path)
        print_findings(runner.journal.findings, runner.quiet, stderr);
    if (!runner.device || runner.journal.path || runner.quiet || is_forked ||
        json_array_size(runner.journal.kernels) == 0)
        return;
    json_t *stats = run_stats(config, runner.journal.kernels, runner.journal.remainder);
    json_object_set_new(stats, "host",
                        json_pack("{s:O*}", "unrepeatable", runner.journal.unrepeatable));
    fflush(stdout);
    print_summary(stats, stderr);
    json_decref(stats);
}

static bool end_recording(void)
{
    return !is_open || is_forked || runner_end_recording(&runner);
}

// The program's exit handlers would call back into a device that has stopped.
static _Noreturn void leave(int status)
{
    if (!end_recording())
        status = EXIT_REFUSED;
    summarise();
    fflush(NULL);
    _exit(status);
}

static void on_program_exit(int status, void *unused)
{
    (void)unused;
    if (is_forked || is_own_thread())
        return;
    LOCKED;
    is_exiting = true;
    simtlab_process_wait(NULL);
    Error error;
    if (!saving_may_end(runner.device->saving, &error))
        simtlab_process_refuse("%s", error.message);
    runner_find_leaks(&runner);
    if (!end_recording())
        leave(EXIT_REFUSED);
    if (journal_exit_status(&runner.journal, status) != status)
        leave(journal_exit_status(&runner.journal, status));
    summarise();
}

void simtlab_process_refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("error", format, arguments);
    va_end(arguments);
    Journal journal = journal_open(getenv(JOURNAL_VARIABLE));
    journal_add(&journal, json_pack("{s:i}", "verdict", VERDICT_REFUSED));
    leave(EXIT_REFUSED);
}

void simtlab_process_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("warning", format, arguments);
    va_end(arguments);
}

void simtlab_process_report(const Error *error)
{
    reported = error->kind;
    runner_report(process_runner(), error);
}

ErrorKind simtlab_process_take_report(void)
{
    ErrorKind kind = reported;
    reported = ERROR_NONE;
    return kind;
}

static void on_fork(void)
{
    is_forked = true;
    forget_other_threads();
}

bool simtlab_process_is_forked(void)
{
    return is_forked;
}

Runner *process_runner(void)
{
    if (runner.device)
        return &runner;
    Arena *arena = arena_create();
    const char *gpu = getenv(CONFIG_VARIABLE);
    const char *journal = getenv(JOURNAL_VARIABLE);
    Error error;
    if (!plugins_load_listed(getenv(PLUGINS_VARIABLE), &error))
        simtlab_process_refuse("%s", error.message);
    config = config_create(arena);
    if (!config_load(config, gpu ? gpu : DEFAULT_GPU, &error) || !config_check(config, &error))
        simtlab_process_refuse("%s", error.message);
    runner_open(&runner, config, journal ? arena_format(arena, "%s", journal) : NULL,
                getenv(QUIET_VARIABLE));
#define FROM_VARIABLE(member, name) .member = getenv(name),
    if (!runner_start_recording(&runner, &(RecordingPlan){RECORDING_VARIABLES(FROM_VARIABLE)},
                                &error) ||
        !saving_open(runner.device, &runner.journal, &(SavingPlan){SAVING_VARIABLES(FROM_VARIABLE)},
                     &error))
        simtlab_process_refuse("%s", error.message);
    is_open = true;
    if (on_exit(on_program_exit, NULL) != 0 || pthread_atfork(NULL, NULL, on_fork) != 0)
        out_of_memory();
    return &runner;
}

Device *simtlab_process_device(void)
{
    return process_runner()->device;
}

void process_mark_unrepeatable(const char *why)
{
    static bool marked;
    if (!marked)
        journal_add(&process_runner()->journal, json_pack("{s:s}", "unrepeatable", why));
    marked = true;
}

bool process_is_exiting(void)
{
    return is_exiting;
}

void process_leave_if_stopped(void)
{
    ErrorKind kind = runner.device->system->failure.kind;
    if (runner.signal) {
        end_recording();
        kill(getpid(), runner.signal);
    }
    if (kind == ERROR_REFUSED || kind == ERROR_MODEL)
        leave(EXIT_REFUSED);
    if (kind == ERROR_CYCLE_LIMIT || debugger_has_quit(runner.debugger))
        leave(EXIT_SUCCESS);
}

void simtlab_process_recover(void)
{
    forget_callbacks();
    system_recover(simtlab_process_device()->system);
    runner.failure_reported = false;
}
