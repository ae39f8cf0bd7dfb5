// A launch that is timed alternates samples with gaps. All choices are made at fixed cycles, from
// counts alone, so they are the same on every host and at every sim.window.
#include <math.h>
#include <string.h>

#include "core/lending.h"
#include "gpu/dispatch.h"
#include "gpu/sampling/surveying.h"
#include "gpu/system.h"
#include "gpu/warming.h"

enum { REVIEW_CYCLES = 128 };
// In samples' lengths. A wave of blocks up to the first is timed whole, so that they need no leap.
enum { SHORT_WAVE = 3, DEAREST_SAMPLE = 12, LEAST_OUTGROWTH = 2 };
// With fewer, it matters too much that later launches could have overlapped its last.
enum { WAVES_TO_GO_ALONE = 8 };
enum {
    LEAP_WARMING = 3
}; // times the usual, since one round of every warp takes so many instructions
enum { WAVES_IN_STEP = 8, WAVES_TO_DRIFT = 24 };

static const double OUTGROWN = 1.5, NEGLIGIBLE = 0.01, SPARE_L2 = 0.25, STRAGGLER = 4;

static System *system_of(const Survey *survey)
{
    return survey->kernel->gpu->system;
}

static Grid *grid_of(const Survey *survey)
{
    return survey->kernel->run.grid;
}

static Dispatcher *dispatcher_of(const Survey *survey)
{
    return machine_dispatcher(survey->kernel->gpu->machine);
}

static uint64_t clusters_left(const Survey *survey)
{
    const Grid *grid = grid_of(survey);
    return grid->block_count / grid->cluster_size - grid->clusters_taken;
}

static double cycles_so_far(const Survey *survey)
{
    return (double)(system_of(survey)->now - survey->kernel->start) + survey->extra_cycles;
}

void survey_read(const Survey *survey, Stretch *reading)
{
    const KernelWork *kernel = survey->kernel;
    reading->cycles = system_of(survey)->now;
    reading->instructions = kernel->run.warp_instructions;
    reading->blocks = kernel->run.blocks_ended;
    machine_settle(kernel->gpu->machine, reading->cycles);
    memcpy(reading->counts, kernel->gpu->counts, sizeof reading->counts);
}

// A request to the L2 takes the host about as long as an instruction does.
uint64_t survey_timed_cost(const Survey *survey)
{
    const KernelWork *kernel = survey->kernel;
    uint64_t requests = kernel->gpu->counts[survey->requests->index] -
                        survey->start.counts[survey->requests->index];
    return kernel->run.warp_instructions - survey->untimed_instructions + requests;
}

static const char *why_time_all(const Survey *survey)
{
    const KernelWork *kernel = survey->kernel;
    if (kernel->launch.cooperative)
        return "it is cooperative";
    if (system_of(survey)->space.managed_file.size)
        return "the program has managed memory";
    return survey->record->must_time;
}

Survey *survey_create(KernelWork *kernel)
{
    const Config *config = kernel->gpu->system->config;
    const Grid *grid = kernel->run.grid;
    Planner *planner = kernel->gpu->planner;
    Survey *survey = NEW(kernel->arena, Survey);
    survey->kernel = kernel;
    survey->planner = planner;
    survey->record = planner_record(planner, kernel->launch.program);
    survey->must_time = why_time_all(survey);
    survey->traits = (Traits){.blocks = (double)grid->block_count,
                              .block_warps = grid->block_warps,
                              .follows = planner->latest};
    planner->latest = survey->record->address;
    survey->wave = clusters_held(config, kernel->occupancy.blocks, grid->cluster_size);
    survey->spans_waves = clusters_left(survey) > SHORT_WAVE * survey->wave;
    survey->spare_l2_bytes = SPARE_L2 * (double)simtlab_setting(config, "l2.size");
    survey->requests = counter_named("l2.accesses");
    survey->state = survey->must_time ? SURVEY_IN_FULL : SURVEY_WAITING;
    survey->next_review = kernel->start + kernel->latency;
    survey_read(survey, &survey->start);
    survey->sampled = survey->start;
    return survey;
}

bool survey_has_skipped(const Survey *survey)
{
    return survey->was_reserved;
}

static bool may_go_alone(const Survey *survey)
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

static void begin_phase(Survey *survey, SurveyState state)
{
    survey->state = state;
    survey->phase_began = survey_timed_cost(survey);
    survey->phase_began_at = system_of(survey)->now;
    survey->next_review = survey->phase_began_at + REVIEW_CYCLES;
}

static double in_samples(const Survey *survey, double cost)
{
    return cost / (double)survey->planner->sample_cost;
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
static bool has_settled(const Survey *survey)
{
    uint64_t since = survey->kernel->run.warp_instructions - survey->sampled.instructions -
                     survey->gap.instructions;
    return phase_progress(survey) >= 1 ||
           (survey->gap.leap.drain && in_samples(survey, (double)since) >= 0.5);
}

static void begin_sample(Survey *survey)
{
    begin_phase(survey, SURVEY_SAMPLING);
    survey_read(survey, &survey->mark);
    survey->middle.cycles = 0;
    if (!survey->leap)
        survey->leap = leap_create(survey->kernel);
    leap_mark(survey->leap);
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

static bool runner_has_blocks(const Survey *survey)
{
    return survey->kernel->runner && runner_is_busy(survey->kernel->runner) && !survey->is_stuck;
}

static bool all_blocks_ended(const Survey *survey)
{
    return survey->kernel->run.blocks_ended == grid_of(survey)->block_count;
}

static void begin_untimed(Survey *survey)
{
    reserve(survey, true);
    warmer_take_sectors(survey->kernel->run.warmer);
    survey->state = SURVEY_UNTIMED;
    survey->goal = (uint64_t)fmax(
        OUTGROWN * history_most_instructions(&survey->record->history, &survey->traits),
        (double)(LEAST_OUTGROWTH * survey->planner->sample_cost));
}

static void finish_begun_blocks(Survey *survey)
{
    survey->goal = NEVER;
    survey->state = SURVEY_BYPASSING;
    take_no_more_than(survey, 0);
}

// If it turns out longer than any example, the machine gets the blocks that have yet to start.
static void go_on_untimed(Survey *survey)
{
    bool moved = take_turn(survey, survey->planner->awaited);
    if (moved && !system_of(survey)->watch.suspicious &&
        (survey->gap.instructions < survey->goal || !clusters_left(survey)))
        return;
    if (all_blocks_ended(survey))
        return;
    survey->role = ROLE_EXAMPLE;
    finish_begun_blocks(survey);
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
        begin_sample(survey);
    else
        begin_phase(survey, SURVEY_SETTLING);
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
static void go_on_bypassing(Survey *survey)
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
static void end_leap(Survey *survey)
{
    survey->gap.leap = leap_end(survey->leap);
    Stretch *passed = &survey->middle;
    survey_read(survey, passed);
    stretch_between(passed, &survey->sampled, passed);
    survey->extra_cycles -= (double)passed->cycles;
    for (unsigned i = 0; i < registry()->counter_count; i++)
        survey->extra_counts[i] -= (double)passed->counts[i];
    begin_phase(survey, SURVEY_SETTLING);
}

static void go_on_leaping(Survey *survey)
{
    uint64_t before = survey->kernel->run.warp_instructions;
    bool goes_on = !system_of(survey)->watch.suspicious && leap_go_on(survey->leap);
    note_untimed(survey, survey->kernel->run.warp_instructions - before);
    if (!goes_on)
        end_leap(survey);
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
    double *paces = survey->paces[survey->is_staggered];
    if (!survey->is_staggered || (paces[1] == 0 && clusters_left(survey))) {
        paces[1] = paces[0];
        paces[0] = cycles_per_instruction(&sample);
    }
}

// Blocks that are short enough stay where they are, in a state that is already typical.
static bool begin_gap(Survey *survey)
{
    uint64_t cost = survey_timed_cost(survey) - survey->phase_began;
    uint64_t so_far = survey->kernel->run.warp_instructions;
    if (runner_has_blocks(survey))
        return begin_bypass(survey,
                            planner_gap(survey->planner, survey->planner->sample_cost, so_far));
    if (!survey->sample.cycles || survey->gap.instructions || !may_go_alone(survey))
        return false;
    if (in_samples(survey, survey->wave_instructions) <= SHORT_WAVE ||
        !core_can_lend(dispatcher_of(survey)->cores[0]))
        return begin_bypass(survey, planner_gap(survey->planner, cost, so_far));
    cost += survey->planner->sample_cost / 2; // for settling
    begin_leap(survey, planner_gap(survey->planner, cost, so_far));
    return true;
}

static void go_on_sampling(Survey *survey)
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
    if (!begin_gap(survey))
        begin_sample(survey);
}

static void pay_for_timing(Survey *survey)
{
    uint64_t unpaid = survey_timed_cost(survey) - survey->paid;
    survey->paid += unpaid;
    survey->planner->cost += unpaid;
    planner_note_run(survey->planner, unpaid, true);
}

static void review(Survey *survey)
{
    survey->next_review = system_of(survey)->now + REVIEW_CYCLES;
    pay_for_timing(survey);
    if (survey->state == SURVEY_WAITING) {
        bool may_skip = may_go_alone(survey) && survey->kernel->gpu->in_flight == 1;
        survey->role = may_skip ? planner_choose(survey->planner, survey->record, &survey->traits)
                                : ROLE_EXAMPLE;
        if (survey->role == ROLE_UNTIMED)
            begin_untimed(survey);
        else
            begin_phase(survey, SURVEY_SETTLING);
    } else if (survey->state != SURVEY_LEAPING && runner_has_blocks(survey) &&
               machine_alarm(survey->kernel->gpu->machine) == NEVER) {
        finish_begun_blocks(survey);
    } else if (survey->state == SURVEY_SETTLING && has_settled(survey)) {
        begin_sample(survey);
    } else if (survey->state == SURVEY_SAMPLING) {
        go_on_sampling(survey);
    } else if (survey->state == SURVEY_LEAPING) {
        go_on_leaping(survey);
    }
}

void survey_halt(Survey *survey)
{
    if (survey->state == SURVEY_LEAPING)
        end_leap(survey);
    if (!survey->must_time)
        pay_for_timing(survey);
}

static bool stands_still(const Survey *survey)
{
    return survey->state == SURVEY_UNTIMED || survey->state == SURVEY_BYPASSING;
}

bool survey_may_end(const Survey *survey)
{
    return !survey->was_reserved || stands_still(survey) ||
           system_of(survey)->now >= survey->next_review;
}

void survey_go_on(Survey *survey, Pace *pace)
{
    const System *system = system_of(survey);
    if (survey->state == SURVEY_IN_FULL)
        return;
    if (system->watch.suspicious && survey->state != SURVEY_LEAPING)
        survey_release(survey); // it may be waiting for another launch
    if (survey->state == SURVEY_UNTIMED)
        go_on_untimed(survey);
    else if (survey->state == SURVEY_BYPASSING)
        go_on_bypassing(survey);
    else if (system->now >= survey->next_review)
        review(survey);
    bool is_ending = survey->was_reserved && all_blocks_ended(survey);
    pace->until = smaller(pace->until, stands_still(survey) ? system->now : survey->next_review);
    pace->is_busy |= stands_still(survey) || survey->state == SURVEY_LEAPING ||
                     runner_has_blocks(survey) || is_ending;
}
