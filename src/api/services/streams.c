// The streams and events that a kernel's threads make. What they queue becomes the kernel's
// children, so that it is complete only once they are.
#include <string.h>

#include "api/services/runtime.h"

enum { LEGACY_STREAM = 1, THREAD_STREAM, TAIL_STREAM, FIRE_AND_FORGET, FIRST_HANDLE = 16 };
enum { NON_BLOCKING = 1, DISABLE_TIMING = 2 };

typedef enum { OF_HANDLE, OF_BLOCK, OF_THREAD, OF_GRID } Scope;

// A stream, an event, or a thread's last error.
typedef struct {
    uint64_t key[2];
    Work *last;
    uint64_t error;
} Slot;

// What a kernel's threads have made.
struct Family {
    Arena *arena;
    Names *by_key;
    ARRAY(Slot *) slots;
    uint64_t handles;
};

static Slot *slot_of(const Call *call, Scope scope, uint64_t number)
{
    LaunchWork *launch = call->launch;
    if (!launch->family) {
        Arena *arena = arena_create();
        launch->family = NEW(arena, Family);
        *launch->family = (Family){.arena = arena, .by_key = names_create(arena)};
    }
    Family *family = launch->family;
    const uint64_t key[2] = {scope, number};
    Slot *slot = names_find(family->by_key, (const char *)key, sizeof key);
    if (!slot) {
        slot = NEW(family->arena, Slot);
        memcpy(slot->key, key, sizeof key);
        names_set(family->by_key, (const char *)slot->key, sizeof key, slot);
        PUSH(family->arena, family->slots, slot);
    }
    return slot;
}

void family_destroy(Family *family)
{
    if (!family)
        return;
    EACH (slot, family->slots)
        simtlab_work_keep(&(*slot)->last, NULL);
    arena_destroy(family->arena);
}

static Slot *own_slot(const Call *call)
{
    const Warp *warp = call->warp;
    uint64_t in_block = (uint64_t)warp->index * warp->grid->width + call->lane;
    return slot_of(call, OF_THREAD, warp->block->number * warp->grid->block_threads + in_block);
}

static Slot *handle_slot(const Call *call, uint64_t handle)
{
    const Family *family = call->launch->family;
    return family && handle - FIRST_HANDLE < family->handles ? slot_of(call, OF_HANDLE, handle)
                                                             : NULL;
}

// NULL for a bad handle. The threads of a block share its default stream.
static Slot *stream_slot(const Call *call, uint64_t stream)
{
    if (stream <= LEGACY_STREAM)
        return slot_of(call, OF_BLOCK, call->warp->block->number);
    if (stream == THREAD_STREAM)
        return own_slot(call);
    return stream <= FIRE_AND_FORGET ? slot_of(call, OF_GRID, stream) : handle_slot(call, stream);
}

bool family_has_stream(const Call *call, uint64_t stream)
{
    return stream_slot(call, stream);
}

uint64_t *last_error(const Call *call)
{
    return &own_slot(call)->error;
}

uint64_t family_enqueue(const Call *call, uint64_t stream, Work *work)
{
    KernelWork *parent = &call->launch->kernel;
    System *system = parent->work.system;
    Slot *slot = stream_slot(call, stream);
    if (!parent->blocks) { // the tail stream waits for this, and it for every other child
        parent->blocks = simtlab_work_create(system, sizeof(Work), NULL);
        simtlab_work_adopt(&parent->work, parent->blocks);
    }
    uint64_t returns = call->warp->called_at + service_cycles(system->config, call->instruction, 0);
    simtlab_work_after(work, work_until(system, larger(returns, system->now)));
    if (stream == TAIL_STREAM)
        simtlab_work_after(work, parent->blocks);
    else
        simtlab_work_after(parent->blocks, work);
    if (stream != FIRE_AND_FORGET) {
        simtlab_work_after(work, slot->last);
        simtlab_work_keep(&slot->last, work);
    }
    AUDIT(system, follows_thread, work, call->warp, call->lane);
    simtlab_work_adopt(&parent->work, work);
    simtlab_work_submit(work);
    return SUCCESS;
}

static uint64_t create_handle(const Call *call, uint64_t required_flag)
{
    if (!(argument(call, 1) & required_flag))
        return INVALID_VALUE;
    slot_of(call, OF_GRID, 0);
    return call_answer(call, FIRST_HANDLE + call->launch->family->handles++, sizeof(uint64_t));
}

uint64_t serve_create_stream(const Call *call)
{
    return create_handle(call, NON_BLOCKING);
}

uint64_t serve_create_event(const Call *call)
{
    return create_handle(call, DISABLE_TIMING);
}

uint64_t serve_destroy_handle(const Call *call)
{
    return handle_slot(call, argument(call, 0)) ? SUCCESS : INVALID_HANDLE;
}

uint64_t serve_record_event(const Call *call)
{
    Slot *event = handle_slot(call, argument(call, 0));
    const Slot *stream = stream_slot(call, argument(call, 1));
    if (!event || !stream)
        return INVALID_HANDLE;
    simtlab_work_keep(&event->last, stream->last);
    return SUCCESS;
}

uint64_t serve_wait_event(const Call *call)
{
    const Slot *event = handle_slot(call, argument(call, 1));
    if (!event || !stream_slot(call, argument(call, 0)))
        return INVALID_HANDLE;
    Work *wait = simtlab_work_create(call->launch->kernel.work.system, sizeof *wait, NULL);
    simtlab_work_after(wait, event->last);
    return family_enqueue(call, argument(call, 0), wait);
}
