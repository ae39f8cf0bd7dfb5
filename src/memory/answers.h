// Mechanisms' answers that are used as indices, and so are checked first.
#ifndef MEMORY_ANSWERS_H
#define MEMORY_ANSWERS_H

#include "base/error.h"
#include "simtlab/mechanism.h"

static inline unsigned index_place(const SimtlabIndexHooks *index, uint64_t block, unsigned count)
{
    unsigned place = index->place(block, count);
    if (place >= count)
        panic("an index chose place %u of %u", place, count);
    return place;
}

static inline unsigned checked_victim(unsigned way, uint64_t offered)
{
    if (way >= 64 || !(offered >> way & 1))
        panic("a replacement policy chose way %u, which it was not offered", way);
    return way;
}

#endif
