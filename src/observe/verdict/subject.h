// A kernel as the verdict sees it: what each instruction asks of each part of the GPU.
#ifndef OBSERVE_VERDICT_SUBJECT_H
#define OBSERVE_VERDICT_SUBJECT_H

#include <jansson.h>
#include <math.h>

#include "core/core.h"
#include "observe/json.h"

// A partition with this many times its share of requests is overloaded.
static const double UNEVEN = 2;

// Units have their SimtlabUnit's number. Each core has its own of those before USE_L2.
typedef enum {
    USE_INT,
    USE_FLOAT,
    USE_DOUBLE,
    USE_UNIFORM,
    USE_SFU,
    USE_TENSOR,
    USE_TEXTURE,
    USE_ISSUE,
    USE_LSU,
    USE_MISSES,
    USE_PORT,
    USE_L2,
    USE_DRAM,
    USE_LINK,
    USE_PAGES,
    USE_DISPATCH,
    USE_WAITING, // the time that no busy resource explains
    USE_COUNT
} Use;

// The core cycles for which each resource would be busy, if nothing else held it up.
typedef struct {
    double of[USE_COUNT];
} Cost;

#define AS_REAL(name) double name;
typedef struct {
    PROFILE_COUNTS(AS_REAL)
    double stalls[STALL_COUNT];
} Counts;

typedef struct {
    const json_t *row; // in the profile's "code"
    const char *kind, *space, *location;
    unsigned pc;
    SimtlabUnit unit;
    double steps;
    Counts counts;
    double slots;   // that it took, or made its scheduler lose
    double traffic; // sectors that it moved beyond the L1
    Cost cost;
    Cost divergence;                // of a jump: what the lanes that it left idle cost
    double path_issues, path_lanes; // of the instructions before they reconverge
} Step;

typedef struct {
    Arena *arena;
    const json_t *config, *profile, *counters;
    const json_t *longest; // of its launches
    bool overlapped, unfinished;
    ARRAY(Step) code;

    double launches, cycles;
    double overhead, work;      // the cycles of the launches' fixed cost, and the rest
    double unqueued;            // what the work would take if warps never waited for each other
    double warps, full_warp;    // that were launched, and their threads on average
    double blocks;              // in a launch, weighted by time
    double fill;                // the share of the GPU's room for blocks that they take, likewise
    double occupancy;           // the share of a core's warps that their resources allow
    double busy;                // the share of the cores that held a block, on average
    double imbalance;           // the busiest partition's requests over the mean
    double atomic_share;        // of that partition's work
    bool hot_atomics;           // they are what it has more of
    double hot_share;           // of all atomics, that it then has
    bool retries;               // some compare-and-swap does
    double l2_trip, round_trip; // cycles for a load from the L2 and from DRAM, with no queues
    double slots, loaded_bytes, plain_traffic; // these and the rest are summed over the code
    unsigned opening; // the first instructions, which every warp runs just once
    double opening_slots;
    Counts all;
    Cost cost;
} Subject;

static inline double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static inline double setting(const Subject *subject, const char *key)
{
    return number_in(subject->config, key);
}

static inline double counter(const Subject *subject, const char *name)
{
    return number_in(subject->counters, name);
}

// subject.c
Subject read_subject(Arena *arena, const json_t *stats, const json_t *profile,
                     const json_t *launches);
void add_counts(Counts *sum, const Counts *more);
double threads_in_block(const json_t *launch);
bool is_kind(const Step *step, const char *kind);
bool is_in(const Step *step, const char *space);
bool is_retried(const Subject *subject, const Step *step);
bool is_brief(const Subject *subject);

// costs.c
void estimate_costs(Subject *subject);
double unit_cycles(const Subject *subject, SimtlabUnit unit); // of the kernel's, for one pass
double pass_cycles(const Subject *subject);                   // the same in the load/store unit
void add_cost(Cost *sum, const Cost *more, double times);
Use busiest_of(const Cost *cost, Use first, Use last);
// The load/store unit is also held while it has no room for a miss.
double time_on(const Cost *cost, Use use);
// The cycles that the kernel's work would take without that cost.
double work_without(const Subject *subject, const Cost *saved);

// paths.c
void charge_divergence(Subject *subject);

// bound.c: a verdict with no advice yet.
json_t *find_bound(const Subject *subject);
bool has_saturated_resource(const Subject *subject);

#endif
