#include "racy_rig.h"

// It races on purpose, and uses every kind of memory, a barrier, divergence and a fence.
static const char RACY[] =
    ".local .align 8 .b8 own[64]; mov.u32 %r0, %t; mov.u32 %r9, 0; and.b32 %r8, %t, 3;"
    "again: mad.lo.u32 %r0, %r0, 1664525, 1013904223; shr.u32 %r1, %r0, 19;"
    "mad.wide.u32 %d0, %r1, 4, %base; ld.global.u32 %r2, [%d0]; add.u32 %r0, %r0, %r2;"
    "and.b32 %r3, %r0, 0x30; setp.eq.u32 %p0, %r3, 0; @%p0 bra atomic;"
    "st.global.u32 [%d0], %r0; and.b32 %r4, %r1, 0xfc; st.shared.u32 [%r4], %r0; bra join;"
    "atomic: atom.global.add.u32 %r2, [%d0], %t; ld.volatile.global.u32 %r4, [%base];"
    "xor.b32 %r0, %r2, %r4; cvt.rn.f32.u32 %r5, %r0; sqrt.approx.f32 %r5, %r5; add.u32 %r0, %r0, "
    "%r5;"
    "join: mov.u32 %r4, own; add.u32 %r4, %r4, %r3; st.local.u32 [%r4], %r0;"
    " add.u32 %r9, %r9, 1; setp.le.u32 %p1, %r9, %r8; @%p1 bra again;"
    "bar.sync 0; and.b32 %r4, %r0, 0xfc; ld.shared.u32 %r2, [%r4]; ld.local.u32 %r3, [own+16];"
    "ld.const.u32 %r5, [table+4];";
static const char SHUFFLE[] = "shfl.sync.down.b32 %r2, %r2, 1, 31, -1;";
static const char ENDING[] =
    "membar.gl; mov.u32 %r6, %clock; add.u32 %r2, %r2, %r3; mad.lo.u32 %r2, %r2, %r5, %r6;"
    "st.global.u32 [%own], %r2;";

Rig *race_twice(Rig *rig)
{
    rig->dynamic_shared = 256;
    rig->prelude = ".const .u32 table[2] = {3, 5};";
    const char *body = TEXT("%s%s%s", RACY, warp_width(rig->config) == 32 ? SHUFFLE : "", ENDING);
    run_kernel(rig, 20, 96, body);
    run_kernel(rig, 20, 96, body);
    return rig;
}

void expect_identical(const Rig *rig, const Rig *reference, const char *name)
{
    for (unsigned i = 0; i < registry()->counter_count; i++) {
        const char *counter = registry()->counters[i]->name;
        cr_assert(counted(rig, counter) == counted(reference, counter), "%s: %s is %lu, not %lu",
                  name, counter, counted(rig, counter), counted(reference, counter));
    }
    cr_assert_arr_eq(rig->words, reference->words, 1 << 16, "%s: the values differ", name);
    cr_assert_arr_eq(rig->result.profile, reference->result.profile,
                     rig->program->code.count * sizeof(Profile), "%s: the profile differs", name);
}
