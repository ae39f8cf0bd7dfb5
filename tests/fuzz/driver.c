// Stands in for libFuzzer in other builds: `fuzzer RUNS SEED...` changes a few bytes of a random
// seed for each run. The runs are the same every time, and the latest input is left in a file.
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "fuzz.h"

enum { MOST_CHANGES = 3, LONGEST_SPAN = 16, ROOM = MOST_CHANGES * 32 };

typedef struct {
    uint8_t *bytes;
    size_t size;
} Input;

static size_t below(size_t limit)
{
    static unsigned short state[3] = {1, 2, 3};
    return (size_t)nrand48(state) % limit;
}

static void insert(Input *input, size_t at, const void *bytes, size_t count)
{
    memmove(input->bytes + at + count, input->bytes + at, input->size - at);
    memcpy(input->bytes + at, bytes, count);
    input->size += count;
}

static void change(Input *input, Bytes seed)
{
    static const char *const NUMBERS[] = {"0", "-1", "255", "65536", "4294967295", "99999999999"};
    size_t at = below(input->size);
    size_t span = smaller(1 + below(LONGEST_SPAN), input->size - at);
    const char *number = NUMBERS[below(COUNT_OF(NUMBERS))];
    switch (below(6)) {
    case 0:
        memset(input->bytes + at, below(2) ? 0xff : 0, smaller(span, 4));
        break;
    case 1:
        insert(input, at, number, strlen(number));
        break;
    case 2:
        insert(input, at, seed.bytes + below(seed.size), 1);
        break;
    case 3:
        memmove(input->bytes + at, input->bytes + at + span, input->size - at - span);
        input->size -= span;
        break;
    default:
        input->bytes[at] ^= 1U << below(8);
    }
}

static void try_seed(const char *path, size_t changes)
{
    Arena *arena = arena_create();
    Error error;
    Bytes seed;
    seed.bytes = (uint8_t *)read_file(arena, path, &seed.size, &error);
    if (!seed.bytes)
        panic("%s", error.message);
    Input input = {NEW_ARRAY(arena, uint8_t, seed.size + ROOM), seed.size};
    memcpy(input.bytes, seed.bytes, seed.size);
    for (; changes > 0 && input.size > 0; changes--)
        change(&input, seed);
    // With no room after it, so that a sanitizer sees an overrun.
    Bytes exact = {memcpy(NEW_ARRAY(arena, uint8_t, input.size), input.bytes, input.size),
                   input.size};
    write_file("latest-input", exact);
    LLVMFuzzerTestOneInput(exact.bytes, exact.size);
    arena_destroy(arena);
}

// With no runs, it tries each seed as it is.
int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    uint64_t runs;
    if (argc < 3 || !parse_quantity(argv[1], &runs))
        panic("usage: fuzzer RUNS SEED...");
    size_t seeds = (size_t)argc - 2;
    for (uint64_t run = 0; run < (runs ? runs : seeds); run++)
        try_seed(argv[2 + (runs ? below(seeds) : run)], runs ? 1 + below(MOST_CHANGES) : 0);
    printf("%u accepted\n", inputs_accepted);
    return 0;
}
