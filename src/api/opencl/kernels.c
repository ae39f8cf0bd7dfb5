// Kernels and their arguments.
#include "api/opencl/platform.h"

static void destroy(void *object)
{
    cl_kernel kernel = object;
    for (unsigned i = 0; i < kernel->interface->arguments.count; i++)
        free(kernel->arguments[i].bytes);
    free(kernel->arguments);
    kernel->program->kernels--;
    let_go(kernel->program);
}

static cl_kernel create_kernel(cl_program program, const ClcKernel *interface)
{
    cl_kernel kernel = create_object(KERNEL, sizeof *kernel, program->object.context, destroy);
    kernel->program = hold(program);
    kernel->interface = interface;
    kernel->arguments =
        simtlab_zeroed((interface->arguments.count + 1) * sizeof *kernel->arguments);
    program->kernels++;
    return kernel;
}

static cl_int create_named(cl_program program, const char *name, cl_kernel *made)
{
    REQUIRE(is_a(PROGRAM, program), INVALID_PROGRAM);
    REQUIRE(program->module, INVALID_PROGRAM_EXECUTABLE);
    REQUIRE(name, INVALID_VALUE);
    EACH (interface, program->built->kernels)
        if (strcmp(interface->name, name) == 0) {
            *made = create_kernel(program, interface);
            return CL_SUCCESS;
        }
    return CL_INVALID_KERNEL_NAME;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *errcode_ret)
{
    CREATE(cl_kernel, create_named(program, name, &made));
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels,
                                cl_uint *count)
{
    IN_CALL;
    REQUIRE(is_a(PROGRAM, program), INVALID_PROGRAM);
    REQUIRE(program->module, INVALID_PROGRAM_EXECUTABLE);
    REQUIRE(!kernels || room >= program->built->kernels.count, INVALID_VALUE);
    for (unsigned i = 0; kernels && i < program->built->kernels.count; i++)
        kernels[i] = create_kernel(program, &program->built->kernels.items[i]);
    if (count)
        *count = program->built->kernels.count;
    return CL_SUCCESS;
}

static bool is_declared_image(const ClcArgument *declared, cl_mem memory)
{
    static const char *const NAMES[] = {"image2d_t", "image3d_t",       "image2d_array_t",
                                        "image1d_t", "image1d_array_t", "image1d_buffer_t"};
    return is_image(memory) &&
           strcmp(declared->base_type, NAMES[memory->type - CL_MEM_OBJECT_IMAGE2D]) == 0;
}

// The word that a kernel is given for anything but a value.
static cl_int word_for(const ClcArgument *declared, size_t size, const void *value, uint64_t *word,
                       cl_mem *memory)
{
    if (declared->kind == ARGUMENT_LOCAL) {
        REQUIRE(!value, INVALID_ARG_VALUE);
        *word = size;
        return size ? CL_SUCCESS : CL_INVALID_ARG_SIZE;
    }
    REQUIRE(size == sizeof(void *), INVALID_ARG_SIZE);
    void *handle = NULL;
    if (value)
        memcpy(&handle, value, size);
    if (declared->kind == ARGUMENT_SAMPLER) {
        REQUIRE(value, INVALID_ARG_VALUE);
        REQUIRE(is_a(SAMPLER, handle), INVALID_SAMPLER);
        *word = ((cl_sampler)handle)->bits;
        return CL_SUCCESS;
    }
    *memory = handle;
    if (declared->kind != ARGUMENT_IMAGE) {
        REQUIRE(!handle || is_buffer(handle), INVALID_MEM_OBJECT);
        *word = handle ? (*memory)->address : 0;
        return CL_SUCCESS;
    }
    REQUIRE(value, INVALID_ARG_VALUE);
    REQUIRE(is_declared_image(declared, handle), INVALID_MEM_OBJECT);
    bool reads = strcmp(declared->access, "read_only") == 0;
    REQUIRE(!((*memory)->flags & (reads ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY)),
            INVALID_ARG_VALUE);
    *word = (*memory)->handle;
    return CL_SUCCESS;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    IN_CALL;
    REQUIRE(is_a(KERNEL, kernel), INVALID_KERNEL);
    REQUIRE(index < kernel->interface->arguments.count, INVALID_ARG_INDEX);
    const ClcArgument *declared = &kernel->interface->arguments.items[index];
    uint64_t word = 0;
    cl_mem memory = NULL;
    bool is_value = declared->kind == ARGUMENT_VALUE;
    if (is_value) {
        REQUIRE(value, INVALID_ARG_VALUE);
        REQUIRE(size == declared->size, INVALID_ARG_SIZE);
    } else {
        TRY(word_for(declared, size, value, &word, &memory));
    }
    free(kernel->arguments[index].bytes);
    kernel->arguments[index] =
        (Argument){is_value ? duplicate(value, size) : duplicate(&word, sizeof word), memory};
    return CL_SUCCESS;
}

ClcLaunch prepare_kernel(cl_kernel kernel)
{
    static const uint64_t UNSET = 0;
    const ClcKernel *interface = kernel->interface;
    const uint8_t **values = simtlab_zeroed((interface->arguments.count + 1) * sizeof *values);
    for (unsigned i = 0; i < interface->arguments.count; i++)
        values[i] =
            kernel->arguments[i].bytes ? kernel->arguments[i].bytes : (const uint8_t *)&UNSET;
    ClcLaunch launch = {kernel->program->built, interface, .values = values};
    Error error;
    if (!simtlab_module_kernel(kernel->program->module, interface->name, &launch.launch, &error))
        simtlab_process_refuse("%s", error.message);
    return launch;
}

// That its registers allow.
size_t largest_group_of(const ClcLaunch *launch)
{
    size_t threads = largest_work_group();
    size_t width = setting("warp.width");
    Program registers_only = *launch->launch.program;
    registers_only.shared_bytes = 0;
    Launch trial = launch->launch;
    trial.program = &registers_only;
    while (threads > width &&
           !simtlab_device_occupancy(simtlab_process_device(), &trial, (unsigned)threads).blocks)
        threads = (threads - 1) / width * width;
    return threads;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t room, void *value,
                                size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(KERNEL, kernel), INVALID_KERNEL);
    REQUIRE(!device || device == &the_device, INVALID_DEVICE);
    ClcLaunch launch = prepare_kernel(kernel);
    cl_ulong local_bytes = simtlab_clc_local_bytes(&launch);
    free((void *)launch.values);
    const unsigned *required = kernel->interface->required;
    switch (name) {
        ANSWER(CL_KERNEL_WORK_GROUP_SIZE, size_t, largest_group_of(&launch));
        ANSWER(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, size_t, required[0], required[1], required[2]);
        ANSWER(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong, local_bytes);
        ANSWER(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, size_t, setting("warp.width"));
        ANSWER(CL_KERNEL_PRIVATE_MEM_SIZE, cl_ulong, launch.launch.program->local_bytes);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, size_t room, void *value,
                       size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(KERNEL, kernel), INVALID_KERNEL);
    switch (name) {
        ANSWER_TEXT(CL_KERNEL_FUNCTION_NAME, kernel->interface->name);
        ANSWER_TEXT(CL_KERNEL_ATTRIBUTES, kernel->interface->attributes);
        ANSWER(CL_KERNEL_NUM_ARGS, cl_uint, kernel->interface->arguments.count);
        ANSWER(CL_KERNEL_REFERENCE_COUNT, cl_uint, kernel->object.references);
        ANSWER(CL_KERNEL_CONTEXT, cl_context, kernel->object.context);
        ANSWER(CL_KERNEL_PROGRAM, cl_program, kernel->program);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room,
                          void *value, size_t *size)
{
    static const cl_kernel_arg_address_qualifier SPACES[] = {
        [ARGUMENT_VALUE] = CL_KERNEL_ARG_ADDRESS_PRIVATE,
        [ARGUMENT_GLOBAL] = CL_KERNEL_ARG_ADDRESS_GLOBAL,
        [ARGUMENT_CONSTANT] = CL_KERNEL_ARG_ADDRESS_CONSTANT,
        [ARGUMENT_LOCAL] = CL_KERNEL_ARG_ADDRESS_LOCAL,
        [ARGUMENT_IMAGE] = CL_KERNEL_ARG_ADDRESS_GLOBAL,
        [ARGUMENT_SAMPLER] = CL_KERNEL_ARG_ADDRESS_PRIVATE,
    };
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(KERNEL, kernel), INVALID_KERNEL);
    REQUIRE(index < kernel->interface->arguments.count, INVALID_ARG_INDEX);
    REQUIRE(!kernel->program->source || strstr(kernel->program->options, "-cl-kernel-arg-info"),
            KERNEL_ARG_INFO_NOT_AVAILABLE);
    const ClcArgument *argument = &kernel->interface->arguments.items[index];
    switch (name) {
        ANSWER_TEXT(CL_KERNEL_ARG_NAME, argument->name);
        ANSWER_TEXT(CL_KERNEL_ARG_TYPE_NAME, argument->type);
        ANSWER(CL_KERNEL_ARG_ADDRESS_QUALIFIER, cl_kernel_arg_address_qualifier,
               SPACES[argument->kind]);
        ANSWER(CL_KERNEL_ARG_ACCESS_QUALIFIER, cl_kernel_arg_access_qualifier,
               argument->kind != ARGUMENT_IMAGE             ? CL_KERNEL_ARG_ACCESS_NONE
               : strcmp(argument->access, "read_only") == 0 ? CL_KERNEL_ARG_ACCESS_READ_ONLY
                                                            : CL_KERNEL_ARG_ACCESS_WRITE_ONLY);
        ANSWER(CL_KERNEL_ARG_TYPE_QUALIFIER, cl_kernel_arg_type_qualifier,
               (strstr(argument->qualifiers, "const") ? CL_KERNEL_ARG_TYPE_CONST : 0) |
                   (strstr(argument->qualifiers, "restrict") ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
                   (strstr(argument->qualifiers, "volatile") ? CL_KERNEL_ARG_TYPE_VOLATILE : 0));
    default:
        return CL_INVALID_VALUE;
    }
}
