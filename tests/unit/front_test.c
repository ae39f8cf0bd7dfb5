// The PTX parser, the linker and fatbins.
#include <lz4.h>
#include <string.h>
#include <zstd.h>

#include "compile/compile.h"
#include "front/ptx/ptx.h"
#include "rig.h"

#define HEAD ".version 9.0\n.target sm_75\n.address_size 64\n"
#define KERNEL(body) \
    HEAD ".entry k() {\n.reg .b32 %r<2>; .reg .b64 %d; .reg .pred %p;\n" body "\n}\n"

static const char *complaint(const char *text)
{
    Error *error = NEW(lasting_arena(), Error);
    Module *module = module_create(lasting_arena());
    if (!ptx_parse(module, "bad.ptx", text, error))
        return error->message;
    cr_assert(module_link(module, error));
    Function *kernel = module->functions.items[0];
    read_body(kernel);
    cr_assert(kernel->symbol->unsupported, "%s", text);
    return kernel->symbol->unsupported;
}

Test(ptx, malformed_text_gets_its_file_line_and_a_caret)
{
    cr_expect_str_eq(complaint(KERNEL("\tadd.u32 %r0, %r1 7;")),
                     "bad.ptx:6:19: expected ','\n\tadd.u32 %r0, %r1 7;\n\t                 ^");
    static const char *const CASES[][2] = {
        {"", "1:1: PTX starts with '.version'"},
        {KERNEL("add.u32 %r0, %r2, 1;"), "6:14: '%r2' is not declared"},
        {KERNEL("add.u32 %r0, %d, 1;"), "expected a 32-bit register"},
        {KERNEL("add.u16 %r0, %r0, 1;"), "expected a 16-bit register"},
        {KERNEL("mov.u32 %r0, 1 / 0;"), "division by zero"},
        {KERNEL("add.u32 3, %r0, 1;"), "expected a register"},
        {KERNEL("add.u32 %r0, %r0, 1.5;"), "expected a whole number"},
        {KERNEL("@%r0 exit;"), "expected a predicate"},
        {KERNEL("@%tid.x exit;"), "6:1: %tid.x is no predicate"},
        {"\xef\xbb\xbf" KERNEL("exit"), "expected ';'"},
        {KERNEL("bra nowhere;"), "6:5: there is no label 'nowhere'"},
        {KERNEL("{ inner: } bra inner;"), "no label 'inner'"},
        {KERNEL("a: a:"), "'a' is already declared"},
        {KERNEL("mov.u32 %r0, 99999999999999999999;"), "more than 64 bits"},
        {KERNEL("mov.f32 %r0, 0f123;"), "8 hexadecimal digits"},
        {KERNEL("/* exit;"), "this brace is never closed"},
        {HEAD "/* .entry", "comment never ends"},
        {KERNEL("brx.idx %r0, none;"), "an earlier .branchtargets"},
        {KERNEL("t: .branchtargets a<2>; a0:"), "6:19: there is no label 'a1'"},
        {KERNEL("vadd4.u32.u32.u32 %r0, %r0.b8000, %r0, %r0;"), "selects no part"},
        {KERNEL("exit"), "expected ';'"},
        {HEAD ".entry k() { exit;", "4:12: this brace is never closed"},
        {HEAD ".global .u8 a[2] = {1, 2, 3};", "more values than the array holds"},
        {HEAD ".global .u8 a[1000000000][1000000000];", "too large"},
        {".version 9.0 .address_size 32", "only 64-bit addresses"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++)
        expect_text(complaint(CASES[i][0]), CASES[i][1]);
}

Test(ptx, what_is_unimplemented_is_named_only_if_it_is_launched)
{
    Rig *rig = rig_for("plain sim.functional=true");
    rig->prelude = ".entry other() { .reg .b32 %x; tex.1d.v4.s32.s32 {%x, %x, %x, %x}, [t, {%x}]; }"
                   ".func helper() { tcgen05.fence::before_thread_sync; } .extern .func missing();";
    run_kernel(rig, 1, 1, "");
    static const char *const CASES[][2] = {
        {"call helper;", "'tcgen05.fence::before_thread_sync' is not implemented"},
        {"call missing;", "'missing' is defined in none"},
        {"add.f32.f16 %r0, %h0, %r0;", "'add.f32.f16'"},
        {"multimem.st.b32 [%base], 1;", "'multimem.st.b32'"},
        {"fma.rn.oob.f16 %h0, %h0, %h0, %h0;", "'fma.rn.oob.f16'"},
        {"cvt.rn.e4m3x2.f32 %h0, %r0, %r0;", "'cvt.rn.e4m3x2.f32'"},
        {"ld.global.v4.u64 {%d0, %d1, %d2, %d3}, [%base];", "'ld.global.v4.u64'"},
        {"redux.sync.min.f32 %r0, %r0, -1;", "'redux.sync.min.f32'"},
        {"cvt.s32.f32 %r0, %r0;", "'cvt.s32.f32'"},
        {"cvt.rzi.f32.s32 %r0, %r0;", "'cvt.rzi.f32.s32'"},
        {"fma.f32 %r0, %r0, %r0, %r0;", "'fma.f32'"},
        {"atom.inc.s64 %d0, [%base], 1;", "'atom.inc.s64'"},
        {"max.f32 %r0, %r0, %r0, %r0;", "three values"},
        {".global .u32 far; mov.u32 %r0, far;", "32-bit addresses"},
        {"isspacep.const %p0, %base;", "'isspacep.const'"},
    };
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        cr_assert(!try_kernel(rig, 1, 1, CASES[i][0]));
        expect_error(rig, ERROR_REFUSED, CASES[i][1]);
    }
}

Test(ptx, a_body_is_read_only_when_it_is_needed)
{
    Rig *rig = rig_for("plain sim.functional=true");
    rig->prelude = ".func broken() { // }\n /* } */ .pragma \"}\"; {\n add.u32 ; } }\n"
                   ".func (.reg .u32 r) seven() { .global .u32 own = 7; ld.global.u32 r, [own]; }"
                   ".func (.reg .u32 r) eight() { mov.u32 r, 8; }"
                   ".entry other() { .reg .u64 f; call broken; mov.u64 f, eight; }";
    // Functions are numbered in order, and only the other kernel takes this one's address.
    run_kernel(rig, 1, 1,
               "mov.u64 %d0, 0x10300000002; call (%r0), %d0, (), any; call (%r1), seven;"
               "st.global.v2.u32 [%base], {%r0, %r1};");
    EXPECT_EQ(rig->wide[0], 0x700000008);
    EXPECT_EQ(rig->program->entries.count, 3);
    cr_assert(!try_kernel(rig, 1, 1, "call broken;"));
    expect_error(rig, ERROR_REFUSED,
                 "test.ptx:6:10: expected a register\n add.u32 ; } }\n         ^");
}

Test(ptx, the_habits_of_other_compilers_are_accepted)
{
    Rig *rig = rig_for("plain sim.functional=true");
    rig->dynamic_shared = 16;
    rig->tuning = ".reqntid 1, 1, 1 .maxnctapersm 1 .pragma \"nounroll\";";
    rig->prelude =
        ".extern .shared .align 16 .b8 smem[]; .global .attribute(.managed) .u32 m = 5;"
        ".func .attribute(.unified(1, 2)) stop() .noreturn .abi_preserve 8 { trap; }"
        ".entry other(.param .u64 .ptr .global .align 1 a, .param .u64 .ptr .align 1 b) {}"
        ".section .debug_info { .b32 .debug_abbrev\n.b64 $L__func_begin0 // {\n}"
        ".section .debug_macinfo { }";
    run_kernel(rig, 1, 1,
               ".loc 1 2 0\n$L__func_begin0:\nmov.pred %p0, -1; mov.u64 %d0, m;"
               "@%p0 ld.global.b32 { %r0 }, [ %d0 + 0 ]; @!%p0 call.uni stop, ();"
               "{ .reg .pred p; .reg .b16 %h0; again: st.shared.b8 [ smem + 1 ], %r0; }"
               "{ .reg .pred p; again: ld.shared.b8 %h0, [smem+1]; } cvt.rn.f32.u16 %r1, %h0;"
               "add.f32 %r1, %r1, 0f3F800000; st.global.b32 [ %base + 0 ], { %r1 };\n$L__end:");
    EXPECT_EQ(rig->words[0], 0x40c00000);
}

Test(ptx, initial_values_can_be_partial_nested_and_pointers)
{
    Rig *rig = rig_for("plain sim.functional=true");
    rig->prelude = ".global .s16 grid[2][3] = {{1, -2}, {4, 5, 6}}; .const .f32 open[] = {0.5, 2};"
                   ".global .u64 pointer = generic(grid)+6;";
    run_kernel(
        rig, 1, 1,
        "ld.global.s16 %r0, [grid+2]; ld.global.s16 %r1, [grid+4]; ld.const.b32 %r2, [open+4];"
        "ld.global.u64 %d0, [pointer]; ld.s16 %r3, [%d0];"
        "st.global.v4.u32 [%base], {%r0, %r1, %r2, %r3};");
    cr_expect_arr_eq(rig->words, ((uint32_t[]){0xfffffffe, 0, 0x40000000, 4}), 16);
}

Test(link, exported_names_meet_and_private_ones_do_not)
{
    Error error;
    Module *module = module_create(lasting_arena());
    cr_assert(ptx_parse(module, "a",
                        HEAD ".extern .global .u32 both; .global .u32 own; .weak .global .u32 w;",
                        &error));
    cr_assert(ptx_parse(
        module, "b", HEAD ".visible .global .u32 both; .global .u32 own; .visible .global .u32 w;",
        &error));
    cr_assert(module_link(module, &error));
    Symbol **symbols = module->symbols.items;
    cr_expect(symbols[0]->definition == symbols[3] && symbols[2]->definition == symbols[5]);
    cr_expect(symbols[1]->definition == symbols[1] && symbols[4]->definition == symbols[4]);

    cr_assert(ptx_parse(module, "c", HEAD ".visible .global .u32 both;", &error));
    cr_assert(!module_link(module, &error));
    expect_text(error.message, "both is defined in two");
}

// Whatever is done to the text, it is read and compiled, or refused with a message.
Test(ptx, damaged_text_never_crashes)
{
    static const char SOUND[] = HEAD
        ".global .u64 g[2] = {1, generic(g)}; .extern .shared .b8 dyn[];\n"
        ".func (.param .b32 r) f(.param .b32 a) { .reg .b32 %x; ld.param.b32 %x, [a];"
        "st.param.b32 [r+0], %x; ret; }\n"
        ".entry k(.param .align 8 .b8 s[16], .param .u64 p) .maxntid 64 { .reg .b32 %r<4>;"
        ".reg .b64 %d<2>; .reg .pred %p; .local .b8 l[8];\n.loc 1 2 3\nmov.u32 %r0, %tid.x;"
        "ld.param.v2.u32 {%r1, %r2}, [s+8]; top: setp.lt.u32 %p, %r0, %r1; mov.u64 %d0, l;"
        "{ .param .b32 a, r; st.param.b32 [a], %r0; call.uni (r), f, (a); ld.param.b32 %r0, [r]; }"
        "@!%p bra top; mov.b64 %d1, {%r0, %r2}; atom.shared.add.u32 %r3, [dyn+4], 1;"
        "t: .branchtargets top, on; brx.idx %r0, t; on: alloca.u32 %r3, %r1, 16;"
        "call (%r1), f, (7); vadd2.u32.u32.s32 %r1.h0, %r2.h21, %r3, %r0;"
        "{ .reg .b128 q; mov.b128 q, {%d0, %d1}; atom.exch.b128 q, [g], q; }"
        "cvta.local.u64 %d0, %d0; bar.red.popc.u32 %r3, 0, %p; st.u64 [g], %d1; }\n.file 1 "
        "\"a.cu\"";
    uint64_t seed = 3;
    unsigned compiled = 0;
    for (unsigned i = 0; i < 4000; i++) {
        Arena *arena = arena_create();
        char *text = arena_text(arena, SOUND, sizeof SOUND);
        size_t length = 1 + next_random(&seed) % 6;
        memmove(text + next_random(&seed) % (sizeof SOUND - length),
                text + next_random(&seed) % (sizeof SOUND - length), length);
        Error error = {0};
        Module *module = module_create(arena);
        Target target = target_of(config_create(arena));
        bool read = ptx_parse(module, "f", text, &error) && module_link(module, &error);
        const Symbol *kernel = read ? module_find(module, "k") : NULL;
        if (kernel && kernel->function && kernel->function->is_kernel)
            compiled += compile_kernel(arena, module, kernel->function, &target, &error) != NULL;
        cr_assert(read || *error.message);
        arena_destroy(arena);
    }
    cr_expect_gt(compiled, 50);
}

typedef ARRAY(uint8_t) Buffer;

static void put(Buffer *buffer, uint64_t value, unsigned bytes)
{
    for (unsigned i = 0; i < bytes; i++)
        PUSH(lasting_arena(), *buffer, (uint8_t)(i < 8 ? value >> 8 * i : 0));
}

static void add_ptx(Buffer *fatbin, unsigned architecture, uint64_t flags, const char *text)
{
    char packed[256];
    size_t size = strlen(text);
    size_t packed_size = flags == 0x8000 ? ZSTD_compress(packed, sizeof packed, text, size, 1)
                         : flags == 0x2000
                             ? (size_t)LZ4_compress_default(text, packed, (int)size, sizeof packed)
                             : (size_t)sprintf(packed, "%s", text);
    put(fatbin, 1, 4);
    put(fatbin, 64, 4);
    put(fatbin, packed_size, 8);
    put(fatbin, packed_size, 12);
    put(fatbin, architecture, 12);
    put(fatbin, flags, 16);
    put(fatbin, size, 8);
    for (size_t i = 0; i < packed_size; i++)
        put(fatbin, (uint8_t)packed[i], 1);
}

static const char *ptx_for(const Buffer *fatbin, size_t size, unsigned architecture)
{
    const char *text = NULL;
    Error *error = NEW(lasting_arena(), Error);
    const uint8_t *bytes = (uint8_t *)arena_text(lasting_arena(), (char *)fatbin->items, size);
    return fatbin_ptx(lasting_arena(), (Bytes){bytes, size}, architecture, &text, error)
               ? text
               : error->message;
}

Test(fatbin, the_newest_ptx_that_suits_is_unpacked_and_damage_is_noticed)
{
    Buffer fatbin = {0};
    put(&fatbin, 0, 16);
    add_ptx(&fatbin, 80, 0x2000, "eighty, in lz4");
    add_ptx(&fatbin, 75, 0, "seventy-five");
    add_ptx(&fatbin, 90, 0x8000, "ninety, in zstd");
    cr_expect_str_eq(ptx_for(&fatbin, fatbin.count, 20), "seventy-five");
    cr_expect_str_eq(ptx_for(&fatbin, fatbin.count, 86), "eighty, in lz4");
    cr_expect_str_eq(ptx_for(&fatbin, fatbin.count, 90), "ninety, in zstd");
    cr_expect_str_eq(ptx_for(&fatbin, fatbin.count - 1, 90), "eighty, in lz4");
    cr_expect_null(ptx_for(&fatbin, 40, 90));
    fatbin.items[16 + 56]++;
    expect_text(ptx_for(&fatbin, fatbin.count, 86), "damaged");
}

Test(ptx, a_variable_of_no_bytes_is_in_its_own_memory)
{
    Rig *rig = rig_for("plain sim.functional=true");
    rig->prelude = ".global .u8 none[4][0];";
    run_kernel(rig, 1, 1, "mov.u64 %d0, none; st.global.u64 [%base], %d0;");
    const Region *region = simtlab_region_at(rig->device->system, rig->wide[0]);
    cr_assert(region && region->size == 0);
    cr_expect_eq(simtlab_device_bytes(rig->device, rig->wide[0], 0), region->bytes);
}
