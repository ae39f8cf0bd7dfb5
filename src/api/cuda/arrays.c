// Arrays. Their values are kept in rows, whatever order the texture cache sees them in.
#include "api/cuda/driver.h"
#include "exec/texture/texture.h"

enum { ROW_ALIGNMENT = 32, LONGEST_SIDE = 1 << 17 };

static Handles arrays, mipmapped_arrays;

// A reset frees an array's memory, and leaves its handle.
bool is_array(CUarray array)
{
    return simtlab_handle_find(&arrays, array) && allocated_as(array->address, AS_ARRAY);
}

bool is_mipmapped_array(CUmipmappedArray array)
{
    return simtlab_handle_find(&mipmapped_arrays, array) && is_array(array->levels[0]);
}

unsigned channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static CUresult check_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    const unsigned known = CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP |
                           CUDA_ARRAY3D_TEXTURE_GATHER;
    REQUIRE(shape && shape->Format, INVALID_VALUE);
    if (!channel_bytes(shape->Format) || shape->Flags & ~known)
        return not_supported("an array that is sparse, compressed, normalised or for graphics");
    REQUIRE(shape->NumChannels == 1 || shape->NumChannels == 2 || shape->NumChannels == 4,
            INVALID_VALUE);
    REQUIRE(shape->Width &&
                larger(shape->Width, larger(shape->Height, shape->Depth)) <= LONGEST_SIDE,
            INVALID_VALUE);
    bool layered = shape->Flags & CUDA_ARRAY3D_LAYERED;
    REQUIRE(layered ? shape->Depth > 0 : shape->Height || !shape->Depth, INVALID_VALUE);
    if (shape->Flags & CUDA_ARRAY3D_CUBEMAP)
        REQUIRE(shape->Width == shape->Height &&
                    (layered ? shape->Depth % CUBE_FACES == 0 : shape->Depth == CUBE_FACES),
                INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuArray3DCreate(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray)
{
    ENTER_CONTEXT;
    const CUDA_ARRAY3D_DESCRIPTOR *shape = pAllocateArray;
    REQUIRE(pHandle, INVALID_VALUE);
    TRY(check_shape(shape));
    unsigned element_bytes = shape->NumChannels * channel_bytes(shape->Format);
    uint64_t pitch = round_up(shape->Width * element_bytes, ROW_ALIGNMENT);
    Region *region;
    TRY(allocate_as(
        context, AS_ARRAY,
        (RegionRequest){.size = pitch * larger(shape->Height, 1) * larger(shape->Depth, 1)},
        &region));
    *pHandle = simtlab_handle_add(&arrays, NULL, sizeof **pHandle);
    **pHandle = (struct CUarray_st){*shape, region->address, pitch, element_bytes, false};
    return CUDA_SUCCESS;
}

CUresult cuArrayCreate(CUarray *pHandle, const CUDA_ARRAY_DESCRIPTOR *pAllocateArray)
{
    const CUDA_ARRAY_DESCRIPTOR *flat = pAllocateArray;
    REQUIRE(flat, INVALID_VALUE);
    return cuArray3DCreate(pHandle, &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0,
                                                               flat->Format, flat->NumChannels, 0});
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *pArrayDescriptor, CUarray hArray)
{
    ENTER_CONTEXT;
    REQUIRE(is_array(hArray), INVALID_HANDLE);
    return ANSWER(pArrayDescriptor, hArray->shape);
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR *pArrayDescriptor, CUarray hArray)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(cuArray3DGetDescriptor(&shape, hArray));
    return ANSWER(pArrayDescriptor, ((CUDA_ARRAY_DESCRIPTOR){shape.Width, shape.Height,
                                                             shape.Format, shape.NumChannels}));
}

static void destroy(CUarray array)
{
    simtlab_region_free(the_system(), allocated_as(array->address, AS_ARRAY));
    simtlab_handle_remove(&arrays, array);
}

CUresult cuArrayDestroy(CUarray hArray)
{
    ENTER_CONTEXT;
    TRY(wait_for_context(context));
    REQUIRE(is_array(hArray) && !hArray->is_level, INVALID_HANDLE);
    destroy(hArray);
    return CUDA_SUCCESS;
}

static void destroy_levels(CUmipmappedArray array)
{
    for (unsigned i = 0; i < array->level_count; i++)
        destroy(array->levels[i]);
    simtlab_handle_remove(&mipmapped_arrays, array);
}

static size_t halve(size_t side)
{
    return side > 1 ? side / 2 : side;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *pHandle,
                                const CUDA_ARRAY3D_DESCRIPTOR *pMipmappedArrayDesc,
                                unsigned numMipmapLevels)
{
    ENTER_CONTEXT;
    REQUIRE(pHandle, INVALID_VALUE);
    TRY(check_shape(pMipmappedArrayDesc));
    CUDA_ARRAY3D_DESCRIPTOR shape = *pMipmappedArrayDesc;
    bool is_volume = !(shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP));
    uint64_t longest = larger(larger(shape.Width, shape.Height), is_volume ? shape.Depth : 0);
    uint64_t levels = smaller(larger(numMipmapLevels, 1), 64U - (unsigned)__builtin_clzll(longest));
    CUmipmappedArray array =
        simtlab_handle_add(&mipmapped_arrays, NULL, sizeof *array + levels * sizeof(void *));
    for (; array->level_count < levels; array->level_count++) {
        CUresult result = cuArray3DCreate(&array->levels[array->level_count], &shape);
        if (result != CUDA_SUCCESS) {
            destroy_levels(array);
            return result;
        }
        array->levels[array->level_count]->is_level = true;
        shape.Width = halve(shape.Width);
        shape.Height = halve(shape.Height);
        shape.Depth = is_volume ? halve(shape.Depth) : shape.Depth;
    }
    return ANSWER(pHandle, array);
}

CUresult cuMipmappedArrayGetLevel(CUarray *pLevelArray, CUmipmappedArray hMipmappedArray,
                                  unsigned level)
{
    ENTER_CONTEXT;
    REQUIRE(is_mipmapped_array(hMipmappedArray), INVALID_HANDLE);
    REQUIRE(level < hMipmappedArray->level_count, INVALID_VALUE);
    return ANSWER(pLevelArray, hMipmappedArray->levels[level]);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray hMipmappedArray)
{
    ENTER_CONTEXT;
    TRY(wait_for_context(context));
    REQUIRE(is_mipmapped_array(hMipmappedArray), INVALID_HANDLE);
    destroy_levels(hMipmappedArray);
    return CUDA_SUCCESS;
}
