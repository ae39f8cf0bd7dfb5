// Steps go through the gate in the order that they come to it. It opens by a timer, which rings
// only once all that the last step set off has come, so that order does not depend on time.
#include "api/saved/steps.h"

#include <stdlib.h>

static Step *step_of(const Work *work)
{
    return (Step *)work->hooks;
}

static bool needs_turn(const Saving *saving, Step *step)
{
    Keeper *keeper = saving->keeper;
    return keeper && (!keeper->wants || keeper->wants(keeper, step));
}

static void run(Saving *saving, Step *step)
{
    saving->running++;
    step->is_running = true;
    if (step->kind == STEP_CALLBACK)
        simtlab_saving_print(step->device);
    (step->own->start && !step->is_skipped ? step->own->start : simtlab_work_done)(step->work);
}

static void release_host(Saving *saving)
{
    if (!work_is_over(saving->hold))
        simtlab_work_done(saving->hold);
}

static void end_keeper(Saving *saving)
{
    Keeper *keeper = saving->keeper;
    saving->keeper = keeper->next;
    keeper->close(keeper);
    release_host(saving);
}

static void open_gate(Work *work)
{
    Saving *saving = step_of(work)->device->saving;
    saving->is_due = false;
    for (Step *step; (step = saving->first);) {
        bool is_alone = needs_turn(saving, step);
        if (is_alone && saving->running)
            return;
        Turn turn = is_alone ? saving->keeper->begin(saving->keeper, step) : TURN_RUN;
        if (turn == TURN_PASS)
            end_keeper(saving);
        if (saving->system->failure.kind)
            return;
        if (turn == TURN_PASS)
            continue;
        saving->first = step->next;
        saving->alone = is_alone ? step : NULL;
        step->is_skipped = turn == TURN_SKIP;
        saving->is_due = !is_alone; // for as long as this loop goes on
        run(saving, step);
        if (is_alone)
            return;
        saving->is_due = false;
    }
}

static void open_gate_soon(Saving *saving)
{
    if (!saving->first || saving->alone || saving->is_due)
        return;
    saving->is_due = true;
    simtlab_work_ring_at(saving->first->work, saving->system->now, open_gate);
}

static void arrive(Work *work)
{
    Step *step = step_of(work);
    Saving *saving = step->device->saving;
    if (!saving->first && !saving->alone && !needs_turn(saving, step)) {
        if (!saving->system->failure.kind)
            run(saving, step);
        return;
    }
    *(saving->first ? &saving->last->next : &saving->first) = step;
    saving->last = step;
    open_gate_soon(saving);
}

static void finish(Work *work)
{
    Step *step = step_of(work);
    Saving *saving = step->device->saving;
    if (step->own->finish && !step->is_skipped)
        step->own->finish(work);
    saving->running--;
    step->is_running = false;
    if (saving->alone == step) {
        saving->alone = NULL;
        if (saving->keeper->finish && saving->keeper->finish(saving->keeper, step))
            end_keeper(saving);
    }
    open_gate_soon(saving);
}

// A failure cancels all the work at once, and the timers too.
static void discard(Work *work)
{
    Step *step = step_of(work);
    Saving *saving = step->device->saving;
    saving->running -= step->is_running;
    if (saving->alone == step)
        saving->alone = NULL;
    if (saving->first == step) {
        saving->first = NULL;
        saving->is_due = false;
    }
    work->hooks = step->own;
    free(step);
    if (work->hooks->discard)
        work->hooks->discard(work);
}

Work *simtlab_saving_step(Device *device, StepKind kind, Work *work)
{
    const Keeper *keeper = device->saving ? device->saving->keeper : NULL;
    if (!keeper || (!keeper->ledger && is_done_again(kind)))
        return work;
    Step *step = simtlab_zeroed(sizeof *step);
    *step = (Step){{arrive, finish, discard}, work->hooks, work, device, .kind = kind};
    work->hooks = &step->hooks;
    return work;
}

const WorkHooks *saving_own_hooks(const Work *work)
{
    return work->hooks->start == arrive ? step_of(work)->own : work->hooks;
}

// One that has passed the gate may still be waiting for its GPU.
uint64_t next_launch_number(const Saving *saving)
{
    uint64_t number = saving->system->launches + 1;
    unsigned left = saving->running;
    for (const Work *work = saving->system->agenda.oldest; left && work; work = work->newer) {
        const Step *step = step_of(work);
        if (work->hooks->start != arrive || !step->is_running)
            continue;
        number += step->kind == STEP_LAUNCH && !launch_of_step(step)->number;
        left--;
    }
    return number;
}

void saving_hear_of_failure(Saving *saving)
{
    Keeper *keeper = saving ? saving->keeper : NULL;
    if (keeper && keeper->failed)
        keeper->failed(keeper);
    if (saving)
        simtlab_saving_print(saving->devices);
}

void print_later(Saving *saving, Bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        PUSH(saving->arena, saving->unprinted, (char)text.bytes[i]);
}

void simtlab_saving_print(Device *device)
{
    Saving *saving = device->saving;
    if (!saving || !saving->unprinted.count)
        return;
    fwrite(saving->unprinted.items, 1, saving->unprinted.count, saving->output);
    saving->unprinted.count = 0;
}

bool saving_holds_host(const Saving *saving)
{
    return saving && saving->keeper && saving->keeper->ledger;
}

typedef struct {
    Work work;
    Saving *saving;
} Release;

static void stay(Work *work)
{
    (void)work;
}

static void release(Work *work)
{
    release_host(((Release *)work)->saving);
    simtlab_work_done(work);
}

// The hold also ends at the boundary, which may be in the middle of a graph.
Work *saving_hold_for(Saving *saving, Work *work)
{
    static const WorkHooks HOLD = {.start = stay};
    static const WorkHooks RELEASE = {.start = release};
    if (!work_is_over(saving->hold))
        return NULL;
    simtlab_work_keep(&saving->hold, simtlab_work_create(saving->system, sizeof(Work), &HOLD));
    simtlab_work_submit(saving->hold);
    Release *after = simtlab_work_create(saving->system, sizeof *after, &RELEASE);
    after->saving = saving;
    simtlab_work_after(&after->work, work);
    simtlab_work_submit(&after->work);
    return saving->hold;
}

unsigned simtlab_saving_condition(Device *device, unsigned found)
{
    Saving *saving = device->saving;
    if (!saving_holds_host(saving))
        return found;
    if (!saving->dictates)
        saving->answer = found;
    return (unsigned)saving->answer;
}

Time simtlab_saving_time_skipped(Device *device)
{
    return device->saving ? device->saving->time_skipped : 0;
}
