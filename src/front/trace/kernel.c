#include "front/trace/kernel.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_WARPS = 64 };

typedef struct {
    Lines *lines;
    TraceHeader *header;
    TracedCode *code;
    Spool *spool;
    Caveats caveats;
    unsigned block_warps;
    uint64_t blocks_read;
    uint64_t balance; // of hashes, which is zero if the blocks read are the grid's first, once each
} Reader;

// The next line that is no comment. At the end of the file, that is an error.
static char *next_in_block(const Reader *reader)
{
    char *line;
    do
        line = lines_next(reader->lines);
    while (line && *line == '#' && strcmp(line, "#END_TB") != 0 && strcmp(line, "#BEGIN_TB") != 0);
    if (!line && !reader->lines->failed)
        lines_complain(reader->lines, "the file is truncated: it ends inside a block");
    return line;
}

static bool parse_count(const Reader *reader, char *line, const char *key, uint64_t *count)
{
    char *value = value_of_key(line, key);
    return (value && take_number(&value, 10, UINT64_MAX, count) && !*value) ||
           MALFORMED(reader->lines, "expected '%s = NUMBER', not '%.40s'", key, line);
}

// The tracer writes an LDGSTS twice, and its second step does not always remove the shared end.
static bool is_shared_end(const TraceHeader *header, const TraceLine *line)
{
    return line->has_addresses && line->mask && strncmp(line->sass.mnemonic, "LDGSTS", 6) == 0 &&
           (traced_space(header, line->addresses[0]) == SPACE_SHARED ||
            traced_offset(header, SPACE_SHARED, line->addresses[0]) == line->addresses[0]);
}

static bool add_line(Reader *reader, WarpTrails *trails, const TraceLine *line)
{
    reader->header->has_immediates |= line->has_immediate && !reader->spool->size;
    const char *caveat = NULL;
    const TracedSite *site = follow_line(trails, reader->lines, reader->header, line, &caveat);
    if (!site)
        return false;
    if (line->has_surplus)
        caveat = "has more addresses than its mask has lanes, so the first of them are used";
    if (caveat)
        reader->caveats.hear(reader->caveats.self, reader->lines, site->sass.mnemonic, caveat);
    spool_add(reader->spool, site->number, line);
    return true;
}

static bool read_warp(Reader *reader, SpooledWarp *warp)
{
    Lines *lines = reader->lines;
    uint64_t count;
    char *text = next_in_block(reader);
    if (!text || !parse_count(reader, text, "insts", &count))
        return false;
    WarpTrails trails;
    follow_start(&trails, reader->code);
    warp->start = reader->spool->size;
    uint64_t half_copy = NEVER; // the PC of the last line, if that was a shared end
    for (uint64_t read = 0; read < count; read++) {
        TraceLine line;
        if (!(text = next_in_block(reader)))
            return false;
        if (*text == '#' || *text == 'w')
            return MALFORMED(lines,
                             "the warp ends after %" PRIu64 " of its %" PRIu64 " instructions",
                             read, count);
        if (!parse_trace_line(lines, reader->header, text, &line))
            return false;
        if (half_copy != NEVER && half_copy != line.sass.offset)
            return MALFORMED(lines, "the LDGSTS before this line has no global addresses");
        half_copy = is_shared_end(reader->header, &line) ? line.sass.offset : NEVER;
        if (half_copy == NEVER && !add_line(reader, &trails, &line))
            return false;
        warp->lanes |= line.mask;
    }
    follow_end(&trails, lines);
    warp->end = reader->spool->size;
    return (warp->lanes && half_copy == NEVER) ||
           MALFORMED(lines, "no lane of this warp runs a whole instruction");
}

static bool read_place(Reader *reader)
{
    const unsigned *grid = reader->header->grid;
    char *line = next_in_block(reader);
    if (!line)
        return false;
    const char *value = value_of_key(line, "thread block");
    unsigned at[3];
    if (!value || !parse_triple(value, at))
        return MALFORMED(reader->lines, "expected 'thread block = X,Y,Z', not '%.40s'", line);
    if (at[0] >= grid[0] || at[1] >= grid[1] || at[2] >= grid[2])
        return MALFORMED(reader->lines, "block %s is outside the grid of (%u,%u,%u)", value,
                         grid[0], grid[1], grid[2]);
    uint64_t number = ((uint64_t)at[2] * grid[1] + at[1]) * grid[0] + at[0];
    reader->balance += mix(mix(0, number), 0) - mix(mix(0, reader->blocks_read++), 0);
    return true;
}

static bool read_block(Reader *reader)
{
    Lines *lines = reader->lines;
    SpooledWarp warps[MOST_WARPS] = {0};
    if (!read_place(reader))
        return false;
    char *line;
    while ((line = next_in_block(reader)) && strcmp(line, "#END_TB") != 0) {
        uint64_t number;
        if (!parse_count(reader, line, "warp", &number))
            return false;
        if (number >= reader->block_warps)
            return MALFORMED(lines, "a block has only warps 0 to %u", reader->block_warps - 1);
        if (warps[number].lanes)
            return MALFORMED(lines, "the block has had warp %" PRIu64 " already", number);
        if (!read_warp(reader, &warps[number]))
            return false;
    }
    if (!line)
        return false;
    for (unsigned i = 0; i < reader->block_warps; i++)
        if (!warps[i].lanes)
            return MALFORMED(lines, "the block ends without warp %u", i);
    spool_add_warps(reader->spool, warps, reader->block_warps);
    return !reader->spool->problem || spool_finish(reader->spool, lines->error);
}

static uint64_t volume_of(const unsigned extent[3])
{
    uint64_t volume;
    return __builtin_mul_overflow((uint64_t)extent[0] * extent[1], extent[2], &volume) ? NEVER
                                                                                       : volume;
}

bool read_blocks(Lines *lines, TraceHeader *header, char *first, TracedCode *code, Spool *spool,
                 Caveats caveats)
{
    uint64_t threads = volume_of(header->block);
    uint64_t blocks = volume_of(header->grid);
    if (threads > MOST_WARPS * WARP_SIZE)
        return MALFORMED(lines, "the header gives a block over %d threads", MOST_WARPS * WARP_SIZE);
    Reader reader = {lines, header,  code,
                     spool, caveats, .block_warps = (unsigned)divide_up(threads, WARP_SIZE)};
    for (char *line = first; line; line = lines_next(lines)) {
        if (strcmp(line, "#BEGIN_TB") == 0) {
            if (reader.blocks_read == blocks)
                return MALFORMED(lines, "the grid has only %" PRIu64 " blocks", blocks);
            if (!read_block(&reader))
                return false;
        } else if (*line != '#') {
            return MALFORMED(lines, "expected #BEGIN_TB, not '%.40s'%s", line,
                             reader.blocks_read ? ""
                                                : ". The tracer's own output has to go through "
                                                  "Accel-Sim's post-traces-processing first");
        }
    }
    if (lines->failed)
        return false;
    if (reader.blocks_read < blocks)
        return MALFORMED(lines,
                         "the file is truncated: it ends after %" PRIu64 " of the grid's %" PRIu64
                         " blocks",
                         reader.blocks_read, blocks);
    return (!reader.balance ||
            MALFORMED(lines, "the file has one block twice, and lacks another")) &&
           spool_finish(spool, lines->error);
}
