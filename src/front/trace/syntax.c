#include "front/trace/syntax.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { FIRST_WITHOUT_PLACES = 3, LAST_WITH_SURPLUS = 3, LATEST_VERSION = 5 };
enum { LONGEST_OPCODE = 200 };
enum { LIST_EACH, BASE_AND_STRIDE, BASE_AND_DELTAS };
// A window is 16 MiB. With clusters, each rank has a shared one.
enum { WINDOW_BYTES = 1 << 24, FIRST_WITH_CLUSTERS = 90, MOST_RANKS = 16 };

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static char *skip_blanks(char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

static unsigned digit_of(char c)
{
    char small = (char)(c | ' ');
    return c >= '0' && c <= '9' ? (unsigned)c - '0'
           : small >= 'a'       ? (unsigned)small - 'a' + 10
                                : 99;
}

// strtoull would take signs and overflow quietly, and is several times slower.
bool take_number(char **text, unsigned base, uint64_t most, uint64_t *value)
{
    char *at = skip_blanks(*text);
    if (at[0] == '0' && (at[1] | ' ') == 'x') {
        base = 16;
        at += 2;
    }
    const char *first = at;
    uint64_t sum = 0;
    for (unsigned digit; (digit = digit_of(*at)) < base; at++)
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    if (at == first || (*at && !is_blank(*at)) || sum > most)
        return false;
    *value = sum;
    *text = at;
    return true;
}

static bool take_signed(char **text, uint64_t *value)
{
    char *at = skip_blanks(*text);
    bool negative = *at == '-';
    at += negative;
    if (is_blank(*at) || !take_number(&at, 10, UINT64_MAX, value))
        return false;
    *value = negative ? -*value : *value;
    *text = at;
    return true;
}

bool parse_triple(const char *text, unsigned triple[3])
{
    char copy[64];
    if (strlen(text) >= sizeof copy)
        return false;
    for (size_t i = 0; i <= strlen(text); i++)
        copy[i] = text[i] && strchr("(,)", text[i]) ? ' ' : text[i];
    char *rest = copy;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint64_t value;
        if (!take_number(&rest, 10, INT32_MAX, &value))
            return false;
        triple[axis] = (unsigned)value;
    }
    return !*skip_blanks(rest);
}

char *value_of_key(char *line, const char *key)
{
    for (; *key; key++)
        if (*key == ' ')
            line = skip_blanks(line);
        else if (tolower((unsigned char)*line++) != *key)
            return NULL;
    line = skip_blanks(line);
    return *line == '=' ? skip_blanks(line + 1) : NULL;
}

static bool read_extent(const Lines *lines, const char *text, unsigned extent[3])
{
    return (parse_triple(text, extent) && extent[0] && extent[1] && extent[2]) ||
           MALFORMED(lines, "expected three sizes such as (256,1,1), not '%.40s'", text);
}

// Keys that are not known here are for other tools.
static bool read_key(Arena *arena, const Lines *lines, char *line, TraceHeader *header)
{
    const struct {
        const char *key;
        uint64_t *field, most;
        unsigned base;
    } numbers[] = {
        {"-shmem", &header->shared_bytes, WINDOW_BYTES, 10},
        {"-nregs", &header->registers, ZERO_REGISTER, 10},
        {"-binary version", &header->architecture, 999, 10},
        {"-shmem base_addr", &header->shared_base, UINT64_MAX, 16},
        {"-local mem base_addr", &header->local_base, UINT64_MAX, 16},
        {"-accelsim tracer version", &header->version, UINT32_MAX, 10},
        {"-enable lineinfo", &header->has_line_numbers, 1, 10},
    };
    char *value;
    if (!strchr(line, '='))
        return MALFORMED(lines, "expected '-KEY = VALUE', not '%.40s'", line);
    if ((value = value_of_key(line, "-kernel name"))) {
        if (header->name)
            return MALFORMED(lines, "the header has named its kernel already");
        header->name = arena_text(arena, value, strlen(value));
    }
    if ((value = value_of_key(line, "-grid dim")))
        return read_extent(lines, value, header->grid);
    if ((value = value_of_key(line, "-block dim")))
        return read_extent(lines, value, header->block);
    for (unsigned i = 0; i < COUNT_OF(numbers); i++) {
        if (!(value = value_of_key(line, numbers[i].key)))
            continue;
        if (numbers[i].field == &header->version)
            value[strcspn(value, ".")] = '\0';
        char *rest = value;
        if (!take_number(&rest, numbers[i].base, numbers[i].most, numbers[i].field) || *rest)
            return MALFORMED(lines, "%s must be a number up to %" PRIu64 ", not '%.40s'",
                             numbers[i].key + 1, numbers[i].most, value);
    }
    return header->version <= LATEST_VERSION ||
           MALFORMED(lines, "tracer version %" PRIu64 " is not supported; 1.2 to %d are",
                     header->version, LATEST_VERSION);
}

bool read_header(Arena *arena, Lines *lines, TraceHeader *header, char **first)
{
    *header = (TraceHeader){.registers = NEVER, .shared_bytes = NEVER};
    char *line;
    while ((line = lines_next(lines)) && strcmp(line, "#BEGIN_TB") != 0 && strchr("-#", *line))
        if (*line == '-' && !read_key(arena, lines, line, header))
            return false;
    *first = line;
    const char *missing = !header->name                   ? "kernel name"
                          : !header->grid[0]              ? "grid dim"
                          : !header->block[0]             ? "block dim"
                          : header->shared_bytes == NEVER ? "shmem"
                          : header->registers == NEVER    ? "nregs"
                                                          : NULL;
    return !lines->failed &&
           (!missing || MALFORMED(lines, "the header ends without '-%s = ...'", missing));
}

static bool expected(const Lines *lines, const char *what, char *text)
{
    text = skip_blanks(text);
    if (!*text)
        return MALFORMED(lines, "the line ends where %s should be", what);
    return MALFORMED(lines, "expected %s, not '%.*s'", what, (int)smaller(strcspn(text, " \t"), 40),
                     text);
}

// Some forks of the tracer list predicates and uniform registers too.
static bool skip_other_register(char **text)
{
    char *at = *text + (**text == 'U');
    if (*at != 'P' && (at == *text || *at != 'R'))
        return false;
    size_t length = 1 + strspn(at + 1, "0123456789TZ");
    if (length == 1 || !is_blank(at[length]))
        return false;
    *text = at + length;
    return true;
}

static bool take_registers(const Lines *lines, char **text, const char *what, RegisterList *list)
{
    uint64_t count;
    *list = (RegisterList){0};
    if (!take_number(text, 10, MOST_LISTED, &count))
        return expected(lines, what, *text);
    while (count-- > 0) {
        *text = skip_blanks(*text);
        char *digits = *text + 1;
        uint64_t number;
        if (**text == 'R' && !is_blank(*digits) &&
            take_number(&digits, 10, ZERO_REGISTER, &number)) {
            list->numbers[list->count++] = (uint8_t)number;
            *text = digits;
        } else if (!skip_other_register(text)) {
            return expected(lines, "a register from R0 to R255", *text);
        }
    }
    return true;
}

static bool take_mnemonic(const Lines *lines, char **text, const char **mnemonic)
{
    char *at = skip_blanks(*text);
    if (!isalpha((unsigned char)*at))
        return expected(lines, "an opcode", at);
    *mnemonic = at;
    while (*at && !is_blank(*at))
        at++;
    if (at - *mnemonic > LONGEST_OPCODE)
        return MALFORMED(lines, "an opcode can have at most %d characters", LONGEST_OPCODE);
    *text = at + (*at != '\0');
    *at = '\0';
    return true;
}

static unsigned count_words(char *text)
{
    unsigned count = 0;
    for (; *(text = skip_blanks(text)); count++)
        text += strcspn(text, " \t");
    return count;
}

// Early tracers also list the lanes whose guard failed. Those are known only if all are there.
static void drop_surplus(TraceLine *line, unsigned listed)
{
    unsigned kept = 0;
    EACH_BIT (lane, listed == WARP_SIZE ? line->mask : 0)
        line->addresses[kept++] = line->addresses[lane];
    line->has_surplus = line->mask && listed < WARP_SIZE;
}

static bool take_addresses(const Lines *lines, const TraceHeader *header, char **text,
                           TraceLine *line)
{
    uint64_t form;
    uint64_t step = 0;
    uint64_t *addresses = line->addresses;
    if (!take_number(text, 10, BASE_AND_DELTAS, &form))
        return expected(lines, "an address format from 0 to 2", *text);
    if (form != LIST_EACH && !take_number(text, 16, UINT64_MAX, addresses))
        return expected(lines, "a base address", *text);
    if (form == BASE_AND_STRIDE && !take_signed(text, &step))
        return expected(lines, "a stride", *text);
    unsigned count = count_bits(line->mask);
    if (header->version <= LAST_WITH_SURPLUS && form != BASE_AND_STRIDE) {
        unsigned listed = count_words(*text) + (form != LIST_EACH) - header->has_immediates;
        count = listed > count && listed <= WARP_SIZE ? listed : count;
    }
    for (unsigned i = form != LIST_EACH; i < count; i++) {
        if (form == LIST_EACH && !take_number(text, 16, UINT64_MAX, &addresses[i]))
            return expected(lines, "an address for each lane in the mask", *text);
        if (form == BASE_AND_DELTAS && !take_signed(text, &step))
            return expected(lines, "a difference for each further lane in the mask", *text);
        if (form != LIST_EACH)
            addresses[i] = addresses[i - 1] + step;
    }
    if (count > count_bits(line->mask))
        drop_surplus(line, count);
    return true;
}

bool parse_trace_line(const Lines *lines, const TraceHeader *header, char *text, TraceLine *line)
{
    SassInstruction *sass = &line->sass;
    uint64_t number;
    for (unsigned i = 0; header->version < FIRST_WITHOUT_PLACES && i < 4; i++)
        if (!take_number(&text, 10, UINT32_MAX, &number))
            return expected(lines, "the block and the warp, as before tracer version 3", text);
    sass->source_line = sass->immediate = 0;
    if (header->has_line_numbers && !take_number(&text, 10, UINT32_MAX, &sass->source_line))
        return expected(lines, "a line number", text);
    if (!take_number(&text, 16, UINT32_MAX, &number))
        return expected(lines, "a PC", text);
    sass->offset = (uint32_t)number;
    if (!take_number(&text, 16, UINT32_MAX, &number))
        return expected(lines, "a mask of 32 lanes", text);
    line->mask = (uint32_t)number;
    if (!take_registers(lines, &text, "a count of destinations", &sass->results) ||
        !take_mnemonic(lines, &text, &sass->mnemonic) ||
        !take_registers(lines, &text, "a count of sources", &sass->sources))
        return false;
    if (!take_number(&text, 10, UINT32_MAX, &number))
        return expected(lines, "a memory width", text);
    line->has_addresses = number > 0;
    line->has_surplus = false;
    if (line->has_addresses && !take_addresses(lines, header, &text, line))
        return false;
    line->has_immediate = take_signed(&text, &sass->immediate);
    // Otherwise a list that is one address short would pass.
    if (header->has_immediates && !line->has_immediate && line->has_addresses)
        return expected(lines, "an immediate, as on the first line", text);
    return !*skip_blanks(text) || expected(lines, "the end of the line", text);
}

Space traced_space(const TraceHeader *header, uint64_t address)
{
    uint64_t ranks = header->architecture >= FIRST_WITH_CLUSTERS ? MOST_RANKS : 1;
    if (header->local_base && address - header->local_base < WINDOW_BYTES)
        return SPACE_LOCAL;
    return address - header->shared_base < ranks * WINDOW_BYTES ? SPACE_SHARED : SPACE_GLOBAL;
}

// For an instruction that names its space, some versions of NVBit add the window's base.
uint64_t traced_offset(const TraceHeader *header, Space space, uint64_t address)
{
    if (space == SPACE_GLOBAL)
        return address;
    if (space == traced_space(header, address))
        address -= space == SPACE_SHARED ? header->shared_base : header->local_base;
    return address % WINDOW_BYTES;
}
