// Priority-based cache allocation (Li and others, HPCA 2015). The oldest W warps of a core may run,
// and the oldest T of those hold tokens. The others may hit in the L1, but their misses go past it,
// so they use spare bandwidth without evicting anything. A warp gives up its place and its token
// when it finishes or waits at a barrier.
//
// pcal takes W and T as parameters. pcal-mtlp runs every warp and searches for the fastest T.
// pcal-ccws takes W from a spell of CCWS, searches for T, and then moves W with the congestion.
//
// Departures: each core tries values of T one after another, where the paper's cores try one each
// and vote. A warp with no token takes no way, not even an unused one. Congestion is the round trip
// of a load. The periods and thresholds are ours.
#include "simtlab/lost_locality.h"
#include "simtlab/mechanism.h"
#include "simtlab/round_trip.h"

SIMTLAB_NUMBER(warps, "pcal.warps", "1024", 1, 1024, "warps",
               "W: of a core, that may run under l1.policy=pcal");
SIMTLAB_NUMBER(tokens, "pcal.tokens", "2", 0, 1024, "warps",
               "T: of those, that may bring lines into the L1");
SIMTLAB_NUMBER(period, "pcal.period", "16384", 1, 1 << 30, "core cycles",
               "For which a learnt strategy tries each setting");
SIMTLAB_NUMBER(watch, "pcal.watch", "2", 1, 1 << 20, "periods",
               "Before each search, in which the L1 warms up or CCWS runs");
SIMTLAB_NUMBER(hold, "pcal.hold", "64", 1, 1 << 20, "periods",
               "For which a search's result stands");
SIMTLAB_NUMBER(
    congested, "pcal.congested", "600", 0, 1 << 20, "core cycles",
    "A mean round trip above which pcal-ccws runs one warp fewer, and below which one more");
SIMTLAB_COUNTER(searches, "pcal.searches", "searches", "For a number of tokens, that ended");
SIMTLAB_COUNTER(tokens_found, "pcal.tokens_found", "warps",
                "The sum of the values of T that they chose");
SIMTLAB_COUNTER(warps_found, "pcal.warps_found", "warps", "The sum of the values of W then");

static const char *has_one_strategy(const SimtlabConfig *config)
{
    int strategies = simtlab_selected(config, "l1.policy", "pcal") +
                     simtlab_selected(config, "l1.policy", "pcal-mtlp") +
                     simtlab_selected(config, "l1.policy", "pcal-ccws");
    return strategies > 1 ? "l1.policy can have only one of pcal, pcal-mtlp and pcal-ccws" : NULL;
}
SIMTLAB_RULE(has_one_strategy);

typedef enum { WATCHING, SEARCHING, HOLDING } Phase;

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    unsigned warps, tokens;
    bool *has_token;

    // For the learnt strategies.
    uint64_t period, watch, hold;
    Phase phase;
    uint64_t periods, started, issued; // of this phase; and of this period
    unsigned best_tokens;
    double best_speed, last_speed;

    // For pcal-ccws.
    bool uses_ccws;
    SimtlabScores scores;
    uint64_t stack_period, stacks, admitted, congested;
    SimtlabRoundTrip trip;
} Pcal;

static void *create(const SimtlabSite *site)
{
    Pcal *pcal = simtlab_allocate(site->arena, 1, sizeof *pcal);
    *pcal = (Pcal){
        .core = site->core,
        .counts = site->counts,
        .warps = (unsigned)simtlab_number(site->config, &warps),
        .tokens = (unsigned)simtlab_number(site->config, &tokens),
        .has_token = simtlab_allocate(site->arena, site->core->warp_count, sizeof(bool)),
        .period = simtlab_number(site->config, &period),
        .watch = simtlab_number(site->config, &watch),
        .hold = simtlab_number(site->config, &hold),
    };
    return pcal;
}

static void deal(Pcal *pcal)
{
    SimtlabCore *core = pcal->core;
    unsigned rank = 0;
    for (unsigned i = 0; i < core->resident; i++) {
        unsigned warp = core->by_age[i];
        if (core->warps[warp].state != SIMTLAB_WARP_RUNNING) {
            pcal->has_token[warp] = false;
            continue;
        }
        pcal->has_token[warp] = rank < pcal->tokens;
        simtlab_bar(core, warp, rank++ < pcal->warps ? 0 : SIMTLAB_EVERYTHING);
    }
}

static void deal_again(void *self, unsigned warp, SimtlabWarpState before)
{
    (void)warp, (void)before;
    deal(self);
}

static SimtlabRoute route(void *self, const SimtlabLoad *load)
{
    const Pcal *pcal = self;
    bool is_served = load->lookup == SIMTLAB_L1_HIT || load->lookup == SIMTLAB_L1_MERGE;
    return is_served || pcal->has_token[load->warp] ? SIMTLAB_USE_L1 : SIMTLAB_BYPASS;
}

SIMTLAB_MECHANISM(fixed, .seam = "l1.policy", .name = "pcal",
                  .summary = "Only the oldest pcal.tokens warps bring lines into the L1 (PCAL)",
                  .core = {create, .warp_changed = deal_again, .route = route});

static void enter(Pcal *pcal, Phase phase)
{
    pcal->phase = phase;
    pcal->periods = pcal->stacks = pcal->admitted = 0;
    if (phase != WATCHING)
        return;
    pcal->warps = pcal->tokens = pcal->core->warp_count;
    // Victims were rare while few warps had tokens, which says nothing of CCWS's next spell.
    pcal->scores.hits = 0;
    pcal->scores.issued = 1;
}

// Tries a token for every warp, and then 1, 2, 4 and so on, for as long as each beats the last.
static void search(Pcal *pcal, double speed)
{
    bool is_first = pcal->periods == 1;
    if (is_first || speed > pcal->best_speed) {
        pcal->best_speed = speed;
        pcal->best_tokens = pcal->tokens;
    }
    bool has_peaked = pcal->periods > 2 && speed <= pcal->last_speed;
    pcal->last_speed = speed;
    pcal->tokens = is_first ? 1 : 2 * pcal->tokens;
    if (!has_peaked && pcal->tokens < pcal->warps)
        return;
    pcal->tokens = pcal->best_tokens;
    simtlab_count(pcal->counts, &searches, 1);
    simtlab_count(pcal->counts, &tokens_found, pcal->tokens);
    simtlab_count(pcal->counts, &warps_found, pcal->warps);
    enter(pcal, HOLDING);
}

static void follow_congestion(Pcal *pcal, uint64_t trip)
{
    if (trip > pcal->congested && pcal->warps > pcal->tokens)
        pcal->warps--;
    else if (trip < pcal->congested && pcal->warps < pcal->core->warp_count)
        pcal->warps++;
}

static void end_period(Pcal *pcal)
{
    uint64_t now = *pcal->core->now;
    uint64_t trip = simtlab_trip_read(&pcal->trip, now);
    pcal->periods++;
    if (pcal->phase == SEARCHING) {
        search(pcal, (double)pcal->issued / (double)(now - pcal->started));
    } else if (pcal->phase == WATCHING && pcal->periods == pcal->watch) {
        if (pcal->stacks)
            pcal->warps = pcal->tokens =
                (unsigned)((pcal->admitted + pcal->stacks - 1) / pcal->stacks);
        enter(pcal, SEARCHING);
    } else if (pcal->phase == HOLDING && pcal->periods == pcal->hold) {
        enter(pcal, WATCHING);
    } else if (pcal->phase == HOLDING && pcal->uses_ccws) {
        follow_congestion(pcal, trip);
    } else {
        pcal->stacks = pcal->admitted = 0; // only the last period of CCWS counts
    }
    pcal->started = now;
    pcal->issued = 0;
    deal(pcal);
}

// W is the mean number of warps that CCWS leaves free. If that is all of them, it sets no limit.
static void restack(Pcal *pcal)
{
    unsigned admitted = simtlab_bar_above_cutoff(&pcal->scores);
    pcal->admitted += admitted == pcal->scores.running ? pcal->core->warp_count : admitted;
    pcal->stacks++;
}

static bool is_under_ccws(const Pcal *pcal)
{
    return pcal->uses_ccws && pcal->phase == WATCHING;
}

static void timer(void *self)
{
    Pcal *pcal = self;
    uint64_t now = *pcal->core->now;
    if (now >= pcal->started + pcal->period)
        end_period(pcal);
    uint64_t next = pcal->started + pcal->period;
    if (is_under_ccws(pcal)) {
        restack(pcal);
        next = now + pcal->stack_period < next ? now + pcal->stack_period : next;
    }
    simtlab_wake_at(pcal->core, next);
}

static void issue(void *self, unsigned warp, const SimtlabInstruction *instruction,
                  SimtlabLanes lanes)
{
    (void)warp, (void)instruction, (void)lanes;
    Pcal *pcal = self;
    pcal->issued++;
    pcal->scores.issued++;
}

// Learning starts again whenever the core has been empty.
static void warp_changed(void *self, unsigned warp, SimtlabWarpState before)
{
    Pcal *pcal = self;
    if (pcal->uses_ccws)
        simtlab_track_warp(&pcal->scores, warp, before);
    if (before == SIMTLAB_WARP_ABSENT && pcal->core->resident == 1) {
        enter(pcal, WATCHING);
        pcal->started = *pcal->core->now;
        simtlab_wake_at(pcal->core, pcal->started + 1);
    }
    deal(pcal);
    if (is_under_ccws(pcal))
        restack(pcal);
}

SIMTLAB_MECHANISM(mtlp, .seam = "l1.policy", .name = "pcal-mtlp",
                  .summary = "PCAL with every warp running, and a learnt number of tokens",
                  .core = {create, timer, warp_changed, issue, .route = route});

static void *create_with_ccws(const SimtlabSite *site)
{
    Pcal *pcal = create(site);
    pcal->uses_ccws = true;
    pcal->scores = simtlab_scores(site);
    pcal->stack_period = simtlab_setting(site->config, "ccws.period");
    pcal->congested = simtlab_number(site->config, &congested);
    return pcal;
}

static void loaded(void *self, const SimtlabLoad *load)
{
    Pcal *pcal = self;
    if (simtlab_take_victim(&pcal->scores, load))
        simtlab_raise_score(&pcal->scores, load->warp);
}

static void evicted(void *self, unsigned set, unsigned way, uint64_t line, unsigned warp)
{
    (void)set, (void)way;
    simtlab_add_victim(&((Pcal *)self)->scores, warp, line);
}

static void sending(void *self, SimtlabRequest *request)
{
    Pcal *pcal = self;
    simtlab_trip_begin(&pcal->trip, request, *pcal->core->now);
}

static void replied(void *self, const SimtlabRequest *request)
{
    Pcal *pcal = self;
    simtlab_trip_end(&pcal->trip, request, *pcal->core->now);
}

SIMTLAB_MECHANISM(
    with_ccws, .seam = "l1.policy", .name = "pcal-ccws",
    .summary = "PCAL that starts from the warps that CCWS allows, and learns from there",
    .core = {create_with_ccws, timer, warp_changed, issue, .route = route, .loaded = loaded,
             .evicted = evicted, .sending = sending, .replied = replied});
