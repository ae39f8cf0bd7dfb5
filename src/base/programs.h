// Finds other programs, and asks them things.
#ifndef BASE_PROGRAMS_H
#define BASE_PROGRAMS_H

#include "base/arena.h"

// A program in PATH, or at the given path. NULL if there is none.
const char *find_program(Arena *arena, const char *name);
// What libexec/simtlab/NAME links to, if that exists. A build folder names its own tools so.
const char *linked_tool(Arena *arena, const char *name);
// Runs a program with no input. *said is all that it wrote, or why it did not finish.
bool ask_program(Arena *arena, const char *const *command, const char **said);
// NULL if the variable is unset or empty.
const char *variable_value(const char *name);
// NULL too if it is a relative path, which would mean another folder after a program's chdir.
const char *variable_folder(const char *name);

#endif
