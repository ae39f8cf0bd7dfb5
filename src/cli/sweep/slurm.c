// Does a sweep's runs on Slurm: compares the arrays' folders with the queue, submits what neither
// has, and waits.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/text.h"
#include "cli/draft.h"
#include "cli/sweep/slurm.h"

// The queue is shared, so it is asked less often as time goes by.
static const double SHORTEST_PAUSE = 0.25, LONGEST_PAUSE = 30, PAUSE_SHARE = 0.05;

enum { MOST_NAMED = 20, SMALLEST_SHARE_OF_QUEUE = 4 };

// A task that is in the queue.
typedef struct {
    Task task;
    const Job *job;
} LiveTask;

typedef struct {
    const Sweep *sweep;
    Plan *plan;
    const char *folder; // of the arrays' folders
    SlurmSite site;

    // What the last look found.
    Arena *seen;
    Queue queue;
    ARRAY(LiveTask) live; // of this plan's runs
    unsigned users_jobs;  // in the queue, whatever they are for

    Runs waiting; // to be submitted
    unsigned next, started;
    const char *last_array; // the name of the latest that this command submitted
    const char *last_job;   // its number, while it is in the queue
    const char *told;       // the last hindrance that the user heard of
} Slurm;

static Slurm open_slurm(const Sweep *sweep, Plan *plan)
{
    return (Slurm){sweep, plan, path_from(sweep->arena, sweep->out, "slurm"),
                   .site = describe_site(sweep->arena)};
}

static const char *task_key(Arena *arena, const char *array, unsigned index)
{
    return arena_format(arena, "%s/%u", array, index);
}

// Another user's jobs, or another cluster's, are not in the queue that we read.
static bool is_in_our_queue(const Slurm *slurm, const char *name, const char *folder)
{
    const char *dash = strrchr(name, '-');
    struct stat status;
    return dash &&
           strcmp(arena_text(slurm->seen, name, (size_t)(dash - name)), slurm->site.name) == 0 &&
           stat(folder, &status) == 0 && status.st_uid == geteuid();
}

// Adds the array's live tasks to `by_run`, and accounts for the others.
static void look_at_array(Slurm *slurm, const char *name, const Names *jobs, Names *by_run)
{
    Arena *arena = slurm->seen;
    const char *folder = path_from(arena, slurm->folder, name);
    if (!is_in_our_queue(slurm, name, folder))
        return;
    Error error;
    const char *number = read_text_file(arena, path_from(arena, folder, "job"), &error);
    Tasks tasks = open_tasks(arena, folder);
    bool is_over = true;
    EACH (task, tasks) {
        const char *key = task_key(arena, name, task->index);
        const Job *job = names_find(jobs, key, strlen(key));
        if (job && !job->has_ended) {
            LiveTask *live = NEW(arena, LiveTask);
            *live = (LiveTask){*task, job};
            names_set(by_run, task->run, strlen(task->run), live);
            is_over = false;
            continue;
        }
        if (number) // or else sbatch never took it
            record_lost_task(arena, folder, task, number, job ? job->state : NULL);
        unlink(task->path);
    }
    if (is_over)
        clear_array(arena, folder);
}

// The queue is read first, so that a job which has ended has already done all that it will. The
// caller holds the lock. Returns NULL, or else why nothing could be learnt.
static const char *look(Slurm *slurm)
{
    Arena *arena = arena_create();
    Queue queue = {0};
    const char *problem = read_queue(arena, &queue);
    if (problem) {
        problem = arena_format(slurm->sweep->arena, "%s", problem);
        arena_destroy(arena);
        return problem;
    }
    arena_destroy(slurm->seen);
    slurm->seen = arena;
    slurm->queue = queue;
    slurm->users_jobs = 0;
    memset(&slurm->live, 0, sizeof slurm->live);

    Names *jobs = names_create(arena);
    bool last_is_live = false;
    EACH (job, queue) {
        const char *key = task_key(arena, job->array, job->index);
        if (job->has_ended && names_find(jobs, key, strlen(key)))
            continue;
        names_set(jobs, key, strlen(key), job);
        slurm->users_jobs += !job->has_ended;
        last_is_live |=
            !job->has_ended && slurm->last_job && strcmp(job->array, slurm->last_array) == 0;
    }
    if (!last_is_live)
        slurm->last_job = NULL;

    Names *by_run = names_create(arena);
    Words arrays = names_in(arena, slurm->folder);
    EACH (name, arrays)
        look_at_array(slurm, *name, jobs, by_run);

    Names *listed = names_create(arena);
    EACH (run, slurm->plan->runs) {
        LiveTask *live = run->id ? names_find(by_run, run->id, strlen(run->id)) : NULL;
        if (run->in_queue && !live)
            refresh_folder(run->folder);
        run->in_queue = NULL;
        if (!live)
            continue;
        run->in_queue = live->job->has_started ? "running" : "queued";
        if (!names_find(listed, run->id, strlen(run->id)))
            PUSH(arena, slurm->live, *live);
        names_set(listed, run->id, strlen(run->id), live);
    }
    return NULL;
}

static void look_or_refuse(Slurm *slurm)
{
    const char *problem = look(slurm);
    if (problem)
        refuse("cannot read Slurm's queue; %s", problem);
}

// Their runs are left pending, as when a local sweep is interrupted.
static void cancel(Slurm *slurm)
{
    Arena *arena = slurm->sweep->arena;
    Words queued = {0};
    Words running = {0};
    Words files = {0};
    EACH (live, slurm->live) {
        Words *jobs = live->job->has_started ? &running : &queued;
        PUSH(arena, *jobs, live->job->id);
        PUSH(arena, files, live->task.path);
    }
    // The queued ones first, or they would start in the others' places.
    const char *problem = cancel_jobs(arena, queued);
    problem = problem ? problem : cancel_jobs(arena, running);
    if (problem)
        refuse("cannot cancel the jobs; %s", problem);
    EACH (file, files)
        unlink(*file);
    if (!slurm->sweep->quiet)
        fprintf(stderr, "simtlab: cancelled %u job%s\n", files.count, files.count == 1 ? "" : "s");
    look_or_refuse(slurm);
}

void look_at_slurm(const Sweep *sweep, Plan *plan)
{
    Slurm slurm = open_slurm(sweep, plan);
    if (access(slurm.folder, F_OK) != 0)
        return;
    int lock = take_lock(sweep->arena, slurm.folder, true);
    look_or_refuse(&slurm);
    if (sweep->cancel)
        cancel(&slurm);
    close(lock);
    arena_destroy(slurm.seen);
}

// Nobody may have been waiting when they died, and the next attempt replaces the record.
static void name_killed_runs(const Slurm *slurm)
{
    unsigned named = 0;
    EACH (run, slurm->waiting) {
        RunOutcome outcome = read_outcome(slurm->seen, slurm->sweep, *run);
        json_decref(outcome.stats);
        if (strcmp(outcome.status, "killed") == 0 && named++ < MOST_NAMED)
            fprintf(stderr, "simtlab: %s: killed: %s; trying again\n", (*run)->label,
                    outcome.message);
    }
}

// Returns NULL, or else why it was not submitted.
static const char *submit(Slurm *slurm, Runs runs)
{
    const Sweep *sweep = slurm->sweep;
    Arena *arena = sweep->arena;
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        refuse("cannot name a job array: %s", strerror(errno));
    const char *name = arena_format(arena, "%s-%016" PRIx64, slurm->site.name, unique);
    // A throttle is for one array, so each waits for the last.
    Submission submission = {path_from(arena, slurm->folder, name), slurm->plan->simtlab,
                             runs.count, sweep->jobs ? slurm->last_job : NULL};
    write_tasks(sweep, slurm->plan, submission.folder, runs.items, runs.count);
    slurm->last_array = name;
    // After a failure the folder stays until the next look, since Slurm may have the job even so.
    const char *problem = submit_array(sweep, submission, &slurm->last_job);
    if (problem)
        return problem;
    replace_file(arena, path_from(arena, submission.folder, "job"), slurm->last_job);
    slurm->started += runs.count;
    slurm->users_jobs += runs.count;
    if (!sweep->quiet)
        fprintf(stderr, "%ssimtlab: submitted %u run%s as job %s\n",
                isatty(STDERR_FILENO) ? "\r\033[K" : "", runs.count, runs.count == 1 ? "" : "s",
                slurm->last_job);
    return NULL;
}

// As many runs as one array and the queue have room for. A nearly full queue is left to drain, or
// there would be an array for each run.
static Runs next_array(Slurm *slurm)
{
    const Sweep *sweep = slurm->sweep;
    unsigned size = smaller(slurm->waiting.count - slurm->next, slurm->site.largest_array);
    if (sweep->most_queued) {
        unsigned room = sweep->most_queued - smaller(slurm->users_jobs, sweep->most_queued);
        bool drains = slurm->live.count && !sweep->no_wait &&
                      room < smaller(size, sweep->most_queued / SMALLEST_SHARE_OF_QUEUE);
        size = drains ? 0 : smaller(size, room);
    }
    Runs runs = {0};
    while (runs.count < size && slurm->next < slurm->waiting.count) {
        const Run *run = slurm->waiting.items[slurm->next++];
        if (!run->in_queue && !is_finished(sweep, run)) // another command may have got there
            PUSH(sweep->arena, runs, run);
    }
    return runs;
}

// Returns the signal that came within that time, or 0.
static int pause_for(sigset_t held, double seconds)
{
    sigdelset(&held, SIGCHLD);
    struct timespec span = {(time_t)seconds, (long)(1e9 * fmod(seconds, 1))};
    int number = sigtimedwait(&held, NULL, &span);
    return number > 0 ? number : 0;
}

static void tell_once(Slurm *slurm, const char *hindrance)
{
    if (slurm->told && strcmp(slurm->told, hindrance) == 0)
        return;
    slurm->told = arena_format(slurm->sweep->arena, "%s", hindrance);
    if (!slurm->sweep->quiet)
        fprintf(stderr, "%ssimtlab: note: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "",
                hindrance);
}

// A job that asks for more than its partition allows is accepted, and then waits for ever.
static void tell_of_hindrance(Slurm *slurm)
{
    static const char USUAL[] = " None Priority Resources JobArrayTaskLimit Dependency ";
    const char *reason = NULL;
    EACH (live, slurm->live) {
        if (live->job->has_started)
            return;
        if (!reason && !strstr(USUAL, arena_format(slurm->seen, " %s ", live->job->reason)))
            reason = live->job->reason;
    }
    if (reason)
        tell_once(slurm, arena_format(slurm->seen, "Slurm is holding the jobs back: %s", reason));
    else if (!slurm->live.count)
        tell_once(slurm, "waiting for your other jobs to leave room under --max-queued");
}

static void show_progress(const Slurm *slurm, unsigned total, double seconds)
{
    unsigned running = 0;
    EACH (live, slurm->live)
        running += live->job->has_started;
    unsigned left = smaller(slurm->live.count + slurm->waiting.count - slurm->next, total);
    fprintf(stderr, "\r\033[K%u of %u runs done, %u running, %u queued, %.0f s", total - left,
            total, running, slurm->live.count - running, seconds);
}

// Submits all that there is room for, and looks again. Returns the signal that stopped it, or 0.
static int top_up(Slurm *slurm, sigset_t held)
{
    const char *before = slurm->last_array;
    int stopped_by = 0;
    for (Runs runs; !stopped_by && (runs = next_array(slurm)).count;) {
        const char *problem = submit(slurm, runs);
        stopped_by = pause_for(held, 0);
        if (problem && !stopped_by)
            refuse("%s%s", problem,
                   slurm->started ? "\nWhat was submitted stays queued; the same command resumes"
                                  : "");
    }
    if (slurm->last_array != before)
        look_or_refuse(slurm);
    return stopped_by;
}

// A signal ends only the waiting: a lost connection must not cost a night's place in the queue.
int do_runs_on_slurm(const Sweep *sweep, Plan *plan, unsigned *started)
{
    Slurm slurm = open_slurm(sweep, plan);
    bool shows_progress = !sweep->quiet && isatty(STDERR_FILENO);
    double since = host_seconds();
    // The lock keeps two commands from submitting the same run.
    int lock = take_lock(sweep->arena, slurm.folder, true);
    look_or_refuse(&slurm);
    slurm.waiting = runs_to_do(sweep, plan);
    name_killed_runs(&slurm);
    unsigned total = slurm.live.count + slurm.waiting.count;
    sigset_t usual;
    sigset_t held = hold_signals(&usual);
    int stopped_by = top_up(&slurm, held);
    close(lock);

    while (!stopped_by && !sweep->no_wait &&
           (slurm.live.count || slurm.next < slurm.waiting.count)) {
        double seconds = host_seconds() - since;
        if (shows_progress)
            show_progress(&slurm, total, seconds);
        stopped_by = pause_for(held, fmin(SHORTEST_PAUSE + PAUSE_SHARE * seconds, LONGEST_PAUSE));
        if (stopped_by)
            break;
        lock = take_lock(sweep->arena, slurm.folder, true);
        // A controller that is restarting has not lost the jobs.
        const char *problem = look(&slurm);
        stopped_by = problem ? pause_for(held, 0) : top_up(&slurm, held);
        close(lock);
        if (problem && !stopped_by)
            tell_once(&slurm, arena_format(slurm.seen, "still waiting, though %s", problem));
        else if (!stopped_by && (slurm.live.count || slurm.next < slurm.waiting.count))
            tell_of_hindrance(&slurm);
    }
    if (shows_progress)
        fputs("\r\033[K", stderr);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    arena_destroy(slurm.seen);
    *started = slurm.started;
    return stopped_by;
}
