// simtlab run, replay and recover, in steps: check all that was asked for, run it with a journal in
// a workspace, and write the results from that.
#ifndef CLI_RUN_RUN_H
#define CLI_RUN_RUN_H

#include "cli/cli.h"

typedef struct {
    Journal journal;
    int status, signal;
    double seconds; // zero if the run was another process's
    struct rusage usage;
} Ending;

// program.c
void run_program(Options *options, const Config *config, Ending *ending);

// workspace.c: a temporary folder with the run's configuration and its journal. Until it is
// removed, it holds all that the statistics need, so it is left behind if they cannot be written.
typedef struct {
    const char *folder, *config, *journal;
} Workspace;

Workspace workspace_at(Arena *arena, const char *folder);
// A process has at most one.
Workspace workspace_create(const Options *options, const Config *config);
void workspace_remove(const Workspace *workspace);
// Removes this process's, if it has one.
void workspace_close(void);

// results.c. The check also gives "-" its meaning.
void check_results(Options *options);
json_t *gather_results(const Options *options, const Config *config, const Ending *ending);
void print_results(const Options *options, const Journal *journal, const json_t *stats);
void write_results(const Options *options, json_t *stats);

// what_if.c
typedef struct {
    uint64_t causes;   // a bit for each to remove
    off_t input_start; // where standard input was before the program ran, if it is a file
} WhatIf;

WhatIf plan_what_if(const Options *options, const Config *config);
// Returns the signal that interrupted it, or 0.
int add_what_ifs(const Options *options, const WhatIf *plan, json_t *stats);
void print_what_ifs(const json_t *stats, FILE *file);

// recordings.c. The check also sets the paths that the simulation writes to, and changes no file.
void check_recordings(Options *options, const Config *config);
void create_recordings(const Options *options);
// Once nothing more will be added. Unless a write has failed, they take their own names. False,
// after saying why, if one cannot be ended.
bool end_recordings(bool has_loss);

// bare_ptx.c and bare_opencl.c. Each launches one kernel through the runner, and returns the exit
// status.
int run_bare_ptx(Options *options, Runner *runner, const char *path);
int run_bare_opencl(Options *options, Runner *runner, const char *path);

// kernel_arguments.c
typedef struct {
    Type type; // of a buffer's elements; TYPE_NONE for a scalar
    uint64_t address, count;
} Buffer;

// Puts the value of one --arg in a parameter's place.
Buffer bind_argument(Arena *arena, Device *device, const char *text, const Symbol *parameter,
                     uint8_t *place);
// What --print names, given each argument's buffer.
void check_prints(const Options *options, const Buffer *buffers);
void print_buffers(const Options *options, Device *device, const Buffer *buffers);

#endif
