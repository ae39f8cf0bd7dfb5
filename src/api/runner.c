#include "api/runner.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "api/debug/debugger.h"
#include "api/plugins.h"
#include "observe/energy.h"

static const int INTERRUPTIONS[] = {SIGINT, SIGTERM, SIGHUP};
static const double LOOK_FOR_READER_EVERY = 0.2; // seconds
static volatile sig_atomic_t caught_signal;

static Verdict verdict_of(ErrorKind kind)
{
    if (kind == ERROR_NONE || launch_did_not_fit(kind))
        return VERDICT_FINE;
    if (kind == ERROR_REFUSED || kind == ERROR_MODEL)
        return VERDICT_REFUSED;
    return kind == ERROR_CYCLE_LIMIT || kind == ERROR_INTERRUPTED ? VERDICT_STOPPED : VERDICT_FAULT;
}

static bool on_progress(void *self, const SimtlabProgress *progress)
{
    progress_update(&((Runner *)self)->progress, progress);
    return !caught_signal;
}

static void on_warning(void *self, const char *message)
{
    Runner *runner = self;
    progress_clear(&runner->progress);
    if (!runner->quiet)
        fprintf(stderr, "simtlab: warning: %s\n", message);
}

static void on_issue(void *self, const SimtlabIssue *issue)
{
    Runner *runner = self;
    if (runner->debugger)
        debugger_before_issue(runner->debugger, issue);
    if (runner->recorder.instructions)
        trace_issue(runner->recorder.instructions, issue);
}

static void on_transaction(void *self, const SimtlabTransaction *transaction)
{
    trace_transaction(((Runner *)self)->recorder.transactions, transaction);
}

static void on_stay(void *self, const SimtlabStay *stay)
{
    timeline_add_block(((Runner *)self)->recorder.timeline, stay);
}

// What was counted outside any kernel is added to the totals, and what kernels shared is taken off.
static void record(Runner *runner, json_t *kernel, const uint64_t *kernel_counts, Verdict verdict)
{
    uint64_t totals[SIMTLAB_MAX_COUNTERS];
    uint64_t remainder[SIMTLAB_MAX_COUNTERS];
    system_totals(runner->device->system, totals);
    for (unsigned i = 0; i < SIMTLAB_MAX_COUNTERS; i++)
        remainder[i] = totals[i] - runner->journalled[i] - (kernel_counts ? kernel_counts[i] : 0);
    if (!kernel && !verdict && memcmp(totals, runner->journalled, sizeof totals) == 0)
        return;
    memcpy(runner->journalled, totals, sizeof totals);
    json_t *entry = json_pack("{s:i, s:o*, s:o}", "verdict", verdict, "kernel", kernel, "remainder",
                              counters_json(remainder, false));
    journal_add(&runner->journal, entry);
}

static void record_profiles(Runner *runner, bool last)
{
    json_t *instalment = runner->profiler ? profiler_instalment(runner->profiler, last) : NULL;
    if (instalment)
        journal_add(&runner->journal, json_pack("{s:o}", "profiles", instalment));
    Diagram *diagram = runner->recorder.diagram;
    json_t *pipeline = runner->profiler && diagram ? diagram_instalment(diagram) : NULL;
    if (pipeline)
        journal_add(&runner->journal, json_pack("{s:o}", "pipeline", pipeline));
}

static void record_findings(Runner *runner)
{
    json_t *news = runner->checker ? checker_instalment(runner->checker) : NULL;
    if (news)
        journal_add(&runner->journal, json_pack("{s:o}", "findings", news));
}

void runner_find_leaks(Runner *runner)
{
    const System *system = runner->device->system;
    if (!runner->checker || system->failure.kind)
        return;
    checker_find_leaks(runner->checker);
    for (unsigned i = 0; i < system->gpu_count; i++)
        checker_find_heap_leaks(runner->checker, &runner->device[i].heap_blocks);
    record_findings(runner);
}

static void on_kernel_end(void *self, const Launch *launch, const KernelResult *result,
                          const Error *error)
{
    Runner *runner = self;
    json_t *kernel = kernel_stats(launch, result, error);
    if (runner->profiler && result->timed)
        json_object_set_new(kernel, "profile", profiler_add(runner->profiler, launch, result));
    if (runner->strides)
        json_object_set_new(kernel, "strides", strides_take(runner->strides));
    if (runner->recorder.timeline)
        timeline_add_kernel(runner->recorder.timeline, launch, result, error);
    if (runner->recorder.diagram)
        diagram_end_launch(runner->recorder.diagram, launch->number,
                           json_string_value(json_object_get(kernel, "profile")), error);
    record(runner, kernel, result->counts, VERDICT_FINE);
}

void runner_open(Runner *runner, const Config *config, const char *journal_path, bool quiet)
{
    check_json_allocations();
    *runner = (Runner){
        .journal = journal_open(journal_path),
        .sink = {.self = runner, .progress = on_progress, .warning = on_warning},
        .progress.file = !quiet && isatty(STDERR_FILENO) ? stderr : NULL,
        .quiet = quiet,
    };
    runner->device = simtlab_device_open(config, &runner->sink);
    runner->device->system->observer = (KernelObserver){on_kernel_end, runner};
    energy_attach(runner->device->system);
}

bool runner_start_recording(Runner *runner, const RecordingPlan *plan, Error *error)
{
    runner->sink.issue = plan->instructions || plan->debugger ? on_issue : NULL;
    runner->sink.memory = plan->transactions ? on_transaction : NULL;
    runner->sink.stay = plan->timeline ? on_stay : NULL;
    System *system = runner->device->system;
    unsigned extras = 0;
    if (plan->check && !check_read_extras(plan->check, &extras, error))
        return false;
    if (plan->check && strides_are_wanted(system->config))
        return REFUSE(error, "sim.strides cannot be used with --check");
    if ((plan->check || strides_are_wanted(system->config)) &&
        preemption_policy(system->config)->preemption.flushes)
        return REFUSE(
            error,
            "%s would take a flushed block's two runs for one, so preempt.policy cannot be %s",
            plan->check ? "--check" : "sim.strides", preemption_policy(system->config)->name);
    runner->strides = strides_are_wanted(system->config) ? strides_attach(system) : NULL;
    runner->checker = plan->check ? checker_attach(system, extras) : NULL;
    if (!recorder_open(&runner->recorder, system, plan, error))
        return false;
    runner->sink.profiles = plan->profiles && system->timed;
    runner->profiler = runner->sink.profiles ? profiler_create(system) : NULL;
    runner->debugger =
        plan->debugger && system->timed ? debugger_open(runner, plan->debugger) : NULL;
    ThreadPlan threads;
    if (!plan_threads(plan->threads, *plugins_list(system->arena), &threads, error))
        return false;
    system_use_threads(system, threads);
    return true;
}

static void fail(Runner *runner, const Error *error)
{
    System *system = runner->device->system;
    if (system->failure.kind && !runner->failure_reported)
        runner_report(runner, &system->failure);
    system_fail(system, NULL, error);
    runner->failure_reported = false;
}

// A write that fails makes the system fail, and ends the recording.
static bool flush_recordings(Runner *runner)
{
    Error error;
    if (recorder_flush(&runner->recorder, &error))
        return true;
    journal_note_loss(&runner->journal);
    runner->recorder = (Recorder){0};
    runner->sink.issue = NULL;
    runner->sink.memory = NULL;
    runner->sink.stay = NULL;
    runner->device->system->ticker.next = NEVER;
    fail(runner, &error);
    return false;
}

// So does a journal that cannot be written, or that nobody is waiting for. A script's programs
// would otherwise run on after `simtlab run` had been killed.
static bool check_journal(Runner *runner)
{
    const Journal *journal = &runner->journal;
    if (!journal->path || runner->journal_reported)
        return true;
    bool looks = !journal->keeps &&
                 (journal->problem || host_seconds() > runner->reader_seen + LOOK_FOR_READER_EVERY);
    if (looks)
        runner->reader_seen = host_seconds();
    Error error;
    if (looks && journal_is_abandoned(journal->path))
        error_set(&error, ERROR_REFUSED, "the 'simtlab run' that started this program has ended");
    else if (journal->problem)
        error_set(&error, ERROR_REFUSED, "cannot record statistics in %s: %s", journal->path,
                  strerror(journal->problem));
    else
        return true;
    runner->journal_reported = true;
    fail(runner, &error);
    return false;
}

static void record_threads(Runner *runner)
{
    ThreadReport report = system_thread_report(runner->device->system);
    journal_add(&runner->journal,
                json_pack("{s:{s:i, s:f, s:f, s:f}}", "simulation", "threads", report.threads,
                          "work_seconds", report.work, "serial_seconds", report.serial,
                          "shortest_seconds", report.shortest));
}

bool runner_end_recording(Runner *runner)
{
    record_threads(runner);
    if (runner->recorder.diagram)
        diagram_finish(runner->recorder.diagram);
    record_profiles(runner, true);
    if (runner->recorder.sampler)
        sampler_add_row(runner->recorder.sampler);
    bool is_flushed = flush_recordings(runner);
    if (check_journal(runner) && is_flushed)
        return true;
    runner_settle(runner);
    return false;
}

void runner_report(Runner *runner, const Error *error)
{
    Verdict verdict = verdict_of(error->kind);
    uint64_t hash = mix_text(0, error->message);
    if (hash == runner->last_report && verdict == VERDICT_FINE)
        return;
    runner->last_report = hash;
    if (verdict != VERDICT_STOPPED)
        fprintf(stderr, "simtlab: error: %s\n", error->message);
    else if (!runner->quiet)
        fprintf(stderr, "simtlab: %s\n", error->message);
    int code = simtlab_cuda_error(error->kind);
    if ((verdict == VERDICT_FINE || verdict == VERDICT_FAULT) && !runner->device->runs_opencl)
        fprintf(stderr, "  CUDA error %d, %s\n", code, simtlab_error_name(code));
}

void runner_settle(Runner *runner)
{
    System *system = runner->device->system;
    progress_clear(&runner->progress);
    flush_recordings(runner);
    bool is_new = system->failure.kind && !runner->failure_reported;
    if (is_new)
        saving_hear_of_failure(runner->device->saving);
    record(runner, NULL, NULL, is_new ? verdict_of(system->failure.kind) : VERDICT_FINE);
    record_profiles(runner, is_new);
    record_findings(runner);
    if (is_new)
        runner_report(runner, &system->failure);
    runner->failure_reported = system->failure.kind;
    if (!check_journal(runner))
        runner_settle(runner);
}

static void note_signal(int number)
{
    caught_signal = number;
}

static void note_signal_or_stop(int number)
{
    if (number == SIGINT)
        debugger_interrupt();
    else
        note_signal(number);
}

int runner_caught_signal(void)
{
    return caught_signal;
}

// One that is ignored, as under nohup, stays so.
static void catch_interruptions(void (*handler)(int), int flags, struct sigaction *before)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | flags};
    for (unsigned i = 0; i < COUNT_OF(INTERRUPTIONS); i++) {
        sigaction(INTERRUPTIONS[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(INTERRUPTIONS[i], &action, NULL);
    }
}

void runner_hold_signals(void)
{
    struct sigaction before[COUNT_OF(INTERRUPTIONS)];
    catch_interruptions(note_signal, SA_RESETHAND, before);
}

// Signals are held only until the kernels' statistics are safe.
Advance runner_advance(Runner *runner, const Work *goal, uint64_t until, bool (*should_pause)(void))
{
    System *system = runner->device->system;
    struct sigaction before[COUNT_OF(INTERRUPTIONS)];
    catch_interruptions(runner->debugger ? note_signal_or_stop : note_signal, 0, before);

    Advance result;
    do
        result = system_advance(system, goal, until);
    while (result == ADVANCE_PAUSED && !system->needs_host && !caught_signal &&
           !(should_pause && should_pause()) && flush_recordings(runner) && check_journal(runner));
    if (caught_signal && system->kernels_in_flight && result != ADVANCE_FAILED)
        system_interrupt(system);
    runner_settle(runner);

    for (unsigned i = 0; i < COUNT_OF(INTERRUPTIONS); i++)
        sigaction(INTERRUPTIONS[i], &before[i], NULL);
    runner->signal = caught_signal;
    caught_signal = 0;
    return system->failure.kind ? ADVANCE_FAILED : result;
}

ErrorKind runner_run(Runner *runner, Work *work)
{
    System *system = runner->device->system;
    if (runner->launching)
        runner->launching(runner->context);
    runner->launching = NULL;
    work->stream = 1; // as if in the default stream
    simtlab_work_submit(work);
    if (runner_advance(runner, NULL, NEVER, NULL) == ADVANCE_STALLED) {
        system_declare_deadlock(system);
        runner_settle(runner);
    }
    return runner->signal ? ERROR_INTERRUPTED : system->failure.kind;
}

ErrorKind runner_launch(Runner *runner, const Launch *launch)
{
    Error error;
    Work *work = simtlab_launch_work(runner->device, launch, FROM_STREAM, &error);
    if (work)
        return runner_run(runner, work);
    runner_report(runner, &error);
    return error.kind;
}
