// Coordinated bypassing and warp throttling (Chen and others, MICRO 2014). A line is protected for
// some accesses to its set after each use, and a miss that finds no unprotected line goes past the
// L1. That distance is the one that would have given most hits for the ways' time, going by sampled
// reuse distances (Duong and others, MICRO 2012). When bypassing congests the memory system, fewer
// warps run: first as many as a predictor says, and then more or fewer as the congestion changes.
//
// Departures: each core samples and throttles for itself, where the paper has one core do so for
// all. The L2 is left alone. Congestion is the whole round trip of a load, not only its time in the
// network, and the thresholds are ours. The period is short, since our kernels are.
#include <string.h>

#include "simtlab/mechanism.h"
#include "simtlab/round_trip.h"

#define KEY(name) "protection_distance." name

SIMTLAB_NUMBER(fixed, KEY("fixed"), "0", 0, 1 << 16, "accesses",
               "To a set, that a line is protected for; zero means that it is learnt");
SIMTLAB_NUMBER(sampled, KEY("sets"), "8", 1, 1024, "sets", "Whose reuse distances are sampled");
SIMTLAB_NUMBER(longest, KEY("longest"), "256", 1, 4096, "accesses",
               "That the sampler remembers for each of those sets");
SIMTLAB_NUMBER(period, KEY("period"), "2048", 1, 1 << 30, "transactions",
               "Loaded by a core, between choices of the distance and of the limit on warps");
SIMTLAB_SWITCH(throttles, KEY("throttle"), "true", "Limit the warps too, as well as bypassing");
SIMTLAB_NUMBER(contention, KEY("contention"), "20", 0, 100, "percent",
               "Of loads; if more bypass the L1, warps are contending for it");
SIMTLAB_NUMBER(congested, KEY("congested"), "600", 0, 1 << 20, "core cycles",
               "A mean round trip above which contending warps are limited further");
SIMTLAB_NUMBER(idle, KEY("idle"), "400", 0, 1 << 20, "core cycles",
               "One below which another warp may run");
SIMTLAB_COUNTER(periods, KEY("periods"), "periods", "That ended, in all cores");
SIMTLAB_COUNTER(distances, KEY("distances"), "accesses", "The sum of the distances chosen then");
SIMTLAB_COUNTER(limits, KEY("limits"), "warps", "The sum of the limits chosen then");

static const char *thresholds_are_in_order(const SimtlabConfig *config)
{
    return simtlab_number(config, &idle) <= simtlab_number(config, &congested)
               ? NULL
               : KEY("idle") " must not be more than " KEY("congested");
}
SIMTLAB_RULE(thresholds_are_in_order);

typedef struct {
    uint64_t accesses;
    uint64_t *protected_until; // for each way, in those accesses
    // Lines that are on their way and will each need a way, under l1.allocate=fill.
    uint64_t *expected;
    unsigned expected_count;
    uint64_t *history; // if it is sampled: the lines of its last accesses, newest first, plus one
} Set;

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    Set *sets;
    unsigned distance, longest;
    bool learns, throttles;
    uint64_t period, contention, congested, idle;

    uint64_t *reuses, samples; // the first for each distance less one
    uint64_t loads, bypasses;  // in this period
    SimtlabRoundTrip trip;
    unsigned limit; // on the warps that run
} Protector;

static void *create(const SimtlabSite *site)
{
    const SimtlabConfig *config = site->config;
    SimtlabCore *core = site->core;
    Protector *protector = simtlab_allocate(site->arena, 1, sizeof *protector);
    *protector = (Protector){
        .core = core,
        .counts = site->counts,
        .sets = simtlab_allocate(site->arena, core->l1_sets, sizeof(Set)),
        .distance = (unsigned)simtlab_number(config, &fixed),
        .longest = (unsigned)simtlab_number(config, &longest),
        .learns = simtlab_number(config, &fixed) == 0,
        .throttles = simtlab_number(config, &throttles),
        .period = simtlab_number(config, &period),
        .contention = simtlab_number(config, &contention),
        .congested = simtlab_number(config, &congested),
        .idle = simtlab_number(config, &idle),
        .limit = core->warp_count,
    };
    protector->reuses = simtlab_allocate(site->arena, protector->longest, sizeof(uint64_t));
    uint64_t count = simtlab_number(config, &sampled);
    for (unsigned i = 0; i < core->l1_sets; i++) {
        Set *set = &protector->sets[i];
        set->protected_until = simtlab_allocate(site->arena, core->l1_ways, sizeof(uint64_t));
        set->expected = simtlab_allocate(site->arena, core->l1_ways, sizeof(uint64_t));
        if (i * count % core->l1_sets < count) // which spreads them evenly
            set->history = simtlab_allocate(site->arena, protector->longest, sizeof(uint64_t));
    }
    return protector;
}

static uint64_t unprotected(void *self, unsigned number, uint64_t ways)
{
    const Protector *protector = self;
    const Set *set = &protector->sets[number];
    uint64_t found = 0;
    for (unsigned way = 0; way < protector->core->l1_ways; way++)
        found |= (uint64_t)(set->protected_until[way] <= set->accesses) << way;
    return found & ways;
}

static uint64_t *find_expected(const Set *set, uint64_t line)
{
    for (unsigned i = 0; i < set->expected_count; i++)
        if (set->expected[i] == line)
            return &set->expected[i];
    return NULL;
}

static SimtlabRoute route(void *self, const SimtlabLoad *load)
{
    const Set *set = &((Protector *)self)->sets[load->set];
    if (load->way >= 0 || load->lookup == SIMTLAB_L1_MERGE || find_expected(set, load->line))
        return SIMTLAB_USE_L1;
    uint64_t ways = load->empty_ways | unprotected(self, load->set, ~load->reserved_ways);
    return simtlab_count_bits(ways) > set->expected_count ? SIMTLAB_USE_L1 : SIMTLAB_BYPASS;
}

static void inserted(void *self, unsigned number, unsigned way, uint64_t line, unsigned warp)
{
    (void)warp;
    const Protector *protector = self;
    Set *set = &protector->sets[number];
    set->protected_until[way] = set->accesses + protector->distance;
    uint64_t *expected = find_expected(set, line);
    if (expected)
        *expected = set->expected[--set->expected_count];
}

static void sample(Protector *protector, uint64_t *history, uint64_t line)
{
    unsigned at = 0;
    while (at < protector->longest && history[at] != line + 1)
        at++;
    if (at < protector->longest)
        protector->reuses[at]++;
    protector->samples++;
    memmove(history + 1, history, (protector->longest - 1) * sizeof *history);
    history[0] = line + 1;
}

// A line that is reused in time holds its way until then. Any other holds it for the whole
// distance, and for about as many accesses as there are ways before it is replaced. Old samples
// fade by half.
static void choose_distance(Protector *protector)
{
    unsigned ways = simtlab_usable_ways(protector->core);
    uint64_t hits = 0;
    uint64_t held_by_hits = 0;
    double best = 0;
    protector->distance = 0;
    for (unsigned distance = 1; distance <= protector->longest; distance++) {
        uint64_t *reuses = &protector->reuses[distance - 1];
        hits += *reuses;
        held_by_hits += *reuses * distance;
        *reuses /= 2;
        uint64_t held = held_by_hits + (protector->samples - hits) * (distance + ways);
        if (hits && (double)hits / (double)held > best) {
            best = (double)hits / (double)held;
            protector->distance = distance;
        }
    }
    protector->samples /= 2;
}

static void apply_limit(void *self)
{
    const Protector *protector = self;
    simtlab_run_oldest_warps(protector->core, protector->limit);
}

// Reuse distances grow with the warps that run, and those no longer than the ways all hit.
static unsigned predicted_limit(const Protector *protector)
{
    const SimtlabCore *core = protector->core;
    unsigned running = 0;
    for (unsigned i = 0; i < core->resident; i++)
        running += core->warps[core->by_age[i]].state == SIMTLAB_WARP_RUNNING;
    unsigned ways = simtlab_usable_ways(core);
    unsigned distance = protector->distance > ways ? protector->distance : ways;
    return (running * ways + distance - 1) / distance;
}

static void choose_limit(Protector *protector)
{
    uint64_t trip = simtlab_trip_read(&protector->trip, *protector->core->now);
    bool contends = protector->bypasses * 100 > protector->contention * protector->loads;
    unsigned all = protector->core->warp_count;
    if (contends && trip > protector->congested) {
        unsigned fewer =
            protector->limit == all ? predicted_limit(protector) : protector->limit - 1;
        protector->limit = fewer > 0 ? fewer : 1;
    } else if (trip < protector->idle && protector->limit < all) {
        protector->limit++;
    }
    simtlab_wake_at(protector->core, *protector->core->now + 1);
}

static void end_period(Protector *protector)
{
    if (protector->learns)
        choose_distance(protector);
    if (protector->throttles)
        choose_limit(protector);
    protector->loads = protector->bypasses = 0;
    simtlab_count(protector->counts, &periods, 1);
    simtlab_count(protector->counts, &distances, protector->distance);
    simtlab_count(protector->counts, &limits, protector->limit);
}

static void loaded(void *self, const SimtlabLoad *load)
{
    Protector *protector = self;
    Set *set = &protector->sets[load->set];
    set->accesses++;
    if (load->way >= 0)
        set->protected_until[load->way] = set->accesses + protector->distance;
    else if (load->lookup == SIMTLAB_L1_MISS && !find_expected(set, load->line))
        set->expected[set->expected_count++] = load->line;
    if (set->history)
        sample(protector, set->history, load->line);
    protector->bypasses += load->lookup == SIMTLAB_L1_BYPASSED;
    if (++protector->loads == protector->period)
        end_period(protector);
}

// Each kernel starts with all its warps.
static void warp_changed(void *self, unsigned warp, SimtlabWarpState before)
{
    (void)warp, (void)before;
    Protector *protector = self;
    if (protector->core->resident == 0)
        protector->limit = protector->core->warp_count;
    apply_limit(protector);
}

static void sending(void *self, SimtlabRequest *request)
{
    Protector *protector = self;
    simtlab_trip_begin(&protector->trip, request, *protector->core->now);
}

static void replied(void *self, const SimtlabRequest *request)
{
    Protector *protector = self;
    simtlab_trip_end(&protector->trip, request, *protector->core->now);
}

SIMTLAB_MECHANISM(
    mechanism, .seam = "l1.policy", .name = "protection-distance",
    .summary = "Protect lines until their likely reuse, bypass, and limit warps (CBWT)",
    .core = {create, .timer = apply_limit, .warp_changed = warp_changed, .route = route,
             .loaded = loaded, .evictable = unprotected, .inserted = inserted, .sending = sending,
             .replied = replied});
