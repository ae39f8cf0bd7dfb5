// The header of a kernel's trace, and its lines of instructions.
#ifndef FRONT_TRACE_SYNTAX_H
#define FRONT_TRACE_SYNTAX_H

#include "front/trace/files.h"
#include "ir/instruction.h"

enum { ZERO_REGISTER = 255, MOST_LISTED = 8 };

typedef struct {
    const char *name;
    unsigned grid[3], block[3];
    uint64_t shared_bytes, registers;
    uint64_t architecture; // 70 is sm_70
    uint64_t shared_base, local_base;
    uint64_t version; // of the tracer, without any fraction
    uint64_t has_line_numbers;
    bool has_immediates; // which only its first instruction shows
} TraceHeader;

typedef struct {
    uint8_t count, numbers[MOST_LISTED];
} RegisterList;

// What is the same whenever an instruction runs. Only general registers are traced.
typedef struct {
    uint32_t offset; // in bytes, within its function
    const char *mnemonic;
    RegisterList results, sources;
    uint64_t source_line, immediate; // each zero if the trace has none
} SassInstruction;

typedef struct {
    SassInstruction sass; // its mnemonic lasts until the next line is read
    uint32_t mask;        // the lanes that were there, and whose guard held
    bool has_addresses, has_immediate;
    bool has_surplus; // of addresses, so that the first were taken to be its lanes' own
    uint64_t addresses[WARP_SIZE]; // one for each bit of the mask
} TraceLine;

// Reads a word of digits, and moves past it. False, without moving, if it is anything else.
bool take_number(char **text, unsigned base, uint64_t most, uint64_t *value);
// Reads "1,2,3" or "(1, 2, 3)".
bool parse_triple(const char *text, unsigned triple[3]);
// For a line "KEY = VALUE", in any letter case, the value; otherwise NULL.
char *value_of_key(char *line, const char *key);

// Sets `first` to the line after the header, or to NULL.
bool read_header(Arena *arena, Lines *lines, TraceHeader *header, char **first);
bool parse_trace_line(const Lines *lines, const TraceHeader *header, char *text, TraceLine *line);

// The space that a generic address is in, and the address within that space.
Space traced_space(const TraceHeader *header, uint64_t address);
uint64_t traced_offset(const TraceHeader *header, Space space, uint64_t address);

#endif
