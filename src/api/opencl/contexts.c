// Contexts. Errors go to standard error, so a context's callback is never called.
#include "api/opencl/platform.h"

typedef void Notify(const char *, const void *, size_t, void *);

static cl_int check_properties(const cl_context_properties *properties, size_t *bytes)
{
    size_t count = 0;
    for (; properties && properties[count]; count += 2) {
        cl_context_properties name = properties[count];
        cl_context_properties value = properties[count + 1];
        for (size_t earlier = 0; earlier < count; earlier += 2)
            REQUIRE(properties[earlier] != name, INVALID_PROPERTY);
        if (name == CL_CONTEXT_PLATFORM)
            REQUIRE(value == (cl_context_properties)&the_platform, INVALID_PLATFORM);
        else
            REQUIRE(name == CL_CONTEXT_INTEROP_USER_SYNC && (value == CL_TRUE || value == CL_FALSE),
                    INVALID_PROPERTY);
    }
    *bytes = properties ? (count + 1) * sizeof *properties : 0;
    return CL_SUCCESS;
}

static void destroy(void *object)
{
    cl_context context = object;
    free(context->properties);
}

// `devices` is what came of checking those.
static cl_int create(const cl_context_properties *properties, cl_int devices, Notify *notify,
                     const void *data, cl_context *made)
{
    size_t bytes;
    TRY(check_properties(properties, &bytes));
    REQUIRE(notify || !data, INVALID_VALUE);
    TRY(devices);
    simtlab_process_device()->runs_opencl = true;
    *made = create_object(CONTEXT, sizeof **made, NULL, destroy);
    (*made)->properties = duplicate(properties, bytes);
    (*made)->property_bytes = bytes;
    return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices, Notify *notify, void *data,
                           cl_int *errcode_ret)
{
    CREATE(cl_context, create(properties, count ? check_devices(count, devices) : CL_INVALID_VALUE,
                              notify, data, &made));
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   Notify *notify, void *data, cl_int *errcode_ret)
{
    CREATE(cl_context, create(properties, match_device_type(type), notify, data, &made));
}

cl_int clGetContextInfo(cl_context context, cl_context_info name, size_t room, void *value,
                        size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    switch (name) {
        ANSWER(CL_CONTEXT_REFERENCE_COUNT, cl_uint, context->object.references);
        ANSWER(CL_CONTEXT_NUM_DEVICES, cl_uint, 1);
        ANSWER(CL_CONTEXT_DEVICES, cl_device_id, &the_device);
    case CL_CONTEXT_PROPERTIES:
        return answer_bytes(query, context->properties, context->property_bytes);
    default:
        return CL_INVALID_VALUE;
    }
}
