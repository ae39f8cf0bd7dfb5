// The timed parts of a survey: when the machine has settled, when a sample ends, and what it shows.
#include <math.h>

#include "gpu/sampling/surveying.h"

enum { DEAREST_SAMPLE = 12 }; // in samples' lengths

void survey_begin_phase(Survey *survey, SurveyState state)
{
    survey->state = state;
    survey->phase_began = survey_timed_cost(survey);
    survey->phase_began_at = system_of(survey)->now;
    survey->next_review = survey->phase_began_at + REVIEW_CYCLES;
}

// With few warps, a phase is over once a core could have issued several samples' worth.
static double phase_progress(const Survey *survey)
{
    uint64_t cycles = system_of(survey)->now - survey->phase_began_at;
    return in_samples(survey, (double)larger(survey_timed_cost(survey) - survey->phase_began,
                                             cycles * dispatcher_of(survey)->core_count / 4));
}

// Blocks that are in step make the GPU's pace swing, so a sample spans a wave of them if it can.
static double sample_progress(const Survey *survey)
{
    double progress = phase_progress(survey);
    if (!survey->spans_waves)
        return progress;
    const Kernel *run = &survey->kernel->run;
    double waves = (double)(run->blocks_ended - survey->mark.blocks) /
                   (double)(survey->wave * run->grid->cluster_size);
    double length =
        in_samples(survey, (double)(run->warp_instructions - survey->mark.instructions));
    return fmax(fmin(progress, waves), fmax(length / SHORT_WAVE, progress / DEAREST_SAMPLE));
}

// After a leap the caches are warm, and only a busy memory system takes long to fill.
bool survey_has_settled(const Survey *survey)
{
    uint64_t since = survey->kernel->run.warp_instructions - survey->sampled.instructions -
                     survey->gap.instructions;
    return phase_progress(survey) >= 1 ||
           (survey->gap.leap.drain && in_samples(survey, (double)since) >= 0.5);
}

void survey_begin_sample(Survey *survey)
{
    survey_begin_phase(survey, SURVEY_SAMPLING);
    survey_read(survey, &survey->mark);
    survey->middle.cycles = 0;
    if (!survey->leap)
        survey->leap = leap_create(survey->kernel);
    leap_mark(survey->leap);
}

// Resident blocks are half done, on average.
static void measure_wave(Survey *survey, const Stretch *reading)
{
    double blocks = (double)(reading->blocks - survey->sampled.blocks);
    double wave = (double)(survey->wave * grid_of(survey)->cluster_size);
    if (blocks > 0 && !survey->sampled.instructions)
        blocks += wave / 2;
    double instructions = (double)(reading->instructions - survey->sampled.instructions);
    survey->wave_instructions = blocks > 0 ? instructions / blocks * wave : INFINITY;
}

// Its halves show how much a sample varies by chance, even where there is no other.
static void compare_halves(Survey *survey, const Stretch *sample)
{
    if (!survey->middle.cycles)
        return;
    Stretch *half = &survey->middle;
    stretch_between(half, &survey->mark, half);
    survey->scatter = 1 - cycles_per_instruction(sample) / cycles_per_instruction(half);
}

static void end_sample(Survey *survey)
{
    Stretch reading;
    Stretch sample;
    survey_read(survey, &reading);
    stretch_between(&sample, &survey->mark, &reading);
    compare_halves(survey, &sample);
    measure_wave(survey, &reading);
    survey->sampled = reading;
    if (!sample.instructions)
        return;
    survey_close_gap(survey, &sample);
    survey->sample = sample;
    survey->dram_bytes =
        SECTOR_BYTES * (double)(count_in(&sample, "dram.reads") + count_in(&sample, "dram.writes"));
    // Only the samples nearest to the staggering are compared, since blocks may change along a
    // grid.
    double *paces = survey->is_staggered ? survey->staggered_paces : survey->paces_in_step;
    if (!survey->is_staggered || (paces[1] == 0 && clusters_left(survey))) {
        paces[1] = paces[0];
        paces[0] = cycles_per_instruction(&sample);
    }
}

void survey_go_on_sampling(Survey *survey)
{
    double progress = sample_progress(survey);
    if (progress >= 0.5 && progress < 1 && !survey->middle.cycles)
        survey_read(survey, &survey->middle);
    // Once the last block has been sent, the cores soon stop being typical of the gap before.
    bool follows_bypass = survey->gap.instructions && !survey->gap.leap.drain;
    if (progress < 1 && !(follows_bypass && survey->middle.cycles && !clusters_left(survey) &&
                          survey->sample.cycles))
        return;
    end_sample(survey);
    if (!survey_begin_gap(survey))
        survey_begin_sample(survey);
}
