// A program's binary: a header, a description in JSON, and the code.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "api/opencl/kernels/parts.h"
#include "api/saved/digest.h"

#define MAGIC "simtlab OpenCL\n"

typedef struct {
    char magic[sizeof MAGIC];
    uint32_t version, description_bytes;
    uint64_t digest; // of all that follows
} Header;

static json_t *describe_kernel(const ClcKernel *kernel)
{
    json_t *arguments = json_array();
    EACH (argument, kernel->arguments)
        json_array_append_new(arguments,
                              json_pack("[sssssiii]", argument->name, argument->type,
                                        argument->qualifiers, argument->access, argument->base_type,
                                        argument->kind, argument->size, argument->alignment));
    return json_pack("{s:s, s:s, s:[iii], s:o}", "name", kernel->name, "attributes",
                     kernel->attributes, "required", kernel->required[0], kernel->required[1],
                     kernel->required[2], "arguments", arguments);
}

// The log quotes the source, which need not be UTF-8, so it goes between the JSON and the code.
Bytes clc_pack(const ClcProgram *program, const ClcTarget *target)
{
    json_t *kernels = json_array();
    EACH (kernel, program->kernels)
        json_array_append_new(kernels, describe_kernel(kernel));
    json_t *all = json_pack("{s:s, s:i, s:b, s:o}", "isa", target->isa, "kind", program->kind,
                            "prints", program->prints, "kernels", kernels);
    char *text = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    if (!text)
        out_of_memory();
    Header header = {MAGIC, CLC_BINARY_VERSION, (uint32_t)strlen(text), 0};
    size_t size = header.description_bytes + strlen(program->log) + 1 + program->code.size;
    char *bytes = NEW_ARRAY(program->arena, char, sizeof header + size);
    char *body = bytes + sizeof header;
    memcpy(stpcpy(stpcpy(body, text), program->log) + 1, program->code.bytes, program->code.size);
    free(text);
    header.digest = digest_of(0, body, size);
    memcpy(bytes, &header, sizeof header);
    return (Bytes){(const uint8_t *)bytes, sizeof header + size};
}

static void keep(Arena *arena, const char **text)
{
    *text = arena_format(arena, "%s", *text);
}

static bool read_argument(Arena *arena, json_t *item, ClcArgument *argument)
{
    if (json_unpack(item, "[sssssiii]", &argument->name, &argument->type, &argument->qualifiers,
                    &argument->access, &argument->base_type, &argument->kind, &argument->size,
                    &argument->alignment) != 0)
        return false;
    keep(arena, &argument->name);
    keep(arena, &argument->type);
    keep(arena, &argument->qualifiers);
    keep(arena, &argument->access);
    keep(arena, &argument->base_type);
    unsigned most = argument->kind == ARGUMENT_VALUE ? LARGEST_PARAMETERS : sizeof(uint64_t);
    return argument->kind <= ARGUMENT_SAMPLER && argument->size <= most &&
           count_bits(argument->alignment) == 1;
}

static bool read_kernel(Arena *arena, json_t *item, ClcKernel *kernel)
{
    json_t *arguments;
    if (json_unpack(item, "{s:s, s:s, s:[iii], s:o}", "name", &kernel->name, "attributes",
                    &kernel->attributes, "required", &kernel->required[0], &kernel->required[1],
                    &kernel->required[2], "arguments", &arguments) != 0)
        return false;
    keep(arena, &kernel->name);
    keep(arena, &kernel->attributes);
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        ClcArgument argument;
        if (!read_argument(arena, json_array_get(arguments, i), &argument))
            return false;
        PUSH(arena, kernel->arguments, argument);
    }
    return true;
}

static bool read_description(ClcProgram *program, const ClcTarget *target, json_t *all)
{
    const char *isa;
    int prints;
    json_t *kernels;
    if (json_unpack(all, "{s:s, s:i, s:b, s:o}", "isa", &isa, "kind", &program->kind, "prints",
                    &prints, "kernels", &kernels) != 0)
        return false;
    program->prints = prints;
    program->kernels.count = 0;
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        ClcKernel kernel = {0};
        if (!read_kernel(program->arena, json_array_get(kernels, i), &kernel))
            return false;
        PUSH(program->arena, program->kernels, kernel);
    }
    return strcmp(isa, target->isa) == 0 && program->kind <= CLC_EXECUTABLE;
}

bool clc_unpack(ClcProgram *program, const ClcTarget *target, Bytes binary)
{
    Header header;
    if (binary.size < sizeof header)
        return false;
    memcpy(&header, binary.bytes, sizeof header);
    size_t size = binary.size - sizeof header;
    if (memcmp(header.magic, MAGIC, sizeof MAGIC) != 0 || header.version != CLC_BINARY_VERSION ||
        header.description_bytes >= size ||
        header.digest != digest_of(0, binary.bytes + sizeof header, size))
        return false;
    const char *kept = arena_text(program->arena, (const char *)binary.bytes, binary.size);
    const char *log = kept + sizeof header + header.description_bytes;
    const char *code = strchr(log, '\0') + 1;
    json_t *all = json_loadb(kept + sizeof header, header.description_bytes, 0, NULL);
    bool is_whole = all && code <= kept + binary.size && read_description(program, target, all);
    json_decref(all);
    if (!is_whole)
        return false;
    size_t code_size = (size_t)(kept + binary.size - code);
    program->log = log;
    program->binary = (Bytes){(const uint8_t *)kept, binary.size};
    // A copy, since an ELF file is read in place and must be aligned.
    uint64_t *aligned = NEW_ARRAY(program->arena, uint64_t, code_size / sizeof(uint64_t) + 1);
    program->code = (Bytes){memcpy(aligned, code, code_size), code_size};
    return true;
}
