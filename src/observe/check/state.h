// What the checker's parts share.
#ifndef OBSERVE_CHECK_STATE_H
#define OBSERVE_CHECK_STATE_H

#include "exec/async.h"
#include "exec/inspector.h"
#include "observe/check/check.h"
#include "observe/check/past.h"
#include "observe/check/shadow.h"
#include "observe/check/table.h"

// The scope of a fence or a strong access. The system's counts as the device's.
typedef enum { SCOPE_BLOCK, SCOPE_CLUSTER, SCOPE_DEVICE, SCOPES } Scope;

// What a thread has learnt, or what all of a warp's or a block's have.
typedef struct {
    Past *known;
    Past *fenced[SCOPES]; // what a strong write would release to that scope
    Past *seen[SCOPES];   // what strong reads have found, and a fence of that scope would acquire
} View;

// A block's agents in a Past. All but the last three are followed by one for each warp.
enum {
    AGENT_THREADS = 0,
    AGENT_COPIES = MAX_BLOCK_WARPS,
    AGENT_BULK_READS = 2 * MAX_BLOCK_WARPS,
    AGENT_BULK_WRITES = 3 * MAX_BLOCK_WARPS,
    AGENT_BLOCK = 4 * MAX_BLOCK_WARPS,
    AGENT_LAUNCH,   // of its first block
    AGENT_MBARRIER, // plus its offset, for the bulk copies that complete on it
};

static inline uint64_t agent_of(uint32_t block, uint32_t agent)
{
    return (uint64_t)block << 32 | agent;
}

// What is known to be over when a piece of work starts.
typedef struct {
    Past *past;
    uint32_t ended;   // the launches that were the first so many to end
    uint32_t settled; // and the first so many to begin
} Precedence;

// A launch. Its blocks have serial numbers, a cluster at a time, that follow the last launch's.
typedef struct {
    Checker *checker;
    const Program *program;
    uint64_t number;
    unsigned block[3], cluster[3], clusters[3], cluster_size;
    uint32_t first_block, end_block;
    uint32_t ended_as; // from one; zero while it runs

    Precedence after;
    uint32_t horizon; // every block before this one is over
    struct CheckedBlock *blocks;
    Table findings, heap_sites; // by their PCs
} CheckedLaunch;

// Where an undefined value came from: a read, or a shuffle and the lane that it wanted.
typedef struct {
    uint64_t address;
    uint32_t pc;
    uint16_t thread;
    uint8_t space;       // SPACE_GENERIC if there is no such value
    bool may_be_padding; // bytes beside it were written, and this has only been moved since
} Source;

enum { SPACE_OF_SHUFFLE = SPACE_COUNT };

typedef struct {
    const Instruction *instruction;
    SimtlabLanes lanes;
    uint32_t time;
    uint64_t address[SIMTLAB_MAX_LANES];
} RecentStore;

enum { RECENT_STORES = 4, COMMITS_KEPT = 16, LARGEST_ACCESS = 32 };

typedef struct {
    uint32_t count, times[COMMITS_KEPT];
} Commits;

typedef struct CheckedBlock CheckedBlock;
typedef struct Outstanding Outstanding;
typedef struct ScalarDoubts ScalarDoubts;

typedef struct {
    Warp *warp;
    CheckedBlock *block;
    unsigned first_thread;
    uint32_t floor; // each lane knows of all that the others did before this time
    View view;
    View *lane_views;    // made when first needed
    SimtlabLanes viewed; // the lanes whose own may not be empty
    RecentStore stores[RECENT_STORES];
    unsigned store_count;
    Commits *commits; // for each lane: cp.async's, then bulk copies'
    const Instruction **calls;
    Outstanding *outstanding; // GCN's accesses that no s_waitcnt has covered

    // Predicates come first, then registers.
    SimtlabLanes *undefined;
    Source **sources;
    ScalarDoubts *scalar_doubts;
    unsigned undefined_count; // of those with any such lane, and of such scalars
    uint64_t *local_written;  // a bit for each byte of each lane
    Source *in_local;         // the last undefined value that each lane stored there
} CheckedWarp;

// A store that a thread made after missing a barrier, on its way to an exit.
typedef struct {
    const Instruction *store, *meeting;
    unsigned absent, present;
} Bypass;

typedef struct LoggedRead LoggedRead;

struct CheckedBlock {
    Checker *checker;
    CheckedLaunch *launch;
    Block *block;
    CheckedBlock *next, *leader; // among its launch's; and the first of its cluster
    CheckedWarp *warps;
    uint32_t serial, time;
    uint32_t floor; // each thread knows of all that the others did before this time
    View view, at_barriers[BLOCK_BARRIERS];
    Past *at_cluster_barrier[2]; // the leader's, for odd and even arrivals
    Table signals;               // see signals.c
    Shadow shared;
    uint32_t written_at; // just after the time of the latest write there
    ARRAY(LoggedRead) log;
    unsigned logged;
    Source in_shared; // the last undefined value that was stored in shared memory
    Bypass bypass;
};

typedef struct Finding Finding;

struct Checker {
    Auditor auditor; // first, so that a hook finds the rest
    System *system;
    Arena *arena;
    unsigned extras, width;
    bool lanes_are_independent;
    Handler *const *real_handlers;
    Handler *handlers[OP_COUNT];
    Shortcut *shortcut;

    Pasts pasts;
    Pool precedences;
    ARRAY(CheckedLaunch *) launches;
    uint32_t next_block, ended, settled;
    Table signals;
    uint64_t history_bytes, history_limit;
    bool has_forgotten;

    ARRAY(Finding *) findings;
    Names *findings_by_place;
    bool has_news;
};

static inline CheckedWarp *checked(const Warp *warp)
{
    return warp->inspected;
}

// Those that it started with.
static inline SimtlabLanes lanes_of(const CheckedWarp *warp)
{
    const Grid *grid = warp->warp->grid;
    return low_bits((unsigned)smaller(grid->block_threads - warp->first_thread, grid->width));
}

static inline size_t local_words(const Grid *grid)
{
    return divide_up(grid->local_bytes, 64);
}

static inline unsigned bytes_of(const Instruction *access)
{
    return vector_length(access) * TYPE_BITS[access->type] / 8;
}

// checker.c
void inspect_grid(Checker *checker, Grid *grid);

// allocations.c
void audit_allocations(Auditor *auditor);

// launches.c
void release_launch(CheckedLaunch *launch);
void audit_launches(Auditor *auditor);
void take_cluster(Cluster *cluster);
CheckedLaunch *launch_of(const Checker *checker, uint32_t block);
bool launch_precedes(const CheckedLaunch *earlier, const Precedence *later);

// order.c
uint32_t tick(CheckedBlock *block);
View *lane_view(CheckedWarp *warp, unsigned lane);
// Adds all that happens before the lanes' next instructions.
void add_present(CheckedWarp *warp, SimtlabLanes lanes, Past **past);
bool happens_before(const Stamp *stamp, const CheckedWarp *warp, unsigned lane);
// Each of the lanes learns what the others have, but nothing of their own accesses.
void share_views(CheckedWarp *warp, SimtlabLanes lanes);
void order_lanes(CheckedWarp *warp, SimtlabLanes lanes);
void order_arrival(CheckedWarp *warp, unsigned barrier);
void order_barrier(CheckedBlock *block, const Barrier *barrier);
void forget_views(CheckedBlock *block);

// signals.c. A signal's `owner` is the block whose shared memory holds it, or NULL.
Scope scope_of(const Instruction *instruction);
void order_fence(CheckedWarp *warp, const Instruction *fence, SimtlabLanes lanes);
void order_cluster_arrival(CheckedWarp *warp, SimtlabLanes lanes, bool exits);
bool has_fenced(const CheckedWarp *warp, SimtlabLanes lanes);
void signal_release(CheckedWarp *warp, unsigned lane, Scope widest, const CheckedBlock *owner,
                    uint64_t address);
void signal_acquire(CheckedWarp *warp, unsigned lane, const Instruction *read,
                    const CheckedBlock *owner, uint64_t address);
// What has come to an mbarrier so far.
Past **mbarrier_past(CheckedBlock *block, uint32_t offset);
void end_phase(Block *block, uint32_t offset);
void see_phase(Warp *warp, unsigned lane, uint32_t offset);
void forget_signals(Checker *checker, Table *signals);

// races.c. One instruction's accesses to one memory.
typedef struct {
    CheckedWarp *warp;
    const Instruction *instruction;
    Role role;
    Stamp stamp;         // but for the thread, and a plain write's value
    CheckedBlock *owner; // of shared memory
    Region *region;      // or else this
    Shadow *shadow;
    uint64_t start; // the address of the shadow's first byte
    uint32_t horizon;
    bool is_unusual; // a strong access that may race with another
} Touch;

Touch touch_begin(CheckedWarp *warp, const Instruction *instruction, Role role);
// Each is false if the bytes are not there, which the simulator itself reports.
bool touch_shared(Touch *touch, uint64_t address, uint64_t bytes);
bool touch_global(Touch *touch, uint64_t address, uint64_t bytes);
// Checks an aligned access to the memory last named, and records it. Only a store has `data`.
void touch_bytes(const Touch *touch, unsigned lane, uint64_t offset, unsigned bytes,
                 const uint8_t *data);
// Names the memory, checks any bytes of it, and notes them as written if they are.
bool touch_range(Touch *touch, unsigned lane, Space space, uint64_t address, uint64_t bytes);
// Only records a read.
void keep_read(const Touch *touch, unsigned lane, uint64_t offset, unsigned bytes);

// words.c. Checks an access of whole words. Returns the lanes that are outside the memory.
SimtlabLanes touch_words(const Touch *touch, SimtlabLanes lanes, const uint64_t *addresses);

// accesses.c
void check_access(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes lanes);
void check_lane(const Touch *touch, unsigned lane, uint64_t offset);
void check_performed(const Access *access, SimtlabLanes lanes);
void check_matrix_rows(const Access *access, SimtlabLanes lanes);
void check_served(Warp *warp, unsigned lane, uint64_t address, uint64_t size);

// read_log.c. False if the reads have to be checked one by one.
bool log_reads(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes lanes);
// Puts them in the shadow.
void replay_reads(CheckedBlock *block);

// copies.c
void check_async(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes lanes);
uint32_t check_bulk_issued(Warp *warp);
void check_bulk_planned(const BulkCopy *copy);

// undefined.c
SimtlabLanes undefined_in(const CheckedWarp *warp, const Operand *operand);
// Of a lane that is among those.
Source source_of(const CheckedWarp *warp, const Operand *operand, unsigned lane);
void forget_undefined(CheckedWarp *warp);
void set_undefined(CheckedWarp *warp, const Operand *result, unsigned lane, Source source);
void define_results(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes lanes);
void follow_values(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes lanes);
void follow_shuffle(CheckedWarp *warp, SimtlabLanes lanes);
// Reports the lanes in which the operand is undefined. `use` goes on from "the value".
void expect_defined(CheckedWarp *warp, const Instruction *instruction, const Operand *operand,
                    SimtlabLanes lanes, const char *use);
void report_undefined(CheckedWarp *warp, unsigned lane, const Instruction *user, Source source,
                      const char *use);

// scalars.c, for GCN. Each is called before the instruction runs.
void forget_scalars(CheckedWarp *warp);
void follow_scalars(CheckedWarp *warp, const Instruction *instruction);
// For vector arithmetic: the lanes that its scalar sources make undefined, each with its source;
// and what becomes of its mask.
SimtlabLanes undefined_by_scalars(const CheckedWarp *warp, const Instruction *instruction,
                                  SimtlabLanes lanes, Source *sources);
void follow_mask(CheckedWarp *warp, const Instruction *instruction, SimtlabLanes undefined,
                 const Source *sources);
// For jumps and accesses. What they write to scalar registers is defined.
void check_scalar_uses(CheckedWarp *warp, const Instruction *instruction);

// divergence.c
void check_meeting(Warp *warp, SimtlabLanes lanes);
void check_barrier(Block *block, const Barrier *barrier);
void report_bypass(CheckedWarp *warp, SimtlabLanes lanes);

// waits.c. The first is for each GCN instruction, before it runs.
void check_waits(CheckedWarp *warp, const Instruction *instruction);
void forget_outstanding(CheckedWarp *warp);

// findings.c
typedef enum {
    FOUND_RACE,
    FOUND_SAME_VALUE,
    FOUND_UNINITIALISED,
    FOUND_BARRIER,
    FOUND_MASK,
    FOUND_LEAK,
    FOUND_WAIT,
} FindingKind;

// A thread, and the instruction that it was at.
typedef struct {
    CheckedLaunch *launch;
    uint32_t block, pc;
    unsigned thread;
} Party;

Party party_of(const CheckedBlock *block, unsigned thread, const Instruction *instruction);
// Counts one more at these places. It is returned only if it is to be described, as the first is.
// `variant` tells apart different things that are wrong at the same places.
Finding *count_finding(FindingKind kind, unsigned variant, Party first, Party second);
Finding *count_leak(Checker *checker, const char *key);
PRINTF_LIKE(2, 3) void finding_say(Finding *finding, const char *format, ...);
void finding_add_party(Finding *finding, const char *deed, Party party);
void finding_add_shared(Finding *finding, const CheckedBlock *owner, uint64_t offset);
void finding_add_global(Finding *finding, const Region *region, uint64_t address);
void finding_set(Finding *finding, const char *field, json_t *value);
json_t *allocation_json(uint64_t address, uint64_t size);
void release_findings(Checker *checker);

#endif
