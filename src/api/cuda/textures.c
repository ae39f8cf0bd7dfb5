// Texture and surface objects. A handle is the address of a descriptor in device memory.
#include <string.h>

#include "api/cuda/driver.h"
#include "exec/texture/texture.h"

enum { PITCH_ALIGNMENT = 32 };

// What the program gave is kept after the descriptor, to give back.
typedef struct {
    Texture texture;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling;
} Object;

static CUresult set_format(Texture *texture, CUarray_format format, unsigned channels)
{
    REQUIRE(channel_bytes(format) && (channels == 1 || channels == 2 || channels == 4),
            INVALID_VALUE);
    texture->channels = (uint8_t)channels;
    texture->channel_bytes = (uint8_t)channel_bytes(format);
    texture->kind = format >= CU_AD_FORMAT_HALF          ? CHANNEL_FLOAT
                    : format >= CU_AD_FORMAT_SIGNED_INT8 ? CHANNEL_SIGNED
                                                         : CHANNEL_UNSIGNED;
    return CUDA_SUCCESS;
}

static CUresult add_level(Texture *texture, CUarray array)
{
    REQUIRE(is_array(array), INVALID_VALUE);
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &array->shape;
    texture->in_array = true;
    texture->layered = (shape->Flags & CUDA_ARRAY3D_LAYERED) != 0;
    texture->cubemap = (shape->Flags & CUDA_ARRAY3D_CUBEMAP) != 0;
    texture->dimensions = (uint8_t)(1 + (shape->Height > 0) +
                                    (shape->Depth && !texture->layered && !texture->cubemap));
    texture->levels[texture->level_count++] = (TextureLevel){
        array->address,
        array->pitch,
        (uint32_t)shape->Width,
        (uint32_t)larger(shape->Height, 1),
        (uint32_t)larger(shape->Depth, 1),
    };
    return set_format(texture, shape->Format, shape->NumChannels);
}

static CUresult set_rows(Texture *texture, CUdeviceptr address, size_t width, size_t height,
                         size_t pitch)
{
    size_t texel = (size_t)texture->channels * texture->channel_bytes;
    const Region *region = simtlab_region_at(the_system(), address);
    REQUIRE(region && address % texel == 0 && width && height &&
                larger(width, height) <= INT32_MAX && width * texel <= pitch,
            INVALID_VALUE);
    texture->levels[texture->level_count++] =
        (TextureLevel){region->address + region_offset(region, address), pitch, (uint32_t)width,
                       (uint32_t)height, 1};
    return CUDA_SUCCESS;
}

static CUresult set_resource(Texture *texture, const CUDA_RESOURCE_DESC *resource)
{
    const __typeof__(resource->res) *own = &resource->res;
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        return add_level(texture, own->array.hArray);
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        REQUIRE(is_mipmapped_array(own->mipmap.hMipmappedArray), INVALID_VALUE);
        for (unsigned i = 0; i < own->mipmap.hMipmappedArray->level_count; i++)
            TRY(add_level(texture, own->mipmap.hMipmappedArray->levels[i]));
        return CUDA_SUCCESS;
    case CU_RESOURCE_TYPE_LINEAR:
        TRY(set_format(texture, own->linear.format, own->linear.numChannels));
        texture->dimensions = 1;
        return set_rows(texture, own->linear.devPtr,
                        own->linear.sizeInBytes / texture->channels / texture->channel_bytes, 1,
                        own->linear.sizeInBytes);
    case CU_RESOURCE_TYPE_PITCH2D:
        TRY(set_format(texture, own->pitch2D.format, own->pitch2D.numChannels));
        REQUIRE(own->pitch2D.pitchInBytes % PITCH_ALIGNMENT == 0, INVALID_VALUE);
        texture->dimensions = 2;
        return set_rows(texture, own->pitch2D.devPtr, own->pitch2D.width, own->pitch2D.height,
                        own->pitch2D.pitchInBytes);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

// Linear memory is only ever fetched from, and wrapping needs normalised coordinates.
static CUresult set_sampling(Texture *texture, const CUDA_TEXTURE_DESC *sampling, bool is_linear)
{
    texture->normalized_coordinates =
        !is_linear && sampling->flags & CU_TRSF_NORMALIZED_COORDINATES;
    texture->normalized_values = texture->kind != CHANNEL_FLOAT && texture->channel_bytes < 4 &&
                                 !(sampling->flags & CU_TRSF_READ_AS_INTEGER);
    texture->srgb = (sampling->flags & CU_TRSF_SRGB) != 0;
    texture->seamless = (sampling->flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0;
    texture->linear_filter = !is_linear && sampling->filterMode == CU_TR_FILTER_MODE_LINEAR;
    texture->linear_between_levels =
        texture->level_count > 1 && sampling->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR;
    bool reads_floats = texture->kind == CHANNEL_FLOAT || texture->normalized_values;
    REQUIRE(sampling->filterMode <= CU_TR_FILTER_MODE_LINEAR &&
                (reads_floats || !texture->linear_filter),
            INVALID_VALUE);
    if (sampling->maxAnisotropy > 1)
        return not_supported("anisotropic filtering");

    for (unsigned axis = 0; axis < 3; axis++) {
        AddressMode mode = is_linear ? ADDRESS_BORDER : (AddressMode)sampling->addressMode[axis];
        REQUIRE(mode <= ADDRESS_BORDER, INVALID_VALUE);
        texture->address_modes[axis] =
            (uint8_t)(texture->normalized_coordinates || mode == ADDRESS_BORDER ? mode
                                                                                : ADDRESS_CLAMP);
    }
    if (!is_linear)
        memcpy(texture->border, sampling->borderColor, sizeof texture->border);
    texture->level_bias = sampling->mipmapLevelBias;
    texture->lowest_level = sampling->minMipmapLevelClamp;
    texture->highest_level = sampling->maxMipmapLevelClamp;
    return CUDA_SUCCESS;
}

// Member by member, where there is padding between them.
static void note_descriptor(Device *device, const Texture *texture)
{
    Texture plain;
    memset(&plain, 0, sizeof plain);
    memcpy(&plain, texture, offsetof(Texture, linear_between_levels) + 1);
    memcpy(plain.border, texture->border,
           offsetof(Texture, highest_level) + sizeof(float) - offsetof(Texture, border));
    for (unsigned i = 0; i < texture->level_count; i++)
        memcpy(&plain.levels[i], &texture->levels[i],
               offsetof(TextureLevel, depth) + sizeof(uint32_t));
    simtlab_saving_note(device, "a texture or surface object", &plain, sizeof plain);
}

static CUresult publish(CUcontext context, const Object *object, unsigned long long *handle)
{
    Region *region;
    TRY(allocate_as(context, AS_OBJECT, (RegionRequest){.size = sizeof *object}, &region));
    memcpy(region->bytes, object, sizeof *object);
    region->flags = HOLDS_HANDLES;
    note_descriptor(context->device, &object->texture);
    *handle = region->address;
    return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc,
                           const CUDA_TEXTURE_DESC *pTexDesc,
                           const CUDA_RESOURCE_VIEW_DESC *pResViewDesc)
{
    ENTER_CONTEXT;
    REQUIRE(pTexObject && pResDesc && pTexDesc, INVALID_VALUE);
    if (pResViewDesc)
        return not_supported("a view of a texture's resource");
    Object object = {{.magic = TEXTURE_MAGIC}, *pResDesc, *pTexDesc};
    TRY(set_resource(&object.texture, pResDesc));
    TRY(set_sampling(&object.texture, pTexDesc, pResDesc->resType == CU_RESOURCE_TYPE_LINEAR));
    return publish(context, &object, pTexObject);
}

CUresult cuSurfObjectCreate(CUsurfObject *pSurfObject, const CUDA_RESOURCE_DESC *pResDesc)
{
    ENTER_CONTEXT;
    REQUIRE(pSurfObject && pResDesc && pResDesc->resType == CU_RESOURCE_TYPE_ARRAY, INVALID_VALUE);
    Object object = {{.magic = SURFACE_MAGIC}, .resource = *pResDesc};
    TRY(set_resource(&object.texture, pResDesc));
    return publish(context, &object, pSurfObject);
}

static CUresult find_object(uint64_t handle, uint32_t magic, const Object **object)
{
    const Region *region = allocated_as(handle, AS_OBJECT);
    REQUIRE(region && region->size == sizeof **object, INVALID_VALUE);
    *object = (const Object *)region->bytes;
    return (*object)->texture.magic == magic ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// Kernels that are queued may still use it.
static CUresult destroy(uint64_t handle, uint32_t magic)
{
    ENTER_CONTEXT;
    const Object *object;
    if (!handle)
        return CUDA_SUCCESS;
    TRY(wait_for_context(context));
    TRY(find_object(handle, magic, &object));
    simtlab_region_free(the_system(), allocated_as(handle, AS_OBJECT));
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject texObject)
{
    return destroy(texObject, TEXTURE_MAGIC);
}

CUresult cuSurfObjectDestroy(CUsurfObject surfObject)
{
    return destroy(surfObject, SURFACE_MAGIC);
}

#define GETTER(name, Type, magic, field)                  \
    CUresult name(Type answer, unsigned long long handle) \
    {                                                     \
        ENTER_CONTEXT;                                    \
        const Object *object;                             \
        TRY(find_object(handle, magic, &object));         \
        return ANSWER(answer, object->field);             \
    }

GETTER(cuTexObjectGetResourceDesc, CUDA_RESOURCE_DESC *, TEXTURE_MAGIC, resource)
GETTER(cuTexObjectGetTextureDesc, CUDA_TEXTURE_DESC *, TEXTURE_MAGIC, sampling)
GETTER(cuSurfObjectGetResourceDesc, CUDA_RESOURCE_DESC *, SURFACE_MAGIC, resource)
