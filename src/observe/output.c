#include "observe/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void text_add(Arena *arena, Text *text, const char *characters, size_t length)
{
    while (!text->items || text->count + length > text->capacity)
        text->items = simtlab_grow(arena, text->items, &text->capacity, 1);
    memcpy(text->items + text->count, characters, length);
    text->count += length;
}

void text_add_number(Arena *arena, Text *text, uint64_t number, unsigned base,
                     unsigned least_digits)
{
    char digits[64];
    unsigned count = 0;
    for (; number || count < least_digits; number /= base)
        digits[sizeof digits - ++count] = "0123456789abcdef"[number % base];
    text_add(arena, text, digits + sizeof digits - count, count);
}

void text_add_word(Arena *arena, Text *text, const char *word)
{
    text_add(arena, text, word, strlen(word));
}

static ssize_t add_printed(void *self, const char *characters, size_t length)
{
    Printout *printout = self;
    text_add(printout->arena, &printout->text, characters, length);
    return (ssize_t)length;
}

// open_memstream would lose text in silence when it could not grow.
Printout *printout_open(Arena *arena)
{
    Printout *printout = NEW(arena, Printout);
    printout->arena = arena;
    printout->file = fopencookie(printout, "w", (cookie_io_functions_t){.write = add_printed});
    if (!printout->file)
        out_of_memory();
    return printout;
}

char *printout_close(Printout *printout)
{
    fclose(printout->file);
    text_add(printout->arena, &printout->text, "", 1);
    return printout->text.items;
}

char *printed_instruction(Arena *arena, const Instruction *instruction)
{
    Printout *printout = printout_open(arena);
    print_instruction(instruction, printout->file);
    return printout_close(printout);
}

bool next_line(FILE *file, char **line, size_t *capacity)
{
    errno = 0;
    bool is_read = getline(line, capacity, file) > 0;
    if (!is_read && errno == ENOMEM)
        out_of_memory();
    return is_read;
}

bool write_fully(int file, const char *characters, size_t length)
{
    while (length > 0) {
        ssize_t written = write(file, characters, length);
        if (written < 0 && errno != EINTR)
            return false;
        characters += written > 0 ? written : 0;
        length -= written > 0 ? written : 0;
    }
    return true;
}

// The file is opened each time, since the program may close any descriptor that it does not know.
// Opening does not wait for a pipe whose reader has gone.
void output_flush(Output *output)
{
    Text *text = &output->unwritten;
    if (text->count && !output->problem) {
        int file = open(output->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        if (file < 0 || fcntl(file, F_SETFL, O_APPEND) != 0 ||
            !write_fully(file, text->items, text->count))
            output->problem = errno;
        if (file >= 0 && close(file) != 0 && !output->problem)
            output->problem = errno;
    }
    text->count = 0;
}
