// Runs the tests that its arguments name, on the only device of the only platform.
#include "rig.h"

cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_int code;

void expect_equal(long long found, long long expected, const char *text, const char *file, int line)
{
    if (found == expected)
        return;
    printf("%s:%d: %s is %lld, not %lld\n", file, line, text, found, expected);
    exit(2);
}

cl_mem buffer_of(const void *contents, size_t size)
{
    cl_mem buffer =
        clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, size, (void *)contents, &code);
    OK(code);
    if (!contents)
        OK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, size, UNORDERED));
    return buffer;
}

bool holds(cl_mem buffer, const void *expected, size_t size)
{
    unsigned char found[1024];
    EXPECT(size <= sizeof found);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, found, UNORDERED));
    for (size_t i = 0; i < size; i++)
        if (found[i] != ((const unsigned char *)expected)[i]) {
            printf("byte %zu is %#x\n", i, found[i]);
            return false;
        }
    return true;
}

cl_program program_of(const char *source)
{
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    OK(code);
    return program;
}

const char *log_of(cl_program program)
{
    static char log[1 << 16];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    return log;
}

cl_program built(const char *source, const char *options)
{
    cl_program program = program_of(source);
    code = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    fputs(log_of(program), stdout);
    OK(code);
    return program;
}

cl_kernel kernel_of(cl_program program, const char *name)
{
    cl_kernel kernel = clCreateKernel(program, name, &code);
    OK(code);
    return kernel;
}

// Once a kernel has faulted, its command and every later call fail.
static void test_fault(void)
{
    cl_kernel kernel = kernel_of(
        built("kernel void stray(global int *p)\n{\n    p[1 << 20] = 1;\n}\n", NULL), "stray");
    cl_mem buffer = buffer_of(NULL, 4);
    cl_event event;
    cl_int status;
    SET(kernel, 0, buffer);
    OK(clEnqueueTask(queue, kernel, 0, NULL, &event));
    EQUAL(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    EQUAL(status, CL_OUT_OF_RESOURCES);
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    EQUAL(clEnqueueTask(queue, kernel, UNORDERED), CL_OUT_OF_RESOURCES);
}

int main(int count, char **names)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } TESTS[] = {
        {"buffers", test_buffers},  {"events", test_events},     {"images", test_images},
        {"kernels", test_kernels},  {"programs", test_programs}, {"fault", test_fault},
        {"full", test_full_memory}, {"threads", test_threads},
    };
    cl_platform_id platform;
    cl_uint found;
    OK(clGetPlatformIDs(1, &platform, &found));
    EQUAL(found, 1);
    EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), CL_DEVICE_NOT_FOUND);
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, &found));
    EQUAL(found, 1);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    OK(code);
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &code);
    OK(code);
    int run = 0;
    for (int i = 1; i < count; i++)
        for (size_t j = 0; j < sizeof TESTS / sizeof *TESTS; j++)
            if (strcmp(names[i], TESTS[j].name) == 0) {
                TESTS[j].run();
                run++;
            }
    EQUAL(run, count - 1);
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    puts("ok");
    return 0;
}
