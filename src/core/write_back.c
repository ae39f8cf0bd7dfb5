// An instruction leaves the pipeline: its results are written, and what waited for them may go.
#include "core/pipeline.h"

static void tell_written(Core *core, const Event *event)
{
    const SimtlabInstruction *timing = &event->instruction->timing;
    for (unsigned i = 0; core->checks && i < timing->write_count; i++)
        event->warp->unready[timing->writes[i]] &= ~event->lanes;
    if (core->probe)
        probe_writing(core, event);
}

void free_sources(const Event *event)
{
    const WarpSlot *warp = event->warp;
    const Scheduler *scheduler = warp->scheduler;
    scheduler->dependencies->sources_read(scheduler->dependency_state,
                                          (SimtlabPart){warp->number, event->lanes},
                                          &event->instruction->timing);
    refresh_warp(warp);
}

// Moves the event to a later cycle if its bank's write port is busy.
void write_back(Core *core, Event *event)
{
    WarpSlot *warp = event->warp;
    Scheduler *scheduler = warp->scheduler;
    const SimtlabInstruction *timing = &event->instruction->timing;
    if (scheduler->stages)
        event->cycle = operands_write(event);
    else if (!event->follows)
        event->cycle = regfile_write(scheduler->registers, warp->number, timing, core->now);
    if (event->cycle != core->now) {
        if (core->probe)
            probe_writing(core, event);
        return;
    }
    if (timing->write_count)
        scheduler->dependencies->release(scheduler->dependency_state,
                                         (SimtlabPart){warp->number, event->lanes}, timing);
    if (core->tells_writes)
        tell_written(core, event);
    if (event->op) {
        if (timing->counter)
            scheduler->dependencies->completed(scheduler->dependency_state,
                                               (SimtlabPart){warp->number, event->lanes}, timing);
        lsu_free_op(core->lsu, event->op);
        warp->memory_ops--;
    }
    // Only an operand stage can find in a write-back a reason for a group to wait.
    EACH_BIT (slot, warp->groups & (scheduler->stages ? ~(SimtlabSlots)0 : ~scheduler->ready))
        refresh_group(&scheduler->groups[slot]);
    EACH_BIT (slot, event->op ? warp->groups & scheduler->ready : 0)
        fetch_registers(&scheduler->groups[slot]);
    if (event->runs_ahead) {
        scheduler->divergence->load_diverged(scheduler->divergence_state, warp->number);
        scheduler->wake = 0;
    }
    scheduler->public.in_flight[warp->number]--;
    warp->home->in_flight--;
    if (!warp->warp->live)
        note_exit(core, warp);
}
