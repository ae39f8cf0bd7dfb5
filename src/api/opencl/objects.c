// The lives of objects, and answers to questions about them.
#include "api/handles.h"
#include "api/opencl/platform.h"

static Handles handles;

void *create_object(ObjectType type, size_t size, cl_context context, void (*destroy)(void *object))
{
    Object *object = simtlab_handle_add(&handles, NULL, size);
    *object = (Object){&DISPATCH, type, 1, 0, context ? hold(context) : object, destroy};
    return object;
}

bool is_a(ObjectType type, const void *handle)
{
    const Object *object = handle ? simtlab_handle_find(&handles, handle) : NULL;
    return object && object->type == type;
}

static void destroy_if_unused(Object *object)
{
    if (object->references || object->holds)
        return;
    cl_context context = object->type == CONTEXT ? NULL : object->context;
    if (object->destroy)
        object->destroy(object);
    if (object->holds)
        return;
    simtlab_handle_remove(&handles, object);
    let_go(context);
}

void *hold(void *object)
{
    ((Object *)object)->holds++;
    return object;
}

void let_go(void *object)
{
    if (!object)
        return;
    ((Object *)object)->holds--;
    destroy_if_unused(object);
}

static cl_int retain(ObjectType type, Object *object, cl_int invalid)
{
    IN_CALL;
    if (!is_a(type, object))
        return invalid;
    object->references++;
    return CL_SUCCESS;
}

static cl_int release(ObjectType type, Object *object, cl_int invalid)
{
    IN_CALL;
    if (!is_a(type, object) || !object->references)
        return invalid;
    object->references--;
    destroy_if_unused(object);
    return CL_SUCCESS;
}

#define COUNTED(Name, Type, type, invalid)               \
    cl_int clRetain##Name(Type handle)                   \
    {                                                    \
        return retain(type, (Object *)handle, invalid);  \
    }                                                    \
    cl_int clRelease##Name(Type handle)                  \
    {                                                    \
        return release(type, (Object *)handle, invalid); \
    }

COUNTED(Context, cl_context, CONTEXT, CL_INVALID_CONTEXT)
COUNTED(CommandQueue, cl_command_queue, QUEUE, CL_INVALID_COMMAND_QUEUE)
COUNTED(MemObject, cl_mem, MEMORY, CL_INVALID_MEM_OBJECT)
COUNTED(Sampler, cl_sampler, SAMPLER, CL_INVALID_SAMPLER)
COUNTED(Program, cl_program, PROGRAM, CL_INVALID_PROGRAM)
COUNTED(Kernel, cl_kernel, KERNEL, CL_INVALID_KERNEL)
COUNTED(Event, cl_event, EVENT, CL_INVALID_EVENT)

void *duplicate(const void *bytes, size_t size)
{
    void *copy = simtlab_zeroed(size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

cl_int answer_bytes(Query query, const void *bytes, size_t size)
{
    REQUIRE(!query.value || query.room >= size, INVALID_VALUE);
    if (query.value && size)
        memcpy(query.value, bytes, size);
    if (query.size)
        *query.size = size;
    return CL_SUCCESS;
}

cl_int answer_text(Query query, const char *text)
{
    return answer_bytes(query, text ? text : "", text ? strlen(text) + 1 : 1);
}
