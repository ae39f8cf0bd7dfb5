// Surface loads, stores and reductions, against addresses and values worked out on paper.
#include "texture_rig.h"

static const char *const MACHINES[] = {"plain core.count=1", "v100 sim.functional=true"};

// Each byte of the surface's memory holds its own offset.
static Texture *surface(Rig *rig, Texture like, uint32_t width, uint32_t height, uint32_t depth)
{
    like.magic = SURFACE_MAGIC;
    like.in_array = true;
    Texture *texture = place_object(rig, like, width, height, depth, 0);
    for (unsigned i = 0; i < 256; i++)
        texel_at(rig, texture, 0, 0, 0, 0)[i] = (uint8_t)i;
    return texture;
}

static bool try_access(Rig *rig, unsigned threads, const char *body)
{
    return try_kernel(rig, 1, threads,
                      TEXT("%s mov.b32 %%r12, 99; %s; %s", LOAD_INPUTS, body, STORE_OUTPUTS));
}

static uint32_t after(Rig *rig, unsigned threads, const char *body)
{
    cr_assert(try_access(rig, threads, body), "%s", rig->error.message);
    return rig->words[FIRST_OUTPUT];
}

static uint32_t stored(const Rig *rig, unsigned word)
{
    return rig->words[TEXELS_AT / 4 + word];
}

// Rows have 16 bytes, and slices 64.
Test(surface, loads_find_their_bytes_or_clamp_or_give_zero)
{
    for (unsigned m = 0; m < COUNT_OF(MACHINES); m++) {
        Rig *rig = rig_for("%s", MACHINES[m]);
        surface(rig, (Texture){.dimensions = 3}, 4, 4, 3);
        EXPECT_EQ(after(rig, 1, "suld.b.3d.b8.trap {%r12}, [%d0, {3, 2, 1, 0}]"), 64 + 32 + 3);
        EXPECT_EQ(after(rig, 1, "suld.b.3d.cg.b16.clamp %r12, [%d0, {40, -1, 7, 0}]"), 0x8f8e);
        EXPECT_EQ(after(rig, 1, "suld.b.3d.b32.zero %r12, [%d0, {0, 4, 0, 0}]"), 0);
        EXPECT_EQ(after(rig, 1, "mov.b32 %r12, 4; suld.b.3d.b32.zero %r12, [%d0, {%r12,0,0,0}]"),
                  0x07060504);
        EXPECT_EQ(after(rig, 1,
                        "setp.ne.u32 %p0, %t, 0;"
                        "@%p0 suld.b.3d.b32.zero %r12, [%d0, {0, 0, 0, 0}]"),
                  99);
        after(rig, 1, "suld.b.3d.v4.b32.trap " OUTPUTS ", [%d0, {0, 1, 0, 0}]");
        EXPECT_EQ(rig->words[FIRST_OUTPUT + 3], 0x1f1e1d1c);
        surface(rig, (Texture){.dimensions = 1, .layered = true}, 4, 1, 3);
        EXPECT_EQ(after(rig, 1, "suld.b.a1d.b8.trap %r12, [%d0, {2, 5}]"), 37);
        surface(rig, (Texture){.dimensions = 2, .cubemap = true}, 2, 2, 6);
        EXPECT_EQ(after(rig, 1, "suld.b.a2d.b8.trap %r12, [%d0, {5, 1, 1, 1}]"), 80 + 8 + 1);
        EXPECT_EQ(after(rig, 1, "suq.width.b32 %r12, [%d0]"), 2);
    }
}

Test(surface, a_store_is_seen_by_a_later_load_and_dropped_outside)
{
    for (unsigned m = 0; m < COUNT_OF(MACHINES); m++) {
        Rig *rig = rig_for("%s", MACHINES[m]);
        surface(rig, (Texture){.dimensions = 2}, 8, 2, 1);
        after(rig, 32,
              "shl.b32 %r0, %t, 2; add.u32 %r1, %t, 500; sust.b.2d.b32.zero [%d0, {%r0, 1}], {%r1};"
              "suld.b.2d.b32.zero %r12, [%d0, {%r0, 1}]");
        for (unsigned t = 0; t < 32; t++)
            EXPECT_EQ(thread_row(rig, t)[FIRST_OUTPUT], t < 8 ? 500 + t : 0);
        EXPECT_EQ(stored(rig, 8), 500);
        EXPECT_EQ(stored(rig, 16), 0x43424140);
        uint64_t with_them = counted(rig, "ptx_warp_instructions");
        after(rig, 32, "mov.b32 %r0, 0");
        EXPECT_EQ(with_them - counted(rig, "ptx_warp_instructions"), 4 - 1);
    }
}

Test(surface, a_formatted_store_converts_to_the_surfaces_texel)
{
    static const struct {
        Texture like;
        const char *data;
        uint32_t want[4]; // the memory's words from texel 1 on, or from texel 0 if it is narrow
    } CASES[] = {
        {{.channel_bytes = 1}, "300, 1, 2, 3", {0x0302ff00}},
        {{.channel_bytes = 1, .channels = 2, .kind = CHANNEL_SIGNED},
         "-300, 5, 0, 0",
         {0x05800100}},
        {{.channel_bytes = 1, .channels = 4, .normalized_values = true},
         "0f3f800000, 0f3e800000, 0fbf800000, 0f40000000",
         {0xff0040ff, 0x0b0a0908}},
        {{.channel_bytes = 2, .channels = 4, .kind = CHANNEL_FLOAT},
         "0f3f800000, 0fc0200000, 0f7f000000, 0",
         {0xc1003c00, 0x00007c00, 0x13121110}},
        {{.channel_bytes = 4, .channels = 4}, "1, 2, 3, 4", {1, 2, 3, 4}},
    };
    Rig *rig = rig_for("plain core.count=1");
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        Texture like = CASES[i].like;
        like.dimensions = 1;
        const Texture *texture = surface(rig, like, 4, 1, 1);
        after(rig, 1, TEXT("sust.p.1d.v4.b32.trap [%%d0, {1}], {%s}", CASES[i].data));
        for (unsigned word = 0; word < 4 && CASES[i].want[word]; word++)
            EXPECT_EQ(stored(rig, texture->channels * texture->channel_bytes / 4 + word),
                      CASES[i].want[word]);
    }
}

Test(surface, reductions_take_their_sign_from_the_type_or_the_surface)
{
    Rig *rig = rig_for("plain core.count=1");
    surface(rig, (Texture){.dimensions = 1, .channel_bytes = 4}, 4, 1, 1);
    after(rig, 64, "sured.b.add.1d.u32.trap [%d0, {4}], 2; sured.p.min.1d.b32.trap [%d0, {2}], -1");
    EXPECT_EQ(stored(rig, 1), 0x07060504 + 128);
    EXPECT_EQ(stored(rig, 2), 0x0b0a0908);
    surface(rig, (Texture){.dimensions = 1, .channel_bytes = 4, .kind = CHANNEL_SIGNED}, 4, 1, 1);
    after(rig, 1, "sured.p.min.1d.b32.clamp [%d0, {9}], -1");
    EXPECT_EQ(stored(rig, 3), 0xffffffff);
}

Test(surface, a_stray_or_misaligned_access_is_a_fault)
{
    Rig *rig = rig_for("plain core.count=1");
    surface(rig, (Texture){.dimensions = 2}, 4, 4, 1);
    cr_assert(!try_access(rig, 1, "sust.b.2d.b32.trap [%d0, {16, 1}], 0"));
    expect_error(rig, ERROR_ADDRESS, "out-of-bounds surface access of 4 bytes at byte 16, row 1");
    rig = rig_for("plain core.count=1");
    surface(rig, (Texture){.dimensions = 2}, 4, 4, 1);
    cr_assert(!try_access(rig, 1, "suld.b.2d.b32.zero %r12, [%d0, {2, 1}]"));
    expect_error(rig, ERROR_MISALIGNED, "misaligned surface access");
}
