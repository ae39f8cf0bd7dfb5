// Work that calls a function of the program's, on a thread of its own.
#include <stdlib.h>

#include "api/process.h"
#include "api/saved/saving.h"

static const double LONGEST_CALLBACK = 1; // seconds of the host's

typedef struct Callback {
    Work work;
    HostCall call;
    bool queued;
    struct Callback *next;
} Callback;

static Callback *first, *last; // queued, and not yet returned
static double first_called;
static unsigned unfinished;
static _Thread_local bool in_callback;

static void run_callbacks(void)
{
    in_callback = true;
    for (;;) {
        while (!first)
            sleep_unlocked(LONGEST_CALLBACK);
        Callback *callback = first;
        Work *kept = NULL;
        simtlab_work_keep(&kept, &callback->work);
        HostCall call = callback->call;
        callback->call.owns_data = false;
        call_unlocked(call.function, call.data);
        if (call.owns_data)
            free(call.data);
        if (!work_is_over(kept)) { // unless a reset has cancelled it
            first = callback->next;
            first_called = host_seconds();
        }
        if (kept->state == WORK_STARTED) {
            AUDIT(kept->system, follows_host, kept);
            simtlab_work_done(kept);
        }
        simtlab_work_keep(&kept, NULL);
        wake_sleepers();
    }
}

static void queue(Work *work)
{
    static bool has_thread;
    Callback *callback = (Callback *)work;
    if (!has_thread)
        start_own_thread(run_callbacks);
    has_thread = true;
    if (!first)
        first_called = host_seconds();
    *(first ? &last->next : &first) = callback;
    last = callback;
    callback->queued = true;
    work->system->needs_host = true;
    wake_sleepers();
}

static void discard(Work *work)
{
    const HostCall *call = &((Callback *)work)->call;
    if (call->owns_data)
        free(call->data);
    unfinished--;
}

static const WorkHooks HOOKS = {.start = queue, .discard = discard};

Work *simtlab_process_callback(HostCall call)
{
    Callback *callback =
        simtlab_work_create(simtlab_process_device()->system, sizeof *callback, &HOOKS);
    callback->call = call;
    unfinished++;
    return simtlab_saving_step(simtlab_process_device(), STEP_CALLBACK, &callback->work);
}

bool simtlab_process_in_callback(void)
{
    return in_callback;
}

bool callback_is_running(void)
{
    return first;
}

double callback_has_run_for(void)
{
    return first ? host_seconds() - first_called : 0;
}

bool callbacks_are_unfinished(void)
{
    return unfinished > 0;
}

void forget_callbacks(void)
{
    first = NULL;
}

// A callback takes no simulated time, unless it seems to be waiting for the rest of the program.
void let_callbacks_run(System *system)
{
    for (Work *work = system->agenda.oldest; system->failure.kind && work; work = work->newer) {
        const Callback *callback = (Callback *)work;
        if (saving_own_hooks(work) == &HOOKS && callback->call.hears_of_failure &&
            !callback->queued)
            queue(work);
    }
    system->needs_host = false;
    while (first && host_seconds() < first_called + LONGEST_CALLBACK)
        sleep_unlocked(HOST_NAP);
    if (first)
        process_mark_unrepeatable("time went on while a callback was blocked");
}
