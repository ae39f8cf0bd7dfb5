// Texture fetches, against a sampler written from the CUDA Programming Guide's formulas.
#include <math.h>

#include "exec/half_bits.h"
#include "texture_rig.h"

#define FUNCTIONAL "plain sim.functional=true"

enum { THREADS = 75, LAYER = 3, LEVEL = 4, OFFSET = 5 }; // and which input each is

static double host_half(uint32_t bits)
{
    int exponent = (int)(bits >> 10 & 31);
    double size = ldexp((bits & 1023) + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);
    return bits & 0x8000 ? -size : size;
}

// The code after the largest half's is infinity's, and rounding treats it as 65536.
Test(texture, every_half_widens_exactly_and_is_rounded_to_correctly)
{
    unsigned wrong = 0;
    for (uint32_t i = 0; i < 2 * 0x7c00; i++) {
        uint32_t half = i / 2 | i % 2 << 15;
        float value = (float)host_half(half);
        float tie = (float)((host_half(half) + host_half(half + 1)) / 2);
        wrong += float_bits(half_to_float(half)) != float_bits(value) ||
                 float_to_half(value) != half || float_to_half(tie) != half + half % 2 ||
                 float_to_half(nextafterf(tie, 0)) != half ||
                 float_to_half(nextafterf(tie, 2 * tie)) != half + 1;
    }
    EXPECT_EQ(wrong, 0);
    cr_expect(half_to_float(0xfc00) == -INFINITY && isnan(half_to_float(0x7c01)));
    EXPECT_EQ(float_to_half(-1e30F), 0xfc00);
    EXPECT_EQ(float_to_half(-NAN), 0x7fff);
}

static double host_channel(const Texture *texture, const uint8_t *texel, unsigned channel)
{
    unsigned bits = 8U * texture->channel_bytes;
    uint32_t raw = 0;
    memcpy(&raw, texel + (size_t)channel * bits / 8, bits / 8);
    if (texture->kind == CHANNEL_FLOAT)
        return bits == 16 ? host_half(raw) : as_float(raw);
    bool has_sign = texture->kind == CHANNEL_SIGNED;
    double value = has_sign ? (double)sign_extend(raw, bits) : raw;
    if (!texture->normalized_values)
        return value;
    value = fmax(value / (ldexp(1, (int)bits - has_sign) - 1), -1);
    if (!texture->srgb || channel == 3)
        return value;
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

static bool gives_floats(const Texture *texture)
{
    return texture->kind == CHANNEL_FLOAT || texture->normalized_values;
}

static double word_value(const Texture *texture, uint32_t word)
{
    return gives_floats(texture)             ? as_float(word)
           : texture->kind == CHANNEL_SIGNED ? (double)(int32_t)word
                                             : (double)word;
}

// Steps back into range, one period or one reflection at a time. Negative for the border.
static long host_index(const Texture *texture, unsigned axis, long index, long extent)
{
    AddressMode mode = texture->address_modes[axis];
    while (index < 0 || index >= extent) {
        if (mode == ADDRESS_BORDER)
            return -1;
        if (mode == ADDRESS_CLAMP || !texture->normalized_coordinates)
            return index < 0 ? 0 : extent - 1;
        if (mode == ADDRESS_WRAP)
            index += index < 0 ? extent : -extent;
        else
            index = index < 0 ? -1 - index : 2 * extent - 1 - index;
    }
    return index;
}

typedef struct {
    const Rig *rig;
    const Texture *texture;
    double at[3];
    long offset[3];
    unsigned slice, channel;
} Sample;

// tex(x) = (1 - a) T[i] + a T[i + 1], an axis at a time.
static double host_filter(const Sample *sample, unsigned level, unsigned axis, long index[3])
{
    const Texture *texture = sample->texture;
    if (axis == texture->dimensions) {
        if (index[0] < 0 || index[1] < 0 || index[2] < 0)
            return word_value(texture, texture->border[sample->channel]);
        return host_channel(texture,
                            texel_at(sample->rig, texture, level, index[0], index[1], index[2]),
                            sample->channel);
    }
    const TextureLevel *shape = &texture->levels[level];
    long extent = axis == 0 ? shape->width : axis == 1 ? shape->height : shape->depth;
    double x = sample->at[axis] * (texture->normalized_coordinates ? (double)extent : 1) -
               (texture->linear_filter ? 0.5 : 0);
    double alpha = texture->linear_filter ? round((x - floor(x)) * 256) / 256 : 0;
    double sum = 0;
    for (long side = 0; side < 2; side++) {
        index[axis] =
            host_index(texture, axis, (long)floor(x) + side + sample->offset[axis], extent);
        sum += (side ? alpha : 1 - alpha) * host_filter(sample, level, axis + 1, index);
    }
    return sum;
}

static double host_sample(const Sample *sample, double level)
{
    const Texture *texture = sample->texture;
    level = fmin(fmax(level + texture->level_bias, texture->lowest_level), texture->highest_level);
    level = fmin(level, texture->level_count - 1);
    level = texture->linear_between_levels ? round(level * 256) / 256 : floor(level + 0.5);
    long index[3] = {0, 0, sample->slice};
    double share = level - floor(level);
    return (1 - share) * host_filter(sample, (unsigned)level, 0, index) +
           share * host_filter(sample, (unsigned)ceil(level), 0, index);
}

static void fill_randomly(Rig *rig, const Texture *texture, uint64_t *seed)
{
    for (unsigned i = 0; i < 1 << 13; i++) {
        uint32_t bits = (uint32_t)next_random(seed);
        if (texture->kind == CHANNEL_FLOAT) // finite, and less than two
            bits = texture->channel_bytes == 2 ? bits & 0xbfffbfff
                                               : float_bits((float)(int32_t)bits * 0x1p-31F);
        rig->words[TEXELS_AT / 4 + i] = bits;
    }
}

static void fetch(Rig *rig, unsigned threads, const char *instruction)
{
    run_kernel(rig, 1, threads, TEXT("%s %s; %s", LOAD_INPUTS, instruction, STORE_OUTPUTS));
}

static void expect_fetched(const Sample *sample, unsigned thread, unsigned word, double want)
{
    double got = word_value(sample->texture, thread_row(sample->rig, thread)[FIRST_OUTPUT + word]);
    cr_assert(fabs(got - want) < 2e-6, "thread %u, word %u: %.9g, not %.9g", thread, word, got,
              want);
}

static Texture *random_texture(Rig *rig, uint64_t *seed)
{
#define BELOW(limit) ((unsigned)(next_random(seed) % (limit)))
    Texture like = {.in_array = true, .level_count = 1 + BELOW(4), .level_bias = 0.25F};
    like.kind = BELOW(3);
    like.channels = 1U << BELOW(3);
    like.channel_bytes = like.kind == CHANNEL_FLOAT ? 2U << BELOW(2) : 1U << BELOW(3);
    like.normalized_values = like.kind != CHANNEL_FLOAT && like.channel_bytes < 4 && BELOW(4);
    like.srgb = like.normalized_values && !like.kind && like.channel_bytes == 1 && BELOW(2);
    like.dimensions = 1 + BELOW(3);
    like.layered = like.dimensions < 3 && BELOW(2);
    like.normalized_coordinates = BELOW(3) > 0;
    like.linear_filter = gives_floats(&like) && BELOW(3);
    like.linear_between_levels = gives_floats(&like) && BELOW(2);
    like.lowest_level = (float)BELOW(2) / 2;
    like.highest_level = (float)(1 + BELOW(4));
    for (unsigned i = 0; i < 4; i++) {
        like.address_modes[i % 3] = BELOW(4);
        like.border[i] = gives_floats(&like) ? float_bits((float)i / 4) : i + 5;
    }
    uint32_t width = 1 + BELOW(11);
    uint32_t height = like.dimensions > 1 ? 1 + BELOW(9) : 1;
    uint32_t depth = like.dimensions == 3 || like.layered ? 1 + BELOW(5) : 1;
    Texture *texture = place_object(rig, like, width, height, depth, 16);
    fill_randomly(rig, texture, seed);
    return texture;
}

static void check_random_texture(Rig *rig, uint64_t *seed)
{
    static const char *const PLACES[2][3] = {{"{%r0}", "{%r0,%r1}", "{%r0,%r1,%r2,%r2}"},
                                             {"{%r3,%r0}", "{%r3,%r0,%r1,%r1}"}};
    static const char *const OFFSETS[] = {", {%r5}", ", {%r5,%r6}", ", {%r5,%r6,%r7,%r7}"};
    const Texture *texture = random_texture(rig, seed);
    bool has_offsets = BELOW(2);
    for (unsigned t = 0; t < THREADS; t++) {
        uint32_t *row = thread_row(rig, t);
        for (unsigned axis = 0; axis < 3; axis++) {
            // Few enough bits that single precision scales them exactly.
            float at = (float)BELOW(1 << 14) / (1 << 12) - 1.5F;
            row[axis] = float_bits(texture->normalized_coordinates ? at : at * 6);
            row[OFFSET + axis] = has_offsets ? BELOW(16) - 8 : 0;
        }
        row[LAYER] = BELOW(6);
        row[LEVEL] = float_bits((float)BELOW(5000) / 1024 - 1);
    }
    unsigned last = texture->dimensions - 1U;
    fetch(rig, THREADS,
          TEXT("tex.level.%s%ud.v4.%s.f32 %s, [%%d0, %s], %%r4%s", texture->layered ? "a" : "",
               last + 1, gives_floats(texture) ? "f32" : "s32", OUTPUTS,
               PLACES[texture->layered][last], has_offsets ? OFFSETS[last] : ""));
    for (unsigned i = 0; i < 4 * THREADS; i++) {
        const uint32_t *row = thread_row(rig, i / 4);
        Sample sample = {rig, texture, .channel = i % 4};
        sample.slice = texture->layered ? smaller(row[LAYER], texture->levels[0].depth - 1) : 0;
        for (unsigned axis = 0; axis < 3; axis++) {
            sample.at[axis] = as_float(row[axis]);
            sample.offset[axis] = (int32_t)row[OFFSET + axis];
        }
        expect_fetched(&sample, i / 4, i % 4,
                       i % 4 < texture->channels ? host_sample(&sample, as_float(row[LEVEL])) : 0);
    }
}

Test(texture, every_format_mode_and_geometry_samples_as_the_guide_says)
{
    uint64_t seed = 11;
    Rig *rigs[] = {rig_for(FUNCTIONAL), rig_for("plain core.count=1")};
    for (unsigned i = 0; i < 400; i++)
        check_random_texture(rigs[i % 8 == 0], &seed);
}

// Texel (x, y, z) of a level holds 1000 level + 100 z + 10 y + x.
static Texture *numbered(Rig *rig, Texture like, uint32_t width, uint32_t height, uint32_t depth)
{
    like.in_array = true;
    like.highest_level = MOST_LEVELS;
    Texture *texture = place_object(rig, like, width, height, depth, 0);
    for (unsigned level = 0; level < texture->level_count; level++) {
        const TextureLevel *shape = &texture->levels[level];
        for (unsigned z = 0; z < shape->depth; z++)
            for (unsigned y = 0; y < shape->height; y++)
                for (unsigned x = 0; x < shape->width; x++)
                    memcpy(texel_at(rig, texture, level, x, y, z),
                           &(float){(float)(1000 * level + 100 * z + 10 * y + x)}, 4);
    }
    return texture;
}

static float fetched(Rig *rig, const char *mnemonic, const char *operands)
{
    fetch(rig, 1, TEXT("%s %s, %s", mnemonic, OUTPUTS, operands));
    return as_float(rig->words[FIRST_OUTPUT]);
}

#define EXPECT_FETCH(rig, mnemonic, operands, want)                               \
    do {                                                                          \
        float got = fetched(rig, mnemonic, operands);                             \
        cr_expect(got == (want), "%s %s: %.9g", mnemonic, operands, (double)got); \
    } while (0)

Test(texture, weights_have_eight_bits_and_a_texel_without_weight_does_not_count)
{
    Rig *rig = rig_for(FUNCTIONAL);
    Texture *texture = numbered(rig, (Texture){.dimensions = 1, .linear_filter = true}, 4, 1, 1);
    EXPECT_FETCH(rig, "tex.1d.v4.f32.f32", "[%d0, {0.8}]", 77.0F / 256);
    EXPECT_FETCH(rig, "tex.base.1d.v4.f32.f32", "[%d0, 1.499]", 1);
    memcpy(texel_at(rig, texture, 0, 2, 0, 0), &(float){INFINITY}, 4);
    EXPECT_FETCH(rig, "tex.1d.v4.f32.f32", "[%d0, {1.5}]", 1);
    EXPECT_FETCH(rig, "tex.1d.v4.f32.f32", "[%d0, {0f7f800000}]", 3);
    EXPECT_FETCH(rig, "tex.1d.v4.f32.f32", "[%d0, {0f7fc00000}]", 0);
}

Test(texture, integer_coordinates_name_a_texel_and_give_zero_outside)
{
    Rig *rig = rig_for(FUNCTIONAL);
    Texture like = {.dimensions = 1, .linear_filter = true, .address_modes = {ADDRESS_CLAMP}};
    like.border[0] = float_bits(9);
    numbered(rig, like, 8, 1, 1)->in_array = false;
    EXPECT_FETCH(rig, "tex.1d.v4.f32.s32", "[%d0, {7}]", 7);
    EXPECT_FETCH(rig, "tex.1d.v4.f32.s32", "[%d0, {8}]", 0);
    EXPECT_FETCH(rig, "tex.1d.v4.f32.s32", "[%d0, {-1}]", 0);
    EXPECT_FETCH(rig, "tex.1d.v4.f32.s32", "[%d0, {2147483647}], {7}", 0);
    numbered(rig, (Texture){.dimensions = 3, .level_count = 2}, 8, 8, 8);
    EXPECT_FETCH(rig, "tex.level.3d.v4.f32.s32", "[%d0, {1, 2, 3, 0}], 1, {1, 0, -1, 0}", 1222);
}

Test(texture, gradients_choose_the_level)
{
    Rig *rig = rig_for(FUNCTIONAL);
    Texture like = {.dimensions = 2, .level_count = 4, .normalized_coordinates = true};
    numbered(rig, like, 16, 8, 1);
    // Four texels across, two texels down, and then 3 by 4, which is 5, and so level 2.32.
    EXPECT_FETCH(rig, "tex.grad.2d.v4.f32.f32", "[%d0, {0.0, 0.0}], {0.25, 0.0}, {0.0, 0.1}", 2000);
    EXPECT_FETCH(rig, "tex.grad.2d.v4.f32.f32", "[%d0, {0.0, 0.0}], {0.0, 0.0}, {0.0, 0.25}", 1000);
    like.linear_between_levels = true;
    numbered(rig, like, 16, 8, 1);
    EXPECT_FETCH(rig, "tex.grad.2d.v4.f32.f32", "[%d0, {0.0, 0.0}], {0.1875, 0.5}, {0.0, 0.0}",
                 2000 + 1000 * 82.0F / 256);
    // At a distance of 2, a step of 1 is a quarter of the face: two texels of eight.
    like.cubemap = true;
    numbered(rig, like, 8, 8, 6);
    EXPECT_FETCH(rig, "tex.grad.cube.v4.f32.f32",
                 "[%d0, {0.0, 0.0, 2.0, 0.0}], {1.0, 0.0, 0.0, 0.0}, {0.0, 0.0, 0.0, 0.0}", 1422);
}

// The guide's table gives (s, t) as (-z, -y), (z, -y), (x, z), (x, -z), (x, -y) and (-x, -y).
Test(texture, a_direction_finds_its_face_of_a_cubemap)
{
    Rig *rig = rig_for(FUNCTIONAL);
    Texture like = {.dimensions = 2, .cubemap = true, .normalized_coordinates = true};
    numbered(rig, like, 4, 4, 6);
    // Each is s = 0.75 and t = -0.25 of its major axis, and so texel (3, 1).
    static const char *const DIRECTIONS[] = {"4.0, 1.0, -3.0", "-4.0, 1.0, 3.0", "3.0, 4.0, -1.0",
                                             "3.0, -4.0, 1.0", "3.0, 1.0, 4.0",  "-3.0, 1.0, -4.0"};
    for (unsigned face = 0; face < 6; face++)
        EXPECT_FETCH(rig, "tex.cube.v4.f32.f32", TEXT("[%%d0, {%s, 0.0}]", DIRECTIONS[face]),
                     (float)(100 * face + 13));
    like.layered = true;
    numbered(rig, like, 4, 4, 12);
    EXPECT_FETCH(rig, "tex.acube.v4.f32.f32", "[%d0, {1, 3.0, 4.0, -1.0}]", 813);
    EXPECT_FETCH(rig, "tex.acube.v4.f32.f32", "[%d0, {9, 3.0, 4.0, -1.0}]", 813);

    // On the edge between texel (3, 1) of +z and texel (0, 1) of +x.
    like = (Texture){.dimensions = 2, .cubemap = true, .seamless = true, .linear_filter = true};
    numbered(rig, like, 4, 4, 6);
    EXPECT_FETCH(rig, "tex.cube.v4.f32.f32", "[%d0, {4.0, 1.0, 4.0, 0.0}]", (413 + 10) / 2.0F);
}

Test(texture, gathering_goes_anticlockwise_from_the_lower_left)
{
    Rig *rig = rig_for(FUNCTIONAL);
    Texture like = {.dimensions = 2, .in_array = true, .channels = 4, .channel_bytes = 1};
    const Texture *texture = place_object(rig, like, 4, 4, 1, 0);
    for (unsigned i = 0; i < 64; i++)
        texel_at(rig, texture, 0, 0, 0, 0)[i] = (uint8_t)i;
    fetched(rig, "tld4.b.2d.v4.u32.f32", "[%d0, {1.0, 2.0}], {1, 0}");
    const uint32_t want[] = {2 * 16 + 4 + 2, 2 * 16 + 8 + 2, 16 + 8 + 2, 16 + 4 + 2};
    cr_expect_arr_eq(&rig->words[FIRST_OUTPUT], want, sizeof want);
}

Test(texture, results_can_be_halves_and_are_always_resident)
{
    Rig *rig = rig_for(FUNCTIONAL);
    place_object(rig, (Texture){.dimensions = 1, .channels = 4}, 1, 1, 1, 0);
    const float texel[] = {1, -2.5F, 1 + 0x3p-11F, 0x3p-25F}; // the last two are ties
    memcpy(&rig->words[TEXELS_AT / 4], texel, sizeof texel);
    fetch(rig, 1,
          "tex.1d.v2.f16x2.s32 {%r12,%r13}|%p0, [%d0, {0}]; selp.u32 %r15, 7, 8, %p0;"
          "tex.1d.v4.f16.s32 {%h0,%h1,%h2,%h3}, [%d0, {0}]; mov.b32 %r14, {%h1,%h2}");
    const uint32_t want[] = {0xc1003c00, 0x00023c02, 0x3c02c100, 7};
    cr_expect_arr_eq(&rig->words[FIRST_OUTPUT], want, sizeof want);
}

Test(texture, each_lane_can_name_its_own_object_and_a_guard_keeps_old_values)
{
    Rig *rig = rig_for("plain");
    Texture *first = numbered(rig, (Texture){.dimensions = 2}, 4, 4, 1);
    Texture *second = (Texture *)&rig->words[(OBJECT_AT + 1024) / 4];
    *second = *first;
    second->levels[0].address += second->levels[0].pitch;
    fetch(rig, 32,
          "and.b32 %r0, %t, 1; mad.wide.u32 %d0, %r0, 1024, %d0; mov.b32 %r12, 0f40a00000;"
          "setp.lt.u32 %p0, %t, 20; @%p0 tex.2d.v4.f32.s32 " OUTPUTS ", [%d0, {2, %r0}]");
    for (unsigned t = 0; t < 32; t++)
        EXPECT_EQ(thread_row(rig, t)[FIRST_OUTPUT], float_bits(t >= 20 ? 5 : t % 2 ? 22 : 2));
}

Test(texture, queries_describe_the_object)
{
    static const struct {
        const char *query;
        uint32_t want;
    } CASES[] = {
        {"width", 16},
        {"height", 8},
        {"depth", 1},
        {"array_size", 3},
        {"num_samples", 0},
        {"num_mipmap_levels", 2},
        {"filter_mode", 1},
        {"addr_mode_0", 1},
        {"addr_mode_1", 4},
        {"addr_mode_2", 3},
        {"normalized_coords", 1},
        {"channel_order", 0x10b2},
        {"channel_data_type", 0x10d3},
    };
    Rig *rig = rig_for("plain");
    Texture like = {.dimensions = 2,
                    .layered = true,
                    .level_count = 2,
                    .channels = 2,
                    .channel_bytes = 2,
                    .normalized_values = true,
                    .linear_filter = true,
                    .normalized_coordinates = true,
                    .address_modes = {ADDRESS_MIRROR, ADDRESS_BORDER, ADDRESS_CLAMP}};
    place_object(rig, like, 16, 8, 3, 0);
    for (unsigned i = 0; i < COUNT_OF(CASES); i++) {
        fetch(rig, 1, TEXT("txq.%s.b32 %%r12, [%%d0]", CASES[i].query));
        cr_expect_eq(rig->words[FIRST_OUTPUT], CASES[i].want, "%s", CASES[i].query);
    }
    fetch(rig, 1,
          "txq.level.width.b32 %r12, [%d0], 1; istypep.texref %p0, %d0; istypep.surfref %p1, %d0;"
          "istypep.texref %p2, %base; selp.u32 %r13, 1, 0, %p0; selp.u32 %r14, 1, 0, %p1;"
          "selp.u32 %r15, 1, 0, %p2");
    cr_expect_arr_eq(&rig->words[FIRST_OUTPUT], ((uint32_t[]){8, 1, 0, 0}), 16);
}

static void expect_failure(Texture *(*spoil)(Texture *), const char *instruction, ErrorKind kind,
                           const char *message)
{
    Rig *rig = rig_for("plain core.count=1");
    rig->prelude = ".global .texref old;";
    Texture *texture = numbered(rig, (Texture){.dimensions = 2}, 4, 4, 1);
    if (spoil)
        spoil(texture);
    cr_assert(!try_kernel(rig, 1, 32, TEXT("%s %s; %s", LOAD_INPUTS, instruction, STORE_OUTPUTS)));
    expect_error(rig, kind, message);
}

static Texture *make_huge(Texture *texture)
{
    texture->levels[0].height = 1 << 20;
    return texture;
}

static Texture *make_nonsense(Texture *texture)
{
    texture->channels = 200;
    return texture;
}

Test(texture, misuse_is_reported_by_name)
{
#define TEX_2D(rest) "tex.2d.v4.f32.f32 " OUTPUTS ", " rest
    expect_failure(NULL, TEX_2D("[%base, {%r0,%r1}]"), ERROR_ADDRESS, "does not exist");
    expect_failure(NULL, TEX_2D("[0, {%r0,%r1}]"), ERROR_ADDRESS, "texture object 0x0 does not");
    expect_failure(make_huge, TEX_2D("[%d0, {%r0,%r1}]"), ERROR_ADDRESS, "outside any allocation");
    expect_failure(make_nonsense, TEX_2D("[%d0, {%r0,%r1}]"), ERROR_ADDRESS, "overwritten");
    expect_failure(NULL, "tex.1d.v4.f32.f32 " OUTPUTS ", [%d0, {%r0}]", ERROR_ADDRESS,
                   "another geometry: it is a 2d image");
    expect_failure(NULL, "suld.b.2d.b32.trap %r12, [%d0, {0, 0}]", ERROR_ADDRESS, "surface object");
    expect_failure(NULL, TEX_2D("[old, {%r0,%r1}]"), ERROR_REFUSED, "not implemented");
    expect_failure(NULL, TEX_2D("[%d0, %d1, {%r0,%r1}]"), ERROR_REFUSED, "separate sampler");
    expect_failure(NULL, TEX_2D("[%d0, {%r0,%r1}], %r2"), ERROR_REFUSED, "depth comparison");
    expect_failure(NULL, TEX_2D("[%d0, {%r0}]"), ERROR_REFUSED, "a vector of 2");
    expect_failure(NULL, "tex.2dms.v4.s32.s32 " OUTPUTS ", [%d0, {0,0,0,0}]", ERROR_REFUSED,
                   "multisample");
}

Test(texture, a_scribbled_object_and_wild_coordinates_cannot_harm_the_host)
{
    uint64_t seed = 5;
    unsigned survived = 0;
    Rig *rig = rig_for(FUNCTIONAL);
    for (unsigned i = 0; i < 300; i++) {
        bool cube = i % 2;
        Texture like = {.dimensions = 3 - cube,
                        .cubemap = cube,
                        .seamless = i % 4 == 1,
                        .level_count = 3,
                        .linear_filter = true,
                        .linear_between_levels = true,
                        .normalized_coordinates = i % 3 > 0,
                        .address_modes = {0, 2, 3}};
        uint8_t *bytes = (uint8_t *)numbered(rig, like, 4, 4, 6);
        uint64_t at = 4 + next_random(&seed) % 120;
        bytes[at] = (uint8_t)(next_random(&seed) >> (i % 5 ? 62 : 56));
        for (unsigned word = 0; word < 32 * THREAD_WORDS; word++)
            rig->words[word] = (uint32_t)next_random(&seed);
        bool ran = try_kernel(rig, 1, 32,
                              TEXT("%s tex.level.%s.v4.f32.f32 %s, [%%d0, {%%r0,%%r1,%%r2,%%r3}], "
                                   "%%r4; %s",
                                   LOAD_INPUTS, cube ? "cube" : "3d", OUTPUTS, STORE_OUTPUTS));
        survived += ran;
        if (ran)
            continue;
        expect_error(rig, ERROR_ADDRESS, "texture object");
        simtlab_device_close(rig->device);
        rig = rig_for(FUNCTIONAL);
    }
    cr_expect(survived > 100 && survived < 300, "%u", survived);
}
