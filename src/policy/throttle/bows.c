// Back-off warp spinning (ElTantawy and Aamodt, HPCA 2018). Its detector, DDOS, says that a warp
// spins when its comparisons repeat with the same operands. A backward jump that spinning warps
// keep taking is a spin-inducing branch, and a warp that takes one may not begin iterations closer
// together than a delay limit, which adapts. It then has the lowest priority until it has issued.
//
// Departures: PTX may jump backwards before a warp has reconverged, or into its critical section.
// So a jump is judged only if the profiled lane takes it, and the delay begins once the lanes that
// took it have issued again, not while others hold a lock. The limit adapts to all that spinning
// warps issue, not to their jumps alone.
#include <string.h>

#include "simtlab/mechanism.h"

enum { MOST_HISTORY = 32 };

SIMTLAB_NUMBER(length, "bows.history", "8", 1, MOST_HISTORY, "comparisons",
               "In each warp's path and value histories");
SIMTLAB_NUMBER(hash_bits, "bows.hash", "8", 1, 16, "bits",
               "That a PC or an operand is folded into, by exclusive or");
SIMTLAB_NUMBER(entries, "bows.branches", "16", 1, 1024, "jumps",
               "In the table of spin-inducing branches");
SIMTLAB_NUMBER(threshold, "bows.confidence", "4", 1, 1024, "times",
               "That spinning warps must take a jump, beyond other warps, to confirm it");
SIMTLAB_NUMBER(window, "bows.window", "1000", 1, 1 << 24, "core cycles",
               "Between changes to the delay limit");
SIMTLAB_NUMBER(step, "bows.step", "250", 0, 1 << 24, "core cycles",
               "By which the limit rises; it falls by twice this");
SIMTLAB_NUMBER(least, "bows.least", "1000", 0, 1 << 24, "core cycles",
               "The lowest delay limit, and the first");
SIMTLAB_NUMBER(most, "bows.most", "10000", 0, 1 << 24, "core cycles", "The highest delay limit");
SIMTLAB_NUMBER(
    rise_above, "bows.rise", "50", 0, 100, "percent",
    "The limit rises if spinning warps issued more than this of a window's instructions");
SIMTLAB_NUMBER(
    fall_below, "bows.fall", "80", 0, 100, "percent",
    "It falls if instructions for each spinning one are under this of the last window's");
SIMTLAB_COUNTER(detections, "bows.detections", "jumps", "That a core confirmed as spin-inducing");
SIMTLAB_COUNTER(back_offs, "bows.back_offs", "iterations", "That were delayed");
SIMTLAB_COUNTER(delay, "bows.delay", "core cycles", "Those delays, summed");

static const char *limits_are_in_order(const SimtlabConfig *config)
{
    return simtlab_number(config, &least) <= simtlab_number(config, &most)
               ? NULL
               : "bows.least must be at most bows.most";
}
SIMTLAB_RULE(limits_are_in_order);

typedef struct {
    uint64_t history[MOST_HISTORY]; // newest first: the hashes of a PC and of two operands
    unsigned match_pointer;         // how far back the comparison that should recur is
    unsigned matches;               // in a row
    SimtlabLanes profiled;          // the lane of the latest comparison
    SimtlabLanes spun;              // took a spin-inducing branch, and have not issued since
    uint64_t next_iteration;        // may not begin before this
    uint64_t held_until;            // zero unless it is backed off
    bool is_last;                   // from the start of an iteration until it has issued again
} Warp;

typedef struct {
    const void *jump; // it may outlive its kernel, so is never followed
    unsigned confidence;
} Branch;

typedef struct {
    uint64_t all, spinning;
} Mix;

typedef struct {
    SimtlabCore *core;
    uint64_t *counts;
    unsigned length, hash_bits, entries, threshold;
    uint64_t window, step, least, most, rise_above, fall_below;

    Warp *warps;
    Branch *branches;
    uint64_t launch, limit, window_end, next_release;
    Mix issued, issued_before;
} Bows;

static void *create(const SimtlabSite *site)
{
    const SimtlabConfig *config = site->config;
    Bows *bows = simtlab_allocate(site->arena, 1, sizeof *bows);
    *bows = (Bows){
        .core = site->core,
        .counts = site->counts,
        .length = (unsigned)simtlab_number(config, &length),
        .hash_bits = (unsigned)simtlab_number(config, &hash_bits),
        .entries = (unsigned)simtlab_number(config, &entries),
        .threshold = (unsigned)simtlab_number(config, &threshold),
        .window = simtlab_number(config, &window),
        .step = simtlab_number(config, &step),
        .least = simtlab_number(config, &least),
        .most = simtlab_number(config, &most),
        .rise_above = simtlab_number(config, &rise_above),
        .fall_below = simtlab_number(config, &fall_below),
        .warps = simtlab_allocate(site->arena, site->core->warp_count, sizeof(Warp)),
        .limit = simtlab_number(config, &least),
        .next_release = UINT64_MAX,
    };
    bows->branches = simtlab_allocate(site->arena, bows->entries, sizeof(Branch));
    return bows;
}

// Detection

static uint64_t fold(const Bows *bows, uint32_t value)
{
    uint32_t hash = 0;
    for (; value; value >>= bows->hash_bits)
        hash ^= value;
    return hash & (simtlab_bit(bows->hash_bits) - 1);
}

// One whole period has repeated.
static bool is_spinning(const Warp *warp)
{
    return warp->matches && warp->matches >= warp->match_pointer;
}

// The match pointer follows one comparison back through the history until it recurs, which gives
// the period. After that, any difference starts the search again.
static void record_comparison(const Bows *bows, unsigned number, const SimtlabInstruction *compare,
                              unsigned lane)
{
    Warp *warp = &bows->warps[number];
    uint32_t operands[2] = {0};
    for (unsigned i = 0; i < compare->read_count; i++)
        operands[2 * i / compare->read_count] ^=
            simtlab_register(bows->core, number, compare->reads[i], lane);
    uint64_t entry =
        fold(bows, compare->pc) << 32 | fold(bows, operands[0]) << 16 | fold(bows, operands[1]);

    if (warp->match_pointer && warp->history[warp->match_pointer - 1] == entry) {
        warp->matches += warp->matches < warp->match_pointer;
    } else {
        warp->match_pointer = warp->matches ? 1 : warp->match_pointer % bows->length + 1;
        warp->matches = 0;
    }
    memmove(warp->history + 1, warp->history, (bows->length - 1) * sizeof entry);
    warp->history[0] = entry;
    warp->profiled = simtlab_bit(lane);
}

// The jump's entry, or else the one with the least confidence.
static Branch *place_for(const Bows *bows, const SimtlabInstruction *jump)
{
    Branch *weakest = bows->branches;
    for (Branch *each = bows->branches; each < bows->branches + bows->entries; each++) {
        if (each->jump == jump)
            return each;
        if (each->confidence < weakest->confidence)
            weakest = each;
    }
    return weakest;
}

static void jumped(void *self, unsigned number, const SimtlabInstruction *jump, SimtlabLanes lanes,
                   SimtlabLanes taken)
{
    (void)lanes;
    const Bows *bows = self;
    Warp *warp = &bows->warps[number];
    if (!jump->jumps_back || !taken)
        return;
    Branch *branch = place_for(bows, jump);
    bool is_judged = taken & warp->profiled;
    if (branch->jump != jump) {
        if (!is_judged || !is_spinning(warp))
            return;
        *branch = (Branch){jump, 0};
    }
    if (is_judged && branch->confidence < bows->threshold) {
        if (is_spinning(warp))
            simtlab_count(bows->counts, &detections, ++branch->confidence == bows->threshold);
        else
            branch->confidence -= branch->confidence > 0;
    }
    if (branch->confidence == bows->threshold)
        warp->spun |= taken;
}

// Backing off

static void adapt_limit(Bows *bows)
{
    Mix now = bows->issued;
    Mix before = bows->issued_before;
    uint64_t limit = bows->limit;
    if (100 * now.spinning > bows->rise_above * now.all)
        limit += bows->step;
    if (100 * now.all * before.spinning < bows->fall_below * before.all * now.spinning)
        limit = limit > 2 * bows->step ? limit - 2 * bows->step : 0;
    bows->limit = limit < bows->least ? bows->least : limit > bows->most ? bows->most : limit;
    bows->issued_before = now;
    bows->issued = (Mix){0};
    bows->window_end = *bows->core->now + bows->window;
}

static void release_at(Bows *bows, uint64_t cycle)
{
    if (cycle < bows->next_release) {
        bows->next_release = cycle;
        simtlab_wake_at(bows->core, cycle);
    }
}

static void begin_iteration(Bows *bows, unsigned number)
{
    Warp *warp = &bows->warps[number];
    uint64_t now = *bows->core->now;
    warp->spun = 0;
    warp->is_last = true;
    if (now >= warp->next_iteration) {
        warp->next_iteration = now + bows->limit;
    } else if (!warp->held_until) {
        simtlab_count(bows->counts, &back_offs, 1);
        simtlab_count(bows->counts, &delay, warp->next_iteration - now);
        warp->held_until = warp->next_iteration;
        simtlab_bar(bows->core, number, SIMTLAB_EVERYTHING);
        release_at(bows, warp->held_until);
    }
}

static void release(void *self)
{
    Bows *bows = self;
    SimtlabCore *core = bows->core;
    bows->next_release = UINT64_MAX;
    for (unsigned i = 0; i < core->resident; i++) {
        Warp *warp = &bows->warps[core->by_age[i]];
        if (warp->held_until > *core->now) {
            release_at(bows, warp->held_until);
        } else if (warp->held_until) {
            warp->held_until = 0;
            warp->next_iteration = *core->now + bows->limit;
            simtlab_bar(core, core->by_age[i], 0);
        }
    }
}

static void issue(void *self, unsigned number, const SimtlabInstruction *instruction,
                  SimtlabLanes lanes)
{
    Bows *bows = self;
    Warp *warp = &bows->warps[number];
    warp->is_last = false;
    if (*bows->core->now >= bows->window_end)
        adapt_limit(bows);
    bows->issued.all++;
    bows->issued.spinning += is_spinning(warp);
    if (warp->spun & lanes)
        begin_iteration(bows, number);
    if (instruction->kind == SIMTLAB_COMPARISONS && lanes)
        record_comparison(bows, number, instruction, simtlab_first(lanes));
}

static void warp_changed(void *self, unsigned number, SimtlabWarpState before)
{
    Bows *bows = self;
    if (before != SIMTLAB_WARP_ABSENT)
        return;
    bows->warps[number] = (Warp){0};
    if (bows->core->resident == 1 && bows->launch != simtlab_latest_launch(bows->core)) {
        bows->launch = simtlab_latest_launch(bows->core);
        bows->limit = bows->least;
        bows->issued = bows->issued_before = (Mix){0};
        bows->window_end = 0;
        memset(bows->branches, 0, bows->entries * sizeof(Branch));
    }
}

static bool ranks_last(void *self, unsigned number, const SimtlabInstruction *next)
{
    (void)next;
    return ((const Bows *)self)->warps[number].is_last;
}

static const char *needs_values(const SimtlabConfig *config)
{
    (void)config;
    return "to find comparisons that repeat";
}

SIMTLAB_MECHANISM(mechanism, .seam = "warp.throttle", .name = "bows",
                  .summary = "Detect spin loops, and delay the warps that go round them (BOWS)",
                  .needs_values = needs_values,
                  .core = {create, .timer = release, .warp_changed = warp_changed, .issue = issue,
                           .jumped = jumped, .ranks_last = ranks_last});
