// A cubemap's faces, in the order +x, -x, +y, -y, +z, -z.
#ifndef EXEC_TEXTURE_CUBE_H
#define EXEC_TEXTURE_CUBE_H

#include <math.h>

#include "exec/texture/texture.h"

// The axes of space that a face's s, t and outward normal lie along, and in which sense.
typedef struct {
    unsigned axis[3];
    float sense[3];
} CubeFace;

static const CubeFace CUBE[CUBE_FACES] = {
    {{2, 1, 0}, {-1, -1, 1}}, {{2, 1, 0}, {1, -1, -1}}, {{0, 2, 1}, {1, 1, 1}},
    {{0, 2, 1}, {1, -1, -1}}, {{0, 1, 2}, {1, -1, 1}},  {{0, 1, 2}, {-1, -1, -1}},
};

// A tie goes to the later axis.
static inline unsigned cube_face_of(const float direction[3])
{
    unsigned major = fabsf(direction[0]) > fabsf(direction[1]) ? 0 : 1;
    major = fabsf(direction[major]) > fabsf(direction[2]) ? major : 2;
    return 2 * major + (direction[major] < 0);
}

// A vector's component along a face's s (0), t (1) or normal (2).
static inline float cube_component(unsigned face, const float vector[3], unsigned along)
{
    return CUBE[face].sense[along] * vector[CUBE[face].axis[along]];
}

// From zero to one across the face.
static inline float cube_coordinate(unsigned face, const float direction[3], unsigned along)
{
    return (cube_component(face, direction, along) / cube_component(face, direction, 2) + 1) / 2;
}

#endif
