// A kernel's code, as far as its traces have shown it: the instructions, and where lanes went next.
//
// A mask leaves out the lanes whose guard failed. But such a lane does not jump, so between two
// instructions that it ran, it went from the first one's target, or its successor, straight on.
#ifndef FRONT_TRACE_SITES_H
#define FRONT_TRACE_SITES_H

#include "base/names.h"
#include "front/trace/sass.h"
#include "ir/module.h"

typedef struct TracedSite TracedSite;
typedef ARRAY(TracedSite *) TracedSites;

struct TracedSite {
    // PCs start again in each function that is linked apart, so those go in layers. The kernel's
    // is the first.
    uint64_t key; // the layer, above the offset
    uint32_t number, pc;
    SassInstruction sass;
    Instruction instruction;
    bool was_skipped;
    TracedSites followers; // that a lane ran next
    TracedSites
        landings; // of a jump: where its lanes seemed to arrive, which may be after its target
};

typedef struct {
    Arena *arena;
    Names *by_key;
    TracedSites sites;
    TracedSite start;                // comes before every lane's first
    uint64_t local_start, local_end; // of the offsets used
    const char *irregularity;        // the first thing that no code could have done, or NULL
    bool changed;                    // since the code was last made
} TracedCode;

// Lanes of one warp that last ran the same instruction.
typedef struct {
    uint32_t lanes;
    TracedSite *from;
    uint64_t layers; // a byte for each call that they are in, the innermost lowest
    bool landed;     // other lanes that jumped with them have been seen since
} Trail;

// One warp, as its lines are read.
typedef struct {
    TracedCode *code;
    Trail trails[WARP_SIZE + 1], latest;
    unsigned count;
    TracedSite *previous;
    TracedSite *resumed_at; // if the PCs have broken off since a lane last ran, where they did
} WarpTrails;

static inline unsigned layer_of(const TracedSite *site)
{
    return (unsigned)(site->key >> 32);
}

static inline bool is_jump(const TracedSite *site)
{
    return class_of(&site->instruction) == CLASS_CONTROL && site->instruction.op != OP_EXIT;
}

// An instruction has 16 bytes, or 8 and perhaps a word of control bits after it.
static inline bool is_next_to(const TracedSite *site, const TracedSite *next)
{
    return next->key - site->key - 1 < INSTRUCTION_BYTES;
}

TracedCode *code_create(Arena *arena);
void follow_start(WarpTrails *warp, TracedCode *code);
// NULL on failure. `caveat` is as for decode_sass, but only the first time that a site is seen.
TracedSite *follow_line(WarpTrails *warp, const Lines *lines, const TraceHeader *header,
                        const TraceLine *line, const char **caveat);
void follow_end(WarpTrails *warp, const Lines *lines);

// In layout.c. Gives each site its PC, and makes a function in which label N is at PC N. Its calls
// and returns have tables of the PCs that they were seen to go to.
Function *lay_out_code(Arena *arena, TracedCode *code, const char *name);

// Where a lane went from an instruction that it ran, given the next that it ran.
static inline uint32_t traced_target(JumpTable targets, uint32_t pc, uint32_t next)
{
    uint32_t best = next > pc ? pc + 1 : SIMTLAB_NO_PC;
    EACH (target, targets)
        if (*target <= next && (*target > best || best == SIMTLAB_NO_PC))
            best = *target;
    return best == SIMTLAB_NO_PC ? next : best;
}

#endif
