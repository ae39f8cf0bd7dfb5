// What the files that execute texture and surface instructions share. Each function that returns a
// truth value returns false after a fault.
#ifndef EXEC_TEXTURE_PARTS_H
#define EXEC_TEXTURE_PARTS_H

#include "exec/texture/texels.h"
#include "ir/texture.h"

// An instruction, for those lanes of a strip that name one object.
typedef struct {
    Warp *warp;
    const Instruction *instruction;
    const TextureForm *form;
    SimtlabLanes lanes;
    unsigned first_lane; // of the strip
    Texture texture;     // a checked copy, since a kernel can write to the original
    unsigned texel_bytes;
} TextureUse;

// texture.c. The host's copy of a level, which is whole; or NULL after a fault.
const uint8_t *texture_level_bytes(const TextureUse *use, unsigned level);
// sample.c
bool texture_sample(const TextureUse *use, TexelList *texels);
// surface.c
bool surface_find(const TextureUse *use);

// level.c
// A lane's direction or gradient: an operand for each coordinate, and then zeros.
void texture_read_vector(const TextureUse *use, const Operand *operands, unsigned lane,
                         float vector[3]);
// From zero to the last level.
float texture_level_of_detail(const TextureUse *use, unsigned lane);

// format.c
bool texture_reads_floats(const Texture *texture);
// Reads a texel for every lane of a strip, as the words that a fetch returns.
void texture_decode(const Texture *texture, const uint8_t *bytes, const uint64_t *offsets,
                    Strip *channels);

#endif
