#include "cli/run/replay.h"

#include <inttypes.h>
#include <string.h>

#include "compile/compile.h"
#include "exec/replay/replay.h"
#include "front/trace/list.h"
#include "simtlab/mechanism.h"

// Launches of a kernel share its code, which grows as they show more of it.
typedef struct {
    TracedCode *code;
    const char *name;
    Arena *arena; // of the program
    Program *program;
} TracedKernel;

typedef struct {
    Arena *arena;
    Runner *runner;
    const Config *config;
    TraceFiles *files;
    Names *by_name, *warned;
    ARRAY(TracedKernel *) kernels;
    Error error;
} Replayer;

void check_replayable(const Options *options, const Config *config)
{
    if (options->recording.check)
        refuse("--check needs a program's values, and a trace has none");
    if (strides_are_wanted(config))
        refuse("sim.strides needs a program's values, and a trace has none");
    if (warp_width(config) != WARP_SIZE)
        refuse("a trace is of warps of %d threads, so warp.width cannot be %u", WARP_SIZE,
               warp_width(config));
    if (simtlab_setting(config, "cpu.count") && simtlab_setting(config, "cpu.shared"))
        refuse("cpu.shared needs a program's allocations, and a trace has none");
    Mechanisms selected = config_selected(options->arena, config);
    EACH (each, selected) {
        const SimtlabMechanism *mechanism = *each;
        const char *why = mechanism->needs_values ? mechanism->needs_values(config) : NULL;
        if (why)
            refuse(
                "%s=%s cannot run on a trace, which has no values. It needs those of registers %s",
                mechanism->seam, mechanism->name, why);
    }
}

// Once for each opcode.
static void warn(void *self, const Lines *lines, const char *mnemonic, const char *caveat)
{
    Replayer *replayer = self;
    size_t length = strcspn(mnemonic, ".");
    if (names_find(replayer->warned, mnemonic, length))
        return;
    names_set(replayer->warned, mnemonic, length, replayer);
    const SimtlabSink *sink = &replayer->runner->sink;
    sink->warning(sink->self, arena_format(replayer->arena, "%s:%" PRIu64 ": %s %s", lines->name,
                                           lines->number, mnemonic, caveat));
}

static TracedKernel *kernel_for(Replayer *replayer, Arena *scratch, const TraceHeader *header)
{
    const char *key = arena_format(scratch, "%" PRIu64 " %" PRIu64 " %s", header->architecture,
                                   header->registers, header->name);
    TracedKernel *kernel = names_find(replayer->by_name, key, strlen(key));
    if (kernel)
        return kernel;
    Arena *arena = replayer->arena;
    kernel = NEW(arena, TracedKernel);
    kernel->code = code_create(arena);
    kernel->name = arena_format(arena, "%s", header->name);
    names_set(replayer->by_name, arena_format(arena, "%s", key), strlen(key), kernel);
    PUSH(arena, replayer->kernels, kernel);
    return kernel;
}

static uint64_t local_start_of(const TracedCode *code)
{
    return code->local_end ? code->local_start - code->local_start % LOCAL_CHUNK : 0;
}

static void update_program(const Config *config, TracedKernel *kernel, const TraceHeader *header)
{
    if (!kernel->code->changed)
        return;
    Arena *arena = arena_create();
    Function *function = lay_out_code(arena, kernel->code, kernel->name);
    Target target = target_of(config);
    Program *program = compile_traced(arena, function, (unsigned)header->registers, &target);
    program->local_bytes = (unsigned)(kernel->code->local_end - local_start_of(kernel->code));
    if (kernel->program && kernel->program->code.count == program->code.count)
        program->code_address = kernel->program->code_address;
    arena_destroy(kernel->arena);
    kernel->arena = arena;
    kernel->program = program;
}

static TracedKernel *read_kernel(Replayer *replayer, Arena *scratch, const char *file,
                                 TraceHeader *header, Spool *spool)
{
    Lines lines;
    char *first;
    TracedKernel *kernel = NULL;
    if (lines_open(&lines, replayer->files, file, &replayer->error) &&
        read_header(scratch, &lines, header, &first))
        kernel = kernel_for(replayer, scratch, header);
    bool read = kernel &&
                read_blocks(&lines, header, first, kernel->code, spool, (Caveats){warn, replayer});
    if (read && kernel->code->local_end - local_start_of(kernel->code) > LARGEST_STACK)
        read = MALFORMED(&lines, "its local addresses span over %d bytes a thread", LARGEST_STACK);
    lines_close(&lines);
    return read ? kernel : NULL;
}

// The kernel's static shared memory cannot be told from its launch's.
static Launch launch_of(const TracedKernel *kernel, const Replay *replay)
{
    const TraceHeader *header = replay->header;
    Launch launch = {
        .program = kernel->program,
        .dynamic_shared = header->shared_bytes,
        .registers = (unsigned)header->registers,
        .has_shared_limit = true,
        .shared_limit = header->shared_bytes,
        .source = &replay->source,
    };
    memcpy(launch.grid, header->grid, sizeof launch.grid);
    memcpy(launch.block, header->block, sizeof launch.block);
    return launch;
}

static ErrorKind fail(Replayer *replayer)
{
    runner_report(replayer->runner, &replayer->error);
    return replayer->error.kind;
}

static ErrorKind run_kernel(Replayer *replayer, TracedKernel *kernel, const TraceHeader *header,
                            const Spool *spool)
{
    const Config *config = replayer->config;
    const SimtlabMechanism *model = config_mechanism(config, parameter_named("divergence.model"));
    bool keeps_order = simtlab_setting(config, "sim.functional") ||
                       (model->divergence.is_in_traces && !simtlab_setting(config, "replay.steer"));
    if (!keeps_order && kernel->code->irregularity) {
        error_set(&replayer->error, ERROR_REFUSED,
                  "%s, so divergence.model=%s cannot steer them. The trace can be replayed only in "
                  "its own order",
                  kernel->code->irregularity, model->name);
        return fail(replayer);
    }
    update_program(config, kernel, header);
    Replay replay = {REPLAY_SOURCE, header, kernel->code, spool, local_start_of(kernel->code),
                     keeps_order};
    Launch launch = launch_of(kernel, &replay);
    Occupancy occupancy;
    if (simtlab_launch_fits(replayer->runner->device, &launch, &occupancy, &replayer->error))
        return runner_launch(replayer->runner, &launch);
    replayer->error.kind = ERROR_REFUSED;
    return fail(replayer);
}

static ErrorKind replay_kernel(Replayer *replayer, const char *file)
{
    Arena *scratch = arena_create();
    TraceHeader header;
    Spool spool;
    TracedKernel *kernel = spool_open(&spool, &replayer->error)
                               ? read_kernel(replayer, scratch, file, &header, &spool)
                               : NULL;
    ErrorKind kind = kernel ? run_kernel(replayer, kernel, &header, &spool) : fail(replayer);
    spool_close(&spool);
    arena_destroy(scratch);
    return kind;
}

static ErrorKind replay_copy(Replayer *replayer, const Listed *listed)
{
    static const WorkHooks HOOKS = {.start = copy_start};
    Device *device = replayer->runner->device;
    if (!listed->bytes)
        return ERROR_NONE;
    CopyWork *copy = simtlab_work_create(device->system, sizeof *copy, &HOOKS);
    *(listed->kind == LISTED_UPLOAD ? &copy->to : &copy->from) = device->gpu;
    copy->bytes_left = listed->bytes;
    ErrorKind kind = runner_run(replayer->runner, &copy->work);
    if (kind == ERROR_NONE && listed->kind == LISTED_UPLOAD)
        gpu_note_copy(device->gpu, replayed_address(listed->address), listed->bytes);
    return kind;
}

static ErrorKind replay_list(Replayer *replayer)
{
    TraceList list;
    if (!read_list(replayer->arena, replayer->files, &list, &replayer->error))
        return fail(replayer);
    const SimtlabSink *sink = &replayer->runner->sink;
    ErrorKind kind = ERROR_NONE;
    for (unsigned i = 0; i < list.count && kind == ERROR_NONE; i++) {
        const Listed *listed = &list.items[i];
        if (listed->kind == LISTED_OTHER)
            sink->warning(sink->self,
                          arena_format(replayer->arena, "%s is not replayed", listed->text));
        else if (listed->kind == LISTED_KERNEL)
            kind = replay_kernel(replayer, listed->text);
        else
            kind = replay_copy(replayer, listed);
    }
    return kind;
}

int replay_trace(Options *options, Runner *runner, const char *path)
{
    Arena *arena = options->arena;
    Replayer replayer = {arena, runner, runner->device->system->config,
                         .by_name = names_create(arena), .warned = names_create(arena)};
    if (!(replayer.files = files_open(arena, path, &replayer.error)))
        refuse("%s", replayer.error.message);
    ErrorKind kind = replay_list(&replayer);
    files_close(replayer.files);
    EACH (kernel, replayer.kernels)
        arena_destroy((*kernel)->arena);
    if (kind == ERROR_REFUSED)
        journal_add(&runner->journal, json_pack("{s:i}", "verdict", VERDICT_REFUSED));
    return 0;
}

Words trace_inputs(Arena *arena, const char *path)
{
    Error error;
    TraceList list;
    Words inputs = {0};
    if (is_trace_archive(path)) {
        PUSH(arena, inputs, path);
        return inputs;
    }
    TraceFiles *files = files_open(arena, path, &error);
    if (!files || !read_list(arena, files, &list, &error))
        refuse("%s", error.message);
    if (files_list(files))
        PUSH(arena, inputs, files_list(files));
    EACH (listed, list)
        if (listed->kind == LISTED_KERNEL)
            PUSH(arena, inputs, listed->text);
    files_close(files);
    return inputs;
}
