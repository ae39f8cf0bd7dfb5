// Memory that is freed all at once, and the arrays and pools that live in it.
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/error.h"
#include "simtlab/arena.h"
#include "simtlab/machine.h"

typedef SimtlabArena Arena;

// Memory of its own, to be freed. It is never NULL.
void *simtlab_zeroed(size_t bytes);

Arena *arena_create(void);
// One that is destroyed with its parent. Another thread can allocate from it meanwhile.
Arena *arena_create_in(Arena *parent);
// For what is used in every window, and has few untouched parts: it goes in huge pages. Returns the
// arena, which must be new.
Arena *arena_make_busy(Arena *arena);
void arena_destroy(Arena *arena);
char *arena_text(Arena *arena, const char *text, size_t length);
PRINTF_LIKE(2, 3) char *arena_format(Arena *arena, const char *format, ...);

#define NEW_ARRAY(arena, Type, count) ((Type *)simtlab_allocate(arena, count, sizeof(Type)))
#define NEW(arena, Type) NEW_ARRAY(arena, Type, 1)

// A growable array. All zeros is an empty one; growing it moves its items.
#define ARRAY(Type)               \
    struct {                      \
        Type *items;              \
        unsigned count, capacity; \
    }

#define PUSH(arena, array, ...)                                                    \
    do {                                                                           \
        if ((array).count == (array).capacity)                                     \
            (array).items = simtlab_grow(arena, (array).items, &(array).capacity,  \
                                         sizeof(__typeof__((array).items[0])[1])); \
        (array).items[(array).count] = (__VA_ARGS__);                              \
        (array).count++;                                                           \
    } while (0)

// Visits a pointer to each item. The array must not grow meanwhile.
#define EACH(item, array)                                    \
    for (__typeof__((array).items + 0) item = (array).items; \
         (item) && (item) < (array).items + (array).count; (item)++)

// Recycles objects of one size, so that steady simulation allocates nothing.
typedef struct {
    Arena *arena;
    size_t size;
    void *free;
    size_t in_use;
} Pool;

#define POOL_OF(owner, Type) ((Pool){.arena = (owner), .size = sizeof(Type)})

// The object's contents are unspecified.
static inline void *pool_take(Pool *pool)
{
    pool->in_use++;
    void *object = pool->free;
    if (!object)
        return simtlab_allocate(pool->arena, 1, pool->size);
    __builtin_memcpy(&pool->free, object, sizeof pool->free);
    __builtin_prefetch(pool->free);
    return object;
}

static inline void pool_give(Pool *pool, void *object)
{
    pool->in_use--;
    __builtin_memcpy(object, &pool->free, sizeof pool->free);
    pool->free = object;
}

#endif
