// The compiler's last-use marks and regions.
#include "simtlab/regions.h"

#include "register_rig.h"
#include "simtlab/last_use.h"

static const Program *compiled(const char *body)
{
    Rig *rig = register_rig("plain sim.functional=true");
    run_kernel(rig, 1, 32, body);
    return rig->program;
}

static const char *digits_of(SimtlabMarks marks)
{
    const char *text = "";
    for (unsigned i = 0; i < marks.count; i++)
        text = TEXT("%s%u", text, marks.registers[i] - R0);
    return text;
}

// For each PC: the registers that die on entry, a colon, and those that die after it.
static void expect_marks(const char *body, const char *want)
{
    const Program *program = compiled(body);
    const SimtlabLastUse *marks = simtlab_last_uses(program);
    const char *got = "";
    for (uint32_t pc = 0; pc < program->code.count; pc++)
        got = TEXT("%s%s:%s ", got, digits_of(marks[pc].on_entry), digits_of(marks[pc].after));
    cr_expect_str_eq(got, want);
}

Test(last_uses, a_register_dies_at_its_last_read_unless_that_rewrites_it)
{
    expect_marks("mov.u32 %r0, %laneid; mov.u32 %r1, %warpid; add.u32 %r0, %r0, %r1;"
                 "st.shared.u32 [0], %r0;",
                 ": : :1 :0 : ");
}

Test(last_uses, lanes_that_skip_the_last_read_release_on_arriving)
{
    expect_marks("mov.u32 %r0, %laneid; mov.u32 %r1, %warpid; setp.lt.u32 %p0, %r0, 16;"
                 "@%p0 bra skip; st.shared.u32 [0], %r1; skip: st.shared.u32 [0], %r0;",
                 ": : : : :1 1:0 : ");
}

Test(last_uses, what_a_loop_reads_dies_after_the_loop)
{
    expect_marks("mov.u32 %r0, %laneid; mov.u32 %r1, %warpid; again: st.shared.u32 [0], %r1;"
                 "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 32; @%p0 bra again;"
                 "st.shared.u32 [0], %r0;",
                 ": : : : : : 1:0 : ");
}

static const SimtlabRegionLimits ROOMY = {32, 1, 32, 1};

// A letter for each instruction, the same within a region.
static void expect_regions(const char *body, SimtlabRegionLimits limits, const char *want)
{
    const Program *program = compiled(body);
    const SimtlabRegion *const *regions = simtlab_regions(program, limits);
    const char *got = "";
    char letter = 'a' - 1;
    for (uint32_t pc = 0; pc < program->code.count; pc++)
        got = TEXT("%s%c", got, regions[pc]->first == pc ? ++letter : letter);
    cr_expect_str_eq(got, want);
}

Test(regions, end_at_barriers_and_jumps)
{
    expect_regions(FOUR_VALUES STORE_FOUR, ROOMY, "aaaaaaaaa");
    expect_regions(FOUR_VALUES "bar.sync 0;" STORE_FOUR, ROOMY, "aaaaabbbbb");
    expect_regions("mov.u32 %r0, %laneid; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 32;"
                   "@%p0 bra again;",
                   ROOMY, "abbbc");
}

// Between the load and its use, 1, 2, 1 and then 2 values are live.
#define LOAD_THEN_USE                                                           \
    "ld.global.u32 %r0, [%base]; mov.u32 %r1, %laneid; st.shared.u32 [0], %r1;" \
    "mov.u32 %r2, %warpid; add.u32 %r3, %r0, %r2; st.shared.u32 [0], %r3;"

Test(regions, part_a_load_from_its_use_where_least_is_live)
{
    expect_regions(LOAD_THEN_USE, ROOMY, "aaabbbb");
    expect_regions(LOAD_THEN_USE, (SimtlabRegionLimits){32, 1, 32, .shortest = 6}, "aaaabbb");
}

Test(regions, keep_within_their_registers_and_banks)
{
    // The first may not name R3, the second R1, and so on; the third's last names none.
    expect_regions(FOUR_VALUES STORE_FOUR, (SimtlabRegionLimits){3, 1, 32, 6}, "aaabbbccc");
    // R0 and R2 share a bank, so the shift is too much for any region but its own.
    expect_regions(FOUR_VALUES STORE_FOUR, (SimtlabRegionLimits){32, 2, 1, 6}, "aabccddee");
}

Test(regions, know_their_inputs_outputs_and_interior_values)
{
    const Program *program =
        compiled("mov.u32 %r0, %laneid; bar.sync 0; mov.u32 %r1, %warpid; add.u32 %r2, %r0, 1;"
                 "st.shared.u32 [0], %r1; st.shared.u32 [0], %r0; bar.sync 0;"
                 "st.shared.u32 [0], %r2;");
    const SimtlabRegion *region = simtlab_regions(program, ROOMY)[2];
    const char *got = "";
    for (const SimtlabRegionValue *each = region->values; each < region->values + region->count;
         each++)
        got = TEXT("%sr%u%s%s@%u ", got, each->reg - R0, each->is_input ? " in" : "",
                   each->is_output ? " out" : "", each->last);
    cr_expect_str_eq(got, "r1@4 r0 in@5 r2 out@3 ");
}
