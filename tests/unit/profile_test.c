// What is counted for each instruction, and the switches that remove one cause of slowness.
#include "rig.h"

static Rig *profiled(const char *settings, unsigned threads, const char *body)
{
    Rig *rig = rig_for("plain core.count=1 launch.latency=0 %s", settings);
    rig->sink.profiles = true;
    rig->dynamic_shared = 8192;
    for (unsigned i = 0; i < 1 << 16; i++)
        rig->words[i] = i;
    run_kernel(rig, 1, threads, body);
    return rig;
}

static const Profile *of(const Rig *rig, Opcode op)
{
    EACH (instruction, rig->program->code)
        if (instruction->op == op)
            return &rig->result.profile[instruction->timing.pc];
    cr_assert_fail("there is no %s", OPCODES[op].name);
    return NULL;
}

static const char COLUMN[] = "mad.wide.u32 %d0, %t, 4096, %base; ld.global.u32 %r0, [%d0+512];"
                             "popc.b32 %r0, %r0; st.global.u32 [%own], %r0;";

Test(profiles, count_sectors_beside_the_fewest_possible)
{
    Rig *rig = profiled("", 40, COLUMN);
    const Profile *load = of(rig, OP_LD);
    EXPECT_EQ(load->issued, 2);
    EXPECT_EQ(load->lanes, 40);
    EXPECT_EQ(load->requests, 2);
    EXPECT_EQ(load->sectors, 40);
    EXPECT_EQ(load->least_sectors, 4 + 1);
    EXPECT_EQ(load->misses, 40);
    EXPECT_EQ(of(rig, OP_ST)->sectors, 4 + 1);
}

Test(profiles, charge_a_wait_to_the_user_and_name_the_load)
{
    Rig *rig = profiled("", 32, COLUMN);
    EXPECT_EQ(of(rig, OP_POPC)->stalls[STALL_MEMORY], counted(rig, "stall.memory"));
    EXPECT_EQ(of(rig, OP_LD)->waited_for, counted(rig, "stall.memory"));
    cr_expect(counted(rig, "stall.memory") > 200);
}

// A stride of eight words puts eight lanes in each of four banks.
static const char STRIDED[] = "shl.b32 %r0, %t, 5; ld.shared.u32 %r1, [%r0]; and.b32 %r2, %t, 1;"
                              "setp.eq.u32 %p0, %r2, 0; @%p0 bra done; popc.b32 %r1, %r1;"
                              "done: st.global.u32 [%own], %r1;";

Test(profiles, count_conflicts_and_divergence)
{
    Rig *rig = profiled("", 64, STRIDED);
    EXPECT_EQ(of(rig, OP_LD)->passes, 2 * 8ULL);
    EXPECT_EQ(of(rig, OP_LD)->conflicts, 2 * 7ULL);
    EXPECT_EQ(of(rig, OP_BRA)->diverged, 2);
    EXPECT_EQ(of(rig, OP_POPC)->lanes, 32);
}

// The second warp exits at once, and the first after a chain of 200 additions of 4 cycles each.
Test(profiles, count_the_time_that_warps_have_exited)
{
    Rig *rig = profiled("", 64,
                        "setp.ge.u32 %p0, %t, 32; @%p0 exit; mov.u32 %r1, 0;"
                        "again: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 200; @%p0 bra again;");
    uint64_t exited = counted(rig, "core.exited_warp_cycles");
    cr_expect(exited >= 800 && exited < counted(rig, "core.busy_cycles"));
    EXPECT_EQ(counted(rig, "core.warp_cycles"), 2 * counted(rig, "core.busy_cycles"));
}

Test(ideals, remove_conflicts)
{
    Rig *real = profiled("", 32, STRIDED);
    Rig *ideal = profiled("ideal.banks=true", 32, STRIDED);
    EXPECT_EQ(counted(ideal, "shared.bank_conflicts"), 0);
    EXPECT_EQ(counted(ideal, "shared.accesses"), 1);
    cr_expect(counted(ideal, "stall.shared") < counted(real, "stall.shared"));
}

Test(ideals, leave_atomics_their_turns)
{
    Rig *ideal =
        profiled("ideal.banks=true", 32, ".shared .u32 sum; atom.shared.add.u32 %r1, [sum], %t;");
    EXPECT_EQ(counted(ideal, "shared.bank_conflicts"), 31);
}

// Each of 32 threads adds up its own line, so a coalesced walk would read each line once.
Test(ideals, coalesce_a_walk_along_rows_into_the_same_lines)
{
    const char *body =
        "mad.wide.u32 %d0, %t, 128, %base; mov.u32 %r1, 0; mov.u32 %r2, 0;"
        "again: ld.global.u32 %r0, [%d0+8192]; add.u32 %r1, %r1, %r0; add.u64 %d0, %d0, 4;"
        "add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 32; @%p0 bra again; st.global.u32 [%own], %r1;";
    EXPECT_EQ(counted(profiled("", 32, body), "global.load_sectors"), 32 * 32ULL);
    Rig *ideal = profiled("ideal.coalescing=true", 32, body);
    EXPECT_EQ(counted(ideal, "global.load_sectors"), 32 * 4ULL);
    EXPECT_EQ(of(ideal, OP_LD)->misses, 32);
    EXPECT_EQ(ideal->words[1], 32 * (2048 + 32) + 31 * 32 / 2);
}

Test(ideals, answer_every_load_from_the_l1)
{
    Rig *ideal = profiled("ideal.cache=true", 32, COLUMN);
    EXPECT_EQ(of(ideal, OP_LD)->misses, 0);
    EXPECT_EQ(counted(ideal, "dram.reads"), 0);
    EXPECT_EQ(ideal->words[3], 3); // 3 x 1024 + 128 has three bits
}

// As in a transpose, each of 16 warps writes two words of each of the same 16 lines.
Test(ideals, leave_no_line_of_a_transpose_unwritten)
{
    const char *body = "and.b32 %r0, %t, 15; shr.u32 %r1, %t, 4; mad.lo.u32 %r0, %r0, 512, %r1;"
                       "mad.wide.u32 %d0, %r0, 4, %base; st.global.u32 [%d0], %t;";
    Rig *ideal = profiled("ideal.coalescing=true", 512, body);
    EXPECT_EQ(counted(ideal, "global.store_sectors"), 16 * 4ULL);
    EXPECT_EQ(counted(ideal, "l1.write_misses"), 16 * 4ULL); // so no sector was written twice
}

// Two warps read the same 32 words, and then each word's neighbour, of which one is new.
Test(profiles, count_the_bytes_that_a_block_reads_again)
{
    Rig *rig = profiled("", 64,
                        "and.b32 %r0, %t, 31; mad.wide.u32 %d0, %r0, 4, %base;"
                        "ld.global.u32 %r1, [%d0+4096]; bar.sync 0; ld.global.u32 %r2, [%d0+4100];"
                        "add.u32 %r1, %r1, %r2; st.global.u32 [%own], %r1;");
    const Profile *first = of(rig, OP_LD);
    const Profile *second = first + 2;
    EXPECT_EQ(first->bytes, 256);
    EXPECT_EQ(first->reread_bytes, 128);
    EXPECT_EQ(second->reread_bytes, 256 - 4);
    EXPECT_EQ(second->transactions, 2 * 2ULL);
    EXPECT_EQ(of(rig, OP_ST)->reread_bytes, 0);
}

Test(profiles, count_the_turns_of_atomics_on_one_address)
{
    Rig *rig = profiled("", 32,
                        "and.b32 %r0, %t, 3; mad.wide.u32 %d0, %r0, 4, %base;"
                        "atom.global.add.u32 %r1, [%d0], 1; st.global.u32 [%own+512], %r1;");
    EXPECT_EQ(of(rig, OP_ATOM)->repeats, 32 / 4 - 1);
}
