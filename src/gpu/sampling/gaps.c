// The untimed parts of a survey: a whole launch, waves of blocks that bypass the cores, or a leap.
#include <math.h>

#include "core/lending.h"
#include "gpu/sampling/surveying.h"
#include "gpu/warming.h"

enum { LEAST_OUTGROWTH = 2 }; // in samples' lengths
// With fewer, it matters too much that later launches could have overlapped its last.
enum { WAVES_TO_GO_ALONE = 8 };
// Times the usual, since one round of every warp takes so many instructions.
enum { LEAP_WARMING = 3 };
enum { WAVES_IN_STEP = 8, WAVES_TO_DRIFT = 24 };

static const double OUTGROWN = 1.5, NEGLIGIBLE = 0.01, STRAGGLER = 4;

static double cycles_so_far(const Survey *survey)
{
    return (double)(system_of(survey)->now - survey->kernel->start) + survey->extra_cycles;
}

bool survey_may_go_alone(const Survey *survey)
{
    const Dispatcher *dispatcher = dispatcher_of(survey);
    if (system_of(survey)->watch.suspicious)
        return false;
    if (survey->is_reserved)
        return true;
    if (dispatcher->reserved || !planner_may_skip(survey->planner))
        return false;
    for (const KernelWork *other = survey->kernel->gpu->kernels; other; other = other->next)
        if (other != survey->kernel && (other->run.grid->clusters_taken ||
                                        other->launch.priority < survey->kernel->launch.priority ||
                                        clusters_left(survey) < WAVES_TO_GO_ALONE * survey->wave))
            return false;
    for (unsigned i = 0; i < dispatcher->core_count; i++)
        if (core_is_probed(dispatcher->cores[i]))
            return false;
    return true;
}

static void reserve(Survey *survey, bool holds_back)
{
    KernelWork *kernel = survey->kernel;
    if (!kernel->runner) {
        kernel->run.warmer = gpu_warmer(kernel->gpu);
        kernel->runner = runner_create(system_of(survey)->config, &kernel->run,
                                       kernel->occupancy.blocks, &kernel->gpu->turn_clock);
    }
    survey->is_reserved = survey->was_reserved = true;
    dispatcher_reserve(dispatcher_of(survey), kernel->run.claim, holds_back,
                       system_of(survey)->now);
}

void survey_release(Survey *survey)
{
    if (survey->is_reserved)
        dispatcher_reserve(dispatcher_of(survey), NULL, false, system_of(survey)->now);
    survey->is_reserved = false;
}

static void note_untimed(Survey *survey, uint64_t instructions)
{
    survey->gap.instructions += instructions;
    survey->untimed_instructions += instructions;
}

// False if no warp could go on.
static bool take_turn(Survey *survey, bool warms)
{
    const Kernel *run = &survey->kernel->run;
    uint64_t before = run->warp_instructions;
    warmer_set_reach(run->warmer, warms ? WARM_L2 : WARM_NOTHING);
    runner_take_turn(survey->kernel->runner);
    note_untimed(survey, run->warp_instructions - before);
    planner_note_run(survey->planner, run->warp_instructions - before, warms);
    survey->is_stuck = run->warp_instructions == before && runner_is_busy(survey->kernel->runner);
    return run->warp_instructions > before;
}

static void take_no_more_than(const Survey *survey, uint64_t clusters)
{
    survey->kernel->run.clusters_withheld =
        clusters_left(survey) - smaller(clusters, clusters_left(survey));
}

void survey_begin_untimed(Survey *survey)
{
    reserve(survey, true);
    warmer_take_sectors(survey->kernel->run.warmer);
    survey->state = SURVEY_UNTIMED;
    survey->goal = (uint64_t)fmax(
        OUTGROWN * history_most_instructions(&survey->record->history, &survey->traits),
        (double)(LEAST_OUTGROWTH * survey->planner->sample_cost));
}

void survey_finish_begun_blocks(Survey *survey)
{
    survey->goal = NEVER;
    survey->state = SURVEY_BYPASSING;
    take_no_more_than(survey, 0);
}

// If it turns out longer than any example, the machine gets the blocks that have yet to start.
void survey_go_on_untimed(Survey *survey)
{
    bool moved = take_turn(survey, survey->planner->awaited);
    if (moved && !system_of(survey)->watch.suspicious &&
        (survey->gap.instructions < survey->goal || !clusters_left(survey)))
        return;
    if (all_blocks_ended(survey))
        return;
    survey->role = ROLE_EXAMPLE;
    survey_finish_begun_blocks(survey);
}

// Whole waves, so that those left fall on the cores as they would have. False if there are too few.
static bool begin_bypass(Survey *survey, uint64_t instructions)
{
    double kept = fmax(ceil(1 / in_samples(survey, survey->wave_instructions)), 1);
    double waves =
        fmin(floor((double)clusters_left(survey) / (double)survey->wave) - kept,
             ceil((double)instructions / fmin(survey->wave_instructions, (double)instructions)));
    if (waves < 1 && !runner_has_blocks(survey))
        return false;
    reserve(survey, false);
    take_no_more_than(survey, (uint64_t)fmax(waves, 0) * survey->wave);
    survey->state = SURVEY_BYPASSING;
    survey->goal = larger(instructions, 1);
    survey->spans_waves = true;
    return true;
}

// A warp far longer than the rest may still have been running after all those have ended.
static void note_straggler(Survey *survey)
{
    const Config *config = system_of(survey)->config;
    double length = (double)runner_take_longest(survey->kernel->runner);
    double warps =
        (double)(survey->wave * grid_of(survey)->cluster_size * grid_of(survey)->block_warps);
    double pace = cycles_per_instruction(&survey->sample);
    double crowded = length * warps * pace;
    if (length < STRAGGLER * survey->wave_instructions / warps)
        return;
    double alone = fmin(length * (double)simtlab_setting(config, "int.latency"), crowded);
    double began = cycles_so_far(survey);
    survey->earliest_end = fmax(survey->earliest_end, began + alone);
    survey->latest_end =
        fmax(survey->latest_end, began + (double)survey->gap.instructions * pace + crowded);
}

static void end_bypass(Survey *survey)
{
    note_straggler(survey);
    if (survey->is_reserved)
        reserve(survey, false);
    if (survey->sample.cycles)
        survey_begin_sample(survey);
    else
        survey_begin_phase(survey, SURVEY_SETTLING);
}

// The blocks on the cores have lines in the L2 too, which must not be displaced.
static bool is_time_to_warm(const Survey *survey)
{
    const Stretch *sample = &survey->sample;
    uint64_t allowed = clusters_left(survey) - survey->kernel->run.clusters_withheld;
    double to_go = (double)allowed / (double)survey->wave * survey->wave_instructions;
    double displaced = to_go * survey->dram_bytes / (double)larger(sample->instructions, 1);
    return to_go <= (double)planner_warming(survey->planner) && displaced <= survey->spare_l2_bytes;
}

// It is cut short if blocks turn out much longer than those before. Any that still do not end may
// be waiting for those on the cores, and are left until the next gap.
void survey_go_on_bypassing(Survey *survey)
{
    uint64_t overrun = survey->gap.instructions / survey->goal;
    if (overrun >= 2)
        take_no_more_than(survey, 0);
    if (!take_turn(survey, is_time_to_warm(survey)) || overrun > 2 ||
        system_of(survey)->watch.suspicious)
        end_bypass(survey);
}

// Blocks start in step. Over many waves they usually drift apart, too slowly for a sample to show,
// and then overlap their different phases. The margin allows for their not doing so.
static void consider_staggering(Survey *survey, uint64_t instructions)
{
    const Grid *grid = grid_of(survey);
    if (survey->is_staggered || grid->cluster_size > 1 ||
        grid->block_count < WAVES_TO_DRIFT * survey->wave ||
        survey->kernel->run.blocks_ended < WAVES_IN_STEP * survey->wave ||
        clusters_left(survey) < WAVES_IN_STEP * survey->wave ||
        (double)instructions < survey->wave_instructions)
        return;
    leap_stagger(survey->leap);
    survey->is_staggered = true;
}

static void begin_leap(Survey *survey, uint64_t instructions)
{
    reserve(survey, false);
    double wave = fmin(survey->wave_instructions,
                       (double)(survey->kernel->run.warp_instructions + instructions));
    leap_begin(survey->leap,
               (LeapPlan){
                   .instructions = instructions,
                   .warmed = LEAP_WARMING * planner_warming(survey->planner),
                   .negligible = NEGLIGIBLE * cycles_so_far(survey),
                   .block_length = wave / (double)(survey->wave * grid_of(survey)->cluster_size),
               });
    consider_staggering(survey, instructions);
    survey->state = SURVEY_LEAPING;
    survey->spans_waves = false;
    survey->next_review = system_of(survey)->now + REVIEW_CYCLES;
}

// The machine's own time and counts during a leap mean nothing.
void survey_end_leap(Survey *survey)
{
    survey->gap.leap = leap_end(survey->leap);
    Stretch passed;
    survey_read(survey, &passed);
    stretch_between(&passed, &survey->sampled, &passed);
    survey->extra_cycles -= (double)passed.cycles;
    for (unsigned i = 0; i < registry()->counter_count; i++)
        survey->extra_counts[i] -= (double)passed.counts[i];
    survey_begin_phase(survey, SURVEY_SETTLING);
}

void survey_go_on_leaping(Survey *survey)
{
    uint64_t before = survey->kernel->run.warp_instructions;
    bool goes_on = !system_of(survey)->watch.suspicious && leap_go_on(survey->leap);
    note_untimed(survey, survey->kernel->run.warp_instructions - before);
    if (!goes_on)
        survey_end_leap(survey);
}

// Blocks that are short enough stay where they are, in a state that is already typical.
bool survey_begin_gap(Survey *survey)
{
    uint64_t cost = survey_timed_cost(survey) - survey->phase_began;
    uint64_t so_far = survey->kernel->run.warp_instructions;
    if (runner_has_blocks(survey))
        return begin_bypass(survey,
                            planner_gap(survey->planner, survey->planner->sample_cost, so_far));
    if (!survey->sample.cycles || survey->gap.instructions || !survey_may_go_alone(survey))
        return false;
    if (in_samples(survey, survey->wave_instructions) <= SHORT_WAVE ||
        !core_can_lend(dispatcher_of(survey)->cores[0]))
        return begin_bypass(survey, planner_gap(survey->planner, cost, so_far));
    cost += survey->planner->sample_cost / 2; // for settling
    begin_leap(survey, planner_gap(survey->planner, cost, so_far));
    return true;
}
