#include "api/services/services.h"

#include <inttypes.h>
#include <string.h>

#include "exec/inspector.h"

static const char *after_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static Service *service_named(const char *name, bool *is_runtime)
{
    static const struct {
        const char *name;
        Service *service;
    } LIBC[] = {
        {"vprintf", serve_printf},
        {"__assertfail", serve_assert},
        {"malloc", serve_malloc},
        {"free", serve_free},
    };
    for (unsigned i = 0; i < COUNT_OF(LIBC); i++)
        if (strcmp(name, LIBC[i].name) == 0)
            return LIBC[i].service;
    const char *rest = after_prefix(name, "__cudaCDP2");
    rest = rest ? rest : after_prefix(name, "cuda");
    *is_runtime = true;
    return rest ? runtime_service(rest, strcspn(rest, "_")) : NULL;
}

void define_services(Module *module)
{
    EACH (entry, module->symbols) {
        Symbol *symbol = *entry;
        Function *function = symbol->function;
        bool is_runtime = false;
        if (!function || symbol->definition || !service_named(symbol->name, &is_runtime))
            continue;
        Instruction call = {
            .op = OP_SERVICE, .source_count = 1, .service = symbol, .ptx_file = symbol->name};
        call.launches = is_runtime && service_launches(service_named(symbol->name, &is_runtime));
        call.sources[0] = virtual_register(function, STACK_POINTER);
        PUSH(module->arena, function->code, call);
        function->has_body = true;
        function->number = module->functions.count;
        PUSH(module->arena, module->functions, function);
        symbol->definition = symbol;
    }
}

static uint8_t *byte_at(const Call *call, uint64_t address, bool writes)
{
    const Warp *warp = call->warp;
    const Grid *grid = warp->grid;
    Space space = space_of_generic(address);
    uint64_t offset = address - window_base(space);
    if (space == SPACE_LOCAL)
        return offset < grid->local_bytes ? local_byte(warp, call->lane, offset) : NULL;
    if (space == SPACE_SHARED)
        return offset < grid->shared_bytes ? warp->block->shared + offset : NULL;
    if (space == SPACE_PARAM)
        return !writes && offset < grid->launch.program->parameter_bytes
                   ? call->launch->parameters + offset
                   : NULL;
    return device_memory_at(grid->memory, address, 1);
}

static bool transfer(const Call *call, uint64_t address, uint8_t *bytes, size_t size, bool writes)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t *byte = byte_at(call, address + i, writes);
        if (!byte) {
            thread_fault(call->warp, call->lane, call->instruction, ERROR_ADDRESS,
                         "%s was given the bad address 0x%" PRIx64,
                         call->instruction->service->name, address + i);
            return false;
        }
        *(writes ? byte : &bytes[i]) = writes ? bytes[i] : *byte;
    }
    return true;
}

bool call_read(const Call *call, uint64_t address, void *to, size_t size)
{
    return transfer(call, address, to, size, false);
}

bool call_write(const Call *call, uint64_t address, const void *from, size_t size)
{
    INSPECT(call->warp->grid, served, call->warp, call->lane, address, size);
    return transfer(call, address, (uint8_t *)from, size, true);
}

static uint64_t in_frame(const Call *call, const Symbol *parameter)
{
    return window_base(SPACE_LOCAL) + call->frame + parameter->address;
}

uint64_t argument_at(const Call *call, unsigned index, unsigned offset)
{
    const Symbols *arguments = &call->instruction->service->function->signature.arguments;
    uint64_t value = 0;
    if (index < arguments->count && offset < arguments->items[index]->size)
        call_read(call, in_frame(call, arguments->items[index]) + offset, &value,
                  smaller(sizeof value, arguments->items[index]->size - offset));
    return value;
}

void serve_calls(Warp *warp, SimtlabLanes lanes)
{
    const Instruction *instruction = warp->calls;
    const Symbols *results = &instruction->service->function->signature.results;
    bool is_runtime = false;
    Service *service = service_named(instruction->service->name, &is_runtime);
    warp->watch->disturbed = true;
    EACH_BIT (lane, lanes) {
        Call call = {warp->grid->launch.server, warp, (unsigned)lane, instruction,
                     source_value(warp, &instruction->sources[0], (unsigned)lane)};
        uint64_t result = is_runtime ? runtime_call(&call, service) : service(&call);
        if (results->count)
            call_write(&call, in_frame(&call, results->items[0]), &result,
                       smaller(sizeof result, results->items[0]->size));
    }
}
