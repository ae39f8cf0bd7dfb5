// Copies and fills of images.
#include "api/opencl/platform.h"

cl_int locate_region(cl_mem image, const size_t *origin, const size_t *region, Place *place,
                     size_t box[3])
{
    REQUIRE(origin && region, INVALID_VALUE);
    for (unsigned axis = 0; axis < 3; axis++) {
        REQUIRE(is_within(origin[axis], region[axis], image->extent[axis]), INVALID_VALUE);
        box[axis] = region[axis] * (axis ? 1 : image->texel_bytes);
    }
    size_t whole[3] = {image->extent[0] * image->texel_bytes, image->extent[1], image->extent[2]};
    *place = packed_place(image->address, whole);
    place->address += origin[0] * image->texel_bytes + origin[1] * place->row_pitch +
                      origin[2] * place->slice_pitch;
    return CL_SUCCESS;
}

static cl_int with_host(cl_command_queue queue, Transfer transfer, const size_t *origin,
                        const size_t *region, Place host, Order order)
{
    IN_CALL;
    bool reads = transfer.type == CL_COMMAND_READ_IMAGE;
    cl_mem image = transfer.memory;
    TRY(check_access(queue, image, is_image, reads ? CL_MAP_READ : CL_MAP_WRITE, order));
    TRY(locate_region(image, origin, region, reads ? &transfer.from : &transfer.to, transfer.box));
    REQUIRE(host.address && settle_host_pitches(image->type, transfer.box, &host), INVALID_VALUE);
    *(reads ? &transfer.to : &transfer.from) = host;
    return enqueue_transfer(queue, &transfer, order);
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                          const size_t *origin, const size_t *region, size_t row_pitch,
                          size_t slice_pitch, void *host, cl_uint count, const cl_event *events,
                          cl_event *event)
{
    return with_host(queue, (Transfer){CL_COMMAND_READ_IMAGE, image, .blocks = blocks}, origin,
                     region, (Place){(uintptr_t)host, row_pitch, slice_pitch},
                     (Order){count, events, event});
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                           const size_t *origin, const size_t *region, size_t row_pitch,
                           size_t slice_pitch, const void *host, cl_uint count,
                           const cl_event *events, cl_event *event)
{
    return with_host(queue, (Transfer){CL_COMMAND_WRITE_IMAGE, image, .blocks = blocks}, origin,
                     region, (Place){(uintptr_t)host, row_pitch, slice_pitch},
                     (Order){count, events, event});
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                          const size_t *to_origin, const size_t *region, cl_uint count,
                          const cl_event *events, cl_event *event)
{
    IN_CALL;
    Order order = {count, events, event};
    TRY(check_access(queue, from, is_image, 0, order));
    TRY(check_access(queue, to, is_image, 0, order));
    REQUIRE(memcmp(&from->format, &to->format, sizeof to->format) == 0, IMAGE_FORMAT_MISMATCH);
    Transfer transfer = {CL_COMMAND_COPY_IMAGE, to, from, .blocks = false};
    TRY(locate_region(from, from_origin, region, &transfer.from, transfer.box));
    TRY(locate_region(to, to_origin, region, &transfer.to, transfer.box));
    TRY(check_overlap(&transfer));
    return enqueue_transfer(queue, &transfer, order);
}

static cl_int with_buffer(cl_command_queue queue, Transfer transfer, const size_t *origin,
                          const size_t *region, size_t offset, Order order)
{
    IN_CALL;
    bool reads = transfer.type == CL_COMMAND_COPY_IMAGE_TO_BUFFER;
    cl_mem image = transfer.memory;
    cl_mem buffer = transfer.other;
    const size_t *box = transfer.box;
    TRY(check_access(queue, image, is_image, 0, order));
    TRY(check_access(queue, buffer, is_buffer, 0, order));
    REQUIRE(image->parent != buffer, INVALID_MEM_OBJECT);
    TRY(locate_region(image, origin, region, reads ? &transfer.from : &transfer.to, transfer.box));
    REQUIRE(is_within(offset, box[0] * box[1] * box[2], buffer->size), INVALID_VALUE);
    *(reads ? &transfer.to : &transfer.from) = packed_place(buffer->address + offset, box);
    return enqueue_transfer(queue, &transfer, order);
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                  const size_t *origin, const size_t *region, size_t offset,
                                  cl_uint count, const cl_event *events, cl_event *event)
{
    return with_buffer(queue, (Transfer){CL_COMMAND_COPY_IMAGE_TO_BUFFER, image, .other = buffer},
                       origin, region, offset, (Order){count, events, event});
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                  size_t offset, const size_t *origin, const size_t *region,
                                  cl_uint count, const cl_event *events, cl_event *event)
{
    return with_buffer(queue, (Transfer){CL_COMMAND_COPY_BUFFER_TO_IMAGE, image, .other = buffer},
                       origin, region, offset, (Order){count, events, event});
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour,
                          const size_t *origin, const size_t *region, cl_uint count,
                          const cl_event *events, cl_event *event)
{
    IN_CALL;
    Order order = {count, events, event};
    TRY(check_access(queue, image, is_image, 0, order));
    REQUIRE(colour, INVALID_VALUE);
    Transfer fill = {CL_COMMAND_FILL_IMAGE, .memory = image};
    TRY(locate_region(image, origin, region, &fill.to, fill.box));
    uint8_t texel[16];
    encode_texel(image->format, colour, texel);
    return enqueue_fill(queue, &fill, texel, image->texel_bytes, order);
}
