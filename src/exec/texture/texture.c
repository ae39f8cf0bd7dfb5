// Finds and checks the object behind a handle, and answers questions about it.
#include <inttypes.h>
#include <string.h>

#include "exec/exec.h"
#include "exec/texture/parts.h"

// Coordinates, with their offsets and neighbours, then stay within 32 bits.
enum { LARGEST_EXTENT = 1 << 30 };

static bool is_surface_instruction(const Instruction *instruction)
{
    return instruction->op != OP_TEX && instruction->op != OP_TLD4 && instruction->op != OP_TXQ;
}

static bool refuse(const TextureUse *use, const char *problem)
{
    const Instruction *instruction = use->instruction;
    unsigned lane = simtlab_first(use->lanes);
    thread_fault(use->warp, lane, instruction, ERROR_ADDRESS, "%s: the %s object 0x%" PRIx64 " %s",
                 instruction->spelling, is_surface_instruction(instruction) ? "surface" : "texture",
                 source_value(use->warp, &instruction->sources[TEXTURE_HANDLE], lane), problem);
    return false;
}

static bool copy_object(const Warp *warp, uint64_t handle, uint32_t magic, Texture *texture)
{
    const uint8_t *bytes = device_memory_at(warp->grid->memory, handle, sizeof *texture);
    if (bytes)
        memcpy(texture, bytes, sizeof *texture);
    return bytes && texture->magic == magic;
}

static bool is_1_2_or_4(unsigned value)
{
    return value == 1 || value == 2 || value == 4;
}

static bool is_sound(const Texture *texture)
{
    for (unsigned axis = 0; axis < 3; axis++)
        if (texture->address_modes[axis] > ADDRESS_BORDER)
            return false;
    return texture->kind <= CHANNEL_FLOAT && is_1_2_or_4(texture->channels) &&
           is_1_2_or_4(texture->channel_bytes) &&
           (texture->kind != CHANNEL_FLOAT || texture->channel_bytes > 1) &&
           texture->dimensions >= 1 && texture->dimensions <= 3 && texture->level_count >= 1 &&
           texture->level_count <= MOST_LEVELS && (texture->layered | texture->cubemap) <= 1;
}

// Programs make a one-dimensional array as one row of a two-dimensional one, and hardware allows
// it. To a surface instruction, a cubemap's faces are layers.
static bool geometry_matches(const TextureUse *use)
{
    const Texture *texture = &use->texture;
    const TextureForm *form = use->form;
    bool faces_are_layers = texture->cubemap && is_surface_instruction(use->instruction);
    if (faces_are_layers)
        return form->layered && form->coordinates == 2;
    if (form->layered != texture->layered || form->cubemap != texture->cubemap)
        return false;
    const TextureLevel *base = &texture->levels[0];
    unsigned spanned = texture->dimensions == 3 && base->depth > 1 ? 3 : base->height > 1 ? 2 : 1;
    unsigned addressed = form->coordinates - form->cubemap;
    return addressed >= spanned && addressed <= texture->dimensions;
}

static bool refuse_geometry(const TextureUse *use)
{
    const Texture *texture = &use->texture;
    char problem[80];
    snprintf(problem, sizeof problem, "has another geometry: it is a %s%ud %s",
             texture->layered ? "layered " : "", texture->dimensions,
             texture->cubemap ? "cubemap" : "image");
    return refuse(use, problem);
}

const uint8_t *texture_level_bytes(const TextureUse *use, unsigned level)
{
    const TextureLevel *shape = &use->texture.levels[level];
    uint64_t size = 0;
    bool sound =
        shape->width - 1 < LARGEST_EXTENT && shape->height - 1 < LARGEST_EXTENT &&
        shape->depth - 1 < LARGEST_EXTENT &&
        (!use->texture.cubemap || shape->depth % CUBE_FACES == 0) &&
        !__builtin_mul_overflow((uint64_t)shape->height * shape->depth - 1, shape->pitch, &size) &&
        !__builtin_add_overflow(size, (uint64_t)shape->width * use->texel_bytes, &size);
    const uint8_t *bytes =
        sound ? device_memory_at(use->warp->grid->memory, shape->address, size) : NULL;
    if (!bytes)
        refuse(use, sound ? "reaches outside any allocation; its memory may have been freed"
                          : "has been overwritten");
    return bytes;
}

// PTX gives the numbers of OpenCL 1.0.
static uint32_t channel_type(const Texture *texture)
{
    enum { SNORM_8 = 0x10d0, UNORM_8 = 0x10d2, SIGNED_8 = 0x10d7, UNSIGNED_8 = 0x10da };
    enum { HALF = 0x10dd };
    unsigned wider = texture->channel_bytes / 2U;
    if (texture->kind == CHANNEL_FLOAT)
        return HALF + wider - 1;
    if (texture_reads_floats(texture))
        return (texture->kind == CHANNEL_SIGNED ? SNORM_8 : UNORM_8) + wider;
    return (texture->kind == CHANNEL_SIGNED ? SIGNED_8 : UNSIGNED_8) + wider;
}

static uint32_t answer(const Texture *texture, TextureQuery query, uint32_t level)
{
    static const uint32_t ORDERS[] = {[1] = 0x10b0, [2] = 0x10b2, [4] = 0x10b5};
    static const uint32_t MODES[] = {
        [ADDRESS_WRAP] = 0, [ADDRESS_MIRROR] = 1, [ADDRESS_CLAMP] = 3, [ADDRESS_BORDER] = 4};
    const TextureLevel *shape = &texture->levels[smaller(level, texture->level_count - 1U)];
    switch (query) {
    case QUERY_WIDTH:
        return shape->width;
    case QUERY_HEIGHT:
        return shape->height;
    case QUERY_DEPTH:
        return texture->dimensions == 3 ? shape->depth : 1;
    case QUERY_CHANNEL_TYPE:
        return channel_type(texture);
    case QUERY_CHANNEL_ORDER:
        return ORDERS[texture->channels];
    case QUERY_ARRAY_SIZE:
        return texture->layered ? shape->depth / (texture->cubemap ? CUBE_FACES : 1) : 0;
    case QUERY_MEMORY_LAYOUT:
        return !texture->in_array;
    case QUERY_NORMALIZED:
        return texture->normalized_coordinates;
    case QUERY_LEVELS:
        return texture->level_count > 1 ? texture->level_count : 0;
    case QUERY_SAMPLES:
        return 0;
    case QUERY_FILTER:
        return texture->linear_filter;
    default:
        return MODES[texture->address_modes[query - QUERY_ADDRESS_X]];
    }
}

static void query(const TextureUse *use)
{
    const Instruction *instruction = use->instruction;
    EACH_BIT (lane, use->lanes) {
        uint32_t level = use->form->level == LEVEL_GIVEN
                             ? source_row(use->warp, &instruction->more_sources.items[0])[lane]
                             : 0;
        set_value(use->warp, &instruction->results[0], lane,
                  answer(&use->texture, use->form->query, level));
    }
}

static bool use_object(TextureUse *use, uint64_t handle, TexelList *texels)
{
    const Instruction *instruction = use->instruction;
    bool is_test = instruction->op == OP_ISTYPEP;
    bool of_surface =
        is_test ? use->form->opaque == OPAQUE_SURFACE : is_surface_instruction(instruction);
    bool exists =
        copy_object(use->warp, handle, of_surface ? SURFACE_MAGIC : TEXTURE_MAGIC, &use->texture);
    if (is_test) {
        set_predicate(use->warp, &instruction->results[0], use->lanes,
                      exists && use->form->opaque != OPAQUE_SAMPLER ? ALL_TRUE : 0);
        return true;
    }
    if (!exists)
        return refuse(use, "does not exist; it may have been destroyed");
    if (!is_sound(&use->texture))
        return refuse(use, "has been overwritten");
    if (instruction->op == OP_TXQ || instruction->op == OP_SUQ) {
        query(use);
        return true;
    }
    if (!geometry_matches(use))
        return refuse_geometry(use);
    use->texel_bytes = use->texture.channels * use->texture.channel_bytes;
    return of_surface ? surface_find(use) : texture_sample(use, texels);
}

static SimtlabLanes lanes_naming(const Warp *warp, const Operand *handles, SimtlabLanes lanes,
                                 uint64_t handle)
{
    SimtlabLanes same = lanes;
    EACH_BIT (lane, is_register(handles) ? lanes : 0)
        same ^= (uint64_t)(source_value(warp, handles, lane) != handle) << lane;
    return same;
}

void texture_execute(Warp *warp, const Instruction *instruction, Outcome *outcome)
{
    Scratch *scratch = warp->block->scratch;
    if (!scratch->texels)
        scratch->texels = NEW(scratch->arena, TexelList);
    TexelList *texels = (TexelList *)scratch->texels; // constant for everyone else
    texels->taps.count = 0;

    const Operand *handles = &instruction->sources[TEXTURE_HANDLE];
    TextureUse use; // its texture is too large to clear each time
    use.warp = warp;
    use.instruction = instruction;
    use.form = instruction->texture;
    for (SimtlabLanes left = outcome->active; left && !outcome->faulted; left &= ~use.lanes) {
        uint64_t handle = source_value(warp, handles, simtlab_first(left));
        use.first_lane = simtlab_first(left) / STRIP_LANES * STRIP_LANES;
        use.lanes =
            lanes_naming(warp, handles, left & low_bits(STRIP_LANES) << use.first_lane, handle);
        outcome->faulted = !use_object(&use, handle, texels);
    }
}
