// Accel-Sim's traces, as `simtlab replay` runs them: two kernels' files and a list.
#include <unistd.h>

#include "cli/run/replay.h"
#include "fuzz.h"

bool fuzz_trace(Arena *arena, Bytes input)
{
    static const char *const FILES[] = {"kernel-1.traceg", "kernelslist.g", "kernel-2.traceg"};
    static const char *const SETTINGS[] = {"", "replay.steer=true",
                                           "divergence.model=stack replay.steer=true"};
    static const Config *configs[COUNT_OF(SETTINGS)];
    size_t gpu = input.size % COUNT_OF(SETTINGS);
    if (!configs[gpu])
        configs[gpu] = small_gpu("v100", SETTINGS[gpu]);
    write_texts(arena, input, FILES, COUNT_OF(FILES));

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
