// Options for commands that share none with `simtlab run`.
#ifndef CLI_FLAGS_H
#define CLI_FLAGS_H

#include "cli/cli.h"

// `value` is NULL for a flag that takes none. A table ends with a NULL name.
typedef struct {
    const char *name, *value, *help;
} CommandFlag;

enum { NOT_A_FLAG = -1 };

// Takes the next flag from options->rest, and returns its place in the table.
int next_flag(Options *options, const CommandFlag *flags, const char **value);

const char *trim_text(Arena *arena, const char *start, const char *end);
// The items between commas, trimmed. Empty ones are kept.
Words split_list(Arena *arena, const char *text);
// As in --block 16,16. An axis that is not given is 1.
void parse_extent(Arena *arena, const char *option, const char *text, unsigned extent[3]);
// Its place in the list, or -1.
int word_index(Words words, const char *word);
PRINTF_LIKE(1, 2) void warn_user(const char *format, ...);

#endif
