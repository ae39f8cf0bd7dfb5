#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/host_memory.h"

// Chunks double, so a small arena is cheap to make, and a large one gets untouched pages.
#ifdef __SANITIZE_ADDRESS__
enum { FIRST_CHUNK = 0, LARGEST_CHUNK = 0 }; // an allocation each, so that overruns are seen
#else
enum { FIRST_CHUNK = 16 << 10, LARGEST_CHUNK = 4 << 20 };
#endif

// Anything as large as a host cache line starts on one.
enum { SMALL_ALIGNMENT = 16 };

typedef struct Chunk {
    struct Chunk *next;
    bool is_slab;
} Chunk;

struct SimtlabArena {
    Chunk *chunks, *last_slab;
    char *next;
    size_t left, chunk_bytes;
    Arena *children, *sibling;
    bool is_busy;
};

void *simtlab_zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        out_of_memory();
    return memory;
}

Arena *arena_create(void)
{
    return simtlab_zeroed(sizeof(Arena));
}

Arena *arena_create_in(Arena *parent)
{
    Arena *arena = arena_create();
    arena->sibling = parent->children;
    return parent->children = arena;
}

Arena *arena_make_busy(Arena *arena)
{
    arena->is_busy = LARGEST_CHUNK > 0;
    return arena;
}

static void free_chunk(const Arena *arena, Chunk *chunk)
{
    if (chunk->is_slab)
        slab_give(chunk, chunk == arena->last_slab ? SLAB_BYTES - arena->left : SLAB_BYTES);
    else
        free(chunk);
}

void arena_destroy(Arena *arena)
{
    if (!arena)
        return;
    while (arena->children) {
        Arena *child = arena->children;
        arena->children = child->sibling;
        arena_destroy(child);
    }
    while (arena->chunks) {
        Chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free_chunk(arena, chunk);
    }
    free(arena);
}

static size_t padding(const char *pointer, size_t alignment)
{
    return -(uintptr_t)pointer & (alignment - 1);
}

static char *keep_chunk(Arena *arena, Chunk *chunk)
{
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    char *start = (char *)(chunk + 1);
    return start + padding(start, HOST_LINE);
}

static char *add_chunk(Arena *arena, size_t bytes)
{
    return keep_chunk(arena, simtlab_zeroed(sizeof(Chunk) + HOST_LINE + bytes));
}

static size_t next_chunk_bytes(const Arena *arena)
{
    return arena->is_busy ? SLAB_BYTES - HOST_LINE
                          : smaller(larger(2 * arena->chunk_bytes, FIRST_CHUNK), LARGEST_CHUNK);
}

static void start_next_chunk(Arena *arena)
{
    arena->left = arena->chunk_bytes = next_chunk_bytes(arena);
    if (!arena->is_busy) {
        arena->next = add_chunk(arena, arena->left);
        return;
    }
    arena->last_slab = slab_take();
    arena->last_slab->is_slab = true;
    arena->next = keep_chunk(arena, arena->last_slab);
}

void *simtlab_allocate(Arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    if (bytes >= next_chunk_bytes(arena) / 4)
        return add_chunk(arena, bytes);

    size_t skip = padding(arena->next, bytes >= HOST_LINE ? HOST_LINE : SMALL_ALIGNMENT);
    if (!arena->next || skip + bytes > arena->left) {
        start_next_chunk(arena);
        skip = 0;
    }
    char *memory = arena->next + skip;
    arena->next = memory + bytes;
    arena->left -= skip + bytes;
    return memory;
}

void *simtlab_grow(Arena *arena, void *items, unsigned *capacity, size_t size)
{
    size_t grown = larger(4, 2 * (size_t)*capacity);
    if (grown > UINT32_MAX)
        out_of_memory();
    void *moved = simtlab_allocate(arena, grown, size);
    if (items)
        memcpy(moved, items, *capacity * size);
    *capacity = (unsigned)grown;
    return moved;
}

char *arena_text(Arena *arena, const char *text, size_t length)
{
    return memcpy(NEW_ARRAY(arena, char, length + 1), text, length);
}

char *arena_format(Arena *arena, const char *format, ...)
{
    char usual[128]; // so that most are formatted once
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(usual, sizeof usual, format, arguments);
    va_end(arguments);
    if (length < sizeof usual)
        return arena_text(arena, usual, length);

    char *text = NEW_ARRAY(arena, char, length + 1);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return text;
}
