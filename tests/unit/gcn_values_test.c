// What GCN's instructions compute. Expected values are worked out from the manual, or by the host.
#include <math.h>
#include <string.h>

#include "exec/cpu.h"
#include "exec/floats.h"
#include "gcn_rig.h"

// A, B and C are sources and R the result, each in vector or scalar registers as the name says; a 2
// after one makes it a pair. R starts as C. The flag is lane 0 of VCC, or SCC.
typedef struct {
    const char *text;
    uint64_t result, a, b, c;
    bool flag, flag_before;
} Case;

#define CASE(text, want, ...)             \
    {                                     \
        text, .result = want, __VA_ARGS__ \
    }
#define NEG(number) ((uint32_t) - (number))

enum { ONE = 0x3f800000, TWO = 0x40000000, THREE = 0x40400000, HALF = 0x3f000000 };
enum { QUIET = 0x7fc00000, INF = 0x7f800000 };
#define MINUS 0x80000000U

// clang-format off
static const Case COMMON[] = {
    CASE("s_add_u32 R, A, B", 1, NEG(1), 2, .flag = true), CASE("s_add_i32 R, A, B", 1, NEG(1), 2),
    CASE("s_add_i32 R, A, B", MINUS, INT32_MAX, 1, .flag = true),
    CASE("s_sub_u32 R, A, B", NEG(1), 1, 2, .flag = true), CASE("s_sub_i32 R, A, B", NEG(1), 1, 2),
    CASE("s_addc_u32 R, A, B", 0, NEG(1), 0, 0, true, true),
    CASE("s_subb_u32 R, A, B", 2, 5, 2, .flag_before = true),
    CASE("s_min_i32 R, A, B", NEG(1), NEG(1), 2, .flag = true), CASE("s_max_u32 R, A, B", 7, 7, 7),
    CASE("s_cselect_b64 R2, A2, B2", 1ULL << 40, 1, 1ULL << 40), CASE("s_cmov_b32 R, A", 9, 1, 0, 9),
    CASE("s_andn2_b32 R, A, B", 4, 12, 10, .flag = true), CASE("s_orn2_b32 R, A, B", 0, 0, NEG(1)),
    CASE("s_nand_b32 R, A, A", 0, NEG(1)), CASE("s_nor_b32 R, A, B", NEG(15), 12, 10, .flag = true),
    CASE("s_xnor_b64 R2, A2, B2", ~6ULL, 12, 10, .flag = true), CASE("s_not_b32 R, A", 0, NEG(1)),
    CASE("s_lshl_b32 R, A, B", 0, MINUS, 33), CASE("s_lshr_b64 R2, A2, B", 1, 1ULL << 63, 63, .flag = true),
    CASE("s_ashr_i32 R, A, B", NEG(2), NEG(8), 2, .flag = true), CASE("s_bfm_b64 R2, A, B", 7ULL << 40, 3, 40),
    CASE("s_bfe_u32 R, A, B", 0xbc, 0xabcd, 0x80004, .flag = true),
    CASE("s_bfe_i64 R2, A2, B", -2ULL, NEG(2), 0x200000, .flag = true),
    CASE("s_absdiff_i32 R, A, B", 5, NEG(2), 3, .flag = true), CASE("s_abs_i32 R, A", 2, NEG(2), .flag = true),
    CASE("s_mulk_i32 R, -3", NEG(6), 0, 0, 2), CASE("s_cmpk_lt_u32 A, 0xffff", 0, 5, .flag = true),
    CASE("s_cmpk_lt_i32 A, 0xffff", 0, 5), CASE("s_cmp_ge_u32 A, B", 0, MINUS, 1, .flag = true),
    CASE("s_cmp_le_i32 A, B", 0, MINUS, 1, .flag = true), CASE("s_bitcmp1_b64 A2, B", 0, 1ULL << 35, 35, .flag = true),
    CASE("s_brev_b32 R, A", 0xc0000000, 3), CASE("s_bcnt0_i32_b64 R, A2", 62, 3, .flag = true),
    CASE("s_ff1_i32_b64 R, A2", 33, 1ULL << 33), CASE("s_ff0_i32_b32 R, A", NEG(1), NEG(1)),
    CASE("s_flbit_i32_b32 R, A", 29, 4), CASE("s_flbit_i32 R, A", 30, NEG(4)),
    CASE("s_sext_i32_i8 R, A", NEG(128), 0x180), CASE("s_bitset0_b32 R, A", 5, 1, 0, 7),
    CASE("s_wqm_b32 R, A", 0xf0f, 0x201, .flag = true), CASE("s_quadmask_b32 R, A", 5, 0x201, .flag = true),
    CASE("s_mov_b32 m0, 2; s_movrels_b32 R, A", 8, 7, 8), CASE("s_getreg_b32 R, hwreg(HW_REG_MODE, 4, 4)", 12, 0),
    CASE("s_mov_b64 R2, 0xfffffff0 - 1", 0xffffffef, 0),

    CASE("v_addc_u32 R, vcc, A, B, vcc", 0, NEG(1), 0, 0, true, true),
    CASE("v_subb_u32 R, vcc, A, B, vcc", NEG(1), 2, 2, 0, true, true),
    CASE("v_subbrev_u32 R, vcc, A, B, vcc", 3, 2, 5), CASE("v_cndmask_b32 R, A, -B, vcc", MINUS | 2, 1, 2, 0, true, true),
    CASE("v_mad_i32_i24 R, A, B, C", NEG(1), 0x1fffffe, 3, 5), CASE("v_mul_u32_u24 R, A, B", 6, 0x1000002, 3),
    CASE("v_mul_hi_i32_i24 R, A, B", NEG(1), 0xffffff, 1), CASE("v_mul_hi_u32_u24 R, A, B", 0x4000, 1 << 23, 1 << 23),
    CASE("v_mul_hi_u32 R, A, B", 3, NEG(1), 4), CASE("v_mul_hi_i32 R, A, B", NEG(1), NEG(1), 4),
    CASE("v_med3_i32 R, A, B, C", 2, 9, NEG(1), 2), CASE("v_med3_u32 R, A, B, C", 9, 9, NEG(1), 2),
    CASE("v_min3_i32 R, A, B, C", NEG(1), 9, 2, NEG(1)), CASE("v_max3_u32 R, A, B, C", NEG(1), 9, 2, NEG(1)),
    CASE("v_sad_u32 R, A, B, C", 14, 3, 7, 10), CASE("v_cvt_pk_i16_i32 R, A, B", 0x7fff8000, NEG(40000), 40000),
    CASE("v_ashrrev_i32 R, A, B", NEG(2), 34, NEG(8)), CASE("v_bfe_i32 R, A, B, C", NEG(4), 0xc0, 4, 4),
    CASE("v_bfe_u32 R, A, B, C", 0, 0xff, 0, 32), CASE("v_bfi_b32 R, A, B, C", 0x14, 0xf0, 0x12, 0x34),
    CASE("v_alignbit_b32 R, A, B, C", 0x12345678, 1, 0x23456789, 4), CASE("v_alignbyte_b32 R, A, B, C", 0x01234567, 1, 0x23456789, 1),
    CASE("v_bfrev_b32 R, A", MINUS, 1), CASE("v_ffbh_u32 R, A", NEG(1), 0), CASE("v_ffbh_i32 R, A", 30, NEG(4)),
    CASE("v_ffbl_b32 R, A", 3, 24), CASE("v_bcnt_u32_b32 R, A, B", 13, 7, 10), CASE("v_bfm_b32 R, A, B", 0x70, 3, 4),
    CASE("s_mov_b32 m0, 2; v_movrels_b32 R, A", 8, 7, 8), CASE("s_mov_b32 m0, 4; v_movreld_b32 B, A", 7, 7),
    CASE("s_mov_b32 m0, -1; v_movreld_b32 R, A", 0, 7),
    CASE("v_cmp_lt_i32 vcc, A, B", 0, NEG(1), 0, .flag = true), CASE("v_cmp_lt_u32 vcc, A, B", 0, NEG(1), 0),
    CASE("v_cmp_gt_u64 vcc, A2, B2", 0, 1ULL << 32, NEG(1), .flag = true), CASE("v_cmp_ge_i64 vcc, A2, B2", 0, -1ULL, 0),
    CASE("v_cmp_lg_f32 vcc, A, B", 0, QUIET, ONE), CASE("v_cmp_neq_f32 vcc, A, B", 0, QUIET, ONE, .flag = true),
    CASE("v_cmp_eq_f32 vcc, A, B", 0, 1, MINUS, .flag = true), CASE("v_cmp_eq_f64 vcc, A2, B2", 0, 1, 0),
    CASE("v_cmp_class_f32 vcc, A, B", 0, 1, 1 << 7, .flag = true), CASE("v_cmp_class_f32 vcc, A, B", 0, INF + 1, 1, .flag = true),
    CASE("v_cmp_class_f64 vcc, A2, B", 0, 0xfff0ULL << 48, 0x3fb),

    CASE("v_subrev_f32 R, A, B", TWO, ONE, THREE), CASE("v_add_f32 R, -|A|, B", TWO, MINUS | ONE, THREE),
    CASE("v_add_f32 R, A, B clamp", ONE, ONE, THREE), CASE("v_add_f32 R, A, B clamp", 0, QUIET, ONE),
    CASE("v_add_f32 R, A, A mul:2", TWO, ONE), CASE("v_mul_legacy_f32 R, A, B", 0, 0, INF),
    CASE("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 9, 1), 0; v_add_f32 R, A, B div:2", TWO, ONE, THREE),
    CASE("v_mul_f32 R, A, B", MINUS, MINUS | 0x800000, HALF),
    CASE("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3; v_mul_f32 R, A, B", 0x400000, 0x800000, HALF),
    CASE("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3; v_mad_f32 R, A, B, C", 0, 0x800000, HALF),
    // The square of 1 + 2^-12 is 1 + 2^-11 + 2^-24, whose last bit only fusing keeps.
    CASE("v_fma_f32 R, A, A, -C", 0x33800000, ONE + 0x800, 0, ONE + 0x1000),
    CASE("v_mac_f32 R, A, A", 0, ONE + 0x800, 0, MINUS + ONE + 0x1000),
    CASE("v_madmk_f32 R, A, 0x40000000, B", THREE, ONE, ONE), CASE("v_madak_f32 R, A, B, 0x3f000000", 0x40200000, ONE, TWO),
    CASE("v_min_f32 R, A, B", ONE, QUIET, ONE), CASE("v_min_f32 R, A, B", QUIET, INF + 1, ONE),
    CASE("v_min_f32 R, A, B", MINUS, 0, MINUS), CASE("v_max_f32 R, A, B", 0, MINUS, 0),
    CASE("v_med3_f32 R, A, B, C", TWO, THREE, ONE, TWO), CASE("v_max3_f32 R, A, B, C", THREE, ONE, TWO, THREE),
    CASE("v_fract_f32 R, A", ONE - 1, MINUS | 0x800000), CASE("v_rndne_f32 R, A", TWO, 0x40200000),
    CASE("v_floor_f32 R, A", MINUS | ONE, MINUS | HALF), CASE("v_ceil_f32 R, A", MINUS, MINUS | HALF),
    CASE("v_ldexp_f32 R, A, B", HALF, TWO, NEG(2)), CASE("v_frexp_mant_f32 R, A", 0x3f400000, THREE),
    CASE("v_frexp_exp_i32_f32 R, A", 2, THREE), CASE("v_frexp_exp_i32_f64 R, A2", NEG(1073), 1),
    CASE("v_exp_f32 R, A", 0x41000000, THREE), CASE("v_log_f32 R, A", MINUS | ONE, HALF), CASE("v_rcp_f32 R, A", INF, 1),
    CASE("v_rsq_f32 R, 4.0", HALF, 0), CASE("v_sqrt_f32 R, -1.0", QUIET, 0),
    CASE("v_sin_f32 R, A", ONE, 0x3e800000), CASE("v_cos_f32 R, A", MINUS | ONE, HALF),
    CASE("v_cos_f32 R, A", 0, 0x3e800000), CASE("v_sin_f32 R, A", 0, HALF), CASE("v_sin_f32 R, A", MINUS, MINUS),
    CASE("v_sin_f32 R, A", 0x3f3504f3, 0x3ec00000), CASE("v_sin_f32 R, A", 0xbf3504f3, 0x3f200000), // 3/8 and 5/8
    CASE("v_cos_f32 R, A", 0xbf3504f3, 0xbec00000), CASE("v_cos_f32 R, A", ONE, 0xff7fffff), CASE("v_sin_f32 R, A", QUIET, INF),
    CASE("v_mul_f32 R, 0x400000, B", 0, 0, 0x7e800000), CASE("v_mul_f32 R, A, B", 0, 0x400000, 0x7e800000),
    CASE("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 1; v_mul_f32 R, 0x400000, B", HALF, 0, 0x7e800000),
    CASE("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 2; v_add_f32 R, A, A", 0, 1),
    CASE("v_cvt_i32_f32 R, A", INT32_MAX, INF), CASE("v_cvt_i32_f32 R, A", 0, QUIET), CASE("v_cvt_u32_f32 R, -2.0", 0, 0),
    CASE("v_cvt_flr_i32_f32 R, -0.5", NEG(1), 0), CASE("v_cvt_rpi_i32_f32 R, 0.5", 1, 0),
    CASE("v_cvt_f32_u32 R, A", 0x4f800000, NEG(1)), CASE("v_cvt_f32_ubyte2 R, A", THREE, 0x01030507),
    CASE("v_cvt_f16_f32 R, A", 0x3c02, ONE + 0x3000), CASE("v_cvt_f16_f32 R, A", 0x7c00, 0x477ff000),
    CASE("v_cvt_f32_f16 R, A", 0x33800000, 0xffff0001), CASE("v_cvt_f64_i32 R2, A", 0xc000ULL << 48, NEG(2)),
    CASE("v_add_f64 R2, A2, -B2", 2, 3, 1), CASE("v_fma_f64 R2, 2.0, A2, 1.0", 0x4014ULL << 48, 0x4000ULL << 48),
    CASE("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 6, 2), 0; v_add_f64 R2, A2, B2", 0, 3, 1),
    CASE("v_sqrt_f64 R2, 2.25", 0x3ff8ULL << 48, 0), CASE("v_max_f64 R2, A2, B2", 1, 0x7ff8ULL << 48, 1),
};

static const Case OLD[] = {
    CASE("v_add_i32 R, vcc, A, B", 1, NEG(1), 2, .flag = true), CASE("v_subrev_i32 R, vcc, A, B", NEG(1), 2, 1, .flag = true),
    CASE("v_lshl_b64 R2, A2, B", 3ULL << 40, 3, 104), CASE("v_ashr_i64 R2, A2, B", -2ULL, 1ULL << 63, 62),
    CASE("v_lshr_b32 R, A, B", 1, MINUS, 31), CASE("v_min_legacy_f32 R, A, B", ONE, QUIET, ONE),
    CASE("v_max_legacy_f32 R, A, B", QUIET, ONE, QUIET),
};

static const Case NEW[] = {
    CASE("v_add_u32 R, vcc, A, B clamp", NEG(1), NEG(1), 2, .flag = true), CASE("v_sub_u32 R, vcc, A, B clamp", 0, 1, 2, .flag = true),
    CASE("v_lshrrev_b64 R2, A, B2", 2, 62, 1ULL << 63), CASE("v_mad_u64_u32 R2, vcc, A, B, C2", 5, 2, 3, -1ULL, true),
    CASE("v_mad_i64_i32 R2, vcc, A, B, C2", -5ULL, NEG(2), 3, 1, true), CASE("v_perm_b32 R, A, B, C", 0xff00ff11, 0x11, 0x8000, 0x0d0c0804),
    CASE("v_add_u16 R, A, B", 1, 0x1ffff, 2), CASE("v_add_u16 R, A, B clamp", 0xffff, 0xffff, 2),
    CASE("v_sub_u16 R, A, B clamp", 0, 0x10001, 2), CASE("v_ashrrev_i16 R, A, B", 0xc000, 17, 0x8000),
    CASE("v_lshlrev_b16 R, A, B", 0x8000, 15, 3), CASE("v_max_i16 R, A, B", 1, 0xffff, 1), CASE("v_mad_u16 R, A, B, C", 3, 256, 256, 3),
    CASE("v_cmp_lt_i16 vcc, A, B", 0, 0xffff, 0x10000, .flag = true), CASE("v_cmp_class_f16 vcc, A, B", 0, 0x8001, 16, .flag = true),
    CASE("v_add_f16 R, 1.0, A", 0x3c00, 0x1000), CASE("v_mul_f16 R, A, -B", 0x8200, 0x400, 0x3800),
    CASE("v_fma_f16 R, A, A, -C", 0x0c00, 0x3c10, 0, 0x3c20), CASE("v_mad_f16 R, A, A, -C", 0, 0x3c10, 0, 0x3c20),
    CASE("v_rcp_f16 R, A", 0x3555, 0x4200), CASE("v_cvt_i16_f16 R, A", 0x8000, 0xfc00), CASE("v_cvt_f16_i16 R, A", 0xc000, 0xfffe),
    CASE("v_rndne_f64 R2, 2.5", 0x4000ULL << 48, 0), CASE("s_cmp_lg_u64 A2, B2", 0, 1ULL << 32, 0, .flag = true),
    CASE("v_or_b32_sdwa R, sext(A), B dst_sel:DWORD src0_sel:BYTE_1 src1_sel:WORD_1", NEG(127), 0x8000, 0x1ffff),
    CASE("v_mov_b32_sdwa R, A dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE", 0x11ab3344, 0x12ab, 0, 0x11223344),
    CASE("v_mov_b32_sdwa R, A dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", 0xffffab00, 0xab, 0, 1),
    CASE("v_add_f16_sdwa R, A, -A dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1", 0x3c000000, 0x40003c00, 0, 1),
};
// clang-format on

static bool is_scalar(const Case *test)
{
    return strncmp(test->text, "v_", 2) != 0 && !strstr(test->text, " v_");
}

// Its letters become registers from v4 or s20 on. Those of longer words in capitals stay.
static void put_text(FILE *file, const Case *test)
{
    for (const char *at = test->text; *at; at++) {
        const char *letter = strchr("ABCR", *at);
        if (!letter || !strchr(" -|(", at[-1])) {
            fputc(*at, file);
            continue;
        }
        char kind = is_scalar(test) ? 's' : 'v';
        unsigned first = (is_scalar(test) ? 20 : 4) + 2 * (*at == 'R' ? 3 : *at - 'A');
        bool is_pair = at[1] == '2';
        fprintf(file, "%c[%u:%u]", kind, first, first + is_pair);
        at += is_pair;
    }
}

static void put_case(FILE *file, const Case *test, unsigned number)
{
    const uint64_t values[] = {test->a, test->b, test->c, test->c};
    for (unsigned i = 0; i < 8; i++)
        fprintf(file, "s_mov_b32 s%u, %u; v_mov_b32 v%u, s%u;", 20 + i,
                (uint32_t)(values[i / 2] >> 32 * (i % 2)), 4 + i, 20 + i);
    fprintf(file,
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0x3c0; s_mov_b64 vcc, %d;"
            "s_cmp_eq_u32 vcc_lo, 1;",
            test->flag_before);
    put_text(file, test);
    fprintf(
        file,
        ";%s; s_mov_b32 s12, %u; buffer_store_dwordx4 v[10:13], off, s[8:11], s12; s_waitcnt 0;",
        is_scalar(test) ? "v_mov_b32 v10, s26; v_mov_b32 v11, s27; v_mov_b32 v12, src_scc"
                        : "v_mov_b32 v12, vcc_lo",
        16 * number);
}

static void expect_cases(GcnGeneration generation, const Case *cases, unsigned count)
{
    char *body;
    size_t size;
    FILE *file = open_memstream(&body, &size);
    for (unsigned i = 0; i < count; i++)
        put_case(file, &cases[i], i);
    fclose(file);
    Bytes object = assemble_gcn(gcn_rig(generation, "sim.functional=true"), body);
    free(body);
    for (CpuLevel level = CPU_BASELINE; level < CPU_LEVELS && cpu_supports(level); level++) {
        Rig *rig = gcn_rig(generation, TEXT("sim.functional=true sim.cpu=%s", cpu_name(level)));
        cr_assert(try_object(rig, 1, 1, object), "%s", rig->error.message);
        for (size_t i = 0; i < count; i++)
            cr_expect(rig->wide[2 * i] == cases[i].result && rig->words[4 * i + 2] == cases[i].flag,
                      "%s gave 0x%llx and %u", cases[i].text, (unsigned long long)rig->wide[2 * i],
                      rig->words[4 * i + 2]);
    }
}

Test(gcn_values, each_instruction_gives_what_the_manual_says_at_each_cpu_level)
{
    expect_cases(GCN1, COMMON, COUNT_OF(COMMON));
    expect_cases(GCN3, COMMON, COUNT_OF(COMMON));
    expect_cases(GCN1, OLD, COUNT_OF(OLD));
    expect_cases(GCN3, NEW, COUNT_OF(NEW));
}

// LLVM's sequence, as a macro of its registers: the quotient replaces the numerator `n`.
static const char DIVISION[] =
    ".macro divide t, n, d, sd, sn, r, e, q; v_div_scale_\\t \\sd, s[20:21], \\d, \\d, \\n;"
    "v_div_scale_\\t \\sn, vcc, \\n, \\d, \\n; v_rcp_\\t \\r, \\sd; .rept 2;"
    "v_fma_\\t \\e, -\\sd, \\r, 1.0; v_fma_\\t \\r, \\r, \\e, \\r; .endr; v_mul_\\t \\q, \\sn, \\r;"
    "v_fma_\\t \\e, -\\sd, \\q, \\sn; v_fma_\\t \\q, \\e, \\r, \\q; v_fma_\\t \\e, -\\sd, \\q, "
    "\\sn;"
    "v_div_fmas_\\t \\q, \\e, \\r, \\q; v_div_fixup_\\t \\n, \\q, \\d, \\n; .endm;"
    "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3; s_lshl_b32 s12, s6, 12; v_lshlrev_b32 v1, 4, "
    "v0;"
    "buffer_load_dwordx4 v[2:5], v1, s[8:11], s12 offen; s_waitcnt 0; divide %s;"
    "buffer_store_dwordx2 v[2:3], v1, s[8:11], s12 offen";

// Half have exponents at or near an end of the range, and some a short fraction or none.
static uint64_t awkward_float(uint64_t *seed, unsigned exponent_bits, unsigned fraction_bits)
{
    uint64_t choice = next_random(seed);
    uint64_t exponent = choice & 1 ? choice >> 8 : (choice >> 8) % 8 - 4;
    uint64_t fraction = next_random(seed) << (choice & 6 ? 0 : fraction_bits - (choice >> 4) % 4);
    return (((choice >> 3 & 1) << exponent_bits | (exponent & low_bits(exponent_bits)))
            << fraction_bits) |
           (fraction & low_bits(fraction_bits));
}

Test(gcn_values, the_division_helpers_round_every_quotient_as_the_host_does)
{
    enum { GROUPS = 128, COUNT = 256 * GROUPS };
    static uint64_t expected[COUNT];
    for (unsigned is_double = 0; is_double < 2; is_double++) {
        Rig *rig = gcn_rig(GCN3, "sim.functional=true");
        uint64_t seed = 3;
        for (size_t i = 0; i < COUNT; i++) {
            uint64_t *pair = &rig->wide[2 * i];
            for (unsigned j = 0; j < 2; j++)
                pair[j] = awkward_float(&seed, is_double ? 11 : 8, is_double ? 52 : 23);
            double wide = as_double(pair[0]) / as_double(pair[1]);
            float single = as_float((uint32_t)pair[0]) / as_float((uint32_t)pair[1]);
            expected[i] = is_double ? double_bits(isnan(wide) ? NAN : wide)
                                    : float_bits(isnan(single) ? NAN : single);
        }
        run_gcn(rig, GROUPS, 256,
                TEXT(DIVISION,
                     is_double ? "f64, v[2:3], v[4:5], v[6:7], v[8:9], v[10:11], v[12:13], v[14:15]"
                               : "f32, v2, v4, v6, v8, v10, v12, v14"));
        for (size_t i = 0; i < COUNT; i++)
            cr_assert(rig->wide[2 * i] == expected[i], "a quotient by 0x%llx is 0x%llx, not 0x%llx",
                      (unsigned long long)rig->wide[2 * i + 1],
                      (unsigned long long)rig->wide[2 * i], (unsigned long long)expected[i]);
    }
}
