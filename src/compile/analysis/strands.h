// Strands, as simtlab/operand_file.h has them, and the values that live within each.
#ifndef COMPILE_ANALYSIS_STRANDS_H
#define COMPILE_ANALYSIS_STRANDS_H

#include "compile/analysis/graph.h"
#include "simtlab/operand_file.h"

// A fetch is the first read of a value that only the main file has.
typedef enum { USE_WRITE, USE_FETCH, USE_READ } UseKind;

typedef struct {
    UseKind kind;
    uint32_t pc;
    unsigned position; // among the instruction's general sources
    SimtlabPlace *place;
} Use;

// Writes and fetches of one register, and every read in the strand that only they can reach.
typedef struct {
    ARRAY(Use) uses; // in order of PC
    bool needs_main; // something else may read it
} Web;

typedef ARRAY(Web) Webs;

// By PC, with every operand in the main file. It lives in the program's arena.
SimtlabPlacement *find_strands(Arena *scratch, const Program *program);
// In webs.c.
Webs find_webs(Arena *scratch, const Program *program, SimtlabPlacement *marks);

#endif
