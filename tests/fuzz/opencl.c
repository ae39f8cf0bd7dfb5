// OpenCL programs' binaries. An input is a line of description and then the log and the code, and
// is given its header and its checksum here, so that it gets as far as the reader.
#include <string.h>

#include "api/opencl/kernels/kernels.h"
#include "api/saved/digest.h"
#include "fuzz.h"

enum { BUFFER_BYTES = 4096 };

typedef struct {
    char magic[16];
    uint32_t version, description_bytes;
    uint64_t digest;
} Header;

static Bytes wrap(Arena *arena, Bytes input)
{
    const uint8_t *newline = memchr(input.bytes, '\n', input.size);
    Header header = {"simtlab OpenCL\n", CLC_BINARY_VERSION,
                     (uint32_t)(newline ? (size_t)(newline - input.bytes) : input.size),
                     digest_of(0, input.bytes, input.size)};
    uint8_t *bytes = NEW_ARRAY(arena, uint8_t, sizeof header + input.size);
    memcpy(mempcpy(bytes, &header, sizeof header), input.bytes, input.size);
    return (Bytes){bytes, sizeof header + input.size};
}

// Each has the size that the description gives it, so that a sanitizer sees an overrun.
static const uint8_t *const *make_values(Arena *arena, Device *device, const ClcKernel *kernel)
{
    uint64_t buffer = simtlab_device_allocate(device, BUFFER_BYTES);
    const uint8_t **values = NEW_ARRAY(arena, const uint8_t *, kernel->arguments.count);
    for (unsigned i = 0; i < kernel->arguments.count; i++) {
        const ClcArgument *argument = &kernel->arguments.items[i];
        bool is_value = argument->kind == ARGUMENT_VALUE;
        uint64_t value = is_value || argument->kind == ARGUMENT_LOCAL ? 16 : buffer;
        size_t size = is_value ? argument->size : sizeof value;
        values[i] = memcpy(NEW_ARRAY(arena, uint8_t, size), &value, smaller(size, sizeof value));
    }
    return values;
}

static bool run_first_kernel(Arena *arena, Device *device, const ClcProgram *program)
{
    Error error;
    DeviceModule *module = simtlab_clc_load(device, program, &error);
    const ClcKernel *kernel = program->kernels.items;
    ClcLaunch launch = {program, kernel, {.grid = {1, 1, 1}, .block = {32, 1, 1}}, .dimensions = 1};
    if (!module || !program->kernels.count ||
        !simtlab_module_kernel(module, kernel->name, &launch.launch, &error))
        return false;
    launch.values = make_values(arena, device, kernel);
    Work *works[2];
    if (!simtlab_clc_launch(device, &launch, works, &error))
        return false;
    if (works[1]) {
        simtlab_work_after(works[1], works[0]);
        simtlab_work_submit(works[1]);
    }
    run_work(device, works[0]);
    return true;
}

static bool use_binary(Arena *arena, const Config *config, Bytes binary)
{
    SimtlabSink sink = {0};
    Device *device = simtlab_device_open(config, &sink);
    device->output = nowhere();
    ClcProgram *program = simtlab_clc_read(device, binary);
    bool has_run = program && run_first_kernel(arena, device, program);
    simtlab_device_close(device);
    simtlab_clc_free(program);
    return has_run;
}

bool fuzz_opencl(Arena *arena, Bytes input)
{
    static const Config *configs[2];
    if (!configs[0]) {
        configs[0] = small_gpu("v100", "");
        configs[1] = small_gpu("r9-nano", "");
    }
    bool is_for_gcn = memmem(input.bytes, input.size, "gcn3", strlen("gcn3"));
    return use_binary(arena, configs[is_for_gcn], wrap(arena, input));
}
