// Textures in warps of each width.
#include "exec/floats.h"
#include "texture_rig.h"

enum { THREADS = 100 };

static Rig *rig_at(unsigned width)
{
    return rig_for("plain core.count=1 memory.partitions=1 l2.size=64KiB warp.width=%u", width);
}

// Four lanes go through the filter in a cycle, and their four words are in one sector.
Test(width, a_fetch_is_timed_for_every_lane)
{
    for (unsigned width = 8; width <= 64; width *= 2) {
        Rig *rig = rig_at(width);
        place_object(rig, (Texture){.dimensions = 1}, 128, 1, 1, 0);
        for (unsigned i = 0; i < 128; i++)
            rig->words[TEXELS_AT / 4 + i] = 1000 + i;
        run_kernel(rig, 1, 128,
                   LOAD_INPUTS "tex.1d.v4.u32.s32 " OUTPUTS ", [%d0, {%t}];" STORE_OUTPUTS);
        EXPECT_EQ(counted(rig, "texture.fetches"), 128 / width);
        EXPECT_EQ(counted(rig, "texture.filter_cycles"), 32);
        EXPECT_EQ(counted(rig, "texture.accesses"), 32);
        EXPECT_EQ(counted(rig, "texture.misses"), 16);
        for (unsigned i = 0; i < 128; i++)
            EXPECT_EQ(thread_row(rig, i)[FIRST_OUTPUT], 1000 + i);
    }
}

// Each lane has its own coordinates, layer, level and offsets. Every third takes no part.
static const Rig *sampled(unsigned width, bool cube)
{
    Rig *rig = rig_at(width);
    Texture like = {.dimensions = 2,
                    .layered = true,
                    .cubemap = cube,
                    .seamless = cube,
                    .in_array = true,
                    .level_count = 3,
                    .highest_level = 2,
                    .address_modes = {ADDRESS_BORDER, ADDRESS_WRAP},
                    .normalized_coordinates = true,
                    .linear_filter = true,
                    .linear_between_levels = true};
    place_object(rig, like, 8, 8, 12, 0);
    uint64_t seed = 1;
    for (unsigned i = 0; i < 2048; i++)
        rig->words[TEXELS_AT / 4 + i] = float_bits((float)(next_random(&seed) % 1000));
    for (unsigned thread = 0; thread < THREADS; thread++)
        for (unsigned i = 0; i < 7; i++)
            thread_row(rig, thread)[i] =
                i % 6 == 0 || i == 5 ? next_random(&seed) % 2
                                     : float_bits((float)(next_random(&seed) % 128) / 64 - 0.5F);
    run_kernel(rig, 1, THREADS,
               TEXT("%s rem.u32 %%r20, %%t, 3; setp.eq.u32 %%p0, %%r20, 0; @%%p0 exit;"
                    "tex.level.%s.v4.f32.f32 %s, [%%d0, {%%r0,%%r1,%%r2,%%r3}], %%r4%s; %s",
                    LOAD_INPUTS, cube ? "acube" : "a2d", OUTPUTS, cube ? "" : ", {%r5,%r6}",
                    STORE_OUTPUTS));
    return rig;
}

// Other tests hold the results at 32 to the Programming Guide.
Test(width, filtering_gives_the_same_at_every_width)
{
    for (unsigned cube = 0; cube < 2; cube++) {
        const Rig *usual = sampled(32, cube);
        for (unsigned width = 8; width <= 64; width *= 2) {
            const Rig *rig = sampled(width, cube);
            cr_expect_arr_eq(rig->words, usual->words, sizeof(uint32_t) * THREADS * THREAD_WORDS);
            EXPECT_EQ(counted(rig, "texture.accesses"), counted(usual, "texture.accesses"));
        }
    }
}
