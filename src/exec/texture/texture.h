// A texture or surface object. The API writes one into device memory, and its address is the handle
// that a kernel is given.
#ifndef EXEC_TEXTURE_TEXTURE_H
#define EXEC_TEXTURE_TEXTURE_H

#include <stdbool.h>
#include <stdint.h>

enum { TEXTURE_MAGIC = 0x7e87a2e1, SURFACE_MAGIC = 0x5e2face1, MOST_LEVELS = 18, CUBE_FACES = 6 };

typedef enum { CHANNEL_UNSIGNED, CHANNEL_SIGNED, CHANNEL_FLOAT } ChannelKind;
typedef enum { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER } AddressMode;

// Texel (x, y, z) is at address + (z * height + y) * pitch + x * its size. No extent is zero. The
// layers of an array, and the faces of each cubemap layer, count as depth.
typedef struct {
    uint64_t address, pitch;
    uint32_t width, height, depth;
} TextureLevel;

typedef struct {
    uint32_t magic;
    uint8_t kind;                    // a ChannelKind
    uint8_t channels, channel_bytes; // each 1, 2 or 4
    uint8_t address_modes[3];        // each an AddressMode
    uint8_t dimensions;              // of one layer or face
    uint8_t level_count;
    // Each is zero or one.
    uint8_t layered, cubemap, seamless;
    uint8_t in_array; // hardware would keep it in tiles, which is what the cache then sees
    uint8_t normalized_coordinates, normalized_values, srgb;
    uint8_t linear_filter, linear_between_levels;
    uint32_t border[4]; // the bits of a float or an integer, as reads return them
    float level_bias, lowest_level, highest_level;
    TextureLevel levels[MOST_LEVELS];
} Texture;

// The bits that a formatted store leaves in a channel.
uint32_t simtlab_texture_encode(const Texture *texture, uint32_t word);

#endif
