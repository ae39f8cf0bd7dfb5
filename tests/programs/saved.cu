// nvcc: -lcuda
// For checkpoints and captures. With no argument it makes nine launches, which leave something in
// every kind of memory, and the last needs it all. A word makes it stray from that in one way, or
// chooses another of the functions below.
#include <cuda.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string>

#include "checks.h"

constexpr int N = 256;

__constant__ int factor;
__device__ int total;
__device__ int *on_heap;

__global__ void fill(int *values, int first)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = first + i;
    if (i == 0)
        printf("filled from %d\n", first);
}

__global__ void scale(int *values)
{
    values[threadIdx.x] *= factor;
    atomicAdd(&total, 1);
}

__global__ void add(int *to, const int *from)
{
    to[threadIdx.x] += from[threadIdx.x];
}

__global__ void keep(const int *values)
{
    on_heap = (int *)malloc(N * sizeof(int));
    for (int i = 0; i < N; i++)
        on_heap[i] = values[i];
}

__global__ void paint(cudaSurfaceObject_t surface)
{
    surf2Dwrite(7 * (int)threadIdx.x, surface, 4 * threadIdx.x, 0);
}

__global__ void gather(int *to, const int *pinned, const int *managed, cudaTextureObject_t texture)
{
    int i = threadIdx.x;
    to[i] += pinned[i] + managed[i] + on_heap[i] + tex2D<int>(texture, i, 0) + factor + total;
    __syncthreads();
    if (i == 0) {
        int *more = (int *)malloc(sizeof(int));
        printf("gathered %d, %s\n", to[N - 1], more == on_heap ? "overwritten" : "apart");
        free(on_heap);
    }
}

static std::string word;

static void tour()
{
    device_alloc<char>(word == "allocation" ? 1000 : 1024);
    int *values = device_alloc<int>(N);
    cudaEvent_t start = mark();
    fill<<<word == "grid" ? 4 : 2, word == "grid" ? N / 4 : N / 2>>>(values, 1 + (word == "argument"));
    cudaEvent_t filled = mark();
    puts("launched");
    while (cudaEventQuery(filled) == cudaErrorNotReady)
        ;
    EXPECT(download(values, N)[N - 1], N);
    if (word == "end")
        exit(0);

    int three = 3 + (word == "copy");
    CHECK(cudaMemcpyToSymbol(factor, &three, sizeof three));
    if (word == "kernel")
        keep<<<1, 1>>>(values);
    scale<<<1, N>>>(values); // 3i + 3

    int *pinned, *managed;
    CHECK(cudaMallocHost(&pinned, N * sizeof(int)));
    CHECK(cudaMallocManaged(&managed, N * sizeof(int)));
    for (int i = 0; i < N; i++)
        pinned[i] = managed[i] = i;
    pinned[9] += word == "pinned";
    add<<<1, N>>>(pinned, values); // 4i + 3
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < N; i++)
        EXPECT(pinned[i]++, 4 * i + 3);
    managed[9] += word == "managed";
    add<<<1, N>>>(managed, pinned); // 5i + 4
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < N; i++)
        EXPECT(managed[i]++, 5 * i + 4);
    keep<<<1, 1>>>(values);

    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaTextureDesc sampling = {};
    sampling.addressMode[0] = word == "texture" ? cudaAddressModeBorder : cudaAddressModeClamp;
    cudaSurfaceObject_t surface;
    cudaTextureObject_t texture;
    CHECK(cudaMallocArray(&resource.res.array.array, &format, N, 1, cudaArraySurfaceLoadStore));
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    paint<<<1, N>>>(surface);

    cudaStream_t stream = new_stream();
    cudaGraph_t graph = capture(stream, [&] {
        add<<<1, N, 0, stream>>>(managed, values); // 8i + 8
        cudaLaunchHostFunc(stream, [](void *) { puts("called back"); }, NULL);
        add<<<1, N, 0, stream>>>(values, managed); // 11i + 11
    });
    CHECK(cudaGraphLaunch(instantiate(graph), stream));
    gather<<<1, N>>>(values, pinned, managed, texture);
    std::vector<int> results = download(values, N);
    for (int i = 0; i < N; i++)
        EXPECT(results[i], (11 + 4 + 8 + 3) * (i + 1) + 7 * i + 3 + N);
    if (word == "time")
        printf("%.0f %.0f\n", 1e6 * between(start, filled), 1e6 * between(start, mark()));
}

static void sparse()
{
    constexpr size_t COUNT = (80ull << 30) / sizeof(int);
    int *values = device_alloc<int>(COUNT);
    int *managed, *pinned;
    CHECK(cudaMallocManaged(&managed, 4ull << 30));
    CHECK(cudaMallocHost(&pinned, 1ull << 30));
    CHECK(cudaMemset(values + N, 0, 1 << 20));
    pinned[N - 1] = managed[N - 1] = 1000;
    fill<<<1, N>>>(values + COUNT - N, 1);
    add<<<1, N>>>(values, values + COUNT - N);
    EXPECT(download(values, N)[N - 1], N);
}

// Linux lets a file grow to the limit and then raises SIGXFSZ, in the middle of that write.
static void limit_files(rlim_t bytes)
{
    rlimit limit = {bytes, bytes};
    signal(SIGXFSZ, word == "killed" ? +[](int) { kill(getpid(), SIGKILL); } : SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
}

// A MiB that does not compress.
static void noise()
{
    std::vector<int> values(1 << 18);
    for (int &value : values)
        value = (int)(random_bits() << 8 ^ random_bits());
    int *device = upload(values);
    add<<<1, N>>>(device, device);
    add<<<1, N>>>(device, device);
    download(device, 1);
}

__global__ void wait_for(volatile int *flag)
{
    while (!*flag)
        ;
}

static void handshake()
{
    int *flag;
    CHECK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    wait_for<<<1, 1>>>(flag);
    *flag = 1;
    wait_for<<<1, 1>>>(flag);
    CHECK(cudaDeviceSynchronize());
}

// During the second launch, what the first wrote is at no address.
static void unmapped()
{
    constexpr size_t SIZE = 2 << 20;
    int *other = device_alloc<int>(N);
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle piece;
    CUdeviceptr start;
    EXPECT(cuMemAddressReserve(&start, 2 * SIZE, 0, 0, 0) || cuMemCreate(&piece, SIZE, &properties, 0), 0);
    EXPECT(cuMemMap(start, SIZE, 0, piece, 0) || cuMemSetAccess(start, SIZE, &access, 1), 0);
    fill<<<1, N>>>((int *)start, 1);
    CHECK(cudaDeviceSynchronize());
    EXPECT(cuMemUnmap(start, SIZE), 0);
    fill<<<1, N>>>(other, 1);
    CHECK(cudaDeviceSynchronize());
    start += SIZE;
    EXPECT(cuMemMap(start, SIZE, 0, piece, 0) || cuMemSetAccess(start, SIZE, &access, 1), 0);
    add<<<1, N>>>(other, (int *)start);
    EXPECT(download(other, N)[N - 1], 2 * N);
}

// The files in tests/saved are of this. It is PTX, so that no compiler's version can change it.
static const char STORED[] = R"(
.version 8.0
.target sm_70
.address_size 64
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.extern .func (.param .b64 result) malloc(.param .b64 size);
.const .u32 increment = 5;
.global .u32 sum;
.global .b8 format[8] = {115, 117, 109, 32, 37, 100, 10, 0};
.entry advance(.param .u64 device, .param .u64 pinned, .param .u64 managed, .param .u64 texture)
{
    .reg .u32 %r<8>;
    .reg .u64 %d<7>;
    ld.param.u64 %d0, [device];
    ld.param.u64 %d1, [pinned];
    ld.param.u64 %d2, [managed];
    ld.param.u64 %d3, [texture];
    mov.u32 %r0, 0;
    tex.1d.v4.u32.s32 {%r1, %r2, %r3, %r4}, [%d3, {%r0}];
    ld.const.u32 %r5, [increment];
    add.u32 %r1, %r1, %r5;
    st.u32 [%d0], %r1;
    red.add.u32 [%d1], %r1;
    red.add.u32 [%d2], %r1;
    red.global.add.u32 [sum], %r1;
    cvta.global.u64 %d4, format;
    cvta.global.u64 %d5, sum;
    {
        .param .b64 size;
        .param .b64 block;
        st.param.b64 [size], 16;
        call (block), malloc, (size);
        ld.param.b64 %d6, [block];
    }
    st.u64 [%d0 + 8], %d6;
    {
        .param .b64 text;
        .param .b64 values;
        .param .b32 count;
        st.param.b64 [text], %d4;
        st.param.b64 [values], %d5;
        call (count), vprintf, (text, values);
    }
    ret;
}
)";

static void stored()
{
    cudaLibrary_t library;
    cudaKernel_t kernel;
    CHECK(cudaLibraryLoadData(&library, STORED, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cudaLibraryGetKernel(&kernel, library, "advance"));
    int *device = upload(std::vector<int>{1, 0, 0, 0}), *pinned, *managed;
    CHECK(cudaMallocHost(&pinned, sizeof(int)));
    CHECK(cudaMallocManaged(&managed, sizeof(int)));
    CHECK(cudaMemset(pinned, 0, sizeof(int)));
    *managed = 100;
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {device, cudaCreateChannelDesc<unsigned>(), sizeof(int)};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    void *arguments[] = {&device, &pinned, &managed, &texture};
    for (int i = 1, sum = 0; i <= 3; i++) {
        mark();
        CHECK(cudaLaunchKernel(kernel, 1, 1, arguments));
        EXPECT(fetch(device), 1 + 5 * i);
        sum += 1 + 5 * i;
        EXPECT(*pinned, sum);
        EXPECT(*managed, 100 + sum);
    }
}

int main(int argc, char **argv)
{
    word = argc > 1 ? argv[1] : "";
    if (word == "killed" || word == "full")
        limit_files(atoi(argv[2]));
    if (word == "noise" || word == "killed" || word == "full")
        noise();
    else if (word == "sparse")
        sparse();
    else if (word == "handshake")
        handshake();
    else if (word == "unmapped")
        unmapped();
    else if (word == "stored")
        stored();
    else
        tour();
    return pass();
}
