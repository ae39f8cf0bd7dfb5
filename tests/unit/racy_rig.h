// For tests that a way of running changes nothing at all.
#ifndef TESTS_RACY_RIG_H
#define TESTS_RACY_RIG_H

#include "rig.h"

// Runs a kernel whose values depend on the order of everything, twice. Returns the rig.
Rig *race_twice(Rig *rig);
// In their last kernels' counters and profiles, and in their memory.
void expect_identical(const Rig *rig, const Rig *reference, const char *name);

#endif
