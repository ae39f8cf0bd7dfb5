// nvcc: -lcuda
// The driver API, and its handles and pointers in the runtime. Each argument is a file that holds
// the kernel `saxpy`, as PTX, a fatbin or a cubin.
#include <cuda.h>
#include <dlfcn.h>
#include <string>
#include <unistd.h>

#include "checks.h"

#define DRIVER(call) EXPECT(call, CUDA_SUCCESS)

static const char START[] = ".version 8.0\n.target sm_75\n.address_size 64\n";
static const std::string CALLER = START + std::string(R"(
.extern .func (.param .b32 r) triple(.param .b32 x);
.visible .global .u32 seed = 5;
.visible .entry run(.param .u64 out) {
    .reg .b32 %r; .reg .b64 %d; .param .b32 x; .param .b32 r;
    ld.global.u32 %r, [seed]; st.param.b32 [x], %r; call (r), triple, (x); ld.param.b32 %r, [r];
    ld.param.u64 %d, [out]; st.u32 [%d], %r; ret;
})"), CALLEE = START + std::string(R"(
.visible .func (.param .b32 r) triple(.param .b32 x) {
    .reg .b32 %r; ld.param.b32 %r, [x]; mul.lo.u32 %r, %r, 3; st.param.b32 [r], %r; ret;
})");

__global__ void increment(int *word) { ++*word; }

static void check_start()
{
    int count;
    CUdeviceptr memory;
    CUcontext context, current;
    EXPECT(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    DRIVER(cuInit(0));
    EXPECT(cuMemAlloc(&memory, 4), CUDA_ERROR_INVALID_CONTEXT);
    DRIVER(cuCtxCreate(&context, nullptr, 0, 0));
    DRIVER(cuMemAlloc(&memory, 4));
    DRIVER(cuCtxDestroy(context));
    DRIVER(cuCtxGetCurrent(&current));
    EXPECT(current, nullptr);
    CHECK(cudaFree(nullptr));
    EXPECT(cuMemFree(memory), CUDA_ERROR_INVALID_VALUE); // it went with its context
}

static void check_linking()
{
    CUlinkState link;
    CUmodule module;
    CUfunction function;
    CUdeviceptr seed;
    void *image;
    DRIVER(cuLinkCreate(0, nullptr, nullptr, &link));
    for (const std::string &text : {CALLER, CALLEE})
        DRIVER(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)text.c_str(), text.size() + 1, "", 0, nullptr, nullptr));
    DRIVER(cuLinkComplete(link, &image, nullptr));
    DRIVER(cuModuleLoadData(&module, image));
    DRIVER(cuLinkDestroy(link));
    EXPECT(cuModuleGetFunction(&function, module, "absent"), CUDA_ERROR_NOT_FOUND);
    DRIVER(cuModuleGetFunction(&function, module, "run"));
    DRIVER(cuModuleGetGlobal(&seed, nullptr, module, "seed"));

    // Memory and a stream from the runtime, with a kernel from each API.
    int *out = device_alloc<int>(1);
    void *arguments[] = {&out};
    cudaStream_t stream = new_stream();
    increment<<<1, 1, 0, stream>>>((int *)seed);
    DRIVER(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr));
    EXPECT(fetch(out), 18);
    DRIVER(cuModuleUnload(module));
    EXPECT(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr), CUDA_ERROR_INVALID_HANDLE);

    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    EXPECT(cuModuleLoadDataEx(&module, "nonsense", 2, options, values), CUDA_ERROR_INVALID_PTX);
    EXPECT(strstr(log, ".version") != nullptr, true);
}

static void check_file(const char *path)
{
    CUlibrary library;
    CUkernel kernel;
    DRIVER(cuLibraryLoadFromFile(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0));
    DRIVER(cuLibraryGetKernel(&kernel, library, "saxpy"));
    float *x = upload(std::vector<float>{1, 2}), *y = upload(std::vector<float>{10, 20});
    struct { int n; float a, *x, *y; } packed = {2, 3, x, y};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    DRIVER(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, extra));
    EXPECT(fetch(y + 1), 26);
    DRIVER(cuLibraryUnload(library));

    CUlinkState link;
    DRIVER(cuLinkCreate(0, nullptr, nullptr, &link));
    DRIVER(cuLinkAddFile(link, CU_JIT_INPUT_PTX, path, 0, nullptr, nullptr));
    EXPECT(cuLinkAddFile(link, CU_JIT_INPUT_PTX, "absent", 0, nullptr, nullptr), CUDA_ERROR_FILE_NOT_FOUND);
    if (access("libcudadevrt.a", F_OK) == 0)
        DRIVER(cuLinkAddFile(link, CU_JIT_INPUT_LIBRARY, "libcudadevrt.a", 0, nullptr, nullptr));
    DRIVER(cuLinkDestroy(link));
}

// One piece of memory, mapped twice side by side.
static void check_mapping()
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle piece;
    CUdeviceptr start;
    size_t size;
    DRIVER(cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    DRIVER(cuMemAddressReserve(&start, 2 * size, 0, 0, 0));
    DRIVER(cuMemCreate(&piece, size, &properties, 0));
    DRIVER(cuMemMap(start, size, 0, piece, 0));
    DRIVER(cuMemMap(start + size, size, 0, piece, 0));
    DRIVER(cuMemRelease(piece));
    DRIVER(cuMemSetAccess(start, 2 * size, &access, 1));
    DRIVER(cuMemsetD32(start + size - 4, 7, 2));
    increment<<<1, 1>>>((int *)start);
    EXPECT(fetch((int *)(start + size)), 8);
    DRIVER(cuMemUnmap(start, 2 * size));
    DRIVER(cuMemAddressFree(start, 2 * size));
}

static void check_waiting_for_a_value()
{
    int *words = upload(std::vector<int>(2));
    cudaStream_t waiter = new_stream(), writer = new_stream();
    DRIVER(cuStreamWaitValue32(waiter, (CUdeviceptr)words, 4, CU_STREAM_WAIT_VALUE_GEQ));
    DRIVER(cuMemcpyAsync((CUdeviceptr)(words + 1), (CUdeviceptr)words, 4, waiter));
    EXPECT(cuStreamQuery(waiter), CUDA_ERROR_NOT_READY);
    DRIVER(cuStreamWriteValue32(writer, (CUdeviceptr)words, 9, 0));
    EXPECT(fetch(words + 1), 9);
}

static void check_entry_points()
{
    void *found;
    DRIVER(cuGetProcAddress("cuMemAlloc", &found, 13000, 0, nullptr));
    EXPECT(found == (void *)cuMemAlloc, true);
    DRIVER(cuGetProcAddress("cuCtxCreate", &found, 11000, 0, nullptr));
    EXPECT(found && found == dlsym(RTLD_DEFAULT, "cuCtxCreate_v2"), true);
    DRIVER(cuGetProcAddress("cuAbsent", &found, 13000, 0, nullptr));
    EXPECT(found, nullptr);
}

// Offsets in CUDA 12's cudaDeviceProp, and its call that takes a device's number for a location.
static void check_older_runtime()
{
    enum { CLOCK_RATE = 348, MULTIPROCESSORS = 388, SIZE = 1032 };
    void *runtime = dlopen("libcudart.so.12", RTLD_NOW);
    auto get = (int (*)(void *, int))dlvsym(runtime, "cudaGetDeviceProperties_v2", "libcudart.so.12");
    auto advise = (int (*)(void *, size_t, int, int))dlsym(runtime, "cudaMemAdvise");
    std::vector<int> properties(SIZE / 4);
    EXPECT(get(properties.data(), 0), cudaSuccess);
    EXPECT(properties[CLOCK_RATE / 4], 1380000);
    EXPECT(properties[MULTIPROCESSORS / 4], 80);

    int *managed, preferred;
    CHECK(cudaMallocManaged(&managed, 4));
    EXPECT(advise(managed, 4, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId), cudaSuccess);
    CHECK(cudaMemRangeGetAttribute(&preferred, 4, cudaMemRangeAttributePreferredLocation, managed, 4));
    EXPECT(preferred, cudaCpuDeviceId);
}

int main(int argc, char **argv)
{
    check_start();
    check_linking();
    for (int i = 1; i < argc; i++)
        check_file(argv[i]);
    check_mapping();
    check_waiting_for_a_value();
    check_entry_points();
    check_older_runtime();
    return pass();
}
