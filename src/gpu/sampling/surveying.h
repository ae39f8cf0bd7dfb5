// A survey's state, shared by the files that run it and by outcome.c, which adds it up.
#ifndef GPU_SAMPLING_SURVEYING_H
#define GPU_SAMPLING_SURVEYING_H

#include "gpu/dispatch/dispatch.h"
#include "gpu/sampling/leap.h"
#include "gpu/sampling/planner.h"
#include "gpu/sampling/survey.h"
#include "gpu/system.h"

enum { REVIEW_CYCLES = 128 };
// In samples' lengths. A wave of blocks up to this is timed whole, so that they need no leap.
enum { SHORT_WAVE = 3 };

typedef enum {
    SURVEY_WAITING,  // for its first block to be due
    SURVEY_UNTIMED,  // all of it, unless it outgrows its kernel's examples
    SURVEY_SETTLING, // timed, but not yet typical
    SURVEY_SAMPLING,
    SURVEY_BYPASSING, // whole blocks run untimed, while time stands still for those on cores
    SURVEY_LEAPING,
    SURVEY_IN_FULL,
    SURVEY_CONCLUDED,
} SurveyState;

// What ran untimed since the latest sample.
typedef struct {
    uint64_t instructions;
    LeapReport leap; // zeros if it was none
} Gap;

// Costs are as the planner counts them.
struct Survey {
    KernelWork *kernel;
    Planner *planner;
    KernelRecord *record;
    const char *must_time; // why, or NULL
    const SimtlabCounter *requests;
    Traits traits;
    uint64_t wave; // the clusters that the GPU holds
    double spare_l2_bytes;

    SurveyState state;
    Role role;
    bool is_reserved, was_reserved; // the dispatcher serves no other launch
    bool spans_waves;               // its next sample is to, as its blocks may be short
    bool is_stuck;                  // the runner has blocks, and none of their warps can go on
    bool is_staggered;
    uint64_t next_review, phase_began_at; // cycles
    uint64_t phase_began, paid;           // costs
    uint64_t goal;                        // in instructions, of what is running untimed
    Leap *leap;
    Stretch start, mark, middle, sampled; // readings; the last three are of a sample

    Stretch sample;                                // the latest
    double scatter, dram_bytes, wave_instructions; // its; the first is between its halves
    Gap gap;

    // Two samples' cycles for each instruction, before staggering and after.
    double paces_in_step[2], staggered_paces[2];
    double staggered_instructions;
    double earliest_end, latest_end; // of the longest warps that bypassed the cores
    Gaps gaps;
    uint64_t untimed_instructions;
    double extra_cycles, extra_counts[SIMTLAB_MAX_COUNTERS]; // beyond what the machine counted
    double untimed_cycles, margin;
    double shared_margin;                  // the part of that which no kernel's history holds
    uint64_t counts[SIMTLAB_MAX_COUNTERS]; // its GPU's, when it was concluded
};

static inline System *system_of(const Survey *survey)
{
    return survey->kernel->gpu->system;
}

static inline Grid *grid_of(const Survey *survey)
{
    return survey->kernel->run.grid;
}

static inline Dispatcher *dispatcher_of(const Survey *survey)
{
    return machine_dispatcher(survey->kernel->gpu->machine);
}

static inline uint64_t clusters_left(const Survey *survey)
{
    const Grid *grid = grid_of(survey);
    return grid->block_count / grid->cluster_size - grid->clusters_taken;
}

static inline double in_samples(const Survey *survey, double cost)
{
    return cost / (double)survey->planner->sample_cost;
}

static inline bool runner_has_blocks(const Survey *survey)
{
    return survey->kernel->runner && runner_is_busy(survey->kernel->runner) && !survey->is_stuck;
}

static inline bool all_blocks_ended(const Survey *survey)
{
    return survey->kernel->run.blocks_ended == grid_of(survey)->block_count;
}

// survey.c
void survey_read(const Survey *survey, Stretch *reading);
uint64_t survey_timed_cost(const Survey *survey);
// Stops whatever it is doing.
void survey_halt(Survey *survey);

// samples.c
void survey_begin_phase(Survey *survey, SurveyState state);
bool survey_has_settled(const Survey *survey);
void survey_begin_sample(Survey *survey);
void survey_go_on_sampling(Survey *survey);

// gaps.c
void survey_release(Survey *survey);
bool survey_may_go_alone(const Survey *survey);
void survey_begin_untimed(Survey *survey);
void survey_finish_begun_blocks(Survey *survey);
void survey_go_on_untimed(Survey *survey);
void survey_go_on_bypassing(Survey *survey);
void survey_end_leap(Survey *survey);
void survey_go_on_leaping(Survey *survey);
bool survey_begin_gap(Survey *survey);

// counts.c. The second is for what was counted by instruction and by part.
void survey_replace_counts(const Survey *survey);
void survey_scale_profile(const Survey *survey, KernelResult *result, double factor);

// outcome.c. `after` is the sample that follows the gap, or NULL if none will.
void survey_close_gap(Survey *survey, const Stretch *after);

#endif
