// The part of the CUDA runtime that kernels call: its table, copies, memory and questions.
#include "api/services/runtime.h"

#include <string.h>

enum { RUNTIME_VERSION = 13000 };

uint64_t call_answer(const Call *call, uint64_t value, size_t size)
{
    return argument(call, 0) && call_write(call, argument(call, 0), &value, size) ? SUCCESS
                                                                                  : INVALID_VALUE;
}

// A kernel can name only memory that the device has.
static uint64_t copy_in(const Call *call, Copy copy, uint64_t stream)
{
    Device *device = call->launch->device;
    bool reachable =
        device_memory_at(&device->gpu->memory, copy.to.address, 1) &&
        (copy.pattern_bytes || device_memory_at(&device->gpu->memory, copy.from.address, 1));
    if (!family_has_stream(call, stream))
        return INVALID_HANDLE;
    if (!reachable || !simtlab_copy_is_valid(device, &copy))
        return INVALID_VALUE;
    return family_enqueue(call, stream, simtlab_copy_work(device, &copy, false));
}

static uint64_t copy_async(const Call *call)
{
    return copy_in(call, simple_copy(argument(call, 0), argument(call, 1), argument(call, 2)),
                   argument(call, 4));
}

static uint64_t copy_2d_async(const Call *call)
{
    uint64_t height = argument(call, 5);
    Copy copy = {{argument(call, 0), argument(call, 1), height},
                 {argument(call, 2), argument(call, 3), height},
                 argument(call, 4),
                 height,
                 1,
                 0,
                 0};
    return copy_in(call, copy, argument(call, 7));
}

static uint64_t fill_async(const Call *call)
{
    Copy copy = simple_copy(argument(call, 0), 0, argument(call, 2));
    copy.pattern_bytes = 1;
    copy.pattern = (uint8_t)argument(call, 1);
    return copy_in(call, copy, argument(call, 3));
}

static uint64_t fill_2d_async(const Call *call)
{
    uint64_t height = argument(call, 4);
    Copy copy = {{argument(call, 0), argument(call, 1), height},
                 {0},
                 argument(call, 3),
                 height,
                 1,
                 1,
                 (uint8_t)argument(call, 2)};
    return copy_in(call, copy, argument(call, 5));
}

static uint64_t allocate(const Call *call)
{
    uint64_t address = heap_allocate_for(call, argument(call, 1));
    return address ? call_answer(call, address, sizeof address) : NO_MEMORY;
}

static uint64_t release(const Call *call)
{
    uint64_t address = argument(call, 0);
    return !address || device_memory_remove(&call->launch->device->heap_blocks, address)
               ? SUCCESS
               : INVALID_VALUE;
}

static uint64_t get_device(const Call *call)
{
    return call_answer(call, call->launch->device->gpu->number, sizeof(int));
}

static uint64_t get_device_count(const Call *call)
{
    return call_answer(call, call->launch->device->system->gpu_count, sizeof(int));
}

static uint64_t get_version(const Call *call)
{
    return call_answer(call, RUNTIME_VERSION, sizeof(int));
}

static uint64_t get_attribute(const Call *call)
{
    const Device *device = call->launch->device;
    if (argument(call, 2) >= device->system->gpu_count)
        return INVALID_DEVICE;
    int value = 0;
    return simtlab_device_attribute(device, (int)argument(call, 1), &value)
               ? call_answer(call, (uint64_t)value, sizeof value)
               : INVALID_VALUE;
}

static uint64_t peek_at_error(const Call *call)
{
    return *last_error(call);
}

static uint64_t get_error(const Call *call)
{
    uint64_t error = *last_error(call);
    *last_error(call) = SUCCESS;
    return error;
}

static uint64_t put_on_heap(const Call *call, const char *text)
{
    uint64_t address = heap_allocate(call->launch->device, strlen(text) + 1);
    return address && call_write(call, address, text, strlen(text) + 1) ? address : 0;
}

static uint64_t get_error_name(const Call *call)
{
    return put_on_heap(call, simtlab_error_name((int)argument(call, 0)));
}

static uint64_t get_error_string(const Call *call)
{
    return put_on_heap(call, simtlab_error_text((int)argument(call, 0)));
}

// The handle is the address of the graph's value.
static uint64_t set_conditional(const Call *call)
{
    return call_answer(call, argument(call, 1), sizeof(unsigned));
}

Service *runtime_service(const char *name, size_t length)
{
    static const struct {
        const char *name;
        Service *service;
    } SERVICES[] = {
        {"GetParameterBuffer", serve_get_parameter_buffer},
        {"GetParameterBufferV2", serve_get_parameter_buffer_v2},
        {"LaunchDevice", serve_launch_device},
        {"LaunchDeviceV2", serve_launch_device_v2},
        {"StreamCreateWithFlags", serve_create_stream},
        {"StreamDestroy", serve_destroy_handle},
        {"StreamWaitEvent", serve_wait_event},
        {"EventCreateWithFlags", serve_create_event},
        {"EventRecord", serve_record_event},
        {"EventRecordWithFlags", serve_record_event},
        {"EventDestroy", serve_destroy_handle},
        {"MemcpyAsync", copy_async},
        {"Memcpy2DAsync", copy_2d_async},
        {"MemsetAsync", fill_async},
        {"Memset2DAsync", fill_2d_async},
        {"Malloc", allocate},
        {"Free", release},
        {"GetDevice", get_device},
        {"GetDeviceCount", get_device_count},
        {"RuntimeGetVersion", get_version},
        {"DeviceGetAttribute", get_attribute},
        {"OccupancyMaxActiveBlocksPerMultiprocessor", serve_get_occupancy},
        {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", serve_get_occupancy},
        {"PeekAtLastError", peek_at_error},
        {"GetLastError", get_error},
        {"GetErrorName", get_error_name},
        {"GetErrorString", get_error_string},
        {"GraphSetConditional", set_conditional},
    };
    for (unsigned i = 0; i < COUNT_OF(SERVICES); i++)
        if (strlen(SERVICES[i].name) == length && memcmp(SERVICES[i].name, name, length) == 0)
            return SERVICES[i].service;
    return NULL;
}

bool service_launches(Service *service)
{
    return service == serve_launch_device || service == serve_launch_device_v2;
}

uint64_t runtime_call(const Call *call, Service *service)
{
    uint64_t result = service(call);
    bool is_error = result != SUCCESS && result < HEAP_START && service != get_error;
    if (is_error)
        *last_error(call) = result;
    return result;
}
