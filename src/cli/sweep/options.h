// What a sweep's flags say, which a file's keys can say too.
#ifndef CLI_SWEEP_OPTIONS_H
#define CLI_SWEEP_OPTIONS_H

#include "cli/sweep/sweep.h"

typedef enum {
    PROGRAM,
    GPU,
    SET,
    VARIANT,
    VARY,
    PLUGIN,
    INPUT,
    SBATCH,
    // A file cannot repeat these.
    FUNCTIONAL,
    SAMPLE,
    TIME_KERNELS,
    MAX_CYCLES,
    TIMEOUT,
    JOBS,
    THREADS,
    OUT,
    CSV,
    SLURM,
    PARTITION,
    TIME,
    MEMORY,
    ACCOUNT,
    MAX_QUEUED,
    // A file cannot give these.
    NO_WAIT,
    CANCEL,
    LOCAL,
    FROM_FILE,
    RETRY,
    LIST,
    COLLECT,
    QUIET,
    SWEEP_FLAG_COUNT
} SweepFlag;

extern const CommandFlag SWEEP_FLAGS[SWEEP_FLAG_COUNT + 1];

// Where something was said: in a file, or on the command line.
typedef struct {
    const char *folder, *origin;
} Place;

void apply_sweep_flag(Sweep *sweep, SweepFlag flag, const char *value, Place place);
// file.c
void fill_in_from_file(Sweep *sweep, const char *path);

#endif
