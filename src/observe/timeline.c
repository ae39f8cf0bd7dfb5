// Writes JSON trace events, each as it ends. Perfetto drops a slice that overlaps another of its
// track without nesting in it, so whatever can overlap is spread over several tracks.
#include "observe/timeline.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gpu/sampling/survey.h"
#include "observe/stats.h"

const char TIMELINE_HEADER[] =
    "[{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"GPU 0 streams\"}}";
const char TIMELINE_FOOTER[] = "\n]\n";

// Perfetto's processes, for each GPU.
typedef enum { SECTION_WORK, SECTION_CORES, SECTION_PIPELINE, SECTIONS } Section;

// Its threads' numbers, by which it sorts them.
enum {
    FIRST_ENGINE = 100,
    FIRST_STREAMLESS = 1000,
    FIRST_STREAM = 100000,
    PLACES = 10000, // for a core's blocks, or a warp's instructions
};

enum { REMEMBERED_TRACKS = 1 << 14, LONGEST_BLOCK_NAME = 60 };

typedef struct {
    unsigned gpu;
    Section section;
    uint64_t number;
} Track;

// When each of some tracks is next free.
typedef ARRAY(uint64_t) Rota;

struct Timeline {
    Arena *arena;
    const System *system;
    Output output;
    bool in_cycles;
    uint64_t first_pid; // zero until something is written
    bool has_section[MOST_GPUS][SECTIONS];
    uint64_t named[REMEMBERED_TRACKS]; // one that is forgotten is just named again
    Rota streamless[MOST_GPUS];
    ARRAY(Rota) warps;
};

// Its formats have no real numbers, which would follow the simulated program's locale.
PRINTF_LIKE(2, 3) static void add(Timeline *timeline, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_add_word(timeline->arena, &timeline->output.unwritten, text);
}

static void add_string(Timeline *timeline, const char *text)
{
    json_t *string = text_json(text);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    if (!quoted)
        out_of_memory();
    text_add_word(timeline->arena, &timeline->output.unwritten, quoted);
    free(quoted);
    json_decref(string);
}

// A script may start several programs. The first to find the file as it was created takes the low
// numbers, and leaves a space to show it.
static uint64_t claim_pids(const char *path)
{
    struct stat status;
    int file = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC);
    bool first = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                 lock_recording(file, LOCK_FOR_TURN) && fstat(file, &status) == 0 &&
                 status.st_size == sizeof TIMELINE_HEADER - 1 && write_fully(file, " ", 1);
    if (file >= 0)
        close(file);
    return 1 + (first ? 0 : (uint64_t)getpid() * MOST_GPUS * SECTIONS);
}

static uint64_t pid_of(Timeline *timeline, Track track)
{
    if (!timeline->first_pid)
        timeline->first_pid = claim_pids(timeline->output.path);
    return timeline->first_pid + (uint64_t)track.gpu * SECTIONS + track.section;
}

// Names the track and its section, unless they have been named.
PRINTF_LIKE(3, 4) static void name_track(Timeline *timeline, Track track, const char *format, ...)
{
    static const char *const TITLES[SECTIONS] = {" streams", " cores", " pipeline"};
    uint64_t pid = pid_of(timeline, track);
    uint64_t key = (track.number * MOST_GPUS + track.gpu) * SECTIONS + track.section;
    uint64_t *known = &timeline->named[mix(0, key) % REMEMBERED_TRACKS];
    if (*known == key)
        return;
    *known = key;
    char program[32] = "";
    if (timeline->first_pid > 1)
        snprintf(program, sizeof program, " of process %d", (int)getpid());
    if (!timeline->has_section[track.gpu][track.section])
        add(timeline,
            ",\n{\"ph\":\"M\",\"pid\":%" PRIu64
            ",\"name\":\"process_name\",\"args\":{\"name\":\"GPU %u%s%s\"}}",
            pid, track.gpu, TITLES[track.section], program);
    timeline->has_section[track.gpu][track.section] = true;
    char name[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    add(timeline,
        ",\n{\"ph\":\"M\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64
        ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}}",
        pid, track.number, name);
}

// Perfetto keeps whole nanoseconds. Rounding both ends alike keeps neighbours from overlapping.
static uint64_t time_of(const Timeline *timeline, uint64_t cycle)
{
    return timeline->in_cycles ? cycle : nanoseconds_between(&timeline->system->clocks, 0, cycle);
}

// The caller may add arguments, each after a comma, and then ends the slice.
static void begin_slice(Timeline *timeline, Track track, const char *category, const char *name,
                        uint64_t start, uint64_t end)
{
    uint64_t time = time_of(timeline, start);
    uint64_t length = time_of(timeline, end) - time;
    add(timeline,
        ",\n{\"ph\":\"X\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"ts\":%" PRIu64 ".%03" PRIu64
        ",\"dur\":%" PRIu64 ".%03" PRIu64 ",\"cat\":\"%s\",\"name\":",
        pid_of(timeline, track), track.number, time / 1000, time % 1000, length / 1000,
        length % 1000, category);
    add_string(timeline, name);
    add(timeline, ",\"args\":{\"start\":%" PRIu64 ",\"cycles\":%" PRIu64, start, end - start);
}

static void add_whether_finished(Timeline *timeline, bool finished)
{
    if (!finished)
        add(timeline, ",\"unfinished\":true");
}

static void end_slice(Timeline *timeline)
{
    add(timeline, "}}");
    output_flush_if_full(&timeline->output);
}

// The first that is free from `start`. A slice of no length could be taken for a child of the next.
static unsigned take_track(Timeline *timeline, Rota *rota, uint64_t start, uint64_t end)
{
    uint64_t from = time_of(timeline, start);
    unsigned track = 0;
    while (track < rota->count && rota->items[track] > from)
        track++;
    if (track == rota->count)
        PUSH(timeline->arena, *rota, 0);
    rota->items[track] = larger(time_of(timeline, end), from + 1);
    return track;
}

// For work that ends now. A stream's never overlaps; that of graphs, or launched by kernels, may.
static Track track_of_work(Timeline *timeline, unsigned gpu, uint64_t stream, uint64_t start)
{
    if (stream) {
        Track track = {gpu, SECTION_WORK, FIRST_STREAM + stream - 1};
        name_track(timeline, track, "Stream %" PRIu64, stream - 1);
        return track;
    }
    unsigned free = take_track(timeline, &timeline->streamless[gpu], start, timeline->system->now);
    Track track = {gpu, SECTION_WORK, FIRST_STREAMLESS + free};
    name_track(timeline, track, "Graphs and nested launches");
    return track;
}

void timeline_add_kernel(Timeline *timeline, const Launch *launch, const KernelResult *result,
                         const Error *error)
{
    Arena *arena = arena_create();
    bool is_estimate = result->counts[counter_named("estimate.warp_instructions")->index];
    const char *name = arena_format(arena, "%s%s",
                                    is_estimate     ? "(estimate) "
                                    : result->timed ? ""
                                                    : "(not timed) ",
                                    launch->program->name);
    begin_slice(timeline, track_of_work(timeline, result->gpu, result->stream, result->start),
                "kernel", name, result->start, timeline->system->now);
    arena_destroy(arena);
    add(timeline, ",\"launch\":%" PRIu64 ",\"grid\":\"%u,%u,%u\",\"block\":\"%u,%u,%u\"",
        launch->number, launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0],
        launch->block[1], launch->block[2]);
    add(timeline, ",\"warp_instructions\":%" PRIu64,
        result->counts[counter_named("warp_instructions")->index]);
    if (!result->timed)
        add(timeline, ",\"timed\":false");
    if (is_estimate)
        add(timeline, ",\"margin_cycles\":%" PRIu64,
            result->counts[counter_named("estimate.margin")->index]);
    if (error) {
        add(timeline, ",\"error\":");
        add_string(timeline, error->message);
    }
    end_slice(timeline);
}

static void add_copy(void *self, const CopyWork *copy, unsigned gpu, unsigned engine, bool finished)
{
    Timeline *timeline = self;
    char name[32];
    if (copy->from && copy->to && copy->from != copy->to)
        snprintf(name, sizeof name, "Copy to GPU %u", copy->to->number);
    else
        snprintf(name, sizeof name, "%s",
                 copy->fills   ? "Memset"
                 : !copy->from ? "Copy to device"
                 : !copy->to   ? "Copy to host"
                               : "Copy within device");
    Track tracks[] = {track_of_work(timeline, gpu, copy->work.stream, copy->began),
                      {gpu, SECTION_WORK, FIRST_ENGINE + engine}};
    name_track(timeline, tracks[1], "Copy engine %u", engine);
    for (unsigned i = 0; i < COUNT_OF(tracks); i++) {
        begin_slice(timeline, tracks[i], i ? "engine" : "copy", name, copy->began,
                    timeline->system->now);
        add(timeline, ",\"bytes\":%" PRIu64, copy->bytes);
        add_whether_finished(timeline, finished);
        end_slice(timeline);
    }
}

void timeline_add_block(Timeline *timeline, const SimtlabStay *stay)
{
    const KernelWork *kernel = work_of_kernel(stay->kernel);
    if (kernel->survey && survey_has_skipped(kernel->survey))
        return; // the machine's clock is now behind the estimate
    Track track = {kernel->gpu->number, SECTION_CORES, (stay->core + 1ULL) * PLACES + stay->place};
    name_track(timeline, track, "Core %u, place %u", stay->core, stay->place);
    char name[LONGEST_BLOCK_NAME + 1];
    snprintf(name, sizeof name, "%s", kernel->launch.program->name);
    begin_slice(timeline, track, "block", name, stay->start, stay->end);
    add(timeline, ",\"launch\":%" PRIu64 ",\"block\":%" PRIu64, kernel->launch.number, stay->block);
    add_whether_finished(timeline, stay->finished);
    end_slice(timeline);
}

// One that rounds to nothing is left out.
static void add_part(Timeline *timeline, Track track, const char *category, const char *name,
                     uint64_t start, uint64_t end)
{
    if (time_of(timeline, start) == time_of(timeline, end))
        return;
    begin_slice(timeline, track, category, name, start, end);
    end_slice(timeline);
}

void timeline_add_passage(Timeline *timeline, const Passage *passage)
{
    const uint64_t *cycles = passage->cycles;
    while (timeline->warps.count <= passage->warp)
        PUSH(timeline->arena, timeline->warps, (Rota){0});
    unsigned free =
        take_track(timeline, &timeline->warps.items[passage->warp], cycles[0], cycles[STAGE_COUNT]);
    Track track = {passage->gpu, SECTION_PIPELINE, (passage->warp + 1ULL) * PLACES + free};
    name_track(timeline, track, "Core %u, warp %u", passage->core, passage->warp);
    begin_slice(timeline, track, "instruction", passage->text, cycles[0], cycles[STAGE_COUNT]);
    add(timeline,
        ",\"launch\":%" PRIu64 ",\"block\":%" PRIu64 ",\"pc\":%u,\"issue\":%" PRIu64
        ",\"lanes\":\"%0*" PRIx64 "\",\"source\":",
        passage->launch, passage->block, passage->pc, cycles[STAGE_COLLECT],
        (int)warp_width(timeline->system->config) / 4, passage->lanes);
    add_string(timeline, passage->location);
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        add(timeline, ",\"%s\":%" PRIu64, STAGE_NAMES[stage], cycles[stage + 1] - cycles[stage]);
    add_whether_finished(timeline, !passage->unfinished);
    end_slice(timeline);

    const Waits *waits = &passage->waits;
    uint64_t start = cycles[STAGE_WAIT];
    for (unsigned i = 0; i < waits->count; start += waits->cycles[i++]) {
        char name[32];
        snprintf(name, sizeof name, "wait: %s", wait_name(waits->reasons[i]));
        add_part(timeline, track, "wait", name, start, start + waits->cycles[i]);
    }
    for (Stage stage = STAGE_COLLECT; stage < STAGE_COUNT; stage++)
        add_part(timeline, track, "stage", STAGE_NAMES[stage], cycles[stage], cycles[stage + 1]);
}

Timeline *timeline_create(System *system, const char *path, bool in_cycles)
{
    Timeline *timeline = NEW(system->arena, Timeline);
    timeline->arena = system->arena;
    timeline->system = system;
    timeline->output.path = arena_format(system->arena, "%s", path);
    timeline->in_cycles = in_cycles;
    system->copy_observer = (CopyObserver){add_copy, timeline};
    return timeline;
}

Output *timeline_output(Timeline *timeline)
{
    return &timeline->output;
}
