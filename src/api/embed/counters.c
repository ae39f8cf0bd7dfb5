// An embedded GPU's counters and statistics.
#include <string.h>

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

void keep_statistics(SimtlabGpu *gpu)
{
    gpu->kernels = json_array();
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

static double area_named(const Config *config, const char *name)
{
    Areas areas;
    estimate_areas(config, &areas);
    const Area *area = areas.totals;
    while (strcmp(area->name, name) != 0)
        area++;
    return (double)area->square_micrometres;
}

typedef struct {
    const char *name;
    double value;
} Reading;

static bool read_counter(SimtlabGpu *gpu, void *arguments, Error *error)
{
    Reading *reading = arguments;
    System *system = gpu->device->system;
    const SimtlabCounter *counter = find_counter(reading->name);
    if (!counter)
        return refuse_counter(reading->name, error);
    uint64_t counts[SIMTLAB_MAX_COUNTERS];
    system_totals_so_far(system, counts);
    double count = (double)counts[counter->index];
    reading->value = is_area(counter)         ? area_named(system->config, counter->name)
                     : counts_joules(counter) ? count / FEMTOJOULES_IN_A_JOULE
                                              : count;
    return true;
}

bool simtlab_gpu_counter(SimtlabGpu *gpu, const char *name, double *value, SimtlabError *error)
{
    Reading reading = {.name = name};
    if (!guarded(gpu, read_counter, &reading, error))
        return false;
    *value = reading.value;
    return true;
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
    *text = json_dumps(stats, JSON_COMPACT);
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
