// Programs. A build is over when its call returns, even if it was given a callback.
#include "api/opencl/platform.h"

typedef void Notify(cl_program program, void *data);

static char *copy_text(const char *text)
{
    return duplicate(text, text ? strlen(text) : 0);
}

typedef struct {
    Notify *notify;
    cl_program program;
    void *data;
} Notice;

static void tell(void *data)
{
    Notice *notice = data;
    notice->notify(notice->program, notice->data);
    free(notice);
}

static void notify_later(Notify *notify, cl_program program, void *data)
{
    if (notify)
        call_later(tell, duplicate(&(Notice){notify, program, data}, sizeof(Notice)));
}

static void unload(cl_program program)
{
    if (program->module)
        simtlab_module_unload(program->module);
    program->module = NULL;
}

static void destroy(void *object)
{
    cl_program program = object;
    unload(program);
    simtlab_clc_free(program->built);
    free(program->source);
    free(program->options);
    free(program->log);
}

static cl_program create_program(cl_context context)
{
    cl_program program = create_object(PROGRAM, sizeof *program, context, destroy);
    program->status = CL_BUILD_NONE;
    return program;
}

static size_t length_of(const char **strings, const size_t *lengths, cl_uint i)
{
    return lengths && lengths[i] ? strnlen(strings[i], lengths[i]) : strlen(strings[i]);
}

static cl_int from_source(cl_context context, cl_uint count, const char **strings,
                          const size_t *lengths, cl_program *made)
{
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    REQUIRE(count && strings, INVALID_VALUE);
    size_t length = 0;
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(strings[i], INVALID_VALUE);
        length += length_of(strings, lengths, i);
    }
    *made = create_program(context);
    char *end = (*made)->source = simtlab_zeroed(length + 1);
    for (cl_uint i = 0; i < count; i++)
        end = mempcpy(end, strings[i], length_of(strings, lengths, i));
    return CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    CREATE(cl_program, from_source(context, count, strings, lengths, &made));
}

static cl_int from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                          const size_t *lengths, const unsigned char **binaries, cl_int *statuses,
                          cl_program *made)
{
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    REQUIRE(count && lengths && binaries, INVALID_VALUE);
    TRY(check_devices(count, devices));
    bool is_given = lengths[0] && binaries[0];
    ClcProgram *built =
        is_given ? simtlab_clc_read(simtlab_process_device(), (Bytes){binaries[0], lengths[0]})
                 : NULL;
    cl_int code = built ? CL_SUCCESS : is_given ? CL_INVALID_BINARY : CL_INVALID_VALUE;
    for (cl_uint i = 0; statuses && i < count; i++)
        statuses[i] = code;
    TRY(code);
    *made = create_program(context);
    (*made)->built = built;
    return CL_SUCCESS;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *errcode_ret)
{
    CREATE(cl_program, from_binary(context, count, devices, lengths, binaries, statuses, &made));
}

// The device has none.
cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count,
                                             const cl_device_id *devices, const char *names,
                                             cl_int *errcode_ret)
{
    (void)count, (void)devices, (void)names;
    CREATE(cl_program, is_a(CONTEXT, context) ? CL_INVALID_VALUE : CL_INVALID_CONTEXT);
}

// It does not return if simtlab cannot read what clang made.
static void load(cl_program program)
{
    Error error;
    program->module = simtlab_clc_load(simtlab_process_device(), program->built, &error);
    if (!program->module)
        simtlab_process_refuse("%s", error.message);
}

static void note_build(cl_program program, const char *options, const ClcProgram *result)
{
    char *kept = copy_text(options); // which may be the old ones
    free(program->options);
    free(program->log);
    program->options = kept;
    program->log = copy_text(result->log);
    program->status = result->outcome == CLC_BUILT ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
    unload(program);
}

// A program that was made from a binary keeps it if the build fails.
static ClcOutcome build(cl_program program, const ClcRequest *request, const char *options)
{
    ClcProgram *result = simtlab_clc_build(simtlab_process_device(), request);
    ClcOutcome outcome = result->outcome;
    note_build(program, options, result);
    if (outcome == CLC_NO_COMPILER)
        simtlab_process_warn("%.*s", (int)strcspn(result->log, "\n"), result->log);
    if (outcome == CLC_BUILT || program->source) {
        simtlab_clc_free(program->built);
        program->built = outcome == CLC_BUILT ? result : NULL;
    }
    if (outcome != CLC_BUILT)
        simtlab_clc_free(result);
    else if (result->kind == CLC_EXECUTABLE)
        load(program);
    return outcome;
}

static cl_int check_buildable(cl_program program, cl_uint count, const cl_device_id *devices,
                              Notify *notify, const void *data)
{
    REQUIRE(is_a(PROGRAM, program), INVALID_PROGRAM);
    TRY(check_devices(count, devices));
    REQUIRE(notify || !data, INVALID_VALUE);
    return program->kernels ? CL_INVALID_OPERATION : CL_SUCCESS;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, Notify *notify, void *data)
{
    static const cl_int CODES[] = {CL_SUCCESS, CL_INVALID_BUILD_OPTIONS, CL_COMPILER_NOT_AVAILABLE,
                                   CL_BUILD_PROGRAM_FAILURE};
    IN_CALL;
    TRY(check_buildable(program, count, devices, notify, data));
    const ClcProgram *binary = program->source ? NULL : program->built;
    REQUIRE(program->source || binary, INVALID_OPERATION);
    REQUIRE(!binary || simtlab_clc_takes_options(simtlab_process_device(), options),
            INVALID_BUILD_OPTIONS);
    ClcOutcome outcome = CLC_BUILT;
    if (!binary) {
        outcome = build(program, &(ClcRequest){CLC_EXECUTABLE, options, .text = program->source},
                        options);
    } else if (binary->kind != CLC_EXECUTABLE) {
        outcome = build(program, &(ClcRequest){CLC_EXECUTABLE, .inputs = &binary, .input_count = 1},
                        options);
    } else {
        note_build(program, options, binary);
        load(program);
    }
    notify_later(notify, program, data);
    return CODES[outcome];
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                        const char *options, cl_uint header_count, const cl_program *headers,
                        const char **names, Notify *notify, void *data)
{
    static const cl_int CODES[] = {CL_SUCCESS, CL_INVALID_COMPILER_OPTIONS,
                                   CL_COMPILER_NOT_AVAILABLE, CL_COMPILE_PROGRAM_FAILURE};
    IN_CALL;
    TRY(check_buildable(program, count, devices, notify, data));
    REQUIRE(!header_count == !headers && !header_count == !names, INVALID_VALUE);
    REQUIRE(program->source, INVALID_OPERATION);
    for (cl_uint i = 0; i < header_count; i++) {
        REQUIRE(is_a(PROGRAM, headers[i]) && headers[i]->source, INVALID_PROGRAM);
        REQUIRE(names[i], INVALID_VALUE);
    }
    ClcHeader *texts = simtlab_zeroed((header_count + 1) * sizeof *texts);
    for (cl_uint i = 0; i < header_count; i++)
        texts[i] = (ClcHeader){names[i], headers[i]->source};
    ClcRequest request = {CLC_OBJECT, options, program->source, .headers = texts,
                          .header_count = header_count};
    ClcOutcome outcome = build(program, &request, options);
    free(texts);
    notify_later(notify, program, data);
    return CODES[outcome];
}

// If linking fails, the program is still returned, for its log.
static cl_int link_programs(cl_context context, cl_int devices, const char *options, cl_uint count,
                            const cl_program *programs, Notify *notify, void *data,
                            cl_program *made)
{
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    TRY(devices);
    REQUIRE(count && programs && (notify || !data), INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(is_a(PROGRAM, programs[i]), INVALID_PROGRAM);
        REQUIRE(programs[i]->built && programs[i]->built->kind != CLC_EXECUTABLE,
                INVALID_OPERATION);
    }
    const ClcProgram **inputs = simtlab_zeroed(count * sizeof(void *));
    for (cl_uint i = 0; i < count; i++)
        inputs[i] = programs[i]->built;
    cl_program program = create_program(context);
    ClcOutcome outcome = build(
        program, &(ClcRequest){CLC_EXECUTABLE, options, .inputs = inputs, .input_count = count},
        options);
    free(inputs);
    if (outcome == CLC_BAD_OPTIONS || outcome == CLC_NO_COMPILER) {
        clReleaseProgram(program);
        return outcome == CLC_BAD_OPTIONS ? CL_INVALID_LINKER_OPTIONS : CL_LINKER_NOT_AVAILABLE;
    }
    *made = program;
    notify_later(notify, program, data);
    return outcome == CLC_BUILT ? CL_SUCCESS : CL_LINK_PROGRAM_FAILURE;
}

cl_program clLinkProgram(cl_context context, cl_uint device_count, const cl_device_id *devices,
                         const char *options, cl_uint count, const cl_program *programs,
                         Notify *notify, void *data, cl_int *errcode_ret)
{
    CREATE(cl_program, link_programs(context, check_devices(device_count, devices), options, count,
                                     programs, notify, data, &made));
}

static cl_int answer_binary(Query query, Bytes binary)
{
    REQUIRE(!query.value || query.room >= sizeof(void *), INVALID_VALUE);
    uint8_t *to = query.value ? *(uint8_t **)query.value : NULL;
    if (to && binary.size)
        memcpy(to, binary.bytes, binary.size);
    return answer_bytes(query, &to, sizeof to);
}

static cl_int answer_kernel_names(Query query, const ClcProgram *built)
{
    size_t length = 1;
    EACH (kernel, built->kernels)
        length += strlen(kernel->name) + 1;
    char *names = simtlab_zeroed(length);
    char *end = names;
    EACH (kernel, built->kernels)
        end = stpcpy(stpcpy(end, end == names ? "" : ";"), kernel->name);
    cl_int code = answer_text(query, names);
    free(names);
    return code;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *value,
                        size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(PROGRAM, program), INVALID_PROGRAM);
    Bytes binary = program->built ? program->built->binary : (Bytes){0};
    switch (name) {
        ANSWER(CL_PROGRAM_REFERENCE_COUNT, cl_uint, program->object.references);
        ANSWER(CL_PROGRAM_CONTEXT, cl_context, program->object.context);
        ANSWER(CL_PROGRAM_NUM_DEVICES, cl_uint, 1);
        ANSWER(CL_PROGRAM_DEVICES, cl_device_id, &the_device);
        ANSWER_TEXT(CL_PROGRAM_SOURCE, program->source);
        ANSWER(CL_PROGRAM_BINARY_SIZES, size_t, binary.size);
    case CL_PROGRAM_BINARIES:
        return answer_binary(query, binary);
    case CL_PROGRAM_NUM_KERNELS:
        REQUIRE(program->module && program->built, INVALID_PROGRAM_EXECUTABLE);
        return answer_bytes(query, &(size_t){program->built->kernels.count}, sizeof(size_t));
    case CL_PROGRAM_KERNEL_NAMES:
        REQUIRE(program->module && program->built, INVALID_PROGRAM_EXECUTABLE);
        return answer_kernel_names(query, program->built);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
                             size_t room, void *value, size_t *size)
{
    static const cl_program_binary_type TYPES[] = {
        [CLC_OBJECT] = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        [CLC_LIBRARY] = CL_PROGRAM_BINARY_TYPE_LIBRARY,
        [CLC_EXECUTABLE] = CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
    };
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(PROGRAM, program), INVALID_PROGRAM);
    REQUIRE(device == &the_device, INVALID_DEVICE);
    switch (name) {
        ANSWER(CL_PROGRAM_BUILD_STATUS, cl_build_status, program->status);
        ANSWER_TEXT(CL_PROGRAM_BUILD_OPTIONS, program->options);
        ANSWER_TEXT(CL_PROGRAM_BUILD_LOG, program->log);
        ANSWER(CL_PROGRAM_BINARY_TYPE, cl_program_binary_type,
               program->built ? TYPES[program->built->kind] : CL_PROGRAM_BINARY_TYPE_NONE);
    default:
        return CL_INVALID_VALUE;
    }
}
