// An embedded GPU's counters and statistics.
#include <stdlib.h>

#include "api/embed/embedded.h"
#include "base/text.h"
#include "observe/area.h"
#include "observe/energy.h"
#include "observe/stats.h"

static void on_kernel_end(void *self, const Launch *launch, const KernelResult *result,
                          const Error *error)
{
    SimtlabGpu *gpu = self;
    if (json_array_append_new(gpu->kernels, kernel_stats(launch, result, error)) != 0)
        out_of_memory();
    for (unsigned i = 0; i < SIMTLAB_MAX_COUNTERS; i++)
        gpu->ended[i] += result->counts[i];
}

void keep_statistics(SimtlabGpu *gpu, bool totals_only)
{
    gpu->kernels = json_array();
    if (!totals_only)
        gpu->device->system->observer = (KernelObserver){on_kernel_end, gpu};
    energy_attach(gpu->device->system);
}

static bool refuse_counter(const char *name, Error *error)
{
    Nearest nearest = {.word = name};
    for (unsigned i = 0; i < registry()->counter_count; i++)
        nearest_consider(&nearest, registry()->counters[i]->name);
    return REFUSE(error, "there is no counter '%s'. The nearest is %s", name, nearest.best);
}

typedef struct {
    const char *name;
    double *value;
} Reading;

static bool read_counter(SimtlabGpu *gpu, void *arguments, Error *error)
{
    const Reading *reading = arguments;
    if (!is_given(reading->name, "the name", error) ||
        !is_given(reading->value, "the value", error))
        return false;
    System *system = gpu->device->system;
    const SimtlabCounter *counter = find_counter(reading->name);
    if (!counter)
        return refuse_counter(reading->name, error);
    uint64_t counts[SIMTLAB_MAX_COUNTERS];
    system_totals_so_far(system, counts);
    double count = (double)counts[counter->index];
    *reading->value = is_area(counter)         ? (double)area_counted(system->config, counter)
                      : counts_joules(counter) ? count / FEMTOJOULES_IN_A_JOULE
                                               : count;
    return true;
}

bool simtlab_gpu_counter(SimtlabGpu *gpu, const char *name, double *value, SimtlabError *error)
{
    return guarded(gpu, read_counter, &(Reading){name, value}, error);
}

// json_dumps would use any allocator that the program has given Jansson, and not malloc.
static char *text_of(const json_t *stats)
{
    size_t length = json_dumpb(stats, NULL, 0, JSON_COMPACT);
    char *text = length ? calloc(1, length + 1) : NULL;
    if (text && json_dumpb(stats, text, length, JSON_COMPACT) == length)
        return text;
    free(text);
    return NULL;
}

static bool write_stats(SimtlabGpu *gpu, void *arguments, Error *error)
{
    (void)error;
    char **text = arguments;
    uint64_t rest[SIMTLAB_MAX_COUNTERS];
    system_totals_so_far(gpu->device->system, rest);
    for (unsigned i = 0; i < SIMTLAB_MAX_COUNTERS; i++)
        rest[i] -= gpu->ended[i];
    json_t *kernels = json_deep_copy(gpu->kernels);
    json_t *remainder = counters_json(rest, false);
    json_t *stats = run_stats(gpu->device->system->config, kernels, remainder);
    *text = text_of(stats);
    json_decref(stats);
    json_decref(remainder);
    json_decref(kernels);
    if (!*text)
        out_of_memory();
    return true;
}

char *simtlab_gpu_stats(SimtlabGpu *gpu, SimtlabError *error)
{
    char *text = NULL;
    guarded(gpu, write_stats, &text, error);
    return text;
}
