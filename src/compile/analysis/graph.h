// A compiled program's control flow and liveness, which the other analyses start from.
#ifndef COMPILE_ANALYSIS_GRAPH_H
#define COMPILE_ANALYSIS_GRAPH_H

#include "compile/analysis/analysis.h"

typedef ARRAY(unsigned) Edges;

// A basic block. One that ends in a call leads to the next, and a function's first has no edge from
// its callers.
typedef struct {
    uint32_t first, end; // PCs
    Edges successors, predecessors;
    bool is_entry;
    // For one thread. A guarded write ends no range, unless it is the value's first. Only the stack
    // pointer lives through a call, and it is live everywhere in a program that has any.
    RegisterSet live_in, live_out;
} Node;

typedef struct {
    ARRAY(Node) nodes; // in order of PC
    unsigned *node_at; // by PC
} Graph;

const Graph *graph_of(const Program *program);
// Turns what is live after an instruction into what is live before it.
void live_before(const Instruction *instruction, RegisterSet *live);

#endif
