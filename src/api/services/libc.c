// A kernel's printf, assert, malloc and free.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/saved/plan.h"
#include "api/saved/saving.h"
#include "api/services/services.h"
#include "exec/floats.h"

enum { HEAP_ALIGNMENT = 16, LONGEST_SPECIFIER = 64 };

// To be freed. A bad address ends it, and faults.
static char *read_string(const Call *call, uint64_t address)
{
    size_t length = 0;
    for (char c; call_read(call, address + length, &c, 1) && c;)
        length++;
    char *text = simtlab_zeroed(length + 1);
    call_read(call, address, text, length);
    return text;
}

// The arguments lie one after another, each aligned to its size.
typedef struct {
    const Call *call;
    uint64_t next;
    unsigned count;
} Arguments;

static uint64_t take(Arguments *arguments, size_t size)
{
    uint64_t value = 0;
    arguments->next = round_up(arguments->next, size);
    call_read(arguments->call, arguments->next, &value, size);
    arguments->next += size;
    arguments->count++;
    return value;
}

// Copies the flags, width and precision, with a number for each star. Returns where they end.
static const char *copy_layout(const char *format, Arguments *arguments, char *specifier)
{
    enum { ROOM_LEFT = 16 };
    char *end = specifier;
    for (*end++ = '%'; *format && strchr("#0- +.123456789*", *format) &&
                       end < specifier + LONGEST_SPECIFIER - ROOM_LEFT;
         format++) {
        int number = *format == '*' ? (int)take(arguments, sizeof number) : 0;
        if (*format != '*')
            *end++ = *format;
        else if (number < 0 && end[-1] == '.')
            end--; // a negative precision is none
        else
            end += snprintf(end, ROOM_LEFT, "%d", number);
    }
    *end = '\0';
    return format;
}

// Returns where the conversion ends. One that CUDA does not know is printed as it stands.
static const char *print_conversion(const char *start, Arguments *arguments, FILE *output)
{
    char specifier[LONGEST_SPECIFIER + 8];
    const char *size = copy_layout(start + 1, arguments, specifier);
    const char *type = size + strspn(size, "hlzjt");
    bool is_long = type > size && *size != 'h';
    char *end = strchr(specifier, '\0');
    if (!*type || !strchr("cdiouxXpeEfFgGaAs", *type)) {
        if (*type == '%')
            fputc('%', output);
        else
            fwrite(start, 1, (size_t)(type - start) + (*type != '\0'), output);
        return type + (*type != '\0');
    }
    bool is_integer = strchr("diouxX", *type);
    snprintf(end, 8, "%s%c",
             !is_integer       ? ""
             : is_long         ? "ll"
             : type - size > 1 ? "hh"
             : type > size     ? "h"
                               : "",
             *type);
    uint64_t value = take(arguments, *type == 'c' || (is_integer && !is_long) ? 4 : 8);
    if (*type == 's') {
        char *text = value ? read_string(arguments->call, value) : NULL;
        fprintf(output, specifier, text ? text : "(null)");
        free(text);
    } else if (*type == 'p') {
        fprintf(output, specifier, as_pointer(value));
    } else if (is_integer && is_long) {
        fprintf(output, specifier, (unsigned long long)value);
    } else if (is_integer || *type == 'c') {
        fprintf(output, specifier, (unsigned)value);
    } else {
        fprintf(output, specifier, as_double(value));
    }
    return type + 1;
}

// Unlike C's, it returns the number of arguments.
uint64_t serve_printf(const Call *call)
{
    if (!argument(call, 0))
        return (uint64_t)-1;
    Device *device = call->launch->device;
    if (!saving_holds_host(device->saving))
        simtlab_saving_print(device);
    FILE *output = device->output;
    char *format = read_string(call, argument(call, 0));
    Arguments arguments = {call, argument(call, 1), 0};
    for (const char *rest = format; *rest && !call->warp->grid->fault.kind;) {
        size_t plain = strcspn(rest, "%");
        fwrite(rest, 1, plain, output);
        rest = rest[plain] ? print_conversion(rest + plain, &arguments, output) : rest + plain;
    }
    free(format);
    return arguments.count;
}

uint64_t serve_assert(const Call *call)
{
    char *claim = read_string(call, argument(call, 0));
    char *file = read_string(call, argument(call, 1));
    char *function = argument(call, 3) ? read_string(call, argument(call, 3)) : NULL;
    char place[512];
    snprintf(place, sizeof place, "%s", file);
    Instruction at = {.ptx_file = place,
                      .ptx_line = (unsigned)argument(call, 2),
                      .location = &(Location){.file = &(const char *){NULL}}};
    thread_fault(call->warp, call->lane, &at, ERROR_ASSERT, "%s: Assertion `%s` failed.",
                 function ? function : "", claim);
    free(claim);
    free(file);
    free(function);
    return 0;
}

uint64_t heap_allocate(Device *device, uint64_t size)
{
    if (!device->heap) {
        device->heap =
            simtlab_region_create(device->gpu, (RegionRequest){.size = device->heap_limit});
        if (!device->heap)
            return 0;
        device->heap_range =
            (AddressRange){device->heap->address, device->heap->address + device->heap->size, 0, 0};
    }
    size = larger(size, 1);
    uint64_t address =
        device_memory_find_room(&device->heap_blocks, &device->heap_range, size, HEAP_ALIGNMENT);
    if (address)
        device_memory_add(&device->heap_blocks, (Allocation){address, size, NULL, NULL});
    return address;
}

uint64_t heap_allocate_for(const Call *call, uint64_t size)
{
    Device *device = call->launch->device;
    uint64_t address = heap_allocate(device, size);
    if (address)
        AUDIT(device->system, allocated, call->warp, call->lane,
              (Allocation *)device_memory_before(&device->heap_blocks, address));
    return address;
}

uint64_t serve_malloc(const Call *call)
{
    return heap_allocate_for(call, argument(call, 0));
}

uint64_t serve_free(const Call *call)
{
    uint64_t address = argument(call, 0);
    if (address && !device_memory_remove(&call->launch->device->heap_blocks, address))
        thread_fault(call->warp, call->lane, call->instruction, ERROR_ADDRESS,
                     "free of 0x%" PRIx64 ", which malloc did not return or which is already free",
                     address);
    return 0;
}
