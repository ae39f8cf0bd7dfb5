// simtlab sweep, in steps that know nothing of each other: describe the sweep, list its runs, do
// one run, and collect. A run's folder is all that passes from doing it to collecting it.
#ifndef CLI_SWEEP_SWEEP_H
#define CLI_SWEEP_SWEEP_H

#include <signal.h>

#include "base/names.h"
#include "cli/flags.h"
#include "cli/paths.h"

#define SWEEP_TABLE "sweep.csv"
// In a program's arguments, the folder of the run.
#define RUN_PLACEHOLDER "{out}"

// A parameter, or a name that programs' arguments use, and its values.
typedef struct {
    const char *key;
    Words values;
    const char *origin; // "FILE:LINE: " or "", to start a message
} Axis;

typedef ARRAY(Axis) Axes;

typedef struct {
    const char *name;
    Axes settings;
} Variant;

typedef struct {
    const char *name;
    Words command;
    const char *folder; // where it runs
    const char *origin;
} SweptProgram;

typedef enum { UNDECIDED, ON_THIS_MACHINE, ON_SLURM } Venue;

typedef struct {
    Arena *arena;
    ARRAY(SweptProgram) programs;
    ARRAY(Variant) variants;
    Axes settings, arguments;
    Words gpus, plugins, inputs;
    const char *out, *table;
    unsigned jobs; // on Slurm, 0 for no limit
    unsigned threads;
    double timeout; // seconds, or 0
    bool retry, list, collect, quiet;

    Venue venue;
    Words sbatch_options;
    unsigned most_queued; // or 0
    bool no_wait, cancel;
} Sweep;

// options.c: from the command line, and any file that it names.
Sweep read_sweep(Options *options);
// Gives whatever has not been said its default. `here` is the working folder.
void fill_in_defaults(Sweep *sweep, const char *here);

// values.c: the parts of a description. `origin` starts any message about one.
void add_axis(Arena *arena, Axes *axes, const char *assignment, const char *origin);
Axis *find_axis(Axes axes, const char *key);
// `name` may be NULL.
// One that `simtlab run` takes in place of a program.
bool is_kernel_file(const char *name);
void add_program(Sweep *sweep, const char *name, Words command, const char *folder,
                 const char *origin);
void add_variant(Sweep *sweep, const char *name, const char *settings, const char *origin);
// Splits as a shell would, but expands nothing.
Words split_command(Arena *arena, const char *text, const char *origin);
const char *replace_all(Arena *arena, const char *text, const char *old, const char *with);

// inputs.c: the files that decide a run.
typedef struct {
    const char *path;
    uint64_t contents, stamp; // hashes of its bytes, and of its size and times
} Input;

// A list that ends in one which other runs share.
typedef struct Inputs {
    const Input *input;
    const struct Inputs *next;
    bool is_compiled_in; // so that a run which is given the compiled file has no need of it
} Inputs;

typedef struct {
    Arena *arena;
    Names *known;
    const char *out, *table; // never inputs, though they may lie in a folder that is
    bool compiling;          // what is added meanwhile is compiled in
} Hasher;

// Adds a file, or all that is in a folder. Anything else adds nothing.
const Inputs *with_input(Hasher *hasher, const Inputs *inputs, const char *path);
uint64_t hash_inputs(uint64_t hash, const Inputs *inputs);
// The path of one that no longer holds what was hashed, or NULL.
const char *changed_input(const Inputs *inputs);
// A program, and all that went into it.
typedef struct {
    const char *compiled; // in the cache, for a .cu file
    const Inputs *inputs; // NULL if it does not compile
} Built;

// Compiles a .cu file, and adds to `inputs`.
Built with_compiled(Hasher *hasher, const Inputs *inputs, const Config *config, const char *source);

// plan.c
typedef struct {
    const char *program, *gpu, *variant; // names
    const char *label;                   // for messages
    Words values;                        // one for each of the plan's columns
    const char *status, *problem;        // set if it cannot be run, and then nothing below is

    const char *id, *folder; // a hash of all that decides it, and where its results are kept
    const char *config;      // as an INI file
    Words command;
    Words environment; // "NAME=VALUE", beside the sweep's own
    bool quiet;        // so that its stderr has no summary
    const char *working_folder;
    const char *compiled; // if the program is a .cu file
    const Inputs *inputs;
    const char *in_queue; // "queued" or "running", while Slurm has it
} Run;

typedef struct {
    const char *simtlab;
    Words libraries; // one for each plug-in
    Words columns;   // the parameters that anything sets, then the arguments' names
    ARRAY(Run) runs;
} Plan;

// Refuses a bad key, value, GPU or program.
Plan list_runs(const Sweep *sweep);

typedef ARRAY(const Run *) Runs;

// Those that are neither finished nor in a queue. Rows that differ only in name share one run.
Runs runs_to_do(const Sweep *sweep, const Plan *plan);

// run.c
typedef struct {
    const char *status, *message;
    double seconds;
    json_t *stats; // the caller's to release; or NULL
    bool finished; // so that doing it again would tell nothing new
} RunOutcome;

RunOutcome read_outcome(Arena *arena, const Sweep *sweep, const Run *run);
bool is_finished(const Sweep *sweep, const Run *run);
bool is_success(const char *status);
// Does the run and records its outcome, unless it has one. Call it in a process of its own.
void do_run(const Sweep *sweep, const Plan *plan, const Run *run);
// For a run whose process was lost. Does nothing if it has finished, or is being done again.
void record_killed(const Sweep *sweep, const Run *run, const char *message);
// Waits until no other process holds it, and returns a descriptor to close. Without `wait`, returns
// -1 instead of waiting.
int take_lock(Arena *arena, const char *folder, bool wait);
// Holds back SIGCHLD and the signals that stop a sweep, for sigwaitinfo, and returns them.
sigset_t hold_signals(sigset_t *before);

// jobs.c: does the unfinished runs on this machine. Returns the signal that stopped it, or 0.
int do_runs(const Sweep *sweep, const Plan *plan, unsigned *started);

// slurm.c: does them as job arrays, in the same way.
int do_runs_on_slurm(const Sweep *sweep, Plan *plan, unsigned *started);
// Marks the runs that Slurm has, records those whose jobs have died, and carries out --cancel.
void look_at_slurm(const Sweep *sweep, Plan *plan);

// table.c: writes the CSV.
void collect_runs(const Sweep *sweep, const Plan *plan);

#endif
