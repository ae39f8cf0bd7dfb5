// The command line's side of checkpoints and captures.
#ifndef CLI_RUN_SAVED_H
#define CLI_RUN_SAVED_H

#include "api/saved/captured.h"
#include "cli/cli.h"

// By its first bytes, or by its name in case those are damaged.
bool is_capture(const char *path);
// Refuses now whatever would fail later, and makes the paths absolute.
void check_saving(Options *options, bool has_program);
// Returns the exit status. `captured` is to be closed after the runner's devices.
int run_captured(Captured *captured, Runner *runner, const char *path);
// Its launch, and whether that left the same memory as before; and the same in words.
json_t *captured_result(const Captured *captured, ErrorKind ending);
void print_replayed(const json_t *entry, FILE *file);
void print_saved(const Options *options, const json_t *stats, FILE *file);
// False, after saying so, if the run never came to the launch that it was to save or resume at.
bool check_saved(const Options *options, const Journal *journal);

#endif
