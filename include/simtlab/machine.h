// What a mechanism sees of warps and instructions.
#ifndef SIMTLAB_MACHINE_H
#define SIMTLAB_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t SimtlabLanes; // a bit for each lane of a warp
typedef uint64_t SimtlabSlots; // a bit for each group slot of a scheduler

enum {
    SIMTLAB_MAX_LANES = 64,
    SIMTLAB_MAX_SLOTS = 64,
    // Predicates and general registers share one numbering, predicates first.
    SIMTLAB_PREDICATES = 8,
    SIMTLAB_REGISTERS = SIMTLAB_PREDICATES + 256,
};

#define SIMTLAB_NO_PC UINT32_MAX

typedef enum {
    SIMTLAB_UNIT_INT,
    SIMTLAB_UNIT_FLOAT,
    SIMTLAB_UNIT_DOUBLE,
    SIMTLAB_UNIT_UNIFORM,
    SIMTLAB_UNIT_SFU,
    SIMTLAB_UNIT_TENSOR,
    SIMTLAB_UNIT_TEXTURE,
    SIMTLAB_UNIT_MEMORY,
    SIMTLAB_UNIT_CONTROL,
    SIMTLAB_UNITS,
} SimtlabUnit;

// Kinds of instruction. Each is of exactly one.
enum {
    SIMTLAB_LOADS = 1,   // from global, local or generic addresses
    SIMTLAB_STORES = 2,  // to them
    SIMTLAB_ATOMICS = 4, // on them
    SIMTLAB_COMPARISONS = 8,
    SIMTLAB_JUMPS = 16,
    SIMTLAB_OTHERS = 32,
    SIMTLAB_ACCESSES = SIMTLAB_LOADS | SIMTLAB_STORES | SIMTLAB_ATOMICS,
    SIMTLAB_EVERYTHING = 63,
};

// The instructions from a backward jump's target to the last jump there. Loops that overlap without
// nesting count as one.
typedef struct SimtlabLoop SimtlabLoop;
struct SimtlabLoop {
    uint32_t first, last; // PCs
    const SimtlabLoop *outer;
};

enum { SIMTLAB_BARRIERS = 6, SIMTLAB_LONGEST_STALL = 15 };

// What the compiler tells a core that has no scoreboard. A set of barriers has a bit for each.
typedef struct {
    uint8_t stall; // cycles until its warp's next instruction; none, to issue both at once
    bool yields;   // its warp sits out the next cycle
    uint8_t wait;  // the barriers that must be down before it issues
    // The barrier that it raises, if any: until its results are written, and its sources read.
    uint8_t write_barrier, read_barrier;
    uint8_t latency; // that stall counts allow for its results; zero if a barrier covers them
    uint8_t reuse;   // a bit for each of the first general registers that it reads: keep that one
} SimtlabControl;

// GCN's counts of a wavefront's instructions in flight: vector memory; LDS, GDS and scalar memory;
// and those that have yet to read the registers that they send.
typedef enum {
    SIMTLAB_VMCNT,
    SIMTLAB_LGKMCNT,
    SIMTLAB_EXPCNT,
    SIMTLAB_WAIT_COUNTERS
} SimtlabWaitCounter;

// An instruction as timing sees it. It carries no values.
typedef struct {
    uint32_t pc;
    uint8_t unit;  // a SimtlabUnit
    uint8_t steps; // passes through the unit
    uint8_t read_count, write_count;
    const uint16_t *reads, *writes; // registers, each once
    bool multiplies;                // needs the integer multiplier
    bool leaves_core;               // may have to wait for the memory system
    bool fence;                     // waits for its warp's earlier accesses
    uint8_t kind;
    bool jumps_back;
    bool joins;              // some branch's paths meet here
    bool polls;              // it closes a loop that may be waiting for another thread
    const SimtlabLoop *loop; // the innermost that it is in, or NULL
    uint8_t delay;           // cycles that its result takes beyond its unit's latency
    SimtlabControl control;
    // Each is a set of wait counters, with a bit for each: those that it raises until it completes,
    // and those that must be down to `most` before it issues.
    uint8_t counter, awaited;
    uint8_t most[SIMTLAB_WAIT_COUNTERS];
} SimtlabInstruction;

// A compiled kernel, with every function that it can call. The compiler's analyses of one each have
// a header of their own.
typedef struct SimtlabKernel SimtlabKernel;

unsigned simtlab_kernel_length(const SimtlabKernel *kernel);    // in instructions
unsigned simtlab_kernel_registers(const SimtlabKernel *kernel); // general ones, for each thread
const SimtlabInstruction *simtlab_instruction_at(const SimtlabKernel *kernel, uint32_t pc);

// Some lanes of one warp. Warps are numbered within their scheduler.
typedef struct {
    unsigned warp;
    SimtlabLanes lanes;
} SimtlabPart;

static inline unsigned simtlab_first(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

static inline uint64_t simtlab_bit(unsigned position)
{
    return (uint64_t)1 << position;
}

// Visits the positions of the set bits, lowest first. `break` leaves the loop.
#define SIMTLAB_EACH_BIT(position, bits)                                         \
    for (uint64_t rest_##position = (bits), position = 0;                        \
         rest_##position && ((position) = simtlab_first(rest_##position), true); \
         rest_##position &= rest_##position - 1)

static inline unsigned simtlab_count_bits(uint64_t bits)
{
    return (unsigned)__builtin_popcountll(bits);
}

static inline unsigned simtlab_fewer(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static inline uint64_t simtlab_later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

// The first set bit at or after `start`, wrapping round. `bits` is not zero.
static inline unsigned simtlab_first_from(uint64_t bits, unsigned start)
{
    uint64_t later = start < 64 ? bits >> start << start : 0;
    return simtlab_first(later ? later : bits);
}

#endif
