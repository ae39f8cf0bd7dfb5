// Creating images.
#include "api/opencl/platform.h"

bool settle_host_pitches(cl_mem_object_type type, const size_t box[3], Place *host)
{
    bool rows_are_layers = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    host->row_pitch = host->row_pitch ? host->row_pitch : box[0];
    size_t least;
    if (host->row_pitch < box[0] ||
        __builtin_mul_overflow(host->row_pitch, rows_are_layers ? 1 : box[1], &least))
        return false;
    host->slice_pitch = host->slice_pitch && has_slices(type) ? host->slice_pitch : least;
    if (rows_are_layers)
        host->row_pitch = host->slice_pitch;
    size_t whole;
    return host->slice_pitch >= least &&
           !__builtin_mul_overflow(host->slice_pitch, box[rows_are_layers ? 1 : 2], &whole);
}

static cl_int find_extent(const cl_image_desc *given, size_t extent[3])
{
    size_t width = given->image_width;
    size_t height = given->image_height;
    size_t layers = given->image_array_size;
    const struct {
        cl_mem_object_type type;
        size_t extent[3], most[3];
    } shapes[] = {
        {CL_MEM_OBJECT_IMAGE1D, {width, 1, 1}, {LARGEST_SIDE, 1, 1}},
        {CL_MEM_OBJECT_IMAGE1D_BUFFER, {width, 1, 1}, {LARGEST_IMAGE_BUFFER, 1, 1}},
        {CL_MEM_OBJECT_IMAGE1D_ARRAY, {width, layers, 1}, {LARGEST_SIDE, MOST_LAYERS, 1}},
        {CL_MEM_OBJECT_IMAGE2D, {width, height, 1}, {LARGEST_SIDE, LARGEST_SIDE, 1}},
        {CL_MEM_OBJECT_IMAGE2D_ARRAY,
         {width, height, layers},
         {LARGEST_SIDE, LARGEST_SIDE, MOST_LAYERS}},
        {CL_MEM_OBJECT_IMAGE3D,
         {width, height, given->image_depth},
         {LARGEST_VOLUME, LARGEST_VOLUME, LARGEST_VOLUME}},
    };
    for (unsigned i = 0; i < COUNT_OF(shapes); i++) {
        if (shapes[i].type != given->image_type)
            continue;
        for (unsigned axis = 0; axis < 3; axis++) {
            extent[axis] = shapes[i].extent[axis];
            REQUIRE(extent[axis], INVALID_IMAGE_DESCRIPTOR);
            REQUIRE(extent[axis] <= shapes[i].most[axis], INVALID_IMAGE_SIZE);
        }
        return CL_SUCCESS;
    }
    return CL_INVALID_IMAGE_DESCRIPTOR;
}

static cl_int check_source(cl_context context, const cl_image_desc *given, size_t size,
                           cl_mem_flags *flags)
{
    cl_mem buffer = given->buffer;
    REQUIRE(!given->num_mip_levels && !given->num_samples, INVALID_IMAGE_DESCRIPTOR);
    if (given->image_type != CL_MEM_OBJECT_IMAGE1D_BUFFER)
        return buffer ? CL_INVALID_IMAGE_DESCRIPTOR : CL_SUCCESS;
    REQUIRE(is_buffer(buffer) && buffer->object.context == context && size <= buffer->size,
            INVALID_IMAGE_DESCRIPTOR);
    return inherit_flags(buffer, flags);
}

static cl_int create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *given, void *host, cl_mem *made)
{
    size_t texel_bytes;
    size_t extent[3];
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    TRY(check_memory_flags(flags, host));
    TRY(check_format(format, &texel_bytes));
    REQUIRE(given, INVALID_IMAGE_DESCRIPTOR);
    TRY(find_extent(given, extent));
    size_t box[3] = {extent[0] * texel_bytes, extent[1], extent[2]};
    size_t size = box[0] * box[1] * box[2];
    TRY(check_source(context, given, size, &flags));
    Place from = {(uintptr_t)host, given->image_row_pitch, given->image_slice_pitch};
    REQUIRE((host || (!from.row_pitch && !from.slice_pitch)) && from.row_pitch % texel_bytes == 0 &&
                settle_host_pitches(given->image_type, box, &from),
            INVALID_IMAGE_DESCRIPTOR);

    cl_mem image = create_memory(context, flags, size, given->buffer, 0);
    REQUIRE(image, MEM_OBJECT_ALLOCATION_FAILURE);
    image->type = given->image_type;
    image->format = *format;
    image->texel_bytes = texel_bytes;
    memcpy(image->extent, extent, sizeof extent);
    Place mapped = from;
    if (!(flags & CL_MEM_USE_HOST_PTR)) {
        mapped = (Place){0};
        settle_host_pitches(image->type, box, &mapped);
    }
    image->host_row_pitch = mapped.row_pitch;
    image->host_slice_pitch = mapped.slice_pitch;
    if (!publish_image(image)) {
        clReleaseMemObject(image);
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    if (host)
        upload(image, packed_place(image->address, box), from, box);
    *made = image;
    return CL_SUCCESS;
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *description, void *host, cl_int *errcode_ret)
{
    CREATE(cl_mem, create_image(context, flags, format, description, host, &made));
}

// OpenCL 1.1's calls have no descriptor to call invalid.
static cl_int as_older(cl_int code)
{
    return code == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE : code;
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                       size_t width, size_t height, size_t row_pitch, void *host,
                       cl_int *errcode_ret)
{
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, width, height,
                                 .image_row_pitch = row_pitch};
    CREATE(cl_mem, as_older(create_image(context, flags, format, &description, host, &made)));
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                       size_t width, size_t height, size_t depth, size_t row_pitch,
                       size_t slice_pitch, void *host, cl_int *errcode_ret)
{
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE3D,
                                 width,
                                 height,
                                 depth > 1 ? depth : 0,
                                 .image_row_pitch = row_pitch,
                                 .image_slice_pitch = slice_pitch};
    CREATE(cl_mem, as_older(create_image(context, flags, format, &description, host, &made)));
}

cl_int clGetImageInfo(cl_mem image, cl_image_info name, size_t room, void *value, size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_image(image), INVALID_MEM_OBJECT);
    cl_mem_object_type type = image->type;
    bool is_volume = type == CL_MEM_OBJECT_IMAGE3D;
    bool has_height =
        is_volume || type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    switch (name) {
        ANSWER(CL_IMAGE_FORMAT, cl_image_format, image->format);
        ANSWER(CL_IMAGE_ELEMENT_SIZE, size_t, image->texel_bytes);
        ANSWER(CL_IMAGE_ROW_PITCH, size_t, image->host_row_pitch);
        ANSWER(CL_IMAGE_SLICE_PITCH, size_t, has_slices(type) ? image->host_slice_pitch : 0);
        ANSWER(CL_IMAGE_WIDTH, size_t, image->extent[0]);
        ANSWER(CL_IMAGE_HEIGHT, size_t, has_height ? image->extent[1] : 0);
        ANSWER(CL_IMAGE_DEPTH, size_t, is_volume ? image->extent[2] : 0);
        ANSWER(CL_IMAGE_ARRAY_SIZE, size_t,
               has_slices(type) && !is_volume ? image->extent[1 + has_height] : 0);
        ANSWER(CL_IMAGE_BUFFER, cl_mem, image->parent);
        ANSWER(CL_IMAGE_NUM_MIP_LEVELS, cl_uint, 0);
        ANSWER(CL_IMAGE_NUM_SAMPLES, cl_uint, 0);
    default:
        return CL_INVALID_VALUE;
    }
}
