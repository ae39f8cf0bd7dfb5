// The handlers are compiled once for each CPU level, and give the same bits at each. For rows
// of 64 lanes, only GCN's and the shortcuts go beyond the baseline.
#ifndef EXEC_CPU_H
#define EXEC_CPU_H

#include "exec/threads.h"

// In the order of the parameter sim.cpu.
typedef enum { CPU_BEST, CPU_BASELINE, CPU_AVX2, CPU_AVX512, CPU_LEVELS } CpuLevel;

bool cpu_supports(CpuLevel level);

// Does the whole of a plain load or store at once, or else nothing, and says which.
typedef bool Shortcut(Warp *warp, const Instruction *instruction, SimtlabLanes lanes);

struct Access;

// For accesses whose lanes are all aligned and within one piece of memory. Each does nothing, and
// returns false, if it cannot do all.
typedef struct Shortcuts {
    Shortcut *whole;
    // The same for two loads, one after the other, that differ only in their offsets and results.
    Shortcut *pair;
    // Finds its addresses, its space, its origin and its shape.
    bool (*survey)(struct Access *access, SimtlabLanes lanes);
    // Moves the data of some of a surveyed access's lanes.
    bool (*transfer)(const struct Access *access, SimtlabLanes lanes);
} Shortcuts;

const Shortcuts *cpu_shortcuts(const Config *config);

// Indexed by opcode.
Handler *const *cpu_handlers(const Config *config);
// Does all of GCN's vector arithmetic.
Handler *cpu_gcn_vector(const Config *config);

#endif
