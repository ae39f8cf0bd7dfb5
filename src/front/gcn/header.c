// amd_kernel_code_t, which comes before each kernel's code.
#include <string.h>

#include "front/gcn/object.h"
#include "ir/program.h"

enum { HEADER_BYTES = 256, LARGEST_DATA_SHARE = 64 << 10 };

// As much of it as matters.
typedef struct {
    uint32_t version[2];
    uint16_t machine[4];
    uint64_t entry, unused[3];
    uint32_t resources[2], properties;
    uint32_t scratch_bytes, lds_bytes, gds_bytes;
    uint64_t argument_bytes;
    uint32_t barriers;
    uint16_t scalar_registers, vector_registers;
} Header;

static unsigned bits_of(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & (uint32_t)low_bits(count);
}

// Code that is assembled by hand may give only the counts that the hardware allocates by.
static GcnKernel describe_kernel(const Header *header)
{
    uint32_t first = header->resources[0];
    uint32_t second = header->resources[1];
    unsigned axes = (unsigned)smaller(bits_of(second, 11, 2) + 1, 3);
    unsigned vectors =
        header->vector_registers ? header->vector_registers : 4 * (bits_of(first, 0, 6) + 1);
    return (GcnKernel){
        .start_values = bits_of(header->properties, 0, GCN_USER_VALUES) |
                        bits_of(second, 7, 4) << GCN_GROUP_X |
                        bits_of(second, 0, 1) << GCN_SCRATCH_OFFSET,
        .user_registers = bits_of(second, 1, 5),
        .thread_axes = axes,
        .mode = bits_of(first, 12, 8) | bits_of(first, 21, 1) * GCN_CLAMPS_NAN |
                bits_of(first, 23, 1) * GCN_IEEE,
        .vector_registers = (unsigned)larger(vectors, axes),
        .scalar_registers =
            header->scalar_registers ? header->scalar_registers : 8 * (bits_of(first, 6, 4) + 1),
        .argument_bytes = (unsigned)header->argument_bytes,
        .lds_bytes = header->lds_bytes,
        .gds_bytes = header->gds_bytes,
        .scratch_bytes = header->scratch_bytes,
        .has_dynamic_stack = bits_of(header->properties, 20, 1),
    };
}

static unsigned user_registers_enabled(const GcnKernel *kernel)
{
    unsigned count = 0;
    EACH_BIT (value, kernel->start_values & low_bits(GCN_USER_VALUES))
        count += value == GCN_SCRATCH_BUFFER ? 4 : value < GCN_SCRATCH_SIZE ? 2 : 1;
    return count;
}

static bool at_most(uint64_t value, uint64_t most, const char *what, Error *error)
{
    return value <= most || REFUSE(error, "it asks for %llu %s, and the most is %llu",
                                   (unsigned long long)value, what, (unsigned long long)most);
}

bool gcn_read_header(Arena *arena, const Symbol *image, GcnRoutine *routine, Error *error)
{
    Header header = {0};
    uint32_t size = routine->end - routine->start;
    if (size >= HEADER_BYTES)
        memcpy(&header, image->initial.items + routine->start, sizeof header);
    if (header.version[0] != 1 || header.entry < HEADER_BYTES || header.entry >= size)
        return REFUSE(error, "it does not start with an amd_kernel_code_t of version 1, and code");
    routine->start += (uint32_t)header.entry;
    GcnKernel *kernel = routine->kernel = NEW(arena, GcnKernel);
    *kernel = describe_kernel(&header);
    kernel->image = image;
    if (kernel->mode & GCN_ROUNDING)
        return REFUSE(error,
                      "its float_mode rounds other than to nearest, which is not implemented");
    if (user_registers_enabled(kernel) > kernel->user_registers)
        return REFUSE(error, "its user_sgpr_count is %u, and what it enables takes %u",
                      kernel->user_registers, user_registers_enabled(kernel));
    return at_most(header.argument_bytes, LARGEST_PARAMETERS, "bytes of arguments", error) &&
           at_most(kernel->vector_registers, GCN_VECTOR_REGISTERS, "vector registers", error) &&
           at_most(kernel->scalar_registers, GCN_SCALARS, "scalar registers", error) &&
           at_most(kernel->scratch_bytes, LARGEST_STACK, "bytes of scratch a work-item", error) &&
           at_most(kernel->gds_bytes, LARGEST_DATA_SHARE, "bytes of the global data store",
                   error) &&
           at_most(kernel->lds_bytes, INT32_MAX, "bytes of LDS", error);
}
