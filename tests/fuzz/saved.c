// Checkpoints and captures. An input is a byte for the kind and then the content, which is
// compressed and given its checksum here, so that it gets as far as the reader.
#include <endian.h>
#include <string.h>
#include <zstd.h>

#include "api/saved/captured.h"
#include "api/saved/digest.h"
#include "api/saved/plan.h"
#include "base/text.h"
#include "fuzz.h"

#define FILE_NAME "state"

static const char PTX[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n.global .u32 count = 7;\n"
    ".extern .func (.param .b64 p) malloc(.param .b64 n);\n"
    ".entry k(.param .u64 a, .param .u64 b, .param .u64 c) {\n"
    ".reg .b64 %d; .reg .b32 %r; .param .b64 p, n; atom.global.add.u32 %r, [count], 1;\n"
    "st.param.b64 [n], 16; call (p), malloc, (n);\n"
    "ld.param.u64 %d, [a]; st.u32 [%d], %r; ld.param.u64 %d, [b]; st.u32 [%d], %r;\n"
    "ld.param.u64 %d, [c]; st.u32 [%d], %r; ret; }\n";

static Device *open_device(void)
{
    static const SimtlabSink SINK;
    static const Config *config;
    config = config ? config : small_gpu("plain", "sim.max_cycles=20000");
    Device *device = simtlab_device_open(config, &SINK);
    device->heap_limit = 4096;
    return device;
}

// Three launches on each kind of memory, with a copy to the host after each.
static bool run_steps(Device *device)
{
    static const RegionKind KINDS[] = {REGION_DEVICE, REGION_PINNED, REGION_MANAGED};
    uint64_t addresses[COUNT_OF(KINDS)];
    for (unsigned i = 0; i < COUNT_OF(KINDS); i++)
        addresses[i] =
            simtlab_region_create(device->gpu, (RegionRequest){KINDS[i], .size = 16})->address;
    Error error;
    Launch launch = {.grid = {1, 1, 1}, .block = {1, 1, 1}, .parameters = (uint8_t *)addresses};
    ModuleSource source = {.name = "k.ptx", .text = PTX};
    DeviceModule *module = simtlab_module_load(device, &source, &error);
    if (!module || !simtlab_module_kernel(module, "k", &launch, &error))
        panic("%s", error.message);
    static uint32_t found;
    Copy copy = simple_copy((uintptr_t)&found, addresses[0], sizeof found);
    for (unsigned i = 0; i < 3; i++)
        if (!run_work(device, simtlab_launch_work(device, &launch, FROM_STREAM, &error)) ||
            !run_work(device, simtlab_copy_work(device, &copy, false)))
            return false;
    return true;
}

static bool run_program(SavingPlan plan)
{
    Device *device = open_device();
    Journal journal = journal_open(NULL);
    Error error;
    plan.keeps_running = "yes";
    bool ended = saving_open(device, &journal, &plan, &error) && run_steps(device) &&
                 saving_may_end(device->saving, &error);
    simtlab_device_close(device);
    journal_close(&journal);
    return ended;
}

static bool run_capture(void)
{
    Device *device = open_device();
    Captured captured;
    Error error;
    bool is_loaded = captured_load(&captured, device, FILE_NAME, &error);
    if (is_loaded && run_work(device, captured_work(&captured, &error)))
        captured_difference(&captured);
    simtlab_device_close(device);
    captured_close(&captured);
    return is_loaded;
}

static uint8_t *add_number(uint8_t *end, uint64_t number)
{
    number = htole64(number);
    return mempcpy(end, &number, sizeof number);
}

// A Writer would wait for the disk.
static void wrap(Arena *arena, SavedKind kind, Bytes content)
{
    size_t room = ZSTD_compressBound(content.size);
    uint8_t *file = NEW_ARRAY(arena, uint8_t, HEADER_BYTES + room + TRAILER_BYTES);
    uint8_t *end = add_number(mempcpy(file, SAVED_MAGICS[kind], MAGIC_BYTES), SAVED_VERSION);
    end = add_number(end + ZSTD_compress(end, room, content.bytes, content.size, 1), content.size);
    end = add_number(end, digest_of(0, file, (size_t)(end - file)));
    write_file(FILE_NAME, (Bytes){file, (size_t)(end - file)});
}

bool fuzz_saved(Arena *arena, Bytes input)
{
    if (!input.size)
        return false;
    SavedKind kind = input.bytes[0] % SAVED_NEITHER;
    wrap(arena, kind, (Bytes){input.bytes + 1, input.size - 1});
    return kind == SAVED_CAPTURE ? run_capture() : run_program((SavingPlan){.resume = FILE_NAME});
}

static void write_seed(const char *folder, SavedKind kind, SavingPlan plan)
{
    Arena *arena = arena_create();
    Error error;
    size_t size = 0;
    const char *file = run_program(plan) ? read_file(arena, FILE_NAME, &size, &error) : NULL;
    uint8_t seed[1 << 16] = {kind};
    size = file ? ZSTD_decompress(seed + 1, sizeof seed - 1, file + HEADER_BYTES,
                                  size - HEADER_BYTES - TRAILER_BYTES)
                : 0;
    if (!size || ZSTD_isError(size))
        panic("cannot make a %s", SAVED_NAMES[kind]);
    write_file(arena_format(arena, "%s/%s-%s", folder, SAVED_NAMES[kind], plan.launch),
               (Bytes){seed, size + 1});
    arena_destroy(arena);
}

void write_saved_seeds(const char *folder)
{
    static const char *const LAUNCHES[] = {"1", "3"};
    for (unsigned i = 0; i < COUNT_OF(LAUNCHES); i++) {
        write_seed(folder, SAVED_CHECKPOINT,
                   (SavingPlan){.checkpoint = FILE_NAME, .launch = LAUNCHES[i]});
        write_seed(folder, SAVED_CAPTURE,
                   (SavingPlan){.capture = FILE_NAME, .launch = LAUNCHES[i]});
    }
}
