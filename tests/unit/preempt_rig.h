// For tests in which kernels meet on one GPU.
#ifndef TESTS_PREEMPT_RIG_H
#define TESTS_PREEMPT_RIG_H

#include "rig.h"

// The word of the rig's memory that each thread of an urgent kernel adds one to.
enum { URGENT_WORD = RIG_BYTES / 4 - 1 };

// Queues an urgent kernel, for the next kernel that the rig runs to be interrupted by.
void interrupt_at(Rig *rig, uint64_t cycle, unsigned blocks, unsigned threads, int priority);
// The same with any kernel, which is given that word's address.
void interrupt_with(Rig *rig, uint64_t cycle, const ModuleSource *source, const char *kernel,
                    Launch launch);
// Over all kernels so far.
uint64_t in_all(const Rig *rig, const char *counter);
void expect_same_totals(const Rig *rig, const Rig *reference, const char *what);

#endif
