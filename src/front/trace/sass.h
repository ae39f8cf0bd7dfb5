// Turns one of NVIDIA's machine instructions into one of ours that takes the same time.
#ifndef FRONT_TRACE_SASS_H
#define FRONT_TRACE_SASS_H

#include "front/trace/syntax.h"

// Its registers are physical, and a jump has no target yet.
// `caveat` is set to what the trace does not say about it, or to NULL.
bool decode_sass(Arena *arena, const Lines *lines, const TraceHeader *header,
                 const SassInstruction *sass, Instruction *instruction, const char **caveat);

// Whether the trace has to give its lanes' addresses.
static inline bool needs_addresses(const Instruction *instruction)
{
    return (accesses_memory(instruction) && instruction->space != SPACE_PARAM) ||
           instruction->op == OP_CP_ASYNC || instruction->op == OP_LDMATRIX ||
           instruction->op == OP_STMATRIX;
}

#endif
