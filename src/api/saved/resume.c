// Takes a program to its checkpoint without running its kernels or its copies. Each step is checked
// against the recorded one, and the host is given what that gave it.
#include <inttypes.h>
#include <string.h>

#include "api/saved/ledger.h"
#include "api/saved/state.h"

typedef struct {
    Keeper keeper;
    Ledger ledger;
    Reader *reader;
    const char *path, *gpu; // that it was written on
    Record next;
    Error difference; // of kind ERROR_NONE until one is found
} Resumer;

static System *system_of(const Resumer *own)
{
    return own->keeper.saving->system;
}

// Either may be NULL. Returns false.
static bool differ(Resumer *own, const char *recorded, const char *found)
{
    Error *error = &own->difference;
    if (recorded && found && strcmp(recorded, found) == 0)
        return REFUSE(error, "this run has other contents in %s", found);
    return REFUSE(error, "the checkpoint has %s, where this run has %s",
                  recorded ? recorded : "nothing more", found ? found : "nothing more");
}

static bool has_same_facts(Resumer *own)
{
    const Facts *facts = &own->ledger.facts;
    unsigned count = get_count(own->reader);
    for (unsigned i = 0; i < larger(count, facts->count); i++) {
        Fact recorded = {0};
        Fact found = i < facts->count ? facts->items[i] : (Fact){0};
        if (i < count) {
            recorded.what = get_text(own->reader, own->ledger.arena);
            recorded.digest = get_number(own->reader);
        }
        if (!recorded.what || !found.what || strcmp(recorded.what, found.what) != 0 ||
            recorded.digest != found.digest)
            return differ(own, recorded.what, found.what);
    }
    return !own->ledger.mirrors.misread ||
           REFUSE(&own->difference,
                  "the host has used the managed memory at 0x%" PRIx64
                  ", which kernels had changed and the recorded run did not look at",
                  own->ledger.mirrors.misread);
}

static void skip_launch(Resumer *own, Device *device)
{
    Reader *reader = own->reader;
    print_later(own->keeper.saving, get_blob(reader, own->ledger.arena));
    device->system->launches += get_at_most(reader, UINT32_MAX, "a count of launches");
    set_cursor(device, get_cursor(reader, device));
    if (!get_at_most(reader, 1, "the heap"))
        return;
    Extent heap = get_extent(reader);
    if (device->heap || !reader_expect(reader, heap.kind == REGION_DEVICE, "the heap"))
        return;
    device->heap = create_region_at(device->system, heap, NULL);
    if (!device->heap)
        differ(own, describe_extent(own->ledger.arena, heap), "no room for that heap");
}

static void follow_step(Resumer *own, const Step *step)
{
    Reader *reader = own->reader;
    if (step->kind == STEP_LAUNCH)
        skip_launch(own, step->device);
    if (step->kind == STEP_CONDITION)
        own->keeper.saving->answer = get_number(reader);
    if (writes_pageable_memory(step)) {
        const Copy *copy = copy_of_work(step->work);
        for (uint64_t row = 0; row < rows_in_copy(copy); row++)
            get_bytes(reader, as_pointer(copy->to.address + copy_row_offset(copy, copy->to, row)),
                      copy->width);
    }
}

// The patches before it are what the host will find when it next looks.
static void find_next_step(Resumer *own)
{
    while ((own->next = (Record)get_at_most(own->reader, RECORD_STALE, "a record")) >= RECORD_PATCH)
        mirror_follow(&own->ledger.mirrors, own->reader, own->next);
    reader_expect(own->reader, own->next != 0, "a record");
}

static bool has_same_regions(Resumer *own)
{
    Arena *arena = own->ledger.arena;
    const DeviceMemory *regions = &system_of(own)->space.regions;
    unsigned count = get_count(own->reader);
    for (unsigned i = 0; i < larger(count, regions->allocations.count); i++) {
        const char *recorded = i < count ? describe_extent(arena, get_extent(own->reader)) : NULL;
        const char *found =
            i < regions->allocations.count
                ? describe_extent(arena, extent_of(regions->allocations.items[i].owner))
                : NULL;
        if (!recorded || !found || strcmp(recorded, found) != 0)
            return differ(own, recorded, found);
    }
    return true;
}

static void restore_devices(Resumer *own, Gpu *next_to_run)
{
    System *system = system_of(own);
    EACH (entry, system->space.regions.allocations) {
        Region *region = entry->owner;
        if (is_in_checkpoint(region)) {
            clear_contents(system, region);
            get_contents(own->reader, region);
        }
        region->is_programs = false; // or --check would take it to be uninitialised
        if (system->launches)
            bring_managed_pages(next_to_run, region);
    }
    Device *devices = own->keeper.saving->devices;
    for (Device *device = devices; device < devices + system->gpu_count; device++)
        if (device->heap)
            get_heap(own->reader, device);
    reader_expect_end(own->reader);
}

// `step` is NULL at the program's end.
static bool goes_well(const Resumer *own, const Step *step, uint64_t launches, Error *error)
{
    if (!reader_is_sound(own->reader, error))
        return false;
    if (!own->difference.kind)
        return true;
    error_set(error, ERROR_REFUSED, "cannot resume from %s: %s launch %" PRIu64 ", %s", own->path,
              step && step->kind == STEP_LAUNCH ? "at" : "before", launches + 1,
              own->difference.message);
    error_append(error,
                 "\n  Up to the checkpoint, a program must make the same calls with the same data "
                 "as when it was written, on %s. Nothing there may depend on the GPU or the time",
                 own->gpu);
    return false;
}

static Turn begin(Keeper *keeper, Step *step)
{
    Resumer *own = (Resumer *)keeper;
    Saving *saving = keeper->saving;
    System *system = saving->system;
    uint64_t launches = system->launches;
    bool is_boundary = own->next == RECORD_BOUNDARY;
    ledger_add_step(&own->ledger, step, is_boundary);
    if (has_same_facts(own)) {
        saving->time_skipped = get_number(own->reader) - real_time_now(system);
        if (!is_boundary) {
            follow_step(own, step);
            find_next_step(own);
        } else if (reader_expect(own->reader, step->kind == STEP_LAUNCH, "the boundary") &&
                   has_same_regions(own)) {
            restore_devices(own, step->device->gpu);
        }
    }
    ledger_turn_page(&own->ledger);
    Error error;
    if (!goes_well(own, step, launches, &error))
        system_fail(system, NULL, &error);
    else if (is_boundary)
        saving_announce(saving, "resumed", launch_of_step(step), launches + 1);
    return is_boundary ? TURN_PASS : is_done_again(step->kind) ? TURN_RUN : TURN_SKIP;
}

static bool may_end(Keeper *keeper, Error *error)
{
    Resumer *own = (Resumer *)keeper;
    Arena *arena = own->ledger.arena;
    PUSH(arena, own->ledger.facts, (Fact){"ended", 0});
    has_same_facts(own);
    return goes_well(own, NULL, system_of(own)->launches, error);
}

static void close_resumer(Keeper *keeper)
{
    Resumer *own = (Resumer *)keeper;
    reader_close(own->reader);
    ledger_close(&own->ledger);
}

Keeper *resume_keeper(Saving *saving, const char *path, Error *error)
{
    Reader *reader = reader_open(path, SAVED_CHECKPOINT, error);
    if (!reader)
        return NULL;
    Resumer *own = NEW(saving->arena, Resumer);
    own->keeper = (Keeper){.begin = begin,
                           .close = close_resumer,
                           .may_end = may_end,
                           .saving = saving,
                           .ledger = &own->ledger};
    own->reader = reader;
    own->path = arena_format(saving->arena, "%s", path);
    own->gpu = get_text(reader, saving->arena);
    saving->dictates = true;
    ledger_open(&own->ledger, saving, NULL);
    find_next_step(own);
    if (reader_is_sound(reader, error))
        return &own->keeper;
    close_resumer(&own->keeper);
    return NULL;
}
