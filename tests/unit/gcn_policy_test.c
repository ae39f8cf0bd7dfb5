// Every mechanism that an AMD preset accepts runs GCN code to the right result.
#include <string.h>

#include "gcn_rig.h"
#include "preempt_rig.h"
#include "random_settings.h"

enum { GROUPS = 12, ITEMS = 256, OUT = 1 << 14, TOTAL = 1 << 15 }; // the last two in words

// Work-item i sums (i % 4 + 1) words that are 4 KiB apart, passes the sum through the LDS to item
// i ^ 64 of its group, and that stores it and adds it to a total.
static const char KERNEL[] =
    "s_lshl_b32 s7, s6, 10; v_add_u32 v2, vcc, s7, v1; v_mov_b32 v3, v2;"
    "v_and_b32 v4, 3, v0; v_mov_b32 v5, 0; s_mov_b64 s[20:21], exec;"
    "again: buffer_load_dword v6, v3, s[8:11], 0 offen; v_add_u32 v3, vcc, 4096, v3;"
    "v_add_u32 v4, vcc, -1, v4; s_waitcnt vmcnt(0); v_add_u32 v5, vcc, v5, v6;"
    "v_cmpx_le_i32 vcc, 0, v4; s_cbranch_execnz again; s_mov_b64 exec, s[20:21];"
    "ds_write_b32 v1, v5; v_xor_b32 v7, 256, v1; s_waitcnt lgkmcnt(0); s_barrier;"
    "ds_read_b32 v5, v7; s_mov_b32 s22, 0x10000; s_mov_b32 s23, 0x20000; s_waitcnt lgkmcnt(0);"
    "buffer_store_dword v5, v2, s[8:11], s22 offen; buffer_atomic_add v5, off, s[8:11], s23";

static Bytes assemble_small(const char *body)
{
    Rig *rig = gcn_rig(GCN3, "");
    rig->tuning = "workitem_vgpr_count = 8\nwavefront_sgpr_count = 24";
    return assemble_gcn(rig, body);
}

static Rig *small_machine(const char *setting)
{
    return gcn_rig(GCN3, TEXT("memory.partitions=4 l2.size=256KiB %s", setting));
}

static void interrupt(Rig *rig, uint64_t cycle, Bytes object)
{
    ModuleSource source = {.images = &object, .image_count = 1, .name = "urgent.o"};
    interrupt_with(rig, cycle, &source, "test",
                   (Launch){.grid = {1, 1, 1}, .block = {64, 1, 1}, .priority = -1});
}

static void expect_right(Rig *rig, const char *setting, Bytes object)
{
    rig->dynamic_shared = 4 * ITEMS;
    for (unsigned i = 0; i < OUT; i++)
        rig->words[i] = i;
    cr_assert(try_object(rig, GROUPS, ITEMS, object), "%s: %s", setting, rig->error.message);
    uint32_t total = 0;
    for (unsigned i = 0; i < GROUPS * ITEMS; i++) {
        unsigned terms = i % 4 + 1;
        uint32_t sum = terms * (i ^ 64) + 1024 * terms * (terms - 1) / 2;
        cr_assert(rig->words[OUT + i] == sum, "%s: word %u", setting, i);
        total += sum;
    }
    cr_expect(rig->words[TOTAL] == total, "%s", setting);
}

Test(gcn_policies, each_that_is_accepted_gives_the_right_result)
{
    Bytes object = assemble_small(KERNEL);
    const Registry *all = registry();
    for (unsigned i = 0; i < all->parameter_count; i++) {
        const SimtlabParameter *parameter = all->parameters[i];
        if (parameter->kind != SIMTLAB_KIND_POLICY && parameter->kind != SIMTLAB_KIND_FILTERS)
            continue;
        bool must_work = strcmp(parameter->key, "warp.scheduler") == 0 ||
                         strcmp(parameter->key, "l1.replacement") == 0;
        Words words = parameter_choices(lasting_arena(), parameter);
        EACH (word, words) {
            const char *setting = TEXT("%s=%s", parameter->key, *word);
            const SimtlabMechanism *mechanism = find_mechanism(parameter->choices, *word);
            if (mechanism && *mechanism->summary &&
                (must_work ||
                 is_valid(TEXT("r9-nano core.count=4 memory.partitions=4 %s", setting)))) {
                Rig *rig = small_machine(setting);
                expect_right(rig, setting, object);
                simtlab_device_close(rig->device);
            }
        }
    }
}

Test(gcn_policies, preemption_changes_no_result)
{
    static const char *const POLICIES[] = {"switch", "flush", "chimera"};
    Bytes object = assemble_small(KERNEL);
    Bytes urgent = assemble_small("");
    Seeds seeds = seeds_from("SIMTLAB_PREEMPTIONS", 18);
    uint64_t switched = 0;
    uint64_t flushed = 0;
    for (uint64_t number = seeds.first; number < seeds.first + seeds.count; number++) {
        uint64_t seed = number;
        const char *setting = TEXT("core.count=2 core.blocks=2 launch.latency=0 preempt.policy=%s",
                                   POLICIES[number % 3]);
        Rig *rig = small_machine(setting);
        for (uint64_t cycle = 0; cycle < 12000;)
            interrupt(rig, cycle += next_random(&seed) % 6000, urgent);
        expect_right(rig, TEXT("%s, trial %lu", setting, number), object);
        switched += in_all(rig, "preempt.switched");
        flushed += in_all(rig, "preempt.flushed");
        simtlab_device_close(rig->device);
    }
    cr_expect(switched && flushed);
}

// 2,000 rounds of three instructions, each of which takes at least four cycles.
#define DAWDLE \
    "s_movk_i32 s30, 2000; idle: s_sub_u32 s30, s30, 1; s_cmp_lg_u32 s30, 0; s_cbranch_scc1 idle"

static Rig *interrupted(const char *body)
{
    Rig *rig = gcn_rig(GCN3, "core.count=1 core.blocks=1 launch.latency=0 preempt.policy=flush");
    rig->words[1] = 40;
    interrupt(rig, 12000, assemble_small(""));
    run_gcn(rig, 1, 64, TEXT("%s; s_waitcnt vmcnt(0);" DAWDLE, body));
    EXPECT_EQ(in_all(rig, "preempt.flushed") + in_all(rig, "preempt.drained"), 1);
    return rig;
}

Test(gcn_policies, a_group_that_overwrote_what_a_scalar_load_read_is_not_flushed)
{
    for (unsigned word = 1; word <= 2; word++) {
        const Rig *rig = interrupted(
            TEXT("s_load_dwordx2 s[20:21], s[8:9], 0; s_waitcnt lgkmcnt(0); v_mov_b32 v2, s21;"
                 "v_add_u32 v2, vcc, 2, v2; buffer_store_dword v2, off, s[8:11], 0 offset:%u",
                 4 * word));
        EXPECT_EQ(rig->words[word], 42);
        EXPECT_EQ(in_all(rig, "preempt.flushed"), word == 2);
    }
}

#define STORE_THE_TIME                                             \
    "s_memtime s[20:21]; s_waitcnt lgkmcnt(0); v_mov_b32 v2, s20;" \
    "buffer_store_dword v2, off, s[8:11], 0"

Test(gcn_policies, a_kernel_that_reads_the_time_is_neither_flushed_nor_sampled)
{
    EXPECT_EQ(in_all(interrupted(STORE_THE_TIME), "preempt.flushed"), 0);
    Rig *rig = gcn_rig(GCN3, "sim.sample=true");
    run_gcn(rig, 1, 64, STORE_THE_TIME);
    cr_assert(rig->result.must_time);
    expect_text(rig->result.must_time, "clock");
}
