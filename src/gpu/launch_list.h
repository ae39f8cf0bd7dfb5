// Launches as a user chooses them: 'gemm*,3,10-20,90-'. Numbers count all launches, from one.
#ifndef GPU_LAUNCH_LIST_H
#define GPU_LAUNCH_LIST_H

#include "base/arena.h"

typedef struct {
    const char *text;
    uint64_t first, last; // zeros if it is a pattern for names
} LaunchChoice;

typedef ARRAY(LaunchChoice) LaunchList;

bool launch_list_parse(Arena *arena, const char *text, LaunchList *list, Error *error);
// A pattern may fit the symbol itself, or its C++ spelling: whole, or without the parameters, and
// then without template arguments or namespaces.
bool launch_is_chosen(const LaunchChoice *choice, const char *symbol, uint64_t number);
bool launch_is_listed(LaunchList list, const char *symbol, uint64_t number);

#endif
