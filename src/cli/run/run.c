// simtlab run
#include "cli/run/run.h"

#include <signal.h>

#include "api/debug/debugger.h"
#include "base/text.h"
#include "cli/run/pair.h"
#include "cli/run/replay.h"
#include "cli/run/saved.h"

typedef struct {
    Options *options;
    const Config *config;
    bool is_captured;
    bool runs_here;      // in this process, since it has no host program
    const char *partner; // a second capture
    WhatIf what_if;

    Runner runner;
    Ending ending;
    json_t *stats;
} Job;

// Not before, so that a mistake in the arguments leaves the files as they were.
static void on_launching(void *self)
{
    Job *job = self;
    if (job->options->stats || job->options->report)
        job->runner.journal.path = workspace_create(job->options, job->config).journal;
    create_recordings(job->options);
    runner_hold_signals();
    outlive_signal(SIGPIPE);
}

static int launch(Job *job, Captured *captured, Pair *pair)
{
    Options *options = job->options;
    const char *path = options->target;
    if (job->partner)
        return run_pair(pair, options, &job->runner);
    if (job->is_captured)
        return run_captured(captured, &job->runner, path);
    if (options->groups & TAKES_TRACE)
        return replay_trace(options, &job->runner, path);
    return (has_suffix(path, ".cl") ? run_bare_opencl : run_bare_ptx)(options, &job->runner, path);
}

static void run_here(Job *job)
{
    Options *options = job->options;
    Runner *runner = &job->runner;
    Ending *ending = &job->ending;
    double started = host_seconds();
    runner_open(runner, job->config, NULL, options->quiet);
    runner->launching = on_launching;
    runner->context = job;
    Error error;
    if (!runner_start_recording(runner, &options->recording, &error) ||
        !saving_open(runner->device, &runner->journal, &options->saving, &error))
        refuse("%s", error.message);
    Captured captured = {0};
    Pair pair = {.paths = {options->target, job->partner}};
    ending->status = launch(job, &captured, &pair);
    runner_find_leaks(runner);
    if (!runner->launching)
        runner_end_recording(runner);
    ending->journal = runner->journal;
    ending->signal = runner->signal;
    ending->seconds = host_seconds() - started;
    getrusage(RUSAGE_SELF, &ending->usage);
    debugger_close(runner->debugger);
    simtlab_device_close(runner->device);
    captured_close(&captured);
    pair_close(&pair);
}

// What follows a program's name is the program's. What follows any other target is ours.
static void read_target(Job *job)
{
    Options *options = job->options;
    const char *target = options->target = options->rest[0];
    if (!target)
        refuse("nothing to run\nusage: simtlab %s", options->usage);
    job->is_captured = is_capture(target);
    if (job->is_captured)
        options->groups &= ~(unsigned)TAKES_TRACE;
    else if (saved_kind_of(target) == SAVED_CHECKPOINT)
        refuse("%s is a checkpoint, which needs its program: simtlab run --resume %s PROGRAM",
               target, target);
    bool is_trace = options->groups & TAKES_TRACE;
    if (!is_trace && !job->is_captured && is_trace_name(target) &&
        !find_program(options->arena, target))
        refuse("%s looks like a trace, which is for 'simtlab replay'", target);
    job->runs_here = is_trace || job->is_captured || has_suffix(target, ".ptx") ||
                     has_suffix(target, ".cl") || has_suffix(target, ".o");
    if (job->runs_here) {
        options->rest++;
        read_options(options);
        if (job->is_captured && *options->rest && is_capture(*options->rest))
            job->partner = *options->rest++;
        expect_no_more(options);
    }
    if ((job->is_captured || !job->runs_here) &&
        (options->kernel || options->grid || options->block || options->shared ||
         options->arguments.count || options->prints.count))
        refuse("--kernel, --grid, --block, --shared, --arg and --print are for a .ptx, .cl or .o "
               "file");
}

static void check(Job *job)
{
    Options *options = job->options;
    const Config *config = job->config = load_config(options);
    if (options->groups & TAKES_TRACE)
        check_replayable(options, config);
    if (job->partner)
        check_pair(options, config);
    check_results(options);
    check_saving(options, !job->runs_here);
    check_recordings(options, config);
    job->what_if = plan_what_if(options, config);
    options->recording.profiles =
        options->stats || options->report || job->what_if.causes ? "yes" : NULL;
}

static void run_and_report(void *self)
{
    Job *job = self;
    Options *options = job->options;
    Ending *ending = &job->ending;
    if (options->groups & TAKES_DEBUG)
        debug_begin(options, job->config);
    if (job->runs_here)
        run_here(job);
    else
        run_program(options, job->config, ending);
    if (options->groups & TAKES_DEBUG)
        debug_end(ending->signal);

    outlive_signal(SIGPIPE); // whoever was reading the summary may have gone
    if (!end_recordings(ending->journal.has_loss) || ending->journal.has_loss)
        ending->journal.verdict = VERDICT_REFUSED;
    job->stats = gather_results(options, job->config, ending);
    if (!ending->signal && !runner_caught_signal())
        ending->signal = add_what_ifs(options, &job->what_if, job->stats);
    print_results(options, &ending->journal, job->stats);
    write_results(options, job->stats);
    json_decref(job->stats);
}

int command_run(Options *options)
{
    static Job job; // still reachable if a file is refused
    job.options = options;
    read_target(&job);
    check(&job);
    // A refusal says where the statistics so far can be found.
    Error error;
    if (!catch_panic(run_and_report, &job, &error)) {
        if (error.kind != ERROR_NO_MEMORY)
            panic_again(&error);
        refuse("%s", error.message);
    }
    workspace_close();

    Ending *ending = &job.ending;
    int status = journal_exit_status(&ending->journal, ending->status);
    if (!check_saved(options, &ending->journal) && status == 0)
        status = EXIT_REFUSED;
    journal_close(&ending->journal);
    if (ending->signal || runner_caught_signal())
        die_of(ending->signal ? ending->signal : runner_caught_signal());
    return status;
}
