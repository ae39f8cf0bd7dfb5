// Writes a checkpoint: each step's facts and what it gave the host, and then the devices' memory.
#include "api/saved/ledger.h"
#include "api/saved/state.h"
#include "base/printout.h"

typedef struct {
    Keeper keeper;
    Ledger ledger;
    Writer *writer;
    // Of the launch that is running: it prints to a string.
    uint64_t launches_before;
    Device *printer;
    Printout *printout;
} Checkpointer;

static void start_listening(Checkpointer *own, Device *device)
{
    own->printer = device;
    own->printout = printout_open(arena_create());
    device->output = own->printout->file;
}

static void stop_listening(Keeper *keeper)
{
    Checkpointer *own = (Checkpointer *)keeper;
    if (!own->printer)
        return;
    own->printer->output = keeper->saving->output;
    own->printer = NULL;
    const char *text = printout_close(own->printout);
    Bytes printed = {(const uint8_t *)text, own->printout->text.count - 1};
    print_later(keeper->saving, printed);
    put_blob(own->writer, printed);
    arena_destroy(own->printout->arena);
}

static void put_facts(Checkpointer *own, Record record)
{
    put_number(own->writer, record);
    put_number(own->writer, own->ledger.facts.count);
    EACH (fact, own->ledger.facts) {
        put_text(own->writer, fact->what);
        put_number(own->writer, fact->digest);
    }
    put_number(own->writer, real_time_now(own->keeper.saving->system));
    ledger_turn_page(&own->ledger);
}

static void put_devices(Writer *writer, const Saving *saving)
{
    const System *system = saving->system;
    put_number(writer, system->space.regions.allocations.count);
    EACH (entry, system->space.regions.allocations)
        put_extent(writer, extent_of(entry->owner));
    EACH (entry, system->space.regions.allocations)
        if (is_in_checkpoint(entry->owner))
            put_contents(writer, system, entry->owner);
    for (const Device *device = saving->devices; device < saving->devices + system->gpu_count;
         device++)
        if (device->heap)
            put_heap(writer, device);
}

static void write_boundary(Checkpointer *own, const Step *step)
{
    Saving *saving = own->keeper.saving;
    Writer *writer = own->writer;
    Error error;
    if (!can_save_now(saving, SAVED_CHECKPOINT, &error)) {
        system_fail(saving->system, NULL, &error);
        return;
    }
    put_devices(writer, saving);
    own->writer = NULL;
    if (!writer_commit(writer, &error)) {
        system_fail(saving->system, NULL, &error);
        return;
    }
    saving_announce(saving, "checkpoint", launch_of_step(step), saving->system->launches + 1);
    stop_if_asked(saving);
}

static Turn begin(Keeper *keeper, Step *step)
{
    Checkpointer *own = (Checkpointer *)keeper;
    System *system = keeper->saving->system;
    bool is_boundary = step->kind == STEP_LAUNCH && is_chosen(keeper->saving, step);
    ledger_add_step(&own->ledger, step, is_boundary);
    put_facts(own, is_boundary ? RECORD_BOUNDARY : RECORD_STEP);
    if (is_boundary) {
        write_boundary(own, step);
        return TURN_PASS;
    }
    Error error;
    if (!writer_is_sound(own->writer, &error))
        system_fail(system, NULL, &error);
    own->launches_before = system->launches;
    if (step->kind == STEP_LAUNCH)
        start_listening(own, step->device);
    return TURN_RUN;
}

// What kernels allocate moves the addresses that the host is given afterwards.
static void put_launch_outcome(Checkpointer *own, const Device *device)
{
    stop_listening(&own->keeper);
    put_number(own->writer, device->system->launches - own->launches_before);
    put_cursor(own->writer, device);
    put_number(own->writer, device->heap != NULL);
    if (device->heap)
        put_extent(own->writer, extent_of(device->heap));
}

static bool finish(Keeper *keeper, Step *step)
{
    Checkpointer *own = (Checkpointer *)keeper;
    if (step->kind == STEP_LAUNCH)
        put_launch_outcome(own, step->device);
    if (step->kind == STEP_CONDITION)
        put_number(own->writer, keeper->saving->answer);
    if (writes_pageable_memory(step)) {
        const Copy *copy = copy_of_work(step->work);
        for (uint64_t row = 0; row < rows_in_copy(copy); row++)
            put_bytes(own->writer,
                      as_pointer(copy->to.address + copy_row_offset(copy, copy->to, row)),
                      copy->width);
    }
    ledger_record_writes(&own->ledger, step);
    return false;
}

static void close_checkpointer(Keeper *keeper)
{
    Checkpointer *own = (Checkpointer *)keeper;
    stop_listening(keeper);
    writer_abandon(own->writer);
    ledger_close(&own->ledger);
}

Keeper *checkpoint_keeper(Saving *saving, const char *path, Error *error)
{
    Writer *writer = writer_open(path, SAVED_CHECKPOINT, error);
    if (!writer)
        return NULL;
    Checkpointer *own = NEW(saving->arena, Checkpointer);
    own->keeper = (Keeper){.begin = begin,
                           .finish = finish,
                           .close = close_checkpointer,
                           .failed = stop_listening,
                           .saving = saving,
                           .ledger = &own->ledger};
    own->writer = writer;
    ledger_open(&own->ledger, saving, writer);
    put_text(writer, config_text(saving->system->config, parameter_named("gpu.name")));
    return &own->keeper;
}
