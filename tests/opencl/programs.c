#include "rig.h"

static void expect_result(cl_program program, cl_int expected)
{
    cl_kernel kernel = kernel_of(program, "answer");
    cl_mem out = buffer_of(NULL, sizeof expected);
    SET(kernel, 0, out);
    OK(clEnqueueTask(queue, kernel, UNORDERED));
    HOLDS(out, cl_int, expected);
    EQUAL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
    OK(clReleaseKernel(kernel));
}

static void test_failures(void)
{
    cl_program program =
        program_of("kernel void answer(global int *out)\n{\n    *out = missing;\n}\n");
    EQUAL(clBuildProgram(program, 0, NULL, "-fplugin=x", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    EQUAL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    EXPECT(strstr(log_of(program), ".cl:3:12: error: use of undeclared identifier 'missing'"));
    FAILS(clCreateKernel(program, "answer", &code), CL_INVALID_PROGRAM_EXECUTABLE);
    EQUAL(clBuildProgram(program, 0, NULL, "-D \"missing=6", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    EXPECT(strstr(log_of(program), "a quote is not closed"));
    OK(clBuildProgram(program, 1, &device,
                      "-D \"missing=SIX * SEVEN\" -DSIX='\\6'\f-D'SEVEN=(3 + 4)' -I 'a folder' "
                      "-cl-denorms-are-zero -Werror",
                      NULL, NULL));
    FAILS(clCreateKernel(program, "other", &code), CL_INVALID_KERNEL_NAME);
    expect_result(program, 42);
}

static cl_program through_binary(cl_program program)
{
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    const unsigned char **binaries = (const unsigned char **)&binary;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    OK(clReleaseProgram(program));
    program = clCreateProgramWithBinary(context, 1, &device, &size, binaries, NULL, &code);
    OK(code);
    FAILS(clCreateProgramWithBinary(context, 1, &device, SIZES(size - 1), binaries, NULL, &code),
          CL_INVALID_BINARY);
    for (size_t i = 0; i < size; i += i < 64 ? 1 : 61) {
        binary[i] ^= 1;
        FAILS(clCreateProgramWithBinary(context, 1, &device, &size, binaries, NULL, &code),
              CL_INVALID_BINARY);
        binary[i] ^= 1;
    }
    free(binary);
    return program;
}

static void test_linking(void)
{
    cl_program header = program_of("int twice(int x);");
    cl_program parts[] = {
        program_of("#include \"own/twice.h\"\nkernel void answer(global int *out) { *out = "
                   "twice(get_work_dim() + 3); }"),
        program_of("int twice(int x) { return 2 * x; }"),
    };
    OK(clCompileProgram(parts[0], 0, NULL, NULL, 1, &header, (const char *[]){"own/twice.h"}, NULL,
                        NULL));
    OK(clCompileProgram(parts[1], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program program = clLinkProgram(context, 0, NULL, NULL, 1, parts, NULL, NULL, &code);
    EQUAL(code, CL_LINK_PROGRAM_FAILURE);
    EXPECT(strstr(log_of(program), "undefined reference to twice"));

    parts[1] = through_binary(
        clLinkProgram(context, 0, NULL, "-create-library", 1, &parts[1], NULL, NULL, NULL));
    program = through_binary(clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, NULL));
    EQUAL(clBuildProgram(program, 0, NULL, "-O9", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    expect_result(program, 8);
}

void test_programs(void)
{
    test_failures();
    test_linking();
}
