// What must come before what, in a run of instructions that has no jump, label or barrier.
#ifndef COMPILE_PRECEDENCE_H
#define COMPILE_PRECEDENCE_H

#include "compile/flow.h"
#include "compile/passes.h"

// General registers and predicates are counted apart.
enum { GENERAL_FILE, PREDICATE_FILE, FILES };

// What a register holds from one write to the next.
typedef struct {
    unsigned readers; // that are still to be scheduled
    Indices all_readers;
    unsigned file, size;
    bool outlives; // the run
} Value;

typedef struct {
    unsigned task, latency;
} Follower;

typedef struct {
    const Instruction *instruction;
    ARRAY(Follower) followers;
    Indices all_leaders;
    ARRAY(Value *) reads, writes;
    unsigned leaders; // that are still to be scheduled
    unsigned height;  // the cycles from it to the end of the longest chain
    bool is_ordered;  // it keeps its place among all accesses
} Task;

// What is known of a register while the run is read. It is reused from one run to the next.
typedef struct {
    unsigned run, writer; // the second is a task's number plus one
    Value *value;
    Indices readers;
} Holder;

typedef struct {
    Arena *arena;
    const Unit *unit;
    Holder *holders; // by register
    unsigned run;
    unsigned furthest; // that any instruction will move, so nothing need be known beyond it
} Precedence;

typedef struct {
    int of[FILES];
} Pressure;

Pressure pressure_of(const Function *function, const LiveSet *live);

// Calls `visit` for each run in the function, with what is live after it. That must leave what is
// live before it.
typedef void RunVisitor(Precedence *precedence, Instruction *code, unsigned count, LiveSet *live);
void visit_runs(Unit *unit, unsigned furthest, RunVisitor *visit);

// A task for each instruction. `live` is what is live after them.
Task *find_precedence(Precedence *precedence, Instruction *code, unsigned count,
                      const LiveSet *live);

#endif
