// The texels that a texture instruction read, for the texture unit to time.
#ifndef EXEC_TEXTURE_TEXELS_H
#define EXEC_TEXTURE_TEXELS_H

#include "exec/texture/texture.h"
#include "exec/threads.h"

// The filter blends up to four texels in a pass. Depth, and a second level, each double the passes.
enum { MOST_FILTER_PASSES = 4 };

// One texel for each of some lanes of a strip, all from the same level.
typedef struct {
    TextureLevel level;
    unsigned texel_bytes, pass;
    bool in_array;
    unsigned first_lane; // of the strip, which the others count from
    SimtlabLanes lanes;
    SimtlabLanes inside; // the others take the border's value, and read nothing
    int32_t at[3][STRIP_LANES];
} Tap;

typedef struct TexelList {
    ARRAY(Tap) taps;
} TexelList;

#endif
