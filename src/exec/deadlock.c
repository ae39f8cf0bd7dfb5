// Explains a deadlock: who waits where.
#include <inttypes.h>

#include "exec/async.h"
#include "exec/watch.h"

enum { MOST_PLACES = 8 };

typedef enum { SPINS, AT_BARRIER, AT_CLUSTER_BARRIER, RECONVERGES, QUEUED, PARKED } Plight;

static const char *const PLIGHTS[] = {
    [SPINS] = "spin in a loop",
    [AT_BARRIER] = "wait at a barrier",
    [AT_CLUSTER_BARRIER] = "wait at their cluster's barrier",
    [RECONVERGES] = "wait to reconverge",
    [QUEUED] = "wait for their turn to run",
    [PARKED] = "wait for other lanes of their warp",
};

// Warps in the same plight at the same PC are reported once, by the first of them.
typedef struct {
    Plight plight;
    uint32_t pc;
    const Warp *warp;
    SimtlabLanes lanes;
    unsigned others;
} Place;

typedef struct {
    Place places[MOST_PLACES];
    unsigned count;
    uint64_t plights;
} Survey;

static void note(Survey *survey, Place place)
{
    survey->plights |= ONLY(place.plight);
    for (Place *known = survey->places; known < survey->places + survey->count; known++) {
        if (known->plight != place.plight || known->pc != place.pc)
            continue;
        place.others = ++known->others;
        if (place.warp->block->number < known->warp->block->number)
            *known = place;
        return;
    }
    if (survey->count < MOST_PLACES)
        survey->places[survey->count++] = place;
}

static Plight plight_of(const Warp *warp, const SimtlabPath *path)
{
    switch (path->state) {
    case SIMTLAB_PATH_RUNNING:
        return SPINS;
    case SIMTLAB_PATH_QUEUED:
        return warp_repeats(warp) && warp->history.looped & path->lanes ? SPINS : QUEUED;
    default:
        return RECONVERGES;
    }
}

// Inner paths come last, and a lane's innermost path is where it really is.
static void survey_warp(Survey *survey, const Warp *warp)
{
    SimtlabLanes unplaced = warp->live;
    if (warp->at_barrier && !warp_repeats(warp)) {
        const Instruction *barrier = warp->waits_at[simtlab_first(warp->barrier_lanes)];
        Plight plight = barrier->op == OP_CLUSTER_WAIT ? AT_CLUSTER_BARRIER : AT_BARRIER;
        note(survey, (Place){plight, barrier->timing.pc, warp, warp->barrier_lanes, 0});
        unplaced &= ~warp->barrier_lanes;
    }
    while (unplaced & warp->parked) {
        const Instruction *collective = warp->waits_at[simtlab_first(unplaced & warp->parked)];
        SimtlabLanes lanes = 0;
        EACH_BIT (lane, warp->parked)
            lanes |= (uint64_t)(warp->waits_at[lane] == collective) << lane;
        note(survey, (Place){PARKED, collective->timing.pc, warp, lanes, 0});
        unplaced &= ~lanes;
    }
    const Steering *steering = &warp->steering;
    SimtlabPath path;
    unsigned count = 0;
    while (steering->hooks->describe(steering->self, steering->warp, count, &path))
        count++;
    while (count-- > 0) {
        steering->hooks->describe(steering->self, steering->warp, count, &path);
        if (path.lanes & unplaced)
            note(survey, (Place){plight_of(warp, &path), path.pc, warp, path.lanes & unplaced, 0});
        unplaced &= ~path.lanes;
    }
}

static void describe_mbarrier(const Warp *warp, Error *error)
{
    Mbarrier barrier = mbarrier_at(warp->block, warp->awaited_mbarrier);
    error_append(error,
                 "\n    on the mbarrier at shared address 0x%x, whose %s phase still needs %" PRId64
                 " of %" PRId64 " arrivals and %" PRId64 " bytes",
                 warp->awaited_mbarrier, barrier.odd ? "odd" : "even", barrier.pending,
                 barrier.expected, barrier.transactions);
}

static void describe_place(const Grid *grid, const Place *place, Error *error)
{
    const unsigned *block = place->warp->block->index;
    char location[LONGEST_LOCATION];
    format_location(&grid->code[place->pc], location, sizeof location);
    error_append(error, "\n  block (%u,%u,%u), warp %u: lanes 0x%0*" PRIx64 " %s at %s", block[0],
                 block[1], block[2], place->warp->index, (int)place->warp->grid->width / 4,
                 place->lanes, PLIGHTS[place->plight], location);
    if (place->others)
        error_append(error, " (and %u more warp%s)", place->others, place->others > 1 ? "s" : "");
    const Warp *warp = place->warp;
    if (place->plight == SPINS && warp->awaited_during &&
        warp->awaited_during == warp->history.watch)
        describe_mbarrier(warp, error);
}

void describe_deadlock(const Grid *grid, Error *error)
{
    Survey survey = {0};
    uint64_t resident = 0;
    bool yields = true;
    for (const Block *block = grid->watch->resident; block; block = block->next)
        for (unsigned i = 0; block->grid == grid && i < grid->block_warps; i++) {
            resident += i == 0;
            survey_warp(&survey, &block->warps[i]);
            yields = block->warps[i].steering.hooks->yields;
        }

    error_set(error, ERROR_DEADLOCK, "deadlock in %s: no thread can make progress",
              grid->launch.program->name);
    for (unsigned i = 0; i < survey.count; i++)
        describe_place(grid, &survey.places[i], error);
    if (!(survey.plights & ONLY(SPINS)))
        return;
    if (!yields && survey.plights & (ONLY(RECONVERGES) | ONLY(QUEUED)))
        error_append(error, "\n  This divergence model never leaves a spinning path for the lanes "
                            "that it waits for. Try --set divergence.model=barriers");
    if (grid->blocks_started < grid->block_count)
        error_append(error,
                     "\n  %" PRIu64 " of the %" PRIu64
                     " blocks cannot start until one of the %" PRIu64 " resident blocks ends",
                     grid->block_count - grid->blocks_started, grid->block_count, resident);
}
