#include "memory/crossbar.h"

#include "memory/dram_shape.h"
#include "memory/network/first_touch.h"
#include "memory/network/network.h"

SIMTLAB_NUMBER(latency, "crossbar.latency", "50", 1, 10000, "crossbar cycles",
               "Time for a flit to cross, in either direction");
SIMTLAB_NUMBER(width, "crossbar.width", "64", 1, 1024, "bytes",
               "Data that a port moves each cycle: one flit");
SIMTLAB_NUMBER(queue, "crossbar.queue", "32", 1, 4096, "flits",
               "Backlog at which a sender stops adding packets");
SIMTLAB_NUMBER(credits, "crossbar.credits", "512", 1, 65536, "requests",
               "Requests that a core may have unanswered; each reply returns a credit");
SIMTLAB_NUMBER(partitions, "memory.partitions", "32", 1, 1024, "partitions",
               "Memory partitions, each with its L2 slices and one DRAM channel");
SIMTLAB_NUMBER(slices, "l2.slices", "2", 1, 16, "slices",
               "L2 slices, and so crossbar ports, in each partition");
SIMTLAB_POWER_OF_TWO(interleave, "memory.interleave", "256", LINE_BYTES, 1 << 30, "bytes",
                     "Consecutive addresses that stay in one slice");
SIMTLAB_POLICY(mapping, "memory.mapping", "hashed", "index",
               "How those pieces are spread over the partitions");

SIMTLAB_COUNTER(request_flits, "crossbar.request_flits", "flits", "Sent by cores");
SIMTLAB_COUNTER(reply_flits, "crossbar.reply_flits", "flits", "Sent to cores");
SIMTLAB_COUNTER(requests, "crossbar.requests", "requests",
                "Sent to the GPU's own partitions; over either count of runs, their row locality");
SIMTLAB_COUNTER(runs, "crossbar.row_runs_sent", "runs",
                "Of requests to one DRAM row, in each bank's stream as one core sends it");

static Port *create_ports(Arena *arena, uint64_t count, PortRole role)
{
    Port *ports = NEW_ARRAY(arena, Port, count);
    for (unsigned i = 0; i < count; i++) {
        ports[i].number = i;
        ports[i].role = role;
    }
    return ports;
}

void port_open(Port *port, Outbox *outbox, uint64_t *counts, Time *alarm)
{
    port->arriving.arena = outbox->arena;
    port->arriving.alarm = alarm;
    port->outbox = outbox;
    port->counts = counts;
}

// However slow the cores become, a crossing takes one of their cycles.
void crossbar_set_periods(Crossbar *crossbar, const Config *config, const Periods *periods)
{
    crossbar->period = periods->crossbar;
    crossbar->latency = larger(simtlab_number(config, &latency) * crossbar->period, periods->core);
    crossbar->longest_backlog = simtlab_number(config, &queue) * crossbar->period;
    if (crossbar->network)
        network_retime(crossbar->network, config, periods);
}

Crossbar *crossbar_create(Arena *arena, const Config *config, Mapper *mapper, uint64_t *counts)
{
    Crossbar *crossbar = NEW(arena, Crossbar);
    *crossbar = (Crossbar){
        .cores = create_ports(arena, simtlab_setting(config, "core.count"), PORT_CORE),
        .core_count = (unsigned)simtlab_setting(config, "core.count"),
        .partitions = (unsigned)simtlab_number(config, &partitions),
        .slices_each = (unsigned)simtlab_number(config, &slices),
        .chunk_shift = simtlab_first(simtlab_number(config, &interleave) / LINE_BYTES),
        .mapping = &config_mechanism(config, &mapping)->index,
        .rows = dram_row_map(config),
        .flit_bytes = (unsigned)simtlab_number(config, &width),
        .credits = (unsigned)simtlab_number(config, &credits),
    };
    Periods periods = clock_periods(config);
    crossbar_set_periods(crossbar, config, &periods);
    uint64_t slice_count = (uint64_t)crossbar->partitions * crossbar->slices_each;
    crossbar->slices = create_ports(arena, slice_count + 1, PORT_SLICE);
    for (unsigned i = 0; i < crossbar->core_count; i++)
        crossbar->cores[i].part = i;
    for (unsigned i = 0; i < slice_count; i++)
        crossbar->slices[i].part = crossbar->core_count + i / crossbar->slices_each;
    crossbar->bridge = &crossbar->slices[slice_count];
    crossbar->bridge->role = PORT_BRIDGE;
    crossbar->mapper = mapper;
    crossbar->has_halves = simtlab_setting(config, "l2.halves") > 1;
    crossbar->network = network_create(arena, config, crossbar, counts);
    crossbar->pages = first_touch_create(arena, config, crossbar, counts);
    return crossbar;
}

Home crossbar_home_among(const Crossbar *crossbar, uint64_t line, unsigned first, unsigned count)
{
    uint64_t chunk = line >> crossbar->chunk_shift;
    uint64_t in_partition = chunk / count;
    unsigned partition = first + index_place(crossbar->mapping, chunk, count);
    unsigned slice = index_place(crossbar->mapping, in_partition, crossbar->slices_each);
    return (Home){
        partition * crossbar->slices_each + slice,
        in_partition / crossbar->slices_each << crossbar->chunk_shift |
            (line & low_bits(crossbar->chunk_shift)),
    };
}

Home crossbar_home(const Crossbar *crossbar, uint64_t line)
{
    if (crossbar->pages)
        panic("under package.pages=first-touch, only the network knows a line's home");
    return crossbar_home_among(crossbar, line, 0, crossbar->partitions);
}

bool crossbar_find_home(const Crossbar *crossbar, uint64_t line, Home *home)
{
    if (crossbar->pages)
        return first_touch_find(crossbar->pages, line, home);
    *home = crossbar_home(crossbar, line);
    return true;
}

void crossbar_note_free(Crossbar *crossbar, uint64_t address, uint64_t size)
{
    if (crossbar->pages)
        first_touch_forget(crossbar->pages, address, size);
}

// Headers travel beside the data, so a packet without any still takes one flit.
static unsigned flits_for(const Crossbar *crossbar, unsigned bytes)
{
    return (larger(bytes, 1) + crossbar->flit_bytes - 1) / crossbar->flit_bytes;
}

void crossbar_post(Crossbar *crossbar, Port *from, Port *to, Request *request, unsigned bytes,
                   Time now)
{
    request->flits = flits_for(crossbar, bytes);
    from->sender_free = larger(from->sender_free, now) + request->flits * crossbar->period;
    Time room = from->sender_free - smaller(from->sender_free, crossbar->longest_backlog);
    if (crossbar->network) {
        from->has_room = larger(from->has_room, room);
        network_post(crossbar->network, from, to, request, bytes);
        return;
    }
    from->has_room = room;
    // A clock that has just sped up must not let it overtake the packet before.
    from->last_arrival = larger(from->sender_free + crossbar->latency, from->last_arrival + 1);
    outbox_post(from->outbox, to->part, &to->arriving,
                (Message){from->last_arrival, message_source(from->number, false), {request}});
}

static unsigned data_bytes(const Request *request, bool carries_data)
{
    return carries_data ? count_sectors(request->footprint.sectors) * SECTOR_BYTES : 0;
}

static void note_row(Crossbar *crossbar, Port *core, Request *request, Home home)
{
    size_t banks = crossbar->rows.banks;
    if (!core->last_rows)
        core->last_rows = NEW_ARRAY(core->arriving.arena, uint64_t, crossbar->partitions * banks);
    uint64_t line = channel_line(crossbar, home.slice % crossbar->slices_each, home.line);
    request->row = row_of(&crossbar->rows, line);
    uint64_t *last_rows = &core->last_rows[home.slice / crossbar->slices_each * banks];
    simtlab_count(core->counts, &runs, starts_run(last_rows, request->row));
    simtlab_count(core->counts, &requests, 1);
}

Port *crossbar_address(Crossbar *crossbar, Request *request, Home home)
{
    request->slice_line = home.line;
    note_row(crossbar, &crossbar->cores[request->public.core], request, home);
    request->is_far = crossbar->has_halves && (home.slice ^ request->public.core) & 1;
    return &crossbar->slices[home.slice ^ request->is_far];
}

// NULL if the network is to find it.
static Port *destination(Crossbar *crossbar, Request *request)
{
    uint64_t line = request->footprint.line;
    if (find_line(crossbar->mapper, line, false) != LINE_LOCAL)
        return crossbar->bridge;
    return crossbar->pages ? NULL
                           : crossbar_address(crossbar, request, crossbar_home(crossbar, line));
}

void crossbar_send_request(Crossbar *crossbar, Request *request, Time now)
{
    Port *core = &crossbar->cores[request->public.core];
    request->delay = tlb_translate(core->tlb, request->footprint.line, now);
    crossbar_post(crossbar, core, destination(crossbar, request), request,
                  data_bytes(request, request->kind != REQUEST_READ), now);
    simtlab_count(core->counts, &request_flits, request->flits);
}

unsigned crossbar_prepare_answer(const Crossbar *crossbar, Request *request, uint64_t *counts)
{
    unsigned bytes = data_bytes(request, true);
    request->flits = flits_for(crossbar, bytes);
    simtlab_count(counts, &reply_flits, request->flits);
    return bytes;
}

void crossbar_send_reply(Crossbar *crossbar, Port *slice, Request *request, Time now)
{
    bool carries_data =
        request->kind == REQUEST_READ ||
        (request->kind == REQUEST_ATOMIC && request->access->instruction->result_count > 0);
    crossbar_post(crossbar, slice, &crossbar->cores[request->public.core], request,
                  data_bytes(request, carries_data), now);
    simtlab_count(slice->counts, &reply_flits, request->flits);
}
