// What the parts of the device's runtime share.
#ifndef API_SERVICES_RUNTIME_H
#define API_SERVICES_RUNTIME_H

#include "api/services/services.h"

// As CUDA numbers them.
enum {
    SUCCESS,
    INVALID_VALUE,
    NO_MEMORY,
    INVALID_FUNCTION = 98,
    INVALID_DEVICE = 101,
    INVALID_HANDLE = 400
};

// runtime.c. Writes where the first argument points, and returns the call's result.
uint64_t call_answer(const Call *call, uint64_t value, size_t size);

// streams.c
bool family_has_stream(const Call *call, uint64_t stream);
// The work can start once the call that made it has returned.
uint64_t family_enqueue(const Call *call, uint64_t stream, Work *work);
// The calling thread's.
uint64_t *last_error(const Call *call);
Service serve_create_stream, serve_create_event, serve_destroy_handle, serve_record_event,
    serve_wait_event;

// children.c
Service serve_get_parameter_buffer, serve_get_parameter_buffer_v2, serve_launch_device,
    serve_launch_device_v2, serve_get_occupancy;

#endif
