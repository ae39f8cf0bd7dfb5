// Runs a program under some mappings, as a sweep's runs, and reads what its patterns logged.
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/map/map.h"

enum { LOG_FORMAT = 1, LINES_SHOWN = 8, OPEN_FOLDERS = 16 };
static const char LOG_PREFIX[] = "simtlab pattern: ";
static const char PATTERN_KERNEL[] = "simtlab::detail::nest<";

static const char *scratch_folder;
static pid_t scratch_owner;

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_scratch(void)
{
    if (getpid() == scratch_owner)
        nftw(scratch_folder, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void subject_open(Subject *subject)
{
    Sweep *sweep = &subject->sweep;
    add_variant(sweep, "untimed",
                "sim.functional=true sim.strides=true sim.max_cycles=0 sim.sample=false "
                "sim.timed_kernels=*",
                "");
    add_variant(sweep, "timed", "", "");
    subject->plan = list_runs(sweep);
    EACH (run, subject->plan.runs)
        if (run->status)
            refuse("%s", run->problem);

    scratch_folder = make_folder_in(sweep->arena, temporary_folder());
    scratch_owner = getpid();
    atexit(remove_scratch);
}

// Adds the log's lines to `calls`, and returns the last few of the program's own.
static const char *read_output(Arena *arena, const Run *run, const char *name, json_t *calls)
{
    FILE *file = fopen(path_from(arena, run->folder, name), "re");
    char *lines[LINES_SHOWN] = {0};
    size_t count = 0;
    char *line = NULL;
    for (size_t capacity = 0; file && next_line(file, &line, &capacity);) {
        const char *logged = strstr(line, LOG_PREFIX);
        if (logged) {
            json_array_append_new(calls, json_loads(logged + strlen(LOG_PREFIX), 0, NULL));
            continue;
        }
        free(lines[count % LINES_SHOWN]);
        lines[count++ % LINES_SHOWN] = strndup(line, strcspn(line, "\n"));
        if (!lines[(count - 1) % LINES_SHOWN])
            out_of_memory();
    }
    const char *last = "";
    for (size_t i = count - smaller(count, LINES_SHOWN); i < count; i++) {
        last = arena_format(arena, "%s\n  %s", last, lines[i % LINES_SHOWN]);
        free(lines[i % LINES_SHOWN]);
    }
    free(line);
    if (file)
        fclose(file);
    return last;
}

// Logged calls run one at a time, so their launches end in the log's order.
static const char *deal_launches(json_t *calls, const json_t *stats)
{
    static const char UNMATCHED[] = "its launches are not those that its patterns logged on "
                                    "standard error, which it may have redirected";
    const json_t *kernels = json_object_get(stats, "kernels");
    size_t next = 0;
    size_t index;
    json_t *call;
    json_array_foreach (calls, index, call) {
        if (whole_in(call, "format") != LOG_FORMAT)
            return "it was built with another version of patterns.cuh";
        if (json_is_true(json_object_get(call, "captured")))
            return "it captures a pattern in a graph, whose launches cannot be told apart";
        json_t *own = json_array();
        json_object_set_new(call, "kernels", own);
        while (json_array_size(own) < (size_t)whole_in(call, "launches")) {
            json_t *kernel = json_array_get(kernels, next++);
            if (!kernel)
                return UNMATCHED;
            if (strstr(text_in(kernel, "name"), PATTERN_KERNEL))
                json_array_append(own, kernel);
        }
    }
    for (; next < json_array_size(kernels); next++)
        if (strstr(text_in(json_array_get(kernels, next), "name"), PATTERN_KERNEL))
            return UNMATCHED;
    return NULL;
}

static void read_trial(const Sweep *sweep, const Run *run, Trial *trial)
{
    Arena *arena = sweep->arena;
    RunOutcome outcome = read_outcome(arena, sweep, run);
    trial->calls = json_array();
    const char *errors = read_output(arena, run, "stderr", trial->calls);
    trial->output = "";
    if (strcmp(outcome.status, "ok") == 0) {
        trial->problem = deal_launches(trial->calls, outcome.stats);
    } else {
        trial->problem = strstr(errors, outcome.message) ? "it gave an error" : outcome.message;
        trial->output =
            arena_format(arena, "%s%s", read_output(arena, run, "stdout", NULL), errors);
    }
    if (trial->problem)
        json_array_clear(trial->calls);
    json_decref(outcome.stats);
}

void run_trials(Subject *subject, Trial *trials, unsigned count, bool timed)
{
    Arena *arena = subject->sweep.arena;
    Plan plan = {subject->plan.simtlab, subject->plan.libraries, .columns = {0}};
    for (unsigned i = 0; i < count; i++) {
        Run run = subject->plan.runs.items[timed];
        run.id = arena_format(arena, "%u", subject->runs_made++);
        run.folder = path_from(arena, scratch_folder, run.id);
        run.inputs = NULL; // nothing is kept, and the program may write a file that it names
        PUSH(arena, run.environment, arena_format(arena, "SIMTLAB_MAPPING=%s", trials[i].mappings));
        PUSH(arena, run.environment, timed ? "SIMTLAB_PATTERN_LOG=1" : "SIMTLAB_PATTERN_LOG=sizes");
        run.quiet = true;
        PUSH(arena, plan.runs, run);
    }
    unsigned started;
    int stopped_by = do_runs(&subject->sweep, &plan, &started);
    if (stopped_by) {
        remove_scratch();
        die_of(stopped_by);
    }
    for (unsigned i = 0; i < count; i++)
        read_trial(&subject->sweep, &plan.runs.items[i], &trials[i]);
}
