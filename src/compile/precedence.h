// What must come before what, in a run of instructions that has no jump or label.
#ifndef COMPILE_PRECEDENCE_H
#define COMPILE_PRECEDENCE_H

#include "compile/flow.h"
#include "compile/passes.h"

// No instruction passes one that is this far before it, so nothing need be known of such pairs.
enum { FURTHEST_MOVE = 256 };

// General registers and predicates are counted apart.
enum { GENERAL_FILE, PREDICATE_FILE, FILES };

// What a register holds from one write to the next.
typedef struct {
    unsigned readers; // that are still to be scheduled
    unsigned file, size;
    bool outlives; // the run
} Value;

typedef struct {
    unsigned task, latency;
} Follower;

typedef struct {
    const Instruction *instruction;
    ARRAY(Follower) followers;
    ARRAY(Value *) reads, writes;
    unsigned leaders; // that are still to be scheduled
    unsigned height;  // the cycles from it to the end of the longest chain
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
} Precedence;

// Nothing moves across such an instruction, so it is in no run.
bool is_wall(const Instruction *instruction);
// A task for each instruction, which must have been classified. `live` is what is live after them.
Task *find_precedence(Precedence *precedence, Instruction *code, unsigned count,
                      const LiveSet *live);

#endif
