#include "front/fatbin/fatbin.h"

#include <lz4.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/bits.h"

#define FATBIN_MAGIC 0xba55ed50U
enum { KIND_PTX = 1, KIND_CUBIN = 2, PACKED_LZ4 = 0x2000, PACKED_ZSTD = 0x8000 };
enum { LARGEST_IMAGE = 256 << 20 }; // once decompressed

typedef struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
} Header;

typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t packed_size, unused[2], architecture;
    uint64_t name, flags, more_unused, unpacked_size;
} ImageHeader;

typedef struct {
    ImageHeader header;
    const uint8_t *payload;
} Image;

size_t simtlab_fatbin_size(const void *fatbin, size_t available)
{
    Header header;
    if (available < sizeof header)
        return 0;
    memcpy(&header, fatbin, sizeof header);
    bool whole = header.header_size == sizeof header && header.size <= available - sizeof header;
    return header.magic == FATBIN_MAGIC && whole ? sizeof header + header.size : 0;
}

// Steps through the images, from a zeroed one. Stops at the end, or at damage.
static bool next_image(Bytes fatbin, Image *image)
{
    if (fatbin.size < sizeof(Header))
        return false;
    const uint8_t *at =
        image->payload ? image->payload + image->header.size : fatbin.bytes + sizeof(Header);
    size_t left = fatbin.size - (size_t)(at - fatbin.bytes);
    ImageHeader *header = &image->header;
    if (left < sizeof *header)
        return false;
    memcpy(header, at, sizeof *header);
    if (header->header_size < sizeof *header || header->header_size > left ||
        header->size > left - header->header_size)
        return false;
    image->payload = at + header->header_size;
    return true;
}

// The image's bytes, with a zero after them. NULL if they are damaged.
static char *unpack(Arena *arena, const Image *image, size_t *size)
{
    const ImageHeader *header = &image->header;
    if (!(header->flags & (PACKED_LZ4 | PACKED_ZSTD))) {
        *size = header->size;
        return arena_text(arena, (const char *)image->payload, *size);
    }
    *size = header->unpacked_size;
    if (*size > LARGEST_IMAGE || header->packed_size > smaller(header->size, LARGEST_IMAGE))
        return NULL;
    char *bytes = NEW_ARRAY(arena, char, *size + 1);
    size_t unpacked = header->flags & PACKED_ZSTD
                          ? ZSTD_decompress(bytes, *size, image->payload, header->packed_size)
                          : (size_t)LZ4_decompress_safe((const char *)image->payload, bytes,
                                                        (int)header->packed_size, (int)*size);
    if (header->flags & PACKED_ZSTD && ZSTD_getErrorCode(unpacked) == ZSTD_error_memory_allocation)
        out_of_memory();
    return unpacked == *size ? bytes : NULL;
}

static uint64_t misfit(const Image *image, unsigned architecture)
{
    uint64_t own = image->header.architecture;
    return own <= architecture ? architecture - own : own;
}

static Image best_image(Bytes fatbin, unsigned kind, unsigned architecture)
{
    Image best = {0};
    for (Image image = {0}; next_image(fatbin, &image);)
        if (image.header.kind == kind &&
            (!best.payload || misfit(&image, architecture) < misfit(&best, architecture)))
            best = image;
    return best;
}

bool fatbin_ptx(Arena *arena, Bytes fatbin, unsigned architecture, const char **text, Error *error)
{
    *text = NULL;
    Image best = best_image(fatbin, KIND_PTX, architecture);
    if (!best.payload)
        best = best_image(fatbin, KIND_CUBIN, architecture);
    if (!best.payload)
        return true;
    size_t size;
    const char *contents = unpack(arena, &best, &size);
    if (!contents && size > LARGEST_IMAGE)
        return REFUSE(error, "the program's compressed PTX is damaged, or over the limit of %d MiB",
                      LARGEST_IMAGE >> 20);
    if (!contents)
        return REFUSE(error, "the program's compressed PTX is damaged");
    *text = best.header.kind == KIND_PTX
                ? contents
                : cubin_ptx(arena, (Bytes){(const uint8_t *)contents, size});
    return true;
}

bool fatbin_has_ptx(Bytes fatbin)
{
    if (best_image(fatbin, KIND_PTX, 0).payload)
        return true;
    Arena *arena = arena_create();
    const char *text;
    Error ignored;
    fatbin_ptx(arena, fatbin, 0, &text, &ignored);
    arena_destroy(arena);
    return text != NULL;
}

// Volta and Turing share a major number, but not a register allocation.
static bool same_generation(unsigned a, unsigned b)
{
    return a / 10 == b / 10 && (a == 75) == (b == 75);
}

Bytes fatbin_cubin(Arena *arena, Bytes fatbin, unsigned architecture)
{
    Image best = best_image(fatbin, KIND_CUBIN, architecture);
    Bytes cubin = {0};
    if (best.payload && same_generation(best.header.architecture, architecture))
        cubin.bytes = (const uint8_t *)unpack(arena, &best, &cubin.size);
    return cubin.bytes ? cubin : (Bytes){0};
}
