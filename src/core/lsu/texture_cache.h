// The texture cache's tags, and the lines that an instruction looks up in them.
#ifndef CORE_LSU_TEXTURE_CACHE_H
#define CORE_LSU_TEXTURE_CACHE_H

#include "core/pipeline.h"
#include "exec/texture/texels.h"

// One line, for one pass of a few lanes through the filter.
typedef struct {
    uint64_t line;
    uint8_t sectors;     // none if every texel is the border's
    uint8_t texel_bytes; // of the pass, on its last look-up; zero on the others
} Lookup;

typedef ARRAY(Lookup) Lookups;

// Lanes go through the filter `together` at a time.
void plan_lookups(Arena *arena, const TexelList *texels, unsigned together, Lookups *lookups);

typedef struct TextureTags TextureTags;

TextureTags *texture_tags_create(const Core *core);
void texture_tags_clear(TextureTags *tags);
unsigned texture_tags_missing(const TextureTags *tags, const Lookup *lookup);
// The tags change at once, though the data have yet to be asked for.
void texture_tags_claim(TextureTags *tags, const Lookup *lookup);

#endif
