// The grains that one bank of the directory is dealing with, and the requests that wait for each.
#ifndef MEMORY_GRAINS_H
#define MEMORY_GRAINS_H

#include "memory/coherence.h"

enum { BUCKET_BITS = 9 };

typedef struct Waiting {
    struct Waiting *next;
    Request *request;
    uint64_t since; // an L2 cycle
    bool has_asked;
} Waiting;

// It exists while it has requests waiting, or is open.
typedef struct Grain {
    struct Grain *in_bucket, *in_queue;
    uint64_t number;
    Waiting *first, *last;
    bool is_queued; // for the directory or for the L2
    bool is_open;   // for its own transaction, or as the victim of another's
    Time cleared_at;
    // Of its own.
    Request *leader;
    unsigned agent, answers_due;
    Permission ruled, granted;
    struct Grain *victim;
} Grain;

typedef struct {
    Grain *first, *last;
} GrainQueue;

typedef struct {
    Pool pool;
    Grain *buckets[1 << BUCKET_BITS];
} Grains;

// The link that holds the grain, or where it would go.
static inline Grain **find_grain(Grains *grains, uint64_t number)
{
    Grain **link = &grains->buckets[number * 0x9e3779b97f4a7c15U >> (64 - BUCKET_BITS)];
    while (*link && (*link)->number != number)
        link = &(*link)->in_bucket;
    return link;
}

static inline Grain *find_or_add_grain(Grains *grains, uint64_t number)
{
    Grain **link = find_grain(grains, number);
    if (!*link) {
        *link = pool_take(&grains->pool);
        **link = (Grain){.number = number};
    }
    return *link;
}

static inline void join_queue(GrainQueue *queue, Grain *grain)
{
    grain->is_queued = true;
    grain->in_queue = NULL;
    *(queue->first ? &queue->last->in_queue : &queue->first) = grain;
    queue->last = grain;
}

static inline Grain *leave_queue(GrainQueue *queue)
{
    Grain *grain = queue->first;
    queue->first = grain->in_queue;
    grain->is_queued = false;
    return grain;
}

#endif
