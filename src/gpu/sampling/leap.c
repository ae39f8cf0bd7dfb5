// A leap goes in steps. In each, every core runs as many instructions as its measured rate allows,
// shared evenly among its warps. Between steps the machine runs, and replaces finished blocks in
// its usual way, so the order and the placing of blocks are its own.
#include "gpu/sampling/leap.h"

#include <math.h>

#include "core/lending.h"
#include "gpu/dispatch/dispatch.h"
#include "gpu/system.h"
#include "gpu/warming.h"

// In instructions for each warp. Turns shorten towards a step's end, which leaves warps level.
enum { STEP = 512, LONGEST_TURN = 256, SHORTEST_TURN = 8 };
enum { STEPS_IN_A_BLOCK = 24 };
enum { LONGEST_DRAIN = 1 << 17 }; // cycles

// Shares of the warps. With the first left the cores' rates are doubtful; with the second, wrong.
static const double THINNED = 0.7, EMPTIED = 0.3;
// In full runs, blocks that start together end up to about this share of their length apart.
static const double DRIFT = 0.05;

typedef struct {
    double credit;  // in instructions; what a block leaves goes to the next one there
    bool has_exits; // that its core has yet to hear of
} Tenancy;

typedef struct {
    Core *core;
    Loan *loan;
    uint64_t marked;        // its instructions then
    unsigned number, warps; // the second are those that are live
    double measured, rate, clock;
    double full_rate, warp_rate; // the most that it, and that each of its warps, can do
    Tenancy *tenancies;          // by block slot
} Lender;

struct Leap {
    KernelWork *kernel;
    const Dispatcher *dispatcher;
    ARRAY(Lender) lenders;
    unsigned slots;
    uint64_t marked_at, paused_at;
    uint64_t goal, warm_from, done;
    double negligible, block_length;
    double owed;                          // the credit that blocks left at the latest step
    unsigned warps, full_warps, finished; // the last are blocks, in the latest step
    bool is_warming, is_over;
    LeapReport report;
};

Leap *leap_create(KernelWork *kernel)
{
    Leap *leap = NEW(kernel->arena, Leap);
    leap->kernel = kernel;
    leap->dispatcher = machine_dispatcher(kernel->gpu->machine);
    leap->slots = (unsigned)simtlab_setting(kernel->gpu->system->config, "core.blocks");
    for (unsigned i = 0; i < leap->dispatcher->core_count; i++)
        PUSH(kernel->arena, leap->lenders,
             (Lender){.core = leap->dispatcher->cores[i], .number = i});
    return leap;
}

static uint64_t now_of(const Leap *leap)
{
    return leap->kernel->gpu->system->now;
}

void leap_mark(Leap *leap)
{
    leap->marked_at = now_of(leap);
    EACH (lender, leap->lenders)
        lender->marked = core_load(lender->core).work;
}

static void count_warps(Leap *leap)
{
    leap->warps = 0;
    EACH (lender, leap->lenders) {
        leap->warps += lender->warps = core_live_warps(lender->core);
        lender->rate = fmin(lender->full_rate, lender->warp_rate * lender->warps);
    }
}

// Cores that are as full as each other differ in a short sample only by chance. Scaled up, that
// would pull apart blocks that keep in step and share the L2.
static void find_rates(Leap *leap)
{
    double cycles = (double)(now_of(leap) - leap->marked_at);
    double dependent_rate =
        1.0 / (double)simtlab_setting(leap->kernel->gpu->system->config, "int.latency");
    bool are_refilled = has_clusters_left(leap->kernel->run.grid);
    EACH (lender, leap->lenders)
        lender->measured = (double)(core_load(lender->core).work - lender->marked) / cycles;
    EACH (lender, leap->lenders) {
        double sum = 0;
        unsigned peers = 0;
        EACH (other, leap->lenders) {
            bool is_peer = are_refilled || other->warps == lender->warps;
            sum += is_peer ? other->measured : 0;
            peers += is_peer;
        }
        lender->full_rate = fmax(sum / peers, 1 / cycles);
        lender->warp_rate = fmax(lender->full_rate / fmax(lender->warps, 1), dependent_rate);
    }
}

// Small head starts, by chance, so that blocks are not all at one point of a loop.
static void scatter(Leap *leap)
{
    const KernelWork *kernel = leap->kernel;
    double most = fmin(DRIFT * leap->block_length, (double)STEP * kernel->run.grid->block_warps);
    uint64_t luck = kernel->run.warp_instructions;
    EACH (lender, leap->lenders)
        for (unsigned slot = 0; slot < kernel->occupancy.blocks; slot++) {
            luck = mix(luck, slot);
            lender->tenancies[slot].credit += most * (double)(luck % STEP) / STEP;
        }
}

void leap_begin(Leap *leap, LeapPlan plan)
{
    count_warps(leap);
    find_rates(leap);
    leap->goal = plan.instructions;
    leap->warm_from = plan.instructions - smaller(plan.warmed, plan.instructions);
    leap->negligible = plan.negligible;
    leap->block_length = plan.block_length;
    leap->paused_at = now_of(leap);
    leap->full_warps = leap->warps;
    leap->done = 0;
    leap->owed = 0;
    leap->is_warming = leap->is_over = false;
    leap->report = (LeapReport){0};
    EACH (lender, leap->lenders) {
        if (!lender->loan) {
            lender->loan = loan_create(leap->kernel->arena, lender->core);
            lender->tenancies = NEW_ARRAY(leap->kernel->arena, Tenancy, leap->slots);
            warmer_forget_lines(leap->kernel->run.warmer, lender->number);
        }
        for (unsigned slot = 0; slot < leap->slots; slot++)
            lender->tenancies[slot].credit = 0;
        lender->clock = 0;
        loan_begin(lender->loan, now_of(leap));
    }
    scatter(leap);
}

void leap_stagger(Leap *leap)
{
    unsigned blocks = leap->kernel->occupancy.blocks;
    EACH (lender, leap->lenders) {
        double offset = (double)lender->number / leap->dispatcher->core_count;
        for (unsigned slot = 0; slot < blocks; slot++)
            lender->tenancies[slot].credit += leap->block_length * (slot + offset) / blocks;
    }
}

static double busy_rate(const Leap *leap)
{
    double rate = 0;
    EACH (lender, leap->lenders)
        rate += lender->rate;
    return rate;
}

static void grant(const Leap *leap, Lender *lender, double cycles)
{
    for (unsigned slot = 0; slot < leap->slots; slot++) {
        Block *block = core_block(lender->core, slot);
        if (!block)
            continue;
        lender->tenancies[slot].credit += cycles * lender->rate * block->live_warps / lender->warps;
        block->site = (Site){0}; // so its asynchronous work is done at once
    }
}

static uint64_t run_block(const Leap *leap, const Lender *lender, Block *block, double credit)
{
    const KernelWork *kernel = leap->kernel;
    const uint64_t *clock = &kernel->gpu->turn_clock;
    uint64_t start = *clock;
    for (uint64_t before = NEVER; before != *clock && block->live_warps;) {
        double each = (credit - (double)(*clock - start)) / block->live_warps;
        if (each < SHORTEST_TURN / 2.0)
            break;
        unsigned turn = (unsigned)fmin(fmax(each / 2, SHORTEST_TURN), LONGEST_TURN);
        before = *clock;
        for (unsigned i = 0; i < block->grid->block_warps && !block->grid->fault.kind; i++)
            runner_run_warp(kernel->runner, &block->warps[i],
                            loan_path(lender->loan, &block->warps[i]), turn);
    }
    return *clock - start;
}

static uint64_t run_core(Leap *leap, const Lender *lender)
{
    uint64_t all = 0;
    for (unsigned slot = 0; slot < leap->slots; slot++) {
        Block *block = core_block(lender->core, slot);
        if (!block)
            continue;
        unsigned live = block->live_warps;
        uint64_t run = run_block(leap, lender, block, lender->tenancies[slot].credit);
        lender->tenancies[slot].credit -= (double)run;
        if (!block->live_warps && has_clusters_left(block->grid))
            leap->owed += fmax(lender->tenancies[slot].credit, 0);
        lender->tenancies[slot].has_exits = block->live_warps < live;
        leap->finished += !block->live_warps;
        all += run;
    }
    loan_report_work(lender->loan, all);
    return all;
}

// The busiest core's share of the last blocks may be out by twice a binomial's deviation.
static double cycles_left_to_chance(const Leap *leap, uint64_t left)
{
    const Kernel *run = &leap->kernel->run;
    uint64_t places = leap->kernel->occupancy.blocks;
    uint64_t range = smaller(left, places) - divide_up(left, leap->dispatcher->core_count);
    double share = (double)left / leap->finished;
    double blocks = fmin((double)range, 2 * sqrt((double)places * share * (1 - share)));
    return blocks * (double)run->warp_instructions / (double)(run->blocks_ended + leap->finished) /
           leap->lenders.items->full_rate;
}

// When there are too few blocks left to replace all those that end together, it matters which end
// first: in a full run the last blocks gather on some cores. The order is by chance, and more a
// core's luck than a block's.
static void report_exits(Leap *leap)
{
    const Grid *grid = leap->kernel->run.grid;
    uint64_t left = grid->block_count - grid->clusters_taken * grid->cluster_size;
    bool is_a_race = left && left < leap->finished;
    uint64_t span = is_a_race ? 2 * leap->dispatcher->interval * leap->finished : 1;
    if (is_a_race)
        leap->report.chance = cycles_left_to_chance(leap, left);
    EACH (lender, leap->lenders) {
        uint64_t luck = mix(mix(grid->launch.number, left), lender->number);
        for (unsigned slot = 0; slot < leap->slots; slot++) {
            if (lender->tenancies[slot].has_exits)
                loan_report_exits(lender->loan, slot, now_of(leap),
                                  2 * (mix(luck, leap->slots) % span) + mix(luck, slot) % span);
            lender->tenancies[slot].has_exits = false;
        }
    }
}

// An L1 keeps its lines, which may be the very ones in use, until others would have displaced them.
static void drop_stale_lines(const Leap *leap)
{
    uint64_t bytes = simtlab_setting(leap->kernel->gpu->system->config, "l1.size");
    EACH (lender, leap->lenders)
        if (warmer_has_overflowed(leap->kernel->run.warmer, lender->number, bytes))
            loan_empty_l1(lender->loan);
}

// Each step brings every warp's registers into the host's cache, so long blocks take long ones.
static double step_length(const Leap *leap)
{
    double warp_length = leap->block_length / leap->kernel->run.grid->block_warps;
    double until_warming = (double)leap->warm_from - (double)leap->done;
    return fmax((double)STEP * leap->warps,
                fmin(warp_length / STEPS_IN_A_BLOCK * leap->warps, until_warming));
}

// Blocks that are shorter than a step use up what they are owed before any more is given. The last
// step gives none, so that the blocks that have just come do not all stand at their start.
static void step(Leap *leap)
{
    double wanted = fmin(step_length(leap), (double)leap->goal - (double)leap->done);
    bool is_paid = wanted <= leap->owed + 2.0 * SHORTEST_TURN * leap->warps;
    bool is_last = is_paid && wanted < (double)STEP * leap->warps;
    double cycles = is_paid ? 0 : (wanted - leap->owed) / busy_rate(leap);
    leap->owed = leap->finished = 0;
    uint64_t before = leap->done;
    if (!leap->is_warming && (double)before + wanted > (double)leap->warm_from) {
        drop_stale_lines(leap);
        leap->is_warming = true;
    }
    warmer_set_reach(leap->kernel->run.warmer, leap->is_warming ? WARM_BOTH : WARM_NOTHING);
    EACH (lender, leap->lenders)
        if (lender->warps)
            grant(leap, lender, cycles);
    EACH (lender, leap->lenders) {
        if (!lender->warps)
            continue;
        uint64_t run = run_core(leap, lender);
        lender->clock += (double)run / lender->rate;
        leap->done += run;
    }
    leap->kernel->run.warp_instructions += leap->done - before;
    report_exits(leap);
    leap->is_over = is_last || (leap->done == before && cycles > 0);
}

// The cores that are still busy have all come about as far.
static double cycles_so_far(const Leap *leap)
{
    double sum = 0;
    double latest = 0;
    EACH (lender, leap->lenders) {
        sum += lender->clock * lender->rate;
        latest = fmax(latest, lender->clock);
    }
    return leap->warps ? sum / busy_rate(leap) : latest;
}

static void take_stock(Leap *leap)
{
    count_warps(leap);
    LeapReport *report = &leap->report;
    if (has_clusters_left(leap->kernel->run.grid))
        leap->full_warps = leap->warps;
    if (leap->warps >= leap->full_warps || !leap->warps)
        report->steady = cycles_so_far(leap) - report->thinning;
    else
        report->thinning = fmax(cycles_so_far(leap) - report->steady, 0);
    report->final_rate = busy_rate(leap);
}

static bool is_ready(const Leap *leap)
{
    EACH (lender, leap->lenders)
        if (!loan_is_ready(lender->loan))
            return false;
    return machine_blocks_settled(leap->kernel->gpu->machine);
}

bool leap_go_on(Leap *leap)
{
    if (!is_ready(leap))
        return now_of(leap) - leap->paused_at < LONGEST_DRAIN;
    if (!leap->done)
        leap->report.drain = now_of(leap) - leap->paused_at;
    take_stock(leap);
    double least = leap->report.thinning > leap->negligible ? THINNED : EMPTIED;
    if (leap->is_over || leap->warps <= least * leap->full_warps)
        return false;
    step(leap);
    leap->paused_at = now_of(leap);
    return true;
}

LeapReport leap_end(Leap *leap)
{
    take_stock(leap);
    if (!leap->is_warming)
        drop_stale_lines(leap);
    EACH (lender, leap->lenders)
        loan_end(lender->loan, now_of(leap));
    return leap->report;
}
