// kernelslist.g: a program's copies and launches, in order.
#ifndef FRONT_TRACE_LIST_H
#define FRONT_TRACE_LIST_H

#include "front/trace/files.h"

typedef enum { LISTED_KERNEL, LISTED_UPLOAD, LISTED_DOWNLOAD, LISTED_OTHER } ListedKind;

typedef struct {
    ListedKind kind;
    const char *text;        // a kernel's file, or the place and the name of any other call
    uint64_t address, bytes; // of a copy
} Listed;

typedef ARRAY(Listed) TraceList;

// Every kernel's file is known to exist.
bool read_list(Arena *arena, TraceFiles *files, TraceList *list, Error *error);

#endif
