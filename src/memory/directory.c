// A request that lacks permission waits in its grain's queue, and later ones wait behind it. A
// grain has one transaction at a time: it takes a pending entry, is looked up, probes the other
// holders, and ends when its data is in the slice. Waiting requests hold up nothing else, as if
// they had a virtual channel of their own, so answers and write-backs always get through.
#include "memory/directory.h"

#include "memory/cpu/cpus.h"
#include "memory/grains.h"
#include "memory/permits.h"
#include "memory/slice.h"

SIMTLAB_NUMBER(most_pending, "coherence.pending", "32", 1, 65536, "requests",
               "That each slice's bank of the directory can have under way");
SIMTLAB_NUMBER(interval, "coherence.interval", "1", 1, 10000, "L2 cycles",
               "Between two lookups in one bank");
SIMTLAB_NUMBER(latency, "coherence.latency", "10", 1, 10000, "L2 cycles", "Of a lookup");

SIMTLAB_COUNTER(lookups, "coherence.lookups", "messages",
                "All the directory's traffic: requests for permission, and releases");
SIMTLAB_COUNTER(requests, "coherence.requests", "requests", "For permission");
SIMTLAB_COUNTER(direct, "coherence.direct", "requests", "That used the L2 without asking");
SIMTLAB_COUNTER(wait_cycles, "coherence.wait_cycles", "L2 cycles",
                "Summed over requests for permission, from reaching the bank to being granted");
SIMTLAB_COUNTER(invalidations, "coherence.invalidations", "probes",
                "That took a line or a region from a CPU or the GPU");
SIMTLAB_COUNTER(downgrades, "coherence.downgrades", "probes", "That left one only for reading");
SIMTLAB_COUNTER(recalls, "coherence.recalls", "entries",
                "That the directory evicted, invalidating their holders");

struct Directory {
    Slice *slice;
    Chip *chip;
    const SimtlabCoherenceHooks *hooks;
    void *state;
    Permits permits;
    unsigned shift, pending, most_pending;
    uint64_t interval, latency, free; // L2 cycles
    GrainQueue asking, cleared;
    Mailbox looking_up; // in L2 cycles
    uint64_t alarm;     // that mailbox's, which nothing reads
    Pool waiting, probes;
    bool checks;
    const char *problem;
    Grains grains;
};

Directory *directory_create(Slice *slice)
{
    Chip *chip = slice->partition->chip;
    const SimtlabMechanism *model = coherence_model(chip->config);
    if (!model)
        return NULL;
    SimtlabGrainShape shape = coherence_shape(chip->config);
    SimtlabSite site = {chip->config, chip->arena, chip->counts, .cpus = cpu_count(chip->config)};
    Directory *directory = NEW(chip->arena, Directory);
    *directory = (Directory){
        .slice = slice,
        .chip = chip,
        .hooks = &model->coherence,
        .state = mechanism_create(model, &site),
        .permits = permits_create(chip->arena, shape, slice->cache),
        .shift = simtlab_first(shape.lines),
        .most_pending = (unsigned)simtlab_number(chip->config, &most_pending),
        .interval = simtlab_number(chip->config, &interval),
        .latency = simtlab_number(chip->config, &latency),
        .looking_up = {.arena = chip->arena, .alarm = &directory->alarm},
        .grains.pool = POOL_OF(chip->arena, Grain),
        .waiting = POOL_OF(chip->arena, Waiting),
        .probes = POOL_OF(chip->arena, CpuPacket),
        .checks = site.cpus && simtlab_setting(chip->config, "sim.check"),
    };
    return directory;
}

static uint64_t present_cycle(const Directory *directory)
{
    const Partition *partition = directory->slice->partition;
    return edge_from(partition->clock, partition->now);
}

Permission directory_gpu_permission(const Directory *directory, uint64_t line)
{
    return permits_find(&directory->permits, line >> directory->shift);
}

static Permission need_of(const Directory *directory, const Request *request)
{
    if (agent_of(directory->chip, request) != SIMTLAB_GPU)
        return ((const CpuPacket *)request)->asks;
    return request->kind == REQUEST_READ ? MAY_READ : MAY_WRITE;
}

static bool is_permitted(const Directory *directory, const Request *request)
{
    return agent_of(directory->chip, request) == SIMTLAB_GPU &&
           directory_gpu_permission(directory, request->slice_line) >= need_of(directory, request);
}

static bool first_may_go(const Directory *directory, const Grain *grain)
{
    const Request *first = grain->first->request;
    return first == grain->leader ? grain->granted : is_permitted(directory, first);
}

// Puts the grain where its first request has to wait next.
static void advance(Directory *directory, Grain *grain)
{
    directory->slice->may_retry = true;
    if (grain->is_queued)
        return;
    if (grain->first && first_may_go(directory, grain)) {
        grain->cleared_at = directory->slice->partition->now;
        join_queue(&directory->cleared, grain);
    } else if (grain->first && !grain->is_open) {
        join_queue(&directory->asking, grain);
    } else if (!grain->is_open) {
        *find_grain(&directory->grains, grain->number) = grain->in_bucket;
        pool_give(&directory->grains.pool, grain);
    }
}

bool directory_admits(Directory *directory, Request *request)
{
    uint64_t number = request->slice_line >> directory->shift;
    const Grain *known = *find_grain(&directory->grains, number);
    if (!need_of(directory, request) ||
        (!(known && known->first) && is_permitted(directory, request)))
        return true;
    Grain *grain = find_or_add_grain(&directory->grains, number);
    Waiting *waiting = pool_take(&directory->waiting);
    *waiting = (Waiting){.request = request, .since = present_cycle(directory)};
    *(grain->first ? &grain->last->next : &grain->first) = waiting;
    grain->last = waiting;
    advance(directory, grain);
    return false;
}

static void release(Directory *directory, uint64_t number, unsigned agent)
{
    simtlab_count(directory->chip->counts, &lookups, 1);
    directory->free += directory->interval;
    if (directory->hooks->release)
        directory->hooks->release(directory->state, number, agent);
}

// Not while the GPU is asking for the grain again, or the record could lose what it is then given.
static void release_for_gpu(Directory *directory, uint64_t number)
{
    const Grain *grain = *find_grain(&directory->grains, number);
    if (number != SIMTLAB_NO_GRAIN && !(grain && grain->leader && grain->agent == SIMTLAB_GPU))
        release(directory, number, SIMTLAB_GPU);
}

void directory_line_replaced(Directory *directory, const CacheReplacement *change)
{
    if (permits_line_replaced(&directory->permits, change))
        release_for_gpu(directory, change->old_line);
}

// The GPU's permissions are at this slice, so it needs no message.
static void probe(Directory *directory, Grain *asker, uint64_t number, uint64_t agents,
                  Permission leaves)
{
    Slice *slice = directory->slice;
    Chip *chip = directory->chip;
    if (agents >> 1 >> cpu_count(chip->config))
        panic("coherence.model probed a CPU that there is not");
    simtlab_count(chip->counts, leaves ? &downgrades : &invalidations, count_bits(agents));
    if (agents & simtlab_bit(SIMTLAB_GPU))
        permits_limit(&directory->permits, number, leaves);
    slice->may_retry = true;
    EACH_BIT (cpu, agents >> 1) {
        CpuPacket *packet = pool_take(&directory->probes);
        *packet =
            (CpuPacket){{.public = {chip->core_count + (unsigned)cpu, .warp = SIMTLAB_NO_WARP},
                         .kind = REQUEST_MESSAGE,
                         .slice_line = number << directory->shift,
                         .deliver = directory_hear,
                         .owner = asker},
                        PACKET_PROBE,
                        slice->port->number,
                        .gives = leaves};
        slice_send_back(slice, &packet->request);
        asker->answers_due++;
    }
}

static void grant(Directory *directory, Grain *grain)
{
    if (grain->victim) {
        grain->victim->is_open = false;
        advance(directory, grain->victim);
        grain->victim = NULL;
    }
    grain->granted = grain->ruled;
    if (grain->agent != SIMTLAB_GPU)
        ((CpuPacket *)grain->leader)->gives = grain->granted;
    simtlab_count(directory->chip->counts, &wait_cycles,
                  present_cycle(directory) - grain->first->since);
    advance(directory, grain);
}

// False if the victim is in a transaction of its own.
static bool make_room(Directory *directory, Grain *grain)
{
    const SimtlabCoherenceHooks *hooks = directory->hooks;
    uint64_t number =
        hooks->victim ? hooks->victim(directory->state, grain->number) : SIMTLAB_NO_GRAIN;
    if (number == SIMTLAB_NO_GRAIN)
        return true;
    Grain *victim = find_or_add_grain(&directory->grains, number);
    if (victim->is_open)
        return false;
    victim->is_open = true;
    grain->victim = victim;
    simtlab_count(directory->chip->counts, &recalls, 1);
    probe(directory, grain, number, hooks->evict(directory->state, number), MAY_NOTHING);
    return true;
}

static void look_up(Directory *directory, Grain *grain, uint64_t cycle)
{
    mailbox_post(&directory->looking_up, (Message){cycle + directory->latency, 0, {grain}});
}

static void rule(Directory *directory, Grain *grain, uint64_t cycle)
{
    if (!make_room(directory, grain)) {
        look_up(directory, grain, cycle);
        return;
    }
    bool writes = need_of(directory, grain->leader) == MAY_WRITE;
    SimtlabRuling ruling =
        directory->hooks->request(directory->state, grain->number, grain->agent, writes);
    grain->ruled = writes || ruling.exclusive ? MAY_WRITE : MAY_READ;
    probe(directory, grain, grain->number, ruling.invalidate, MAY_NOTHING);
    probe(directory, grain, grain->number, ruling.downgrade, MAY_READ);
    if (!grain->answers_due)
        grant(directory, grain);
}

void directory_hear(Slice *slice, Request *request)
{
    Directory *directory = slice->directory;
    if (((CpuPacket *)request)->kind == PACKET_RELEASE) {
        release(directory, request->slice_line >> directory->shift,
                agent_of(directory->chip, request));
        slice_send_back(slice, request);
        return;
    }
    Grain *asker = request->owner;
    pool_give(&directory->probes, request);
    if (--asker->answers_due == 0)
        grant(directory, asker);
}

static uint64_t next_start(const Directory *directory)
{
    bool can_start = directory->asking.first && directory->pending < directory->most_pending;
    return can_start ? directory->free : NEVER;
}

Time directory_next(const Directory *directory, Time from)
{
    Clock clock = directory->slice->partition->clock;
    uint64_t cycle = smaller(next_start(directory), mailbox_next(&directory->looking_up));
    return cycle == NEVER ? NEVER : edge_time(clock, larger(cycle, edge_from(clock, from)));
}

void directory_tick(Directory *directory, Time now)
{
    uint64_t cycle = edge_from(directory->slice->partition->clock, now);
    while (mailbox_next(&directory->looking_up) <= cycle)
        rule(directory, mailbox_take(&directory->looking_up).contents, cycle);
    while (next_start(directory) <= cycle) {
        Grain *grain = leave_queue(&directory->asking);
        if (grain->is_open) // it has become a victim, and will be back
            continue;
        grain->is_open = true;
        grain->leader = grain->first->request;
        grain->first->has_asked = true;
        grain->agent = agent_of(directory->chip, grain->leader);
        grain->granted = MAY_NOTHING;
        directory->pending++;
        directory->free = cycle + directory->interval;
        simtlab_count(directory->chip->counts, &lookups, 1);
        simtlab_count(directory->chip->counts, &requests, 1);
        look_up(directory, grain, cycle);
    }
}

Time directory_cleared_at(const Directory *directory)
{
    return directory->cleared.first ? directory->cleared.first->cleared_at : NEVER;
}

Request *directory_first_cleared(Directory *directory)
{
    const Grain *grain = directory->cleared.first;
    if (first_may_go(directory, grain))
        return grain->first->request;
    advance(directory, leave_queue(&directory->cleared));
    return NULL;
}

// Returns what the GPU has no place for.
static uint64_t keep_for_gpu(Directory *directory, const Grain *grain)
{
    return grain->agent == SIMTLAB_GPU
               ? permits_keep(&directory->permits, grain->number, grain->granted)
               : SIMTLAB_NO_GRAIN;
}

void directory_served(Directory *directory, const Request *request, bool was_kept)
{
    Chip *chip = directory->chip;
    bool asked = false;
    if (was_kept) {
        Grain *grain = leave_queue(&directory->cleared);
        Waiting *served = grain->first;
        asked = served->has_asked;
        if (served->request == grain->leader)
            release_for_gpu(directory, keep_for_gpu(directory, grain));
        grain->first = served->next;
        pool_give(&directory->waiting, served);
        advance(directory, grain);
    }
    simtlab_count(chip->counts, &direct, !asked);
    if (agent_of(chip, request) != SIMTLAB_GPU)
        return;
    permits_note_use(&directory->permits, request->slice_line >> directory->shift);
    if (directory->checks && !directory->problem)
        directory->problem =
            cpus_find_rival(chip, (Home){directory->slice->port->number, request->slice_line},
                            SIMTLAB_GPU, need_of(directory, request));
}

void directory_complete(Directory *directory, const Request *request)
{
    Grain *grain = *find_grain(&directory->grains, request->slice_line >> directory->shift);
    if (!grain || grain->leader != request)
        return;
    grain->leader = NULL;
    grain->is_open = false;
    directory->pending--;
    release_for_gpu(directory, keep_for_gpu(directory, grain));
    advance(directory, grain);
}

const char *directory_problem(const Directory *directory)
{
    return directory->problem;
}
