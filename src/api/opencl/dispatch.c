// The table through which the ICD loader reaches every call.
#include "api/opencl/platform.h"

// clang-format off
#define PRESENT(X) \
    X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) X(CreateContextFromType) \
    X(RetainContext) X(ReleaseContext) X(GetContextInfo) X(CreateCommandQueue) \
    X(RetainCommandQueue) X(ReleaseCommandQueue) X(GetCommandQueueInfo) X(CreateBuffer) \
    X(CreateImage2D) X(CreateImage3D) X(RetainMemObject) X(ReleaseMemObject) \
    X(GetSupportedImageFormats) X(GetMemObjectInfo) X(GetImageInfo) X(CreateSampler) \
    X(RetainSampler) X(ReleaseSampler) X(GetSamplerInfo) X(CreateProgramWithSource) \
    X(CreateProgramWithBinary) X(RetainProgram) X(ReleaseProgram) X(BuildProgram) \
    X(UnloadCompiler) X(GetProgramInfo) X(GetProgramBuildInfo) X(CreateKernel) \
    X(CreateKernelsInProgram) X(RetainKernel) X(ReleaseKernel) X(SetKernelArg) X(GetKernelInfo) \
    X(GetKernelWorkGroupInfo) X(WaitForEvents) X(GetEventInfo) X(RetainEvent) X(ReleaseEvent) \
    X(GetEventProfilingInfo) X(Flush) X(Finish) X(EnqueueReadBuffer) X(EnqueueWriteBuffer) \
    X(EnqueueCopyBuffer) X(EnqueueReadImage) X(EnqueueWriteImage) X(EnqueueCopyImage) \
    X(EnqueueCopyImageToBuffer) X(EnqueueCopyBufferToImage) X(EnqueueMapBuffer) \
    X(EnqueueMapImage) X(EnqueueUnmapMemObject) X(EnqueueNDRangeKernel) X(EnqueueTask) \
    X(EnqueueNativeKernel) X(EnqueueMarker) X(EnqueueWaitForEvents) X(EnqueueBarrier) \
    X(GetExtensionFunctionAddress) X(SetEventCallback) X(CreateSubBuffer) \
    X(SetMemObjectDestructorCallback) X(CreateUserEvent) X(SetUserEventStatus) \
    X(EnqueueReadBufferRect) X(EnqueueWriteBufferRect) X(EnqueueCopyBufferRect) \
    X(CreateSubDevices) X(RetainDevice) X(ReleaseDevice) X(CreateImage) \
    X(CreateProgramWithBuiltInKernels) X(CompileProgram) X(LinkProgram) X(UnloadPlatformCompiler) \
    X(GetKernelArgInfo) X(EnqueueFillBuffer) X(EnqueueFillImage) X(EnqueueMigrateMemObjects) \
    X(EnqueueMarkerWithWaitList) X(EnqueueBarrierWithWaitList) \
    X(GetExtensionFunctionAddressForPlatform) X(CreateCommandQueueWithProperties)

// Those of other versions, and of extensions that the platform does not list.
#define ABSENT(X) \
    X(SetCommandQueueProperty) X(CreateFromGLBuffer) X(CreateFromGLTexture2D) \
    X(CreateFromGLTexture3D) X(CreateFromGLRenderbuffer) X(GetGLObjectInfo) X(GetGLTextureInfo) \
    X(EnqueueAcquireGLObjects) X(EnqueueReleaseGLObjects) X(GetGLContextInfoKHR) \
    X(CreateSubDevicesEXT) X(RetainDeviceEXT) X(ReleaseDeviceEXT) X(CreateEventFromGLsyncKHR) \
    X(CreateFromGLTexture) X(CreateFromEGLImageKHR) X(EnqueueAcquireEGLObjectsKHR) \
    X(EnqueueReleaseEGLObjectsKHR) X(CreateEventFromEGLSyncKHR) X(CreatePipe) X(GetPipeInfo) \
    X(SVMAlloc) X(SVMFree) X(EnqueueSVMFree) X(EnqueueSVMMemcpy) X(EnqueueSVMMemFill) \
    X(EnqueueSVMMap) X(EnqueueSVMUnmap) X(CreateSamplerWithProperties) X(SetKernelArgSVMPointer) \
    X(SetKernelExecInfo) X(GetKernelSubGroupInfoKHR) X(CloneKernel) X(CreateProgramWithIL) \
    X(EnqueueSVMMigrateMem) X(GetDeviceAndHostTimer) X(GetHostTimer) X(GetKernelSubGroupInfo) \
    X(SetDefaultDeviceCommandQueue) X(SetProgramReleaseCallback) \
    X(SetProgramSpecializationConstant) X(CreateBufferWithProperties) \
    X(CreateImageWithProperties) X(SetContextDestructorCallback)
// clang-format on

#define DEFINE_ABSENT(name)                                                                        \
    static void absent_##name(void)                                                                \
    {                                                                                              \
        IN_CALL;                                                                                   \
        simtlab_process_refuse("the program called cl" #name ", which is not in core OpenCL 1.2"); \
    }
ABSENT(DEFINE_ABSENT)

#define PRESENT_ENTRY(name) .cl##name = cl##name,
#define ABSENT_ENTRY(name) .cl##name = (__typeof__(DISPATCH.cl##name))absent_##name,

const cl_icd_dispatch DISPATCH = {.clGetPlatformIDs = clIcdGetPlatformIDsKHR,
                                  PRESENT(PRESENT_ENTRY) ABSENT(ABSENT_ENTRY)};

void *clGetExtensionFunctionAddress(const char *name)
{
    return name && strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)clIcdGetPlatformIDsKHR
                                                               : NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    return platform == &the_platform ? clGetExtensionFunctionAddress(name) : NULL;
}
