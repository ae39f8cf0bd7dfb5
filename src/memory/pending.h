// A cache's table of pending requests: for each line that is on its way, who waits for it.
#ifndef MEMORY_PENDING_H
#define MEMORY_PENDING_H

#include "memory/cache.h"

typedef struct Waiter {
    struct Waiter *next;
    void *waiter;
    unsigned sectors; // that it still needs
} Waiter;

typedef struct Pending {
    struct Pending *next; // in its hash bucket
    uint64_t line;
    uint64_t owner;
    unsigned waiter_count;
    uint8_t sectors; // requested, and not yet here
    bool at_lru;
    Waiter *first;
    Waiter room; // for the one that it usually has
} Pending;

typedef struct PendingTable {
    Pending **buckets;
    unsigned bucket_shift, most_entries, most_merges;
    Pool entries, waiters;
} PendingTable;

static inline PendingTable pending_table(Arena *arena, unsigned entries, unsigned merges)
{
    unsigned shift = (unsigned)__builtin_clzll(entries);
    Pending **buckets = simtlab_allocate(arena, simtlab_bit(64 - shift), sizeof(void *));
    return (PendingTable){
        buckets, shift, entries, merges, POOL_OF(arena, Pending), POOL_OF(arena, Waiter)};
}

static inline Pending **pending_bucket(const PendingTable *table, uint64_t line)
{
    return &table->buckets[line * 0x9e3779b97f4a7c15U >> table->bucket_shift];
}

// The link that holds the line's entry, or where one would go.
static inline Pending **find_pending(const PendingTable *table, uint64_t line)
{
    Pending **link = pending_bucket(table, line);
    while (*link && (*link)->line != line)
        link = &(*link)->next;
    return link;
}

static inline void add_waiter(PendingTable *table, Pending *entry, void *who, unsigned sectors)
{
    Waiter **link = &entry->first;
    while (*link)
        link = &(*link)->next;
    *link = entry->first ? pool_take(&table->waiters) : &entry->room;
    **link = (Waiter){NULL, who, sectors};
    entry->waiter_count++;
}

static inline void wake_waiters(PendingTable *table, Pending *entry, unsigned sectors,
                                CacheWake *wake, void *context)
{
    for (Waiter **link = &entry->first; *link;) {
        Waiter *waiter = *link;
        waiter->sectors &= ~sectors;
        if (waiter->sectors) {
            link = &waiter->next;
            continue;
        }
        *link = waiter->next;
        entry->waiter_count--;
        wake(context, waiter->waiter);
        if (waiter != &entry->room)
            pool_give(&table->waiters, waiter);
    }
}

#endif
