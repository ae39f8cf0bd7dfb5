// Checks and creates the files of --sample-file, --trace-* and --timeline, which the simulation
// then adds to.
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/report/report.h"

static int timeline_file = -1;

// The program may change its folder. A link such as /dev/fd/3 has to stay as it is.
const char *absolute_path(Arena *arena, const char *path)
{
    char folder[PATH_MAX];
    if (!realpath(dirname(arena_format(arena, "%s", path)), folder))
        refuse("cannot write %s: %s", path, strerror(errno));
    const char *name = basename(arena_format(arena, "%s", path));
    return strncmp(path, "/dev/", 5) == 0 ? path : arena_format(arena, "%s/%s", folder, name);
}

static bool is_same_file(Arena *arena, const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    bool exists = stat(a, &first) == 0;
    if (exists != (stat(b, &second) == 0))
        return false;
    if (!exists)
        return access(dirname(arena_format(arena, "%s", b)), F_OK) == 0 &&
               strcmp(a, absolute_path(arena, b)) == 0;
    return !S_ISCHR(first.st_mode) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static const char *sample_header(Arena *arena, const RecordingPlan *plan)
{
    Sampler *sampler = NEW(arena, Sampler);
    Error error;
    if (!sampler_init(sampler, arena, plan, &error))
        refuse("%s", error.message);
    return sampler_header(sampler);
}

static void plan_pipeline(Options *options, const Config *config)
{
    RecordingPlan *plan = &options->recording;
    bool timed = !simtlab_setting(config, "sim.functional");
    if (!timed && (plan->timeline || options->pipeline))
        refuse("--%s shows times, so it cannot be used with --functional",
               plan->timeline ? "timeline" : "pipeline");
    if (plan->timeline_cycles && !plan->timeline)
        refuse("--timeline-cycles needs a --timeline to write");
    if (options->pipeline && !plan->timeline && !options->report && !options->stats)
        refuse("--pipeline needs a --timeline, a --report or --stats to write");
    plan->pipeline = options->pipeline;
    if (!plan->pipeline && timed && (plan->timeline || options->report))
        plan->pipeline = AUTOMATIC_PIPELINE;
    ProbePlan probe;
    Error error;
    if (plan->pipeline && !parse_pipeline(plan->pipeline, config, &probe, &error))
        refuse("%s", error.message);
}

void check_recordings(Options *options, const Config *config, const char *target)
{
    Arena *arena = options->arena;
    RecordingPlan *plan = &options->recording;
    if (!plan->samples && (plan->interval || plan->counters))
        refuse("--sample-every and --sample-counters need a --sample-file to write");
    if (plan->samples)
        sample_header(arena, plan);
    plan_pipeline(options, config);

    Words taken = {0};
    PUSH(arena, taken, target);
    if (options->stats)
        PUSH(arena, taken, options->stats);
    const char *saved[] = {options->saving.resume, options->saving.checkpoint,
                           options->saving.capture};
    for (unsigned i = 0; i < COUNT_OF(saved); i++) {
        if (!saved[i])
            continue;
        EACH (other, taken)
            if (is_same_file(arena, saved[i], *other))
                refuse("this run has two uses for %s", *other);
        PUSH(arena, taken, saved[i]);
    }
    if (options->report) {
        check_report(arena, options->report);
        EACH (other, taken)
            if (is_same_file(arena, absolute_path(arena, options->report), *other))
                refuse("cannot write %s: this run has another use for that file", options->report);
        PUSH(arena, taken, options->report);
    }
    const char **paths[] = {&plan->samples, &plan->instructions, &plan->transactions,
                            &plan->timeline};
    for (unsigned i = 0; i < COUNT_OF(paths); i++) {
        const char *given = *paths[i];
        if (!given)
            continue;
        if (simtlab_setting(config, "sim.functional"))
            refuse("a functional run has no cycles to sample or trace");
        if (simtlab_setting(config, "sim.sample") && given != plan->timeline)
            refuse("--sample leaves most cycles out, so it cannot be used with --sample-file or a "
                   "trace");
        if (strcmp(given, "-") == 0)
            refuse("standard output is the program's, so samples, traces and timelines need a file "
                   "or a pipe");
        check_writable(arena, given);
        *paths[i] = absolute_path(arena, given);
        EACH (other, taken)
            if (is_same_file(arena, *paths[i], *other))
                refuse("cannot write %s: this run has another use for that file", given);
        PUSH(arena, taken, *paths[i]);
    }
}

// It stays open until we exit, so that a pipe's reader does not see its end too soon.
static int create(const char *path, const char *header)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0 || !write_fully(file, header, strlen(header)))
        refuse("cannot write %s: %s", path, strerror(errno));
    return file;
}

void create_recordings(const Options *options)
{
    const RecordingPlan *plan = &options->recording;
    if (plan->samples)
        create(plan->samples, sample_header(options->arena, plan));
    if (plan->instructions)
        create(plan->instructions, INSTRUCTION_TRACE_HEADER);
    if (plan->transactions)
        create(plan->transactions, MEMORY_TRACE_HEADER);
    if (plan->timeline)
        timeline_file = create(plan->timeline, TIMELINE_HEADER);
}

bool end_recordings(void)
{
    if (timeline_file < 0)
        return true;
    void (*before)(int) = signal(SIGPIPE, SIG_IGN);
    bool written = write_fully(timeline_file, TIMELINE_FOOTER, strlen(TIMELINE_FOOTER));
    signal(SIGPIPE, before);
    return written;
}
