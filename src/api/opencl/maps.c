// Mapping copies a region to the host, and unmapping copies it back if it may have been written.
#include "api/opencl/platform.h"

struct Mapping {
    Mapping *next;
    Place host, device;
    size_t box[3];
    bool writes;
};

unsigned count_mappings(cl_mem memory)
{
    unsigned count = 0;
    for (const Mapping *mapping = memory->mappings; mapping; mapping = mapping->next)
        count++;
    return count;
}

void forget_mappings(cl_mem memory)
{
    for (Mapping *mapping; (mapping = memory->mappings); free(mapping))
        memory->mappings = mapping->next;
    free(memory->shadow);
}

// NULL if the host has no room.
static uint8_t *host_view(cl_mem memory)
{
    if (!memory->host && !memory->shadow)
        memory->shadow = aligned_alloc(BUFFER_ALIGNMENT, round_up(memory->size, BUFFER_ALIGNMENT));
    return memory->host ? memory->host : memory->shadow;
}

// The mapping's address on the host is given as an offset.
static cl_int map(cl_command_queue queue, cl_mem memory, bool blocks, cl_map_flags flags,
                  Mapping mapping, Order order, void **made)
{
    REQUIRE(flags <= CL_MAP_WRITE_INVALIDATE_REGION, INVALID_VALUE);
    REQUIRE(host_view(memory), MAP_FAILURE);
    mapping.host.address += (uintptr_t)host_view(memory);
    mapping.writes = flags != CL_MAP_READ;

    cl_event command = begin_command(
        queue, is_buffer(memory) ? CL_COMMAND_MAP_BUFFER : CL_COMMAND_MAP_IMAGE, order);
    command_uses(command, memory);
    if (flags != CL_MAP_WRITE_INVALIDATE_REGION)
        add_copy(command, mapping.host, mapping.device, mapping.box);
    TRY(submit_command(command, order, blocks));
    mapping.next = memory->mappings;
    memory->mappings = duplicate(&mapping, sizeof mapping);
    *made = as_pointer(mapping.host.address);
    return CL_SUCCESS;
}

static cl_int map_buffer(cl_command_queue queue, cl_mem buffer, bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, Order order, void **made)
{
    TRY(check_access(queue, buffer, is_buffer, flags, order));
    REQUIRE(is_within(offset, size, buffer->size), INVALID_VALUE);
    Mapping mapping = {.host = linear_place(offset),
                       .device = linear_place(buffer->address + offset),
                       .box = {size, 1, 1}};
    return map(queue, buffer, blocks, flags, mapping, order, made);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint count, const cl_event *events,
                         cl_event *event, cl_int *errcode_ret)
{
    CREATE(void *, map_buffer(queue, buffer, blocks, flags, offset, size,
                              (Order){count, events, event}, &made));
}

static cl_int map_image(cl_command_queue queue, cl_mem image, bool blocks, cl_map_flags flags,
                        const size_t *origin, const size_t *region, size_t *row_pitch,
                        size_t *slice_pitch, Order order, void **made)
{
    TRY(check_access(queue, image, is_image, flags, order));
    Mapping mapping = {.host = {0, image->host_row_pitch, image->host_slice_pitch}};
    TRY(locate_region(image, origin, region, &mapping.device, mapping.box));
    REQUIRE(row_pitch && (slice_pitch || !has_slices(image->type)), INVALID_VALUE);
    *row_pitch = mapping.host.row_pitch;
    if (slice_pitch)
        *slice_pitch = has_slices(image->type) ? mapping.host.slice_pitch : 0;
    mapping.host.address = origin[0] * image->texel_bytes + origin[1] * mapping.host.row_pitch +
                           origin[2] * mapping.host.slice_pitch;
    return map(queue, image, blocks, flags, mapping, order, made);
}

void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                        const size_t *origin, const size_t *region, size_t *row_pitch,
                        size_t *slice_pitch, cl_uint count, const cl_event *events, cl_event *event,
                        cl_int *errcode_ret)
{
    CREATE(void *, map_image(queue, image, blocks, flags, origin, region, row_pitch, slice_pitch,
                             (Order){count, events, event}, &made));
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *pointer, cl_uint count,
                               const cl_event *events, cl_event *event)
{
    IN_CALL;
    Order order = {count, events, event};
    TRY(check_access(queue, memory, is_memory, 0, order));
    Mapping **link = &memory->mappings;
    while (*link && (*link)->host.address != (uintptr_t)pointer)
        link = &(*link)->next;
    Mapping *mapping = *link;
    REQUIRE(mapping, INVALID_VALUE);
    *link = mapping->next;

    cl_event command = begin_command(queue, CL_COMMAND_UNMAP_MEM_OBJECT, order);
    command_uses(command, memory);
    if (mapping->writes)
        add_copy(command, mapping->device, mapping->host, mapping->box);
    free(mapping);
    return submit_command(command, order, false);
}
