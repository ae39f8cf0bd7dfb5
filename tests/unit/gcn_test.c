// GCN's wavefronts: their start, their control flow and their accesses.
#include <string.h>

#include "check_rig.h"
#include "exec/cpu.h"
#include "exec/floats.h"
#include "gcn_rig.h"

#define LDS "workgroup_group_segment_byte_size = 4096"

static const char *const MODES[] = {"", "sim.functional=true"};

// 150 of 192 work-items pass the test, which leaves the last group's second wavefront empty.
Test(gcn, saxpy_runs_under_exec_timed_and_untimed)
{
    EACH_GENERATION (generation)
        for (unsigned functional = 0; functional < 2; functional++) {
            Rig *rig = gcn_rig(generation, functional ? "sim.functional=true" : "");
            for (unsigned i = 0; i < 512; i++)
                rig->words[i] = float_bits((float)i);
            run_gcn(
                rig, 2, 96,
                "s_mul_i32 s12, s6, 96; v_mad_u32_u24 v2, v0, 1, s12; v_lshlrev_b32 v1, 2, v2;"
                "v_cmp_gt_u32 vcc, 150, v2; s_and_saveexec_b64 s[12:13], vcc;"
                "s_cbranch_execz done; buffer_load_dword v2, v1, s[8:11], 0 offen;"
                "buffer_load_dword v3, v1, s[8:11], 0 offen offset:1024; s_waitcnt vmcnt(0);"
                "v_mac_f32 v3, 2.0, v2; buffer_store_dword v3, v1, s[8:11], 0 offen offset:1024;"
                "done:");
            for (unsigned i = 0; i < 256; i++)
                EXPECT_EQ(rig->words[256 + i],
                          float_bits((float)(256 + i + (i < 150 ? 2 * i : 0))));
            // Eleven instructions come before EXEC changes, and the branch and s_endpgm after.
            EXPECT_EQ(counted(rig, "warp_instructions"), 4 * 13 + 3 * 5);
            EXPECT_EQ(counted(rig, "thread_instructions"), 192 * 11 + 150 * 7);
        }
}

#define STORE(reg) "s_waitcnt 0; buffer_store_dword " reg ", v1, s[8:11], 0 offen;"

// Only lanes that are enabled can set a bit of a mask, even if that is none of them.
Test(gcn, comparisons_narrow_exec_and_clear_the_bits_of_idle_lanes)
{
    Rig *rig = gcn_rig(GCN3, "");
    run_gcn(rig, 1, 64,
            "v_cmpx_lt_u32 vcc, 40, v0; v_readfirstlane_b32 s12, v1; v_cmp_gt_u32 s[14:15], 43, v0;"
            "v_mov_b32 v0, 0; s_mov_b64 exec, 0; v_cmp_eq_u32 vcc, v0, v0; s_mov_b64 exec, 1;"
            "s_cbranch_vccnz done; v_mov_b32 v2, s12; v_mov_b32 v3, s14; v_mov_b32 v4, s15;"
            "v_readlane_b32 s12, v0, 40; v_mov_b32 v5, s12;"
            "buffer_store_dwordx4 v[2:5], off, s[8:11], 0; done:");
    EXPECT_EQ(rig->words[0], 4 * 41);
    EXPECT_EQ(rig->words[1], 0);
    EXPECT_EQ(rig->words[2], 3 << 9);
    EXPECT_EQ(rig->words[3], 40);
}

// The callee keeps a scalar in lane 40, though there are only three work-items.
Test(gcn, calls_keep_a_stack_in_scratch_and_scalars_in_idle_lanes)
{
    EACH_GENERATION (generation) {
        Rig *rig = gcn_rig(generation, MODES[generation]);
        rig->tuning = "workitem_private_segment_byte_size = 16";
        rig->prelude = ".globl f\n.type f,@function\nf: s_or_saveexec_b64 s[20:21], -1\n"
                       "buffer_store_dword v5, off, s[0:3], s32 offset:4\ns_waitcnt 0\n"
                       "v_writelane_b32 v5, 0, 40\nbuffer_load_dword v5, v6, s[0:3], 0 offen\n"
                       "s_waitcnt 0\ns_mov_b64 exec, s[20:21]\ns_setpc_b64 s[30:31]";
        run_gcn(
            rig, 1, 3,
            "s_movk_i32 s32, 8 * 64; s_mov_b64 exec, -1; v_mov_b32 v6, 12; s_mov_b64 exec, 7;"
            "v_writelane_b32 v5, 33, 40; s_getpc_b64 s[4:5]; s_add_u32 s4, s4, f@gotpcrel32@lo+4;"
            "s_addc_u32 s5, s5, f@gotpcrel32@hi+12; s_load_dwordx2 s[4:5], s[4:5], 0;"
            "s_waitcnt 0; s_swappc_b64 s[30:31], s[4:5]; v_readlane_b32 s12, v5, 40;"
            "v_mbcnt_lo_u32_b32 v2, -1, 0; v_mul_u32_u24 v2, s12, v2;" STORE("v2"));
        for (unsigned i = 0; i < 4; i++)
            EXPECT_EQ(rig->words[i], i < 3 ? 33 * i : 0);
    }
}

// 32 banks serve a wavefront in halves. A stride of two words doubles that, for each of a pair.
Test(gcn, lds_pairs_cross_a_barrier_and_conflict_twice)
{
    for (unsigned mode = 0; mode < COUNT_OF(MODES); mode++) {
        Rig *rig = gcn_rig(GCN1, MODES[mode]);
        rig->tuning = LDS;
        run_gcn(
            rig, 1, 128,
            "v_lshlrev_b32 v2, 3, v0; ds_write2_b32 v2, v0, v1 offset1:1; s_waitcnt 0; s_barrier;"
            "v_xor_b32 v2, 0x100, v1; ds_read2st64_b32 v[2:3], v2 offset1:2; s_waitcnt 0;"
            "v_mad_u32_u24 v2, v3, 1, v2;" STORE("v2"));
        for (unsigned i = 0; i < 128; i++)
            EXPECT_EQ(rig->words[i], (2 * ((i ^ 64) / 2) + 64) * (i % 2 ? 4 : 1));
        if (mode == 0)
            EXPECT_EQ(counted(rig, "shared.bank_conflicts"), 2 * 2 * 2);
    }
}

// Word i of the LDS holds i.
Test(gcn, an_lds_pair_has_its_offsets_in_any_order_and_writes_once_if_they_are_equal)
{
    for (unsigned mode = 0; mode < COUNT_OF(MODES); mode++) {
        Rig *rig = gcn_rig(GCN3, MODES[mode]);
        rig->tuning = LDS;
        run_gcn(rig, 1, 128,
                "ds_write2_b32 v1, v0, v1; s_waitcnt 0; s_barrier; v_and_b32 v2, 0xf8, v1;"
                "ds_read2_b64 v[2:5], v2 offset0:9 offset1:2; s_waitcnt 0;"
                "v_mad_u32_u24 v2, v3, 64, v4;" STORE("v2"));
        for (unsigned i = 0; i < 128; i++)
            EXPECT_EQ(rig->words[i], 64 * ((i & 62) + 19) + (i & 62) + 4);
    }
}

// The host has a different way for each reach.
Test(gcn, lanes_gather_words_from_a_span_of_any_length_at_each_cpu_level)
{
    enum { SPANS = 70 };
    Bytes object = assemble_gcn(
        gcn_rig(GCN1, ""), "v_mul_u32_u24 v2, s6, v0;"
                           "v_lshrrev_b32 v2, 6, v2; v_lshlrev_b32 v2, 2, v2; v_mov_b32 v3, 0;"
                           "buffer_load_dword v2, v[2:3], s[8:11], 0 addr64; s_lshl_b32 s12, s6, 8;"
                           "s_waitcnt 0; buffer_store_dword v2, v1, s[8:11], s12 offen offset:512");
    for (CpuLevel level = CPU_BASELINE; level < CPU_LEVELS && cpu_supports(level); level++) {
        Rig *rig = gcn_rig(GCN1, TEXT("sim.functional=true sim.cpu=%s", cpu_name(level)));
        for (unsigned i = 0; i < SPANS; i++)
            rig->words[i] = 100 + i;
        cr_assert(try_object(rig, SPANS, 64, object), "%s", rig->error.message);
        for (unsigned i = 0; i < 64 * SPANS; i++)
            EXPECT_EQ(rig->words[128 + i], 100 + i / 64 * (i % 64) / 64);
    }
}

Test(gcn, an_lds_vector_is_aligned_as_a_whole_and_both_of_a_pair_are_in_bounds)
{
    static const struct {
        const char *body, *words;
        ErrorKind kind;
    } CASES[] = {
        {"ds_read_b64 v[2:3], v1", "0x4: ds_read_b64 v[2:3], v1 needs a multiple of 8",
         ERROR_MISALIGNED},
        {"ds_write2_b64 v1, v[2:3], v[4:5] offset1:1", "needs a multiple of 8", ERROR_MISALIGNED},
        {"v_mov_b32 v2, 4; ds_read_b96 v[2:4], v2 offset:4", "multiple of 16", ERROR_MISALIGNED},
        {"ds_read2st64_b32 v[2:3], v1 offset1:16", "shared read of 4 bytes at 0x1000",
         ERROR_ADDRESS},
    };
    for (unsigned i = 0; i < 2 * COUNT_OF(CASES); i++) {
        Rig *rig = gcn_rig(GCN3, MODES[i % 2]);
        rig->tuning = LDS;
        cr_expect(!try_gcn(rig, 1, 64, CASES[i / 2].body));
        expect_error(rig, CASES[i / 2].kind, CASES[i / 2].words);
    }
}

Test(gcn, the_global_data_store_is_shared_by_groups_within_what_m0_allows)
{
    EACH_GENERATION (generation) {
        Rig *rig = gcn_rig(generation, "");
        rig->tuning = "gds_segment_byte_size = 64";
        const char *tickets = "s_mov_b32 m0, 0x100008; v_mov_b32 v2, 0; v_mov_b32 v3, 4;"
                              "ds_add_rtn_u32 v1, v2, v3 offset:%u gds;" STORE("v3");
        run_gcn(rig, 5, 64, TEXT(tickets, 4));
        for (unsigned i = 0; i <= 320; i++)
            EXPECT_EQ(rig->words[i], i < 320 ? 4 : 0);
        cr_expect(!try_gcn(rig, 1, 64, TEXT(tickets, 8)));
        expect_error(rig, ERROR_ADDRESS, "beyond the 8 bytes that M0 allows");
    }
}

// A buffer's compare and swap has its operands the other way round from the LDS's.
Test(gcn, atomics_take_their_operands_in_the_order_of_their_format)
{
    Rig *rig = gcn_rig(GCN1, "");
    rig->tuning = LDS;
    rig->words[1] = 5;
    rig->words[2] = 9;
    run_gcn(rig, 1, 1,
            "v_mov_b32 v2, 7; v_mov_b32 v3, 5; ds_write_b32 v1, v3; ds_cmpst_b32 v1, v3, v2;"
            "ds_rsub_u32 v1, v3; ds_read_i8 v4, v1; s_waitcnt 0;"
            "buffer_atomic_cmpswap v[2:3], off, s[8:11], 0 offset:4 glc; s_waitcnt 0;"
            "buffer_atomic_sub v2, off, s[8:11], 0 offset:8;" STORE("v4"));
    EXPECT_EQ(rig->words[0], (uint32_t)-2);
    EXPECT_EQ(rig->words[1], 7);
    EXPECT_EQ(rig->words[2], 4);
}

// 64 lanes of 12 bytes, from byte 4, end in the 25th sector.
Test(gcn, flat_vectors_need_only_be_aligned_to_words)
{
    Rig *rig = gcn_rig(GCN3, "coalesce.lanes=64");
    for (unsigned i = 0; i < 256; i++)
        rig->words[i] = i;
    run_gcn(rig, 1, 64,
            "v_mad_u32_u24 v2, v0, 12, 4; v_add_u32 v2, vcc, s8, v2; v_mov_b32 v3, s9;"
            "flat_load_dwordx3 v[4:6], v[2:3];" STORE("v6"));
    for (unsigned i = 0; i < 64; i++)
        EXPECT_EQ(rig->words[i], 3 * i + 3);
    EXPECT_EQ(counted(rig, "global.load_sectors"), 25);
}

Test(gcn, loads_to_one_register_land_in_order_and_give_zero_beyond_a_buffer)
{
    Rig *rig = gcn_rig(GCN1, "");
    rig->tuning = "workitem_private_segment_byte_size = 4";
    memset(rig->words, 1, 256);
    run_gcn(rig, 1, 64,
            "buffer_store_dword v0, off, s[0:3], 0; s_waitcnt 0; s_mov_b32 s10, 160;"
            "buffer_load_dword v2, v1, s[8:11], 0 offen glc; s_mov_b32 exec_hi, 0;"
            "buffer_load_dword v2, off, s[0:3], 0; s_mov_b32 exec_hi, -1; s_mov_b32 s10, -1;" STORE(
                "v2"));
    for (unsigned i = 0; i < 64; i++)
        EXPECT_EQ(rig->words[i], i < 32 ? i : i < 40 ? 0x01010101 : 0);
}

Test(gcn, faults_and_deadlocks_are_found_as_in_ptx)
{
    static const struct {
        const char *body, *words;
        ErrorKind kind;
    } CASES[] = {
        {"ds_read_b32 v2, v1", "out-of-bounds shared read", ERROR_ADDRESS},
        {"buffer_store_dword v0, off, s[0:3], 0", "at test.o+0x120", ERROR_ADDRESS},
        {"s_load_dword s12, s[20:21], 0", "null-pointer global read", ERROR_ADDRESS},
        {"s_setpc_b64 s[8:9]", "which is not after a call", ERROR_BAD_CALL},
        {"spin: buffer_load_dword v2, off, s[8:11], 0 glc; s_waitcnt 0; v_cmp_eq_u32 vcc, 0, v2;"
         "s_cbranch_vccnz spin",
         "spin in a loop", ERROR_DEADLOCK},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        Rig *rig = gcn_rig(GCN3, MODES[i % 2]);
        cr_expect(!try_gcn(rig, 1, 64, CASES[i].body));
        expect_error(rig, CASES[i].kind, CASES[i].words);
    }
    // These loops get on only in a scalar register, or in a vector one that a comparison reads.
    run_gcn(gcn_rig(GCN3, MODES[1]), 1, 64,
            "again: s_add_u32 s12, s12, 1; s_cmp_lt_u32 s12, 30000; s_cbranch_scc1 again");
    run_gcn(gcn_rig(GCN3, MODES[1]), 1, 64,
            "v_mov_b32 v2, 0; again: v_mad_u32_u24 v2, v2, 1, 1; v_cmp_gt_u32 vcc, 30000, v2; "
            "s_cbranch_vccnz again");
}

static size_t findings_in(const char *body)
{
    Rig *rig = gcn_rig(GCN1, "");
    rig->tuning = LDS;
    Checker *checker = checker_attach(rig->device->system, 0);
    run_gcn(rig, 1, 128, body);
    return json_array_size(finish_checking((CheckRig){rig, checker}));
}

Test(gcn, the_checker_sees_each_part_of_an_access_and_only_the_chosen_value)
{
    const char *exchange = "ds_write_b32 v1, v0; s_waitcnt 0; %s; v_and_b32 v2, 0xfc, v1;"
                           "ds_read2st64_b32 v[2:3], v2 offset1:1; s_waitcnt 0";
    EXPECT_EQ(findings_in(TEXT(exchange, "s_barrier")), 0);
    cr_expect(findings_in(TEXT(exchange, "s_nop 0")) > 0);
    const char *choice = "ds_read_b32 v2, v1; s_waitcnt 0; s_mov_b64 vcc, %d;"
                         "v_cndmask_b32 v2, v2, v0, vcc;" STORE("v2");
    EXPECT_EQ(findings_in(TEXT(choice, -1)), 0);
    EXPECT_EQ(findings_in(TEXT(choice, 0)), 1);
}

// Only lanes 0 to 31 of v2 are defined, and so only the lower half of VCC.
Test(gcn, the_checker_follows_a_value_through_masks_and_scalars)
{
    static const struct {
        const char *use;
        size_t findings;
    } CASES[] = {
        {"s_and_saveexec_b64 s[12:13], vcc", 1},
        {"s_and_b64 vcc, vcc, 63; s_and_saveexec_b64 s[12:13], vcc", 0},
        {"s_or_b32 vcc_hi, vcc_hi, -1; s_cbranch_vccz 0", 0},
        {"s_andn2_b64 vcc, -1, vcc; s_cbranch_vccz 0", 1},
        {"v_cmp_eq_u32 vcc, 0, v0; s_cbranch_vccz 0", 0},
        {"v_cmpx_eq_u32 vcc, 0, v2", 1},
        {"v_cndmask_b32 v3, 0, v0, vcc;" STORE("v3"), 1},
        {"v_cndmask_b32 v3, 0, v0, vcc; s_mov_b32 exec_hi, 0;" STORE("v3"), 0},
        {"v_readlane_b32 s12, v2, 40; s_cmp_eq_u32 s12, 0; s_cbranch_scc0 0", 1},
        {"v_readlane_b32 s12, v2, 40; s_cmp_eq_u32 s12, 0; s_cmp_eq_u32 s6, 0; s_cbranch_scc0 0",
         0},
        {"v_readfirstlane_b32 s12, v2; s_cmp_eq_u32 s12, 0; s_cbranch_scc0 0", 0},
        {"v_readlane_b32 s12, v2, 40; s_and_b32 s12, s12, 4; s_load_dword s13, s[8:9], s12", 1},
        {"v_readlane_b32 s12, v2, 40; v_writelane_b32 v0, s12, 3;" STORE("v0"), 1},
        {"s_load_dwordx2 vcc, s[4:5], 0; s_waitcnt 0; s_cbranch_vccz 0", 0},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        const char *body = TEXT("s_mov_b32 exec_hi, 0; ds_write_b32 v1, v0; s_mov_b32 exec_hi, -1;"
                                "ds_read_b32 v2, v1; s_waitcnt 0; v_cmp_eq_u32 vcc, 0, v2; %s",
                                CASES[i].use);
        cr_expect(findings_in(body) == CASES[i].findings, "%s", CASES[i].use);
    }
}
