// What the parts of the OpenCL platform share. It is OpenCL 1.2, with one device.
#ifndef API_OPENCL_PLATFORM_H
#define API_OPENCL_PLATFORM_H

// The dispatch table has a place for every version's calls.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

#include "api/opencl/kernels/kernels.h"
#include "api/process.h"

// Returns from the calling function unless a call succeeds, or a condition holds.
#define TRY(call)                \
    do {                         \
        cl_int code_ = (call);   \
        if (code_ != CL_SUCCESS) \
            return code_;        \
    } while (0)

#define REQUIRE(condition, code) \
    do {                         \
        if (!(condition))        \
            return CL_##code;    \
    } while (0)

// calls.c. A call starts with this, which holds the lock until the end of the block.
#define IN_CALL __attribute__((cleanup(leave_call), unused)) int entered = enter_call()
int enter_call(void);
void leave_call(const int *entered);
// Without the lock, just before the program's call returns.
void call_later(void (*function)(void *data), void *data);

// The body of a call that returns an object, which `call` is to leave in `made`.
#define CREATE(Type, call)      \
    IN_CALL;                    \
    Type made = NULL;           \
    cl_int outcome = (call);    \
    if (errcode_ret)            \
        *errcode_ret = outcome; \
    return made

// objects.c
typedef enum { CONTEXT, QUEUE, MEMORY, SAMPLER, PROGRAM, KERNEL, EVENT } ObjectType;

// It goes first in every object, which lasts while the program or another object needs it.
typedef struct {
    const cl_icd_dispatch *dispatch;
    ObjectType type;
    cl_uint references; // the program's
    unsigned holds;     // other objects'
    cl_context context; // that it holds; a context's is itself
    // Optional. It may hold the object instead, and is then called again.
    void (*destroy)(void *object);
} Object;

void *create_object(ObjectType type, size_t size, cl_context context,
                    void (*destroy)(void *object));
// Whether a handle that the program gave is one.
bool is_a(ObjectType type, const void *handle);
// Returns the object.
void *hold(void *object);
// The object may be NULL.
void let_go(void *object);
// Zeroed beyond the copy, by a byte.
void *duplicate(const void *bytes, size_t size);

// The last three arguments of a call that asks for information.
typedef struct {
    size_t room;
    void *value;
    size_t *size;
} Query;

cl_int answer_bytes(Query query, const void *bytes, size_t size);
cl_int answer_text(Query query, const char *text);
// A case of a switch in a function that has a `query`.
#define ANSWER(name, Type, ...) \
    case name:                  \
        return answer_bytes(query, (Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))
#define ANSWER_TEXT(name, text) \
    case name:                  \
        return answer_text(query, text)

// dispatch.c
extern const cl_icd_dispatch DISPATCH;

// devices.c
enum { BUFFER_ALIGNMENT = 128, LARGEST_SIDE = 16384, LARGEST_VOLUME = 2048, MOST_LAYERS = 2048 };
enum { LARGEST_IMAGE_BUFFER = 1 << 27 };

struct _cl_platform_id {
    const cl_icd_dispatch *dispatch;
};

struct _cl_device_id {
    const cl_icd_dispatch *dispatch;
};

extern struct _cl_platform_id the_platform;
extern struct _cl_device_id the_device;

// Whether a valid type of device is ours.
cl_int match_device_type(cl_device_type type);
// For a list that may be empty.
cl_int check_devices(cl_uint count, const cl_device_id *devices);
size_t largest_work_group(void);
void largest_work_items(size_t sizes[3]);

static inline uint64_t setting(const char *key)
{
    return simtlab_device_setting(simtlab_process_device(), key);
}

// The least that OpenCL allows, as on NVIDIA's GPUs.
static inline uint64_t largest_allocation(void)
{
    return setting("memory.size") / 4;
}

static inline System *the_system(void)
{
    return simtlab_process_device()->system;
}

// contexts.c
struct _cl_context {
    Object object;
    cl_context_properties *properties;
    size_t property_bytes;
};

// queues.c
struct _cl_command_queue {
    Object object;
    cl_command_queue_properties properties;
    uint64_t number;
    Work *last;
};

// memory.c. The rows and slices of a box, on the host or on the device.
typedef struct {
    uint64_t address;
    size_t row_pitch, slice_pitch;
} Place;

typedef struct Mapping Mapping;
typedef struct Destructor Destructor;

struct _cl_mem {
    Object object;
    cl_mem_object_type type;
    cl_mem_flags flags;
    size_t size;
    uint64_t address;
    cl_mem parent; // whose memory it is in, at this offset
    size_t offset;
    uint8_t *host;   // the program's, with CL_MEM_USE_HOST_PTR
    uint8_t *shadow; // otherwise, where it is mapped to
    Mapping *mappings;
    Destructor *destructors;

    // Of an image. The layers of an array are its last dimension.
    cl_image_format format;
    size_t texel_bytes, extent[3];
    size_t host_row_pitch, host_slice_pitch;
    uint64_t handle; // as kernels are given it
};

cl_int check_memory_flags(cl_mem_flags flags, const void *host);
// Adds to the flags of an object that shares its parent's memory.
cl_int inherit_flags(cl_mem parent, cl_mem_flags *flags);
// With memory of its own, unless it has a parent. NULL if there is no room.
cl_mem create_memory(cl_context context, cl_mem_flags flags, size_t size, cl_mem parent,
                     size_t offset);
// Copies in its first contents, and waits for that.
void upload(cl_mem memory, Place to, Place from, const size_t box[3]);

static inline bool is_memory(cl_mem memory)
{
    return is_a(MEMORY, memory);
}

static inline bool is_buffer(cl_mem memory)
{
    return is_memory(memory) && memory->type == CL_MEM_OBJECT_BUFFER;
}

static inline bool is_image(cl_mem memory)
{
    return is_memory(memory) && memory->type != CL_MEM_OBJECT_BUFFER;
}

// formats.c
cl_int check_format(const cl_image_format *format, size_t *texel_bytes);
// The colour is four floats, ints or unsigned ints, as the format's type needs.
void encode_texel(cl_image_format format, const void *colour, uint8_t texel[16]);
// Gives an image its handle. False if there is no room.
bool publish_image(cl_mem image);

// images.c. Fills in the pitches that a program left as zero, and checks the others. The layers of
// a one-dimensional array then count as its rows.
bool settle_host_pitches(cl_mem_object_type type, const size_t box[3], Place *host);

static inline bool has_slices(cl_mem_object_type type)
{
    return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
           type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

// With no gaps between its rows.
static inline Place packed_place(uint64_t address, const size_t box[3])
{
    return (Place){address, box[0], box[0] * box[1]};
}

// samplers.c
struct _cl_sampler {
    Object object;
    cl_bool normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
    uint64_t bits; // as kernels are given it
};

// programs.c
struct _cl_program {
    Object object;
    char *source, *options, *log;
    cl_build_status status;
    ClcProgram *built;    // or NULL
    DeviceModule *module; // once it is built as an executable
    unsigned kernels;
};

// kernels.c
typedef struct {
    uint8_t *bytes; // NULL until it is set
    cl_mem memory;  // which the program must keep until the kernel is enqueued
} Argument;

struct _cl_kernel {
    Object object;
    cl_program program;
    const ClcKernel *interface;
    Argument *arguments;
};

// Does not return if simtlab cannot run the kernel. The launch's `values` are to be freed.
ClcLaunch prepare_kernel(cl_kernel kernel);
size_t largest_group_of(const ClcLaunch *launch);

// commands.c. Each command is an event, whether or not the program asks for it.
typedef struct Part Part;
typedef struct Held Held;
typedef struct Listener Listener;

struct _cl_event {
    Object object;
    cl_command_queue queue; // NULL for a user event
    cl_command_type type;
    cl_int status;
    Work *work;   // a user event has none until something waits for it
    Work *launch; // the part that is one, until the command ends
    cl_ulong queued, submitted, started, ended;
    Part *parts, *last_part;
    Held *held;
    void *storage; // that its parts read
    cl_event next_finished;
    Listener *listeners; // of a user event
};

// The last three arguments of a call that enqueues.
typedef struct {
    cl_uint count;
    const cl_event *events;
    cl_event *result;
} Order;

cl_int check_order(cl_command_queue queue, Order order);
// Nothing may fail between this and submit_command.
cl_event begin_command(cl_command_queue queue, cl_command_type type, Order order);
// Keeps the object until the command has ended.
void command_uses(cl_event command, void *object);
// The unsubmitted work follows any other part. It may be NULL.
void add_part(cl_event command, Work *work);
cl_int submit_command(cl_event command, Order order, bool blocks);
// Lets go of what finished commands were using.
void collect_finished(void);
cl_int wait_for_work(Work *work);

// events.c
cl_event create_event(cl_context context, cl_command_type type);
Work *work_of_event(cl_event event);

// transfers.c. A box is bytes, rows and slices. Returns how many copies move it.
size_t copies_for_box(Place to, Place from, const size_t box[3], size_t index, Copy *copy);
Work *copy_work(const Copy *copy);
void add_copy(cl_event command, Place to, Place from, const size_t box[3]);
// A whole command. `other` is a second object that it uses, or NULL.
typedef struct {
    cl_command_type type;
    cl_mem memory, other;
    Place to, from;
    size_t box[3];
    bool blocks;
} Transfer;

cl_int enqueue_transfer(cl_command_queue queue, const Transfer *transfer, Order order);
// Fills `to` with a pattern, and has no `from`.
cl_int enqueue_fill(cl_command_queue queue, const Transfer *transfer, const void *pattern,
                    size_t pattern_bytes, Order order);
// The queue, the order, the object and its kind, and that the host may read or write it so.
cl_int check_access(cl_command_queue queue, cl_mem memory, bool (*is_kind)(cl_mem),
                    cl_map_flags by_host, Order order);
cl_int check_overlap(const Transfer *transfer);

static inline bool is_within(size_t offset, size_t size, size_t whole)
{
    return size > 0 && offset <= whole && size <= whole - offset;
}

static inline Place linear_place(uint64_t address)
{
    return (Place){address, 0, 0};
}

// image_transfers.c. Checks a region of an image, and finds its place and its box.
cl_int locate_region(cl_mem image, const size_t *origin, const size_t *region, Place *place,
                     size_t box[3]);

// maps.c
unsigned count_mappings(cl_mem memory);
void forget_mappings(cl_mem memory);

#endif
