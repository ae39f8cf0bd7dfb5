// A mechanism fills the hooks of a seam, owns its state, and includes only headers of this folder.
// docs/plugins.md says which member below holds each seam's hooks.
#ifndef SIMTLAB_MECHANISM_H
#define SIMTLAB_MECHANISM_H

#include "simtlab/arena.h"
#include "simtlab/caches.h"
#include "simtlab/coherence.h"
#include "simtlab/core.h"
#include "simtlab/instructions.h"
#include "simtlab/lanes.h"
#include "simtlab/launches.h"
#include "simtlab/memory.h"
#include "simtlab/network.h"
#include "simtlab/operands.h"
#include "simtlab/preemption.h"
#include "simtlab/scheduling.h"
#include "simtlab/settings.h"
#include "simtlab/transactions.h"
#include "simtlab/worklists.h"

// The place where one instance of a mechanism works. Fields that do not apply are zero.
struct SimtlabSite {
    const SimtlabConfig *config;
    SimtlabArena *arena;
    uint64_t *counts;
    SimtlabGroups *groups; // a scheduler's groups
    unsigned warps;        // a scheduler's warps
    unsigned sets, ways;   // a cache's shape
    unsigned banks;        // a DRAM channel's banks
    unsigned cores;        // the cores that blocks go to
    SimtlabCore *core;     // for core hooks, and for a scheduler whose mechanism has some
    void *core_state;      // for that scheduler: what its mechanism's core.create returned
    unsigned scheduler;    // its number in the core
    SimtlabStage *stage;   // for operand hooks
    unsigned lanes;        // an arithmetic unit's width, or a worklist's banks
    unsigned cpus;         // for a slice's policy or directory: those that share it with the GPU
    unsigned nodes;        // that a topology joins
};

typedef struct SimtlabMechanism {
    const char *seam, *name, *summary;
    void *(*create)(const SimtlabSite *site); // optional; its result is each hook's `self`
    // For one that may read registers' values, which a replayed trace lacks: what it reads them
    // for, as in "to compare lanes". NULL if, so configured, it reads none.
    const char *(*needs_values)(const SimtlabConfig *config);
    SimtlabSchedulerHooks scheduler;
    SimtlabDivergenceHooks divergence;
    SimtlabDependencyHooks dependencies;
    SimtlabLayoutHooks layout;
    SimtlabIndexHooks index;
    SimtlabReplacementHooks replacement;
    SimtlabDramHooks dram;
    SimtlabMemoryHooks memory;
    SimtlabBlockHooks blocks;
    SimtlabArbiterHooks arbiter;
    SimtlabL2Hooks l2;
    SimtlabCoreHooks core;
    SimtlabPrefetchHooks prefetch;
    SimtlabOperandHooks operands;
    SimtlabLaneHooks lanes;
    SimtlabCoherenceHooks coherence;
    SimtlabPreemptionHooks preemption;
    SimtlabTopologyHooks topology;
    SimtlabInstructionHooks instruction;
    SimtlabTransactionHooks transactions;
    SimtlabWorklistHooks worklist;
    SimtlabLaunchHooks launches;
} SimtlabMechanism;

void simtlab_declare_mechanism(const SimtlabMechanism *mechanism);

#define SIMTLAB_MECHANISM(name, ...)                    \
    static const SimtlabMechanism name = {__VA_ARGS__}; \
    SIMTLAB_ON_LOAD(name, simtlab_declare_mechanism(&(name)))

#include "simtlab/interface.h"

#endif
