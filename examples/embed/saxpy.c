// Runs one kernel on two GPUs in step, and prints how far each has got.
//
//   cc saxpy.c $(pkg-config --cflags --libs simtlab) -o saxpy && ./saxpy ../saxpy.ptx
#include <simtlab/simtlab.h>
#include <stdlib.h>

enum { N = 1 << 16, BLOCK = 256, STEP = 2000, GPUS = 2 };

static SimtlabError error;

static void check(bool succeeded)
{
    if (!succeeded) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static uint64_t filled_with(SimtlabGpu *gpu, float value)
{
    static float values[N];
    for (int i = 0; i < N; i++)
        values[i] = value;
    uint64_t address = simtlab_gpu_allocate(gpu, sizeof values, &error);
    check(address && simtlab_gpu_write(gpu, address, values, sizeof values, &error));
    return address;
}

// Returns the address of y.
static uint64_t start_saxpy(SimtlabGpu *gpu, const char *path)
{
    SimtlabModule *module = simtlab_gpu_load_file(gpu, path, &error);
    check(module);
    struct {
        uint32_t n;
        float a;
        uint64_t x, y;
    } parameters = {N, 2, filled_with(gpu, 3), filled_with(gpu, 1)};
    SimtlabKernelLaunch launch = {
        .module = module,
        .kernel = "saxpy",
        .grid = {N / BLOCK},
        .block = {BLOCK},
        .parameters = &parameters,
        .parameter_bytes = sizeof parameters,
    };
    check(simtlab_gpu_launch(gpu, &launch, &error));
    return parameters.y;
}

static double counter(SimtlabGpu *gpu, const char *name)
{
    double value;
    check(simtlab_gpu_counter(gpu, name, &value, &error));
    return value;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s saxpy.ptx\n", argv[0]);
        return 2;
    }
    const char *names[GPUS] = {"gtx480", "v100"};
    SimtlabGpu *gpus[GPUS];
    uint64_t results[GPUS];
    for (int i = 0; i < GPUS; i++) {
        gpus[i] = simtlab_gpu_open(&(SimtlabOptions){.gpu = names[i]}, &error);
        check(gpus[i]);
        results[i] = start_saxpy(gpus[i], argv[1]);
    }

    while (simtlab_gpu_is_busy(gpus[0]) || simtlab_gpu_is_busy(gpus[1]))
        for (int i = 0; i < GPUS; i++) {
            check(simtlab_gpu_step(gpus[i], STEP, &error));
            printf("%s: %6.0f instructions%s", names[i], counter(gpus[i], "warp_instructions"),
                   i + 1 < GPUS ? "   " : "\n");
        }

    for (int i = 0; i < GPUS; i++) {
        float last;
        check(simtlab_gpu_read(gpus[i], &last, results[i] + (N - 1) * sizeof last, sizeof last,
                               &error));
        printf("%s: y is %g after %.0f cycles\n", names[i], last, counter(gpus[i], "cycles"));
        simtlab_gpu_close(gpus[i]);
    }
    return 0;
}
