// Samplers.
#include "api/opencl/platform.h"

static cl_int create(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                     cl_filter_mode filter, cl_sampler *made)
{
    static const unsigned MODES[] = {CLC_ADDRESS_NONE, CLC_CLAMP_TO_EDGE, CLC_CLAMP, CLC_REPEAT,
                                     CLC_MIRRORED_REPEAT};
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    REQUIRE(normalized <= CL_TRUE && addressing - CL_ADDRESS_NONE < COUNT_OF(MODES) &&
                (filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR),
            INVALID_VALUE);
    cl_sampler sampler = *made = create_object(SAMPLER, sizeof **made, context, NULL);
    sampler->normalized = normalized;
    sampler->addressing = addressing;
    sampler->filter = filter;
    sampler->bits = (normalized ? CLC_NORMALIZED : 0) | MODES[addressing - CL_ADDRESS_NONE] |
                    (filter == CL_FILTER_LINEAR ? CLC_LINEAR : CLC_NEAREST);
    return CL_SUCCESS;
}

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                           cl_filter_mode filter, cl_int *errcode_ret)
{
    CREATE(cl_sampler, create(context, normalized, addressing, filter, &made));
}

cl_int clGetSamplerInfo(cl_sampler sampler, cl_sampler_info name, size_t room, void *value,
                        size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_a(SAMPLER, sampler), INVALID_SAMPLER);
    switch (name) {
        ANSWER(CL_SAMPLER_REFERENCE_COUNT, cl_uint, sampler->object.references);
        ANSWER(CL_SAMPLER_CONTEXT, cl_context, sampler->object.context);
        ANSWER(CL_SAMPLER_NORMALIZED_COORDS, cl_bool, sampler->normalized);
        ANSWER(CL_SAMPLER_ADDRESSING_MODE, cl_addressing_mode, sampler->addressing);
        ANSWER(CL_SAMPLER_FILTER_MODE, cl_filter_mode, sampler->filter);
    default:
        return CL_INVALID_VALUE;
    }
}
