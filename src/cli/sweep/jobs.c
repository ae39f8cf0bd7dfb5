// Does a sweep's runs on this machine, each under a worker process that outlives it.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/sweep/sweep.h"

typedef struct {
    const Sweep *sweep;
    const Plan *plan;
    Runs waiting;
    ARRAY(pid_t) workers;
    unsigned started, ended;
    double since;
    sigset_t usual;
    bool shows_progress, broken;
} Jobs;

// A worker has a process group of its own and hears of the sweep's death, so that it can end its
// run even when the sweep and its whole group are killed.
static void start_worker(Jobs *jobs)
{
    const Run *run = jobs->waiting.items[jobs->started++];
    pid_t parent = getpid();
    fflush(NULL);
    pid_t worker = fork();
    if (worker < 0)
        refuse("cannot start a run: %s", strerror(errno));
    if (worker > 0) {
        PUSH(jobs->sweep->arena, jobs->workers, worker);
        return;
    }
    setpgid(0, 0);
    signal(SIGTERM, SIG_DFL);
    signal(SIGTTOU, SIG_IGN); // it may have an error to print
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &jobs->usual, NULL);
    if (getppid() == parent)
        do_run(jobs->sweep, jobs->plan, run);
    _exit(0);
}

static void reap_workers(Jobs *jobs)
{
    for (unsigned i = jobs->workers.count; i-- > 0;) {
        int status;
        if (waitpid(jobs->workers.items[i], &status, WNOHANG) <= 0)
            continue;
        jobs->workers.items[i] = jobs->workers.items[--jobs->workers.count];
        jobs->ended++;
        // It could not write in the folder, and has said so. Nor could the next.
        jobs->broken |= WIFEXITED(status) && WEXITSTATUS(status) != 0;
    }
}

static void show_progress(const Jobs *jobs)
{
    double seconds = host_seconds() - jobs->since;
    unsigned left = jobs->waiting.count - jobs->ended;
    fprintf(stderr, "\r\033[K%u of %u runs done, %u running, %.0f s", jobs->ended,
            jobs->waiting.count, jobs->workers.count, seconds);
    if (jobs->ended)
        fprintf(stderr, ", about %.0f s left", seconds / jobs->ended * left);
}

int do_runs(const Sweep *sweep, const Plan *plan, unsigned *started)
{
    Jobs jobs = {sweep, plan, runs_to_do(sweep, plan), .since = host_seconds(),
                 .shows_progress = !sweep->quiet && isatty(STDERR_FILENO)};
    sigset_t held = hold_signals(&jobs.usual);
    int stopped_by = 0;
    for (;;) {
        while (!stopped_by && !jobs.broken && jobs.workers.count < sweep->jobs &&
               jobs.started < jobs.waiting.count)
            start_worker(&jobs);
        if (!jobs.workers.count)
            break;
        if (jobs.shows_progress)
            show_progress(&jobs);
        int number = sigtimedwait(&held, NULL, &(struct timespec){.tv_sec = 1});
        if (number > 0 && number != SIGCHLD) {
            stopped_by = number;
            EACH (worker, jobs.workers)
                kill(*worker, SIGTERM);
        }
        reap_workers(&jobs);
    }
    if (jobs.shows_progress)
        fputs("\r\033[K", stderr);
    sigprocmask(SIG_SETMASK, &jobs.usual, NULL);
    if (jobs.broken)
        exit(EXIT_REFUSED);
    *started = jobs.started;
    return stopped_by;
}
