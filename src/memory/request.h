// What crosses the crossbar. A request goes to its slice and comes back as its own reply.
#ifndef MEMORY_REQUEST_H
#define MEMORY_REQUEST_H

#include <string.h>

#include "exec/exec.h"
#include "memory/rows.h"

enum { SECTOR_BYTES = 32, LINE_SECTORS = 4, LINE_BYTES = 128, WHOLE_LINE = 0xf };

// Part of one line.
typedef struct {
    uint64_t line;                // its address over LINE_BYTES
    uint32_t bytes[LINE_SECTORS]; // a bit for each byte touched
    unsigned sectors;             // a bit for each sector moved
} Footprint;

static inline Footprint whole_line(uint64_t line)
{
    return (Footprint){line, {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX}, WHOLE_LINE};
}

// The line that the memory system knows, for one of a kernel's own.
static inline uint64_t tenants_line(const Grid *grid, uint64_t line)
{
    return line ^ grid->launch.tenant * (TENANT_BIT / LINE_BYTES);
}

static inline unsigned count_sectors(unsigned sectors)
{
    return simtlab_count_bits(sectors);
}

// A message goes one way, between a unit of a core and one of a partition, and touches no line.
typedef enum { REQUEST_READ, REQUEST_WRITE, REQUEST_ATOMIC, REQUEST_MESSAGE } RequestKind;

struct Slice;

typedef struct Request {
    SimtlabRequest public;
    Footprint footprint;
    uint8_t kind;        // a RequestKind
    uint8_t purpose;     // for the core that sent it
    uint8_t flits;       // on its present crossing
    uint8_t repeats;     // the most lanes of an atomic that share one address
    bool is_far;         // its slice is in the half of the L2 that is not its line's home
    bool is_for_copy;    // that slice made it, to fetch a line from its twin
    bool is_for_module;  // a module's cache of remote lines made it, in a core's name
    uint64_t slice_line; // the line's number among those of its slice
    DramRow row;
    uint64_t delay; // in femtoseconds, that translation and the link between halves add to it
    // A strong access is performed for these lanes when its slice serves it.
    Access *access;
    SimtlabLanes lanes;
    // Set if it belongs to a unit beside the slice, which is given it in place of any reply.
    void (*deliver)(struct Slice *slice, struct Request *request);
    // For the core that sent it.
    void *owner;
    struct Request *next;
} Request;

// It leaves out `next`, which the core's thread may be changing.
static inline Request copy_of_request(const Request *request)
{
    Request copy;
    memcpy(&copy, request, offsetof(Request, next));
    copy.next = NULL;
    return copy;
}

#endif
