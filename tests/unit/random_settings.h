// For tests that try many machines. Settings are written as rig_for() takes them.
#ifndef TESTS_RANDOM_SETTINGS_H
#define TESTS_RANDOM_SETTINGS_H

#include "rig.h"

bool is_valid(const char *settings);
const char *with_if_valid(const char *settings, const char *key, const char *value);
// False for GCN's, and for the faulty ones that tests declare, which have no summary.
bool can_run_ptx(const SimtlabMechanism *mechanism);
// One of the words that a switch, a choice or a policy accepts.
const char *random_word(const SimtlabParameter *parameter, uint64_t *seed);
// A mechanism's parameters start with its name.
bool belongs_to_one_of(const SimtlabParameter *parameter, Mechanisms mechanisms);
// Gives random values to the parameters of every mechanism that the settings select.
const char *with_smaller_structures(const char *settings, uint64_t *seed);
const char *with_small_queues(const char *settings, uint64_t *seed);
// A small machine, with a random choice at every seam.
const char *random_policies(uint64_t *seed);
// The same, of the choices that are valid with some settings, each of which follows a space.
const char *random_policies_with(const char *settings, uint64_t *seed);

typedef struct {
    uint64_t first, count;
} Seeds;

// Fewer under AddressSanitizer, which repeats the plain build's at several times the cost.
uint64_t trials_of(uint64_t usual_count);
// The environment variable, if set, is FIRST or FIRST,COUNT.
Seeds seeds_from(const char *variable, uint64_t usual_count);

#endif
