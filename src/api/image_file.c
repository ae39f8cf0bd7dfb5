// Reads a module's file for a program: a fatbin, a cubin, or PTX however it was saved.
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "api/device.h"
#include "base/text.h"

enum { ROOM_FOR_A_HEADER = 64 };

static char *read_code(Arena *arena, const char *path, size_t *size, Error *error)
{
    char *bytes = read_file(arena, path, size, error);
    if (!bytes || has_prefix(bytes, ELFMAG) || simtlab_fatbin_size(bytes, *size))
        return bytes;
    bytes = clean_text(bytes, *size, path, error);
    *size = bytes ? strlen(bytes) : 0;
    return bytes;
}

void *simtlab_image_read(const char *path, size_t *size, Error *error)
{
    Arena *arena = arena_create();
    const char *bytes = read_code(arena, path, size, error);
    void *image = bytes ? memcpy(simtlab_zeroed(*size + ROOM_FOR_A_HEADER), bytes, *size) : NULL;
    arena_destroy(arena);
    if (!image || simtlab_image_size(image) <= *size)
        return image;
    error_set(error, ERROR_REFUSED, "%s is cut short", path);
    free(image);
    return NULL;
}
