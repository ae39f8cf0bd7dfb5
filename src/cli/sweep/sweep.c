// simtlab sweep
#include "cli/sweep/sweep.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/sweep/slurm.h"

enum { MOST_FAILURES_SHOWN = 20 };

static void make_folder_of_runs(const Sweep *sweep)
{
    char *path = arena_format(sweep->arena, "%s/runs/", sweep->out);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && access(path, F_OK) != 0)
            refuse("cannot create %s: %s", path, strerror(errno));
        *slash = '/';
    }
}

static void print_runs(const Sweep *sweep, const Plan *plan)
{
    EACH (run, plan->runs) {
        RunOutcome outcome = read_outcome(sweep->arena, sweep, run);
        json_decref(outcome.stats);
        const char *unfinished = run->in_queue ? run->in_queue : "pending";
        printf("%-21s  %-10s  %s\n", run->id ? run->id : "-",
               outcome.finished ? outcome.status : unfinished, run->label);
    }
}

// Returns how many runs have no result, other than those that the user chose not to wait for.
static unsigned report(const Sweep *sweep, const Plan *plan, unsigned started)
{
    unsigned failed = 0;
    unsigned pending = 0;
    unsigned queued = 0;
    EACH (run, plan->runs) {
        RunOutcome outcome = read_outcome(sweep->arena, sweep, run);
        json_decref(outcome.stats);
        queued += run->in_queue != NULL;
        if (strcmp(outcome.status, "pending") == 0)
            pending++;
        else if (!is_success(outcome.status) && ++failed <= MOST_FAILURES_SHOWN)
            fprintf(stderr, "simtlab: %s: %s: %s%s%s\n", run->label, outcome.status,
                    outcome.message, run->id ? "\n  see " : "", run->id ? run->folder : "");
    }
    unsigned missing = failed + pending - (sweep->no_wait ? queued : 0);
    if (!sweep->quiet || missing)
        fprintf(stderr, "simtlab: %u run%s, %u started now: %u succeeded, %u did not; see %s\n",
                plan->runs.count, plan->runs.count == 1 ? "" : "s", started,
                plan->runs.count - failed - pending, failed, sweep->table);
    if (queued && (!sweep->quiet || missing))
        fprintf(stderr,
                "simtlab: Slurm still has %u; repeat the command to wait, or add --collect or "
                "--cancel\n",
                queued);
    if (pending > queued)
        fprintf(stderr, "simtlab: %s resumes, with %u to do\n",
                sweep->collect ? "the sweep's own command" : "the same command", pending - queued);
    return missing;
}

int command_sweep(Options *options)
{
    if (*options->rest && strcmp(*options->rest, TASK_FLAG) == 0)
        return do_task(options->arena);
    Sweep sweep = read_sweep(options);
    bool on_slurm = sweep.venue == ON_SLURM;
    if (on_slurm)
        check_slurm_use(&sweep);
    Plan plan = list_runs(&sweep);
    if (on_slurm)
        look_at_slurm(&sweep, &plan);
    if (sweep.list) {
        print_runs(&sweep, &plan);
        return 0;
    }
    make_folder_of_runs(&sweep);
    // So that a sweep which is killed leaves no table of older results.
    struct stat table;
    if (stat(sweep.table, &table) != 0 || S_ISDIR(table.st_mode) ||
        (S_ISREG(table.st_mode) && !names_descriptor(sweep.table)))
        collect_runs(&sweep, &plan);
    unsigned started = 0;
    int stopped_by = 0;
    if (!sweep.collect)
        stopped_by =
            on_slurm ? do_runs_on_slurm(&sweep, &plan, &started) : do_runs(&sweep, &plan, &started);
    collect_runs(&sweep, &plan);
    unsigned missing = report(&sweep, &plan, started);
    if (stopped_by)
        die_of(stopped_by);
    return missing && !sweep.cancel ? EXIT_FAILURE : 0;
}
