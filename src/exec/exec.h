// Executes an instruction for some lanes of a warp. This is all that a core sees of values.
#ifndef EXEC_EXEC_H
#define EXEC_EXEC_H

#include "exec/threads.h"

// A 128-bit compare and swap has eight rows of data.
enum { ADDRESS_ROWS = 2, ACCESS_ROWS = ADDRESS_ROWS + 8 };

// Of an access that has been surveyed. All its lanes are global, or all in its block's shared
// memory.
typedef struct {
    bool is_known;
    bool in_order; // every lane of a row is active, and has the bytes after the last one's
    uint32_t lowest, highest; // of its lanes' offsets from its origin
} AccessShape;

// A memory instruction's addresses and data, captured when it issues. Shared, local and constant
// accesses are performed then; global ones wait for access_perform, and those to another block's
// shared memory for access_perform_remote.
typedef struct Access {
    const Instruction *instruction;
    Warp *warp;
    struct Access *joined; // another warp's part of the same instruction, that travels with it
    SimtlabLanes global, shared, local, constant, remote;
    SimtlabLanes deferred; // of an asynchronous instruction, those that have more to do
    unsigned bytes;        // for each lane
    AccessShape shape;
    uint32_t serial; // in GCN, among its wavefront's vector accesses
    uint8_t *origin; // the host's copy of `origin_address`, or NULL if lanes span allocations
    uint64_t origin_address;
    uint64_t hash; // of each of its lanes, if it began during a watch
    // The addresses take the first two rows, and data the rest. See access_size.
    union {
        _Alignas(HOST_LINE) uint64_t address[SIMTLAB_MAX_LANES]; // within each lane's space
        uint32_t rows[ACCESS_ROWS * SIMTLAB_MAX_LANES];
    };
} Access;

// The part of an Access that has this many rows, of this length.
static inline size_t access_size(size_t rows, size_t lanes)
{
    return offsetof(Access, rows) + rows * lanes * sizeof(uint32_t);
}

// That a load, a store or an atomic captures.
static inline size_t data_rows(const Instruction *instruction)
{
    return (size_t)(instruction->source_count - 1U) << (TYPE_BITS[instruction->type] == 64);
}

// For each lane.
static inline unsigned access_bytes(const Instruction *instruction)
{
    return vector_length(instruction) * TYPE_BITS[instruction->type] / 8;
}

// It reaches nothing yet.
static inline void access_empty(Access *access, Warp *warp, const Instruction *instruction)
{
    access->instruction = instruction;
    access->warp = warp;
    access->global = access->shared = access->local = access->constant = 0;
    access->remote = access->deferred = 0;
    access->shape = (AccessShape){0};
}

// Its lanes in a space that the core holds.
static inline SimtlabLanes *access_lanes_in(Access *access, Space space)
{
    return space == SPACE_SHARED  ? &access->shared
           : space == SPACE_LOCAL ? &access->local
                                  : &access->constant;
}

static inline size_t address_bytes(const Access *access)
{
    return row_lanes(access->warp) * sizeof(uint64_t);
}

static inline uint32_t *access_data(const Access *access, size_t row)
{
    return (uint32_t *)access->rows + (ADDRESS_ROWS + row) * row_lanes(access->warp);
}

typedef struct {
    SimtlabLanes active; // the lanes whose guard held
    SimtlabLanes parked, resumed;
    bool released; // a barrier let go the warps in block->released
    bool finished; // the warp's last lane exited
    bool faulted;
    bool regroups; // its lanes do not simply go on together, though its basic block does
} Outcome;

// Where a launch's guards, addresses and jumps come from, if they are not computed. Such a launch
// has no values. Each hook stands in for the function of its name.
struct InstructionSource {
    void (*start)(Warp *warp);
    SimtlabLanes (*guard)(const Warp *warp, const Instruction *instruction);
    Outcome (*instruction)(Warp *warp, const Instruction *instruction, SimtlabLanes lanes,
                           Access *access);
    unsigned (*steer)(Warp *warp, unsigned slot, bool last, const Instruction *instruction,
                      SimtlabLanes lanes, const Outcome *outcome);
};

// The lanes for which a guarded instruction that is about to issue will run.
static inline SimtlabLanes exec_guard(const Warp *warp, const Instruction *instruction)
{
    return warp->source ? warp->source->guard(warp, instruction)
                        : source_predicate(warp, &instruction->guard);
}

// `access` is needed only for a load, a store or an atomic.
Outcome exec_instruction(Warp *warp, const Instruction *instruction, SimtlabLanes lanes,
                         Access *access);

// The PTX instructions that these lanes stand for, as they are about to execute one of ours.
static inline unsigned ptx_instructions_in(const Warp *warp, const Instruction *instruction,
                                           SimtlabLanes lanes)
{
    bool enters =
        instruction->guarded_ptx_count && lanes & source_predicate(warp, &instruction->guard);
    return instruction->ptx_count + (enters ? instruction->guarded_ptx_count : 0);
}

// False if the group simply goes on to the next PC.
static inline bool needs_steering(const Instruction *instruction, const Outcome *outcome)
{
    return instruction->ends_block || outcome->parked || outcome->regroups;
}

// Tells the warp's divergence model where the lanes go. The caller has emptied `slot`, and `last`
// says that the group had no further part. Returns the number of ways that they go.
unsigned exec_steer(Warp *warp, unsigned slot, bool last, const Instruction *instruction,
                    SimtlabLanes lanes, const Outcome *outcome);

// In access.c. False after a fault.
bool access_begin(Warp *warp, const Instruction *instruction, SimtlabLanes lanes, Access *access);
void access_find_addresses(const Warp *warp, const Instruction *instruction,
                           uint64_t *restrict addresses);
// For a family's instruction, which has set `address` and `bytes`: checks them against the block's
// shared memory, and notes the lanes for timing. It moves no data.
bool access_check_shared(Access *access, SimtlabLanes lanes);
bool access_check_alignment(Access *access, Space space, SimtlabLanes lanes);
// Moves the data of lanes whose addresses are in this block's shared memory.
void access_transfer_shared(const Access *access, SimtlabLanes lanes, const Block *block);
// Performs some of the global lanes. Each must be performed once.
void access_perform(Access *access, SimtlabLanes lanes);

// In bad_access.c. Reports a lane whose address is outside its space. True if that is forgiven.
bool access_stray(Access *access, Space space, unsigned lane);
void access_misaligned(const Access *access, Space space, unsigned lane);
void access_read_zeros(const Access *access, unsigned lane);

// Each family's entry. `access` is empty, and is there only for the load/store unit's classes.
// A matrix instruction is reached once all the warp's live lanes have come to it.
void matrix_execute(Warp *warp, const Instruction *instruction, Access *access, Outcome *outcome);
void texture_execute(Warp *warp, const Instruction *instruction, Outcome *outcome);
void async_execute(Warp *warp, const Instruction *instruction, Access *access, Outcome *outcome);

// In async.c: the global half of an asynchronous copy.
void async_perform(Access *access, SimtlabLanes lanes);

// In cluster.c. The block whose shared memory holds all these bytes, or NULL.
Block *cluster_owner(const Block *user, uint64_t address, uint64_t bytes);
// Those of the lanes whose addresses are in the shared memory of the block of this rank.
SimtlabLanes lanes_in_rank(const Access *access, SimtlabLanes lanes, uint64_t rank);
// Begins an ordinary access for lanes whose shared addresses name a block. False after a fault.
bool access_begin_in_cluster(Access *access, SimtlabLanes lanes);
// Performs the remote lanes that reach one block.
void access_perform_remote(Access *access, Block *target);
void access_perform_remote_at_once(Access *access);
void cluster_barrier_reach(Warp *warp, SimtlabLanes lanes, Outcome *outcome);
void cluster_barrier_retry(Block *block, Outcome *outcome);
// Adds the warps that the news lets go to block->released.
void cluster_hear(Block *block, unsigned rank, uint64_t arrivals);

// In atomic.c: the value that an atomic leaves in memory.
uint64_t atomic_result(const Instruction *instruction, bool global, uint64_t old, uint64_t first,
                       uint64_t second);

// In collective.c: shuffles, votes and barriers, which wait for the lanes that they name.
void collective_arrive(Warp *warp, const Instruction *instruction, Outcome *outcome);
void collective_retry(Warp *warp, Outcome *outcome);
// The lane that `lane` reads from, or -1 if that is outside its segment.
int shuffle_partner(Mode mode, int lane, uint32_t selector, uint32_t bounds);

static inline bool names_lanes(const Instruction *instruction)
{
    return instruction->op < OP_OLD_SHFL || instruction->op > OP_OLD_BALLOT;
}

// In barrier.c. The lanes' instructions are in warp->waits_at.
void barrier_arrive(Warp *warp, SimtlabLanes lanes, Outcome *outcome);
void barrier_retry(Block *block, Outcome *outcome);

#endif
