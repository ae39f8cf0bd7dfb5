// The functions that kernels call and no PTX defines: printf, assert, malloc and the device's
// runtime. Each is given a body of one instruction, which asks for the service.
#ifndef API_SERVICES_SERVICES_H
#define API_SERVICES_SERVICES_H

#include "api/device.h"

typedef struct Family Family;

typedef struct {
    KernelWork kernel;
    Device *device;
    Family *family; // once it has used the device's runtime
    uint8_t parameters[];
} LaunchWork;

// One thread's call.
typedef struct {
    LaunchWork *launch;
    Warp *warp;
    unsigned lane;
    const Instruction *instruction;
    uint64_t frame; // in its local memory
} Call;

// Returns the function's result.
typedef uint64_t Service(const Call *call);

// services.c
void define_services(Module *module);
void serve_calls(Warp *warp, SimtlabLanes lanes);
// Up to eight bytes of an argument, from an offset in it. A missing one is zero.
uint64_t argument_at(const Call *call, unsigned index, unsigned offset);
// Each takes a generic address, and faults the thread if it is bad.
bool call_read(const Call *call, uint64_t address, void *to, size_t size);
bool call_write(const Call *call, uint64_t address, const void *from, size_t size);

static inline uint64_t argument(const Call *call, unsigned index)
{
    return argument_at(call, index, 0);
}

// libc.c
Service serve_printf, serve_assert, serve_malloc, serve_free;
uint64_t heap_allocate(Device *device, uint64_t size);
// The same, for memory that the program is to fill and to free.
uint64_t heap_allocate_for(const Call *call, uint64_t size);

// runtime.c. `name` has lost its prefix, as in "LaunchDevice".
Service *runtime_service(const char *name, size_t length);
bool service_launches(Service *service);
// Returns a runtime call's result, which it also keeps as the thread's last error.
uint64_t runtime_call(const Call *call, Service *service);

// streams.c
void family_destroy(Family *family);

#endif
