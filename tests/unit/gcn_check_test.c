// --check's search for a missing s_waitcnt. The rules are those of the ISA manuals' "Data
// dependency resolution".
#include "check_rig.h"
#include "gcn_rig.h"

#define LOAD(reg) "buffer_load_dword " #reg ", v1, s[8:11], 0 offen;"
#define STORE(reg) "buffer_store_dword " #reg ", v1, s[8:11], 0 offen;"
// sim.check would stop at the first register that is used too soon.
#define ONE_PLACE "core.count=1 core.blocks=1 sim.check=false"
#define FILL_LDS "ds_write_b32 v1, v0; s_waitcnt lgkmcnt(0);"

// Two groups run one after the other in the same wavefront's place. NULL expects no finding.
static void expect_on(GcnGeneration generation, const char *body, const char *words)
{
    for (unsigned functional = 0; functional < 2; functional++) {
        Rig *rig = gcn_rig(generation, functional ? "sim.functional=true" : ONE_PLACE);
        CheckRig check = {rig, checker_attach(rig->device->system, 0)};
        rig->dynamic_shared = 1024;
        run_gcn(rig, 2, 64, TEXT("s_mul_i32 s7, s6, 256; s_add_u32 s8, s8, s7; %s", body));
        const json_t *findings = finish_checking(check);
        cr_assert(json_array_size(findings) == !!words, "%zu findings in %s\n%s",
                  json_array_size(findings), body, field_of(findings, 0, "text"));
        if (!words)
            continue;
        cr_expect_str_eq(field_of(findings, 0, "kind"), "waitcnt");
        expect_text(field_of(findings, 0, "text"), words);
    }
}

Test(gcn_check, sim_check_blames_the_program_for_a_missing_wait)
{
    Rig *rig = gcn_rig(GCN3, "");
    cr_expect(!try_gcn(rig, 1, 64, LOAD(v2) "v_mov_b32 v3, v2"));
    expect_error(rig, ERROR_BAD_INSTRUCTION, "a missing s_waitcnt");
}

Test(gcn_check, vector_loads_and_stores_complete_in_order)
{
    expect_on(GCN3, LOAD(v2) "v_mov_b32 v3, v2", "v2 is read before buffer_load_dword v2");
    expect_on(GCN3, LOAD(v2) "v_mov_b32 v2, 0", "v2 is overwritten before");
    expect_on(GCN3, LOAD(v2) "s_waitcnt lgkmcnt(0);" STORE(v2), "needs s_waitcnt vmcnt(0)");
    expect_on(GCN3, LOAD(v2) LOAD(v3) STORE(v0) "s_waitcnt vmcnt(2); v_mov_b32 v4, v3",
              "needs s_waitcnt vmcnt(1) before v_mov_b32");
    expect_on(GCN3, LOAD(v2) LOAD(v3) STORE(v0) "s_waitcnt vmcnt(2); v_mov_b32 v4, v2", NULL);
    expect_on(GCN3, "v_mov_b32 v2, 0;" LOAD(v2) LOAD(v2), NULL);
}

Test(gcn_check, a_long_delay_is_no_wait_but_a_full_counter_is)
{
    expect_on(GCN3, TEXT(LOAD(v2) "%s v_mov_b32 v3, v2", repeated("s_nop 15;", 40)), "v2 is read");
    expect_on(GCN3, TEXT(LOAD(v2) "%s v_mov_b32 v4, v2", repeated(LOAD(v3), 14)), "vmcnt(14)");
    expect_on(GCN3, TEXT(LOAD(v2) "%s v_mov_b32 v4, v2", repeated(LOAD(v3), 15)), NULL);
}

Test(gcn_check, only_the_lanes_that_load_are_claimed)
{
    const char *body = "s_mov_b64 exec, 3;" LOAD(v2) "s_mov_b64 exec, %d; v_mov_b32 v2, 0";
    expect_on(GCN3, TEXT(body, 12), NULL);
    expect_on(GCN3, TEXT(body, 6), "thread (1,0,0)");
}

Test(gcn_check, scalar_loads_complete_in_any_order_and_lds_in_order)
{
    const char *scalar = "s_load_dword s20, s[8:9], 0; s_load_dword s21, s[8:9], 0;"
                         "s_waitcnt lgkmcnt(%d); v_mov_b32 v2, s20";
    expect_on(GCN1, TEXT(scalar, 1), "s20 is read before s_load_dword s20");
    expect_on(GCN1, TEXT(scalar, 0), NULL);
    expect_on(GCN1,
              FILL_LDS "ds_read_b32 v2, v1; ds_read_b32 v3, v1; s_waitcnt lgkmcnt(1);"
                       "v_mov_b32 v4, v2",
              NULL);
    expect_on(GCN1,
              FILL_LDS "ds_read_b32 v2, v1; s_load_dword s20, s[8:9], 0; s_waitcnt lgkmcnt(1);"
                       "v_mov_b32 v4, v2",
              "needs s_waitcnt lgkmcnt(0)");
    expect_on(GCN1, FILL_LDS LOAD(v2) "ds_read_b32 v2, v1", "v2 is overwritten");
}

Test(gcn_check, southern_islands_sends_a_store_s_data_late)
{
    const char *body = "v_mov_b32 v2, 7;" STORE(v2) "%s; v_mov_b32 v2, 8";
    expect_on(GCN1, TEXT(body, ""), "needs s_waitcnt expcnt(0)");
    expect_on(GCN1, TEXT(body, "s_waitcnt expcnt(0)"), NULL);
    expect_on(GCN1, TEXT(body, "s_waitcnt vmcnt(0)"), NULL);
    expect_on(GCN3, TEXT(body, ""), NULL);
}

// Group 0 stores a word and raises a flag. Group 1 waits for that, and reads the word.
Test(gcn_check, a_wait_for_every_access_is_a_fence)
{
    for (unsigned waits = 0; waits < 2; waits++) {
        Rig *rig = gcn_rig(GCN3, "");
        CheckRig check = {rig, checker_attach(rig->device->system, 0)};
        run_gcn(rig, 2, 1,
                TEXT("s_cmp_eq_u32 s6, 0; s_cbranch_scc0 poll; v_mov_b32 v2, 1;" STORE(
                         v2) "%s;"
                             "buffer_atomic_add v2, off, s[8:11], 0 offset:256; s_endpgm;"
                             "poll: buffer_load_dword v2, off, s[8:11], 0 offset:256 glc;"
                             "s_waitcnt vmcnt(0); v_cmp_eq_u32 vcc, 0, v2; s_cbranch_vccnz poll;"
                             "buffer_wbinvl1;" LOAD(v3),
                     waits ? "s_waitcnt vmcnt(0)" : ""));
        cr_expect_str_eq(field_of(finish_checking(check), 0, "kind"), waits ? "" : "race");
    }
}
