// PTX, fatbins and GCN code objects: each is loaded, compiled, listed, and run for a moment.
#include <string.h>

#include "fuzz.h"

enum { BUFFER_BYTES = 16 << 10, MOST_KERNELS = 4 };

FILE *nowhere(void)
{
    static FILE *file;
    return file = file ? file : fopen("/dev/null", "w");
}

// Every argument points to one buffer.
static void launch_briefly(Arena *arena, Device *device, Launch *launch)
{
    uint64_t buffer = simtlab_device_allocate(device, BUFFER_BYTES);
    size_t words = divide_up(launch->program->parameter_bytes, sizeof buffer);
    uint64_t *parameters = NEW_ARRAY(arena, uint64_t, words);
    for (size_t i = 0; i < words; i++)
        parameters[i] = buffer + BUFFER_BYTES / 4;
    launch->parameters = (const uint8_t *)parameters;
    Error error;
    run_work(device, simtlab_launch_work(device, launch, FROM_STREAM, &error));
}

bool use_module(Arena *arena, const Config *config, ModuleSource source)
{
    SimtlabSink sink = {0};
    Device *device = simtlab_device_open(config, &sink);
    device->output = nowhere();
    source.name = "input";
    Error error;
    DeviceModule *module = simtlab_module_load(device, &source, &error);
    unsigned tried = 0;
    unsigned compiled = 0;
    const Module *contents = module ? simtlab_module_contents(module) : &(Module){0};
    EACH (function, contents->functions) {
        Launch launch = {.grid = {1, 1, 1}, .block = {32, 1, 1}};
        if (!(*function)->is_kernel || tried++ >= MOST_KERNELS ||
            !simtlab_module_kernel(module, (*function)->symbol->name, &launch, &error))
            continue;
        print_program(launch.program, true, nowhere());
        if (compiled++ == 0)
            launch_briefly(arena, device, &launch);
    }
    simtlab_device_close(device);
    return compiled > 0;
}

// So that changes fall on instructions, an input may be only a kernel's body.
static const char *whole_file(Arena *arena, const char *text)
{
    if (strstr(text, ".version"))
        return text;
    return arena_format(
        arena,
        ".version 9.0 .target sm_90a .address_size 64 .shared .align 128 .b8 tile[4096];\n"
        ".func f() {} .entry k(.param .u64 memory) {\n"
        ".reg .b32 %%r<64>, %%t, r; .reg .b64 %%d<32>, %%base, %%own, d; .reg .b16 %%h<8>, h;\n"
        ".reg .pred %%p<16>, p; .reg .b128 q; ld.param.u64 %%base, [memory];\n"
        "mov.u32 %%t, %%tid.x; mad.wide.u32 %%own, %%t, 4, %%base; mov.b64 d, %%base;\n%s\n"
        "st.v4.b32 [%%base], {%%r0, %%r1, %%r2, r}; st.v2.b64 [%%base], {%%d0, d};\n"
        "@p st.v2.b16 [%%base], {%%h0, h}; @%%p0 exit; }\n",
        text);
}

// The size chooses the GPU, so that a seed is an ordinary file.
bool fuzz_ptx(Arena *arena, Bytes input)
{
    static const char *const GPUS[][2] = {
        {"h100", ""}, {"h100", "compile.optimise=false"}, {"v100", ""}, {"g80", ""}};
    static const Config *configs[COUNT_OF(GPUS)];
    size_t gpu = input.size % COUNT_OF(GPUS);
    if (!configs[gpu])
        configs[gpu] = small_gpu(GPUS[gpu][0], GPUS[gpu][1]);
    const char *text = arena_text(arena, (const char *)input.bytes, input.size);
    return use_module(arena, configs[gpu], (ModuleSource){.text = whole_file(arena, text)});
}

// A fatbin, a cubin, or a host program with some inside.
bool fuzz_fatbin(Arena *arena, Bytes input)
{
    static const Config *config;
    config = config ? config : small_gpu("rtx2060", "compile.optimise=false");
    write_file("program", input);
    HostBinary binary;
    read_host_binary(arena, "program", &binary);
    Fatbins images = binary.relocatable.count ? binary.relocatable : binary.fatbins;
    if (!images.count)
        PUSH(arena, images, input);
    return use_module(arena, config,
                      (ModuleSource){.images = images.items, .image_count = images.count});
}

bool fuzz_gcn(Arena *arena, Bytes input)
{
    static const Config *configs[2];
    if (!configs[0]) {
        configs[0] = small_gpu("r9-nano", "");
        configs[1] = small_gpu("hd7970", "");
    }
    ModuleSource source = {.images = &input, .image_count = 1};
    return use_module(arena, configs[0], source) || use_module(arena, configs[1], source);
}
