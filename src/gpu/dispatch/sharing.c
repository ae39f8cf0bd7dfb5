#include "gpu/dispatch/sharing.h"

#include <math.h>

enum { BY_LEFTOVER, BY_TIME, BY_CORES };

SIMTLAB_CHOICE(rule, "share.by", "leftover", "leftover|time|cores",
               "How two captured programs share the GPU: the second has the room that the first "
               "leaves, they take turns, or each has some cores");
SIMTLAB_NUMBER(slice, "share.slice", "50000", 1, 1000000000, "ns",
               "One program's turn under share.by=time, at clock.core");
SIMTLAB_NUMBER(first_cores, "share.cores", "0", 0, 4095, "cores",
               "That the first program has under share.by=cores; zero for half, rounded up");
SIMTLAB_NUMBER(delay, "share.delay", "0", 0, 1000000000, "ns",
               "From the first program's launch until the second's, at clock.core");

SIMTLAB_COUNTER(first_alone, "share.first_alone", "core cycles",
                "That the first of two programs takes with the GPU to itself");
SIMTLAB_COUNTER(first_shared, "share.first_turnaround", "core cycles",
                "That it took beside the other, from its launch");
SIMTLAB_COUNTER(second_alone, "share.second_alone", "core cycles",
                "The same for the second, alone");
SIMTLAB_COUNTER(second_shared, "share.second_turnaround", "core cycles",
                "And beside the first, from its own launch");
SIMTLAB_COUNTER(mean, "share.mean_turnaround", "thousandths",
                "The mean of their turnarounds, each over its time alone");
SIMTLAB_COUNTER(throughput, "share.throughput", "thousandths",
                "The sum of their times alone, each over its turnaround");

static uint64_t cores_of_first(const Config *config)
{
    uint64_t chosen = simtlab_number(config, &first_cores);
    return chosen ? chosen : divide_up(simtlab_setting(config, "core.count"), 2);
}

static const char *each_program_can_run(const Config *config)
{
    if (programs_take_cores(config) && simtlab_setting(config, "sim.sample"))
        return "sim.sample (--sample) takes blocks from cores itself, so share.by must be leftover";
    return simtlab_number(config, &rule) == BY_CORES &&
                   cores_of_first(config) >= simtlab_setting(config, "core.count")
               ? "share.by=cores leaves the second program none: core.count must be above "
                 "share.cores, and at least 2"
               : NULL;
}
SIMTLAB_RULE(each_program_can_run);

bool programs_take_cores(const Config *config)
{
    return simtlab_number(config, &rule) != BY_LEFTOVER;
}

uint64_t cycles_at_set_clock(const Config *config, uint64_t nanoseconds)
{
    return divide_up(nanoseconds * simtlab_setting(config, "clock.core"), 1000);
}

uint64_t second_programs_delay(const Config *config)
{
    return cycles_at_set_clock(config, simtlab_number(config, &delay));
}

double normalised_turnaround(Turnaround time)
{
    return (double)time.shared / (double)time.alone;
}

double mean_turnaround(const Turnaround times[TENANTS])
{
    return (normalised_turnaround(times[0]) + normalised_turnaround(times[1])) / TENANTS;
}

double system_throughput(const Turnaround times[TENANTS])
{
    return 1 / normalised_turnaround(times[0]) + 1 / normalised_turnaround(times[1]);
}

void count_turnarounds(uint64_t *counts, const Turnaround times[TENANTS])
{
    simtlab_count(counts, &first_alone, times[0].alone);
    simtlab_count(counts, &first_shared, times[0].shared);
    simtlab_count(counts, &second_alone, times[1].alone);
    simtlab_count(counts, &second_shared, times[1].shared);
    simtlab_count(counts, &mean, (uint64_t)llround(1000 * mean_turnaround(times)));
    simtlab_count(counts, &throughput, (uint64_t)llround(1000 * system_throughput(times)));
}

Tenancy *tenancy_create(const Chip *chip)
{
    const Config *config = chip->config;
    if (!programs_take_cores(config))
        return NULL;
    Tenancy *tenancy = NEW(chip->arena, Tenancy);
    *tenancy = (Tenancy){
        .is_by_time = simtlab_number(config, &rule) == BY_TIME,
        .core_count = chip->core_count,
        .first_cores = (unsigned)cores_of_first(config),
        .slice = cycles_at_set_clock(config, simtlab_number(config, &slice)),
        .turn_ends = NEVER,
        .owners = NEW_ARRAY(chip->arena, unsigned, chip->core_count),
    };
    return tenancy;
}

// A turn is timed from when the other program begins to wait, and preemption comes out of it.
static void review_turn(Tenancy *tenancy, const bool is_ready[TENANTS], uint64_t now)
{
    if (is_ready[!tenancy->turn] && (!is_ready[tenancy->turn] || now >= tenancy->turn_ends)) {
        tenancy->turn = !tenancy->turn;
        tenancy->turn_ends = NEVER;
    }
    if (!is_ready[!tenancy->turn])
        tenancy->turn_ends = NEVER;
    else if (tenancy->is_by_time && tenancy->turn_ends == NEVER)
        tenancy->turn_ends = now + tenancy->slice;
}

// A program that is alone has every core.
bool tenancy_review(Tenancy *tenancy, const Claim *claims, uint64_t now)
{
    bool is_ready[TENANTS] = {false};
    for (const Claim *each = claims; each; each = each->next_unfinished)
        is_ready[each->grid->launch.tenant] |= each->first_dispatch <= now;
    review_turn(tenancy, is_ready, now);
    bool is_split = !tenancy->is_by_time && is_ready[0] && is_ready[1];
    bool has_changed = false;
    for (unsigned core = 0; core < tenancy->core_count; core++) {
        unsigned owner = is_split ? core >= tenancy->first_cores : tenancy->turn;
        has_changed |= owner != tenancy->owners[core];
        tenancy->owners[core] = owner;
    }
    return has_changed;
}
