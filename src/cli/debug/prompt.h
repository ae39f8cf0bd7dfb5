// Where the debugger's commands come from: the options' scripts, and then standard input.
#ifndef CLI_DEBUG_PROMPT_H
#define CLI_DEBUG_PROMPT_H

#include "cli/cli.h"

typedef struct {
    Arena *arena;
    Words script;
    unsigned next;
    int input; // -1 if it gives no commands, or no more
    bool is_terminal;
    bool was_typed; // the last command, by a person
} Prompt;

// Refuses a script that cannot be read. It leaves standard input as the program is to have it.
Prompt prompt_open(const Options *options);
// NULL once there are no more, or if `link` closes meanwhile.
const char *prompt_read(Prompt *prompt, int link);
// A command that a script has yet to give, other than one to quit; or NULL.
const char *prompt_left_over(Prompt *prompt);
void prompt_close(Prompt *prompt);

#endif
