// Analyses of one function: basic blocks, post-dominators, liveness and single assignments.
#ifndef COMPILE_FLOW_H
#define COMPILE_FLOW_H

#include "ir/module.h"

#define NO_BLOCK UINT32_MAX

typedef ARRAY(unsigned) Indices;

typedef struct {
    unsigned first, end; // instructions
    unsigned *successors, successor_count;
    unsigned post_dominator; // the nearest, or NO_BLOCK; set by find_post_dominators
    Indices live_in;         // registers, in order; set by find_liveness
} BasicBlock;

// Valid until the function's code moves. It has an arena of its own, since it is large.
typedef struct {
    Arena *arena;
    Function *function;
    ARRAY(BasicBlock) blocks;
    unsigned *block_of_label;
} Flow;

Flow *flow_create(Function *function);
void flow_destroy(Flow *flow);
void find_post_dominators(Flow *flow);
// For each instruction. A loop is taken to be the span of a backward jump.
unsigned *find_loop_depths(const Flow *flow);

// Of the first instruction of the label's block.
static inline unsigned position_of_label(const Flow *flow, unsigned label)
{
    return flow->blocks.items[flow->block_of_label[label]].first;
}

// reconverge.c: sets each post_dominator to where the block's branch should reconverge.
void find_reconvergence(Flow *flow);

// Registers. Adding, removing and clearing take constant time.
typedef struct {
    unsigned *items, *positions, count;
} LiveSet;

// liveness.c
LiveSet live_set_create(const Flow *flow);
void find_liveness(Flow *flow);
// To walk a block backwards: start from what is live after it, and step over each instruction.
void live_after_block(const Flow *flow, const BasicBlock *block, LiveSet *live);
void step_backwards(Instruction *instruction, LiveSet *live);

typedef struct {
    // The instruction that alone sets the register, always before any use; otherwise NULL.
    Instruction *only_writer;
    unsigned uses;
} Usage;

Usage *find_usage(Flow *flow); // indexed by register

// uniform.c: for each register, whether a warp's lanes may hold different values in it. It also
// finds the post-dominators.
const bool *find_lane_dependent(Flow *flow);
bool reads_lane_dependent(const bool *varies, Instruction *instruction);

static inline bool set_has(const LiveSet *set, unsigned member)
{
    return set->positions[member] < set->count && set->items[set->positions[member]] == member;
}

static inline void set_add(LiveSet *set, unsigned member)
{
    if (set_has(set, member))
        return;
    set->positions[member] = set->count;
    set->items[set->count++] = member;
}

static inline void set_remove(LiveSet *set, unsigned member)
{
    if (!set_has(set, member))
        return;
    unsigned last = set->items[--set->count];
    set->positions[last] = set->positions[member];
    set->items[set->positions[last]] = last;
}

#endif
