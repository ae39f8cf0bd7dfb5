// Watching and steering one core. Any mechanism that the configuration selects, at any seam, can
// fill these hooks as well as its seam's; throttles and L1 policies have no others.
//
// A core sleeps through cycles in which nothing happens, and sim.step visits them all. Both must
// give the same counters, so a hook that asks a question changes no state.
#ifndef SIMTLAB_CORE_H
#define SIMTLAB_CORE_H

#include "simtlab/memory.h"
#include "simtlab/settings.h"

typedef struct SimtlabSite SimtlabSite;

// For a rule: whether loads go through an L1 at all.
bool simtlab_has_l1(const SimtlabConfig *config);

// Declares the rule that KEY=NAME cannot do without one.
#define SIMTLAB_WATCHES_L1(key, name)                                                 \
    static const char *has_an_l1(const SimtlabConfig *config)                         \
    {                                                                                 \
        return simtlab_selected(config, key, name) && !simtlab_has_l1(config) ? key   \
                   "=" name " watches the L1, so needs l1.size above zero and "       \
                   "memory.model=hierarchy"                                           \
                                                                              : NULL; \
    }                                                                                 \
    SIMTLAB_RULE(has_an_l1)

typedef enum {
    SIMTLAB_WARP_ABSENT,
    SIMTLAB_WARP_RUNNING,
    SIMTLAB_WARP_AT_BARRIER,
    SIMTLAB_WARP_FINISHED, // but its block has not
} SimtlabWarpState;

typedef struct {
    SimtlabWarpState state;
    uint64_t age;                   // lower is older; no two warps of a core ever share one
    unsigned block;                 // its block's place in the core
    unsigned in_block, block_warps; // its number within that block, and of how many
    SimtlabLanes lanes;             // that have not exited
} SimtlabWarp;

// One mechanism's view of its core. Warp w is warp w / schedulers of scheduler w % schedulers.
typedef struct {
    const uint64_t *now; // core cycles
    unsigned number, schedulers, warp_count, block_count;
    const SimtlabWarp *warps;
    const unsigned *by_age;    // the warps that are not absent, oldest first
    unsigned resident;         // how many those are
    unsigned l1_sets, l1_ways; // zero with no L1
} SimtlabCore;

// Those of the L1's ways that can hold lines now. With l1.pool, shared memory has the rest.
unsigned simtlab_usable_ways(const SimtlabCore *core);

// Bars a warp's instructions of these kinds (SIMTLAB_LOADS and so on), in place of what this
// mechanism barred before. A new warp starts with nothing barred. If a core's other warps only
// spin, or stop, it overrules its throttles for issue.patience, so none can hang a program.
void simtlab_bar(SimtlabCore *view, unsigned warp, unsigned kinds);
// Bars everything in all but the oldest running warps. One at a barrier gives up its place.
void simtlab_run_oldest_warps(SimtlabCore *core, unsigned count);
// Sets the mechanism's one timer, for a later cycle. It is put off while the core has nothing to
// do.
void simtlab_wake_at(SimtlabCore *core, uint64_t cycle);
// A lane's value of a register or predicate, numbered as in an instruction's `reads`.
uint32_t simtlab_register(const SimtlabCore *core, unsigned warp, unsigned reg, unsigned lane);

// What the core's warps are doing now, counted by their next instructions.
typedef struct {
    unsigned ready, ready_for_memory;                     // the second are some of the first
    unsigned on_memory, at_barrier, throttled, otherwise; // those that wait, by reason
    bool lsu_blocked;
    unsigned pending, most_pending;   // entries of the L1's pending-request table
    unsigned requests, most_requests; // unanswered by the crossbar
    bool port_full;                   // the queue into the crossbar
} SimtlabActivity;

SimtlabActivity simtlab_activity(const SimtlabCore *view);
// The instruction that a running warp is to issue next, or NULL if it has none on offer.
const SimtlabInstruction *simtlab_next_instruction(const SimtlabCore *core, unsigned warp);
// Whether a warp can do nothing until memory answers, and has nothing left in the load/store queue.
bool simtlab_awaits_data(const SimtlabCore *view, unsigned warp);

// For `create`: has the memory system's stalls added up at each multiple of this many cycles.
void simtlab_watch_pressure(SimtlabCore *core, uint64_t period);
// Those of the last such period.
SimtlabPressure simtlab_pressure(const SimtlabCore *core);

// What the L1 would do with a load now, or has done.
typedef enum {
    SIMTLAB_L1_HIT,
    SIMTLAB_L1_MERGE, // with a miss that is pending
    SIMTLAB_L1_MISS,
    // Misses that cannot go yet.
    SIMTLAB_L1_TABLE_FULL,
    SIMTLAB_L1_MERGES_FULL,
    SIMTLAB_L1_WAYS_RESERVED,
    SIMTLAB_L1_CROSSBAR_FULL,
    SIMTLAB_L1_BYPASSED, // only as an outcome
} SimtlabLookup;

// One transaction of a plain global or local load.
typedef struct SimtlabLoad SimtlabLoad;
struct SimtlabLoad {
    SimtlabLoad *next; // for the lists of a policy that has deferred it
    const SimtlabInstruction *instruction;
    unsigned warp;
    SimtlabLanes lanes;    // of the whole instruction
    unsigned index, count; // among its instruction's transactions
    uint64_t line;         // its address over 128
    unsigned sectors;      // a bit for each of the line's four that it wants
    unsigned set;
    int way;                            // that has the line's tag, or -1
    uint64_t empty_ways, reserved_ways; // of its set; the second await fills, and cannot be evicted
    SimtlabLookup lookup;
    unsigned deferrals;
};

// If mechanisms disagree, the last of these wins.
typedef enum {
    SIMTLAB_USE_L1,
    SIMTLAB_BYPASS, // go to the L2, and keep nothing
    SIMTLAB_DEFER,  // leave the load/store queue for this mechanism's own
    SIMTLAB_BLOCK,  // hold up the queue; a deferred load is deferred again
} SimtlabRoute;

// Fetches into the L1 a line that no load has asked for. False if it is there already, or has to be
// dropped.
bool simtlab_prefetch(SimtlabCore *core, uint64_t line);

// One instance for each core. Every hook is optional.
typedef struct {
    void *(*create)(const SimtlabSite *site);
    void (*timer)(void *self);
    // Its state has changed from `before`.
    void (*warp_changed)(void *self, unsigned warp, SimtlabWarpState before);
    // Called before the instruction has changed any register.
    void (*issue)(void *self, unsigned warp, const SimtlabInstruction *instruction,
                  SimtlabLanes lanes);
    // After a jump, with those of its lanes that took it.
    void (*jumped)(void *self, unsigned warp, const SimtlabInstruction *jump, SimtlabLanes lanes,
                   SimtlabLanes taken);

    // A question. While a load is held up, it is asked again after any other hook might have been
    // called. The answer must not depend on the time alone: set a timer.
    SimtlabRoute (*route)(void *self, const SimtlabLoad *load);
    // The load is the mechanism's until `resume` gives it back. That is called when the L1 is free,
    // and may return NULL. A load that cannot go is deferred again. After a NULL, after a load that
    // was blocked or stalled, or once `route` has deferred all of them again, it is not called
    // until a reply, a timer, a change of a warp or a new load.
    void (*defer)(void *self, SimtlabLoad *load);
    SimtlabLoad *(*resume)(void *self);
    // It has hit, merged, missed or bypassed.
    void (*loaded)(void *self, const SimtlabLoad *load);
    // A question: which of these ways may give up its line. If it says none, any may.
    uint64_t (*evictable)(void *self, unsigned set, uint64_t ways);
    // A line has taken a way, for a warp or for SIMTLAB_NO_WARP; one has been replaced, whose warp
    // is SIMTLAB_NO_WARP if that has gone.
    void (*inserted)(void *self, unsigned set, unsigned way, uint64_t line, unsigned warp);
    void (*evicted)(void *self, unsigned set, unsigned way, uint64_t line, unsigned warp);

    // Any request is leaving for the L2, and can be labelled; its reply has come.
    void (*sending)(void *self, SimtlabRequest *request);
    void (*replied)(void *self, const SimtlabRequest *request);

    // A question, about a ready warp: whether warp.scheduler may pick it only if all are so.
    bool (*ranks_last)(void *self, unsigned warp, const SimtlabInstruction *next);
} SimtlabCoreHooks;

#endif
