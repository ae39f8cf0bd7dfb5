// Sampling, as the CUDA Programming Guide's "Texture Fetching" defines it. Each stage does a whole
// strip in a loop of fixed length, for the compiler to vectorise. Lanes that take no part go
// through too, and like any other they end up inside the level.
#include "exec/half_bits.h"
#include "exec/texture/cube.h"
#include "exec/texture/parts.h"

#define EACH_LANE(lane) for (unsigned lane = 0; (lane) < STRIP_LANES; (lane)++)

enum { WEIGHT_STEPS = 256, OFFSET_BITS = 4, BORDER = -1 };

typedef float Floats[STRIP_LANES];
typedef int32_t Indices[STRIP_LANES];

typedef struct {
    const TextureUse *use;
    const Texture *texture;
    TexelList *texels;
    SimtlabLanes lanes; // counted from the first of the strip, like all lanes here
    unsigned axes;
    bool normalized;
    bool spans;     // two texels along each axis
    bool blends;    // within a level, or between two
    bool only_data; // there is no addressing mode, and nothing but zero outside
    Strip coordinates[3];
    Indices slice; // the layer and the face
    Strip channels[4];
} Sampler;

// The texels on either side of each lane's coordinate.
typedef struct {
    Indices index[2];
    Floats weight[2];
    bool may_leave; // an index is outside the level
} Axis;

static const uint32_t *source_strip(const TextureUse *use, const Operand *source)
{
    return source_row(use->warp, source) + use->first_lane;
}

// NaN becomes zero, and the huge as large as an index can take. On the bits, this vectorises.
static float bounded(float value)
{
    const int32_t infinity = 0x7f800000;
    const int32_t limit = (int32_t)float_bits(0x1.8p30F);
    uint32_t bits = float_bits(value);
    int32_t size = (int32_t)(bits & ~FLOAT_SIGN);
    size = size > infinity ? 0 : size;
    return as_float((bits & FLOAT_SIGN) | (uint32_t)(size > limit ? limit : size));
}

static int32_t floor_of(float value)
{
    int32_t whole = (int32_t)value;
    return whole - (value < (float)whole);
}

// Fixed point with eight bits of fraction, which can reach one.
static float weight_of(float fraction)
{
    return (float)(int32_t)(fraction * WEIGHT_STEPS + 0.5F) / WEIGHT_STEPS;
}

static AddressMode address_mode(const Sampler *sampler, unsigned axis)
{
    const Texture *texture = sampler->texture;
    AddressMode mode = texture->address_modes[axis];
    if (sampler->only_data)
        return ADDRESS_BORDER;
    bool clamps =
        (texture->cubemap && texture->seamless) || (!sampler->normalized && mode != ADDRESS_BORDER);
    return clamps ? ADDRESS_CLAMP : mode;
}

static bool crosses_faces(const Sampler *sampler)
{
    return sampler->texture->cubemap && sampler->texture->seamless && sampler->spans;
}

static int32_t apply_mode(AddressMode mode, int64_t index, int64_t extent)
{
    if (index >= 0 && index < extent)
        return (int32_t)index;
    if (mode == ADDRESS_BORDER)
        return BORDER;
    if (mode == ADDRESS_CLAMP)
        return index < 0 ? 0 : (int32_t)extent - 1;
    int64_t period = mode == ADDRESS_MIRROR ? 2 * extent : extent;
    index = (index % period + period) % period;
    return (int32_t)(index < extent ? index : period - 1 - index);
}

static void locate(const Sampler *sampler, unsigned number, uint32_t extent, Axis *restrict axis)
{
    const uint32_t *given = sampler->coordinates[number];
    if (sampler->use->form->whole_coordinates) {
        EACH_LANE (lane)
            axis->index[0][lane] = (int32_t)given[lane];
        return;
    }
    Floats position;
    EACH_LANE (lane)
        position[lane] = bounded(as_float(given[lane]));
    // Whole periods go first, so that scaling loses no precision to them.
    AddressMode mode = address_mode(sampler, number);
    float period = mode == ADDRESS_MIRROR ? 2 : 1;
    if (mode == ADDRESS_WRAP || mode == ADDRESS_MIRROR)
        EACH_LANE (lane)
            position[lane] -= period * (float)floor_of(position[lane] / period);
    if (sampler->normalized)
        EACH_LANE (lane)
            position[lane] = bounded(position[lane] * (float)extent);
    float centre = sampler->spans ? 0.5F : 0;
    EACH_LANE (lane)
        axis->index[0][lane] = floor_of(position[lane] - centre);
    if (sampler->spans)
        EACH_LANE (lane) {
            float weight = weight_of(position[lane] - centre - (float)axis->index[0][lane]);
            axis->weight[0][lane] = 1 - weight;
            axis->weight[1][lane] = weight;
        }
}

static void address(const Sampler *sampler, unsigned number, uint32_t extent, Axis *restrict axis)
{
    const TextureUse *use = sampler->use;
    locate(sampler, number, extent, axis);
    if (use->form->has_offsets) {
        const Operands *more = &use->instruction->more_sources;
        const uint32_t *offsets =
            source_strip(use, &more->items[more->count - sampler->axes + number]);
        EACH_LANE (lane)
            axis->index[0][lane] =
                (int32_t)(axis->index[0][lane] + sign_extend(offsets[lane], OFFSET_BITS));
    }
    uint32_t room = extent - sampler->spans;
    unsigned strays = 0;
    EACH_LANE (lane) {
        axis->index[1][lane] = (int32_t)((uint32_t)axis->index[0][lane] + 1);
        strays |= (uint32_t)axis->index[0][lane] >= room;
    }
    AddressMode mode = address_mode(sampler, number);
    axis->may_leave = strays && (mode == ADDRESS_BORDER || crosses_faces(sampler));
    for (unsigned side = 0; strays && !crosses_faces(sampler) && side <= sampler->spans; side++)
        EACH_LANE (lane)
            axis->index[side][lane] = apply_mode(mode, axis->index[side][lane], extent);
}

// A texel beyond a face's edge is the one that the direction of its centre meets on the next face.
static void cross_face(Tap *tap, unsigned lane)
{
    const uint32_t extents[2] = {tap->level.width, tap->level.height};
    unsigned from = (unsigned)tap->at[2][lane] % CUBE_FACES;
    float direction[3];
    direction[CUBE[from].axis[2]] = CUBE[from].sense[2];
    for (unsigned i = 0; i < 2; i++)
        direction[CUBE[from].axis[i]] =
            CUBE[from].sense[i] * (2 * ((float)tap->at[i][lane] + 0.5F) / (float)extents[i] - 1);
    unsigned to = cube_face_of(direction);
    tap->at[2][lane] += (int32_t)to - (int32_t)from;
    for (unsigned i = 0; i < 2; i++) {
        float position = cube_coordinate(to, direction, i) * (float)extents[i];
        tap->at[i][lane] = apply_mode(ADDRESS_CLAMP, floor_of(bounded(position)), extents[i]);
    }
}

static void bring_inside(const Sampler *sampler, Tap *tap)
{
    EACH_LANE (lane) {
        if ((uint32_t)tap->at[0][lane] < tap->level.width &&
            (uint32_t)tap->at[1][lane] < tap->level.height && tap->at[2][lane] != BORDER)
            continue;
        if (crosses_faces(sampler)) {
            cross_face(tap, lane);
        } else {
            tap->inside &= ~simtlab_bit(lane);
            tap->at[0][lane] = tap->at[1][lane] = tap->at[2][lane] = 0;
        }
    }
}

// Some lanes' visit to one level.
typedef struct {
    unsigned level;
    SimtlabLanes lanes;
    const float *shares; // of each lane's result; NULL for the whole of it
    unsigned first_pass;
} Visit;

// A corner has a bit for each axis, set for the further texel.
static const Tap *add_tap(Sampler *sampler, const Visit *visit, const Axis *axes, unsigned corner)
{
    TexelList *texels = sampler->texels;
    if (texels->taps.count == texels->taps.capacity) // too large for PUSH to fill in and then copy
        texels->taps.items = simtlab_grow(sampler->use->warp->block->scratch->arena,
                                          texels->taps.items, &texels->taps.capacity, sizeof(Tap));
    Tap *tap = &texels->taps.items[texels->taps.count++];
    tap->level = sampler->texture->levels[visit->level];
    tap->texel_bytes = sampler->use->texel_bytes;
    tap->pass = visit->first_pass + corner / 4;
    tap->in_array = sampler->texture->in_array;
    tap->first_lane = sampler->use->first_lane;
    tap->lanes = tap->inside = visit->lanes;
    bool may_leave = false;
    for (unsigned i = 0; i < 3; i++) {
        static const Indices ZEROS;
        const int32_t *unaddressed = i == 2 ? sampler->slice : ZEROS;
        memcpy(tap->at[i], i < sampler->axes ? axes[i].index[corner >> i & 1] : unaddressed,
               sizeof(Indices));
        may_leave |= axes[i].may_leave;
    }
    if (may_leave)
        bring_inside(sampler, tap);
    return tap;
}

static void read_tap(const Sampler *sampler, const uint8_t *bytes, const Tap *tap, Strip *channels)
{
    const Texture *texture = sampler->texture;
    uint64_t offsets[STRIP_LANES];
    uint64_t slice_pitch = tap->level.pitch * tap->level.height;
    EACH_LANE (lane)
        offsets[lane] = (uint32_t)tap->at[2][lane] * slice_pitch +
                        (uint32_t)tap->at[1][lane] * tap->level.pitch +
                        (uint64_t)(uint32_t)tap->at[0][lane] * tap->texel_bytes;
    texture_decode(texture, bytes, offsets, channels);
    EACH_BIT (lane, tap->lanes & ~tap->inside)
        for (unsigned channel = 0; channel < texture->channels; channel++)
            channels[channel][lane] = sampler->only_data ? 0 : texture->border[channel];
}

static void copy_lanes(uint32_t *to, const uint32_t *from, SimtlabLanes lanes)
{
    if (lanes == low_bits(STRIP_LANES))
        memcpy(to, from, sizeof(Strip));
    else
        EACH_BIT (lane, lanes)
            to[lane] = from[lane];
}

// A texel with no weight adds minus zero, which changes nothing, even if it is not finite.
static void blend(uint32_t *restrict sums, const uint32_t *restrict words, const float *weights)
{
    EACH_LANE (lane) {
        uint32_t counts = -(uint32_t)(float_bits(weights[lane]) != 0);
        uint32_t word = (words[lane] & counts) | (FLOAT_SIGN & ~counts);
        sums[lane] = float_bits(as_float(sums[lane]) + weights[lane] * as_float(word));
    }
}

// False if no lane gives the corner any weight, as when a kernel samples the centres of texels.
static bool weigh(const Sampler *sampler, const Visit *visit, const Axis *axes, unsigned corner,
                  float *restrict weights)
{
    EACH_LANE (lane)
        weights[lane] = 1;
    if (visit->shares)
        memcpy(weights, visit->shares, sizeof(Floats));
    for (unsigned i = 0; sampler->spans && i < sampler->axes; i++)
        EACH_LANE (lane)
            weights[lane] *= axes[i].weight[corner >> i & 1][lane];
    uint32_t any = 0;
    EACH_LANE (lane)
        any |= float_bits(weights[lane]);
    return any;
}

// A layer beyond the last is the last.
static void choose_slices(Sampler *sampler, const TextureLevel *level, const Strip faces)
{
    const TextureUse *use = sampler->use;
    memcpy(sampler->slice, faces, sizeof(Strip));
    if (!use->form->layered)
        return;
    const uint32_t *layers = source_strip(use, &use->instruction->sources[TEXTURE_LAYER]);
    uint32_t each = use->form->cubemap ? CUBE_FACES : 1;
    EACH_LANE (lane)
        sampler->slice[lane] += (int32_t)(each * smaller(layers[lane], level->depth / each - 1));
}

static bool visit_level(Sampler *sampler, const Visit *visit, const Strip faces)
{
    // tld4 goes anticlockwise from the lower left, and lower is further along y.
    static const unsigned GATHERED[] = {3, 2, 0, 1};
    const TextureUse *use = sampler->use;
    const uint8_t *bytes = texture_level_bytes(use, visit->level);
    if (!bytes)
        return false;
    const TextureLevel *level = &sampler->texture->levels[visit->level];
    const uint32_t extents[3] = {level->width, level->height, level->depth};
    Axis axes[3];
    for (unsigned i = 0; i < 3; i++) {
        axes[i].may_leave = false;
        if (i < sampler->axes)
            address(sampler, i, extents[i], &axes[i]);
    }
    choose_slices(sampler, level, faces);

    const bool blends = sampler->blends;
    for (unsigned corner = 0; corner < (sampler->spans ? 1U << sampler->axes : 1); corner++) {
        const Tap *tap = add_tap(sampler, visit, axes, corner);
        Floats weights;
        if (blends && !weigh(sampler, visit, axes, corner, weights))
            continue;
        Strip channels[4];
        read_tap(sampler, bytes, tap, channels);
        for (unsigned channel = 0; channel < sampler->texture->channels; channel++)
            if (blends)
                blend(sampler->channels[channel], channels[channel], weights);
            else if (use->instruction->op == OP_TEX)
                copy_lanes(sampler->channels[channel], channels[channel], visit->lanes);
            else if (channel == use->form->channel)
                copy_lanes(sampler->channels[GATHERED[corner % 4]], channels[channel],
                           visit->lanes);
    }
    return true;
}

static bool visit_levels(Sampler *sampler, bool between_levels, const Strip faces)
{
    // By whether it is a lane's nearer level or its further one, and then by level.
    SimtlabLanes visitors[2][MOST_LEVELS + 1] = {{0}};
    Floats further = {0};
    EACH_BIT (lane, sampler->lanes) {
        float level = texture_level_of_detail(sampler->use, sampler->use->first_lane + lane);
        unsigned nearer = (unsigned)(between_levels ? level : level + 0.5F);
        further[lane] = between_levels ? weight_of(level - (float)nearer) : 0;
        visitors[0][nearer] |= simtlab_bit(lane);
        visitors[1][nearer + 1] |= (uint64_t)(further[lane] > 0) << lane;
    }
    for (unsigned which = 0; which < 2; which++)
        for (unsigned level = 0; level < sampler->texture->level_count; level++) {
            Floats shares = {0};
            Visit visit = {level, visitors[which][level], shares, which * MOST_FILTER_PASSES / 2};
            EACH_BIT (lane, visit.lanes)
                shares[lane] = which ? further[lane] : 1 - further[lane];
            if (visit.lanes && !visit_level(sampler, &visit, faces))
                return false;
        }
    return true;
}

static void read_coordinates(Sampler *sampler, Strip faces)
{
    const TextureUse *use = sampler->use;
    const Operand *sources = &use->instruction->sources[TEXTURE_X];
    for (unsigned i = 0; i < sampler->axes; i++)
        memcpy(sampler->coordinates[i], source_strip(use, &sources[i]), sizeof(Strip));
    EACH_BIT (lane, use->form->cubemap ? sampler->lanes : 0) {
        float direction[3];
        texture_read_vector(use, sources, use->first_lane + lane, direction);
        faces[lane] = cube_face_of(direction);
        for (unsigned i = 0; i < 2; i++)
            sampler->coordinates[i][lane] = float_bits(cube_coordinate(faces[lane], direction, i));
    }
}

// A channel that the format lacks reads as zero.
static void write_results(Sampler *sampler)
{
    const TextureUse *use = sampler->use;
    const Instruction *instruction = use->instruction;
    Strip *channels = sampler->channels;
    for (unsigned i = 0; sampler->blends && i < sampler->texture->channels; i++)
        EACH_LANE (lane)
            channels[i][lane] = float_bits(canonical(as_float(channels[i][lane])));
    bool halves = instruction->type == TYPE_F16 || instruction->type == TYPE_F16X2;
    for (unsigned i = 0; halves && texture_reads_floats(sampler->texture) && i < 4; i++)
        EACH_LANE (lane)
            channels[i][lane] = float_to_half(as_float(channels[i][lane]));
    for (size_t i = 0; instruction->type == TYPE_F16X2 && i < 2; i++)
        EACH_LANE (lane)
            channels[i][lane] = (uint16_t)channels[2 * i][lane] | channels[2 * i + 1][lane] << 16;
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == OPERAND_REGISTER)
            copy_lanes(register_row(use->warp, instruction->results[i].index) + use->first_lane,
                       channels[i], sampler->lanes);
}

bool texture_sample(const TextureUse *use, TexelList *texels)
{
    const Texture *texture = &use->texture;
    const TextureForm *form = use->form;
    bool only_data = form->whole_coordinates || (!texture->in_array && texture->dimensions == 1);
    bool gathers = use->instruction->op == OP_TLD4;
    bool can_blend = !only_data && !gathers && texture_reads_floats(texture);
    bool has_levels = form->level != LEVEL_BASE && texture->level_count > 1;
    bool between_levels = can_blend && has_levels && texture->linear_between_levels;

    Sampler sampler; // its rows are too many to clear each time
    sampler.use = use;
    sampler.lanes = use->lanes >> use->first_lane;
    sampler.texture = texture;
    sampler.texels = texels;
    sampler.axes = form->coordinates - form->cubemap;
    sampler.normalized = texture->normalized_coordinates || form->cubemap;
    sampler.spans = gathers || (can_blend && texture->linear_filter);
    sampler.blends = between_levels || (sampler.spans && !gathers);
    sampler.only_data = only_data;
    for (unsigned channel = 0; channel < 4; channel++) {
        uint32_t nothing = sampler.blends && channel < texture->channels ? FLOAT_SIGN : 0;
        EACH_LANE (lane)
            sampler.channels[channel][lane] = nothing;
    }
    Strip faces = {0};
    read_coordinates(&sampler, faces);
    bool read = has_levels ? visit_levels(&sampler, between_levels, faces)
                           : visit_level(&sampler, &(Visit){.lanes = sampler.lanes}, faces);
    if (read)
        write_results(&sampler);
    return read;
}
