// Buffers, and what images share with them. Every object is in the device's memory: one that uses
// the host's is a cache of that, which mapping brings up to date.
#include "api/opencl/platform.h"

enum {
    DEVICE_ACCESS = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
    HOST_ACCESS = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
    HAS_CONTENTS = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    PLACEMENT = HAS_CONTENTS | CL_MEM_ALLOC_HOST_PTR,
};

struct Destructor {
    Destructor *next;
    void (*notify)(cl_mem memory, void *data);
    void *data;
};

cl_int check_memory_flags(cl_mem_flags flags, const void *host)
{
    REQUIRE(!(flags & ~(cl_mem_flags)(DEVICE_ACCESS | HOST_ACCESS | PLACEMENT)) &&
                count_bits(flags & DEVICE_ACCESS) <= 1 && count_bits(flags & HOST_ACCESS) <= 1 &&
                (!(flags & CL_MEM_USE_HOST_PTR) || (flags & PLACEMENT) == CL_MEM_USE_HOST_PTR),
            INVALID_VALUE);
    return !host == !(flags & HAS_CONTENTS) ? CL_SUCCESS : CL_INVALID_HOST_PTR;
}

cl_int inherit_flags(cl_mem parent, cl_mem_flags *flags)
{
    REQUIRE(!(*flags & PLACEMENT), INVALID_VALUE);
    TRY(check_memory_flags(*flags, NULL));
    cl_mem_flags device = *flags & DEVICE_ACCESS;
    cl_mem_flags host = *flags & HOST_ACCESS;
    REQUIRE(!device || parent->flags & (device | CL_MEM_READ_WRITE), INVALID_VALUE);
    REQUIRE(!host || host == CL_MEM_HOST_NO_ACCESS || !(parent->flags & HOST_ACCESS & ~host),
            INVALID_VALUE);
    *flags |= parent->flags & (PLACEMENT | (device ? 0 : DEVICE_ACCESS) | (host ? 0 : HOST_ACCESS));
    return CL_SUCCESS;
}

static void call_destructors(void *object)
{
    cl_mem memory = object;
    for (Destructor *last; (last = memory->destructors); free(last)) {
        memory->destructors = last->next;
        last->notify(memory, last->data);
    }
    IN_CALL;
    let_go(memory);
}

static void destroy(void *object)
{
    cl_mem memory = object;
    Device *device = simtlab_process_device();
    if (memory->destructors) {
        call_later(call_destructors, hold(memory));
        return;
    }
    if (!memory->parent)
        simtlab_device_free(device, memory->address);
    if (memory->handle)
        simtlab_device_free(device, memory->handle & ~(uint64_t)CLC_IMAGE_FLAGS);
    forget_mappings(memory);
    let_go(memory->parent);
}

cl_mem create_memory(cl_context context, cl_mem_flags flags, size_t size, cl_mem parent,
                     size_t offset)
{
    Region *region = parent ? NULL
                            : simtlab_region_create(simtlab_process_device()->gpu,
                                                    (RegionRequest){.size = size});
    if (!parent && !region)
        return NULL;
    cl_mem memory = create_object(MEMORY, sizeof *memory, context, destroy);
    memory->type = CL_MEM_OBJECT_BUFFER;
    memory->flags = flags & DEVICE_ACCESS ? flags : flags | CL_MEM_READ_WRITE;
    memory->size = size;
    if (parent) {
        memory->parent = hold(parent);
        memory->offset = offset;
        memory->address = parent->address + offset;
        memory->host = parent->host ? parent->host + offset : NULL;
    } else {
        memory->address = region->address;
        region->is_programs = true;
    }
    return memory;
}

void upload(cl_mem memory, Place to, Place from, const size_t box[3])
{
    if (memory->flags & CL_MEM_USE_HOST_PTR)
        memory->host = as_pointer(from.address);
    Copy copy;
    for (size_t i = 0; i < copies_for_box(to, from, box, i, &copy) && !the_system()->failure.kind;
         i++) {
        Work *work = NULL;
        simtlab_work_keep(&work, copy_work(&copy));
        simtlab_process_queue(work);
        simtlab_process_wait(work);
        simtlab_work_keep(&work, NULL);
    }
}

static cl_int create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_mem *made)
{
    REQUIRE(is_a(CONTEXT, context), INVALID_CONTEXT);
    TRY(check_memory_flags(flags, host));
    REQUIRE(size && size <= largest_allocation(), INVALID_BUFFER_SIZE);
    *made = create_memory(context, flags, size, NULL, 0);
    REQUIRE(*made, MEM_OBJECT_ALLOCATION_FAILURE);
    if (host)
        upload(*made, linear_place((*made)->address), linear_place((uintptr_t)host),
               (size_t[]){size, 1, 1});
    return CL_SUCCESS;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *errcode_ret)
{
    CREATE(cl_mem, create_buffer(context, flags, size, host, &made));
}

static cl_int create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                const cl_buffer_region *region, cl_mem *made)
{
    REQUIRE(is_buffer(buffer) && !buffer->parent, INVALID_MEM_OBJECT);
    TRY(inherit_flags(buffer, &flags));
    REQUIRE(type == CL_BUFFER_CREATE_TYPE_REGION && region, INVALID_VALUE);
    REQUIRE(region->size, INVALID_BUFFER_SIZE);
    REQUIRE(is_within(region->origin, region->size, buffer->size), INVALID_VALUE);
    REQUIRE(region->origin % BUFFER_ALIGNMENT == 0, MISALIGNED_SUB_BUFFER_OFFSET);
    *made = create_memory(buffer->object.context, flags, region->size, buffer, region->origin);
    return CL_SUCCESS;
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *region, cl_int *errcode_ret)
{
    CREATE(cl_mem, create_sub_buffer(buffer, flags, type, region, &made));
}

cl_int clSetMemObjectDestructorCallback(cl_mem memory, void (*notify)(cl_mem, void *), void *data)
{
    IN_CALL;
    REQUIRE(is_memory(memory), INVALID_MEM_OBJECT);
    REQUIRE(notify, INVALID_VALUE);
    memory->destructors =
        duplicate(&(Destructor){memory->destructors, notify, data}, sizeof(Destructor));
    return CL_SUCCESS;
}

cl_int clGetMemObjectInfo(cl_mem memory, cl_mem_info name, size_t room, void *value, size_t *size)
{
    IN_CALL;
    Query query = {room, value, size};
    REQUIRE(is_memory(memory), INVALID_MEM_OBJECT);
    switch (name) {
        ANSWER(CL_MEM_TYPE, cl_mem_object_type, memory->type);
        ANSWER(CL_MEM_FLAGS, cl_mem_flags, memory->flags);
        ANSWER(CL_MEM_SIZE, size_t, memory->size);
        ANSWER(CL_MEM_HOST_PTR, void *, memory->host);
        ANSWER(CL_MEM_MAP_COUNT, cl_uint, count_mappings(memory));
        ANSWER(CL_MEM_REFERENCE_COUNT, cl_uint, memory->object.references);
        ANSWER(CL_MEM_CONTEXT, cl_context, memory->object.context);
        ANSWER(CL_MEM_ASSOCIATED_MEMOBJECT, cl_mem, memory->parent);
        ANSWER(CL_MEM_OFFSET, size_t, memory->offset);
    default:
        return CL_INVALID_VALUE;
    }
}
