// Images' formats, and the objects through which kernels reach images.
#include "api/opencl/platform.h"
#include "exec/texture/texture.h"

typedef struct {
    cl_channel_type type;
    ChannelKind kind;
    uint8_t bytes;
    bool normalized;
} ChannelType;

static const ChannelType TYPES[] = {
    {CL_UNORM_INT8, CHANNEL_UNSIGNED, 1, true},
    {CL_UNORM_INT16, CHANNEL_UNSIGNED, 2, true},
    {CL_SNORM_INT8, CHANNEL_SIGNED, 1, true},
    {CL_SNORM_INT16, CHANNEL_SIGNED, 2, true},
    {CL_UNSIGNED_INT8, CHANNEL_UNSIGNED, 1, false},
    {CL_UNSIGNED_INT16, CHANNEL_UNSIGNED, 2, false},
    {CL_UNSIGNED_INT32, CHANNEL_UNSIGNED, 4, false},
    {CL_SIGNED_INT8, CHANNEL_SIGNED, 1, false},
    {CL_SIGNED_INT16, CHANNEL_SIGNED, 2, false},
    {CL_SIGNED_INT32, CHANNEL_SIGNED, 4, false},
    {CL_HALF_FLOAT, CHANNEL_FLOAT, 2, false},
    {CL_FLOAT, CHANNEL_FLOAT, 4, false},
};

static const struct {
    cl_channel_order order;
    uint8_t channels, widest;
} ORDERS[] = {{CL_R, 1, 4}, {CL_RG, 2, 4}, {CL_RGBA, 4, 4}, {CL_BGRA, 4, 1}};

// It has no channels if the format is not supported.
static Texture texture_for(cl_image_format format)
{
    for (unsigned i = 0; i < COUNT_OF(ORDERS); i++)
        for (const ChannelType *type = TYPES; type < TYPES + COUNT_OF(TYPES); type++)
            if (ORDERS[i].order == format.image_channel_order &&
                type->type == format.image_channel_data_type && type->bytes <= ORDERS[i].widest)
                return (Texture){.kind = type->kind,
                                 .channels = ORDERS[i].channels,
                                 .channel_bytes = type->bytes,
                                 .normalized_values = type->normalized,
                                 .level_count = 1};
    return (Texture){0};
}

// Whether OpenCL 1.2 has it at all.
static bool is_a_format(cl_channel_order order, cl_channel_type type)
{
    bool is_packed = type >= CL_UNORM_SHORT_565 && type <= CL_UNORM_INT_101010;
    bool is_byte = type == CL_UNORM_INT8 || type == CL_SNORM_INT8 || type == CL_SIGNED_INT8 ||
                   type == CL_UNSIGNED_INT8;
    bool is_integer = type >= CL_SIGNED_INT8 && type <= CL_UNSIGNED_INT32;
    return order >= CL_R && order <= CL_RGBx && type >= CL_SNORM_INT8 && type <= CL_FLOAT &&
           is_packed == (order == CL_RGB || order == CL_RGBx) &&
           (is_byte || (order != CL_BGRA && order != CL_ARGB)) &&
           (!is_integer || (order != CL_INTENSITY && order != CL_LUMINANCE));
}

cl_int check_format(const cl_image_format *format, size_t *texel_bytes)
{
    REQUIRE(format && is_a_format(format->image_channel_order, format->image_channel_data_type),
            INVALID_IMAGE_FORMAT_DESCRIPTOR);
    Texture texture = texture_for(*format);
    *texel_bytes = (size_t)texture.channels * texture.channel_bytes;
    return *texel_bytes ? CL_SUCCESS : CL_IMAGE_FORMAT_NOT_SUPPORTED;
}

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                                  cl_uint room, cl_image_format *formats, cl_uint *count)
{
    IN_CALL;
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    REQUIRE(check_memory_flags(flags, NULL) != CL_INVALID_VALUE && type >= CL_MEM_OBJECT_IMAGE2D &&
                type <= CL_MEM_OBJECT_IMAGE1D_BUFFER && (room || !formats),
            INVALID_VALUE);
    cl_uint found = 0;
    for (unsigned i = 0; i < COUNT_OF(ORDERS) * COUNT_OF(TYPES); i++) {
        cl_image_format format = {ORDERS[i / COUNT_OF(TYPES)].order,
                                  TYPES[i % COUNT_OF(TYPES)].type};
        if (texture_for(format).channels && found++ < room && formats)
            formats[found - 1] = format;
    }
    if (count)
        *count = found;
    return CL_SUCCESS;
}

void encode_texel(cl_image_format format, const void *colour, uint8_t texel[16])
{
    Texture texture = texture_for(format);
    for (size_t i = 0; i < texture.channels; i++) {
        uint32_t word;
        size_t from = format.image_channel_order == CL_BGRA && i < 3 ? 2 - i : i;
        memcpy(&word, (const uint8_t *)colour + from * sizeof word, sizeof word);
        word = simtlab_texture_encode(&texture, word);
        memcpy(texel + i * texture.channel_bytes, &word, texture.channel_bytes);
    }
}

_Static_assert(sizeof(Texture) <= CLC_SLOT_BYTES, "a texture object must fit in an image's slot");

// A texture object includes its sampler, which in OpenCL is not known until the kernel runs.
static void write_objects(cl_mem image, const ClcImage *shape, uint8_t *slots)
{
    static const AddressMode MODES[] = {ADDRESS_CLAMP, ADDRESS_CLAMP, ADDRESS_BORDER, ADDRESS_WRAP,
                                        ADDRESS_MIRROR};
    Texture texture = texture_for(image->format);
    texture.levels[0] =
        (TextureLevel){image->address, image->extent[0] * image->texel_bytes,
                       (uint32_t)shape->width, (uint32_t)shape->height, (uint32_t)shape->depth};
    texture.in_array = image->type != CL_MEM_OBJECT_IMAGE1D_BUFFER;
    texture.magic = SURFACE_MAGIC;
    texture.dimensions = 3;
    memcpy(slots + CLC_SURFACE_SLOT * CLC_SLOT_BYTES, &texture, sizeof texture);

    texture.magic = TEXTURE_MAGIC;
    bool is_flat =
        image->type == CL_MEM_OBJECT_IMAGE2D || image->type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    texture.dimensions = image->type == CL_MEM_OBJECT_IMAGE3D ? 3 : is_flat ? 2 : 1;
    texture.layered = has_slices(image->type) && texture.dimensions < 3;
    for (size_t i = 0; i < 2 * CLC_SLOTS_PER_FILTER; i++) {
        size_t sampler = i % CLC_SLOTS_PER_FILTER;
        texture.linear_filter = i >= CLC_SLOTS_PER_FILTER;
        texture.normalized_coordinates = sampler & CLC_NORMALIZED;
        memset(texture.address_modes, MODES[sampler / 2], sizeof texture.address_modes);
        memcpy(slots + (CLC_NEAREST_SLOTS + i) * CLC_SLOT_BYTES, &texture, sizeof texture);
    }
}

bool publish_image(cl_mem image)
{
    Device *device = simtlab_process_device();
    bool has_textures = simtlab_clc_target(device)->has_textures;
    size_t size = has_textures ? CLC_IMAGE_SLOTS * CLC_SLOT_BYTES : sizeof(ClcImage);
    uint64_t address = simtlab_device_allocate(device, size);
    if (!address)
        return false;
    cl_channel_order order = image->format.image_channel_order;
    bool rows_are_layers = image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    ClcImage shape = {image->address,
                      (int)image->extent[0],
                      (int)image->extent[rows_are_layers ? 2 : 1],
                      (int)image->extent[rows_are_layers ? 1 : 2],
                      (int)order,
                      (int)image->format.image_channel_data_type,
                      texture_for(image->format).channels};
    uint8_t *slots = simtlab_device_bytes(device, address, size);
    memcpy(slots, &shape, sizeof shape);
    if (has_textures)
        write_objects(image, &shape, slots);
    image->handle =
        address | (order == CL_BGRA ? CLC_IS_BGRA : 0) | (shape.channels < 4 ? CLC_LACKS_ALPHA : 0);
    return true;
}
