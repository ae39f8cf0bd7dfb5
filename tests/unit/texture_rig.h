// Texture and surface objects, written straight into a rig's memory.
#ifndef TESTS_TEXTURE_RIG_H
#define TESTS_TEXTURE_RIG_H

#include "exec/texture/texture.h"
#include "rig.h"

// In bytes from %base. Each thread has a row of 16 words: 12 of input, and then 4 of output.
enum { OBJECT_AT = 1 << 19, TEXELS_AT = 1 << 20, THREAD_WORDS = 16, FIRST_OUTPUT = 12 };

// Sets %d0 to the handle, %d1 to the thread's row, and %r0-11 to its input.
#define LOAD_INPUTS                                                \
    "add.u64 %d0, %base, 524288; mad.wide.u32 %d1, %t, 64, %base;" \
    "ld.global.v4.b32 {%r0,%r1,%r2,%r3}, [%d1];"                   \
    "ld.global.v4.b32 {%r4,%r5,%r6,%r7}, [%d1+16];"                \
    "ld.global.v4.b32 {%r8,%r9,%r10,%r11}, [%d1+32];"
#define OUTPUTS "{%r12,%r13,%r14,%r15}"
#define STORE_OUTPUTS "st.global.v4.b32 [%d1+48], " OUTPUTS ";"

static inline uint32_t *thread_row(const Rig *rig, unsigned thread)
{
    return &rig->words[(size_t)thread * THREAD_WORDS];
}

static inline uint8_t *texel_at(const Rig *rig, const Texture *texture, unsigned level, uint64_t x,
                                uint64_t y, uint64_t z)
{
    const TextureLevel *shape = &texture->levels[level];
    return (uint8_t *)rig->words + (shape->address - rig->address) +
           (z * shape->height + y) * shape->pitch + x * texture->channels * texture->channel_bytes;
}

// What `like` leaves out is one channel of floats, in one level. Rows are padded by `padding`.
static inline Texture *place_object(Rig *rig, Texture like, uint32_t width, uint32_t height,
                                    uint32_t depth, unsigned padding)
{
    Texture *texture = (Texture *)&rig->words[OBJECT_AT / 4];
    *texture = like;
    texture->magic = like.magic ? like.magic : TEXTURE_MAGIC;
    texture->kind = like.channel_bytes ? like.kind : CHANNEL_FLOAT;
    texture->channel_bytes = like.channel_bytes ? like.channel_bytes : 4;
    texture->channels = like.channels ? like.channels : 1;
    texture->level_count = like.level_count ? like.level_count : 1;
    uint64_t address = rig->address + TEXELS_AT;
    for (unsigned i = 0; i < texture->level_count; i++) {
        TextureLevel *level = &texture->levels[i];
        level->address = address;
        level->width = (uint32_t)larger(width >> i, 1);
        level->height = (uint32_t)larger(height >> i, 1);
        level->depth = like.dimensions == 3 ? (uint32_t)larger(depth >> i, 1) : depth;
        level->pitch = level->width * texture->channels * texture->channel_bytes + padding;
        address += round_up(level->pitch * level->height * level->depth, 512);
    }
    return texture;
}

#endif
