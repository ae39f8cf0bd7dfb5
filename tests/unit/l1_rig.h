// What the tests of the L1's policies share.
#ifndef TESTS_L1_RIG_H
#define TESTS_L1_RIG_H

#include "memory_rig.h"

// Stores take no way in it.
#define ONE_L1 "plain core.count=1 core.schedulers=1 l1.index=modulo l1.write_allocate=false "

// Loads a sector of each of these lines, A being the first, each after the one before has come.
const char *loads_of(const char *lines);
// One warp does that.
Rig *after_loading(const char *settings, const char *lines);

// The transactions of plain loads, in the order that the L1 takes them: a letter for each line, and
// another for its outcome: h(it), j(oined a miss), m(iss) or b(ypassed).
typedef struct {
    const Rig *rig;
    char lines[4096], outcomes[4096];
    uint64_t cycles[4096];
    unsigned warps[4096], count;
} Loads;

const Loads *record_loads(Rig *rig);
#define LOADS_IN(rig) ((const Loads *)(rig)->sink.self)

// In an L1 that places sectors as they come, and one that reserves whole lines. Returns the second.
const Rig *expect_every_l1_agrees(const char *settings);

#endif
