#include "front/trace/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// After the first address come one stride, or a 32-bit offset or a whole address for each lane.
enum { NO_ADDRESSES, STRIDED, NEARBY, SCATTERED };

enum { LARGEST_RECORD = sizeof(Record) + WARP_SIZE * sizeof(uint64_t) };

static const char *spool_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder == '/' ? folder : "/tmp";
}

static bool cannot_write(int problem, Error *error)
{
    return REFUSE(error, "cannot keep a kernel's trace in %s: %s. TMPDIR names another folder",
                  spool_folder(), strerror(problem));
}

// It has no name, so it goes however the process ends.
static FILE *create_file(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/simtlab-XXXXXX", spool_folder());
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return NULL;
    unlink(path);
    return fdopen(file, "w+");
}

bool spool_open(Spool *spool, Error *error)
{
    *spool = (Spool){0};
    return ((spool->records = create_file()) && (spool->warps = create_file())) ||
           cannot_write(errno, error);
}

void spool_close(Spool *spool)
{
    if (spool->records)
        fclose(spool->records);
    if (spool->warps)
        fclose(spool->warps);
    *spool = (Spool){0};
}

size_t record_size(const Record *record)
{
    switch (record->form) {
    case NO_ADDRESSES:
        return sizeof(Record);
    case STRIDED:
        return sizeof(Record) + 2 * sizeof(uint64_t);
    case NEARBY:
        return sizeof(Record) + (1 + count_bits(record->mask) / 2) * sizeof(uint64_t);
    default:
        return sizeof(Record) + count_bits(record->mask) * sizeof(uint64_t);
    }
}

static unsigned form_of(const uint64_t *addresses, unsigned count)
{
    bool strided = true;
    bool nearby = true;
    for (unsigned i = 1; i < count; i++) {
        int64_t offset = (int64_t)(addresses[i] - addresses[0]);
        strided &= addresses[i] - addresses[i - 1] == addresses[1] - addresses[0];
        nearby &= offset == (int32_t)offset;
    }
    return !count ? NO_ADDRESSES : strided ? STRIDED : nearby ? NEARBY : SCATTERED;
}

static void write_bytes(Spool *spool, FILE *file, const void *bytes, size_t size)
{
    if (!spool->problem && fwrite_unlocked(bytes, 1, size, file) != size)
        spool->problem = errno;
}

void spool_add(Spool *spool, uint32_t site, const TraceLine *line)
{
    const uint64_t *addresses = line->addresses;
    unsigned count = line->has_addresses ? count_bits(line->mask) : 0;
    Record record = {site, form_of(addresses, count), line->mask};
    write_bytes(spool, spool->records, &record, sizeof record);
    spool->size += record_size(&record);
    if (!count)
        return;
    uint64_t words[WARP_SIZE] = {addresses[0]};
    if (record.form == STRIDED && count > 1)
        words[1] = addresses[1] - addresses[0];
    for (unsigned i = 1; record.form == NEARBY && i < count; i++)
        words[(i + 1) / 2] |= (uint64_t)(uint32_t)(addresses[i] - addresses[0]) << i % 2 * 32;
    write_bytes(spool, spool->records, record.form == SCATTERED ? addresses : words,
                record_size(&record) - sizeof record);
}

void record_addresses(const Record *record, uint64_t addresses[WARP_SIZE])
{
    uint64_t words[WARP_SIZE];
    words[0] = words[1] = 0;
    memcpy(words, record + 1, record_size(record) - sizeof *record);
    unsigned i = 0;
    EACH_BIT (lane, record->mask) {
        if (record->form == SCATTERED || i == 0)
            addresses[lane] = words[i];
        else if (record->form == NEARBY)
            addresses[lane] = words[0] + (uint64_t)(int32_t)(words[(i + 1) / 2] >> i % 2 * 32);
        else
            addresses[lane] = words[0] + i * words[1];
        i++;
    }
}

void spool_add_warps(Spool *spool, const SpooledWarp *warps, unsigned count)
{
    write_bytes(spool, spool->warps, warps, count * sizeof *warps);
}

bool spool_finish(Spool *spool, Error *error)
{
    if (!spool->problem && (fflush(spool->records) != 0 || fflush(spool->warps) != 0))
        spool->problem = errno;
    return !spool->problem || cannot_write(spool->problem, error);
}

static void read_bytes(FILE *file, void *bytes, size_t size, uint64_t at)
{
    if (pread(fileno(file), bytes, size, (off_t)at) != (ssize_t)size)
        panic("cannot read back a temporary file in %s", spool_folder());
}

SpooledWarp spool_warp(const Spool *spool, uint64_t number)
{
    SpooledWarp warp;
    read_bytes(spool->warps, &warp, sizeof warp, number * sizeof warp);
    return warp;
}

const Record *spool_read(const Spool *spool, Arena *arena, SpoolWindows *windows, uint64_t at,
                         uint64_t end)
{
    uint64_t needed = smaller(at + LARGEST_RECORD, end);
    __auto_type part = &windows->parts[windows->latest];
    if (at < part->start || needed > part->end)
        part = &windows->parts[windows->latest ^= 1];
    if (at < part->start || needed > part->end) {
        if (!part->records)
            part->records = NEW_ARRAY(arena, Record, WINDOW_RECORDS);
        part->start = at;
        part->end = smaller(at + WINDOW_RECORDS * sizeof(Record), end);
        read_bytes(spool->records, part->records, part->end - at, at);
    }
    return part->records + (at - part->start) / sizeof(Record);
}
