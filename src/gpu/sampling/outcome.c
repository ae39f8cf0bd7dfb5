// Adds up a survey: its launch's cycles, and their margin of error.
#include <math.h>
#include <string.h>

#include "gpu/sampling/surveying.h"
#include "gpu/warming.h"

SIMTLAB_COUNTER(untimed_cycles, "estimate.cycles", "core cycles",
                "Of cycles, those that --sample estimated and did not time");
SIMTLAB_COUNTER(margin, "estimate.margin", "core cycles",
                "The bound on that estimate's error; in total, less than the launches' sum");
SIMTLAB_COUNTER(untimed_instructions, "estimate.warp_instructions", "instructions",
                "Of warp_instructions, those that --sample ran with no timing");

static void extrapolate(Survey *survey, const Stretch *sample, double share, double cycles)
{
    add_extrapolated(survey->extra_counts, sample, share * (double)survey->gap.instructions,
                     share * cycles);
}

// How often DRAM finds a row open depends on how closely warps keep in step, and a leap keeps them
// closer than a full run does. This is allowed for that, where DRAM is at its peak.
static const double ROW_BIAS = 0.05;

static double dram_load(const Survey *survey)
{
    const System *system = system_of(survey);
    const Periods *periods = &system->clocks.periods;
    double width = (double)(simtlab_setting(system->config, "memory.partitions") *
                            simtlab_setting(system->config, "dram.width"));
    return survey->dram_bytes * (double)periods->dram /
           (width * (double)survey->sample.cycles * (double)periods->core);
}

// Where cores were emptying, the sample that follows says nothing of the time before that.
static double leap_cycles(Survey *survey, const Stretch *after)
{
    const LeapReport *leap = &survey->gap.leap;
    double slowdown = after ? leap->final_rate * cycles_per_instruction(after) : 0;
    survey->shared_margin += leap->chance + ROW_BIAS * dram_load(survey) * leap->steady;
    if (leap->thinning == 0)
        return gaps_add(&survey->gaps, leap->steady, leap->steady * slowdown);
    double thinning = leap->thinning * (1 + (slowdown > 0 ? slowdown : 1)) / 2;
    survey->shared_margin += slowdown > 0 ? fabs(thinning - leap->thinning) : thinning;
    return gaps_add(&survey->gaps, leap->steady, 0) + thinning;
}

void survey_close_gap(Survey *survey, const Stretch *after)
{
    const Stretch *before = survey->sample.cycles ? &survey->sample : NULL;
    double instructions = (double)survey->gap.instructions;
    if (instructions > 0) {
        double cycles = survey->gap.leap.drain
                            ? leap_cycles(survey, after)
                            : gaps_add(&survey->gaps,
                                       before ? instructions * cycles_per_instruction(before) : 0,
                                       after ? instructions * cycles_per_instruction(after) : 0);
        if (survey->scatter != 0 && (survey->gap.leap.drain || !survey->gaps.spread.count))
            spread_add(&survey->gaps.spread, survey->scatter, cycles / 2);
        after = survey->gap.leap.thinning > 0 ? NULL : after;
        if (before)
            extrapolate(survey, before, after ? 0.5 : 1, cycles);
        if (after)
            extrapolate(survey, after, before ? 0.5 : 1, cycles);
        survey->staggered_instructions += survey->is_staggered ? instructions : 0;
        survey->untimed_cycles += cycles;
        survey->extra_cycles += cycles;
    }
    survey->gap = (Gap){0};
}

static void complete_traits(Survey *survey)
{
    survey->traits.instructions = (double)survey->kernel->run.warp_instructions;
    survey->traits.thread_instructions = (double)survey->kernel->run.thread_instructions;
}

static double estimate_from_examples(Survey *survey)
{
    KernelRecord *record = survey->record;
    SectorCount sectors = warmer_take_sectors(survey->kernel->run.warmer);
    survey->traits.sectors = sectors.sectors;
    survey->traits.sector_error = sectors.error;
    Prediction prediction = history_estimate(&record->history, &survey->traits);
    record->since_example += prediction.cycles;
    record->was_unlike = !prediction.is_alike;
    survey->margin = prediction.margin;
    survey->untimed_cycles = prediction.cycles;
    for (unsigned i = 0; i < registry()->counter_count; i++)
        survey->counts[i] = survey->start.counts[i];
    add_extrapolated(survey->extra_counts, &prediction.example->whole, survey->traits.instructions,
                     prediction.cycles);
    dispatcher_note_untimed(dispatcher_of(survey), grid_of(survey));
    return prediction.cycles;
}

static double mean_pace(const double paces[2])
{
    return paces[1] > 0 ? (paces[0] + paces[1]) / 2 : paces[0];
}

static double effect_of_staggering(const Survey *survey)
{
    double staggered = mean_pace(survey->staggered_paces);
    return staggered > 0
               ? survey->staggered_instructions * fabs(staggered - mean_pace(survey->paces_in_step))
               : 0;
}

// A launch that ends within a leap still has to wait for its last accesses, as a leap's start does.
static double estimate_from_samples(Survey *survey, uint64_t end)
{
    Stretch reading;
    survey_read(survey, &reading);
    memcpy(survey->counts, reading.counts, sizeof reading.counts);
    if (survey->gap.leap.final_rate == 0)
        survey->extra_cycles += (double)survey->gap.leap.drain;
    stretch_between(&reading, &survey->start, &reading);
    survey_close_gap(survey, survey->sample.cycles ? NULL : &reading);
    survey->shared_margin += gaps_margin(&survey->gaps) + effect_of_staggering(survey);
    double cycles =
        fmax((double)(end - survey->kernel->start) + survey->extra_cycles, survey->earliest_end);
    survey->shared_margin += fmax(survey->latest_end - cycles, 0);
    return cycles;
}

// Launches that it kept waiting might have overlapped its last wave.
static double overlap_lost(const Survey *survey, double cycles)
{
    const KernelWork *kernel = survey->kernel;
    const Grid *grid = kernel->run.grid;
    uint64_t waves = divide_up(grid->block_count / grid->cluster_size, survey->wave);
    return survey->was_reserved && kernel->overlapped ? cycles / (double)waves : 0;
}

uint64_t survey_conclude(Survey *survey, uint64_t end)
{
    bool was_untimed = survey->state == SURVEY_UNTIMED;
    uint64_t now = system_of(survey)->now;
    if (survey->state == SURVEY_LEAPING || !survey->was_reserved)
        end = larger(end, now);
    end = larger(end, survey->kernel->start);
    survey_halt(survey);
    complete_traits(survey);
    survey->state = SURVEY_CONCLUDED;
    if (!survey->was_reserved)
        return end;
    double cycles =
        was_untimed ? estimate_from_examples(survey) : estimate_from_samples(survey, end);
    uint64_t estimate = survey->kernel->start + (uint64_t)llround(fmax(cycles, 0));
    // Time cannot go back, if leaps took the machine longer than what they stood for.
    end = larger(estimate, now);
    survey->shared_margin += (double)(end - estimate);
    if (survey->is_reserved)
        dispatcher_reserve(dispatcher_of(survey), survey->kernel->run.claim, true, now);
    return end;
}

static void add_example(Survey *survey)
{
    const KernelWork *kernel = survey->kernel;
    Example example = {.traits = survey->traits,
                       .fixed = (double)kernel->latency,
                       .margin = survey->margin,
                       .cost = survey->paid};
    Stretch *whole = &example.whole;
    survey_read(survey, whole);
    stretch_between(whole, &survey->start, whole);
    example.traits.sectors =
        (double)(count_in(whole, "global.load_sectors") + count_in(whole, "global.store_sectors") +
                 count_in(whole, "global.atomic_sectors"));
    example.idle =
        (double)count_in(whole, "stall.idle") /
        fmax((double)(count_in(whole, "issue.slots") - count_in(whole, "stall.launch")), 1);
    planner_add_example(survey->planner, survey->record, &example);
}

// One that was cut short has run no further than the machine's clock, however much it skipped.
static void abandon(Survey *survey)
{
    const Stretch *sample = &survey->sample;
    uint64_t cycles = system_of(survey)->now - survey->kernel->start;
    survey->shared_margin +=
        fmax((double)survey->untimed_instructions * cycles_per_instruction(sample),
             survey->was_reserved ? (double)cycles : 0);
    survey->untimed_cycles = 0;
}

void survey_count(Survey *survey, bool finished)
{
    Planner *planner = survey->planner;
    Gpu *gpu = survey->kernel->gpu;
    double cycles = (double)(gpu->system->now - survey->kernel->start);
    if (!finished) {
        abandon(survey);
    } else {
        survey_release(survey);
        if (survey->was_reserved)
            survey_replace_counts(survey);
    }
    survey->shared_margin += overlap_lost(survey, cycles);
    survey->margin += survey->shared_margin;
    if (finished && survey->role == ROLE_EXAMPLE && !survey->must_time &&
        !survey->kernel->overlapped)
        add_example(survey);
    planner->margin += survey->shared_margin;
    planner->untimed_cycles += survey->untimed_cycles;
    planner->instructions += survey->must_time ? 0 : survey->traits.instructions;
    planner->cycles += survey->must_time ? 0 : cycles;
    gpu->counts[margin.index] = (uint64_t)ceil(planner_margin(planner));
    simtlab_count(gpu->counts, &untimed_cycles, (uint64_t)fmin(survey->untimed_cycles, cycles));
    simtlab_count(gpu->counts, &untimed_instructions, survey->untimed_instructions);
}

void survey_describe(const Survey *survey, KernelResult *result)
{
    const KernelWork *kernel = survey->kernel;
    double cycles = (double)(kernel->gpu->system->now - kernel->start);
    result->counts[untimed_cycles.index] = (uint64_t)fmin(survey->untimed_cycles, cycles);
    result->counts[margin.index] =
        (uint64_t)ceil(survey->margin + allowance_for_bias(survey->untimed_cycles));
    result->counts[untimed_instructions.index] = survey->untimed_instructions;
    result->must_time = survey->must_time;
    uint64_t timed = kernel->run.warp_instructions - survey->untimed_instructions;
    result->is_inferred = survey->was_reserved && !timed;
    if (survey->untimed_instructions && timed)
        survey_scale_profile(survey, result, (double)kernel->run.warp_instructions / (double)timed);
}
