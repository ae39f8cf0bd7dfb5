// What the platform and its device say that they are. The device is the system's first GPU.
#include "api/opencl/platform.h"

#define VERSION "OpenCL 1.2 simtlab " SIMTLAB_VERSION

enum { LINE_BYTES_TOLD = 128, PARAMETER_BYTES = 4096 };

struct _cl_platform_id the_platform = {&DISPATCH};
struct _cl_device_id the_device = {&DISPATCH};

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    REQUIRE(platforms ? room > 0 : count != NULL, INVALID_VALUE);
    if (platforms)
        *platforms = &the_platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *value,
                         size_t *size)
{
    Query query = {room, value, size};
    REQUIRE(!platform || platform == &the_platform, INVALID_PLATFORM);
    switch (name) {
        ANSWER_TEXT(CL_PLATFORM_PROFILE, "FULL_PROFILE");
        ANSWER_TEXT(CL_PLATFORM_VERSION, VERSION);
        ANSWER_TEXT(CL_PLATFORM_NAME, "simtlab");
        ANSWER_TEXT(CL_PLATFORM_VENDOR, "simtlab");
        ANSWER_TEXT(CL_PLATFORM_EXTENSIONS, "cl_khr_icd");
        ANSWER_TEXT(CL_PLATFORM_ICD_SUFFIX_KHR, "SIMTLAB");
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int match_device_type(cl_device_type type)
{
    REQUIRE(type == CL_DEVICE_TYPE_ALL || (type && type < CL_DEVICE_TYPE_CUSTOM << 1),
            INVALID_DEVICE_TYPE);
    return type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int check_devices(cl_uint count, const cl_device_id *devices)
{
    REQUIRE(!count == !devices, INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++)
        REQUIRE(devices[i] == &the_device, INVALID_DEVICE);
    return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count)
{
    REQUIRE(!platform || platform == &the_platform, INVALID_PLATFORM);
    REQUIRE(devices ? room > 0 : count != NULL, INVALID_VALUE);
    cl_int code = match_device_type(type);
    if (devices && code == CL_SUCCESS)
        *devices = &the_device;
    if (count)
        *count = code == CL_SUCCESS;
    return code;
}

size_t largest_work_group(void)
{
    return smaller(setting("launch.threads"),
                   simtlab_clc_target(simtlab_process_device())->largest_group);
}

void largest_work_items(size_t sizes[3])
{
    sizes[0] = sizes[1] = largest_work_group();
    sizes[2] = smaller(sizes[0], setting("launch.block_z"));
}

static cl_int answer_arithmetic(cl_device_info name, Query query)
{
    const cl_device_fp_config both = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
    bool rounds_division = simtlab_clc_target(simtlab_process_device())->rounds_division;
    switch (name) {
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR ... CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR ... CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
        ANSWER(CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, cl_uint, 1);
        ANSWER(CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, cl_uint, 0);
        ANSWER(CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, cl_uint, 0);
        // libclc's single-precision functions do not keep denormals.
        ANSWER(CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config,
               both | (rounds_division ? CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT : 0));
        ANSWER(CL_DEVICE_DOUBLE_FP_CONFIG, cl_device_fp_config,
               both | CL_FP_DENORM | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF);
        ANSWER(CL_DEVICE_HALF_FP_CONFIG, cl_device_fp_config, 0);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int answer_memory(cl_device_info name, Query query)
{
    switch (name) {
        ANSWER(CL_DEVICE_ADDRESS_BITS, cl_uint, 64);
        ANSWER(CL_DEVICE_ENDIAN_LITTLE, cl_bool, CL_TRUE);
        ANSWER(CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong, setting("memory.size"));
        ANSWER(CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong, largest_allocation());
        ANSWER(CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, cl_device_mem_cache_type, CL_READ_WRITE_CACHE);
        ANSWER(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, cl_ulong, setting("l2.size"));
        ANSWER(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, cl_uint, LINE_BYTES_TOLD);
        ANSWER(CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint, 8 * BUFFER_ALIGNMENT);
        ANSWER(CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, cl_uint, BUFFER_ALIGNMENT);
        ANSWER(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, cl_ulong, 64 << 10);
        ANSWER(CL_DEVICE_MAX_CONSTANT_ARGS, cl_uint, PARAMETER_BYTES / sizeof(cl_mem));
        ANSWER(CL_DEVICE_MAX_PARAMETER_SIZE, size_t, PARAMETER_BYTES);
        ANSWER(CL_DEVICE_LOCAL_MEM_TYPE, cl_device_local_mem_type, CL_LOCAL);
        ANSWER(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong, setting("launch.shared"));
        ANSWER(CL_DEVICE_ERROR_CORRECTION_SUPPORT, cl_bool, CL_FALSE);
        ANSWER(CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool, CL_FALSE);
        ANSWER(CL_DEVICE_PRINTF_BUFFER_SIZE, size_t, CLC_PRINT_BYTES);
        ANSWER(CL_DEVICE_IMAGE_SUPPORT, cl_bool, CL_TRUE);
        ANSWER(CL_DEVICE_MAX_READ_IMAGE_ARGS, cl_uint, 128);
        ANSWER(CL_DEVICE_MAX_WRITE_IMAGE_ARGS, cl_uint, 128);
        ANSWER(CL_DEVICE_MAX_SAMPLERS, cl_uint, 128);
        ANSWER(CL_DEVICE_IMAGE2D_MAX_WIDTH, size_t, LARGEST_SIDE);
        ANSWER(CL_DEVICE_IMAGE2D_MAX_HEIGHT, size_t, LARGEST_SIDE);
        ANSWER(CL_DEVICE_IMAGE3D_MAX_WIDTH, size_t, LARGEST_VOLUME);
        ANSWER(CL_DEVICE_IMAGE3D_MAX_HEIGHT, size_t, LARGEST_VOLUME);
        ANSWER(CL_DEVICE_IMAGE3D_MAX_DEPTH, size_t, LARGEST_VOLUME);
        ANSWER(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, size_t, LARGEST_IMAGE_BUFFER);
        ANSWER(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, size_t, MOST_LAYERS);
    default:
        return answer_arithmetic(name, query);
    }
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value,
                       size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(device == &the_device, INVALID_DEVICE);
    const Device *own = simtlab_process_device();
    size_t items[3];
    largest_work_items(items);
    switch (name) {
        ANSWER(CL_DEVICE_TYPE, cl_device_type, CL_DEVICE_TYPE_GPU);
        ANSWER(CL_DEVICE_PLATFORM, cl_platform_id, &the_platform);
        ANSWER_TEXT(CL_DEVICE_NAME, simtlab_device_name(own));
        ANSWER_TEXT(CL_DEVICE_VENDOR, "simtlab");
        ANSWER(CL_DEVICE_VENDOR_ID, cl_uint, 0);
        ANSWER_TEXT(CL_DRIVER_VERSION, SIMTLAB_VERSION);
        ANSWER_TEXT(CL_DEVICE_PROFILE, "FULL_PROFILE");
        ANSWER_TEXT(CL_DEVICE_VERSION, VERSION);
        ANSWER_TEXT(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.2 ");
        ANSWER_TEXT(CL_DEVICE_EXTENSIONS, CLC_EXTENSIONS);
        ANSWER_TEXT(CL_DEVICE_BUILT_IN_KERNELS, "");
        ANSWER(CL_DEVICE_AVAILABLE, cl_bool, CL_TRUE);
        ANSWER(CL_DEVICE_COMPILER_AVAILABLE, cl_bool, simtlab_clc_has_compiler(own));
        ANSWER(CL_DEVICE_LINKER_AVAILABLE, cl_bool, simtlab_clc_has_compiler(own));
        ANSWER(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint, (cl_uint)setting("core.count"));
        ANSWER(CL_DEVICE_MAX_CLOCK_FREQUENCY, cl_uint, (cl_uint)setting("clock.core"));
        ANSWER(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, cl_uint, 3);
        ANSWER(CL_DEVICE_MAX_WORK_ITEM_SIZES, size_t, items[0], items[1], items[2]);
        ANSWER(CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t, largest_work_group());
        ANSWER(CL_DEVICE_PROFILING_TIMER_RESOLUTION, size_t, 1);
        ANSWER(CL_DEVICE_EXECUTION_CAPABILITIES, cl_device_exec_capabilities, CL_EXEC_KERNEL);
        ANSWER(CL_DEVICE_QUEUE_PROPERTIES, cl_command_queue_properties, CL_QUEUE_PROFILING_ENABLE);
        ANSWER(CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, cl_bool, CL_TRUE);
        ANSWER(CL_DEVICE_REFERENCE_COUNT, cl_uint, 1);
        ANSWER(CL_DEVICE_PARENT_DEVICE, cl_device_id, NULL);
        ANSWER(CL_DEVICE_PARTITION_MAX_SUB_DEVICES, cl_uint, 0);
        ANSWER(CL_DEVICE_PARTITION_PROPERTIES, cl_device_partition_property, 0);
        ANSWER(CL_DEVICE_PARTITION_AFFINITY_DOMAIN, cl_device_affinity_domain, 0);
        ANSWER(CL_DEVICE_PARTITION_TYPE, cl_device_partition_property, 0);
    default:
        return answer_memory(name, query);
    }
}

// The device has no way to be partitioned.
cl_int clCreateSubDevices(cl_device_id device, const cl_device_partition_property *properties,
                          cl_uint room, cl_device_id *devices, cl_uint *count)
{
    (void)properties, (void)room, (void)devices, (void)count;
    return device == &the_device ? CL_INVALID_VALUE : CL_INVALID_DEVICE;
}

cl_int clRetainDevice(cl_device_id device)
{
    return check_devices(1, &device);
}

cl_int clReleaseDevice(cl_device_id device)
{
    return check_devices(1, &device);
}

// clang runs only while it is compiling.
cl_int clUnloadCompiler(void)
{
    return CL_SUCCESS;
}

cl_int clUnloadPlatformCompiler(cl_platform_id platform)
{
    return platform == &the_platform ? CL_SUCCESS : CL_INVALID_PLATFORM;
}
