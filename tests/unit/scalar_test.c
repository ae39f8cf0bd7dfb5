// The scalar models, against counts worked out on paper.
#include "observe/energy.h"
#include "rig.h"
#include "simtlab/scalar.h"

#define MACHINE "plain core.count=1 core.schedulers=1 memory.model=fixed warp.scheduler=lrr"

static const char *const MODELS[] = {"compiler", "tags", "compare"};

// Word i of memory holds 3i, and the words from 1024 on are random.
static Rig *ran(const char *settings, unsigned threads, const char *body)
{
    Rig *rig = rig_for(MACHINE " scalar.model=%s", settings);
    energy_attach(rig->device->system);
    uint64_t seed = 1;
    for (unsigned i = 0; i < 2048; i++)
        rig->words[i] = i < 1024 ? 3 * i : (uint32_t)next_random(&seed);
    run_kernel(rig, 1, threads, body);
    return rig;
}

// The rig's own instructions read two special registers (uniform, affine), and work out %t and the
// pair %own: 4 instructions, and 1 uniform and 4 affine registers.
enum { RIG_INSTRUCTIONS = 4, RIG_UNIFORM = 1, RIG_AFFINE = 4 };
#define STORE "st.global.u32 [%own+16384], %r0;"

Test(scalar, only_varying_values_reach_the_main_file)
{
    for (unsigned i = 0; i < COUNT_OF(MODELS); i++) {
        // Uniform twice, affine, and varying.
        Rig *rig = ran(MODELS[i], 32,
                       "ld.global.u32 %r1, [%base+8]; xor.b32 %r2, %r1, 1;"
                       "mul.lo.u32 %r3, %t, %r2; mul.lo.u32 %r0, %r3, %t;" STORE);
        EXPECT_EQ(counted(rig, "scalar.instructions"), RIG_INSTRUCTIONS + 2);
        EXPECT_EQ(counted(rig, "int.operations"), RIG_INSTRUCTIONS + 2 + 32);
        EXPECT_EQ(counted(rig, "scalar.uniform"), RIG_UNIFORM + 2);
        EXPECT_EQ(counted(rig, "scalar.affine"), RIG_AFFINE + 1);
        EXPECT_EQ(counted(rig, "scalar.values"), RIG_UNIFORM + RIG_AFFINE + 4);
        EXPECT_EQ(counted(rig, "regfile.writes"), 1);
        EXPECT_EQ(counted(rig, "regfile.reads"), 1);
        cr_expect(counted(rig, "energy.scalar_file") > 0);
    }
}

// The load gives 3 x lane, and the shift gives the warp's number.
Test(scalar, only_comparing_finds_what_no_rule_can)
{
    const char *body =
        "ld.global.u32 %r1, [%own]; shr.u32 %r2, %t, 5; add.u32 %r0, %r1, %r2;" STORE;
    EXPECT_EQ(counted(ran("tags", 32, body), "regfile.writes"), 3);
    EXPECT_EQ(counted(ran("compiler", 32, body), "regfile.writes"), 3);
    Rig *rig = ran("compare", 32, body);
    EXPECT_EQ(counted(rig, "regfile.writes"), 0);
    EXPECT_EQ(counted(rig, "compare.found"), 2);
    EXPECT_EQ(counted(rig, "scalar.instructions"), RIG_INSTRUCTIONS + 1);
}

// Lanes 0, 4 and 6 remain. A stride of 2^31 + 1 is 1 to them; 0, 2, 3 would need one of a half.
Test(scalar, comparing_needs_one_whole_stride_across_any_gaps)
{
    const struct {
        uint32_t at_4, at_6;
        unsigned found;
    } cases[] = {{4, 6, 1}, {-8U, -12U, 1}, {4, 7, 0}, {2, 3, 0}, {0, 2, 0}};
    for (unsigned i = 0; i < COUNT_OF(cases); i++) {
        Rig *rig = rig_for(MACHINE " scalar.model=compare");
        rig->words[4] = cases[i].at_4;
        rig->words[6] = cases[i].at_6;
        run_kernel(rig, 1, 7,
                   "bfe.u32 %r1, 0x51, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 exit;"
                   "ld.global.u32 %r0, [%own];" STORE);
        EXPECT_EQ(counted(rig, "compare.found"), cases[i].found);
    }
}

#define ODD_LANES "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0;"

// The odd lanes change %r0 twice. It is expanded for the first, and %t and %own never are.
Test(scalar, an_entry_is_expanded_only_when_some_of_its_lanes_are_overwritten)
{
    const char *start = ODD_LANES "add.u32 %r0, %t, 1;";
    const char *changes = "@%p0 bra join; add.u32 %r0, %t, 2; add.u32 %r0, %r0, 3; join:";
    Rig *calm = ran("tags", 32, TEXT("%s @%%p0 bra join; %s join: %s", start, STORE, STORE));
    EXPECT_EQ(counted(calm, "scalar.expansions"), 0);
    Rig *rig = ran("tags", 32, TEXT("%s %s %s", start, changes, STORE));
    EXPECT_EQ(counted(rig, "scalar.expansions"), 1);
    // %r1, the expansion, and both changes. The first change is computed once.
    EXPECT_EQ(counted(rig, "regfile.writes"), 4);
    EXPECT_EQ(counted(rig, "scalar.instructions"), RIG_INSTRUCTIONS + 2);

    // The compiler keeps both changes, and expands again when the whole warp reads the result.
    rig = ran("compiler", 32, TEXT("%s %s %s", start, changes, STORE));
    EXPECT_EQ(counted(rig, "scalar.expansions"), 2);
    EXPECT_EQ(counted(rig, "regfile.writes"), 3);
    EXPECT_EQ(counted(rig, "scalar.instructions"), RIG_INSTRUCTIONS + 3);
    EXPECT_EQ(counted(rig, "compiler.fallbacks"), 0);
}

// Lane 0 has -1, which is one below lane 1's only if it is signed.
Test(scalar, a_word_that_wraps_between_lanes_makes_a_varying_pair)
{
    const char *body = "sub.u32 %%r1, %%t, 1; cvt.%s %%d0, %%r1; add.u64 %%d1, %%d0, %%own;"
                       "st.global.u64 [%%base+16384], %%d1;";
    for (unsigned i = 0; i < COUNT_OF(MODELS); i++) {
        EXPECT_EQ(counted(ran(MODELS[i], 32, TEXT(body, "s64.s32")), "regfile.writes"), 0);
        EXPECT_EQ(counted(ran(MODELS[i], 32, TEXT(body, "u64.u32")), "regfile.writes"), 4);
    }
}

// Four uniform words are live at once, and nothing else is ever written.
Test(scalar, a_result_that_finds_the_file_full_goes_to_the_main_one)
{
    const char *body = "ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%base];"
                       "st.global.v4.u32 [%base+16384], {%r0, %r1, %r2, %r3};";
    Rig *rig = ran("tags scalar.registers=3", 32, body);
    EXPECT_EQ(counted(rig, "scalar.overflows"), 1);
    EXPECT_EQ(counted(rig, "regfile.writes"), 1);
    EXPECT_EQ(counted(ran("tags scalar.registers=4", 32, body), "regfile.writes"), 0);
}

static double cycles_each(const char *settings, unsigned threads, const char *instructions)
{
    enum { COPIES = 64 };
    uint64_t cycles[2];
    for (unsigned i = 0; i < 2; i++)
        cycles[i] =
            counted(ran(settings, threads,
                        TEXT("ld.global.u32 %%r0, [%%base]; ld.global.u32 %%r1, [%%own+4096];"
                             "%s st.global.v2.u32 [%%base+16384], {%%r0, %%r1};",
                             repeated(instructions, COPIES * (i + 1)))),
                    "cycles");
    return (double)(cycles[1] - cycles[0]) / COPIES;
}

#define EXPECT_CYCLES(want, ...)                                                   \
    do {                                                                           \
        double got = cycles_each(__VA_ARGS__);                                     \
        cr_expect_float_eq(got, want, 0.03 * (want), "%s: %f", #__VA_ARGS__, got); \
    } while (0)

#define UNIFORM_STEP "xor.b32 %r0, %r0, 5;"
#define VARYING_STEP "xor.b32 %r1, %r1, 5;"

// Eight warps, and a vector unit that takes 4 cycles over each.
Test(scalar, the_scalar_unit_works_beside_the_vector_unit_at_its_own_rate)
{
    EXPECT_CYCLES(8 * 8, "none simd.width=8", 256, UNIFORM_STEP VARYING_STEP);
    EXPECT_CYCLES(8 * 4, "tags simd.width=8", 256, UNIFORM_STEP VARYING_STEP);
    EXPECT_CYCLES(8 * 1, "tags simd.width=8", 256, UNIFORM_STEP);
    EXPECT_CYCLES(8 * 3, "tags simd.width=8 scalar.interval=3", 256, UNIFORM_STEP);
    EXPECT_CYCLES(8 * 1, "tags core.schedulers=2 scalar.units=1", 256, UNIFORM_STEP);
    EXPECT_CYCLES(4 * 1, "tags core.schedulers=2 scalar.units=2", 256, UNIFORM_STEP);
    EXPECT_CYCLES(4, "tags", 32, UNIFORM_STEP);
    EXPECT_CYCLES(2, "tags scalar.latency=2", 32, UNIFORM_STEP);
}

Test(scalar, a_temporal_lane_gives_a_scalar_instruction_one_cycle)
{
    EXPECT_CYCLES(32 + 32, "none core.lanes=temporal", 32, UNIFORM_STEP VARYING_STEP);
    EXPECT_CYCLES(1 + 32, "compiler core.lanes=temporal scalar.interval=64", 32,
                  UNIFORM_STEP VARYING_STEP);
}

// Two faults. This one takes every affine result to be uniform.
static void read_without_strides(void *self, SimtlabOperands *operands)
{
    SimtlabShape shape = simtlab_scalars_derive(self, operands->part, operands->instruction);
    simtlab_scalars_read(self, operands, shape == SIMTLAB_AFFINE ? SIMTLAB_UNIFORM : shape);
}

SIMTLAB_MECHANISM(strideless, .seam = "scalar.model", .name = "strideless", .summary = "",
                  .create = simtlab_scalars_create,
                  .operands = {.start = simtlab_scalars_start,
                               .read = read_without_strides,
                               .write = simtlab_scalars_write});

Test(scalar, a_wrong_tag_is_a_fault)
{
    Rig *rig = rig_for(MACHINE " scalar.model=strideless");
    cr_expect(!try_kernel(rig, 1, 32, "mov.u32 %r0, %t;" STORE));
    expect_error(rig, ERROR_MODEL, "wrote a value that is not as uniform or affine as its tag");
}

// This one is the compiler's model, but marks what is stored as uniform, as if joins did not
// matter.
static const SimtlabMechanism *honest(void)
{
    return find_mechanism("scalar.model", "compiler");
}

static void *create_hopeful(const SimtlabSite *site)
{
    return honest()->create(site);
}

static void start_hopeful(void *self, unsigned warp, const SimtlabKernel *kernel)
{
    honest()->operands.start(self, warp, kernel);
    EACH (store, kernel->code)
        if (store->op == OP_ST)
            ((SimtlabShapes *)simtlab_shapes_of(self, warp, &store->timing))->sources[1].shape =
                SIMTLAB_UNIFORM;
}

static void read_hopeful(void *self, SimtlabOperands *operands)
{
    honest()->operands.read(self, operands);
}

SIMTLAB_MECHANISM(hopeful, .seam = "scalar.model", .name = "hopeful", .summary = "",
                  .create = create_hopeful,
                  .operands = {.start = start_hopeful, .read = read_hopeful});

Test(scalar, a_wrong_mark_is_a_fault)
{
    Rig *rig = rig_for(MACHINE " scalar.model=hopeful");
    cr_expect(!try_kernel(rig, 1, 32,
                          ODD_LANES "mov.u32 %r0, 1; @%p0 bra join; mov.u32 %r0, 2; join:" STORE));
    expect_error(rig, ERROR_MODEL, "read a value that is not as uniform or affine as its mark");
}

// G80 makes a transaction for each lane of such a load, while another core keeps storing.
Test(scalar, a_load_from_one_address_is_uniform_even_in_a_race)
{
    for (unsigned i = 0; i < COUNT_OF(MODELS); i++) {
        Rig *rig = rig_for("g80 core.count=2 scalar.model=%s", MODELS[i]);
        run_kernel(rig, 2, 32,
                   "mov.u32 %r2, 0; setp.eq.u32 %p0, %t, 32;"
                   "mov.u32 %r3, 0; again: add.u32 %r2, %r2, 1; @%p0 st.global.u32 [%base], %r2;"
                   "setp.ne.u32 %p3, %i0, 0; @%p3 bra next; ld.global.u32 %r0, [%base];"
                   "add.u32 %r3, %r3, %r0; next: setp.lt.u32 %p2, %r2, 40; @%p2 bra again;"
                   "st.global.u32 [%own+1024], %r3;");
        cr_expect(rig->words[256] > 0 && rig->words[256] < 40 * 40, "there was no race");
        EXPECT_EQ(rig->words[256 + 31], rig->words[256]);
    }
}
