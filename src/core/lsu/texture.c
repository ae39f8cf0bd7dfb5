// A core's texture unit, with the prefetching cache of Igehy, Eldridge and Proudfoot (1998). Tags
// are looked up and replaced at once. Hit or miss, a look-up then waits in the fragment FIFO, which
// is long enough to cover a trip to memory. A missing line's data wait in the reorder buffer until
// its look-up leaves that FIFO, so they never overwrite a line that an earlier hit still needs.
#include "core/lsu/texture_cache.h"

SIMTLAB_NUMBER(queue_length, "texture.queue", "8", 1, 1024, "instructions",
               "That can wait for the texture cache's tags");
SIMTLAB_POWER_OF_TWO(lane_count, "texture.lanes", "4", 1, SIMTLAB_MAX_LANES, "lanes",
                     "For which the filter blends up to four texels each in a cycle");
SIMTLAB_POWER_OF_TWO(filter_width, "texture.filter_width", "4", 1, 16, "bytes",
                     "Of each texel that the filter takes in a cycle");
SIMTLAB_NUMBER(port_count, "texture.ports", "4", 1, 128, "lines",
               "That the tags can look up, and the data array read, in a cycle");
SIMTLAB_NUMBER(fragment_fifo, "texture.fragment_fifo", "512", 1, 65536, "look-ups",
               "That can be between the tags and the data array");
SIMTLAB_NUMBER(miss_fifo, "texture.miss_fifo", "32", 1, 65536, "lines",
               "Misses that can wait to be sent");
SIMTLAB_NUMBER(reorder_buffer, "texture.reorder_buffer", "128", 1, 65536, "lines",
               "Misses that have been sent, and are not yet in the data array");
SIMTLAB_NUMBER(filter_latency, "texture.latency", "64", 1, 10000, "core cycles",
               "From a fetch's last pass through the filter to its result");
SIMTLAB_NUMBER(address_latency, "texture.address_latency", "16", 1, 10000, "core cycles",
               "To find a surface's address, or to answer a query");

SIMTLAB_COUNTER(fetch_count, "texture.fetches", "instructions", "That sampled a texture");
SIMTLAB_COUNTER(filter_cycles, "texture.filter_cycles", "core cycles",
                "Summed over cores, for which the texture filter was busy");
SIMTLAB_COUNTER(accesses, "texture.accesses", "sectors", "Read in a core's texture cache");
SIMTLAB_COUNTER(misses, "texture.misses", "sectors", "Accesses that its tags did not hold");
SIMTLAB_COUNTER(blocked_fragments, "texture.blocked_fragments", "core cycles",
                "For which the tags waited for room in the fragment FIFO");
SIMTLAB_COUNTER(blocked_misses, "texture.blocked_misses", "core cycles",
                "For which the tags waited for room in the miss FIFO");

typedef struct Fetch {
    struct Fetch *next;
    Event result;
    Lookups lookups; // keeps its room when the fetch is used again
    unsigned looked_up;
} Fetch;

typedef struct {
    Fetch *completes; // if it is that one's last
    bool missed;
    uint8_t filter_cycles; // zero unless it is the last of a pass
} Fragment;

// A place in the reorder buffer, to which one reply comes.
typedef struct {
    Client client;
    TextureUnit *unit;
    uint64_t arrival;
} Slot;

// The positions of a FIFO's entries in an array.
typedef struct {
    unsigned head, count, capacity;
} Ring;

struct TextureUnit {
    Client client;
    Core *core;
    TextureTags *tags;
    uint64_t launch; // the latest that has fetched
    unsigned queue_length, lanes, filter_width, ports, latency, address_latency;
    uint64_t fixed_latency; // of a miss, where there is no memory hierarchy

    Fetch *first, *last, *spare;
    unsigned queued;
    Ring fragment_ring, miss_ring, slot_ring;
    Fragment *fragments;
    Lookup *misses;
    Slot *slots;

    uint64_t wake, ticked, filter_free;
    const SimtlabCounter *blockage; // of the tags, since the last tick
};

static bool is_full(const Ring *ring)
{
    return ring->count == ring->capacity;
}

static unsigned ring_add(Ring *ring)
{
    return (ring->head + ring->count++) % ring->capacity;
}

static void ring_remove(Ring *ring)
{
    ring->head = (ring->head + 1) % ring->capacity;
    ring->count--;
}

static void wake_by(TextureUnit *unit, uint64_t cycle)
{
    cycle = larger(cycle, unit->core->now + 1);
    if (cycle >= unit->wake)
        return;
    unit->wake = cycle;
    client_wake_at(unit->core, &unit->client, cycle);
}

static Unit *issue_port(const Core *core)
{
    return core->schedulers[0].units[SIMTLAB_UNIT_TEXTURE];
}

// When the data array can next be read.
static uint64_t data_ready(const TextureUnit *unit)
{
    if (!unit->fragment_ring.count)
        return NEVER;
    if (!unit->fragments[unit->fragment_ring.head].missed)
        return unit->filter_free;
    return unit->slot_ring.count
               ? larger(unit->filter_free, unit->slots[unit->slot_ring.head].arrival)
               : NEVER;
}

static void read_data(TextureUnit *unit)
{
    Core *core = unit->core;
    for (unsigned port = 0; port < unit->ports && data_ready(unit) <= core->now; port++) {
        Fragment fragment = unit->fragments[unit->fragment_ring.head];
        ring_remove(&unit->fragment_ring);
        if (fragment.missed)
            ring_remove(&unit->slot_ring);
        unit->filter_free = core->now + fragment.filter_cycles;
        simtlab_count(core->counts, &filter_cycles, fragment.filter_cycles);
        Fetch *fetch = fragment.completes;
        if (!fetch)
            continue;
        fetch->result.cycle = unit->filter_free - 1 + unit->latency;
        wheel_add(&core->wheel, fetch->result);
        fetch->next = unit->spare;
        unit->spare = fetch;
    }
}

static bool has_miss_to_send(const TextureUnit *unit)
{
    return unit->miss_ring.count && !is_full(&unit->slot_ring);
}

static void send_miss(TextureUnit *unit)
{
    Core *core = unit->core;
    if (!has_miss_to_send(unit) || (!unit->fixed_latency && crossbar_full(core)))
        return;
    const Lookup *miss = &unit->misses[unit->miss_ring.head];
    Slot *slot = &unit->slots[ring_add(&unit->slot_ring)];
    slot->arrival = unit->fixed_latency ? core->now + unit->fixed_latency : NEVER;
    if (!unit->fixed_latency)
        client_send(core, &slot->client, REQUEST_READ,
                    &(Footprint){.line = miss->line, .sectors = miss->sectors});
    ring_remove(&unit->miss_ring);
}

static void take_reply(Client *client, const Request *request)
{
    (void)request;
    Slot *slot = (Slot *)client;
    slot->arrival = slot->unit->core->now;
    wake_by(slot->unit, data_ready(slot->unit));
}

static void leave_queue(TextureUnit *unit)
{
    Core *core = unit->core;
    unit->first = unit->first->next;
    if (unit->queued-- != unit->queue_length)
        return;
    issue_port(core)->free = core->now;
    for (unsigned i = 0; i < core->scheduler_count; i++)
        core->schedulers[i].wake = 0;
}

// The tags take one pass in a cycle, or as much of one as they have ports for.
static void look_up_tags(TextureUnit *unit)
{
    Core *core = unit->core;
    Fetch *fetch = unit->first;
    for (unsigned port = 0; fetch && fetch->result.cycle < core->now && port < unit->ports;
         port++) {
        const Lookup *lookup = &fetch->lookups.items[fetch->looked_up];
        unsigned missing = texture_tags_missing(unit->tags, lookup);
        unit->blockage = is_full(&unit->fragment_ring)          ? &blocked_fragments
                         : missing && is_full(&unit->miss_ring) ? &blocked_misses
                                                                : NULL;
        if (unit->blockage)
            return;
        if (lookup->sectors)
            texture_tags_claim(unit->tags, lookup);
        if (missing)
            unit->misses[ring_add(&unit->miss_ring)] = (Lookup){lookup->line, (uint8_t)missing, 0};
        simtlab_count(core->counts, &accesses, count_sectors(lookup->sectors));
        simtlab_count(core->counts, &misses, count_sectors(missing));
        bool is_last = ++fetch->looked_up == fetch->lookups.count;
        unit->fragments[ring_add(&unit->fragment_ring)] =
            (Fragment){is_last ? fetch : NULL, missing,
                       (uint8_t)divide_up(lookup->texel_bytes, unit->filter_width)};
        if (is_last)
            leave_queue(unit);
        if (lookup->texel_bytes)
            return;
    }
}

// The stages run from last to first, so that nothing passes through two in one cycle.
static void tick(Client *client)
{
    TextureUnit *unit = (TextureUnit *)client;
    uint64_t now = unit->core->now;
    if (now != unit->wake)
        return; // an earlier wake replaced this one
    if (unit->blockage)
        simtlab_count(unit->core->counts, unit->blockage, now - unit->ticked);
    unit->ticked = now;
    unit->wake = NEVER;
    read_data(unit);
    send_miss(unit);
    look_up_tags(unit);
    bool busy = has_miss_to_send(unit) || (unit->first && !unit->blockage);
    wake_by(unit, busy ? now : data_ready(unit));
}

static Ring ring_of(const Config *config, const SimtlabParameter *capacity)
{
    return (Ring){.capacity = (unsigned)simtlab_number(config, capacity)};
}

static TextureUnit *create_unit(Core *core)
{
    const Config *config = core->chip->config;
    Arena *arena = core->chip->arena;
    TextureUnit *unit = NEW(arena, TextureUnit);
    *unit = (TextureUnit){
        .client.wake = tick,
        .core = core,
        .tags = texture_tags_create(core),
        .queue_length = (unsigned)simtlab_number(config, &queue_length),
        .lanes = (unsigned)simtlab_number(config, &lane_count),
        .filter_width = (unsigned)simtlab_number(config, &filter_width),
        .ports = (unsigned)simtlab_number(config, &port_count),
        .latency = (unsigned)simtlab_number(config, &filter_latency),
        .address_latency = (unsigned)simtlab_number(config, &address_latency),
        .fixed_latency = client_fixed_latency(core),
        .fragment_ring = ring_of(config, &fragment_fifo),
        .miss_ring = ring_of(config, &miss_fifo),
        .slot_ring = ring_of(config, &reorder_buffer),
        .wake = NEVER,
    };
    unit->fragments = NEW_ARRAY(arena, Fragment, unit->fragment_ring.capacity);
    unit->misses = NEW_ARRAY(arena, Lookup, unit->miss_ring.capacity);
    unit->slots = NEW_ARRAY(arena, Slot, unit->slot_ring.capacity);
    for (unsigned i = 0; i < unit->slot_ring.capacity; i++)
        unit->slots[i] = (Slot){.client.reply = take_reply, .unit = unit};
    return unit;
}

void texture_create(Core *core)
{
    Unit *port = NEW(core->chip->arena, Unit);
    port->shared = true;
    for (unsigned i = 0; i < core->scheduler_count; i++)
        core->schedulers[i].units[SIMTLAB_UNIT_TEXTURE] = port;
}

static void join_queue(TextureUnit *unit, Event result, const Grid *grid)
{
    Core *core = unit->core;
    // Textures are not kept coherent, so what an earlier launch read may since have changed.
    if (grid->launch.number > unit->launch) {
        unit->launch = grid->launch.number;
        texture_tags_clear(unit->tags);
    }
    Fetch *fetch = unit->spare ? unit->spare : NEW(core->chip->arena, Fetch);
    unit->spare = fetch->next;
    *fetch = (Fetch){.result = result, .lookups = fetch->lookups};
    plan_lookups(core->chip->arena, result.warp->warp->block->scratch->texels, unit->lanes,
                 &fetch->lookups);
    for (unsigned i = 0; core->has_tenants && i < fetch->lookups.count; i++)
        fetch->lookups.items[i].line = tenants_line(grid, fetch->lookups.items[i].line);
    *(unit->first ? &unit->last->next : &unit->first) = fetch;
    unit->last = fetch;
    if (++unit->queued >= unit->queue_length)
        issue_port(core)->free = NEVER;
    simtlab_count(core->counts, &fetch_count, 1);
    wake_by(unit, core->now);
}

// The unit takes one instruction in a cycle. One that writes no register has nothing to wait for.
void texture_issue(Core *core, Event result, const Outcome *outcome)
{
    if (!core->texture)
        core->texture = create_unit(core);
    issue_port(core)->free = larger(issue_port(core)->free, core->now + 1);
    if (!result.instruction->timing.write_count)
        return;
    const Block *block = result.warp->warp->block;
    if (outcome->active && block->scratch->texels->taps.count) {
        join_queue(core->texture, result, block->grid);
        return;
    }
    result.cycle += outcome->active ? core->texture->address_latency : 1;
    wheel_add(&core->wheel, result);
}
