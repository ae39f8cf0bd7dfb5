#include "rig.h"

// clang-format off
static const char KERNELS[] = SOURCE(
    constant sampler_t EDGE = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    kernel void samples(read_only image2d_t image, sampler_t sampler, global float4 *out, float2 at) {
        *out = read_imagef(image, sampler, at);
    }
    kernel void shapes(read_only image1d_array_t rows, read_only image2d_array_t planes,
                       read_only image3d_t volume, read_only image1d_buffer_t line, global int *out) {
        vstore8((int8)(read_imagei(rows, EDGE, (float2)(1.5f, 2.6f)).x,
                       read_imagei(planes, EDGE, (int4)(9, 0, 1, 0)).x,
                       read_imagei(volume, (int4)(0, 1, 1, 0)).x, read_imagei(line, 5).xw,
                       get_image_array_size(rows), get_image_dim(volume).z,
                       get_image_channel_data_type(line)), 0, out);
    }
    kernel void writes(write_only image2d_t colours, write_only image3d_t volume) {
        write_imagef(colours, (int2)(1, 0), (float4)(1, 0.2f, -1, 2));
        write_imagei(volume, (int4)(1, 0, 1, 0), 1000);
    }
);
// clang-format on

static cl_program program;

static cl_mem image_of(cl_channel_order order, cl_channel_type type, cl_image_desc shape,
                       const void *texels)
{
    cl_mem image = clCreateImage(context, texels ? CL_MEM_COPY_HOST_PTR : 0,
                                 &(cl_image_format){order, type}, &shape, (void *)texels, &code);
    OK(code);
    return image;
}

static void test_sampling(void)
{
    static const struct {
        cl_bool normalized;
        cl_addressing_mode addressing;
        cl_filter_mode filter;
        float x, y, expected;
    } CASES[] = {
        {CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, 2.9F, 1, 64},
        {CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, 7, -3, 8},
        {CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, 4, 0, 0},
        {CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, 4, 0.5F, 4},
        {CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, 1, 1, (1 + 2 + 16 + 32) / 4.0F},
        {CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, -0.2F, 1.75F, 128},
        {CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, 0, 0.25F, (1 + 8) / 2.0F},
        {CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, 1.3F, -0.1F, 4},
    };
    static const float PADDED[] = {1, 2, 4, 8, -1, 16, 32, 64, 128, -1};
    cl_mem image =
        image_of(CL_R, CL_FLOAT,
                 (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 2, .image_row_pitch = 20}, PADDED);
    cl_mem out = buffer_of(NULL, sizeof(cl_float4));
    cl_kernel kernel = kernel_of(program, "samples");
    SET(kernel, 0, image);
    SET(kernel, 2, out);
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        cl_sampler sampler = clCreateSampler(context, CASES[i].normalized, CASES[i].addressing,
                                             CASES[i].filter, NULL);
        SET(kernel, 1, sampler);
        SET(kernel, 3, (cl_float2){{CASES[i].x, CASES[i].y}});
        OK(clEnqueueTask(queue, kernel, UNORDERED));
        HOLDS(out, float, CASES[i].expected, 0, 0, 1);
    }
    EQUAL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out), CL_INVALID_MEM_OBJECT);
}

static void test_shapes_and_writes(void)
{
    static const cl_char TEXELS[] = {0, -1, -2, -3, -4, -5, -6, -7};
    cl_mem out = buffer_of(NULL, 8 * sizeof(cl_int));
    cl_image_desc shapes[] = {
        {CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, .image_array_size = 4},
        {CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, 2, .image_array_size = 2},
        {CL_MEM_OBJECT_IMAGE3D, 2, 2, .image_depth = 2},
        {CL_MEM_OBJECT_IMAGE1D_BUFFER, 8, .buffer = buffer_of(TEXELS, sizeof TEXELS)},
    };
    cl_mem images[4];
    cl_kernel kernel = kernel_of(program, "shapes");
    for (cl_uint i = 0; i < 4; i++) {
        images[i] = image_of(CL_R, CL_SIGNED_INT8, shapes[i], shapes[i].buffer ? NULL : TEXELS);
        SET(kernel, i, images[i]);
    }
    SET(kernel, 4, out);
    EQUAL(clSetKernelArg(kernel, 1, sizeof(cl_mem), &images[2]), CL_INVALID_MEM_OBJECT);
    OK(clEnqueueTask(queue, kernel, UNORDERED));
    HOLDS(out, cl_int, -7, -5, -6, -5, 1, 4, 2, CL_SIGNED_INT8);

    cl_mem colours = image_of(CL_BGRA, CL_UNORM_INT8,
                              (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 2, .image_height = 1}, NULL);
    OK(clEnqueueFillImage(queue, colours, (float[]){0.2F, 0.4F, 0.6F, 0.8F}, SIZES(0),
                          SIZES(2, 1, 1), UNORDERED));
    kernel = kernel_of(program, "writes");
    SET(kernel, 0, colours);
    SET(kernel, 1, images[2]);
    OK(clEnqueueTask(queue, kernel, UNORDERED));
    OK(clEnqueueCopyImageToBuffer(queue, colours, out, SIZES(0), SIZES(2, 1, 1), 0, UNORDERED));
    HOLDS(out, cl_uchar, 153, 102, 51, 204, 0, 51, 255, 255);

    // The volume's further right column goes to the array's first layer.
    OK(clEnqueueCopyImage(queue, images[2], images[1], SIZES(1, 0, 1), SIZES(0), SIZES(1, 2, 1),
                          UNORDERED));
    size_t row;
    size_t slice;
    cl_char *mapped = clEnqueueMapImage(queue, images[1], CL_TRUE, CL_MAP_READ, SIZES(0),
                                        SIZES(2, 2, 2), &row, &slice, UNORDERED, &code);
    OK(code);
    EXPECT(mapped[0] == 127 && mapped[1] == -1 && mapped[row] == -7 && mapped[slice] == -4);
    cl_char read[4] = {0};
    OK(clEnqueueReadImage(queue, images[0], CL_TRUE, SIZES(1, 1), SIZES(1, 2, 1), 0, 3, read,
                          UNORDERED));
    EXPECT(!memcmp(read, (cl_char[]){-3, 0, 0, -5}, sizeof read));
    EQUAL(clEnqueueCopyImage(queue, colours, images[1], SIZES(0), SIZES(0), SIZES(1, 1, 1),
                             UNORDERED),
          CL_IMAGE_FORMAT_MISMATCH);
    EQUAL(clEnqueueReadImage(queue, colours, CL_TRUE, SIZES(0), SIZES(1, 2, 1), 0, 0, read,
                             UNORDERED),
          CL_INVALID_VALUE);
    EQUAL(clEnqueueReadImage(queue, images[2], CL_TRUE, SIZES(0), SIZES(2, 2, 2), 0, SIZE_MAX - 1,
                             read, UNORDERED),
          CL_INVALID_VALUE);
    FAILS(clCreateImage(context, 0, &(cl_image_format){CL_LUMINANCE, CL_SIGNED_INT8}, shapes, NULL,
                        &code),
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    FAILS(clCreateImage(context, 0, &(cl_image_format){CL_RGB, CL_UNORM_SHORT_565}, shapes, NULL,
                        &code),
          CL_IMAGE_FORMAT_NOT_SUPPORTED);
}

void test_images(void)
{
    program = built(KERNELS, "-Werror");
    test_sampling();
    test_shapes_and_writes();
}
