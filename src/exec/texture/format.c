// Between a texel's bytes and the words that a kernel sees.
#include <math.h>

#include "exec/half_bits.h"
#include "exec/texture/parts.h"

// A 32-bit integer is never normalised.
bool texture_reads_floats(const Texture *texture)
{
    return texture->kind == CHANNEL_FLOAT ||
           (texture->normalized_values && texture->channel_bytes < 4);
}

// The integer that stands for one.
static float full_scale(const Texture *texture)
{
    return (float)low_bits(8U * texture->channel_bytes - (texture->kind == CHANNEL_SIGNED));
}

#define GATHER(Channel)                                      \
    for (unsigned lane = 0; lane < STRIP_LANES; lane++) {    \
        Channel value;                                       \
        memcpy(&value, bytes + offsets[lane], sizeof value); \
        words[lane] = (uint32_t)(int64_t)value;              \
    }

static void gather(const Texture *texture, const uint8_t *bytes, const uint64_t *offsets,
                   uint32_t *restrict words)
{
    if (texture->channel_bytes == 4) {
        GATHER(uint32_t)
    } else if (texture->channel_bytes == 2) {
        GATHER(uint16_t)
    } else {
        GATHER(uint8_t)
    }
    unsigned spare = 32 - 8U * texture->channel_bytes;
    if (texture->kind == CHANNEL_SIGNED)
        for (unsigned lane = 0; lane < STRIP_LANES; lane++)
            words[lane] = (uint32_t)((int32_t)(words[lane] << spare) >> spare);
}

static float from_srgb(uint32_t byte)
{
    double value = byte / 255.0;
    return (float)(value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4));
}

static void widen(const Texture *texture, bool is_colour, uint32_t *words)
{
    float scale = full_scale(texture);
    int32_t lowest = -(int32_t)scale; // two integers stand for minus one
    if (texture->kind == CHANNEL_FLOAT)
        for (unsigned lane = 0; lane < STRIP_LANES; lane++)
            words[lane] = float_bits(half_to_float(words[lane]));
    else if (texture->srgb && is_colour && scale == UINT8_MAX)
        for (unsigned lane = 0; lane < STRIP_LANES; lane++)
            words[lane] = float_bits(from_srgb(words[lane]));
    else
        for (unsigned lane = 0; lane < STRIP_LANES; lane++) {
            int32_t value = (int32_t)words[lane];
            words[lane] = float_bits((float)(value < lowest ? lowest : value) / scale);
        }
}

void texture_decode(const Texture *texture, const uint8_t *bytes, const uint64_t *offsets,
                    Strip *channels)
{
    for (size_t channel = 0; channel < texture->channels; channel++) {
        gather(texture, bytes + channel * texture->channel_bytes, offsets, channels[channel]);
        if (texture->channel_bytes < 4 && texture_reads_floats(texture))
            widen(texture, channel < 3, channels[channel]);
    }
}

uint32_t simtlab_texture_encode(const Texture *texture, uint32_t word)
{
    if (texture->channel_bytes == 4)
        return word;
    if (texture->kind == CHANNEL_FLOAT)
        return float_to_half(as_float(word));
    bool has_sign = texture->kind == CHANNEL_SIGNED;
    double most = full_scale(texture);
    double least = has_sign ? -most - !texture->normalized_values : 0;
    double value = texture->normalized_values ? as_float(word) * most
                   : has_sign                 ? (double)(int32_t)word
                                              : (double)word;
    int32_t nearest = isnan(value) ? 0 : (int32_t)rint(fmin(fmax(value, least), most));
    return (uint32_t)nearest & (uint32_t)low_bits(8U * texture->channel_bytes);
}
