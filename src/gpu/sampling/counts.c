// Puts a survey's estimates in place of what the machine counted.
#include <math.h>
#include <string.h>

#include "gpu/sampling/surveying.h"

// The machine has counted the slots of all the launch's cycles. Stalls share out those not used.
static void fit_stalls(uint64_t *counts, const uint64_t *before, uint64_t unused)
{
    unsigned places[STALL_COUNT];
    double sum = 0;
    Stall largest = STALL_IDLE;
    for (Stall stall = 0; stall < STALL_COUNT; stall++) {
        char name[64];
        snprintf(name, sizeof name, "stall.%s", STALL_NAMES[stall]);
        unsigned place = places[stall] = counter_named(name)->index;
        counts[place] -= before[place];
        sum += (double)counts[place];
    }
    uint64_t left = unused;
    for (Stall stall = 0; stall < STALL_COUNT; stall++) {
        uint64_t *count = &counts[places[stall]];
        *count = smaller((uint64_t)((double)*count * (double)unused / fmax(sum, 1)), left);
        left -= *count;
    }
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        largest = counts[places[stall]] > counts[places[largest]] ? stall : largest;
    counts[places[largest]] += left;
    for (Stall stall = 0; stall < STALL_COUNT; stall++)
        counts[places[stall]] += before[places[stall]];
}

static void replace_counts(const Survey *survey)
{
    uint64_t *counts = survey->kernel->gpu->counts;
    const uint64_t *before = survey->start.counts;
    unsigned slots = counter_named("issue.slots")->index;
    unsigned used = counter_named("issue.used")->index;
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        unsigned at = registry()->counters[i]->index;
        double own = (double)(survey->counts[at] - before[at]) + survey->extra_counts[at];
        if (at != slots && (own != 0 || counts[at] != before[at]) &&
            is_extrapolated(registry()->counters[i]))
            counts[at] = before[at] + (uint64_t)llround(fmax(own, 0));
    }
    uint64_t all = counts[slots] - before[slots];
    counts[used] = before[used] + smaller(counts[used] - before[used], all);
    fit_stalls(counts, before, all - (counts[used] - before[used]));
}

static void shift(uint64_t *reading, const uint64_t *from, const uint64_t *to)
{
    for (unsigned i = 0; i < registry()->counter_count; i++)
        reading[i] += to[i] - from[i];
}

// Other launches in flight count from readings of their own, which a fall would leave above the
// GPU's. So they see nothing of the change.
void survey_replace_counts(const Survey *survey)
{
    Gpu *gpu = survey->kernel->gpu;
    uint64_t before[SIMTLAB_MAX_COUNTERS];
    gpu_read_meter(gpu);
    memcpy(before, gpu->counts, sizeof before);
    replace_counts(survey);
    gpu_read_meter(gpu);
    for (const KernelWork *kernel = gpu->kernels; kernel; kernel = kernel->next) {
        Survey *other = kernel->survey;
        if (other == survey)
            continue;
        shift(kernel->counts_before, before, gpu->counts);
        if (!other)
            continue;
        uint64_t *readings[] = {other->start.counts, other->mark.counts, other->middle.counts,
                                other->sampled.counts, other->counts};
        for (unsigned i = 0; i < COUNT_OF(readings); i++)
            shift(readings[i], before, gpu->counts);
    }
}

// For structures of nothing but counts.
static void scale_words(void *words, size_t bytes, double factor)
{
    for (uint64_t *word = words; word < (uint64_t *)words + bytes / sizeof *word; word++)
        *word = (uint64_t)llround((double)*word * factor);
}

// Cores have counted what leaps did on them, and not the blocks that bypassed them.
static void scale_loads(const KernelWork *kernel, PartLoad *loads, double factor)
{
    const Config *config = kernel->gpu->system->config;
    uint64_t cores = simtlab_setting(config, "core.count");
    PartLoad sum = {0};
    for (unsigned i = 0; i < cores; i++) {
        sum.work += loads[i].work;
        sum.bulk += loads[i].bulk;
    }
    for (unsigned i = 0; i < cores; i++) {
        scale_words(&loads[i].work, sizeof sum.work,
                    (double)kernel->run.warp_instructions / (double)larger(sum.work, 1));
        scale_words(&loads[i].bulk, sizeof sum.bulk,
                    (double)kernel->run.blocks_ended / (double)larger(sum.bulk, 1));
    }
    scale_words(loads + cores, simtlab_setting(config, "memory.partitions") * sizeof *loads,
                factor);
}

void survey_scale_profile(const Survey *survey, KernelResult *result, double factor)
{
    const KernelWork *kernel = survey->kernel;
    scale_words(kernel->run.profile, kernel->launch.program->code.count * sizeof(Profile), factor);
    scale_loads(kernel, (PartLoad *)result->loads, factor);
}
