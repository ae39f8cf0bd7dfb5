// The values of --arg: numbers, and buffers such as f32[1024]=1.5.
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/run/run.h"
#include "exec/floats.h"

static uint64_t encode_float(Type type, double value)
{
    return type == TYPE_F32 ? float_bits((float)value) : double_bits(value);
}

// PTX often declares signed parameters as unsigned or as bits, so an integer may be either.
static uint64_t parse_value(const char *argument, Type type, const char *text)
{
    unsigned bits = TYPE_BITS[type];
    bool is_hex = strpbrk(text, "xX");
    bool is_real =
        is_float(type) || (!is_hex && strpbrk(text, ".eE") && type >= TYPE_B32 && type <= TYPE_B64);
    bool negative = text[strspn(text, " ")] == '-';
    char *end;
    errno = 0;
    uint64_t value = is_real    ? encode_float(bits == 32 ? TYPE_F32 : TYPE_F64, strtod(text, &end))
                     : negative ? (uint64_t)strtoll(text, &end, is_hex ? 16 : 10)
                                : strtoull(text, &end, is_hex ? 16 : 10);
    bool fits = is_real || (!errno && (negative ? (uint64_t)sign_extend(value, bits) == value
                                                : value <= low_bits(bits)));
    if (end == text || *end || !fits)
        refuse("--arg %s: '%s' is not a value of type %s. A buffer is written like f32[1024]",
               argument, text, TYPE_NAMES[type]);
    return value;
}

typedef struct {
    const char *argument;
    Buffer buffer;
    unsigned element_bytes;
    const char *given; // elements, from a list or a file
    uint64_t given_count;
} Contents;

static void read_list(Arena *arena, Contents *contents, const char *list)
{
    char *elements = simtlab_allocate(arena, strlen(list) + 1, contents->element_bytes);
    char *rest = arena_format(arena, "%s", list);
    for (const char *word; (word = strsep(&rest, ","));) {
        uint64_t value = parse_value(contents->argument, contents->buffer.type, word);
        memcpy(elements + contents->given_count++ * contents->element_bytes, &value,
               contents->element_bytes);
    }
    contents->given = elements;
}

static void read_elements(Arena *arena, Contents *contents, const char *path)
{
    Error error;
    size_t size;
    contents->given = read_file(arena, path, &size, &error);
    if (!contents->given)
        refuse("--arg %s: %s", contents->argument, error.message);
    if (size % contents->element_bytes != 0)
        refuse("--arg %s: %zu bytes are not a whole number of elements", contents->argument, size);
    contents->given_count = size / contents->element_bytes;
}

// One element fills the whole buffer.
static void fill(const Contents *contents, bool counts_up, uint8_t *bytes)
{
    size_t size = contents->element_bytes;
    Type type = contents->buffer.type;
    for (uint64_t i = 0; (counts_up || contents->given) && i < contents->buffer.count; i++) {
        uint64_t index = is_float(type) ? encode_float(type, (double)i) : i;
        memcpy(bytes + i * size,
               counts_up ? (const char *)&index
                         : contents->given + i % contents->given_count * size,
               size);
    }
}

static Buffer make_buffer(Arena *arena, Device *device, const char *argument)
{
    char *rest = arena_format(arena, "%s", argument);
    const char *type_name = strsep(&rest, "[");
    const char *length = strsep(&rest, "]");
    Contents contents = {.argument = argument};
    Buffer *buffer = &contents.buffer;
    for (Type type = TYPE_B8; type < TYPE_COUNT; type++)
        buffer->type = strcmp(type_name, TYPE_NAMES[type]) == 0 ? type : buffer->type;
    if (!buffer->type || !rest || (*rest && *rest != '=') ||
        (*length && !parse_quantity(length, &buffer->count)))
        refuse("--arg %s: expected TYPE[COUNT] or TYPE[COUNT]=VALUES, with a type such as u8, s32 "
               "or f32",
               argument);
    contents.element_bytes = TYPE_BITS[buffer->type] / 8;

    bool counts_up = strcmp(rest, "=iota") == 0;
    if (strncmp(rest, "=@", 2) == 0)
        read_elements(arena, &contents, rest + 2);
    else if (*rest && !counts_up)
        read_list(arena, &contents, rest + 1);
    buffer->count = *length ? buffer->count : contents.given_count;
    if (buffer->count == 0 ||
        (contents.given && contents.given_count != 1 && contents.given_count != buffer->count))
        refuse("--arg %s: %" PRIu64 " values for %" PRIu64 " elements", argument,
               contents.given_count, buffer->count);

    uint64_t size = smaller(buffer->count, NEVER / 8) * contents.element_bytes;
    errno = 0;
    buffer->address = simtlab_device_allocate(device, size);
    if (!buffer->address)
        refuse("--arg %s does not fit in %s", argument,
               errno == ENOMEM ? "the host's memory" : "memory.size");
    fill(&contents, counts_up, simtlab_device_bytes(device, buffer->address, size));
    gpu_note_copy(device->gpu, buffer->address, size);
    return *buffer;
}

Buffer bind_argument(Arena *arena, Device *device, const char *text, const Symbol *parameter,
                     uint8_t *place)
{
    if (!strchr(text, '[')) {
        // A structure is an array of bytes, and takes a list of them.
        Contents contents = {
            text, {.type = parameter->type}, TYPE_BITS[parameter->type] / 8U, NULL, 0};
        read_list(arena, &contents, text);
        if (contents.given_count * contents.element_bytes != parameter->size)
            refuse("--arg %s: %s takes %" PRIu64 " of type %s", text, parameter->name,
                   parameter->size / contents.element_bytes, TYPE_NAMES[parameter->type]);
        memcpy(place, contents.given, parameter->size);
        return (Buffer){0};
    }
    if (parameter->size != sizeof(uint64_t) || is_float(parameter->type))
        refuse("--arg %s: %s is not a pointer", text, parameter->name);
    Buffer buffer = make_buffer(arena, device, text);
    memcpy(place, &buffer.address, sizeof buffer.address);
    return buffer;
}

static void print_buffer(Device *device, const Buffer *buffer)
{
    unsigned bits = TYPE_BITS[buffer->type];
    const uint8_t *bytes = simtlab_device_bytes(device, buffer->address, buffer->count * bits / 8);
    for (uint64_t i = 0; i < buffer->count; i++) {
        uint64_t value = 0;
        memcpy(&value, bytes + i * bits / 8, bits / 8);
        if (buffer->type == TYPE_F32)
            printf("%.9g", as_float((uint32_t)value));
        else if (buffer->type == TYPE_F64)
            printf("%.17g", as_double(value));
        else if (is_signed(buffer->type))
            printf("%" PRId64, sign_extend(value, bits));
        else
            printf(buffer->type <= TYPE_B64 ? "0x%" PRIx64 : "%" PRIu64, value);
        putchar(i + 1 < buffer->count ? ' ' : '\n');
    }
}

static const Buffer *buffer_to_print(const Options *options, const Buffer *buffers,
                                     const char *text)
{
    uint64_t index;
    if (!parse_quantity(text, &index) || index >= options->arguments.count || !buffers[index].type)
        refuse("--print %s: that is not a buffer argument; they are counted from 0", text);
    return &buffers[index];
}

void check_prints(const Options *options, const Buffer *buffers)
{
    EACH (text, options->prints)
        buffer_to_print(options, buffers, *text);
}

void print_buffers(const Options *options, Device *device, const Buffer *buffers)
{
    EACH (text, options->prints)
        print_buffer(device, buffer_to_print(options, buffers, *text));
}
