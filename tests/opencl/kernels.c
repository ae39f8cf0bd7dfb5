#include "rig.h"

// clang-format off
static const char KERNELS[] = SOURCE(
    __attribute__((noinline)) uint place(uint axis) { return get_global_id(axis) + 100 * get_work_dim(); }
    kernel void places(global uint *out) {
        if (get_group_id(0) == 1 && get_local_id(0) == 2 && get_group_id(1) == 1)
            vstore8((uint8)(place(0), place(1), place(2), get_global_offset(1), get_global_size(0),
                            get_local_size(3), get_num_groups(1), get_global_id(3)), 0, out);
    }
    kernel void calls(global uint *out) { places(out + 8); }

    typedef struct { char tag; int4 lanes; short last; } Record;
    kernel void values(char small, Record record, ushort3 three, global int *out, double wide,
                       constant int *table, global int *none) {
        vstore8((int8)(small, record.tag, record.lanes.w, record.last, three.z, wide, table[1], !none), 0, out);
    }

    kernel __attribute__((reqd_work_group_size(128, 1, 1)))
    void sums(local int *first, local int *second, global int *total, global long *wide) {
        local int own;
        int i = get_local_id(0);
        first[i] = i;
        second[i] = 1000;
        if (i == 0)
            own = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&own, first[127 - i] + second[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i == 0)
            atomic_add(total, own);
        atom_min(wide, -((long)i << 32));
        atom_inc(wide + 1);
    }

    kernel void copies(global float3 *data) {
        local float3 staged[2];
        event_t copied = async_work_group_copy(staged, data, 2, 0);
        wait_group_events(1, &copied);
        data[get_local_id(0)].x = staged[1 - get_local_id(0)].z + native_exp2(3.0f);
    }

    kernel void prints(char small, float4 four) {
        printf("%d %u %#x %ld %5.2f %s %c %.1v4hlf %v2hhd 100%%\n", small, (uchar)small, 255, 1L << 40,
               four.y, "text", 'c', four, (char2)(small, 1));
        printf("[%*d|%*d|%.*f|%.*f|%zu|%s]\n", 3, 7, -3, 7, 1, four.y, small, four.y, sizeof four << 32, "end");
    }
);
// clang-format on

static cl_program program;

static void test_places(void)
{
    cl_kernel kernel = kernel_of(program, "calls");
    cl_mem out = buffer_of(NULL, 16 * sizeof(cl_uint));
    EQUAL(clEnqueueTask(queue, kernel, UNORDERED), CL_INVALID_KERNEL_ARGS);
    SET(kernel, 0, out);
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, SIZES(10, 20), SIZES(8, 3), SIZES(4, 1),
                              UNORDERED));
    HOLDS(out, cl_uint, [8] = 216, 221, 200, 20, 8, 1, 3, 0);
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(8), SIZES(3), UNORDERED),
          CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(4096), SIZES(4096), UNORDERED),
          CL_INVALID_WORK_ITEM_SIZE);
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, SIZES(8), NULL, UNORDERED),
          CL_INVALID_WORK_DIMENSION);
}

static void test_values(void)
{
    struct {
        cl_char tag;
        cl_int4 lanes;
        cl_short last;
    } record = {2, {{0, 0, 0, 3}}, -4};
    cl_kernel kernel = kernel_of(program, "values");
    cl_mem out = buffer_of(NULL, 8 * sizeof(cl_int));
    cl_mem table = buffer_of((cl_int[]){0, 7}, 2 * sizeof(cl_int));
    SET(kernel, 0, (cl_char){-1});
    SET(kernel, 1, record);
    SET(kernel, 2, (cl_ushort3){{0, 0, 5}});
    SET(kernel, 3, out);
    SET(kernel, 4, (cl_double){6});
    SET(kernel, 5, table);
    OK(clSetKernelArg(kernel, 6, sizeof(cl_mem), NULL));
    EQUAL(clSetKernelArg(kernel, 0, sizeof(cl_int), &record), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 7, 1, &record), CL_INVALID_ARG_INDEX);
    EQUAL(clSetKernelArg(kernel, 3, sizeof(cl_mem), &queue), CL_INVALID_MEM_OBJECT);
    OK(clEnqueueTask(queue, kernel, UNORDERED));
    OK(clReleaseKernel(kernel)); // the command still needs both
    OK(clReleaseMemObject(table));
    HOLDS(out, cl_int, -1, 2, 3, -4, 5, 6, 7, 1);
}

// Prints how long it took from being submitted to its start, and to its end.
static void test_sums(void)
{
    cl_kernel kernel = kernel_of(program, "sums");
    cl_mem total = buffer_of(NULL, sizeof(cl_int));
    cl_mem wide = buffer_of(NULL, 2 * sizeof(cl_long));
    cl_event event;
    OK(clSetKernelArg(kernel, 0, 512, NULL));
    OK(clSetKernelArg(kernel, 1, 512, NULL));
    SET(kernel, 2, total);
    SET(kernel, 3, wide);
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(384), SIZES(64), UNORDERED),
          CL_INVALID_WORK_GROUP_SIZE);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(384), SIZES(128), 0, NULL, &event));
    HOLDS(total, cl_int, 3 * (127 * 64 + 128000));
    HOLDS(wide, cl_long, -(127LL << 32), 384);
    cl_ulong times[4];
    for (cl_uint i = 0; i < 4; i++) {
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + i, sizeof *times, &times[i],
                                   NULL));
        EXPECT(i == 0 || times[i] >= times[i - 1]);
    }
    printf("%llu %llu\n", (unsigned long long)(times[2] - times[1]),
           (unsigned long long)(times[3] - times[1]));
}

void test_kernels(void)
{
    program = built(KERNELS, "-Werror");
    test_places();
    test_values();
    test_sums();

    cl_kernel kernel = kernel_of(program, "copies");
    cl_mem data = buffer_of((float[]){0, 0, 1, 0, 0, 0, 2, 0}, 2 * sizeof(cl_float3));
    SET(kernel, 0, data);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(2), NULL, UNORDERED));
    HOLDS(data, float, 10, 0, 1, 0, 9);

    kernel = kernel_of(program, "prints");
    SET(kernel, 0, (cl_char){-2});
    SET(kernel, 1, (cl_float4){{1, 2.5F, 3, 4}});
    OK(clEnqueueTask(queue, kernel, UNORDERED));
    OK(clFinish(queue));
}

// A GCN kernel's arguments are in the device's memory.
void test_full_memory(void)
{
    cl_kernel kernel = kernel_of(built("kernel void one(global int *p) { *p = 1; }", NULL), "one");
    cl_mem out = buffer_of(NULL, sizeof(cl_int));
    cl_mem spare = buffer_of(NULL, 1 << 16);
    SET(kernel, 0, out);
    for (size_t size = 1 << 18; size; size /= 2)
        while (clCreateBuffer(context, 0, size, NULL, NULL))
            continue;
    EQUAL(clEnqueueTask(queue, kernel, UNORDERED), CL_OUT_OF_RESOURCES);
    HOLDS(out, cl_int, 0);
    OK(clReleaseMemObject(spare));
    OK(clEnqueueTask(queue, kernel, UNORDERED));
    HOLDS(out, cl_int, 1);
}
