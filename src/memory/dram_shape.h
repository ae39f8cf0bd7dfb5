// A DRAM channel's sizes and timings, as configured.
#ifndef MEMORY_DRAM_SHAPE_H
#define MEMORY_DRAM_SHAPE_H

#include "memory/clock.h"
#include "memory/request.h"

typedef struct {
    RowMap rows;
    unsigned width, capacity;
    unsigned refresh_turns; // that it takes to reach every bank
    struct {
        uint64_t latency, cl, wl, rcd, rp, ras, rrd, wr, wtr, rtw, refi, rfc;
    } t;
} DramShape;

RowMap dram_row_map(const Config *config);
DramShape dram_shape(const Config *config);

#endif
