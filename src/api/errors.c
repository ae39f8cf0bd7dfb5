// CUDA's error codes and their names.
#include <driver_types.h>

#include "api/device.h"

int simtlab_cuda_error(ErrorKind kind)
{
    static const cudaError_t CODES[] = {
        [ERROR_REFUSED] = cudaErrorNotSupported,
        [ERROR_LAUNCH_SHAPE] = cudaErrorInvalidConfiguration,
        [ERROR_LAUNCH_SHARED] = cudaErrorInvalidValue,
        [ERROR_LAUNCH_CLUSTER] = cudaErrorInvalidClusterSize,
        [ERROR_LAUNCH_COOPERATIVE] = cudaErrorCooperativeLaunchTooLarge,
        [ERROR_LAUNCH_RESOURCES] = cudaErrorLaunchOutOfResources,
        [ERROR_ADDRESS] = cudaErrorIllegalAddress,
        [ERROR_MISALIGNED] = cudaErrorMisalignedAddress,
        [ERROR_BAD_INSTRUCTION] = cudaErrorIllegalInstruction,
        [ERROR_BAD_CALL] = cudaErrorInvalidPc,
        [ERROR_TRAP] = cudaErrorLaunchFailure,
        [ERROR_ASSERT] = cudaErrorAssert,
        [ERROR_DEADLOCK] = cudaErrorLaunchTimeout,
        [ERROR_MODEL] = cudaErrorUnknown,
        [ERROR_CYCLE_LIMIT] = cudaErrorLaunchTimeout,
        [ERROR_INTERRUPTED] = cudaErrorLaunchFailure,
        [ERROR_NO_MEMORY] = cudaErrorMemoryAllocation,
    };
    return (int)CODES[kind];
}

const char *simtlab_error_name(int code)
{
#define ERROR_CODE(name) \
    if (code == (name))  \
        return #name;
#include "cuda_errors.def"
    return "unrecognized error code";
}

// The wording is that which programs and their users know.
const char *simtlab_error_text(int code)
{
    static const struct {
        int code;
        const char *text;
    } TEXTS[] = {
        {cudaSuccess, "no error"},
        {cudaErrorInvalidValue, "invalid argument"},
        {cudaErrorMemoryAllocation, "out of memory"},
        {cudaErrorInvalidConfiguration, "invalid configuration argument"},
        {cudaErrorInvalidPitchValue, "invalid pitch argument"},
        {cudaErrorInvalidSymbol, "invalid device symbol"},
        {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
        {cudaErrorInvalidDeviceFunction, "invalid device function"},
        {cudaErrorInvalidDevice, "invalid device ordinal"},
        {cudaErrorInvalidResourceHandle, "invalid resource handle"},
        {cudaErrorNotReady, "device not ready"},
        {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
        {cudaErrorLaunchOutOfResources, "too many resources requested for launch"},
        {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
        {cudaErrorIllegalInstruction, "an illegal instruction was encountered"},
        {cudaErrorMisalignedAddress, "misaligned address"},
        {cudaErrorInvalidPc, "invalid program counter"},
        {cudaErrorLaunchFailure, "unspecified launch failure"},
        {cudaErrorAssert, "device-side assert triggered"},
        {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
        {cudaErrorPeerAccessAlreadyEnabled, "peer access is already enabled"},
        {cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
        {cudaErrorNotSupported, "operation not supported"},
    };
    for (unsigned i = 0; i < COUNT_OF(TEXTS); i++)
        if (TEXTS[i].code == code)
            return TEXTS[i].text;
    return simtlab_error_name(code);
}
