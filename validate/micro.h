// What the microbenchmarks share: their command line, device memory and timers.
//
//   PROGRAM [--scale N] [NAME | NAME@X,X,...]...
//
// With no name, a program makes all its measurements. Each is printed as "NAME[@X] VALUE UNIT".
// Samples are short, to be cheap to simulate. On a real GPU, --scale 100 makes them long enough.
#ifndef VALIDATE_MICRO_H
#define VALIDATE_MICRO_H

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

static int scale = 1;

[[noreturn]] inline void fail(const char *message, const char *detail)
{
    fprintf(stderr, "%s: %s\n", message, detail);
    exit(1);
}

inline void check(cudaError_t status)
{
    if (status != cudaSuccess)
        fail("CUDA failed", cudaGetErrorString(status));
}

inline int attribute(cudaDeviceAttr which)
{
    int value;
    check(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

inline int core_count()
{
    return attribute(cudaDevAttrMultiProcessorCount);
}
inline int core_threads()
{
    return attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
}
inline int largest_block()
{
    return attribute(cudaDevAttrMaxThreadsPerBlock);
}
inline size_t l2_bytes()
{
    return attribute(cudaDevAttrL2CacheSize);
}
inline double hertz()
{
    return 1e3 * attribute(cudaDevAttrClockRate);
}

// Zeroed device memory.
template <class T> struct Buffer {
    T *data;
    size_t count;

    explicit Buffer(size_t count) : count(count)
    {
        check(cudaMalloc(&data, count * sizeof(T)));
        check(cudaMemset(data, 0, count * sizeof(T)));
    }
    Buffer(const Buffer &) = delete;
    ~Buffer()
    {
        cudaFree(data);
    }

    void write(const std::vector<T> &host)
    {
        check(cudaMemcpy(data, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    std::vector<T> read() const
    {
        std::vector<T> host(count);
        check(cudaGetLastError());
        check(cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
        return host;
    }
};

// Reads the core's clock after the whole block has arrived, and before any of it has gone on.
__device__ inline long long block_clock()
{
    __syncthreads();
    long long now = clock64();
    __syncthreads();
    return now;
}

// The mean of the cycles that each block of a launch reports.
template <class Launch> double cycles(Launch launch, int blocks = 1)
{
    Buffer<long long> taken(blocks);
    launch(taken.data);
    double sum = 0;
    for (long long each : taken.read())
        sum += each;
    return sum / blocks;
}

// Between two events. A long run takes the best of several, since a real GPU is noisy.
template <class Work> double seconds(Work work)
{
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    float best = 0;
    for (int run = 0; run < (scale > 1 ? 5 : 1); run++) {
        float milliseconds;
        check(cudaEventRecord(start));
        work();
        check(cudaGetLastError());
        check(cudaEventRecord(stop));
        check(cudaEventSynchronize(stop));
        check(cudaEventElapsedTime(&milliseconds, start, stop));
        best = run ? std::min(best, milliseconds) : milliseconds;
    }
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    return best / 1e3;
}

// The steady cost of one unit of work: what `more` units add to `few`, so that launching, filling
// the machine and draining it cancel out.
template <class Work> double seconds_each(size_t few, size_t more, Work work)
{
    double shorter = seconds([&] { work(few); });
    return (seconds([&] { work(few + more); }) - shorter) / more;
}

using Points = std::vector<double>;

// From `first` to `last`, each about `ratio` times the one before, in multiples of `granule`.
inline Points geometric(double first, double last, double ratio, int granule)
{
    Points points;
    for (double x = first; x <= last; x *= ratio) {
        double rounded = (long long)(x / granule + 0.5) * granule;
        if (points.empty() || rounded > points.back())
            points.push_back(rounded);
    }
    return points;
}

struct Measure {
    const char *name, *unit;
    double (*figure)();
    double (*curve)(double x) = nullptr;
    Points points; // of a curve, unless the command line gives some

    Measure(const char *name, const char *unit, double (*figure)())
        : name(name), unit(unit), figure(figure)
    {
    }
    Measure(const char *name, const char *unit, double (*curve)(double), Points points)
        : name(name), unit(unit), figure(nullptr), curve(curve), points(points)
    {
    }

    void print(const Points &at) const
    {
        if (figure)
            printf("%s %.6g %s\n", name, figure(), unit);
        for (double x : at)
            printf("%s@%.10g %.6g %s\n", name, x, curve(x), unit);
        fflush(stdout);
    }
};

inline void require(bool condition, const char *what)
{
    if (!condition)
        fail("cannot measure that point", what);
}

inline Points parse_points(char *list)
{
    Points points;
    for (char *word = strtok(list, ","); word; word = strtok(nullptr, ",")) {
        char *end;
        points.push_back(strtod(word, &end));
        if (*end || !(points.back() >= 0 && points.back() < 1e9))
            fail("not a point of a curve", word);
    }
    return points;
}

inline void measure_named(const std::vector<Measure> &measures, char *name)
{
    char *list = strchr(name, '@');
    if (list)
        *list++ = '\0';
    for (const Measure &measure : measures) {
        if (strcmp(measure.name, name) != 0)
            continue;
        if (list && !measure.curve)
            fail("a single figure has no points", name);
        return measure.print(list ? parse_points(list) : measure.points);
    }
    for (const Measure &measure : measures)
        fprintf(stderr, "%s%s\n", measure.name, measure.curve ? "@X,X,..." : "");
    fail("those are this program's measurements, and this is not", name);
}

inline int measure_all(const std::vector<Measure> &measures, int argc, char **argv)
{
    int first = 1;
    if (argc > 1 && strcmp(argv[1], "--scale") == 0) {
        scale = argc > 2 ? atoi(argv[2]) : 0;
        if (scale < 1 || scale > 1000)
            fail("--scale", "give a whole number from 1 to 1000");
        first = 3;
    }
    cudaDeviceProp device;
    check(cudaGetDeviceProperties(&device, 0));
    printf("# %s, %d cores at %.0f MHz\n", device.name, core_count(), hertz() / 1e6);
    for (int i = first; i < argc; i++)
        measure_named(measures, argv[i]);
    if (first == argc)
        for (const Measure &measure : measures)
            measure.print(measure.points);
    return 0;
}

#endif
