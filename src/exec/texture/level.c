// Which level of a mipmap a lane asks for.
#include "exec/floats.h"
#include "exec/texture/cube.h"
#include "exec/texture/parts.h"

void texture_read_vector(const TextureUse *use, const Operand *operands, unsigned lane,
                         float vector[3])
{
    for (unsigned i = 0; i < 3; i++)
        vector[i] =
            i < use->form->coordinates ? as_float(source_row(use->warp, &operands[i])[lane]) : 0;
}

// The logarithm of the longer gradient's length in texels.
static float level_from_gradients(const TextureUse *use, unsigned lane)
{
    const TextureLevel *base = &use->texture.levels[0];
    const uint32_t extents[3] = {base->width, base->height, base->depth};
    float direction[3];
    texture_read_vector(use, &use->instruction->sources[TEXTURE_X], lane, direction);
    unsigned face = cube_face_of(direction);
    double longest = 0;
    for (size_t which = 0; which < 2; which++) {
        float gradient[3];
        texture_read_vector(use,
                            &use->instruction->more_sources.items[which * use->form->coordinates],
                            lane, gradient);
        double square = 0;
        for (unsigned i = 0; i < smaller(use->form->coordinates - use->form->cubemap, 3); i++) {
            double step = gradient[i];
            if (use->form->cubemap) {
                double major = cube_component(face, direction, 2);
                step = (cube_component(face, gradient, i) * major -
                        cube_component(face, gradient, 2) * cube_component(face, direction, i)) /
                       (2 * major * major);
            }
            step *= use->texture.normalized_coordinates || use->form->cubemap ? extents[i] : 1;
            square += step * step;
        }
        longest = fmax(longest, square);
    }
    return (float)(log2(longest) / 2);
}

float texture_level_of_detail(const TextureUse *use, unsigned lane)
{
    const Texture *texture = &use->texture;
    const TextureForm *form = use->form;
    uint32_t given = source_row(use->warp, &use->instruction->more_sources.items[0])[lane];
    float level = form->level == LEVEL_FROM_GRADIENTS ? level_from_gradients(use, lane)
                  : form->whole_coordinates           ? (float)(int32_t)given
                                                      : as_float(given);
    if (!form->whole_coordinates)
        level = fminf(fmaxf(level + texture->level_bias, texture->lowest_level),
                      texture->highest_level);
    return fminf(fmaxf(level, 0), (float)(texture->level_count - 1));
}
