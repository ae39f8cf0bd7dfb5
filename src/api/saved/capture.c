// Writes a capture: one launch, its module, all the memory that it can reach, and then a digest of
// what it left there. The launch runs alone, and the work before it as it always would.
#include "api/saved/state.h"
#include "api/saved/steps.h"

typedef struct {
    Keeper keeper;
    const char *path;
    Step *chosen;
    uint64_t number; // of its launch
    bool is_done;
    Writer *writer;
    ARRAY(Extent) extents;
} Capturer;

static bool wants(Keeper *keeper, Step *step)
{
    Capturer *own = (Capturer *)keeper;
    if (!own->chosen && !own->is_done && step->kind == STEP_LAUNCH &&
        is_chosen(keeper->saving, step))
        own->chosen = step;
    return step == own->chosen;
}

static void put_shape(Writer *writer, const unsigned extent[3])
{
    for (unsigned axis = 0; axis < 3; axis++)
        put_number(writer, extent[axis]);
}

// A grid's barrier is made anew for each launch.
static void put_memory(Capturer *own, const Device *device, const Launch *launch)
{
    Writer *writer = own->writer;
    EACH (entry, device->gpu->memory.allocations)
        if (entry->address != launch->workspace)
            PUSH(own->keeper.saving->arena, own->extents, extent_of(entry->owner));
    put_number(writer, own->extents.count);
    EACH (extent, own->extents) {
        put_extent(writer, *extent);
        put_contents(writer, device->system, simtlab_region_at(device->system, extent->address));
    }
    put_cursor(writer, device);
    put_number(writer, device->stack_limit);
    put_number(writer, device->heap_limit);
    put_heap(writer, device);
}

static void put_module(Writer *writer, const DeviceModule *module)
{
    Arena *arena = arena_create();
    ModuleSource source = module_source(arena, module);
    put_text(writer, source.name);
    put_text(writer, source.text);
    put_blob(writer, source.linked);
    put_number(writer, source.places.count);
    EACH (address, source.places)
        put_number(writer, *address);
    arena_destroy(arena);
}

static void put_launch(Writer *writer, const Launch *launch)
{
    put_number(writer, launch->program->kernel->number);
    put_shape(writer, launch->grid);
    put_shape(writer, launch->block);
    put_shape(writer, launch->cluster);
    put_number(writer, launch->large_clusters);
    put_number(writer, launch->dynamic_shared);
    put_number(writer, launch->has_shared_limit);
    put_number(writer, launch->shared_limit);
    put_number(writer, launch->workspace);
    put_blob(writer, (Bytes){launch->parameters, launch->program->parameter_bytes});
}

static unsigned gpus_needed(const Device *device)
{
    uint64_t last = device->gpu->number;
    EACH (entry, device->gpu->memory.allocations)
        last = larger(last, ((const Region *)entry->owner)->gpu);
    return (unsigned)last + 1;
}

static Turn begin(Keeper *keeper, Step *step)
{
    Capturer *own = (Capturer *)keeper;
    const Device *device = step->device;
    const Launch *launch = launch_of_step(step);
    Error error;
    if (can_save_now(keeper->saving, SAVED_CAPTURE, &error))
        own->writer = writer_open(own->path, SAVED_CAPTURE, &error);
    if (!own->writer) {
        own->chosen = NULL;
        system_fail(device->system, NULL, &error);
        return TURN_PASS;
    }
    own->number = device->system->launches + 1;
    put_number(own->writer, own->number);
    put_number(own->writer, gpus_needed(device));
    put_number(own->writer, device->gpu->number);
    put_memory(own, device, launch);
    put_module(own->writer, launch->module);
    put_launch(own->writer, launch);
    return TURN_RUN;
}

// The host may have freed some memory meanwhile, that the launch had no use for.
static void put_result(const Capturer *own, const System *system)
{
    EACH (extent, own->extents) {
        const Region *region = simtlab_region_at(system, extent->address);
        bool is_there =
            region && region->address == extent->address && region->size == extent->size;
        put_number(own->writer, is_there);
        put_number(own->writer, is_there ? digest_contents(system, region) : 0);
    }
}

static bool commit(Capturer *own, bool has_finished, Error *error)
{
    Saving *saving = own->keeper.saving;
    const Step *step = own->chosen;
    put_number(own->writer, has_finished);
    if (has_finished)
        put_result(own, saving->system);
    bool written = writer_commit(own->writer, error);
    own->writer = NULL;
    own->chosen = NULL;
    own->is_done = true;
    if (written)
        saving_announce(saving, "capture", launch_of_step(step), own->number);
    return written;
}

static bool finish(Keeper *keeper, Step *step)
{
    Error error;
    if (commit((Capturer *)keeper, true, &error))
        stop_if_asked(keeper->saving);
    else
        system_fail(step->device->system, NULL, &error);
    return true;
}

// A launch that faults or hangs is worth having, though it leaves no result.
static void failed(Keeper *keeper)
{
    Capturer *own = (Capturer *)keeper;
    Error *failure = &keeper->saving->system->failure;
    Error error;
    if (own->writer && !commit(own, false, &error))
        error_append(failure, "\n  Also, simtlab %s", error.message);
    else if (own->chosen && failure->kind == ERROR_DEADLOCK)
        error_append(failure, "\n  The launch to capture runs alone, and so waits for that work");
    own->is_done |= own->chosen != NULL;
    own->chosen = NULL;
}

static void close_capturer(Keeper *keeper)
{
    writer_abandon(((Capturer *)keeper)->writer);
}

Keeper *capture_keeper(Saving *saving, const char *path)
{
    Capturer *own = NEW(saving->arena, Capturer);
    own->keeper = (Keeper){wants, begin, close_capturer, finish, failed, .saving = saving};
    own->path = arena_format(saving->arena, "%s", path);
    return &own->keeper;
}
