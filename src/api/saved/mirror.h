// Tells the host's writes to pinned, registered and managed memory from the device's, by keeping a
// copy of it. The device's reach a resumed run as patches. For managed memory, which kernels may
// rewrite many times unseen, that is put off until the host looks: meanwhile a chunk is stale.
#ifndef API_SAVED_MIRROR_H
#define API_SAVED_MIRROR_H

#include "api/saved/container.h"
#include "gpu/system.h"

typedef enum { RECORD_STEP = 1, RECORD_BOUNDARY, RECORD_PATCH, RECORD_STALE } Record;

typedef struct {
    System *system;
    DeviceMemory table; // of a Mirror for each region
    Writer *writer;     // NULL when resuming
    uint64_t misread;   // then, the address of a stale chunk that the host has touched; or zero
} Mirrors;

// A digest of what the host has written among these bytes since they were last looked at, or zero.
// All of a managed region is looked at.
uint64_t mirror_host_writes(Mirrors *mirrors, const Region *region, uint64_t offset, uint64_t size);
// Records what has changed since that.
void mirror_device_writes(Mirrors *mirrors, const Region *region, uint64_t offset, uint64_t size);
// Reads and applies the rest of a patch or of a stale chunk's record.
void mirror_follow(Mirrors *mirrors, Reader *reader, Record record);
// Before a region is freed.
void mirror_forget(Mirrors *mirrors, const Region *region);
void mirrors_close(Mirrors *mirrors);

#endif
