// A file that takes its place whole or not at all, whatever happens to the process or the disk.
#ifndef BASE_REPLACEMENT_H
#define BASE_REPLACEMENT_H

#include "base/arena.h"

typedef struct {
    int file; // to write to, and for the caller to close; or -1
    const char *path, *folder, *temporary;
    bool is_named;
} Replacement;

// The file that writing to the path would change or create.
const char *behind_links(Arena *arena, const char *path);
// Both return zero or an errno, which is ESPIPE if the path is that of a pipe or a device.
int replacement_open(Arena *arena, const char *path, Replacement *replacement);
int replacement_commit(Replacement *replacement);
// Removes whatever has not been committed.
void replacement_discard(const Replacement *replacement);

#endif
