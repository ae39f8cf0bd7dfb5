// Reads the configurations of GPGPU-Sim 3 and 4, and of Accel-Sim.
#ifndef BASE_GPGPUSIM_GPGPUSIM_H
#define BASE_GPGPUSIM_GPGPUSIM_H

#include "base/config.h"

bool is_gpgpusim_file(const char *path, const char *text);
// Starts from the nearest preset. Each option that it cannot honour becomes a remark.
bool gpgpusim_load(Config *config, Arena *scratch, const char *path, const char *text,
                   Error *error);

#endif
