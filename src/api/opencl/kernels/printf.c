// The host's half of printf: formats what a kernel left in its buffer, once it has ended. A kernel
// could have written anything there.
#include <stdlib.h>
#include <string.h>

#include "api/opencl/kernels/parts.h"
#include "api/saved/saving.h"
#include "exec/half_bits.h"

enum { LONGEST_FIELD = 11, LONGEST_LAYOUT = 3 * LONGEST_FIELD + 1 };

typedef struct {
    Work work;
    Device *device;
    uint64_t buffer;
} Printing;

typedef struct {
    ClcPrinted shape;
    const uint8_t *bytes;
} Value;

// False after the last.
static bool take_value(Bytes *rest, Value *value)
{
    if (rest->size < sizeof value->shape)
        return false;
    memcpy(&value->shape, rest->bytes, sizeof value->shape);
    size_t size = sizeof value->shape + round_up(value->shape.bytes, 8);
    if (!value->shape.bytes || size > rest->size)
        return false;
    value->bytes = rest->bytes + sizeof value->shape;
    *rest = (Bytes){rest->bytes + size, rest->size - size};
    return true;
}

static uint64_t bits_of(const uint8_t *bytes, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes, smaller(size, sizeof bits));
    return bits;
}

// Of one of a value's elements.
static uint64_t whole_bits(const Value *value, const uint8_t *element, size_t size)
{
    uint64_t bits = bits_of(element, size);
    return value->shape.is_signed && size < sizeof bits
               ? (uint64_t)sign_extend(bits, 8 * (unsigned)size)
               : bits;
}

// NULL unless it is a string in the device's memory.
static const char *string_at(Device *device, uint64_t address)
{
    const Region *region = simtlab_region_at(device->system, address);
    if (!region)
        return NULL;
    uint64_t offset = region_offset(region, address);
    const char *text = (const char *)region->bytes + offset;
    return memchr(text, '\0', region->size - offset) ? text : NULL;
}

typedef struct {
    char layout[LONGEST_LAYOUT + 1]; // the flags, the width and the precision
    unsigned lanes;
    unsigned bits; // that its length modifier says
    char type;
} Conversion;

static void copy_field(const char **at, const char *characters, char *layout)
{
    size_t length = smaller(strspn(*at, characters), LONGEST_FIELD);
    strncat(layout, *at, length);
    *at += length;
}

// Adds a width or a precision to the layout, and moves *at past it. A star takes an argument.
static void read_number(const char **at, Bytes *rest, char *layout)
{
    char *end = strchr(layout, '\0');
    Value value;
    if (**at == '*' && take_value(rest, &value)) {
        int number = (int)whole_bits(&value, value.bytes, value.shape.bytes);
        bool is_precision = end > layout && end[-1] == '.';
        if (is_precision && number < 0)
            end[-1] = '\0';
        else if (is_precision || number)
            snprintf(end, LONGEST_FIELD + 1, "%d", number);
        ++*at;
    } else {
        copy_field(at, "0123456789", layout);
    }
}

// From after the %. Returns its last character, or NULL if there is no such conversion. C's stars
// and its lengths j, t and z are not OpenCL's, but clang lets them pass without a warning.
static const char *read_conversion(const char *at, Bytes *rest, Conversion *conversion)
{
    *conversion = (Conversion){.lanes = 1, .bits = 32};
    copy_field(&at, "-+ #0", conversion->layout);
    read_number(&at, rest, conversion->layout);
    if (*at == '.') {
        strncat(conversion->layout, at++, 1);
        read_number(&at, rest, conversion->layout);
    }
    char *end = (char *)at;
    if (*end == 'v')
        conversion->lanes = (unsigned)smaller(strtoul(end + 1, &end, 10), 16);
    size_t modifiers = strspn(end, "hljtz");
    if (modifiers)
        conversion->bits = *end != 'h' ? 64 : modifiers == 1 ? 16 : end[1] == 'h' ? 8 : 32;
    conversion->type = end[modifiers];
    return conversion->lanes && conversion->type && strchr("diouxXfFeEgGaAcsp", conversion->type)
               ? end + modifiers
               : NULL;
}

static void print_element(Device *device, const Conversion *conversion, uint64_t bits, size_t size)
{
    char type = conversion->type;
    bool is_integer = strchr("diouxX", type);
    char format[LONGEST_LAYOUT + 8];
    snprintf(format, sizeof format, "%%%s%s%c", conversion->layout, is_integer ? "ll" : "", type);
    FILE *output = device->output;
    if (type == 'd' || type == 'i')
        fprintf(output, format, (long long)sign_extend(bits, conversion->bits));
    else if (is_integer)
        fprintf(output, format, (unsigned long long)(bits & low_bits(conversion->bits)));
    else if (type == 'c')
        fprintf(output, format, (int)(uint8_t)bits);
    else if (type == 'p')
        fprintf(output, format, as_pointer(bits));
    else if (type == 's')
        fprintf(output, format,
                string_at(device, bits) ? string_at(device, bits) : "(not a string)");
    else
        fprintf(output, format,
                size == 2   ? half_to_float((uint32_t)bits)
                : size == 4 ? as_float((uint32_t)bits)
                            : as_double(bits));
}

static void print_value(Device *device, const Conversion *conversion, const Value *value)
{
    size_t size = value->shape.bytes / (conversion->lanes == 3 ? 4 : conversion->lanes);
    for (unsigned lane = 0; size && lane < conversion->lanes; lane++) {
        uint64_t bits = whole_bits(value, value->bytes + lane * size, size);
        if (lane)
            fputc(',', device->output);
        print_element(device, conversion, bits, size);
    }
}

// A conversion that is unknown, or has no argument, is printed as it stands.
static void print_record(Device *device, Bytes rest)
{
    Value value;
    const char *format = take_value(&rest, &value)
                             ? string_at(device, bits_of(value.bytes, value.shape.bytes))
                             : NULL;
    for (const char *at = format; at && *at; at++) {
        Conversion conversion;
        const char *last = *at == '%' ? read_conversion(at + 1, &rest, &conversion) : NULL;
        if (last && take_value(&rest, &value)) {
            print_value(device, &conversion, &value);
            at = last;
        } else {
            fputc(*at, device->output);
            at += at[0] == '%' && at[1] == '%';
        }
    }
}

static void print_buffer(Work *work)
{
    const Printing *printing = (Printing *)work;
    Device *device = printing->device;
    const ClcPrintBuffer *buffer =
        (ClcPrintBuffer *)simtlab_device_bytes(device, printing->buffer, sizeof *buffer);
    const uint8_t *records = (const uint8_t *)(buffer + 1);
    uint64_t size;
    for (uint64_t at = 0; at + sizeof size <= CLC_PRINT_BYTES; at += size) {
        size = bits_of(records + at, sizeof size);
        if (size <= sizeof size || size > CLC_PRINT_BYTES - at)
            break;
        print_record(device, (Bytes){records + at + sizeof size, size - sizeof size});
    }
    fflush(device->output);
    if (buffer->overflowed)
        fprintf(stderr,
                "simtlab: warning: a kernel filled printf's buffer of %d bytes, and the rest "
                "of its output is lost\n",
                CLC_PRINT_BYTES);
}

static void free_buffer(Work *work)
{
    const Printing *printing = (Printing *)work;
    simtlab_device_free(printing->device, printing->buffer);
}

// A resumed run would skip the launches that had printed.
static const char *printed_output(SavedKind kind)
{
    return kind == SAVED_CHECKPOINT ? "the output of OpenCL's printf" : NULL;
}

Work *clc_print_work(Device *device, uint64_t *buffer)
{
    static const WorkHooks HOOKS = {.finish = print_buffer, .discard = free_buffer};
    RegionRequest request = {.size = sizeof(ClcPrintBuffer) + CLC_PRINT_BYTES,
                             .alignment = CLC_PAGE_BYTES};
    const Region *region = simtlab_region_create(device->gpu, request);
    if (!region)
        return NULL;
    simtlab_saving_ask_first(device, printed_output);
    Printing *printing = simtlab_work_create(device->system, sizeof *printing, &HOOKS);
    printing->device = device;
    printing->buffer = *buffer = region->address;
    return &printing->work;
}
