// OpenCL C on the device layer: compiling it for a device, and launching the result. It needs none
// of OpenCL's headers, and serves both the platform and `simtlab run FILE.cl`.
#ifndef API_OPENCL_KERNELS_KERNELS_H
#define API_OPENCL_KERNELS_KERNELS_H

#include "api/device.h"
#include "api/opencl/library/abi.h"

#define CLC_EXTENSIONS                                                       \
    "cl_khr_byte_addressable_store cl_khr_fp64 cl_khr_3d_image_writes "      \
    "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics " \
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics "   \
    "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics"

enum { CLC_BINARY_VERSION = 1 };

typedef enum {
    ARGUMENT_VALUE,
    ARGUMENT_GLOBAL,
    ARGUMENT_CONSTANT,
    ARGUMENT_LOCAL,
    ARGUMENT_IMAGE,
    ARGUMENT_SAMPLER,
} ClcArgumentKind;

typedef struct {
    const char *name, *type, *qualifiers, *access; // as in "x", "float*", "const", "read_only"
    const char *base_type; // without typedefs, and with a vector's length after a space
    ClcArgumentKind kind;
    unsigned size, alignment; // as the kernel is passed it
} ClcArgument;

typedef struct {
    const char *name, *attributes;
    unsigned required[3]; // its work-group's shape, or zeros
    ARRAY(ClcArgument) arguments;
} ClcKernel;

typedef enum { CLC_OBJECT, CLC_LIBRARY, CLC_EXECUTABLE } ClcKind;
typedef enum { CLC_BUILT, CLC_BAD_OPTIONS, CLC_NO_COMPILER, CLC_FAILED } ClcOutcome;

typedef struct {
    Arena *arena;
    ClcOutcome outcome; // unless it was built, it has only a log
    const char *log;
    ClcKind kind;
    bool prints;
    ARRAY(ClcKernel) kernels;
    Bytes code;   // an executable's image; otherwise LLVM's bitcode
    Bytes binary; // all of this, as programs save it
} ClcProgram;

// targets.c: all that differs between PTX and GCN.
typedef struct {
    const char *isa;                // as gpu.isa, and as the name of our library's bitcode
    const char *triple, *processor; // clang's options
    const char *line_tables, *output;
    const char *libclc;
    unsigned largest_group;  // that code is compiled for, unless its kernel requires a shape
    bool has_short_pointers; // to local and private memory
    const char *const *llvm_options; // optional; they end with NULL
    bool has_textures, rounds_division;
    // Optional: what makes clang's output an image.
    Bytes (*finish)(Arena *arena, Bytes output);
    // Where each argument goes among the parameters. Returns the same for the ClcImplicit.
    uint64_t (*place)(const ClcKernel *kernel, const Program *program, uint64_t *offsets);
} ClcTarget;

const ClcTarget *simtlab_clc_target(const Device *device);

// options.c. Whether it could build a text with them.
bool simtlab_clc_takes_options(const Device *device, const char *options);

// build.c
typedef struct {
    const char *name, *text;
} ClcHeader;

// The input is one of a text, a file, and programs to link.
typedef struct {
    ClcKind kind; // linking makes a library instead if the options say so
    const char *options;
    const char *text, *path;
    const ClcHeader *headers;
    unsigned header_count;
    const ClcProgram *const *inputs;
    unsigned input_count;
} ClcRequest;

// Never NULL.
ClcProgram *simtlab_clc_build(const Device *device, const ClcRequest *request);
// NULL unless it is a whole binary of this version, for this device.
ClcProgram *simtlab_clc_read(const Device *device, Bytes binary);
void simtlab_clc_free(ClcProgram *program);
DeviceModule *simtlab_clc_load(Device *device, const ClcProgram *program, Error *error);

// clang.c. What OpenCL needs, if this simtlab was built without it; or NULL.
const char *clc_not_built(void);
// Where each is, or else where it should be.
const char *clc_clang(Arena *arena);
const char *clc_libclc_folder(Arena *arena);
bool simtlab_clc_has_compiler(const Device *device);

// launch.c
typedef struct {
    const ClcProgram *program;
    const ClcKernel *kernel;
    Launch launch; // prepared, and with its grid and block
    unsigned dimensions, offset[3];
    // Each argument's bytes. A pointer to local memory has the uint64_t size of what it points to.
    const uint8_t *const *values;
} ClcLaunch;

// Unsubmitted work, in the order that it must run. There is no second if the kernel cannot print.
bool simtlab_clc_launch(Device *device, const ClcLaunch *launch, Work *works[2], Error *error);
// With the kernel's own. It needs no grid or block.
uint64_t simtlab_clc_local_bytes(const ClcLaunch *launch);

#endif
