// What the parts of libcuda share. libcudart is built on these calls, so every handle and pointer
// means the same in both.
#ifndef API_CUDA_DRIVER_H
#define API_CUDA_DRIVER_H

#include "api/cuda/for_runtime.h"
#include "api/handles.h"
#include "api/process.h"
#include "api/saved/saving.h"

// Returns from the calling function unless a call succeeds, or a condition holds.
#define TRY(call)                  \
    do {                           \
        CUresult code_ = (call);   \
        if (code_ != CUDA_SUCCESS) \
            return code_;          \
    } while (0)

#define REQUIRE(condition, code)      \
    do {                              \
        if (!(condition))             \
            return CUDA_ERROR_##code; \
    } while (0)

// Sets what a pointer argument points to, if it is there.
#define ANSWER(pointer, value) \
    ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)
#define MAYBE_ANSWER(pointer, value) (void)ANSWER(pointer, value)

// How a call begins. The second also declares `context`, the thread's current one.
#define ENTER \
    LOCKED;   \
    TRY(check_initialised())
#define ENTER_CONTEXT         \
    ENTER;                    \
    CUcontext context = NULL; \
    TRY(current_context(&context))

// A growable array that is freed by itself.
#define APPEND(array, item)                                                                        \
    do {                                                                                           \
        if ((array).count == (array).capacity)                                                     \
            (array).items = regrow((array).items, &(array).capacity, sizeof(__typeof__(item)[1])); \
        (array).items[(array).count++] = (item);                                                   \
    } while (0)

typedef ARRAY(CUgraphNode) Nodes;

struct CUctx_st {
    Device *device;
    CUcontext next;
    uint64_t number;
    unsigned flags, retains;
    bool is_primary, active;
    ErrorKind failure; // that cost it some work, once a reset of another has cleared the system's
    CUstream streams;  // the legacy one first
    CUmodule modules;
    CUfunc_cache cache_preference;
    size_t printf_limit, pending_limit;
};

// What a region was allocated as. Its owner is then its context.
enum {
    AS_MEMORY = 1,
    AS_HOST,
    AS_REGISTERED,
    AS_POOLED,
    AS_GRAPHS,
    AS_MAPPING,
    AS_ARRAY,
    AS_OBJECT
};

// init.c
CUresult check_initialised(void);
CUresult find_device(CUdevice ordinal, Device **device);
// Says once that a use of a call is not implemented, and returns the code for that.
CUresult not_supported(const char *what);
void *regrow(void *items, unsigned *capacity, size_t size);

static inline System *the_system(void)
{
    return simtlab_process_device()->system;
}

static inline Work *as_step(StepKind kind, Work *work)
{
    return simtlab_saving_step(simtlab_process_device(), kind, work);
}

static inline CUresult as_result(ErrorKind kind)
{
    return (CUresult)simtlab_cuda_error(kind);
}

// contexts.c. A device that has failed fails this too.
CUresult current_context(CUcontext *context);
bool is_context(CUcontext context);
CUresult context_failure(CUcontext context);
CUresult wait_for_context(CUcontext context);
// Lets the devices that have asked for it reach a new region.
void share_with_peers(Region *region);

// memory.c
CUresult allocate_as(CUcontext context, unsigned purpose, RegionRequest request, Region **region);
// The region that starts here and was allocated so, or NULL.
Region *allocated_as(uint64_t address, unsigned purpose);
// A device's number or HOST_PLACE.
CUresult find_place(CUmemLocation location, int *place);

// pools.c. Sets of devices have a bit for each.
CUresult apply_access(const CUmemAccessDesc *accesses, size_t count, uint64_t *gpus);
void let_reach(Region *region, uint64_t gpus);

// One operation, as a stream is given it or a graph holds it.
typedef struct {
    CUgraphNodeParams description;
    CUcontext context;
    Launch launch; // of a kernel node
    Copy copy;     // of a copy or a fill
    bool staged;
    // A kernel node outlives its module, so it keeps these of its function.
    uint64_t function_number;
    unsigned argument_count, parameter_bytes;
    void *storage; // what its pointers point to, if it owns that
} Command;

// streams.c
struct CUstream_st {
    CUcontext context;
    CUstream next;
    Work *last;
    uint64_t number;
    const void *thread; // whose default stream it is
    unsigned flags;
    int priority;
    bool destroyed; // but it stays listed until its work is done

    struct Capture *capture;
    Nodes frontier; // that the next captured node will depend on
};

// Turns a built-in handle into its stream, and checks any other.
CUresult find_stream(CUstream *stream);
// To the range that its GPU has.
int clamp_priority(CUcontext context, int priority);
CUstream create_stream(CUcontext context, unsigned flags);
void destroy_streams(CUcontext context);
// Submits work in the stream's order.
void stream_append(CUstream stream, Work *work);
// A stream that is being captured and that this one would have to wait for, or NULL.
CUstream captured_ahead_of(CUstream stream);
// Fails if the stream is being captured, or would have to wait for one that is.
CUresult check_not_captured(CUstream stream);
// Runs the command in a stream that may not have been found yet, or captures it.
CUresult stream_run(CUstream stream, const Command *command);
// Waits for what a stream has been given.
CUresult stream_wait(CUstream stream);

// capture.c. For a call that a capture cannot record, unless its mode and the thread's allow that.
CUresult check_safe_during_capture(void);

// events.c
struct CUevent_st {
    CUcontext context;
    unsigned flags;
    Work *work;       // NULL until it is recorded
    uint64_t capture; // the number of the one that it was last recorded in, or zero
    Nodes frontier;
};

bool is_event(CUevent event);
// Unsubmitted work that notes the time.
Work *recording_work(void);

// commands.c. Describing one checks it, and works out its launch or its copy.
CUresult command_describe(Command *command, CUcontext context,
                          const CUgraphNodeParams *description);
// Makes `to` a copy that owns all that it points to.
void command_keep(Command *to, const Command *from);
void command_free(Command *command);
// Unsubmitted work. NULL if it cannot be done, with the reason in *result.
Work *command_work(const Command *command, LaunchOrigin origin, CUresult *result);

// launch.c, copies.c, memory_operations.c and pools.c: their parts of that.
CUresult describe_launch(Command *command);
CUresult apply_launch_attribute(CUcontext context, Launch *launch, CUlaunchAttributeID id,
                                const CUlaunchAttributeValue *value);
CUresult apply_launch_attributes(CUcontext context, Launch *launch, const CUlaunchConfig *config);
CUresult describe_copy(Command *command);
CUresult describe_fill(Command *command);
CUresult describe_memory_operations(const Command *command);
Work *memory_operations_work(const Command *command);
CUresult reserve_for_graph(Command *command);
// Counts the nodes that allocate there, by +1 or -1, and returns how many there are.
unsigned hold_graph_allocation(CUdeviceptr address, int change);
CUresult check_graph_allocation(CUdeviceptr address, bool may_be_live);
Work *allocation_work(const Command *command);
Work *release_work(CUdeviceptr address);

// modules.c and libraries.c
struct CUmod_st {
    DeviceModule *loaded;
    CUcontext context;
    CUmodule next;
    CUlibrary library;
    CUfunction functions;
};

struct CUfunc_st {
    DeviceKernel *kernel;
    CUmodule module;
    CUfunction next;
    uint64_t number;
    int carveout;
    // For the oldest way to launch.
    unsigned block[3], shared_bytes, parameter_bytes;
    uint8_t *parameters;
};

// `image` may be nvcc's wrapper round a fatbin. `log` may be NULL.
CUresult load_module(CUcontext context, const void *image, const DeviceModule *twin,
                     CUmodule *module, Error *log);
void unload_module(CUmodule module);
bool is_wrapper(const void *image);
// The bytes are to be freed, and have zeros after them.
CUresult read_image_file(const char *path, void **image, size_t *size);
// Also takes a library's kernel, for the current context.
CUresult find_function(CUfunction *function);
CUresult function_of_kernel(CUkernel kernel, CUfunction *function);
// Does not return if simtlab cannot run the kernel.
void prepare_launch(CUfunction function, Launch *launch);

// arrays.c
struct CUarray_st {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    uint64_t address, pitch;
    unsigned element_bytes;
    bool is_level; // of a mipmapped array, which owns it
};

struct CUmipmappedArray_st {
    unsigned level_count;
    CUarray levels[];
};

bool is_array(CUarray array);
bool is_mipmapped_array(CUmipmappedArray array);
// Zero for a format that is not implemented.
unsigned channel_bytes(CUarray_format format);

#endif
