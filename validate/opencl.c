// Peak rates, bandwidths and load latencies through OpenCL, for GPUs that do not run CUDA. Its
// command line and its output are those of micro.h.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../bench/opencl/host.h"

// Beside this file, which the driver names by its whole path.
#define KERNELS __FILE__ "l"

enum { GROUP = 256, ARRAY = 1 << 21 }; // work-items; and doubles, at a scale of one

static cl_program program;
static cl_mem memory;
static cl_uint cores;
static size_t scale = 1;

static void open_device(void)
{
    program = open_and_build(CL_DEVICE_TYPE_GPU, KERNELS);
    cl_int code;
    size_t bytes = scale * ARRAY * 4 * sizeof(double);
    memory = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    check(code, "clCreateBuffer");
    check(clEnqueueFillBuffer(queue, memory, &(cl_uint){0}, 4, 0, bytes, 0, NULL, NULL), "filling");
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof cores, &cores, NULL);
    char name[256] = "";
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    printf("# %s, %u cores\n", name, cores);
}

// Of a launch of `count` work-items, numbered from `first`, with its fixed cost.
static double nanoseconds(const char *name, size_t first, size_t count, size_t argument)
{
    cl_int code;
    cl_kernel kernel = clCreateKernel(program, name, &code);
    check(code, name);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &memory), name);
    check(clSetKernelArg(kernel, 1, sizeof(cl_int), &(cl_int){(cl_int)argument}), name);
    size_t group = count < GROUP ? count : GROUP;
    cl_event event;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, &first, &count, &group, 0, NULL, &event), name);
    check(clWaitForEvents(1, &event), name);
    cl_ulong start;
    cl_ulong end;
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_SUBMIT, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(event);
    clReleaseKernel(kernel);
    return (double)(end - start);
}

// Each is what a longer launch adds to a shorter, so that starting and draining cancel.
static double peak(const char *kernel)
{
    size_t items = (size_t)cores * 8 * GROUP;
    size_t turns = 8 * scale;
    nanoseconds(kernel, 0, items, 1);
    double shorter = nanoseconds(kernel, 0, items, turns);
    return 64.0 * (double)(items * turns) / (nanoseconds(kernel, 0, items, 2 * turns) - shorter);
}

// Three launches take one stretch after another. The first leaves the L2 as this kernel does.
static double bandwidth(const char *kernel, size_t item_bytes, size_t items)
{
    size_t eighth = items / 8;
    nanoseconds(kernel, 0, 2 * eighth, scale * ARRAY);
    double shorter = nanoseconds(kernel, 2 * eighth, eighth, scale * ARRAY);
    double longer = nanoseconds(kernel, 3 * eighth, 5 * eighth, scale * ARRAY);
    return (double)(4 * eighth * item_bytes) / (longer - shorter);
}

static double stream(const char *kernel)
{
    return bandwidth(kernel, strcmp(kernel, "copy") == 0 ? 16 : 24, scale * ARRAY);
}

static double read_peak(const char *kernel)
{
    return bandwidth(kernel, 16 * sizeof(cl_float4), scale * ARRAY / 16);
}

// 4,096 lines are far more than an L1 holds.
enum { LINES = 4096, FEW = 64, MORE = 512, LINE_WORDS = 16 };

static double cold_load(const char *kernel)
{
    nanoseconds("copy", ARRAY / 2, ARRAY / 2, ARRAY); // empties the L2 of the lines
    double shorter = nanoseconds(kernel, 0, 1, FEW);
    return (nanoseconds(kernel, (size_t)LINES * LINE_WORDS, 1, FEW + MORE) - shorter) / MORE;
}

static double l2_load(const char *kernel)
{
    nanoseconds(kernel, 0, 1, LINES);
    double shorter = nanoseconds(kernel, 0, 1, FEW);
    return (nanoseconds(kernel, (size_t)MORE * LINE_WORDS, 1, FEW + MORE) - shorter) / MORE;
}

static double no_loads(const char *kernel)
{
    nanoseconds(kernel, 0, 1, 0);
    return nanoseconds(kernel, 0, 1, 0) / 1000;
}

static const struct {
    const char *name, *unit, *kernel;
    double (*measure)(const char *kernel);
} MEASURES[] = {
    {"cl_fp32_peak", "GFLOP/s", "fp32", peak},    {"cl_fp64_peak", "GFLOP/s", "fp64", peak},
    {"cl_int32_peak", "GOP/s", "int32", peak},    {"cl_copy", "GB/s", "copy", stream},
    {"cl_triad", "GB/s", "triad", stream},        {"cl_read_peak", "GB/s", "fetch", read_peak},
    {"cl_cold_load", "ns", "serial", cold_load},  {"cl_l2_load", "ns", "serial", l2_load},
    {"cl_lone_kernel", "us", "serial", no_loads},
};

// NULL makes every measurement. False if none has that name.
static bool measure(const char *name)
{
    bool found = false;
    for (size_t i = 0; i < sizeof MEASURES / sizeof *MEASURES; i++) {
        if (name && strcmp(name, MEASURES[i].name) != 0)
            continue;
        printf("%s %.6g %s\n", MEASURES[i].name, MEASURES[i].measure(MEASURES[i].kernel),
               MEASURES[i].unit);
        found = true;
    }
    return found;
}

int main(int count, char **words)
{
    int first = 1;
    if (count > 1 && strcmp(words[1], "--scale") == 0) {
        scale = count > 2 ? strtoul(words[2], NULL, 10) : 0;
        first = 3;
    }
    if (scale < 1 || scale > 100) {
        fputs("--scale: give a whole number from 1 to 100\n", stderr);
        return 1;
    }
    open_device();
    if (first >= count)
        measure(NULL);
    for (int i = first; i < count; i++)
        if (!measure(words[i])) {
            fprintf(stderr, "this program does not measure %s\n", words[i]);
            return 1;
        }
    return 0;
}
