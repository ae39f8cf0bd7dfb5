// What the tests of last-use marks, regions and small register files share.
#ifndef TESTS_REGISTER_RIG_H
#define TESTS_REGISTER_RIG_H

#include "memory_rig.h"

// One scheduler. A physical file of virtual.share percent has that many registers.
#define ONE_FILE                                                                 \
    "plain core.count=1 core.schedulers=1 core.threads=512 core.registers=3200 " \
    "memory.partitions=1 "
#define FIXED_MEMORY "memory.model=fixed memory.latency=200 "

// Registers are given out from the lowest, so these are R0 to R3. The first three have patterns.
#define FOUR_VALUES                                                 \
    "mov.u32 %r0, %tid.x; mov.u32 %r1, %smid; shl.b32 %r2, %r0, 2;" \
    "mul.lo.u32 %r3, %r0, %r0;"
#define STORE_FOUR                                                            \
    "st.shared.u32 [0], %r0; st.shared.u32 [0], %r1; st.shared.u32 [0], %r2;" \
    "st.shared.u32 [0], %r3;"

enum { R0 = SIMTLAB_PREDICATES, R1, R2, R3 };

// With a little shared memory, since a store there uses a value and does nothing else.
static inline Rig *with_shared(Rig *rig)
{
    rig->dynamic_shared = 8;
    return rig;
}
#define register_rig(...) with_shared(rig_for(__VA_ARGS__))

// When a warp last issued an instruction.
uint64_t issued_at(const Issues *issues, unsigned warp, uint32_t pc);
// Calls `spoil` on the compiled program, before its first instruction reads anything.
void spoil_before_running(Rig *rig, void (*spoil)(const Program *program));
// Runs a kernel of locks, barriers and divergence under every divergence model, with and without
// stepping, and checks its results. Returns the least that any of them counted of `counter`.
uint64_t expect_every_model_finishes(const char *settings, const char *counter);

#endif
