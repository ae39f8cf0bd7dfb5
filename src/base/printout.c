#include "base/printout.h"

#include <string.h>

#include "base/error.h"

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

typedef struct {
    Printout *printout;
    const char *characters;
    size_t length;
} Piece;

static void add_piece(void *self)
{
    const Piece *piece = self;
    text_add(piece->printout->arena, &piece->printout->text, piece->characters, piece->length);
}

// A panic from within stdio would leave the stream locked, or flush it and so panic again.
static ssize_t add_printed(void *self, const char *characters, size_t length)
{
    Printout *printout = self;
    Error error;
    if (!printout->is_short)
        printout->is_short =
            !catch_panic(add_piece, &(Piece){printout, characters, length}, &error);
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
    if (printout->is_short)
        out_of_memory();
    text_add(printout->arena, &printout->text, "", 1);
    return printout->text.items;
}
