// Copies and fills, and the calls that make them on buffers.
#include "api/opencl/platform.h"
#include "api/saved/saving.h"

enum { LONGEST_PATTERN = 128 };

static Corner corner_of(Place place, const size_t box[3], size_t slice)
{
    size_t pitch = box[1] * box[2] > 1 ? place.row_pitch : box[0];
    return (Corner){place.address + slice * place.slice_pitch, pitch,
                    box[2] > 1 ? place.slice_pitch / pitch : box[1]};
}

// A copy's slices are a whole number of rows apart. Any others are copied one at a time.
size_t copies_for_box(Place to, Place from, const size_t box[3], size_t index, Copy *copy)
{
    bool is_one = box[2] == 1 ||
                  (to.slice_pitch % to.row_pitch == 0 && from.slice_pitch % from.row_pitch == 0);
    *copy = (Copy){corner_of(to, box, index),
                   corner_of(from, box, index),
                   box[0],
                   box[1],
                   is_one ? box[2] : 1,
                   0,
                   0};
    return is_one ? 1 : box[2];
}

Work *copy_work(const Copy *copy)
{
    Device *device = simtlab_process_device();
    return simtlab_saving_step(device, STEP_COPY, simtlab_copy_work(device, copy, false));
}

void add_copy(cl_event command, Place to, Place from, const size_t box[3])
{
    Copy copy;
    for (size_t i = 0; i < copies_for_box(to, from, box, i, &copy); i++)
        add_part(command, copy_work(&copy));
}

cl_int enqueue_transfer(cl_command_queue queue, const Transfer *transfer, Order order)
{
    cl_event command = begin_command(queue, transfer->type, order);
    command_uses(command, transfer->memory);
    command_uses(command, transfer->other);
    add_copy(command, transfer->to, transfer->from, transfer->box);
    return submit_command(command, order, transfer->blocks);
}

cl_int enqueue_fill(cl_command_queue queue, const Transfer *transfer, const void *pattern,
                    size_t pattern_bytes, Order order)
{
    cl_event command = begin_command(queue, transfer->type, order);
    command_uses(command, transfer->memory);
    command->storage = duplicate(pattern, pattern_bytes);
    simtlab_saving_note(simtlab_process_device(), "a fill's pattern", pattern, pattern_bytes);
    Copy copy;
    copies_for_box(transfer->to, transfer->to, transfer->box, 0, &copy);
    copy.from = (Corner){(uintptr_t)command->storage, 0, 0};
    copy.pattern_bytes = (unsigned)pattern_bytes;
    memcpy(&copy.pattern, pattern, smaller(pattern_bytes, sizeof copy.pattern));
    add_part(command, copy_work(&copy));
    return submit_command(command, order, false);
}

cl_int check_access(cl_command_queue queue, cl_mem memory, bool (*is_kind)(cl_mem),
                    cl_map_flags by_host, Order order)
{
    REQUIRE(is_a(QUEUE, queue), INVALID_COMMAND_QUEUE);
    REQUIRE(is_kind(memory), INVALID_MEM_OBJECT);
    TRY(check_order(queue, order));
    REQUIRE(memory->object.context == queue->object.context, INVALID_CONTEXT);
    cl_mem_flags forbidding = (by_host ? CL_MEM_HOST_NO_ACCESS : 0) |
                              (by_host & CL_MAP_READ ? CL_MEM_HOST_WRITE_ONLY : 0) |
                              (by_host & ~(cl_map_flags)CL_MAP_READ ? CL_MEM_HOST_READ_ONLY : 0);
    return memory->flags & forbidding ? CL_INVALID_OPERATION : CL_SUCCESS;
}

static uint64_t row_address(Place place, const size_t box[3], size_t row)
{
    return place.address + row / box[1] * place.slice_pitch + row % box[1] * place.row_pitch;
}

// Each end's rows are in the order of their addresses, so the two lists are merged.
cl_int check_overlap(const Transfer *transfer)
{
    const size_t *box = transfer->box;
    for (size_t i = 0, j = 0; larger(i, j) < box[1] * box[2];) {
        uint64_t to = row_address(transfer->to, box, i);
        uint64_t from = row_address(transfer->from, box, j);
        REQUIRE(larger(to, from) - smaller(to, from) >= box[0], MEM_COPY_OVERLAP);
        *(to < from ? &i : &j) += 1;
    }
    return CL_SUCCESS;
}

// One end of a rectangular copy, as the program gave it. It is a buffer, or else the host's memory.
typedef struct {
    cl_mem buffer;
    const void *host;
    const size_t *origin;
    size_t row_pitch, slice_pitch;
} End;

static bool find_offset(Place place, size_t x, size_t y, size_t z, size_t *offset)
{
    return !__builtin_mul_overflow(y, place.row_pitch, &y) &&
           !__builtin_mul_overflow(z, place.slice_pitch, &z) && !__builtin_add_overflow(x, y, &x) &&
           !__builtin_add_overflow(x, z, offset);
}

static cl_int locate_end(End end, const size_t *box, Place *place)
{
    REQUIRE((end.buffer || end.host) && end.origin && box && box[0] && box[1] && box[2],
            INVALID_VALUE);
    place->row_pitch = end.row_pitch ? end.row_pitch : box[0];
    size_t least;
    REQUIRE(place->row_pitch >= box[0] && !__builtin_mul_overflow(place->row_pitch, box[1], &least),
            INVALID_VALUE);
    place->slice_pitch = end.slice_pitch ? end.slice_pitch : least;
    size_t offset;
    size_t span;
    REQUIRE(place->slice_pitch >= least &&
                find_offset(*place, end.origin[0], end.origin[1], end.origin[2], &offset) &&
                find_offset(*place, box[0], box[1] - 1, box[2] - 1, &span) &&
                (!end.buffer || is_within(offset, span, end.buffer->size)),
            INVALID_VALUE);
    place->address = (end.buffer ? end.buffer->address : (uintptr_t)end.host) + offset;
    return CL_SUCCESS;
}

static cl_int transfer_box(cl_command_queue queue, Transfer transfer, End to, End from,
                           const size_t *box, Order order)
{
    TRY(locate_end(to, box, &transfer.to));
    TRY(locate_end(from, box, &transfer.from));
    memcpy(transfer.box, box, sizeof transfer.box);
    if (to.buffer == from.buffer)
        REQUIRE(transfer.to.row_pitch == transfer.from.row_pitch ||
                    transfer.to.slice_pitch == transfer.from.slice_pitch,
                INVALID_VALUE);
    if (to.buffer && from.buffer)
        TRY(check_overlap(&transfer));
    return enqueue_transfer(queue, &transfer, order);
}

static cl_int with_host(cl_command_queue queue, cl_command_type type, bool blocks, End buffer,
                        End host, const size_t *box, Order order)
{
    IN_CALL;
    bool reads = type == CL_COMMAND_READ_BUFFER || type == CL_COMMAND_READ_BUFFER_RECT;
    TRY(check_access(queue, buffer.buffer, is_buffer, reads ? CL_MAP_READ : CL_MAP_WRITE, order));
    return transfer_box(queue, (Transfer){type, buffer.buffer, .blocks = blocks},
                        reads ? host : buffer, reads ? buffer : host, box, order);
}

static cl_int between_buffers(cl_command_queue queue, cl_command_type type, End to, End from,
                              const size_t *box, Order order)
{
    IN_CALL;
    TRY(check_access(queue, from.buffer, is_buffer, 0, order));
    TRY(check_access(queue, to.buffer, is_buffer, 0, order));
    return transfer_box(queue, (Transfer){type, to.buffer, from.buffer, .blocks = false}, to, from,
                        box, order);
}

#define AT(buffer, host, offset) ((End){buffer, host, (size_t[3]){offset}, 0, 0})

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, void *host, cl_uint count, const cl_event *events,
                           cl_event *event)
{
    return with_host(queue, CL_COMMAND_READ_BUFFER, blocks, AT(buffer, NULL, offset),
                     AT(NULL, host, 0), (size_t[]){size, 1, 1}, (Order){count, events, event});
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t size, const void *host, cl_uint count, const cl_event *events,
                            cl_event *event)
{
    return with_host(queue, CL_COMMAND_WRITE_BUFFER, blocks, AT(buffer, NULL, offset),
                     AT(NULL, host, 0), (size_t[]){size, 1, 1}, (Order){count, events, event});
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, cl_uint count, const cl_event *events,
                           cl_event *event)
{
    return between_buffers(queue, CL_COMMAND_COPY_BUFFER, AT(to, NULL, to_offset),
                           AT(from, NULL, from_offset), (size_t[]){size, 1, 1},
                           (Order){count, events, event});
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                               const size_t *origin, const size_t *host_origin, const size_t *box,
                               size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                               size_t host_slice_pitch, void *host, cl_uint count,
                               const cl_event *events, cl_event *event)
{
    return with_host(queue, CL_COMMAND_READ_BUFFER_RECT, blocks,
                     (End){buffer, NULL, origin, row_pitch, slice_pitch},
                     (End){NULL, host, host_origin, host_row_pitch, host_slice_pitch}, box,
                     (Order){count, events, event});
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                const size_t *origin, const size_t *host_origin, const size_t *box,
                                size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                                size_t host_slice_pitch, const void *host, cl_uint count,
                                const cl_event *events, cl_event *event)
{
    return with_host(queue, CL_COMMAND_WRITE_BUFFER_RECT, blocks,
                     (End){buffer, NULL, origin, row_pitch, slice_pitch},
                     (End){NULL, host, host_origin, host_row_pitch, host_slice_pitch}, box,
                     (Order){count, events, event});
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t *from_origin, const size_t *to_origin,
                               const size_t *box, size_t from_row_pitch, size_t from_slice_pitch,
                               size_t to_row_pitch, size_t to_slice_pitch, cl_uint count,
                               const cl_event *events, cl_event *event)
{
    return between_buffers(queue, CL_COMMAND_COPY_BUFFER_RECT,
                           (End){to, NULL, to_origin, to_row_pitch, to_slice_pitch},
                           (End){from, NULL, from_origin, from_row_pitch, from_slice_pitch}, box,
                           (Order){count, events, event});
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_bytes, size_t offset, size_t size, cl_uint count,
                           const cl_event *events, cl_event *event)
{
    IN_CALL;
    Order order = {count, events, event};
    TRY(check_access(queue, buffer, is_buffer, 0, order));
    REQUIRE(pattern && count_bits(pattern_bytes) == 1 && pattern_bytes <= LONGEST_PATTERN &&
                (offset | size) % pattern_bytes == 0 && offset <= buffer->size &&
                size <= buffer->size - offset,
            INVALID_VALUE);
    Transfer fill = {CL_COMMAND_FILL_BUFFER, buffer, .to = linear_place(buffer->address + offset),
                     .box = {size, 1, 1}};
    return enqueue_fill(queue, &fill, pattern, pattern_bytes, order);
}
