// A core's cycle: messages, write-backs, issue, fetch and then the load/store unit. It sleeps
// through any cycle in which none of them can act.
#include "core/preemption/eviction.h"
#include "core/seams/policies.h"
#include "core/shares.h"

SIMTLAB_SWITCH(check, "sim.check", "false",
               "Fail if an instruction issues before a value that it needs is ready");
SIMTLAB_POWER_OF_TWO(fill_width, "l1.fill_width", "64", 1, LINE_BYTES, "bytes",
                     "Data that the fill unit takes from the crossbar each cycle");

Core *core_create(Chip *chip, unsigned number, const SimtlabSink *sink, Time *alarm)
{
    Core *core = NEW(chip->arena, Core);
    core->chip = chip;
    core->counts = chip->counts;
    core->sink = sink;
    core->number = number;
    core->checks = simtlab_number(chip->config, &check);
    core->fill_width = (unsigned)simtlab_number(chip->config, &fill_width);
    core->alarm = alarm;
    core->port = &chip->crossbar->cores[number];
    port_open(core->port, chip->outbox, chip->counts, alarm);
    core->port->tlb = tlb_create(chip->arena, chip->config, TLB_IN_CORE, chip->counts);
    core->inbox = (Mailbox){.arena = chip->arena, .alarm = alarm};
    core->requests = POOL_OF(chip->arena, Request);
    core->wheel.events = POOL_OF(chip->arena, Event);
    core->lsu = lsu_create(core);
    core->lsu_wake = core->follow_up = NEVER;
    fetch_create(core, lsu_has_fixed_latency(core->lsu));
    schedulers_create(core);
    units_create(core);
    tensor_create(core);
    texture_create(core);
    blocks_create(core);
    eviction_create(core);
    core->tells_issues = core->policies || core->evictor;
    core->tells_writes = core->checks;
    return core;
}

// Consecutive warps go to different schedulers.
WarpSlot *warp_slot(const Core *core, unsigned slot)
{
    return &core->schedulers[slot % core->scheduler_count].warps[slot / core->scheduler_count];
}

Request *warp_send(Core *core, const WarpSlot *warp, RequestKind kind, const Footprint *footprint,
                   Purpose purpose)
{
    Request *request = pool_take(&core->requests);
    SimtlabRequest public = {core->number, warp ? (uint16_t)warp->index : SIMTLAB_NO_WARP,
                             .for_load = warp && kind == REQUEST_READ};
    *request = (Request){public, *footprint, kind, .purpose = purpose};
    if (core->policies)
        TELL_POLICIES(core, sending, &request->public);
    crossbar_send_request(core->chip->crossbar, request, core->now * core->chip->periods.core);
    core->lsu_wake = 0; // if it is blocked, the reason may now be another
    return request;
}

Request *core_send(Core *core, RequestKind kind, const Footprint *footprint, Purpose purpose)
{
    return warp_send(core, NULL, kind, footprint, purpose);
}

bool crossbar_full(const Core *core)
{
    const Crossbar *crossbar = core->chip->crossbar;
    return core->requests.in_use >= crossbar->credits ||
           port_has_room(core->port) > core->now * core->chip->periods.core;
}

Request *client_send(Core *core, Client *client, RequestKind kind, const Footprint *footprint)
{
    if (crossbar_full(core))
        return NULL;
    Request *request = core_send(core, kind, footprint, FOR_CLIENT);
    request->owner = client;
    return request;
}

void client_wake_at(Core *core, Client *client, uint64_t cycle)
{
    wheel_add(&core->wheel, (Event){.cycle = cycle, .client = client});
}

void core_post(Core *core, Client *client, uint64_t cycle)
{
    mailbox_post(&core->inbox, (Message){cycle * core->chip->periods.core, UINT64_MAX, {client}});
}

void core_resume(Core *core, uint64_t now, uint64_t first_dispatch)
{
    core->first_dispatch = first_dispatch;
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        core->schedulers[i].accounted = now;
        core->schedulers[i].stall = STALL_IDLE;
    }
}

void core_settle(Core *core, uint64_t now, const Kernel *ended)
{
    ended = ended ? share_of(ended, core->chip) : NULL;
    lsu_settle(core->lsu, now);
    blocks_settle(core, now);
    if (core->resident_blocks && ended && core->sink->stay)
        blocks_abandon(core, now, ended);
    for (unsigned i = 0; i < core->scheduler_count; i++) {
        Scheduler *scheduler = &core->schedulers[i];
        settle_slots(scheduler, now);
        if (!ended)
            continue;
        uintptr_t size = ended->grid->launch.program->code.count * sizeof(Profile);
        if ((uintptr_t)scheduler->stalled - (uintptr_t)ended->profile < size)
            scheduler->stalled = scheduler->awaited = NULL;
        if ((uintptr_t)scheduler->replayed - (uintptr_t)ended->profile < size)
            scheduler->replayed = NULL;
    }
}

void core_send_block(Core *core, Block *block, uint64_t arrival)
{
    block->site = (Site){core, announce_arrivals};
    block->scratch = &share_create(block->grid->runner, core->chip)->scratch;
    if (block->grid->launch.program->has_worklist)
        worklist_prepare(core, block);
    if (core->chip->probe)
        probe_offer(core, arrival);
    mailbox_post(&core->inbox,
                 (Message){arrival * core->chip->periods.core, block->cluster_rank, {block}});
}

void core_retry_fault(Core *core, uint64_t now)
{
    if (!lsu_forget_fault(core->lsu))
        return;
    core->lsu_wake = now;
    *core->alarm = smaller(*core->alarm, now * core->chip->periods.core);
}

void core_flush(Core *core)
{
    if (core->instructions)
        cache_invalidate(core->instructions, false);
    tlb_flush(core->port->tlb);
}

uint64_t core_last_activity(const Core *core)
{
    return core->last_activity;
}

PartLoad core_load(const Core *core)
{
    return core->load;
}

bool core_awaits_replies(const Core *core)
{
    return core->requests.in_use;
}

bool core_is_empty(const Core *core)
{
    return !core->resident_blocks && !core->requests.in_use && !core->wheel.events.in_use &&
           lsu_is_empty(core->lsu);
}

// The fill unit. Acknowledgements carry no data, and pass it at no cost.
static void take_reply(Core *core)
{
    Request *request = port_peek(core->port);
    port_take(core->chip->crossbar, core->port, request->flits);
    core->last_activity = core->now;
    if (request->kind == REQUEST_MESSAGE) {
        ((Client *)request->owner)->reply(request->owner, request);
        return;
    }
    unsigned bytes = count_sectors(request->footprint.sectors) * SECTOR_BYTES;
    if (request->kind != REQUEST_WRITE)
        core->fill_free = core->now + (bytes + core->fill_width - 1) / core->fill_width;
    if (request->purpose == FOR_INSTRUCTIONS)
        fetch_fill(core, &request->footprint);
    else if (request->purpose == FOR_CLIENT)
        ((Client *)request->owner)->reply(request->owner, request);
    lsu_reply(core->lsu, request);
    if (core->policies) {
        TELL_POLICIES(core, replied, &request->public);
        l1_reconsider(core);
    }
    pool_give(&core->requests, request);
}

static void take_message(Core *core)
{
    Message message = mailbox_take(&core->inbox);
    if (message.source < LARGEST_CLUSTER)
        start_block(core, message.contents);
    else
        ((Client *)message.contents)->wake(message.contents);
}

static void run_events(Core *core)
{
    for (Event *event = wheel_take(&core->wheel, core->now), *next; event; event = next) {
        next = event->next;
        if (event->cycle == core->now) {
            core->last_activity = core->now;
            if (event->only_reads)
                free_sources(event);
            else if (event->instruction)
                write_back(core, event);
            else if (event->warp)
                refresh_warp(event->warp);
            else
                event->client->wake(event->client);
        }
        if (event->cycle == core->now)
            pool_give(&core->wheel.events, event);
        else
            wheel_link(&core->wheel, event);
    }
}

static void ring_timers(Core *core)
{
    if (core->stage_wake <= core->now)
        stages_tick(core);
    if (core->policy_wake <= core->now)
        policies_tick(core);
    if (core->probe_wake <= core->now)
        probe_before_issue(core);
}

static void tick(Core *core, bool steps)
{
    uint64_t now = core->now;
    Time time = now * core->chip->periods.core;
    while (core->fill_free <= now && port_next(core->port) <= time)
        take_reply(core);
    while (mailbox_next(&core->inbox) <= time)
        take_message(core);
    run_events(core);
    if (core->timer_wake <= now)
        ring_timers(core);

    if ((now & low_bits(core->slot_shift)) == 0) {
        uint64_t due = steps ? NEVER : now;
        Scheduler *first = &core->schedulers[core->first_scheduler];
        Scheduler *scheduler = first;
        do {
            if (scheduler->wake <= due && !core->halted)
                issue_or_stall(scheduler);
            if (scheduler->hungry && !core->halted)
                fetch(scheduler);
        } while ((scheduler = scheduler->next) != first);
    }
    if (core->lsu_wake <= now || steps)
        lsu_tick(core->lsu);
}

static uint64_t next_wake(const Core *core, uint64_t from)
{
    if (core->follow_up == from || core->lsu_wake <= from)
        return from;
    uint64_t slot = NEVER;
    for (unsigned i = 0; i < core->scheduler_count; i++)
        slot = smaller(slot, core->schedulers[i].hungry ? 0 : core->schedulers[i].wake);
    if (slot <= from && !(from & low_bits(core->slot_shift)))
        return from;
    if (slot != NEVER)
        slot = (larger(slot, from) + low_bits(core->slot_shift)) & ~low_bits(core->slot_shift);
    uint64_t wake = smaller(smaller(slot, core->lsu_wake),
                            smaller(core->timer_wake, wheel_next(&core->wheel, from)));
    if (wake <= from)
        return from;

    Time period = core->chip->periods.core;
    Time reply = larger(port_next(core->port), core->fill_free * period);
    Time message = smaller(reply, mailbox_next(&core->inbox));
    return message == NEVER ? wake : smaller(wake, larger(divide_up(message, period), from));
}

void core_run(Core *core, uint64_t from, uint64_t until)
{
    bool steps = core->chip->steps_every_cycle;
    look_ahead(core, from, until);
    core->cycles_run = 0;
    uint64_t now = steps ? from : next_wake(core, from);
    for (; now < until && !core->halted; now = steps ? now + 1 : next_wake(core, now + 1)) {
        core->now = now;
        core->cycles_run++;
        tick(core, steps);
    }
    if (steps)
        now = next_wake(core, until);
    *core->alarm = now == NEVER ? NEVER : now * core->chip->periods.core;
}
