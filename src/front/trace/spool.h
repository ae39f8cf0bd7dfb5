// A launch's instructions, packed into temporary files. Every resident warp reads its own part a
// little at a time, which a compressed file does not allow.
#ifndef FRONT_TRACE_SPOOL_H
#define FRONT_TRACE_SPOOL_H

#include "front/trace/syntax.h"

typedef struct {
    FILE *records, *warps;
    uint64_t size; // of the records
    int problem;   // the errno of the first write that failed
} Spool;

// Where a warp's records are.
typedef struct {
    uint64_t start, end;
    SimtlabLanes lanes; // that are in any of their masks
} SpooledWarp;

// One line of the trace. Its addresses follow it.
typedef struct {
    uint32_t site : 30, form : 2;
    uint32_t mask;
} Record;

enum { WINDOW_RECORDS = 256 };

// A reader's copies of two parts of the records. All zeros is empty.
typedef struct {
    struct {
        uint64_t start, end;
        Record *records;
    } parts[2];
    unsigned latest;
} SpoolWindows;

bool spool_open(Spool *spool, Error *error);
void spool_close(Spool *spool);
void spool_add(Spool *spool, uint32_t site, const TraceLine *line);
void spool_add_warps(Spool *spool, const SpooledWarp *warps, unsigned count);
// Between writing and reading.
bool spool_finish(Spool *spool, Error *error);

// Warps are numbered through the whole launch.
SpooledWarp spool_warp(const Spool *spool, uint64_t number);
// The record at a place before `end`. It lasts until the next call with these windows.
const Record *spool_read(const Spool *spool, Arena *arena, SpoolWindows *windows, uint64_t at,
                         uint64_t end);
// In bytes, with its addresses.
size_t record_size(const Record *record);
// Sets the address of each lane in its mask. They are zero if the trace gave none.
void record_addresses(const Record *record, uint64_t addresses[WARP_SIZE]);

#endif
