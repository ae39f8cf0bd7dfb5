// The victim tags and scores of cache-conscious wavefront scheduling, for mechanisms that build on
// it. A warp that misses on a line which it brought in and lost has lost locality, and its score
// jumps. The sizes are the ccws.* parameters.
#ifndef SIMTLAB_LOST_LOCALITY_H
#define SIMTLAB_LOST_LOCALITY_H

#include <string.h>

#include "simtlab/mechanism.h"

typedef struct {
    SimtlabCore *core;
    unsigned victims, ways;
    uint64_t base, throttling;

    uint64_t *tags;         // for each warp and set, newest first: a line plus one, or zero
    uint64_t *raised_until; // the cycle at which each warp's score is back at the base
    unsigned *stack, running;
    uint64_t hits, issued; // the mechanism counts the second
} SimtlabScores;

static inline SimtlabScores simtlab_scores(const SimtlabSite *site)
{
    size_t warps = site->core->warp_count;
    unsigned victims = (unsigned)simtlab_setting(site->config, "ccws.victims");
    return (SimtlabScores){
        .core = site->core,
        .victims = victims,
        .ways = (unsigned)simtlab_setting(site->config, "ccws.ways"),
        .base = simtlab_setting(site->config, "ccws.base"),
        .throttling = simtlab_setting(site->config, "ccws.k"),
        .tags = simtlab_allocate(site->arena, warps * victims, sizeof(uint64_t)),
        .raised_until = simtlab_allocate(site->arena, warps, sizeof(uint64_t)),
        .stack = simtlab_allocate(site->arena, warps, sizeof(unsigned)),
    };
}

static inline uint64_t *simtlab_victim_set(const SimtlabScores *scores, unsigned warp,
                                           uint64_t line)
{
    uint64_t set = (line * 0x9e3779b97f4a7c15U >> 32) % (scores->victims / scores->ways);
    return &scores->tags[(size_t)warp * scores->victims + set * scores->ways];
}

static inline void simtlab_add_victim(const SimtlabScores *scores, unsigned warp, uint64_t line)
{
    if (warp == SIMTLAB_NO_WARP)
        return;
    uint64_t *tags = simtlab_victim_set(scores, warp, line);
    memmove(tags + 1, tags, (scores->ways - 1) * sizeof *tags);
    tags[0] = line + 1;
}

// Whether the load missed on one of its warp's victims, whose tag then goes.
static inline bool simtlab_take_victim(const SimtlabScores *scores, const SimtlabLoad *load)
{
    if (load->lookup == SIMTLAB_L1_HIT)
        return false;
    uint64_t *tags = simtlab_victim_set(scores, load->warp, load->line);
    for (unsigned way = 0; way < scores->ways; way++)
        if (tags[way] == load->line + 1) {
            memmove(tags + way, tags + way + 1, (scores->ways - 1 - way) * sizeof *tags);
            tags[scores->ways - 1] = 0;
            return true;
        }
    return false;
}

static inline uint64_t simtlab_cutoff(const SimtlabScores *scores)
{
    return scores->running * scores->base;
}

static inline uint64_t simtlab_score(const SimtlabScores *scores, unsigned warp)
{
    uint64_t now = *scores->core->now;
    return scores->base + (scores->raised_until[warp] > now ? scores->raised_until[warp] - now : 0);
}

// For a victim tag's hit. False if such hits are too rare to lift a score above the base.
static inline bool simtlab_raise_score(SimtlabScores *scores, unsigned warp)
{
    uint64_t detected =
        ++scores->hits * scores->throttling * simtlab_cutoff(scores) / scores->issued;
    if (detected > scores->base)
        scores->raised_until[warp] = *scores->core->now + detected - scores->base;
    return detected > scores->base;
}

// Stacks the running warps: highest score first, and of equal scores the oldest.
static inline void simtlab_sort_by_score(SimtlabScores *scores)
{
    const SimtlabCore *core = scores->core;
    unsigned count = 0;
    for (unsigned i = 0; i < core->resident; i++) {
        unsigned warp = core->by_age[i];
        if (core->warps[warp].state != SIMTLAB_WARP_RUNNING)
            continue;
        unsigned at = count++;
        for (; at > 0 && simtlab_score(scores, scores->stack[at - 1]) < simtlab_score(scores, warp);
             at--)
            scores->stack[at] = scores->stack[at - 1];
        scores->stack[at] = warp;
    }
}

// Stacks them, and bars loads from those that this pushes above the cutoff. Returns how many it
// leaves free.
static inline unsigned simtlab_bar_above_cutoff(SimtlabScores *scores)
{
    simtlab_sort_by_score(scores);
    uint64_t height = 0;
    unsigned admitted = 0;
    for (unsigned i = 0; i < scores->running; i++) {
        bool fits = height < simtlab_cutoff(scores);
        simtlab_bar(scores->core, scores->stack[i], fits ? 0 : SIMTLAB_LOADS);
        height += simtlab_score(scores, scores->stack[i]);
        admitted += fits;
    }
    return admitted;
}

// For the mechanism's warp_changed hook.
static inline void simtlab_track_warp(SimtlabScores *scores, unsigned warp, SimtlabWarpState before)
{
    scores->running += scores->core->warps[warp].state == SIMTLAB_WARP_RUNNING;
    scores->running -= before == SIMTLAB_WARP_RUNNING;
    if (before == SIMTLAB_WARP_ABSENT) {
        memset(&scores->tags[(size_t)warp * scores->victims], 0,
               scores->victims * sizeof *scores->tags);
        scores->raised_until[warp] = 0;
    }
    if (scores->core->resident == 0)
        scores->hits = scores->issued = 0;
}

#endif
