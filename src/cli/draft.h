// A file that takes its place whole or not at all. Each of these refuses if it cannot be written.
#ifndef CLI_DRAFT_H
#define CLI_DRAFT_H

#include "base/replacement.h"
#include "cli/cli.h"

typedef struct {
    FILE *file;
    const char *path;
    Replacement replacement;
    bool in_place;
    int problem; // the errno of the first write that failed
} Draft;

Draft *draft_open(Arena *arena, const char *path);
void draft_commit(Draft *draft);
void replace_file(Arena *arena, const char *path, const char *text);

// Tries it now, since finding out afterwards would waste a run. It changes no file.
void check_writable(Arena *arena, const char *path);
void check_apart(const char *output, const char *input);
// A pipe, a device, one of our own descriptors, or a file that no other can be renamed over.
bool is_written_in_place(Arena *arena, const char *path);
_Noreturn void cannot_write(const char *path, int problem);

#endif
