// Text that is built up in an arena, piece by piece or through a stream.
#ifndef BASE_PRINTOUT_H
#define BASE_PRINTOUT_H

#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"

typedef ARRAY(char) Text;

void text_add(Arena *arena, Text *text, const char *characters, size_t length);
// These two ignore the locale, which belongs to the simulated program.
void text_add_number(Arena *arena, Text *text, uint64_t number, unsigned base,
                     unsigned least_digits);
void text_add_word(Arena *arena, Text *text, const char *word);

// A stream that prints into an arena.
typedef struct {
    FILE *file;
    Arena *arena;
    Text text;
    bool is_short; // of something that there was no memory for
} Printout;

Printout *printout_open(Arena *arena);
// The text, which ends with a zero byte that `text.count` includes.
char *printout_close(Printout *printout);

#endif
