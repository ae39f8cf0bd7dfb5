// Reading a line at a terminal, with editing, history and completion.
#ifndef CLI_DEBUG_EDITOR_H
#define CLI_DEBUG_EDITOR_H

#include "base/config.h"

typedef struct {
    Arena *arena;
    const char *prompt;
    int input; // the same each time
    int link;  // reading ends if this becomes readable
    Words (*completions)(Arena *arena, const char *before);
} Editing;

// NULL at the end of the input.
char *edit_line(const Editing *wanted);
// One byte, so as to take nothing that is the program's; or EOF. With no link, it does not wait.
int read_byte(int input, int link);

#endif
