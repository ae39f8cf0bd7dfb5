// A survey's state, shared by survey.c, which runs it, and outcome.c, which adds it up.
#ifndef GPU_SAMPLING_SURVEYING_H
#define GPU_SAMPLING_SURVEYING_H

#include "gpu/sampling/leap.h"
#include "gpu/sampling/planner.h"
#include "gpu/sampling/survey.h"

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

    double paces[2][2]; // two samples' cycles for each instruction, before staggering and after
    double staggered_instructions;
    double earliest_end, latest_end; // of the longest warps that bypassed the cores
    Gaps gaps;
    uint64_t untimed_instructions;
    double extra_cycles, extra_counts[SIMTLAB_MAX_COUNTERS]; // beyond what the machine counted
    double untimed_cycles, margin;
    double shared_margin;                  // the part of that which no kernel's history holds
    uint64_t counts[SIMTLAB_MAX_COUNTERS]; // its GPU's, when it was concluded
};

// survey.c
void survey_read(const Survey *survey, Stretch *reading);
uint64_t survey_timed_cost(const Survey *survey);
// Stops whatever it is doing.
void survey_halt(Survey *survey);
void survey_release(Survey *survey);

// outcome.c. `after` is the sample that follows the gap, or NULL if none will.
void survey_close_gap(Survey *survey, const Stretch *after);

#endif
