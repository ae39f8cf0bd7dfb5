// One more mutation for libFuzzer, whose own seldom leave text well formed: a word or a few
// statements of one input go into another.
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

// Just after the next of these bytes, or else at the end.
static size_t after(Bytes text, size_t at, const char *marks)
{
    while (at < text.size && !strchr(marks, text.bytes[at++])) {
    }
    return at;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t room, unsigned seed)
{
    Bytes host = {first, first_size};
    Bytes donor = {second, second_size};
    bool swaps_word = rand_r(&seed) % 2;
    const char *marks = swaps_word ? " .,:;[]{}()\n" : ";\n";
    size_t cut = after(host, (size_t)rand_r(&seed) % (host.size + 1), marks);
    size_t rest = swaps_word ? after(host, cut, marks) : cut;
    size_t start = after(donor, (size_t)rand_r(&seed) % (donor.size + 1), marks);
    size_t end = after(donor, start + (swaps_word ? 0 : (size_t)rand_r(&seed) % 100), marks);
    if (swaps_word) { // the host keeps its own mark
        rest -= rest > cut;
        end -= end > start;
    }
    size_t length = smaller(end, donor.size) - start;
    if (cut + length + host.size - rest > room)
        return 0;
    uint8_t *next = mempcpy(mempcpy(out, first, cut), second + start, length);
    return (size_t)((uint8_t *)mempcpy(next, first + rest, host.size - rest) - out);
}
