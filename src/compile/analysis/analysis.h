// Analyses of compiled code. They change no instruction, and run only when first asked for.
#ifndef COMPILE_ANALYSIS_ANALYSIS_H
#define COMPILE_ANALYSIS_ANALYSIS_H

#include "ir/program.h"

// The result of `analyse`, which is called once for each program and setting. What it keeps comes
// from the program's arena.
typedef const void *Analyse(const Program *program, uint64_t setting);
const void *analysis_of(const Program *program, Analyse *analyse, uint64_t setting);

#endif
