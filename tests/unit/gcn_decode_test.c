// The decoder against LLVM's assembler, for both generations, and on damaged objects.
#include <string.h>

#include "front/gcn/decode.h"
#include "gcn_rig.h"

typedef struct {
    uint64_t bits;
    unsigned size;
    const char *text;
} Sample;

typedef ARRAY(Sample) Samples;

static Sample decoded(GcnGeneration generation, uint64_t bits)
{
    GcnForm form;
    Error error;
    char text[GCN_LONGEST_TEXT];
    if (!gcn_decode(generation, (Bytes){(uint8_t *)&bits, sizeof bits}, &form, &error))
        return (Sample){bits, 0, TEXT("%s", error.message)};
    gcn_format(&form, text);
    return (Sample){bits & low_bits(8 * form.size), form.size, TEXT("%s", text)};
}

// Each line that LLVM prints is a text, and then "; encoding: [0x00,...]".
static Samples assembled(GcnGeneration generation, const char *lines)
{
    Samples samples = {0};
    char *rest = (char *)run_llvm_mc(generation, "-show-encoding", lines).bytes;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *mark = strstr(line, "; encoding: [");
        if (!mark)
            continue;
        Sample sample = {.text = line + 1};
        for (char *at = strchr(mark, '['); *at != ']';)
            sample.bits |= strtoull(at + 1, &at, 16) << 8 * sample.size++;
        while (mark[-1] == ' ')
            mark--;
        *mark = '\0';
        PUSH(lasting_arena(), samples, sample);
    }
    return samples;
}

static uint64_t long_vector(GcnGeneration generation, const GcnRow *row, unsigned number)
{
    uint64_t bits = 0xd0000008 | number << (generation == GCN1 ? 17 : 16);
    const char *sources = strchr(row->signature, '=') + 1;
    for (unsigned i = 0; sources[i]; i++)
        bits |= (uint64_t)(sources[i] == 'm' || sources[i] == 's' ? 20 : 268 + 4 * i)
                << (32 + 9 * i);
    return row->signature[1] == 'm' ? bits | 16 << 8 : bits;
}

// The formats' fields, from the manual, with a different register in each.
static uint64_t encode(GcnGeneration generation, const GcnRow *row, GcnFormat format,
                       uint64_t number)
{
    bool is_old = generation == GCN1;
    bool is_lane = strchr(row->signature, 's') && row->signature[0] == 'b';
    switch (format) {
    case GCN_SOP2:
        return 0x80080c10 | number << 23;
    case GCN_SOPK:
        return 0x12345678b0080901 | number << 23;
    case GCN_SOP1:
        return 0xbe880010 | number << 8;
    case GCN_SOPC:
        return 0xbf000c10 | number << 16;
    case GCN_SOPP:
        return 0xbf800000 | (strchr(row->signature, 'g') ? 0 : 3) | number << 16;
    case GCN_SMEM:
        return is_old ? 0xc0080505 | number << 22 : 0x14c0020402 | number << 18;
    case GCN_VOP2:
        return 0x123400101800 | (is_lane ? 132 : 0x110) | number << 25;
    case GCN_VOP1:
        return 0x7e100110 | number << 9;
    case GCN_VOPC:
        return 0x7c001910 | number << 17;
    case GCN_VOP3:
        return long_vector(generation, row, (unsigned)number) ^
               (is_lane ? (268ULL ^ 132) << 32 : 0);
    case GCN_DS:
        return 0x100c0804d8000208 | number << (is_old ? 18 : 17);
    case GCN_MUBUF:
        return 0x03020804e0005010 | number << 18;
    default:
        return 0x10000804dc010000 | number << 18;
    }
}

static void add_forms(GcnGeneration generation, const GcnRow *row, unsigned key, Samples *samples)
{
    GcnFormat format = key >> GCN_NUMBER_BITS;
    unsigned number = key & low_bits(GCN_NUMBER_BITS);
    PUSH(lasting_arena(), *samples, decoded(generation, encode(generation, row, format, number)));
    if (format < GCN_VOP2 || format > GCN_VOPC || row->traits & GCN_ONLY_SHORT)
        return;
    unsigned first = format == GCN_VOPC   ? 0
                     : format == GCN_VOP2 ? 256
                     : generation == GCN1 ? 384
                                          : 320;
    PUSH(lasting_arena(), *samples,
         decoded(generation, long_vector(generation, row, first + number)));
}

// Fields that an instruction ignores are not in its text, so LLVM's bytes are decoded in turn.
Test(gcn_decode, every_row_has_the_text_and_the_numbers_that_llvm_gives_it)
{
    EACH_GENERATION (generation) {
        Samples ours = {0};
        for (const GcnRow *row = GCN_ROWS; row < GCN_ROWS + GCN_ROW_COUNT; row++)
            for (unsigned i = 0; i < larger(row->conditions, 1); i++)
                if (row->numbers[generation] && row->family != GCN_MISSING_ROW)
                    add_forms(generation, row, row->numbers[generation] + i, &ours);
        char *lines = NEW_ARRAY(lasting_arena(), char, (size_t)ours.count *GCN_LONGEST_TEXT);
        char *end = lines;
        EACH (sample, ours) {
            cr_assert(sample->size, "%s", sample->text);
            end = stpcpy(stpcpy(end, sample->text), "\n");
        }
        Samples theirs = assembled(generation, lines);
        cr_assert(theirs.count == ours.count && ours.count > 700);
        for (unsigned i = 0; i < ours.count; i++) {
            Sample again = decoded(generation, theirs.items[i].bits);
            cr_expect_str_eq(ours.items[i].text, theirs.items[i].text);
            cr_expect_str_eq(again.text, theirs.items[i].text);
            EXPECT_EQ(again.size, theirs.items[i].size);
        }
    }
}

Test(gcn_decode, operands_and_modifiers_read_back_as_llvm_prints_them)
{
    const char *both =
        "v_add_f32 v1, -|v2|, neg(2.0) clamp div:2\n"
        "v_fma_f64 v[0:1], -s[2:3], |v[4:5]|, -4.0 mul:4\n"
        "v_cmp_lt_f64 vcc, 1.5, v[0:1]\n v_cmp_eq_u64 exec, -16, v[254:255]\n"
        "v_mov_b32 v0, 65\n v_mov_b32 v0, -17\n v_mov_b32 v0, src_scc\n"
        "s_mov_b64 vcc, 0x12345\n s_and_b32 vcc_hi, exec_lo, m0\n s_movk_i32 s0, -2\n"
        "s_waitcnt vmcnt(3) lgkmcnt(0)\n s_waitcnt expcnt(1)\n s_branch 65534\n"
        "s_getreg_b32 s0, hwreg(HW_REG_MODE)\n s_load_dword s0, s[2:3], s9\n"
        "ds_add_u32 v0, v1 offset:65535 gds\n ds_read2_b32 v[0:1], v2 offset1:255\n"
        "buffer_load_dword v0, v[2:3], s[4:7], -1 idxen offen offset:4095 glc slc\n"
        "buffer_atomic_add v0, off, s[4:7], m0\n";
    const char *own[] = {
        "buffer_store_byte v0, v[2:3], s[4:7], 0 addr64\n s_mov_b32 s103, 0x3e22f983\n",
        "v_add_f16 v0, 0.15915494, v1\n v_mul_f16 v0, 0x4248, v1\n v_add_u16 v0, 0x3c00, v1\n"
        "v_mul_f64 v[0:1], 0.15915494309189532, v[2:3]\n s_mov_b32 flat_scratch_hi, 0\n"
        "v_sub_u32 v0, s[0:1], v1, v2 clamp\n flat_atomic_add v[0:1], v2 slc\n"
        "v_mul_f32_sdwa v0, -v1, |v2| clamp dst_sel:WORD_1 dst_unused:UNUSED_SEXT src1_sel:BYTE_3\n"
        "v_addc_u32_sdwa v0, vcc, sext(v1), v2, vcc dst_sel:BYTE_1 src0_sel:WORD_0\n"
        "v_mov_b32_sdwa v0, v1 dst_unused:UNUSED_PAD src0_sel:BYTE_2\n"
        "v_cmp_lt_i32_sdwa vcc, v1, sext(v2) src0_sel:BYTE_0 src1_sel:WORD_1\n"};
    EACH_GENERATION (generation) {
        Samples samples = assembled(generation, TEXT("%s%s", both, own[generation]));
        EXPECT_EQ(samples.count, generation == GCN1 ? 21 : 30);
        EACH (sample, samples)
            cr_expect_str_eq(decoded(generation, sample->bits).text, sample->text);
    }
}

Test(gcn_decode, a_refusal_names_the_instruction_and_its_offset)
{
    // The rig's header and first lines take 0x120 bytes.
    static const char *const CASES[][2] = {
        {"s_nop 0; v_cubeid_f32 v0, v1, v2, v3", "0x124 of test: v_cubeid_f32 is not implemented"},
        {".long 0xd3ff0000, 0", "0x120 of test: VOP3 instruction 1023 (0xd3ff0000) is unknown"},
        {".long 0xfc000000", "0x120 of test: the word 0xfc000000 is in no known format"},
        {"image_load v0, v[0:3], s[0:7] dmask:1", "MIMG instruction 0"},
        {"v_mov_b32_dpp v0, v1 row_shl:1", "v_mov_b32 with DPP is not implemented"},
        {"s_mov_b32 ttmp0, 0", "s_mov_b32 with a reserved or misaligned operand"},
        {"v_mov_b32 v64, 0", "needs more than the kernel's 64 vector registers"},
        {"s_mov_b32 s64, 0", "needs more than the kernel's 64 scalar registers"},
        {"v_cmp_eq_u32 s[64:65], v0, v0", "needs more than the kernel's 64 scalar registers"},
        {"ds_write_b32 v0, v1 gds", "needs the kernel to have a gds_segment_byte_size"},
        {"s_branch 100", "s_branch 100 jumps to no instruction"},
        {"s_add_u32 s0, s0, absent@rel32@lo", "it uses absent, and does not define it"},
        {"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1", "makes MODE 0x3c1"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        Rig *rig = gcn_rig(GCN3, "sim.functional=true");
        cr_expect(!try_gcn(rig, 1, 1, CASES[i][0]), "%s ran", CASES[i][0]);
        expect_error(rig, ERROR_REFUSED, CASES[i][1]);
    }
    Rig *rig = gcn_rig(GCN1, "sim.functional=true");
    cr_expect(!try_object(rig, 1, 1, assemble_gcn(gcn_rig(GCN3, "sim.functional=true"), "")));
    expect_error(rig, ERROR_REFUSED, "test.o needs a GPU whose gpu.isa is gcn3");
    rig->tuning = "enable_sgpr_dispatch_ptr = 1";
    cr_expect(!try_gcn(rig, 1, 1, ""));
    expect_error(rig, ERROR_REFUSED, "its user_sgpr_count is 6, and what it enables takes 8");
}

Test(gcn_decode, a_function_with_two_names_and_no_size_ends_at_the_next)
{
    Rig *rig = gcn_rig(GCN3, "sim.functional=true");
    rig->prelude = ".type f,@function\n.type g,@function\n.type h,@function\n"
                   "f: g: s_setpc_b64 s[30:31]\nh: .long 0xffffffff";
    cr_expect(try_gcn(rig, 1, 1,
                      "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, f@rel32@lo+4;"
                      "s_addc_u32 s5, s5, f@rel32@hi+12; s_swappc_b64 s[30:31], s[4:5]"),
              "%s", rig->error.message);
}

Test(gcn_decode, a_damaged_object_is_refused_or_read_but_never_crashes)
{
    Rig *rig = gcn_rig(GCN3, "sim.functional=true");
    rig->prelude = ".type f,@function\nf: s_setpc_b64 s[30:31]\n.data\n.quad f";
    Bytes object =
        assemble_gcn(rig, ".file 1 \"a.cl\"; .loc 1 7; s_getpc_b64 s[4:5];"
                          "s_add_u32 s4, s4, f@rel32@lo+4; s_addc_u32 s5, s5, f@rel32@hi+12;"
                          "s_swappc_b64 s[30:31], s[4:5]; s_cbranch_scc0 0;"
                          "ds_read2_b64 v[2:5], v1; flat_store_dwordx3 v[2:3], v[4:6]");
    uint64_t seed = 10;
    unsigned refused = 0;
    enum { TRIALS = 1500 };
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        uint8_t *bytes = (uint8_t *)arena_text(rig->arena, (const char *)object.bytes, object.size);
        for (unsigned i = 0; i < 4; i++)
            bytes[next_random(&seed) % object.size] ^= 1U << next_random(&seed) % 8;
        Bytes image = {bytes, trial % 16 ? object.size : next_random(&seed) % object.size};
        ModuleSource source = {.images = &image, .image_count = 1, .name = "test.o"};
        DeviceModule *module = simtlab_module_load(rig->device, &source, &rig->error);
        refused += !module || !simtlab_module_kernel(module, "test", &(Launch){0}, &rig->error);
        if (module)
            simtlab_module_unload(module);
    }
    cr_expect(refused > TRIALS / 16 && refused < TRIALS, "%u were refused", refused);
}
