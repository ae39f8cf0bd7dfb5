// A trace's files, a line at a time. They may be compressed, and may be inside an archive.
#ifndef FRONT_TRACE_FILES_H
#define FRONT_TRACE_FILES_H

#include "base/arena.h"

typedef struct TraceFiles TraceFiles;

typedef struct {
    const char *name;       // for messages
    const char *plain_name; // without the suffix of any compression
    uint64_t number;        // of the last line read
    Error *error;
    bool failed; // reading did, and `error` says why
    // The rest is private.
    struct archive *reader;
    char *buffer, *next, *end;
    bool drained;
} Lines;

// Whether a name looks like a list of kernels, one kernel's trace, or an archive.
bool is_trace_name(const char *path);
bool is_trace_archive(const char *path);

// `path` is one of those three, or a folder with a list in it.
TraceFiles *files_open(Arena *arena, const char *path, Error *error);
void files_close(TraceFiles *files);
// NULL if there is only one kernel's file, which is then called "".
const char *files_list(const TraceFiles *files);
// A file that the list names, however it has been compressed since; or NULL.
const char *files_find(TraceFiles *files, const char *name);

// For a file that one of the last two has returned. Only one can be open. Close it even on failure.
bool lines_open(Lines *lines, TraceFiles *files, const char *file, Error *error);
void lines_close(Lines *lines);
// The next line that is not blank, without the space round it. NULL at the end, or on failure.
char *lines_next(Lines *lines);

PRINTF_LIKE(2, 3) void lines_complain(const Lines *lines, const char *format, ...);
// False, with an error at the last line read.
#define MALFORMED(lines, ...) (lines_complain(lines, __VA_ARGS__), false)

#endif
