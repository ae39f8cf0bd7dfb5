// Runs the copies and launches of an Accel-Sim trace.
#ifndef CLI_RUN_REPLAY_H
#define CLI_RUN_REPLAY_H

#include "cli/cli.h"
#include "front/trace/files.h"

// Refuses the options and the settings that need more than a trace holds.
void check_replayable(const Options *options, const Config *config);
// Returns the exit status.
int replay_trace(Options *options, Runner *runner, const char *path);
// The files that a trace is made of.
Words trace_inputs(Arena *arena, const char *path);

#endif
