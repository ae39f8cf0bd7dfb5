// Single instructions, against values worked out from the PTX ISA's definitions.
#include <string.h>

#include "exec/cpu.h"
#include "rig.h"

typedef struct {
    const char *code; // leaves its result in %r0, or in %d0 if it names that
    uint64_t want;
} Case;

static void check(const Case *cases, unsigned count)
{
    for (CpuLevel level = CPU_BEST; level < CPU_LEVELS; level++) {
        if (!cpu_supports(level))
            continue;
        Rig *rig = rig_for("plain core.count=1 sim.cpu=%s sim.functional=%d", cpu_name(level),
                           level != CPU_BEST);
        rig->prelude = ".shared .align 8 .b8 tile[16];";
        for (const Case *one = cases; one < cases + count; one++) {
            rig->wide[0] = rig->wide[1] = 0;
            run_kernel(rig, 1, 1,
                       TEXT("%s; %s", one->code,
                            strstr(one->code, "%d0") ? "st.global.b64 [%base], %d0;"
                                                     : "st.global.b32 [%base], %r0;"));
            cr_expect(rig->wide[0] == one->want, "%s gives 0x%lx, not 0x%lx", one->code,
                      rig->wide[0], one->want);
        }
    }
}

#define CHECK(...) check((Case[]){__VA_ARGS__}, COUNT_OF(((Case[]){__VA_ARGS__})))
#define TRUTH "; selp.u32 %r0, 1, 0, %p0"

Test(instructions, integer_arithmetic)
{
    CHECK({"add.u64 %d0, 0xffffffff, 1", 0x100000000}, {"sub.s32 %r0, 3, 5", 0xfffffffe},
          {"add.sat.s32 %r0, 0x7fffffff, 9", 0x7fffffff},
          {"sub.sat.s32 %r0, -2147483648, 1", 0x80000000},
          {"mul.lo.u64 %d0, 0x100000001, 0x100000001", 0x200000001},
          {"mul.hi.u32 %r0, -1, -1", 0xfffffffe}, {"mul.hi.s32 %r0, -1, 5", 0xffffffff},
          {"mul.hi.u64 %d0, -1, 16", 15}, {"mul.hi.s64 %d0, -4, 0x4000000000000000", UINT64_MAX},
          {"mul.hi.s16 %h0, -256, 512; cvt.s32.s16 %r0, %h0", 0xfffffffe},
          {"mul.wide.s32 %d0, -2, 3", (uint64_t)-6},
          {"mul.wide.u16 %r0, 0xffff, 0xffff", 0xfffe0001}, {"mul.wide.s16 %r0, -3, 7", 0xffffffeb},
          {"mad.wide.u32 %d0, -1, 2, 3", 0x200000001},
          {"mul24.lo.s32 %r0, 0x1ffffff, 2", 0xfffffffe},
          {"mad24.hi.u32 %r0, 0x800000, 0x100, 1", 0x8001}, {"sad.s32 %r0, -3, 4, 10", 17},
          {"mad.hi.u32 %r0, -1, 4, 2", 5}, {"mul24.hi.s32 %r0, 0x800000, 0x100", 0xffff8000},
          {"mad24.lo.u32 %r0, 0x1000003, 5, 1", 16},
          {"dp2a.lo.u32.u32 %r0, 0x00030002, 0xffff0504, 1", 24},
          {"sad.u32 %r0, 1, -1, 0", 0xfffffffe}, {"div.s32 %r0, -7, 2", 0xfffffffd},
          {"rem.s32 %r0, -7, 2", 0xffffffff}, {"div.u32 %r0, -1, -1", 1},
          {"div.u64 %d0, -1, 3", 0x5555555555555555}, {"div.s32 %r0, -2147483648, -1", 0x80000000},
          {"rem.s64 %d0, 0x8000000000000000, -1", 0},
          {"dp4a.s32.u32 %r0, 0x01ff0203, 0x04ff0101, 1000", 754},
          {"dp2a.hi.u32.s32 %r0, 0xffff0002, 0xff030000, 0", 0xffff0007}, {"abs.s32 %r0, -5", 5},
          {"neg.s64 %d0, 1", UINT64_MAX}, {"min.s32 %r0, -1, 1", 0xffffffff},
          {"min.u32 %r0, -1, 1", 1}, {"max.s16 %h0, -1, 1; cvt.u32.u16 %r0, %h0", 1},
          {"add.u16 %h0, 0xffff, 2; setp.eq.u16 %p0, %h0, 1" TRUTH, 1});
}

Test(instructions, carries)
{
    CHECK({"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 6", 12},
          {"add.cc.u64 %d1, -1, 1; addc.cc.u64 %d1, -1, 0; addc.u32 %r0, 0, 0", 1},
          {"sub.cc.u32 %r1, 2, 1; addc.u32 %r0, 0, 0", 1},
          {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 2", 2},
          {"sub.cc.u32 %r1, 0, 1; subc.cc.u32 %r1, 7, 7; subc.u32 %r0, 0, 0", 0xffffffff},
          {"mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0", 0xffffffff},
          {"add.cc.u32 %r1, -1, 1; madc.lo.cc.u32 %r1, -1, 1, 0; madc.hi.cc.u32 %r1, -1, 2, -2; "
           "addc.u32 %r0, %r1, 4",
           5},
          {"mad.hi.cc.s32 %r1, -1, 1, 1; madc.lo.u32 %r0, 2, 3, 4", 11});
}

Test(instructions, bits)
{
    CHECK({"shl.b32 %r0, 1, 32", 0}, {"shl.b64 %d0, 3, 63", 0x8000000000000000},
          {"shr.s32 %r0, -8, 100", 0xffffffff}, {"shr.u32 %r0, -8, 32", 0},
          {"shr.s64 %d0, -8, 1", (uint64_t)-4},
          {"add.u16 %h0, 0xffff, 5; shr.u16 %h0, %h0, 1; cvt.u32.u16 %r0, %h0", 2},
          {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3}, {"shf.r.clamp.b32 %r0, 1, 2, 99", 2},
          {"bmsk.clamp.b32 %r0, 28, 99", 0xf0000000}, {"bmsk.wrap.b32 %r0, 33, 2", 6},
          {"bmsk.clamp.b32 %r0, 32, 1", 0}, {"szext.wrap.s32 %r0, 0x18, 4", 0xfffffff8},
          {"szext.clamp.u32 %r0, -1, 40", 0xffffffff}, {"fns.b32 %r0, 0xaaaaaaaa, 3, 2", 5},
          {"fns.b32 %r0, 0xaaaaaaaa, 2, -2", 0xffffffff}, {"or.b32 %r0, 6, 3", 7},
          {"cnot.b32 %r0, 7", 0}, {"not.b64 %d0, 1", (uint64_t)-2},
          {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96", 0x96}, {"popc.b64 %r0, -1", 64},
          {"clz.b32 %r0, 0", 32}, {"clz.b64 %r0, 1", 63}, {"brev.b32 %r0, 6", 0x60000000},
          {"bfind.u32 %r0, 0", 0xffffffff}, {"bfind.s32 %r0, -9", 3},
          {"bfind.shiftamt.u64 %r0, 4", 61}, {"bfe.u32 %r0, 0xabcd, 4, 8", 0xbc},
          {"bfe.s32 %r0, 0xabcd, 4, 8", 0xffffffbc}, {"bfe.s32 %r0, 0x80000000, 40, 1", 0xffffffff},
          {"bfe.s32 %r0, -1, 3, 0", 0}, {"bfi.b32 %r0, 0xff, 0x1000, 4, 4", 0x10f0},
          {"bfi.b32 %r0, -1, 0, 30, 8", 0xc0000000},
          {"prmt.b32 %r0, 0x33221100, 0xf7665544, 0xf420", 0xff442200},
          {"prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1", 0x44332211},
          {"mov.b64 %d0, {1, 2}", 0x200000001}, {"mov.b64 {_, %r0}, 0x500000007", 5},
          {"mov.b32 {%h0, %h1}, 0x12345678; mov.b32 %r0, {%h1, %h0}", 0x56781234});
}

Test(instructions, comparisons_and_selection)
{
    CHECK({"setp.lt.s32 %p0, -1, 0" TRUTH, 1}, {"setp.lo.u32 %p0, -1, 0" TRUTH, 0},
          {"setp.gt.s64 %p0, 0x100000000, 5" TRUTH, 1},
          {"setp.eq.u32 %p1, 1, 1; setp.lt.and.u32 %p2|%p0, 2, 1, %p1" TRUTH, 1},
          {"setp.eq.u32 %p1, 1, 1; setp.lt.or.u32 %p0, 2, 1, !%p1" TRUTH, 0},
          {"mov.pred %p1, 1; not.pred %p2, %p1; xor.pred %p0, %p1, %p2" TRUTH, 1},
          {"set.le.f32.s32 %r0, 1, 2", 0x3f800000}, {"slct.u32.s32 %r0, 7, 8, -1", 8},
          {"slct.u32.f32 %r0, 7, 8, 0f80000000", 7}, {"setp.nan.f32 %p0, 0f7fc00000, 1.0" TRUTH, 1},
          {"setp.eq.ftz.f32 %p0, 0f00000001, 0.0" TRUTH, 1},
          {"testp.subnormal.f32 %p0, 0f00000001" TRUTH, 1},
          {"testp.finite.f64 %p0, 0d7ff0000000000000" TRUTH, 0},
          {"mad.rn.f32 %r0, 2.0, 3.0, 2.0", 0x41000000},
          {"copysign.f32 %r0, -1.0, 2.0", 0xc0000000}, {"neg.f32 %r0, 0.0", 0x80000000},
          {"abs.f64 %d0, -2.0", 0x4000000000000000}, {"abs.ftz.f32 %r0, 0f80000001", 0},
          {"rcp.approx.ftz.f64 %d0, 3.0", 0x3fd5555500000000});
}

Test(instructions, integer_conversions)
{
    CHECK({"cvt.s32.s8 %r0, 0x80", 0xffffff80}, {"cvt.u64.s32 %d0, -1", UINT64_MAX},
          {"cvt.u64.u32 %d0, -1", 0xffffffff}, {"cvt.u32.u64 %r0, 0x500000007", 7},
          {"cvt.sat.u8.s32 %r0, -5", 0}, {"cvt.sat.s8.u32 %r0, 300", 127},
          {"cvt.sat.s16.s32 %r0, -70000", 0xffff8000}, {"cvt.rzi.u8.f32 %r0, 300.7", 255},
          {"cvt.sat.f32.f32 %r0, 1.5", 0x3f800000});
}

Test(instructions, loads_extend_and_spaces_alias)
{
    CHECK({"st.global.u8 [%base+8], 0x1fe; ld.global.s8 %d0, [%base+8]", (uint64_t)-2},
          {"st.shared.v2.u16 [tile], {1, 0x8002}; ld.shared.s16 %r0, [tile+2]", 0xffff8002},
          {"cvta.shared.u64 %d1, tile; st.u32 [%d1+4], 9; ld.shared.u32 %r0, [tile+4]", 9},
          {".local .align 4 .b8 own[40]; cvta.local.u64 %d1, own; st.u32 [%d1+36], 6;"
           "ld.local.u32 %r0, [own+36]",
           6},
          {"cvta.shared.u64 %d1, tile; isspacep.shared %p0, %d1" TRUTH, 1},
          {"st.global.u32 [%base+8], 5; ldu.global.u32 %r0, [%base+8]", 5},
          {"isspacep.local %p0, %base" TRUTH, 0},
          {"mov.u64 %d1, memory; ld.param.u64 %d2, [%d1]; sub.u64 %d0, %d2, %base", 0});
}

Test(instructions, constant_expressions)
{
    CHECK({"mov.u32 %r0, (0xf0 & 0xcc) | 1 << 2 * 4", 0x1c0}, {"mov.u32 %r0, ~3 - -1", 0xfffffffd},
          {"mov.u32 %r0, 010 + 0b11 + 7 / 2 % 2 + WARP_SZ", 44}, {"mov.f32 %r0, -.5", 0xbf000000},
          {"mov.u32 %r0, -7 / 2 + (-8 >> 1)", (uint32_t)-7}, {"mov.u64 %d0, (.u64)-8 >> 62", 3},
          {"mov.u32 %r0, (-1 < 0) + 2 * (-1 < 0U) + 4 * (2 >= 2 && 1 != 2) + 8 * (0 || 1 == 2)", 5},
          {"mov.u32 %r0, 0 ? 1 : 2.5 > 1.0 ? 7 : 8", 7},
          {"mov.f32 %r0, 1.0 + 3.0 / 1.5", 0x40400000},
          {"st.shared.u32 [tile+4*3-4], 5; ld.shared.u32 %r0, tile[8]", 5});
}

// The word starts as `first`; the result is what the atomic left there.
#define AFTER(type, first, atomic) \
    "st.global." type " [%base+8], " first ";" atomic "; ld.global.b64 %d0, [%base+8]"

Test(instructions, atomics)
{
    CHECK({AFTER("u32", "5", "red.global.inc.u32 [%base+8], 5"), 0},
          {AFTER("u32", "0", "red.global.dec.u32 [%base+8], 7"), 7},
          {AFTER("u32", "5", "red.global.min.s32 [%base+8], -1"), 0xffffffff},
          {AFTER("u32", "5", "red.global.min.u32 [%base+8], -1"), 5},
          {AFTER("u64", "5", "red.max.s64 [%base+8], -1"), 5},
          {AFTER("u32", "6", "red.global.xor.b32 [%base+8], 3"), 5},
          {AFTER("u64", "4", "atom.global.cas.b64 %d1, [%base+8], 4, -1"), UINT64_MAX},
          {AFTER("u32", "4", "atom.acq_rel.gpu.cas.b32 %r1, [%base+8], 3, 9"), 4},
          {AFTER("f64", "1.0", "red.global.add.f64 [%base+8], 1.0"), 0x4000000000000000},
          {AFTER("u32", "1", "red.global.add.f32 [%base+8], 0f00000001"), 0},
          {"st.shared.u32 [tile], 1; red.shared.add.f32 [tile], 0f00000001; ld.shared.u32 %r0, "
           "[tile]",
           2},
          {"st.global.u32 [%base+8], 3; atom.global.exch.b32 %r0, [%base+8], 4", 3});
}

Test(instructions, qualifiers_of_accesses_change_no_value)
{
    CHECK(
        {"createpolicy.fractional.L2::evict_last.L2::evict_first.b64 %d1, 0.5;"
         "st.global.L1::no_allocate.L2::cache_hint.u32 [%base+8], 7, %d1;"
         "ld.global.nc.L1::evict_last.L2::cache_hint.L2::256B.u32 %r0, [%base+8], %d1",
         7},
        {"st.mmio.relaxed.sys.u32 [%base+8], 3; fence.sc.cluster; membar.proxy.alias;"
         "fence.acquire.sync_restrict::shared::cluster.cluster;"
         "ld.acquire.cluster.L1::evict_first.u32 %r0, [%base+8]",
         3},
        {"st.shared::cluster.u32 [tile], 4; cvta.shared::cluster.u64 %d1, tile; ld.u32 %r0, [%d1]",
         4},
        {"createpolicy.range.global.L2::evict_first.b64 %d1, [%base], 64, 128;"
         "createpolicy.cvt.L2.b64 %d2, %d1; createpolicy.fractional.L2::evict_normal.b64 %d3;"
         "st.global.v2.b64 [%base+16], {%d2, %d3}; st.global.b64 [%base+32], %d1;"
         "applypriority.global.L2::evict_normal [%base], 128; discard.L2 [%base+128], 128;"
         "atom.cluster.add.L2::cache_hint.u32 %r0, [%base+8], 2, %d2",
         0},
        {"cvta.param.u64 %d1, memory; isspacep.param %p1, %d1; isspacep.global %p2, %d1;"
         "and.pred %p0, %p1, %p2" TRUTH,
         1},
        {"mov.u64 %d1, test; cvta.to.global.u64 %d0, %d1", (uint64_t)WINDOW_FUNCTION << 32});
}

Test(instructions, a_prefetch_fills_a_cache_and_never_faults)
{
    uint64_t sectors[2];
    for (unsigned stray = 0; stray < 2; stray++) {
        Rig *rig = rig_for("plain");
        run_kernel(rig, 1, 32,
                   TEXT("prefetch.global.L2::evict_last [%%own+1+%u*0x10000000];"
                        "prefetchu.L1 [0]; prefetch.local.L1 [64];",
                        stray));
        sectors[stray] = counted(rig, "dram.reads");
    }
    EXPECT_EQ(sectors[0] - sectors[1], 4);
}

#define WIDE ".reg .b128 %q<3>; mov.b128 %q0, {1, 2}; mov.b128 %q1, {3, 0, 4, 0};"
#define UPPER(q) "; mov.b128 {_, %d0}, " q

Test(instructions, vector_and_128_bit_registers)
{
    CHECK({WIDE "st.b128 [%base+16], %q1; ld.relaxed.gpu.b128 %q2, [%base+16]" UPPER("%q2"), 4},
          {WIDE "mov.b128 %q2, %q0; mov.b128 {%r1, %r2, %r0, %r3}, %q2", 2},
          {WIDE "st.b128 [%base+16], %q0; atom.cas.b128 %q2, [%base+16], %q0, %q1;"
                "atom.exch.b128 %q2, [%base+16], %q0" UPPER("%q2"),
           4},
          {WIDE "mov.b128 %q2, {1, 9}; st.b128 [%base+16], %q2;"
                "atom.cas.b128 %q2, [%base+16], %q0, %q1; ld.u64 %d0, [%base+16]",
           1},
          {".reg .v2 .u32 v; mov.v2.u32 v, {5, 6}; mov.v2.u32 v, {v.y, v.r}; mov.b64 %d0, v",
           0x500000006},
          {".reg .v4 .u32 v; mov.v4.u32 v, %ntid; st.v4.u32 [%base+16], v; ld.u64 %d0, [%base+24]",
           1});
}

// In half precision 1, 2 and 3 are 0x3c00, 0x4000 and 0x4200; in bfloat16, 0x3f80, 0x4000, 0x4040.
Test(instructions, atomics_on_halves_and_vectors)
{
    CHECK({AFTER("u32", "0x55553c00", "red.add.noftz.f16 [%base+8], 0x4000"), 0x55554200},
          {AFTER("u32", "0x00013f80", "red.global.add.noftz.bf16x2 [%base+8], 0x00014000"),
           0x00024040},
          {AFTER("u64", "0x3f800000", "red.global.add.v2.f32 [%base+8], {1.0, 3.0}"),
           0x4040000040000000},
          {AFTER("u64", "0x7fff400000003c00",
                 "red.global.min.noftz.v4.f16 [%base+8], {0x4000, 0x8000, 0x3c00, 0x4200}"),
           0x42003c0080003c00},
          {"st.v2.u64 [%base+16], {0, 0x3f80000000000000};"
           "atom.max.noftz.v8.bf16 {%h0, %h1, %h2, %h3, %h4, %h5, %h6, %h7}, [%base+16],"
           "{0, 0, 0, 0, 0, 0, 0, 0x4000}; ld.u16 %h0, [%base+30]; mov.b32 %r0, {%h0, %h7}",
           0x3f804000});
}

Test(instructions, pairs_and_saturation)
{
    CHECK({"add.u16x2 %r0, 0x0001ffff, 0x00020002", 0x00030001},
          {"min.u16x2 %r0, 0x8000ffff, 0x00058000", 0x00058000},
          {"max.s16x2 %r0, 0x8000ffff, 0x00058000", 0x0005ffff},
          {"min.relu.s16x2 %r0, 0x0007ffff, 0x00050003", 0x00050000},
          {"min.relu.s32 %r0, -1, 4", 0}, {"max.s32.relu %r0, -1, 4", 4},
          {"mad.hi.sat.s32 %r0, 0x40000000, 8, 0x7ffffffe", 0x7fffffff},
          {"mad24.hi.sat.s32 %r0, 0x800000, 0x100, -2147483647", 0x80000000},
          {"lop3.and.b32 %r0|%p0, 0xf0, 0xcc, 0xaa, 0x80, 1; @%p0 add.u32 %r0, %r0, 1", 0x81},
          {"lop3.or.b32 _|%p0, 1, 2, 4, 0x80, 0" TRUTH, 0},
          {"cvt.pack.sat.s16.s32 %r0, -70000, 70000", 0x80007fff},
          {"cvt.pack.sat.u8.s32.b32 %r0, 300, -1, 0xabcd1234", 0x1234ff00},
          {"cvt.pack.sat.s4.s32.b32 %r0, -9, -1, 1", 0x18f},
          {"cvt.pack.sat.u2.s32.b32 %r0, 2, 9, 0", 0xb});
}

Test(instructions, halves_compare_and_become_integers)
{
    CHECK({"setp.lt.f16 %p0, 0xc000, 0x3c00" TRUTH, 1}, {"setp.eq.ftz.f16 %p0, 1, 0x8000" TRUTH, 1},
          {"setp.gtu.bf16x2 %p1|%p0, 0x7fff0000, 0x3f803f80; @%p1 trap" TRUTH, 1},
          {"set.ge.f16x2.f16x2 %r0, 0x40003c00, 0x3c004000", 0x3c000000},
          {"set.ne.u32.bf16x2 %r0, 0x7fff0001, 0", 0xffff},
          {"set.nan.s32.f16 %r0, 0x7e00, 0", 0xffffffff},
          {"set.lt.bf16.s32 %h0, -1, 0; cvt.u32.u16 %r0, %h0", 0x3f80},
          {"cvt.rni.s32.f16 %r0, 0xc100", 0xfffffffe}, {"cvt.rpi.u8.bf16 %r0, 0x4400", 255},
          {"cvt.rzi.s64.f16 %d0, 0x7e00", 0x8000000000000000},
          // (1 + 2^-6)^2 - (1 + 2^-5) is 2^-12, which a rounded product loses.
          {"mul.f16 %h1, 0x3c10, 0x3c10; sub.f16 %h0, %h1, 0x3c20; cvt.u32.u16 %r0, %h0", 0x0c00},
          {"mul.rn.f16 %h1, 0x3c10, 0x3c10; sub.f16 %h0, %h1, 0x3c20; cvt.u32.u16 %r0, %h0", 0});
}

#define AB "mov.b32 %r1, 0x80ff7f01; mov.b32 %r2, 0x01020304;"

Test(instructions, video)
{
    CHECK({AB "vadd.s32.s32.u32 %r0, %r1.b3, %r2.h0", 0x304 - 128},
          {AB "vsub.u32.u32.u32.sat %r0, %r2, %r1", 0},
          {AB "vabsdiff.s32.s32.u32.sat %r0.b1, %r1.b3, %r2.b0, 0x11223344", 0x11227f44},
          {AB "vmin.s32.s32.s32.max %r0, %r1.b2, %r2, -7", 0xffffffff},
          {AB "vmax.u32.u32.u32.add %r0, %r1.h1, %r2.h1, 1", 0x8100},
          {AB "vshl.u32.u32.u32.sat.clamp %r0, %r2, 99", 0xffffffff},
          {AB "vshr.s32.s32.u32.wrap %r0, %r1.h1, 36", 0xfffff80f},
          {AB "vset.s32.u32.lt.add %r0, %r1, %r2, 5", 6},
          {AB "vmad.s32.u32.u32 %r0, -%r1.b1, %r2.b0, 8", (uint32_t)-500},
          {AB "vmad.u32.u32.u32.po.shr7 %r0, %r1.b2, %r2.b0, 3", 8},
          {AB "vmad.s32.s32.u32.sat %r0, %r1, %r2, -%r2", 0x80000000},
          {AB "vadd4.u32.u32.u32.sat %r0, %r1, %r2, 0", 0x81ff8205},
          {AB "vadd4.s32.s32.s32.sat %r0.b31, %r1, %r2.b4444, 0x11223344", 0x84227f44},
          {AB "vabsdiff4.u32.u32.u32.add %r0, %r1, %r2, 1000", 1000 + 127 + 253 + 124 + 3},
          {AB "vavrg4.s32.s32.s32 %r0, %r1, %r2, 0", 0xc0014103},
          {AB "vset4.s32.s32.gt %r0, %r1, %r2, 0", 0x00000100},
          {AB "vsub2.u32.u32.u32 %r0, %r1.h01, %r2, 0", 0x7dff7dfb},
          {AB "vmin2.s32.s32.s32.add %r0.h1, %r1, %r2, 0", 0xffff80ff});
}

Test(instructions, advice_and_special_registers)
{
    CHECK(
        {"pmevent 3; pmevent.mask 0x11; setmaxnreg.inc.sync.aligned.u32 64; griddepcontrol.wait;"
         "griddepcontrol.launch_dependents; add.u32 %r1, %pm3, %envreg31; add.u32 %r0, %r1, %tid.w",
         0},
        {"mov.u32 %r1, %clock_hi; add.u32 %r0, %r1, %globaltimer_hi", 0},
        {"mov.u32 %r1, %globaltimer_lo; mov.u64 %d1, %globaltimer; cvt.u32.u64 %r2, %d1;"
         "setp.le.u32 %p0, %r1, %r2" TRUTH,
         1},
        {"mov.pred %p0, !%is_explicit_cluster" TRUTH, 1},
        {"mov.u32 %r1, %reserved_smem_offset_1; st.shared.u32 [tile], 1; st.shared.u32 [%r1+284], "
         "2;"
         "sub.u32 %r2, %reserved_smem_offset_end, %reserved_smem_offset_begin;"
         "ld.shared.u32 %r0, [tile]; setp.eq.u32 %p0, %r2, %reserved_smem_offset_cap; @!%p0 trap",
         1});
}

// (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and rounding the product first loses the last term.
#define SQUARE(rounding) "mul" rounding ".f32 %r1, 0f3f800800, 0f3f800800;"

Test(instructions, only_an_unrounded_multiply_and_add_contract)
{
    CHECK({SQUARE("") "add.f32 %r0, %r1, 0fbf801000", 0x33800000},
          {SQUARE("") "sub.f32 %r0, %r1, 0f3f801000", 0x33800000},
          {SQUARE("") "sub.f32 %r0, 0f3f801000, %r1", 0xb3800000},
          {SQUARE(".rn") "add.f32 %r0, %r1, 0fbf801000", 0},
          {SQUARE("") "add.rn.f32 %r0, %r1, 0fbf801000", 0});
}
