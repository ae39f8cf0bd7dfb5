#include "api/saved/ledger.h"

#include <inttypes.h>
#include <string.h>

#include "api/saved/digest.h"
#include "api/saved/state.h"

#define ADD_FACT(ledger, digest, ...)      \
    PUSH((ledger)->arena, (ledger)->facts, \
         (Fact){arena_format((ledger)->arena, __VA_ARGS__), digest})

void ledger_open(Ledger *ledger, Saving *saving, Writer *writer)
{
    *ledger = (Ledger){saving, arena_create(),
                       .mirrors = {saving->system, {.arena = saving->arena}, .writer = writer}};
}

void ledger_close(Ledger *ledger)
{
    mirrors_close(&ledger->mirrors);
    arena_destroy(ledger->arena);
}

void ledger_turn_page(Ledger *ledger)
{
    arena_destroy(ledger->arena);
    ledger->arena = arena_create();
    ledger->facts = (Facts){0};
}

static Ledger *ledger_of(const Device *device)
{
    return saving_holds_host(device->saving) ? device->saving->keeper->ledger : NULL;
}

void simtlab_saving_note(Device *device, const char *what, const void *bytes, size_t size)
{
    Ledger *ledger = ledger_of(device);
    if (ledger)
        ADD_FACT(ledger, digest_of(0, bytes, size), "%s", what);
}

// These lines say what the code was compiled from and for, and not what it does.
static bool is_remark(const char *line)
{
    static const char *const STARTS[] = {"//", ".loc\t", ".loc ", ".file", ".target", ".version"};
    for (unsigned i = 0; i < COUNT_OF(STARTS); i++)
        if (strncmp(line, STARTS[i], strlen(STARTS[i])) == 0)
            return true;
    return false;
}

void saving_note_ptx(Device *device, const char *text)
{
    Ledger *ledger = ledger_of(device);
    if (!ledger)
        return;
    uint64_t digest = 0;
    for (size_t length; *(text += strspn(text, " \t\r\n")); text += length) {
        length = strcspn(text, "\n");
        if (!is_remark(text))
            digest = digest_of(digest, text, length);
    }
    ADD_FACT(ledger, digest, "a file of PTX");
}

void simtlab_saving_free(Device *device, Region *region)
{
    Ledger *ledger = ledger_of(device);
    if (ledger)
        mirror_forget(&ledger->mirrors, region);
    simtlab_region_free(device->system, region);
}

// Some bytes of a region that the host can reach.
typedef void RangeVisitor(Ledger *ledger, const Region *region, uint64_t offset, uint64_t size);

static void visit_from(Ledger *ledger, uint64_t address, RangeVisitor *visit)
{
    for (const Region *region; (region = simtlab_region_from(ledger->saving->system, address));
         address = region->address + 1)
        visit(ledger, region, 0, region->size);
}

static void visit_end(Ledger *ledger, const Copy *copy, Corner corner, RangeVisitor *visit)
{
    const Region *region = simtlab_region_at(ledger->saving->system, corner.address);
    if (region && region->kind != REGION_DEVICE && rows_in_copy(copy))
        visit(ledger, region, region_offset(region, corner.address),
              copy_row_offset(copy, corner, rows_in_copy(copy) - 1) + copy->width);
}

static void add_host_writes(Ledger *ledger, const Region *region, uint64_t offset, uint64_t size)
{
    uint64_t digest = mirror_host_writes(&ledger->mirrors, region, offset, size);
    if (digest)
        ADD_FACT(ledger, digest, "what the host wrote in the %s",
                 describe_extent(ledger->arena, extent_of(region)));
}

static void record_writes(Ledger *ledger, const Region *region, uint64_t offset, uint64_t size)
{
    mirror_device_writes(&ledger->mirrors, region, offset, size);
}

static bool is_pageable(const Step *step, Corner corner)
{
    return !simtlab_region_at(step->device->system, corner.address) &&
           (corner.address < HEAP_START || corner.address >= HEAP_END);
}

bool writes_pageable_memory(const Step *step)
{
    return step->kind == STEP_COPY && is_pageable(step, copy_of_work(step->work)->to);
}

// The host's own addresses differ from run to run.
static const char *describe_end(Arena *arena, const Step *step, const Copy *copy, Corner corner)
{
    const Region *region = simtlab_region_at(step->device->system, corner.address);
    const char *place =
        is_pageable(step, corner)
            ? "the host"
            : arena_format(arena, "0x%" PRIx64,
                           region ? region->address + region_offset(region, corner.address)
                                  : corner.address);
    if (rows_in_copy(copy) > 1)
        place = arena_format(arena, "%s (pitch %" PRIu64 ", height %" PRIu64 ")", place,
                             corner.pitch, corner.rows_per_slice);
    return place;
}

static void add_copy(Ledger *ledger, const Step *step)
{
    Arena *arena = ledger->arena;
    const Copy *copy = copy_of_work(step->work);
    const char *size = rows_in_copy(copy) > 1
                           ? arena_format(arena, "%" PRIu64 "x%" PRIu64 "x%" PRIu64, copy->width,
                                          copy->height, copy->depth)
                           : arena_format(arena, "%" PRIu64, copy->width * rows_in_copy(copy));
    const char *to = describe_end(arena, step, copy, copy->to);
    if (copy->pattern_bytes) {
        ADD_FACT(ledger, 0, "a fill of %s bytes at %s with 0x%0*x", size, to,
                 2 * (int)copy->pattern_bytes, copy->pattern);
    } else {
        uint64_t digest = 0;
        for (uint64_t row = 0; is_pageable(step, copy->from) && row < rows_in_copy(copy); row++)
            digest = digest_of(
                digest, as_pointer(copy->from.address + copy_row_offset(copy, copy->from, row)),
                copy->width);
        ADD_FACT(ledger, digest, "a copy of %s bytes from %s to %s", size,
                 describe_end(arena, step, copy, copy->from), to);
        visit_end(ledger, copy, copy->from, add_host_writes);
    }
    visit_end(ledger, copy, copy->to, add_host_writes);
}

static const char *describe_shape(Arena *arena, const unsigned extent[3])
{
    return extent[1] == 1 && extent[2] == 1
               ? arena_format(arena, "%u", extent[0])
               : arena_format(arena, "%ux%ux%u", extent[0], extent[1], extent[2]);
}

static void add_launch(Ledger *ledger, const Step *step)
{
    Arena *arena = ledger->arena;
    const Launch *launch = launch_of_step(step);
    ADD_FACT(ledger, 0, "a grid of %s blocks of %s threads", describe_shape(arena, launch->grid),
             describe_shape(arena, launch->block));
    if (launch->cluster[0])
        ADD_FACT(ledger, 0, "clusters of %s blocks", describe_shape(arena, launch->cluster));
    ADD_FACT(ledger, 0, "%" PRIu64 " bytes of dynamic shared memory", launch->dynamic_shared);
    ADD_FACT(ledger, 0, "a heap of %" PRIu64 " bytes on GPU %u", step->device->heap_limit,
             step->device->gpu->number);

    const uint8_t *parameters = parameters_read(arena, launch);
    unsigned index = 0;
    EACH (each, launch->program->kernel->signature.arguments) {
        const Symbol *argument = *each;
        const uint8_t *bytes = parameters + argument->address;
        uint64_t value = 0;
        memcpy(&value, bytes, smaller(sizeof value, argument->size));
        if (argument->size <= sizeof value)
            ADD_FACT(ledger, 0, "0x%" PRIx64 " as argument %u", value, ++index);
        else
            ADD_FACT(ledger, digest_of(0, bytes, argument->size), "argument %u", ++index);
    }
}

void ledger_add_step(Ledger *ledger, const Step *step, bool is_boundary)
{
    static const char *const KINDS[] = {
        [STEP_WORDS] = "a stream's writes or waits",
        [STEP_CALLBACK] = "a callback",
        [STEP_EVENT] = "the recording of an event",
        [STEP_CONDITION] = "the test of a graph's condition",
    };
    if (step->kind == STEP_LAUNCH)
        ADD_FACT(ledger, 0, "a launch of %s", launch_of_step(step)->program->name);
    if (step->kind == STEP_LAUNCH && !is_boundary)
        add_launch(ledger, step);
    if (KINDS[step->kind])
        ADD_FACT(ledger, 0, "%s", KINDS[step->kind]);
    // Timing has to hear of the host's touches before the mirrors wipe them out.
    simtlab_pages_notice_host(ledger->saving->system);
    if (step->kind == STEP_COPY)
        add_copy(ledger, step);
    bool reaches_all = step->kind == STEP_LAUNCH || step->kind == STEP_WORDS;
    visit_from(ledger, reaches_all ? PINNED_START : MANAGED_START, add_host_writes);
}

void ledger_record_writes(Ledger *ledger, const Step *step)
{
    if (step->kind == STEP_COPY)
        visit_end(ledger, copy_of_work(step->work), copy_of_work(step->work)->to, record_writes);
    else if (!is_done_again(step->kind))
        visit_from(ledger, PINNED_START, record_writes);
}
