// Builds a program in the cache. An executable takes two runs of clang, since only the LLVM
// assembly between them describes its kernels.
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/opencl/kernels/parts.h"
#include "api/saved/digest.h"
#include "base/build_cache.h"
#include "base/text.h"

typedef struct {
    Arena *arena; // for all but the program's own
    const ClcRequest *request;
    const ClcTarget *target;
    ClcTools tools;
    Words options;     // the program's
    Words front, back; // clang's flags for its two runs
    CacheEntry entry;
    Words scratch; // files to remove afterwards
    ClcProgram *program;
    const char *log;
    Error error;
} Build;

// Files that a source includes are found from the working folder, and checked by the cache.
static uint64_t key_of(const Build *build)
{
    const ClcRequest *request = build->request;
    uint64_t key = mix(clc_identity(build->arena, &build->tools), build->program->kind);
    key = mix_text(mix_text(key, request->text), request->path);
    EACH (word, build->front)
        key = mix_text(key, *word);
    EACH (word, build->back)
        key = mix_text(key, *word);
    for (unsigned i = 0; i < request->header_count; i++)
        key = mix_text(mix_text(key, request->headers[i].name), request->headers[i].text);
    for (unsigned i = 0; i < request->input_count; i++)
        key = digest_of(key, request->inputs[i]->code.bytes, request->inputs[i]->code.size);
    char here[PATH_MAX];
    if (request->path || request->header_count ||
        (request->text && strstr(request->text, "include")))
        key = mix_text(key, getcwd(here, sizeof here));
    return key;
}

static const char *in_entry(const Build *build, const char *name)
{
    return arena_format(build->arena, "%s/%s", build->entry.folder, name);
}

static const char *scratch_file(Build *build, const char *name)
{
    const char *path = in_entry(build, name);
    PUSH(build->arena, build->scratch, path);
    return path;
}

static bool write_file(Build *build, const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    return (file && fclose(file) == 0 && written) ||
           REFUSE(&build->error, "cannot write %s: %s", path, strerror(errno));
}

static bool read_bytes(Build *build, const char *path, Bytes *bytes)
{
    bytes->bytes = (const uint8_t *)read_file(build->arena, path, &bytes->size, &build->error);
    return bytes->bytes;
}

// Of two headers with one name, the first counts.
static bool add_headers(Build *build, Words *command)
{
    const ClcRequest *request = build->request;
    for (unsigned i = request->header_count; i-- > 0;) {
        const ClcHeader *header = &request->headers[i];
        if (strstr(arena_format(build->arena, "/%s/", header->name), "/../"))
            return REFUSE(&build->error, "the name of the header %s cannot have '..'",
                          header->name);
        const char *path = in_entry(build, arena_format(build->arena, "headers/%s", header->name));
        make_folders(dirname(arena_format(build->arena, "%s", path)));
        if (!write_file(build, path, header->text, strlen(header->text)))
            return false;
    }
    if (request->header_count)
        ADD(build->arena, *command, "-I", in_entry(build, "headers"));
    return true;
}

// To link, clang compiles nothing and adds the inputs to that.
static bool add_inputs(Build *build, Words *command)
{
    for (unsigned i = 0; i < build->request->input_count; i++) {
        Bytes code = build->request->inputs[i]->code;
        const char *path = scratch_file(build, arena_format(build->arena, "input%u.bc", i));
        if (!write_file(build, path, code.bytes, code.size))
            return false;
        ADD(build->arena, *command, "-Xclang", "-mlink-bitcode-file", "-Xclang", path);
    }
    return true;
}

// The source stays in the cache, where reports and the debugger find its lines.
static bool run_front_end(Build *build, const char *output)
{
    const ClcRequest *request = build->request;
    const char *text = request->text ? request->text : "";
    const char *source = request->path ? request->path : in_entry(build, "program_source.cl");
    // The request's headers come before any folder in its options, and its inputs before libclc.
    Words command = {0};
    ADD(build->arena, command, build->tools.clang);
    if (!(request->path || write_file(build, source, text, strlen(text))) ||
        !add_headers(build, &command) || !add_inputs(build, &command))
        return false;
    clock_gettime(CLOCK_REALTIME, &build->entry.started);

    EACH (word, build->front)
        ADD(build->arena, command, *word);
    ADD(build->arena, command, "-MD", "-MT", "program", "-MF", build->entry.rule, source);
    return clc_run_clang(build->arena, command, output, &build->log);
}

// OpenCL lets a kernel call another, and neither target does. NULL if none does.
static char *with_kernels_inlined(Arena *arena, const char *assembly)
{
    char *text = NULL;
    size_t done = 0;
    for (const char *call; (call = strstr(assembly + done, "_kernel void @"));) {
        const char *line = (const char *)memrchr(assembly, '\n', (size_t)(call - assembly)) + 1;
        const char *end = strchrnul(call, '\n');
        const char *attributes = memmem(call, (size_t)(end - call), ") #", 3);
        done = (size_t)(end - assembly);
        if (*line == ' ' && attributes)
            assembly = text = arena_format(arena, "%.*s) alwaysinline%s",
                                           (int)(attributes - assembly), assembly, attributes + 1);
    }
    return text;
}

static bool run_back_end(Build *build, const char *path, const char *assembly)
{
    const char *output = scratch_file(build, "code");
    const char *inlined = with_kernels_inlined(build->arena, assembly);
    Words command = {0};
    ADD(build->arena, command, build->tools.clang);
    EACH (word, build->back)
        ADD(build->arena, command, *word);
    ADD(build->arena, command, path);
    if (!inlined)
        ADD(build->arena, command, "-Xclang", "-disable-llvm-passes");
    Bytes *code = &build->program->code;
    if ((inlined && !write_file(build, path, inlined, strlen(inlined))) ||
        !clc_run_clang(build->arena, command, output, &build->log) ||
        !read_bytes(build, output, code))
        return false;
    if (build->target->finish)
        *code = build->target->finish(build->arena, *code);
    return true;
}

// Where the cache is would only clutter it.
static const char *tidy_log(const Build *build)
{
    char *log = arena_format(build->program->arena, "%s", build->log);
    const char *folder = build->entry.folder ? in_entry(build, "") : NULL;
    for (char *at = log; folder && (at = strstr(at, folder));)
        memmove(at, at + strlen(folder), strlen(at) - strlen(folder) + 1);
    return log;
}

static bool build_afresh(Build *build)
{
    ClcProgram *program = build->program;
    const char *path =
        scratch_file(build, program->kind == CLC_EXECUTABLE ? "linked.ll" : "object.bc");
    if (!run_front_end(build, path) || !read_bytes(build, path, &program->code))
        return false;
    const char *assembly = (const char *)program->code.bytes;
    if (program->kind == CLC_EXECUTABLE &&
        !(clc_read_interface(program, build->target, assembly, &build->error) &&
          run_back_end(build, path, assembly)))
        return false;
    program->log = tidy_log(build);
    Bytes binary = clc_pack(program, build->target);
    return clc_unpack(program, build->target, binary) &&
           write_file(build, build->entry.fresh, binary.bytes, binary.size);
}

static bool build_in_cache(Build *build)
{
    CacheEntry *entry = &build->entry;
    build->front = clc_front_flags(build->arena, build->target, &build->tools, build->options,
                                   build->program->kind);
    build->back = clc_back_flags(build->arena, build->target);
    if (!cache_entry_open(build->arena, key_of(build), entry, &build->error))
        return false;
    Bytes kept;
    if (!entry->fresh && !(read_bytes(build, entry->product, &kept) &&
                           clc_unpack(build->program, build->target, kept))) {
        build->error.kind = ERROR_NONE;
        entry->fresh = in_entry(build, "program.new");
    }
    bool built = !entry->fresh || build_afresh(build);
    EACH (path, build->scratch)
        unlink(*path);
    if (built)
        return cache_entry_close(build->arena, entry, &build->error);
    unlink(entry->product); // its rule has been overwritten
    cache_entry_abandon(entry);
    return false;
}

static ClcProgram *create_program(void)
{
    Arena *arena = arena_create();
    ClcProgram *program = NEW(arena, ClcProgram);
    program->arena = arena;
    return program;
}

ClcProgram *simtlab_clc_build(const Device *device, const ClcRequest *request)
{
    ClcProgram *program = create_program();
    Build build = {arena_create(), request, simtlab_clc_target(device), .program = program,
                   .log = ""};
    if (!clc_read_options(build.arena, build.target, request, &build.options, &program->kind,
                          &build.error))
        program->outcome = CLC_BAD_OPTIONS;
    else if (!clc_find_tools(build.arena, build.target, &build.tools, &build.error))
        program->outcome = CLC_NO_COMPILER;
    else if (!build_in_cache(&build))
        program->outcome = CLC_FAILED;
    if (program->outcome != CLC_BUILT) {
        const char *log = tidy_log(&build);
        if (build.error.kind)
            log =
                arena_format(program->arena, "%s%s%s\n", log,
                             program->outcome == CLC_FAILED ? "error: " : "", build.error.message);
        *program = (ClcProgram){program->arena, program->outcome, .log = log};
    }
    arena_destroy(build.arena);
    return program;
}

ClcProgram *simtlab_clc_read(const Device *device, Bytes binary)
{
    ClcProgram *program = create_program();
    if (clc_unpack(program, simtlab_clc_target(device), binary))
        return program;
    simtlab_clc_free(program);
    return NULL;
}

void simtlab_clc_free(ClcProgram *program)
{
    if (program)
        arena_destroy(program->arena);
}

DeviceModule *simtlab_clc_load(Device *device, const ClcProgram *program, Error *error)
{
    ModuleSource source = {&program->code, 1, .name = "the OpenCL program"};
    device->runs_opencl = true;
    return simtlab_module_load(device, &source, error);
}
