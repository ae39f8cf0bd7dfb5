// A sweep on Slurm. Each job array has a folder under the sweep's, which is also its jobs' working
// folder, and so is how they are known in the queue. It holds a task's file until the task's run
// has an outcome. Those files and the queue are the whole state, so any later command can take
// over.
#ifndef CLI_SWEEP_SLURM_H
#define CLI_SWEEP_SLURM_H

#include "cli/sweep/sweep.h"

// simtlab sweep takes this alone, in a job.
#define TASK_FLAG "--slurm-task"

// slurm_commands.c: all that knows Slurm's programs.
typedef struct {
    const char *name;
    unsigned largest_array;
} SlurmSite;

typedef struct {
    const char *array; // its folder's name
    const char *id;    // such as 1234_5
    unsigned index;
    const char *state, *reason;
    bool has_ended, has_started;
} Job;

typedef ARRAY(Job) Queue;

typedef struct {
    const char *folder, *simtlab;
    unsigned tasks;
    const char *after; // a job to wait for, or NULL
} Submission;

// These refuse what cannot work.
void check_sbatch_options(Words options, const char *origin);
void check_slurm_use(const Sweep *sweep);
SlurmSite describe_site(Arena *arena);

// These return NULL, or else why Slurm did not do it.
// The user's jobs, with those that ended lately.
const char *read_queue(Arena *arena, Queue *queue);
const char *submit_array(const Sweep *sweep, Submission submission, const char **job);
const char *cancel_jobs(Arena *arena, Words jobs);

// Why a job left no outcome. `state` is NULL once Slurm has forgotten it. NULL if neither tells.
const char *cause_of_end(const char *state, const char *log);

// slurm_tasks.c: an array's folder.
typedef struct {
    const char *path, *run; // its file, and the id of its run
    unsigned index;
} Task;

typedef ARRAY(Task) Tasks;

// Creates it, with all that the runs need from this machine.
void write_tasks(const Sweep *sweep, const Plan *plan, const char *folder, const Run *const *runs,
                 unsigned count);
// The tasks that are still to be accounted for.
Tasks open_tasks(Arena *arena, const char *folder);
// Gives an outcome to a task whose job has ended without one.
void record_lost_task(Arena *arena, const char *folder, const Task *task, const char *job,
                      const char *state);
// Removes it, but for any log that says something.
void clear_array(Arena *arena, const char *folder);
// NFS remembers for a minute that a file was missing, unless its folder is opened.
void refresh_folder(const char *folder);
// What a job does. Returns its exit status.
int do_task(Arena *arena);

#endif
