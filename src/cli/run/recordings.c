// Checks and creates the files of --sample-file, --trace-* and --timeline, which the simulation
// then adds to. A plain file has another name until the run ends, so that an older one stays whole.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/draft.h"
#include "cli/flags.h"
#include "cli/paths.h"
#include "cli/run/run.h"

enum { SAMPLES, INSTRUCTIONS, TRANSACTIONS, TIMELINE, RECORDINGS };
enum { LONGEST_RECORD = 1 << 16 };

typedef struct {
    const char *path;  // NULL if there is to be none
    const char *place; // that it moves to at the end; NULL if it is there already
    bool is_created;
    int file;
} Recording;

static Recording recordings[RECORDINGS];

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

static void claim(Arena *arena, Words *taken, const char *given)
{
    if (!given)
        return;
    const char *path = absolute_path(arena, given);
    bool exists = access(path, F_OK) == 0;
    EACH (other, *taken)
        if (exists ? is_same_file(path, *other) : strcmp(path, *other) == 0)
            refuse("cannot write %s: this run has another use for that file", given);
    PUSH(arena, *taken, path);
}

static Words inputs_of(const Options *options)
{
    Arena *arena = options->arena;
    Words inputs = {0};
    PUSH(arena, inputs, options->target);
    if (word_index(preset_names(arena), options->gpu) < 0)
        PUSH(arena, inputs, options->gpu);
    EACH (plugin, options->plugins)
        PUSH(arena, inputs, *plugin);
    EACH (argument, options->arguments)
        if (strstr(*argument, "=@"))
            PUSH(arena, inputs, strstr(*argument, "=@") + strlen("=@"));
    return inputs;
}

static Recording plan_recording(Arena *arena, const char *given)
{
    const char *path = absolute_path(arena, given);
    if (is_written_in_place(arena, path))
        return (Recording){.path = path};
    const char *place = behind_links(arena, path);
    return (Recording){arena_format(arena, "%s.partial", place), .place = place};
}

void check_recordings(Options *options, const Config *config)
{
    Arena *arena = options->arena;
    RecordingPlan *plan = &options->recording;
    if (!plan->samples && (plan->interval || plan->counters))
        refuse("--sample-every and --sample-counters need a --sample-file to write");
    if (plan->samples)
        sample_header(arena, plan);
    plan_pipeline(options, config);

    Words taken = inputs_of(options);
    const char *others[] = {options->saving.resume, options->stats, options->saving.checkpoint,
                            options->saving.capture, options->report};
    for (unsigned i = 0; i < COUNT_OF(others); i++)
        claim(arena, &taken, others[i]);
    const char **paths[RECORDINGS] = {&plan->samples, &plan->instructions, &plan->transactions,
                                      &plan->timeline};
    for (unsigned i = 0; i < RECORDINGS; i++) {
        const char *given = *paths[i];
        if (!given)
            continue;
        if (simtlab_setting(config, "sim.functional"))
            refuse("a functional run has no cycles to sample or trace");
        if (simtlab_setting(config, "sim.sample") && i != TIMELINE)
            refuse("--sample leaves most cycles out, so it cannot be used with --sample-file or a "
                   "trace");
        if (strcmp(given, "-") == 0)
            refuse("standard output is the program's, so samples, traces and timelines need a file "
                   "or a pipe");
        check_writable(arena, given);
        claim(arena, &taken, given);
        recordings[i] = plan_recording(arena, given);
        *paths[i] = recordings[i].path;
    }
}

// A new file, locked for as long as this run lasts. What an earlier one left is removed, since a
// program of that run may still be adding to it.
static int open_partial(const char *path)
{
    for (;;) {
        int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
        struct stat status;
        bool is_taken = file >= 0 && !lock_recording(file, LOCK_FOR_RUN) && errno == EAGAIN;
        if (file < 0 || is_taken || fstat(file, &status) != 0)
            return -1;
        if (status.st_nlink && !status.st_size)
            return file;
        if (status.st_nlink && unlink(path) != 0)
            return -1;
        close(file);
    }
}

// The simulation opens the path anew and appends, so whoever shares a descriptor has to append too.
static int open_in_place(const char *path)
{
    int shared = descriptor_named(path);
    if (shared >= 0)
        fcntl(shared, F_SETFL, fcntl(shared, F_GETFL) | O_APPEND);
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | (shared < 0 ? O_TRUNC : 0));
}

// It stays open until we exit, so that a pipe's reader does not see its end too soon.
static bool create(Recording *recording, const char *header)
{
    recording->file = (recording->place ? open_partial : open_in_place)(recording->path);
    recording->is_created = recording->file >= 0;
    struct stat old;
    if (recording->is_created && recording->place && stat(recording->place, &old) == 0)
        fchmod(recording->file, old.st_mode & ACCESSPERMS);
    return recording->is_created && write_fully(recording->file, header, strlen(header));
}

void create_recordings(const Options *options)
{
    const RecordingPlan *plan = &options->recording;
    const char *headers[RECORDINGS] = {plan->samples ? sample_header(options->arena, plan) : "",
                                       INSTRUCTION_TRACE_HEADER, MEMORY_TRACE_HEADER,
                                       TIMELINE_HEADER};
    for (unsigned i = 0; i < RECORDINGS; i++) {
        if (!recordings[i].path || create(&recordings[i], headers[i]))
            continue;
        int problem = errno;
        for (unsigned made = 0; made <= i; made++)
            if (recordings[made].path && recordings[made].place && recordings[made].is_created)
                unlink(recordings[made].path);
        if (problem == EAGAIN)
            refuse("cannot write %s: another run is writing it", recordings[i].path);
        cannot_write(recordings[i].path, problem);
    }
}

// A write may have been cut short. A row ends its line, and a timeline's event follows ",\n".
static bool drop_torn_record(int file, bool is_timeline)
{
    static char tail[LONGEST_RECORD];
    off_t size = lseek(file, 0, SEEK_END);
    off_t start = size - (off_t)smaller((uint64_t)size, sizeof tail);
    ssize_t length = pread(file, tail, sizeof tail, start);
    if (length <= 0)
        return length == 0;
    const char *end = tail + length;
    const char *newline = memrchr(tail, '\n', (size_t)length);
    if (is_timeline && end[-1] == ',' && !newline)
        end--;
    if (newline && !is_timeline) {
        end = newline + 1;
    } else if (newline) {
        end -= end[-1] == ',';
        json_t *event = json_loadb(newline, (size_t)(end - newline), 0, NULL);
        end = event ? end : newline - 1;
        json_decref(event);
    }
    return end == tail + length || ftruncate(file, start + (end - tail)) == 0;
}

static bool end_recording(const Recording *recording, bool is_timeline, bool has_loss)
{
    if (recording->place && !drop_torn_record(recording->file, is_timeline))
        return false;
    if (is_timeline && !write_fully(recording->file, TIMELINE_FOOTER, strlen(TIMELINE_FOOTER)))
        return false;
    return !recording->place || has_loss ||
           (fsync(recording->file) == 0 && rename(recording->path, recording->place) == 0);
}

bool end_recordings(bool has_loss)
{
    bool all_ended = true;
    for (unsigned i = 0; i < RECORDINGS; i++) {
        const Recording *recording = &recordings[i];
        if (!recording->is_created)
            continue;
        bool has_ended = end_recording(recording, i == TIMELINE, has_loss);
        if (!has_ended && !has_loss)
            fprintf(stderr, "simtlab: error: cannot write %s: %s\n", recording->path,
                    strerror(errno));
        if (recording->place && (has_loss || !has_ended))
            fprintf(stderr, "simtlab: what was recorded is in %s\n", recording->path);
        all_ended &= has_ended;
    }
    return all_ended;
}
