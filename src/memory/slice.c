// An L2 slice and its atomics unit, which serve one request at a time.
#include "memory/slice.h"

#include "memory/cpu/cpus.h"

SIMTLAB_COUNTER(bypassed, "l2.bypassed", "sectors",
                "That l2.policy read round it; they are not accesses");
SIMTLAB_COUNTER(prefetched, "l2.prefetched", "sectors",
                "That l2.prefetch brought in; they are not accesses");
SIMTLAB_COUNTER(runs, "crossbar.row_runs_received", "runs",
                "Of requests to one DRAM row, in each bank's stream as its partition takes it");
SIMTLAB_COUNTER(atomics, "l2.atomics", "requests", "Served by the atomics units");
SIMTLAB_COUNTER(stall_cycles, "l2.stall_cycles", "L2 cycles",
                "Summed over slices, for which a request waited for a line, an entry or DRAM");
SIMTLAB_COUNTER(
    reply_stalls, "l2.reply_stall_cycles", "L2 cycles",
    "The same for room to reply; counted only while a mechanism watches for congestion");

static void send_to_dram(Slice *slice, Transfer transfer)
{
    Partition *partition = slice->partition;
    transfer.slice = slice->number;
    transfer.line = channel_line(partition->chip->crossbar, slice->number, transfer.slice_line);
    if (slice->dram_path)
        dram_path_send(slice->dram_path, transfer);
    else
        dram_add(partition->dram, transfer, partition->now);
}

static void write_to_dram(Slice *slice, uint64_t line, unsigned sectors, uint32_t label)
{
    if (sectors)
        send_to_dram(
            slice,
            (Transfer){.sectors = sectors, .write = true, .slice_line = line, .label = label});
}

void slice_write_back(Slice *slice, const Footprint *eviction)
{
    write_to_dram(slice, eviction->line, eviction->sectors, 0);
}

static Transfer read_for(const Request *request, unsigned sectors, unsigned verdict)
{
    return (Transfer){.sectors = sectors,
                      .slice_line = request->slice_line,
                      .label = request->public.dram_label,
                      .urgent = verdict & SIMTLAB_L2_URGENT};
}

unsigned slice_accept_prefetch(Slice *slice, uint64_t line)
{
    CacheResult result = cache_read(slice->cache, (CacheRead){line, .sectors = WHOLE_LINE});
    slice_write_back(slice, &result.eviction);
    simtlab_count(slice->partition->chip->counts, &prefetched, count_sectors(result.forward));
    return result.forward;
}

void slice_submit(Slice *slice, Request *request)
{
    Partition *partition = slice->partition;
    uint64_t source = (uint64_t)1 << 32 | partition->sequence++; // after every port's
    mailbox_post(&slice->port->arriving, (Message){partition->now + 1, source, {request}});
}

void slice_deliver_at(Slice *slice, Request *request, Time time)
{
    mailbox_post(&slice->replies, (Message){time, slice->partition->sequence++, {request}});
}

void slice_send_back(Slice *slice, Request *request)
{
    const Partition *partition = slice->partition;
    cpus_send(partition->chip, slice->port, request, partition->now + partition->latency);
}

void slice_complete(void *context, void *waiter)
{
    Slice *slice = context;
    Partition *partition = slice->partition;
    Request *request = waiter;
    if (request->is_for_copy) {
        send_copy(slice, request);
        return;
    }
    if (slice->directory)
        directory_complete(slice->directory, request);
    Time extra = request->delay;
    if (request->kind == REQUEST_ATOMIC) {
        unsigned sectors = request->footprint.sectors;
        if (!slice->cache || partition->write_policy != WRITE_BACK ||
            !cache_modify(slice->cache, request->slice_line, sectors))
            write_to_dram(slice, request->slice_line, sectors, request->public.dram_label);
        extra += partition->atomic_latency + request->repeats * partition->atomic_interval;
    }
    // One that takes longer joins the port's queue later, and holds up no other meanwhile.
    if (request->deliver)
        slice_deliver_at(slice, request, partition->now + extra + partition->latency);
    else if (extra)
        slice_deliver_at(slice, request, partition->now + extra);
    else if (agent_of(partition->chip, request) != SIMTLAB_GPU)
        slice_send_back(slice, request);
    else
        crossbar_send_reply(partition->chip->crossbar, slice->port, request,
                            partition->now + partition->latency);
}

// Its data goes from DRAM straight to the port.
static bool read_round_cache(Slice *slice, Request *request, unsigned verdict)
{
    if (dram_full(slice->partition->dram))
        return false;
    Transfer transfer = read_for(request, request->footprint.sectors, verdict);
    transfer.request = request;
    send_to_dram(slice, transfer);
    if (slice->cache)
        simtlab_count(slice->partition->chip->counts, &bypassed, count_sectors(transfer.sectors));
    return true;
}

// A line that is here, or on its way, may be newer than DRAM's.
static bool holds_line(const Slice *slice, CacheRead read)
{
    CacheLook look = cache_look(slice->cache, read);
    return look.way >= 0 || look.merges;
}

static bool serve_read(Slice *slice, Request *request)
{
    const SimtlabRequest *public = &request->public;
    unsigned verdict = slice->policy->judge && public->for_load
                           ? slice->policy->judge(slice->policy_state, public)
                           : 0;
    CacheRead read = {
        .line = request->slice_line,
        .sectors = request->footprint.sectors,
        .with = whole_pieces(request->footprint.sectors, slice->partition->fetch_sectors),
        .next_level_full = dram_full(slice->partition->dram),
        .waiter = request,
        .owner = agent_as_owner(slice, request) | public->l2_label,
        .at_lru = verdict & SIMTLAB_L2_AT_LRU,
    };
    if (!slice->cache || (verdict & SIMTLAB_L2_BYPASS && !holds_line(slice, read)))
        return read_round_cache(slice, request, verdict);

    CacheResult result = cache_read(slice->cache, read);
    // The room may be held by copies, which may in turn be waiting for this slice.
    if (slice->partition->chip->crossbar->has_halves &&
        (result.status == CACHE_TABLE_FULL || result.status == CACHE_WAYS_RESERVED))
        return read_round_cache(slice, request, verdict);
    if (result.forward)
        send_to_dram(slice, read_for(request, result.forward, verdict));
    slice_write_back(slice, &result.eviction);
    request->public.hit = result.status == CACHE_HIT;
    if (result.status == CACHE_HIT)
        slice_complete(slice, request);
    return result.status <= CACHE_MISS;
}

static bool serve_write(Slice *slice, Request *request)
{
    Partition *partition = slice->partition;
    if (dram_full(partition->dram))
        return false;
    Footprint footprint = request->footprint;
    footprint.line = request->slice_line;
    CacheResult result = {.forward = footprint.sectors};
    if (slice->cache)
        result = cache_write(slice->cache, &footprint, partition->write_policy,
                             partition->write_allocate, agent_as_owner(slice, request));
    write_to_dram(slice, footprint.line, result.forward, request->public.dram_label);
    slice_write_back(slice, &result.eviction);
    if (slice->cache && partition->dirty_ways) {
        Footprint cleaned = cache_clean(slice->cache, footprint.line, partition->dirty_ways);
        slice_write_back(slice, &cleaned);
    }
    slice_complete(slice, request);
    return true;
}

void slice_count_stall(Slice *slice, Time now)
{
    if (slice->stalled_since == NEVER)
        return;
    uint64_t cycle = edge_from(slice->partition->clock, now);
    simtlab_count(slice->partition->chip->counts, &stall_cycles, cycle - slice->stalled_since);
    slice->stalled_since = cycle;
}

static bool serve_at_home(Slice *slice, Request *request)
{
    if (request->kind != REQUEST_READ)
        drop_copy(slice, request);
    return (request->kind == REQUEST_WRITE ? serve_write : serve_read)(slice, request);
}

static void take_request(Slice *slice, unsigned flits)
{
    const Crossbar *crossbar = slice->partition->chip->crossbar;
    if (slice->arbiter)
        arbiter_take(crossbar, slice->arbiter, flits);
    else
        port_take(crossbar, slice->port, flits);
}

static void end_stall(Slice *slice, Time now)
{
    slice_count_stall(slice, now);
    slice->stalled_since = NEVER;
}

// It is at the head of the port, unless the directory has kept it.
static void serve(Slice *slice, Request *request, bool was_kept, Time now)
{
    Partition *partition = slice->partition;
    Chip *chip = partition->chip;
    bool is_gpus = agent_of(chip, request) == SIMTLAB_GPU;
    if (partition->tlb && is_gpus)
        request->delay =
            larger(request->delay, tlb_translate(partition->tlb, request->footprint.line, now));
    const Request arrived = copy_of_request(request); // serving it may send it on, or free it
    if (request->is_far) {
        serve_far(slice, request);
    } else if (!serve_at_home(slice, request)) {
        slice->stalled_since = smaller(slice->stalled_since, edge_from(partition->clock, now));
        slice->may_retry = false;
        return;
    }
    end_stall(slice, now);
    if (!was_kept)
        take_request(slice, arrived.flits);
    if (slice->directory)
        directory_served(slice->directory, request, was_kept);
    if (slice->policy->accessed && !arrived.is_far)
        slice_tell_policy(slice, &arrived);
    partition->load.work++;
    if (!arrived.is_far && !arrived.deliver && is_gpus)
        simtlab_count(chip->counts, &runs, starts_run(partition->last_rows, arrived.row));

    unsigned bytes = count_sectors(arrived.footprint.sectors) * SECTOR_BYTES;
    Time busy = divide_up(bytes, partition->width) * partition->clock.period;
    if (arrived.kind == REQUEST_ATOMIC && !arrived.is_far) {
        busy = larger(busy, arrived.repeats * partition->atomic_interval);
        simtlab_count(chip->counts, &atomics, 1);
    }
    slice->free = now + busy;
    if (arrived.access && !arrived.is_far)
        effects_add_strong(chip->effects, now / chip->periods.core, arrived.access, arrived.lanes,
                           arrived.footprint.line);
}

static void count_reply_stall(const Slice *slice)
{
    const Partition *partition = slice->partition;
    Time waited = can_reply(slice) - smaller(can_reply(slice), has_request(slice));
    if (slice->stalled_since == NEVER)
        simtlab_count(partition->chip->counts, &reply_stalls,
                      divide_up(waited, partition->clock.period));
}

static void serve_next(Slice *slice, Time now)
{
    Directory *directory = slice->directory;
    if (slice->partition->is_watched)
        count_reply_stall(slice);
    if (directory && directory_cleared_at(directory) != NEVER) {
        Request *cleared = directory_first_cleared(directory);
        if (cleared)
            serve(slice, cleared, true, now);
        else
            end_stall(slice, now);
        return;
    }
    Request *request = slice->arbiter ? arbiter_peek(slice->arbiter, now) : port_peek(slice->port);
    if (request->kind == REQUEST_MESSAGE) {
        take_request(slice, request->flits);
        request->deliver(slice, request);
    } else if (directory && !directory_admits(directory, request)) {
        take_request(slice, request->flits);
        end_stall(slice, now);
    } else {
        serve(slice, request, false, now);
    }
}

static void take_from_dram(Slice *slice)
{
    Transfer *transfer = mailbox_take(&slice->from_dram).contents;
    if (!transfer->request) {
        Footprint eviction = cache_fill(slice->cache, transfer->slice_line, transfer->sectors,
                                        slice_complete, slice);
        slice_write_back(slice, &eviction);
    } else {
        slice_complete(slice, transfer->request);
    }
    pool_give(&slice->partition->returns, transfer);
    slice->partition->last_activity = slice->partition->now;
    slice->may_retry = true;
}

void slice_tick(Slice *slice, Time now)
{
    Partition *partition = slice->partition;
    if (slice->dram_path)
        dram_path_tick(slice->dram_path, now);
    while (mailbox_next(&slice->from_dram) <= now)
        take_from_dram(slice);
    while (mailbox_next(&slice->replies) <= now) {
        Request *request = mailbox_take(&slice->replies).contents;
        if (request->deliver)
            request->deliver(slice, request);
        else
            crossbar_send_reply(partition->chip->crossbar, slice->port, request,
                                now + partition->latency);
    }
    if (slice->directory)
        directory_tick(slice->directory, now);
    if (can_serve(slice) <= now)
        serve_next(slice, now);
}
