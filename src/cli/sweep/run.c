// Does one run of a sweep. Its folder gets gpu.ini, stdout, stderr and stats.json, and last of all
// outcome.json, without which the others count for nothing.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/draft.h"
#include "cli/run/replay.h"
#include "cli/sweep/sweep.h"

enum { GRACE_SECONDS = 2, LONGEST_MESSAGE = 300, SIGNAL_BASE = 128 };
static const struct timespec SLURMS_SIGNALS_APART = {.tv_nsec = 250000000};

// One that is ignored, as under nohup, stays so. SIGTERM is how a sweep stops its own runs.
sigset_t hold_signals(sigset_t *before)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGCHLD);
    for (unsigned i = 0; i < COUNT_OF(STOPPING_SIGNALS); i++) {
        struct sigaction action;
        sigaction(STOPPING_SIGNALS[i], NULL, &action);
        if (action.sa_handler != SIG_IGN || STOPPING_SIGNALS[i] == SIGTERM)
            sigaddset(&held, STOPPING_SIGNALS[i]);
    }
    sigprocmask(SIG_BLOCK, &held, before);
    return held;
}

bool is_success(const char *status)
{
    return strcmp(status, "ok") == 0 || strcmp(status, "stopped") == 0;
}

RunOutcome read_outcome(Arena *arena, const Sweep *sweep, const Run *run)
{
    if (run->status)
        return (RunOutcome){run->status, run->problem, .finished = true};
    RunOutcome outcome = {"pending", "", .finished = false};
    if (run->in_queue)
        return outcome; // whatever an earlier attempt left
    json_t *record = json_load_file(path_from(arena, run->folder, "outcome.json"), 0, NULL);
    const char *status;
    const char *message;
    double seconds;
    int finished;
    if (record && json_unpack(record, "{s:s, s:s, s:F, s:b}", "status", &status, "message",
                              &message, "seconds", &seconds, "finished", &finished) == 0) {
        json_t *stats = json_load_file(path_from(arena, run->folder, "stats.json"), 0, NULL);
        bool has_more_time =
            strcmp(status, "timeout") == 0 && !(sweep->timeout > 0 && sweep->timeout <= seconds);
        if (stats || !is_success(status))
            outcome = (RunOutcome){
                arena_format(arena, "%s", status), arena_format(arena, "%s", message), seconds,
                stats, finished && !has_more_time && (is_success(status) || !sweep->retry)};
    }
    json_decref(record);
    return outcome;
}

bool is_finished(const Sweep *sweep, const Run *run)
{
    Arena *arena = arena_create();
    RunOutcome outcome = read_outcome(arena, sweep, run);
    json_decref(outcome.stats);
    arena_destroy(arena);
    return outcome.finished;
}

// Always a new file, so that nothing left over from an earlier attempt can write to it.
static int create_anew(Arena *arena, const Run *run, const char *name)
{
    const char *path = path_from(arena, run->folder, name);
    unlink(path);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0)
        cannot_write(path, errno);
    return file;
}

static Words command_of(const Sweep *sweep, const Plan *plan, const Run *run)
{
    Arena *arena = sweep->arena;
    const char *start[] = {plan->simtlab, is_trace_name(run->command.items[0]) ? "replay" : "run",
                           "--gpu",       path_from(arena, run->folder, "gpu.ini"),
                           "--stats",     path_from(arena, run->folder, "stats.json")};
    Words words = {0};
    for (unsigned i = 0; i < COUNT_OF(start); i++)
        PUSH(arena, words, start[i]);
    PUSH(arena, words, arena_format(arena, "--threads=%u", sweep->threads));
    if (run->quiet)
        PUSH(arena, words, "--quiet");
    EACH (plugin, sweep->plugins)
        PUSH(arena, words, arena_format(arena, "--plugin=%s", *plugin));
    PUSH(arena, words, "--");
    EACH (word, run->command)
        PUSH(arena, words, replace_all(arena, *word, RUN_PLACEHOLDER, run->folder));
    PUSH(arena, words, NULL);
    return words;
}

// It leads a process group, so that whatever the program starts can be ended with it.
static pid_t start(const Sweep *sweep, const Plan *plan, const Run *run, const sigset_t *signals)
{
    Words command = command_of(sweep, plan, run);
    int streams[] = {open("/dev/null", O_RDONLY | O_CLOEXEC),
                     create_anew(sweep->arena, run, "stdout"),
                     create_anew(sweep->arena, run, "stderr")};
    pid_t child = fork();
    if (child < 0)
        refuse("cannot start a run: %s", strerror(errno));
    setpgid(child, child);
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, signals, NULL);
    for (int i = 0; i < (int)COUNT_OF(streams); i++)
        dup2(streams[i], i);
    EACH (variable, run->environment)
        if (putenv((char *)*variable) != 0)
            out_of_memory();
    if (chdir(run->working_folder) == 0)
        execv(plan->simtlab, (char *const *)command.items);
    fprintf(stderr, "simtlab: error: cannot start the run: %s\n", strerror(errno));
    _exit(EXIT_REFUSED);
}

typedef enum { ENDED, OUT_OF_TIME, TOLD_TO_STOP } Wait;

// Leaves the child unreaped, so that its group's number is still its own.
static Wait wait_for(pid_t child, const sigset_t *held, double seconds)
{
    double deadline = host_seconds() + seconds;
    for (;;) {
        siginfo_t ending = {0};
        if (waitid(P_PID, (id_t)child, &ending, WEXITED | WNOHANG | WNOWAIT) != 0 || ending.si_pid)
            return ENDED;
        double left = deadline - host_seconds();
        if (seconds > 0 && left <= 0)
            return OUT_OF_TIME;
        struct timespec span = {(time_t)left, (long)(1e9 * fmod(left, 1))};
        int number = sigtimedwait(held, NULL, seconds > 0 ? &span : NULL);
        if (number > 0 && number != SIGCHLD)
            return TOLD_TO_STOP;
    }
}

// Slurm signals a job's processes one after another. A program that hears first may exit, with any
// status and its work half done, before we hear.
static bool is_job_ending(sigset_t held)
{
    sigdelset(&held, SIGCHLD);
    return sigtimedwait(&held, NULL, &SLURMS_SIGNALS_APART) > 0;
}

// The first line that starts with `prefix`, less that.
static const char *first_line(Arena *arena, const Run *run, const char *name, const char *prefix)
{
    FILE *file = fopen(path_from(arena, run->folder, name), "re");
    char line[LONGEST_MESSAGE];
    const char *found = NULL;
    while (file && !found && fgets(line, sizeof line, file))
        if (strncmp(line, prefix, strlen(prefix)) == 0)
            found = trim_text(arena, line + strlen(prefix), line + strlen(line));
    if (file)
        fclose(file);
    return found;
}

static bool reached_cycle_limit(const json_t *stats)
{
    json_int_t limit =
        json_integer_value(json_object_get(json_object_get(stats, "config"), "sim.max_cycles"));
    size_t index;
    json_t *kernel;
    json_array_foreach (json_object_get(stats, "kernels"), index, kernel)
        if (limit && json_object_get(kernel, "error"))
            return true;
    return false;
}

// Then it says nothing of the run. A full disk may also have kept simtlab from saying why.
static bool host_ran_short(const char *why, int code)
{
    const char *const SIGNS[] = {strerror(ENOSPC), strerror(EDQUOT), strerror(ENOMEM),
                                 "no memory left"};
    for (unsigned i = 0; why && i < COUNT_OF(SIGNS); i++)
        if (strstr(why, SIGNS[i]))
            return true;
    return !why && code == EXIT_REFUSED;
}

static RunOutcome judge(Arena *arena, const Run *run, int status)
{
    int code = WIFSIGNALED(status) ? SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    int number = code - SIGNAL_BASE;
    if (WIFSIGNALED(status) ||
        (number > 0 && first_line(arena, run, "stderr", "simtlab: the program was ended by"))) {
        // A signal from outside says nothing of the run.
        bool from_outside = number == SIGKILL || asks_to_stop(number);
        return (RunOutcome){from_outside ? "killed" : "crashed",
                            arena_format(arena, "signal %d (%s)", number, strsignal(number)),
                            .finished = !from_outside};
    }
    if (code != 0) {
        const char *why = first_line(arena, run, "stderr", "simtlab: error: ");
        return (RunOutcome){"failed", why ? why : arena_format(arena, "exit status %d", code),
                            .finished = !host_ran_short(why, code)};
    }
    json_t *stats = json_load_file(path_from(arena, run->folder, "stats.json"), 0, NULL);
    RunOutcome outcome = {"ok", "", .finished = true};
    if (!stats)
        outcome = (RunOutcome){"failed", "it left no statistics", .finished = false};
    else if (reached_cycle_limit(stats))
        outcome = (RunOutcome){"stopped", "it reached the cycle limit", .finished = true};
    json_decref(stats);
    return outcome;
}

static void record(Arena *arena, const Run *run, RunOutcome outcome)
{
    json_t *json = json_pack("{s:s, s:o, s:f, s:b}", "status", outcome.status, "message",
                             text_json(outcome.message), "seconds", outcome.seconds, "finished",
                             outcome.finished);
    Draft *draft = draft_open(arena, path_from(arena, run->folder, "outcome.json"));
    json_dumpf(json, draft->file, JSON_INDENT(1));
    fputc('\n', draft->file);
    draft_commit(draft);
    json_decref(json);
}

int take_lock(Arena *arena, const char *folder, bool wait)
{
    mkdir(folder, 0777);
    int lock = open(path_from(arena, folder, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock >= 0 && flock(lock, LOCK_EX | (wait ? 0 : LOCK_NB)) == 0)
        return lock;
    // Some clusters' file systems have no locks. Work may then be done twice.
    if (lock >= 0 && (errno == ENOSYS || errno == EOPNOTSUPP || errno == ENOLCK))
        return lock;
    if (lock < 0 || errno != EWOULDBLOCK)
        refuse("cannot lock %s: %s", folder, strerror(errno));
    close(lock);
    return -1;
}

void record_killed(const Sweep *sweep, const Run *run, const char *message)
{
    int lock = take_lock(sweep->arena, run->folder, false);
    if (lock < 0)
        return;
    if (!is_finished(sweep, run))
        record(sweep->arena, run, (RunOutcome){"killed", message, .finished = false});
    close(lock);
}

static const char *describe_change(Arena *arena, const char *path)
{
    char host[HOST_NAME_MAX + 1] = "";
    if (access(path, F_OK) == 0 || gethostname(host, HOST_NAME_MAX) != 0)
        return arena_format(arena, "%s changed during the sweep", path);
    return arena_format(arena, "%s is not there on %s", path, host);
}

// Its status is NULL if it was told to stop.
static RunOutcome attempt(const Sweep *sweep, const Plan *plan, const Run *run)
{
    Arena *arena = sweep->arena;
    sigset_t usual;
    sigset_t held = hold_signals(&usual);
    replace_file(arena, path_from(arena, run->folder, "gpu.ini"), run->config);

    double started = host_seconds();
    pid_t child = start(sweep, plan, run, &usual);
    Wait how = wait_for(child, &held, sweep->timeout);
    if (how != ENDED) {
        kill(child, SIGTERM); // so that it can clear away its temporary files
        wait_for(child, &held, GRACE_SECONDS);
    }
    kill(-child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    double seconds = host_seconds() - started;
    if (how == TOLD_TO_STOP || (sweep->venue == ON_SLURM && is_job_ending(held)))
        return (RunOutcome){0};
    if (how == OUT_OF_TIME)
        return (RunOutcome){"timeout", arena_format(arena, "it took over %g s", sweep->timeout),
                            sweep->timeout, .finished = true};
    RunOutcome outcome = judge(arena, run, status);
    outcome.seconds = seconds;
    return outcome;
}

void do_run(const Sweep *sweep, const Plan *plan, const Run *run)
{
    Arena *arena = sweep->arena;
    take_lock(arena, run->folder, true); // for as long as this process lasts
    if (is_finished(sweep, run))
        return;
    unlink(path_from(arena, run->folder, "outcome.json"));
    unlink(path_from(arena, run->folder, "stats.json"));
    RunOutcome outcome = {0};
    const char *changed = changed_input(run->inputs);
    if (!changed) {
        outcome = attempt(sweep, plan, run);
        changed = outcome.status ? changed_input(run->inputs) : NULL;
    }
    if (changed)
        outcome = (RunOutcome){"stale", describe_change(arena, changed), outcome.seconds,
                               .finished = false};
    if (outcome.status)
        record(arena, run, outcome);
}
