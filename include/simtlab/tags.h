// A set-associative table with LRU order, for mechanisms that keep tags of their own.
#ifndef SIMTLAB_TAGS_H
#define SIMTLAB_TAGS_H

#include <string.h>

#include "simtlab/arena.h"
#include "simtlab/machine.h"

typedef struct {
    uint64_t key;
    uint64_t bits;  // for the table's owner
    unsigned state; // the same
    bool is_used;
} SimtlabTag;

// A set has its most recently used tag first, and its unused ones last. So a change to a set moves
// the other tags in it.
typedef struct {
    unsigned sets, ways;
    SimtlabTag *all;
} SimtlabTags;

// The entries are rounded down to whole sets.
static inline SimtlabTags simtlab_tags(SimtlabArena *arena, uint64_t entries, uint64_t ways)
{
    ways = ways < entries ? ways : entries;
    return (SimtlabTags){(unsigned)(entries / ways), (unsigned)ways,
                         simtlab_allocate(arena, entries, sizeof(SimtlabTag))};
}

static inline void simtlab_clear_tags(SimtlabTags *tags)
{
    memset(tags->all, 0, (size_t)tags->sets * tags->ways * sizeof *tags->all);
}

// Consecutive keys spread evenly, and so do strides.
static inline SimtlabTag *simtlab_tag_set(const SimtlabTags *tags, uint64_t key)
{
    uint64_t rotation = key / tags->sets * 0x9e3779b97f4a7c15U >> 32;
    return &tags->all[(key + rotation) % tags->sets * tags->ways];
}

static inline SimtlabTag *simtlab_tag_find(const SimtlabTags *tags, uint64_t key)
{
    SimtlabTag *set = simtlab_tag_set(tags, key);
    for (SimtlabTag *tag = set; tag < set + tags->ways && tag->is_used; tag++)
        if (tag->key == key)
            return tag;
    return NULL;
}

// The tag that adding this key would push out, or NULL if its set has room.
static inline SimtlabTag *simtlab_tag_victim(const SimtlabTags *tags, uint64_t key)
{
    SimtlabTag *last = simtlab_tag_set(tags, key) + tags->ways - 1;
    return last->is_used ? last : NULL;
}

// Makes the key's tag the most recent. If it has none, it gets one that is otherwise zero.
static inline SimtlabTag *simtlab_tag_use(SimtlabTags *tags, uint64_t key)
{
    SimtlabTag *set = simtlab_tag_set(tags, key);
    unsigned way = 0;
    while (way + 1 < tags->ways && set[way].is_used && set[way].key != key)
        way++;
    SimtlabTag tag = set[way];
    memmove(set + 1, set, way * sizeof *set);
    *set = tag.is_used && tag.key == key ? tag : (SimtlabTag){key, .is_used = true};
    return set;
}

// Returns the tag as it was, or all zeros if there was none.
static inline SimtlabTag simtlab_tag_remove(SimtlabTags *tags, uint64_t key)
{
    SimtlabTag *tag = simtlab_tag_find(tags, key);
    if (!tag)
        return (SimtlabTag){0};
    SimtlabTag removed = *tag;
    SimtlabTag *last = simtlab_tag_set(tags, key) + tags->ways - 1;
    memmove(tag, tag + 1, (size_t)(last - tag) * sizeof *tag);
    *last = (SimtlabTag){0};
    return removed;
}

#endif
