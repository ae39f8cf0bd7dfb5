// Copies and fills. Every form becomes the three-dimensional one.
#include <string.h>

#include "api/cuda/driver.h"

// From pageable memory, a copy up to this size is staged, and a longer one is waited for.
enum { LONGEST_STAGED = 64 << 10 };

// The two halves of CUDA_MEMCPY3D are alike.
typedef struct {
    size_t x, y, z, level;
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    const void *reserved;
    size_t pitch, height;
} End;

typedef struct {
    End from, to;
    size_t width, height, depth;
} Box;

_Static_assert(sizeof(Box) == sizeof(CUDA_MEMCPY3D), "a Box is a CUDA_MEMCPY3D");

static CUresult find_in_array(const End *end, const Box *box, Corner *corner)
{
    REQUIRE(is_array(end->array), INVALID_VALUE);
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &end->array->shape;
    const size_t room[] = {shape->Width * end->array->element_bytes, larger(shape->Height, 1),
                           larger(shape->Depth, 1)};
    REQUIRE(end->x <= room[0] && box->width <= room[0] - end->x && end->y <= room[1] &&
                box->height <= room[1] - end->y && end->z <= room[2] &&
                box->depth <= room[2] - end->z,
            INVALID_VALUE);
    *corner = (Corner){end->array->address, end->array->pitch, room[1]};
    return CUDA_SUCCESS;
}

// A graph's memory has an address before it has a region.
static bool is_ours(uint64_t address)
{
    return (address >= HEAP_START && address < HEAP_END) ||
           simtlab_region_at(the_system(), address);
}

static CUresult find_corner(const End *end, const Box *box, Corner *corner)
{
    if (end->type == CU_MEMORYTYPE_ARRAY) {
        TRY(find_in_array(end, box, corner));
    } else {
        *corner = (Corner){end->type == CU_MEMORYTYPE_HOST ? (uintptr_t)end->host : end->device,
                           end->pitch, end->height};
        REQUIRE(corner->address && end->type >= CU_MEMORYTYPE_HOST &&
                    end->type <= CU_MEMORYTYPE_UNIFIED,
                INVALID_VALUE);
        REQUIRE(is_ours(corner->address) || end->type != CU_MEMORYTYPE_DEVICE, INVALID_VALUE);
        REQUIRE(box->height * box->depth == 1 || end->x + box->width <= end->pitch, INVALID_VALUE);
        REQUIRE(box->depth == 1 || end->y + box->height <= end->height, INVALID_VALUE);
    }
    corner->address += (end->z * corner->rows_per_slice + end->y) * corner->pitch + end->x;
    return CUDA_SUCCESS;
}

CUresult describe_copy(Command *command)
{
    Box box;
    memcpy(&box, &command->description.memcpy.copyParams, sizeof box);
    command->copy = (Copy){.width = box.width, .height = box.height, .depth = box.depth};
    if (!box.width || !box.height || !box.depth)
        return CUDA_SUCCESS;
    TRY(find_corner(&box.from, &box, &command->copy.from));
    return find_corner(&box.to, &box, &command->copy.to);
}

CUresult describe_fill(Command *command)
{
    const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &command->description.memset;
    unsigned size = fill->elementSize;
    REQUIRE((size == 1 || size == 2 || size == 4) && fill->dst % size == 0 &&
                fill->width <= SIZE_MAX / size,
            INVALID_VALUE);
    command->copy = (Copy){{fill->dst, fill->pitch, fill->height},
                           {0},
                           fill->width * size,
                           fill->height,
                           1,
                           size,
                           fill->value};
    REQUIRE(!fill->width || !fill->height ||
                (is_ours(fill->dst) && (fill->height == 1 || command->copy.width <= fill->pitch)),
            INVALID_VALUE);
    return CUDA_SUCCESS;
}

static bool is_on_device(uint64_t address)
{
    const Region *region = simtlab_region_at(the_system(), address);
    return region && region->kind == REGION_DEVICE;
}

// The host waits wherever the reference says that it may rely on the copy having been made.
static CUresult run(const CUgraphNodeParams *description, CUstream stream, bool is_async)
{
    ENTER;
    Command command;
    TRY(find_stream(&stream));
    TRY(command_describe(&command, stream->context, description));
    const Copy *copy = &command.copy;
    if (stream->capture && is_async) {
        // A graph's own memory is not there until it runs.
        REQUIRE(simtlab_copy_is_valid(stream->context->device, copy) ||
                    is_reservable(copy->to.address) || is_reservable(copy->from.address),
                INVALID_VALUE);
        return stream_run(stream, &command);
    }
    TRY(check_not_captured(stream));
    REQUIRE(simtlab_copy_is_valid(stream->context->device, copy), INVALID_VALUE);
    if (!copy->width || !copy->height || !copy->depth)
        return CUDA_SUCCESS;

    bool from_pageable =
        !copy->pattern_bytes && !simtlab_region_at(the_system(), copy->from.address);
    bool to_pageable = !simtlab_region_at(the_system(), copy->to.address);
    bool within_devices =
        is_on_device(copy->to.address) && (copy->pattern_bytes || is_on_device(copy->from.address));
    bool waits = to_pageable || (!is_async && !within_devices);
    command.staged =
        from_pageable && !waits && copy->width * copy->height * copy->depth <= LONGEST_STAGED;
    TRY(stream_run(stream, &command));
    return waits || (from_pageable && !command.staged) ? stream_wait(stream) : CUDA_SUCCESS;
}

static CUresult copy_box(Box box, CUstream stream, bool is_async)
{
    CUgraphNodeParams description = {.type = CU_GRAPH_NODE_TYPE_MEMCPY};
    memcpy(&description.memcpy.copyParams, &box, sizeof box);
    return run(&description, stream, is_async);
}

CUresult simtlab_copy_in_stream(const CUDA_MEMCPY3D *copy, CUstream stream, bool is_async)
{
    Box box;
    REQUIRE(copy, INVALID_VALUE);
    memcpy(&box, copy, sizeof box);
    return copy_box(box, stream, is_async);
}

CUresult simtlab_fill_in_stream(const CUDA_MEMSET_NODE_PARAMS_v2 *fill, CUstream stream,
                                bool is_async)
{
    return run(&(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMSET, .memset = *fill}, stream, is_async);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *c, CUstream stream, bool is_async)
{
    REQUIRE(c, INVALID_VALUE);
    End from = {c->srcXInBytes, c->srcY, 0,           0, c->srcMemoryType, c->srcHost, c->srcDevice,
                c->srcArray,    NULL,    c->srcPitch, 0};
    End to = {c->dstXInBytes, c->dstY, 0,           0, c->dstMemoryType, c->dstHost, c->dstDevice,
              c->dstArray,    NULL,    c->dstPitch, 0};
    return copy_box((Box){from, to, c->WidthInBytes, c->Height, 1}, stream, is_async);
}

static End on_host(const void *pointer)
{
    return (End){.type = CU_MEMORYTYPE_HOST, .host = pointer};
}

static End on_device(CUdeviceptr address)
{
    return (End){.type = CU_MEMORYTYPE_DEVICE, .device = address};
}

static End anywhere(CUdeviceptr address)
{
    return (End){.type = CU_MEMORYTYPE_UNIFIED, .device = address};
}

static End in_array(CUarray array, size_t offset)
{
    return (End){.x = offset, .type = CU_MEMORYTYPE_ARRAY, .array = array};
}

static CUresult copy_row(End to, End from, size_t bytes, CUstream stream, bool is_async)
{
    return copy_box((Box){from, to, bytes, 1, 1}, stream, is_async);
}

static CUresult fill(CUdeviceptr address, size_t pitch, unsigned value, unsigned size, size_t width,
                     size_t height, CUstream stream, bool is_async)
{
    return simtlab_fill_in_stream(
        &(CUDA_MEMSET_NODE_PARAMS_v2){address, pitch, value, size, width, height, NULL}, stream,
        is_async);
}

// Each call has a form that takes a stream.
#define LIST(...) __VA_ARGS__
#define BOTH(name, async_name, parameters, function, ...) \
    CUresult name(LIST parameters)                        \
    {                                                     \
        return function(__VA_ARGS__, NULL, false);        \
    }                                                     \
    CUresult async_name(LIST parameters, CUstream stream) \
    {                                                     \
        return function(__VA_ARGS__, stream, true);       \
    }

// clang-format off
BOTH(cuMemcpy, cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
     copy_row, anywhere(to), anywhere(from), bytes)
BOTH(cuMemcpyHtoD, cuMemcpyHtoDAsync, (CUdeviceptr to, const void *from, size_t bytes),
     copy_row, on_device(to), on_host(from), bytes)
BOTH(cuMemcpyDtoH, cuMemcpyDtoHAsync, (void *to, CUdeviceptr from, size_t bytes),
     copy_row, on_host(to), on_device(from), bytes)
BOTH(cuMemcpyDtoD, cuMemcpyDtoDAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
     copy_row, on_device(to), on_device(from), bytes)
BOTH(cuMemcpyPeer, cuMemcpyPeerAsync,
     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes),
     copy_row, on_device(to_context ? to : 0), on_device(from_context ? from : 0), bytes)
BOTH(cuMemcpyHtoA, cuMemcpyHtoAAsync, (CUarray to, size_t offset, const void *from, size_t bytes),
     copy_row, in_array(to, offset), on_host(from), bytes)
BOTH(cuMemcpyAtoH, cuMemcpyAtoHAsync, (void *to, CUarray from, size_t offset, size_t bytes),
     copy_row, on_host(to), in_array(from, offset), bytes)
BOTH(cuMemcpy2D, cuMemcpy2DAsync, (const CUDA_MEMCPY2D *copy), copy_2d, copy)
BOTH(cuMemcpy3D, cuMemcpy3DAsync, (const CUDA_MEMCPY3D *copy), simtlab_copy_in_stream, copy)
BOTH(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *copy),
     simtlab_copy_in_stream, (const CUDA_MEMCPY3D *)copy)

#define FILLS(bits, Type) \
    BOTH(cuMemsetD##bits##_v2, cuMemsetD##bits##Async, (CUdeviceptr to, Type value, size_t count), \
         fill, to, 0, value, sizeof value, count, 1) \
    BOTH(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async, \
         (CUdeviceptr to, size_t pitch, Type value, size_t width, size_t height), \
         fill, to, pitch, value, sizeof value, width, height)
FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
// clang-format on

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *pCopy)
{
    return cuMemcpy2D(pCopy);
}

CUresult cuMemcpyDtoA(CUarray dstArray, size_t dstOffset, CUdeviceptr srcDevice, size_t ByteCount)
{
    return copy_row(in_array(dstArray, dstOffset), on_device(srcDevice), ByteCount, NULL, false);
}

CUresult cuMemcpyAtoD(CUdeviceptr dstDevice, CUarray srcArray, size_t srcOffset, size_t ByteCount)
{
    return copy_row(on_device(dstDevice), in_array(srcArray, srcOffset), ByteCount, NULL, false);
}

CUresult cuMemcpyAtoA(CUarray dstArray, size_t dstOffset, CUarray srcArray, size_t srcOffset,
                      size_t ByteCount)
{
    return copy_row(in_array(dstArray, dstOffset), in_array(srcArray, srcOffset), ByteCount, NULL,
                    false);
}
