// Where a DRAM channel's lines lie, and how well a stream of requests keeps to its rows.
#ifndef MEMORY_ROWS_H
#define MEMORY_ROWS_H

#include "memory/answers.h"

typedef struct {
    unsigned shift, banks; // `shift` is log2 of the lines in a row
    const SimtlabIndexHooks *index;
} RowMap;

typedef struct {
    uint64_t number; // among those of all the channel's banks
    unsigned bank;
} DramRow;

static inline DramRow row_of(const RowMap *map, uint64_t line)
{
    return (DramRow){line >> map->shift, index_place(map->index, line >> map->shift, map->banks)};
}

// Whether the stream's last request to this bank was for another row. `last_rows` starts as zeros.
static inline bool starts_run(uint64_t *last_rows, DramRow row)
{
    bool starts = last_rows[row.bank] != row.number + 1;
    last_rows[row.bank] = row.number + 1;
    return starts;
}

#endif
