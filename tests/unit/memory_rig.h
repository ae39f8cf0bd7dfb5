// What the tests of clocks, block schedulers and the memory system's policies share.
#ifndef TESTS_MEMORY_RIG_H
#define TESTS_MEMORY_RIG_H

#include "rig.h"

void expect_same_counters(const Rig *rig, const Rig *reference, const char *what);
// Runs a kernel that races through scattered memory, in more blocks than fit, stepping and with
// several windows. Returns the stepped run.
const Rig *expect_every_window_agrees(const char *machine);
// The settings are for the plain machine.
void expect_impossible(const char *settings, const char *part);

#endif
