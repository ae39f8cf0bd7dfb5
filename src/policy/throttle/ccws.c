// Cache-conscious wavefront scheduling (Rogers, O'Connor and Aamodt, MICRO 2012). A warp that
// misses on a line which it brought in and lost has lost locality, and its score jumps. Scores are
// stacked, highest first, and the warps that this pushes above a cutoff may not issue loads. The
// victim tags and the scores are in simtlab/lost_locality.h, since PCAL uses them too.
//
// Departures: the stack is rebuilt every ccws.period, not every cycle. Warps at a barrier are left
// out of it. The totals that scale a score start again whenever the core empties. The paper
// picks one K_THROTTLE for its machine by a sweep, and finds 8. The same sweep on gtx480, whose
// misses take more cycles and whose code has fewer instructions to a miss, finds 2.
#include "simtlab/lost_locality.h"
#include "simtlab/mechanism.h"

SIMTLAB_NUMBER(victims, "ccws.victims", "16", 1, 1024, "tags", "In each warp's victim tag array");
SIMTLAB_NUMBER(ways, "ccws.ways", "8", 1, 1024, "tags", "In each set of that array");
SIMTLAB_NUMBER(base, "ccws.base", "100", 1, 1 << 16, "points",
               "The score that a warp starts at, and falls back to by one a cycle");
SIMTLAB_NUMBER(throttling, "ccws.k", "2", 1, 1 << 10, "times",
               "K_THROTTLE, which scales the score that a victim tag's hit gives");
SIMTLAB_NUMBER(period, "ccws.period", "32", 1, 1 << 20, "core cycles",
               "Between rebuildings of the stack of scores, while any is raised");
SIMTLAB_COUNTER(victim_hits, "ccws.victim_hits", "misses", "That hit in their warp's victim tags");

static const char *sets_are_whole(const SimtlabConfig *config)
{
    return simtlab_number(config, &victims) % simtlab_number(config, &ways) == 0
               ? NULL
               : "ccws.victims must be a multiple of ccws.ways";
}
SIMTLAB_RULE(sets_are_whole);

SIMTLAB_WATCHES_L1("warp.throttle", "ccws");

typedef struct {
    SimtlabScores scores;
    SimtlabCore *core;
    uint64_t *counts;
    uint64_t period;
    bool is_stacking;
} Ccws;

static void *create(const SimtlabSite *site)
{
    Ccws *ccws = simtlab_allocate(site->arena, 1, sizeof *ccws);
    *ccws = (Ccws){simtlab_scores(site), site->core, site->counts,
                   .period = simtlab_number(site->config, &period)};
    return ccws;
}

static void evicted(void *self, unsigned set, unsigned way, uint64_t line, unsigned warp)
{
    (void)set, (void)way;
    simtlab_add_victim(&((Ccws *)self)->scores, warp, line);
}

static void restack(void *self)
{
    Ccws *ccws = self;
    SimtlabScores *scores = &ccws->scores;
    simtlab_bar_above_cutoff(scores);
    ccws->is_stacking = scores->running && simtlab_score(scores, scores->stack[0]) > scores->base;
    if (ccws->is_stacking)
        simtlab_wake_at(ccws->core, *ccws->core->now + ccws->period);
}

static void start_stacking(Ccws *ccws)
{
    if (!ccws->is_stacking)
        simtlab_wake_at(ccws->core, *ccws->core->now + 1);
    ccws->is_stacking = true;
}

static void loaded(void *self, const SimtlabLoad *load)
{
    Ccws *ccws = self;
    if (!simtlab_take_victim(&ccws->scores, load))
        return;
    simtlab_count(ccws->counts, &victim_hits, 1);
    if (simtlab_raise_score(&ccws->scores, load->warp))
        start_stacking(ccws);
}

static void issue(void *self, unsigned warp, const SimtlabInstruction *instruction,
                  SimtlabLanes lanes)
{
    (void)warp, (void)instruction, (void)lanes;
    ((Ccws *)self)->scores.issued++;
}

static void warp_changed(void *self, unsigned warp, SimtlabWarpState before)
{
    Ccws *ccws = self;
    simtlab_track_warp(&ccws->scores, warp, before);
    if (before == SIMTLAB_WARP_AT_BARRIER)
        start_stacking(ccws); // it may still be barred from before
}

SIMTLAB_MECHANISM(mechanism, .seam = "warp.throttle", .name = "ccws",
                  .summary = "Bar loads from some warps while others lose their locality (CCWS)",
                  .core = {create, .timer = restack, .warp_changed = warp_changed, .issue = issue,
                           .loaded = loaded, .evicted = evicted});
