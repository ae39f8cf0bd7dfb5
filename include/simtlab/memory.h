// The seams beyond the cores: the crossbar, the L2 and DRAM.
#ifndef SIMTLAB_MEMORY_H
#define SIMTLAB_MEMORY_H

#include "simtlab/machine.h"

#define SIMTLAB_NO_WARP UINT16_MAX

// Those who share the L2 are **agents**: the whole GPU, and then each CPU.
enum { SIMTLAB_GPU };

// A request from a core, which comes back as its own reply.
typedef struct {
    unsigned core; // the CPUs are numbered after the GPU's cores, and have no warps
    uint16_t warp; // of that core; SIMTLAB_NO_WARP for a fetch, an eviction or a prefetch
    bool for_load; // a plain load waits for it
    bool hit;      // it is a read that the L2 held; known in the reply
    // For the core hooks of an L2 policy or a DRAM scheduler to tell its other hooks something.
    uint32_t l2_label, dram_label;
} SimtlabRequest;

// A request that waits at a port of the crossbar.
typedef struct {
    const SimtlabRequest *request; // NULL if there is none
    uint64_t row;                  // among those of all the banks of its DRAM channel
} SimtlabPacket;

// Seam "crossbar.arbiter": one instance for each L2 slice's port.
typedef struct {
    // Chooses a core or a CPU, given the oldest waiting packet of each; some core has one. Without
    // this hook, packets go in order of arrival.
    unsigned (*grant)(void *self, const SimtlabPacket *heads);
} SimtlabArbiterHooks;

// What to do with a read if it misses.
enum {
    SIMTLAB_L2_BYPASS = 1, // take no line and no pending-request entry
    SIMTLAB_L2_AT_LRU = 2, // make its line the next victim
    SIMTLAB_L2_URGENT = 4, // join a second DRAM queue, which each bank empties first
};

// A request that a slice has just served.
typedef struct {
    const SimtlabRequest *request;
    uint64_t line;  // its number in the slice
    uint64_t cycle; // of the cores
    unsigned set, sectors, agent;
    bool writes;
} SimtlabL2Access;

// Seam "l2.policy": one instance for each L2 slice. Every hook is optional.
typedef struct {
    // A question, about a plain load. The answer is a sum of the flags above.
    unsigned (*judge)(void *self, const SimtlabRequest *request);
    // A line has taken a way. The label is zero unless a read brought it.
    void (*inserted)(void *self, unsigned set, unsigned way, uint32_t label);
    // A question: which of these ways may give up its line. If it says none, any may.
    uint64_t (*evictable)(void *self, unsigned set, uint64_t ways);
    void (*accessed)(void *self, const SimtlabL2Access *access);
    // Like `inserted` and `evictable`, for the agent that brings the line. Copies and prefetches
    // are the GPU's.
    void (*placed)(void *self, unsigned set, unsigned way, unsigned agent);
    uint64_t (*evictable_for)(void *self, unsigned set, unsigned agent);
} SimtlabL2Hooks;

// Core cycles for which the partitions were stalled during a period, summed over them.
typedef struct {
    uint64_t memory;  // for a line, an entry or DRAM's queue
    uint64_t network; // for room to reply
} SimtlabPressure;

typedef struct SimtlabDramRequest SimtlabDramRequest;
struct SimtlabDramRequest {
    SimtlabDramRequest *next; // for the scheduler's own lists; it starts as NULL
    unsigned bank;
    uint64_t row;
    bool write;
    unsigned column; // its line's place in the row
    uint32_t label;  // the dram_label of the request that caused it; zero for an eviction
};

#define SIMTLAB_NO_ROW UINT64_MAX

// Seam "dram.scheduler": one instance for each queue of a channel.
typedef struct {
    // The request is the scheduler's to keep, until `take` gives it back.
    void (*add)(void *self, SimtlabDramRequest *request);
    // Removes the next request for a bank whose bit is set in `idle`, or returns NULL, which must
    // change nothing. `open_rows` has each bank's row, or SIMTLAB_NO_ROW.
    SimtlabDramRequest *(*take)(void *self, uint64_t idle, const uint64_t *open_rows);
} SimtlabDramHooks;

// Seam "l2.prefetch": one instance for each channel. It reads lines of open rows into the L2, from
// banks whose next request, if they have one, is for another row.
typedef struct {
    // A request has moved its data, leaving `queued` others. It may have had to open its row.
    void (*served)(void *self, const SimtlabDramRequest *request, bool opened, unsigned queued);
    // A question: the banks to read from. Those in `contested` would keep a request waiting.
    uint64_t (*banks)(void *self, uint64_t contested);
    // The column to read now. It is dropped if the L2 has it already, or has no room.
    unsigned (*next)(void *self, unsigned bank);
} SimtlabPrefetchHooks;

#endif
