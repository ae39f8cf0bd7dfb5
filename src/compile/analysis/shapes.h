// How one instruction passes on uniform and affine values.
#ifndef COMPILE_ANALYSIS_SHAPES_H
#define COMPILE_ANALYSIS_SHAPES_H

#include "ir/program.h"
#include "simtlab/uniformity.h"

// Of %tid.x, %tid.y or %tid.z, within any warp of a block.
SimtlabShape shape_of_thread_index(const unsigned block[3], unsigned width, unsigned axis);
// Everything but the marks themselves.
SimtlabShapes shape_rules(const Program *program, const Instruction *instruction,
                          const uint8_t thread_index[3]);

#endif
