// A core's state leaves the host's cache while the other cores run. Asking for it in batches lets
// the misses overlap, where running the core would meet them one at a time.
#include "core/lsu/lsu.h"

// A core that did less in its last window would not use most of what is fetched.
enum { BUSY_CYCLES = 6 };

static void fetch_scheduler(const Scheduler *scheduler)
{
    const char *start = (const char *)&scheduler->public.now;
    fetch_lines(start, (size_t)((const char *)scheduler->groups - start));
    fetch_line(scheduler->public.in_flight);
}

static SimtlabSlots likely_to_issue(const Scheduler *scheduler)
{
    const SimtlabSlots *in_state = scheduler->in_state;
    return ~(in_state[GROUP_EMPTY] | in_state[STALL_MEMORY] | in_state[STALL_BARRIER]);
}

static void fetch_issue_path(const Scheduler *scheduler)
{
    fetch_lines(scheduler->registers, (size_t)2 * HOST_LINE);
    fetch_lines(scheduler->sparer_state, (size_t)2 * HOST_LINE);
    fetch_lines(scheduler->dependency_state, (size_t)4 * HOST_LINE);
    fetch_line(scheduler->picker_state);
    fetch_line(scheduler->units[SIMTLAB_UNIT_INT]);
    fetch_line(scheduler->units[SIMTLAB_UNIT_FLOAT]);
    EACH_BIT (slot, likely_to_issue(scheduler)) {
        fetch_line(&scheduler->groups[slot]);
        fetch_line(&scheduler->warps[slot]); // most models give a warp the slot of its number
    }
}

static void fetch_subjects(const Event *event, uint64_t until)
{
    for (; event; event = event->next) {
        if (event->cycle >= until)
            continue;
        fetch_line(event->warp);
        fetch_line(event->op);
    }
}

static void fetch_warps(const Scheduler *scheduler)
{
    EACH_BIT (slot, likely_to_issue(scheduler))
        fetch_lines(scheduler->warps[scheduler->groups[slot].parts->warp].warp,
                    (size_t)2 * HOST_LINE);
}

void look_ahead(const Core *core, uint64_t from, uint64_t until)
{
    const Mailbox *replies = &core->port->arriving;
    Time end = until * core->chip->periods.core;
    bool is_busy = core->cycles_run >= BUSY_CYCLES;
    uint64_t spokes = wheel_spokes_between(&core->wheel, from, until);
    if (is_busy) {
        fetch_lines(core, sizeof *core);
        fetch_lines(core->lsu, offsetof(Lsu, strong));
        for (unsigned i = 0; i < core->scheduler_count; i++)
            fetch_scheduler(&core->schedulers[i]);
    }
    EACH_DUE (reply, replies, end)
        fetch_lines(reply->contents, sizeof(Request));
    EACH_BIT (spoke, spokes)
        fetch_line(core->wheel.spokes[spoke]);

    if (is_busy) {
        fetch_lines(core->instructions, (size_t)3 * HOST_LINE);
        fetch_lines(core->lsu->l1, (size_t)3 * HOST_LINE);
        fetch_line(core->wheel.events.free);
    }
    for (unsigned i = 0; is_busy && i < core->scheduler_count; i++)
        fetch_issue_path(&core->schedulers[i]);
    EACH_DUE (reply, replies, end) {
        const Request *request = reply->contents;
        if (request->purpose == FOR_L1)
            cache_expect(core->lsu->l1, request->footprint.line);
        fetch_lines(request->owner, offsetof(MemoryOp, access));
    }
    EACH_BIT (spoke, spokes)
        fetch_subjects(core->wheel.spokes[spoke], until);

    for (unsigned i = 0; is_busy && i < core->scheduler_count; i++)
        fetch_warps(&core->schedulers[i]);
    EACH_DUE (reply, replies, end) {
        const Request *request = reply->contents;
        if (request->purpose == FOR_L1)
            cache_expect_fill(core->lsu->l1, request->footprint.line);
    }

    for (unsigned i = 0; is_busy && i < core->scheduler_count; i++)
        EACH_BIT (slot, core->schedulers[i].ready)
            fetch_registers(&core->schedulers[i].groups[slot]);
}
