#include <pthread.h>
#include <unistd.h>

#include "rig.h"

enum { THREADS = 4, TURNS = 20, SECONDS_IF_STUCK = 300 };

static cl_program program;
static int callbacks;

static void *make_a_call(void *unused)
{
    OK(clFlush(queue));
    return unused;
}

// A callback may wait for another thread, even one that is making a call.
static void wait_for_a_call(void)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, make_a_call, NULL));
    OK(pthread_join(thread, NULL));
    callbacks++;
}

static void when_built(cl_program built_program, void *data)
{
    (void)data;
    EXPECT(built_program == program);
    wait_for_a_call();
}

static void when_destroyed(cl_mem memory, void *expected_callbacks)
{
    (void)memory;
    EQUAL(callbacks, *(int *)expected_callbacks);
    wait_for_a_call();
}

static void test_callbacks(void)
{
    program = program_of("kernel void add(global int *sum, int more) { *sum += more; }");
    OK(clBuildProgram(program, 0, NULL, NULL, when_built, NULL));
    EQUAL(callbacks, 1);

    // The last to be given is called first, once the fill has ended.
    cl_mem buffer = buffer_of(NULL, 4);
    OK(clSetMemObjectDestructorCallback(buffer, when_destroyed, &(int){2}));
    OK(clSetMemObjectDestructorCallback(buffer, when_destroyed, &(int){1}));
    OK(clReleaseMemObject(buffer));
    OK(clFinish(queue));
    EQUAL(callbacks, 3);
}

static void *add_up(void *gate)
{
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    cl_int sum = 0;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof sum, &sum, NULL);
    SET(kernel, 0, buffer);
    for (cl_int turn = 1; turn <= TURNS; turn++) {
        SET(kernel, 1, turn);
        OK(clEnqueueTask(own, kernel, 1, gate, NULL));
    }
    OK(clReleaseKernel(kernel));
    OK(clEnqueueReadBuffer(own, buffer, CL_TRUE, 0, sizeof sum, &sum, UNORDERED));
    EQUAL(sum, TURNS * (TURNS + 1) / 2);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(own));
    return NULL;
}

void test_threads(void)
{
    alarm(SECONDS_IF_STUCK);
    test_callbacks();
    cl_event gate = clCreateUserEvent(context, NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, add_up, &gate));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    alarm(0);
}
