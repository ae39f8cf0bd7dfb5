// Accel-Sim's traces, as `simtlab replay` runs them: two kernels' files and a list.
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "cli/run/replay.h"
#include "fuzz.h"

// So that changes fall on instructions, an input may be only lines, which two warps then run.
static Bytes whole_trace(Arena *arena, Bytes input)
{
    const char *lines = arena_text(arena, (const char *)input.bytes, input.size);
    if (!isdigit((unsigned char)*lines))
        return input;
    unsigned count = 0;
    for (const char *c = lines; *c; c++)
        count += *c != '\n' && (c[1] == '\n' || !c[1]);
    const char *text = arena_format(
        arena,
        "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (64,1,1)\n-shmem = 256\n-nregs = 64\n"
        "-binary version = 70\n-shmem base_addr = 0x7f1000000000\n"
        "-local mem base_addr = 0x7f1102000000\n-accelsim tracer version = 3\n#BEGIN_TB\n"
        "thread block = 0,0,0\nwarp = 0\ninsts = %u\n%s\nwarp = 1\ninsts = %u\n%s\n#END_TB\n",
        count, lines, count, lines);
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

bool fuzz_trace(Arena *arena, Bytes input)
{
    static const char *const FILES[] = {"kernel-1.traceg", "kernelslist.g", "kernel-2.traceg"};
    static const char *const SETTINGS[] = {"", "replay.steer=true",
                                           "divergence.model=stack replay.steer=true"};
    static const Config *configs[COUNT_OF(SETTINGS)];
    size_t gpu = input.size % COUNT_OF(SETTINGS);
    if (!configs[gpu])
        configs[gpu] = small_gpu("v100", SETTINGS[gpu]);
    write_texts(arena, whole_trace(arena, input), FILES, COUNT_OF(FILES));

    Runner runner;
    runner_open(&runner, configs[gpu], NULL, true);
    replay_trace(&(Options){.arena = arena}, &runner, FILES[access(FILES[1], F_OK) == 0]);
    const Error *failure = &runner.device->system->failure;
    if (failure->kind == ERROR_MODEL)
        panic("%s", failure->message);
    bool has_run = json_array_size(runner.journal.kernels) > 0;
    simtlab_device_close(runner.device);
    journal_close(&runner.journal);
    return has_run;
}
