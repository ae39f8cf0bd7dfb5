// For each byte of a memory: whether it has been written, and the accesses that a later one could
// race with. All of it is made when first needed.
#ifndef OBSERVE_CHECK_SHADOW_H
#define OBSERVE_CHECK_SHADOW_H

#include "observe/check/check.h"

// An access. All zeros is none, and is before every horizon.
typedef struct {
    uint32_t block; // its serial number
    uint32_t time;  // in that block, with the flags below
    uint32_t pc : 20, thread : 12;
    uint32_t value; // a write's bytes, each where it is in its word; or an asynchronous agent
} Stamp;

enum {
    STAMP_REPEATED = 1,  // another thread wrote the same value, in no order with this
    STAMP_EXCHANGED = 2, // volatile, and data for other threads rather than a flag
    TICK = 4,
};
// No barrier orders it, since it is later than every floor.
#define STAMP_ASYNC 0x80000000U

typedef enum { ROLE_WRITE, ROLE_READ, ROLE_STRONG_WRITE, ROLE_STRONG_READ, ROLES } Role;

static inline bool is_write(Role role)
{
    return role == ROLE_WRITE || role == ROLE_STRONG_WRITE;
}

static inline bool can_race(Role a, Role b)
{
    return is_write(a) || is_write(b);
}

static inline bool are_both_strong(Role a, Role b)
{
    return a >= ROLE_STRONG_WRITE && b >= ROLE_STRONG_WRITE;
}

// Whether they are one thread, lanes of one warp, warps of one block, or in different blocks.
static inline unsigned distance(const Stamp *a, const Stamp *b, unsigned width)
{
    return a->block != b->block                         ? 3
           : (unsigned)(a->thread ^ b->thread) >= width ? 2
                                                        : a->thread != b->thread;
}

static inline bool is_further(const Stamp *a, const Stamp *b, const Stamp *from, unsigned width)
{
    return distance(a, from, width) > distance(b, from, width);
}

enum { CHUNK_BYTES = 1024, WORD_SHIFT = 2, STAMPS_KEPT = 2 };

typedef struct {
    Stamp *planes[ROLES][STAMPS_KEPT]; // each has a stamp for every cell, or is NULL
    unsigned shift;                    // a cell is a word, until part of one is accessed
    bool has_unusual;                  // so strong accesses are checked against one another
    unsigned unwritten;                // bytes
    uint32_t untouched_in; // for the host's memory: the launch in which `written` can be believed
    uint64_t written[CHUNK_BYTES / 64];
} Chunk;

typedef struct {
    Chunk **chunks;
    uint64_t size;
    const Region *region; // NULL for shared memory
} Shadow;

// How far into its shadow a region starts. Registered memory can start at any address, and an
// aligned access must still lie in one chunk.
static inline uint64_t shadow_margin(const Region *region)
{
    return region->address % 64;
}

void shadow_open(Shadow *shadow, uint64_t size, const Region *region);
void shadow_close(Checker *checker, Shadow *shadow);
Shadow *shadow_of(Region *region);
Chunk *shadow_add_chunk(const Shadow *shadow, uint64_t offset);
Stamp *shadow_add_plane(Checker *checker, const Shadow *shadow, Chunk *chunk, Role role,
                        unsigned which);
void shadow_refine(Checker *checker, const Shadow *shadow, Chunk *chunk, unsigned shift);
void shadow_set_written(const Shadow *shadow, uint64_t offset, uint64_t size, bool written);
// Of up to 64 aligned bytes, a bit for each that nothing has written. `launch` is its first block.
uint64_t shadow_unwritten(const Shadow *shadow, uint64_t offset, unsigned bytes, uint32_t launch);
// As if no kernel had ever accessed the bytes.
void shadow_forget(const Shadow *shadow, uint64_t offset, uint64_t size);
// Keeps global memory's history within its limit. No stamp may be in use.
void shadow_make_room(Checker *checker);

static inline Chunk *chunk_at(const Shadow *shadow, uint64_t offset)
{
    Chunk *chunk = shadow->chunks[offset / CHUNK_BYTES];
    return chunk ? chunk : shadow_add_chunk(shadow, offset);
}

#endif
