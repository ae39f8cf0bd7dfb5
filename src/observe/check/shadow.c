#include "observe/check/shadow.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "observe/check/state.h"

void shadow_open(Shadow *shadow, uint64_t size, const Region *region)
{
    *shadow = (Shadow){simtlab_zeroed((size / CHUNK_BYTES + 1) * sizeof(void *)), size, region};
}

static size_t plane_bytes(const Chunk *chunk)
{
    return (CHUNK_BYTES >> chunk->shift) * sizeof(Stamp);
}

static void free_planes(Checker *checker, const Shadow *shadow, Chunk *chunk)
{
    for (Role role = 0; role < ROLES; role++)
        for (unsigned i = 0; i < STAMPS_KEPT; i++) {
            if (chunk->planes[role][i] && shadow->region)
                checker->history_bytes -= plane_bytes(chunk);
            free(chunk->planes[role][i]);
            chunk->planes[role][i] = NULL;
        }
}

void shadow_close(Checker *checker, Shadow *shadow)
{
    for (uint64_t i = 0; i <= shadow->size / CHUNK_BYTES; i++)
        if (shadow->chunks[i]) {
            free_planes(checker, shadow, shadow->chunks[i]);
            free(shadow->chunks[i]);
        }
    free(shadow->chunks);
}

Shadow *shadow_of(Region *region)
{
    if (!region->audited) {
        region->audited = simtlab_zeroed(sizeof(Shadow));
        shadow_open(region->audited, shadow_margin(region) + region->size, region);
    }
    return region->audited;
}

// The host's writes go unseen, but it cannot have written to a page that Linux has yet to give it.
// Nor is a page that has been swapped out likely to be all zeros.
static bool is_untouched(const uint8_t *bytes, size_t size)
{
    uintptr_t page = (uintptr_t)bytes & -(uintptr_t)getpagesize();
    unsigned char resident = 1;
    if (mincore(as_pointer(page), 1, &resident) != 0 || resident & 1)
        return false;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

Chunk *shadow_add_chunk(const Shadow *shadow, uint64_t offset)
{
    const Region *region = shadow->region;
    uint64_t start = offset / CHUNK_BYTES * CHUNK_BYTES;
    uint64_t size = smaller(CHUNK_BYTES, shadow->size - start);
    Chunk *chunk = shadow->chunks[offset / CHUNK_BYTES] = simtlab_zeroed(sizeof *chunk);
    chunk->shift = WORD_SHIFT;
    if (!region || (region->is_programs &&
                    (region->kind == REGION_DEVICE || is_untouched(region->bytes + start, size))))
        chunk->unwritten = (unsigned)size;
    else
        memset(chunk->written, 0xff, sizeof chunk->written);
    return chunk;
}

Stamp *shadow_add_plane(Checker *checker, const Shadow *shadow, Chunk *chunk, Role role,
                        unsigned which)
{
    checker->history_bytes += shadow->region ? plane_bytes(chunk) : 0;
    return chunk->planes[role][which] = simtlab_zeroed(plane_bytes(chunk));
}

void shadow_refine(Checker *checker, const Shadow *shadow, Chunk *chunk, unsigned shift)
{
    Chunk coarse = *chunk;
    chunk->shift = shift;
    for (Role role = 0; role < ROLES; role++)
        for (unsigned i = 0; i < STAMPS_KEPT; i++) {
            if (!coarse.planes[role][i])
                continue;
            Stamp *fine = shadow_add_plane(checker, shadow, chunk, role, i);
            for (unsigned cell = 0; cell < (unsigned)CHUNK_BYTES >> shift; cell++)
                fine[cell] = coarse.planes[role][i][cell >> (coarse.shift - shift)];
        }
    free_planes(checker, shadow, &coarse);
}

void shadow_set_written(const Shadow *shadow, uint64_t offset, uint64_t size, bool written)
{
    for (uint64_t end = offset + size, count; offset < end; offset += count) {
        count = smaller(end - offset, 64 - offset % 64);
        Chunk *chunk = chunk_at(shadow, offset);
        uint64_t *bits = &chunk->written[offset % CHUNK_BYTES / 64];
        uint64_t all = low_bits((unsigned)count) << offset % 64;
        uint64_t changed = all & (written ? ~*bits : *bits);
        unsigned changes = changed == all ? (unsigned)count : changed ? count_bits(changed) : 0;
        *bits ^= changed;
        chunk->unwritten += written ? -changes : changes;
    }
}

uint64_t shadow_unwritten(const Shadow *shadow, uint64_t offset, unsigned bytes, uint32_t launch)
{
    Chunk *chunk = chunk_at(shadow, offset);
    if (chunk->untouched_in && chunk->untouched_in != launch) {
        memset(chunk->written, 0xff, sizeof chunk->written);
        chunk->unwritten = 0;
    }
    return ~chunk->written[offset % CHUNK_BYTES / 64] >> offset % 64 & low_bits(bytes);
}

void shadow_forget(const Shadow *shadow, uint64_t offset, uint64_t size)
{
    for (uint64_t end = offset + size, count; offset < end; offset += count) {
        count = smaller(end - offset, CHUNK_BYTES - offset % CHUNK_BYTES);
        const Chunk *chunk = chunk_at(shadow, offset);
        size_t cells = divide_up(count, simtlab_bit(chunk->shift));
        for (Role role = 0; role < ROLES; role++)
            for (unsigned i = 0; i < STAMPS_KEPT; i++)
                if (chunk->planes[role][i])
                    memset(&chunk->planes[role][i][offset % CHUNK_BYTES >> chunk->shift], 0,
                           cells * sizeof(Stamp));
    }
}

void shadow_make_room(Checker *checker)
{
    enum { BYTES_FOR_A_SIGNAL = 256 };
    if (checker->history_bytes + checker->signals.count * BYTES_FOR_A_SIGNAL <=
        checker->history_limit)
        return;
    EACH (entry, checker->system->space.regions.allocations) {
        const Shadow *shadow = ((const Region *)entry->owner)->audited;
        for (uint64_t i = 0; shadow && i <= shadow->size / CHUNK_BYTES; i++)
            if (shadow->chunks[i])
                free_planes(checker, shadow, shadow->chunks[i]);
    }
    forget_signals(checker, &checker->signals);
    const SimtlabSink *sink = checker->system->sink;
    if (!checker->has_forgotten && sink->warning)
        sink->warning(sink->self, "--check has filled check.history, so it may miss a race between "
                                  "global accesses that are far apart in time");
    checker->has_forgotten = true;
}
