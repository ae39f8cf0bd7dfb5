// Two captured programs on one GPU. Each runs alone first, for its turnaround to be measured by.
#ifndef CLI_RUN_PAIR_H
#define CLI_RUN_PAIR_H

#include "api/saved/captured.h"
#include "cli/cli.h"

typedef struct {
    const char *paths[TENANTS];
    Captured programs[TENANTS];
    Device *guest; // has the second's memory
} Pair;

void check_pair(const Options *options, const Config *config);
// Returns the exit status. The pair is to be closed after the runner's devices.
int run_pair(Pair *pair, const Options *options, Runner *runner);
void pair_close(Pair *pair);
void print_pair(const json_t *stats, FILE *file);

#endif
