// Opens, steps and closes an embedded GPU.
#include <fenv.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "api/embed/embedded.h"

// Any longer is as good as endless, and would overflow the clock.
#define LONGEST_STEP ((uint64_t)1 << 40)

typedef struct {
    SimtlabGpu *gpu;
    Task *task;
    void *arguments;
    locale_t plain;
    bool succeeded;
    Error error;
} Guarded;

static Task step; // the only one that changes the GPU when it fails

static void run_task(void *self)
{
    Guarded *own = self;
    own->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!own->plain)
        out_of_memory();
    uselocale(own->plain);
    own->succeeded = own->task(own->gpu, own->arguments, &own->error);
}

static bool tell(SimtlabError *error, SimtlabFailure kind, const char *message)
{
    if (error) {
        error->kind = kind;
        snprintf(error->message, sizeof error->message, "%s", message);
    }
    return false;
}

// The caller's floating-point modes and locale must neither reach simtlab nor be lost in a panic.
bool guarded(SimtlabGpu *gpu, Task *task, void *arguments, SimtlabError *error)
{
    if (!gpu)
        return tell(error, SIMTLAB_REFUSED, "the GPU is NULL");
    Guarded own = {.gpu = gpu, .task = task, .arguments = arguments};
    locale_t callers = uselocale((locale_t)0);
    fenv_t host;
    fegetenv(&host);
    fesetenv(FE_DFL_ENV);
    bool is_whole = !gpu->panic.kind && catch_panic(run_task, &own, &gpu->panic);
    fesetenv(&host);
    uselocale(callers);
    if (own.plain)
        freelocale(own.plain);
    if (!is_whole)
        return tell(error, SIMTLAB_BROKEN, gpu->panic.message);
    return own.succeeded ||
           tell(error, task == step ? SIMTLAB_STOPPED : SIMTLAB_REFUSED, own.error.message);
}

static Config *configure(Arena *arena, const SimtlabOptions *options, Error *error)
{
    Config *config = config_create(arena);
    if (!config_load(config, options->gpu ? options->gpu : DEFAULT_GPU, error))
        return NULL;
    for (const char *const *setting = options->settings; setting && *setting; setting++)
        if (!config_assign(config, *setting, error))
            return NULL;
    if (!config_check(config, error))
        return NULL;
    Words remarks = config_remarks(config);
    EACH (remark, remarks)
        if (options->warning)
            options->warning(options->self, *remark);
    return config;
}

static bool open_device(SimtlabGpu *gpu, void *arguments, Error *error)
{
    const SimtlabOptions *options = arguments;
    gpu->arena = arena_create();
    const Config *config = configure(gpu->arena, options, error);
    if (!config)
        return false;
    if (simtlab_setting(config, "gpu.count") > 1)
        return REFUSE(error, "gpu.count must be 1: open each GPU by itself");
    gpu->nowhere = options->output ? NULL : fopencookie(NULL, "w", (cookie_io_functions_t){0});
    if (!options->output && !gpu->nowhere)
        out_of_memory();

    gpu->sink = (SimtlabSink){.self = options->self, .warning = options->warning};
    gpu->device = simtlab_device_open(config, &gpu->sink);
    gpu->device->output = options->output ? options->output : gpu->nowhere;
    keep_statistics(gpu, options->totals_only);
    unsigned threads = (unsigned)smaller(larger(options->threads, 1), MOST_THREADS);
    system_use_threads(gpu->device->system, (ThreadPlan){.threads = threads});
    return true;
}

SimtlabGpu *simtlab_gpu_open(const SimtlabOptions *options, SimtlabError *error)
{
    SimtlabOptions given = options ? *options : (SimtlabOptions){0};
    SimtlabGpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        tell(error, SIMTLAB_BROKEN, "the host has no memory left");
    else if (guarded(gpu, open_device, &given, error))
        return gpu;
    simtlab_gpu_close(gpu);
    return NULL;
}

static bool close_device(SimtlabGpu *gpu, void *arguments, Error *error)
{
    (void)arguments, (void)error;
    simtlab_work_keep(&gpu->last, NULL);
    Device *device = gpu->device;
    gpu->device = NULL;
    if (device)
        simtlab_device_close(device);
    arena_destroy(gpu->arena);
    return true;
}

void simtlab_gpu_close(SimtlabGpu *gpu)
{
    if (!gpu)
        return;
    if (!guarded(gpu, close_device, NULL, NULL) && gpu->device)
        team_destroy(gpu->device->system->host.team);
    json_decref(gpu->kernels);
    if (gpu->nowhere)
        fclose(gpu->nowhere);
    free(gpu);
}

static bool step(SimtlabGpu *gpu, void *arguments, Error *error)
{
    System *system = gpu->device->system;
    uint64_t cycles = *(const uint64_t *)arguments;
    uint64_t until = cycles < LONGEST_STEP ? system->now + cycles : NEVER;
    Advance advance = ADVANCE_PAUSED;
    while (advance == ADVANCE_PAUSED)
        advance = system_advance(system, NULL, until);
    if (advance == ADVANCE_STALLED)
        system_declare_deadlock(system);
    if (!system->failure.kind)
        return true;
    *error = system->failure;
    simtlab_work_keep(&gpu->last, NULL);
    system_recover(system);
    return false;
}

bool simtlab_gpu_step(SimtlabGpu *gpu, uint64_t cycles, SimtlabError *error)
{
    return guarded(gpu, step, &cycles, error);
}

bool simtlab_gpu_finish(SimtlabGpu *gpu, SimtlabError *error)
{
    return simtlab_gpu_step(gpu, NEVER, error);
}

bool simtlab_gpu_is_busy(const SimtlabGpu *gpu)
{
    return gpu && !gpu->panic.kind && !work_is_over(gpu->last);
}
