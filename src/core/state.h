// A core's state, shared by the files that make up its pipeline.
#ifndef CORE_STATE_H
#define CORE_STATE_H

#include "core/core.h"
#include "core/regfile.h"
#include "core/wheel.h"
#include "memory/cache.h"
#include "simtlab/spills.h"

typedef struct Scheduler Scheduler;
typedef struct Lsu Lsu;
typedef struct TensorUnits TensorUnits;
typedef struct TextureUnit TextureUnit;
typedef struct AsyncUnits AsyncUnits;
typedef struct WarpCopies WarpCopies;
typedef struct Policies Policies;
typedef struct SpillQueue SpillQueue;
typedef struct Evictor Evictor;
typedef struct TransactionUnit TransactionUnit;

// A part of the core with queues of its own, such as the texture unit. It goes first in that part.
struct Client {
    void (*wake)(Client *client);                          // at a cycle that it asked for
    void (*reply)(Client *client, const Request *request); // to a request that it sent
};

// A block's strong global accesses, numbered as they issue. All those before `done` are complete.
typedef struct {
    uint64_t issued, done;
    MemoryOp *newest;
} StrongOps;

// A place for one block.
typedef struct {
    Block *block; // NULL while the place is free
    Kernel *kernel;
    unsigned in_flight; // instructions that have issued and not yet written back
    unsigned exited_warps;
    StrongOps strong;
    uint64_t started;
} BlockSlot;

// A place for one warp. In this and the structures that follow, what every instruction needs comes
// first, to share lines of the host's cache.
struct WarpSlot {
    _Alignas(HOST_LINE) Warp *warp;
    Scheduler *scheduler;
    BlockSlot *home;
    SimtlabSlots groups; // that it has lanes in
    uint64_t held_until;
    uint64_t fence_awaits;  // its block's strong accesses up to this number
    unsigned number, index; // within its scheduler, and within its core
    unsigned memory_ops;    // in flight
    uint8_t held_for;       // a Stall
    uint8_t barred;         // the kinds of instruction that a throttle keeps from it
    bool has_left;

    unsigned copies; // those of its memory operations that no fence waits for
    WarpCopies *copy_groups;
    uint64_t held_before;  // it was suspended
    uint64_t age, owner;   // the second marks its lines in the L1
    SimtlabLanes *unready; // by register; kept only under sim.check
};

// A group is empty, ready for a unit, or waiting for a reason.
enum { GROUP_READY = STALL_COUNT, GROUP_EMPTY = GROUP_READY + SIMTLAB_UNITS };

typedef struct {
    _Alignas(HOST_LINE) Scheduler *scheduler;
    const Instruction *instruction; // its next
    Kernel *kernel;
    SimtlabPart *parts, only_part;
    uint64_t not_before; // when its last jump takes effect
    uint8_t slot, state;
    uint8_t buffered; // instructions fetched
    uint8_t part_count, threads;

    SimtlabPart *more_parts;
    SimtlabLanes lanes; // of all its parts
    uint64_t awaited;   // the line of instructions that it last missed
} Group;

typedef struct {
    uint64_t free;
    unsigned interval, latency;
    // A unit that is wider than a warp counts the lanes that it has been asked for.
    unsigned surplus_lanes;
    uint64_t lanes_taken;
    bool shared;             // between schedulers
    unsigned peers, sharers; // the core's units of its kind; the schedulers that use it
    void *lane_state;
} Unit;

struct Scheduler {
    SimtlabGroups public; // first, so that an offer finds its scheduler
    Core *core;
    Scheduler *next; // in a ring
    unsigned number;
    uint64_t wake;
    SimtlabSlots in_state[GROUP_EMPTY + 1], ready;
    SimtlabSlots hungry, fetch_stalled; // groups that want instructions, now or after a fill
    unsigned next_fetch;
    // Groups that were ready at the last audit and still are; and those since the one before.
    SimtlabSlots passed_over, starving;
    uint64_t next_audit;
    unsigned resident_warps, replays;
    Profile *replayed;
    // While an instruction is steered: the one after it, and when any other can issue.
    const Instruction *falls_to;
    uint64_t jump_ends;

    // Slots from `accounted` on go to this reason and instruction, once either changes.
    uint64_t accounted;
    Stall stall;
    Profile *stalled, *awaited; // the second is the instruction whose result that waits for

    Unit *units[SIMTLAB_UNITS], *scalar_unit;
    SimtlabSlots scalar_groups;    // whose next instruction, if they are ready, is for that unit
    const SimtlabLaneHooks *lanes; // NULL unless core.lanes has hooks
    RegisterFile *registers;
    SimtlabStage *stages;              // NULL unless a mechanism has operand hooks
    const SimtlabOperandHooks *sparer; // NULL unless one only spares reads
    void *sparer_state;
    uint64_t address_free; // its own stage before the load/store queue
    const SimtlabSchedulerHooks *picker;
    const SimtlabDependencyHooks *dependencies;
    const SimtlabDivergenceHooks *divergence;
    void *picker_state, *dependency_state, *divergence_state;
    WarpSlot *warps;
    unsigned warp_count;
    Group groups[SIMTLAB_MAX_SLOTS];
};

// What a request is for, and so where its reply goes.
typedef enum {
    FOR_L1,
    FOR_CONSTANTS,
    FOR_INSTRUCTIONS,
    FOR_ACCESS,
    FOR_NOBODY,
    FOR_CLIENT
} Purpose;

struct Core {
    uint64_t now, last_activity;
    uint64_t follow_up; // the slot after its latest issue, for which that scheduler is awake
    Chip *chip;
    uint64_t *counts;
    const SimtlabSink *sink;
    uint64_t first_dispatch; // since the GPU was last idle
    uint64_t latest_launch;  // that it has had a block of
    Scheduler *schedulers;
    unsigned number, scheduler_count;
    unsigned cycles_run;      // in its latest window
    unsigned first_scheduler; // to choose in each cycle
    uint64_t patience;
    unsigned slot_shift;      // log2 of the cycles between a scheduler's issue slots
    const Footprint *filling; // the instruction cache
    unsigned branch_latency, barrier_latency, start_latency, warp_interval, multiply_passes;
    unsigned issue_width, warp_width;
    uint8_t unit_passes[SIMTLAB_UNIT_SFU + 1]; // for each step, where a faster unit does its work
    uint64_t address_backlog; // in cycles, at which a scheduler's address stage takes no more
    bool checks, halted;
    bool has_tenants;  // it has had a block of a second program
    bool tells_issues; // to a probe, policies, an evictor or transactions
    bool tells_writes; // to a probe or checks

    Cache *instructions; // NULL if fetches always hit
    unsigned fetch_width, prefetch_lines;
    TensorUnits *tensor;
    TextureUnit *texture;
    AsyncUnits *async;
    Policies *policies;                           // NULL unless a mechanism has core hooks
    uint64_t policy_wake, stage_wake, timer_wake; // the last is set by set_timer

    Lsu *lsu;
    bool lsu_full;
    uint64_t lsu_wake, fill_free;
    unsigned fill_width;

    Time *alarm;
    Port *port;
    Pool requests;
    Mailbox inbox; // new blocks, from a source below LARGEST_CLUSTER; then clients to wake
    BlockSlot *blocks;
    bool *warp_slots_taken;
    unsigned resident_blocks, resident_warps, exited_warps;
    PartLoad load;
    uint64_t warps_started, next_warp_start, residents_counted;
    Wheel wheel;
    SpillQueue *spills;            // NULL unless a mechanism keeps registers in memory
    TransactionUnit *transactions; // NULL until it first has one
    Probe *probe;                  // NULL unless its pipeline is being followed
    uint64_t probe_wake;
    struct Loan *loan; // while its warps are lent out
    Evictor *evictor;  // NULL unless its blocks can be preempted
};

static inline void set_timer(Core *core)
{
    core->timer_wake = smaller(smaller(core->policy_wake, core->stage_wake), core->probe_wake);
}

#endif
