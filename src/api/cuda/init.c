// Starting the driver, and what it says about devices.
#include <stdlib.h>
#include <string.h>

#include "api/cuda/driver.h"

static bool initialised;

CUresult check_initialised(void)
{
    REQUIRE(!simtlab_process_in_callback(), NOT_PERMITTED);
    if (simtlab_process_is_forked()) {
        if (initialised)
            simtlab_process_warn(FORK_ADVICE);
        initialised = false;
    }
    return initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult not_supported(const char *what)
{
    static Handles said;
    if (!simtlab_handle_find(&said, what))
        simtlab_process_warn("%s is not implemented", what);
    simtlab_handle_add(&said, what, 0);
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *regrow(void *items, unsigned *capacity, size_t size)
{
    unsigned grown = 2 * *capacity + 2;
    void *moved = simtlab_zeroed(grown * size);
    if (items)
        memcpy(moved, items, *capacity * size);
    free(items);
    *capacity = grown;
    return moved;
}

CUresult cuInit(unsigned Flags)
{
    LOCKED;
    REQUIRE(Flags == 0, INVALID_VALUE);
    simtlab_process_device();
    initialised |= !simtlab_process_is_forked();
    return check_initialised();
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    return ANSWER(driverVersion, CUDA_VERSION);
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    REQUIRE(pStr, INVALID_VALUE);
    *pStr = NULL;
#define ERROR_CODE(name) *pStr = error == (name) ? #name : *pStr;
#include "cuda_results.def"
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    TRY(cuGetErrorName(error, pStr));
    const char *text = simtlab_error_text((int)error);
    if (text != simtlab_error_name((int)error))
        *pStr = text;
    return CUDA_SUCCESS;
}

CUresult find_device(CUdevice ordinal, Device **device)
{
    REQUIRE(ordinal >= 0 && (unsigned)ordinal < the_system()->gpu_count, INVALID_DEVICE);
    MAYBE_ANSWER(device, simtlab_process_device() + ordinal);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER;
    return ANSWER(count, (int)the_system()->gpu_count);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER;
    TRY(find_device(ordinal, NULL));
    return ANSWER(device, ordinal);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER;
    Device *device;
    TRY(find_device(dev, &device));
    REQUIRE(name && len > 0, INVALID_VALUE);
    snprintf(name, (size_t)len, "%s", simtlab_device_name(device));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    ENTER;
    TRY(find_device(dev, NULL));
    return ANSWER(uuid, ((CUuuid){{'s', 'i', 'm', 't', 'l', 'a', 'b', [15] = (char)dev}}));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    ENTER;
    TRY(find_device(dev, NULL));
    return ANSWER(bytes, the_system()->space.capacity);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER;
    Device *device;
    TRY(find_device(dev, &device));
    REQUIRE(pi && simtlab_device_attribute(device, (int)attrib, pi), INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice dev)
{
    TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, dev));
    return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, dev);
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    int bus;
    TRY(cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, dev));
    REQUIRE(pciBusId && len > 0, INVALID_VALUE);
    snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", (unsigned)bus);
    return CUDA_SUCCESS;
}

// The domain and the function may each be left out.
CUresult cuDeviceGetByPCIBusId(CUdevice *dev, const char *pciBusId)
{
    REQUIRE(pciBusId && strchr(pciBusId, ':'), INVALID_VALUE);
    const char *colon = strchr(pciBusId, ':');
    return cuDeviceGet(dev,
                       (int)strtol(strchr(colon + 1, ':') ? colon + 1 : pciBusId, NULL, 16) - 1);
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    ENTER;
    TRY(find_device(dev, NULL));
    TRY(find_device(peerDev, NULL));
    return ANSWER(canAccessPeer, dev != peerDev);
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attrib, CUdevice srcDevice,
                                 CUdevice dstDevice)
{
    int can;
    TRY(cuDeviceCanAccessPeer(&can, srcDevice, dstDevice));
    REQUIRE(can, INVALID_DEVICE);
    REQUIRE(attrib >= CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK &&
                attrib <= CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED,
            INVALID_VALUE);
    return ANSWER(value, attrib == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ||
                             attrib == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
}

// With no profiler attached, these do nothing on a real device either.
CUresult cuProfilerStart(void)
{
    return CUDA_SUCCESS;
}

CUresult cuProfilerStop(void)
{
    return CUDA_SUCCESS;
}
