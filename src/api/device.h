// The device layer that every API is a face of: devices, modules, and the work that they do.
// It neither exits nor prints, but for what kernels print. Names that the faces use have a prefix,
// because those are separate libraries.
#ifndef API_DEVICE_H
#define API_DEVICE_H

#include "front/fatbin/fatbin.h"
#include "gpu/space/pages.h"
#include "gpu/system.h"

typedef struct DeviceModule DeviceModule;
typedef struct Saving Saving;

typedef struct Device {
    System *system;
    Gpu *gpu;
    struct Device *siblings; // all the system's devices, this one among them
    struct Device *host;     // whose GPU does its work: itself, unless it is a guest
    DeviceModule *modules;
    FILE *output;     // of printf
    Saving *saving;   // usually NULL; see saved/saving.h
    bool runs_opencl; // so CUDA's error codes would mean nothing to its user

    uint64_t stack_limit, heap_limit;
    Region *heap; // of malloc, made when first used
    DeviceMemory heap_blocks;
    AddressRange heap_range;
} Device;

// The first of a new system's devices. The configuration has passed config_check. It and the sink
// must outlive the device.
Device *simtlab_device_open(const Config *config, const SimtlabSink *sink);
// A second program's device, with an address space of its own and nothing else. It has a system for
// that, which never runs, and is to be closed after its host.
Device *simtlab_device_open_guest(Device *host);
// Closes its siblings too.
void simtlab_device_close(Device *device);
// Frees the heap, and restores the limits.
void simtlab_device_reset(Device *device);
uint64_t simtlab_device_setting(const Device *device, const char *key);
const char *simtlab_device_name(const Device *device);

static inline unsigned tenant_of(const Device *device)
{
    return device->host != device;
}

// Address zero if there is no room.
uint64_t simtlab_device_allocate(Device *device, uint64_t size);
bool simtlab_device_free(Device *device, uint64_t address);
// The simulator's view of some memory; NULL unless all of it is allocated, in one piece.
uint8_t *simtlab_device_bytes(Device *device, uint64_t address, uint64_t size);

// launches.c
bool simtlab_launch_fits(const Device *device, const Launch *launch, Occupancy *occupancy,
                         Error *error);
// Unsubmitted work with its own copy of the parameters, or NULL if the launch does not fit.
Work *simtlab_launch_work(Device *device, const Launch *launch, LaunchOrigin origin, Error *error);
Occupancy simtlab_device_occupancy(const Device *device, const Launch *launch, unsigned threads);
uint64_t simtlab_device_clusters(const Device *device, unsigned blocks_per_core, unsigned size);

// copies.c. A copy is a box of rows; the one-dimensional ones have a single row.
typedef struct {
    uint64_t address; // any pointer of the host's, or a device's
    uint64_t pitch, rows_per_slice;
} Corner;

typedef struct {
    Corner to, from;
    uint64_t width, height, depth; // the width is in bytes
    unsigned pattern_bytes;        // if not zero, it fills with `pattern` and reads nothing
    uint32_t pattern;              // one too long for this is at `from`, in the host's memory
} Copy;

static inline Copy simple_copy(uint64_t to, uint64_t from, uint64_t bytes)
{
    return (Copy){{to, bytes, 1}, {from, bytes, 1}, bytes, 1, 1, 0, 0};
}

// None if it is empty.
static inline uint64_t rows_in_copy(const Copy *copy)
{
    return copy->width ? copy->height * copy->depth : 0;
}

static inline uint64_t copy_row_offset(const Copy *copy, Corner corner, uint64_t row)
{
    return (row / copy->height * corner.rows_per_slice + row % copy->height) * corner.pitch;
}

// False if an end overruns its allocation, or is in none though its address is a device's.
bool simtlab_copy_is_valid(Device *device, const Copy *copy);
// Unsubmitted work. If it is `staged`, the source is read now rather than when it runs.
Work *simtlab_copy_work(Device *device, const Copy *copy, bool staged);
const Copy *copy_of_work(const Work *work);

// module.c. A module is the PTX of these images and this text, linked together.
typedef struct {
    const Bytes *images; // each a fatbin, a cubin, or PTX; or one code object of GCN's alone
    unsigned image_count;
    Bytes linked; // what NVIDIA's linker made of them, if it did
    const char *name, *text;
    const DeviceModule
        *twin; // the same module on another device, whose managed variables it shares
    // If it is placed, its variables are in memory already, at these addresses, in their order.
    bool is_placed;
    ARRAY(uint64_t) places;
} ModuleSource;

// A module's kernel, with what the program has set for it.
typedef struct {
    DeviceModule *module;
    const Function *function;
    Program *program; // once it is compiled
    unsigned registers;
    bool has_shared_limit, large_clusters;
    uint64_t shared_limit;
    unsigned cluster[3];
    void *handle; // that an API has given it
} DeviceKernel;

// A `text` must outlive the module, which lasts until it is unloaded or its device is closed.
DeviceModule *simtlab_module_load(Device *device, const ModuleSource *source, Error *error);
void simtlab_module_unload(DeviceModule *module);
const Module *simtlab_module_contents(const DeviceModule *module);
// What would load the module again, as it is placed now. Only for a device that is saving.
ModuleSource module_source(Arena *arena, const DeviceModule *module);
// The next of its device's modules, or NULL.
DeviceModule *module_after(const DeviceModule *module);
// The size of a fatbin, a cubin or PTX, of which only the start is known.
size_t simtlab_image_size(const void *image);
// The image in a file, to be freed, with zeros after it; or NULL.
void *simtlab_image_read(const char *path, size_t *size, Error *error);
// An image's PTX as one text, to be freed; or NULL.
char *simtlab_image_ptx(const Device *device, Bytes image, Error *error);
// A global or constant variable, or NULL.
const Symbol *simtlab_module_variable(const DeviceModule *module, const char *name);
// Each is NULL if there is no such kernel.
DeviceKernel *simtlab_module_find(DeviceModule *module, const char *name);
DeviceKernel *simtlab_module_kernel_at(DeviceModule *module, uint64_t function_address);
// Compiles the kernel on first use, and fills in what it decides of the launch.
bool simtlab_kernel_prepare(DeviceKernel *kernel, Launch *launch, Error *error);
// Both of those, by name.
bool simtlab_module_kernel(DeviceModule *module, const char *name, Launch *launch, Error *error);

// attributes.c and errors.c. These use CUDA's numbers, which the runtime and the driver share.
// False if there is no such attribute.
bool simtlab_device_attribute(const Device *device, int attribute, int *value);
int simtlab_cuda_error(ErrorKind kind);
const char *simtlab_error_name(int code);
const char *simtlab_error_text(int code);

#endif
