// The values of a running kernel: its grid, its blocks and their warps. Nothing here knows cycles.
#ifndef EXEC_THREADS_H
#define EXEC_THREADS_H

#include <stdatomic.h>

#include "base/config.h"
#include "base/host_memory.h"
#include "exec/clock_spell.h"
#include "exec/device_memory.h"
#include "ir/program.h"
#include "simtlab/divergence.h"
#include "simtlab/events.h"

enum { BLOCK_BARRIERS = 16, MAX_BLOCK_WARPS = 128, LOCAL_CHUNK = 16, LARGEST_CLUSTER = 16 };
enum { TENANTS = 2 };

// A row holds one register of every lane. A 64-bit value has its low half in one row and its high
// in the next. Rows are a whole number of strips, so that loops over lanes have a fixed length;
// lanes beyond a narrow warp's width are never active.
enum { STRIP_LANES = 32 };
typedef uint32_t Strip[STRIP_LANES];

#define EACH_LANE_OF(lane, warp)                                                           \
    for (size_t strip = 0, strips = row_lanes(warp); strip < strips; strip += STRIP_LANES) \
        for (size_t lane = strip; (lane) != strip + STRIP_LANES; (lane)++)

// A truth that holds in every lane, at any width.
#define ALL_TRUE UINT64_MAX

// A bit for each warp of a block.
__extension__ typedef unsigned __int128 WarpSet;

static inline WarpSet warp_bit(unsigned index)
{
    return (WarpSet)1 << index;
}

static inline unsigned first_warp(WarpSet warps)
{
    return (uint64_t)warps ? simtlab_first((uint64_t)warps)
                           : 64 + simtlab_first((uint64_t)(warps >> 64));
}

// Visits those of a block's warps that are in a set, lowest first.
#define EACH_WARP(warp, block, set)                    \
    for (WarpSet rest = (set); rest; rest &= rest - 1) \
        for (Warp *warp = &(block)->warps[first_warp(rest)]; warp; (warp) = NULL)

typedef struct Inspector Inspector;
typedef struct InstructionSource InstructionSource;
typedef struct Watch Watch;
typedef struct Grid Grid;
typedef struct Cluster Cluster;
typedef struct Block Block;
typedef struct Warp Warp;

typedef void Handler(Warp *warp, const Instruction *instruction, SimtlabLanes lanes);

typedef struct {
    Program *program;
    unsigned grid[3], block[3];
    unsigned cluster[3]; // in blocks; zeros if the launch names none
    uint64_t dynamic_shared;
    bool cooperative;
    uint64_t workspace;        // for its grid barrier, or for GCN's packet and arguments
    const uint8_t *parameters; // program->parameter_bytes of them
    unsigned registers;        // that occupancy counts, if not the program's own
    bool has_shared_limit;
    uint64_t shared_limit; // on dynamic shared memory, where the program has set its own
    uint64_t stack_limit;  // as the program raised it, for recursion
    int priority;          // lower is more urgent
    bool large_clusters;   // the kernel allows more blocks in one than is portable
    uint64_t number;       // among all launches, from one; set when it starts
    bool has_aliases;      // set then too: some bytes of memory have two addresses
    unsigned tenant;       // which program it is of, where two share the GPU

    // Performs the calls into the device's runtime that these lanes wait at. See OP_SERVICE.
    void (*serve)(Warp *warp, SimtlabLanes lanes);
    void *server;
    struct DeviceModule *module;
    const InstructionSource *source; // NULL if exec computes what its instructions do
} Launch;

// The divergence model that steers a warp, and the number that it knows the warp by.
typedef struct {
    const SimtlabDivergenceHooks *hooks;
    void *self;
    unsigned warp;
    SimtlabGroups *groups; // that it offers to
} Steering;

typedef struct {
    uint32_t first, end; // PCs
} Span;

// Brent's cycle search over a warp's states. See watch.c.
typedef struct {
    uint64_t watch; // the watch during which the warp last ran
    uint64_t saved, since_saved, interval;
    Span assumed, run; // the code that the saved state allows for, and that has run since
    RegisterSet deciding, deciding_anywhere;
    SimtlabLanes looped;
    SimtlabLanes lanes_saved, lanes_repeated; // in the search of each lane's own states
    bool lanes_interact, repeats;
} History;

typedef struct {
    uint64_t saved;
    unsigned in_flight; // accesses begun during a watch
} LaneHistory;

// A warp's dealings with its launch's worklist.
typedef struct {
    SimtlabLanes holding;   // an item, since their last pull
    SimtlabLanes told_done; // at their next pull
    bool has_joined;        // it has pushed or pulled since the list was last done
    bool is_idle;           // it holds nothing, and its last pull found nothing
} Worker;

// What every instruction needs comes first, to share a line of the host's cache.
struct Warp {
    _Alignas(HOST_LINE) uint32_t *registers;
    uint32_t *constants; // rows, as those are
    Watch *watch;
    const InstructionSource *source; // its launch's
    Grid *grid;
    Block *block;
    SimtlabLanes live;
    unsigned row_lanes;
    bool at_barrier, faulted;
    SimtlabLanes predicates[SIMTLAB_PREDICATES];
    SimtlabLanes parked;
    SimtlabLanes leaders; // one lane of each path that it is in
    // Global accesses not yet performed: all of them, those begun during a watch, and their hash.
    unsigned in_flight, in_flight_watched;
    uint64_t in_flight_hash;
    Steering steering;
    unsigned index, slot; // in its block, and in its core
    uint8_t *local;       // interleaved by lane, a chunk at a time
    History history;
    LaneHistory *lane_histories;
    // Each lane's last warp-wide instruction, and the lanes that came to the last barrier.
    const Instruction **waits_at;
    SimtlabLanes barrier_lanes;
    // Its latest call into the runtime, and the cycle of that.
    const Instruction *calls;
    uint64_t called_at;
    // Its arrivals at the cluster's barrier, and its waits there.
    uint64_t cluster_arrivals, cluster_waits;
    // The mbarrier that it last waited on in vain, and the watch during which it did.
    uint32_t awaited_mbarrier;
    uint64_t awaited_during;
    struct SimtlabLogs *logs; // NULL until its first transaction
    Worker worker;
    SimtlabLanes aside; // parked after a pull, so that lanes that hold items can run
    void *inspected;    // the inspector's, as in a block and a grid
    void *sourced;      // the source's
};

typedef struct {
    WarpSet waiting;
    unsigned arrived;           // in warps
    unsigned threads, expected; // as a thread count counts; expecting zero means every live warp
    uint16_t votes, voters;
} Barrier;

typedef struct {
    uint64_t watch;
    uint32_t pc;
    unsigned votes;
} Reduction;

// One block's view of its cluster's barrier. See cluster.c.
typedef struct {
    uint64_t arrivals[LARGEST_CLUSTER]; // by rank, as last heard; NEVER once a block has exited
    WarpSet waiting;
} ClusterBarrier;

// Where time passes, the core that a block runs on. It carries out the block's asynchronous work.
typedef struct {
    void *core;
    // Tells the cluster's other blocks, through cluster_hear, how often this one has arrived.
    void (*announce)(Block *block, uint64_t arrivals);
} Site;

// Room for a block's instructions to work in. Blocks on different host threads have different ones.
typedef struct {
    Arena *arena;
    const struct TexelList *texels; // that the latest texture instruction read
    uint32_t *products;             // rows, for the results of a matrix product
} Scratch;

struct Block {
    Grid *grid;
    Scratch *scratch;
    uint64_t number;
    unsigned index[3];
    unsigned core;
    Cluster *cluster;
    unsigned cluster_rank, cluster_index[3], index_in_cluster[3];
    const uint64_t *clock; // its core's cycle, for the clock registers
    uint8_t *shared;
    Warp *warps;
    unsigned live_warps;
    Barrier barriers[BLOCK_BARRIERS];
    WarpSet released;        // by barriers, since its core last looked
    Reduction reductions[7]; // the latest, by PC, for a watch
    Block *next, *previous;  // among the resident blocks
    ClusterBarrier cluster_barrier;
    Site site;                      // with none, asynchronous work is done at once
    unsigned unsettled;             // its copies and signals in flight, which may yet end a wait
    uint64_t phases;                // that its mbarriers have completed
    struct SimtlabContext *context; // NULL unless it can be preempted
    void *inspected;
};

// Blocks that are resident together. In a launch without clusters, each block is one.
struct Cluster {
    Block *blocks; // by rank
    uint64_t number;
    unsigned unfinished;
    Cluster *next_free;
};

// One for all the kernels that can affect one another. Cores change only its atomic members.
struct Watch {
    uint64_t number;      // zero between watches
    uint64_t length, due; // in warp instructions; `due` is when to begin or end one
    Warp *scout;
    bool suspicious; // the scout repeats, so every warp is followed
    // What cores have found for those two, which counts from the next poll.
    Warp *_Atomic volunteer;
    atomic_bool suspected;
    atomic_bool disturbed;
    atomic_bool faulted; // some grid has a fault
    Block *resident;
};

static inline void disturb(Watch *watch)
{
    if (!watch->disturbed) // a store would take the line from every other host thread
        watch->disturbed = true;
}

// Cores run a window each in any order, so the first thing found need not be the earliest.
typedef struct {
    uint64_t cycle;
    unsigned core;
} Moment;

struct Grid {
    Launch launch;
    const Instruction *code;
    Handler *const *handlers;
    Handler *gcn_vector;
    const struct Shortcuts *shortcuts;
    DeviceMemory *memory;
    Arena *arena, *block_arena; // the second is for what running blocks touch all of
    const SimtlabSink *sink;
    unsigned width, row_lanes;
    uint32_t *constants, *thread_ids; // rows
    uint64_t block_count, blocks_started;
    uint64_t clusters_taken;
    unsigned cluster_size, cluster_extent[3], clusters[3];
    Cluster *free_clusters;
    unsigned block_threads, block_warps, shared_bytes, local_bytes;
    const ClockSpell *spell; // the one in force
    bool lenient, warned;
    Scratch scratch;
    struct BulkCopy *bulk_copy; // room for one that is done at once
    const Config *config;
    struct PlainList *plain_list; // its worklist, when it runs with no timing
    struct Worklist *worklist;    // and when it runs on cores
    Watch *watch;
    void *runner; // whatever runs it
    Error fault;  // the earliest
    Moment fault_moment;
    Error warning; // the same, until it has been given
    Moment warning_moment;
    const Inspector *inspector; // usually NULL
    void *inspected;
    const Warp *fault_warp;
    unsigned fault_lane;
};

// What the grids of one GPU share.
typedef struct {
    const Config *config;
    const SimtlabSink *sink;
    DeviceMemory *memory;
    Watch *watch;
    const ClockSpell *spell;
} Surroundings;

// The parameter warp.width, and the lanes in a row at that width.
unsigned warp_width(const Config *config);
unsigned lanes_in_row(const Config *config);

// The coordinates of a thread or a block, from its number.
void split_index(uint64_t number, const unsigned extent[3], unsigned index[3]);

// The launch must be known to fit. The grid and its blocks live in `arena`.
Grid *grid_create(Arena *arena, const Surroundings *surroundings, const Launch *launch);
// The grid's next cluster, with its blocks numbered. Its storage is reused once it is given back.
Cluster *cluster_take(Grid *grid);
// The same, for a grid whose clusters are all taken in another order.
Cluster *cluster_take_numbered(Grid *grid, uint64_t number);
void cluster_give(Grid *grid, Cluster *cluster);
void block_place(Block *block, unsigned core, const uint64_t *clock);
// These keep the watch's list of resident blocks.
void block_arrive(Block *block);
void block_leave(Block *block);
void warp_start(Warp *warp, Steering steering);
// For a mechanism that reads its registers. It is a fault if they hold no values.
const Warp *warp_values(Warp *warp);

static inline bool has_clusters_left(const Grid *grid)
{
    return grid->clusters_taken * grid->cluster_size < grid->block_count;
}

// Where the host keeps a byte of a lane's local memory. The rest of its chunk follows it.
static inline uint8_t *local_byte(const Warp *warp, unsigned lane, uint64_t address)
{
    return warp->local + (address & -(uint64_t)LOCAL_CHUNK) * warp->grid->width +
           (size_t)lane * LOCAL_CHUNK + address % LOCAL_CHUNK;
}

// Records a fault of one thread, with where and who.
PRINTF_LIKE(5, 6)
void thread_fault(Warp *warp, unsigned lane, const Instruction *instruction, ErrorKind kind,
                  const char *format, ...);
// The grid gives only its earliest warning, when it is told to.
void thread_warning(const Warp *warp, const Error *warning);
void grid_give_warning(Grid *grid);
void describe_thread(const Warp *warp, unsigned lane, const Instruction *instruction, Error *error);

// Handlers are compiled for one length of row.
static inline size_t row_lanes(__attribute__((unused)) const Warp *warp)
{
#ifdef ROW_LANES
    return ROW_LANES;
#else
    return warp->row_lanes;
#endif
}

static inline uint32_t *register_row(const Warp *warp, size_t index)
{
    return warp->registers + index * row_lanes(warp);
}

static inline const uint32_t *source_row(const Warp *warp, const Operand *source)
{
    return (source->kind == OPERAND_REGISTER ? warp->registers : warp->constants) +
           source->index * row_lanes(warp);
}

static inline uint64_t source_value(const Warp *warp, const Operand *source, unsigned lane)
{
    const uint32_t *row = source_row(warp, source);
    return row[lane] | (source->wide ? (uint64_t)row[row_lanes(warp) + lane] << 32 : 0);
}

static inline void set_value(Warp *warp, const Operand *result, unsigned lane, uint64_t value)
{
    if (result->kind != OPERAND_REGISTER)
        return;
    uint32_t *row = register_row(warp, result->index);
    row[lane] = (uint32_t)value;
    if (result->wide)
        row[row_lanes(warp) + lane] = (uint32_t)(value >> 32);
}

// An absent predicate is false.
static inline SimtlabLanes source_predicate(const Warp *warp, const Operand *source)
{
    if (source->kind != OPERAND_PREDICATE)
        return source->value ? ALL_TRUE : 0;
    return warp->predicates[source->index] ^ (source->negated ? ALL_TRUE : 0);
}

static inline void set_predicate(Warp *warp, const Operand *result, SimtlabLanes lanes,
                                 SimtlabLanes truth)
{
    if (result->kind != OPERAND_PREDICATE)
        return;
    SimtlabLanes *predicate = &warp->predicates[result->index];
    *predicate = (*predicate & ~lanes) | (truth & lanes);
}

#endif
