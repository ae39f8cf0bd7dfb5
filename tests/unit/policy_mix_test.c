// Random valid mixes of every registered policy, on random small machines. None changes the result
// of a program whose result does not depend on order, hangs, or loses count of anything.
#include <string.h>

#include "memory_rig.h"
#include "random_settings.h"

enum { MIXES = 60, RESULT_BYTES = 1 << 14, TABLE_WORDS = 1 << 14, THREADS = 96, BLOCKS = 8 };

// The table that they read starts at 64 KiB.
static const char *const PROGRAMS[] = {
    // Rows of differing lengths, each walked by one thread, through local memory too.
    ".local .align 4 .b8 own[16]; mul.lo.u32 %r0, %t, 68; mad.wide.u32 %d0, %r0, 1, %base;"
    "rem.u32 %r1, %t, 7; mov.u32 %r2, 0; st.local.u32 [own+4], %t;"
    "again: ld.global.u32 %r3, [%d0+65536]; and.b32 %r4, %r3, 0xfffc; mad.wide.u32 %d1, %r4, 1, "
    "%base;"
    "ld.global.u32 %r4, [%d1+65536]; mad.lo.u32 %r2, %r2, 31, %r4; add.u64 %d0, %d0, 4;"
    "setp.ne.u32 %p0, %r1, 0; sub.u32 %r1, %r1, 1; @%p0 bra again;"
    "ld.local.u32 %r3, [own+4]; add.u32 %r2, %r2, %r3; st.global.u32 [%own], %r2;",

    // Each thread rereads what it and, after a barrier, its neighbour have just written.
    "mov.u32 %r0, %tid.x; add.u32 %r1, %r0, 33; rem.u32 %r1, %r1, 96; sub.u32 %r1, %r1, %r0;"
    "mad.wide.s32 %d0, %r1, 4, %own; mov.u32 %r5, 3;"
    "again: ld.global.u32 %r2, [%own+65536]; ld.global.u32 %r3, [%own]; add.u32 %r2, %r2, %r3;"
    "st.global.u32 [%own], %r2; bar.sync 0; ld.global.u32 %r3, [%d0]; bar.sync 0;"
    "st.global.u32 [%own], %r3; and.b32 %r4, %r3, 60; mad.wide.u32 %d1, %r4, 1, %base;"
    "red.global.add.u32 [%d1+8192], %r2; sub.u32 %r5, %r5, 1; setp.ne.u32 %p0, %r5, 0; @%p0 bra "
    "again;",

    // A lock for each of eight totals, which at most one lane of a warp takes.
    "mov.u32 %r0, %tid.x; and.b32 %r0, %r0, (WARP_SZ - 1) | 31;"
    "setp.ne.u32 %p0, %r0, 0; @%p0 exit; ld.global.u32 %r1, [%own+65536];"
    "and.b32 %r2, %r1, 7; mad.wide.u32 %d0, %r2, 128, %base;"
    "again: atom.global.cas.b32 %r3, [%d0+12288], 0, 1; setp.ne.u32 %p1, %r3, 0; @%p1 bra again;"
    "membar.gl; ld.global.u32 %r3, [%d0+12292]; add.u32 %r3, %r3, %r1;"
    "st.global.u32 [%d0+12292], %r3; membar.gl; atom.global.exch.b32 %r3, [%d0+12288], 0;",

    // A block's oldest warp waits for its youngest, with no barrier to say so.
    "mov.u32 %r0, %tid.x; ld.global.u32 %r1, [%own+65536]; or.b32 %r1, %r1, 1;"
    "setp.ge.u32 %p0, %r0, 32; @%p0 bra tell;"
    "again: ld.volatile.global.u32 %r1, [%own+4352]; setp.eq.u32 %p1, %r1, 0; @%p1 bra again;"
    "tell: st.volatile.global.u32 [%own+4096], %r1;",
};

enum { FIRST_TO_SPIN = 2 };

static Rig *prepared(const char *settings)
{
    Rig *rig = rig_for("%s", settings);
    uint64_t seed = 5;
    for (unsigned i = 0; i <= TABLE_WORDS; i++)
        rig->words[TABLE_WORDS + i] = (uint32_t)next_random(&seed);
    return rig;
}

static void expect_accounts_to_hold(const Rig *rig, const char *mix)
{
    uint64_t hits = counted(rig, "l1.hits_same_warp") + counted(rig, "l1.hits_same_block") +
                    counted(rig, "l1.hits_other_block") + counted(rig, "l1.hits_prefetched");
    uint64_t loads = counted(rig, "l1.accesses") - counted(rig, "l1.writes");
    uint64_t misses = counted(rig, "l1.misses") - counted(rig, "l1.write_misses");
    cr_assert(slots_accounted(rig->result.counts) == counted(rig, "issue.slots"), "%s", mix);
    cr_assert(counted(rig, "issue.used") + counted(rig, "issue.paired") ==
                  counted(rig, "warp_instructions"),
              "%s", mix);
    cr_assert(counted(rig, "blocks") == BLOCKS, "%s", mix);
    // A load that hits in one sector and misses in another is not put down to anyone.
    cr_assert(hits + misses <= loads, "%s", mix);
    cr_assert(counted(rig, "l2.misses") <= counted(rig, "l2.accesses"), "%s", mix);
}

static void try_mix(const char *mix)
{
    Rig *rigs[] = {
        prepared(TEXT("%s sim.functional=true", mix)),
        prepared(TEXT("%s sim.max_cycles=20000000", mix)),
        prepared(TEXT("%s sim.max_cycles=20000000 sim.step=true sim.window=1", mix)),
    };
    // Warps that share a stack cannot spin on one another, as lanes of one warp cannot.
    bool shares_stacks = simtlab_selected(rigs[1]->config, "divergence.model", "tbc") ||
                         simtlab_selected(rigs[1]->config, "divergence.model", "large-warp");
    for (unsigned program = 0; program < (shares_stacks ? FIRST_TO_SPIN : COUNT_OF(PROGRAMS));
         program++) {
        const char *name = TEXT("program %u on %s", program, mix);
        for (unsigned i = 0; i < COUNT_OF(rigs); i++)
            cr_assert(try_kernel(rigs[i], BLOCKS, THREADS, PROGRAMS[program]), "%s: %s", name,
                      rigs[i]->error.message);
        cr_assert_arr_eq(rigs[1]->words, rigs[0]->words, RESULT_BYTES, "%s: wrong results", name);
        expect_accounts_to_hold(rigs[1], name);
        expect_same_counters(rigs[1], rigs[2], name);
    }
    for (unsigned i = 0; i < COUNT_OF(rigs); i++)
        simtlab_device_close(rigs[i]->device);
}

// SIMTLAB_MIXES=FIRST,COUNT tries others.
Test(policy_mixes, give_right_results_and_keep_their_accounts)
{
    Seeds seeds = seeds_from("SIMTLAB_MIXES", MIXES);
    for (uint64_t number = seeds.first; number < seeds.first + seeds.count; number++) {
        uint64_t seed = number;
        try_mix(random_policies(&seed));
    }
}
