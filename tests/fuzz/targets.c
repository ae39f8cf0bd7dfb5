// Chooses the target, and holds what the targets share.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"

static const struct {
    const char *name;
    bool (*run)(Arena *arena, Bytes input);
} TARGETS[] = {
    {"ptx", fuzz_ptx},           {"fatbin", fuzz_fatbin}, {"gcn", fuzz_gcn},
    {"trace", fuzz_trace},       {"config", fuzz_config}, {"saved", fuzz_saved},
    {"champsim", fuzz_champsim}, {"opencl", fuzz_opencl},
};

static unsigned chosen;
unsigned inputs_accepted;

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *folder = getenv("FUZZ_WRITE_SEEDS");
    if (folder) {
        write_saved_seeds(folder);
        exit(0);
    }
    const char *name = getenv("FUZZ_TARGET");
    for (chosen = 0; name && chosen < COUNT_OF(TARGETS); chosen++)
        if (strcmp(TARGETS[chosen].name, name) == 0)
            return 0;
    panic("FUZZ_TARGET names no target; tests/fuzz/run.py sets it");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Arena *arena = arena_create();
    inputs_accepted += TARGETS[chosen].run(arena, (Bytes){bytes, size});
    arena_destroy(arena);
    return 0;
}

const Config *small_gpu(const char *preset, const char *settings)
{
    static Arena *arena;
    arena = arena ? arena : arena_create();
    char *rest = arena_format(arena,
                              "core.count=1 memory.size=16MiB memory.model=fixed memory.latency=20 "
                              "memory.partitions=1 l2.halves=1 l2.size=64KiB tlb.entries=0 "
                              "launch.latency=100 sim.max_cycles=3000 sim.check=true %s",
                              settings);
    Config *config = config_create(arena);
    Error error;
    bool is_valid = config_load(config, preset, &error);
    while (is_valid && rest && *rest)
        is_valid = config_assign(config, strsep(&rest, " "), &error);
    if (!is_valid || !config_check(config, &error))
        panic("%s", error.message);
    return config;
}

bool run_work(Device *device, Work *work)
{
    if (work)
        simtlab_work_submit(work);
    Advance advance = ADVANCE_PAUSED;
    while (advance == ADVANCE_PAUSED)
        advance = system_advance(device->system, NULL, NEVER);
    if (device->system->failure.kind == ERROR_MODEL)
        panic("%s", device->system->failure.message);
    return advance == ADVANCE_DONE;
}

void write_file(const char *path, Bytes contents)
{
    unlink(path); // some file systems flush a file that is overwritten
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(contents.bytes, 1, contents.size, file) != contents.size || fclose(file))
        panic("cannot write %s", path);
}

void write_texts(Arena *arena, Bytes input, const char *const *paths, unsigned count)
{
    char *text = arena_text(arena, (const char *)input.bytes, input.size);
    const char *end = text + input.size;
    for (char *c = text; c < end; c++)
        if (strncmp(c, "// ", 3) == 0) // a comment of BookSim's
            c++;
        else if (*c == '/')
            *c = '_';
    for (unsigned i = 0; i < count; i++) {
        unlink(paths[i]);
        if (!text)
            continue;
        char *feed = memchr(text, '\f', (size_t)(end - text));
        write_file(paths[i], (Bytes){(uint8_t *)text, (size_t)((feed ? feed : end) - text)});
        text = feed ? feed + 1 : NULL;
    }
}
