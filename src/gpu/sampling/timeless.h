// Finds the launches whose instructions depend on how long things take, which sampling must time in
// full.
#ifndef GPU_SAMPLING_TIMELESS_H
#define GPU_SAMPLING_TIMELESS_H

#include "ir/program.h"

// A reason, such as "it reads a clock", or NULL.
const char *why_timing_matters(const Program *program);

#endif
