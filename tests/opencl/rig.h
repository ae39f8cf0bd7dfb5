// What the OpenCL test programs share. Their expected values are from the OpenCL 1.2 specification.
#ifndef TESTS_OPENCL_RIG_H
#define TESTS_OPENCL_RIG_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue; // with profiling
extern cl_int code;            // for the calls that return an object

void expect_equal(long long found, long long expected, const char *text, const char *file,
                  int line);

#define EQUAL(found, expected) \
    expect_equal((long long)(found), (long long)(expected), #found, __FILE__, __LINE__)
#define EXPECT(condition) EQUAL((bool)(condition), true)
#define OK(call) EQUAL(call, CL_SUCCESS)
// For a call that is given &code.
#define FAILS(call, expected) EQUAL((call) ? CL_SUCCESS : code, expected)
// The first bytes of a buffer are these values.
#define HOLDS(buffer, Type, ...) \
    EXPECT(holds(buffer, (Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__})))
#define SET(kernel, index, ...) \
    OK(clSetKernelArg(kernel, index, sizeof((__typeof__(__VA_ARGS__)[1]){0}), &(__VA_ARGS__)))
#define SIZES(...) ((size_t[3]){__VA_ARGS__})
#define UNORDERED 0, NULL, NULL
#define SOURCE(...) #__VA_ARGS__

// Zeros, if there are no contents.
cl_mem buffer_of(const void *contents, size_t size);
bool holds(cl_mem buffer, const void *expected, size_t size);
cl_program program_of(const char *source);
const char *log_of(cl_program program);
cl_program built(const char *source, const char *options);
cl_kernel kernel_of(cl_program program, const char *name);

void test_buffers(void);
void test_events(void);
void test_full_memory(void);
void test_images(void);
void test_kernels(void);
void test_programs(void);
void test_threads(void);

#endif
