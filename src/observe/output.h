// A text file that grows as a simulation runs. Several processes may add to it, a line at a time.
#ifndef OBSERVE_OUTPUT_H
#define OBSERVE_OUTPUT_H

#include <stdio.h>

#include "base/printout.h"
#include "ir/instruction.h"

// As `simtlab disasm` shows it.
char *printed_instruction(Arena *arena, const Instruction *instruction);

typedef struct {
    const char *path; // of a file that exists; NULL if there is to be none
    Text unwritten;   // whole lines
    int problem;      // the errno of the first write that failed
} Output;

void output_flush(Output *output);

static inline void output_flush_if_full(Output *output)
{
    if (output->unwritten.count >= 1 << 16)
        output_flush(output);
}

// As getline, which would take having no memory for the end of the file.
bool next_line(FILE *file, char **line, size_t *capacity);
// False, with errno set, unless all of it was written.
bool write_fully(int file, const char *characters, size_t length);

// Either lasts until the file is closed. Only a turn is waited for; the other fails with EAGAIN.
typedef enum { LOCK_FOR_RUN, LOCK_FOR_TURN } RecordingLock;
bool lock_recording(int file, RecordingLock kind);

#endif
