// The addresses of surface accesses. The global accesses that follow move the data.
#include <string.h>

#include "exec/texture/parts.h"

// Along the row in bytes, then the row, and then the slice or the layer.
typedef struct {
    int64_t at[3];
} Place;

static Place place_of(const TextureUse *use, unsigned lane, unsigned bytes)
{
    const Operand *sources = use->instruction->sources;
    Place place = {{0}};
    for (unsigned axis = 0; axis < use->form->coordinates; axis++)
        place.at[axis] = (int32_t)source_row(use->warp, &sources[TEXTURE_X + axis])[lane];
    if (use->form->layered)
        place.at[2] = source_row(use->warp, &sources[TEXTURE_LAYER])[lane];
    if (use->instruction->op == OP_SUST_P || use->instruction->op == OP_SURED_P)
        place.at[0] *= bytes;
    return place;
}

// The nearest place that is inside. False if there is none, since a row is too short.
static bool clamp_place(const TextureUse *use, unsigned bytes, Place *place)
{
    const TextureLevel *level = &use->texture.levels[0];
    int64_t row_bytes = (int64_t)level->width * use->texel_bytes;
    int64_t last[3] = {(row_bytes & -(int64_t)bytes) - bytes, level->height - 1, level->depth - 1};
    for (unsigned axis = 0; axis < 3; axis++) {
        int64_t *at = &place->at[axis];
        *at = *at < 0 ? 0 : *at > last[axis] ? last[axis] : *at;
    }
    return last[0] >= 0;
}

static bool fault_at(const TextureUse *use, unsigned lane, ErrorKind kind, Place place,
                     unsigned bytes)
{
    const TextureLevel *level = &use->texture.levels[0];
    thread_fault(use->warp, lane, use->instruction, kind,
                 "%s surface access of %u bytes at byte %lld, row %lld, slice %lld; the surface "
                 "has %llu bytes x %u x %u",
                 kind == ERROR_MISALIGNED ? "misaligned" : "out-of-bounds", bytes,
                 (long long)place.at[0], (long long)place.at[1], (long long)place.at[2],
                 (unsigned long long)level->width * use->texel_bytes, level->height, level->depth);
    return false;
}

// Channels that the instruction does not give are stored as zero.
static void format_texel(const TextureUse *use, unsigned lane)
{
    const Texture *texture = &use->texture;
    const Instruction *instruction = use->instruction;
    uint64_t texel[2] = {0};
    for (unsigned i = 0; i < smaller(texture->channels, instruction->more_sources.count); i++) {
        uint32_t word = source_row(use->warp, &instruction->more_sources.items[i])[lane];
        unsigned bit = 8 * i * texture->channel_bytes;
        texel[bit / 64] |= (uint64_t)simtlab_texture_encode(texture, word) << bit % 64;
    }
    set_value(use->warp, &instruction->results[SURFACE_TEXEL_LOW], lane, texel[0]);
    set_value(use->warp, &instruction->results[SURFACE_TEXEL_HIGH], lane, texel[1]);
}

bool surface_find(const TextureUse *use)
{
    const Instruction *instruction = use->instruction;
    const Operand *results = instruction->results;
    const TextureLevel *level = &use->texture.levels[0];
    if (!texture_level_bytes(use, 0))
        return false;
    bool formats = instruction->op == OP_SUST_P;
    unsigned bytes = formats ? use->texel_bytes : use->form->bytes;
    SurfaceSign sign = use->texture.kind == CHANNEL_SIGNED ? SURFACE_SIGNED : SURFACE_UNSIGNED;
    unsigned choice = formats ? bytes : sign;
    SimtlabLanes chosen = 0;
    EACH_BIT (lane, use->lanes) {
        Place asked = place_of(use, lane, bytes);
        Place place = asked;
        if (asked.at[0] & (bytes - 1))
            return fault_at(use, lane, ERROR_MISALIGNED, asked, bytes);
        bool reaches = clamp_place(use, bytes, &place) && (use->form->bounds == OUTSIDE_CLAMP ||
                                                           !memcmp(&place, &asked, sizeof place));
        if (!reaches && use->form->bounds != OUTSIDE_ZERO)
            return fault_at(use, lane, ERROR_ADDRESS, asked, bytes);
        if (formats)
            format_texel(use, lane);
        uint64_t row = (uint64_t)(place.at[2] * level->height + place.at[1]);
        set_value(use->warp, &results[SURFACE_ADDRESS], lane,
                  level->address + row * level->pitch + (uint64_t)place.at[0]);
        set_value(use->warp, &results[SURFACE_CHOICE], lane, reaches ? choice : 0);
        chosen |= (uint64_t)reaches << lane;
    }
    set_predicate(use->warp, &results[SURFACE_CHOICE], use->lanes, chosen);
    return true;
}
