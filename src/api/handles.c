#include "api/handles.h"

#include <search.h>
#include <stdlib.h>

#include "base/arena.h"

typedef struct {
    const void *key;
    max_align_t object[];
} Handle;

static int compare(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const Handle *)left)->key;
    uintptr_t b = (uintptr_t)((const Handle *)right)->key;
    return (a > b) - (a < b);
}

static Handle *find(const Handles *handles, const void *key)
{
    Handle **node = tfind(&(Handle){key}, &handles->root, compare);
    return node ? *node : NULL;
}

void *simtlab_handle_add(Handles *handles, const void *key, size_t size)
{
    simtlab_handle_remove(handles, key);
    Handle *entry = calloc(1, sizeof *entry + size + 1);
    if (entry)
        entry->key = key ? key : entry->object;
    if (!entry || !tsearch(entry, &handles->root, compare))
        out_of_memory();
    return entry->object;
}

void *simtlab_handle_find(const Handles *handles, const void *key)
{
    Handle *entry = find(handles, key);
    return entry ? entry->object : NULL;
}

bool simtlab_handle_remove(Handles *handles, const void *key)
{
    Handle *entry = find(handles, key);
    if (!entry)
        return false;
    tdelete(entry, &handles->root, compare);
    free(entry);
    return true;
}
