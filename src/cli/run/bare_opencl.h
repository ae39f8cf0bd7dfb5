// OpenCL C files, with no host program.
#ifndef CLI_RUN_BARE_OPENCL_H
#define CLI_RUN_BARE_OPENCL_H

#include "api/opencl/kernels/kernels.h"
#include "cli/cli.h"

DeviceModule *load_opencl_file(Arena *arena, Device *device, const char *path);
// Launches one kernel through the runner. Returns the exit status.
int run_bare_opencl(Options *options, Runner *runner, const char *path);

#endif
